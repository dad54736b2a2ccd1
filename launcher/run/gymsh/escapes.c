#include "run/gymsh/escapes.h"

#include <ctype.h>
#include <string.h>

/* No rule turns on a NUL or on which character beyond ASCII it is. */
static char take_code(const char **text, unsigned base, unsigned most_digits)
{
    static const char digits[] = "0123456789abcdef";
    unsigned code = 0;

    for (; most_digits > 0; most_digits--, (*text)++) {
        const char *digit = memchr(digits, tolower((unsigned char)**text), base);
        if (!digit)
            break;
        code = code * base + (unsigned)(digit - digits);
    }
    return code > 0 && code <= 0xff ? (char)code : '?';
}

char escape_decode(const char **text)
{
    static const char letters[] = "abeEfnrtv\\'\"?";
    static const char meanings[] = "\a\b\033\033\f\n\r\t\v\\'\"?";
    char letter = **text;

    if (letter >= '0' && letter <= '7')
        return take_code(text, 8, 3);
    if (letter == 'x' || letter == 'u' || letter == 'U') {
        (*text)++;
        return take_code(text, 16, letter == 'x' ? 2 : letter == 'u' ? 4 : 8);
    }
    const char *known = letter ? strchr(letters, letter) : NULL;
    if (!known)
        return '\\';
    (*text)++;
    return meanings[known - letters];
}

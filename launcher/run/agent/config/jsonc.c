#include "run/agent/config/jsonc.h"

#include "lib/alloc.h"
#include "lib/file.h"
#include "lib/str.h"

#include <string.h>

#define BLANKS " \t\r\n"

enum {
    MAX_FILE_SIZE = 64 << 20,
    HIGH_SURROGATES = 0xd800,
    LOW_SURROGATES = 0xdc00,
};

/* The code of the escape \uXXXX, or -1 if none starts here. */
static long escaped_code(const char *at)
{
    AUTO_FREE char *digits = starts_with(at, "\\u") ? xstrndup(at + 2, 4) : NULL;

    return digits && strspn(digits, "0123456789abcdefABCDEF") == 4 ? strtol(digits, NULL, 16) : -1;
}

/*
 * JavaScript writes half a surrogate pair where it has cut a text short, and may write a NUL.
 * jansson would refuse the whole file for either, so they become U+FFFD.
 */
static char *skip_escape(char *at)
{
    static const char REPLACEMENT[] = {'f', 'f', 'f', 'd'};
    const size_t length = strlen("\\ufffd");
    long code = escaped_code(at);

    if (code < 0)
        return at + (at[1] ? 2 : 1);
    if (code >> 10 == HIGH_SURROGATES >> 10 &&
        escaped_code(at + length) >> 10 == LOW_SURROGATES >> 10)
        return at + 2 * length;
    if (code == 0 || code >> 11 == HIGH_SURROGATES >> 11)
        memcpy(at + 2, REPLACEMENT, sizeof REPLACEMENT);
    return at + length;
}

static char *skip_string(char *quote)
{
    char *at = quote + 1;

    while (*at && *at != '"')
        at = *at == '\\' ? skip_escape(at) : at + 1;
    return *at ? at + 1 : at;
}

/* NULL unless a whole comment starts here. */
static char *end_of_comment(char *at)
{
    if (at[0] == '/' && at[1] == '/')
        return at + strcspn(at, "\r\n");
    char *end = at[0] == '/' && at[1] == '*' ? strstr(at + 2, "*/") : NULL;
    return end ? end + 2 : NULL;
}

/* Line ends stay, so that jansson's line numbers are the file's. */
static char *blank_out(char *from, const char *to)
{
    for (; from < to; from++) {
        if (*from != '\n')
            *from = ' ';
    }
    return from;
}

static void make_strict(char *text)
{
    char *last = NULL; /* the start of the token before this one */

    for (char *at = text; *(at += strspn(at, BLANKS));) {
        const char *comment_end = end_of_comment(at);
        if (comment_end) {
            at = blank_out(at, comment_end);
            continue;
        }
        if (*at == '/') /* no JSON, and each later one would search the whole text again */
            return;
        if ((*at == '}' || *at == ']') && last && *last == ',')
            *last = ' ';
        last = at;
        at = *at == '"' ? skip_string(at) : at + 1;
    }
}

json_t *jsonc_parse(const char *text, json_error_t *error)
{
    AUTO_FREE char *strict = xstrdup(text + bom_length(text));

    make_strict(strict);
    if (!strict[strspn(strict, BLANKS)])
        return allocated(json_object());
    return json_loads(strict, 0, error);
}

int jsonc_read_text(const char *path, struct buf *text)
{
    buf_add_string(text, "");
    return read_path(path, MAX_FILE_SIZE, text);
}

json_t *jsonc_load(const char *path)
{
    AUTO_BUF struct buf text = {0};

    return jsonc_read_text(path, &text) < 0 ? NULL : jsonc_parse(text.data, NULL);
}

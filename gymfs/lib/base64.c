#include "lib/base64.h"

#include "lib/buf.h"

#include <string.h>

static const char BASE64[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

char *base64_encode(const char *text)
{
    AUTO_BUF struct buf out = {0};
    unsigned bits = 0;
    unsigned count = 0;

    for (; *text; text++) {
        bits = bits << 8 | (unsigned char)*text;
        for (count += 8; count >= 6; count -= 6)
            buf_add_char(&out, BASE64[bits >> (count - 6) & 63]);
    }
    if (count > 0)
        buf_add_char(&out, BASE64[bits << (6 - count) & 63]);
    while (out.length % 4 != 0)
        buf_add_char(&out, '=');
    return buf_take(&out);
}

char *base64_decode(const char *text)
{
    AUTO_BUF struct buf out = {0};
    unsigned bits = 0;
    unsigned count = 0;

    for (const char *digit; *text && (digit = strchr(BASE64, *text)); text++) {
        bits = bits << 6 | (unsigned)(digit - BASE64);
        for (count += 6; count >= 8; count -= 8)
            buf_add_char(&out, (char)(bits >> (count - 8)));
    }
    return buf_take(&out);
}

#include "run/net/http_body.h"

#include <ctype.h>
#include <stdbool.h>

static bool add_digit(struct http_body *body, unsigned char c)
{
    if (!isxdigit(c) || body->left >> 56)
        return false;
    body->left = body->left * 16 + (unsigned)(isdigit(c) ? c - '0' : tolower(c) - 'a' + 10);
    body->part = BODY_SIZE;
    return true;
}

static bool expect(struct http_body *body, bool found, enum body_part next)
{
    body->part = next;
    return found;
}

static bool take_framing(struct http_body *body, unsigned char c)
{
    switch (body->part) {
    case BODY_SIZE_START:
        return add_digit(body, c);
    case BODY_SIZE:
        return add_digit(body, c) || expect(body, c == '\r', BODY_SIZE_LF);
    case BODY_SIZE_LF:
        return expect(body, c == '\n', body->left ? BODY_CHUNK : BODY_LAST_CR);
    case BODY_CHUNK:
        return expect(body, c == '\r', BODY_CHUNK_LF);
    case BODY_CHUNK_LF:
        return expect(body, c == '\n', BODY_SIZE_START);
    case BODY_LAST_CR:
        return expect(body, c == '\r', BODY_LAST_LF);
    case BODY_LAST_LF:
        return expect(body, c == '\n', BODY_COUNTED);
    default:
        return false;
    }
}

size_t http_body_take(struct http_body *body, const char *bytes, size_t length)
{
    size_t taken = 0;

    while (taken < length) {
        if (body->left > 0 && (body->part == BODY_COUNTED || body->part == BODY_CHUNK)) {
            size_t count = length - taken < body->left ? length - taken : (size_t)body->left;
            body->left -= count;
            taken += count;
        } else if (take_framing(body, (unsigned char)bytes[taken])) {
            taken++;
        } else {
            *body = (struct http_body){0};
            break;
        }
    }
    return taken;
}

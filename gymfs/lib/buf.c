#include "lib/buf.h"

#include "lib/alloc.h"

#include <assert.h>
#include <ctype.h>
#include <stdarg.h>
#include <string.h>

char *buf_reserve(struct buf *buf, size_t extra)
{
    size_t needed = buf->length + extra + 1;

    if (!buf->data || needed > buf->capacity) {
        buf->capacity = needed > buf->capacity * 2 ? needed + 64 : buf->capacity * 2;
        buf->data = xreallocarray(buf->data, buf->capacity, 1);
        buf->data[buf->length] = '\0';
    }
    return buf->data + buf->length;
}

size_t buf_room(const struct buf *buf)
{
    return buf->capacity > buf->length ? buf->capacity - buf->length - 1 : 0;
}

void buf_advance(struct buf *buf, size_t length)
{
    assert(length <= buf_room(buf));
    buf->length += length;
    buf->data[buf->length] = '\0';
}

void buf_add(struct buf *buf, const void *bytes, size_t length)
{
    char *end = buf_reserve(buf, length);

    if (length > 0)
        memcpy(end, bytes, length);
    buf_advance(buf, length);
}

void buf_add_char(struct buf *buf, char c)
{
    buf_add(buf, &c, 1);
}

void buf_add_string(struct buf *buf, const char *text)
{
    buf_add(buf, text, strlen(text));
}

void buf_printf(struct buf *buf, const char *format, ...)
{
    AUTO_FREE char *text = NULL;
    va_list args;

    va_start(args, format);
    int length = vasprintf(&text, format, args);
    va_end(args);
    buf_add(buf, allocated(length < 0 ? NULL : text), (size_t)length);
}

void buf_add_line(struct buf *buf, const char *text)
{
    buf_add_string(buf, text);
    buf_add_char(buf, '\n');
}

void buf_add_field(struct buf *buf, const char *text)
{
    buf_add(buf, text, strlen(text) + 1);
}

char *buf_next_field(const struct buf *buf, size_t *at)
{
    char *field = *at < buf->length ? buf->data + *at : NULL;

    *at += field ? strlen(field) + 1 : 0;
    return field;
}

bool buf_equal(const struct buf *a, const struct buf *b)
{
    return a->length == b->length && (a->length == 0 || memcmp(a->data, b->data, a->length) == 0);
}

bool buf_has_crlf(const struct buf *buf)
{
    return buf->length > 0 && memmem(buf->data, buf->length, "\r\n", 2);
}

void buf_crlf_to_lf(struct buf *buf)
{
    size_t length = 0;

    for (size_t i = 0; i < buf->length; i++) {
        if (buf->data[i] != '\r' || buf->data[i + 1] != '\n')
            buf->data[length++] = buf->data[i];
    }
    if (length < buf->length)
        buf->data[length] = '\0';
    buf->length = length;
}

char *buf_take(struct buf *buf)
{
    buf_reserve(buf, 0);
    char *text = buf->data;

    *buf = (struct buf){0};
    return text;
}

void buf_clear(struct buf *buf)
{
    free(buf->data);
    *buf = (struct buf){0};
}

void buf_add_percent_decoded(struct buf *buf, const char *at, const char *end)
{
    for (; at < end; at++) {
        if (*at == '%' && isxdigit((unsigned char)at[1]) && isxdigit((unsigned char)at[2])) {
            buf_add_char(buf, (char)strtol((char[]){at[1], at[2], '\0'}, NULL, 16));
            at += 2;
        } else {
            buf_add_char(buf, *at);
        }
    }
}

/* A growing run of bytes. All zeros is an empty one. */
#pragma once

#include "lib/cleanup.h"

#include <stdbool.h>

struct buf {
    char *data; /* NUL-terminated once anything was added */
    size_t length;
    size_t capacity;
};

#define AUTO_BUF AUTO(buf_clear)

/* Makes room for `extra` more bytes and returns where they go; buf_advance() then counts them. */
char *buf_reserve(struct buf *buf, size_t extra);
void buf_advance(struct buf *buf, size_t length);
/* How many more bytes fit without an allocation. */
size_t buf_room(const struct buf *buf);
void buf_add(struct buf *buf, const void *bytes, size_t length);
void buf_add_char(struct buf *buf, char c);
/* Appends a part of a URL, up to `end`, with each %XX as its byte. */
void buf_add_percent_decoded(struct buf *buf, const char *at, const char *end);
void buf_add_string(struct buf *buf, const char *text);
void buf_printf(struct buf *buf, const char *format, ...) PRINTF(2, 3);
/* Appends `text` and a newline. */
void buf_add_line(struct buf *buf, const char *text);
/* Appends `text` and its NUL. */
void buf_add_field(struct buf *buf, const char *text);
/* Returns the string at offset `at`, and moves that past its NUL. NULL at the end. */
char *buf_next_field(const struct buf *buf, size_t *at);
bool buf_equal(const struct buf *a, const struct buf *b);
bool buf_has_crlf(const struct buf *buf);
/* Drops each CR that a LF follows. */
void buf_crlf_to_lf(struct buf *buf);
/* The contents as a string that the caller frees. The buffer is empty afterwards. */
char *buf_take(struct buf *buf);
void buf_clear(struct buf *buf);

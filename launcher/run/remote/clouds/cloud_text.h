/* Text that comes from the user or from a cloud, or goes into a request. */
#pragma once

#include "lib/buf.h"
#include "lib/json.h"

/* Ctrl-D */
#define TERMINAL_END_OF_INPUT "\4"

/* `usual`, unless only `other` has a value. */
const char *variable_choose(const char *usual, const char *other);

/*
 * Each of these takes a variable without the spaces, line ends and quotes around it that pasting
 * leaves. The caller frees the value. They log their failures.
 */

/* NULL if the variable is unset or blank. */
char *variable_read(const char *variable);
/* -EKEYREJECTED if it is unset, or cannot be a key. `source` says where to get one. */
int variable_read_key(const char *variable, const char *source, char **key);
int variable_read_url(const char *variable, const char *fallback, char **url);

/* Each of these is false for NULL. */

/* Whether it can be one part of a path, or of a host's name. */
bool is_plain_id(const char *text);
/* Whether it can be a header's value. */
bool is_plain_token(const char *text);
bool is_plain_domain(const char *text);
/* Whether it is an http:// or https:// URL to which a path can be added. */
bool is_base_url(const char *text);
/* Whether a server at `source` may send a secret on to `url`: never from TLS to plain HTTP. */
bool is_safe_referral(const char *url, const char *source);

/* Appends a value for a URL's query. */
void buf_add_percent_encoded(struct buf *buf, const char *text);
void buf_add_base64(struct buf *buf, const void *bytes, size_t length);
/* False, with nothing added, unless `text` is base64 with its padding. */
bool buf_add_base64_decoded(struct buf *buf, const char *text);
/* Removes the first `length` bytes. */
void buf_drop_front(struct buf *buf, size_t length);

/* Whether `object` has the string `text` at `key`. */
bool json_has_text(const json_t *object, const char *key, const char *text);

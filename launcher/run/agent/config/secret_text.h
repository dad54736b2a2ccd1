/* Tells which part of a value in a config file is a secret. */
#pragma once

#include "lib/regexes.h"

struct text_range {
    size_t start;
    size_t length; /* 0 if there is none */
};

/* Whether a variable, member, header or flag of this name would hold a secret. */
bool is_secret_name(const char *name);
/* The first ${NAME}, $NAME or {env:NAME} in `text`. `name` gets that name, for the caller to free.
 */
struct text_range find_reference(const char *text, char **name);
/*
 * The first secret in `value`, without a scheme such as "Bearer". It is known by `name`, by a name
 * within the value, as in --token=X or a URL's query, or by the `known` formats. With
 * `may_be_token`, a value or a part of a URL's path that merely looks random counts too.
 */
struct text_range find_secret(const char *name, const char *value, bool may_be_token,
                              struct regexes *known);
/* The first secret in a script or a document: one of a `known` format, or a named, random one. */
struct text_range find_secret_in_prose(const char *text, struct regexes *known);

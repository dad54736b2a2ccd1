/* Decides whether a request from the sandbox may go to a host that has credentials. No I/O. */
#pragma once

#include "run/keys/credentials.h"
#include "run/net/http.h"

/* A connection from the sandbox to one host. */
struct key_route {
    struct endpoint endpoint;
    bool is_secure;
    bool is_allowed; /* apart from any credential, so a request without one may have any path */
};

/* A header of the request that holds a placeholder. */
struct placeholder_header {
    const struct credential *credential;
    char *name;
    char *value;
};

DEFINE_VEC(placeholder_header_vec, struct placeholder_header);

struct checked_request {
    const char *refusal;   /* why the request must not pass, or NULL */
    struct strvec headers; /* the other lines to pass on, as "NAME: VALUE" */
    struct placeholder_header_vec placeholders;
};

#define AUTO_CHECKED_REQUEST AUTO(checked_request_clear)

/* Whether any of the credentials has a use on this host. */
bool credentials_cover(const struct credential_vec *credentials, const struct endpoint *endpoint);
/* Fills `checked`, which starts as all zeros, and points to the credentials. */
void request_check(const struct credential_vec *credentials, const struct key_route *route,
                   const struct http_request *request, struct checked_request *checked);
void checked_request_clear(struct checked_request *checked);
/* Returns the header's value with `secret` for its placeholder, for the caller to free. */
char *placeholder_header_fill(const struct placeholder_header *header, const char *secret);

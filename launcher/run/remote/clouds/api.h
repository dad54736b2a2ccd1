/*
 * Requests to one server of a cloud. Any thread may make them. Connections are kept, so a request
 * usually costs one round trip. No redirect is followed.
 */
#pragma once

#include "lib/json.h"
#include "run/remote/clouds/http_client.h"

#include <pthread.h>

enum {
    STATUS_BAD_REQUEST = 400,
    STATUS_UNAUTHORIZED = 401,
    STATUS_FORBIDDEN = 403,
    STATUS_NOT_FOUND = 404,
    STATUS_CONFLICT = 409,
    STATUS_GONE = 410,
    STATUS_TOO_MANY_REQUESTS = 429,
    STATUS_SERVER_ERROR = 500,
    STATUS_BAD_GATEWAY = 502,
    STATUS_GATEWAY_TIMEOUT = 504,

    API_NO_TIMEOUT = -1,
};

DEFINE_VEC(http_client_vec, struct http_client);

struct api {
    const char *title;        /* the cloud's */
    const char *key_variable; /* where the user's key came from */

    pthread_mutex_t lock; /* for the rest */
    char *url;            /* with no slash at its end */
    struct strvec headers;
    char *secret;
    struct http_client_vec idle;
};

struct api_call {
    const char *action; /* completes "cannot ..." */
    const char *method;
    const char *path;
    json_t *json;           /* the body, which the call owns */
    const struct buf *body; /* or else this one */
    const char *content_type;
    const char *header; /* one more line */
    bool is_repeatable; /* a second one would do no harm */
    int timeout_s;      /* of each attempt; 0 for the usual */
    const struct cancellation *cancellation;

    /* The outcome of the last attempt. */
    int error;       /* 0 if an answer came */
    int status;      /* 0 if none did */
    bool was_sent;   /* so it may have had its effect, whatever the status */
    json_t *answer;  /* NULL unless it is JSON */
    char *message;   /* of a failure, from the server or from libcurl; never NULL after one */
    struct buf head; /* of the answer */
};

#define AUTO_API AUTO(api_clear)
#define AUTO_API_CALL AUTO(api_call_clear)

void api_init(struct api *api, const char *title, const char *key_variable);
/*
 * Sets the server, and the lines that each request carries, each with a newline at its end.
 * `secret` is the key or token among them, which no message may show.
 */
void api_set_server(struct api *api, const char *url, const char *headers, const char *secret);
void api_clear(struct api *api);
void api_call_clear(struct api_call *call);

/*
 * Makes the call, and again after a passing failure if that is safe. Returns 0 for a status of
 * 2xx, -ENOENT for 404, -EKEYREJECTED for 401, -EIO for the others, and without an answer as
 * http_client_wait(). Does not log.
 */
int api_try(struct api *api, struct api_call *call);
/* Logs why the call has failed, unless it was cancelled, and returns that, but never -ENOENT. */
int api_fail(const struct api *api, const struct api_call *call);
/* Like api_try(), and logs any failure but -ENOENT. */
int api_run(struct api *api, struct api_call *call);
/* Logs that the answer lacks a usable `field`. */
int api_fail_answer(const struct api *api, const struct api_call *call, const char *field);
/* Like api_try(), but returns at the head of a good answer. The caller frees `stream`. */
int api_try_stream(struct api *api, struct api_call *call, struct http_client **stream);

/* For other ways to make a call. */

/* Sets the outcome of `call`, by api_take_answer() or api_take_error(). */
typedef void api_attempt(struct api *api, struct api_call *call, void *context);
int api_retry(struct api *api, struct api_call *call, api_attempt *attempt, void *context);
/* Returns the call's URL for the caller to free, and appends a copy of each of its headers. */
char *api_describe(struct api *api, const struct api_call *call, struct strvec *headers);
void api_take_answer(struct api *api, struct api_call *call, const char *head,
                     const struct buf *body);
void api_take_error(struct api_call *call, int error, const char *message);
/* A pause that doubles with `attempt`, which counts from 0, and has some jitter. */
int backoff_ms(int attempt);

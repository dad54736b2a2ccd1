/* Reading and making JSON-RPC messages. The caller releases what is made. */
#pragma once

#include "lib/process.h"
#include "run/acp/rpc_message.h"

/* The string at `key`; NULL if there is none, or if it holds a NUL and so is no C string. */
const char *rpc_text(const json_t *object, const char *key);
/* Whether there is a method, and it is this one. */
bool rpc_is(const char *method, const char *name);

/* A new object with only these members of `object`, which may be anything. */
#define RPC_PICK(object, ...) rpc_pick(object, WORDS(__VA_ARGS__))
json_t *rpc_pick(const json_t *object, const char *const *keys);

/* These take over `params` and `result`. Without an `id` the call is a notification. */
json_t *rpc_call(json_t *id, const char *method, json_t *params);
json_t *rpc_result(json_t *id, json_t *result);
/* `id` may be NULL. Control characters and bad UTF-8 in the text are escaped. */
json_t *rpc_error(json_t *id, enum rpc_error code, const char *format, ...) PRINTF(3, 4);

/* What the clouds have in common in making a sandbox. */
#pragma once

#include "run/remote/clouds/api.h"
#include "run/remote/clouds/cloud.h"

enum {
    CREATE_TIMEOUT_S = 120,
    FOUND_BY_NAME = 1,
};

/*
 * Makes `call`, which creates the sandbox, and never makes two: where the outcome is in doubt, it
 * asks the cloud's find(). Returns 0 if `call` has the answer, FOUND_BY_NAME, or as api_try(). The
 * caller logs a failure, by api_fail() if it knows no better.
 */
int creation_try(struct cloud_sandbox *sandbox, struct api *api, struct api_call *call);
/* Sets `id`. One that stays the same keeps its address, since other threads may be reading it. */
void sandbox_set_id(struct cloud_sandbox *sandbox, const char *id);
/* Logs -ENOPKG. `kind` is the cloud's word for an image. */
int fail_no_image(const struct api *api, const struct api_call *call, const char *kind,
                  const char *image);
/* Logs -EOPNOTSUPP. */
int fail_network_limit(const struct cloud_sandbox *sandbox, const char *why);

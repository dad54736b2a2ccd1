/* E2B. Its API makes sandboxes, and a daemon in each, envd, runs the shells. */
#pragma once

#include "run/remote/clouds/api.h"
#include "run/remote/clouds/cloud.h"

struct e2b {
    struct api control;
    struct api envd;
    char *domain;
    char *sandbox_url; /* NULL unless the user has set it */

    pthread_mutex_t lock; /* for the rest */
    char *sandbox_domain;
    char *traffic_token;
};

extern const struct cloud E2B_CLOUD;

/* For a call to envd that has failed: -ENOENT if the sandbox is gone, else as api_fail(). */
int e2b_fail_envd(struct cloud_sandbox *sandbox, const struct api_call *call);

int e2b_open(struct cloud_sandbox *sandbox, const char *command,
             const struct terminal_size *terminal, struct cloud_shell **opened);
int e2b_read(struct cloud_shell *base, struct shell_event *event);
int e2b_reattach(struct cloud_shell *base);
int e2b_write(struct cloud_shell *base, const void *bytes, size_t length);
int e2b_end_input(struct cloud_shell *base);
int e2b_resize(struct cloud_shell *base, struct terminal_size size);
void e2b_cancel(struct cloud_shell *base);
void e2b_close(struct cloud_shell *base);

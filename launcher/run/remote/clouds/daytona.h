/* Daytona, by its v0 API. A daemon in each sandbox, the toolbox, runs the shells. */
#pragma once

#include "run/remote/clouds/api.h"
#include "run/remote/clouds/cloud.h"

struct daytona {
    struct api control;
    struct api toolbox;
    char *url;
    char *key;
    char *target; /* NULL for the account's own region */
};

extern const struct cloud DAYTONA_CLOUD;

/* For a call about the sandbox that has failed: -ENOENT if that is gone, else as api_fail(). */
int daytona_fail(struct cloud_sandbox *sandbox, const struct api_call *call);

/* Adds the network's fields to the body of a create. */
void daytona_add_network(json_t *body, const struct cloud_network *network);
/* Whether the call has failed because the account cannot have such a network. */
bool daytona_refuses_network(const struct api_call *call);
int daytona_set_network(struct cloud_sandbox *sandbox, const struct cloud_network *network);
int daytona_serve_port(struct cloud_sandbox *sandbox, uint16_t port, int client);

int daytona_open(struct cloud_sandbox *sandbox, const char *command,
                 const struct terminal_size *terminal, struct cloud_shell **opened);
int daytona_read(struct cloud_shell *base, struct shell_event *event);
int daytona_reattach(struct cloud_shell *base);
int daytona_write(struct cloud_shell *base, const void *bytes, size_t length);
bool daytona_has_unconfirmed_input(struct cloud_shell *base);
int daytona_end_input(struct cloud_shell *base);
int daytona_resize(struct cloud_shell *base, struct terminal_size size);
void daytona_cancel(struct cloud_shell *base);
void daytona_close(struct cloud_shell *base);

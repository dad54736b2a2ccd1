/* Fly.io's Sprites. A sprite's id is its name, and the state of a sandbox is a struct api. */
#pragma once

#include "run/remote/clouds/api.h"
#include "run/remote/clouds/cloud.h"

extern const struct cloud SPRITES_CLOUD;

int sprites_open(struct cloud_sandbox *sandbox, const char *command,
                 const struct terminal_size *terminal, struct cloud_shell **opened);
int sprites_read(struct cloud_shell *base, struct shell_event *event);
int sprites_reattach(struct cloud_shell *base);
int sprites_write(struct cloud_shell *base, const void *bytes, size_t length);
bool sprites_has_unconfirmed_input(struct cloud_shell *base);
int sprites_end_input(struct cloud_shell *base);
int sprites_resize(struct cloud_shell *base, struct terminal_size size);
void sprites_cancel(struct cloud_shell *base);
void sprites_close(struct cloud_shell *base);

int sprites_serve_port(struct cloud_sandbox *sandbox, uint16_t port, int client);

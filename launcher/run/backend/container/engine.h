/* Podman and Docker, as the programs that gym calls. Only an engine on this machine counts. */
#pragma once

#include "run/spec/spec.h"

#include <sys/types.h>

/*
 * Chooses the first engine that has `image`, Podman before Docker, and puts the image's variables
 * and volumes into the spec. Nothing is pulled. Logs its failures.
 */
int engine_spec(struct sandbox_spec *spec, const char *image);

const char *engine_name(const struct engine *engine);
/* Whether the engine is another user, who needs leave to enter the user's mounts. */
bool engine_is_rootful(const struct engine *engine);

/* Starts the engine's program with `args`, up to a NULL, and these three standard streams. */
pid_t engine_start(const struct engine *engine, const char *const *args, const int streams[3]);
/* What it has written to the file `fd`, less the last newline, for the caller to free. */
char *engine_stderr(int fd);

/* Notes in the folder `dir_fd` that the container `name` may exist. */
int engine_save_id(const struct engine *engine, const char *name, int dir_fd);
/* Drops the note, for the container is gone. */
void engine_drop_id(int dir_fd);
/* If there is a note, kills and removes its container. */
void engine_remove_saved(int dir_fd);

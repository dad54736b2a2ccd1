/* Podman and Docker, as the programs that gym calls. Only an engine on this machine counts. */
#pragma once

#include "run/spec/spec.h"

#include <sys/types.h>

enum engine_kind {
    ENGINE_PODMAN,
    ENGINE_DOCKER,
};

struct engine {
    enum engine_kind kind;
    bool rootless;
    bool is_snap;
    char socket[128];            /* Docker's, as unix://PATH */
    char image[128];             /* the image's id */
    struct strvec image_volumes; /* directories that the engine would make writable on its disk */
};

/*
 * Chooses the first engine that has `image`, Podman before Docker, and puts the image's variables
 * and the user's ids into the spec. Nothing is pulled. Logs its failures.
 */
int engine_choose(const char *image, struct engine *engine, struct sandbox_spec *spec);
void engine_clear(struct engine *engine);

const char *engine_name(const struct engine *engine);
/* Whether the engine runs as another user, who needs allow_other to enter the user's mounts. */
bool engine_is_rootful(const struct engine *engine);
/* Rootless Podman finds a container's files in namespaces of its own, where the user is root. */
bool engine_has_own_mounts(const struct engine *engine);

/* Starts the engine's program with `args`, up to a NULL, and these three standard streams. */
pid_t engine_start(const struct engine *engine, const char *const *args, const int streams[3]);
/* What the engine has written to the file `fd`, less the last newline, for the caller to free. */
char *engine_output(int fd);

/* Records in the directory `dir_fd` that the container `name` may exist. */
int engine_save_id(const struct engine *engine, const char *name, int dir_fd);
/* Drops that record, because the container is gone. */
void engine_drop_id(int dir_fd);
/* If the directory has such a record, kills and removes its container. */
void engine_remove_saved(int dir_fd);

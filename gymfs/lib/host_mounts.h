/* What is mounted where on the host. */
#pragma once

#include "lib/vec.h"

#include <stdbool.h>

struct host_mount {
    char *device;
    char *root; /* the directory of that device which shows at `point` */
    char *point;
    char *type;
    char *source;
};

DEFINE_VEC(host_mount_vec, struct host_mount);

#define AUTO_HOST_MOUNTS AUTO(host_mounts_clear)

/* Appends the mounts, each after those that it covers; or none, with a negative errno. */
int host_mounts_read(struct host_mount_vec *mounts);
/* The mount that holds `path`, which has no symlinks; or NULL. */
const struct host_mount *host_mount_of(const struct host_mount_vec *mounts, const char *path);
/* Appends the other paths under which bind mounts show the directory `path`. */
void host_mounts_aliases(const struct host_mount_vec *mounts, const char *path,
                         struct strvec *aliases);
/* The source of a view is the session's directory. */
bool host_mount_is_view(const struct host_mount *mount);
/* The FUSE options that mount such a view, for the caller to free. */
char *view_mount_options(const char *session_dir, bool read_only, bool allow_other);
/* A sentence for the message about a mount that has failed, if AppArmor may be why; or "". */
const char *fusermount_confinement(void);
/* Where the whole view of the session in `dir` shows, for the caller to free; or NULL. */
char *host_mounts_find_view(const char *dir);
void host_mounts_clear(struct host_mount_vec *mounts);

/*
 * Unmounts, for an ordinary user through fusermount3, which says why if it fails (-EBUSY). -ENOENT
 * if that program is missing.
 */
int host_mount_remove(const char *point, bool lazily);

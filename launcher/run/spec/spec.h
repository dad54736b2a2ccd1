/*
 * A spec says what a sandbox holds and what runs in it. It is plain data: system.h, user.h, binds.h
 * and opencode fill it in, the same for every mode, and backend.h carries it out.
 */
#pragma once

#include "config/settings.h"
#include "lib/vec.h"
#include "run/net/net_policy.h"

#include <stdbool.h>
#include <stdint.h>

#define SANDBOX_HOSTNAME "gym"

enum mount_kind {
    MOUNT_VIEW,     /* the session's view of the project */
    MOUNT_GIT_VIEW, /* its view of a git directory outside the project (external_gitdir.h) */
    MOUNT_HOME,     /* a directory that starts empty, and is kept in the session (kept_dirs.h) */
    MOUNT_PARENT,   /* the same, for the directory that holds the project */
    MOUNT_BIND_RO,  /* the host's `source` */
    MOUNT_BIND_RW,  /* the host's `source` */
    MOUNT_OVERLAY,  /* the host's directory `source`; what is written to it stays in the session */
    MOUNT_OVERLAY_RO, /* the host's directory `source`, read-only; its sockets and FIFOs are dead */
    MOUNT_DEVICE,     /* the host's device `source` */
    MOUNT_TMPFS,      /* an empty directory, in memory */
    MOUNT_EMPTY_RO,   /* an empty directory that cannot be written */
    MOUNT_DATA_RO,    /* a read-only file that holds the text `source` */
    MOUNT_DATA_RW,    /* the same, but writable; what is written to it is lost at exit */
    MOUNT_PROC,       /* the sandbox's own processes */
    MOUNT_DEVPTS,     /* the sandbox's own pseudo-terminals */
    MOUNT_SYMLINK,    /* a symlink to `source`, unless something else is there */
};

struct mount {
    enum mount_kind kind;
    char *source;   /* NULL if the kind has none. A path of the host has no symlinks. */
    char *target;   /* absolute */
    bool is_shared; /* it is the one that a running sandbox has there (join_sandbox.h) */
};

DEFINE_VEC(mount_vec, struct mount);

static inline bool is_view(const struct mount *mount)
{
    return mount->kind == MOUNT_VIEW || mount->kind == MOUNT_GIT_VIEW;
}

static inline bool is_kept(const struct mount *mount)
{
    return mount->kind == MOUNT_HOME || mount->kind == MOUNT_PARENT;
}

/* A directory that can be written, and has nothing of the host's. */
static inline bool starts_empty(const struct mount *mount)
{
    return is_kept(mount) || mount->kind == MOUNT_TMPFS;
}

static inline bool is_bind(const struct mount *mount)
{
    return mount->kind == MOUNT_BIND_RO || mount->kind == MOUNT_BIND_RW;
}

static inline bool is_text(const struct mount *mount)
{
    return mount->kind == MOUNT_DATA_RO || mount->kind == MOUNT_DATA_RW;
}

/* Whether gymfs serves it in a container, where no overlay can be mounted. */
static inline bool needs_gymfs(const struct mount *mount)
{
    return is_view(mount) || is_kept(mount) || mount->kind == MOUNT_OVERLAY;
}

enum engine_kind {
    ENGINE_PODMAN,
    ENGINE_DOCKER,
};

/* What runs the container of docker mode (engine.h). */
struct engine {
    enum engine_kind kind;
    bool rootless;
    char socket[128]; /* Docker's, as unix://PATH */
    char image[128];  /* its id */
};

struct sandbox_spec {
    enum mode mode;
    struct engine engine; /* all zeros outside docker mode */
    struct strvec
        image_volumes; /* the folders that the engine would make writable on its own disk */
    const char *project;
    const char *start_dir;
    char *git_dir;    /* set by spec_add_external_gitdir(): where the project's .git file leads, or
                         NULL */
    char *common_dir; /* the same as `git_dir`, except in a linked work tree */
    char *home;
    struct mount_vec mounts; /* outer ones first; of two at one target, the later is on top */
    struct strvec unkept; /* the host's files in overlays, of which no copy may reach the session */
    struct strvec env;    /* NAME=VALUE */
    struct strvec argv;
    bool read_only;        /* the views refuse every write */
    bool host_network;     /* else there is only a loopback of the sandbox's own */
    struct net_policy net; /* what crosses from that loopback; else only `published` counts */
    uint64_t timeout_ms;   /* 0 means none */
    uint64_t tmpfs_size;   /* of each file system that lives in memory; 0 means no limit */
    uint64_t kept_size;    /* of each directory that is kept; likewise */
    const char *advice;    /* what the user can do if namespaces are denied, or NULL */

    struct join_group *join_group; /* NULL if nobody can share the session (join_group.h) */
    bool joins; /* the sandbox is a guest of one that is running (join_sandbox.h) */
};

#define AUTO_SPEC AUTO(spec_release)

/* Whether the command has a root, processes and a network of its own. */
static inline bool is_walled(enum mode mode)
{
    return mode == MODE_PROCESS || mode == MODE_DOCKER;
}

/* Rootless Podman finds a container's files in namespaces of its own, where the user is root. */
static inline bool has_own_mounts(const struct engine *engine)
{
    return engine->kind == ENGINE_PODMAN && engine->rootless;
}

/* The user's ids in the sandbox. Rootless Docker has no number for them but 0. */
uid_t engine_uid(const struct engine *engine);
gid_t engine_gid(const struct engine *engine);

/* Adds a mount. A target that is spelled through one of the spec's links goes where that leads. */
void spec_mount(struct sandbox_spec *spec, enum mount_kind kind, const char *source,
                const char *target);
/* Adds a link at `place`, unless that leads to `target` already, or lies in the project. */
void spec_link(struct sandbox_spec *spec, const char *target, const char *place);
/* Adds the host's symlinks along the absolute `path`, so that this spelling of it works inside. */
void spec_copy_symlinks(struct sandbox_spec *spec, const char *path);
/*
 * Shows the host's `path` at its own place, under this spelling and its real one. Nothing is
 * mounted if it is missing or already shown, or if it is in the project: the view has that. In
 * directory mode a read-only folder becomes an overlay, so that no write reaches the host.
 */
void spec_expose(struct sandbox_spec *spec, enum mount_kind kind, const char *path);
/* The same for the system and toolchains, which stay as they are: an overlay would slow them. */
void spec_expose_installed(struct sandbox_spec *spec, enum mount_kind kind, const char *path);
/* Covers the host's directory `path` wherever a mount of a directory above it would show it. */
void spec_hide(struct sandbox_spec *spec, const char *path);
/* The mount that `path` lies on, or NULL. */
const struct mount *spec_mount_holding(const struct sandbox_spec *spec, const char *path);
/* The one that `mount` is mounted in, or NULL. */
const struct mount *spec_mount_around(const struct sandbox_spec *spec, const struct mount *mount);

void spec_set_env(struct sandbox_spec *spec, const char *name, const char *value);
/* The same for NAME=VALUE. */
void spec_put_env(struct sandbox_spec *spec, const char *entry);
/* Adds a folder to the end of the spec's PATH. */
void spec_append_path(struct sandbox_spec *spec, const char *dir);
/* Passes on gym's own variables whose names match this shell pattern. */
void spec_forward_env(struct sandbox_spec *spec, const char *pattern);
/* Sets the variables that lead to the gateway's proxy. */
void spec_add_proxy(struct sandbox_spec *spec);

void spec_release(struct sandbox_spec *spec);

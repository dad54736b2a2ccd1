/*
 * A spec says what a sandbox holds and what runs in it. It is plain data: the functions of parts.h
 * and the agent fill it in, and a backend (backend.h) carries it out.
 */
#pragma once

#include "lib/vec.h"
#include "run/keys/credentials.h"
#include "run/net/net_policy.h"

#include <stdbool.h>
#include <stdint.h>

/* Holds gym's own programs and sockets. It is on the read-only root, so it cannot be renamed. */
#define SANDBOX_GYM_DIR "/.gym"

/* What a backend can do. Code outside backend/ tests these, and never which backend it has. */
struct capabilities {
    bool has_view;    /* what is written in the project goes to the session */
    bool own_root;    /* the command sees only the spec's mounts, each at its target */
    bool own_network; /* the command can be cut off from the host's network */
    bool has_image;   /* the system's programs are an image's, and not the host's */
    bool joinable;    /* other commands can join a running session */
    bool can_join;    /* the command can join a running session */
    bool is_remote;   /* commands run in a cloud, and only the agent on this machine */
};

enum mount_kind {
    MOUNT_VIEW,     /* the session's view of the project */
    MOUNT_GIT_VIEW, /* the session's view of `source`, a git directory outside the project */
    MOUNT_HOME,     /* HOME, which is kept in the session, and also serves the grafts */
    MOUNT_PARENT,   /* the project's parent, which starts empty and is kept in the session */
    MOUNT_BIND_RO,  /* the host's `source`, read-only */
    MOUNT_BIND_RW,  /* the host's `source`, writable */
    MOUNT_GRAFT,   /* the host's directory `source`, if any; what is written stays in the session */
    MOUNT_CACHE,   /* like MOUNT_GRAFT, less the secrets among its top entries */
    MOUNT_TOOLS,   /* the host's directory `source`, read-only, less all secrets */
    MOUNT_COPY,    /* a file that starts as the text `source`; changes stay in the session */
    MOUNT_OVERLAY, /* the host's directory `source`; what is written is lost at exit */
    MOUNT_OVERLAY_RO, /* the host's directory `source`, read-only, with dead sockets and FIFOs */
    MOUNT_DEVICE,     /* the host's device `source` */
    MOUNT_TMPFS,      /* an empty directory, in memory */
    MOUNT_EMPTY_RO,   /* an empty directory that cannot be written */
    MOUNT_DATA_RO,    /* a read-only file that holds the text `source` */
    MOUNT_DATA_RW,    /* a writable file that starts as the text `source`, and is lost at exit */
    MOUNT_PROC,       /* the sandbox's own processes */
    MOUNT_DEVPTS,     /* the sandbox's own pseudo-terminals */
    MOUNT_SYMLINK,    /* a symlink to `source`, unless something else is there */
};

struct mount {
    enum mount_kind kind;
    char *source;  /* NULL if the kind has none. A path of the host has no symlinks. */
    char *target;  /* absolute */
    char *link_to; /* without a root of its own: what the mount point in HOME is a symlink to */

    /* A command that joins takes over some mounts of the running session (join_sandbox.h). */
    bool is_shared;   /* the mount is copied from the running sandbox */
    char *mounted_at; /* the view is copied from this path of the host; or NULL */
};

DEFINE_VEC(mount_vec, struct mount);

#define AUTO_MOUNTS AUTO(mounts_clear)

/* Appends a mount, and returns it. A spec's list is sorted, and takes spec_mount(). */
struct mount *mounts_add(struct mount_vec *mounts, enum mount_kind kind, const char *source,
                         const char *target);
void mounts_clear(struct mount_vec *mounts);

/* What a command and all that it starts may take together. 0 means no limit. */
struct resource_limits {
    uint64_t memory;    /* in bytes, with the files that live in memory */
    uint64_t processes; /* each thread counts as one */
};

struct sandbox_spec {
    struct capabilities caps; /* of the backend that the spec is made for */
    const char *project;
    const char *start_dir;
    const char *session_dir;
    char *git_dir;    /* where the project's .git file leads, or NULL */
    char *common_dir; /* differs from `git_dir` only in a linked work tree */
    char *home;
    uid_t uid; /* the user's ids, as the sandbox numbers them */
    gid_t gid;
    struct mount_vec mounts; /* outer ones first; of two at one target, the later is on top */
    struct strvec env;       /* NAME=VALUE */
    struct strvec remote_variables; /* the names of those that commands in a cloud get too */
    struct strvec argv;
    struct credential_vec credentials; /* of which the rest of the spec has only placeholders */
    bool read_only;                    /* the views refuse every write */
    bool host_network;                 /* else there is only a loopback of the sandbox's own */
    bool joins_sandbox;                /* the user namespace is that of a running sandbox */
    struct net_policy net; /* what may cross that loopback; without one, only `published` counts */
    uint64_t timeout_ms;   /* 0 means none */
    struct resource_limits resources;
    uint64_t tmpfs_size; /* of each file system that lives in memory; 0 means no limit */
    uint64_t kept_size;  /* of each kept directory; 0 means no limit */
    const char *command; /* what the user has typed; NULL for an agent, or one of gym's own */
    bool quiet;
    const char *advice; /* what the user can do if namespaces are denied, or NULL */
};

#define AUTO_SPEC AUTO(spec_clear)

static inline bool is_view(const struct mount *mount)
{
    return mount->kind == MOUNT_VIEW || mount->kind == MOUNT_GIT_VIEW;
}

static inline bool is_kept(const struct mount *mount)
{
    return mount->kind == MOUNT_HOME || mount->kind == MOUNT_PARENT;
}

/* Whether the mount is a part of HOME's view (overlay/graft.h), wherever its target is. */
static inline bool is_graft(const struct mount *mount)
{
    return mount->kind == MOUNT_GRAFT || mount->kind == MOUNT_CACHE || mount->kind == MOUNT_TOOLS;
}

/* Whether the mount is a writable directory with nothing of the host's in it. */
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

/* Whether the mount's file must be executable. */
static inline bool is_script(const struct mount *mount)
{
    return is_text(mount) && mount->source[0] == '#' && mount->source[1] == '!';
}

/* Whether the mount has a daemon of its own. */
static inline bool needs_gymfs(const struct mount *mount)
{
    return is_view(mount) || is_kept(mount);
}

/* Adds a mount. A target that passes through a symlink of the spec goes where that leads. */
void spec_mount(struct sandbox_spec *spec, enum mount_kind kind, const char *source,
                const char *target);
/* Adds a symlink at `place`, unless that leads to `target` already, or lies in the project. */
void spec_link(struct sandbox_spec *spec, const char *target, const char *place);
/* Adds the host's symlinks along the absolute `path`, so that this spelling of it works inside. */
void spec_copy_symlinks(struct sandbox_spec *spec, const char *path);
/*
 * Shows the host's `path` at its own place, under this spelling and its real one. Nothing is
 * mounted if the path is missing, is already shown, or lies in the project. Without a root of its
 * own, a sandbox gets a read-only directory as a graft, so that no write reaches the host.
 */
void spec_expose(struct sandbox_spec *spec, enum mount_kind kind, const char *path);
/* Like spec_expose(), for the system and toolchains, which a graft would slow down. */
void spec_expose_installed(struct sandbox_spec *spec, enum mount_kind kind, const char *path);
/* Hides the host's directory `path` wherever a mount of a directory above it would show it. */
void spec_hide(struct sandbox_spec *spec, const char *path);
/* The mount that `path` lies on, or NULL. */
const struct mount *spec_mount_holding(const struct sandbox_spec *spec, const char *path);
/* The text of the generated file at `path`. It is empty if there is none. */
const char *spec_text_at(const struct sandbox_spec *spec, const char *path);
/* The mount in which `mount` has its mount point, or NULL. */
const struct mount *spec_mount_around(const struct sandbox_spec *spec, const struct mount *mount);

/* Whether the host's `path`, which has no symlinks, shows at its own place. */
bool spec_shows(const struct sandbox_spec *spec, const char *path);

/* home_view.c: how the mounts lie in the views of the kept directories. The caller frees paths. */

/* The MOUNT_HOME. Its target is HOME, unless a bind has taken that place. */
const struct mount *spec_home_view(const struct sandbox_spec *spec);
/* The path of `mount`'s mount point in the view of `kept`; NULL if it lies in another mount. */
char *spec_point_path(const struct sandbox_spec *spec, const struct mount *mount,
                      const struct mount *kept);
/* The path in HOME's view at which a graft is served. */
char *spec_graft_path(const struct sandbox_spec *spec, const struct mount *graft);
/* Whether `mount` needs mounting. A symlink does not, nor what HOME's view has in place. */
bool spec_is_mounted(const struct sandbox_spec *spec, const struct mount *mount);

void spec_set_env(struct sandbox_spec *spec, const char *name, const char *value);
/* Sets a variable from an entry of the form NAME=VALUE. */
void spec_put_env(struct sandbox_spec *spec, const char *entry);
/* Adds a directory to the end of the spec's PATH. */
void spec_append_path(struct sandbox_spec *spec, const char *dir);
/* Passes on gym's own variables whose names match this shell pattern. */
void spec_forward_env(struct sandbox_spec *spec, const char *pattern);

void spec_clear(struct sandbox_spec *spec);

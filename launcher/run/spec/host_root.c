/*
 * The rest of the machine, for allow_outside_sandbox. A read-only bind would still let the sandbox
 * connect to sockets, such as Docker's. So directories come in through overlayfs, where a socket
 * leads nowhere. overlayfs takes no directory that has a mount beneath it, so those come in entry
 * by entry.
 */
#include "lib/alloc.h"
#include "lib/dir.h"
#include "lib/host_mounts.h"
#include "lib/log.h"
#include "lib/path.h"
#include "lib/str.h"
#include "run/spec/parts.h"
#include "session/session_dir.h"

#include <string.h>
#include <sys/stat.h>

enum {
    /* Each mount takes a descriptor while the root is built, and many machines allow 1024. */
    MAX_MOUNTS = 900
};

static const char *const NEVER_SHOWN[] = {"/dev", "/proc", "/run", "/sys", "/workspace"};

/* git's config is listed because it names helpers and signing keys that are out of reach. */
static const char *const LOGINS[] = {
    ".aws",
    ".azure",
    ".cargo/credentials",
    ".cargo/credentials.toml",
    ".config/gcloud",
    ".config/gh",
    ".config/git/config",
    ".config/git/credentials",
    ".docker",
    ".git-credentials",
    ".gitconfig",
    ".gnupg",
    ".kube",
    ".netrc",
    ".npmrc",
    ".local/share/keyrings",
    ".pgpass",
    ".password-store",
    ".pypirc",
    ".ssh",
};

struct root_walk {
    struct sandbox_spec *spec;
    struct host_mount_vec host_mounts;
    struct strvec split_dirs; /* directories that come in entry by entry */
    char *state_dir;
};

static bool is_beneath(const char *path, const char *dir)
{
    return path_is_within(path, dir) && strcmp(path, dir) != 0;
}

static bool is_temporary(const struct sandbox_spec *spec, const char *path)
{
    return !path_is_within(path, spec->home) &&
           (path_is_within(path, "/tmp") || path_is_within(path, "/var/tmp"));
}

static bool takes_writes(const struct sandbox_spec *spec, const char *path)
{
    return is_in_dot_dir(path, spec->home) || is_temporary(spec, path);
}

static const struct mount *mount_at_target(const struct sandbox_spec *spec, const char *path)
{
    VEC_EACH (const struct mount *, mount, &spec->mounts) {
        if (strcmp(mount->target, path) == 0)
            return mount;
    }
    return NULL;
}

static bool is_left_out(const struct root_walk *walk, const char *path)
{
    const struct mount *own = mount_at_target(walk->spec, path);
    const struct host_mount *mount = host_mount_of(&walk->host_mounts, path);

    if (IS_ONE_OF(path, NEVER_SHOWN))
        return true;
    if (mount && (host_mount_is_view(mount) || strcmp(mount->type, "autofs") == 0 ||
                  strcmp(mount->type, "proc") == 0))
        return true;
    return (own && !starts_empty(own)) || strcmp(path, walk->spec->project) == 0 ||
           (walk->state_dir && strcmp(path, walk->state_dir) == 0);
}

/* In a directory that cannot be written, the spec's own mounts might find no mount point. */
static bool has_mount_beneath(const struct root_walk *walk, const char *dir)
{
    VEC_EACH (const struct host_mount *, mount, &walk->host_mounts) {
        if (is_beneath(mount->point, dir))
            return true;
    }
    VEC_EACH (const struct mount *, mount, &walk->spec->mounts) {
        if (is_beneath(mount->target, dir) && !takes_writes(walk->spec, dir))
            return true;
    }
    return false;
}

/*
 * Only a read-only overlay may fail without stopping the start. A temporary directory may be gone
 * by then, and overlayfs may not support a disk that is mounted in HOME. Tools must be able to
 * write their caches; anywhere else, a write that no summary names could be someone's work.
 */
static enum mount_kind kind_for(const struct root_walk *walk, const char *dir)
{
    const struct host_mount *mount = host_mount_of(&walk->host_mounts, dir);
    bool is_other_disk = mount && strcmp(mount->point, dir) == 0;
    bool is_cache = is_in_dot_dir(dir, walk->spec->home) && !is_other_disk;

    if (is_cache)
        return MOUNT_GRAFT;
    return mount_at_target(walk->spec, dir) ? MOUNT_OVERLAY : MOUNT_OVERLAY_RO;
}

/* New entries of HOME, and those beside the project, must reach the session. */
static bool leads_to_kept_dir(const struct sandbox_spec *spec, const char *dir)
{
    return strcmp(spec->home, dir) == 0 ||
           (path_is_within(spec->project, dir) && !is_temporary(spec, dir));
}

static void show_entry(struct root_walk *walk, const char *path)
{
    struct stat st;

    if (is_left_out(walk, path) || lstat(path, &st) < 0)
        return;
    if (S_ISLNK(st.st_mode)) {
        AUTO_FREE char *real = realpath(path, NULL);
        if (real)
            spec_link(walk->spec, real, path);
    } else if (S_ISREG(st.st_mode) && !is_temporary(walk->spec, path) && access(path, R_OK) == 0) {
        spec_mount(walk->spec, MOUNT_BIND_RO, path, path);
    } else if (S_ISDIR(st.st_mode) && access(path, R_OK | X_OK) == 0) {
        if (leads_to_kept_dir(walk->spec, path) || has_mount_beneath(walk, path))
            vec_push(&walk->split_dirs, xstrdup(path));
        else
            spec_mount(walk->spec, kind_for(walk, path), path, path);
    }
}

static void show_entries(struct root_walk *walk, const char *dir)
{
    AUTO_OWNED struct strvec names = {0};

    if (list_path(dir, &names) < 0)
        return;
    if (walk->spec->mounts.count + names.count > MAX_MOUNTS) {
        log_warning("%s has too many entries to be shown; --bind-ro shows the ones you need", dir);
        return;
    }
    VEC_EACH (const char *, name, &names) {
        AUTO_FREE char *path = path_join(dir, name);
        /* HOME is shown separately, whatever becomes of the directories above it. */
        if (strcmp(path, walk->spec->home) != 0)
            show_entry(walk, path);
    }
}

bool is_known_login(const struct sandbox_spec *spec, const char *path)
{
    const char *rest = path_beneath(path, spec->home);

    for (size_t i = 0; rest && i < LENGTH(LOGINS); i++) {
        if (path_is_within(rest, LOGINS[i]))
            return true;
    }
    return false;
}

static void hide_logins(struct sandbox_spec *spec)
{
    for (size_t i = 0; i < LENGTH(LOGINS); i++) {
        AUTO_FREE char *path = path_join(spec->home, LOGINS[i]);
        AUTO_FREE char *real = realpath(path, NULL);
        struct stat st;
        if (!real || path_is_within(real, spec->project) || stat(real, &st) < 0)
            continue;
        if (S_ISDIR(st.st_mode))
            spec_hide(spec, real);
        else if (S_ISREG(st.st_mode))
            spec_mount(spec, MOUNT_DATA_RO, "", real);
    }
}

void spec_add_host_root(struct sandbox_spec *spec)
{
    struct root_walk walk = {.spec = spec, .state_dir = gym_state_dir()};

    host_mounts_read(&walk.host_mounts);
    vec_push(&walk.split_dirs, xstrdup("/"));
    show_entry(&walk, spec->home);
    VEC_EACH (const char *, dir, &walk.split_dirs)
        show_entries(&walk, dir);
    spec_expose_installed(spec, MOUNT_BIND_RO, "/sys");
    hide_logins(spec);
    host_mounts_clear(&walk.host_mounts);
    vec_free_items(&walk.split_dirs);
    free(walk.state_dir);
}

/*
 * A read-only bind would still let the sandbox connect to sockets, such as Docker's. So folders
 * come in through overlayfs, where a socket leads nowhere. It takes no folder that has a mount
 * beneath it: those come in entry by entry.
 */
#include "run/spec/host_root.h"
#include "lib/alloc.h"
#include "lib/dir.h"
#include "lib/host_mounts.h"
#include "lib/log.h"
#include "lib/path.h"
#include "lib/str.h"
#include "run/spec/user.h"
#include "session/kept_dirs.h"
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

enum {
    /* Each takes a descriptor while the root is built, and many machines allow 1024. */
    MAX_MOUNTS = 900
};

static const char *const NEVER[] = {"/dev", "/proc", "/run", "/sys", "/workspace"};

/* git's own settings are among them: they name helpers and signing keys that are out of reach. */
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

struct survey {
    struct sandbox_spec *spec;
    struct host_mount_vec host_mounts;
    struct strvec waiting; /* folders that come in entry by entry */
    char *state_dir;
};

static void survey_clear(struct survey *survey)
{
    host_mounts_clear(&survey->host_mounts);
    vec_free_items(&survey->waiting);
    free(survey->state_dir);
}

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

static const struct mount *planned_at(const struct sandbox_spec *spec, const char *path)
{
    VEC_EACH (const struct mount *, mount, &spec->mounts) {
        if (strcmp(mount->target, path) == 0)
            return mount;
    }
    return NULL;
}

static bool is_left_out(const struct survey *survey, const char *path)
{
    const struct mount *planned = planned_at(survey->spec, path);
    const struct host_mount *mount = host_mount_of(&survey->host_mounts, path);

    if (IS_ONE_OF(path, NEVER))
        return true;
    if (mount && (host_mount_is_view(mount) || strcmp(mount->type, "autofs") == 0 ||
                  strcmp(mount->type, "proc") == 0))
        return true;
    return (planned && !starts_empty(planned)) || strcmp(path, survey->spec->project) == 0 ||
           (survey->state_dir && strcmp(path, survey->state_dir) == 0);
}

/* In a folder that cannot be written, the spec's own mounts might find nothing to lie on. */
static bool has_mount_beneath(const struct survey *survey, const char *dir)
{
    VEC_EACH (const struct host_mount *, mount, &survey->host_mounts) {
        if (is_beneath(mount->point, dir))
            return true;
    }
    VEC_EACH (const struct mount *, mount, &survey->spec->mounts) {
        if (is_beneath(mount->target, dir) && !takes_writes(survey->spec, dir))
            return true;
    }
    return false;
}

/*
 * Only a sealed mount may fail without stopping the start. A temporary folder may be gone by then,
 * and overlayfs may not support a disk that is mounted in HOME. Tools must be able to write their
 * caches; anywhere else, a write that no summary names could be someone's work.
 */
static enum mount_kind kind_for(const struct survey *survey, const char *dir)
{
    const struct host_mount *mount = host_mount_of(&survey->host_mounts, dir);
    bool is_other_disk = mount && strcmp(mount->point, dir) == 0;
    bool is_cache = is_in_dot_dir(dir, survey->spec->home) && !is_other_disk;

    return is_cache || planned_at(survey->spec, dir) ? MOUNT_OVERLAY : MOUNT_OVERLAY_RO;
}

/* New entries of HOME, and those beside the project, must reach the session. */
static bool is_on_way_to_kept(const struct sandbox_spec *spec, const char *dir)
{
    return strcmp(spec->home, dir) == 0 ||
           (path_is_within(spec->project, dir) && !is_temporary(spec, dir));
}

static void show_folder(struct survey *survey, const char *dir)
{
    if (is_on_way_to_kept(survey->spec, dir) || has_mount_beneath(survey, dir))
        vec_push(&survey->waiting, xstrdup(dir));
    else
        spec_mount(survey->spec, kind_for(survey, dir), dir, dir);
}

static void show_entry(struct survey *survey, const char *path)
{
    struct stat st;

    if (is_left_out(survey, path) || lstat(path, &st) < 0)
        return;
    if (S_ISLNK(st.st_mode)) {
        AUTO_FREE char *real = realpath(path, NULL);
        if (real)
            spec_link(survey->spec, real, path);
    } else if (S_ISREG(st.st_mode) && !is_temporary(survey->spec, path) &&
               access(path, R_OK) == 0) {
        spec_mount(survey->spec, MOUNT_BIND_RO, path, path);
    } else if (S_ISDIR(st.st_mode) && access(path, R_OK | X_OK) == 0) {
        show_folder(survey, path);
    }
}

static void show_entries(struct survey *survey, const char *dir)
{
    AUTO_CLOSE int dir_fd = open(dir, O_PATH | O_DIRECTORY | O_CLOEXEC);
    AUTO_OWNED struct strvec names = {0};

    if (dir_fd < 0 || list_dir(dir_fd, "", &names) < 0)
        return;
    if (survey->spec->mounts.count + names.count > MAX_MOUNTS) {
        log_warning("%s has too many entries to be shown; --bind-ro shows the ones you need", dir);
        return;
    }
    VEC_EACH (const char *, name, &names) {
        AUTO_FREE char *path = path_join(dir, name);
        /* It has a turn of its own, whatever becomes of the folders above it. */
        if (strcmp(path, survey->spec->home) != 0)
            show_entry(survey, path);
    }
}

static void cover_logins(struct sandbox_spec *spec)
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
    AUTO(survey_clear) struct survey survey = {.spec = spec, .state_dir = gym_state_dir()};

    host_mounts_read(&survey.host_mounts);
    vec_push(&survey.waiting, xstrdup("/"));
    show_entry(&survey, spec->home);
    VEC_EACH (const char *, dir, &survey.waiting)
        show_entries(&survey, dir);
    spec_expose_installed(spec, MOUNT_BIND_RO, "/sys");
    cover_logins(spec);
}

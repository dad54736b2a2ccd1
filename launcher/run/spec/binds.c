#include "run/spec/binds.h"
#include "lib/alloc.h"
#include "lib/dir.h"
#include "lib/env.h"
#include "lib/host_mounts.h"
#include "lib/log.h"
#include "lib/path.h"
#include "lib/str.h"
#include "run/spec/user.h"
#include <string.h>
#include <sys/stat.h>

/* A directory of the host that the sandbox must not reach. */
struct guarded {
    const char *what;
    struct strvec paths; /* its own, then those that bind mounts give it */
};

struct guards {
    struct guarded each[3];
};

/* A bind, taken apart. */
struct request {
    const struct bind *bind;
    char *subject; /* how messages name it */
    char *spelled;
    char *source;      /* without symlinks; NULL if it is missing */
    char *destination; /* NULL if none was given */
};

static void guards_clear(struct guards *guards)
{
    for (size_t i = 0; i < LENGTH(guards->each); i++)
        vec_free_items(&guards->each[i].paths);
}

static void request_clear(struct request *request)
{
    free(request->subject);
    free(request->spelled);
    free(request->source);
    free(request->destination);
}

static bool is_from_file(const struct bind *bind)
{
    return !starts_with(bind->origin, "--bind-");
}

static char *source_before(const char *spec, const char *end)
{
    AUTO_FREE char *typed = xstrndup(spec, (size_t)(end - spec));

    return user_expand(typed);
}

/* A name may hold colons too, so SRC ends at the first one that leaves something that exists. */
static const char *end_of_source(const char *spec)
{
    for (const char *end = strchrnul(spec, ':');; end = strchrnul(end + 1, ':')) {
        AUTO_FREE char *source = source_before(spec, end);
        if (access(source, F_OK) == 0)
            return end;
        if (!*end)
            return strchrnul(spec, ':');
    }
}

static int take_apart(const struct bind *bind, struct request *request)
{
    const char *end = end_of_source(bind->spec);
    const char *access_mode = bind->writable ? "rw" : "ro";

    request->bind = bind;
    request->subject = is_from_file(bind) ? xasprintf("%s: the bind %s", bind->origin, bind->spec)
                                          : xasprintf("--bind-%s %s", access_mode, bind->spec);
    request->spelled = source_before(bind->spec, end);
    request->destination = *end ? user_expand(end + 1) : NULL;
    request->source = realpath(request->spelled, NULL);
    return request->source ? 0 : negative_errno();
}

/*
 * A read-only bind of a directory above is safe once the guarded one is covered. A writable one is
 * not: the sandbox could rename the directories on the way to it.
 */
static int check_guarded(const struct request *request, const struct guarded *guarded)
{
    VEC_EACH (const char *, path, &guarded->paths) {
        if (path_is_within(request->source, path))
            return fail(-EPERM, "%s would uncover %s, %s; bind something outside it",
                        request->subject, guarded->what, path);
        if (request->bind->writable && path_is_within(path, request->source))
            return fail(-EPERM, "%s would expose %s, %s; bind a folder beside it, or use --bind-ro",
                        request->subject, guarded->what, path);
    }
    return 0;
}

static int check_source(const struct request *request, const struct guards *guards)
{
    struct stat st;
    int r = 0;

    if (request->bind->only_dir && (stat(request->source, &st) < 0 || !S_ISDIR(st.st_mode)))
        return fail(-ENOTDIR, "%s: the source is no directory; for a file, use bind_ro in gym.ini",
                    request->subject);
    for (size_t i = 0; r == 0 && i < LENGTH(guards->each); i++)
        r = check_guarded(request, &guards->each[i]);
    return r;
}

static int add_mount(struct sandbox_spec *spec, const struct request *request)
{
    const char *destination = request->destination ? request->destination : request->source;
    AUTO_FREE char *target = path_normalize("/", destination);
    AUTO_FREE char *real = realpath(target, NULL);

    if (*destination != '/')
        return fail(-EINVAL, "%s: the destination must be an absolute path", request->subject);
    if (strcmp(target, "/") == 0 || strcmp(target, "/workspace") == 0 ||
        (real && strcmp(real, spec->project) == 0))
        return fail(-EINVAL, "%s would take the place of %s; choose another with SRC:DEST",
                    request->subject, target[1] ? "the view" : "the sandbox's root");
    if (!request->destination && *request->spelled == '/')
        spec_copy_symlinks(spec, request->spelled);
    spec_mount(spec, request->bind->writable ? MOUNT_BIND_RW : MOUNT_BIND_RO, request->source,
               target);
    return 0;
}

static int spec_bind(struct sandbox_spec *spec, const struct bind *bind,
                     const struct guards *guards)
{
    AUTO(request_clear) struct request request = {0};
    int r = take_apart(bind, &request);

    /* It would mean another folder in each project, and a clone could make that a symlink. */
    if (is_from_file(bind) && *request.spelled != '/')
        return fail(-EINVAL, "%s: the source must start with / or ~/", request.subject);
    if (r < 0)
        return fail_errno(r, "%s: cannot find the source", request.subject);
    /* A file's binds hold for every project, this one included, and the view shows it already. */
    if (is_from_file(bind) && !request.destination && path_is_within(request.source, spec->project))
        return 0;
    r = check_source(&request, guards);
    return r < 0 ? r : add_mount(spec, &request);
}

bool binds_provide(const struct bind_vec *binds, const char *path)
{
    VEC_EACH (const struct bind *, bind, binds) {
        AUTO(request_clear) struct request request = {0};
        take_apart(bind, &request);
        AUTO_FREE char *target =
            path_normalize("/", request.destination ? request.destination : request.spelled);
        if (path_is_within(path, target))
            return true;
    }
    return false;
}

static struct guarded guard(const struct host_mount_vec *host_mounts, const char *path,
                            const char *what)
{
    struct guarded guarded = {.what = what};

    if (path) {
        vec_push(&guarded.paths, xstrdup(path));
        host_mounts_aliases(host_mounts, path, &guarded.paths);
    }
    return guarded;
}

/* A cover needs a directory to lie on, and other sessions may start there at any time. */
static void make_if_shown(const struct sandbox_spec *spec, const struct bind_vec *binds,
                          const char *state_dir)
{
    bool may_show = binds->count > 0;

    VEC_EACH (const struct mount *, mount, &spec->mounts)
        may_show |= mount->source && path_is_within(state_dir, mount->target);
    if (may_show)
        make_dirs(state_dir, 0700);
}

static void hide_guarded(struct sandbox_spec *spec, const struct guarded *guarded)
{
    VEC_EACH (const char *, path, &guarded->paths) {
        if (access(path, F_OK) == 0)
            spec_hide(spec, path);
    }
}

int spec_add_binds(struct sandbox_spec *spec, const struct bind_vec *binds, const char *session_dir)
{
    AUTO_HOST_MOUNTS struct host_mount_vec host_mounts = {0};
    AUTO_FREE char *state_dir = gym_state_dir();

    if (!state_dir)
        return -ENOENT;
    make_if_shown(spec, binds, state_dir);
    host_mounts_read(&host_mounts);
    AUTO(guards_clear)
    struct guards guards = {{
        guard(&host_mounts, spec->project, "the real project"),
        guard(&host_mounts, state_dir, "gym's state"),
        guard(&host_mounts, session_dir, "the session"),
    }};
    VEC_EACH (const struct bind *, bind, binds) {
        int r = spec_bind(spec, bind, &guards);
        if (r < 0)
            return r;
    }
    for (size_t i = 0; i < LENGTH(guards.each); i++)
        hide_guarded(spec, &guards.each[i]);
    return 0;
}

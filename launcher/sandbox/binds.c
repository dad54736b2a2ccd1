#include "sandbox/binds.h"

#include "base/alloc.h"
#include "base/dir.h"
#include "base/log.h"
#include "base/path.h"
#include "layer/session.h"

#include <string.h>

/* A directory of the host that the sandbox must not reach. */
struct guarded {
    const char *path;
    const char *what;
};

enum {
    GUARDED_COUNT = 3
};

static const char *flag_of(const struct bind *bind)
{
    return bind->writable ? "--bind-rw" : "--bind-ro";
}

/*
 * A read-only bind of a directory above is safe once the guarded one is covered. A writable one is
 * not: the sandbox could rename the directories on the way to it.
 */
static int check_source(const struct bind *bind, const char *source, const struct guarded *guarded)
{
    if (path_is_within(source, guarded->path))
        return fail(-EPERM, "%s %s would uncover %s, %s; bind something outside it", flag_of(bind),
                    bind->spec, guarded->what, guarded->path);
    if (bind->writable && path_is_within(guarded->path, source))
        return fail(-EPERM,
                    "--bind-rw %s would expose %s, %s; bind a folder beside it, or use --bind-ro",
                    bind->spec, guarded->what, guarded->path);
    return 0;
}

/* `path` without ".", ".." or spare slashes. It names a place inside, so the host has no say. */
static char *tidied(const char *path)
{
    AUTO_STRINGS struct vec names = {0};
    char *tidy = xstrdup("/");

    path_split(path, &names);
    VEC_EACH (const char *, name, &names) {
        if (strcmp(name, ".") == 0)
            continue;
        AUTO_FREE char *dir = tidy;
        tidy = strcmp(name, "..") == 0 ? path_parent(dir) : path_join(dir, name);
    }
    return tidy;
}

static int add_mount(struct plan *plan, const struct bind *bind, const char *source,
                     const char *destination)
{
    AUTO_FREE char *target = tidied(destination);
    AUTO_FREE char *real = realpath(target, NULL);

    if (*destination != '/')
        return fail(-EINVAL, "%s %s: the destination must be an absolute path", flag_of(bind),
                    bind->spec);
    if (strcmp(target, "/") == 0 || strcmp(target, "/workspace") == 0 ||
        (real && strcmp(real, plan->project) == 0))
        return fail(-EINVAL, "%s %s would take the place of %s; choose another with SRC:DEST",
                    flag_of(bind), bind->spec, target[1] ? "the view" : "the sandbox's root");
    plan_mount(plan, bind->writable ? MOUNT_READ_WRITE : MOUNT_READ_ONLY, source, target);
    return 0;
}

static int plan_bind(struct plan *plan, const struct bind *bind, const struct guarded *guarded)
{
    const char *colon = strchrnul(bind->spec, ':');
    AUTO_FREE char *spelled = xstrndup(bind->spec, (size_t)(colon - bind->spec));
    AUTO_FREE char *source = realpath(spelled, NULL);

    if (!source)
        return fail_errno(negative_errno(), "%s %s: cannot find the source", flag_of(bind),
                          bind->spec);
    for (size_t i = 0; i < GUARDED_COUNT; i++) {
        int r = check_source(bind, source, &guarded[i]);
        if (r < 0)
            return r;
    }
    if (!*colon && *spelled == '/')
        plan_mirror_links(plan, spelled);
    return add_mount(plan, bind, source, *colon ? colon + 1 : source);
}

int plan_binds(struct plan *plan, const struct vec *binds, const char *session_dir)
{
    AUTO_FREE char *sessions = NULL;
    int r = sessions_home(&sessions);

    if (r < 0)
        return r;
    AUTO_FREE char *state_dir = path_parent(sessions);
    const struct guarded guarded[GUARDED_COUNT] = {
        {plan->project, "the real project"},
        {state_dir, "gym's state"},
        {session_dir, "the session"},
    };
    VEC_EACH (const struct bind *, bind, binds) {
        r = plan_bind(plan, bind, guarded);
        if (r < 0)
            return r;
    }
    /* A cover needs a directory to lie on, and other sessions may start there at any time. */
    if (binds->count > 0)
        make_dirs(state_dir, 0700);
    for (size_t i = 0; i < GUARDED_COUNT; i++) {
        if (access(guarded[i].path, F_OK) == 0)
            plan_hide(plan, guarded[i].path);
    }
    return 0;
}

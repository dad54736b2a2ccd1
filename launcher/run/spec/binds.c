/* What the user lets in with --bind-ro and --bind-rw, and what even those never show. */
#include "lib/alloc.h"
#include "lib/dir.h"
#include "lib/env.h"
#include "lib/host_mounts.h"
#include "lib/log.h"
#include "lib/path.h"
#include "lib/str.h"
#include "run/spec/parts.h"
#include "session/session.h"

#include <string.h>
#include <sys/stat.h>

/* A directory of the host that the sandbox must not reach. */
struct protected_dir {
    const char *what; /* how messages name it */
    const char *path; /* its own, or one that a bind mount gives it */
};

DEFINE_VEC(protected_dir_vec, struct protected_dir);

struct parsed_bind {
    const struct bind *bind;
    char *subject;     /* how messages name it */
    char *spelled;     /* the source as it was typed, with ~ expanded */
    char *source;      /* without symlinks; NULL if it is missing */
    char *destination; /* NULL if none was given */
};

static void parsed_bind_clear(struct parsed_bind *parsed)
{
    free(parsed->subject);
    free(parsed->spelled);
    free(parsed->source);
    free(parsed->destination);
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

char *bind_real_source(const char *text)
{
    AUTO_FREE char *spelled = source_before(text, end_of_source(text));

    return realpath(spelled, NULL);
}

static int parse_bind(const struct bind *bind, struct parsed_bind *parsed)
{
    const char *end = end_of_source(bind->spec);
    const char *access_mode = bind->writable ? "rw" : "ro";

    parsed->bind = bind;
    parsed->subject = is_from_file(bind) ? xasprintf("%s: the bind %s", bind->origin, bind->spec)
                                         : xasprintf("--bind-%s %s", access_mode, bind->spec);
    parsed->spelled = source_before(bind->spec, end);
    parsed->destination = *end ? user_expand(end + 1) : NULL;
    parsed->source = realpath(parsed->spelled, NULL);
    return parsed->source ? 0 : negative_errno();
}

/*
 * A read-only bind of a directory above is safe once the protected one is hidden. A writable one is
 * not: the sandbox could rename the directories in between.
 */
static int check_protected(const struct parsed_bind *parsed, const struct protected_dir_vec *dirs)
{
    VEC_EACH (const struct protected_dir *, dir, dirs) {
        if (path_is_within(parsed->source, dir->path))
            return fail(-EPERM, "%s would uncover %s, %s; bind something outside it",
                        parsed->subject, dir->what, dir->path);
        if (parsed->bind->writable && path_is_within(dir->path, parsed->source))
            return fail(-EPERM, "%s would expose %s, %s; bind a folder beside it, or use --bind-ro",
                        parsed->subject, dir->what, dir->path);
    }
    return 0;
}

/* A sandbox that could write the user's settings could give its next run any host or file. */
static int check_settings_stay_out(const struct parsed_bind *parsed)
{
    AUTO_OWNED struct strvec files = {0};

    if (parsed->bind->writable)
        settings_own_files(&files);
    VEC_EACH (const char *, file, &files) {
        if (path_leads_through(file, parsed->source))
            return fail(-EPERM,
                        "%s would let the sandbox write gym's settings in %s; bind a directory "
                        "beside that, or use --bind-ro",
                        parsed->subject, file);
    }
    return 0;
}

static int add_mount(struct sandbox_spec *spec, const struct parsed_bind *parsed)
{
    const char *destination = parsed->destination ? parsed->destination : parsed->source;
    AUTO_FREE char *target = path_normalize("/", destination);
    AUTO_FREE char *real = realpath(target, NULL);

    if (*destination != '/')
        return fail(-EINVAL, "%s: the destination must be an absolute path", parsed->subject);
    if (strcmp(target, "/") == 0 || strcmp(target, "/workspace") == 0 ||
        (real && strcmp(real, spec->project) == 0))
        return fail(-EINVAL, "%s would take the place of %s; choose another with SRC:DEST",
                    parsed->subject, target[1] ? "the view" : "the sandbox's root");
    if (!parsed->destination && *parsed->spelled == '/')
        spec_copy_symlinks(spec, parsed->spelled);
    spec_mount(spec, parsed->bind->writable ? MOUNT_BIND_RW : MOUNT_BIND_RO, parsed->source,
               target);
    return 0;
}

static int add_bind(struct sandbox_spec *spec, const struct bind *bind,
                    const struct protected_dir_vec *dirs)
{
    AUTO(parsed_bind_clear) struct parsed_bind parsed = {0};
    int r = parse_bind(bind, &parsed);
    struct stat st;

    /* A relative source differs in each project, and a clone could make it a symlink. */
    if (is_from_file(bind) && *parsed.spelled != '/')
        return fail(-EINVAL, "%s: the source must start with / or ~/", parsed.subject);
    if (r < 0)
        return fail_errno(r, "%s: cannot find the source", parsed.subject);
    /* A file's binds hold for every project, this one included, and the view shows it already. */
    if (is_from_file(bind) && !parsed.destination && path_is_within(parsed.source, spec->project))
        return 0;
    if (bind->only_dir && (stat(parsed.source, &st) < 0 || !S_ISDIR(st.st_mode)))
        return fail(-ENOTDIR, "%s: the source is no directory; for a file, use bind_ro in gym.ini",
                    parsed.subject);
    r = check_protected(&parsed, dirs) ?: check_settings_stay_out(&parsed);
    if (r < 0)
        return r;
    return add_mount(spec, &parsed);
}

bool binds_provide(const struct bind_vec *binds, const char *path)
{
    VEC_EACH (const struct bind *, bind, binds) {
        AUTO(parsed_bind_clear) struct parsed_bind parsed = {0};
        parse_bind(bind, &parsed);
        AUTO_FREE char *target =
            path_normalize("/", parsed.destination ? parsed.destination : parsed.spelled);
        if (path_is_within(path, target))
            return true;
    }
    return false;
}

void binds_list_writable(const struct bind_vec *binds, struct strvec *sources)
{
    VEC_EACH (const struct bind *, bind, binds) {
        AUTO(parsed_bind_clear) struct parsed_bind parsed = {0};
        if (bind->writable && parse_bind(bind, &parsed) == 0)
            vec_push(sources, TAKE_PTR(parsed.source));
    }
}

/* Only a directory that exists can be hidden, and other sessions may start there at any time. */
static void make_if_shown(const struct sandbox_spec *spec, const struct bind_vec *binds,
                          const char *state_dir)
{
    bool may_show = binds->count > 0;

    VEC_EACH (const struct mount *, mount, &spec->mounts)
        may_show |= mount->source && !is_text(mount) && path_is_within(state_dir, mount->target);
    if (may_show)
        make_dirs(state_dir, 0700);
}

int spec_add_binds(struct sandbox_spec *spec, const struct bind_vec *binds)
{
    AUTO_HOST_MOUNTS struct host_mount_vec host_mounts = {0};
    AUTO_FREE char *state_dir = gym_state_dir();
    const struct protected_dir own[] = {{"the real project", spec->project},
                                        {"gym's state", state_dir},
                                        {"the session", spec->session_dir}};
    AUTO_OWNED struct strvec paths = {0};
    AUTO_OWNED struct protected_dir_vec dirs = {0};

    if (!state_dir)
        return -ENOENT;
    make_if_shown(spec, binds, state_dir);
    host_mounts_read(&host_mounts);
    for (size_t i = 0; i < LENGTH(own); i++) {
        vec_push(&paths, xstrdup(own[i].path));
        host_mounts_aliases(&host_mounts, own[i].path, &paths);
        while (dirs.count < paths.count)
            vec_push(&dirs, NEW(struct protected_dir, own[i].what, paths.items[dirs.count]));
    }
    VEC_EACH (const struct bind *, bind, binds) {
        int r = add_bind(spec, bind, &dirs);
        if (r < 0)
            return r;
    }
    VEC_EACH (const char *, path, &paths) {
        if (access(path, F_OK) == 0)
            spec_hide(spec, path);
    }
    spec_settle_home_view(spec);
    return 0;
}

/*
 * The none backend: the real project, the real home and gym's own environment, with the spec's
 * other variables on top. Of the spec's mounts only the texts exist, as files in the run directory.
 */
#include "lib/alloc.h"
#include "lib/log.h"
#include "lib/path.h"
#include "lib/str.h"
#include "run/backend/internal.h"
#include "run/spec/spec.h"

#include <string.h>

static bool is_written_out(const struct sandbox_spec *spec, const struct mount *mount)
{
    return mount && is_text(mount) && !path_is_within(mount->target, spec->project);
}

static char *locate(const struct sandbox_spec *spec, const char *path)
{
    return is_written_out(spec, spec_mount_holding(spec, path)) ? rundir_root_path(spec, path)
                                                                : xstrdup(path);
}

static int enter(const struct sandbox *sandbox, const struct rundir *rundir, UNUSED int channel)
{
    const struct sandbox_spec *spec = &sandbox->spec;

    VEC_EACH (const struct mount *, mount, &spec->mounts) {
        if (!is_written_out(spec, mount) || is_bind(spec_mount_holding(spec, mount->target)))
            continue;
        int r = rundir_make_entry(rundir, RUNDIR_ROOT, mount);
        if (r < 0)
            return fail_errno(r, "cannot prepare %s for the command", mount->target);
    }
    return enter_start_dir(spec->start_dir);
}

/* Whether the spec has set a variable such as HOME or TMPDIR to a directory of its own making. */
static bool leads_to_empty_dir(const struct sandbox_spec *spec, const char *entry)
{
    const char *value = strchr(entry, '=') + 1;
    const struct mount *mount = *value == '/' ? spec_mount_holding(spec, value) : NULL;

    return mount && starts_empty(mount) &&
           (strcmp(value, mount->target) == 0 || starts_with(entry, "XDG_"));
}

static int prepare(struct sandbox *sandbox, const struct settings *settings)
{
    struct strvec *users_entries = xzalloc(sizeof *users_entries);

    VEC_EACH (const struct setting *, entry, &settings->env)
        vec_push(users_entries, entry->value);
    sandbox->state = users_entries;
    return 0;
}

static void release(struct sandbox *sandbox)
{
    vec_clear((struct strvec *)sandbox->state);
    free(TAKE_PTR(sandbox->state));
}

static void restore_environment(struct sandbox_spec *spec, const struct strvec *users_entries)
{
    AUTO_OWNED struct strvec wanted = spec->env;

    spec->env = (struct strvec){0};
    spec_forward_env(spec, "*");
    spec_set_env(spec, "PWD", spec->start_dir);
    VEC_EACH (const char *, entry, &wanted) {
        if (strvec_lists(users_entries, entry) || !leads_to_empty_dir(spec, entry))
            spec_put_env(spec, entry);
    }
}

static struct run_result run(struct sandbox *sandbox, const sigset_t *mask)
{
    static const struct no_namespaces_steps steps = {.init.passes_files = true, .enter = enter};

    restore_environment(&sandbox->spec, sandbox->state);
    log_warning("mode none: there is no view and no isolation. The command changes the real "
                "project, and reaches all that you can.");
    return run_without_namespaces(sandbox, &steps, mask);
}

const struct backend NONE_BACKEND = {
    .name = "none",
    .prepare = prepare,
    .locate = locate,
    .run = run,
    .release = release,
};

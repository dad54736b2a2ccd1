#include "run/backend/backend.h"

#include "lib/alloc.h"
#include "lib/env.h"
#include "lib/file.h"
#include "lib/path.h"
#include "run/backend/internal.h"
#include "run/spec/parts.h"

#include <assert.h>
#include <elf.h>
#include <fcntl.h>
#include <string.h>

#define HOST_TOOLS_DIR SANDBOX_GYM_DIR "/bin"

static const struct backend *const BACKENDS[] = {
    [MODE_PROCESS] = &PROCESS_BACKEND,  [MODE_DIRECTORY] = &DIRECTORY_BACKEND,
    [MODE_DOCKER] = &CONTAINER_BACKEND, [MODE_NONE] = &NONE_BACKEND,
    [MODE_E2B] = &E2B_BACKEND,          [MODE_DAYTONA] = &DAYTONA_BACKEND,
    [MODE_SPRITES] = &SPRITES_BACKEND,  [MODE_AUTO] = &CONTAINER_BACKEND, /* until it is resolved */
};

const struct backend *backend_of(const struct settings *settings)
{
    assert(settings->mode < LENGTH(BACKENDS));
    return BACKENDS[settings->mode];
}

void backend_choose_for_joining(struct settings *settings)
{
    if (!backend_of(settings)->caps.is_remote)
        settings->mode = MODE_PROCESS;
}

const struct backend *backend_with_init(const char *name)
{
    for (size_t i = 0; i < LENGTH(BACKENDS); i++) {
        if (BACKENDS[i]->init_name && strcmp(name, BACKENDS[i]->init_name) == 0)
            return BACKENDS[i];
    }
    return NULL;
}

void backends_clean_up(void)
{
    rundirs_remove_abandoned(getenv("TMPDIR"));
    rundirs_remove_abandoned("/tmp");
}

void backends_stop_leftovers(const struct rundir *rundir)
{
    for (size_t i = 0; i < LENGTH(BACKENDS); i++) {
        if (BACKENDS[i]->stop_leftovers)
            BACKENDS[i]->stop_leftovers(rundir);
    }
}

int backends_save_leftovers(const struct rundir *rundir)
{
    for (size_t i = 0; i < LENGTH(BACKENDS); i++) {
        int r = BACKENDS[i]->save_leftovers ? BACKENDS[i]->save_leftovers(rundir) : 0;
        if (r < 0)
            return r;
    }
    return 0;
}

int sandbox_prepare(struct sandbox *sandbox, const struct settings *settings)
{
    const struct backend *backend = backend_of(settings);

    sandbox->backend = backend;
    sandbox->spec.caps = backend->caps;
    sandbox->spec.uid = geteuid();
    sandbox->spec.gid = getegid();
    return backend->prepare ? backend->prepare(sandbox, settings) : 0;
}

char *sandbox_path(const struct sandbox *sandbox, const char *path)
{
    const struct backend *backend = sandbox->backend;

    return backend->locate ? backend->locate(&sandbox->spec, path) : xstrdup(path);
}

void sandbox_add_program(struct sandbox *sandbox, const char *program, const char *path)
{
    assert(sandbox->spec.caps.own_root);
    if (sandbox->backend->add_program)
        sandbox->backend->add_program(&sandbox->spec, program, path);
    else
        spec_mount(&sandbox->spec, MOUNT_BIND_RO, program, path);
}

/* A version manager's script would be of no use in the sandbox without the manager. */
static bool is_binary(const char *path)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    char magic[SELFMAG];

    return access(path, X_OK) == 0 && pread_full(fd, magic, SELFMAG, 0) == SELFMAG &&
           memcmp(magic, ELFMAG, SELFMAG) == 0;
}

void sandbox_add_host_tool(struct sandbox *sandbox, const char *name)
{
    AUTO_OWNED struct strvec dirs = {0};
    AUTO_FREE char *inside = path_join(HOST_TOOLS_DIR, name);

    if (!sandbox->spec.caps.has_image)
        return;
    search_path_split(getenv("PATH"), &dirs);
    VEC_EACH (const char *, dir, &dirs) {
        AUTO_FREE char *path = path_join(dir, name);
        AUTO_FREE char *real = realpath(path, NULL);
        if (real && !path_is_within(real, sandbox->spec.project) && is_binary(real)) {
            sandbox_add_program(sandbox, real, inside);
            spec_append_path(&sandbox->spec, HOST_TOOLS_DIR);
            return;
        }
    }
}

int complete_own_root(struct sandbox_spec *spec)
{
    int r = spec_add_gitdir(spec, spec_find_gitdir(spec));

    if (r < 0)
        return r;
    spec_add_kept_parent(spec);
    spec_check_alternates(spec);
    spec_add_mirrors(spec);
    spec_add_proxy(spec);
    return 0;
}

struct monitor monitor_for(const struct sandbox *sandbox)
{
    return (struct monitor){
        .spec = &sandbox->spec,
        .join_group = sandbox->join_group,
        .views = {.spec = &sandbox->spec,
                  .session = sandbox->session,
                  .has_joined = sandbox->join_group->has_joined},
    };
}

struct run_result sandbox_run(struct sandbox *sandbox, const sigset_t *mask)
{
    return sandbox->backend->run(sandbox, mask);
}

void sandbox_clear(struct sandbox *sandbox)
{
    if (sandbox->state)
        sandbox->backend->release(sandbox);
    spec_clear(&sandbox->spec);
}

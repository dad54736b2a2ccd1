/*
 * The backend of the cloud modes. The agent runs as in process mode, and gymsh has each of its
 * commands run in a remote sandbox (run/remote/). A command of the user's goes through gymsh too.
 */
#include "lib/alloc.h"
#include "lib/env.h"
#include "lib/file.h"
#include "lib/log.h"
#include "lib/path.h"
#include "lib/socket.h"
#include "run/backend/internal.h"
#include "run/gymsh/audit_msg.h"
#include "run/remote/remote_command.h"
#include "run/remote/transfer_client.h"
#include "run/remote/transfer_process.h"
#include "session/remote_record.h"

#include <fcntl.h>
#include <string.h>

#define GYMSH SANDBOX_GYM_DIR "/" SHELL_NAME

struct remote_run {
    const struct settings *settings;
    struct sandbox *sandbox;
    struct remote_lease lease;
};

static int prepare(struct sandbox *sandbox, const struct settings *settings)
{
    sandbox->state = NEW(struct remote_run, settings, sandbox, REMOTE_LEASE_INIT);
    return 0;
}

static void release(struct sandbox *sandbox)
{
    struct remote_run *remote = sandbox->state;

    remote_lease_end(&remote->lease);
    free(remote);
}

static void warn_of_local_options(const struct settings *settings)
{
    static const char *const flags[] = {"--bind-ro", "--bind-rw", "--secret"};

    for (size_t i = 0; i < LENGTH(flags); i++) {
        if (vec_scan_by(&settings->entries, origin, flags[i]))
            log_warning("%s holds for the agent on this machine, and not for commands in the cloud",
                        flags[i]);
    }
}

static int add_gymsh(struct sandbox *sandbox)
{
    struct sandbox_spec *spec = &sandbox->spec;
    AUTO_FREE char *program = NULL;
    AUTO_JSON json_t *remote = allocated(json_pack("{s[] sb}", "variables", "quiet", spec->quiet));

    json_set_text(remote, "project", spec->project);
    VEC_EACH (const char *, name, &spec->remote_variables)
        json_array_append_new(json_object_get(remote, "variables"), json_string(name));
    AUTO_FREE char *text = allocated(json_dumps(remote, 0));
    spec_mount(spec, MOUNT_DATA_RO, text, SANDBOX_GYM_DIR "/" REMOTE_SETTINGS_NAME);
    if (!spec->command)
        return 0;
    if (program_beside(SHELL_NAME, &program) < 0)
        return -ENOEXEC;
    sandbox_add_program(sandbox, program, GYMSH);
    vec_insert(&spec->argv, 0, xstrdup("--remote"));
    vec_insert(&spec->argv, 0, xstrdup(GYMSH));
    return 0;
}

static void add_socket(struct sandbox *sandbox, const char *name)
{
    AUTO_FREE char *source = xasprintf("%s/" REMOTE_DIR "/%s", sandbox->session->dir, name);
    AUTO_FREE char *target = path_join(SANDBOX_GYM_DIR, name);

    spec_mount(&sandbox->spec, MOUNT_BIND_RO, source, target);
}

/* The agent is to find what an earlier run could not fetch. A failure is told, and tried again. */
static void fetch_earlier_changes(const struct session *session)
{
    AUTO_CLOSE int dir_fd = open_beneath(session->dir_fd, REMOTE_DIR, O_PATH | O_DIRECTORY, 0);
    AUTO_CLOSE int transfer = socket_connect_in(dir_fd, TRANSFER_SOCKET, SOCK_STREAM);

    transfer_fetch(transfer);
}

static int start_transfer(void *context, pid_t init)
{
    struct remote_run *remote = context;
    const struct sandbox *sandbox = remote->sandbox;
    int r = remote->lease.transfer_channel < 0
                ? 0
                : transfer_process_start(sandbox->session, &sandbox->spec, init, &remote->lease);

    if (r == 0 && remote->lease.needs_fetch)
        fetch_earlier_changes(sandbox->session);
    return r;
}

static int end_lease(void *context)
{
    struct remote_run *remote = context;

    return remote_lease_end(&remote->lease);
}

/* The default, and that of the variable, are a container's. */
static const char *chosen_image(const struct settings *settings)
{
    const struct setting *image = settings_latest(settings, "sandbox", "image");

    return image->built_in || strcmp(image->origin, "SANDBOX_DOCKER_IMAGE") == 0 ? NULL
                                                                                 : image->value;
}

static struct run_result run(struct sandbox *sandbox, const sigset_t *mask)
{
    struct remote_run *remote = sandbox->state;
    const struct settings *settings = remote->settings;

    warn_of_local_options(settings);
    if (add_gymsh(sandbox) < 0 ||
        remote_lease_take(sandbox->session, sandbox->backend->name, chosen_image(settings),
                          &sandbox->spec, &remote->lease) < 0)
        return RUN_FAILED;
    vec_free_items(&sandbox->spec.net.published);
    add_socket(sandbox, SCRIPTS_SOCKET);
    add_socket(sandbox, TRANSFER_SOCKET);
    return run_in_namespaces(
        sandbox, &(struct companion){start_transfer, end_lease, remote, remote->lease.connection},
        mask);
}

#define REMOTE_BACKEND(mode)                                                                       \
    {                                                                                              \
        .name = (mode),                                                                            \
        .caps = {.has_view = true,                                                                 \
                 .own_root = true,                                                                 \
                 .own_network = true,                                                              \
                 .joinable = true,                                                                 \
                 .can_join = true,                                                                 \
                 .is_remote = true},                                                               \
        .prepare = prepare, .run = run, .release = release, .needs_namespaces = true,              \
    }

const struct backend E2B_BACKEND = REMOTE_BACKEND("e2b");
const struct backend DAYTONA_BACKEND = REMOTE_BACKEND("daytona");
const struct backend SPRITES_BACKEND = REMOTE_BACKEND("sprites");

#include "run/gymsh/shell_service.h"

#include "lib/alloc.h"
#include "lib/dir.h"
#include "lib/env.h"
#include "lib/file.h"
#include "lib/log.h"
#include "lib/path.h"
#include "lib/process.h"
#include "lib/socket.h"
#include "run/gymsh/audit_msg.h"
#include "run/gymsh/audit_server.h"
#include "run/gymsh/match.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>

int rules_check_argv(const struct settings *settings, const struct strvec *argv)
{
    AUTO_RULES struct rules rules = {0};
    AUTO_DENIAL struct denial denial = {0};

    rules_from_settings(settings, &rules);
    if (!rules_deny_argv(&rules, argv, &denial))
        return 0;
    AUTO_FREE char *text = denial_describe(&denial);
    return fail(-EPERM, "%s", text);
}

/* The directory is never in $TMPDIR, which may lie in the project. */
static int make_service_dir(char **dir)
{
    const char *const parents[] = {getenv("XDG_RUNTIME_DIR"), "/tmp"};

    for (size_t i = 0; i < LENGTH(parents); i++) {
        if (!parents[i] || *parents[i] != '/')
            continue;
        AUTO_FREE char *pattern = path_join(parents[i], "gymsh-XXXXXX");
        if (mkdtemp(pattern))
            return path_resolve(pattern, dir);
    }
    return negative_errno();
}

static void remove_service_dir(const char *dir)
{
    AUTO_CLOSE int fd = open(dir, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

    if (fd >= 0 && empty_dir(fd) == 0)
        rmdir(dir);
}

/* Returns the listening socket. */
static int fill_service_dir(const struct shell_service *service)
{
    AUTO_CLOSE int fd = checked(open(service->dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC));

    if (fd < 0)
        return fd;
    if (symlinkat(service->program, fd, SHELL_NAME) < 0)
        return negative_errno();
    int r = replace_file(fd, RULES_NAME, service->rules, strlen(service->rules), false);
    if (r < 0)
        return r;
    return socket_listen_in(fd, SOCKET_NAME, SOCK_SEQPACKET | SOCK_NONBLOCK);
}

/* The audit server also clears up after a gym that was killed. */
static void audit_server_main(const char *dir, int listener, const struct session *session,
                              uint64_t timeout_ms, pid_t gym)
{
    process_detach_helper("gym-audit");
    prctl(PR_SET_PDEATHSIG, (unsigned long)SIGTERM);
    /* The session's lock and the pipes of gym's caller must not wait for this process. */
    close_all_but(0, (int[]){listener, session->dir_fd}, 2);
    if (getppid() == gym)
        audit_server_run(listener, session, timeout_ms);
    remove_service_dir(dir);
}

int shell_service_start(struct shell_service *service, const struct settings *settings,
                        const struct session *session)
{
    AUTO_RULES struct rules rules = {0};
    /* opencode would quietly use bash in place of a shell that is missing. */
    int r = program_beside(SHELL_NAME, &service->program);

    if (r < 0)
        return r;
    rules_from_settings(settings, &rules);
    service->rules = rules_encode(&rules);
    r = make_service_dir(&service->dir);
    if (r < 0)
        return fail_errno(r, "cannot make a folder for gymsh in $XDG_RUNTIME_DIR or /tmp");
    AUTO_CLOSE int listener = fill_service_dir(service);
    if (listener < 0)
        return fail_errno(listener, "cannot serve gymsh from %s", service->dir);
    pid_t gym = getpid();
    service->audit_server = checked(fork());
    if (service->audit_server < 0)
        return fail_errno(service->audit_server, "cannot serve gymsh from %s", service->dir);
    if (service->audit_server == 0) {
        audit_server_main(service->dir, listener, session, rules.max_timeout_ms, gym);
        _exit(EXIT_SUCCESS);
    }
    return 0;
}

char *shell_service_add_to_sandbox(const struct shell_service *service, struct sandbox *sandbox)
{
    struct sandbox_spec *spec = &sandbox->spec;

    if (!spec->caps.own_root)
        return path_join(service->dir, SHELL_NAME);
    AUTO_FREE char *socket = path_join(service->dir, SOCKET_NAME);
    sandbox_add_program(sandbox, service->program, SANDBOX_GYM_DIR "/" SHELL_NAME);
    spec_mount(spec, MOUNT_DATA_RO, service->rules, SANDBOX_GYM_DIR "/" RULES_NAME);
    spec_mount(spec, MOUNT_BIND_RO, socket, SANDBOX_GYM_DIR "/" SOCKET_NAME);
    if (!spec->host_network)
        spec_mount(spec, MOUNT_DATA_RO, "", SANDBOX_GYM_DIR "/" OWN_NETWORK_NAME);
    return xstrdup(SANDBOX_GYM_DIR "/" SHELL_NAME);
}

void shell_service_stop(struct shell_service *service)
{
    if (service->audit_server > 0 && kill(service->audit_server, SIGTERM) == 0)
        waitpid(service->audit_server, NULL, 0);
    if (service->dir)
        remove_service_dir(service->dir);
    free(service->program);
    free(service->dir);
    free(service->rules);
    *service = (struct shell_service){0};
}

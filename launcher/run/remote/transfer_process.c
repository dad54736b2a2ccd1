#include "run/remote/transfer_process.h"

#include "lib/alloc.h"
#include "lib/env.h"
#include "lib/file.h"
#include "lib/log.h"
#include "lib/process.h"
#include "run/remote/transfer_client.h"
#include "run/sandbox/isolation.h"
#include "session/remote_record.h"

#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/mount.h>

/* Beside those of transfer_client.h. They close as the program starts. */
enum {
    PROGRAM_FD = TRANSFER_STATE_FD + 1,
    ERROR_FD,
    FDS,
};

static int write_settings(const struct session *session, const struct sandbox_spec *spec)
{
    AUTO_JSON json_t *settings =
        allocated(json_pack("{sb s{}}", "read_only", spec->read_only, "patterns"));

    json_set_text(settings, "project", spec->project);
    for (enum pattern_list list = 0; list < PATTERN_LISTS; list++) {
        json_t *patterns = allocated(json_array());
        VEC_EACH (const char *, pattern, &session->patterns[list])
            json_array_append_new(patterns, json_string(pattern));
        json_object_set_new(json_object_get(settings, "patterns"), pattern_list_key(list),
                            patterns);
    }
    AUTO_FREE char *text = allocated(json_dumps(settings, 0));
    return memory_file(text, strlen(text));
}

/* Gives each descriptor its index as its number, and closes all others. */
static int place_fds(int fds[FDS])
{
    for (int i = 0; i < FDS; i++) {
        fds[i] = fcntl(fds[i], F_DUPFD_CLOEXEC, FDS);
        if (fds[i] < 0)
            return negative_errno();
    }
    for (int i = 0; i < FDS; i++) {
        if (dup3(fds[i], i, i < PROGRAM_FD ? 0 : O_CLOEXEC) < 0)
            return negative_errno();
    }
    return close_all_but(FDS, NULL, 0);
}

/* As the first process of its namespaces. */
static int exec_confined(const struct sandbox_spec *spec)
{
    sigset_t none;

    if (mount("proc", "/proc", "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, "subset=pid") < 0)
        return negative_errno();
    int r = drop_privileges();
    if (r < 0)
        return r;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    fexecve(PROGRAM_FD, (char *[]){(char[]){"gym-transfer"}, NULL}, spec->env.items);
    return negative_errno();
}

/* Writes a failure to the last descriptor. */
static _Noreturn void enter_and_start(const struct sandbox_spec *spec, pid_t init, int fds[FDS])
{
    int r = place_fds(fds);
    int errors = r < 0 ? fds[ERROR_FD] : ERROR_FD;

    setsid();
    r = r ?: process_enter(init, CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWUTS);
    r = r ?: checked(unshare(CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWNET | CLONE_NEWIPC));
    r = r ?: checked(fork());
    r = r ?: exec_confined(spec);
    if (r < 0)
        write_all(errors, &r, sizeof r);
    _exit(EXIT_SUCCESS);
}

int transfer_process_start(const struct session *session, const struct sandbox_spec *spec,
                           pid_t init, struct remote_lease *lease)
{
    AUTO_CLOSE int listener = take_fd(&lease->transfer_listener);
    AUTO_CLOSE int channel = take_fd(&lease->transfer_channel);
    AUTO_FREE char *path = NULL;
    int errors[2];

    if (program_beside("gym-transfer", &path) < 0)
        return -ENOEXEC;
    AUTO_CLOSE int program = checked(open(path, O_PATH | O_CLOEXEC));
    AUTO_CLOSE int settings = write_settings(session, spec);
    AUTO_CLOSE int null = checked(open("/dev/null", O_RDWR | O_CLOEXEC));
    AUTO_CLOSE int state =
        open_beneath(session->dir_fd, REMOTE_DIR "/transferred",
                     O_RDWR | O_CREAT | (lease->needs_fetch ? 0 : O_TRUNC), 0600);
    int r = state < 0 ? state : checked(pipe2(errors, O_CLOEXEC));
    if (r < 0)
        return fail_errno(r, "cannot start gym-transfer in %s", session->dir);
    pid_t helper = checked(fork());
    if (helper == 0)
        enter_and_start(
            spec, init,
            (int[]){settings, null, null, listener, channel, state, program, errors[1]});
    close(errors[1]);
    r = helper < 0 ? helper : process_wait(helper);
    if (r == 0 && TEMP_FAILURE_RETRY(read(errors[0], &r, sizeof r)) < 0)
        r = negative_errno();
    close(errors[0]);
    return r < 0 ? fail_errno(r, "cannot start %s", path) : 0;
}

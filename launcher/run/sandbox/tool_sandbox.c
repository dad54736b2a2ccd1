#include "run/sandbox/tool_sandbox.h"

#include "lib/alloc.h"
#include "lib/env.h"
#include "lib/file.h"
#include "lib/log.h"
#include "lib/path.h"
#include "lib/process.h"
#include "lib/socket.h"
#include "lib/varint.h"
#include "run/sandbox/channel.h"
#include "run/sandbox/init.h"
#include "run/sandbox/isolation.h"
#include "run/spec/parts.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

/*
 * Damaged input can make a tool spin, and under --sync nobody may be there to end it. Memory has no
 * such bound: a tool that is refused some just fails, which could pass for its answer.
 */
enum {
    MAX_CPU_SECONDS = 60 * 60
};

/* In a session of its own, the tool has no terminal, and cannot signal gym's process group. */
static void exec_tool(const char *program, const struct buf *words, const int *streams)
{
    struct strvec variables = {0};
    struct strvec argv = {0};
    struct varint_reader in = {words->data, words->data + words->length, false};

    get_strings(&in, &variables);
    get_strings(&in, &argv);
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        dup2(streams[fd], fd);
    setsid();
    setrlimit(RLIMIT_CPU, &(struct rlimit){MAX_CPU_SECONDS, MAX_CPU_SECONDS});
    if (argv.items)
        execve(program, (char **)argv.items, (char **)variables.items);
    log_with_cause(negative_errno(), "cannot run %s confined", program);
    _exit(STATUS_NOT_EXECUTABLE);
}

/* What is left running could still write the output while gym reads it. */
static int await_tool(pid_t tool)
{
    int status = process_wait(tool);

    kill(-1, SIGKILL);
    while (wait(NULL) > 0)
        continue;
    return status;
}

/*
 * One run of the tool is four descriptors from gym, and MESSAGE_EXITED from init. The first is a
 * file of the variables and the arguments. The others are the standard streams.
 */
static int serve_run(const char *program, int channel)
{
    AUTO_CLOSE int file = channel_receive_fd(channel);
    AUTO_CLOSE int input = channel_receive_fd(channel);
    AUTO_CLOSE int output = channel_receive_fd(channel);
    AUTO_CLOSE int errors = channel_receive_fd(channel);
    AUTO_BUF struct buf words = {0};

    if (errors < 0)
        return errors;
    int r = read_all(file, SIZE_MAX, &words);
    if (r < 0)
        return r;
    pid_t tool = checked(fork());
    if (tool == 0)
        exec_tool(program, &words, (int[]){input, output, errors});
    return tool < 0 ? tool : await_tool(tool);
}

/* Ctrl-C must end a tool that hangs, and PID 1 gets only the signals that it has a handler for. */
static void exit_on_signals(void)
{
    static const int ending[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};
    sigset_t none;

    for (size_t i = 0; i < LENGTH(ending); i++) {
        if (signal(ending[i], _exit) == SIG_IGN)
            signal(ending[i], SIG_IGN);
    }
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

static void tool_init_main(const struct sandbox_spec *spec, const char *program, int channel)
{
    prctl(PR_SET_PDEATHSIG, (unsigned long)SIGKILL);
    if (init_begin(channel, -1) < 0 || namespaces_setup(spec) < 0 ||
        rootfs_enter(spec, channel) < 0 || drop_privileges() < 0)
        return;
    AUTO_CLOSE int root = open("/", O_PATH | O_CLOEXEC);
    channel_post(channel, &(struct message){.kind = MESSAGE_READY, .fd = root});
    exit_on_signals();
    for (int status; (status = serve_run(program, channel)) >= 0;)
        channel_send(channel, MESSAGE_EXITED, status);
}

void tool_binds_add(struct tool_bind_vec *binds, const char *source, const char *target,
                    bool writable)
{
    vec_push(binds, NEW(struct tool_bind, xstrdup(source), xstrdup(target), writable));
}

void tool_binds_clear(struct tool_bind_vec *binds)
{
    VEC_EACH (struct tool_bind *, bind, binds) {
        free(bind->source);
        free(bind->target);
    }
    vec_free_items(binds);
}

static void build_tool_spec(const struct session *session, const struct tool_bind_vec *binds,
                            struct sandbox_spec *spec)
{
    *spec = (struct sandbox_spec){.caps.own_root = true,
                                  .uid = geteuid(),
                                  .gid = getegid(),
                                  .project = session->project,
                                  .start_dir = "/",
                                  .home = user_home()};
    spec_add_programs(spec);
    spec_expose_installed(spec, MOUNT_DEVICE, "/dev/null");
    spec_expose_installed(spec, MOUNT_DEVICE, "/dev/urandom");
    /* The project, the session and HOME may lie in /usr. */
    spec_hide(spec, session->project);
    spec_hide(spec, session->dir);
    if (spec->home)
        spec_hide(spec, spec->home);
    VEC_EACH (const struct tool_bind *, bind, binds)
        spec_mount(spec, bind->writable ? MOUNT_BIND_RW : MOUNT_BIND_RO, bind->source,
                   bind->target);
}

static char *find_shown(const struct sandbox_spec *spec, const char *tool)
{
    AUTO_OWNED struct strvec dirs = {0};

    search_path_split(getenv("PATH"), &dirs);
    search_path_split("/usr/local/bin:/usr/bin:/bin", &dirs);
    VEC_EACH (const char *, dir, &dirs) {
        AUTO_FREE char *spelled = path_join(dir, tool);
        AUTO_FREE char *real = realpath(spelled, NULL);
        const struct mount *mount = real ? spec_mount_holding(spec, real) : NULL;
        if (mount && mount->kind == MOUNT_BIND_RO && access(real, X_OK) == 0)
            return TAKE_PTR(real);
    }
    return NULL;
}

int tool_sandbox_open(const struct session *session, const struct tool_bind_vec *binds,
                      const char *tool, int log_fd, struct tool_sandbox *sandbox)
{
    AUTO_SPEC struct sandbox_spec spec;

    build_tool_spec(session, binds, &spec);
    AUTO_FREE char *program = find_shown(&spec, tool);
    AUTO_CLOSE int channel = -1;
    AUTO_CLOSE int inits_channel = -1;

    if (!program)
        return fail(-ENOENT, "%s is not among the system's programs, as in /usr/bin", tool);
    int r = socket_pair(&channel, &inits_channel);
    if (r < 0)
        return fail_errno(r, "cannot confine %s", tool);
    pid_t init = namespaces_fork(&spec, NULL);
    if (init == 0) {
        log_set_sink(NULL);
        dup2(log_fd, STDERR_FILENO);
        tool_init_main(&spec, program, inits_channel);
        _exit(STATUS_FAILED);
    }
    close_fd(&inits_channel);
    if (init < 0)
        return init;
    int root = channel_receive_fd(channel);
    *sandbox = (struct tool_sandbox){init, take_fd(&channel), root};
    if (root < 0)
        tool_sandbox_close(sandbox);
    return root < 0 ? root : 0;
}

int tool_sandbox_run(const struct tool_sandbox *sandbox, const struct strvec *argv,
                     const struct strvec *variables, const int streams[3])
{
    AUTO_BUF struct buf words = {0};
    struct message answer;

    put_strings(&words, variables);
    put_strings(&words, argv);
    AUTO_CLOSE int file = memory_file(words.data, words.length);
    const int fds[] = {file, streams[0], streams[1], streams[2]};
    int r = file < 0 ? file : channel_send_fds(sandbox->channel, fds, LENGTH(fds));
    if (r == 0 && channel_receive(sandbox->channel, &answer))
        return answer.signal;
    shutdown(sandbox->channel, SHUT_RDWR);
    return r == 0 || r == -EPIPE ? -EINTR : r;
}

bool tool_sandbox_has_ended(const struct tool_sandbox *sandbox)
{
    return sandbox->init > 0 && channel_is_closed(sandbox->channel);
}

void tool_sandbox_close(struct tool_sandbox *sandbox)
{
    if (sandbox->init <= 0)
        return;
    close_fd(&sandbox->root);
    close_fd(&sandbox->channel);
    kill(sandbox->init, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(sandbox->init, NULL, 0));
    sandbox->init = 0;
}

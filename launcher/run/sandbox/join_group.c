#include "run/sandbox/join_group.h"

#include "lib/alloc.h"
#include "lib/dir.h"
#include "lib/file.h"
#include "lib/lock.h"
#include "lib/log.h"
#include "lib/path.h"
#include "run/backend/directory/fake_root.h"
#include "run/sandbox/channel.h"
#include "run/sandbox/gymfs_spawn.h"
#include "run/sandbox/join_sandbox.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/wait.h>

enum {
    RETRY_MS = 5,
    QUIET_WAIT_MS = 5000,
    LOCK_PATIENCE_MS = 3000,
};

static const enum handle DAEMON_HANDLES[] = {
    [MOUNT_VIEW] = HANDLE_DAEMON,
    [MOUNT_GIT_VIEW] = HANDLE_GIT_DAEMON,
    [MOUNT_HOME] = HANDLE_HOME_DAEMON,
    [MOUNT_PARENT] = HANDLE_PARENT_DAEMON,
};

void company_init(struct company *company)
{
    *company = (struct company){
        .terms = allocated(json_object()), .gate = -1, .usher = -1, .handles = handles_none()};
}

/* Not by closing it: gym's children have copies of the descriptor. */
static void pass_gate(const struct company *company)
{
    flock(company->gate, LOCK_UN);
}

void company_clear(struct company *company)
{
    if (!company->terms)
        return;
    pass_gate(company);
    close_fd(&company->gate);
    close_fd(&company->usher);
    handles_close(&company->handles);
    json_decref(TAKE_PTR(company->terms));
}

/* Where a file system has no such locks, the session's own lock still keeps its work safe. */
static int await_gate(int gate, const char *dir)
{
    AUTO_FREE char *what = xasprintf("to start or end in %s", path_name(dir));

    return lock_await(gate, QUIET_WAIT_MS, what) == -EINTR ? -EINTR : 0;
}

/* The command before may have removed the session, and the gate with it. */
int company_arrive(struct company *company, const char *dir)
{
    for (struct stat st;; close_fd(&company->gate)) {
        int r = make_dirs(dir, 0700);
        if (r < 0)
            return r;
        company->gate = checked(open(dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC));
        if (company->gate == -ENOENT)
            continue;
        r = company->gate < 0 ? company->gate : await_gate(company->gate, dir);
        if (r < 0 || fstat(company->gate, &st) < 0 || st.st_nlink > 0)
            return r;
    }
}

/* All who join share the file's position, so none relies on it. */
static json_t *read_terms(int fd)
{
    struct stat st;

    if (fstat(fd, &st) < 0)
        return NULL;
    AUTO_FREE char *text = xzalloc((size_t)st.st_size + 1);
    return pread_full(fd, text, (size_t)st.st_size, 0) < 0 ? NULL : json_loads(text, 0, NULL);
}

static int write_terms(const json_t *terms)
{
    AUTO_FREE char *text = allocated(json_dumps(terms, JSON_COMPACT));

    return memory_file(text, strlen(text));
}

int company_join(struct company *company)
{
    AUTO_CLOSE int usher = usher_call(company->session);
    struct message first;

    if (usher < 0)
        return usher;
    if (!channel_receive(usher, &first))
        return -ECONNREFUSED;
    if (first.kind != MESSAGE_HANDLE)
        return -EPERM;
    AUTO_CLOSE int file = first.fd;
    json_t *terms = read_terms(file);
    if (!terms)
        return -EPROTO;
    json_decref(company->terms);
    company->terms = terms;
    company->usher = take_fd(&usher);
    company->has_joined = company->awaits_handles = true;
    pass_gate(company);
    return 0;
}

void company_take_handles(struct company *company)
{
    for (struct message message; company->awaits_handles;) {
        company->awaits_handles = channel_receive(company->usher, &message) &&
                                  message.kind == MESSAGE_HANDLE && message.mount < HANDLES;
        if (company->awaits_handles)
            company->handles.fds[message.mount] = message.fd;
    }
}

int company_watch(struct company *company, const struct views *views)
{
    if (!company || !company->has_joined)
        return 0;
    company_take_handles(company);
    int r = 0;
    for (size_t i = HANDLE_DAEMON; r == 0 && i < HANDLES; i++)
        r = views_watch(views, company->handles.fds[i]);
    return r;
}

static const char *staged_term(const struct mount *view)
{
    return view->kind == MOUNT_VIEW ? TERM_STAGED_VIEW : TERM_STAGED_GIT_VIEW;
}

char *company_view_on_host(const struct company *company, const struct mount *mount)
{
    if (!company || !is_view(mount))
        return NULL;
    char *staged = json_get_text(company->terms, staged_term(mount));
    return staged || mount->kind != MOUNT_VIEW ? staged
                                               : json_get_text(company->terms, TERM_MOUNTED_VIEW);
}

static void state_staged_views(const struct company *company, const struct plan *plan)
{
    VEC_EACH (const struct mount *, mount, &plan->mounts) {
        AUTO_FREE char *place =
            is_view(mount) ? layout_path(plan, company->session, mount->target) : NULL;
        if (place)
            json_set_text(company->terms, staged_term(mount), place);
    }
}

static void start_usher(struct company *company, struct handles *handles, int lifeline)
{
    int r = handles->fds[HANDLE_TERMS] = write_terms(company->terms);

    if (r >= 0)
        r = company->usher = usher_start(company->session, handles, lifeline, &company->usher_pid);
    if (r < 0)
        log_warning("no other command can join this session: %s", strerror(-r));
    pass_gate(company);
}

void company_announce(struct company *company)
{
    AUTO_HANDLES struct handles handles = handles_none();

    start_usher(company, &handles, -1);
}

void company_open(struct company *company, const struct plan *plan, pid_t init,
                  const struct views *views, const struct gateway *gateway)
{
    AUTO_HANDLES struct handles handles = handles_none();

    if (!company || !is_joinable(plan->mode))
        return;
    if (company->has_joined) {
        channel_send(company->usher, MESSAGE_READY, 0);
        return;
    }
    if (plan->mode == MODE_PROCESS)
        guest_provide(plan, init, &handles, company->terms);
    else
        state_staged_views(company, plan);
    VEC_EACH (const struct view_daemon *, daemon, &views->daemons) {
        if (daemon->serves_guests)
            handles.fds[DAEMON_HANDLES[daemon->kind]] = fcntl(daemon->pidfd, F_DUPFD_CLOEXEC, 0);
    }
    start_usher(company, &handles, gateway->pid ? gateway->lifeline : -1);
}

/* What a killed first command has forked holds the lock for a moment longer. */
static int take_over(struct company *company)
{
    int r = 0;

    for (size_t i = 0; i < HANDLE_DAEMON; i++)
        close_fd(&company->handles.fds[i]);
    for (size_t i = HANDLE_DAEMON; i < HANDLES; i++) {
        if (company->handles.fds[i] >= 0)
            daemon_await(company->handles.fds[i]);
    }
    if (json_object_get(company->terms, TERM_MOUNTED_VIEW))
        return 0;
    for (int waited = 0; (r = session_lock(company->session)) == -EBUSY; waited += RETRY_MS) {
        if (waited >= LOCK_PATIENCE_MS)
            break;
        usleep(RETRY_MS * 1000);
    }
    return r;
}

/* Without the usher's word, others may be at work: nothing may then be ended or removed. */
static enum message_kind take_leave(struct company *company)
{
    struct message answer;

    company_take_handles(company);
    channel_send(company->usher, MESSAGE_END, 0);
    if (!channel_receive(company->usher, &answer))
        return MESSAGE_OTHERS_REMAIN;
    if (answer.kind == MESSAGE_OTHERS_REMAIN)
        return answer.kind;
    if (!company->has_joined)
        waitpid(company->usher_pid, NULL, 0);
    int r = company->has_joined ? take_over(company) : 0;
    if (r == 0)
        usher_forget(company->session);
    /* A merge may have got the lock first, and the summary waits for that anyway. */
    return r == 0 || r == -EBUSY ? answer.kind : MESSAGE_OTHERS_REMAIN;
}

bool company_leave(struct company *company)
{
    if (!company || company->usher < 0)
        return company && company->others_remain;
    enum message_kind standing = await_gate(company->gate, company->session->dir) < 0
                                     ? MESSAGE_OTHERS_REMAIN
                                     : take_leave(company);
    close_fd(&company->usher);
    company->others_remain = standing == MESSAGE_OTHERS_REMAIN;
    company->was_shared = standing != MESSAGE_ALONE || company->has_joined;
    if (company->others_remain)
        close_fd(&company->session->lock_fd);
    return company->others_remain;
}

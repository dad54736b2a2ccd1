#include "run/sandbox/proc_tree.h"

#include "lib/alloc.h"
#include "lib/dir.h"
#include "lib/file.h"
#include "lib/log.h"
#include "lib/process.h"
#include "lib/units.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>

enum {
    MAX_ROUNDS = 2000, /* a process that hangs in the kernel must not hold gym for ever */
    PAUSE_US = 2000,
};

struct process {
    pid_t pid;
    pid_t parent;
    bool is_descendant;
};

DEFINE_VEC(process_vec, struct process);

static pid_t pid_from(const char *digits)
{
    return (pid_t)strtol(digits, NULL, 10);
}

/* The numbers in the /proc of another PID namespace would mean other processes here. */
static bool proc_is_ours(void)
{
    AUTO_FREE char *self = NULL;

    return read_link(AT_FDCWD, "/proc/self", &self) == 0 && pid_from(self) == getpid();
}

/* "PID (NAME) STATE PARENT ...", where NAME can hold anything. */
static pid_t parent_of(pid_t pid)
{
    AUTO_BUF struct buf text = {0};
    const char *name_end = process_read(pid, "stat", &text) ? strrchr(text.data, ')') : NULL;

    return name_end && strlen(name_end) > strlen(") S ") ? pid_from(name_end + strlen(") S ")) : 0;
}

static void list_processes(struct process_vec *processes)
{
    AUTO_OWNED struct strvec names = {0};

    if (!proc_is_ours() || list_path("/proc", &names) < 0)
        return;
    VEC_EACH (const char *, name, &names) {
        if (is_whole_number(name))
            vec_push(processes,
                     NEW(struct process, pid_from(name), parent_of(pid_from(name)), false));
    }
}

static void add_children(const struct process_vec *processes, pid_t parent,
                         struct process_vec *descendants)
{
    VEC_EACH (struct process *, process, processes) {
        if (process->parent == parent && !process->is_descendant) {
            process->is_descendant = true;
            vec_push(descendants, process);
        }
    }
}

int become_subreaper(void)
{
    if (!proc_is_ours())
        return fail(-ENOENT, "cannot follow the command's processes, because /proc is missing or "
                             "is another PID namespace's; mount one: mount -t proc proc /proc");
    int r = checked(prctl(PR_SET_CHILD_SUBREAPER, 1UL));
    return r < 0 ? fail_errno(r, "cannot follow the command's processes") : 0;
}

unsigned proc_tree_signal(int signal)
{
    AUTO_OWNED struct process_vec processes = {0};
    AUTO_VEC struct process_vec descendants = {0};
    unsigned count = 0;

    list_processes(&processes);
    add_children(&processes, getpid(), &descendants);
    VEC_EACH (const struct process *, process, &descendants) {
        add_children(&processes, process->pid, &descendants);
        count += kill(process->pid, signal) == 0;
    }
    return count;
}

static bool has_children_after_reaping(void)
{
    pid_t reaped;

    do {
        reaped = waitpid(-1, NULL, WNOHANG | __WALL);
    } while (reaped > 0);
    return reaped == 0;
}

/* What was forked during one round is found in the next. */
void proc_tree_kill(void)
{
    for (int round = 0; round < MAX_ROUNDS; round++) {
        if (!has_children_after_reaping() || proc_tree_signal(SIGKILL) == 0)
            return;
        usleep(PAUSE_US);
    }
}

static bool is_marked(pid_t pid, const char *entry)
{
    AUTO_BUF struct buf entries = {0};

    if (!process_read(pid, "environ", &entries))
        return false;
    for (size_t at = 0; at < entries.length; at += strlen(entries.data + at) + 1) {
        if (strcmp(entries.data + at, entry) == 0)
            return true;
    }
    return false;
}

void proc_tree_kill_marked(const char *entry)
{
    for (int round = 0; round < MAX_ROUNDS; round++) {
        AUTO_OWNED struct process_vec processes = {0};
        bool has_killed = false;
        list_processes(&processes);
        VEC_EACH (const struct process *, process, &processes) {
            if (process->pid != getpid() && is_marked(process->pid, entry))
                has_killed |= kill(process->pid, SIGKILL) == 0;
        }
        if (!has_killed)
            return;
        usleep(PAUSE_US);
    }
}

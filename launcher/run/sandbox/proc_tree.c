#include "run/sandbox/proc_tree.h"

#include "lib/alloc.h"
#include "lib/dir.h"
#include "lib/file.h"
#include "lib/log.h"
#include "lib/process.h"
#include "lib/table.h"
#include "lib/units.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>

enum {
    MAX_ROUNDS = 2000, /* a process that hangs in the kernel must not hold gym for ever */
    PAUSE_US = 2000,
};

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

uint64_t proc_field(const char *text, const char *name)
{
    AUTO_FREE char *start = xasprintf("\n%s:", name);
    const char *line = strstr(text, start);

    return line ? strtoull(line + strlen(start), NULL, 10) : 0;
}

/* The name is on the first line, where the kernel escapes any newline in it. */
static struct process *read_process(pid_t pid)
{
    AUTO_BUF struct buf text = {0};
    struct process *process = NEW(struct process, .pid = pid);

    if (!process_read(pid, "status", &text))
        return process;
    process->parent = (pid_t)proc_field(text.data, "PPid");
    process->threads = proc_field(text.data, "Threads");
    process->bytes = (proc_field(text.data, "RssAnon") + proc_field(text.data, "RssShmem") +
                      proc_field(text.data, "VmSwap"))
                     << 10;
    snprintf(process->name, sizeof process->name, "%.*s", (int)strcspn(text.data, "\n"), text.data);
    return process;
}

static void list_processes(struct process_vec *processes)
{
    AUTO_OWNED struct strvec names = {0};

    if (!proc_is_ours() || list_path("/proc", &names) < 0)
        return;
    VEC_EACH (const char *, name, &names) {
        if (is_whole_number(name))
            vec_push(processes, read_process(pid_from(name)));
    }
}

static void take_children(struct table *by_parent, pid_t parent, struct process *above,
                          struct process_vec *descendants)
{
    for (struct process *child; (child = id_map_find(by_parent, (uint64_t)parent));) {
        id_map_remove(by_parent, (uint64_t)parent, child);
        child->above = above;
        vec_push(descendants, child);
    }
}

void proc_tree_list(bool whole_namespace, struct process_vec *descendants)
{
    AUTO_VEC struct process_vec all = {0};
    AUTO_OWNED struct process_vec others = {0};
    struct table by_parent = {0};
    pid_t self = getpid();

    list_processes(&all);
    VEC_EACH (struct process *, process, &all) {
        /* What started before init in a container, as the gateway's helper, is gym's own. */
        if (whole_namespace ? process->pid <= self : process->pid == self)
            vec_push(&others, process);
        else
            id_map_add(&by_parent, (uint64_t)process->parent, process);
    }
    take_children(&by_parent, self, NULL, descendants);
    if (whole_namespace)
        take_children(&by_parent, 1, NULL, descendants);
    VEC_EACH (struct process *, process, descendants)
        take_children(&by_parent, process->pid, process, descendants);
    id_map_list(&by_parent, &others.raw);
    id_map_clear(&by_parent);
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
    AUTO_OWNED struct process_vec descendants = {0};
    unsigned count = 0;

    proc_tree_list(false, &descendants);
    VEC_EACH (const struct process *, process, &descendants)
        count += kill(process->pid, signal) == 0;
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

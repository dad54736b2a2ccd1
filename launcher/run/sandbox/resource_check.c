#include "run/sandbox/resource_check.h"

#include "lib/alloc.h"
#include "lib/clock.h"
#include "lib/file.h"
#include "lib/host_mounts.h"
#include "lib/process.h"
#include "lib/table.h"
#include "run/sandbox/proc_tree.h"

#include <signal.h>
#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <sys/sysinfo.h>
#include <sys/utsname.h>
#include <sys/wait.h>

enum {
    /* How fast a runaway may grow, which tells how soon it could reach a limit. */
    BYTES_PER_MS = 4 << 20,
    TASKS_PER_MS = 10,
    MIN_PAUSE_MS = 10,
    MAX_PAUSE_MS = 1000,
    CALM_PAUSE_MS = 200,
    CPU_SHARE = 20,       /* the checks take one part in this many of a CPU at most */
    FULL_GRACE_MS = 1000, /* in which a program that was refused a task may cope by itself */
    /* The kernel counts init, the raiser and the gateway's helper with the command's tasks. */
    OWN_TASKS = 3,
    MAX_KILL_ROUNDS = 100,
    MAX_MEMINFO_SIZE = 64 << 10,
};

struct resource_use {
    uint64_t bytes;
    uint64_t tasks;
};

/*
 * Before Linux 5.14, the limit counts all the user's processes on the machine. It never binds root.
 */
void resource_check_cap_tasks(struct resource_limits limits)
{
    struct utsname system;
    struct rlimit old;

    if (!limits.processes || uname(&system) < 0 || strverscmp(system.release, "5.14") < 0 ||
        getrlimit(RLIMIT_NPROC, &old) < 0 || limits.processes >= old.rlim_max)
        return;
    rlim_t with_own = limits.processes + OWN_TASKS;
    setrlimit(RLIMIT_NPROC, &(struct rlimit){MIN(old.rlim_cur, with_own), with_own});
}

static int64_t time_to_limit(uint64_t used, uint64_t max, uint64_t per_ms)
{
    return max ? (int64_t)MIN((max - MIN(used, max)) / per_ms, MAX_PAUSE_MS) : MAX_PAUSE_MS;
}

static int64_t pause_for(const struct resource_check *check, struct resource_use use)
{
    return MIN(time_to_limit(use.bytes, check->limits.memory, BYTES_PER_MS),
               time_to_limit(use.tasks, check->limits.processes, TASKS_PER_MS));
}

/* The command can use no more than this, which is cheap to find. */
static struct resource_use machine_use(void)
{
    AUTO_BUF struct buf text = {0};
    struct sysinfo machine;

    if (sysinfo(&machine) < 0 || read_path("/proc/meminfo", MAX_MEMINFO_SIZE, &text) < 0 ||
        !text.data)
        return (struct resource_use){UINT64_MAX, UINT64_MAX};
    uint64_t swapped = (uint64_t)(machine.totalswap - machine.freeswap) * machine.mem_unit;
    uint64_t kib = proc_field(text.data, "AnonPages") + proc_field(text.data, "Shmem");
    return (struct resource_use){(kib << 10) + swapped, machine.procs};
}

/* Without namespaces, the file systems in memory are the host's. */
static uint64_t bytes_in_files(const struct resource_check *check)
{
    AUTO_HOST_MOUNTS struct host_mount_vec mounts = {0};
    AUTO_VEC struct strvec devices = {0};
    uint64_t bytes = 0;
    struct statvfs fs;

    if (check->has_pid_namespace && check->limits.memory)
        host_mounts_read(&mounts);
    VEC_EACH (const struct host_mount *, mount, &mounts) {
        if (strcmp(mount->type, "tmpfs") != 0 || strcmp(mount->root, "/") != 0 ||
            host_mount_of(&mounts, mount->point) != mount ||
            strvec_lists(&devices, mount->device) || statvfs(mount->point, &fs) < 0 ||
            fs.f_flag & ST_RDONLY)
            continue;
        vec_push(&devices, mount->device);
        bytes += (uint64_t)(fs.f_blocks - fs.f_bfree) * fs.f_frsize;
    }
    return bytes;
}

static struct resource_use add_up(const struct process_vec *processes)
{
    struct resource_use use = {0};

    VEC_EACH (const struct process *, process, processes) {
        use.bytes += process->bytes;
        use.tasks += process->threads;
    }
    return use;
}

/* Pages that processes share, as after a fork, count once. This is slow, so it comes last. */
static void divide_shared_pages(const struct process_vec *processes)
{
    VEC_EACH (struct process *, process, processes) {
        AUTO_BUF struct buf text = {0};
        if (process_read(process->pid, "smaps_rollup", &text))
            process->bytes = (proc_field(text.data, "Pss_Anon") +
                              proc_field(text.data, "Pss_Shmem") + proc_field(text.data, "SwapPss"))
                             << 10;
    }
}

static void check_memory(struct resource_check *check, const struct process_vec *processes,
                         uint64_t file_bytes)
{
    uint64_t max = check->limits.memory;
    const struct process *largest = NULL;

    /* A kill frees no file, and must spare the command that is to remove them. */
    if (!max || add_up(processes).bytes + file_bytes <= max ||
        (file_bytes >= max && file_bytes <= check->file_bytes &&
         add_up(processes).bytes <= max / 2))
        return;
    divide_shared_pages(processes);
    if (add_up(processes).bytes + file_bytes <= max)
        return;
    VEC_EACH (const struct process *, process, processes) {
        if (!largest || process->bytes > largest->bytes)
            largest = process;
    }
    check->hits.memory |= largest && kill(largest->pid, SIGKILL) == 0;
}

/* The process furthest down that has more than half of all tasks at or beneath it, or NULL. */
static struct process *find_spawner(const struct process_vec *processes)
{
    uint64_t half = add_up(processes).tasks / 2;

    for (size_t i = processes->count; i-- > 0;) {
        struct process *process = processes->items[i];
        process->tree_tasks += process->threads;
        if (process->tree_tasks > half)
            return process;
        if (process->above)
            process->above->tree_tasks += process->tree_tasks;
    }
    return NULL;
}

static const char *most_common_name(const struct process_vec *processes)
{
    struct strmap tasks = {0};
    const char *name = "";
    int most = 0;

    VEC_EACH (const struct process *, process, processes) {
        struct strmap_entry *entry = strmap_get(&tasks, process->name);
        entry->number += (int)process->threads;
        if (entry->number > most) {
            most = entry->number;
            name = process->name;
        }
    }
    strmap_clear(&tasks);
    return name;
}

/*
 * The culprit is the process that has started most of the tasks, with all beneath it. If their
 * parents have exited, as in a fork bomb, it is the orphans that run the most common program.
 * Returns whether it has found any that are new.
 */
static bool stop_culprits(const struct resource_check *check, const struct process_vec *processes,
                          pid_t spawner, const char *name, struct table *stopped)
{
    bool has_found = false;

    VEC_EACH (struct process *, process, processes) {
        bool is_known = id_map_find(stopped, (uint64_t)process->pid);
        bool is_orphan = !process->above && process->pid != check->command;
        if (is_known ||
            (process->pid != spawner && !id_map_find(stopped, (uint64_t)process->parent) &&
             !(name && is_orphan && strcmp(process->name, name) == 0)))
            continue;
        kill(process->pid, SIGSTOP);
        id_map_add(stopped, (uint64_t)process->pid, xmemdup(&process->pid, sizeof process->pid));
        has_found = true;
    }
    return has_found;
}

/* All are stopped before any is killed, or the others would take its place. */
static void kill_culprits(const struct resource_check *check, const struct process_vec *processes)
{
    const struct process *spawner = find_spawner(processes);
    const char *name = spawner ? NULL : most_common_name(processes);
    AUTO_OWNED struct raw_vec pids = {0};
    struct table stopped = {0};
    bool has_found = stop_culprits(check, processes, spawner ? spawner->pid : 0, name, &stopped);

    for (int round = 0; has_found && round < MAX_KILL_ROUNDS; round++) {
        AUTO_OWNED struct process_vec now = {0};
        proc_tree_list(check->has_pid_namespace, &now);
        has_found = stop_culprits(check, &now, 0, name, &stopped);
    }
    id_map_list(&stopped, &pids);
    id_map_clear(&stopped);
    for (size_t i = 0; i < pids.count; i++)
        kill(*(const pid_t *)pids.items[i], SIGKILL);
}

/* The kernel's limit may be shared with joined commands, and so be reached before this one's. */
static bool is_full(const struct resource_check *check, uint64_t tasks)
{
    if (tasks >= check->limits.processes || tasks <= check->limits.processes / 2)
        return tasks >= check->limits.processes;
    pid_t child = fork();
    if (child == 0)
        _exit(EXIT_SUCCESS);
    return child < 0 ? errno == EAGAIN : waitpid(child, NULL, 0) < 0;
}

static void check_tasks(struct resource_check *check, const struct process_vec *processes)
{
    uint64_t tasks = add_up(processes).tasks;
    int64_t now_ms = monotonic_ms();

    if (!check->limits.processes || !is_full(check, tasks)) {
        check->full_since_ms = 0;
        return;
    }
    check->hits.processes = true;
    check->full_since_ms = check->full_since_ms ?: now_ms;
    if (tasks <= check->limits.processes && now_ms - check->full_since_ms < FULL_GRACE_MS)
        return;
    kill_culprits(check, processes);
    check->full_since_ms = 0;
}

/* Returns the milliseconds until a limit could be reached. */
static int64_t check_all(struct resource_check *check)
{
    AUTO_OWNED struct process_vec processes = {0};
    int64_t pause_ms = pause_for(check, machine_use());

    if (pause_ms >= CALM_PAUSE_MS)
        return pause_ms;
    proc_tree_list(check->has_pid_namespace, &processes);
    struct resource_use use = add_up(&processes);
    uint64_t file_bytes = bytes_in_files(check);
    check_memory(check, &processes, file_bytes);
    check_tasks(check, &processes);
    check->file_bytes = file_bytes;
    use.bytes += file_bytes;
    return pause_for(check, use);
}

static int64_t cpu_time_ms(void)
{
    struct timespec time;

    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
    return (time.tv_sec * SECOND + time.tv_nsec) / MILLISECOND;
}

int resource_check_run(struct resource_check *check)
{
    int64_t now_ms = monotonic_ms();

    if (!check->limits.memory && !check->limits.processes)
        return -1;
    if (now_ms < check->next_ms)
        return (int)(check->next_ms - now_ms);
    int64_t cpu_before = cpu_time_ms();
    int64_t pause_ms =
        check->next_ms ? check_all(check) : pause_for(check, (struct resource_use){0});
    int64_t spent_ms = cpu_time_ms() - cpu_before;
    pause_ms = MIN(MAX(MAX(pause_ms, MIN_PAUSE_MS), CPU_SHARE * spent_ms), MAX_PAUSE_MS);
    check->next_ms = monotonic_ms() + pause_ms;
    return (int)pause_ms;
}

void resource_check_finish(struct resource_check *check)
{
    AUTO_OWNED struct process_vec processes = {0};
    struct sysinfo machine;

    if (check->limits.processes < 2 || sysinfo(&machine) < 0 ||
        machine.procs < check->limits.processes)
        return;
    proc_tree_list(check->has_pid_namespace, &processes);
    check->hits.processes |= add_up(&processes).tasks + 1 >= check->limits.processes;
}

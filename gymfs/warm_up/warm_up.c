#include "warm_up/warm_up.h"

#include "git/ignore.h"
#include "lib/alloc.h"
#include "lib/file.h"
#include "lib/held_mount.h"
#include "lib/path.h"
#include "lib/process.h"

#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/stat.h>

enum {
    BYTES_PER_NAME = 1536, /* the kernel's inode and dentry, and the daemon's node */
    SHARE_OF_MEMORY = 32,
    SHARE_OF_WATCHES = 4, /* a quarter, since the user's editor wants them too */
    /* A `git status` that starts at once asks from twenty threads, and would outrun a few. */
    THREADS = 24,
    MAX_RULES = 1 << 20,
};

static const struct repository TOP_ONLY = {.prefix = ""};

struct walk {
    int view_fd;
    int project_fd;
    dev_t device;
    pthread_t threads[THREADS];
    size_t thread_count;
    atomic_long names_left;
    atomic_long watches_left;
    atomic_bool is_over;

    pthread_mutex_t lock; /* guards the fields below */
    pthread_cond_t changed;
    bool is_paused;
    struct ignore ignore;
    struct strvec queue; /* the directories that are still to be listed */
    size_t active;
};

/* Rules are read from the project, because a read in the view would pass for somebody's work. */
static int read_rules(void *project_fd, const char *path, struct buf *out)
{
    return read_file(*(int *)project_fd, path, MAX_RULES, out);
}

static bool is_within_bounds(const struct walk *walk)
{
    return !walk->is_over && walk->names_left > 0 && walk->watches_left > 0;
}

/*
 * The kernel reports the closing of every new file until the daemon has declined one open. Not any
 * file will do: one that is deleted meanwhile counts against the quota for as long as it is open.
 */
static void send_first_open(const struct walk *walk)
{
    AUTO_CLOSE int fd = open_regular(walk->view_fd, ".git/HEAD");
}

static void list_one_dir(struct walk *walk, const char *path, struct strvec *subdirs)
{
    AUTO_CLOSE int fd = open_beneath(walk->view_fd, path, O_RDONLY | O_DIRECTORY, 0);
    struct stat st;

    if (fd < 0 || fstat(fd, &st) < 0 || st.st_dev != walk->device)
        return;
    DIR *stream = allocated(fdopendir(take_fd(&fd)));
    for (const struct dirent *item; is_within_bounds(walk) && (item = readdir(stream));) {
        const char *name = item->d_name;
        walk->names_left--;
        if (item->d_type != DT_DIR || strcmp(name, ".") == 0 || strcmp(name, "..") == 0)
            continue;
        /* A directory's attributes have cost a watch, whether it is entered or not. */
        walk->watches_left--;
        if (strcmp(name, ".git") != 0)
            vec_push(subdirs, path_join(path, name));
    }
    /* A listing makes the kernel doubt the access time, and ask again at the next stat. */
    fstat(dirfd(stream), &st);
    closedir(stream);
}

static bool is_finished(const struct walk *walk)
{
    return !is_within_bounds(walk) || (walk->queue.count == 0 && walk->active == 0);
}

/* Needs the lock. Returns NULL once the walk is over. */
static char *take_next(struct walk *walk)
{
    while (!is_finished(walk) && (walk->is_paused || walk->queue.count == 0))
        pthread_cond_wait(&walk->changed, &walk->lock);
    if (!is_finished(walk))
        return vec_pop(&walk->queue);
    walk->is_over = true;
    pthread_cond_broadcast(&walk->changed);
    return NULL;
}

static void *thread_main(void *context)
{
    struct walk *walk = context;

    pthread_mutex_lock(&walk->lock);
    for (char *path; (path = take_next(walk)); free(path)) {
        AUTO_VEC struct strvec subdirs = {0};
        walk->active++;
        pthread_mutex_unlock(&walk->lock);
        if (!*path)
            send_first_open(walk);
        list_one_dir(walk, path, &subdirs);
        pthread_mutex_lock(&walk->lock);
        walk->active--;
        VEC_EACH (char *, subdir, &subdirs) {
            if (ignore_match(&walk->ignore, subdir, true) == 0)
                vec_push(&walk->queue, subdir);
            else
                free(subdir);
        }
        if (subdirs.count > 0)
            pthread_cond_broadcast(&walk->changed);
    }
    pthread_mutex_unlock(&walk->lock);
    return NULL;
}

/*
 * Lists the view's directories from threads of its own, except .git, those that the project's
 * rules ignore, and other mounts. It ends at a bound on the kernel's memory and on the user's
 * inotify watches. The descriptors stay the caller's.
 */
static struct walk *walk_start(int view_fd, int project_fd)
{
    struct stat st = {0};

    fstat(view_fd, &st);
    struct walk *walk =
        NEW(struct walk, .view_fd = view_fd, .project_fd = project_fd, .device = st.st_dev,
            .names_left =
                sysconf(_SC_PHYS_PAGES) / SHARE_OF_MEMORY * sysconf(_SC_PAGESIZE) / BYTES_PER_NAME,
            .watches_left = sysctl_read("fs/inotify/max_user_watches") / SHARE_OF_WATCHES,
            .lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER);
    ignore_start(&walk->ignore, read_rules, &walk->project_fd, &TOP_ONLY);
    vec_push(&walk->queue, xstrdup(""));
    while (walk->thread_count < THREADS &&
           pthread_create(&walk->threads[walk->thread_count], NULL, thread_main, walk) == 0)
        walk->thread_count++;
    return walk;
}

/* The directories that are being listed are finished first. */
static void walk_set_paused(struct walk *walk, bool is_paused)
{
    pthread_mutex_lock(&walk->lock);
    walk->is_paused = is_paused;
    pthread_cond_broadcast(&walk->changed);
    pthread_mutex_unlock(&walk->lock);
}

/* Does not wait for the end of a huge directory. Frees the walk. */
static void walk_stop(struct walk *walk)
{
    walk->is_over = true;
    walk_set_paused(walk, false);
    while (walk->thread_count > 0)
        pthread_join(walk->threads[--walk->thread_count], NULL);
    vec_free_items(&walk->queue);
    ignore_clear(&walk->ignore);
    free(walk);
}

enum {
    SANDBOX_DELAY_MS = 50, /* so that a short command never meets the walk */
    POLL_MS = 10,
    MAX_PAUSED_POLLS = 3000,
    IDLE_POLLS = 30, /* a compiler is silent for a while with each file, and no less busy */
    LOOKUPS_TO_RESUME = 100,
};

struct warm_up {
    struct held_mount view;
    int delay_ms;
    struct view_activity activity;
    int paused_polls;
};

/* The view's end cuts a wait short. */
static bool view_exists_after(const struct warm_up *warm_up, int wait_ms)
{
    struct pollfd end = warm_up->view.end;

    return poll(&end, 1, wait_ms) == 0 || !held_mount_has_ended(&warm_up->view);
}

static bool poll_activity(struct warm_up *warm_up, int wait_ms)
{
    return view_exists_after(warm_up, wait_ms) &&
           ioctl(warm_up->view.fd, VIEW_IOC_ACTIVITY, &warm_up->activity) == 0;
}

/* Waits until the view is idle, or gets a run of lookups, which the walk can speed up. */
static bool wait_until_idle(struct warm_up *warm_up)
{
    struct view_activity at_last_work = warm_up->activity;

    for (int idle_polls = 0; idle_polls < IDLE_POLLS;) {
        uint64_t all_before = warm_up->activity.all;
        if (++warm_up->paused_polls > MAX_PAUSED_POLLS || !poll_activity(warm_up, POLL_MS))
            return false;
        if (warm_up->activity.work != at_last_work.work)
            at_last_work = warm_up->activity;
        if (warm_up->activity.lookups - at_last_work.lookups >= LOOKUPS_TO_RESUME)
            break;
        idle_polls = warm_up->activity.all == all_before ? idle_polls + 1 : 0;
    }
    return true;
}

static void warm_up_main(struct warm_up *warm_up, const char *project)
{
    AUTO_CLOSE int path_fd = warm_up->view.fd;

    if (!view_exists_after(warm_up, warm_up->delay_ms))
        return;
    AUTO_CLOSE int project_fd = open(project, O_PATH | O_DIRECTORY | O_CLOEXEC);
    AUTO_CLOSE int view_fd = open_beneath(path_fd, "", O_RDONLY | O_DIRECTORY, 0);
    warm_up->view.fd = view_fd;
    if (project_fd < 0 || view_fd < 0 || !poll_activity(warm_up, 0))
        return;
    struct walk *walk = walk_start(view_fd, project_fd);
    for (bool goes_on = true; goes_on && !walk->is_over && walk->thread_count > 0;) {
        uint64_t work_before = warm_up->activity.work;
        goes_on = poll_activity(warm_up, POLL_MS);
        if (goes_on && warm_up->activity.work != work_before) {
            walk_set_paused(walk, true);
            goes_on = wait_until_idle(warm_up);
            walk_set_paused(walk, !goes_on);
        }
    }
    walk_stop(walk);
}

static void start(struct warm_up *warm_up, const char *project)
{
    if (warm_up->view.fd < 0 || !held_mount_fork(&warm_up->view, "gym-warm-up", -1, -1))
        return;
    warm_up_main(warm_up, project);
    _exit(EXIT_SUCCESS);
}

void warm_up_mount(const char *project, const char *mountpoint)
{
    start(&(struct warm_up){.view = held_mount_copy(mountpoint)}, project);
}

void warm_up_sandbox(const char *project, int view_fd, pid_t init)
{
    start(&(struct warm_up){held_mount_of_sandbox(view_fd, init), .delay_ms = SANDBOX_DELAY_MS},
          project);
}

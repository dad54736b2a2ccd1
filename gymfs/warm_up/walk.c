#include "warm_up/walk.h"

#include "git/ignore.h"
#include "lib/alloc.h"
#include "lib/file.h"
#include "lib/path.h"
#include "lib/process.h"

#include <dirent.h>
#include <fcntl.h>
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

struct walk *walk_start(int view_fd, int project_fd)
{
    struct walk *walk = xzalloc(sizeof *walk);
    struct stat st = {0};

    fstat(view_fd, &st);
    *walk =
        (struct walk){.view_fd = view_fd,
                      .project_fd = project_fd,
                      .device = st.st_dev,
                      .names_left = sysconf(_SC_PHYS_PAGES) / SHARE_OF_MEMORY *
                                    sysconf(_SC_PAGESIZE) / BYTES_PER_NAME,
                      .watches_left = sysctl_read("fs/inotify/max_user_watches") / SHARE_OF_WATCHES,
                      .lock = PTHREAD_MUTEX_INITIALIZER,
                      .changed = PTHREAD_COND_INITIALIZER};
    ignore_start(&walk->ignore, read_rules, &walk->project_fd, &TOP_ONLY);
    vec_push(&walk->queue, xstrdup(""));
    while (walk->thread_count < THREADS &&
           pthread_create(&walk->threads[walk->thread_count], NULL, thread_main, walk) == 0)
        walk->thread_count++;
    return walk;
}

void walk_set_paused(struct walk *walk, bool is_paused)
{
    pthread_mutex_lock(&walk->lock);
    walk->is_paused = is_paused;
    pthread_cond_broadcast(&walk->changed);
    pthread_mutex_unlock(&walk->lock);
}

bool walk_is_over(const struct walk *walk)
{
    return walk->is_over || walk->thread_count == 0;
}

void walk_stop(struct walk *walk)
{
    walk->is_over = true;
    walk_set_paused(walk, false);
    while (walk->thread_count > 0)
        pthread_join(walk->threads[--walk->thread_count], NULL);
    vec_free_items(&walk->queue);
    ignore_clear(&walk->ignore);
    free(walk);
}

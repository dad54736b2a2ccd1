#include "workers.h"

#include "child.h"
#include "files.h"
#include "lib/alloc.h"
#include "lib/dir.h"
#include "lib/file.h"
#include "lib/path.h"
#include "model.h"
#include "tree.h"

#include <signal.h>

enum {
    STEPS_PER_SURVEY = 10,
    /* The other workers only read, or the session would soon hide all that the host changes. */
    WRITERS = 2,
};

struct worker {
    const struct workers *team;
    int number;
    int progress;
};

struct entry_vec tree_probe(const char *root)
{
    AUTO_CLOSE int root_fd = open_file(root, O_PATH | O_DIRECTORY);
    AUTO_VEC struct strvec unvisited = {0};
    struct entry_vec tree = {0};

    for (char *path = xstrdup(""); path; path = vec_pop(&unvisited)) {
        struct stat st;
        if (fstatat(root_fd, path, &st, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH) < 0) {
            free(path);
            continue;
        }
        struct entry *entry = xzalloc(sizeof *entry);
        *entry = (struct entry){.path = path, .st = st};
        vec_push(&tree, entry);
        for (size_t i = MODEL_NAMES; S_ISDIR(st.st_mode) && i > 0; i--)
            vec_push(&unvisited, path_join(path, model_names[i - 1]));
    }
    return tree;
}

/* Has the kernel cache what the others are changing. */
static void look_at(int root_fd, const struct entry *entry)
{
    AUTO_OWNED struct strvec names = {0};
    AUTO_BUF struct buf bytes = {0};
    AUTO_FREE char *target = NULL;

    if (S_ISDIR(entry->st.st_mode))
        list_dir(root_fd, entry->path, &names);
    else if (S_ISLNK(entry->st.st_mode))
        read_link(root_fd, entry->path, &target);
    else if (S_ISREG(entry->st.st_mode))
        read_file(root_fd, entry->path, MIB, &bytes);
}

/* What the same calls give on a disk, and ESTALE for a file that the host took away. */
static bool race_explains(int error)
{
    static const int errors[] = {EACCES, EBADF,   EEXIST,    EINVAL, EISDIR, ELOOP,  ENODEV,
                                 ENOENT, ENOTDIR, ENOTEMPTY, ENXIO,  EPERM,  ESPIPE, ESTALE};

    for (size_t i = 0; i < LENGTH(errors); i++) {
        if (error == errors[i])
            return true;
    }
    return false;
}

static sigjmp_buf past_the_operation;

/* A mapped file was cut short or taken away. */
static void give_up_operation(UNUSED int signal)
{
    siglongjmp(past_the_operation, 1);
}

static bool operate(struct side *side, struct operation *op)
{
    /* What was a file a moment ago may be a directory, which the comparison has to enter. */
    op->mode |= S_IRUSR | S_IXUSR;
    if (sigsetjmp(past_the_operation, true) || op->action->apply(side, op) >= 0 ||
        race_explains(errno))
        return true;
    fprintf(stderr, "%s of %s: %s\n", op->action->name, op->path, strerror(errno));
    return false;
}

static bool append_to_shared_file(const struct worker *worker)
{
    AUTO_CLOSE int fd = open(worker->team->shared_file, O_WRONLY | O_APPEND | O_CLOEXEC);

    if (fd >= 0 && write(fd, &(char){(char)('a' + worker->number)}, 1) == 1)
        return true;
    perror(worker->team->shared_file);
    return false;
}

static int work(const void *argument)
{
    const struct worker *worker = argument;
    AUTO_OWNED struct operation_vec history = {0};
    AUTO_TREE struct entry_vec tree = {0};
    struct side side;
    bool is_well = true;

    signal(SIGBUS, give_up_operation);
    seed_random(worker->team->seed * WORKERS + (uint64_t)worker->number);
    open_side(&side, worker->team->root);
    for (int step = 0; is_well && step < WORKER_STEPS; step++) {
        if (step % STEPS_PER_SURVEY == 0) {
            tree_clear(&tree);
            tree = tree_probe(worker->team->root);
        }
        for (size_t i = random_upto(4); i < tree.count && worker->number >= WRITERS;
             i += 1 + random_upto(8))
            look_at(side.root, tree.items[i]);
        if (worker->number < WRITERS) {
            vec_push(&history, draw_operation(&side, &tree, &history));
            is_well = operate(&side, history.items[step]);
        }
        is_well = is_well && append_to_shared_file(worker) && write(worker->progress, "", 1) == 1;
    }
    return !is_well;
}

void workers_start(struct workers *workers)
{
    int ends[2];

    OK(pipe2(ends, O_CLOEXEC));
    for (int i = 0; i < WORKERS; i++)
        workers->pids[i] = start_job(work, &(struct worker){workers, i, ends[1]});
    OK(close(ends[1]));
    workers->progress = ends[0];
}

bool workers_advance(const struct workers *workers)
{
    char step;

    for (int i = 0; i < WORKERS; i++) {
        if (OK(read(workers->progress, &step, 1)) == 0)
            return false;
    }
    return true;
}

void workers_finish(struct workers *workers)
{
    int failures = 0;

    for (int i = 0; i < WORKERS; i++)
        failures += finish(workers->pids[i]) != 0;
    close_fd(&workers->progress);
    assert_int_equal(failures, 0);
}

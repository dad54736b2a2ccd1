#include "daemon/prepare_write.h"

#include "daemon/kernel_cache.h"
#include "daemon/quota.h"
#include "lib/alloc.h"
#include "overlay/copy_up.h"
#include "overlay/history/overlay_history.h"
#include "overlay/sqlite_files.h"
#include "overlay/view.h"

#include <sys/param.h>

/* Appends a reference to a regular file whose data is in the project, and adds up its cost. */
static bool add_if_in_project(struct overlay *overlay, struct node *dir, const char *name,
                              struct node_vec *files, struct usage *cost)
{
    AUTO_REF struct node_ref found = {.overlay = overlay};
    struct stat st;

    if (view_lookup(overlay, dir, name, &found.node, &st) < 0 || !S_ISREG(found.node->type) ||
        found.node->in_upper)
        return false;
    cost->bytes += (uint64_t)st.st_size;
    cost->files++;
    vec_push(files, TAKE_PTR(found.node));
    return true;
}

/*
 * The database comes first. If the user moves pages into it meanwhile, the log that is copied
 * afterwards still has them.
 */
static int copy_up_database(struct daemon *daemon, struct node *dir, const char *name)
{
    struct overlay *overlay = daemon->overlay;
    struct node_vec files = {0};
    struct usage cost = {0};

    if (!add_if_in_project(overlay, dir, name, &files, &cost) ||
        !is_database(view_file_fd(overlay, files.items[0]))) {
        nodes_unref(overlay, &files);
        return 0;
    }
    for (enum side_file which = 0; which < SIDE_FILES; which++) {
        AUTO_FREE char *side = side_file_name(name, which);
        add_if_in_project(overlay, dir, side, &files, &cost);
    }
    int r = quota_check(daemon, dir, name, cost);
    for (size_t i = 0; r == 0 && i < files.count; i++)
        r = copy_batch_add(overlay, files.items[i]);
    int published = copy_batch_publish(overlay);
    VEC_EACH (struct node *, file, &files)
        invalidate_node(daemon, file);
    nodes_unref(overlay, &files);
    return r < 0 ? r : published;
}

/*
 * An SQLite database and its side files (sqlite_files.h) are copied together, at the first write to
 * one of them. From then on the view shows none of the project's.
 */
static int copy_up_if_database(struct daemon *daemon, struct node *file)
{
    const char *name = "";
    struct node *dir = node_parent(file, &name);
    enum side_file which;
    AUTO_FREE char *owner = side_file_owner(name, &which);

    /* Even a reader writes to the -shm file, which must not cost a copy of a large database. */
    if (!dir || file->copying || (owner ? which == SIDE_FILE_SHM : file->in_upper))
        return 0;
    return copy_up_database(daemon, dir, owner ?: name);
}

/* Where a write starts, and the size that the file will have after it. */
struct write_bounds {
    uint64_t start;
    uint64_t at_least;
    uint64_t at_most;
    bool is_forced; /* no quota may refuse it */
};

struct copy_job {
    struct work_item job;
    struct daemon *daemon;
    struct copy_up copy;
    uint64_t data_version;
};

/* The watcher ignores the file from here on, so this is the last chance to tell the kernel. */
static int finish_copy(struct copy_job *job)
{
    struct daemon *daemon = job->daemon;
    struct node *node = job->copy.node;
    struct stat st;
    bool was_unchanged = node_stat(daemon->overlay, node, &st) == 0 &&
                         data_version(&st) == job->data_version &&
                         node->kernel_cached.data_version == job->data_version;
    /* A read that overtook the parked write has cached the bytes that it is about to replace. */
    bool may_have_old_pages = node->was_read && job->copy.length > 0;
    int r = copy_up_finish(daemon->overlay, &job->copy);

    if (!was_unchanged || may_have_old_pages)
        invalidate_node(daemon, node);
    return r;
}

static void run_copy(struct work_item *job)
{
    copy_up_run(&CONTAINER_OF(job, struct copy_job, job)->copy);
}

static void copy_done(struct work_item *base)
{
    AUTO_FREE struct copy_job *job = CONTAINER_OF(base, struct copy_job, job);
    AUTO_REF struct node_ref file = {job->daemon->overlay, node_ref(job->copy.node)};

    file.node->copying = false;
    unpark_after_copy(job->daemon, file.node, finish_copy(job));
}

static int start_copy(struct daemon *daemon, struct node *node, const struct stat *st,
                      uint64_t at_most)
{
    AUTO_FREE struct copy_job *job = xzalloc(sizeof *job);
    int r = copy_up_begin(daemon->overlay, node, (off_t)at_most, &job->copy);

    if (r < 0)
        return r;
    job->job = (struct work_item){.run = run_copy, .done = copy_done};
    job->daemon = daemon;
    job->data_version = data_version(st);
    /* The usual case, O_TRUNC, has nothing to copy and nothing to wait for. */
    if (job->copy.length == 0) {
        copy_up_run(&job->copy);
        return finish_copy(job);
    }
    job->copy.durable = true;
    node->copying = true;
    pool_submit(&daemon->workers, &TAKE_PTR(job)->job);
    return park_for_copy(daemon, node);
}

static int copy_up(struct daemon *daemon, struct node *node, struct write_bounds bounds)
{
    struct stat st;

    if (daemon->parking.current.copy_error)
        return daemon->parking.current.copy_error;
    if (node->copying)
        return park_for_copy(daemon, node);
    int r = node_stat(daemon->overlay, node, &st);
    if (r < 0)
        return r;
    uint64_t size = MIN(MAX((uint64_t)st.st_size, bounds.at_least), bounds.at_most);
    if (bounds.is_forced)
        quota_note_size(daemon, node, size);
    else
        r = quota_check_size(daemon, node, size);
    if (r < 0)
        return r;
    /* Not just `size`: a copy without what the user has appended since would be merged as a cut. */
    return start_copy(daemon, node, &st, bounds.at_most);
}

struct save_job {
    struct work_item job;
    struct daemon *daemon;
    struct version_save save;
};

static void run_save(struct work_item *job)
{
    version_save_run(&CONTAINER_OF(job, struct save_job, job)->save);
}

static void save_done(struct work_item *base)
{
    AUTO_FREE struct save_job *job = CONTAINER_OF(base, struct save_job, job);
    AUTO_REF struct node_ref file = {job->daemon->overlay, node_ref(job->save.node)};

    file.node->copying = false;
    unpark_after_copy(job->daemon, file.node, version_save_finish(file.overlay, &job->save));
}

static int save_version(struct daemon *daemon, struct node *node, struct write_bounds bounds)
{
    if (daemon->parking.current.copy_error)
        return daemon->parking.current.copy_error;
    if (node->copying)
        return park_for_copy(daemon, node);
    if (!history_before_write(daemon->overlay, node, bounds.start))
        return 0;
    AUTO_FREE struct save_job *job =
        NEW(struct save_job, .job = {.run = run_save, .done = save_done}, .daemon = daemon);
    version_save_begin(daemon->overlay, node, (off_t)bounds.at_most, &job->save);
    if (job->save.swaps && job->save.length == 0) {
        version_save_run(&job->save);
        return version_save_finish(daemon->overlay, &job->save);
    }
    node->copying = true;
    pool_submit(&daemon->workers, &TAKE_PTR(job)->job);
    return park_for_copy(daemon, node);
}

static int prepare(struct daemon *daemon, struct node *node, struct write_bounds bounds)
{
    /* To empty a file needs none of the old bytes, and a reader does it to a database's log. */
    int r = bounds.at_most > 0 ? copy_up_if_database(daemon, node) : 0;

    if (r < 0 && (r == PARKED || !bounds.is_forced))
        return r;
    if (node->in_upper)
        r = quota_check_size(daemon, node, bounds.at_least) ?: save_version(daemon, node, bounds);
    else
        r = copy_up(daemon, node, bounds);
    if (r < 0)
        return r;
    return upper_fd(daemon->overlay, node);
}

int prepare_write(struct daemon *daemon, struct node *node, uint64_t start, uint64_t end)
{
    return prepare(daemon, node, (struct write_bounds){start, end, .at_most = INT64_MAX});
}

int prepare_truncate(struct daemon *daemon, struct node *node, uint64_t size)
{
    return prepare(daemon, node, (struct write_bounds){size, size, .at_most = size});
}

int prepare_write_back(struct daemon *daemon, struct node *node)
{
    return prepare(daemon, node, (struct write_bounds){.at_most = INT64_MAX, .is_forced = true});
}

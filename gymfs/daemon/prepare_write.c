#include "daemon/prepare_write.h"

#include "daemon/cache_validate.h"
#include "daemon/database_pin.h"
#include "daemon/invalidate.h"
#include "daemon/quota.h"
#include "lib/alloc.h"
#include "overlay/copy_up.h"
#include "overlay/view.h"

#include <sys/param.h>

struct need {
    uint64_t at_least;
    uint64_t at_most;
    bool is_forced;
};

struct copy_job {
    struct work_item job;
    struct daemon *daemon;
    struct copy_up copy;
    uint64_t stamp;
};

/* The watcher ignores the file from here on, so this is the last chance to tell the kernel. */
static int finish(struct copy_job *job)
{
    struct daemon *daemon = job->daemon;
    struct node *node = job->copy.node;
    struct stat st;
    bool host_was_quiet = node_stat(daemon->overlay, node, &st) == 0 &&
                          data_version(&st) == job->stamp &&
                          node->kernel_cached.stamp == job->stamp;
    /* A read that overtook the parked write has cached the bytes that it is about to replace. */
    bool may_have_old_pages = node->was_read && job->copy.length > 0;
    int r = copy_up_finish(daemon->overlay, &job->copy);

    if (!host_was_quiet || may_have_old_pages)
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
    unpark_after_copy(job->daemon, file.node, finish(job));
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
    job->stamp = data_version(st);
    /* The usual case, O_TRUNC, has nothing to copy and nothing to wait for. */
    if (job->copy.length == 0) {
        copy_up_run(&job->copy);
        return finish(job);
    }
    job->copy.durable = true;
    node->copying = true;
    pool_submit(&daemon->workers, &TAKE_PTR(job)->job);
    return park_for_copy(daemon, node);
}

static int copy_up(struct daemon *daemon, struct node *node, struct need need)
{
    struct stat st;

    if (daemon->parking.current.copy_error)
        return daemon->parking.current.copy_error;
    if (node->copying)
        return park_for_copy(daemon, node);
    int r = node_stat(daemon->overlay, node, &st);
    if (r < 0)
        return r;
    uint64_t size = MIN(MAX((uint64_t)st.st_size, need.at_least), need.at_most);
    if (need.is_forced)
        quota_note_size(daemon, node, size);
    else
        r = quota_check_size(daemon, node, size);
    /* Not just `size`: a copy without what the host has appended since would be merged as a cut. */
    return r < 0 ? r : start_copy(daemon, node, &st, need.at_most);
}

static int writable(struct daemon *daemon, struct node *node, struct need need)
{
    /* To empty a file needs none of the old bytes, and a reader does it to a database's log. */
    int r = need.at_most > 0 ? database_pin_before(daemon, node) : 0;

    if (r < 0 && (r == PARKED || !need.is_forced))
        return r;
    r = node->in_upper ? quota_check_size(daemon, node, need.at_least)
                       : copy_up(daemon, node, need);
    return r < 0 ? r : upper_fd(daemon->overlay, node);
}

int prepare_write(struct daemon *daemon, struct node *node, uint64_t end)
{
    return writable(daemon, node, (struct need){.at_least = end, .at_most = INT64_MAX});
}

int prepare_truncate(struct daemon *daemon, struct node *node, uint64_t size)
{
    return writable(daemon, node, (struct need){.at_least = size, .at_most = size});
}

int prepare_write_back(struct daemon *daemon, struct node *node)
{
    return writable(daemon, node, (struct need){.at_most = INT64_MAX, .is_forced = true});
}

/* fsync: the file, and all that the session needs to find it again after a power cut. */
#include "base/alloc.h"
#include "base/file.h"
#include "fs/operations.h"
#include "fs/reply.h"
#include "layer/upper.h"

#include <fcntl.h>
#include <sys/param.h>

/* In this order, so that a synced journal never speaks of a file that is not on the disk. */
enum {
    THE_FILE,
    ITS_DIRECTORY,
    THE_JOURNAL,
    PARTS,
};

struct sync_job {
    struct job job;
    fuse_req_t req;
    const struct session *unsynced_session;
    uint64_t journal_writes;
    bool data_only;
    int fds[PARTS];
    int result;
};

static void run_sync(struct job *base)
{
    struct sync_job *job = CONTAINER_OF(base, struct sync_job, job);

    for (size_t part = 0; part < PARTS && job->result == 0; part++) {
        int fd = job->fds[part];
        if (fd >= 0)
            job->result = checked(job->data_only && part == THE_FILE ? fdatasync(fd) : fsync(fd));
    }
    if (job->result == 0 && job->unsynced_session)
        job->result = session_sync(job->unsynced_session);
}

static void sync_done(struct job *base)
{
    AUTO_FREE struct sync_job *job = CONTAINER_OF(base, struct sync_job, job);
    struct daemon *daemon = daemon_of(job->req);

    if (job->result == 0) {
        daemon->synced_writes = MAX(daemon->synced_writes, job->journal_writes);
        daemon->session_is_synced = true;
    }
    for (size_t part = 0; part < PARTS; part++)
        close_fd(&job->fds[part]);
    reply_result(job->req, job->result);
}

/* The job needs descriptors of its own: the layer may close the cached ones at any time. */
static int open_for_job(struct layer *layer, struct node *node, int *own)
{
    int fd = upper_fd(layer, node);

    if (fd >= 0 && S_ISDIR(node->type))
        fd = open_beneath(fd, "", O_RDONLY | O_DIRECTORY, 0);
    else if (fd >= 0)
        fd = checked(fcntl(fd, F_DUPFD_CLOEXEC, 0));
    *own = fd;
    return MIN(fd, 0);
}

static int gather(struct daemon *daemon, struct node *node, struct sync_job *job)
{
    struct layer *layer = daemon->layer;
    int r = node->in_upper ? open_for_job(layer, node, &job->fds[THE_FILE]) : 0;

    /* The caller cannot know that a copy-up has given the file a new entry to be synced. */
    if (r == 0 && node_is_written(node) && node->origin && node->names)
        r = open_for_job(layer, node->names->dir, &job->fds[ITS_DIRECTORY]);
    job->journal_writes = layer->journal.writes;
    if (r < 0 || job->journal_writes == daemon->synced_writes)
        return r;
    job->fds[THE_JOURNAL] = checked(fcntl(layer->journal.fd, F_DUPFD_CLOEXEC, 0));
    return MIN(job->fds[THE_JOURNAL], 0);
}

static void on_fsync(fuse_req_t req, fuse_ino_t id, int data_only,
                     UNUSED struct fuse_file_info *file)
{
    struct daemon *daemon = daemon_of(req);
    struct sync_job *job = xzalloc(sizeof *job);

    *job = (struct sync_job){
        .job = {.run = run_sync, .done = sync_done},
        .req = req,
        .unsynced_session = daemon->session_is_synced ? NULL : daemon->layer->session,
        .data_only = data_only,
        .fds = {-1, -1, -1},
    };
    job->result = gather(daemon, node_of(req, id), job);
    pool_submit(&daemon->workers, &job->job);
}

void add_sync_operations(struct fuse_lowlevel_ops *ops)
{
    ops->fsync = on_fsync;
    ops->fsyncdir = on_fsync;
}

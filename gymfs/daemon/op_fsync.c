/*
 * fsync syncs the file, the directories that lead to it in upper/, and then the journal. So, as on
 * ext4, the file's path survives a crash too. The caller could not see to that: it cannot know that
 * a copy-up has made new directories.
 */
#include "daemon/operations.h"
#include "daemon/reply.h"
#include "lib/alloc.h"
#include "lib/durable.h"
#include "lib/file.h"
#include "overlay/copy_up.h"

#include <fcntl.h>
#include <sys/param.h>

/* A job has descriptors of its own, because the overlay may close the cached ones at any time. */
struct sync_job {
    struct work_item job;
    fuse_req_t req;
    struct node *node;
    const struct session *unsynced_session;
    uint64_t journal_writes;
    bool was_in_upper;
    bool data_only; /* of the first descriptor */
    bool whole_fs;  /* sync the file system of the first descriptor, in place of them all */
    int fds[MAX_SINGLE_SYNCS + 2];
    size_t count;
    int result;
};

static void run_sync(struct work_item *base)
{
    struct sync_job *job = CONTAINER_OF(base, struct sync_job, job);

    if (job->result == 0 && job->whole_fs)
        job->result = checked(syncfs(job->fds[0]));
    for (size_t i = 0; !job->whole_fs && job->result == 0 && i < job->count; i++)
        job->result =
            checked(job->data_only && i == 0 ? fdatasync(job->fds[i]) : fsync(job->fds[i]));
    if (job->result == 0 && job->unsynced_session)
        job->result = session_sync(job->unsynced_session);
}

static void find_unsynced_names(const struct node *node, struct dentry_vec *dentries)
{
    for (struct dentry *name = node->names; name; name = name->next_name) {
        for (struct dentry *above = name; above; above = above->dir->names) {
            if (!above->is_synced && above->dir->in_upper)
                vec_push(dentries, above);
        }
    }
}

static void sync_done(struct work_item *base)
{
    AUTO_FREE struct sync_job *job = CONTAINER_OF(base, struct sync_job, job);
    struct daemon *daemon = daemon_of(job->req);

    if (job->result == 0) {
        AUTO_VEC struct dentry_vec dentries = {0};
        daemon->synced_writes = MAX(daemon->synced_writes, job->journal_writes);
        daemon->session_is_synced = true;
        /* No name has changed meanwhile if the journal has not. */
        if (job->was_in_upper && job->journal_writes == daemon->overlay->journal.writes)
            find_unsynced_names(job->node, &dentries);
        VEC_EACH (struct dentry *, dentry, &dentries)
            dentry->is_synced = true;
    }
    for (size_t i = 0; i < job->count; i++)
        close_fd(&job->fds[i]);
    node_unref(daemon->overlay, job->node, 1);
    reply_result(job->req, job->result);
}

/* Gives the job its own descriptor for the file of `fd`, which may be an error. */
static int add_descriptor(struct sync_job *job, int fd, bool is_dir)
{
    if (fd < 0)
        return fd;
    int own = is_dir ? open_beneath(fd, "", O_RDONLY | O_DIRECTORY, 0)
                     : checked(fcntl(fd, F_DUPFD_CLOEXEC, 0));
    if (own < 0)
        return own;
    job->fds[job->count++] = own;
    return 0;
}

static int open_descriptors(struct daemon *daemon, struct sync_job *job)
{
    AUTO_VEC struct dentry_vec dentries = {0};
    struct overlay *overlay = daemon->overlay;
    struct node *node = job->node;
    int r = node->in_upper ? add_descriptor(job, upper_fd(overlay, node), S_ISDIR(node->type)) : 0;

    if (r < 0)
        return r;
    find_unsynced_names(node, &dentries);
    job->whole_fs = dentries.count > MAX_SINGLE_SYNCS;
    if (job->whole_fs)
        return add_descriptor(job, overlay->journal.fd, false);
    VEC_EACH (const struct dentry *, dentry, &dentries) {
        r = add_descriptor(job, upper_fd(overlay, dentry->dir), true);
        if (r < 0)
            return r;
    }
    if (job->journal_writes == daemon->synced_writes)
        return 0;
    return add_descriptor(job, overlay->journal.fd, false);
}

void op_fsync(fuse_req_t req, fuse_ino_t id, int data_only, UNUSED struct fuse_file_info *file)
{
    struct daemon *daemon = daemon_of(req);
    struct node *node = node_of(req, id);
    struct sync_job *job =
        NEW(struct sync_job, .job = {.run = run_sync, .done = sync_done}, .req = req,
            .node = node_ref(node),
            .unsynced_session = daemon->session_is_synced ? NULL : daemon->overlay->session,
            .journal_writes = daemon->overlay->journal.writes, .was_in_upper = node->in_upper,
            .data_only = data_only && node_is_written(node));

    job->result = open_descriptors(daemon, job);
    pool_submit(&daemon->workers, &job->job);
}

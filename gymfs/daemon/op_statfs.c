/* `df` shows the quota, or the session's disk where that is the tighter limit. */
#include "daemon/operations.h"
#include "daemon/reply.h"

#include <limits.h>
#include <sys/param.h>

enum {
    BLOCK = 4096
};

static uint64_t left_of(uint64_t max, uint64_t used)
{
    return max > used ? max - used : 0;
}

static void show_bytes(struct statvfs *fs, uint64_t max, uint64_t used)
{
    uint64_t on_disk = (uint64_t)fs->f_bavail * fs->f_frsize;

    fs->f_bsize = fs->f_frsize = BLOCK;
    fs->f_blocks = howmany(max, BLOCK);
    fs->f_bfree = left_of(fs->f_blocks, howmany(used, BLOCK));
    fs->f_bavail = MIN(fs->f_bfree, on_disk / BLOCK);
}

static void on_statfs(fuse_req_t req, UNUSED fuse_ino_t id)
{
    const struct overlay *overlay = daemon_of(req)->overlay;
    const uint64_t *max = overlay->session->limits.max;
    struct statvfs fs;

    if (fstatvfs(overlay->upper_fd, &fs) < 0) {
        reply_result(req, negative_errno());
        return;
    }
    if (max[LIMIT_DISK])
        show_bytes(&fs, max[LIMIT_DISK], overlay->usage.bytes);
    if (max[LIMIT_FILES]) {
        fs.f_files = max[LIMIT_FILES];
        fs.f_ffree = fs.f_favail = left_of(fs.f_files, overlay->usage.files);
    }
    fs.f_namemax = MIN(fs.f_namemax, NAME_MAX);
    fuse_reply_statfs(req, &fs);
}

void add_statfs_operations(struct fuse_lowlevel_ops *ops)
{
    ops->statfs = on_statfs;
}

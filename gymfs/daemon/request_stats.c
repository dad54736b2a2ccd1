#include "daemon/request_stats.h"
#include "daemon/operations.h"
#include "warm_up/warm_up.h"

#include <linux/fuse.h>

static const char *const NAMES[COUNTED_OPCODES] = {
    [FUSE_LOOKUP] = "lookup",
    [FUSE_FORGET] = "forget",
    [FUSE_GETATTR] = "getattr",
    [FUSE_SETATTR] = "setattr",
    [FUSE_READLINK] = "readlink",
    [FUSE_SYMLINK] = "symlink",
    [FUSE_MKNOD] = "mknod",
    [FUSE_MKDIR] = "mkdir",
    [FUSE_UNLINK] = "unlink",
    [FUSE_RMDIR] = "rmdir",
    [FUSE_RENAME] = "rename",
    [FUSE_LINK] = "link",
    [FUSE_OPEN] = "open",
    [FUSE_READ] = "read",
    [FUSE_WRITE] = "write",
    [FUSE_STATFS] = "statfs",
    [FUSE_RELEASE] = "release",
    [FUSE_FSYNC] = "fsync",
    [FUSE_SETXATTR] = "setxattr",
    [FUSE_GETXATTR] = "getxattr",
    [FUSE_LISTXATTR] = "listxattr",
    [FUSE_REMOVEXATTR] = "removexattr",
    [FUSE_FLUSH] = "flush",
    [FUSE_OPENDIR] = "opendir",
    [FUSE_FSYNCDIR] = "fsyncdir",
    [FUSE_CREATE] = "create",
    [FUSE_IOCTL] = "ioctl",
    [FUSE_BATCH_FORGET] = "batch_forget",
    [FUSE_FALLOCATE] = "fallocate",
    [FUSE_READDIRPLUS] = "readdirplus",
    [FUSE_RENAME2] = "rename2",
    [FUSE_LSEEK] = "lseek",
    [FUSE_COPY_FILE_RANGE] = "copy_file_range",
};

/* The warm-up asks how busy the view is, and a raiser asks who is who. */
void op_ioctl(fuse_req_t req, UNUSED fuse_ino_t id, unsigned command, UNUSED void *argument,
              UNUSED struct fuse_file_info *file, UNUSED unsigned flags, UNUSED const void *in,
              UNUSED size_t in_size, UNUSED size_t out_size)
{
    static const enum fuse_opcode passive[] = {
        FUSE_INIT,   FUSE_STATFS,  FUSE_OPENDIR,     FUSE_OPEN,   FUSE_FLUSH,
        FUSE_LOOKUP, FUSE_GETATTR, FUSE_READDIRPLUS, FUSE_FORGET, FUSE_BATCH_FORGET,
    };
    const struct request_stats *stats = &daemon_of(req)->stats;
    uint64_t all = stats->total - stats->by_opcode[FUSE_IOCTL];
    struct view_activity activity = {
        .all = all, .work = all, .lookups = stats->by_opcode[FUSE_LOOKUP]};
    struct view_identity identity = {(uint32_t)fuse_req_ctx(req)->pid, (uint32_t)getpid()};

    for (size_t i = 0; i < LENGTH(passive); i++)
        activity.work -= stats->by_opcode[passive[i]];
    if (command == VIEW_IOC_ACTIVITY)
        fuse_reply_ioctl(req, 0, &activity, sizeof activity);
    else if (command == VIEW_IOC_IDENTITY)
        fuse_reply_ioctl(req, 0, &identity, sizeof identity);
    else
        fuse_reply_err(req, ENOSYS);
}

json_t *request_stats_to_json(const struct request_stats *stats)
{
    json_t *object = json_object();
    uint64_t other = stats->total;

    json_set_count(object, "total", stats->total);
    for (size_t opcode = 0; opcode < COUNTED_OPCODES; opcode++) {
        if (!NAMES[opcode])
            continue;
        json_set_count(object, NAMES[opcode], stats->by_opcode[opcode]);
        other -= stats->by_opcode[opcode];
    }
    json_set_count(object, "other", other);
    return object;
}

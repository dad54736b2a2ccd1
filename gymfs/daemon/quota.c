#include "daemon/quota.h"

#include "daemon/operations.h"
#include "daemon/reply.h"
#include "overlay/view.h"
#include "session/event_log.h"

#include <limits.h>
#include <sys/param.h>

enum {
    BLOCK = 4096 /* as statfs reports it */
};

struct quota_request {
    const struct node *node; /* with `name`, the directory */
    const char *name;
    uint64_t file_size;
    struct usage more;
};

static bool exceeds(uint64_t used, uint64_t more, uint64_t max)
{
    return more > 0 && max > 0 && (used > max || more > max - used);
}

/* Returns LIMIT_COUNT if the request exceeds no limit. */
static enum limit exceeded_limit(const struct overlay *overlay, const struct quota_request *request)
{
    const uint64_t *max = overlay->session->limits.max;
    const struct node *node = request->node;

    if (exceeds(0, request->file_size, max[LIMIT_FILE_SIZE]) &&
        !(node->unlinked && node->size_exempt) &&
        !view_is_size_exempt(overlay, node, request->name))
        return LIMIT_FILE_SIZE;
    if (exceeds(overlay->usage.bytes, request->more.bytes, max[LIMIT_DISK]))
        return LIMIT_DISK;
    if (exceeds(overlay->usage.files, request->more.files, max[LIMIT_FILES]))
        return LIMIT_FILES;
    return LIMIT_COUNT;
}

static void log_event(const struct overlay *overlay, const char *event,
                      const struct quota_request *request, enum limit limit)
{
    AUTO_JSON json_t *fields = json_object();
    AUTO_FREE char *path = node_path(request->node, request->name);

    json_set_text(fields, "path", *path ? path : "(an unlinked file)");
    json_set_text(fields, "limit", limit_key(limit));
    json_set_count(fields, "max", overlay->session->limits.max[limit]);
    event_log_add(overlay->session, event, fields);
}

static int check_request(struct daemon *daemon, const struct quota_request *request)
{
    enum limit limit = exceeded_limit(daemon->overlay, request);

    if (limit == LIMIT_COUNT)
        return 0;
    if (limit != LIMIT_FILE_SIZE && park_for_forgets(daemon))
        return PARKED;
    log_event(daemon->overlay, "quota", request, limit);
    return limit == LIMIT_FILE_SIZE ? -EFBIG : -EDQUOT;
}

int quota_check(struct daemon *daemon, const struct node *dir, const char *name, struct usage more)
{
    return check_request(daemon, &(struct quota_request){dir, name, .more = more});
}

/* A file that is over a limit already may be rewritten and may shrink; it only may not grow. */
static struct quota_request request_for_size(const struct node *node, uint64_t size)
{
    uint64_t growth = size > node->size ? size - node->size : 0;

    return (struct quota_request){node, "", growth > 0 ? size : 0, {growth, !node->in_upper}};
}

int quota_check_size(struct daemon *daemon, const struct node *node, uint64_t size)
{
    struct quota_request request = request_for_size(node, size);

    return check_request(daemon, &request);
}

void quota_note_size(struct daemon *daemon, const struct node *node, uint64_t size)
{
    struct quota_request request = request_for_size(node, size);
    enum limit limit = exceeded_limit(daemon->overlay, &request);

    if (limit != LIMIT_COUNT)
        log_event(daemon->overlay, "overshoot", &request, limit);
}

static uint64_t remaining(uint64_t max, uint64_t used)
{
    return max > used ? max - used : 0;
}

/* `df` shows the quota, or the session's disk where that is the tighter limit. */
void op_statfs(fuse_req_t req, UNUSED fuse_ino_t id)
{
    const struct overlay *overlay = daemon_of(req)->overlay;
    const uint64_t *max = overlay->session->limits.max;
    struct statvfs fs;

    if (fstatvfs(overlay->upper_fd, &fs) < 0) {
        reply_result(req, negative_errno());
        return;
    }
    if (max[LIMIT_DISK]) {
        uint64_t on_disk = (uint64_t)fs.f_bavail * fs.f_frsize;
        fs.f_bsize = fs.f_frsize = BLOCK;
        fs.f_blocks = howmany(max[LIMIT_DISK], BLOCK);
        fs.f_bfree = remaining(fs.f_blocks, howmany(overlay->usage.bytes, BLOCK));
        fs.f_bavail = MIN(fs.f_bfree, on_disk / BLOCK);
    }
    if (max[LIMIT_FILES]) {
        fs.f_files = max[LIMIT_FILES];
        fs.f_ffree = fs.f_favail = remaining(fs.f_files, overlay->usage.files);
    }
    fs.f_namemax = MIN(fs.f_namemax, NAME_MAX);
    fuse_reply_statfs(req, &fs);
}

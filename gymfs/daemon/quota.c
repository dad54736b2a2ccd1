#include "daemon/quota.h"

#include "daemon/operations.h"
#include "daemon/reply.h"
#include "lib/alloc.h"
#include "lib/clock.h"
#include "overlay/temp_name.h"
#include "overlay/usage.h"
#include "session/event_log.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/param.h>

enum {
    BLOCK = 4096,      /* as statfs reports it */
    REREAD_SHARE = 10, /* a stream of refusals spends one part in this many on rereading rules */
};

struct quota_request {
    struct node *node; /* with `name`, the directory */
    const char *name;
    uint64_t file_size;
    struct usage more;
    struct node *moved; /* is to get `name` */
};

struct quota_hit {
    enum limit limit; /* LIMIT_COUNT if there is none */
    uint64_t max;
    uint64_t other_bytes; /* what the session holds outside this limit */
};

#define NO_HIT ((struct quota_hit){.limit = LIMIT_COUNT})

static bool exceeds(uint64_t used, uint64_t more, uint64_t max)
{
    return more > 0 && max > 0 && (used > max || more > max - used);
}

static uint64_t max_bytes(const struct daemon *daemon, enum usage_class class)
{
    const struct limits *limits = &daemon->overlay->session->limits;

    return limits->has_allowance && class == USAGE_IGNORED ? daemon->allowance
                                                           : limits->max[LIMIT_DISK];
}

static bool may_exceed_bytes(const struct daemon *daemon, uint64_t more)
{
    uint64_t used = daemon->overlay->usage.bytes;

    return exceeds(used, more, max_bytes(daemon, USAGE_REVIEWED)) ||
           exceeds(used, more, max_bytes(daemon, USAGE_IGNORED));
}

static struct quota_hit check_class(struct daemon *daemon, enum usage_class class, uint64_t more)
{
    struct overlay *overlay = daemon->overlay;
    uint64_t max = max_bytes(daemon, class);

    if (!exceeds(overlay->class_bytes[class] + overlay->class_bytes[USAGE_UNJUDGED], more, max))
        return NO_HIT;
    uint64_t used = usage_bytes_of(overlay, class);
    if (!exceeds(used, more, max))
        return NO_HIT;
    return (struct quota_hit){LIMIT_DISK, max, overlay->usage.bytes - used};
}

static struct quota_hit check_bytes(struct daemon *daemon, const struct quota_request *request)
{
    struct overlay *overlay = daemon->overlay;
    const struct limits *limits = &overlay->session->limits;

    if (!may_exceed_bytes(daemon, request->more.bytes))
        return NO_HIT;
    if (!limits->has_allowance)
        return (struct quota_hit){.limit = LIMIT_DISK, .max = limits->max[LIMIT_DISK]};
    if (!*request->name)
        return check_class(daemon, usage_class_of(overlay, request->node), request->more.bytes);
    AUTO_FREE char *path = node_path(request->node, request->name);
    bool is_ignored = usage_path_is_ignored(overlay, path, false);
    return check_class(daemon, is_ignored ? USAGE_IGNORED : USAGE_REVIEWED, request->more.bytes);
}

static uint64_t size_in_project(struct overlay *overlay, struct lower *lower)
{
    struct lower_status status;

    if (lower && lower->mask)
        return S_ISREG(lower->mask->was.mode) ? lower->mask->was.size : 0;
    if (!lower || !lower->node || lower_stat(overlay, lower, &status) < 0)
        return 0;
    return S_ISREG(status.st.st_mode) ? (uint64_t)status.st.st_size : 0;
}

/* Growth counts from the project file that this one came from, or whose name it takes. */
static bool has_grown_too_much(struct overlay *overlay, const struct node *file,
                               struct view_name at, uint64_t size)
{
    uint64_t max = overlay->session->limits.max[LIMIT_FILE_SIZE];

    if (!exceeds(0, size, max))
        return false;
    uint64_t own = size_in_project(overlay, file->origin);
    uint64_t replaced = at.dir ? size_in_project(overlay, lower_beneath(at.dir, at.name)) : 0;
    return size - max > MAX(own, replaced);
}

static bool is_too_large(struct overlay *overlay, struct node *file, uint64_t size)
{
    struct view_name at = {0};

    if (!exceeds(0, size, overlay->session->limits.max[LIMIT_FILE_SIZE]) || file->is_temporary ||
        (file->in_upper && file->usage_class == USAGE_IGNORED))
        return false;
    AUTO_FREE char *path = node_path(file, "");
    bool is_large = patterns_match(&overlay->large, file->last_path ?: path, false);
    at.dir = node_parent(file, &at.name);
    return !is_large && has_grown_too_much(overlay, file, at, size) &&
           usage_class_of(overlay, file) == USAGE_REVIEWED;
}

struct move_check {
    struct overlay *overlay;
    struct view_name to; /* no directory unless a single file moves */
    bool is_too_large;
};

static void check_moved_file(void *context, struct node *file, const char *path)
{
    struct move_check *check = context;

    check->is_too_large |= has_grown_too_much(check->overlay, file, check->to, file->size) &&
                           !patterns_match(&check->overlay->large, path, false);
}

static bool holds_large_file(const struct overlay *overlay, const struct node *node)
{
    uint64_t max = overlay->session->limits.max[LIMIT_FILE_SIZE];
    AUTO_VEC struct dentry_vec beneath = {0};

    if (exceeds(0, overlay->usage.bytes, max))
        dentry_collect(node, &beneath);
    VEC_EACH (const struct dentry *, dentry, &beneath) {
        if (exceeds(0, dentry->node->size, max))
            return true;
    }
    return exceeds(0, node->size, max);
}

static struct quota_hit check_move(struct daemon *daemon, const struct quota_request *request)
{
    struct overlay *overlay = daemon->overlay;
    const struct limits *limits = &overlay->session->limits;
    struct node *moved = request->moved;
    struct move_check check = {
        overlay, {S_ISDIR(moved->type) ? NULL : request->node, request->name}, false};
    bool may_overflow = limits->has_allowance && may_exceed_bytes(daemon, 1);

    if (!moved->in_upper || (!may_overflow && !holds_large_file(overlay, moved)))
        return NO_HIT;
    AUTO_FREE char *path = node_path(request->node, request->name);
    uint64_t bytes = usage_bytes_exposed(overlay, moved, path, check_moved_file, &check);
    if (moved->is_temporary && !usage_path_is_ignored(overlay, path, false))
        check_moved_file(&check, moved, path);
    if (check.is_too_large)
        return (struct quota_hit){.limit = LIMIT_FILE_SIZE, .max = limits->max[LIMIT_FILE_SIZE]};
    return may_overflow ? check_class(daemon, USAGE_REVIEWED, bytes) : NO_HIT;
}

static struct quota_hit find_hit(struct daemon *daemon, const struct quota_request *request)
{
    struct overlay *overlay = daemon->overlay;
    const uint64_t *max = overlay->session->limits.max;

    if (request->moved)
        return check_move(daemon, request);
    if (is_too_large(overlay, request->node, request->file_size))
        return (struct quota_hit){.limit = LIMIT_FILE_SIZE, .max = max[LIMIT_FILE_SIZE]};
    struct quota_hit hit = check_bytes(daemon, request);
    if (hit.limit == LIMIT_COUNT &&
        exceeds(overlay->usage.files, request->more.files, max[LIMIT_FILES]))
        return (struct quota_hit){.limit = LIMIT_FILES, .max = max[LIMIT_FILES]};
    return hit;
}

/* Some files of rules have no watch, so a refusal rests on rules that were just read again. */
static struct quota_hit find_certain_hit(struct daemon *daemon, const struct quota_request *request)
{
    bool had_rules = daemon->overlay->ignore_rules;
    struct quota_hit hit = find_hit(daemon, request);

    if (hit.limit == LIMIT_COUNT || hit.limit == LIMIT_FILES || !had_rules)
        return hit;
    int64_t start = monotonic_ns();
    if (start < daemon->next_rules_read)
        return hit;
    usage_forget_rules(daemon->overlay);
    hit = find_hit(daemon, request);
    daemon->next_rules_read = start + REREAD_SHARE * (monotonic_ns() - start);
    return hit;
}

static void log_event(const struct overlay *overlay, const char *event,
                      const struct quota_request *request, struct quota_hit hit)
{
    AUTO_JSON json_t *fields = json_object();
    AUTO_FREE char *path = node_path(request->node, request->name);
    char *prefix = strstr(path, FETCHED_PREFIX);

    /* The user knows the file by the name that it was to get. */
    if (prefix)
        memmove(prefix, prefix + strlen(FETCHED_PREFIX),
                strlen(prefix) - strlen(FETCHED_PREFIX) + 1);
    json_set_text(fields, "path", *path ? path : "(an unlinked file)");
    json_set_text(fields, "limit", limit_key(hit.limit));
    json_set_count(fields, "max", hit.max);
    if (hit.other_bytes > 0)
        json_set_count(fields, "other_bytes", hit.other_bytes);
    event_log_add(overlay->session, event, fields);
}

static int check_request(struct daemon *daemon, const struct quota_request *request)
{
    struct quota_hit hit = find_certain_hit(daemon, request);

    if (hit.limit == LIMIT_COUNT)
        return 0;
    if (hit.limit != LIMIT_FILE_SIZE && park_for_forgets(daemon))
        return PARKED;
    log_event(daemon->overlay, "quota", request, hit);
    return hit.limit == LIMIT_FILE_SIZE ? -EFBIG : -EDQUOT;
}

int quota_check(struct daemon *daemon, struct node *dir, const char *name, struct usage more)
{
    return check_request(daemon, &(struct quota_request){dir, name, .more = more});
}

int quota_check_new_name(struct daemon *daemon, struct node *node, struct view_name to)
{
    return check_request(daemon, &(struct quota_request){to.dir, to.name, .moved = node});
}

/* A file that is over a limit already may be rewritten and may shrink; it only may not grow. */
static struct quota_request request_for_size(struct node *node, uint64_t size)
{
    uint64_t growth = size > node->size ? size - node->size : 0;

    return (struct quota_request){node, "", growth > 0 ? size : 0, {growth, !node->in_upper}, NULL};
}

int quota_check_size(struct daemon *daemon, struct node *node, uint64_t size)
{
    struct quota_request request = request_for_size(node, size);

    return check_request(daemon, &request);
}

void quota_note_size(struct daemon *daemon, struct node *node, uint64_t size)
{
    struct quota_request request = request_for_size(node, size);
    struct quota_hit hit = find_hit(daemon, &request);

    if (hit.limit != LIMIT_COUNT)
        log_event(daemon->overlay, "overshoot", &request, hit);
}

/*
 * ar, strip, sed -i and linkers write beside their output, under a random name that no rule can
 * match. They open it as mkstemp(3) does, or else say "tmp" in the name.
 */
bool quota_is_temporary(const char *name, int open_flags, mode_t mode)
{
    bool is_private = (open_flags & O_ACCMODE) == O_RDWR && !(mode & (S_IRWXG | S_IRWXO));

    return open_flags & O_EXCL && (is_private || strstr(name, ".tmp"));
}

static uint64_t remaining(uint64_t max, uint64_t used)
{
    return max > used ? max - used : 0;
}

/* Every `rm -r` and `find` asks this, so no file is judged: the quota and the allowance add up. */
static void show_byte_quota(const struct daemon *daemon, struct statvfs *fs)
{
    const struct limits *limits = &daemon->overlay->session->limits;
    uint64_t max = limits->max[LIMIT_DISK] + (limits->has_allowance ? daemon->allowance : 0);
    uint64_t on_disk = (uint64_t)fs->f_bavail * fs->f_frsize;

    fs->f_bsize = fs->f_frsize = BLOCK;
    fs->f_blocks = howmany(max, BLOCK);
    fs->f_bfree = remaining(fs->f_blocks, howmany(daemon->overlay->usage.bytes, BLOCK));
    fs->f_bavail = MIN(fs->f_bfree, on_disk / BLOCK);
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
    if (max[LIMIT_DISK])
        show_byte_quota(daemon_of(req), &fs);
    if (max[LIMIT_FILES]) {
        fs.f_files = max[LIMIT_FILES];
        fs.f_ffree = fs.f_favail = remaining(fs.f_files, overlay->usage.files);
    }
    fs.f_namemax = MIN(fs.f_namemax, NAME_MAX);
    fuse_reply_statfs(req, &fs);
}

#include "review/merge/merge_log.h"

#include "lib/alloc.h"
#include "lib/dir.h"
#include "lib/durable.h"
#include "lib/env.h"
#include "lib/file.h"
#include "lib/hash.h"
#include "lib/io_error.h"
#include "lib/log.h"
#include "lib/path.h"

#include <assert.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>

#define MERGES "merges"
#define PENDING_NAME "pending"
#define PENDING MERGES "/" PENDING_NAME
#define BEHIND MERGES "/behind"

enum {
    MERGES_KEPT = 10
};

static char *path_in_merge(uint64_t number, const char *name)
{
    return xasprintf(MERGES "/%" PRIu64 "%s%s", number, *name ? "/" : "", name);
}

char *merge_log_path(const struct merge_plan *plan, const char *name)
{
    return path_in_merge(plan->number, name);
}

bool merge_log_is_pending(const char *session_dir)
{
    AUTO_FREE char *pending = path_join(session_dir, PENDING);
    AUTO_FREE char *behind = path_join(session_dir, BEHIND);

    return checked(access(pending, F_OK)) == 0 || checked(access(behind, F_OK)) == 0;
}

static bool session_has(const struct session *session, const char *path)
{
    return checked(faccessat(session->dir_fd, path, F_OK, 0)) == 0;
}

bool merge_log_blocks_project(const struct session *session)
{
    return session_has(session, PENDING);
}

/* The range of the merges whose directories have some file. Both are 0 if there is none. */
struct merge_range {
    uint64_t first;
    uint64_t last;
};

/* A directory without a plan holds what a merge could not give back. */
static struct merge_range merges_with(const struct session *session, const char *name)
{
    AUTO_OWNED struct strvec dirs = {0};
    struct merge_range range = {0};

    list_dir(session->dir_fd, MERGES, &dirs);
    VEC_EACH (const char *, dir, &dirs) {
        uint64_t number = strtoull(dir, NULL, 10);
        AUTO_FREE char *path = path_in_merge(number, name);
        if (number && session_has(session, path))
            range =
                (struct merge_range){MIN(range.first ?: number, number), MAX(range.last, number)};
    }
    return range;
}

bool merge_log_has_entry(const struct session *session, struct timespec *time)
{
    AUTO_FREE char *path = path_in_merge(merges_with(session, "plan").last, "plan");
    AUTO_CLOSE int fd = open_regular(session->dir_fd, path);

    if (fd >= 0 && time)
        *time = plan_format_read_time(fd);
    return fd >= 0;
}

static int open_merge_dir(struct merge_plan *plan)
{
    AUTO_FREE char *path = merge_log_path(plan, "");

    plan->merge_dir_fd = open_beneath(plan->session->dir_fd, path, O_RDONLY | O_DIRECTORY, 0);
    return MIN(plan->merge_dir_fd, 0);
}

static int load(struct session *session, const char *path, struct merge_plan *plan)
{
    AUTO_BUF struct buf bytes = {0};

    int r = merge_plan_init(session, plan);
    if (r < 0)
        return r;
    r = read_file(session->dir_fd, path, SIZE_MAX, &bytes);
    if (r < 0)
        return fail_errno(r, "cannot read %s/%s", session->dir, path);
    if (plan_format_decode(&bytes, plan) < 0)
        return fail(-EUCLEAN,
                    "%s/%s is damaged or from a newer gym. What that merge replaced is in the "
                    "folder beside it, or in the project under names that begin with .gym-; take "
                    "what you need, and then remove the file",
                    session->dir, path);
    r = open_merge_dir(plan);
    /* A kill may have come before the directory was made, or after it was removed. */
    if (r == -ENOENT && plan->number)
        return 0;
    return r < 0 ? fail_errno(r, "cannot read %s/%s", session->dir, path) : 0;
}

int merge_log_load_pending(struct session *session, struct merge_plan *plan)
{
    int r = load(session, session_has(session, BEHIND) ? BEHIND : PENDING, plan);

    plan->session_update_pending = session_has(session, BEHIND);
    return r;
}

int merge_log_load_merge(struct session *session, uint64_t number, struct merge_plan *plan)
{
    AUTO_FREE char *path = path_in_merge(number, "plan");

    return load(session, path, plan);
}

int merge_log_load_last(struct session *session, struct merge_plan *plan)
{
    unsigned seq = io_error_seq();
    uint64_t number = merges_with(session, "plan").last;
    int r = io_error_since(seq);

    if (r < 0)
        return fail_errno(r, "cannot find the last merge of session %s", session->name);
    if (!number)
        return fail(-ENOENT, "session %s has no merge to undo", session->name);
    return merge_log_load_merge(session, number, plan);
}

int merge_log_list_merged(struct session *session, struct strvec *paths)
{
    AUTO_OWNED struct strvec dirs = {0};

    list_dir(session->dir_fd, MERGES, &dirs);
    VEC_EACH (const char *, dir, &dirs) {
        AUTO_MERGE_PLAN struct merge_plan plan = {0};
        AUTO_FREE char *path = path_in_merge(strtoull(dir, NULL, 10), "plan");
        int r = session_has(session, path) ? load(session, path, &plan) : 0;
        if (r < 0)
            return r;
        VEC_EACH (const struct step *, step, &plan.steps)
            vec_push(paths, xstrdup(step->path));
        VEC_EACH (const struct step *, step, &plan.carried)
            vec_push(paths, xstrdup(step->path));
    }
    strvec_sort_unique(paths);
    return 0;
}

static int open_pending_links(bool create)
{
    AUTO_FREE char *dir = user_path(USER_STATE, "gym/merging");

    if (!dir)
        return -ENOENT;
    if (create)
        make_dirs(dir, 0700);
    return checked(open(dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC));
}

static char *pending_link_name(const char *session_dir)
{
    return xasprintf("%016" PRIx64, hash_string(session_dir));
}

/* Without the symlink, the merge is still found by the next command that opens this session. */
static void pending_link_create(const char *session_dir)
{
    AUTO_CLOSE int dir_fd = open_pending_links(true);
    AUTO_FREE char *name = pending_link_name(session_dir);

    if (dir_fd >= 0 && symlinkat(session_dir, dir_fd, name) == 0)
        sync_dir_and_parents(dir_fd);
}

void pending_link_remove(const char *session_dir)
{
    AUTO_CLOSE int dir_fd = open_pending_links(false);
    AUTO_FREE char *name = pending_link_name(session_dir);

    if (dir_fd >= 0)
        unlinkat(dir_fd, name, 0);
}

void pending_links_read(struct strvec *session_dirs)
{
    AUTO_CLOSE int dir_fd = open_pending_links(false);
    AUTO_OWNED struct strvec names = {0};

    if (dir_fd >= 0)
        list_dir(dir_fd, "", &names);
    VEC_EACH (const char *, name, &names) {
        char *target = NULL;
        if (read_link(dir_fd, name, &target) == 0)
            vec_push(session_dirs, target);
    }
}

static int open_merges(const struct session *session)
{
    return open_beneath(session->dir_fd, MERGES, O_RDONLY | O_DIRECTORY, 0);
}

static int store(struct merge_plan *plan, enum plan_state state)
{
    AUTO_CLOSE int merges = open_merges(plan->session);
    AUTO_BUF struct buf bytes = {0};

    if (merges < 0)
        return merges;
    plan_format_encode(plan, state, &bytes);
    int r = replace_file(merges, PENDING_NAME, bytes.data, bytes.length, true);
    if (r < 0)
        return r;
    plan->state = state;
    return checked(fsync(merges));
}

static int store_first(struct merge_plan *plan)
{
    const struct session *session = plan->session;

    int r = checked(mkdirat(session->dir_fd, MERGES, 0700));
    if (r < 0 && r != -EEXIST)
        return r;
    r = session_sync(session);
    if (r < 0)
        return r;
    unsigned seq = io_error_seq();
    if (!plan->is_undo)
        plan->number = merges_with(session, "").last + 1;
    r = io_error_since(seq);
    if (r < 0)
        return r;
    pending_link_create(session->dir);
    r = store(plan, PLAN_WRITING_TEMP);
    if (r < 0)
        return r;
    AUTO_FREE char *dir = merge_log_path(plan, "");
    if (!plan->is_undo && mkdirat(session->dir_fd, dir, 0700) < 0)
        return negative_errno();
    return open_merge_dir(plan);
}

int merge_log_advance(struct merge_plan *plan, enum plan_state state)
{
    const struct session *session = plan->session;
    bool is_first = plan->state == PLAN_UNRECORDED;

    assert(state == plan->state + 1);
    if (is_first && session_has(session, BEHIND))
        return fail(-EBUSY,
                    "session %s must first catch up with its last merge; mend the cause above",
                    session->name);
    int r = is_first ? store_first(plan) : store(plan, state);
    if (r < 0)
        return fail_errno(r, "cannot record the %s in %s", merge_plan_name(plan), session->dir);
    return 0;
}

/* The plan is removed first, so that no undo ever meets half a directory. */
int merge_log_remove_dir(const struct merge_plan *plan)
{
    if (plan->merge_dir_fd < 0)
        return sync_path(plan->session->dir_fd, MERGES);

    AUTO_FREE char *stored = merge_log_path(plan, "plan");
    AUTO_FREE char *name = xasprintf("%" PRIu64, plan->number);
    AUTO_CLOSE int merges = open_merges(plan->session);
    if (merges < 0)
        return merges;
    if (unlinkat(plan->session->dir_fd, stored, 0) < 0 && errno != ENOENT)
        return negative_errno();
    int r = remove_tree(merges, name);
    return r < 0 && r != -ENOENT ? r : sync_path(plan->session->dir_fd, MERGES);
}

uint64_t merge_log_find_expired(const struct session *session)
{
    struct merge_range range = merges_with(session, "plan");

    return range.first + MERGES_KEPT <= range.last ? range.first : 0;
}

int merge_log_defer_session_update(struct merge_plan *plan)
{
    int dir_fd = plan->session->dir_fd;

    if (!plan->session_update_pending && renameat(dir_fd, PENDING, dir_fd, BEHIND) < 0)
        return fail_errno(negative_errno(), "cannot write to %s", plan->session->dir);
    plan->session_update_pending = true;
    return 0;
}

int merge_log_close(struct merge_plan *plan)
{
    int dir_fd = plan->session->dir_fd;
    bool is_kept = plan->state == PLAN_APPLIED && !plan->is_undo && plan->merge_dir_fd >= 0;
    const char *path = plan->session_update_pending ? BEHIND : PENDING;
    int r = checked(is_kept ? renameat(dir_fd, path, plan->merge_dir_fd, "plan")
                            : unlinkat(dir_fd, path, 0));

    if (r < 0 && r != -ENOENT)
        return fail_errno(r, "cannot end the %s in %s", merge_plan_name(plan), plan->session->dir);
    /* A power cut must not bring the plan back, to be acted on in a project that has changed. */
    AUTO_CLOSE int merges = open_merges(plan->session);
    if (merges >= 0)
        fsync(merges);
    if (!session_has(plan->session, BEHIND))
        pending_link_remove(plan->session->dir);
    return 0;
}

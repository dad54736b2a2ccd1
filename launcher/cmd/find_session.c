#include "cmd/find_session.h"

#include "git/repository.h"
#include "lib/alloc.h"
#include "lib/host_mounts.h"
#include "lib/log.h"
#include "lib/path.h"
#include "review/changes/review.h"
#include "review/ui/status_list.h"

#include <string.h>

/* What a session holds, the least first. */
enum session_work {
    WORK_NONE,
    WORK_IGNORED_FILES,
    WORK_COMMITS,
    WORK_CHANGES,
};

struct dated_session {
    char *dir;
    struct timespec created;
};

DEFINE_VEC(dated_session_vec, struct dated_session);

static int newest_first(const void *a, const void *b)
{
    const struct dated_session *left = *(struct dated_session *const *)a;
    const struct dated_session *right = *(struct dated_session *const *)b;

    if (!same_time(left->created, right->created))
        return is_later(left->created, right->created) ? -1 : 1;
    return strcmp(left->dir, right->dir);
}

/* A project may be any directory of a work tree, but a repository in it is a project apart. */
static bool is_around(const char *project, const char *dir, const char *top)
{
    return path_is_within(dir, project) && (!top || path_is_within(project, top));
}

int sessions_by_age(const char *around, struct strvec *dirs, struct strvec *unreadable)
{
    AUTO_FREE char *top = around ? work_tree_around(around) : NULL;
    AUTO_OWNED struct strvec all = {0};
    AUTO_OWNED struct dated_session_vec found = {0};
    int r = sessions_list(&all);

    strvec_sort(&all);
    VEC_EACH (const char *, dir, &all) {
        AUTO_SESSION struct session *session = NULL;
        int opened = session_open_listed(dir, &session);
        if (opened == 0 && (!around || is_around(session->project, around, top)))
            vec_push(&found, NEW(struct dated_session, xstrdup(dir), session->created));
        else if (opened < 0 && opened != -ESTALE)
            vec_push(unreadable, xstrdup(dir));
    }
    vec_sort(&found, newest_first);
    VEC_EACH (const struct dated_session *, listed, &found)
        vec_push(dirs, listed->dir);
    return r;
}

/* Anyone can name a mount's source, so it counts only if it is one of the user's sessions. */
static int add_session_of_view(const char *dir, struct strvec *dirs)
{
    AUTO_OWNED struct strvec all = {0};
    AUTO_HOST_MOUNTS struct host_mount_vec mounts = {0};
    int r = sessions_list(&all);

    host_mounts_read(&mounts);
    const struct host_mount *mount = host_mount_of(&mounts, dir);
    if (!mount || !host_mount_is_view(mount))
        return r;
    VEC_EACH (const char *, listed, &all) {
        AUTO_FREE char *resolved = realpath(listed, NULL);
        if (resolved && strcmp(resolved, mount->source) == 0)
            vec_push(dirs, xstrdup(listed));
    }
    return r;
}

int sessions_around(const char *dir, struct strvec *dirs)
{
    AUTO_OWNED struct strvec unreadable = {0};
    int r = sessions_by_age(dir, dirs, &unreadable);

    return r < 0 || dirs->count > 0 ? r : add_session_of_view(dir, dirs);
}

void session_leave_view(const struct session *session, char **dir)
{
    AUTO_FREE char *view = host_mounts_find_view(session->dir);

    if (!view || !path_is_within(*dir, view))
        return;
    AUTO_FREE char *in_view = *dir;
    *dir = path_rebase(in_view, view, session->project);
}

/* A session that cannot be read may hold anything, so it is never passed over in silence. */
static enum session_work work_in(const char *dir, enum ambiguity ambiguity, bool wants_ignored)
{
    AUTO_SESSION struct session *session = NULL;
    AUTO_REVIEW struct review review = {0};
    int r = session_open_listed(dir, &session);

    if (r == -ESTALE)
        return WORK_NONE;
    if (r < 0 || review_grouped(session, &review) < 0 || review_has_unignored(&review))
        return WORK_CHANGES;
    if (review_is_clean(&review))
        return WORK_NONE;
    if (ambiguity == AMBIGUOUS_IF_WORK || (wants_ignored && review.changes.count > 0))
        return WORK_CHANGES;
    return review_has_work(&review) ? WORK_COMMITS : WORK_IGNORED_FILES;
}

/* Appends the sessions that share the highest kind of work, and returns that. */
static enum session_work keep_those_with_most_work(const struct strvec *dirs,
                                                   enum ambiguity ambiguity, bool wants_ignored,
                                                   struct strvec *best)
{
    enum session_work highest = WORK_NONE;

    VEC_EACH (char *, dir, dirs) {
        enum session_work work =
            dirs->count > 1 ? work_in(dir, ambiguity, wants_ignored) : WORK_NONE;
        if (work > highest) {
            highest = work;
            vec_clear(best);
        }
        if (work == highest)
            vec_push(best, dir);
        if (ambiguity == AMBIGUOUS_NEVER && work == WORK_CHANGES)
            break;
    }
    return highest;
}

int sessions_ask_for_name(const struct strvec *dirs, const char *state)
{
    log_error("%zu sessions of this project %s; choose one:", dirs->count, state);
    VEC_EACH (const char *, dir, dirs) {
        AUTO_SESSION struct session *session = NULL;
        if (session_open_listed(dir, &session) < 0)
            continue;
        AUTO_FREE char *flag = session_flag(session);
        AUTO_FREE char *prompt = status_list_prompt(session);
        fprintf(stderr, "  %s%s%s\n", flag, *prompt ? "    " : "", prompt);
    }
    return -EINVAL;
}

static int locate_around(const char *dir, enum ambiguity ambiguity, bool wants_ignored,
                         char **session_dir)
{
    AUTO_OWNED struct strvec around = {0};
    AUTO_VEC struct strvec best = {0};
    int r = sessions_around(dir, &around);

    if (r < 0)
        return r;
    enum session_work work = keep_those_with_most_work(&around, ambiguity, wants_ignored, &best);
    const char *newest = vec_at(&best, 0);
    if (!newest)
        return fail(-ENOENT,
                    "no session belongs to %s; go to its project, or name it with -n (`gym list "
                    "--all` has the names)",
                    dir);
    if (ambiguity != AMBIGUOUS_NEVER && work > WORK_IGNORED_FILES && best.count > 1)
        return sessions_ask_for_name(&best, "hold unmerged work");
    *session_dir = xstrdup(newest);
    return 0;
}

int session_choose(const struct session_choice *choice, const char *dir, enum ambiguity ambiguity,
                   bool wants_ignored, struct session **session)
{
    AUTO_FREE char *session_dir = NULL;
    int r = choice->name || choice->dir
                ? session_locate(choice, &session_dir)
                : locate_around(dir, ambiguity, wants_ignored, &session_dir);

    if (r < 0)
        return r;
    return session_open(session_dir, session);
}

static const char *find_none(UNUSED const struct strvec *dirs)
{
    return NULL;
}

static const char *find_newest(const struct strvec *dirs)
{
    return vec_at(dirs, 0);
}

static const char *find_last_written(const struct strvec *dirs)
{
    const char *found = find_newest(dirs);
    struct timespec latest = {0};

    VEC_EACH (const char *, dir, dirs) {
        AUTO_FREE char *log = path_join(dir, HISTORY_DIR "/" HISTORY_LOG);
        struct stat st;
        if (stat(log, &st) == 0 && is_later(st.st_mtim, latest)) {
            found = dir;
            latest = st.st_mtim;
        }
    }
    return found;
}

static int locate_running(const char *dir, const char *(*or_else)(const struct strvec *dirs),
                          char **session_dir)
{
    AUTO_OWNED struct strvec around = {0};
    AUTO_VEC struct strvec running = {0};
    int r = sessions_around(dir, &around);

    if (r < 0)
        return r;
    VEC_EACH (char *, listed, &around) {
        AUTO_SESSION struct session *session = NULL;
        if (session_open_listed(listed, &session) == 0 && session_is_running(session))
            vec_push(&running, listed);
    }
    if (running.count > 1)
        return sessions_ask_for_name(&running, "are running");
    const char *chosen = vec_at(&running, 0) ?: or_else(&around);
    if (!chosen)
        return fail(-ENOENT, "no session of %s %s; `gym list` shows those of all projects", dir,
                    or_else == find_none ? "is running" : "exists");
    *session_dir = xstrdup(chosen);
    return 0;
}

int session_locate_running(const char *dir, char **session_dir)
{
    return locate_running(dir, find_none, session_dir);
}

int session_locate_current(const char *dir, char **session_dir)
{
    return locate_running(dir, find_newest, session_dir);
}

int session_locate_last_written(const char *dir, char **session_dir)
{
    return locate_running(dir, find_last_written, session_dir);
}

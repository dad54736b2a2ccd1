/* `gym rewind`: which paths it takes, and what the agent is told of it. */
#include "review/history/history.h"

#include "lib/alloc.h"
#include "lib/log.h"
#include "lib/process.h"
#include "lib/quote.h"
#include "review/changes/select.h"
#include "review/changes/vcs/unsaved_work.h"
#include "review/merge/review_lock.h"
#include "session/event_log.h"

#include <inttypes.h>

/* A review lists nothing in a store such as .git, which is of use only whole. */
static void list_stores(const struct review *review, struct strvec *stores)
{
    VEC_EACH (const struct touched_path *, touched, &review->changeset->touched_paths) {
        const char *rest = after_store(touched->path);
        if (rest)
            vec_push(stores, xstrndup(touched->path, (size_t)(rest - touched->path)));
    }
    strvec_sort_unique(stores);
}

/* Unlike a merge, it takes only the end of a rename that is named. */
static int find_paths(struct session *session, uint64_t number, const char *dir,
                      const struct strvec *arguments, struct strvec *paths, struct strvec *stores)
{
    AUTO_REVIEW struct review review = {0};
    AUTO_PATHSPEC struct pathspec pathspec = {0};
    AUTO_OWNED struct strvec known = {0};
    const char *unmatched = NULL;
    int r = review_between(session, number, session, CHECKPOINT_NOW, &review);

    if (r < 0)
        return r;
    list_stores(&review, stores);
    strvec_push_copies(&known, stores);
    VEC_EACH (const struct change *, change, &review.changes)
        vec_push(&known, xstrdup(change->path));
    strvec_sort_unique(&known);
    r = pathspec_parse(session->project, dir, arguments, &known, &pathspec, &unmatched);
    if (unmatched)
        return fail(r,
                    "'%s' matches nothing that has changed since; `gym status --from %" PRIu64
                    "` lists what has, and a store such as .git is rewound only whole",
                    unmatched, number);
    if (r < 0)
        return r;
    VEC_EACH (const char *, path, &known) {
        if (pathspec_includes(&pathspec, path) && !pathspec_excludes(&pathspec, path))
            vec_push(paths, xstrdup(path));
    }
    return 0;
}

int history_rewind(struct session *session, uint64_t number, const char *dir,
                   const struct strvec *arguments, struct rewind_result *result)
{
    AUTO_REVIEW_LOCK struct review_lock lock = REVIEW_LOCK_INIT;
    AUTO_OWNED struct strvec paths = {0};
    AUTO_OWNED struct strvec stores = {0};
    bool is_whole = !arguments || arguments->count == 0;
    int r = review_lock_take_session(session, &lock);

    if (r == 0 && !is_whole)
        r = find_paths(session, number, dir, arguments, &paths, &stores);
    if (r < 0)
        return r;
    AUTO_FREE char *typed = is_whole ? NULL : quote_command(arguments);
    AUTO_FREE char *names =
        is_whole ? xstrdup("all files of the project, and its git state") : quote_names(&paths);
    AUTO_FREE char *command =
        xasprintf("gym rewind %" PRIu64 "%s%s", number, typed ? " " : "", typed ?: "");
    AUTO_FREE char *notice = xasprintf("The user has rewound %s to checkpoint %" PRIu64
                                       ". Changes that you made after that may "
                                       "be gone, so read a file again before you rely on it.",
                                       names, number);
    const struct rewind_request request = {number, is_whole ? NULL : &paths, command, notice,
                                           &stores};
    r = session_rewind(session, &request, result);
    if (r == 0 && result->after != result->before)
        event_log_note(session, "rewind", WORDS("command", command));
    return r;
}

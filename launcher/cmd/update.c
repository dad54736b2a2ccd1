#include "cmd/commands.h"
#include "cmd/review_command.h"
#include "lib/alloc.h"
#include "lib/log.h"
#include "lib/quote.h"
#include "lib/units.h"
#include "review/changes/conflicts/markers.h"
#include "review/merge/project_to_session.h"
#include "review/merge/review_lock.h"
#include "review/ui/status.h"
#include "review/ui/status_list.h"

enum {
    MAX_ROUNDS = 5
};

static const struct option OPTIONS[] = {
    {.include = SESSION_OPTIONS},
    {NULL, "--ignored", NULL, "also the files that git ignores", REVIEW_FIELD(ignored)},
    {NULL, "--json", NULL, "what was updated, marked or left in conflict, for scripts",
     REVIEW_FIELD(json)},
    {0},
};

struct update_outcome {
    struct strvec updated; /* sorted */
    struct strvec busy;    /* written again in every round */
    struct strvec marked;
    struct change_vec conflicts;
};

static void outcome_clear(struct update_outcome *outcome)
{
    vec_free_items(&outcome->updated);
    vec_free_items(&outcome->busy);
    vec_free_items(&outcome->marked);
    vec_clear(&outcome->conflicts);
}

static void add_paths(const struct incoming_vec *files, struct strvec *paths)
{
    VEC_EACH (const struct incoming *, file, files) {
        if (!change_is_implied(file->change))
            vec_push(paths, xstrdup(file->path));
    }
    strvec_sort_unique(paths);
}

/* `left` is what the last review has found still to do. */
static void outcome_finish(struct update_outcome *outcome, const struct review *review,
                           const struct incoming_vec *left)
{
    AUTO_OWNED struct strvec tried = outcome->updated;

    outcome->updated = (struct strvec){0};
    add_paths(left, &outcome->busy);
    VEC_EACH (const char *, path, &tried) {
        if (!strvec_has(&outcome->busy, path))
            vec_push(&outcome->updated, xstrdup(path));
    }
    VEC_EACH (struct change *, change, &review->changes) {
        if (markers_are_left(review->changeset, change))
            vec_push(&outcome->marked, xstrdup(change->path));
        else if (change->selection == SELECT_MERGE && change_is_listed(change) &&
                 change_listed_conflict(change))
            vec_push(&outcome->conflicts, change);
    }
}

static json_t *json_of_paths(const struct strvec *paths)
{
    json_t *items = allocated(json_array());

    VEC_EACH (const char *, path, paths) {
        json_t *item = allocated(json_object());
        json_set_text(item, "path", path);
        json_array_append_new(items, item);
    }
    return items;
}

static void print_json(const struct review *review, const struct update_outcome *outcome)
{
    AUTO_JSON json_t *report =
        allocated(json_pack("{sosososo}", "updated", json_of_paths(&outcome->updated), "marked",
                            json_of_paths(&outcome->marked), "busy", json_of_paths(&outcome->busy),
                            "conflicts", json_of_changes(&outcome->conflicts)));

    json_add_session_keys(report, review);
    json_print(report);
}

static void print_text(const struct review *review, const struct update_outcome *outcome)
{
    AUTO_FREE char *flag = session_flag(review->session);
    size_t count = outcome->updated.count;

    if (count > 0)
        printf("Brought the project's edits into %zu file%s of the session:\n", count,
               plural(count));
    else if (outcome->busy.count + outcome->conflicts.count == 0)
        puts("Nothing to update.");
    print_path_list(stdout, "", &outcome->updated);
    print_path_list(stdout, "With conflict markers, which hold a merge back until they are gone:\n",
                    &outcome->marked);
    if (outcome->marked.count > 0)
        printf("Ask the agent to settle them, or edit them in `gym shell %s`.\n", flag);
    print_path_list(stdout, "Not updated, as they keep changing; try again:\n", &outcome->busy);
    if (outcome->conflicts.count == 0)
        return;
    puts("Not updated, as markers cannot show these conflicts:");
    status_list_print(stdout, &outcome->conflicts, false);
    printf("`gym merge %s --dry-run` names the ways to settle them.\n", flag);
}

/* Otherwise it might write a file again from what it has read before. */
static void tell_agent(const struct session *session, const struct update_outcome *outcome)
{
    AUTO_FREE char *updated = quote_names(&outcome->updated);
    AUTO_FREE char *marked = quote_names(&outcome->marked);
    AUTO_BUF struct buf text = {0};

    if (outcome->updated.count == 0)
        return;
    buf_printf(&text,
               "The user has merged their own edits and renames into %s, so read a file again "
               "before you change it.",
               updated);
    if (outcome->marked.count > 0)
        buf_printf(&text, " There are conflict markers to settle in %s.", marked);
    session_add_notice(session, text.data);
}

/* Returns 1 if it has changed the session, so that another review must tell what is left. */
static int run_round(const struct review_args *args, struct change_filter *filter, int round,
                     struct update_outcome *outcome)
{
    AUTO_REVIEW struct review review = {0};
    AUTO_OWNED struct incoming_vec files = {0};
    int r = review_full(args->session, &review);

    if (r == 0 && round == 0)
        r = select_parse_paths(&review, args->dir, &args->paths, &filter->pathspec);
    if (r < 0)
        return r;
    incoming_find(&review, filter, &files);
    if (files.count > 0 && round < MAX_ROUNDS) {
        add_paths(&files, &outcome->updated);
        return incoming_apply(&review, &files) ?: 1;
    }
    outcome_finish(outcome, &review, &files);
    tell_agent(args->session, outcome);
    r = review_check(&review);
    if (r < 0)
        return r;
    (args->json ? print_json : print_text)(&review, outcome);
    return outcome->busy.count + outcome->conflicts.count > 0 ? -ECANCELED : 0;
}

static int update(const struct review_args *args)
{
    AUTO_REVIEW_LOCK struct review_lock lock = REVIEW_LOCK_INIT;
    AUTO_CHANGE_FILTER struct change_filter filter = {.ignored = args->ignored, .sensitive = true};
    AUTO(outcome_clear) struct update_outcome outcome = {0};
    int r = review_lock_take(args->session, &lock) ?: 1;

    for (int round = 0; r > 0; round++)
        r = run_round(args, &filter, round, &outcome);
    return r;
}

const struct command UPDATE_COMMAND = {
    .name = "update",
    .summary = "bring your later edits into a session's changed files",
    .usage =
        "Usage: gym update [-n NAME] [--ignored] [--json] [PATH...]\n"
        "\n"
        "Merges the project's later edits and renames into the files that a session has changed.\n"
        "Lines that clash get markers in the view, for the agent to settle. The project is not\n"
        "touched.\n",
    .options = OPTIONS,
    .examples = "  gym update\n"
                "  gym update -n fix-login && gym run -n fix-login 'settle the conflict markers'\n",
    .run = review_command_run,
    .data = &(const struct review_action){update, .takes_paths = true,
                                          .ambiguity = AMBIGUOUS_IF_CHANGES},
};

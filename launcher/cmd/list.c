#include "cmd/commands.h"
#include "cmd/find_session.h"
#include "cmd/review_command.h"
#include "lib/alloc.h"
#include "lib/columns.h"
#include "lib/log.h"
#include "lib/quote.h"
#include "lib/units.h"
#include "review/changes/outside_writes.h"
#include "review/changes/review_passes.h"
#include "review/changes/vcs/unsaved_work.h"
#include "review/trash/trash_entry.h"
#include "review/ui/status.h"
#include "review/ui/status_list.h"
#include "run/agent/agent.h"
#include "session/moved_project.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

static const struct option OPTIONS[] = {
    {NULL, "--all", NULL, "also the spent ones, and what is in the trash", REVIEW_FIELD(all)},
    {NULL, "--json", NULL, "an array of objects, for scripts", REVIEW_FIELD(json)},
    {0},
};

static const char *const HEADINGS[] = {"NAME", "STATE",   "AGE",  "CHANGES",
                                       "SIZE", "PROJECT", "TITLE"};

enum {
    COLUMNS = LENGTH(HEADINGS),
};

static char *format_age(time_t since)
{
    static const struct {
        long seconds;
        char letter;
    } units[] = {{24L * 60 * 60, 'd'}, {60L * 60, 'h'}, {60, 'm'}};
    long age = MAX(time(NULL) - since, 0);

    for (size_t i = 0; i < LENGTH(units); i++) {
        if (age >= units[i].seconds)
            return xasprintf("%ld%c", age / units[i].seconds, units[i].letter);
    }
    return xasprintf("%lds", age);
}

static const char *state_of(const struct review *review)
{
    if (session_is_running(review->session))
        return "running";
    return review_has_work(review) ? "stopped" : "spent";
}

static const char *describe_pending(const struct review *review)
{
    VEC_EACH (const struct pending_ref *, ref, &review->pending_refs) {
        if (!ref->is_contents)
            return " +commits";
    }
    return review->pending_refs.count > 0 || kept_files_have_work(review->session) ? " +other" : "";
}

/* Appends the report, and ends the row. `session` may be NULL. */
static void finish_row(const struct session *session, json_t *report, json_t *reports,
                       struct strvec *cells)
{
    AUTO_FREE char *title = session ? session_title(session) : xstrdup("");

    if (*title)
        json_set_text(report, "title", title);
    json_array_append_new(reports, report);
    vec_push(cells, status_list_headline(title));
}

static void add_row(const struct review *review, json_t *reports, struct strvec *cells)
{
    const struct session *session = review->session;

    vec_push(cells, quote_name(session->name));
    vec_push(cells, xstrdup(state_of(review)));
    vec_push(cells, format_age(session->created.tv_sec));
    vec_push(cells, xasprintf("%zu%s", review_count(review), describe_pending(review)));
    vec_push(cells, xstrdup(size_format(review->changeset->usage.bytes).text));
    vec_push(cells, quote_name(session->project));
    finish_row(session, json_of_session(review), reports, cells);
}

/* `session` is NULL if the one in `dir` cannot even be opened. */
static void add_unavailable(const char *dir, const struct session *session, json_t *reports,
                            struct strvec *cells)
{
    AUTO_FREE char *name = session_name_of_dir(dir);

    vec_push(cells, quote_name(name));
    vec_push(cells, xstrdup("unavailable"));
    vec_push(cells, session ? format_age(session->created.tv_sec) : xstrdup("?"));
    vec_push(cells, xstrdup("?"));
    vec_push(cells, xstrdup("?"));
    vec_push(cells, quote_name(session ? session->project : "?"));
    finish_row(session, json_of_unavailable(dir, session), reports, cells);
}

static void print_table(const struct strvec *rows)
{
    AUTO_OWNED struct strvec cells = {0};

    for (size_t column = 0; column < COLUMNS; column++)
        vec_push(&cells, xstrdup(HEADINGS[column]));
    strvec_push_copies(&cells, rows);
    columns_print(&cells, COLUMNS);
}

/* The sessions that are not listed, although their ignored files take room. */
struct unlisted {
    size_t count;
    uint64_t bytes;
};

static void add_session(const char *dir, bool also_spent, json_t *reports, struct strvec *cells,
                        struct unlisted *unlisted)
{
    AUTO_SESSION struct session *session = NULL;
    AUTO_REVIEW struct review review = {0};
    int r = session_open_listed(dir, &session);

    if (r == -ESTALE)
        return;
    if (r < 0 || review_grouped(session, &review) < 0) {
        add_unavailable(dir, session, reports, cells);
    } else if (also_spent || strcmp(state_of(&review), "spent") != 0) {
        renames_find(&review);
        add_row(&review, reports, cells);
    } else if (review.changes.count > 0) {
        unlisted->count++;
        unlisted->bytes += review.changeset->usage.bytes;
    }
}

static json_t *json_of_trashed(const struct trash_entry *entry, const struct session *session)
{
    json_t *report = json_of_unavailable(entry->session_dir, session);
    json_t *trash = allocated(json_object());

    json_set_text(trash, "kind", trash_kind_name(entry->kind));
    json_set_text(trash, "dir", entry->dir);
    json_set_count(trash, "time", (uint64_t)entry->made);
    json_set_count(trash, "expires", (uint64_t)trash_entry_expiry(entry));
    json_set_count(trash, "changes", entry->changes);
    json_set_count(trash, "bytes", entry->bytes);
    json_object_set_new(report, "trash", trash);
    return report;
}

static void add_trashed(const char *dir, json_t *reports, struct strvec *cells)
{
    static const char *const states[TRASH_KINDS] = {"discarded", "discarded-paths", "displaced",
                                                    "home-only"};
    AUTO_TRASH_ENTRY struct trash_entry entry = NO_TRASH_ENTRY;
    AUTO_SESSION struct session *session = NULL;

    if (trash_entry_open(dir, &entry) < 0)
        return;
    trash_entry_session(&entry, &session);
    vec_push(cells, quote_name(entry.name));
    vec_push(cells, xstrdup(states[entry.kind]));
    vec_push(cells, format_age(entry.made));
    vec_push(cells, xasprintf("%" PRIu64, entry.changes));
    vec_push(cells, xstrdup(size_format(entry.bytes).text));
    vec_push(cells, quote_name(entry.project));
    finish_row(session, json_of_trashed(&entry, session), reports, cells);
}

/* The sessions of the project around `here` come first. Those of each part keep their order. */
static void put_project_first(const char *here, struct strvec *dirs)
{
    AUTO_OWNED struct strvec own = {0};
    AUTO_VEC struct strvec all = *dirs;
    struct log_capture logged_before;

    log_capture_begin(&logged_before);
    sessions_around(here, &own);
    free(log_capture_end(&logged_before));
    *dirs = (struct strvec){0};
    for (int wants_own = 1; wants_own >= 0; wants_own--) {
        VEC_EACH (char *, dir, &all) {
            if (strvec_lists(&own, dir) == wants_own)
                vec_push(dirs, dir);
        }
    }
}

static int list(const struct review_args *args)
{
    AUTO_OWNED struct strvec dirs = {0};
    AUTO_JSON json_t *reports = allocated(json_array());
    AUTO_OWNED struct strvec cells = {0};
    AUTO_OWNED struct strvec unreadable = {0};
    AUTO_OWNED struct strvec trashed = {0};
    struct unlisted unlisted = {0};
    AUTO_FREE char *here = realpath(".", NULL);

    if (here)
        sessions_follow_project(&args->choice, here);
    int r = sessions_by_age(NULL, &dirs, &unreadable);
    if (r < 0)
        return r;
    if (here)
        put_project_first(here, &dirs);
    VEC_EACH (const char *, dir, &dirs)
        add_session(dir, args->all, reports, &cells, &unlisted);
    VEC_EACH (const char *, dir, &unreadable)
        add_unavailable(dir, NULL, reports, &cells);
    if (args->all)
        trash_list(&trashed);
    VEC_EACH (const char *, dir, &trashed)
        add_trashed(dir, reports, &cells);
    if (args->json)
        json_print(reports);
    else if (cells.count > 0)
        print_table(&cells);
    else
        fputs(dirs.count ? "No session holds any work.\n" : "There are no sessions.\n", stderr);
    if (!args->json && unlisted.count > 0 && fflush(stdout) == 0)
        fprintf(stderr,
                "Not listed: %zu session%s with only ignored files (%s); see `gym list --all` and "
                "`gym gc`.\n",
                unlisted.count, plural(unlisted.count), size_format(unlisted.bytes).text);
    return 0;
}

const struct command LIST_COMMAND = {
    .name = "list",
    .summary = "the sessions that hold work",
    .usage =
        "Usage: gym list [--all] [--json]\n"
        "\n"
        "Lists the sessions that are running or hold work, each with its conversation's title.\n"
        "This project's come first, and then the others, the newest first.\n",
    .options = OPTIONS,
    .examples = "  gym list\n"
                "  gym list --all --json | jq -r '.[].name'\n",
    .run = review_command_run,
    .data = &(const struct review_action){list, .session_use = NO_SESSION},
};

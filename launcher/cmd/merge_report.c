#include "cmd/merge_report.h"

#include "lib/alloc.h"
#include "lib/log.h"
#include "lib/path.h"
#include "lib/quote.h"
#include "lib/units.h"
#include "review/changes/conflicts/resolve.h"
#include "review/changes/select.h"
#include "review/ui/status.h"
#include "review/ui/status_list.h"

#include <string.h>

static void print_section(const char *heading, const struct change_vec *changes, bool shorten)
{
    if (changes->count > 0)
        printf("%s:\n", heading);
    status_list_print(stdout, changes, shorten);
}

/* `gym status` searches less far, so the user may have taken such a file for source. */
static void print_sensitive(const struct review *review)
{
    AUTO_VEC struct change_vec members = {0};
    AUTO_VEC struct change_vec taken = {0};

    status_list_of_group(review, GROUP_SENSITIVE, &members);
    VEC_EACH (struct change *, change, &members) {
        if (change->selection == SELECT_MERGE)
            vec_push(&taken, change);
    }
    print_section("Of those, sensitive (tools run them unasked)", &taken, false);
}

static void print_taken(const struct review *review, bool dry_run)
{
    AUTO_FREE char *project = quote_name(review->session->project);
    AUTO_VEC struct change_vec taken = {0};
    AUTO_VEC struct change_vec dropped = {0};

    status_list_of_selection(review, SELECT_MERGE, &taken);
    status_list_of_selection(review, SELECT_TAKE_PROJECT, &dropped);
    if (taken.count > 0)
        printf("%s %zu change%s into %s:\n", dry_run ? "Would merge" : "Merged", taken.count,
               plural(taken.count), project);
    else if (dropped.count == 0)
        puts("Nothing to merge.");
    status_list_print(stdout, &taken, !dry_run);
    print_sensitive(review);
    print_section(dry_run ? "Would drop, for the project's side"
                          : "Dropped, for the project's side",
                  &dropped, false);
}

static void print_unfinished(const struct review *review)
{
    AUTO_VEC struct change_vec partial = {0};
    AUTO_VEC struct change_vec marked = {0};

    VEC_EACH (struct change *, change, &review->changes) {
        const struct merged_text *merged_text =
            change->selection == SELECT_MERGE ? change->merged_text : NULL;
        if (merged_text && merged_text->is_partial)
            vec_push(&partial, change);
        if (merged_text && merged_text->has_markers)
            vec_push(&marked, change);
    }
    print_section("Only in part; the rest stays in the session", &partial, false);
    if (marked.count > 0)
        puts("With conflict markers, for you to edit:");
    VEC_EACH (const struct change *, change, &marked) {
        AUTO_FREE char *name = quote_name(change_project_path(change));
        printf("  %s\n", name);
    }
}

static void print_withheld(const struct review *review)
{
    static const char *const reasons[GROUP_COUNT] = {
        [GROUP_SENSITIVE] = "as sensitive (merge with --sensitive, or by exact path)",
        [GROUP_SOURCE] = "because they cannot land without others that are held back",
        [GROUP_IGNORED] = "as ignored by git (merge with --ignored, or by path)",
    };
    AUTO_VEC struct change_vec cut_short = {0};

    for (enum change_group group = 0; group < GROUP_COUNT; group++) {
        AUTO_VEC struct change_vec members = {0};
        AUTO_VEC struct change_vec withheld = {0};
        status_list_of_group(review, group, &members);
        VEC_EACH (struct change *, change, &members) {
            if (change->selection == SELECT_WITHHELD)
                vec_push(change->touched->is_cut_short ? &cut_short : &withheld, change);
        }
        if (withheld.count > 0)
            printf("Held back %s:\n", reasons[group]);
        status_list_print(stdout, &withheld, false);
    }
    print_section("Held back as cut short (have it written again, or merge it by exact path)",
                  &cut_short, false);
}

/* A directory that holds nothing of the session's to delete has no change of its own. */
static bool parent_was_to_go(const struct review *review, const struct pathspec *paths,
                             const char *path)
{
    AUTO_FREE char *dir = path_dirname(path);
    const struct change *change = change_find(&review->changes, dir);

    return change ? change->selection == SELECT_MERGE
                  : pathspec_includes(paths, dir) && !pathspec_excludes(paths, dir);
}

static void print_left_in_place(const struct review *review, const struct pathspec *paths)
{
    const char *heading = "Left in place, as they are not the session's to delete or move:\n";

    VEC_EACH (const char *, path, &review->kept_paths) {
        if (!parent_was_to_go(review, paths, path))
            continue;
        AUTO_FREE char *name = quote_name(path);
        printf("%s  %s\n", heading, name);
        heading = "";
    }
}

/* With any of `conflicts`, nothing was merged or dropped. */
static void print_json(const struct review *review, const struct change_vec *conflicts,
                       bool dry_run)
{
    static const struct {
        const char *key;
        enum selection selection;
    } lists[] = {
        {"merged", SELECT_MERGE}, {"dropped", SELECT_TAKE_PROJECT}, {"held_back", SELECT_WITHHELD}};
    AUTO_JSON json_t *report = allocated(json_pack("{sb}", "dry_run", dry_run));

    json_add_session_keys(report, review);
    for (size_t i = 0; i < LENGTH(lists); i++) {
        AUTO_VEC struct change_vec changes = {0};
        if (conflicts->count == 0 || lists[i].selection == SELECT_WITHHELD)
            status_list_of_selection(review, lists[i].selection, &changes);
        json_object_set_new(report, lists[i].key, json_of_changes(&changes));
    }
    json_object_set_new(report, "conflicts", json_of_changes(conflicts));
    json_print(report);
}

void merge_report(const struct review_args *args, const struct review *review,
                  const struct pathspec *paths, const struct change_vec *declined)
{
    if (args->json) {
        print_json(review, &(struct change_vec){0}, args->dry_run);
        return;
    }
    print_taken(review, args->dry_run);
    print_unfinished(review);
    print_left_in_place(review, paths);
    print_section("Left in the session", declined, false);
    print_withheld(review);
    status_list_print_pending(stdout, review, true);
}

enum {
    MAX_PATHS = 8 /* in one command */
};

static const struct {
    enum conflict_strategy strategy;
    const char *flag;
    const char *effect;
} STRATEGIES[] = {
    {STRATEGY_PROJECT, "--prefer host", "keep the project's side where they clash"},
    {STRATEGY_SESSION, "--prefer session", "take the session's side where they clash"},
    {STRATEGY_MARKERS, "--markers", "merge with conflict markers, and edit the files afterwards"},
};

static void print_word(const char *word)
{
    AUTO_FREE char *safe = xasprintf("%s%s", *word == '-' ? "./" : "", word);
    AUTO_FREE char *quoted = quote_shell(safe);

    fprintf(stderr, " %s", quoted);
}

/* As a PATH argument has to be spelled in the directory that the command runs in. */
static void print_path(const struct review_args *args, const char *path)
{
    const char *project = args->session->project;
    AUTO_FREE char *full = path_join(project, path);
    AUTO_FREE char *dir = xstrdup(path_is_within(args->dir, project) ? args->dir : project);
    AUTO_BUF struct buf relative = {0};

    while (!path_is_within(full, dir) || strcmp(full, dir) == 0) {
        buf_add_string(&relative, "../");
        *strrchr(dir, '/') = '\0';
    }
    buf_add_string(&relative, full + strlen(dir) + 1);
    AUTO_FREE char *word = xasprintf("%s%s", *relative.data == ':' ? "./" : "", relative.data);
    print_word(word);
}

/* A command gets a line to itself, since not every shell takes a comment behind it. */
static void print_command(const struct review_args *args, const char *name)
{
    AUTO_FREE char *flag = session_flag(args->session);
    AUTO_FREE char *current = realpath(".", NULL);

    fprintf(stderr, "    gym %s %s", name, flag);
    if (current && strcmp(current, args->dir) != 0) {
        fputs(" -C", stderr);
        print_word(args->dir);
    }
}

static void print_merge(const struct review_args *args, const char *flag)
{
    print_command(args, "merge");
    fputs(args->patch ? " -p" : "", stderr);
    fputs(args->ignored ? " --ignored" : "", stderr);
    fputs(args->sensitive ? " --sensitive" : "", stderr);
    fputs(args->no_undo ? " --no-undo" : "", stderr);
    if (flag)
        fprintf(stderr, " %s", flag);
}

static void print_heading(const char *effect, const struct change_vec *changes)
{
    fprintf(stderr, "  To %s", effect);
    if (changes->count > MAX_PATHS)
        fprintf(stderr, " (here the first %d of %zu)", MAX_PATHS, changes->count);
    fputs(":\n", stderr);
}

static void print_paths(const struct review_args *args, const struct change_vec *changes)
{
    for (size_t i = 0; i < changes->count && i < MAX_PATHS; i++)
        print_path(args, changes->items[i]->path);
    fputc('\n', stderr);
}

/* A strategy for all of the conflicts repeats the command. One for some of them names those. */
static void offer_strategy(const struct review_args *args, const struct review *review,
                           const struct change_vec *conflicts, size_t index)
{
    AUTO_VEC struct change_vec helped = {0};

    VEC_EACH (struct change *, change, conflicts) {
        if (resolve_can(review, change, STRATEGIES[index].strategy))
            vec_push(&helped, change);
    }
    if (helped.count == conflicts->count) {
        print_heading(STRATEGIES[index].effect, &(struct change_vec){0});
        print_merge(args, STRATEGIES[index].flag);
        VEC_EACH (const char *, argument, &args->paths)
            print_word(argument);
        fputc('\n', stderr);
    } else if (helped.count > 0) {
        print_heading(STRATEGIES[index].effect, &helped);
        print_merge(args, STRATEGIES[index].flag);
        print_paths(args, &helped);
    }
}

static void offer_paths(const struct review_args *args, const struct change_vec *clean,
                        const struct change_vec *conflicts)
{
    if (clean->count > 0) {
        print_heading("merge other changes now, by path", clean);
        print_merge(args, NULL);
        print_paths(args, clean);
    }
    print_heading("read the session's side, or to drop it", conflicts);
    print_command(args, "diff");
    print_paths(args, conflicts);
    print_command(args, "discard");
    print_paths(args, conflicts);
}

int merge_refuse_conflicts(const struct review_args *args, const struct review *review)
{
    AUTO_VEC struct change_vec taken = {0};
    AUTO_VEC struct change_vec conflicts = {0};
    AUTO_VEC struct change_vec clean = {0};

    status_list_of_selection(review, SELECT_MERGE, &taken);
    VEC_EACH (struct change *, change, &taken)
        vec_push(change_listed_conflict(change) ? &conflicts : &clean, change);
    if (conflicts.count == 0)
        return 0;
    if (args->json)
        print_json(review, &conflicts, args->dry_run);
    fflush(stdout);
    log_error("%zu conflict%s, so nothing was merged:", conflicts.count, plural(conflicts.count));
    status_list_print(stderr, &conflicts, false);
    fputs("Ways on:\n", stderr);
    for (size_t i = 0; i < LENGTH(STRATEGIES); i++) {
        if (STRATEGIES[i].strategy != args->strategy)
            offer_strategy(args, review, &conflicts, i);
    }
    offer_paths(args, &clean, &conflicts);
    return -ECANCELED;
}

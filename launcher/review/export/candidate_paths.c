#include "review/export/candidate_paths.h"

#include "lib/alloc.h"
#include "lib/path.h"
#include "lib/str.h"
#include "review/changes/content.h"
#include "review/changes/vcs/unsaved_work.h"

#include <string.h>

static int compare_to_entry(const void *path, const void *item)
{
    return strcmp(path, (*(struct candidate_path *const *)item)->path);
}

static struct candidate_path *entries_get(const struct candidate_path_vec *entries,
                                          const char *path)
{
    return vec_search(entries, path, compare_to_entry);
}

void candidate_paths_clear(struct candidate_path_vec *entries)
{
    VEC_EACH (struct candidate_path *, entry, entries) {
        free(entry->path);
        free(entry->name);
        free(entry->old.id);
        free(entry->known.id);
    }
    vec_free_items(entries);
}

static void add_changed(const struct repo_export *export, struct strvec *paths)
{
    const struct review *review = export->review;
    struct strvec *cut_short = &export->report->cut_short;

    VEC_EACH (const struct change *, change, &review->changes)
        vec_push(change->touched->is_cut_short ? cut_short : paths, xstrdup(change->path));
    strvec_sort_unique(cut_short);
    VEC_EACH (const struct change *, change, &review->already_merged) {
        if (review_is_own_work(review, change))
            vec_push(paths, xstrdup(change->path));
    }
}

/* Appends pairs of items: ":MODE MODE ID ID STATUS", `ours` first, and a name. */
static int compare_with_head(const struct repo_export *export, const char *ours,
                             struct strvec *records)
{
    const struct git *bench = &export->quarantine.work_git;
    const char *theirs = export->head.id;
    AUTO_BUF struct buf text = {0};

    if (same_id(ours, theirs) || (!ours && !theirs))
        return 0;
    AUTO_FREE char *empty = git_id(bench, WORDS("hash-object", "-t", "tree", "--stdin"));
    int r = git_do(bench, (struct git_call){
                              WORDS("diff-tree", "-r", "-z", ours ?: empty, theirs ?: empty, "--"),
                              .output = &text});
    split_output(&text, '\0', records);
    return r;
}

/* It has the project's bytes again, which the session's HEAD may not have. */
static void add_restored(const struct repo_export *export, const struct strvec *records,
                         struct strvec *paths)
{
    const struct review *review = export->review;

    for (size_t i = 1; i < records->count; i += 2) {
        AUTO_FREE char *path = dest_repo_path_of(&export->dest, records->items[i]);
        if (path && (change_find(&review->already_merged, path) ||
                     change_find(&review->rewritten_same, path)))
            vec_push(paths, TAKE_PTR(path));
    }
}

/* A file that the session has made, committed and deleted leaves no change behind. */
static void add_vanished(const struct repo_export *export, const struct strvec *records,
                         struct strvec *paths)
{
    for (size_t i = 1; i < records->count; i += 2) {
        AUTO_FREE char *path = dest_repo_path_of(&export->dest, records->items[i]);
        if (path && ends_with(records->items[i - 1], " A") && path_is_safe(path) &&
            !S_ISREG(side_mode(export->review->changeset, SIDE_VIEW, path)))
            vec_push(paths, TAKE_PTR(path));
    }
}

static void add_dirs_above(const char *path, const char *last, struct strvec *paths)
{
    for (const char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/')) {
        size_t length = (size_t)(slash - path);
        if (strncmp(path, last, length + 1) != 0)
            vec_push(paths, xstrndup(path, length));
    }
}

static void make_entries(const struct dest_repo *dest, const struct strvec *wanted,
                         struct candidate_path_vec *entries)
{
    AUTO_OWNED struct strvec paths = {0};

    VEC_EACH (const char *, path, wanted) {
        vec_push(&paths, xstrdup(path));
        add_dirs_above(path, path_at > 0 ? wanted->items[path_at - 1] : "", &paths);
    }
    strvec_sort_unique(&paths);
    VEC_EACH (const char *, path, &paths) {
        char *name =
            path_is_safe(path) && !after_store(path) ? dest_repo_name_of(dest, path) : NULL;
        if (!name)
            continue;
        struct candidate_path *entry = xzalloc(sizeof *entry);
        *entry =
            (struct candidate_path){xstrdup(path), name, .only_leads = !strvec_has(wanted, path)};
        vec_push(entries, entry);
    }
}

static int look_up_old(const struct repo_export *export, const struct candidate_path_vec *entries)
{
    AUTO_FREE struct object *objects = xzalloc((entries->count + 1) * sizeof *objects);
    AUTO_VEC struct strvec names = {0};

    VEC_EACH (const struct candidate_path *, entry, entries)
        vec_push(&names, entry->name);
    int r = tree_look_up(&export->quarantine.work_git, export->head.id, &names, objects);
    VEC_EACH (struct candidate_path *, entry, entries)
        entry->old = objects[entry_at];
    return r;
}

static void note_submodules(const struct ref_vec *inner_tips,
                            const struct candidate_path_vec *entries)
{
    VEC_EACH (const struct ref *, tip, inner_tips) {
        struct candidate_path *entry = entries_get(entries, tip->name);
        if (entry && entry->old.mode == MODE_SUBMODULE && !entry->known.mode)
            entry->known = (struct object){MODE_SUBMODULE, xstrdup(tip->id)};
    }
}

int candidate_paths_find(const struct repo_export *export, const struct ref_vec *inner_tips,
                         struct candidate_path_vec *entries)
{
    AUTO_OWNED struct strvec since_project = {0};
    AUTO_OWNED struct strvec since_start = {0};
    AUTO_OWNED struct strvec wanted = {0};
    bool has_one_past = same_id(export->start, export->dest.head);
    int r = compare_with_head(export, export->dest.head, &since_project);

    if (r == 0 && !has_one_past)
        r = compare_with_head(export, export->start, &since_start);
    if (r < 0)
        return r;
    add_changed(export, &wanted);
    add_restored(export, &since_project, &wanted);
    add_restored(export, &since_start, &wanted);
    add_vanished(export, has_one_past ? &since_project : &since_start, &wanted);
    VEC_EACH (const struct ref *, tip, inner_tips)
        vec_push(&wanted, xstrdup(tip->name));
    strvec_sort_unique(&wanted);

    make_entries(&export->dest, &wanted, entries);
    r = look_up_old(export, entries);
    note_submodules(inner_tips, entries);
    return r;
}

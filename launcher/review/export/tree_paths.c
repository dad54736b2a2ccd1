#include "review/export/tree_paths.h"

#include "git/ignore.h"
#include "lib/alloc.h"
#include "lib/path.h"
#include "lib/pattern.h"
#include "review/changes/content.h"
#include "review/changes/vcs/unsaved_work.h"

#include <string.h>

void tree_paths_clear(struct tree_path_vec *entries)
{
    VEC_EACH (struct tree_path *, entry, entries) {
        free(entry->path);
        free(entry->name);
        file_state_clear(&entry->old);
    }
    vec_free_items(entries);
}

/*
 * Adds the paths that the session has committed since `base`, and then taken back in the view,
 * where they are no change. A file that it has made and deleted counts only `with_vanished`.
 */
static int add_taken_back(const struct repo_export *export, const char *base, bool with_vanished,
                          struct strvec *paths)
{
    const struct review *review = export->review;
    const struct git *git = &export->quarantine.work_git;
    const char *head = export->head.id;
    AUTO_RAW_DIFF struct raw_diff diff = {0};

    if (same_id(base, head) || (!base && !head))
        return 0;
    AUTO_FREE char *empty = git_id(git, WORDS("hash-object", "-t", "tree", "--stdin"));
    int r = git_diff(git, WORDS("diff-tree", "-r", "-z", base ?: empty, head ?: empty, "--"), NULL,
                     &diff);
    if (r < 0)
        return r;
    VEC_EACH (const struct raw_change *, edit, &diff.changes) {
        AUTO_FREE char *path = dest_repo_path_of(&export->dest, edit->path);
        if (!path)
            continue;
        bool has_vanished = with_vanished && edit->is_added && path_is_safe(path) &&
                            !S_ISREG(side_mode(review->changeset, SIDE_VIEW, path));
        if (has_vanished || change_find(&review->already_merged, path) ||
            change_find(&review->rewritten_same, path))
            vec_push(paths, TAKE_PTR(path));
    }
    return 0;
}

static void make_entries(const struct dest_repo *dest, const struct strvec *wanted,
                         struct tree_path_vec *entries)
{
    AUTO_OWNED struct strvec paths = {0};

    VEC_EACH (const char *, path, wanted) {
        vec_push(&paths, xstrdup(path));
        /* Most directories above the path are above the last one too, and need no second copy. */
        const char *last = vec_at(wanted, path_at - 1) ?: "";
        AUTO_FREE char *dir = xstrdup(path);
        while (path_pop(dir) && !path_is_within(last, dir))
            vec_push(&paths, xstrdup(dir));
    }
    strvec_sort_unique(&paths);
    VEC_EACH (const char *, path, &paths) {
        char *name =
            path_is_safe(path) && !after_store(path) ? dest_repo_name_of(dest, path) : NULL;
        if (name)
            vec_push(entries, NEW(struct tree_path, xstrdup(path), name,
                                  .is_only_parent = !strvec_has(wanted, path)));
    }
}

int tree_paths_find(const struct repo_export *export, struct tree_path_vec *entries)
{
    AUTO_OWNED struct strvec wanted = {0};
    AUTO_VEC struct strvec names = {0};
    AUTO_VEC struct file_state_vec in_head = {0};
    int r = add_taken_back(export, export->start, true, &wanted);

    if (r < 0)
        return r;
    if (!same_id(export->start, export->dest.head)) {
        r = add_taken_back(export, export->dest.head, false, &wanted);
        if (r < 0)
            return r;
    }
    struct strvec *cut_short = &export->summary->paths[BRANCH_CUT_SHORT];
    VEC_EACH (const struct change *, change, &export->review->changes)
        vec_push(change->touched->is_cut_short ? cut_short : &wanted, xstrdup(change->path));
    strvec_sort_unique(cut_short);
    VEC_EACH (const struct change *, change, &export->review->already_merged) {
        if (review_is_own_work(export->review, change))
            vec_push(&wanted, xstrdup(change->path));
    }
    VEC_EACH (const struct ref *, tip, &export->inner_tips)
        vec_push(&wanted, xstrdup(tip->name));
    strvec_sort_unique(&wanted);
    make_entries(&export->dest, &wanted, entries);
    VEC_EACH (struct tree_path *, entry, entries) {
        vec_push(&names, entry->name);
        vec_push(&in_head, &entry->old);
    }
    return git_look_up(&export->quarantine.work_git, export->head.id, &names, &in_head);
}

/* The rules that keep a path out of the tree. */
struct exclusions {
    const struct repo_export *export;
    struct changeset *changeset;
    struct repository repository;
    struct ignore project_rules;
    struct ignore view_rules;
    struct patterns hide;
    struct patterns hide_key;
    struct patterns show;
    struct tree_path_vec inner_repos; /* those that were met so far */
};

static int read_rules(const struct exclusions *rules, enum side side, const char *path,
                      struct buf *out)
{
    AUTO_FREE char *full = path_join(rules->export->dest.repo_path, path);

    return side_read(rules->changeset, side, full, out);
}

static int read_project_rules(void *rules, const char *path, struct buf *out)
{
    return read_rules(rules, SIDE_PROJECT, path, out);
}

static int read_view_rules(void *rules, const char *path, struct buf *out)
{
    return read_rules(rules, SIDE_VIEW, path, out);
}

static void exclusions_clear(struct exclusions *rules)
{
    ignore_clear(&rules->project_rules);
    ignore_clear(&rules->view_rules);
    repository_clear(&rules->repository);
    patterns_clear(&rules->hide);
    patterns_clear(&rules->hide_key);
    patterns_clear(&rules->show);
    vec_clear(&rules->inner_repos);
}

static bool is_repository(const struct exclusions *rules, const struct tree_path *entry)
{
    AUTO_FREE char *dot_git = path_join(entry->path, ".git");

    if (entry->old.mode)
        return entry->old.mode == MODE_SUBMODULE;
    return side_mode(rules->changeset, SIDE_PROJECT, dot_git) != 0;
}

static bool is_in_inner_repository(const struct exclusions *rules, const char *path)
{
    VEC_EACH (const struct tree_path *, inner, &rules->inner_repos) {
        if (path_is_within(path, inner->path))
            return true;
    }
    return false;
}

static bool is_ignored(struct exclusions *rules, const char *path)
{
    const char *inside = path_beneath(path, rules->export->dest.repo_path);

    return ignore_match(&rules->project_rules, inside, false) > 0 ||
           ignore_match(&rules->view_rules, inside, false) > 0;
}

/* The view shows what the agent has put under a hidden name, but that is a secret all the same. */
static bool is_secret(const struct exclusions *rules, const char *path)
{
    AUTO_BUF struct buf text = {0};

    if (patterns_match(&rules->show, path, false))
        return false;
    if (patterns_match(&rules->hide, path, false))
        return true;
    return patterns_match(&rules->hide_key, path, false) &&
           side_read(rules->changeset, SIDE_VIEW, path, &text) == 0 &&
           memmem(text.data, text.length, "PRIVATE KEY", strlen("PRIVATE KEY"));
}

/* HEAD may have a hidden file: the user can stop tracking one while the session runs. */
static bool is_hidden_from_view(const struct exclusions *rules, const char *path)
{
    const struct touched_path *touched = changeset_find(rules->changeset, path);
    bool is_absent = touched ? changeset_hides(rules->changeset, touched)
                             : !side_mode(rules->changeset, SIDE_VIEW, path);

    return is_absent && side_mode(rules->changeset, SIDE_PROJECT, path);
}

static bool may_commit(struct exclusions *rules, const struct tree_path *entry)
{
    bool is_tracked = entry->old.mode && !S_ISDIR(entry->old.mode);

    if (!is_tracked && (is_ignored(rules, entry->path) || is_secret(rules, entry->path)))
        return false;
    return !is_hidden_from_view(rules, entry->path);
}

void tree_paths_filter(const struct repo_export *export, const struct tree_path_vec *entries,
                       struct tree_path_vec *included)
{
    const struct review *review = export->review;
    AUTO(exclusions_clear) struct exclusions rules = {export, .changeset = review->changeset};

    repository_discover(*export->dest.repo_path ? export->dest.git.dir : review->session->project,
                        &rules.repository);
    ignore_start(&rules.project_rules, read_project_rules, &rules, &rules.repository);
    ignore_start(&rules.view_rules, read_view_rules, &rules, &rules.repository);
    patterns_add_all(&rules.hide, &review->session->patterns[PATTERNS_HIDE]);
    patterns_add_all(&rules.hide_key, &review->session->patterns[PATTERNS_HIDE_KEY]);
    patterns_add_all(&rules.show, &review->session->patterns[PATTERNS_SHOW]);
    VEC_EACH (struct tree_path *, entry, entries) {
        if (is_in_inner_repository(&rules, entry->path))
            continue;
        if (is_repository(&rules, entry))
            vec_push(&rules.inner_repos, entry);
        if (!entry->is_only_parent && may_commit(&rules, entry))
            vec_push(included, entry);
    }
    VEC_EACH (const struct tree_path *, repo, &rules.inner_repos) {
        if (!vec_scan_by(&export->inner_tips, name, repo->path) &&
            change_any_beneath(&review->changes, repo->path))
            vec_push(&export->summary->paths[BRANCH_BRANCHLESS], xstrdup(repo->path));
    }
}

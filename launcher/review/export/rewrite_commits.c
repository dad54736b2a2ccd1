/*
 * `git add -A` in the view takes the user's uncommitted work along. A commit that has done so, and
 * each after it, comes to a branch as a copy without that work. The destination gets two refs for
 * each, which no ordinary push sends: one keeps the original, and the other keeps the copy the same
 * from run to run, whatever the user has edited since.
 */
#include "git/index.h"
#include "git/objects.h"
#include "lib/alloc.h"
#include "lib/log.h"
#include "lib/path.h"
#include "lib/str.h"
#include "review/changes/content.h"
#include "review/changes/vcs/unsaved_work.h"
#include "review/export/omit_users_work.h"

#define TEMP_REF "refs/heads/copy"

/* What a commit does at one path, against its first parent. */
struct commit_edit {
    char *name;
    char *path; /* NULL if it lies outside the project */
    struct file_state state;
};

DEFINE_VEC(commit_edit_vec, struct commit_edit);

struct new_commit {
    struct strvec ids; /* the commit's own, and then its parents' */
    struct commit_edit_vec edits;
};

DEFINE_VEC(new_commit_vec, struct new_commit);

static void commits_clear(struct new_commit_vec *commits)
{
    VEC_EACH (struct new_commit *, commit, commits) {
        VEC_EACH (struct commit_edit *, edit, &commit->edits) {
            free(edit->name);
            free(edit->path);
            file_state_clear(&edit->state);
        }
        vec_free_items(&commit->edits);
        vec_free_items(&commit->ids);
    }
    vec_free_items(commits);
}

const char *copy_of(const struct repo_export *export, const char *id)
{
    if (!id)
        return NULL;
    return refs_find(&export->dest.copies, id) ?: refs_find(&export->new_copies, id) ?: id;
}

/* Appends, parents first, the commits of which the destination has neither original nor copy. */
static int list_commits(const struct repo_export *export, const char *id,
                        struct new_commit_vec *commits)
{
    AUTO_BUF struct buf revisions = {0};
    AUTO_BUF struct buf lines = {0};

    add_git_line(&revisions, "", id);
    add_git_line(&revisions, "^", export->dest.head);
    dest_repo_exclude_refs(&export->dest, NULL, &revisions);
    VEC_EACH (const struct ref *, copy, &export->dest.copies)
        add_git_line(&revisions, "^", copy->name);
    VEC_EACH (const struct ref *, copy, &export->new_copies)
        add_git_line(&revisions, "^", copy->name);
    int r = git_do(
        &export->quarantine.work_git,
        WORDS("rev-list", "--topo-order", "--reverse", "--parents", "--ignore-missing", "--stdin"),
        &revisions, &lines);
    for (char *rest = lines.data, *line; (line = strsep(&rest, "\n")) && *line;) {
        struct new_commit *commit = xzalloc(sizeof *commit);
        split_output(&(struct buf){.data = line, .length = strlen(line)}, ' ', &commit->ids);
        vec_push(commits, commit);
    }
    return r;
}

/* Fills in each commit's edits, and appends the paths of them all, sorted. */
static int read_edits(const struct repo_export *export, const struct new_commit_vec *commits,
                      struct strvec *paths)
{
    AUTO_BUF struct buf pairs = {0};
    AUTO_RAW_DIFF struct raw_diff diff = {0};

    VEC_EACH (const struct new_commit *, commit, commits) {
        const char *parent = vec_at(&commit->ids, 1);
        buf_printf(&pairs, "%s%s%s\n", commit->ids.items[0], parent ? " " : "", parent ?: "");
    }
    int r =
        git_diff(&export->quarantine.work_git,
                 WORDS("diff-tree", "--stdin", "-r", "--root", "--always", "-z"), &pairs, &diff);
    if (r < 0)
        return r;
    VEC_EACH (const struct raw_change *, raw, &diff.changes) {
        struct new_commit *commit = vec_at(commits, raw->commits_before - 1);
        if (!commit)
            continue;
        char *path = dest_repo_path_of(&export->dest, raw->path);
        vec_push(&commit->edits, NEW(struct commit_edit, xstrdup(raw->path), path,
                                     {raw->mode, .id = raw->mode ? xstrdup(raw->id) : NULL}));
        if (path && path_is_safe(path))
            vec_push(paths, xstrdup(path));
    }
    strvec_sort_unique(paths);
    return 0;
}

static const struct dirty_file *dirty_file_of(const struct dirty_file_vec *found,
                                              const struct commit_edit *edit)
{
    return edit->path && edit->state.mode != MODE_SUBMODULE ? vec_find_by(found, path, edit->path)
                                                            : NULL;
}

/* Appends a commit's message and its other headers, less a signature, which would not hold. */
static void add_rest(const struct buf *original, struct buf *text)
{
    const char *end = original->data + original->length;
    bool is_kept = true;
    const char *line = original->data;

    while (line < end && *line != '\n') {
        const char *next = memchr(line, '\n', (size_t)(end - line)) ?: end - 1;
        if (*line != ' ')
            is_kept = !starts_with(line, "tree ") && !starts_with(line, "parent ") &&
                      !starts_with(line, "gpgsig") && !starts_with(line, "mergetag ");
        if (is_kept)
            buf_add(text, line, (size_t)(next + 1 - line));
        line = next + 1;
    }
    buf_add(text, line, (size_t)(end - line));
}

/* `commands` make fast-import build the copy's tree. */
static int write_copy(struct repo_export *export, const struct new_commit *commit,
                      const struct buf *commands)
{
    const struct git *git = &export->quarantine.work_git;
    const char *id = commit->ids.items[0];
    AUTO_BUF struct buf original = {0};
    AUTO_BUF struct buf text = {0};
    AUTO_FREE char *copy = NULL;
    int r = git_do(git, WORDS("fast-import", "--quiet", "--force"), commands, NULL);

    if (r < 0)
        return r;
    AUTO_FREE char *tree = quarantine_peel(&export->quarantine, TEMP_REF, "tree");
    if (!tree)
        return fail(-EIO, "git has made no tree for the copy of a commit");
    r = git_do(git, WORDS("cat-file", "commit", id), NULL, &original);
    if (r < 0)
        return r;
    add_git_line(&text, "tree ", tree);
    for (size_t i = 1; i < commit->ids.count; i++)
        add_git_line(&text, "parent ", copy_of(export, commit->ids.items[i]));
    add_rest(&original, &text);
    r = git_make(git, WORDS("hash-object", "-t", "commit", "-w", "--stdin"), &text,
                 "copy of a commit", &copy);
    if (r < 0)
        return r;
    /* `id` came from the quarantine, and becomes the name of a ref. */
    if (!is_object_id(id))
        return fail(-EIO, "git has made no copy of a commit");
    refs_add(&export->new_copies, id, copy);
    vec_sort_by(&export->new_copies, name);
    return 0;
}

static int copy_if_needed(struct repo_export *export, const struct dirty_file_vec *found,
                          const struct new_commit *commit)
{
    AUTO_BUF struct buf commands = {0};
    AUTO_BUF struct buf additions = {
        0}; /* a deletion must come before its name becomes a directory */
    bool differs = false;
    AUTO_VEC struct file_state_vec states = {0};

    VEC_EACH (struct commit_edit *, edit, &commit->edits) {
        if (dirty_file_of(found, edit))
            vec_push(&states, &edit->state);
    }
    /* The user may have left a commit of their own behind, by a rebase. */
    if (states.count > 0 && !quarantine_session_wrote(&export->quarantine, commit->ids.items[0]))
        return 0;
    int r = git_load(&export->quarantine.work_git, &states, MAX_TEXT_SIZE);
    if (r < 0)
        return r;
    buf_add_string(&commands, FAST_IMPORT_COMMIT(TEMP_REF));
    add_git_line(&commands, "from ", copy_of(export, vec_at(&commit->ids, 1)));
    VEC_EACH (struct commit_edit *, edit, &commit->edits) {
        const struct dirty_file *dirty = dirty_file_of(found, edit);
        AUTO_FILE_STATE struct file_state own = {0};
        enum omission result =
            dirty ? omit_users_work(dirty, &edit->state, &own) : OMISSION_NEEDLESS;
        const struct file_state *state = result == OMISSION_DONE ? &own : &edit->state;
        buf_clear(&edit->state.bytes);
        if (result != OMISSION_FAILED)
            file_state_put(state->mode ? &additions : &commands, edit->name, state);
        if (result == OMISSION_NEEDLESS)
            continue;
        differs = true;
        vec_push(result == OMISSION_DONE ? &export->summary->paths[BRANCH_REWRITTEN]
                                         : &export->summary->paths[BRANCH_INSEPARABLE],
                 xstrdup(edit->path));
    }
    buf_add(&commands, additions.data, additions.length);
    VEC_EACH (const char *, id, &commit->ids)
        differs |= copy_of(export, id) != id;
    return differs ? write_copy(export, commit, &commands) : 0;
}

int rewrite_history(struct repo_export *export, const char *id)
{
    AUTO(commits_clear) struct new_commit_vec commits = {0};
    AUTO_DIRTY_FILES struct dirty_file_vec found = {0};
    AUTO_OWNED struct strvec paths = {0};

    if (!export->quarantine.has_session_objects)
        return 0;
    int r = list_commits(export, id, &commits);
    if (r < 0 || commits.count == 0)
        return r;
    r = read_edits(export, &commits, &paths);
    if (r < 0)
        return r;
    r = dirty_files_find(export, &paths, &found);
    for (size_t i = 0; r == 0 && i < commits.count; i++)
        r = copy_if_needed(export, &found, commits.items[i]);
    return r;
}

/*
 * The id under which the user has this commit, or NULL. `answer` says whether the session wrote the
 * commit. One that it wrote is the user's too, once they have merged its copy.
 */
static const char *as_users(const struct repo_export *export, const char *answer, const char *id)
{
    const char *copy = copy_of(export, id);

    if (ends_with(answer, " missing"))
        return id;
    return copy != id && git_is_ancestor(&export->quarantine.work_git, copy, export->dest.head)
               ? copy
               : NULL;
}

/* The user's newest commit in the history of the session's HEAD, or NULL. */
static char *find_start(const struct repo_export *export)
{
    const struct git *git = &export->quarantine.work_git;
    AUTO_BUF struct buf revisions = {0};
    AUTO_BUF struct buf ids = {0};
    AUTO_BUF struct buf answers = {0};
    AUTO_OWNED struct strvec lines = {0};
    AUTO_BUF struct buf newest = {0};

    add_git_line(&revisions, "", export->head.id);
    add_git_line(&revisions, "^", export->dest.head);
    dest_repo_exclude_refs(&export->dest, GYM_HEADS, &revisions);
    git_test(git, WORDS("rev-list", "--topo-order", "--boundary", "--stdin"), &revisions, &ids);
    if (ids.length == 0)
        return xstrdup(export->head.id);
    git_test(&export->quarantine.session_git, WORDS("cat-file", "--batch-check=known"), &ids,
             &answers);
    split_output(&ids, '\n', &lines);
    buf_clear(&revisions);
    char *rest = answers.data;
    VEC_EACH (const char *, line, &lines) {
        const char *start = *line == '-' ? NULL : as_users(export, strsep(&rest, "\n") ?: "", line);
        if (start)
            return xstrdup(start);
        add_git_line(&revisions, "", *line == '-' ? line + 1 : NULL);
    }
    if (revisions.length > 0)
        git_test(git, WORDS("rev-list", "-1", "--topo-order", "--stdin"), &revisions, &newest);
    return newest.length > 0 ? xstrndup(newest.data, strcspn(newest.data, "\n")) : NULL;
}

int rewrite_head(struct repo_export *export)
{
    AUTO_FREE char *head = export->head.id ? xstrdup(export->head.id) : NULL;

    if (!head)
        return 0;
    export->start = same_id(head, export->dest.head) ? xstrdup(head) : find_start(export);
    int r = rewrite_history(export, head);
    free(export->head.id);
    export->head.id = xstrdup(copy_of(export, head));
    return r;
}

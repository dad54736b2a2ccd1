#include "review/export/commit_copies.h"

#include "git/index.h"
#include "lib/alloc.h"
#include "lib/log.h"
#include "lib/path.h"
#include "lib/str.h"
#include "review/changes/vcs/unsaved_work.h"
#include "review/export/separate_edits.h"

#define DRAFT "refs/heads/copy"

/* What a commit does at one path, against its first parent. */
struct edit_record {
    char *name;
    char *path; /* NULL if it lies outside the project */
    struct file_state state;
};

DEFINE_VEC(edit_record_vec, struct edit_record);

struct commit {
    struct strvec ids; /* its own, and then its parents' */
    struct edit_record_vec records;
};

DEFINE_VEC(commit_vec, struct commit);

static void commits_clear(struct commit_vec *commits)
{
    VEC_EACH (struct commit *, commit, commits) {
        VEC_EACH (struct edit_record *, record, &commit->records) {
            free(record->name);
            free(record->path);
            file_state_clear(&record->state);
        }
        vec_free_items(&commit->records);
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

/* Parents first. One that the destination has, or has a copy of, is settled. */
static int list_commits(const struct repo_export *export, const char *id,
                        struct commit_vec *commits)
{
    AUTO_BUF struct buf revisions = {0};
    AUTO_BUF struct buf text = {0};
    AUTO_OWNED struct strvec lines = {0};

    add_revision(&revisions, "", id);
    add_revision(&revisions, "^", export->dest.head);
    dest_repo_exclude_refs(&export->dest, NULL, &revisions);
    VEC_EACH (const struct ref *, copy, &export->dest.copies)
        add_revision(&revisions, "^", copy->name);
    VEC_EACH (const struct ref *, copy, &export->new_copies)
        add_revision(&revisions, "^", copy->name);
    int r = git_do(&export->quarantine.work_git,
                   (struct git_call){WORDS("rev-list", "--topo-order", "--reverse", "--parents",
                                           "--ignore-missing", "--stdin"),
                                     &revisions, .output = &text});
    split_output(&text, '\n', &lines);
    VEC_EACH (char *, line, &lines) {
        struct commit *commit = xzalloc(sizeof *commit);
        split_output(&(struct buf){.data = line, .length = strlen(line)}, ' ', &commit->ids);
        vec_push(commits, commit);
    }
    return r;
}

/* ":MODE MODE ID ID STATUS" */
static void add_record(const struct dest_repo *dest, char *facts, const char *name,
                       struct commit *commit)
{
    struct edit_record *record = xzalloc(sizeof *record);

    strsep(&facts, " ");
    record->state.mode = (mode_t)strtoul(strsep(&facts, " ") ?: "", NULL, 8);
    strsep(&facts, " ");
    record->state.id = record->state.mode ? xstrdup(strsep(&facts, " ") ?: "") : NULL;
    record->name = xstrdup(name);
    record->path = dest_repo_path_of(dest, name);
    vec_push(&commit->records, record);
}

static int read_records(const struct repo_export *export, const struct commit_vec *commits,
                        struct strvec *paths)
{
    AUTO_BUF struct buf pairs = {0};
    AUTO_BUF struct buf text = {0};
    AUTO_OWNED struct strvec fields = {0};
    size_t begun = 0;

    VEC_EACH (const struct commit *, commit, commits) {
        buf_add_string(&pairs, commit->ids.items[0]);
        add_revision(&pairs, commit->ids.count > 1 ? " " : "", vec_at(&commit->ids, 1) ?: "");
    }
    int r =
        git_do(&export->quarantine.work_git,
               (struct git_call){WORDS("diff-tree", "--stdin", "-r", "--root", "--always", "-z"),
                                 &pairs, .output = &text});
    split_output(&text, '\0', &fields);
    for (size_t i = 0; i < fields.count; i++) {
        char *field = fields.items[i];
        if (*field != ':')
            begun++;
        else if (begun > 0 && begun <= commits->count && ++i < fields.count)
            add_record(&export->dest, field, fields.items[i], commits->items[begun - 1]);
    }
    VEC_EACH (const struct commit *, commit, commits) {
        VEC_EACH (const struct edit_record *, record, &commit->records) {
            if (record->path && path_is_safe(record->path))
                vec_push(paths, xstrdup(record->path));
        }
    }
    strvec_sort_unique(paths);
    return r;
}

static const struct uncommitted *work_in(const struct uncommitted_vec *found,
                                         const struct edit_record *record)
{
    return record->path && record->state.mode != MODE_SUBMODULE
               ? uncommitted_at(found, record->path)
               : NULL;
}

/* For fast-import, which must hear of a deletion before the same name becomes a directory. */
struct commands {
    struct buf deletions;
    struct buf others;
    bool differ; /* from the commit's own edits */
};

static void commands_clear(struct commands *commands)
{
    buf_clear(&commands->deletions);
    buf_clear(&commands->others);
}

static void put_record(const struct repo_export *export, const struct uncommitted *work,
                       struct edit_record *record, struct commands *commands)
{
    AUTO_FILE_STATE struct file_state own = {0};
    enum separation result = work ? separate(work, &record->state, &own) : SEPARATION_NEEDLESS;
    const struct file_state *state = result == SEPARATION_DONE ? &own : &record->state;

    buf_clear(&record->state.bytes);
    if (result != SEPARATION_FAILED)
        put_file_state(state->mode ? &commands->others : &commands->deletions, record->name, state);
    if (result == SEPARATION_NEEDLESS)
        return;
    commands->differ = true;
    vec_push(result == SEPARATION_DONE ? &export->report->swept : &export->report->mixed,
             xstrdup(record->path));
}

static int write_tree(const struct repo_export *export, const char *parent,
                      const struct commands *commands, char **tree)
{
    AUTO_BUF struct buf input = {0};

    buf_add_string(&input, "commit " DRAFT "\ncommitter gym <> 0 +0000\ndata 0\n");
    add_revision(&input, "from ", parent);
    buf_add_string(&input, commands->deletions.data ?: "");
    buf_add(&input, commands->others.data ?: "", commands->others.length);
    int r = git_do(&export->quarantine.work_git,
                   (struct git_call){WORDS("fast-import", "--quiet", "--force"), .input = &input});
    if (r < 0)
        return r;
    *tree = quarantine_peel(&export->quarantine, DRAFT, "tree");
    return *tree ? 0 : fail(-EIO, "git has made no tree for the copy of a commit");
}

/* Its other headers and its message stay, but for a signature, which would no longer hold. */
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

static int write_copy(struct repo_export *export, const struct commit *commit,
                      const struct commands *commands)
{
    const struct git *bench = &export->quarantine.work_git;
    const char *id = commit->ids.items[0];
    AUTO_FREE char *tree = NULL;
    AUTO_BUF struct buf original = {0};
    AUTO_BUF struct buf text = {0};
    AUTO_BUF struct buf copy = {0};
    int r = write_tree(export, copy_of(export, vec_at(&commit->ids, 1)), commands, &tree);

    if (r == 0)
        r = git_do(bench, (struct git_call){WORDS("cat-file", "commit", id), .output = &original});
    if (r < 0)
        return r;
    add_revision(&text, "tree ", tree);
    for (size_t i = 1; i < commit->ids.count; i++)
        add_revision(&text, "parent ", copy_of(export, commit->ids.items[i]));
    add_rest(&original, &text);
    r = git_do(bench, (struct git_call){WORDS("hash-object", "-t", "commit", "-w", "--stdin"),
                                        &text, .output = &copy});
    if (r < 0)
        return r;
    copy.data[strcspn(copy.data, "\n")] = '\0';
    if (!is_object_id(id) || !is_object_id(copy.data))
        return fail(-EIO, "git has made no copy of a commit");
    refs_add(&export->new_copies, id, copy.data);
    refs_sort(&export->new_copies);
    return 0;
}

static int copy_if_needed(struct repo_export *export, const struct uncommitted_vec *found,
                          const struct commit *commit)
{
    AUTO(commands_clear) struct commands commands = {0};
    AUTO_VEC struct file_state_vec states = {0};

    VEC_EACH (struct edit_record *, record, &commit->records) {
        if (work_in(found, record))
            vec_push(&states, &record->state);
    }
    /* The user may have left a commit of their own behind, by a rebase. */
    if (states.count > 0 && !quarantine_session_wrote(&export->quarantine, commit->ids.items[0]))
        return 0;
    int r = file_states_load(export, &states);
    if (r < 0)
        return r;
    VEC_EACH (struct edit_record *, record, &commit->records)
        put_record(export, work_in(found, record), record, &commands);
    VEC_EACH (const char *, id, &commit->ids)
        commands.differ |= copy_of(export, id) != id;
    return commands.differ ? write_copy(export, commit, &commands) : 0;
}

int copies_make(struct repo_export *export, const char *id)
{
    AUTO(commits_clear) struct commit_vec commits = {0};
    AUTO_UNCOMMITTED struct uncommitted_vec found = {0};
    AUTO_OWNED struct strvec paths = {0};

    if (!id || !export->quarantine.store.has_session_objects)
        return 0;
    int r = list_commits(export, id, &commits);
    if (r == 0 && commits.count > 0)
        r = read_records(export, &commits, &paths);
    if (r == 0)
        r = uncommitted_find(export, &paths, &found);
    for (size_t i = 0; r == 0 && i < commits.count; i++)
        r = copy_if_needed(export, &found, commits.items[i]);
    return r;
}

/* A commit of the session's is the user's too, once they have merged it or its copy. */
static const char *as_users(const struct repo_export *export, const char *answer, const char *id)
{
    const char *copy = copy_of(export, id);

    if (ends_with(answer, " missing"))
        return id;
    return copy != id && git_is_ancestor(&export->quarantine.work_git, copy, export->dest.head)
               ? copy
               : NULL;
}

static char *find_start(const struct repo_export *export)
{
    const struct git *bench = &export->quarantine.work_git;
    AUTO_BUF struct buf revisions = {0};
    AUTO_BUF struct buf ids = {0};
    AUTO_BUF struct buf answers = {0};
    AUTO_OWNED struct strvec lines = {0};
    AUTO_BUF struct buf newest = {0};

    add_revision(&revisions, "", export->head.id);
    add_revision(&revisions, "^", export->dest.head);
    dest_repo_exclude_refs(&export->dest, GYM_HEADS, &revisions);
    git_test(bench, (struct git_call){WORDS("rev-list", "--topo-order", "--boundary", "--stdin"),
                                      &revisions, .output = &ids});
    if (ids.length == 0)
        return xstrdup(export->head.id);
    git_test(&export->quarantine.session_git,
             (struct git_call){WORDS("cat-file", "--batch-check=known"), &ids, .output = &answers});
    split_output(&ids, '\n', &lines);
    buf_clear(&revisions);
    char *rest = answers.data;
    VEC_EACH (const char *, line, &lines) {
        const char *start = *line == '-' ? NULL : as_users(export, strsep(&rest, "\n") ?: "", line);
        if (start)
            return xstrdup(start);
        add_revision(&revisions, "", *line == '-' ? line + 1 : NULL);
    }
    if (revisions.length > 0)
        git_test(bench, (struct git_call){WORDS("rev-list", "-1", "--topo-order", "--stdin"),
                                          &revisions, .output = &newest});
    return newest.length > 0 ? xstrndup(newest.data, strcspn(newest.data, "\n")) : NULL;
}

int copies_begin(struct repo_export *export)
{
    AUTO_FREE char *head = export->head.id ? xstrdup(export->head.id) : NULL;

    if (!head)
        return 0;
    export->start = same_id(head, export->dest.head) ? xstrdup(head) : find_start(export);
    int r = copies_make(export, head);
    free(export->head.id);
    export->head.id = xstrdup(copy_of(export, head));
    return r;
}

/*
 * Finds the commits and stashes that only the session holds. Its refs are read as plain, untrusted
 * files, and the project's repositories are asked whether they have what the refs point at. A
 * commit that the session made must also be on a ref there, or `git gc` would take it.
 */
#include "review/changes/vcs/store_work.h"

#include "git/git_cmd.h"
#include "git/objects.h"
#include "git/reftable.h"
#include "lib/alloc.h"
#include "lib/log.h"
#include "lib/path.h"
#include "lib/process.h"
#include "lib/str.h"
#include "review/changes/content.h"
#include "session/session_dir.h"

#include <fcntl.h>
#include <string.h>
#include <sys/param.h>

struct pending_ref *pending_ref_new(const char *git_dir, const char *name, const char *id)
{
    return NEW(struct pending_ref, xstrdup(git_dir), xstrdup(name), .id = xstrdup(id));
}

struct pending_ref *pending_contents_new(const char *git_dir, const char *name, const char *id)
{
    return NEW(struct pending_ref, xstrdup(git_dir), xstrdup(name), xstrdup(id),
               .is_contents = true);
}

char *pending_file_path(const struct pending_ref *file)
{
    return path_join(file->git_dir, file->name);
}

void pending_ref_free(struct pending_ref *ref)
{
    free(ref->git_dir);
    free(ref->name);
    free(ref->id);
    free(ref);
}

void pending_refs_clear(struct pending_ref_vec *refs)
{
    VEC_EACH (struct pending_ref *, ref, refs)
        pending_ref_free(ref);
    vec_clear(refs);
}

const char *find_autostash(const char *path)
{
    static const char *const names[] = {"/rebase-merge/autostash", "/rebase-apply/autostash",
                                        "/MERGE_AUTOSTASH"};

    for (size_t i = 0; i < LENGTH(names); i++) {
        if (ends_with(path, names[i]))
            return path + strlen(path) - strlen(names[i]);
    }
    return NULL;
}

/*
 * Returns the "/worktrees/NAME/..." that ends a path in a git directory, or NULL. A linked work
 * tree's submodules lie there too, but do not count: they are repositories of their own.
 */
static const char *find_linked_part(const char *inside)
{
    for (const char *part = inside; (part = strstr(part, "/worktrees/")); part++) {
        if (!starts_with(strchrnul(part + strlen("/worktrees/"), '/'), "/modules/"))
            return part;
    }
    return NULL;
}

/* A line is "ID" in a loose ref, "ID NAME" in packed-refs, and "OLD ID ..." in the stash's log. */
static void parse_ref_line(const char *git_dir, const char *file, char *line,
                           struct pending_ref_vec *refs)
{
    const char *first = strsep(&line, " \t\r");
    const char *second = strsep(&line, " \t\r");

    if (!is_object_id(first))
        return;
    if (strcmp(file, "logs/refs/stash") == 0 && is_object_id(second))
        vec_push(refs, pending_ref_new(git_dir, "refs/stash", second));
    else if (strcmp(file, "packed-refs") == 0 && second)
        vec_push(refs, pending_ref_new(git_dir, second, first));
    else
        vec_push(refs, pending_ref_new(git_dir, file, first));
}

static int compare_refs(const void *a, const void *b)
{
    const struct pending_ref *left = *(struct pending_ref *const *)a;
    const struct pending_ref *right = *(struct pending_ref *const *)b;

    return strcmp(left->name, right->name) ?: strcmp(left->id, right->id);
}

bool session_wrote_object(const struct changeset *changeset, const char *git_dir, const char *id)
{
    AUTO_FREE char *name = xasprintf("objects/%.2s/%s", id, id + strnlen(id, 2));
    AUTO_FREE char *path = path_join(git_dir, name);
    const struct touched_path *touched = changeset_find(changeset, path);

    return touched && S_ISREG(touched->now.st_mode) && !touched->data_in_lower;
}

/*
 * Appends, sorted and uncopied, the ids of the refs whose commits the project lacks, or has only
 * from the session and on no ref. An unreadable repository has none.
 */
static void list_unsafe(const struct store_work *work, const char *git_dir,
                        const struct pending_ref_vec *refs, struct strvec *unsafe)
{
    const char *inside = path_relative(work->dir, work->store->prefix);
    AUTO_VEC struct strvec ids = {0};
    AUTO_VEC struct strvec own_ids = {0};
    AUTO_BUF struct buf lines = {0};
    AUTO_BUF struct buf unreachable = {0};

    VEC_EACH (const struct pending_ref *, ref, refs)
        vec_push(&ids, ref->id);
    git_list_lacking(git_dir, &ids, unsafe);
    strvec_sort(unsafe);
    VEC_EACH (char *, id, &ids) {
        if (!strvec_has(unsafe, id) && session_wrote_object(work->store->changeset, inside, id)) {
            vec_push(&own_ids, id);
            buf_add_line(&lines, id);
        }
    }
    const struct git_cmd cmd = {"/", git_dir, WORDS("rev-list", "--stdin", "--not", "--all"),
                                &lines, .without_index = true};
    bool failed = own_ids.count > 0 && git_capture(&cmd, &unreachable) != 0;
    VEC_EACH (char *, id, &own_ids) {
        if (failed || strstr(unreachable.data ?: "", id))
            vec_push(unsafe, id);
    }
    strvec_sort(unsafe);
}

/* A branch or a tag on one of the project's own commits brings nothing but its name. */
static bool is_only_a_name(const struct store_work *work, const struct pending_ref *ref)
{
    return starts_with(ref->name, "refs/") && strcmp(ref->name, "refs/stash") != 0 &&
           !strvec_has(&work->objects, ref->id);
}

/* Appends the names of the project's refs, sorted, as pointers into `text`. */
static void list_ref_names(const char *git_dir, struct buf *text, struct strvec *names)
{
    git_ask("/", git_dir, WORDS("for-each-ref", "--format=%(refname)"), NULL, text);
    for (char *rest = text->data; rest;)
        vec_push(names, strsep(&rest, "\n"));
    strvec_sort(names);
}

/*
 * Appends copies of the refs that the project lacks to `pending`. Returns whether it lacks the
 * commit of any, and not only its name.
 */
static bool add_lacking(const struct store_work *work, struct pending_ref_vec *refs,
                        struct pending_ref_vec *pending)
{
    AUTO_FREE char *git_dir = refs->count > 0 ? store_work_project_dir(work) : NULL;
    AUTO_VEC struct strvec unsafe = {0};
    AUTO_VEC struct strvec names = {0};
    AUTO_BUF struct buf text = {0};

    vec_sort(refs, compare_refs);
    list_unsafe(work, git_dir, refs, &unsafe);
    VEC_EACH (struct pending_ref *, ref, refs) {
        if (ref_at > 0 && compare_refs(&ref, refs->items + ref_at - 1) == 0)
            continue;
        if (strvec_has(&unsafe, ref->id)) {
            vec_push(pending, pending_ref_new(ref->git_dir, ref->name, ref->id));
        } else if (is_only_a_name(work, ref)) {
            if (names.count == 0)
                list_ref_names(git_dir, &text, &names);
            if (!strvec_has(&names, ref->name))
                vec_push(pending, pending_contents_new(ref->git_dir, ref->name, ref->id));
        }
    }
    return unsafe.count > 0;
}

/* The project's tables, which the session began with, end at this transaction. */
static uint64_t last_update_of_project(const struct changeset *changeset, const char *git_dir)
{
    AUTO_FREE char *dir = path_join(git_dir, REFTABLE_DIR);
    uint64_t last = 0;

    VEC_EACH (const struct touched_path *, touched, &changeset->touched_paths) {
        const char *name = touched->base.mode ? path_beneath(touched->path, dir) : NULL;
        if (name)
            last = MAX(last, reftable_last_update(name));
    }
    return last;
}

/* Returns the git directory whose REFTABLE_LIST is at `path`, for the caller to free. */
static char *dir_of_reftable_list(const char *path)
{
    AUTO_FREE char *tables = path_dirname(path);

    return path_dirname(tables);
}

/* Appends the refs that the session has set, and the stashes. `list` is a REFTABLE_LIST. */
static int read_reftable_refs(const struct store_work *work, const struct store_file *list,
                              struct pending_ref_vec *refs)
{
    struct changeset *changeset = work->store->changeset;
    AUTO_FREE char *git_dir = dir_of_reftable_list(list->touched->path);
    AUTO_FREE char *linked = dir_of_reftable_list(list->name);
    AUTO_REFTABLE struct reftable table = {0};
    int r = reftable_read(side_read_view, changeset, git_dir, REFTABLE_REFS_AND_LOGS, &table);
    uint64_t projects_last = last_update_of_project(changeset, git_dir);

    VEC_EACH (const struct reftable_record *, ref, &table.refs) {
        AUTO_FREE char *name = path_join(linked, ref->name);
        bool holds_work = starts_with(ref->name, "refs/") || strcmp(ref->name, "HEAD") == 0 ||
                          strcmp(ref->name, "MERGE_AUTOSTASH") == 0;
        if (holds_work && ref->id && ref->update_index > projects_last)
            vec_push(refs, pending_ref_new(work->dir, name, ref->id));
    }
    VEC_EACH (const struct reftable_record *, entry, &table.logs) {
        if (strcmp(entry->name, "refs/stash") == 0 && entry->id[strspn(entry->id, "0")])
            vec_push(refs, pending_ref_new(work->dir, entry->name, entry->id));
    }
    return r;
}

bool pending_refs_add(const struct store_work *work, struct pending_ref_vec *pending)
{
    static const char *const names[] = {"HEAD", "packed-refs", "logs/refs/stash"};
    AUTO_PENDING_REFS struct pending_ref_vec refs = {0};

    VEC_EACH (const struct store_file *, file, &work->files) {
        AUTO_BUF struct buf text = {0};
        if (strcmp(file->own_name, REFTABLE_LIST) == 0 && read_reftable_refs(work, file, &refs) < 0)
            vec_push(pending, pending_contents_new(work->dir, file->name, ""));
        bool holds_refs = IS_ONE_OF(file->own_name, names) ||
                          starts_with(file->own_name, "refs/") ||
                          find_autostash(file->touched->path);
        if (!holds_refs ||
            side_read(work->store->changeset, SIDE_VIEW, file->touched->path, &text) < 0)
            continue;
        for (char *rest = text.data; rest;)
            parse_ref_line(work->dir, file->name, strsep(&rest, "\n"), &refs);
    }
    return add_lacking(work, &refs, pending);
}

bool pending_refs_add_dangling(const struct store_work *work,
                               const struct pending_ref_vec *dangling,
                               struct pending_ref_vec *pending)
{
    AUTO_VEC struct pending_ref_vec own = {0};

    VEC_EACH (struct pending_ref *, ref, dangling) {
        if (strcmp(ref->git_dir, work->dir) == 0 && strvec_has(&work->objects, ref->id))
            vec_push(&own, ref);
    }
    return add_lacking(work, &own, pending);
}

/* Whether a reflog's move builds on the commit that HEAD leaves, or puts its work in its place. */
static bool carries_work_on(const char *move)
{
    static const char *const commands[] = {"commit", "merge",  "pull",       "rebase",
                                           "am:",    "revert", "cherry-pick"};

    for (size_t i = 0; move && i < LENGTH(commands); i++) {
        if (starts_with(move, commands[i]))
            return true;
    }
    return false;
}

static void add_dangling(const char *git_dir, const char *id, struct pending_ref_vec *dangling)
{
    if (is_object_id(id) && id[strspn(id, "0")])
        vec_push(dangling, pending_ref_new(git_dir, "logs/HEAD", id));
}

/* Each line is "OLD NEW WHO WHEN\tMOVE". Some moves have none, such as `git switch --orphan`. */
static void read_reflog_lines(const char *git_dir, char *text, struct pending_ref_vec *dangling)
{
    const char *head = NULL;

    for (char *line; (line = strsep(&text, "\n"));) {
        const char *old = strsep(&line, " ");
        const char *new = strsep(&line, " ");
        strsep(&line, "\t");
        if (head && strcmp(head, old) != 0)
            add_dangling(git_dir, head, dangling);
        if (new && !carries_work_on(line))
            add_dangling(git_dir, old, dangling);
        head = new;
    }
}

/* Appends the log of HEAD that is in the view's file at `path`, or in the tables that it lists. */
static void read_head_log(struct changeset *changeset, const char *path, struct buf *log)
{
    AUTO_REFTABLE struct reftable table = {0};

    if (!ends_with(path, REFTABLE_LIST)) {
        side_read(changeset, SIDE_VIEW, path, log);
        return;
    }
    AUTO_FREE char *git_dir = dir_of_reftable_list(path);
    reftable_read(side_read_view, changeset, git_dir, REFTABLE_REFS_AND_LOGS, &table);
    reftable_format_log(&table, "HEAD", log);
}

/* A rebase that began on no branch, and has stopped, has yet to copy the commits that it left. */
static const struct head_record {
    const char *ending;
    bool is_log;
} HEAD_RECORDS[] = {
    {"/rebase-merge/orig-head", false},
    {"/rebase-apply/orig-head", false},
    {"/logs/HEAD", true},
    {"/" REFTABLE_LIST, true},
};

static const struct head_record *find_head_record(const char *inside)
{
    for (size_t i = 0; inside && i < LENGTH(HEAD_RECORDS); i++) {
        if (ends_with(inside, HEAD_RECORDS[i].ending))
            return &HEAD_RECORDS[i];
    }
    return NULL;
}

void dangling_find(const struct git_store *store, struct pending_ref_vec *dangling)
{
    VEC_EACH (struct touched_path *, touched, &store->changeset->touched_paths) {
        AUTO_FREE char *path = path_join(store->prefix, touched->path);
        const char *inside = S_ISREG(touched->now.st_mode) ? after_dot_git(path) : NULL;
        const struct head_record *record = find_head_record(inside);
        if (!record)
            continue;
        const char *name = find_linked_part(inside) ?: path + strlen(path) - strlen(record->ending);
        AUTO_FREE char *git_dir = xstrndup(path, (size_t)(name - path));
        AUTO_FREE char *id =
            record->is_log ? NULL : side_first_line(store->changeset, touched->path);
        AUTO_BUF struct buf log = {0};
        if (is_object_id(id))
            vec_push(dangling, pending_ref_new(git_dir, name + 1, id));
        if (record->is_log && strlen(git_dir) >= strlen(store->prefix))
            read_head_log(store->changeset, touched->path, &log);
        read_reflog_lines(git_dir, log.data, dangling);
    }
}

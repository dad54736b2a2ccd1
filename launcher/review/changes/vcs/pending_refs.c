/*
 * Finds the commits and stashes that only the session holds. Its refs are read as plain, untrusted
 * files, and the project's repositories are asked whether they have what the refs point at. A
 * commit that the session made must also be on a ref there, or `git gc` would take it.
 */
#include "review/changes/vcs/store_work.h"

#include "git/git_cmd.h"
#include "git/objects.h"
#include "lib/alloc.h"
#include "lib/log.h"
#include "lib/path.h"
#include "lib/str.h"
#include "review/changes/content.h"
#include "session/session_dir.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>

struct pending_ref *pending_ref_new(const char *git_dir, const char *name, const char *id)
{
    return NEW(struct pending_ref, xstrdup(git_dir), xstrdup(name), .id = xstrdup(id));
}

struct pending_ref *pending_contents_new(const char *git_dir, const char *name, const char *id)
{
    struct pending_ref *ref = pending_ref_new(git_dir, name, id);

    ref->is_contents = true;
    return ref;
}

char *pending_file_path(const struct pending_ref *file)
{
    return *file->name ? path_join(file->git_dir, file->name) : xstrdup(file->git_dir);
}

void pending_ref_free(struct pending_ref *ref)
{
    free(ref->git_dir);
    free(ref->name);
    free(ref->id);
    free(ref);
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

bool is_object_id(const char *word)
{
    size_t length = word ? strlen(word) : 0;

    return (length == SHA1_DIGITS || length == SHA256_DIGITS) &&
           strspn(word, "0123456789abcdefABCDEF") == length;
}

static bool holds_refs(const struct store_file *file)
{
    static const char *const names[] = {"HEAD", "packed-refs", "logs/refs/stash"};

    return IS_ONE_OF(file->own_name, names) || starts_with(file->own_name, "refs/") ||
           find_autostash(file->touched->path);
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

static void read_refs(const struct store_work *work, const struct store_file *file,
                      struct pending_ref_vec *refs)
{
    AUTO_BUF struct buf text = {0};

    if (!holds_refs(file) ||
        side_read(work->store->changeset, SIDE_VIEW, file->touched->path, &text) < 0)
        return;
    for (char *rest = text.data, *line; (line = strsep(&rest, "\n"));)
        parse_ref_line(work->dir, file->name, line, refs);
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

static void add_line(struct buf *lines, const char *line)
{
    buf_add_string(lines, line);
    buf_add_char(lines, '\n');
}

/* Appends the commits that `ids` lead to and no ref does; if that cannot be told, all `ids`. */
static void list_unreachable(const char *git_dir, const struct buf *ids, struct buf *dangling)
{
    const char *args[] = {"--git-dir", git_dir, "rev-list", "--stdin", "--not", "--all", NULL};
    const struct git_cmd cmd = {.dir = "/", .args = args, .input = ids, .without_index = true};

    if (ids->length > 0 && git_capture(&cmd, dangling) != 0)
        buf_add_string(dangling, ids->data);
}

/* Sets `known[N]` if the project has the Nth ref's object. An unreadable repository has none. */
static void find_known(const struct store_work *work, const char *git_dir,
                       const struct pending_ref_vec *refs, bool *known)
{
    const struct changeset *changeset = work->store->changeset;
    const char *inside = path_relative(work->dir, work->store->prefix);
    AUTO_BUF struct buf ids = {0};
    AUTO_BUF struct buf own_commits = {0};
    AUTO_BUF struct buf dangling = {0};

    VEC_EACH (const struct pending_ref *, ref, refs)
        add_line(&ids, ref->id);
    git_has_objects(git_dir, &ids, known, refs->count);
    VEC_EACH (const struct pending_ref *, ref, refs) {
        if (known[ref_at] && session_wrote_object(changeset, inside, ref->id))
            add_line(&own_commits, ref->id);
    }
    list_unreachable(git_dir, &own_commits, &dangling);
    VEC_EACH (const struct pending_ref *, ref, refs) {
        if (dangling.length > 0 && session_wrote_object(changeset, inside, ref->id))
            known[ref_at] &= !strstr(dangling.data, ref->id);
    }
}

/* A branch or a tag on one of the project's own commits brings nothing but its name. */
static bool is_only_a_name(const struct store_work *work, const struct pending_ref *ref)
{
    return starts_with(ref->name, "refs/") && strcmp(ref->name, "refs/stash") != 0 &&
           !strvec_has(&work->objects, ref->id);
}

/* A ref whose name is new to the project is not known after all, and gets `is_contents`. */
static void find_new_names(const struct store_work *work, const char *git_dir,
                           const struct pending_ref_vec *refs, bool *known)
{
    const char *args[] = {"--git-dir", git_dir, "for-each-ref", "--format=%(refname)", NULL};
    AUTO_BUF struct buf text = {0};
    AUTO_VEC struct strvec names = {0};
    bool has_asked = false;

    VEC_EACH (struct pending_ref *, ref, refs) {
        if (!known[ref_at] || !is_only_a_name(work, ref))
            continue;
        if (!has_asked) {
            has_asked = true;
            git_capture(&(struct git_cmd){.dir = "/", .args = args}, &text);
            for (char *rest = text.data, *line; (line = strsep(&rest, "\n"));)
                vec_push(&names, line);
            strvec_sort(&names);
        }
        known[ref_at] = strvec_has(&names, ref->name);
        ref->is_contents = !known[ref_at];
    }
}

/*
 * Moves the refs that the project lacks to `pending`, and frees the rest. Returns whether any of
 * those is a commit.
 */
static bool add_lacking(const struct store_work *work, struct pending_ref_vec *refs,
                        struct pending_ref_vec *pending)
{
    AUTO_FREE bool *known = xzalloc((refs->count + 1) * sizeof *known);
    AUTO_FREE char *git_dir = refs->count > 0 ? store_work_project_dir(work) : NULL;
    bool has_commits = false;

    vec_sort(refs, compare_refs);
    if (git_dir) {
        find_known(work, git_dir, refs, known);
        find_new_names(work, git_dir, refs, known);
    }
    for (size_t i = 0; i < refs->count; i++) {
        struct pending_ref *ref = refs->items[i];
        bool repeats =
            i + 1 < refs->count && compare_refs(refs->items + i, refs->items + i + 1) == 0;
        has_commits |= !known[i] && !ref->is_contents;
        if (known[i] || repeats)
            pending_ref_free(ref);
        else
            vec_push(pending, ref);
    }
    return has_commits;
}

bool pending_refs_add(const struct store_work *work, struct pending_ref_vec *pending)
{
    AUTO_VEC struct pending_ref_vec refs = {0};

    VEC_EACH (const struct store_file *, file, &work->files)
        read_refs(work, file, &refs);
    return add_lacking(work, &refs, pending);
}

bool pending_refs_add_dangling(const struct store_work *work,
                               const struct pending_ref_vec *dangling,
                               struct pending_ref_vec *pending)
{
    AUTO_VEC struct pending_ref_vec own = {0};

    VEC_EACH (const struct pending_ref *, ref, dangling) {
        if (strcmp(ref->git_dir, work->dir) == 0 && strvec_has(&work->objects, ref->id))
            vec_push(&own, pending_ref_new(ref->git_dir, ref->name, ref->id));
    }
    return add_lacking(work, &own, pending);
}

int gitdir_session_open(const struct session *session, struct session **external)
{
    AUTO_FREE char *dir = path_join(session->dir, EXTERNAL_GITDIR_SESSION);
    int r = checked(faccessat(session->dir_fd, EXTERNAL_GITDIR_SESSION "/" MANIFEST_NAME, F_OK, 0));

    if (r == -ENOENT)
        return 0;
    return r < 0 ? fail_errno(r, "cannot open the session in %s", dir)
                 : session_open(dir, external);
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

static void read_reflog(const struct git_store *store, const struct touched_path *touched,
                        const char *path, struct pending_ref_vec *dangling)
{
    const char *name = find_linked_part(after_dot_git(path)) ?: strstr(path, "/logs/HEAD");
    AUTO_FREE char *git_dir = xstrndup(path, (size_t)(name - path));
    AUTO_BUF struct buf text = {0};

    if (strlen(git_dir) < strlen(store->prefix) ||
        side_read(store->changeset, SIDE_VIEW, touched->path, &text) < 0)
        return;
    read_reflog_lines(git_dir, text.data, dangling);
}

/* A rebase that began on no branch, and has stopped, has yet to copy the commits that it left. */
static void read_rebase(const struct git_store *store, const struct touched_path *touched,
                        const char *path, struct pending_ref_vec *dangling)
{
    const char *name = find_linked_part(after_dot_git(path))
                           ?: path + strlen(path) - strlen("/rebase-merge/orig-head");
    AUTO_FREE char *git_dir = xstrndup(path, (size_t)(name - path));
    AUTO_FREE char *id = side_first_line(store->changeset, touched->path);

    if (is_object_id(id))
        vec_push(dangling, pending_ref_new(git_dir, name + 1, id));
}

void dangling_find(const struct git_store *store, struct pending_ref_vec *dangling)
{
    VEC_EACH (struct touched_path *, touched, &store->changeset->touched_paths) {
        AUTO_FREE char *path = path_join(store->prefix, touched->path);
        const char *inside = S_ISREG(touched->now.st_mode) ? after_dot_git(path) : NULL;
        if (!inside)
            continue;
        if (fnmatch("*/logs/HEAD", inside, 0) == 0)
            read_reflog(store, touched, path, dangling);
        if (ends_with(inside, "/rebase-merge/orig-head") ||
            ends_with(inside, "/rebase-apply/orig-head"))
            read_rebase(store, touched, path, dangling);
    }
}

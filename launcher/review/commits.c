#include "review/commits.h"

#include "base/alloc.h"
#include "base/log.h"
#include "base/path.h"
#include "base/text.h"
#include "git/index.h"
#include "git/run.h"
#include "layer/manifest.h"
#include "review/side.h"
#include "review/staged.h"
#include "review/strays.h"

#include <fcntl.h>
#include <string.h>

/* A file of refs, split into the repository that has its objects and its name in there. */
struct ref_file {
    char *git_dir;
    const char *name;
};

static void ref_file_clear(struct ref_file *file)
{
    free(file->git_dir);
}

struct waiting_ref *waiting_ref_new(const char *git_dir, const char *name, const char *id)
{
    struct waiting_ref *ref = xzalloc(sizeof *ref);

    *ref = (struct waiting_ref){xstrdup(git_dir), xstrdup(name), .id = xstrdup(id)};
    return ref;
}

struct waiting_ref *waiting_contents_new(const char *git_dir, const char *name, const char *id)
{
    struct waiting_ref *ref = waiting_ref_new(git_dir, name, id);

    ref->is_contents = true;
    return ref;
}

void waiting_ref_free(struct waiting_ref *ref)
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

/* A submodule, a work tree or a ref may be named "logs" too, but has no HEAD beside it. */
static const char *find_logs(const struct git_store *store, const char *path)
{
    for (const char *part = after_dot_git(path); (part = strstr(part, "/logs/")); part++) {
        AUTO_FREE char *dir = xstrndup(path, (size_t)(part - path));
        if (git_store_has(store, dir, "HEAD"))
            return part;
    }
    return NULL;
}

/* The slash before the file's name within its git directory, or NULL if it holds no refs. */
static const char *find_ref_name(const struct git_store *store, const char *path)
{
    const char *inside = after_dot_git(path);
    const char *refs = strstr(inside, "/refs/");
    const char *log = find_logs(store, path);

    if (log && (!refs || log < refs))
        return strcmp(log, "/logs/refs/stash") == 0 ? log : NULL;
    if (refs)
        return refs;
    if (ends_with(inside, "/reftable/tables.list"))
        return strstr(inside, "/reftable/");
    if (ends_with(inside, "/HEAD") || ends_with(inside, "/packed-refs"))
        return strrchr(inside, '/');
    return find_autostash(inside);
}

const char *find_linked_part(const char *inside)
{
    for (const char *part = inside; (part = strstr(part, "/worktrees/")); part++) {
        if (!starts_with(strchrnul(part + strlen("/worktrees/"), '/'), "/modules/"))
            return part;
    }
    return NULL;
}

static bool ref_file_parse(const struct git_store *store, const char *path, struct ref_file *file)
{
    const char *inside = after_dot_git(path);
    const char *slash = inside ? find_ref_name(store, path) : NULL;

    if (!slash)
        return false;
    const char *worktree = find_linked_part(inside);
    if (worktree && worktree < slash)
        slash = worktree;
    file->git_dir = xstrndup(path, (size_t)(slash - path));
    file->name = slash + 1;
    return true;
}

static void add_ref(const struct ref_file *file, const char *name, const char *id, struct vec *refs)
{
    vec_push(refs, waiting_ref_new(file->git_dir, name, id));
}

bool is_object_id(const char *word)
{
    size_t length = word ? strlen(word) : 0;

    return (length == SHA1_DIGITS || length == SHA256_DIGITS) &&
           strspn(word, "0123456789abcdefABCDEF") == length;
}

/* "ID" in a loose ref, "ID NAME" in packed-refs, and "OLD ID ..." in the stash's log. */
static void parse_line(const struct ref_file *file, char *line, struct vec *refs)
{
    const char *first = strsep(&line, " \t\r");
    const char *second = strsep(&line, " \t\r");

    if (!is_object_id(first))
        return;
    if (strcmp(file->name, "logs/refs/stash") == 0 && is_object_id(second))
        add_ref(file, "refs/stash", second, refs);
    else if (strcmp(file->name, "packed-refs") == 0 && second)
        add_ref(file, second, first, refs);
    else
        add_ref(file, file->name, first, refs);
}

static bool host_has_same(struct snapshot *snapshot, const char *path, const struct buf *text)
{
    AUTO_BUF struct buf host = {0};

    return side_read(snapshot, SIDE_HOST, path, &host) == 0 && host.length == text->length &&
           memcmp(host.data, text->data, host.length) == 0;
}

static void read_refs(const struct git_store *store, const struct delta *delta, struct vec *refs)
{
    struct snapshot *snapshot = store->snapshot;
    AUTO_FREE char *path = path_join(store->prefix, delta->path);
    AUTO(ref_file_clear) struct ref_file file = {0};
    AUTO_BUF struct buf text = {0};

    if (!S_ISREG(delta->now.st_mode) || !ref_file_parse(store, path, &file))
        return;
    int r = side_read(snapshot, SIDE_VIEW, delta->path, &text);
    if (r == -ENOENT || (r == 0 && host_has_same(snapshot, delta->path, &text)))
        return;
    if (r < 0 || ends_with(path, "/reftable/tables.list")) {
        add_ref(&file, file.name, "", refs);
        return;
    }
    for (char *rest = text.data, *line; (line = strsep(&rest, "\n"));)
        parse_line(&file, line, refs);
}

static int compare_refs(const void *a, const void *b)
{
    const struct waiting_ref *left = *(struct waiting_ref *const *)a;
    const struct waiting_ref *right = *(struct waiting_ref *const *)b;
    int order = strcmp(left->git_dir, right->git_dir);

    order = order ? order : strcmp(left->name, right->name);
    return order ? order : strcmp(left->id, right->id);
}

bool commits_made_in(const struct snapshot *snapshot, const char *git_dir, const char *id)
{
    AUTO_FREE char *name = xasprintf("objects/%.2s/%s", id, id + strnlen(id, 2));
    AUTO_FREE char *path = path_join(git_dir, name);
    const struct delta *delta = snapshot_find(snapshot, path);

    return delta && S_ISREG(delta->now.st_mode) && !delta->borrowed;
}

static void add_line(struct buf *lines, const char *line)
{
    buf_add_string(lines, line);
    buf_add_char(lines, '\n');
}

/* Appends the commits that `ids` lead to and no ref does; if that cannot be told, `ids`. */
static void list_dangling(const char *git_dir, const struct buf *ids, struct buf *dangling)
{
    const char *args[] = {"--git-dir", git_dir, "rev-list", "--stdin", "--not", "--all", NULL};
    const struct git_job job = {.dir = "/", .args = args, .input = ids, .without_index = true};

    if (ids->length > 0 && git_capture(&job, dangling) != 0)
        buf_add_string(dangling, ids->data);
}

/* A repository that the project lacks, or that git cannot read, has none of the objects. */
static void ask_project(const struct git_store *store, struct waiting_ref *const *refs,
                        size_t count, bool *known)
{
    const char *inside = path_relative(refs[0]->git_dir, store->prefix);
    AUTO_FREE char *git_dir = path_join(store->session->project, inside);
    AUTO_BUF struct buf ids = {0};
    AUTO_BUF struct buf brought = {0};
    AUTO_BUF struct buf dangling = {0};

    if (!S_ISDIR(side_mode(store->snapshot, SIDE_HOST, inside)))
        return;
    for (size_t i = 0; i < count; i++)
        add_line(&ids, refs[i]->id);
    git_has_objects(git_dir, &ids, known, count);
    for (size_t i = 0; i < count; i++) {
        if (known[i] && commits_made_in(store->snapshot, inside, refs[i]->id))
            add_line(&brought, refs[i]->id);
    }
    list_dangling(git_dir, &brought, &dangling);
    for (size_t i = 0; dangling.length > 0 && i < count; i++) {
        if (commits_made_in(store->snapshot, inside, refs[i]->id))
            known[i] &= !strstr(dangling.data, refs[i]->id);
    }
}

static size_t count_in_repository(const struct vec *refs, size_t start)
{
    const struct waiting_ref *first = refs->items[start];
    size_t count = 1;

    for (const struct waiting_ref *next; (next = vec_at(refs, start + count)); count++) {
        if (strcmp(next->git_dir, first->git_dir) != 0)
            break;
    }
    return count;
}

/* Moves the refs whose objects the project lacks to `waiting`, and frees the rest. */
static void keep_unknown(const struct git_store *store, struct vec *refs, struct vec *waiting)
{
    AUTO_FREE bool *known = xzalloc((refs->count + 1) * sizeof *known);

    vec_sort(refs, compare_refs);
    for (size_t start = 0, count; start < refs->count; start += count) {
        count = count_in_repository(refs, start);
        ask_project(store, (struct waiting_ref **)refs->items + start, count, known + start);
    }
    for (size_t i = 0; i < refs->count; i++) {
        bool repeats =
            i + 1 < refs->count && compare_refs(refs->items + i, refs->items + i + 1) == 0;
        if (known[i] || repeats)
            waiting_ref_free(refs->items[i]);
        else
            vec_push(waiting, refs->items[i]);
    }
    vec_clear(refs);
}

static bool waits_in(const struct vec *waiting, const char *git_dir)
{
    VEC_EACH (const struct waiting_ref *, ref, waiting) {
        if (strcmp(ref->git_dir, git_dir) == 0)
            return true;
    }
    return false;
}

/* A waiting ref keeps the session anyway, and most of what looks stray is then in its history. */
static void find_in(const struct git_store *store, struct vec *waiting)
{
    AUTO_VEC struct vec refs = {0};
    AUTO_VEC struct vec strays = {0};

    VEC_EACH (const struct delta *, delta, &store->snapshot->deltas)
        read_refs(store, delta, &refs);
    keep_unknown(store, &refs, waiting);
    strays_find(store, &strays);
    staged_find(store, &strays);
    VEC_EACH (struct waiting_ref *, stray, &strays) {
        if (waits_in(waiting, stray->git_dir))
            waiting_ref_free(stray);
        else
            vec_push(&refs, stray);
    }
    keep_unknown(store, &refs, waiting);
}

int commits_open_outer(const struct session *session, struct session **outer)
{
    AUTO_FREE char *dir = path_join(session->dir, OUTER_GIT_SESSION);
    int r = checked(faccessat(session->dir_fd, OUTER_GIT_SESSION "/" MANIFEST_NAME, F_OK, 0));

    if (r == -ENOENT)
        return 0;
    return r < 0 ? fail_errno(r, "cannot open the session in %s", dir) : session_open(dir, outer);
}

static int find_in_outer(const struct session *session, struct snapshot *work_tree,
                         struct vec *waiting)
{
    AUTO_SESSION struct session *outer = NULL;
    AUTO_SNAPSHOT struct snapshot *snapshot = NULL;
    int r = commits_open_outer(session, &outer);

    if (outer)
        r = snapshot_take(outer, &snapshot);
    if (snapshot)
        find_in(&(struct git_store){outer, snapshot, ".git", work_tree, session->project}, waiting);
    return r;
}

void commits_find(const struct session *session, struct snapshot *snapshot, struct vec *waiting)
{
    find_in(&(struct git_store){session, snapshot, "", snapshot, session->project}, waiting);
    if (find_in_outer(session, snapshot, waiting) < 0)
        vec_push(waiting, waiting_ref_new(".git", "HEAD", ""));
}

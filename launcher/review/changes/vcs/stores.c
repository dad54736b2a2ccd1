/* Recognizes the stores of version control systems, and finds the session's work in them. */
#include "git/git_cmd.h"
#include "git/objects.h"
#include "git/reftable.h"
#include "git/repository.h"
#include "lib/alloc.h"
#include "lib/file.h"
#include "lib/path.h"
#include "lib/str.h"
#include "review/changes/content.h"
#include "review/changes/review.h"
#include "review/changes/vcs/store_work.h"
#include "session/agent_files.h"
#include "session/session.h"

#include <fnmatch.h>

/* The names of stores. git's come first: vfat and NTFS also know its short name. */
static const char *const STORES[] = {
    ".git",   "git~1", ".jj",  ".hg",      ".sl",       ".svn",     ".bzr", ".pijul",
    "_darcs", "_MTN",  ".got", ".plastic", ".fslckout", "_FOSSIL_", ".fos",
};

enum {
    GIT_SPELLINGS = 2
};

static bool matches_any(const char *name, const char *const *patterns, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (fnmatch(patterns[i], name, 0) == 0)
            return true;
    }
    return false;
}

/* Fossil's stores are SQLite databases, which come with side files. */
static bool is_fossil(const char *name, size_t length)
{
    static const char *const patterns[] = {
        "?*.fossil",         "?*.fossil-wal", "?*.fossil-shm",
        "?*.fossil-journal", ".fslckout-*",   "_FOSSIL_-*",
    };

    if (!memmem(name, length, ".f", 2) && *name != '_')
        return false;
    AUTO_FREE char *whole = xstrndup(name, length);
    return matches_any(whole, patterns, LENGTH(patterns));
}

/* vfat and NTFS ignore letter case, and drop the dots and spaces that end a name. */
static bool is_store(const char *name, size_t length, bool only_git)
{
    while (length > 0 && (name[length - 1] == '.' || name[length - 1] == ' '))
        length--;
    for (size_t i = 0; i < (only_git ? GIT_SPELLINGS : LENGTH(STORES)); i++) {
        if (length == strlen(STORES[i]) && strncasecmp(name, STORES[i], length) == 0)
            return true;
    }
    return !only_git && is_fossil(name, length);
}

static const char *after_first(const char *path, bool only_git)
{
    for (const char *name = path;;) {
        const char *end = strchrnul(name, '/');
        if (is_store(name, (size_t)(end - name), only_git))
            return end;
        if (!*end)
            return NULL;
        name = end + 1;
    }
}

const char *after_dot_git(const char *path)
{
    return after_first(path, true);
}

const char *after_store(const char *path)
{
    return after_first(path, false);
}

/* git makes these files again from the rest, or from the work tree. */
static const char *const DERIVED[] = {
    "COMMIT_EDITMSG",
    "commondir",
    "objects/info/packs",
    "objects/info/commit-graph*",
    "objects/pack/multi-pack-index*",
    "objects/pack/*.bitmap",
    "objects/pack/*.mtimes",
    "objects/pack/*.rev",
};

static const char *const LISTS_OF_IDS[] = {
    "refs/*", "logs/*", "*HEAD", "packed-refs", "info/refs", "AUTO_MERGE", "MERGE_AUTOSTASH",
};

/* A file shown without its credentials has as its base the memory file made to copy it. */
static bool is_redacted_copy(const struct touched_path *touched)
{
    return touched->base.mode == (S_IFREG | ACCESSPERMS) && !touched->from &&
           same_time(touched->base.mtime, touched->base.ctime) &&
           is_later(touched->base.mtime, touched->now.st_mtim);
}

/* The copies that the daemon makes to hold git's state still keep the time of their originals. */
static bool was_written(const struct touched_path *touched)
{
    const struct stat *now = &touched->now;

    if (!S_ISREG(now->st_mode) && !S_ISLNK(now->st_mode))
        return false;
    if (is_redacted_copy(touched))
        return false;
    if (touched->from || now->st_mode != touched->base.mode)
        return true;
    return !touched->data_in_lower && !same_time(now->st_mtim, touched->base.mtime);
}

static bool project_has_same(struct changeset *changeset, const struct touched_path *touched)
{
    if (side_mode(changeset, SIDE_PROJECT, touched->path) != touched->now.st_mode)
        return false;
    if (S_ISLNK(touched->now.st_mode)) {
        AUTO_FREE char *in_view = NULL;
        AUTO_FREE char *in_project = NULL;
        return side_read_link(changeset, SIDE_VIEW, touched->path, &in_view) == 0 &&
               side_read_link(changeset, SIDE_PROJECT, touched->path, &in_project) == 0 &&
               strcmp(in_view, in_project) == 0;
    }
    AUTO_CLOSE int in_view = side_open(changeset, SIDE_VIEW, touched->path);
    AUTO_CLOSE int in_project = side_open(changeset, SIDE_PROJECT, touched->path);
    return in_view >= 0 && in_project >= 0 && same_contents(in_view, in_project) == 1;
}

/* Whether the view has that file, with something in it. `dir` is a path of the project. */
static bool git_store_has(const struct git_store *store, const char *dir, const char *name)
{
    AUTO_FREE char *path = path_join(path_relative(dir, store->prefix), name);
    struct stat st;

    return changeset_stat(store->changeset, path, &st) == 0 && st.st_size > 0;
}

/* A submodule has a repository of its own inside that of its parent, with a HEAD and a config. */
static char *find_store_dir(const struct git_store *store, const char *path)
{
    const char *end = after_store(path);
    const char *modules = strstr(end, "/modules/");

    for (const char *slash = modules; slash && (slash = strchr(slash + 1, '/'));) {
        AUTO_FREE char *dir = xstrndup(path, (size_t)(slash - path));
        if (git_store_has(store, dir, "HEAD") && git_store_has(store, dir, "config"))
            end = slash;
    }
    return xstrndup(path, (size_t)(end - path));
}

static void add_written(const struct git_store *store, const struct touched_path *touched,
                        struct store_work_vec *all)
{
    AUTO_FREE char *path = path_join(store->prefix, touched->path);

    if (!after_store(path) || !was_written(touched) ||
        strstr(path, "/objects/pack/" HELD_PACK_PREFIX))
        return;
    AUTO_FREE char *dir = find_store_dir(store, path);
    const char *name = touched->path + strlen(touched->path) - strlen(path_relative(path, dir));
    const char *linked =
        starts_with(name, "worktrees/") ? strchr(name + strlen("worktrees/"), '/') : NULL;
    struct store_work *work = vec_scan_by(all, dir, dir);
    if (!work) {
        work = NEW(struct store_work, store, .dir = TAKE_PTR(dir));
        vec_push(all, work);
    }
    vec_push(&work->files,
             NEW(struct store_file, touched, name, .own_name = linked ? linked + 1 : name));
}

static bool line_names_objects(char *line)
{
    if (!*line || starts_with(line, "ref: ") || starts_with(line, "# pack-refs"))
        return true;
    line += *line == '^';
    return is_object_id(strsep(&line, " \t\r"));
}

static bool is_list_of_ids(struct changeset *changeset, const struct store_file *file)
{
    AUTO_BUF struct buf text = {0};

    if (!matches_any(file->own_name, LISTS_OF_IDS, LENGTH(LISTS_OF_IDS)) ||
        side_read(changeset, SIDE_VIEW, file->touched->path, &text) < 0)
        return false;
    for (char *rest = text.data, *line; (line = strsep(&rest, "\n"));) {
        if (!line_names_objects(line))
            return false;
    }
    return true;
}

/* A work tree's .git file only says where its store is, and directory mode rewrites it. */
static bool is_gitfile(struct changeset *changeset, const struct store_file *file)
{
    AUTO_FREE char *line = *file->name ? NULL : side_first_line(changeset, file->touched->path);

    return line && starts_with(line, GITDIR_PREFIX);
}

static bool is_lfs_object(const struct store_file *file)
{
    return starts_with(file->name, "lfs/objects/") && is_object_id(path_basename(file->name));
}

static bool is_bookkeeping(const struct store_work *work, const struct store_file *file)
{
    struct changeset *changeset = work->store->changeset;

    /* `git status` has Git LFS store the files that it compares. */
    if (starts_with(file->name, "lfs/"))
        return work->objects.count == 0 || !is_lfs_object(file);
    if (starts_with(file->own_name, REFTABLE_DIR "/"))
        return strcmp(file->own_name, REFTABLE_LIST) == 0 ||
               reftable_last_update(path_basename(file->name)) > 0;
    return store_file_is_index(file) || matches_any(file->own_name, DERIVED, LENGTH(DERIVED)) ||
           is_agent_git_file(file->own_name) || is_list_of_ids(changeset, file) ||
           is_gitfile(changeset, file);
}

static bool names_hook_or_config(const struct store_file *file)
{
    const char *name = path_basename(file->name);

    if (starts_with(file->own_name, "hooks"))
        return !ends_with(name, ".sample");
    return starts_with(name, "config") || strcmp(name, "hgrc") == 0;
}

/* Hooks and config are listed by name, and the rest by the topmost telling directory. */
static void add_pending_file(const struct store_work *work, const struct store_file *file,
                             struct pending_ref_vec *pending)
{
    const struct git_store *store = work->store;
    bool is_hook_or_config = names_hook_or_config(file);
    bool shows_parts =
        after_dot_git(work->dir) &&
        side_mode(store->changeset, SIDE_PROJECT, path_relative(work->dir, store->prefix));
    const char *end = shows_parts ? strchrnul(file->name, '/') : file->name;
    AUTO_FREE char *name =
        is_hook_or_config ? xstrdup(file->name) : xstrndup(file->name, (size_t)(end - file->name));

    VEC_EACH (const struct pending_ref *, other, pending) {
        if (other->is_file && strcmp(other->name, name) == 0 &&
            strcmp(other->git_dir, work->dir) == 0)
            return;
    }
    struct pending_ref *ref = pending_contents_new(work->dir, name, "");
    ref->is_file = true;
    ref->is_hook_or_config = is_hook_or_config;
    vec_push(pending, ref);
}

/* Returns whether the session wrote more than bookkeeping. */
static bool find_pending_files(const struct store_work *work, struct pending_ref_vec *pending)
{
    struct changeset *changeset = work->store->changeset;
    bool wrote = false;

    VEC_EACH (const struct store_file *, file, &work->files) {
        if (file->holds_objects || (after_dot_git(work->dir) && is_bookkeeping(work, file)))
            continue;
        wrote = true;
        /* An LFS object is named by its bytes, which may be too many to compare. */
        if (is_lfs_object(file) && !side_mode(changeset, SIDE_PROJECT, file->touched->path))
            vec_push(pending, pending_ref_new(work->dir, "lfs/objects", path_basename(file->name)));
        else if (!is_lfs_object(file) && !project_has_same(changeset, file->touched))
            add_pending_file(work, file, pending);
    }
    return wrote;
}

/* If a commit is pending, most of the objects that the project lacks are in its history. */
static void find_pending_objects(const struct store_work *work,
                                 const struct pending_ref_vec *dangling,
                                 struct pending_ref_vec *pending)
{
    AUTO_VEC struct strvec lacking = {0};

    if (pending_refs_add(work, pending))
        return;
    bool has_dangling = pending_refs_add_dangling(work, dangling, pending);
    AUTO_FREE char *git_dir = store_work_project_dir(work);
    git_list_lacking(git_dir, &work->objects, &lacking);
    const char *unstaged = unsaved_index_check(work, &lacking, pending);
    if (!has_dangling && unstaged)
        vec_push(pending, pending_contents_new(work->dir, "objects", unstaged));
}

static void find_in_session(const struct git_store *store, struct review *review)
{
    AUTO_OWNED struct store_work_vec all = {0};
    AUTO_PENDING_REFS struct pending_ref_vec dangling = {0};

    VEC_EACH (const struct touched_path *, touched, &store->changeset->touched_paths)
        add_written(store, touched, &all);
    if (all.count > 0)
        dangling_find(store, &dangling);
    VEC_EACH (struct store_work *, work, &all) {
        if (after_dot_git(work->dir)) {
            written_objects_read(work);
            find_pending_objects(work, &dangling, &review->pending_refs);
        }
        review->wrote_store |=
            find_pending_files(work, &review->pending_refs) || work->objects.count > 0;
        free(work->dir);
        vec_free_items(&work->files);
        vec_free_items(&work->objects);
    }
}

void stores_find_pending(struct review *review)
{
    const struct session *session = review->session;
    struct git_store store = {session, review->changeset, "", review->changeset, session->project};
    AUTO_SESSION struct session *external = NULL;
    AUTO_CHANGESET struct changeset *changeset = NULL;

    find_in_session(&store, review);
    if (gitdir_session_open(session, &external) < 0 ||
        (external && changeset_read(external, &changeset) < 0)) {
        vec_push(&review->pending_refs, pending_ref_new(".git", "HEAD", ""));
    } else if (external) {
        store =
            (struct git_store){external, changeset, ".git", review->changeset, session->project};
        find_in_session(&store, review);
    }
}

char *store_work_project_dir(const struct store_work *work)
{
    const struct git_store *store = work->store;
    const char *inside = path_relative(work->dir, store->prefix);

    if (!S_ISDIR(side_mode(store->changeset, SIDE_PROJECT, inside)))
        return NULL;
    return path_join(store->session->project, inside);
}

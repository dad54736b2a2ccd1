#include "git/tracked_files.h"

#include "git/git_cmd.h"
#include "git/repository.h"
#include "lib/alloc.h"
#include "lib/file.h"
#include "lib/hash.h"
#include "lib/path.h"
#include "lib/process.h"
#include "lib/tmpdir.h"

#include <assert.h>
#include <string.h>

enum {
    MAX_INDEX = 1 << 30
};

struct staged_changes *staged_changes_new(const char *git_dir)
{
    return NEW(struct staged_changes, .git_dir = xstrdup(git_dir));
}

uint64_t git_dir_version(const char *git_dir, const char *const *names)
{
    uint64_t version = 1;

    for (; *names; names++) {
        AUTO_FREE char *path = path_join(git_dir, *names);
        struct stat st = {0};
        stat(path, &st);
        const uint64_t parts[] = {version, st.st_ino, (uint64_t)st.st_size,
                                  (uint64_t)st.st_ctim.tv_sec, (uint64_t)st.st_ctim.tv_nsec};
        version = hash_bytes(parts, sizeof parts);
    }
    return version;
}

uint64_t staged_changes_update(struct staged_changes *staged)
{
    const char *const *command =
        WORDS("-c", "diff.relative=false", "diff", "--cached", RAW_DIFF_OPTIONS,
              "--ita-visible-in-index", "--ignore-submodules");
    /* A commit may leave the index alone, but shows in the reflog or in the branches' directory. */
    uint64_t version = git_dir_version(
        staged->git_dir, WORDS("index", "HEAD", "logs/HEAD", "refs/heads", "reftable"));
    unsigned seq = io_error_seq();

    if (version == staged->version)
        return version;
    raw_diff_read(staged->git_dir, command, NULL, &staged->diff);
    vec_sort_by(&staged->diff.changes, path);
    staged->version = io_error_since(seq) ? 0 : version;
    return staged->version;
}

const struct raw_change *staged_changes_find_added(const struct staged_changes *staged,
                                                   const char *path)
{
    const struct raw_change *change = vec_find_by(&staged->diff.changes, path, path);

    return change && change->is_added ? change : NULL;
}

bool staged_change_is_committed(const struct staged_changes *staged,
                                const struct raw_change *change)
{
    AUTO_FREE char *version = xasprintf("--find-object=%s", change->id);
    AUTO_FREE char *path = xasprintf(":(top,literal)%s", change->path);
    const char *const *args = WORDS(
        "-c", "log.follow=false", "-c", "log.showRoot=true", "log", "-1", "--format=%H",
        "--no-show-signature", "--full-history", version, "--branches", "--tags", "--remotes",
        "--ignore-missing", "HEAD", "MERGE_HEAD", "CHERRY_PICK_HEAD", "REBASE_HEAD", "--", path);
    AUTO_BUF struct buf answer = {0};

    return git_query(staged->git_dir, args, NULL, &answer) == 0 && answer.length > 0;
}

int staged_changes_index_without(const struct staged_changes *staged,
                                 const struct raw_change_vec *changes, struct buf *index)
{
    AUTO_FREE char *path = path_join(staged->git_dir, "index");
    AUTO_TMPDIR struct tmpdir tmp = {0};
    AUTO_BUF struct buf whole = {0};
    AUTO_BUF struct buf lines = {0};
    int r = read_path(path, MAX_INDEX, &whole);

    if (r < 0)
        return r;
    r = tmpdir_open(&tmp);
    if (r < 0)
        return r;
    r = replace_file(tmp.fd, "index", whole.data, whole.length, false);
    if (r < 0)
        return r;
    /* A line with mode 0 removes its entry. */
    VEC_EACH (const struct raw_change *, change, changes)
        buf_printf(&lines, "0 %s\t%s%c", change->id, change->path, '\0');
    AUTO_FREE char *copy = path_join(tmp.dir, "index");
    const char *const *args =
        WORDS("-c", "core.hooksPath=/dev/null", "-c", "hook.post-index-change.enabled=false", "-c",
              "core.splitIndex=false", "update-index", "-z", "--index-info");
    r = git_capture(
        &(struct git_cmd){staged->git_dir, staged->git_dir, args, &lines, .index = copy}, &whole);
    if (r != 0)
        return r < 0 ? r : -EIO;
    return read_path(copy, MAX_INDEX, index);
}

void staged_changes_free(struct staged_changes *staged)
{
    free(staged->git_dir);
    raw_diff_clear(&staged->diff);
    free(staged);
}

/* Listing runs nothing from the repository's config, so its owner does not matter. */
#define ANY_OWNER "-c", "safe.directory=*"

struct tracked_files *tracked_new(const char *dir)
{
    const char *args[] = {ANY_OWNER, "rev-parse", "--git-path", "index", NULL};
    struct tracked_files *tracked = xzalloc(sizeof *tracked);
    AUTO_FREE char *top = work_tree_around(dir);

    tracked->dir = xstrdup(dir);
    tracked->index = top ? repository_ask_path(dir, args) : NULL;
    if (tracked->index) {
        AUTO_FREE char *git_dir = path_dirname(tracked->index);
        tracked->staged = staged_changes_new(git_dir);
        tracked->prefix = xstrdup(path_relative(dir, top));
    }
    return tracked;
}

static bool is_current(struct tracked_files *tracked)
{
    struct stat last = tracked->index_status;
    struct stat *now = &tracked->index_status;

    if (!tracked->index || checked(stat(tracked->index, now)) < 0)
        *now = (struct stat){0};
    return now->st_ino == last.st_ino && now->st_size == last.st_size &&
           memcmp(&now->st_ctim, &last.st_ctim, sizeof last.st_ctim) == 0;
}

static void reload(struct tracked_files *tracked)
{
    const char *args[] = {ANY_OWNER, "ls-files", "-z", NULL};
    struct buf *names = &tracked->names;

    vec_clear(&tracked->sorted);
    buf_clear(names);
    if (tracked->staged)
        staged_changes_update(tracked->staged);
    if (git_ask(tracked->dir, NULL, args, NULL, names) < 0)
        return;
    for (size_t at = 0; at < names->length; at += strlen(names->data + at) + 1)
        vec_push(&tracked->sorted, names->data + at);
}

/* The first name that does not sort before `path`. git lists names in the order of their bytes. */
static const char *first_from(const struct strvec *sorted, const char *path)
{
    size_t low = 0;

    for (size_t high = sorted->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (strcmp(sorted->items[middle], path) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low < sorted->count ? sorted->items[low] : "";
}

static bool has_file(struct tracked_files *tracked, const char *path)
{
    if (!is_current(tracked))
        reload(tracked);
    return strcmp(first_from(&tracked->sorted, path), path) == 0;
}

bool tracked_has(struct tracked_files *tracked, const char *path)
{
    AUTO_FREE char *inside = xasprintf("%s/", path);

    return has_file(tracked, path) || path_is_within(first_from(&tracked->sorted, inside), path);
}

static const struct raw_change *find_added(const struct tracked_files *tracked, const char *path)
{
    if (tracked->staged->diff.changes.count == 0)
        return NULL;
    AUTO_FREE char *from_top = path_join(tracked->prefix, path);
    return staged_changes_find_added(tracked->staged, from_top);
}

bool tracked_is_new(struct tracked_files *tracked, const char *path)
{
    assert(tracked->staged);
    staged_changes_update(tracked->staged);
    const struct raw_change *added = find_added(tracked, path);

    return added && !staged_change_is_committed(tracked->staged, added);
}

bool tracked_in_head(struct tracked_files *tracked, const char *path)
{
    return has_file(tracked, path) && !find_added(tracked, path);
}

void tracked_free(struct tracked_files *tracked)
{
    free(tracked->dir);
    free(tracked->index);
    free(tracked->prefix);
    if (tracked->staged)
        staged_changes_free(tracked->staged);
    buf_clear(&tracked->names);
    vec_clear(&tracked->sorted);
    free(tracked);
}

#include "git/staged_changes.h"

#include "git/git_cmd.h"
#include "lib/alloc.h"
#include "lib/file.h"
#include "lib/hash.h"
#include "lib/path.h"
#include "lib/process.h"
#include "lib/tmpdir.h"

#include <string.h>

enum {
    MAX_INDEX = 1 << 30
};

struct staged_changes *staged_changes_new(const char *git_dir)
{
    struct staged_changes *staging = xzalloc(sizeof *staging);

    staging->git_dir = xstrdup(git_dir);
    return staging;
}

uint64_t stamp_of_entries(const char *git_dir, const char *const *names)
{
    uint64_t stamp = 1;

    for (; *names; names++) {
        AUTO_FREE char *path = path_join(git_dir, *names);
        struct stat st = {0};
        stat(path, &st);
        const uint64_t parts[] = {stamp, st.st_ino, (uint64_t)st.st_size,
                                  (uint64_t)st.st_ctim.tv_sec, (uint64_t)st.st_ctim.tv_nsec};
        stamp = hash_bytes(parts, sizeof parts);
    }
    return stamp;
}

static int compare_to_path(const void *path, const void *item)
{
    return strcmp(path, (*(struct raw_change *const *)item)->path);
}

static int compare_paths(const void *a, const void *b)
{
    return compare_to_path((*(struct raw_change *const *)a)->path, b);
}

uint64_t staged_changes_update(struct staged_changes *staging)
{
    const char *const *command = WORDS("-c", "diff.relative=false", "diff", "--cached", RAW_DIFF,
                                       "--ita-visible-in-index", "--ignore-submodules");
    /* A commit may leave the index alone, but shows in the reflog or in the branches' folder. */
    uint64_t stamp = stamp_of_entries(
        staging->git_dir, WORDS("index", "HEAD", "logs/HEAD", "refs/heads", "reftable"));
    unsigned mark = io_error_seq();

    if (stamp == staging->stamp)
        return stamp;
    raw_diff_read(staging->git_dir, command, NULL, &staging->diff);
    vec_sort(&staging->diff.changes, compare_paths);
    staging->stamp = io_error_since(mark) ? 0 : stamp;
    return staging->stamp;
}

const struct raw_change *staged_changes_find_added(const struct staged_changes *staging,
                                                   const char *path)
{
    const struct raw_change *change = vec_search(&staging->diff.changes, path, compare_to_path);

    return change && change->is_added ? change : NULL;
}

bool staged_change_is_committed(const struct staged_changes *staging,
                                const struct raw_change *change)
{
    AUTO_FREE char *version = xasprintf("--find-object=%s", change->id);
    AUTO_FREE char *path = xasprintf(":(top,literal)%s", change->path);
    const char *const *args =
        WORDS("--git-dir", staging->git_dir, "-c", "log.follow=false", "-c", "log.showRoot=true",
              "log", "-1", "--format=%H", "--no-show-signature", "--full-history", version,
              "--branches", "--tags", "--remotes", "--ignore-missing", "HEAD", "MERGE_HEAD",
              "CHERRY_PICK_HEAD", "REBASE_HEAD", "--", path);
    AUTO_BUF struct buf answer = {0};

    return git_capture(&(struct git_cmd){.dir = staging->git_dir, .args = args}, &answer) == 0 &&
           answer.length > 0;
}

static int remove_entries(const char *git_dir, const char *index,
                          const struct raw_change_vec *changes)
{
    const char *const *args = WORDS("--git-dir", git_dir, "-c", "core.hooksPath=/dev/null", "-c",
                                    "hook.post-index-change.enabled=false", "-c",
                                    "core.splitIndex=false", "update-index", "-z", "--index-info");
    AUTO_BUF struct buf lines = {0};
    AUTO_BUF struct buf answer = {0};

    /* Mode 0 removes. */
    VEC_EACH (const struct raw_change *, change, changes) {
        AUTO_FREE char *line = xasprintf("0 %s\t%s", change->id, change->path);
        buf_add(&lines, line, strlen(line) + 1);
    }
    int r = git_capture(
        &(struct git_cmd){.dir = git_dir, .args = args, .input = &lines, .index = index}, &answer);
    return r > 0 ? -EIO : r;
}

int staged_changes_index_without(const struct staged_changes *staging,
                                 const struct raw_change_vec *changes, struct buf *index)
{
    AUTO_FREE char *path = path_join(staging->git_dir, "index");
    AUTO_TMPDIR struct tmpdir scratch = {0};
    AUTO_BUF struct buf whole = {0};
    int r = read_path(path, MAX_INDEX, &whole);

    if (r == 0)
        r = tmpdir_open(&scratch);
    if (r == 0)
        r = replace_file(scratch.fd, "index", whole.data, whole.length, false);
    if (r < 0)
        return r;
    AUTO_FREE char *copy = path_join(scratch.dir, "index");
    r = remove_entries(staging->git_dir, copy, changes);
    return r < 0 ? r : read_path(copy, MAX_INDEX, index);
}

void staged_changes_free(struct staged_changes *staging)
{
    free(staging->git_dir);
    raw_diff_clear(&staging->diff);
    free(staging);
}

#include "review/changes/moves/similar_files.h"

#include "git/git_cmd.h"
#include "lib/alloc.h"
#include "lib/file.h"
#include "lib/hash.h"
#include "lib/path.h"
#include "lib/process.h"
#include "review/changes/content.h"
#include "review/changes/users_work/git_versions.h"

#include <fcntl.h>
#include <inttypes.h>

/* For each side. git compares each file with all of the other side, and has them in memory. */
enum {
    MAX_FILES = 1000,
    MAX_BYTES = 128 << 20,
};

struct rename_search {
    struct strvec wanted_names; /* sorted */
    struct gone_file_vec gone;
    struct project_file_vec new;
};

static void search_clear(struct rename_search *search)
{
    vec_clear(&search->wanted_names);
    vec_clear(&search->gone);
    vec_clear(&search->new);
}

/* git pairs no empty file in a merge, since all are alike. */
static bool take_room(uint64_t *bytes, uint64_t size)
{
    if (size == 0 || size > MAX_TEXT_SIZE || *bytes + size > MAX_BYTES)
        return false;
    *bytes += size;
    return true;
}

static void choose_files(struct rename_search *search, const struct gone_file_vec *gone,
                         const struct project_file_vec *new)
{
    bool takes_all = gone->count <= MAX_FILES && new->count <= MAX_FILES;
    uint64_t gone_bytes = 0;
    uint64_t new_bytes = 0;

    VEC_EACH (struct gone_file *, file, gone) {
        if (!file->is_wanted || !take_room(&gone_bytes, file->state.size))
            continue;
        vec_push(&search->gone, file);
        vec_push(&search->wanted_names, file->path + (path_basename(file->path) - file->path));
    }
    strvec_sort(&search->wanted_names);
    VEC_EACH (struct gone_file *, file, gone) {
        if (!file->is_wanted &&
            (takes_all || strvec_has(&search->wanted_names, path_basename(file->path))) &&
            take_room(&gone_bytes, file->state.size))
            vec_push(&search->gone, file);
    }
    VEC_EACH (struct project_file *, file, new) {
        if ((takes_all || strvec_has(&search->wanted_names, path_basename(file->path))) &&
            take_room(&new_bytes, file->entry.size))
            vec_push(&search->new, file);
    }
}

/* A checkout may have changed the line endings. */
static uint64_t hash_lines(struct buf *bytes)
{
    buf_crlf_to_lf(bytes);
    return hash_bytes(bytes->data, bytes->length);
}

/* The new file has `hash`, and with `same_name` must also have kept its name. */
static bool claim_equal(struct rename_search *search, const uint64_t *gone_hashes,
                        const struct project_file *new, uint64_t hash, bool same_name)
{
    VEC_EACH (struct gone_file *, gone, &search->gone) {
        if (gone_hashes[gone_at] == hash && !gone->successor &&
            (!same_name || strcmp(path_basename(gone->path), path_basename(new->path)) == 0)) {
            gone->successor = new;
            return true;
        }
    }
    return false;
}

/* Most files move unchanged. To pair those here, as git would first, spares it their copies. */
static void pair_equal(struct changeset *changeset, struct rename_search *search)
{
    AUTO_FREE uint64_t *gone_hashes = xzalloc(search->gone.count * sizeof *gone_hashes);
    AUTO_FREE uint64_t *new_hashes = xzalloc(search->new.count * sizeof *new_hashes);
    AUTO_VEC struct project_file_vec new = search->new;

    search->new = (struct project_file_vec){0};
    VEC_EACH (struct gone_file *, file, &search->gone)
        gone_hashes[file_at] = hash_lines(&file->state.bytes);
    VEC_EACH (const struct project_file *, file, &new) {
        AUTO_BUF struct buf bytes = {0};
        if (side_read(changeset, SIDE_PROJECT, file->path, &bytes) < 0 || bytes.length == 0)
            continue;
        uint64_t hash = hash_lines(&bytes);
        new_hashes[file_at] = claim_equal(search, gone_hashes, file, hash, true) ? 0 : hash;
    }
    VEC_EACH (struct project_file *, file, &new) {
        if (new_hashes[file_at] &&
            !claim_equal(search, gone_hashes, file, new_hashes[file_at], false))
            vec_push(&search->new, file);
    }
}

static bool needs_git(const struct rename_search *search)
{
    VEC_EACH (const struct gone_file *, file, &search->gone) {
        if (file->is_wanted && !file->successor)
            return search->new.count > 0;
    }
    return false;
}

/*
 * Writes a/aINDEX/HASH or b/bINDEX/HASH, so that no path is on both sides. git prefers a file of
 * the same name, and so gets a hash of that.
 */
static int write_copy(const struct tmpdir *tmp, char side, size_t index, const char *path,
                      struct buf *bytes)
{
    AUTO_FREE char *dir = xasprintf("%c/%c%zu", side, side, index);
    AUTO_FREE char *name = xasprintf("%s/%" PRIx64, dir, hash_string(path_basename(path)));

    if (signals_waiting())
        return -EINTR;
    if (mkdirat(tmp->fd, dir, 0700) < 0)
        return negative_errno();
    AUTO_CLOSE int fd = open_beneath(tmp->fd, name, O_WRONLY | O_CREAT | O_EXCL, 0600);
    buf_crlf_to_lf(bytes);
    return fd < 0 ? fd : write_all(fd, bytes->data, bytes->length);
}

static int write_copies(const struct tmpdir *tmp, const struct project_files *files,
                        const struct rename_search *search)
{
    int r = checked(mkdirat(tmp->fd, "a", 0700)) ?: checked(mkdirat(tmp->fd, "b", 0700));

    VEC_EACH (struct gone_file *, file, &search->gone) {
        if (r == 0 && file->state.has_bytes && !file->successor)
            r = write_copy(tmp, 'a', file_at, file->path, &file->state.bytes);
    }
    VEC_EACH (const struct project_file *, file, &search->new) {
        AUTO_BUF struct buf bytes = {0};
        if (r == 0 && side_read(files->review->changeset, SIDE_PROJECT, file->path, &bytes) == 0)
            r = write_copy(tmp, 'b', file_at, file->path, &bytes);
    }
    return r;
}

static size_t index_in(const char *copy)
{
    return copy ? strtoull(copy + strlen("a/a"), NULL, 10) : SIZE_MAX;
}

/* A rename is the fields "RSCORE", the old path and the new one. */
static void read_renames(const struct buf *answer, const struct rename_search *search)
{
    for (size_t at = 0; buf_next_field(answer, &at);) {
        struct gone_file *gone = vec_at(&search->gone, index_in(buf_next_field(answer, &at)));
        const struct project_file *new =
            vec_at(&search->new, index_in(buf_next_field(answer, &at)));
        if (gone)
            gone->successor = new;
    }
}

static int load_gone(const struct project_files *files, const struct rename_search *search)
{
    AUTO_VEC struct file_state_vec states = {0};

    VEC_EACH (struct gone_file *, file, &search->gone) {
        if (!file->state.has_bytes)
            vec_push(&states, &file->state);
    }
    return states.count > 0 ? git_versions_read(files->repository.top, &states) : 0;
}

void similar_files_pair(const struct project_files *files, const struct gone_file_vec *gone,
                        const struct project_file_vec *new)
{
    const char *const *args =
        WORDS("diff", "--no-index", "-M", "--diff-filter=R", "--name-status", "-z", "a", "b");
    AUTO(search_clear) struct rename_search search = {0};
    AUTO_TMPDIR struct tmpdir tmp = {0};
    AUTO_BUF struct buf answer = {0};

    choose_files(&search, gone, new);
    if (search.wanted_names.count == 0 || search.new.count == 0 || load_gone(files, &search) < 0)
        return;
    pair_equal(files->review->changeset, &search);
    if (!needs_git(&search))
        return;
    int r = tmpdir_open(&tmp) ?: write_copies(&tmp, files, &search);
    if (r == 0)
        r = git_capture(&(struct git_cmd){.dir = tmp.dir, .args = args, .pristine = true}, &answer);
    /* Without an answer, a new file would be merged into a directory that has moved. */
    if (r < 0 || r > 1)
        io_error_note(-EIO);
    else
        read_renames(&answer, &search);
}

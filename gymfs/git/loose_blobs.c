#include "git/loose_blobs.h"

#include "git/objects.h"
#include "git/stashes.h"
#include "git/tracked_files.h"
#include "lib/alloc.h"
#include "lib/dir.h"
#include "lib/hash.h"
#include "lib/path.h"
#include "lib/str.h"
#include "lib/table.h"

enum {
    COMMIT_PREFIX_SIZE = 2048 /* reaches the subject of a stash, which is never signed */
};

struct loose_blobs {
    char *git_dir;
    blob_classifier *is_secret;
    void *context;
    struct strmap objects;             /* the blob_kind of each id that was loose at some scan */
    struct staged_changes_vec indexes; /* one for each work tree */
    uint64_t version;                  /* of `indexes`, at the last scan */
};

struct loose_blobs *loose_blobs_new(const char *git_dir, blob_classifier *is_secret, void *context)
{
    return NEW(struct loose_blobs, xstrdup(git_dir), is_secret, .context = context);
}

static bool is_part_of_stash(const char *commit)
{
    const char *subject = strstr(commit, "\n\n") ?: "";
    const char *parent = strstr(commit, "\nparent ");
    bool is_merge = parent && strstr(parent + 1, "\nparent ");

    if (is_merge)
        return starts_with(subject, "\n\nWIP on ") || starts_with(subject, "\n\nOn ");
    return starts_with(subject, parent ? "\n\nindex on " : "\n\nuntracked files on ");
}

/* Notes an object. If it is a commit, appends its id to the lines of `commits` or `stashes`. */
static void add_object(struct loose_blobs *blobs, const char *id, struct buf *commits,
                       struct buf *stashes)
{
    AUTO_BUF struct buf body = {0};
    int type = loose_read(blobs->git_dir, id, 0, &body);

    strmap_add(&blobs->objects, id)->number =
        type == LOOSE_BLOB || type < 0 ? BLOB_UNREFERENCED : BLOB_PLAIN;
    if (type == LOOSE_COMMIT && loose_read(blobs->git_dir, id, COMMIT_PREFIX_SIZE, &body) >= 0)
        buf_add_line(is_part_of_stash(body.data) ? stashes : commits, id);
}

static void classify_blobs(struct loose_blobs *blobs, const struct raw_diff *diff,
                           bool is_committed)
{
    VEC_EACH (const struct raw_change *, change, &diff->changes) {
        struct strmap_entry *object = strmap_find(&blobs->objects, change->id);
        if (!object || object->number == BLOB_PLAIN)
            continue;
        bool is_secret =
            !is_committed && change->is_added && blobs->is_secret(blobs->context, change);
        object->number = is_secret ? BLOB_SECRET : BLOB_PLAIN;
    }
}

static void classify_stashed(void *blobs, const struct raw_diff *diff)
{
    classify_blobs(blobs, diff, false);
}

static void find_work_trees(struct loose_blobs *blobs)
{
    AUTO_FREE char *dir = path_join(blobs->git_dir, "worktrees");
    AUTO_OWNED struct strvec names = {0};

    if (blobs->indexes.count == 0)
        vec_push(&blobs->indexes, staged_changes_new(blobs->git_dir));
    list_path(dir, &names);
    VEC_EACH (const char *, name, &names) {
        AUTO_FREE char *git_dir = path_join(dir, name);
        if (!vec_scan_by(&blobs->indexes, git_dir, git_dir))
            vec_push(&blobs->indexes, staged_changes_new(git_dir));
    }
}

static uint64_t update_indexes(struct loose_blobs *blobs)
{
    uint64_t version = 0;

    VEC_EACH (struct staged_changes *, staged, &blobs->indexes)
        version = hash_number(version ^ staged_changes_update(staged));
    return version;
}

static void scan(struct loose_blobs *blobs)
{
    AUTO_BUF struct buf commits = {0};
    AUTO_BUF struct buf stashes = {0};
    AUTO_OWNED struct strvec ids = {0};
    AUTO_RAW_DIFF struct raw_diff committed = {0};
    unsigned seq = io_error_seq();

    find_work_trees(blobs);
    blobs->version = update_indexes(blobs);
    loose_list(blobs->git_dir, &ids);
    VEC_EACH (const char *, id, &ids) {
        if (!strmap_find(&blobs->objects, id))
            add_object(blobs, id, &commits, &stashes);
    }
    raw_diff_of_commits(blobs->git_dir, &commits, &committed);
    classify_blobs(blobs, &committed, true);
    stashes_diff(blobs->git_dir, &stashes, classify_stashed, blobs);
    VEC_EACH (const struct staged_changes *, staged, &blobs->indexes)
        classify_blobs(blobs, &staged->diff, false);
    if (io_error_since(seq))
        strmap_clear(&blobs->objects);
}

enum blob_kind loose_blobs_kind(struct loose_blobs *blobs, const char *id)
{
    const struct strmap_entry *object = strmap_find(&blobs->objects, id);
    AUTO_BUF struct buf none = {0};

    if (object ? object->number == BLOB_PLAIN
               : loose_read(blobs->git_dir, id, 0, &none) != LOOSE_BLOB)
        return BLOB_PLAIN;
    if (!object || update_indexes(blobs) != blobs->version)
        scan(blobs);
    object = strmap_find(&blobs->objects, id);
    return object ? (enum blob_kind)object->number : BLOB_UNREFERENCED;
}

void loose_blobs_free(struct loose_blobs *blobs)
{
    strmap_clear(&blobs->objects);
    VEC_EACH (struct staged_changes *, staged, &blobs->indexes)
        staged_changes_free(staged);
    vec_clear(&blobs->indexes);
    free(blobs->git_dir);
    free(blobs);
}

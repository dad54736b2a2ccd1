#include "git/loose_blobs.h"

#include "git/objects.h"
#include "git/stashes.h"
#include "git/tracked_files.h"
#include "lib/alloc.h"
#include "lib/dir.h"
#include "lib/file.h"
#include "lib/hash.h"
#include "lib/path.h"
#include "lib/str.h"
#include "lib/table.h"

#include <fcntl.h>
#include <sys/param.h>

enum {
    COMMIT_PREFIX_SIZE = 2048 /* reaches the subject of a stash, which is never signed */
};

struct loose_object {
    struct table_link link;
    enum blob_kind kind;
    char id[];
};

DEFINE_VEC(loose_object_vec, struct loose_object);

struct loose_blobs {
    char *git_dir;
    blob_classifier *is_secret;
    void *context;
    struct table objects;              /* all that were loose at some scan */
    struct staged_changes_vec indexes; /* one for each work tree */
    uint64_t version;                  /* of `indexes`, at the last scan */
};

/* The ids of the loose commits that a scan has not seen before, one a line. */
struct new_commits {
    struct buf plain;
    struct buf stashes;
};

static void new_commits_clear(struct new_commits *commits)
{
    buf_clear(&commits->plain);
    buf_clear(&commits->stashes);
}

struct loose_blobs *loose_blobs_new(const char *git_dir, blob_classifier *is_secret, void *context)
{
    struct loose_blobs *blobs = xzalloc(sizeof *blobs);

    *blobs = (struct loose_blobs){
        .git_dir = xstrdup(git_dir), .is_secret = is_secret, .context = context};
    return blobs;
}

static struct loose_object *find_object(const struct loose_blobs *blobs, const char *id)
{
    TABLE_MATCHES (link, &blobs->objects, hash_string(id)) {
        struct loose_object *object = CONTAINER_OF(link, struct loose_object, link);
        if (strcmp(object->id, id) == 0)
            return object;
    }
    return NULL;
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

static void add_object(struct loose_blobs *blobs, const char *id, struct new_commits *commits)
{
    AUTO_BUF struct buf body = {0};
    int type = loose_read(blobs->git_dir, id, 0, &body);
    struct loose_object *object = xzalloc(sizeof *object + strlen(id) + 1);

    object->kind = type == LOOSE_BLOB || type < 0 ? BLOB_UNREFERENCED : BLOB_PLAIN;
    memcpy(object->id, id, strlen(id) + 1);
    table_add(&blobs->objects, &object->link, hash_string(id));
    if (type != LOOSE_COMMIT || loose_read(blobs->git_dir, id, COMMIT_PREFIX_SIZE, &body) < 0)
        return;
    struct buf *list = is_part_of_stash(body.data) ? &commits->stashes : &commits->plain;
    buf_add_line(list, id);
}

static void classify_blobs(struct loose_blobs *blobs, const struct raw_diff *diff,
                           bool is_committed)
{
    VEC_EACH (const struct raw_change *, change, &diff->changes) {
        struct loose_object *object = find_object(blobs, change->id);
        if (!object || object->kind == BLOB_PLAIN)
            continue;
        bool is_secret =
            !is_committed && change->is_added && blobs->is_secret(blobs->context, change);
        object->kind = is_secret ? BLOB_SECRET : BLOB_PLAIN;
    }
}

static void classify_stashed(void *blobs, const struct raw_diff *diff)
{
    classify_blobs(blobs, diff, false);
}

static void add_index(struct loose_blobs *blobs, const char *git_dir)
{
    VEC_EACH (const struct staged_changes *, known, &blobs->indexes) {
        if (strcmp(known->git_dir, git_dir) == 0)
            return;
    }
    vec_push(&blobs->indexes, staged_changes_new(git_dir));
}

static void find_work_trees(struct loose_blobs *blobs)
{
    AUTO_FREE char *dir = path_join(blobs->git_dir, "worktrees");
    AUTO_CLOSE int fd = checked(open(dir, O_PATH | O_DIRECTORY | O_CLOEXEC));
    AUTO_OWNED struct strvec names = {0};

    add_index(blobs, blobs->git_dir);
    if (fd >= 0)
        list_dir(fd, "", &names);
    VEC_EACH (const char *, name, &names) {
        AUTO_FREE char *git_dir = path_join(dir, name);
        add_index(blobs, git_dir);
    }
}

static uint64_t update_indexes(struct loose_blobs *blobs)
{
    uint64_t version = 0;

    VEC_EACH (struct staged_changes *, staged, &blobs->indexes)
        version = hash_number(version ^ staged_changes_update(staged));
    return version;
}

static void forget_objects(struct loose_blobs *blobs)
{
    AUTO_OWNED struct loose_object_vec all = {0};

    TABLE_EACH (link, &blobs->objects)
        vec_push(&all, CONTAINER_OF(link, struct loose_object, link));
    table_clear(&blobs->objects);
}

static void scan(struct loose_blobs *blobs)
{
    AUTO(new_commits_clear) struct new_commits commits = {0};
    AUTO_OWNED struct strvec ids = {0};
    AUTO_RAW_DIFF struct raw_diff committed = {0};
    unsigned seq = io_error_seq();

    find_work_trees(blobs);
    blobs->version = update_indexes(blobs);
    loose_list(blobs->git_dir, &ids);
    VEC_EACH (const char *, id, &ids) {
        if (!find_object(blobs, id))
            add_object(blobs, id, &commits);
    }
    raw_diff_of_commits(blobs->git_dir, &commits.plain, &committed);
    classify_blobs(blobs, &committed, true);
    stashes_diff(blobs->git_dir, &commits.stashes, classify_stashed, blobs);
    VEC_EACH (const struct staged_changes *, staged, &blobs->indexes)
        classify_blobs(blobs, &staged->diff, false);
    if (io_error_since(seq))
        forget_objects(blobs);
}

enum blob_kind loose_blobs_kind(struct loose_blobs *blobs, const char *id)
{
    const struct loose_object *object = find_object(blobs, id);
    AUTO_BUF struct buf none = {0};

    if (object ? object->kind == BLOB_PLAIN
               : loose_read(blobs->git_dir, id, 0, &none) != LOOSE_BLOB)
        return BLOB_PLAIN;
    if (!object || update_indexes(blobs) != blobs->version)
        scan(blobs);
    object = find_object(blobs, id);
    return object ? object->kind : BLOB_UNREFERENCED;
}

void loose_blobs_free(struct loose_blobs *blobs)
{
    forget_objects(blobs);
    VEC_EACH (struct staged_changes *, staged, &blobs->indexes)
        staged_changes_free(staged);
    vec_clear(&blobs->indexes);
    free(blobs->git_dir);
    free(blobs);
}

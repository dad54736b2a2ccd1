#include "review/changes/users_work/file_history.h"

#include "git/index.h"
#include "git/repository.h"
#include "lib/alloc.h"
#include "lib/file.h"
#include "lib/path.h"
#include "overlay/pin/pin.h"
#include "overlay/sqlite_files.h"
#include "review/changes/content.h"
#include "review/changes/users_work/project_edits.h"

#include <assert.h>
#include <string.h>

struct history_finder {
    const struct review *review;
    struct project_edits edits;
    struct strmap dirs; /* for each directory seen: one of `work_trees` */
    struct strvec work_trees;
};

static bool needs_history(const struct change *change)
{
    if (change->database && change->database != change)
        return false;
    if (change->touched->base.mode)
        return git_mode(change->touched->base.mode) &&
               (!change->conflict || change->conflict == CONFLICT_PROJECT_CHANGED);
    return git_mode(change->mode) && !change->conflict && !change->origin &&
           !change_is_ignored(change);
}

static struct change *result_of(struct change *change)
{
    mode_t base_mode = change->touched->base.mode;

    if (!change->mode)
        return change->successor;
    return !base_mode || same_type(base_mode, change->mode) ? change : NULL;
}

/* A deletion keeps no base, nor does a binary file, so their conflict may be a false one. */
static bool may_be_only_touched(const struct review *review, const struct change *change)
{
    const struct stat_data *base = &change->touched->base;
    AUTO_BUF struct buf kept = {0};
    bool may_be_same = change->kind == CHANGE_DELETED ||
                       (change->kind == CHANGE_MODIFIED && base->mode == change->project.st_mode &&
                        base->size == (uint64_t)change->project.st_size);

    return change->conflict && may_be_same && !change->successor &&
           same_type(base->mode, change->project.st_mode) &&
           changeset_read_base(review->changeset, change->touched, &kept) < 0;
}

/* Returns NULL for a directory that is sure to be in the same work tree as its parent. */
static const char *own_work_tree(struct history_finder *finder, const char *dir)
{
    const struct review *review = finder->review;
    AUTO_FREE char *dot_git = path_join(dir, ".git");
    struct stat st;

    if (*dir && project_stat(review->changeset->project_fd, dot_git, &st) == 0 && !st.st_mode)
        return NULL;
    const char *project = review->session->project;
    AUTO_FREE char *absolute = *dir ? path_join(project, dir) : xstrdup(project);
    char *work_tree = work_tree_around(absolute) ?: xstrdup("");
    vec_push(&finder->work_trees, work_tree);
    return work_tree;
}

static void find_work_tree(struct history_finder *finder, struct file_history *file)
{
    AUTO_FREE char *path = path_join(finder->review->session->project, file->change->path);
    AUTO_FREE char *dir = xstrdup(file->change->path);
    AUTO_VEC struct strmap_entry_vec unknown = {0};
    const struct strmap_entry *known = NULL;

    while (path_pop(dir) && !(known = strmap_find(&finder->dirs, dir)))
        vec_push(&unknown, strmap_add(&finder->dirs, dir));
    const char *work_tree = known ? known->text : "";
    for (struct strmap_entry *entry; (entry = vec_pop(&unknown));)
        entry->text = work_tree = own_work_tree(finder, entry->key) ?: work_tree;
    file->work_tree = xstrdup(work_tree);
    file->git.name = xstrdup(*file->work_tree ? path_relative(path, file->work_tree) : "");
}

/* A base that an earlier merge has put together has no time, and is the session's own text. */
static bool counts_as_seen(struct overlay *overlay, const struct stat_data *base)
{
    return !S_ISREG(base->mode) || base->size == 0 || !read_log_exists(overlay) ||
           same_time(base->mtime, (struct timespec){0});
}

/*
 * Lists the versions that the session has read. The one before a merged version is left out: to go
 * back to that undoes the session's own work alone.
 */
static void find_reads(struct overlay *overlay, struct file_history *file)
{
    const struct stat_data *base = &file->change->touched->base;
    AUTO_VEC struct read_version_vec reads = {0};
    bool is_superseded = false;

    read_log_find(overlay, file->change->path, &reads);
    for (const struct read_version *read; (read = vec_pop(&reads)) && read->kind != READ_NONE;) {
        file->base_was_marked |= read->kind == READ_MARKED && read->size == base->size &&
                                 same_time(read->mtime, base->mtime);
        if (read->kind == READ_MARKED || (base->mode && is_later(read->mtime, base->mtime)))
            continue;
        if (base->mode && read_is_of(read, base))
            file->read_of_base = read;
        else if (!is_superseded && file->read_count < MAX_EARLIER_READS)
            file->reads[file->read_count++] = read;
        is_superseded = read->kind == READ_MERGED;
    }
    file->change->base_was_seen = file->read_of_base || counts_as_seen(overlay, base);
}

static bool loses_wal(struct history_finder *finder, const struct change *change)
{
    AUTO_FREE char *path = change->database ? side_file_name(change->path, SIDE_FILE_WAL) : NULL;
    const struct change *log = path ? change_find(&finder->review->changes, path) : NULL;

    return log && !log->mode && log->touched->base.size > 0 &&
           !is_own_merge(&finder->edits, path, &log->touched->base);
}

static struct file_history *file_history_new(struct history_finder *finder, struct change *change)
{
    struct changeset *changeset = finder->review->changeset;
    const struct stat_data *base = &change->touched->base;
    struct file_history *file = xzalloc(sizeof *file);

    file->change = change;
    file->result = result_of(change);
    file->base_is_own_merge = is_own_merge(&finder->edits, change->path, base);
    file->mode_is_own_merge =
        is_own_merge(&finder->edits, change->path, &(struct stat_data){.mode = base->mode});
    file->base_is_pinned_commit = pin_was_committed(changeset->overlay, change->path, base);
    file->loses_wal = loses_wal(finder, change);
    file->base_is_recent =
        base->mode && (project_edits_include(&finder->edits, base) ||
                       project_edits_moved(&finder->edits, changeset->project_fd, change->path));
    file->may_be_only_touched = may_be_only_touched(finder->review, change);
    file->git.file = file->may_be_only_touched ? stat_data_of(&change->project) : *base;
    if (change_is_ignored(change))
        file->work_tree = xstrdup("");
    else
        find_work_tree(finder, file);
    find_reads(changeset->overlay, file);
    return file;
}

static int compare_file_histories(const void *a, const void *b)
{
    const struct file_history *left = *(struct file_history *const *)a;
    const struct file_history *right = *(struct file_history *const *)b;

    return strcmp(left->work_tree, right->work_tree)
               ?: strcmp(left->change->path, right->change->path);
}

/* Asks git about the files from `start` on that share a work tree, and returns their number. */
static size_t find_in_git(const struct review *review, const struct file_history_vec *files,
                          size_t start)
{
    const char *work_tree = files->items[start]->work_tree;
    AUTO_VEC struct git_file_vec git_files = {0};
    bool wants_first_head = false;

    for (size_t i = start; i < files->count; i++) {
        struct file_history *file = files->items[i];
        if (strcmp(file->work_tree, work_tree) != 0)
            break;
        vec_push(&git_files, &file->git);
        wants_first_head |=
            file->base_is_recent || file->may_be_only_touched || file->change->moved_to;
    }
    enum git_lookup lookup =
        *work_tree ? git_versions_find(review, work_tree, &git_files, wants_first_head)
                   : GIT_LOOKUP_NO_COMMIT;
    for (size_t i = start; i < start + git_files.count; i++) {
        files->items[i]->has_commits = lookup != GIT_LOOKUP_NO_COMMIT;
        files->items[i]->git_failed = lookup == GIT_LOOKUP_FAILED;
    }
    return git_files.count;
}

void file_histories_find(const struct review *review, const struct change_vec *changes,
                         struct file_history_vec *files)
{
    struct history_finder finder = {review, .edits.session = review->session};

    VEC_EACH (struct change *, change, changes) {
        if (needs_history(change))
            vec_push(files, file_history_new(&finder, change));
    }
    project_edits_clear(&finder.edits);
    strmap_clear(&finder.dirs);
    vec_free_items(&finder.work_trees);
    vec_sort(files, compare_file_histories);
    for (size_t start = 0; start < files->count;)
        start += find_in_git(review, files, start);
}

static void version_clear(struct file_version *version)
{
    comparison_clear(&version->comparison);
    file_state_clear(&version->state);
    *version = (struct file_version){0};
}

void file_history_unload(struct file_history *file)
{
    version_clear(&file->base);
    version_clear(&file->view);
    version_clear(&file->project);
    for (size_t i = 0; i < GIT_PLACES; i++)
        version_clear(&file->in_git[i]);
    for (size_t i = 0; i < file->read_count; i++)
        version_clear(&file->read[i]);
}

void file_histories_free(struct file_history_vec *files)
{
    VEC_EACH (struct file_history *, file, files) {
        free(file->work_tree);
        free(file->git.name);
    }
    vec_free_items(files);
}

static void load_content(const struct review *review, const struct change *change,
                         enum version which, struct file_version *version)
{
    version->exists = change && content_stat_data(change, which).mode;
    version->state.has_bytes =
        version->exists &&
        content_read(review->changeset, change, which, MAX_TEXT_SIZE, &version->state.bytes) == 0;
}

static void request_blob(struct file_state_vec *requests, struct object_id id,
                         struct file_version *version)
{
    version->exists = true;
    version->state.id = xstrdup(object_id_name(&id).text);
    vec_push(requests, &version->state);
}

static void load_read(const struct review *review, const struct file_history *file,
                      const struct read_version *read, struct file_version *version,
                      struct file_state_vec *requests)
{
    version->exists = true;
    if (read->id.size && *file->work_tree)
        request_blob(requests, read->id, version);
    else
        version->state.has_bytes =
            read_log_load_bytes(review->changeset->overlay, read, &version->state.bytes) == 0;
}

static void load_versions(const struct review *review, struct file_history *file,
                          struct file_state_vec *requests)
{
    load_content(review, file->change, file->may_be_only_touched ? VERSION_PROJECT : VERSION_BASE,
                 &file->base);
    load_content(review, file->result, VERSION_VIEW, &file->view);
    if (file->change->conflict)
        load_content(review, file->change, VERSION_PROJECT, &file->project);
    if (!file->base.state.has_bytes && file->read_of_base) {
        load_read(review, file, file->read_of_base, &file->base, requests);
        file->base_is_from_read = true;
    }
    for (size_t i = 0; i < GIT_PLACES; i++) {
        if (file->git.in[i].mode)
            request_blob(requests, file->git.in[i].id, &file->in_git[i]);
    }
    for (size_t i = 0; i < file->read_count; i++)
        load_read(review, file, file->reads[i], &file->read[i], requests);
}

static void use_crlf(struct file_version *version)
{
    AUTO_BUF struct buf lf = version->state.bytes;

    version->state.bytes = (struct buf){0};
    for (size_t i = 0; i < lf.length; i++) {
        if (lf.data[i] == '\n')
            buf_add_char(&version->state.bytes, '\r');
        buf_add_char(&version->state.bytes, lf.data[i]);
    }
}

/* A blob may be checked out with CRLF endings, or through a filter, which the size then shows. */
static void match_read(const struct read_version *read, struct file_version *version)
{
    if (version->state.has_bytes && version->state.bytes.length != read->size)
        use_crlf(version);
    version->state.has_bytes &= version->state.bytes.length == read->size;
}

/* Gives the versions that came from git the line endings that they have in the work tree. */
static void match_checkout(struct file_history *file)
{
    bool wants_crlf =
        buf_has_crlf(file->view.exists ? &file->view.state.bytes : &file->base.state.bytes);

    if (file->base_is_from_read)
        match_read(file->read_of_base, &file->base);
    for (size_t i = 0; i < file->read_count; i++)
        match_read(file->reads[i], &file->read[i]);
    for (size_t i = 0; i < GIT_PLACES; i++) {
        struct file_version *version = &file->in_git[i];
        if (wants_crlf && file_version_is_text(version) && !buf_has_crlf(&version->state.bytes))
            use_crlf(version);
    }
}

void file_histories_load(const struct review *review, const struct file_history_vec *files)
{
    const char *work_tree = files->items[0]->work_tree;
    AUTO_VEC struct file_state_vec requests = {0};
    AUTO_VEC struct git_file_vec git_files = {0};

    VEC_EACH (struct file_history *, file, files) {
        assert(strcmp(file->work_tree, work_tree) == 0);
        load_versions(review, file, &requests);
        vec_push(&git_files, &file->git);
    }
    bool failed = requests.count > 0 && (git_versions_read(work_tree, &requests) < 0 ||
                                         git_versions_find_filtered(work_tree, &git_files) < 0);
    VEC_EACH (struct file_history *, file, files) {
        file->git_failed |= failed;
        match_checkout(file);
    }
}

bool file_versions_same(const struct file_version *a, const struct file_version *b)
{
    return a->state.has_bytes && b->state.has_bytes && buf_equal(&a->state.bytes, &b->state.bytes);
}

bool file_version_is_text(const struct file_version *version)
{
    return version->state.has_bytes &&
           !looks_binary(version->state.bytes.data, version->state.bytes.length);
}

bool file_history_base_is_in(const struct file_history *file, enum git_place place)
{
    const struct git_version *in = file->git.in;

    if (place == IN_PINNED_HEAD && file->base_is_pinned_commit)
        return true;
    if (file->git.is_staged && in[place].mode && object_id_same(&in[IN_INDEX].id, &in[place].id))
        return true;
    return file_versions_same(&file->base, &file->in_git[place]);
}

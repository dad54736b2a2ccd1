#include "review/changes/users_work/file_history.h"

#include "git/index.h"
#include "git/repository.h"
#include "lib/alloc.h"
#include "lib/file.h"
#include "lib/path.h"
#include "overlay/sqlite_files.h"
#include "review/changes/content.h"

#include <string.h>

struct finder {
    const struct review *review;
    struct project_edits project_edits;
    char *last_dir;
    char *last_top;
};

static void finder_clear(struct finder *finder)
{
    project_edits_clear(&finder->project_edits);
    free(finder->last_dir);
    free(finder->last_top);
}

static bool is_in_question(const struct change *change)
{
    if (change->database && change->database != change)
        return false;
    if (change->touched->base.mode)
        return git_mode(change->touched->base.mode) &&
               (!change->conflict || change->conflict == CONFLICT_PROJECT_CHANGED);
    return git_mode(change->mode) && !change->conflict && !change->origin &&
           !change_is_ignored(change);
}

static struct change *landing_of(struct change *change)
{
    mode_t base_mode = change->touched->base.mode;

    if (!change->mode)
        return change->successor;
    return !base_mode || same_type(base_mode, change->mode) ? change : NULL;
}

/* A deletion keeps no base, nor does a binary file. */
static bool is_touched(const struct review *review, const struct change *change)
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

static void find_work_tree(struct finder *finder, struct file_history *file_history)
{
    AUTO_FREE char *path = path_join(finder->review->session->project, file_history->change->path);
    AUTO_FREE char *dir = path_dirname(path);

    if (!finder->last_dir || strcmp(dir, finder->last_dir) != 0) {
        free(finder->last_dir);
        free(finder->last_top);
        finder->last_top = work_tree_around(dir) ?: xstrdup("");
        finder->last_dir = TAKE_PTR(dir);
    }
    file_history->top = xstrdup(finder->last_top);
    file_history->git.name =
        xstrdup(*file_history->top ? path_relative(path, file_history->top) : "");
}

/* A base that an earlier merge has put together has no time, and is the session's own account. */
static bool counts_as_seen(struct overlay *layer, const struct stat_data *base)
{
    return !S_ISREG(base->mode) || base->size == 0 || !read_log_exists(layer) ||
           same_time(base->mtime, (struct timespec){0});
}

/* To go back from a merged version to the one before it undoes the session's own work alone. */
static void find_reads(struct overlay *layer, struct file_history *file_history)
{
    const struct stat_data *base = &file_history->change->touched->base;
    AUTO_VEC struct read_version_vec reads = {0};
    bool is_superseded = false;

    read_log_find(layer, file_history->change->path, &reads);
    for (const struct read_version *read; (read = vec_pop(&reads)) && read->kind != READ_NONE;) {
        if (base->mode && is_later(read->mtime, base->mtime))
            continue;
        if (base->mode && read_is_of(read, base))
            file_history->read_of_base = read;
        else if (!is_superseded && file_history->read_count < MAX_EARLIER_READS)
            file_history->reads[file_history->read_count++] = read;
        is_superseded = read->kind == READ_MERGED;
    }
    file_history->change->base_was_seen = file_history->read_of_base || counts_as_seen(layer, base);
}

static bool loses_log(struct finder *finder, const struct change *change)
{
    AUTO_FREE char *path = change->database ? side_file_name(change->path, SIDE_FILE_WAL) : NULL;
    const struct change *log = path ? change_find(&finder->review->changes, path) : NULL;

    return log && !log->mode && log->touched->base.size > 0 &&
           !is_own_merge(&finder->project_edits, path, &log->touched->base);
}

static struct file_history *file_history_new(struct finder *finder, struct change *change)
{
    struct changeset *changeset = finder->review->changeset;
    const struct stat_data *base = &change->touched->base;
    struct file_history *file_history = xzalloc(sizeof *file_history);

    file_history->change = change;
    file_history->landing = landing_of(change);
    file_history->is_own = is_own_merge(&finder->project_edits, change->path, base);
    file_history->has_own_mode =
        is_own_merge(&finder->project_edits, change->path, &(struct stat_data){.mode = base->mode});
    file_history->loses_log = loses_log(finder, change);
    file_history->is_new = base->mode && (project_edits_include(&finder->project_edits, base) ||
                                          project_edits_moved(&finder->project_edits,
                                                              changeset->project_fd, change->path));
    file_history->is_touched = is_touched(finder->review, change);
    file_history->git.file = file_history->is_touched ? stat_data_of(&change->project) : *base;
    if (change_is_ignored(change))
        file_history->top = xstrdup("");
    else
        find_work_tree(finder, file_history);
    find_reads(changeset->overlay, file_history);
    return file_history;
}

static int compare_file_histories(const void *a, const void *b)
{
    const struct file_history *left = *(struct file_history *const *)a;
    const struct file_history *right = *(struct file_history *const *)b;

    return strcmp(left->top, right->top) ?: strcmp(left->change->path, right->change->path);
}

/* Returns how many of the file histories from `start` on share a work tree. */
static size_t survey_work_tree(const struct review *review,
                               const struct file_history_vec *file_histories, size_t start)
{
    const char *top = ((const struct file_history *)file_histories->items[start])->top;
    AUTO_VEC struct git_file_vec files = {0};
    bool has_new = false;

    for (struct file_history *next;
         (next = vec_at(file_histories, start + files.count)) && strcmp(next->top, top) == 0;) {
        vec_push(&files, &next->git);
        has_new |= next->is_new || next->is_touched;
    }
    int r = *top ? git_versions_find(review, top, &files, has_new) : -ENODATA;
    VEC_EACH (struct git_file *, file, &files) {
        struct file_history *file_history = CONTAINER_OF(file, struct file_history, git);
        file_history->has_commits = r != -ENODATA;
        file_history->git_failed = r < 0 && r != -ENODATA;
    }
    return files.count;
}

void file_histories_find(const struct review *review, const struct change_vec *changes,
                         struct file_history_vec *file_histories)
{
    AUTO(finder_clear) struct finder finder = {review, .project_edits.session = review->session};

    VEC_EACH (struct change *, change, changes) {
        if (is_in_question(change))
            vec_push(file_histories, file_history_new(&finder, change));
    }
    vec_sort(file_histories, compare_file_histories);
    for (size_t start = 0; start < file_histories->count;)
        start += survey_work_tree(review, file_histories, start);
}

static void version_clear(struct file_version *version)
{
    comparison_clear(&version->comparison);
    buf_clear(&version->bytes);
    *version = (struct file_version){0};
}

void file_history_unload(struct file_history *file_history)
{
    version_clear(&file_history->base);
    version_clear(&file_history->view);
    version_clear(&file_history->project);
    for (size_t i = 0; i < GIT_PLACES; i++)
        version_clear(&file_history->in_git[i]);
    for (size_t i = 0; i < file_history->read_count; i++)
        version_clear(&file_history->read[i]);
}

void file_histories_free(struct file_history_vec *file_histories)
{
    VEC_EACH (struct file_history *, file_history, file_histories) {
        free(file_history->top);
        free(file_history->git.name);
    }
    vec_free_items(file_histories);
}

static void load_content(const struct review *review, const struct change *change,
                         enum version which, struct file_version *version)
{
    version->exists = change && content_stat_data(change, which).mode;
    version->has_bytes = version->exists && content_read(review->changeset, change, which,
                                                         MAX_TEXT_SIZE, &version->bytes) == 0;
}

static void request(struct buf *requests, struct object_id id, struct file_version *version)
{
    struct blob_request blob = {id, &version->bytes, &version->has_bytes};

    version->exists = true;
    buf_add(requests, &blob, sizeof blob);
}

static void load_read(const struct review *review, const struct file_history *file_history,
                      const struct read_version *read, struct file_version *version,
                      struct buf *requests)
{
    version->exists = true;
    if (read->id.size && *file_history->top)
        request(requests, read->id, version);
    else
        version->has_bytes =
            read_log_load_bytes(review->changeset->overlay, read, &version->bytes) == 0;
}

static void load(const struct review *review, struct file_history *file_history,
                 struct buf *requests)
{
    load_content(review, file_history->change,
                 file_history->is_touched ? VERSION_PROJECT : VERSION_BASE, &file_history->base);
    load_content(review, file_history->landing, VERSION_VIEW, &file_history->view);
    if (file_history->change->conflict)
        load_content(review, file_history->change, VERSION_PROJECT, &file_history->project);
    if (!file_history->base.has_bytes && file_history->read_of_base) {
        load_read(review, file_history, file_history->read_of_base, &file_history->base, requests);
        file_history->base_is_recovered = true;
    }
    for (size_t i = 0; i < GIT_PLACES; i++) {
        if (file_history->git.in[i].mode)
            request(requests, file_history->git.in[i].id, &file_history->in_git[i]);
    }
    for (size_t i = 0; i < file_history->read_count; i++)
        load_read(review, file_history, file_history->reads[i], &file_history->read[i], requests);
}

static bool has_crlf(const struct buf *text)
{
    return text->length > 0 && memmem(text->data, text->length, "\r\n", 2);
}

static void use_crlf(struct file_version *version)
{
    AUTO_BUF struct buf lf = version->bytes;

    version->bytes = (struct buf){0};
    for (size_t i = 0; i < lf.length; i++) {
        if (lf.data[i] == '\n')
            buf_add_char(&version->bytes, '\r');
        buf_add_char(&version->bytes, lf.data[i]);
    }
}

/* A blob may be checked out with CRLF endings, or through a filter, which the size then shows. */
static void match_read(const struct read_version *read, struct file_version *version)
{
    if (version->has_bytes && version->bytes.length != read->size)
        use_crlf(version);
    version->has_bytes &= version->bytes.length == read->size;
}

static void match_checkout(struct file_history *file_history)
{
    bool wants_crlf =
        has_crlf(file_history->view.exists ? &file_history->view.bytes : &file_history->base.bytes);

    if (file_history->base_is_recovered)
        match_read(file_history->read_of_base, &file_history->base);
    for (size_t i = 0; i < file_history->read_count; i++)
        match_read(file_history->reads[i], &file_history->read[i]);
    for (size_t i = 0; i < GIT_PLACES; i++) {
        struct file_version *version = &file_history->in_git[i];
        if (wants_crlf && file_version_is_text(version) && !has_crlf(&version->bytes))
            use_crlf(version);
    }
}

static int find_filtered(const char *top, const struct file_history_vec *file_histories)
{
    AUTO_FREE bool *filtered = xzalloc(file_histories->count * sizeof *filtered);
    AUTO_VEC struct strvec names = {0};

    VEC_EACH (const struct file_history *, file_history, file_histories)
        vec_push(&names, file_history->git.name);
    int r = git_versions_are_filtered(top, &names, filtered);
    VEC_EACH (struct file_history *, file_history, file_histories)
        file_history->is_filtered = filtered[file_history_at];
    return r;
}

void file_histories_load(const struct review *review, const struct file_history_vec *file_histories)
{
    const char *top = ((const struct file_history *)file_histories->items[0])->top;
    AUTO_BUF struct buf requests = {0};

    VEC_EACH (struct file_history *, file_history, file_histories)
        load(review, file_history, &requests);
    size_t count = requests.length / sizeof(struct blob_request);
    bool failed = count > 0 && (git_versions_read(top, (void *)requests.data, count) < 0 ||
                                find_filtered(top, file_histories) < 0);
    VEC_EACH (struct file_history *, file_history, file_histories) {
        file_history->git_failed |= failed;
        match_checkout(file_history);
    }
}

bool file_versions_same(const struct file_version *a, const struct file_version *b)
{
    return a->has_bytes && b->has_bytes && a->bytes.length == b->bytes.length &&
           (a->bytes.length == 0 || memcmp(a->bytes.data, b->bytes.data, a->bytes.length) == 0);
}

bool file_version_is_text(const struct file_version *version)
{
    return version->has_bytes && !looks_binary(version->bytes.data, version->bytes.length);
}

bool file_history_base_is_in(const struct file_history *file_history, enum git_place place)
{
    const struct git_version *in = file_history->git.in;

    if (file_history->git.is_staged && in[place].mode &&
        object_id_same(&in[IN_INDEX].id, &in[place].id))
        return true;
    return file_versions_same(&file_history->base, &file_history->in_git[place]);
}

#include "review/changes/file_history.h"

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
    struct history history;
    char *last_dir;
    char *last_top;
};

static void finder_clear(struct finder *finder)
{
    history_clear(&finder->history);
    free(finder->last_dir);
    free(finder->last_top);
}

static bool is_in_question(const struct change *change)
{
    if (change->database && change->database != change)
        return false;
    if (change->delta->base.mode)
        return git_mode(change->delta->base.mode) &&
               (!change->conflict || change->conflict == CONFLICT_HOST_CHANGED);
    return git_mode(change->mode) && !change->conflict && !change->origin &&
           !change_is_ignored(change);
}

static struct change *landing_of(struct change *change)
{
    mode_t base_mode = change->delta->base.mode;

    if (!change->mode)
        return change->successor;
    return !base_mode || same_type(base_mode, change->mode) ? change : NULL;
}

/* A deletion keeps no base, nor does a binary file. */
static bool is_touched(const struct review *review, const struct change *change)
{
    const struct identity *base = &change->delta->base;
    AUTO_BUF struct buf kept = {0};
    bool may_be_same = change->kind == CHANGE_DELETED ||
                       (change->kind == CHANGE_MODIFIED && base->mode == change->host.st_mode &&
                        base->size == (uint64_t)change->host.st_size);

    return change->conflict && may_be_same && !change->successor &&
           same_type(base->mode, change->host.st_mode) &&
           snapshot_read_base(review->snapshot, change->delta, &kept) < 0;
}

static void find_work_tree(struct finder *finder, struct lineage *lineage)
{
    AUTO_FREE char *path = path_join(finder->review->session->project, lineage->change->path);
    AUTO_FREE char *dir = path_parent(path);

    if (!finder->last_dir || strcmp(dir, finder->last_dir) != 0) {
        free(finder->last_dir);
        free(finder->last_top);
        finder->last_top = work_tree_around(dir) ?: xstrdup("");
        finder->last_dir = TAKE_PTR(dir);
    }
    lineage->top = xstrdup(finder->last_top);
    lineage->git.name = xstrdup(*lineage->top ? path_relative(path, lineage->top) : "");
}

/* A base that an earlier merge has put together has no time, and is the session's own account. */
static bool counts_as_seen(struct layer *layer, const struct identity *base)
{
    return !S_ISREG(base->mode) || base->size == 0 || !reads_are_known(layer) ||
           same_time(base->mtime, (struct timespec){0});
}

/* To go back from a merged version to the one before it undoes the session's own work alone. */
static void find_reads(struct layer *layer, struct lineage *lineage)
{
    const struct identity *base = &lineage->change->delta->base;
    AUTO_VEC struct vec reads = {0};
    bool is_superseded = false;

    reads_find(layer, lineage->change->path, &reads);
    for (const struct read *read; (read = vec_pop(&reads)) && read->kind != READ_NONE;) {
        if (base->mode && is_later(read->mtime, base->mtime))
            continue;
        if (base->mode && read_is_of(read, base))
            lineage->read_of_base = read;
        else if (!is_superseded && lineage->read_count < MOST_EARLIER_READS)
            lineage->reads[lineage->read_count++] = read;
        is_superseded = read->kind == READ_MERGED;
    }
    lineage->change->base_was_seen = lineage->read_of_base || counts_as_seen(layer, base);
}

static bool loses_log(struct finder *finder, const struct change *change)
{
    AUTO_FREE char *path = change->database ? side_file_name(change->path, SIDE_FILE_WAL) : NULL;
    const struct change *log = path ? change_find(&finder->review->changes, path) : NULL;

    return log && !log->mode && log->delta->base.size > 0 &&
           !history_is_own(&finder->history, path, &log->delta->base);
}

static struct lineage *lineage_new(struct finder *finder, struct change *change)
{
    struct snapshot *snapshot = finder->review->snapshot;
    const struct identity *base = &change->delta->base;
    struct lineage *lineage = xzalloc(sizeof *lineage);

    lineage->change = change;
    lineage->landing = landing_of(change);
    lineage->is_own = history_is_own(&finder->history, change->path, base);
    lineage->has_own_mode =
        history_is_own(&finder->history, change->path, &(struct identity){.mode = base->mode});
    lineage->loses_log = loses_log(finder, change);
    lineage->is_new =
        base->mode && (history_blames_host(&finder->history, base) ||
                       history_was_moved(&finder->history, snapshot->project_fd, change->path));
    lineage->is_touched = is_touched(finder->review, change);
    lineage->git.file = lineage->is_touched ? identity_of(&change->host) : *base;
    if (change_is_ignored(change))
        lineage->top = xstrdup("");
    else
        find_work_tree(finder, lineage);
    find_reads(snapshot->layer, lineage);
    return lineage;
}

static int compare_lineages(const void *a, const void *b)
{
    const struct lineage *left = *(struct lineage *const *)a;
    const struct lineage *right = *(struct lineage *const *)b;

    return strcmp(left->top, right->top) ?: strcmp(left->change->path, right->change->path);
}

/* Returns how many of the lineages from `start` on share a work tree. */
static size_t survey_work_tree(const struct review *review, const struct vec *lineages,
                               size_t start)
{
    const char *top = ((const struct lineage *)lineages->items[start])->top;
    AUTO_VEC struct vec files = {0};
    bool has_new = false;

    for (struct lineage *next;
         (next = vec_at(lineages, start + files.count)) && strcmp(next->top, top) == 0;) {
        vec_push(&files, &next->git);
        has_new |= next->is_new || next->is_touched;
    }
    int r = *top ? committed_survey(review, top, &files, has_new) : -ENODATA;
    VEC_EACH (struct git_file *, file, &files) {
        struct lineage *lineage = CONTAINER_OF(file, struct lineage, git);
        lineage->has_commits = r != -ENODATA;
        lineage->git_failed = r < 0 && r != -ENODATA;
    }
    return files.count;
}

void lineages_find(const struct review *review, const struct vec *changes, struct vec *lineages)
{
    AUTO(finder_clear) struct finder finder = {review, .history.session = review->session};

    VEC_EACH (struct change *, change, changes) {
        if (is_in_question(change))
            vec_push(lineages, lineage_new(&finder, change));
    }
    vec_sort(lineages, compare_lineages);
    for (size_t start = 0; start < lineages->count;)
        start += survey_work_tree(review, lineages, start);
}

static void version_clear(struct file_version *version)
{
    comparison_clear(&version->comparison);
    buf_clear(&version->bytes);
    *version = (struct file_version){0};
}

void lineage_unload(struct lineage *lineage)
{
    version_clear(&lineage->base);
    version_clear(&lineage->view);
    version_clear(&lineage->host);
    for (size_t i = 0; i < GIT_PLACES; i++)
        version_clear(&lineage->in_git[i]);
    for (size_t i = 0; i < lineage->read_count; i++)
        version_clear(&lineage->read[i]);
}

void lineages_free(struct vec *lineages)
{
    VEC_EACH (struct lineage *, lineage, lineages) {
        free(lineage->top);
        free(lineage->git.name);
    }
    vec_free_items(lineages);
}

static void load_content(const struct review *review, const struct change *change,
                         enum version which, struct file_version *version)
{
    version->exists = change && content_identity(change, which).mode;
    version->has_bytes = version->exists && content_read(review->snapshot, change, which,
                                                         MAX_TEXT_SIZE, &version->bytes) == 0;
}

static void request(struct buf *requests, struct object_id id, struct file_version *version)
{
    struct blob_request blob = {id, &version->bytes, &version->has_bytes};

    version->exists = true;
    buf_add(requests, &blob, sizeof blob);
}

static void load_read(const struct review *review, const struct lineage *lineage,
                      const struct read *read, struct file_version *version, struct buf *requests)
{
    version->exists = true;
    if (read->id.size && *lineage->top)
        request(requests, read->id, version);
    else
        version->has_bytes = reads_load_bytes(review->snapshot->layer, read, &version->bytes) == 0;
}

static void load(const struct review *review, struct lineage *lineage, struct buf *requests)
{
    load_content(review, lineage->change, lineage->is_touched ? VERSION_HOST : VERSION_BASE,
                 &lineage->base);
    load_content(review, lineage->landing, VERSION_VIEW, &lineage->view);
    if (lineage->change->conflict)
        load_content(review, lineage->change, VERSION_HOST, &lineage->host);
    if (!lineage->base.has_bytes && lineage->read_of_base) {
        load_read(review, lineage, lineage->read_of_base, &lineage->base, requests);
        lineage->base_is_recovered = true;
    }
    for (size_t i = 0; i < GIT_PLACES; i++) {
        if (lineage->git.in[i].mode)
            request(requests, lineage->git.in[i].id, &lineage->in_git[i]);
    }
    for (size_t i = 0; i < lineage->read_count; i++)
        load_read(review, lineage, lineage->reads[i], &lineage->read[i], requests);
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
static void match_read(const struct read *read, struct file_version *version)
{
    if (version->has_bytes && version->bytes.length != read->size)
        use_crlf(version);
    version->has_bytes &= version->bytes.length == read->size;
}

static void match_checkout(struct lineage *lineage)
{
    bool wants_crlf = has_crlf(lineage->view.exists ? &lineage->view.bytes : &lineage->base.bytes);

    if (lineage->base_is_recovered)
        match_read(lineage->read_of_base, &lineage->base);
    for (size_t i = 0; i < lineage->read_count; i++)
        match_read(lineage->reads[i], &lineage->read[i]);
    for (size_t i = 0; i < GIT_PLACES; i++) {
        struct file_version *version = &lineage->in_git[i];
        if (wants_crlf && file_version_is_text(version) && !has_crlf(&version->bytes))
            use_crlf(version);
    }
}

static int find_filtered(const char *top, const struct vec *lineages)
{
    AUTO_FREE bool *filtered = xzalloc(lineages->count * sizeof *filtered);
    AUTO_VEC struct vec names = {0};

    VEC_EACH (const struct lineage *, lineage, lineages)
        vec_push(&names, lineage->git.name);
    int r = committed_is_filtered(top, &names, filtered);
    VEC_EACH (struct lineage *, lineage, lineages)
        lineage->is_filtered = filtered[lineage_at];
    return r;
}

void lineages_load(const struct review *review, const struct vec *lineages)
{
    const char *top = ((const struct lineage *)lineages->items[0])->top;
    AUTO_BUF struct buf requests = {0};

    VEC_EACH (struct lineage *, lineage, lineages)
        load(review, lineage, &requests);
    size_t count = requests.length / sizeof(struct blob_request);
    bool failed = count > 0 && (committed_read(top, (void *)requests.data, count) < 0 ||
                                find_filtered(top, lineages) < 0);
    VEC_EACH (struct lineage *, lineage, lineages) {
        lineage->git_failed |= failed;
        match_checkout(lineage);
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

bool lineage_base_is_in(const struct lineage *lineage, enum git_place place)
{
    const struct git_version *in = lineage->git.in;

    if (lineage->git.is_staged && in[place].mode && object_id_same(&in[IN_INDEX].id, &in[place].id))
        return true;
    return file_versions_same(&lineage->base, &lineage->in_git[place]);
}

#include "review/export/uncommitted.h"

#include "git/index.h"
#include "lib/alloc.h"
#include "lib/file.h"
#include "overlay/read_log.h"
#include "review/changes/content.h"
#include "review/changes/users_work/project_edits.h"
#include "review/merge/merge_log.h"

#include <string.h>

enum {
    BATCH_BYTES = 32 << 20,
    BATCH_FILES = 2000,
};

/* A file that may hold the user's work. */
struct suspect {
    struct uncommitted *work;
    char *name;      /* in the repository; for a file that was moved, its old one */
    bool is_on_host; /* `work->users` is still what the project has there */
    bool lacks_mode;
    struct file_state in_head;
    bool is_cleared;
};

DEFINE_VEC(suspect_vec, struct suspect);

struct search {
    const struct repo_export *export;
    struct project_edits history;
    struct suspect_vec batch;
    size_t bytes;
    struct uncommitted_vec *found;
};

void file_state_clear(struct file_state *state)
{
    free(state->id);
    buf_clear(&state->bytes);
    *state = (struct file_state){0};
}

bool file_states_same(const struct file_state *a, const struct file_state *b)
{
    if (!a->mode || !b->mode)
        return a->mode == b->mode;
    return same_type(a->mode, b->mode) && a->has_bytes && b->has_bytes &&
           a->bytes.length == b->bytes.length &&
           (a->bytes.length == 0 || memcmp(a->bytes.data, b->bytes.data, a->bytes.length) == 0);
}

static int load_sizes(const struct git *git, const struct file_state_vec *states,
                      struct file_state_vec *small)
{
    AUTO_BUF struct buf ids = {0};
    AUTO_BUF struct buf sizes = {0};

    VEC_EACH (const struct file_state *, state, states)
        add_revision(&ids, "", state->id);
    if (ids.length == 0)
        return 0;
    int r = git_do(git, (struct git_call){WORDS("cat-file", "--batch-check=%(objectsize)"), &ids,
                                          .output = &sizes});
    char *rest = sizes.data;
    VEC_EACH (struct file_state *, state, states) {
        const char *line = state->id ? strsep(&rest, "\n") : NULL;
        if (!line || strchr(line, ' ')) /* "ID missing" */
            continue;
        state->size = strtoull(line, NULL, 10);
        if (state->size <= MAX_TEXT_SIZE)
            vec_push(small, state);
    }
    return r;
}

int file_states_load(const struct repo_export *export, const struct file_state_vec *states)
{
    AUTO_VEC struct file_state_vec small = {0};
    AUTO_VEC struct strvec ids = {0};
    int r = load_sizes(&export->quarantine.work_git, states, &small);

    if (r < 0)
        return r;
    AUTO_FREE struct buf *blobs = xzalloc((small.count + 1) * sizeof *blobs);
    VEC_EACH (const struct file_state *, state, &small)
        vec_push(&ids, state->id);
    r = git_read_blobs(&export->quarantine.work_git, &ids, blobs);
    VEC_EACH (struct file_state *, state, &small) {
        state->bytes = blobs[state_at];
        state->has_bytes = r == 0;
    }
    return r;
}

static void work_free(struct uncommitted *work)
{
    free(work->path);
    file_state_clear(&work->users);
    file_state_clear(&work->committed);
    free(work);
}

static int look_up(const struct search *search, bool in_head, struct file_state_vec *states)
{
    const struct repo_export *export = search->export;
    AUTO_FREE struct object *objects = xzalloc((search->batch.count + 1) * sizeof *objects);
    AUTO_VEC struct strvec names = {0};

    VEC_EACH (const struct suspect *, suspect, &search->batch)
        vec_push(&names, suspect->name);
    int r = tree_look_up(&export->quarantine.work_git, in_head ? export->dest.head : export->start,
                         &names, objects);
    VEC_EACH (struct suspect *, suspect, &search->batch) {
        struct file_state *state = in_head ? &suspect->in_head : &suspect->work->committed;
        struct object object = objects[suspect_at];
        if (git_mode(object.mode))
            *state = (struct file_state){.mode = object.mode, .id = object.id};
        else
            free(object.id);
        vec_push(states, state);
    }
    return r;
}

static const struct file_state *version_in_head(const struct search *search,
                                                const struct suspect *suspect)
{
    return same_id(search->export->start, search->export->dest.head) ? &suspect->work->committed
                                                                     : &suspect->in_head;
}

static bool has_crlf(const struct buf *text)
{
    return text->length > 0 && memmem(text->data, text->length, "\r\n", 2);
}

/* Of a version that nobody has any more, only the size can tell. */
static bool is_version(const struct suspect *suspect, const struct file_state *committed)
{
    const struct file_state *users = &suspect->work->users;

    if (users->mode != committed->mode)
        return false;
    if (users->mode && !users->has_bytes)
        return !suspect->is_on_host && users->size == committed->size;
    return file_states_same(users, committed);
}

static void compare_bytes(const struct search *search, struct suspect *suspect)
{
    struct file_state *users = &suspect->work->users;
    const struct file_state *committed = &suspect->work->committed;
    const struct file_state *in_head = version_in_head(search, suspect);

    if (S_ISREG(users->mode) && S_ISREG(committed->mode) &&
        (suspect->lacks_mode ||
         !dest_repo_config_is_on(&search->export->dest, "core.filemode", true)))
        users->mode = committed->mode;
    if (S_ISREG(committed->mode) && committed->has_bytes && !has_crlf(&committed->bytes) &&
        has_crlf(&users->bytes) && !looks_binary(users->bytes.data, users->bytes.length))
        buf_crlf_to_lf(&users->bytes);
    suspect->is_cleared = is_version(suspect, committed) || is_version(suspect, in_head);
}

/* For a file that is too big to hold, or that a filter changes on its way into a commit. */
static void compare_ids(const struct search *search)
{
    AUTO_VEC struct suspect_vec asked = {0};
    AUTO_BUF struct buf names = {0};
    AUTO_BUF struct buf ids = {0};

    VEC_EACH (struct suspect *, suspect, &search->batch) {
        const struct uncommitted *work = suspect->work;
        if (suspect->is_cleared || !suspect->is_on_host || !S_ISREG(work->users.mode) ||
            (work->users.has_bytes && !version_in_head(search, suspect)->mode))
            continue;
        AUTO_FREE char *quoted = tree_quoted_name(suspect->name);
        add_revision(&names, "", quoted);
        vec_push(&asked, suspect);
    }
    if (asked.count > 0)
        git_test(&search->export->dest.git,
                 (struct git_call){WORDS("hash-object", "--stdin-paths"), &names, .output = &ids});
    char *rest = ids.data;
    VEC_EACH (struct suspect *, suspect, &asked) {
        struct file_state *users = &suspect->work->users;
        const struct file_state *in_head = version_in_head(search, suspect);
        users->id = xstrdup(strsep(&rest, "\n") ?: "");
        suspect->is_cleared = users->mode == in_head->mode && same_id(users->id, in_head->id);
    }
}

static int judge_batch(struct search *search)
{
    AUTO_VEC struct file_state_vec states = {0};
    int r = look_up(search, false, &states);

    if (r == 0 && !same_id(search->export->start, search->export->dest.head))
        r = look_up(search, true, &states);
    if (r == 0)
        r = file_states_load(search->export, &states);
    VEC_EACH (struct suspect *, suspect, &search->batch)
        compare_bytes(search, suspect);
    compare_ids(search);
    VEC_EACH (struct suspect *, suspect, &search->batch) {
        const struct uncommitted *last = vec_at(search->found, search->found->count - 1);
        if (suspect->is_cleared || (last && strcmp(last->path, suspect->work->path) == 0))
            work_free(suspect->work);
        else
            vec_push(search->found, suspect->work);
        free(suspect->name);
        file_state_clear(&suspect->in_head);
    }
    vec_free_items(&search->batch);
    search->bytes = 0;
    return r;
}

static const struct change *find_touched(const struct review *review, const char *path)
{
    const struct change *change = change_find(&review->changes, path);

    change = change ?: change_find(&review->already_merged, path);
    return change ?: change_find(&review->rewritten_same, path);
}

/* `old` has the user's version: as its base, or on the host if the session has no bytes of its own.
 */
static void add_suspect(struct search *search, const char *path, const struct change *old,
                        enum version version, bool is_untouched)
{
    struct stat_data entry = content_stat_data(old, version);
    char *name = dest_repo_name_of(&search->export->dest, old->path);

    if (!name || (!git_mode(entry.mode) && (entry.mode || !is_untouched)) ||
        is_own_merge(&search->history, old->path, &entry)) {
        free(name);
        return;
    }
    struct uncommitted *work = xzalloc(sizeof *work);
    *work = (struct uncommitted){.path = xstrdup(path),
                                 .users = {.mode = git_mode(entry.mode), .size = entry.size},
                                 .was_seen = old->base_was_seen};
    work->users.has_bytes =
        entry.mode && content_read(search->export->review->changeset, old, version, MAX_TEXT_SIZE,
                                   &work->users.bytes) == 0;
    struct suspect *suspect = xzalloc(sizeof *suspect);
    *suspect = (struct suspect){work, name, .is_on_host = stat_data_matches(&entry, &old->project)};
    vec_push(&search->batch, suspect);
    search->bytes += work->users.bytes.length;
}

/* What the session's git has read and committed, the user may since have stashed, moved or reset.
 */
static void add_last_read(struct search *search, const char *path, const struct stat *host)
{
    struct overlay *layer = search->export->review->changeset->overlay;
    const struct stat_data now = stat_data_of(host);
    AUTO_FREE char *name = dest_repo_name_of(&search->export->dest, path);
    AUTO_VEC struct read_version_vec reads = {0};
    AUTO_BUF struct buf bytes = {0};

    read_log_find(layer, path, &reads);
    const struct read_version *read = vec_pop(&reads);
    if (!name || !read || read->kind != READ_FILE || read_is_of(read, &now) ||
        read_log_load_bytes(layer, read, &bytes) < 0)
        return;
    struct uncommitted *work = xzalloc(sizeof *work);
    *work = (struct uncommitted){
        .path = xstrdup(path),
        .users = {git_mode(S_IFREG), .size = read->size, .has_bytes = true, .bytes = bytes}};
    bytes = (struct buf){0};
    struct suspect *suspect = xzalloc(sizeof *suspect);
    *suspect = (struct suspect){work, TAKE_PTR(name), .lacks_mode = true};
    vec_push(&search->batch, suspect);
    search->bytes += read->size;
}

/* Of two suspects for one path, the first that is not cleared counts. */
static void consider(struct search *search, const char *path)
{
    const struct review *review = search->export->review;
    const struct change *change = find_touched(review, path);
    struct change on_host = {.touched = &(struct touched_path){0}, .path = path};

    if (!change) {
        project_stat(review->changeset->project_fd, path, &on_host.project);
        add_suspect(search, path, &on_host, VERSION_PROJECT, true);
        add_last_read(search, path, &on_host.project);
        return;
    }
    const struct change *old = change->origin ?: change;
    bool shows_host = change->touched->data_in_lower && old->project.st_mode;
    add_suspect(search, path, old, shows_host ? VERSION_PROJECT : VERSION_BASE, false);
}

static int note_merged(struct session *session, const struct uncommitted_vec *found)
{
    AUTO_OWNED struct strvec merged = {0};
    int r = found->count > 0 ? merge_log_list_merged(session, &merged) : 0;

    VEC_EACH (struct uncommitted *, work, found)
        work->was_merged = strvec_has(&merged, work->path);
    return r;
}

int uncommitted_find(const struct repo_export *export, const struct strvec *paths,
                     struct uncommitted_vec *found)
{
    struct search search = {export, {.session = export->review->session}, .found = found};
    int r = 0;

    for (size_t i = 0; r == 0 && i < paths->count; i++) {
        consider(&search, paths->items[i]);
        bool is_full = search.bytes >= BATCH_BYTES || search.batch.count >= BATCH_FILES;
        if (search.batch.count > 0 && (is_full || i + 1 == paths->count))
            r = judge_batch(&search);
    }
    project_edits_clear(&search.history);
    return r < 0 ? r : note_merged(export->review->session, found);
}

static int compare_to_work(const void *path, const void *item)
{
    return strcmp(path, (*(struct uncommitted *const *)item)->path);
}

const struct uncommitted *uncommitted_at(const struct uncommitted_vec *found, const char *path)
{
    return vec_search(found, path, compare_to_work);
}

void uncommitted_clear(struct uncommitted_vec *found)
{
    VEC_EACH (struct uncommitted *, work, found)
        work_free(work);
    vec_clear(found);
}

/* Finds the files in which the user had uncommitted work when the session took them over. */
#include "git/index.h"
#include "lib/alloc.h"
#include "lib/file.h"
#include "overlay/pin/pin.h"
#include "overlay/read_log.h"
#include "review/changes/content.h"
#include "review/changes/users_work/project_edits.h"
#include "review/export/omit_users_work.h"
#include "review/merge/merge_log.h"

#include <string.h>

enum {
    BATCH_BYTES = 32 << 20,
    BATCH_FILES = 2000,
};

/* A file that is dirty, unless the user's version turns out to be a committed one. */
struct dirty_candidate {
    struct dirty_file *dirty;
    char *name;         /* in the repository; for a file that was moved, its old name */
    bool is_in_project; /* `dirty->users` is still what the project has there */
    bool lacks_mode;
    struct file_state in_head;
    bool is_clean;
};

DEFINE_VEC(dirty_candidate_vec, struct dirty_candidate);

/* git is asked about the candidates in batches, which bounds the memory. */
struct dirty_search {
    const struct repo_export *export;
    struct project_edits history;
    struct dirty_candidate_vec batch;
    size_t bytes;
    struct dirty_file_vec *found;
};

static void dirty_file_free(struct dirty_file *dirty)
{
    free(dirty->path);
    file_state_clear(&dirty->users);
    file_state_clear(&dirty->committed);
    free(dirty);
}

/* Finds each candidate in the project's HEAD, or else in `start`, and appends its state there. */
static int look_up(const struct dirty_search *search, bool in_head, struct file_state_vec *states)
{
    const struct repo_export *export = search->export;
    AUTO_VEC struct file_state_vec found = {0};
    AUTO_VEC struct strvec names = {0};

    VEC_EACH (struct dirty_candidate *, candidate, &search->batch) {
        vec_push(&names, candidate->name);
        vec_push(&found, in_head ? &candidate->in_head : &candidate->dirty->committed);
    }
    int r = git_look_up(&export->quarantine.work_git, in_head ? export->dest.head : export->start,
                        &names, &found);
    VEC_EACH (struct file_state *, state, &found) {
        if (!git_mode(state->mode))
            file_state_clear(state);
        vec_push(states, state);
    }
    return r;
}

static const struct file_state *version_in_head(const struct dirty_search *search,
                                                const struct dirty_candidate *candidate)
{
    return same_id(search->export->start, search->export->dest.head) ? &candidate->dirty->committed
                                                                     : &candidate->in_head;
}

/* Whether the user's version is `committed`. If nobody has its bytes, only the size can tell. */
static bool is_version(const struct dirty_candidate *candidate, const struct file_state *committed)
{
    const struct file_state *users = &candidate->dirty->users;

    if (users->mode != committed->mode)
        return false;
    if (users->mode && !users->has_bytes)
        return !candidate->is_in_project && users->size == committed->size;
    return file_states_same(users, committed);
}

static void compare_bytes(const struct dirty_search *search, struct dirty_candidate *candidate)
{
    struct file_state *users = &candidate->dirty->users;
    const struct file_state *committed = &candidate->dirty->committed;
    const struct file_state *in_head = version_in_head(search, candidate);

    if (S_ISREG(users->mode) && S_ISREG(committed->mode) &&
        (candidate->lacks_mode ||
         !dest_repo_config_is_on(&search->export->dest, "core.filemode", true)))
        users->mode = committed->mode;
    if (S_ISREG(committed->mode) && committed->has_bytes && !buf_has_crlf(&committed->bytes) &&
        buf_has_crlf(&users->bytes) && !looks_binary(users->bytes.data, users->bytes.length))
        buf_crlf_to_lf(&users->bytes);
    candidate->is_clean = is_version(candidate, committed) || is_version(candidate, in_head);
}

/* Has git hash the files that are too big to read, or that a filter changes for a commit. */
static void compare_ids(const struct dirty_search *search)
{
    AUTO_VEC struct dirty_candidate_vec asked = {0};
    AUTO_BUF struct buf names = {0};
    AUTO_BUF struct buf ids = {0};

    VEC_EACH (struct dirty_candidate *, candidate, &search->batch) {
        const struct dirty_file *dirty = candidate->dirty;
        if (candidate->is_clean || !candidate->is_in_project || !S_ISREG(dirty->users.mode) ||
            (dirty->users.has_bytes && !version_in_head(search, candidate)->mode))
            continue;
        AUTO_FREE char *quoted = quote_for_git(candidate->name);
        add_git_line(&names, "", quoted);
        vec_push(&asked, candidate);
    }
    if (asked.count > 0)
        git_test(&search->export->dest.git, WORDS("hash-object", "--stdin-paths"), &names, &ids);
    char *rest = ids.data;
    VEC_EACH (struct dirty_candidate *, candidate, &asked) {
        struct file_state *users = &candidate->dirty->users;
        const struct file_state *in_head = version_in_head(search, candidate);
        users->id = xstrdup(strsep(&rest, "\n") ?: "");
        candidate->is_clean = users->mode == in_head->mode && same_id(users->id, in_head->id);
    }
}

/* Moves the dirty candidates to `found`, and empties the batch even if git fails. */
static int check_batch(struct dirty_search *search)
{
    const struct repo_export *export = search->export;
    AUTO_VEC struct file_state_vec states = {0};
    int r = look_up(search, false, &states);

    if (r == 0 && !same_id(export->start, export->dest.head))
        r = look_up(search, true, &states);
    if (r == 0)
        r = git_load(&export->quarantine.work_git, &states, MAX_TEXT_SIZE);

    VEC_EACH (struct dirty_candidate *, candidate, &search->batch)
        compare_bytes(search, candidate);
    compare_ids(search);
    VEC_EACH (struct dirty_candidate *, candidate, &search->batch) {
        const struct dirty_file *last = vec_at(search->found, search->found->count - 1);
        if (candidate->is_clean || (last && strcmp(last->path, candidate->dirty->path) == 0))
            dirty_file_free(candidate->dirty);
        else
            vec_push(search->found, candidate->dirty);
        free(candidate->name);
        file_state_clear(&candidate->in_head);
    }
    vec_free_items(&search->batch);
    search->bytes = 0;
    return r;
}

/* Adds a candidate for `path`, where the user's version is the given one of `old`. */
static void add_version(struct dirty_search *search, const char *path, const struct change *old,
                        enum version version, bool is_untouched)
{
    struct stat_data entry = content_stat_data(old, version);
    AUTO_FREE char *name = dest_repo_name_of(&search->export->dest, old->path);
    struct file_state users = {.mode = git_mode(entry.mode), .size = entry.size};

    if (!name || (!users.mode && (entry.mode || !is_untouched)) ||
        is_own_merge(&search->history, old->path, &entry) ||
        pin_was_committed(search->export->review->changeset->overlay, old->path, &entry))
        return;
    users.has_bytes = entry.mode && content_read(search->export->review->changeset, old, version,
                                                 MAX_TEXT_SIZE, &users.bytes) == 0;
    search->bytes += users.bytes.length;
    struct dirty_file *dirty =
        NEW(struct dirty_file, xstrdup(path), users, .was_seen = old->base_was_seen);
    vec_push(&search->batch, NEW(struct dirty_candidate, dirty, TAKE_PTR(name),
                                 .is_in_project = stat_data_matches(&entry, &old->project)));
}

/* The user may since have stashed, moved or reset what the session's git read and committed. */
static void add_last_read(struct dirty_search *search, const char *path, const struct stat *project)
{
    struct overlay *overlay = search->export->review->changeset->overlay;
    const struct stat_data now = stat_data_of(project);
    AUTO_FREE char *name = dest_repo_name_of(&search->export->dest, path);
    AUTO_VEC struct read_version_vec reads = {0};
    AUTO_BUF struct buf bytes = {0};

    read_log_find(overlay, path, &reads);
    const struct read_version *read = vec_pop(&reads);
    if (!name || !read || read->kind != READ_FILE || read_is_of(read, &now) ||
        read_log_load_bytes(overlay, read, &bytes) < 0)
        return;
    const struct file_state users = {git_mode(S_IFREG), .size = read->size, .has_bytes = true,
                                     .bytes = bytes};
    search->bytes += bytes.length;
    bytes = (struct buf){0};
    struct dirty_file *dirty = NEW(struct dirty_file, xstrdup(path), .users = users);
    vec_push(&search->batch,
             NEW(struct dirty_candidate, dirty, TAKE_PTR(name), .lacks_mode = true));
}

/* A pinned view shows the user's version of the start, whatever the project has now. */
static void add_pinned(struct dirty_search *search, struct change *untouched)
{
    struct changeset *changeset = search->export->review->changeset;
    struct touched_path shown = {0};
    AUTO_FREE char *target = NULL;

    if (changeset_stat(changeset, untouched->path, &shown.now) < 0 ||
        (S_ISLNK(shown.now.st_mode) &&
         changeset_read_link(changeset, untouched->path, &target) < 0))
        shown.now = (struct stat){0};
    struct change change = {&shown, untouched->path, shown.now.st_mode, target,
                            .project = untouched->project};
    add_version(search, change.path, &change, VERSION_VIEW, true);
}

/* Of two candidates for one path, the first that is dirty counts. */
static void add_candidates_at(struct dirty_search *search, const char *path)
{
    const struct review *review = search->export->review;
    const struct change *change = change_find(&review->changes, path)
                                      ?: change_find(&review->already_merged, path)
                                      ?: change_find(&review->rewritten_same, path);

    if (!change) {
        struct change untouched = {.touched = &(struct touched_path){0}, .path = path};
        project_stat(review->changeset->project_fd, path, &untouched.project);
        if (review->changeset->overlay->pin)
            add_pinned(search, &untouched);
        else
            add_version(search, path, &untouched, VERSION_PROJECT, true);
        add_last_read(search, path, &untouched.project);
        return;
    }
    const struct change *old = change->origin ?: change;
    bool shows_project = change->touched->data_in_lower && old->project.st_mode &&
                         !pin_differs_from_project(review->changeset->overlay, old->path);
    add_version(search, path, old, shows_project ? VERSION_PROJECT : VERSION_BASE, false);
}

int dirty_files_find(const struct repo_export *export, const struct strvec *paths,
                     struct dirty_file_vec *found)
{
    struct dirty_search search = {export, {.session = export->review->session}, .found = found};
    AUTO_OWNED struct strvec merged = {0};
    int r = 0;

    for (size_t i = 0; r == 0 && i < paths->count; i++) {
        add_candidates_at(&search, paths->items[i]);
        bool is_full = search.bytes >= BATCH_BYTES || search.batch.count >= BATCH_FILES;
        if (search.batch.count > 0 && (is_full || i + 1 == paths->count))
            r = check_batch(&search);
    }
    project_edits_clear(&search.history);
    if (r < 0 || found->count == 0)
        return r;
    r = merge_log_list_merged(export->review->session, &merged);
    VEC_EACH (struct dirty_file *, dirty, found)
        dirty->was_merged = strvec_has(&merged, dirty->path);
    return r;
}

void dirty_files_clear(struct dirty_file_vec *found)
{
    VEC_EACH (struct dirty_file *, dirty, found)
        dirty_file_free(dirty);
    vec_clear(found);
}

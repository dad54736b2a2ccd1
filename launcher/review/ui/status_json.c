/* A session and its changes as JSON. gym-json(7) describes the keys. */
#include "review/ui/status.h"

#include "lib/alloc.h"
#include "overlay/pin/pin.h"
#include "overlay/usage.h"
#include "review/changes/outside_writes.h"
#include "review/changes/vcs/unsaved_work.h"
#include "review/ui/status_list.h"

static void set_flag(json_t *object, const char *key, bool flag)
{
    json_object_set_new(object, key, json_boolean(flag));
}

/* Sets `key` to a new value, and returns that. */
static json_t *set_new(json_t *object, const char *key, json_t *value)
{
    json_object_set_new(object, key, allocated(value));
    return value;
}

static json_t *append_object(json_t *array)
{
    json_t *item = allocated(json_object());

    json_array_append_new(array, item);
    return item;
}

static json_t *json_of_manifest(const char *dir, const struct session *session)
{
    AUTO_FREE char *name = session_name_of_dir(dir);
    json_t *object = allocated(json_object());

    json_set_text(object, "name", name);
    json_set_text(object, "dir", dir);
    if (!session)
        return object;
    json_set_text(object, "project", session->project);
    if (session->prompt)
        json_set_text(object, "prompt", session->prompt);
    json_set_count(object, "created", (uint64_t)session->created.tv_sec);
    set_flag(object, "running", session_is_running(session));
    if (pin_exists(session))
        set_flag(object, "pinned", true);
    return object;
}

json_t *json_of_unavailable(const char *dir, const struct session *session)
{
    json_t *object = json_of_manifest(dir, session);

    set_flag(object, "available", false);
    set_flag(object, "spent", false);
    return object;
}

static void set_head(json_t *object, const char *key, const struct head *head)
{
    json_t *item = set_new(object, key, json_object());

    if (head->branch)
        json_set_text(item, "ref", head->branch);
    if (head->id)
        json_set_text(item, "id", head->id);
}

void json_add_session_keys(json_t *object, const struct review *review)
{
    const struct session *session = review->session;
    AUTO_HEAD struct head now = {0};

    json_set_text(object, "name", session->name);
    json_set_text(object, "project", session->project);
    head_of_project(session->project, &now);
    if (head_has_changed(&session->first_head, &now)) {
        json_t *change = set_new(object, "branch_changed", json_object());
        set_head(change, "from", &session->first_head);
        set_head(change, "to", &now);
    }

    json_t *commits = set_new(object, "commits", json_array());
    json_t *store_files = set_new(object, "store_files", json_array());
    VEC_EACH (const struct pending_ref *, ref, &review->pending_refs) {
        json_t *item = append_object(ref->is_file ? store_files : commits);
        if (ref->is_file) {
            AUTO_FREE char *path = pending_file_path(ref);
            json_set_text(item, "path", path);
            set_flag(item, "hook_or_config", ref->is_hook_or_config);
        } else {
            json_set_text(item, "git_dir", ref->git_dir);
            json_set_text(item, "ref", ref->name);
            json_set_text(item, "id", ref->id);
        }
    }
}

json_t *json_of_session(const struct review *review)
{
    json_t *object = json_of_manifest(review->session->dir, review->session);
    AUTO_KEPT_FILES struct kept_file_vec files = {0};

    set_flag(object, "available", true);
    set_flag(object, "spent", !review_has_work(review));

    json_t *usage = set_new(object, "usage", json_object());
    json_set_count(usage, "bytes", review->changeset->usage.bytes);
    json_set_count(usage, "max_bytes", review->session->limits.max[LIMIT_DISK]);
    if (review->session->limits.has_allowance) {
        json_set_count(usage, "ignored_bytes",
                       usage_bytes_of(review->changeset->overlay, USAGE_IGNORED));
        json_set_count(usage, "max_ignored_bytes",
                       limits_allowance(review->session->dir_fd, review->changeset->usage.bytes));
    }
    json_set_count(usage, "files", review->changeset->usage.files);
    json_set_count(usage, "max_files", review->session->limits.max[LIMIT_FILES]);

    json_add_session_keys(object, review);

    json_t *outside = set_new(object, "outside", json_array());
    kept_files_list(review->session, &files);
    VEC_EACH (const struct kept_file *, file, &files) {
        json_t *item = append_object(outside);
        json_set_text(item, "path", file->path);
        json_set_text(item, "stored", file->stored);
    }
    return object;
}

static void describe_change(const struct change *change, json_t *item)
{
    enum conflict conflict = change_listed_conflict(change);

    json_set_text(item, "path", change->path);
    json_set_text(item, "kind", change_kind_name(change->kind));
    if (change->kind == CHANGE_RENAMED)
        json_set_text(item, "from", change->origin->path);
    if (change->moved_to)
        json_set_text(item, "moved_to", change->moved_to);
    json_set_text(item, "group", change_group_name(change_listed_group(change)));
    if (change->touched->is_cut_short)
        set_flag(item, "cut_short", true);
    if (change->selection == SELECT_MERGE && change->merged_text &&
        change->merged_text->has_markers)
        set_flag(item, "markers", true);
    set_flag(item, "conflict", conflict);
    if (conflict)
        json_set_text(item, "reason", conflict_reason(conflict));
}

json_t *json_of_changes(const struct change_vec *changes)
{
    json_t *items = allocated(json_array());

    VEC_EACH (const struct change *, change, changes)
        describe_change(change, append_object(items));
    return items;
}

json_t *json_of_status(const struct review *review)
{
    json_t *object = json_of_session(review);
    AUTO_VEC struct change_vec changes = {0};

    for (enum change_group group = 0; group < GROUP_COUNT; group++)
        status_list_of_group(review, group, &changes);
    json_object_set_new(object, "changes", json_of_changes(&changes));
    return object;
}

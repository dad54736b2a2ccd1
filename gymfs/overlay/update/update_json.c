/* Updates as JSON, the form in which they go over the control socket and are kept in the trash. */
#include "overlay/update/update.h"

#include "lib/alloc.h"

#include <sys/param.h>

#define STAT_DATA_FORMAT "[IIIIIII]"

static void set_stat_data(json_t *object, const char *key, const struct stat_data *data)
{
    if (!data->mode)
        return;
    json_t *array = json_pack(STAT_DATA_FORMAT, (json_int_t)data->mode, (json_int_t)data->ino,
                              (json_int_t)data->size, (json_int_t)data->mtime.tv_sec,
                              (json_int_t)data->mtime.tv_nsec, (json_int_t)data->ctime.tv_sec,
                              (json_int_t)data->ctime.tv_nsec);
    json_object_set_new(object, key, allocated(array));
}

static struct stat_data stat_data_at(const json_t *object, const char *key)
{
    json_t *array = json_object_get(object, key);
    json_int_t n[7] = {0};

    if (array)
        json_unpack(array, STAT_DATA_FORMAT, &n[0], &n[1], &n[2], &n[3], &n[4], &n[5], &n[6]);
    return (struct stat_data){
        (uint32_t)n[0], (uint64_t)n[1], (uint64_t)n[2], {n[3], n[4]}, {n[5], n[6]}};
}

static void set_text(json_t *object, const char *key, const char *text)
{
    if (text)
        json_set_text(object, key, text);
}

static const char *text_at(const json_t *object, const char *key, struct update_storage *storage)
{
    char *text = json_get_text(object, key);

    if (text)
        vec_push(&storage->texts, text);
    return text;
}

static json_t *step_to_json(const struct update_step *step)
{
    json_t *object = allocated(json_object());

    set_text(object, "path", step->path);
    set_stat_data(object, "entry", &step->entry);
    set_stat_data(object, "base", &step->base);
    set_text(object, "base_file", step->base_file);
    json_set_count(object, "mode", step->version.mode);
    set_text(object, "file", step->version.file);
    json_set_count(object, "old_mode", step->old_version.mode);
    set_text(object, "old_file", step->old_version.file);
    set_text(object, "moved_to", step->moved_to);
    json_set_count(object, "has_markers", step->has_markers);
    set_text(object, "keep_as", step->keep_as);
    set_text(object, "from", step->from);
    json_set_count(object, "base_has_moved", step->base_has_moved);
    json_set_count(object, "hold", step->unmerge);
    json_set_count(object, "remake", step->remake);
    json_set_count(object, "is_cut_short", step->is_cut_short);
    json_set_count(object, "is_carried", step->is_carried);
    return object;
}

static struct update_step step_from_json(const json_t *object, struct update_storage *storage)
{
    return (struct update_step){
        .path = text_at(object, "path", storage),
        .entry = stat_data_at(object, "entry"),
        .base = stat_data_at(object, "base"),
        .base_file = text_at(object, "base_file", storage),
        .version = {(mode_t)json_get_count(object, "mode"), text_at(object, "file", storage)},
        .old_version = {(mode_t)json_get_count(object, "old_mode"),
                        text_at(object, "old_file", storage)},
        .moved_to = text_at(object, "moved_to", storage),
        .has_markers = json_get_count(object, "has_markers") != 0,
        .keep_as = text_at(object, "keep_as", storage),
        .from = text_at(object, "from", storage),
        .base_has_moved = json_get_count(object, "base_has_moved") != 0,
        .unmerge = (enum unmerge_how)json_get_count(object, "hold"),
        .remake = (enum remake)MIN(json_get_count(object, "remake"), REMAKE_REFUSED),
        .is_cut_short = json_get_count(object, "is_cut_short") != 0,
        .is_carried = json_get_count(object, "is_carried") != 0,
    };
}

json_t *update_to_json(const struct update_request *request)
{
    json_t *steps = allocated(json_array());

    for (size_t i = 0; i < request->count; i++)
        json_array_append_new(steps, step_to_json(&request->steps[i]));
    return allocated(
        json_pack("{sssiso}", "op", "amend", "amendment", request->op, "steps", steps));
}

int update_from_json(const json_t *json, struct update_storage *storage,
                     struct update_request *request)
{
    const json_t *steps = json_object_get(json, "steps");
    uint64_t op = json_get_count(json, "amendment");

    if (op >= UPDATE_OPS)
        return -EINVAL;
    JSON_EACH (item, steps) {
        struct update_step step = step_from_json(item, storage);
        buf_add(&storage->steps, &step, sizeof step);
    }
    *request = (struct update_request){(enum update_op)op, (void *)storage->steps.data,
                                       .count = json_array_size(steps)};
    return 0;
}

void update_storage_clear(struct update_storage *storage)
{
    buf_clear(&storage->steps);
    vec_free_items(&storage->texts);
}

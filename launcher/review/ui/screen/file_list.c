#include "review/ui/screen/file_list.h"

#include "lib/alloc.h"
#include "lib/hash.h"
#include "review/ui/status_list.h"

struct file_list *file_list_new(void)
{
    return xzalloc(sizeof(struct file_list));
}

void file_list_fill(struct file_list *list)
{
    AUTO_VEC struct change_vec changes = {0};

    for (enum change_group group = 0; group < GROUP_COUNT; group++)
        status_list_of_group(&list->review, group, &changes);
    VEC_EACH (struct change *, change, &changes)
        vec_push(&list->files, NEW(struct listed_file, .change = change));
}

void file_list_release(struct file_list **list)
{
    struct file_list *released = TAKE_PTR(*list);

    if (!released)
        return;
    VEC_EACH (struct listed_file *, file, &released->files)
        buf_clear(&file->parts);
    vec_free_items(&released->files);
    review_clear(&released->review);
    free(released);
}

void file_list_carry_over(struct file_list *from, struct file_list *to, struct strvec *lost)
{
    AUTO(id_map_clear) struct table by_stamp = {0};

    VEC_EACH (struct listed_file *, file, &to->files)
        id_map_add(&by_stamp, stamp_of_choice(file->change), file);
    VEC_EACH (struct listed_file *, old, &from->files) {
        struct listed_file *new = id_map_find(&by_stamp, stamp_of_choice(old->change));
        if (new) {
            struct change *change = new->change;
            *new = *old;
            new->change = change;
            old->parts = (struct buf){0};
        } else if (old->choice) {
            vec_push(lost, xstrdup(old->change->path));
        }
    }
}

size_t file_list_count_chosen(const struct file_list *list)
{
    size_t count = 0;

    VEC_EACH (const struct listed_file *, file, &list->files)
        count += file->choice != CHOICE_OPEN;
    return count;
}

void file_choose(struct listed_file *file, enum choice choice)
{
    file->choice = choice;
    file->is_settled = false;
    buf_clear(&file->parts);
}

enum choice file_shown_choice(const struct listed_file *file)
{
    return file->is_settled ? CHOICE_TAKE : file->choice;
}

bool file_is_guarded(const struct listed_file *file)
{
    return change_listed_group(file->change) == GROUP_SENSITIVE ||
           file->change->touched->is_cut_short;
}

static uint64_t mix(uint64_t hash, uint64_t number)
{
    return hash_number(hash ^ number) + 1;
}

/* A directory's size and times change with its entries, which are changes of their own. */
static uint64_t mix_stat_data(uint64_t hash, struct stat_data data)
{
    const uint64_t numbers[] = {data.ino,
                                data.size,
                                (uint64_t)data.mtime.tv_sec,
                                (uint64_t)data.mtime.tv_nsec,
                                (uint64_t)data.ctime.tv_sec,
                                (uint64_t)data.ctime.tv_nsec};

    for (size_t i = 0; data.mode && !S_ISDIR(data.mode) && i < LENGTH(numbers); i++)
        hash = mix(hash, numbers[i]);
    return mix(hash, data.mode);
}

uint64_t stamp_of_view(const struct change *change)
{
    const struct touched_path *touched = change->touched;
    uint64_t hash = mix(hash_string(change->path), change->mode);

    hash = mix(mix(hash, hash_string(touched->from ?: "")), hash_string(change->target ?: ""));
    /* A metacopy follows the project's file, whose edits are not in question. */
    if (!S_ISREG(change->mode) || touched->data_in_lower)
        return hash;
    return mix_stat_data(hash, stat_data_of(&touched->now));
}

uint64_t stamp_of_change(struct change *change)
{
    const struct change *old = change_old_end(change);

    return mix_stat_data(mix(stamp_of_view(change), hash_string(old->path)), old->touched->base);
}

uint64_t stamp_of_choice(struct change *change)
{
    enum conflict conflict = change_listed_conflict(change);
    uint64_t hash = mix(stamp_of_change(change), change_listed_group(change));

    hash = mix(hash, hash_string(change_project_path(change)));
    hash = mix(mix(hash, change->touched->is_cut_short), conflict);
    if (!conflict)
        return hash;
    hash = mix_stat_data(hash, stat_data_of(&change->project));
    return mix_stat_data(hash, stat_data_of(&change_old_end(change)->project));
}

/* Entries, and the states that are made of them. */
#include "lib/alloc.h"
#include "lib/hash.h"
#include "lib/path.h"
#include "overlay/history/history_internal.h"

#include <fcntl.h>
#include <string.h>

/* Times and inode numbers are left out: a rewind makes new ones. */
#define ENTRY_FLAGS (OVERRIDE_MODE | OVERRIDE_OWNER | OPAQUE | KEEP_IF_LOWER_GONE | CUT_SHORT)

static const struct entry NOTHING;

struct entry *entry_new(const char *path)
{
    return NEW(struct entry, .path = xstrdup(path));
}

struct entry *entry_copy(const struct entry *entry)
{
    struct entry *copy = xmemdup(entry, sizeof *entry);

    copy->path = xstrdup(entry->path);
    copy->origin = entry->origin ? xstrdup(entry->origin) : NULL;
    return copy;
}

void entry_release(struct entry **entry)
{
    struct entry *released = TAKE_PTR(*entry);

    if (!released)
        return;
    free(released->path);
    free(released->origin);
    free(released);
}

void entries_clear(struct entry_vec *entries)
{
    for (struct entry *entry; (entry = vec_pop(entries));)
        entry_release(&entry);
    vec_clear(entries);
}

void entry_clear_dentry(struct entry *entry)
{
    free(entry->origin);
    *entry = (struct entry){entry->link, entry->path, entry->mask, .merged_at = entry->merged_at};
}

void entry_encode(struct buf *out, const struct entry *entry)
{
    put_name(out, entry->path);
    put_number(out, entry->mask.was.mode != 0);
    if (entry->mask.was.mode) {
        put_stat_data(out, &entry->mask.was);
        put_number(out, entry->mask.has_base | entry->mask.remake << 1);
        put_number(out, entry->mask.base_hash);
    }
    put_number(out, entry->mode);
    put_number(out, entry->flags);
    put_number(out, entry->uid);
    put_number(out, entry->gid);
    put_name(out, entry->origin ?: "");
    put_number(out, entry->version.id);
    put_number(out, entry->version.size);
    put_time(out, entry->version.mtime);
    put_number(out, entry->merged_at);
}

static bool is_valid(const struct entry *entry)
{
    bool needs_bytes = entry->mode && !S_ISDIR(entry->mode);

    return path_is_safe(entry->path) && (!entry->origin || path_is_safe(entry->origin)) &&
           (!entry->mode || entry->mode & S_IFMT) && (needs_bytes || !entry->version.id) &&
           (!needs_bytes || entry->version.id || entry->origin) && entry->version.size <= INT64_MAX;
}

static struct entry *entry_decode(struct varint_reader *in)
{
    struct entry *entry = NEW(struct entry, .path = get_text(in));

    if (get_number(in)) {
        entry->mask.was = get_stat_data(in);
        uint64_t flags = get_number(in);
        entry->mask.has_base = flags & 1;
        entry->mask.remake = flags >> 1 & 3;
        entry->mask.base_hash = get_number(in);
    }
    entry->mode = get_number(in) & (S_IFMT | ALLPERMS);
    entry->flags = get_number(in) & ENTRY_FLAGS;
    entry->uid = (uid_t)get_number(in);
    entry->gid = (gid_t)get_number(in);
    entry->origin = get_text(in);
    if (!*entry->origin)
        free(TAKE_PTR(entry->origin));
    entry->version.id = get_number(in);
    entry->version.size = get_number(in);
    entry->version.mtime = get_time(in);
    entry->merged_at = get_number(in);
    in->bad |= !is_valid(entry);
    return entry;
}

void entries_decode(struct varint_reader *in, struct entry_vec *entries)
{
    while (!in->bad && in->at < in->end) {
        AUTO_ENTRY struct entry *entry = entry_decode(in);
        if (!in->bad)
            vec_push(entries, TAKE_PTR(entry));
    }
}

static int capture_dentry(struct overlay *overlay, const struct dentry *dentry, struct entry *entry)
{
    const struct node *node = dentry->node;
    struct attrs attrs = node_attrs(node);
    struct stat st;

    entry->flags = attrs.overrides & ENTRY_FLAGS;
    entry->mode = node->type | (entry->flags & OVERRIDE_MODE ? attrs.mode : 0);
    entry->uid = entry->flags & OVERRIDE_OWNER ? attrs.uid : 0;
    entry->gid = entry->flags & OVERRIDE_OWNER ? attrs.gid : 0;
    entry->origin = node->origin ? lower_path(node->origin) : NULL;
    if (!node_is_written(node))
        return 0;
    entry->version = node_version(node);
    entry->version.size = node->size;
    entry->flags |= OVERRIDE_MODE;
    if (overlay->image)
        return 0;
    int dir_fd = upper_fd(overlay, dentry->dir);
    int r = dir_fd < 0 ? dir_fd : checked(fstatat(dir_fd, dentry->name, &st, AT_SYMLINK_NOFOLLOW));
    if (r < 0)
        return r;
    entry->version.mtime = st.st_mtim;
    if (!(attrs.overrides & OVERRIDE_MODE))
        entry->mode = st.st_mode;
    return 0;
}

int entry_capture(struct overlay *overlay, const char *path, struct entry **entry)
{
    AUTO_ENTRY struct entry *captured = entry_new(path);
    const struct dentry *dentry = dentry_at(overlay, path);
    int r = dentry ? capture_dentry(overlay, dentry, captured) : 0;

    if (r < 0)
        return r;
    captured->mask = lower_mask(lower_find_path(overlay, path));
    *entry = TAKE_PTR(captured);
    return 0;
}

struct attrs entry_attrs(const struct overlay *overlay, const struct entry *entry)
{
    struct attrs attrs = {entry->flags, entry->mode & ALLPERMS, entry->uid, entry->gid,
                          .version = entry->version};

    if (!entry->version.id)
        return attrs;
    attrs.overrides |= HAS_VERSION | (entry->origin ? COPIED_UP : 0);
    if (!overlay->image && upper_mode(entry->mode) == attrs.mode)
        attrs.overrides &= ~(uint32_t)OVERRIDE_MODE;
    return attrs;
}

bool entry_same_dentry(const struct entry *a, const struct entry *b)
{
    a = a ?: &NOTHING;
    b = b ?: &NOTHING;
    return a->mode == b->mode && a->flags == b->flags && a->uid == b->uid && a->gid == b->gid &&
           strcmp(a->origin ?: "", b->origin ?: "") == 0 && a->version.id == b->version.id &&
           a->version.size == b->version.size;
}

bool entry_same_mask(const struct entry *a, const struct entry *b)
{
    const struct mask *left = &(a ?: &NOTHING)->mask;
    const struct mask *right = &(b ?: &NOTHING)->mask;

    if (!left->was.mode || !right->was.mode)
        return left->was.mode == right->was.mode;
    return same_stat_data(&left->was, &right->was) && left->has_base == right->has_base &&
           left->base_hash == right->base_hash && left->remake == right->remake;
}

static bool is_in_place(const struct entry *entry)
{
    return entry->origin && strcmp(entry->origin, entry->path) == 0;
}

bool entry_is_plain(const struct entry *entry)
{
    if (!entry || !entry->mode)
        return !entry || !entry->mask.was.mode;
    return is_in_place(entry) && !entry->flags && !(S_ISDIR(entry->mode) && entry->mask.was.mode);
}

bool entry_is_merged_dir(const struct entry *entry)
{
    return entry && S_ISDIR(entry->mode) && is_in_place(entry) && !(entry->flags & OPAQUE);
}

bool entry_is_within_any(const struct entry *entry, const struct strvec *dirs)
{
    AUTO_FREE char *at = xstrdup(entry->path);

    while (*at && !strvec_has(dirs, at))
        path_pop(at);
    return *at;
}

struct entry *state_find(const struct table *state, const char *path)
{
    TABLE_MATCHES (link, state, hash_string(path)) {
        struct entry *entry = CONTAINER_OF(link, struct entry, link);
        if (strcmp(entry->path, path) == 0)
            return entry;
    }
    return NULL;
}

void state_put(struct table *state, struct entry *entry)
{
    AUTO_ENTRY struct entry *old = state_find(state, entry->path);

    if (old)
        table_remove(state, &old->link);
    if (entry->mode || entry->mask.was.mode || entry->merged_at)
        table_add(state, &entry->link, hash_string(entry->path));
    else
        entry_release(&entry);
}

static void list_unsorted(const struct table *state, struct entry_vec *entries)
{
    TABLE_EACH (link, state)
        vec_push(entries, CONTAINER_OF(link, struct entry, link));
}

void state_list(const struct table *state, struct entry_vec *entries)
{
    list_unsorted(state, entries);
    vec_sort_by(entries, path);
}

void state_clear(struct table *state)
{
    AUTO_ENTRIES struct entry_vec entries = {0};

    list_unsorted(state, &entries);
    table_clear(state);
}

void overlay_list_paths(struct overlay *overlay, struct strvec *paths)
{
    AUTO_VEC struct dentry_vec dentries = {0};
    AUTO_VEC struct lower_vec lowers = {0};

    dentry_collect(overlay->root, &dentries);
    VEC_EACH (const struct dentry *, dentry, &dentries)
        vec_push(paths, node_path(dentry->dir, dentry->name));
    id_map_list(&overlay->lowers, &lowers.raw);
    VEC_EACH (const struct lower *, lower, &lowers) {
        if (lower->mask)
            vec_push(paths, lower_path(lower));
    }
}

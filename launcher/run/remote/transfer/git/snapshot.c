#include "run/remote/transfer/git/snapshot.h"

#include "git/objects.h"
#include "lib/alloc.h"
#include "lib/str.h"

static struct snapshot_item *get_item(struct snapshot *snapshot, const char *key)
{
    struct snapshot_item *item = vec_find_by(&snapshot->items, key, key);

    if (!item) {
        item = NEW(struct snapshot_item, .key = xstrdup(key), .line = snapshot->lines++);
        vec_insert(&snapshot->items, vec_bound_by(&snapshot->items, key, key), item);
    }
    return item;
}

static void free_item(struct snapshot_item *item)
{
    free(item->key);
    buf_clear(&item->value);
    free(item);
}

const char *snapshot_get(const struct snapshot *snapshot, const char *key)
{
    const struct snapshot_item *item = vec_find_by(&snapshot->items, key, key);

    return item ? item->value.data : "";
}

void snapshot_set(struct snapshot *snapshot, const char *key, const char *value)
{
    struct snapshot_item *item = get_item(snapshot, key);

    item->value.length = 0;
    buf_add_string(&item->value, value);
    if (!*value) {
        vec_remove(&snapshot->items, item);
        free_item(item);
    }
}

void snapshot_copy_item(struct snapshot *to, const struct snapshot *from, const char *key)
{
    const struct snapshot_item *item = vec_find_by(&from->items, key, key);

    snapshot_set(to, key, item ? item->value.data : "");
    if (item)
        get_item(to, key)->line = item->line;
}

/* Other refs, such as those in refs/replace/, could change what the view's history looks like. */
static bool is_transferred_ref(const char *name)
{
    return starts_with(name, "refs/heads/") || starts_with(name, "refs/tags/") ||
           starts_with(name, "refs/remotes/") || starts_with(name, "refs/notes/") ||
           strcmp(name, "MERGE_HEAD") == 0;
}

void snapshot_add_line(struct snapshot *snapshot, const char *line)
{
    static const char *const texts[] = {"mark", "rebasing", "MERGE_MSG"};
    AUTO_FREE char *key = xstrdup(line);
    char *value = key;

    strsep(&value, " ");
    if (!value)
        return;
    if (strcmp(key, "index") == 0) {
        if (*snapshot_get(snapshot, key) || is_object_id(value))
            buf_add_line(&get_item(snapshot, key)->value, value);
    } else if (strcmp(key, "stash") == 0) {
        const char *id = strsep(&value, " ");
        AUTO_FREE char *stash = xasprintf(STASH_KEY "%s", id);
        if (is_object_id(id) && value && strchr(value, ' '))
            snapshot_set(snapshot, stash, value);
    } else if (strcmp(key, "HEAD") == 0) {
        if (is_object_id(value) || starts_with(value, "refs/heads/"))
            snapshot_set(snapshot, key, value);
    } else if (IS_ONE_OF(key, texts) || (is_transferred_ref(key) && is_object_id(value))) {
        snapshot_set(snapshot, key, value);
    }
}

void snapshot_parse(struct snapshot *snapshot, const char *text)
{
    AUTO_FREE char *copy = xstrdup(text);

    for (char *rest = copy; rest;)
        snapshot_add_line(snapshot, strsep(&rest, "\n"));
}

char *snapshot_format(const struct snapshot *snapshot)
{
    struct buf text = {0};

    VEC_EACH (const struct snapshot_item *, item, &snapshot->items) {
        AUTO_FREE char *lines = xstrdup(item->value.data);
        for (char *rest = lines; rest && *rest;) {
            if (starts_with(item->key, STASH_KEY))
                buf_printf(&text, "stash %s", item->key + strlen(STASH_KEY));
            else
                buf_add_string(&text, item->key);
            buf_printf(&text, " %s\n", strsep(&rest, "\n"));
        }
    }
    return buf_take(&text);
}

void snapshot_clear(struct snapshot *snapshot)
{
    VEC_EACH (struct snapshot_item *, item, &snapshot->items)
        free_item(item);
    vec_clear(&snapshot->items);
}

bool snapshots_agree_on(const struct snapshot *a, const struct snapshot *b, const char *key)
{
    if (starts_with(key, STASH_KEY))
        return !*snapshot_get(a, key) == !*snapshot_get(b, key);
    return strcmp(snapshot_get(a, key), snapshot_get(b, key)) == 0;
}

static void add_differing(const struct snapshot *a, const struct snapshot *b, struct strvec *keys)
{
    VEC_EACH (const struct snapshot_item *, item, &a->items) {
        if (!snapshots_agree_on(a, b, item->key))
            vec_push(keys, xstrdup(item->key));
    }
}

void snapshots_diff(const struct snapshot *a, const struct snapshot *b, struct strvec *keys)
{
    add_differing(a, b, keys);
    add_differing(b, a, keys);
    strvec_sort_unique(keys);
}

const char *snapshot_head(const struct snapshot *snapshot)
{
    const char *head = snapshot_get(snapshot, "HEAD");

    return is_object_id(head) ? head : snapshot_get(snapshot, head);
}

const char *snapshot_id(const struct snapshot *snapshot, const char *key)
{
    const char *value = snapshot_get(snapshot, key);

    if (*value && starts_with(key, STASH_KEY))
        return key + strlen(STASH_KEY);
    return is_object_id(value) ? value : "";
}

bool snapshot_is_blank(const struct snapshot *snapshot)
{
    VEC_EACH (const struct snapshot_item *, item, &snapshot->items) {
        if (*snapshot_id(snapshot, item->key))
            return false;
    }
    return !*index_lines(snapshot_get(snapshot, "index"));
}

const char *index_lines(const char *index)
{
    const char *end = strchr(index, '\n');

    return end ? end + 1 : "";
}

static void split_lines(const char *text, struct strvec *lines)
{
    for (const char *end; (end = strchr(text, '\n')); text = end + 1)
        vec_push(lines, xstrndup(text, (size_t)(end - text)));
}

void index_add_new_lines(const char *index, const char *older, struct buf *lines)
{
    AUTO_OWNED struct strvec old_lines = {0};
    AUTO_OWNED struct strvec new_lines = {0};

    split_lines(index_lines(older), &old_lines);
    split_lines(index_lines(index), &new_lines);
    strvec_sort(&old_lines);
    VEC_EACH (const char *, line, &new_lines) {
        if (!strvec_has(&old_lines, line))
            buf_add_line(lines, line);
    }
}

void index_list_blobs(const char *lines, struct strvec *ids)
{
    AUTO_OWNED struct strvec each = {0};

    split_lines(lines, &each);
    VEC_EACH (char *, rest, &each) {
        const char *mode = strsep(&rest, " ");
        const char *id = strsep(&rest, " ");
        if ((starts_with(mode, "100") || starts_with(mode, "120")) && is_object_id(id))
            vec_push(ids, xstrdup(id));
    }
}

/* How the kernel learns of nodes, by name or by listing a directory, and how it forgets them. */
#include "daemon/operations.h"
#include "daemon/raiser_replies.h"
#include "daemon/reply.h"
#include "lib/alloc.h"
#include "lib/hash.h"
#include "overlay/view.h"

void op_lookup(fuse_req_t req, fuse_ino_t parent, const char *name)
{
    struct node *dir = node_of(req, parent);
    struct node *node;
    struct stat st;

    if (raiser_reply_lookup(req, (struct view_name){dir, name}))
        return;
    int r = view_lookup(daemon_of(req)->overlay, dir, name, &node, &st);
    if (r == 0)
        reply_entry(req, dir, node, &st, NULL);
    else if (r == -ENOENT) /* unlike an error, an entry without a node is cached */
        fuse_reply_entry(req, &(struct fuse_entry_param){.entry_timeout = name_timeout(dir)});
    else
        reply_result(req, r);
}

static void forget(fuse_req_t req, fuse_ino_t id, uint64_t count)
{
    struct node *node = node_of(req, id);

    if (S_ISDIR(node->type))
        listings_drop(daemon_of(req), node);
    node_unref(daemon_of(req)->overlay, node, count);
}

void op_forget(fuse_req_t req, fuse_ino_t id, uint64_t count)
{
    forget(req, id, count);
    fuse_reply_none(req);
}

void op_forget_multi(fuse_req_t req, size_t count, struct fuse_forget_data *forgets)
{
    for (size_t i = 0; i < count; i++)
        forget(req, forgets[i].ino, forgets[i].nlookup);
    fuse_reply_none(req);
}

/*
 * Without OPENDIR there is no handle to keep a reader's place in a listing, so the offset has to:
 * names come in the order of their hashes, and a name's offset is its hash. That holds whatever is
 * added or removed meanwhile. The sorted listing is kept between requests only to save work.
 */
enum {
    AFTER_DOT = 1,
    AFTER_DOT_DOT,
    FIRST_NAME_OFFSET,
};

struct listed_name {
    off_t offset;
    const char *name;
};

struct dir_listing {
    const struct node *dir;
    struct strvec names;
    struct listed_name items[];
};

struct readdir_page {
    fuse_req_t req;
    char *bytes;
    size_t length;
    size_t capacity;
};

static int compare_offsets(const void *a, const void *b)
{
    off_t left = ((const struct listed_name *)a)->offset;
    off_t right = ((const struct listed_name *)b)->offset;

    return (left > right) - (left < right);
}

static struct dir_listing *sorted_listing(const struct node *dir, struct strvec names)
{
    struct dir_listing *listing = xzalloc(sizeof *listing + names.count * sizeof *listing->items);
    struct listed_name *items = listing->items;

    listing->dir = dir;
    listing->names = names;
    for (size_t i = 0; i < names.count; i++) {
        items[i].name = names.items[i];
        items[i].offset = (off_t)(hash_string(items[i].name) >> 2) + FIRST_NAME_OFFSET;
    }
    qsort(items, names.count, sizeof *items, compare_offsets);
    /* Names with one hash must not hide each other. */
    for (size_t i = 1; i < names.count; i++) {
        if (items[i].offset <= items[i - 1].offset)
            items[i].offset = items[i - 1].offset + 1;
    }
    return listing;
}

static void free_listing(struct dir_listing **listing)
{
    if (*listing)
        vec_free_items(&(*listing)->names);
    free(TAKE_PTR(*listing));
}

static struct dir_listing **slot_for(struct daemon *daemon, const struct node *dir)
{
    return &daemon->listings[hash_number((uintptr_t)dir) % OPEN_LISTINGS];
}

void listings_drop(struct daemon *daemon, const struct node *dir)
{
    struct dir_listing **slot = slot_for(daemon, dir);

    if (*slot && (*slot)->dir == dir)
        free_listing(slot);
    for (size_t i = 0; !dir && i < OPEN_LISTINGS; i++)
        free_listing(&daemon->listings[i]);
}

static size_t first_after(const struct dir_listing *listing, off_t offset)
{
    size_t low = 0;

    for (size_t high = listing->names.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (listing->items[middle].offset <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool has_room(const struct readdir_page *page, const char *name)
{
    return fuse_add_direntry_plus(page->req, NULL, 0, name, NULL, 0) <=
           page->capacity - page->length;
}

static void add_entry(struct readdir_page *page, const char *name,
                      const struct fuse_entry_param *entry, off_t offset)
{
    page->length += fuse_add_direntry_plus(page->req, page->bytes + page->length,
                                           page->capacity - page->length, name, entry, offset);
}

static void add_dots(struct readdir_page *page, const struct node *dir, off_t offset)
{
    struct fuse_entry_param entry = {.attr = {.st_mode = S_IFDIR, .st_ino = dir->ino}};
    const char *name;
    const struct node *parent = node_parent(dir, &name);

    if (offset < AFTER_DOT)
        add_entry(page, ".", &entry, AFTER_DOT);
    if (parent && parent->ino)
        entry.attr.st_ino = parent->ino;
    if (offset < AFTER_DOT_DOT)
        add_entry(page, "..", &entry, AFTER_DOT_DOT);
}

static void add_child(struct readdir_page *page, struct node *dir, const struct listed_name *item)
{
    struct daemon *daemon = daemon_of(page->req);
    /* A name that cannot be looked up is still a name. The C library skips inode number 0. */
    struct fuse_entry_param entry = {.attr.st_ino = UINT32_MAX};
    struct node *node;
    struct stat st;
    int r = view_lookup(daemon->overlay, dir, item->name, &node, &st);

    if (r == 0)
        entry = entry_for_kernel(daemon, dir, node, &st);
    if (r != -ENOENT)
        add_entry(page, item->name, &entry, item->offset);
}

void op_readdirplus(fuse_req_t req, fuse_ino_t id, size_t size, off_t offset,
                    UNUSED struct fuse_file_info *file)
{
    struct node *dir = node_of(req, id);
    struct dir_listing **slot = slot_for(daemon_of(req), dir);

    /* A reader that starts gets a new listing. One that goes on need not see later names. */
    if (offset == 0 || !*slot || (*slot)->dir != dir) {
        struct strvec names = {0};
        int r = view_list(daemon_of(req)->overlay, dir, &names);
        if (r < 0) {
            reply_result(req, r);
            return;
        }
        free_listing(slot);
        *slot = sorted_listing(dir, names);
    }
    const struct dir_listing *listing = *slot;
    AUTO_FREE char *bytes = xreallocarray(NULL, size, 1);
    struct readdir_page page = {.req = req, .bytes = bytes, .capacity = size};
    add_dots(&page, dir, offset);
    for (size_t i = first_after(listing, offset);
         i < listing->names.count && has_room(&page, listing->items[i].name); i++)
        add_child(&page, dir, &listing->items[i]);
    if (page.length == 0)
        listings_drop(daemon_of(req), dir);
    fuse_reply_buf(req, bytes, page.length);
}

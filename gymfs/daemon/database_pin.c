#include "daemon/database_pin.h"

#include "daemon/invalidate.h"
#include "daemon/quota.h"
#include "overlay/copy_up.h"
#include "overlay/sqlite_files.h"
#include "overlay/view.h"

/* The files that are still the project's, each referenced. */
struct pin {
    struct overlay *overlay;
    struct node_vec files;
    struct usage cost;
};

static void pin_release(struct pin *pin)
{
    VEC_EACH (struct node *, file, &pin->files)
        node_unref(pin->overlay, file, 1);
    vec_clear(&pin->files);
}

/* Returns the file, or NULL if there is none to copy. */
static struct node *add_file(struct pin *pin, struct node *dir, const char *name)
{
    AUTO_REF struct node_ref found = {.overlay = pin->overlay};
    struct stat st;

    if (view_lookup(pin->overlay, dir, name, &found.node, &st) < 0 || !S_ISREG(found.node->type) ||
        found.node->in_upper)
        return NULL;
    pin->cost.bytes += (uint64_t)st.st_size;
    pin->cost.files++;
    vec_push(&pin->files, found.node);
    return TAKE_PTR(found.node);
}

/*
 * The database comes first. If the host moves pages into it meanwhile, the log that is copied
 * afterwards still has them.
 */
static int pin_database(struct daemon *daemon, struct node *dir, const char *name)
{
    AUTO(pin_release) struct pin pin = {.overlay = daemon->overlay};
    struct node *database = add_file(&pin, dir, name);

    if (!database || !is_database(view_file_fd(pin.overlay, database)))
        return 0;
    for (enum side_file which = 0; which < SIDE_FILES; which++) {
        AUTO_FREE char *side = side_file_name(name, which);
        add_file(&pin, dir, side);
    }
    int r = quota_check(daemon, dir, name, pin.cost);
    for (size_t i = 0; r == 0 && i < pin.files.count; i++)
        r = copy_batch_add(pin.overlay, pin.files.items[i]);
    int published = copy_batch_publish(pin.overlay);
    VEC_EACH (struct node *, file, &pin.files)
        invalidate_node(daemon, file);
    return r < 0 ? r : published;
}

int database_pin_before(struct daemon *daemon, struct node *file)
{
    const char *name = "";
    struct node *dir = node_parent(file, &name);
    enum side_file which;
    AUTO_FREE char *owner = side_file_owner(name, &which);

    /* A mere reader writes to the index, and must not have to copy a large database for that. */
    if (!dir || file->copying || (owner ? which == SIDE_FILE_SHM : file->in_upper))
        return 0;
    return pin_database(daemon, dir, owner ?: name);
}

#include "daemon/git_pin.h"

#include "daemon/kernel_cache.h"
#include "daemon/project_watch.h"
#include "daemon/quota.h"
#include "git/repository.h"
#include "overlay/copy_up.h"
#include "overlay/lower.h"
#include "overlay/read_log.h"
#include "overlay/view.h"

#include <string.h>

enum {
    MAX_TRIES = 5
};

/*
 * The order of copying. The user's git moves refs into packed-refs, and writes the index before it
 * moves a ref; so if it is at work meanwhile, no ref is missed and the index is never the older.
 */
enum pin_step {
    STEP_REFS,
    STEP_PACKED_REFS,
    STEP_INDEX,
    STEP_RECORD_ONLY, /* recorded, so that the directory still shows them, but not copied */
    STEP_COUNT,
};

/* The nodes that pinning one git directory covers. Each is referenced. */
struct git_pin {
    struct overlay *overlay;
    struct node_vec dirs;
    struct node_vec nodes[STEP_COUNT];
    struct usage cost;
};

static void pin_clear(struct git_pin *pin)
{
    for (size_t step = 0; step < STEP_COUNT; step++)
        nodes_unref(pin->overlay, &pin->nodes[step]);
    nodes_unref(pin->overlay, &pin->dirs);
}

static enum pin_step step_of(const struct node *node, const char *name, bool is_top)
{
    if (!S_ISREG(node->type) || node->in_upper)
        return STEP_RECORD_ONLY;
    if (is_top && strstr(name, "index"))
        return STEP_INDEX;
    return is_top && strcmp(name, "packed-refs") == 0 ? STEP_PACKED_REFS : STEP_REFS;
}

static int collect_name(struct git_pin *pin, struct node *dir, const char *name)
{
    bool is_top = dir == pin->dirs.items[0];
    struct node *node;
    struct stat st;
    int r = view_lookup(pin->overlay, dir, name, &node, &st);

    if (r < 0)
        return r == -ENOENT ? 0 : r;
    if (S_ISDIR(node->type) && (!is_top || git_is_state_dir(name))) {
        vec_push(&pin->dirs, node);
        return 0;
    }
    enum pin_step step = step_of(node, name, is_top);
    vec_push(&pin->nodes[step], node);
    if (step != STEP_RECORD_ONLY) {
        pin->cost.bytes += (uint64_t)st.st_size;
        pin->cost.files++;
    }
    return 0;
}

static int collect(struct git_pin *pin, struct node *git_dir)
{
    vec_push(&pin->dirs, node_ref(git_dir));
    VEC_EACH (struct node *, dir, &pin->dirs) {
        AUTO_OWNED struct strvec names = {0};
        int r = view_list(pin->overlay, dir, &names);
        if (r < 0)
            return r;
        VEC_EACH (const char *, name, &names) {
            r = collect_name(pin, dir, name);
            if (r < 0)
                return r;
        }
    }
    return 0;
}

static int add_to_batch(struct daemon *daemon, struct node *node)
{
    struct stat st;
    int r = node_record(daemon->overlay, node);

    if (r < 0)
        return r;
    r = node_stat(daemon->overlay, node, &st);
    if (r < 0)
        return r;
    r = copy_batch_add(daemon->overlay, node);
    if (r < 0)
        return r;
    if (node->kernel_cached.data_version && node->kernel_cached.data_version != data_version(&st))
        invalidate_node(daemon, node);
    return 0;
}

static int copy_nodes(struct daemon *daemon, const struct git_pin *pin)
{
    for (size_t step = 0; step < STEP_COUNT; step++) {
        VEC_EACH (struct node *, node, &pin->nodes[step]) {
            int r = step == STEP_RECORD_ONLY ? node_record(pin->overlay, node)
                                             : add_to_batch(daemon, node);
            if (r < 0) {
                copy_batch_publish(pin->overlay);
                return r;
            }
        }
    }
    return copy_batch_publish(pin->overlay);
}

/* The git directory itself comes last: until then, the next write starts over. */
static int make_dirs_opaque(const struct git_pin *pin)
{
    for (size_t i = pin->dirs.count; i-- > 0;) {
        struct node *dir = pin->dirs.items[i];
        struct attrs attrs = node_attrs(dir);
        int r = node_record(pin->overlay, dir);
        if (r < 0)
            return r;
        attrs.overrides |= OPAQUE;
        r = node_store(pin->overlay, dir, &attrs);
        if (r < 0)
            return r;
    }
    return 0;
}

static int try_pin(struct daemon *daemon, struct node *git_dir, struct view_name created)
{
    AUTO(pin_clear) struct git_pin pin = {.overlay = daemon->overlay};

    watch_drain(daemon);
    int r = collect(&pin, git_dir);
    if (r < 0)
        return r;
    r = quota_check(daemon, created.dir, created.name, pin.cost);
    if (r < 0)
        return r;
    read_log_note_head(daemon->overlay, git_dir->origin);
    r = copy_nodes(daemon, &pin);
    if (r < 0)
        return r;
    return make_dirs_opaque(&pin);
}

int git_pin_before(struct daemon *daemon, struct node *dir, const char *name)
{
    AUTO_VEC struct node_vec git_dirs = {0};
    const char *unused;

    for (struct node *above = dir; above; above = node_parent(above, &unused)) {
        if (above->origin && !(node_attrs(above).overrides & OPAQUE) &&
            lower_is_git_dir(daemon->overlay, above->origin))
            vec_push(&git_dirs, above);
    }
    /* The outermost first, since it has the refs. ESTALE means that the user changed a file
     * meanwhile. */
    for (struct node *git_dir; (git_dir = vec_pop(&git_dirs));) {
        int r = -ESTALE;
        for (int tries = 0; r == -ESTALE && tries < MAX_TRIES; tries++)
            r = try_pin(daemon, git_dir, (struct view_name){dir, name});
        if (r < 0)
            return r;
        git_objects_copy_staged(daemon, git_dir);
    }
    return 0;
}

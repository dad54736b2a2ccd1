#include "daemon/git_pin.h"

#include "daemon/cache_validate.h"
#include "daemon/git_objects.h"
#include "daemon/invalidate.h"
#include "daemon/quota.h"
#include "daemon/watch.h"
#include "lib/str.h"
#include "overlay/copy_up.h"
#include "overlay/lower.h"
#include "overlay/read_log.h"
#include "overlay/view.h"

#include <string.h>

enum {
    MAX_TRIES = 5
};

/*
 * The order of copying. The host's git moves refs into packed-refs, and writes the index before it
 * moves a ref; so if it is at work meanwhile, no ref is missed and the index is never the older.
 */
enum turn {
    TURN_REFS,
    TURN_PACKED_REFS,
    TURN_INDEX,
    TURN_LIVE, /* held, so that the directory still shows them, but not copied */
    TURNS,
};

/* Everything here is referenced. */
struct pin {
    struct overlay *overlay;
    struct node_vec dirs;
    struct node_vec nodes[TURNS];
    struct usage cost;
};

static void unref_all(struct overlay *overlay, struct node_vec *nodes)
{
    VEC_EACH (struct node *, node, nodes)
        node_unref(overlay, node, 1);
    vec_clear(nodes);
}

static void pin_release(struct pin *pin)
{
    for (size_t turn = 0; turn < TURNS; turn++)
        unref_all(pin->overlay, &pin->nodes[turn]);
    unref_all(pin->overlay, &pin->dirs);
}

static bool holds_state(const char *name)
{
    static const char *const names[] = {"refs",         "logs",         "reftable",
                                        "rebase-merge", "rebase-apply", "sequencer"};

    return IS_ONE_OF(name, names);
}

static enum turn turn_of(const struct node *node, const char *name, bool is_top)
{
    if (!S_ISREG(node->type) || node->in_upper)
        return TURN_LIVE;
    if (is_top && strstr(name, "index"))
        return TURN_INDEX;
    return is_top && strcmp(name, "packed-refs") == 0 ? TURN_PACKED_REFS : TURN_REFS;
}

static int survey_name(struct pin *pin, struct node *dir, const char *name)
{
    bool is_top = dir == pin->dirs.items[0];
    struct node *node;
    struct stat st;
    int r = view_lookup(pin->overlay, dir, name, &node, &st);

    if (r < 0)
        return r == -ENOENT ? 0 : r;
    if (S_ISDIR(node->type) && (!is_top || holds_state(name))) {
        vec_push(&pin->dirs, node);
        return 0;
    }
    enum turn turn = turn_of(node, name, is_top);
    vec_push(&pin->nodes[turn], node);
    if (turn != TURN_LIVE) {
        pin->cost.bytes += (uint64_t)st.st_size;
        pin->cost.files++;
    }
    return 0;
}

static int survey(struct pin *pin, struct node *git_dir)
{
    vec_push(&pin->dirs, node_ref(git_dir));
    VEC_EACH (struct node *, dir, &pin->dirs) {
        AUTO_OWNED struct strvec names = {0};
        int r = view_list(pin->overlay, dir, &names);
        for (size_t i = 0; r == 0 && i < names.count; i++)
            r = survey_name(pin, dir, names.items[i]);
        if (r < 0)
            return r;
    }
    return 0;
}

static int copy(struct daemon *daemon, struct node *node)
{
    struct stat st;
    int r = node_record(daemon->overlay, node);

    if (r == 0)
        r = node_stat(daemon->overlay, node, &st);
    if (r == 0)
        r = copy_batch_add(daemon->overlay, node);
    if (r == 0 && node->kernel_cached.stamp && node->kernel_cached.stamp != data_version(&st))
        invalidate_node(daemon, node);
    return r;
}

static int take_nodes(struct daemon *daemon, const struct pin *pin)
{
    int r = 0;

    for (size_t turn = 0; turn < TURNS; turn++) {
        VEC_EACH (struct node *, node, &pin->nodes[turn]) {
            if (r == 0)
                r = turn == TURN_LIVE ? node_record(pin->overlay, node) : copy(daemon, node);
        }
    }
    int published = copy_batch_publish(pin->overlay);
    return r < 0 ? r : published;
}

/* The git directory itself comes last: until then, the next write starts over. */
static int close_dirs(const struct pin *pin)
{
    for (size_t i = pin->dirs.count; i-- > 0;) {
        struct node *dir = pin->dirs.items[i];
        struct attrs attrs = node_attrs(dir);
        int r = node_record(pin->overlay, dir);
        attrs.overrides |= OPAQUE;
        if (r == 0)
            r = node_store(pin->overlay, dir, &attrs);
        if (r < 0)
            return r;
    }
    return 0;
}

static int try_pin(struct daemon *daemon, struct node *git_dir, struct view_name made)
{
    AUTO(pin_release) struct pin pin = {.overlay = daemon->overlay};

    watch_drain(daemon);
    int r = survey(&pin, git_dir);
    if (r == 0)
        r = quota_check(daemon, made.dir, made.name, pin.cost);
    if (r < 0)
        return r;
    read_log_note_head(daemon->overlay, git_dir->origin);
    r = take_nodes(daemon, &pin);
    return r < 0 ? r : close_dirs(&pin);
}

static bool needs_pin(struct overlay *overlay, const struct node *dir)
{
    return dir->origin && !(node_attrs(dir).overrides & OPAQUE) &&
           lower_is_git_dir(overlay, dir->origin);
}

int git_pin_before(struct daemon *daemon, struct node *dir, const char *name)
{
    AUTO_VEC struct node_vec git_dirs = {0};
    const char *unused;
    int r = 0;

    for (struct node *above = dir; above; above = node_parent(above, &unused)) {
        if (needs_pin(daemon->overlay, above))
            vec_push(&git_dirs, above);
    }
    /* The outermost first, since it has the refs. On ESTALE the host got in between. */
    for (struct node *git_dir; r == 0 && (git_dir = vec_pop(&git_dirs));) {
        r = -ESTALE;
        for (int tries = 0; r == -ESTALE && tries < MAX_TRIES; tries++)
            r = try_pin(daemon, git_dir, (struct view_name){dir, name});
        if (r == 0)
            git_objects_hold_staged(daemon, git_dir);
    }
    return r;
}

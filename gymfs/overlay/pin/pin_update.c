/*
 * After a merge the session drops its copies, and the lower side must show what was merged. After
 * an undo it must not.
 */
#include "lib/dir.h"
#include "lib/path.h"
#include "overlay/node.h"
#include "overlay/pin/pin_internal.h"

static void revise(struct pin *pin, struct pin_entry *entry, struct pin_version version)
{
    version.flags |= PIN_REVISION;
    pin_set(pin, entry, &version);
    pin_queue(pin, entry);
}

/* A file that the session has only touched or given a mode keeps its pinned bytes. */
static bool keeps_bytes(const struct pin_entry *entry, const struct lower *lower,
                        const struct stat *in_project)
{
    const struct node *node = lower->node;
    struct stat_data now = stat_data_of(in_project);

    return node && node->id && !node->in_upper && !S_ISDIR(node->type) &&
           node_path_unchanged(node) && pin_find_version(entry, &now) != &entry->version;
}

static bool is_current(const struct pin_entry *entry, const struct stat *in_project)
{
    const struct stat_data *pinned = &entry->version.stat;

    return S_ISDIR(in_project->st_mode) ? pinned->mode == in_project->st_mode
                                        : stat_data_matches(pinned, in_project);
}

/* The overlay must not have the pin meanwhile, so that the project itself is read. */
static int take_entry(struct pin *pin, struct pin_entry *entry, struct lower *lower)
{
    struct pin_version version = {.kind = PIN_ABSENT};
    struct lower_status status = {0};
    int r = lower_stat_unfiltered(pin->overlay, lower->parent, lower->name, &status);

    if (r < 0 && r != -ENOENT)
        return r;
    if (is_current(entry, &status.st) || keeps_bytes(entry, lower, &status.st))
        return 0;
    bool was_dir = pin_kind_is_dir(entry->version.kind);
    if (S_ISDIR(status.st.st_mode) && was_dir) {
        version = entry->version;
        version.stat.mode = status.st.st_mode;
    } else if (S_ISDIR(status.st.st_mode) && is_dependency_dir(lower->name)) {
        version.kind = PIN_LIVE;
    } else if (status.st.st_mode && (r = pin_save_entry(pin, lower, &version)) < 0) {
        return r;
    }
    /* What was committed stays visible, as it does without a pin. */
    version.flags |= entry->version.flags & PIN_NO_SECRET;
    revise(pin, entry, version);
    return 0;
}

static bool is_dir_in_project(struct overlay *overlay, struct lower *lower)
{
    return lower_project_dir_fd(overlay, lower) >= 0;
}

int pin_take_project(struct overlay *overlay, const char *path)
{
    AUTO_OWNED struct strvec names = {0};
    struct pin *pin = overlay->pin;
    struct pin_entry *entry = pin ? pin->root : NULL;
    struct lower *lower = overlay->project;
    int r = 0;

    if (!pin)
        return 0;
    path_split(path, &names);
    for (size_t i = 0; r == 0 && i < names.count && entry->version.kind == PIN_DIR; i++) {
        struct lower *parent = lower;
        lower = lower_get(parent, names.items[i]);
        if (pin_follows_project(overlay, parent, lower->name, is_dir_in_project(overlay, lower)))
            break;
        entry = pin_get(pin, entry, lower->name);
        if (i + 1 < names.count &&
            (entry->version.kind == PIN_DIR || !is_dir_in_project(overlay, lower)))
            continue;
        overlay->pin = NULL;
        r = take_entry(pin, entry, lower);
        overlay->pin = pin;
    }
    lower_prune(overlay, lower);
    return r;
}

void pin_go_back(struct overlay *overlay, const char *path, const struct stat_data *base)
{
    static const struct pin_version none = {.kind = PIN_ABSENT};
    struct pin_entry *entry = pin_entry_at(overlay->pin, path);

    if (!entry || !entry->version.older)
        return;
    const struct pin_version *earlier = base->mode ? pin_find_version(entry, base) : &none;
    if (earlier && earlier != &entry->version)
        revise(overlay->pin, entry, *earlier);
}

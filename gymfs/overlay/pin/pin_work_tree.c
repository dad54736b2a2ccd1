/* Pinning a work tree: a walk over all that git does not ignore, and then over each submodule. */
#include "git/git_cmd.h"
#include "lib/alloc.h"
#include "lib/dir.h"
#include "lib/path.h"
#include "lib/process.h"
#include "lib/signals.h"
#include "lib/str.h"
#include "overlay/pin/pin_tracked.h"

/* Untracked files are saved only within these limits, and the rest stay live. */
enum {
    MAX_UNTRACKED_SIZE = 1 << 20,
    MAX_UNTRACKED_BYTES = 16 << 20,
    MAX_UNTRACKED_ENTRIES = 10 * 1000,
};

struct work_tree_walk {
    struct pin *pin;
    struct tracked_list tracked;
    struct strvec dirs; /* the paths that were found so far */
    uint64_t untracked_bytes;
    size_t untracked_entries;
};

/* One entry of the project. */
struct found_entry {
    struct lower *lower;
    const char *path;
    struct stat st;
};

static char *stored_path(const char *project, const char *path)
{
    return xstrdup(path_beneath(path, project) ?: path);
}

/* Fails if git does not accept the repository. */
static int add_repository(struct pin *pin, const char *top)
{
    const char *project = pin->overlay->session->project;
    AUTO_FREE char *dir = path_normalize(project, top);
    AUTO_FREE char *git_dir = repository_ask_path(dir, WORDS("rev-parse", "--git-dir"));
    AUTO_FREE char *common_dir = repository_ask_path(dir, WORDS("rev-parse", "--git-common-dir"));
    AUTO_BUF struct buf head = {0};

    if (!git_dir || !common_dir)
        return -ENOENT;
    git_ask(dir, NULL, WORDS("rev-parse", "--quiet", "--verify", "HEAD"), NULL, &head);
    vec_push(&pin->repositories,
             NEW(struct pin_repository, pin->overlay, xstrdup(top), stored_path(project, git_dir),
                 stored_path(project, common_dir), xstrdup(""),
                 .head = object_id_parse(head.data ?: "")));
    return 0;
}

/* Whether the directory holds a tracked file, which with `in_head` must be a committed one. */
static bool holds_tracked(const struct tracked_list *list, const char *dir, bool in_head)
{
    AUTO_FREE char *start = xasprintf("%s/", dir);

    for (size_t i = vec_bound_by(&list->files, path, start);
         i < list->files.count && starts_with(list->files.items[i]->path, start); i++) {
        if (!in_head || list->files.items[i]->is_in_head)
            return true;
    }
    return false;
}

static bool has_repository(struct pin *pin, const struct found_entry *dir)
{
    struct lower_status status;

    return lower_stat_unfiltered(pin->overlay, dir->lower, ".git", &status) == 0;
}

static bool has_room(struct work_tree_walk *walk, const struct stat *st)
{
    uint64_t size = S_ISDIR(st->st_mode) ? 0 : (uint64_t)st->st_size;

    if (size > MAX_UNTRACKED_SIZE || walk->untracked_bytes + size > MAX_UNTRACKED_BYTES ||
        walk->untracked_entries == MAX_UNTRACKED_ENTRIES)
        return false;
    walk->untracked_bytes += size;
    walk->untracked_entries++;
    return true;
}

/* Leaves `version` absent for what is ignored, which the rules then show. */
static int describe_untracked(struct work_tree_walk *walk, const struct found_entry *found,
                              struct pin_version *version)
{
    const char *name = found->lower->name;
    bool is_dir = S_ISDIR(found->st.st_mode);
    bool is_gits = strcmp(name, ".git") == 0 || strcmp(name, ".gitignore") == 0;

    if (!is_gits && pin_rules_ignore(walk->pin, found->path, is_dir))
        return 0;
    bool is_apart =
        is_dir && (is_gits || is_dependency_dir(name) || has_repository(walk->pin, found));
    if (!is_apart && (is_gits || has_room(walk, &found->st)))
        return pin_save_entry(walk->pin, found->lower, version);
    version->kind = PIN_LIVE;
    return 0;
}

/* A submodule that is checked out gets a walk of its own. */
static void describe_submodule(struct work_tree_walk *walk, const struct found_entry *found,
                               struct pin_version *version)
{
    if (has_repository(walk->pin, found) && add_repository(walk->pin, found->path) < 0) {
        version->kind = PIN_LIVE;
        return;
    }
    *version = pin_version_of(PIN_DIR, &found->st);
    version->flags = PIN_NO_SECRET;
}

static int describe(struct work_tree_walk *walk, const struct found_entry *found,
                    struct pin_version *version)
{
    const struct tracked_file *file = vec_find_by(&walk->tracked.files, path, found->path);

    if (!S_ISDIR(found->st.st_mode) && file && file->is_in_head)
        return tracked_file_pin(walk->pin, &walk->tracked, file, found->lower, &found->st, version);
    if (!S_ISDIR(found->st.st_mode))
        return file ? pin_save_entry(walk->pin, found->lower, version)
                    : describe_untracked(walk, found, version);
    if (file && file->staged.mode == MODE_SUBMODULE) {
        describe_submodule(walk, found, version);
        return 0;
    }
    if (holds_tracked(&walk->tracked, found->path, true)) {
        *version = pin_version_of(PIN_DIR, &found->st);
        version->flags = PIN_NO_SECRET;
        return 0;
    }
    return holds_tracked(&walk->tracked, found->path, false)
               ? pin_save_entry(walk->pin, found->lower, version)
               : describe_untracked(walk, found, version);
}

static int add_dir(struct work_tree_walk *walk, const char *dir_path)
{
    struct pin *pin = walk->pin;
    struct pin_entry *dir = pin_entry_at(pin, dir_path);
    struct lower *lower = lower_find_path(pin->overlay, dir_path);
    AUTO_OWNED struct strvec names = {0};
    int r = signals_waiting() ? -EINTR : lower_list(pin->overlay, lower, &names);

    if (r == -EACCES && dir->parent)
        pin_set(pin, dir, &(struct pin_version){.kind = PIN_LIVE});
    if (r < 0)
        return r == -EACCES || r == -ENOENT ? 0 : r;
    strvec_sort(&names);
    VEC_EACH (const char *, name, &names) {
        AUTO_FREE char *path = path_join(dir_path, name);
        struct pin_version version = {.kind = PIN_ABSENT};
        struct lower_status status;
        size_t repositories = pin->repositories.count;
        r = lower_stat_unfiltered(pin->overlay, lower, name, &status);
        if (r == 0)
            r = describe(walk, &(struct found_entry){lower_get(lower, name), path, status.st},
                         &version);
        if (r < 0 && r != -ENOENT && r != -EACCES)
            return r;
        if (version.kind != PIN_ABSENT)
            pin_set(pin, pin_get(pin, dir, name), &version);
        if (version.kind == PIN_DIR && pin->repositories.count == repositories)
            vec_push(&walk->dirs, TAKE_PTR(path));
    }
    return 0;
}

int pin_add_work_tree(struct pin *pin)
{
    struct work_tree_walk walk = {.pin = pin};
    struct lower_status status;
    int r = lower_stat(pin->overlay, pin->overlay->project, &status) ?: add_repository(pin, "");

    if (r < 0)
        return r;
    struct pin_version root = pin_version_of(PIN_DIR, &status.st);
    pin_set(pin, pin->root, &root);
    for (size_t i = 0; r == 0 && i < pin->repositories.count; i++) {
        walk.tracked = (struct tracked_list){.repository = i};
        vec_push(&walk.dirs, xstrdup(pin->repositories.items[i]->top));
        r = tracked_list_load(pin, &walk.tracked);
        for (size_t at = 0; r == 0 && at < walk.dirs.count; at++)
            r = add_dir(&walk, walk.dirs.items[at]);
        tracked_list_clear(&walk.tracked);
        vec_free_items(&walk.dirs);
    }
    return r;
}

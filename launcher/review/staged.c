#include "review/staged.h"

#include "base/alloc.h"
#include "base/path.h"
#include "base/text.h"
#include "git/index.h"
#include "git/repository.h"
#include "review/side.h"

#include <fnmatch.h>
#include <string.h>

/* The loose objects that the session wrote, in any repository. */
struct objects {
    struct vec paths;                /* sorted */
    bool first_bytes[UINT8_MAX + 1]; /* of their ids: this rules out most entries at once */
};

struct index_search {
    const struct git_store *store;
    const struct objects *objects;
    const char *git_dir;
    const char *place; /* of its work tree in the project; NULL if that is not known */
    size_t id_digits;
    struct vec *strays;
};

/* It is still in the view as it was staged, or a merge has since taken it to the project. */
static bool is_in_a_file(const struct index_search *search, const struct index_entry *entry)
{
    struct snapshot *work_tree = search->store->work_tree;
    AUTO_FREE char *path = path_join(search->place, entry->path);
    struct stat st;

    if (snapshot_stat(work_tree, path, &st) == 0 && (uint32_t)st.st_size == entry->size &&
        same_time(st.st_mtim, entry->modified))
        return true;
    return host_stat(work_tree->project_fd, path, &st) == 0 && st.st_mode &&
           (uint32_t)st.st_size == entry->size && is_later(st.st_ctim, entry->modified);
}

static void check_entry(const struct index_entry *entry, void *context)
{
    const struct index_search *search = context;

    if (!search->objects->first_bytes[entry->id[0]])
        return;

    char id[SHA256_DIGITS + 1] = "";
    for (size_t i = 0; i < search->id_digits; i++)
        id[i] = "0123456789abcdef"[entry->id[i / 2] >> (i % 2 ? 0 : 4) & 0xf];
    AUTO_FREE char *object = xasprintf("%s/objects/%.2s/%s", search->git_dir, id, id + 2);
    if (!vec_has_string(&search->objects->paths, object) ||
        (search->place && is_in_a_file(search, entry)))
        return;
    AUTO_FREE char *name = xasprintf("index:%s", entry->path);
    vec_push(search->strays, waiting_ref_new(search->git_dir, name, id));
}

/* The session's config is not to be trusted, so only the project can say where a submodule is. */
static char *find_place(const struct git_store *store, const char *git_dir)
{
    if (strcmp(path_name(git_dir), ".git") == 0)
        return path_parent(git_dir);

    const char *inside = path_relative(git_dir, store->prefix);
    AUTO_FREE char *full = path_join(store->session->project, inside);
    AUTO_FREE char *top =
        S_ISDIR(side_mode(store->snapshot, SIDE_HOST, inside)) ? work_tree_of(full) : NULL;
    const char *place = top ? path_beneath(top, store->project) : NULL;
    return place ? xstrdup(place) : NULL;
}

static int compare_start(const void *start, const void *item)
{
    return strncmp(start, *(char *const *)item, strlen(start));
}

/* 0 if the session wrote no loose object there. */
static size_t find_id_digits(const struct objects *objects, const char *git_dir)
{
    AUTO_FREE char *start = xasprintf("%s/objects/", git_dir);
    const char *any = vec_search(&objects->paths, start, compare_start);

    return any ? strlen("xx") + strlen(path_name(any)) : 0;
}

static void read_index(const struct git_store *store, const struct objects *objects,
                       const struct delta *delta, struct vec *strays)
{
    AUTO_FREE char *path = path_join(store->prefix, delta->path);
    bool is_linked = *store->prefix && fnmatch(".git/worktrees/*/index", path, FNM_PATHNAME) == 0;
    AUTO_FREE char *git_dir = is_linked ? xstrdup(".git") : path_parent(path);
    size_t id_digits = find_id_digits(objects, git_dir);

    if (id_digits == 0)
        return;
    AUTO_FREE char *place = find_place(store, git_dir);
    AUTO_CLOSE int fd = side_open(store->snapshot, SIDE_VIEW, delta->path);
    struct index_search search = {store, objects, git_dir, place, id_digits, strays};
    if (fd >= 0)
        index_each(fd, id_digits, check_entry, &search);
}

static void add_if_object(const char *path, struct objects *objects)
{
    AUTO_FREE char *dir = path_parent(path);

    if (fnmatch("*/objects/[0-9a-f][0-9a-f]", dir, 0) != 0)
        return;
    AUTO_FREE char *id = xasprintf("%s%s", path_name(dir), path_name(path));
    if (!is_object_id(id))
        return;
    objects->first_bytes[(uint8_t)strtoul(path_name(dir), NULL, 16)] = true;
    vec_push(&objects->paths, xstrdup(path));
}

void staged_find(const struct git_store *store, struct vec *strays)
{
    struct objects objects = {0};
    AUTO_VEC struct vec indexes = {0};

    VEC_EACH (struct delta *, delta, &store->snapshot->deltas) {
        AUTO_FREE char *path = path_join(store->prefix, delta->path);
        const char *inside = S_ISREG(delta->now.st_mode) ? after_dot_git(path) : NULL;
        if (inside && ends_with(inside, "/index"))
            vec_push(&indexes, delta);
        else if (inside)
            add_if_object(path, &objects);
    }
    vec_sort_strings(&objects.paths);
    VEC_EACH (const struct delta *, index, &indexes)
        read_index(store, &objects, index, strays);
    vec_free_items(&objects.paths);
}

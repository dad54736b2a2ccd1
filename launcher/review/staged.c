#include "review/staged.h"

#include "base/alloc.h"
#include "base/path.h"
#include "base/text.h"
#include "git/index.h"
#include "git/repository.h"
#include "review/history.h"
#include "review/side.h"

#include <fnmatch.h>
#include <string.h>

/* The loose objects and the packs that the session wrote, in any repository. */
struct objects {
    struct vec paths;                /* sorted */
    struct vec packs;                /* sorted */
    bool first_bytes[UINT8_MAX + 1]; /* of their ids: this rules out most entries at once */
};

struct index_search {
    const struct git_store *store;
    const struct objects *objects;
    const char *git_dir;
    const char *place;  /* of its work tree in the project; NULL if that is not known */
    const char *linked; /* "worktrees/NAME" if that is a linked one, and not the project; or "" */
    size_t id_digits;
    bool has_packs;
    struct vec *strays;
};

/* Once the session has its own version of a path, what the project gets there is no merge of it. */
static bool was_merged(struct snapshot *work_tree, const char *path,
                       const struct index_entry *entry)
{
    const struct delta *delta = snapshot_find(work_tree, path);
    struct stat st;

    if (!delta && host_stat(work_tree->project_fd, path, &st) < 0)
        return false;
    struct identity file = delta ? delta->base : identity_of(&st);
    return file.mode && (uint32_t)file.size == entry->size && is_later(file.ctime, entry->changed);
}

/* It is still in the view as it was staged, or a merge has since taken it to the project. */
static bool is_in_a_file(const struct index_search *search, const struct index_entry *entry)
{
    struct snapshot *work_tree = search->store->work_tree;
    AUTO_FREE char *path = path_join(search->place, entry->path);
    struct stat st;

    if (snapshot_stat(work_tree, path, &st) == 0 && (uint32_t)st.st_size == entry->size &&
        same_time(st.st_mtim, entry->modified))
        return true;
    return was_merged(work_tree, path, entry);
}

/* No pack is opened, so after `git gc` only its time can tell that the session did not stage it. */
static bool may_be_packed(const struct index_search *search, const struct index_entry *entry)
{
    if (!search->has_packs || !git_mode(entry->mode))
        return false;
    if (entry->changed.tv_sec == 0)
        return !entry->is_sparse;
    return history_is_during(search->store->session, entry->changed);
}

/* `git add -N` stages one in place of the file. */
static bool is_empty_blob(const char *id)
{
    return strcmp(id, "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391") == 0 ||
           strcmp(id, "473a0f4c3be8a93681a267e3b1e9a7dcda1185436fe141f7749120a303721813") == 0;
}

static void check_entry(const struct index_entry *entry, void *context)
{
    const struct index_search *search = context;
    bool packed = may_be_packed(search, entry);

    if (!packed && !search->objects->first_bytes[entry->id[0]])
        return;

    char id[SHA256_DIGITS + 1] = "";
    for (size_t i = 0; i < search->id_digits; i++)
        id[i] = "0123456789abcdef"[entry->id[i / 2] >> (i % 2 ? 0 : 4) & 0xf];
    AUTO_FREE char *object = xasprintf("%s/objects/%.2s/%s", search->git_dir, id, id + 2);
    if ((!packed && !vec_has_string(&search->objects->paths, object)) || is_empty_blob(id) ||
        (search->place && is_in_a_file(search, entry)))
        return;
    AUTO_FREE char *index = path_join(search->linked, "index");
    AUTO_FREE char *name = xasprintf("%s:%s", index, entry->path);
    vec_push(search->strays, waiting_contents_new(search->git_dir, name, id));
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

/*
 * Its "gitdir" names the work tree's .git file, and that one names `linked`. The way there starts
 * wherever the view was mounted, so each tail of it is tried.
 */
static char *find_linked_place(const struct git_store *store, const char *index, const char *linked)
{
    AUTO_FREE char *own_dir = path_parent(index);
    AUTO_FREE char *file = path_join(own_dir, "gitdir");
    AUTO_FREE char *way = side_first_line(store->snapshot, file);

    for (const char *tail = way; tail && (tail = strchr(tail, '/'));) {
        tail++;
        AUTO_FREE char *back = path_is_plain(tail) ? side_first_line(store->work_tree, tail) : NULL;
        if (back && ends_with(back, linked))
            return path_parent(tail);
    }
    return NULL;
}

static int compare_start(const void *start, const void *item)
{
    return strncmp(start, *(char *const *)item, strlen(start));
}

/* The name of any of `paths` that lies among the repository's objects, or NULL. */
static const char *find_any(const struct vec *paths, const char *git_dir)
{
    AUTO_FREE char *start = xasprintf("%s/objects/", git_dir);
    const char *any = vec_search(paths, start, compare_start);

    return any ? path_name(any) : NULL;
}

/* 0 if the session wrote no object there. */
static size_t find_id_digits(const struct objects *objects, const char *git_dir)
{
    const char *loose = find_any(&objects->paths, git_dir);
    const char *pack = find_any(&objects->packs, git_dir);

    if (loose)
        return strlen("xx") + strlen(loose);
    if (!pack)
        return 0;
    return strlen(pack) > SHA256_DIGITS ? SHA256_DIGITS : SHA1_DIGITS;
}

static void read_index(const struct git_store *store, const struct objects *objects,
                       const struct delta *delta, struct vec *strays)
{
    AUTO_FREE char *path = path_join(store->prefix, delta->path);
    AUTO_FREE char *own_dir = path_parent(path);
    const char *linked = find_linked_part(after_dot_git(own_dir) ?: "");
    AUTO_FREE char *git_dir = xstrndup(own_dir, strlen(own_dir) - strlen(linked ?: ""));
    struct index_search search = {store, objects, git_dir, .strays = strays};

    search.id_digits = find_id_digits(objects, git_dir);
    if (search.id_digits == 0)
        return;
    AUTO_FREE char *place =
        linked ? find_linked_place(store, delta->path, linked) : find_place(store, git_dir);
    AUTO_CLOSE int fd = side_open(store->snapshot, SIDE_VIEW, delta->path);
    search.place = place;
    search.linked = linked && (!place || *place) ? linked + 1 : "";
    search.has_packs = find_any(&objects->packs, git_dir) != NULL;
    if (fd >= 0)
        index_each(fd, search.id_digits, check_entry, &search);
}

/* A split index keeps most of its entries in a shared one. */
static bool is_index(const char *path)
{
    return strcmp(path_name(path), "index") == 0 || starts_with(path_name(path), "sharedindex.");
}

static void add_if_object(const char *path, struct objects *objects)
{
    AUTO_FREE char *dir = path_parent(path);

    if (ends_with(dir, "/objects/pack") && ends_with(path, ".pack"))
        vec_push(&objects->packs, xstrdup(path));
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
        if (inside && is_index(inside))
            vec_push(&indexes, delta);
        else if (inside)
            add_if_object(path, &objects);
    }
    vec_sort_strings(&objects.paths);
    vec_sort_strings(&objects.packs);
    VEC_EACH (const struct delta *, index, &indexes)
        read_index(store, &objects, index, strays);
    vec_free_items(&objects.paths);
    vec_free_items(&objects.packs);
}

/*
 * Finds the git objects that only the session holds, by their ids alone, and which of them it has
 * staged: in the project's repository or another, in any of their work trees.
 */
#include "review/changes/vcs/store_work.h"

#include "git/git_cmd.h"
#include "git/index.h"
#include "git/objects.h"
#include "git/repository.h"
#include "lib/alloc.h"
#include "lib/hash.h"
#include "lib/path.h"
#include "lib/process.h"
#include "lib/quote.h"
#include "lib/str.h"
#include "review/changes/content.h"

#include <endian.h>
#include <fnmatch.h>

struct staged_search {
    const struct store_work *work;
    const struct strvec *lacking;
    const char *repo_path; /* of the index's work tree in the project; NULL if that is not known */
    const char *linked; /* "worktrees/NAME" for a linked work tree that is not the project; or "" */
    struct strvec staged;          /* the ids of `lacking` that an index has */
    struct pending_ref_vec unsure; /* staged files for which the project's file may be the same */
    struct buf files;              /* the project's files for `unsure`, one a line */
    struct pending_ref_vec *pending;
};

/* A split index keeps most of its entries in a shared one. */
bool store_file_is_index(const struct store_file *file)
{
    return strcmp(file->own_name, "index") == 0 || starts_with(file->own_name, "sharedindex.");
}

/* Whether the view's file is as it was staged, by git's own test. */
static bool view_has(struct changeset *work_tree, const char *path, const struct index_entry *entry)
{
    struct stat st;

    return changeset_stat(work_tree, path, &st) == 0 && (uint32_t)st.st_size == entry->size &&
           same_time(st.st_mtim, entry->modified);
}

/* `git add -N` stages the empty blob in place of the file. */
static bool is_empty_blob(const char *id)
{
    return strcmp(id, "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391") == 0 ||
           strcmp(id, "473a0f4c3be8a93681a267e3b1e9a7dcda1185436fe141f7749120a303721813") == 0;
}

static bool project_may_have(struct changeset *work_tree, const char *path,
                             const struct index_entry *entry)
{
    struct stat st;

    return project_stat(work_tree->project_fd, path, &st) == 0 && S_ISREG(st.st_mode) &&
           (uint32_t)st.st_size == entry->size;
}

static void check_entry(const struct index_entry *entry, void *context)
{
    struct staged_search *search = context;
    const struct git_store *store = search->work->store;
    struct object_id raw = index_entry_id(entry);
    struct object_name hex = object_id_name(&raw);
    const char *id = hex.text;

    if (!strvec_has(search->lacking, id))
        return;
    vec_push(&search->staged, xstrdup(id));
    AUTO_FREE char *path = search->repo_path ? path_join(search->repo_path, entry->path) : NULL;
    if (is_empty_blob(id) || (path && view_has(store->work_tree, path, entry)))
        return;

    AUTO_FREE char *index = path_join(search->linked, "index");
    AUTO_FREE char *name = xasprintf("%s:%s", index, entry->path);
    bool is_unsure = path && project_may_have(store->work_tree, path, entry);
    vec_push(is_unsure ? &search->unsure : search->pending,
             pending_contents_new(search->work->dir, name, id));
    if (!is_unsure)
        return;
    AUTO_FREE char *full = path_join(store->project, path);
    AUTO_FREE char *quoted = quote_name(full);
    buf_add_line(&search->files, quoted);
}

/* The session's config is not to be trusted, so only the project can say where a submodule is. */
static char *find_repo_path(const struct store_work *work)
{
    if (strcmp(path_basename(work->dir), ".git") == 0)
        return path_dirname(work->dir);

    AUTO_FREE char *git_dir = store_work_project_dir(work);
    AUTO_FREE char *top = git_dir ? work_tree_of(git_dir) : NULL;
    const char *repo_path = top ? path_beneath(top, work->store->project) : NULL;
    return repo_path ? xstrdup(repo_path) : NULL;
}

/*
 * The "gitdir" file beside the index names the work tree's .git file, and that one names `linked`.
 * The first path starts wherever the view was mounted, so each tail of it is tried.
 */
static char *find_linked_repo_path(const struct git_store *store, const char *index,
                                   const char *linked)
{
    AUTO_FREE char *own_dir = path_dirname(index);
    AUTO_FREE char *file = path_join(own_dir, "gitdir");
    AUTO_FREE char *gitfile = side_first_line(store->changeset, file);

    for (const char *tail = gitfile; tail && (tail = strchr(tail, '/'));) {
        tail++;
        AUTO_FREE char *back = path_is_safe(tail) ? side_first_line(store->work_tree, tail) : NULL;
        if (back && ends_with(back, linked))
            return path_dirname(tail);
    }
    return NULL;
}

static void search_index(const struct store_file *index, struct staged_search *search)
{
    const struct git_store *store = search->work->store;
    AUTO_FREE char *linked = path_dirname(index->name);
    AUTO_FREE char *repo_path = *linked ? find_linked_repo_path(store, index->touched->path, linked)
                                        : find_repo_path(search->work);
    AUTO_CLOSE int fd = side_open(store->changeset, SIDE_VIEW, index->touched->path);

    search->repo_path = repo_path;
    search->linked = !repo_path || *repo_path ? linked : "";
    if (fd >= 0)
        index_each(fd, strlen(search->lacking->items[0]), check_entry, search);
}

static void add_to_digest(const struct index_entry *entry, void *context)
{
    uint64_t *sum = context;

    *sum +=
        hash_number(hash_string(entry->path) + entry->mode + hash_bytes(entry->id, entry->id_size));
}

/* Sums the paths, modes and ids, which a refresh leaves alone. Tries both lengths of an id. */
static int digest_index(struct changeset *changeset, enum side side, const char *path,
                        uint64_t *sum)
{
    static const size_t lengths[] = {SHA1_DIGITS, SHA256_DIGITS};
    int r = -EUCLEAN;

    for (size_t i = 0; r == -EUCLEAN && i < LENGTH(lengths); i++) {
        AUTO_CLOSE int fd = side_open(changeset, side, path);
        *sum = 0;
        r = fd < 0 ? fd : index_each(fd, lengths[i], add_to_digest, sum);
    }
    return r;
}

/* Whether the index was more than refreshed. Only the project's, if it is unchanged, can tell. */
static bool was_changed(struct changeset *changeset, const struct touched_path *index)
{
    struct stat st;
    uint64_t in_view;
    uint64_t in_project;

    return project_stat(changeset->project_fd, index->path, &st) == 0 &&
           stat_data_matches(&index->base, &st) &&
           digest_index(changeset, SIDE_VIEW, index->path, &in_view) == 0 &&
           digest_index(changeset, SIDE_PROJECT, index->path, &in_project) == 0 &&
           in_view != in_project;
}

const char *unsaved_index_check(const struct store_work *work, const struct strvec *lacking,
                                struct pending_ref_vec *pending)
{
    struct staged_search search = {work, lacking, .pending = pending};
    const char *unstaged = NULL;

    VEC_EACH (const struct store_file *, file, &work->files) {
        if (!store_file_is_index(file))
            continue;
        if (lacking->count > 0)
            search_index(file, &search);
        else if (work->objects.count == 0 && was_changed(work->store->changeset, file->touched))
            vec_push(pending, pending_contents_new(work->dir, file->name, ""));
    }
    /* A staged file that a merge has taken to the project is safe, although git lacks it there. */
    AUTO_FREE char *git_dir = search.unsure.count > 0 ? store_work_project_dir(work) : NULL;
    AUTO_BUF struct buf ids = {0};
    if (git_dir)
        git_ask("/", git_dir,
                WORDS(GIT_STREAM_BIG_FILES, "hash-object", "--no-filters", "--stdin-paths"),
                &search.files, &ids);
    char *rest = ids.data;
    VEC_EACH (const struct pending_ref *, ref, &search.unsure) {
        if (strcmp(strsep(&rest, "\n") ?: "", ref->id) != 0)
            vec_push(pending, pending_contents_new(ref->git_dir, ref->name, ref->id));
    }
    strvec_sort(&search.staged);
    for (size_t i = 0; i < lacking->count && !unstaged; i++)
        unstaged = strvec_has(&search.staged, lacking->items[i]) ? NULL : lacking->items[i];
    pending_refs_clear(&search.unsure);
    buf_clear(&search.files);
    vec_free_items(&search.staged);
    return unstaged;
}

/* How a pack's index begins, as gitformat-pack(5) has it. The sorted ids follow. */
struct pack_index_head {
    char magic[8];
    uint32_t counts[UINT8_MAX + 1];
};

static bool read_loose(const struct store_file *file, struct strvec *ids)
{
    if (fnmatch("objects/[0-9a-f][0-9a-f]/*", file->name, FNM_PATHNAME) != 0)
        return false;
    AUTO_FREE char *id =
        xasprintf("%.2s%s", file->name + strlen("objects/"), path_basename(file->name));
    if (!is_object_id(id))
        return false;
    vec_push(ids, TAKE_PTR(id));
    return true;
}

/* A pack is named by a checksum that is as long as its ids. */
static bool read_pack_index(struct changeset *changeset, const struct store_file *file,
                            struct strvec *ids)
{
    size_t digits = strlen(path_basename(file->name)) > SHA256_DIGITS ? SHA256_DIGITS : SHA1_DIGITS;
    AUTO_BUF struct buf bytes = {0};
    struct pack_index_head head;

    if (fnmatch("objects/pack/*.idx", file->name, FNM_PATHNAME) != 0 ||
        side_read(changeset, SIDE_VIEW, file->touched->path, &bytes) < 0 ||
        bytes.length < sizeof head)
        return false;
    memcpy(&head, bytes.data, sizeof head);
    size_t count = be32toh(head.counts[UINT8_MAX]);
    if (memcmp(head.magic, "\377tOc\0\0\0\2", sizeof head.magic) != 0 ||
        count > (bytes.length - sizeof head) / (digits / 2))
        return false;
    for (size_t i = 0; i < count; i++) {
        struct object_id id = {.size = (uint8_t)(digits / 2)};
        memcpy(id.bytes, bytes.data + sizeof head + i * id.size, id.size);
        vec_push(ids, xstrdup(object_id_name(&id).text));
    }
    return true;
}

void written_objects_read(struct store_work *work)
{
    AUTO_OWNED struct strvec packs = {0};

    VEC_EACH (struct store_file *, file, &work->files) {
        if (read_pack_index(work->store->changeset, file, &work->objects)) {
            file->holds_objects = true;
            vec_push(&packs,
                     xasprintf("%.*spack", (int)(strlen(file->name) - strlen("idx")), file->name));
        }
    }
    strvec_sort(&packs);
    VEC_EACH (struct store_file *, file, &work->files)
        file->holds_objects |= strvec_has(&packs, file->name) || read_loose(file, &work->objects);
    strvec_sort_unique(&work->objects);
}

#include "overlay/pin/pin_tracked.h"

#include "git/git_cmd.h"
#include "lib/alloc.h"
#include "lib/file.h"
#include "lib/path.h"
#include "lib/process.h"

#include <fcntl.h>
#include <string.h>

#define LFS_ID_LINE "\noid sha256:"

enum {
    MAX_POINTER_SIZE = 1024
};

struct index_lister {
    struct tracked_list *list;
    const char *top; /* absolute */
    const char *project;
};

static void note_staged(const struct index_entry *entry, void *context)
{
    const struct index_lister *lister = context;
    AUTO_FREE char *full = path_join(lister->top, entry->path);
    const char *path = path_beneath(full, lister->project);

    if (path && path_is_safe(path))
        vec_push(&lister->list->files, NEW(struct tracked_file, xstrdup(path), xstrdup(entry->path),
                                           *entry, .id = index_entry_id(entry)));
}

/* A record of `git ls-tree` is "MODE TYPE ID\tNAME". */
static int note_committed(const struct index_lister *lister, const struct object_id *head)
{
    AUTO_BUF struct buf tree = {0};
    size_t at = 0;
    int r =
        git_ask(lister->top, NULL, WORDS("ls-tree", "-rz", object_id_name(head).text), NULL, &tree);

    for (const char *record; (record = buf_next_field(&tree, &at));) {
        const char *tab = strchr(record, '\t');
        const char *space = tab ? memrchr(record, ' ', (size_t)(tab - record)) : NULL;
        AUTO_FREE char *full = space ? path_join(lister->top, tab + 1) : NULL;
        const char *path = full ? path_beneath(full, lister->project) : NULL;
        struct tracked_file *file = path ? vec_find_by(&lister->list->files, path, path) : NULL;
        if (!file)
            continue;
        struct object_id id = object_id_parse(space + 1);
        file->is_in_head = true;
        file->is_as_head = object_id_same(&id, &file->id) &&
                           strtoul(record, NULL, 8) == (unsigned long)file->staged.mode;
    }
    return r;
}

/* Without an answer, the files are saved. */
static void note_blobs(const char *top, const struct tracked_file_vec *files)
{
    AUTO_BUF struct buf ids = {0};
    AUTO_BUF struct buf sizes = {0};

    VEC_EACH (const struct tracked_file *, file, files)
        buf_add_line(&ids, object_id_name(&file->id).text);
    git_ask(top, NULL,
            WORDS("--no-replace-objects", "cat-file", "--buffer", "--batch-check=%(objectsize)"),
            &ids, &sizes);
    char *rest = sizes.data;
    VEC_EACH (struct tracked_file *, file, files) {
        const char *line = strsep(&rest, "\n") ?: "";
        char *end;
        file->blob_size = strtoull(line, &end, 10);
        file->has_blob = end != line && !*end && rest;
    }
}

static int note_filtered(const char *top, const struct tracked_file_vec *files)
{
    AUTO_BUF struct buf names = {0};
    AUTO_BUF struct buf answer = {0};
    size_t at = 0;

    VEC_EACH (const struct tracked_file *, file, files)
        buf_add_field(&names, file->name);
    int r =
        git_ask(top, NULL, WORDS("check-attr", "--stdin", "-z", "filter", "working-tree-encoding"),
                &names, &answer);
    VEC_EACH (struct tracked_file *, file, files) {
        file->is_filtered = git_attribute_has_value(git_next_attribute(&answer, &at));
        file->is_filtered |= git_attribute_has_value(git_next_attribute(&answer, &at));
    }
    return r;
}

int tracked_list_load(const struct pin *pin, struct tracked_list *list)
{
    const struct pin_repository *repository = pin->repositories.items[list->repository];
    const char *project = pin->overlay->session->project;
    AUTO_FREE char *dir = path_normalize(project, repository->top);
    AUTO_FREE char *top = work_tree_around(dir);
    AUTO_FREE char *git_dir = path_from(project, repository->git_dir);
    AUTO_FREE char *index = path_join(git_dir, "index");
    AUTO_VEC struct tracked_file_vec present = {0};
    struct index_lister lister = {list, top, project};
    struct stat st;

    if (stat(index, &st) == 0)
        list->index_written = st.st_mtim;
    int r = top ? index_each_tracked(top, note_staged, &lister) : -ENOENT;
    if (r < 0)
        return r;
    vec_sort_by(&list->files, path);
    r = repository->head.size ? note_committed(&lister, &repository->head) : 0;
    VEC_EACH (struct tracked_file *, file, &list->files) {
        if (file->is_as_head && !file->staged.is_sparse && S_ISREG(file->staged.mode))
            vec_push(&present, file);
    }
    if (r < 0 || present.count == 0)
        return r;
    note_blobs(top, &present);
    return note_filtered(top, &present);
}

void tracked_list_clear(struct tracked_list *list)
{
    VEC_EACH (struct tracked_file *, file, &list->files) {
        free(file->path);
        free(file->name);
    }
    vec_free_items(&list->files);
}

static bool has_same_bytes(int stored, struct pin *pin, struct lower *lower,
                           const struct pin_version *version)
{
    AUTO_CLOSE int fd = lower_open_unfiltered(pin->overlay, lower);
    struct stat st;

    return stored >= 0 && fd >= 0 && same_contents(stored, fd) == 1 && fstat(fd, &st) == 0 &&
           stat_data_matches(&version->stat, &st);
}

/* Makes `version` of this kind, and returns whether that gives the file's bytes. */
static bool try_kind(struct pin *pin, struct lower *lower, struct pin_version *version,
                     enum pin_kind kind)
{
    version->kind = kind;
    AUTO_CLOSE int stored = pin_open_stored(pin, version);
    return has_same_bytes(stored, pin, lower, version);
}

/* Makes `version`, whose blob may be a pointer, that of the LFS object, if that is the file. */
static bool try_lfs(struct pin *pin, struct lower *lower, struct pin_version *version,
                    bool is_staged)
{
    struct pin_version lfs = *version;
    AUTO_BUF struct buf pointer = {0};
    struct stat st;

    lfs.kind = PIN_BLOB;
    AUTO_CLOSE int blob = pin_open_stored(pin, &lfs);
    if (blob < 0 || read_all(blob, MAX_POINTER_SIZE, &pointer) < 0 || !pointer.data)
        return false;
    const char *line = strstr(pointer.data, LFS_ID_LINE);
    if (!line || strstr(pointer.data, "\next-"))
        return false;
    lfs.kind = PIN_LFS;
    lfs.id = object_id_parse(line + strlen(LFS_ID_LINE));
    AUTO_FREE char *path = pin_lfs_path(pin, &lfs, false);
    AUTO_FREE char *link = pin_lfs_path(pin, &lfs, true);
    AUTO_CLOSE int object = open(path, O_RDONLY | O_CLOEXEC);
    if (object < 0 || fstat(object, &st) < 0 || (uint64_t)st.st_size != lfs.stat.size ||
        !S_ISREG(st.st_mode) || (!is_staged && !has_same_bytes(object, pin, lower, &lfs)))
        return false;
    pin_link(object, link);
    *version = lfs;
    return true;
}

static bool is_in_git(struct pin *pin, const struct tracked_file *file, struct lower *lower,
                      struct pin_version *version, bool is_staged)
{
    uint64_t size = version->stat.size;

    if (!file->has_blob || !S_ISREG(version->stat.mode))
        return false;
    if (size == file->blob_size)
        return (is_staged && !file->is_filtered) || try_kind(pin, lower, version, PIN_BLOB);
    if (file->is_filtered && file->blob_size <= MAX_POINTER_SIZE &&
        try_lfs(pin, lower, version, is_staged))
        return true;
    return size > file->blob_size && size <= 2 * file->blob_size && size <= MAX_BASE_SIZE &&
           try_kind(pin, lower, version, PIN_BLOB_CRLF);
}

int tracked_file_pin(struct pin *pin, const struct tracked_list *list,
                     const struct tracked_file *file, struct lower *lower, const struct stat *st,
                     struct pin_version *version)
{
    /* As git does, this doubts the index of a file that may have changed in the same instant. */
    bool is_staged =
        index_entry_is_of(&file->staged, (uint64_t)st->st_size, st->st_mtim, st->st_ctim);
    bool is_certain = is_staged && is_later(list->index_written, st->st_ctim);

    *version = pin_version_of(PIN_BLOB, st);
    version->repository = list->repository;
    version->id = file->id;
    int r =
        is_in_git(pin, file, lower, version, is_certain) ? 0 : pin_save_entry(pin, lower, version);
    bool has_heads_bytes = version->kind == PIN_BLOB || version->kind == PIN_LFS ||
                           (is_staged && (version->kind == PIN_BLOB_CRLF || is_certain));
    version->flags = PIN_NO_SECRET;
    if (file->is_as_head && has_heads_bytes && git_mode(st->st_mode) == file->staged.mode)
        version->flags |= PIN_AS_IN_HEAD;
    return r;
}

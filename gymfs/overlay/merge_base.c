#include "overlay/merge_base.h"

#include "git/index_table.h"
#include "lib/dir.h"
#include "lib/file.h"
#include "lib/hash.h"
#include "lib/id_map.h"
#include "overlay/git_dir.h"
#include "overlay/journal/txn.h"
#include "overlay/upper.h"
#include "overlay/view.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>

struct base_name {
    char text[24];
};

static struct base_name base_name(const struct source *source)
{
    struct base_name name;

    snprintf(name.text, sizeof name.text, "%" PRIu64, source->id);
    return name;
}

bool may_be_source(struct layer *layer, const char *path, const struct identity *file)
{
    return !patterns_match(&layer->large, path, false) ||
           is_later(file->ctime, layer->session->created) ||
           index_table_has(layer_index(layer), path);
}

static bool is_worth_keeping(struct layer *layer, const struct source *source)
{
    const struct cover *cover = source->cover;
    uint64_t allowance = layer->session->limits.max[LIMIT_DISK];

    if (!cover || cover->has_base || !(S_ISREG(cover->was.mode) || S_ISLNK(cover->was.mode)))
        return false;
    if (cover->was.size > LARGEST_BASE || source_is_in_git(layer, source) ||
        (allowance && layer->base_bytes + cover->was.size > allowance))
        return false;
    AUTO_FREE char *path = source_path(source);
    return may_be_source(layer, path, &cover->was);
}

/* Past the hiding of secrets: a covered file was visible as it is, or a merge has just made it. */
static int read_origin(struct layer *layer, struct source *source, struct buf *bytes)
{
    AUTO_FREE char *target = NULL;
    int dir_fd = source_dir_fd(layer, source->parent);

    if (dir_fd < 0)
        return dir_fd;
    if (S_ISREG(source->cover->was.mode))
        return read_file(dir_fd, source->name, LARGEST_BASE, bytes);
    int r = read_link(dir_fd, source->name, &target);
    if (r == 0)
        buf_add_string(bytes, target);
    return r;
}

/* Asked after the read, this also shows that the host did not write during it. */
static bool is_as_covered(struct layer *layer, struct source *source)
{
    struct sighting seen;

    return source_look_inside(layer, source->parent, source->name, &seen) == 0 &&
           identity_matches(&source->cover->was, &seen.st);
}

static void write_base(struct layer *layer, struct source *source, const struct buf *bytes)
{
    AUTO_TXN struct txn txn = {.layer = layer};
    AUTO_CLOSE int fd =
        open_beneath(layer->bases_fd, base_name(source).text, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    int r = fd < 0 ? fd : write_all(fd, bytes->data, bytes->length);
    struct cover cover = *source->cover;

    cover.has_base = true;
    cover.base_hash = hash_bytes(bytes->data, bytes->length);
    txn_cover(&txn, source, &cover);
    if (r == 0 && txn_commit(&txn) == 0)
        layer->base_bytes += bytes->length;
    else
        unlinkat(layer->bases_fd, base_name(source).text, 0);
}

void merge_base_keep(struct layer *layer, struct source *source)
{
    AUTO_BUF struct buf bytes = {0};

    if (!source || !is_worth_keeping(layer, source) || read_origin(layer, source, &bytes) < 0 ||
        looks_binary(bytes.data, bytes.length) || !is_as_covered(layer, source))
        return;
    write_base(layer, source, &bytes);
}

void merge_base_keep_file(struct layer *layer, struct source *source, const char *file)
{
    AUTO_BUF struct buf bytes = {0};

    if (!source->cover->has_base &&
        read_file(layer->session->dir_fd, file, LARGEST_BASE, &bytes) == 0)
        write_base(layer, source, &bytes);
}

/* NULL unless the project's path of that name is in use. */
static struct source *source_beneath(const struct node *dir, const char *name)
{
    AUTO_VEC struct vec made = {0};

    /* A directory that was removed and made again has no origin, but its path still has covers. */
    for (; !dir->origin && dir->names; dir = dir->names->dir)
        vec_push(&made, dir->names->name);
    const struct source *source = dir->origin;
    while (made.count > 0)
        source = source_find(source, vec_pop(&made));
    return source_find(source, name);
}

void merge_base_keep_at(struct layer *layer, const struct node *dir, const char *name)
{
    merge_base_keep(layer, source_beneath(dir, name));
}

static void set_remake(struct layer *layer, struct source *source, enum remake remake)
{
    AUTO_TXN struct txn txn = {.layer = layer, .claim = RESERVE_FOR_DELETING};
    struct cover cover = *source->cover;

    if (cover.remake == remake)
        return;
    cover.remake = remake;
    txn_cover(&txn, source, &cover);
    if (txn_commit(&txn) < 0)
        txn_queue(&txn);
}

/*
 * git locks its index for as long as it checks files out. `git apply` and editors, which make files
 * anew too, do not. If the git directory is out of sight, there is no telling.
 */
static bool git_may_be_checking_out(struct layer *layer, struct node *dir)
{
    const char *unused;

    for (; dir; dir = node_parent(dir, &unused)) {
        AUTO_REF struct node_ref git = {.layer = layer};
        struct stat st;
        if (view_lookup(layer, dir, ".git", &git.node, &st) == 0)
            return !S_ISDIR(st.st_mode) || entry_find(git.node, "index.lock");
    }
    return true;
}

static bool tracks_remake(const struct layer *layer, const struct source *source)
{
    return source_cover(source).was.mode && !source_is_in_git(layer, source);
}

/* 0 if the file cannot be read. */
static uint64_t hash_written(struct layer *layer, struct node *file)
{
    AUTO_BUF struct buf bytes = {0};

    if (!S_ISREG(file->type) || !file->in_upper || file->size > LARGEST_BASE)
        return 0;
    char *room = buf_reserve(&bytes, file->size);
    ssize_t length = pread_full(upper_fd(layer, file), room, file->size, 0);
    return length == (ssize_t)file->size ? hash_bytes(room, file->size) : 0;
}

/* The base is part of it, so that the mark lapses when a merge brings another. */
static uint64_t stash_mark(const struct cover *cover, uint64_t hash)
{
    return hash ? hash ^ hash_number(cover->base_hash) : 0;
}

void merge_base_note_removal(struct layer *layer, struct node *dir, const char *name,
                             struct node *file)
{
    struct source *source = file->in_upper ? source_beneath(dir, name) : NULL;
    struct cover cover = source_cover(source);

    if (cover.has_base && cover.remake != REMAKE_CHECKOUT && git_may_be_checking_out(layer, dir))
        source->stashed = stash_mark(&cover, hash_written(layer, file));
}

void merge_base_note_remake(struct layer *layer, struct node *dir, const char *name)
{
    struct source *source = source_beneath(dir, name);

    if (tracks_remake(layer, source) && source->cover->remake != REMAKE_CHECKOUT)
        set_remake(layer, source,
                   git_may_be_checking_out(layer, dir) ? REMAKE_CHECKOUT : REMAKE_PLAIN);
}

void merge_base_note_refusal(struct layer *layer, const struct node *dir, const char *name)
{
    struct source *source = source_beneath(dir, name);

    if (tracks_remake(layer, source))
        set_remake(layer, source, REMAKE_REFUSED);
}

void merge_base_note_read(struct layer *layer, struct node *file)
{
    struct source *source =
        file->names ? source_beneath(file->names->dir, file->names->name) : NULL;
    struct cover cover = source_cover(source);

    if (cover.remake != REMAKE_CHECKOUT || !cover.has_base ||
        (cover.was.size != file->size && !source->stashed))
        return;
    uint64_t hash = hash_written(layer, file);
    if (hash && (hash == cover.base_hash || stash_mark(&cover, hash) == source->stashed))
        set_remake(layer, source, REMAKE_PLAIN);
}

int merge_base_read(const struct layer *layer, const struct source *source, struct buf *out)
{
    AUTO_BUF struct buf bytes = {0};

    if (!source || !source->cover || !source->cover->has_base)
        return -ENODATA;
    int r = read_file(layer->bases_fd, base_name(source).text, LARGEST_BASE, &bytes);
    if (r < 0 && r != -ENOENT && r != -EFBIG)
        return r;
    if (r < 0 || hash_bytes(bytes.data, bytes.length) != source->cover->base_hash)
        return -EUCLEAN;
    buf_add(out, bytes.data, bytes.length);
    return 0;
}

void merge_base_abandon(struct layer *layer, const struct cover *old)
{
    if (old->has_base)
        layer->base_bytes -= old->was.size;
}

void merge_base_drop(struct layer *layer, const struct source *source, const struct cover *old)
{
    if (old->has_base && unlinkat(layer->bases_fd, base_name(source).text, 0) == 0)
        layer->base_bytes -= old->was.size;
}

void merge_bases_find_lost(struct layer *layer, struct vec *lost)
{
    AUTO_VEC struct vec sources = {0};

    source_collect(layer->project, &sources);
    VEC_EACH (struct source *, source, &sources) {
        AUTO_BUF struct buf bytes = {0};
        int r = merge_base_read(layer, source, &bytes);
        if (r < 0 && r != -ENODATA)
            vec_push(lost, source);
    }
}

void merge_bases_tidy(struct layer *layer)
{
    AUTO_STRINGS struct vec names = {0};

    list_dir(layer->bases_fd, "", &names);
    VEC_EACH (const char *, name, &names) {
        const struct source *source = registry_find(&layer->sources, strtoull(name, NULL, 10));
        if (source && source->cover && source->cover->has_base)
            layer->base_bytes += source->cover->was.size;
        else
            unlinkat(layer->bases_fd, name, 0);
    }
}

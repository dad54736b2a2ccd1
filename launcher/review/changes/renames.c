#include "review/changes/review_passes.h"

#include "lib/alloc.h"
#include "lib/file.h"
#include "lib/hash.h"
#include "lib/path.h"
#include "review/changes/content.h"

#include <ctype.h>
#include <string.h>
#include <sys/param.h>

enum {
    HEAD_SIZE = 256 << 10, /* what is read of a file, to find those that it may be like */
    SAMPLE_LINES = 64,
    MAX_COMPARED = 400, /* of each kind, for likeness: each is tried against all the others */
    ALIKE_PERCENT = 50,
};

/* A deleted or an added file that may be one end of a rename. */
struct end {
    struct change *change;
    uint64_t size;
    uint64_t hash; /* of its head */
    /* The lowest hashes of its lines, sorted: files that share lines share as many of these. */
    uint64_t sample[SAMPLE_LINES];
    size_t sampled;
    bool is_read;
};

DEFINE_VEC(end_vec, struct end);

static bool is_unpaired(const struct change *change)
{
    return !change->origin && !change->successor;
}

/*
 * A plain deletion keeps no base. With one, the session has put another file in this one's stead,
 * and the host's edit can follow it there. Work that git lacks is not lost if it was only moved.
 */
static bool is_free_to_pair(const struct review *review, const struct change *change)
{
    AUTO_BUF struct buf base = {0};

    if (change->conflict == CONFLICT_REVERTS)
        return change->kind == CHANGE_DELETED;
    return !change->conflict ||
           (change->conflict == CONFLICT_PROJECT_CHANGED &&
            changeset_read_base(review->changeset, change->touched, &base) == 0);
}

static void find_ends(const struct review *review, enum change_kind kind, struct end_vec *ends)
{
    VEC_EACH (struct change *, change, &review->changes) {
        const struct stat *st = kind == CHANGE_ADDED ? &change->touched->now : &change->project;
        if (change->kind != kind || !S_ISREG(st->st_mode) || st->st_size == 0 ||
            change->group == GROUP_IGNORED || !is_unpaired(change) ||
            !is_free_to_pair(review, change))
            continue;
        struct end *end = xzalloc(sizeof *end);
        end->change = change;
        end->size = (uint64_t)st->st_size;
        vec_push(ends, end);
    }
}

/* A deletion leaves its bytes in the project, or the host's edit of them. */
static int open_end(struct changeset *changeset, const struct end *end)
{
    return side_open(changeset, end->change->mode ? SIDE_VIEW : SIDE_PROJECT, end->change->path);
}

static void sample_line(struct end *end, const char *start, const char *stop)
{
    while (start < stop && isspace((unsigned char)*start))
        start++;
    while (start < stop && isspace((unsigned char)stop[-1]))
        stop--;

    uint64_t hash = hash_bytes(start, (size_t)(stop - start));
    size_t at = end->sampled;
    while (at > 0 && end->sample[at - 1] > hash)
        at--;
    if (start == stop || at == SAMPLE_LINES || (at > 0 && end->sample[at - 1] == hash))
        return;
    end->sampled = MIN(end->sampled + 1, SAMPLE_LINES);
    memmove(end->sample + at + 1, end->sample + at, (end->sampled - at - 1) * sizeof hash);
    end->sample[at] = hash;
}

static void read_end(struct changeset *changeset, struct end *end)
{
    if (end->is_read)
        return;

    size_t size = MIN(end->size, HEAD_SIZE);
    AUTO_FREE char *head = xzalloc(size);
    AUTO_CLOSE int fd = open_end(changeset, end);
    ssize_t length = fd < 0 ? fd : pread_full(fd, head, size, 0);
    end->is_read = true;
    if (length <= 0)
        return;
    end->hash = hash_bytes(head, size);
    if (looks_binary(head, size))
        return;
    for (size_t at = 0; at < size;) {
        const char *stop = memchr(head + at, '\n', size - at) ?: head + size;
        sample_line(end, head + at, stop);
        at = (size_t)(stop - head) + 1;
    }
}

static void join(const struct end *old, const struct end *new)
{
    if (old->change->conflict == CONFLICT_REVERTS)
        old->change->conflict = CONFLICT_NONE;
    old->change->successor = new->change;
    new->change->origin = old->change;
    new->change->kind = CHANGE_RENAMED;
}

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

static int compare_sizes(const void *a, const void *b)
{
    const struct end *left = *(struct end *const *)a;
    const struct end *right = *(struct end *const *)b;

    return ORDER(left->change->group, right->change->group) ?: ORDER(left->size, right->size);
}

static int compare_heads(const void *a, const void *b)
{
    return compare_sizes(a, b)
               ?: ORDER((*(struct end *const *)a)->hash, (*(struct end *const *)b)->hash);
}

static int compare_names(const void *a, const void *b)
{
    return compare_heads(a, b)
               ?: strcmp(path_basename((*(struct end *const *)a)->change->path),
                         path_basename((*(struct end *const *)b)->change->path));
}

/* So that equal files in a copied folder pair up in the same order. */
static int compare_paths(const void *a, const void *b)
{
    return compare_names(a, b)
               ?: strcmp((*(struct end *const *)a)->change->path,
                         (*(struct end *const *)b)->change->path);
}

/* Appends and reads those of `ends` that are as big as one of `others`, sorted by size. */
static void keep_same_size(struct changeset *changeset, const struct end_vec *ends,
                           const struct end_vec *others, struct end_vec *kept)
{
    VEC_EACH (struct end *, end, ends) {
        if (vec_search(others, &end, compare_sizes)) {
            read_end(changeset, end);
            vec_push(kept, end);
        }
    }
    vec_sort(kept, compare_paths);
}

static bool are_equal(struct changeset *changeset, const struct end *old, const struct end *new)
{
    AUTO_CLOSE int old_fd = open_end(changeset, old);
    AUTO_CLOSE int new_fd = open_end(changeset, new);

    return old_fd >= 0 && new_fd >= 0 && same_contents(old_fd, new_fd) > 0;
}

/* Walks both sorted lists in step, and tries the ends that `compare` cannot tell apart. */
static void join_in_order(struct changeset *changeset, const struct end_vec *olds,
                          const struct end_vec *news, int (*compare)(const void *, const void *))
{
    for (size_t i = 0, j = 0; i < olds->count && j < news->count;) {
        const struct end *old = olds->items[i];
        const struct end *new = news->items[j];
        int order = !is_unpaired(old->change)   ? -1
                    : !is_unpaired(new->change) ? 1
                                                : compare(&old, &new);
        if (order == 0 && are_equal(changeset, old, new))
            join(old, new);
        i += order <= 0;
        j += order >= 0;
    }
}

static void join_equal(struct changeset *changeset, struct end_vec *deleted, struct end_vec *added)
{
    AUTO_VEC struct end_vec olds = {0};
    AUTO_VEC struct end_vec news = {0};

    vec_sort(deleted, compare_sizes);
    vec_sort(added, compare_sizes);
    keep_same_size(changeset, deleted, added, &olds);
    keep_same_size(changeset, added, deleted, &news);
    join_in_order(changeset, &olds, &news, compare_names);
    join_in_order(changeset, &olds, &news, compare_heads);
}

/* The share of their lines that both have, judged by the lowest hashes of all. */
static size_t percent_alike(const struct end *a, const struct end *b)
{
    size_t shared = 0;
    size_t seen = 0;

    for (size_t i = 0, j = 0; seen < SAMPLE_LINES && (i < a->sampled || j < b->sampled); seen++) {
        int order = i == a->sampled ? 1 : j == b->sampled ? -1 : ORDER(a->sample[i], b->sample[j]);
        shared += order == 0;
        i += order <= 0;
        j += order >= 0;
    }
    return seen > 0 ? shared * 100 / seen : 0;
}

/* The one of `others` that is most like `end`, or NULL if none is like it. */
static struct end *most_alike(struct changeset *changeset, struct end *end,
                              const struct end_vec *others)
{
    struct end *best = NULL;
    size_t best_percent = ALIKE_PERCENT - 1;

    VEC_EACH (struct end *, other, others) {
        if (!is_unpaired(other->change) || other->change->group != end->change->group ||
            MIN(end->size, other->size) < MAX(end->size, other->size) / 3)
            continue;
        read_end(changeset, end);
        read_end(changeset, other);
        size_t percent = percent_alike(end, other);
        if (percent > best_percent) {
            best = other;
            best_percent = percent;
        }
    }
    return best;
}

static void keep_unpaired(const struct end_vec *ends, struct end_vec *kept)
{
    VEC_EACH (struct end *, end, ends) {
        const struct change *change = end->change;
        /* A file that the session never read cannot have become another by an edit. */
        if (is_unpaired(change) && (change->conflict != CONFLICT_REVERTS || change->base_was_seen))
            vec_push(kept, end);
    }
}

static void join_alike(struct changeset *changeset, const struct end_vec *deleted,
                       const struct end_vec *added)
{
    AUTO_VEC struct end_vec olds = {0};
    AUTO_VEC struct end_vec news = {0};

    keep_unpaired(deleted, &olds);
    keep_unpaired(added, &news);
    if (olds.count > MAX_COMPARED || news.count > MAX_COMPARED)
        return;
    VEC_EACH (struct end *, old, &olds) {
        struct end *match = most_alike(changeset, old, &news);
        if (match && most_alike(changeset, match, &olds) == old)
            join(old, match);
    }
}

void renames_find(struct review *review)
{
    AUTO_OWNED struct end_vec deleted = {0};
    AUTO_OWNED struct end_vec added = {0};

    find_ends(review, CHANGE_DELETED, &deleted);
    if (deleted.count > 0)
        find_ends(review, CHANGE_ADDED, &added);
    if (added.count == 0)
        return;
    join_equal(review->changeset, &deleted, &added);
    join_alike(review->changeset, &deleted, &added);
}

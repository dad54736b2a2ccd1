/*
 * Finds the renames that the session's journal does not know of: a file that was copied and then
 * deleted, or moved and then saved by rename, as sed -i and many editors do. Only contents can
 * tell.
 */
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
    HEAD_SIZE = 256 << 10, /* what is read of a file, to find similar ones */
    SAMPLE_LINES = 64,
    MAX_COMPARED = 400, /* deleted or added files, since each is compared with all the others */
    MIN_SIMILAR_PERCENT = 50,
};

/* A deleted or an added file that may be one end of a rename. */
struct rename_candidate {
    struct change *change;
    uint64_t size;
    uint64_t hash; /* of its head */
    /* The lowest hashes of its lines, sorted: files that share lines share as many of these. */
    uint64_t sample[SAMPLE_LINES];
    size_t sampled;
    bool is_read;
};

DEFINE_VEC(rename_candidate_vec, struct rename_candidate);

static bool is_unpaired(const struct change *change)
{
    return !change->origin && !change->successor;
}

/*
 * A plain deletion keeps no base. If there is one, the session has put another file in this one's
 * place, and the user's edit can follow it there. Work that git lacks is not lost if it was only
 * moved.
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

static void find_ends(const struct review *review, enum change_kind kind,
                      struct rename_candidate_vec *ends)
{
    VEC_EACH (struct change *, change, &review->changes) {
        const struct stat *st = kind == CHANGE_ADDED ? &change->touched->now : &change->project;
        if (change->kind != kind || !S_ISREG(st->st_mode) || st->st_size == 0 ||
            change->group == GROUP_IGNORED || !is_unpaired(change) ||
            !is_free_to_pair(review, change))
            continue;
        vec_push(ends, NEW(struct rename_candidate, change, .size = (uint64_t)st->st_size));
    }
}

/* The bytes of a deleted file, or the user's edit of them, are still in the project. */
static int open_end(struct changeset *changeset, const struct rename_candidate *end)
{
    return side_open(changeset, end->change->mode ? SIDE_VIEW : SIDE_PROJECT, end->change->path);
}

static void sample_line(struct rename_candidate *end, const char *start, const char *stop)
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

static void read_end(struct changeset *changeset, struct rename_candidate *end)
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

static void pair(const struct rename_candidate *old, const struct rename_candidate *new)
{
    if (old->change->conflict == CONFLICT_REVERTS)
        old->change->conflict = CONFLICT_NONE;
    old->change->successor = new->change;
    new->change->origin = old->change;
    new->change->kind = CHANGE_RENAMED;
}

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

static const struct rename_candidate *end_at(const void *item)
{
    return *(struct rename_candidate *const *)item;
}

static int compare_sizes(const void *a, const void *b)
{
    return ORDER(end_at(a)->change->group, end_at(b)->change->group)
               ?: ORDER(end_at(a)->size, end_at(b)->size);
}

static int compare_heads(const void *a, const void *b)
{
    return compare_sizes(a, b) ?: ORDER(end_at(a)->hash, end_at(b)->hash);
}

static int compare_names(const void *a, const void *b)
{
    return compare_heads(a, b)
               ?: strcmp(path_basename(end_at(a)->change->path),
                         path_basename(end_at(b)->change->path));
}

/* The paths break ties, so that equal files in a copied directory pair up in the same order. */
static int compare_paths(const void *a, const void *b)
{
    return compare_names(a, b) ?: strcmp(end_at(a)->change->path, end_at(b)->change->path);
}

/* Appends and reads those of `ends` that are as big as one of `others`, sorted by size. */
static void list_same_size(struct changeset *changeset, const struct rename_candidate_vec *ends,
                           const struct rename_candidate_vec *others,
                           struct rename_candidate_vec *out)
{
    VEC_EACH (struct rename_candidate *, end, ends) {
        if (vec_search(others, &end, compare_sizes)) {
            read_end(changeset, end);
            vec_push(out, end);
        }
    }
    vec_sort(out, compare_paths);
}

static bool are_equal(struct changeset *changeset, const struct rename_candidate *old,
                      const struct rename_candidate *new)
{
    AUTO_CLOSE int old_fd = open_end(changeset, old);
    AUTO_CLOSE int new_fd = open_end(changeset, new);

    return old_fd >= 0 && new_fd >= 0 && same_contents(old_fd, new_fd) > 0;
}

/* Walks both sorted lists in step, and tries the ends that `compare` cannot tell apart. */
static void pair_in_order(struct changeset *changeset, const struct rename_candidate_vec *olds,
                          const struct rename_candidate_vec *news,
                          int (*compare)(const void *, const void *))
{
    for (size_t i = 0, j = 0; i < olds->count && j < news->count;) {
        const struct rename_candidate *old = olds->items[i];
        const struct rename_candidate *new = news->items[j];
        int order = !is_unpaired(old->change)   ? -1
                    : !is_unpaired(new->change) ? 1
                                                : compare(&old, &new);
        if (order == 0 && are_equal(changeset, old, new))
            pair(old, new);
        i += order <= 0;
        j += order >= 0;
    }
}

static void pair_equal(struct changeset *changeset, struct rename_candidate_vec *deleted,
                       struct rename_candidate_vec *added)
{
    AUTO_VEC struct rename_candidate_vec olds = {0};
    AUTO_VEC struct rename_candidate_vec news = {0};

    vec_sort(deleted, compare_sizes);
    vec_sort(added, compare_sizes);
    list_same_size(changeset, deleted, added, &olds);
    list_same_size(changeset, added, deleted, &news);
    pair_in_order(changeset, &olds, &news, compare_names);
    pair_in_order(changeset, &olds, &news, compare_heads);
}

/* Estimates the share of their lines that two files have in common, from their samples. */
static size_t percent_similar(const struct rename_candidate *a, const struct rename_candidate *b)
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

/* Returns the one of `others` that is most similar to `end`, or NULL if none is similar. */
static struct rename_candidate *find_most_similar(struct changeset *changeset,
                                                  struct rename_candidate *end,
                                                  const struct rename_candidate_vec *others)
{
    struct rename_candidate *best = NULL;
    size_t best_percent = MIN_SIMILAR_PERCENT - 1;

    VEC_EACH (struct rename_candidate *, other, others) {
        if (!is_unpaired(other->change) || other->change->group != end->change->group ||
            MIN(end->size, other->size) < MAX(end->size, other->size) / 3)
            continue;
        read_end(changeset, end);
        read_end(changeset, other);
        size_t percent = percent_similar(end, other);
        if (percent > best_percent) {
            best = other;
            best_percent = percent;
        }
    }
    return best;
}

static void list_unpaired(const struct rename_candidate_vec *ends, struct rename_candidate_vec *out)
{
    VEC_EACH (struct rename_candidate *, end, ends) {
        const struct change *change = end->change;
        /* A file that the session never read cannot have become another by an edit. */
        if (is_unpaired(change) && (change->conflict != CONFLICT_REVERTS || change->base_was_seen))
            vec_push(out, end);
    }
}

static void pair_similar(struct changeset *changeset, const struct rename_candidate_vec *deleted,
                         const struct rename_candidate_vec *added)
{
    AUTO_VEC struct rename_candidate_vec olds = {0};
    AUTO_VEC struct rename_candidate_vec news = {0};

    list_unpaired(deleted, &olds);
    list_unpaired(added, &news);
    if (olds.count > MAX_COMPARED || news.count > MAX_COMPARED)
        return;
    VEC_EACH (struct rename_candidate *, old, &olds) {
        struct rename_candidate *match = find_most_similar(changeset, old, &news);
        if (match && find_most_similar(changeset, match, &olds) == old)
            pair(old, match);
    }
}

void renames_find(struct review *review)
{
    AUTO_OWNED struct rename_candidate_vec deleted = {0};
    AUTO_OWNED struct rename_candidate_vec added = {0};

    find_ends(review, CHANGE_DELETED, &deleted);
    if (deleted.count > 0)
        find_ends(review, CHANGE_ADDED, &added);
    if (added.count == 0)
        return;
    pair_equal(review->changeset, &deleted, &added);
    pair_similar(review->changeset, &deleted, &added);
}

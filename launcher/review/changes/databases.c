
#include "lib/alloc.h"
#include "overlay/sqlite_files.h"
#include "review/changes/content.h"
#include "review/changes/review_passes.h"

#include <fcntl.h>
#include <string.h>

enum {
    SMALLEST_PAGE = 512,
    MEMBERS = 1 + SIDE_FILES,
};

/* The database comes first, and then its side files. */
struct members {
    char *paths[MEMBERS];
};

static void members_clear(struct members *members)
{
    for (size_t i = 0; i < MEMBERS; i++)
        free(members->paths[i]);
}

static bool has_database(struct changeset *changeset, enum side side, const char *path)
{
    AUTO_CLOSE int fd = side_open(changeset, side, path);

    return is_database(fd);
}

static bool may_be_database(mode_t mode, uint64_t size)
{
    return S_ISREG(mode) && size > 0 && size % SMALLEST_PAGE == 0;
}

/* Appends the paths of the databases that have a change. */
static void find_databases(const struct review *review, struct strvec *paths)
{
    VEC_EACH (const struct change *, change, &review->changes) {
        enum side_file which;
        AUTO_FREE char *owner = side_file_owner(change->path, &which);
        const char *path = owner ?: change->path;
        if (!owner && !may_be_database(change->mode, (uint64_t)change->touched->now.st_size) &&
            !may_be_database(change->project.st_mode, (uint64_t)change->project.st_size))
            continue;
        if (has_database(review->changeset, SIDE_VIEW, path) ||
            has_database(review->changeset, SIDE_PROJECT, path))
            vec_push(paths, xstrdup(path));
    }
    strvec_sort_unique(paths);
}

/* A program that only reads a database still writes its index, and removes an empty log. */
static bool holds_data(const struct change *change, size_t member)
{
    return change && member != 1 + SIDE_FILE_SHM &&
           (member == 0 || change->touched->base.size > 0 || change->touched->now.st_size > 0);
}

static bool host_has_moved_on(struct review *review, const char *path, size_t member)
{
    const struct change *change = change_find(&review->changes, path);

    /* Without a touched path the view shows the host's database, but the host's side file it may
     * not. */
    if (!changeset_find(review->changeset, path))
        return member > 0 && side_mode(review->changeset, SIDE_PROJECT, path);
    if (member == 1 + SIDE_FILE_SHM)
        return false;
    return change ? change->conflict : change_find(&review->rewritten_same, path) != NULL;
}

/* Whoever has it open would go on with the old file, and write a log for that. */
static bool is_open_on_host(struct changeset *changeset, const char *path)
{
    AUTO_CLOSE int fd = side_open(changeset, SIDE_PROJECT, path);
    struct flock whole = {.l_type = F_WRLCK};

    return fd >= 0 && fcntl(fd, F_OFD_GETLK, &whole) == 0 && whole.l_type != F_UNLCK;
}

static bool is_changed(const struct review *review, const struct members *members,
                       struct change_vec *found)
{
    bool has_data = false;

    for (size_t i = 0; i < MEMBERS; i++) {
        struct change *change = change_find(&review->changes, members->paths[i]);
        has_data |= holds_data(change, i);
        if (change)
            vec_push(found, change);
    }
    return has_data;
}

/* No strategy helps with the other conflicts, so those stay. */
static bool is_about_versions(enum conflict conflict)
{
    return !conflict || conflict == CONFLICT_PROJECT_CHANGED ||
           conflict == CONFLICT_PROJECT_ADDED || conflict == CONFLICT_PROJECT_DELETED;
}

static void join(struct review *review, const struct members *members)
{
    bool is_contested = is_open_on_host(review->changeset, members->paths[0]);
    struct change *first = NULL;

    for (size_t i = 0; i < MEMBERS; i++)
        is_contested |= host_has_moved_on(review, members->paths[i], i);
    for (size_t i = 0; i < MEMBERS; i++) {
        struct change *change = change_find(&review->changes, members->paths[i])
                                    ?: change_force(review, members->paths[i], i > 0);
        if (!change)
            continue;
        first = first ?: change;
        change->database = first;
        if (is_contested && is_about_versions(change->conflict))
            change->conflict = CONFLICT_DATABASE;
    }
}

void databases_join(struct review *review)
{
    AUTO_OWNED struct strvec paths = {0};
    AUTO_VEC struct change_vec moot = {0};

    find_databases(review, &paths);
    VEC_EACH (const char *, path, &paths) {
        AUTO(members_clear) struct members members = {{xstrdup(path)}};
        AUTO_VEC struct change_vec found = {0};
        for (enum side_file which = 0; which < SIDE_FILES; which++)
            members.paths[1 + which] = side_file_name(path, which);
        if (is_changed(review, &members, &found)) {
            join(review, &members);
            continue;
        }
        VEC_EACH (struct change *, change, &found) {
            if (!change->origin && !change->successor)
                vec_push(&moot, change);
        }
    }
    changes_drop_unchanged(review, &moot);
}

void databases_share_group(struct review *review)
{
    VEC_EACH (struct change *, change, &review->changes) {
        if (!change->database || change->group == GROUP_SENSITIVE)
            continue;
        change->group = change->database->group;
        change->ignored_top = change->database->ignored_top;
        if (change->ignored_top == strlen(change->database->path))
            change->ignored_top = strlen(change->path);
    }
}

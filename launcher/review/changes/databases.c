/*
 * An SQLite database and its side files (overlay/sqlite_files.h) are one change: they have one
 * group, are merged together, and are in conflict together. A merge writes all of them as the view
 * has them.
 */
#include "lib/alloc.h"
#include "overlay/sqlite_files.h"
#include "review/changes/content.h"
#include "review/changes/review_passes.h"

#include <fcntl.h>
#include <string.h>

enum {
    SMALLEST_PAGE = 512
};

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

/* A program that only reads a database still writes its -shm file, and removes an empty log. */
static bool holds_data(const struct change *change, size_t index)
{
    return change && index != 1 + SIDE_FILE_SHM &&
           (index == 0 || change->touched->base.size > 0 || change->touched->now.st_size > 0);
}

static bool project_has_changed(struct review *review, const char *path, size_t index)
{
    const struct change *change = change_find(&review->changes, path);

    /* At an untouched path the view shows the project's database, but perhaps not its side file. */
    if (!changeset_find(review->changeset, path))
        return index > 0 && side_mode(review->changeset, SIDE_PROJECT, path);
    if (index == 1 + SIDE_FILE_SHM)
        return false;
    return change ? change->conflict : change_find(&review->rewritten_same, path) != NULL;
}

/* Whoever has the database open would go on with the old file, and write a log for that. */
static bool is_open_in_project(struct changeset *changeset, const char *path)
{
    AUTO_CLOSE int fd = side_open(changeset, SIDE_PROJECT, path);
    struct flock whole = {.l_type = F_WRLCK};

    return fd >= 0 && fcntl(fd, F_OFD_GETLK, &whole) == 0 && whole.l_type != F_UNLCK;
}

/* Whether CONFLICT_DATABASE may replace a conflict. No strategy resolves the others. */
static bool is_about_versions(enum conflict conflict)
{
    return !conflict || conflict == CONFLICT_PROJECT_CHANGED ||
           conflict == CONFLICT_PROJECT_ADDED || conflict == CONFLICT_PROJECT_DELETED;
}

/* `files` has the path of the database, and then those of its side files. */
static void join_files(struct review *review, const struct strvec *files)
{
    bool conflicts = is_open_in_project(review->changeset, files->items[0]);
    struct change *first = NULL;

    VEC_EACH (const char *, path, files)
        conflicts |= project_has_changed(review, path, path_at);
    VEC_EACH (const char *, path, files) {
        struct change *change =
            change_find(&review->changes, path) ?: change_force(review, path, path_at > 0);
        if (!change)
            continue;
        first = first ?: change;
        change->database = first;
        if (conflicts && is_about_versions(change->conflict))
            change->conflict = CONFLICT_DATABASE;
    }
}

void databases_join(struct review *review)
{
    AUTO_OWNED struct strvec paths = {0};
    AUTO_VEC struct change_vec unchanged = {0};

    find_databases(review, &paths);
    VEC_EACH (const char *, path, &paths) {
        AUTO_OWNED struct strvec files = {0};
        bool has_data = false;
        vec_push(&files, xstrdup(path));
        for (enum side_file which = 0; which < SIDE_FILES; which++)
            vec_push(&files, side_file_name(path, which));
        VEC_EACH (const char *, file, &files)
            has_data |= holds_data(change_find(&review->changes, file), file_at);
        if (has_data) {
            join_files(review, &files);
            continue;
        }
        VEC_EACH (const char *, file, &files) {
            struct change *change = change_find(&review->changes, file);
            if (change && !change->origin && !change->successor)
                vec_push(&unchanged, change);
        }
    }
    changes_drop_unchanged(review, &unchanged);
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

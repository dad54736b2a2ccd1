#include "review/changes/sensitive/symlink_scan.h"
#include "review/changes/vcs/unsaved_work.h"

#include "git/index.h"
#include "lib/alloc.h"
#include "lib/file.h"
#include "lib/hash.h"
#include "lib/path.h"
#include "review/changes/content.h"

#include <dirent.h>
#include <fcntl.h>
#include <string.h>

enum {
    MAX_FAR_DIRS = 300,
    MAX_FAR_NAMES = 10000,
    MAX_NEAR_NAMES = 10000, /* of each directory */
};

struct near_dir {
    struct table_link link;
    char *path;
};

/* What listing has found besides symlinks, and how much more it may read. */
struct scan_listing {
    struct strvec dirs;
    size_t names_left;
    bool has_git;
};

static void listing_clear(struct scan_listing *listing)
{
    vec_free_items(&listing->dirs);
}

static struct changeset *changeset_of(const struct symlink_scan *scan)
{
    return scan->sensitive->review->changeset;
}

static void add_entry(struct symlink_scan *scan, const char *dir, const char *name, mode_t type,
                      struct scan_listing *listing)
{
    listing->has_git |= strcmp(name, ".git") == 0;
    if (S_ISREG(type) || strcmp(name, ".") == 0 || strcmp(name, "..") == 0 ||
        strcmp(name, ".git") == 0)
        return;

    AUTO_FREE char *path = path_join(dir, name);
    type = type ?: side_mode(changeset_of(scan), SIDE_PROJECT, path);
    if (S_ISLNK(type))
        vec_push(&scan->links, TAKE_PTR(path));
    else if (S_ISDIR(type))
        vec_push(&listing->dirs, TAKE_PTR(path));
}

/* Unlike list_dir(), this uses the types that come with the names, which saves a stat for each. */
static void list(struct symlink_scan *scan, const char *dir, struct scan_listing *listing)
{
    AUTO_CLOSE int fd =
        open_beneath(changeset_of(scan)->project_fd, dir, O_RDONLY | O_DIRECTORY, 0);
    DIR *stream = fd < 0 ? NULL : fdopendir(fd);

    if (!stream)
        return;
    take_fd(&fd);
    for (const struct dirent *entry; listing->names_left > 0 && (entry = readdir(stream));) {
        add_entry(scan, dir, entry->d_name, DTTOIF(entry->d_type), listing);
        listing->names_left--;
    }
    closedir(stream);
}

/* In a directory that is too big to list, looks up the names that the patterns spell out. */
static void look_up_pattern_names(struct symlink_scan *scan, const char *dir,
                                  struct scan_listing *listing)
{
    VEC_EACH (const char *, line, &scan->sensitive->lines) {
        AUTO_OWNED struct strvec names = {0};
        path_split(line, &names);
        VEC_EACH (const char *, name, &names)
            add_entry(scan, dir, name, 0, listing);
    }
}

static bool holds_dependencies(const struct symlink_scan *scan, const char *dir)
{
    AUTO_FREE char *inside = xasprintf("%s/", dir);

    return sensitive_in_dependencies(scan->sensitive, inside);
}

static bool is_worth_listing(struct symlink_scan *scan, const char *dir)
{
    return !*dir ||
           (!holds_dependencies(scan, dir) && (sensitive_has_name(scan->sensitive, dir, true) ||
                                               ignore_match(&scan->ignore, dir, true) == 0));
}

static bool is_near(const struct symlink_scan *scan, const char *dir)
{
    TABLE_MATCHES (link, &scan->near_by_path, hash_string(dir)) {
        if (strcmp(CONTAINER_OF(link, struct near_dir, link)->path, dir) == 0)
            return true;
    }
    return false;
}

/* Returns false if the directory was listed as near already. */
static bool add_near(struct symlink_scan *scan, const char *dir)
{
    if (is_near(scan, dir))
        return false;

    struct near_dir *near = xzalloc(sizeof *near);
    near->path = xstrdup(dir);
    table_add(&scan->near_by_path, &near->link, hash_string(dir));
    vec_push(&scan->near, near);
    return true;
}

static void add_dirs_above_changes(struct symlink_scan *scan)
{
    VEC_EACH (const struct change *, change, &scan->sensitive->review->changes) {
        AUTO_FREE char *dir = path_dirname(change->path);
        while (add_near(scan, dir))
            *(strrchr(dir, '/') ?: dir) = '\0';
    }
}

struct tracked_links {
    const char *top;
    const char *project;
    struct strvec *links;
};

static void add_if_link(const struct index_entry *entry, void *context)
{
    const struct tracked_links *scan = context;
    AUTO_FREE char *full = S_ISLNK(entry->mode) ? path_join(scan->top, entry->path) : NULL;
    const char *path = full ? path_beneath(full, scan->project) : NULL;

    if (path)
        vec_push(scan->links, xstrdup(path));
}

void symlinks_list_tracked(const char *top, const char *project, struct strvec *links)
{
    index_each_tracked(top, add_if_link, &(struct tracked_links){top, project, links});
}

static void add_tracked(struct symlink_scan *scan, const struct strvec *links)
{
    VEC_EACH (const char *, path, links) {
        if (sensitive_at_or_beneath(scan->sensitive, path) &&
            !sensitive_in_dependencies(scan->sensitive, path))
            vec_push(&scan->links, xstrdup(path));
    }
}

/* Each repository costs processes, so those in which nothing has changed are passed over. */
static void add_if_repository(struct symlink_scan *scan, const char *dir)
{
    const struct review *review = scan->sensitive->review;
    AUTO_FREE char *dot_git = path_join(dir, ".git");
    AUTO_OWNED struct strvec links = {0};

    if (!*dir || !change_any_within(&review->changes, dir) ||
        !side_mode(review->changeset, SIDE_PROJECT, dot_git))
        return;
    char *top = path_join(review->session->project, dir);
    vec_push(&scan->repositories, top);
    symlinks_list_tracked(top, review->session->project, &links);
    add_tracked(scan, &links);
}

static void list_near(struct symlink_scan *scan, const char *dir)
{
    AUTO(listing_clear) struct scan_listing listing = {.names_left = MAX_NEAR_NAMES};

    add_if_repository(scan, dir);
    list(scan, dir, &listing);
    if (listing.names_left == 0)
        look_up_pattern_names(scan, dir, &listing);
    VEC_EACH (const char *, inner, &listing.dirs) {
        if (sensitive_at_or_beneath(scan->sensitive, inner))
            add_near(scan, inner);
        else if (!is_near(scan, inner))
            vec_push(&scan->far, xstrdup(inner));
    }
}

/* Goes a level at a time, so that one big branch does not use up the limit. */
static void list_far(struct symlink_scan *scan)
{
    struct scan_listing listing = {.dirs = scan->far, .names_left = MAX_FAR_NAMES};
    size_t dirs_left = MAX_FAR_DIRS;

    for (size_t i = 0; i < listing.dirs.count && dirs_left > 0 && listing.names_left > 0; i++) {
        if (is_worth_listing(scan, listing.dirs.items[i]))
            list(scan, listing.dirs.items[i], &listing);
        dirs_left--;
    }
    scan->far = listing.dirs;
}

static void list_everywhere(struct symlink_scan *scan)
{
    AUTO(listing_clear) struct scan_listing listing = {.names_left = SIZE_MAX};

    vec_push(&listing.dirs, xstrdup(""));
    for (char *dir; (dir = vec_pop(&listing.dirs)); free(dir)) {
        listing.has_git = false;
        if (!holds_dependencies(scan, dir))
            list(scan, dir, &listing);
        if (listing.has_git && *dir)
            vec_push(&scan->repositories,
                     path_join(scan->sensitive->review->session->project, dir));
    }
}

void symlink_scan_run(struct symlink_scan *scan, const struct sensitive *sensitive,
                      const struct repository *repository, const struct strvec *tracked_links)
{
    *scan = (struct symlink_scan){.sensitive = sensitive};
    if (sensitive->review->is_thorough) {
        list_everywhere(scan);
        add_tracked(scan, tracked_links);
        return;
    }
    ignore_start(&scan->ignore, side_read_project, changeset_of(scan), repository);
    add_dirs_above_changes(scan);
    VEC_EACH (const struct near_dir *, dir, &scan->near) {
        if (is_worth_listing(scan, dir->path))
            list_near(scan, dir->path);
    }
    add_tracked(scan, tracked_links);
    list_far(scan);
}

void symlink_scan_extend(struct symlink_scan *scan, const char *path)
{
    AUTO(listing_clear) struct scan_listing listing = {.names_left = SIZE_MAX};

    /* If the project itself is sensitive, there is nothing left to find out. */
    if (!*path || after_store(path))
        return;
    vec_push(&listing.dirs, xstrdup(path));
    VEC_EACH (const char *, dir, &listing.dirs) {
        if (!holds_dependencies(scan, dir))
            list(scan, dir, &listing);
    }
}

void symlink_scan_clear(struct symlink_scan *scan)
{
    VEC_EACH (struct near_dir *, dir, &scan->near)
        free(dir->path);
    vec_free_items(&scan->near);
    vec_free_items(&scan->far);
    vec_free_items(&scan->links);
    vec_free_items(&scan->repositories);
    table_clear(&scan->near_by_path);
    ignore_clear(&scan->ignore);
}

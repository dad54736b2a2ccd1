#include "review/changes/sensitive/symlink_scan.h"
#include "review/changes/vcs/unsaved_work.h"

#include "git/index.h"
#include "lib/alloc.h"
#include "lib/file.h"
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

/* Returns false if the directory was listed as near already. */
static bool add_near(struct symlink_scan *scan, const char *dir)
{
    return !strmap_find(&scan->near, dir) && strmap_add(&scan->near, dir);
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

static void list_near(struct symlink_scan *scan, const char *dir, struct strvec *far)
{
    AUTO(listing_clear) struct scan_listing listing = {.names_left = MAX_NEAR_NAMES};

    add_if_repository(scan, dir);
    list(scan, dir, &listing);
    /*
     * In a directory that is too big to list, the names that the patterns spell out are looked up.
     */
    AUTO_OWNED struct strvec names = {0};
    for (size_t i = 0; listing.names_left == 0 && i < scan->sensitive->lines.count; i++)
        path_split(scan->sensitive->lines.items[i], &names);
    VEC_EACH (const char *, name, &names)
        add_entry(scan, dir, name, 0, &listing);
    VEC_EACH (const char *, inner, &listing.dirs) {
        if (sensitive_at_or_beneath(scan->sensitive, inner))
            add_near(scan, inner);
        else if (!strmap_find(&scan->near, inner))
            vec_push(far, xstrdup(inner));
    }
}

/* Lists all beneath `top` but dependency directories. */
static void list_tree(struct symlink_scan *scan, const char *top)
{
    AUTO(listing_clear) struct scan_listing listing = {.names_left = SIZE_MAX};

    vec_push(&listing.dirs, xstrdup(top));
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
    add_tracked(scan, tracked_links);
    if (sensitive->review->is_thorough) {
        list_tree(scan, "");
        return;
    }
    ignore_start(&scan->ignore, side_read_project, changeset_of(scan), repository);
    VEC_EACH (const struct change *, change, &sensitive->review->changes) {
        AUTO_FREE char *dir = path_dirname(change_project_path(change));
        while (add_near(scan, dir))
            path_pop(dir);
    }
    AUTO(listing_clear) struct scan_listing far = {.names_left = MAX_FAR_NAMES};
    VEC_EACH (const struct strmap_entry *, dir, &scan->near.entries) {
        if (is_worth_listing(scan, dir->key))
            list_near(scan, dir->key, &far.dirs);
    }
    /* This goes a level at a time, so that one big branch does not use up the limit. */
    for (size_t i = 0; i < far.dirs.count && i < MAX_FAR_DIRS && far.names_left > 0; i++) {
        if (is_worth_listing(scan, far.dirs.items[i]))
            list(scan, far.dirs.items[i], &far);
    }
}

void symlink_scan_extend(struct symlink_scan *scan, const char *path)
{
    /* If the project itself is sensitive, there is nothing left to find out. */
    if (*path && !after_store(path))
        list_tree(scan, path);
}

void symlink_scan_clear(struct symlink_scan *scan)
{
    strmap_clear(&scan->near);
    vec_free_items(&scan->links);
    vec_free_items(&scan->repositories);
    ignore_clear(&scan->ignore);
}

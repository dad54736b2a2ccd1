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
    FAR_FOLDERS = 300,
    FAR_NAMES = 10000,
    NEAR_NAMES = 10000, /* of each folder */
};

struct seen_dir {
    struct table_link link;
    char *path;
};

/* What listing has found besides symlinks, and how much more it may read. */
struct contents {
    struct strvec dirs;
    size_t names_left;
    bool has_git;
};

static void contents_clear(struct contents *contents)
{
    vec_free_items(&contents->dirs);
}

static struct changeset *changeset_of(const struct symlink_scan *search)
{
    return search->sensitive->review->changeset;
}

static void sort_entry(struct symlink_scan *search, const char *dir, const char *name, mode_t type,
                       struct contents *contents)
{
    contents->has_git |= strcmp(name, ".git") == 0;
    if (S_ISREG(type) || strcmp(name, ".") == 0 || strcmp(name, "..") == 0 ||
        strcmp(name, ".git") == 0)
        return;

    AUTO_FREE char *path = path_join(dir, name);
    type = type ?: side_mode(changeset_of(search), SIDE_PROJECT, path);
    if (S_ISLNK(type))
        vec_push(&search->links, TAKE_PTR(path));
    else if (S_ISDIR(type))
        vec_push(&contents->dirs, TAKE_PTR(path));
}

/* Not list_dir(): the types that come with the names save a call for each file. */
static void list(struct symlink_scan *search, const char *dir, struct contents *contents)
{
    AUTO_CLOSE int fd =
        open_beneath(changeset_of(search)->project_fd, dir, O_RDONLY | O_DIRECTORY, 0);
    DIR *stream = fd < 0 ? NULL : fdopendir(fd);

    if (!stream)
        return;
    take_fd(&fd);
    for (const struct dirent *entry; contents->names_left > 0 && (entry = readdir(stream));) {
        sort_entry(search, dir, entry->d_name, DTTOIF(entry->d_type), contents);
        contents->names_left--;
    }
    closedir(stream);
}

/* In a folder that is too big to list, the names that the patterns spell out are looked up. */
static void probe(struct symlink_scan *search, const char *dir, struct contents *contents)
{
    VEC_EACH (const char *, line, &search->sensitive->lines) {
        AUTO_OWNED struct strvec names = {0};
        path_split(line, &names);
        VEC_EACH (const char *, name, &names)
            sort_entry(search, dir, name, 0, contents);
    }
}

static bool holds_dependencies(const struct symlink_scan *search, const char *dir)
{
    AUTO_FREE char *inside = xasprintf("%s/", dir);

    return sensitive_in_dependencies(search->sensitive, inside);
}

static bool is_worth_listing(struct symlink_scan *search, const char *dir)
{
    return !*dir ||
           (!holds_dependencies(search, dir) && (sensitive_has_name(search->sensitive, dir, true) ||
                                                 ignore_match(&search->ignore, dir, true) == 0));
}

static bool was_seen(const struct symlink_scan *search, const char *dir)
{
    TABLE_MATCHES (link, &search->seen, hash_string(dir)) {
        if (strcmp(CONTAINER_OF(link, struct seen_dir, link)->path, dir) == 0)
            return true;
    }
    return false;
}

/* False if it was there already. */
static bool add_near(struct symlink_scan *search, const char *dir)
{
    if (was_seen(search, dir))
        return false;

    struct seen_dir *seen = xzalloc(sizeof *seen);
    seen->path = xstrdup(dir);
    table_add(&search->seen, &seen->link, hash_string(dir));
    vec_push(&search->near, seen);
    return true;
}

static void add_dirs_above_changes(struct symlink_scan *search)
{
    VEC_EACH (const struct change *, change, &search->sensitive->review->changes) {
        AUTO_FREE char *dir = path_dirname(change->path);
        while (add_near(search, dir))
            *(strrchr(dir, '/') ?: dir) = '\0';
    }
}

struct tracked_search {
    const char *top;
    const char *project;
    struct strvec *links;
};

static void add_if_link(const struct index_entry *entry, void *context)
{
    const struct tracked_search *search = context;
    AUTO_FREE char *full = S_ISLNK(entry->mode) ? path_join(search->top, entry->path) : NULL;
    const char *path = full ? path_beneath(full, search->project) : NULL;

    if (path)
        vec_push(search->links, xstrdup(path));
}

void symlinks_list_tracked(const char *top, const char *project, struct strvec *links)
{
    index_each_tracked(top, add_if_link, &(struct tracked_search){top, project, links});
}

static void add_tracked(struct symlink_scan *search, const struct strvec *links)
{
    VEC_EACH (const char *, path, links) {
        if (sensitive_is_on_the_way(search->sensitive, path) &&
            !sensitive_in_dependencies(search->sensitive, path))
            vec_push(&search->links, xstrdup(path));
    }
}

/* Each repository costs processes, so those in which nothing has changed are passed over. */
static void add_if_repository(struct symlink_scan *search, const char *dir)
{
    const struct review *review = search->sensitive->review;
    AUTO_FREE char *dot_git = path_join(dir, ".git");
    AUTO_OWNED struct strvec links = {0};

    if (!*dir || !change_any_within(&review->changes, dir) ||
        !side_mode(review->changeset, SIDE_PROJECT, dot_git))
        return;
    char *top = path_join(review->session->project, dir);
    vec_push(&search->repositories, top);
    symlinks_list_tracked(top, review->session->project, &links);
    add_tracked(search, &links);
}

static void list_near(struct symlink_scan *search, const char *dir)
{
    AUTO(contents_clear) struct contents contents = {.names_left = NEAR_NAMES};

    add_if_repository(search, dir);
    list(search, dir, &contents);
    if (contents.names_left == 0)
        probe(search, dir, &contents);
    VEC_EACH (const char *, inner, &contents.dirs) {
        if (sensitive_is_on_the_way(search->sensitive, inner))
            add_near(search, inner);
        else if (!was_seen(search, inner))
            vec_push(&search->far, xstrdup(inner));
    }
}

/* A level at a time, so that one big branch does not use up the allowance. */
static void list_far(struct symlink_scan *search)
{
    struct contents contents = {.dirs = search->far, .names_left = FAR_NAMES};
    size_t folders_left = FAR_FOLDERS;

    for (size_t i = 0; i < contents.dirs.count && folders_left > 0 && contents.names_left > 0;
         i++) {
        if (is_worth_listing(search, contents.dirs.items[i]))
            list(search, contents.dirs.items[i], &contents);
        folders_left--;
    }
    search->far = contents.dirs;
}

static void list_everywhere(struct symlink_scan *search)
{
    AUTO(contents_clear) struct contents contents = {.names_left = SIZE_MAX};

    vec_push(&contents.dirs, xstrdup(""));
    for (char *dir; (dir = vec_pop(&contents.dirs)); free(dir)) {
        contents.has_git = false;
        if (!holds_dependencies(search, dir))
            list(search, dir, &contents);
        if (contents.has_git && *dir)
            vec_push(&search->repositories,
                     path_join(search->sensitive->review->session->project, dir));
    }
}

void symlink_scan_run(struct symlink_scan *search, const struct sensitive *sensitive,
                      const struct repository *repository, const struct strvec *tracked_links)
{
    *search = (struct symlink_scan){.sensitive = sensitive};
    if (sensitive->review->is_thorough) {
        list_everywhere(search);
        add_tracked(search, tracked_links);
        return;
    }
    ignore_start(&search->ignore, side_read_project, changeset_of(search), repository);
    add_dirs_above_changes(search);
    VEC_EACH (const struct seen_dir *, dir, &search->near) {
        if (is_worth_listing(search, dir->path))
            list_near(search, dir->path);
    }
    add_tracked(search, tracked_links);
    list_far(search);
}

void symlink_scan_extend(struct symlink_scan *search, const char *path)
{
    AUTO(contents_clear) struct contents contents = {.names_left = SIZE_MAX};

    /* If the project itself is sensitive, there is nothing left to find out. */
    if (!*path || after_store(path))
        return;
    vec_push(&contents.dirs, xstrdup(path));
    VEC_EACH (const char *, dir, &contents.dirs) {
        if (!holds_dependencies(search, dir))
            list(search, dir, &contents);
    }
}

void symlink_scan_clear(struct symlink_scan *search)
{
    VEC_EACH (struct seen_dir *, dir, &search->near)
        free(dir->path);
    vec_free_items(&search->near);
    vec_free_items(&search->far);
    vec_free_items(&search->links);
    vec_free_items(&search->repositories);
    table_clear(&search->seen);
    ignore_clear(&search->ignore);
}

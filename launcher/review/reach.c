#include "review/reach.h"

#include "base/alloc.h"
#include "base/dir.h"
#include "base/file.h"
#include "base/path.h"
#include "git/ignore.h"
#include "review/paths.h"
#include "review/side.h"

#include <dirent.h>
#include <fcntl.h>
#include <string.h>

/* A symlink of the project or of the view. */
struct link {
    char *path;
    char *destination; /* absolute, but not resolved */
    bool followed;
};

struct search {
    struct sensitive *sensitive;
    struct snapshot *snapshot;
    const char *project;
    struct ignore ignore;
    struct vec links;
    struct vec dirs; /* still to be listed */
    struct vec
        passed; /* symlinks on the way to something, which may be only a part of their target */
};

static void search_clear(struct search *search)
{
    VEC_EACH (struct link *, link, &search->links) {
        free(link->path);
        free(link->destination);
    }
    vec_free_items(&search->links);
    vec_free_items(&search->dirs);
    vec_clear(&search->passed);
    ignore_clear(&search->ignore);
}

static char *destination_of(const char *link, const char *target)
{
    AUTO_FREE char *dir = path_parent(link);

    return path_join(*target == '/' ? "" : dir, target);
}

static void add_if_inside(const char *project, const char *path, struct vec *paths)
{
    if (!path_is_within(path, project))
        return;
    const char *rest = path + strlen(project);
    vec_push(paths, xstrdup(rest + (*rest == '/')));
}

/* Goes along `path` as far as its first symlink, and returns the path with that replaced; or NULL.
 */
static char *follow_once(struct search *search, const char *path)
{
    AUTO_FREE char *names = xstrdup(path);
    AUTO_FREE char *at = xstrdup("/");
    AUTO_FREE char *target = NULL;
    char *rest = names;

    while (rest && !target) {
        const char *name = strsep(&rest, "/");
        if (!*name || strcmp(name, ".") == 0)
            continue;
        AUTO_FREE char *before = at;
        at = strcmp(name, "..") == 0 ? path_parent(before) : path_join(before, name);
        read_link(AT_FDCWD, at, &target);
    }
    add_if_inside(search->project, at, target ? &search->passed : &search->sensitive->reached);
    AUTO_FREE char *destination = target ? destination_of(at, target) : NULL;
    return destination ? path_join(destination, rest ?: "") : NULL;
}

/* Marks each symlink on the way, and the end, which need not exist. */
static void follow(struct search *search, const char *path)
{
    AUTO_FREE char *next = xstrdup(path);

    for (unsigned hops = 0; next && hops <= MAX_LINK_HOPS; hops++) {
        AUTO_FREE char *last = next;
        next = follow_once(search, last);
    }
}

static void follow_repository(struct search *search, const char *dir)
{
    AUTO_STRINGS struct vec paths = {0};

    repository_list_obeyed(dir, &paths);
    VEC_EACH (const char *, path, &paths)
        follow(search, path);
}

static void add_link(struct search *search, const char *path, const char *target)
{
    AUTO_FREE char *full = path_join(search->project, path);
    struct link *link = xzalloc(sizeof *link);

    *link = (struct link){.path = xstrdup(path), .destination = destination_of(full, target)};
    vec_push(&search->links, link);
}

static bool is_worth_listing(struct search *search, const char *dir)
{
    AUTO_FREE char *inside = xasprintf("%s/", dir);

    if (sensitive_in_dependencies(search->sensitive, inside))
        return false;
    return sensitive_has_name(search->sensitive, dir, true) ||
           ignore_match(&search->ignore, dir, true) == 0;
}

/* Each repository costs processes, so those in which nothing has changed are passed over. */
static void visit_repository(struct search *search, const char *dir)
{
    AUTO_FREE char *top = path_join(search->project, dir);

    if (*dir && change_any_within(&search->sensitive->review->changes, dir))
        follow_repository(search, top);
}

static void visit(struct search *search, const char *dir, const struct dirent *entry)
{
    bool is_plain = entry->d_type == DT_REG || strcmp(entry->d_name, ".") == 0 ||
                    strcmp(entry->d_name, "..") == 0;

    if (strcmp(entry->d_name, ".git") == 0) {
        visit_repository(search, dir);
    } else if (!is_plain) {
        AUTO_FREE char *path = path_join(dir, entry->d_name);
        AUTO_FREE char *target = NULL;
        mode_t mode = DTTOIF(entry->d_type) ?: side_mode(search->snapshot, SIDE_HOST, path);
        if (S_ISLNK(mode) && side_read_link(search->snapshot, SIDE_HOST, path, &target) == 0)
            add_link(search, path, target);
        else if (S_ISDIR(mode) && is_worth_listing(search, path))
            vec_push(&search->dirs, TAKE_PTR(path));
    }
}

/* Not list_dir(): the types that come with the names save a call for each file. */
static void list(struct search *search, const char *dir)
{
    AUTO_CLOSE int fd = open_beneath(search->snapshot->project_fd, dir, O_RDONLY | O_DIRECTORY, 0);
    DIR *stream = fd < 0 ? NULL : fdopendir(fd);

    if (!stream)
        return;
    take_fd(&fd);
    for (const struct dirent *entry; (entry = readdir(stream));)
        visit(search, dir, entry);
    closedir(stream);
}

static void find_links(struct search *search)
{
    vec_push(&search->dirs, xstrdup(""));
    while (search->dirs.count > 0) {
        AUTO_FREE char *dir = vec_pop(&search->dirs);
        list(search, dir);
    }
    VEC_EACH (const struct change *, change, &search->sensitive->review->changes) {
        if (change->target && !sensitive_in_dependencies(search->sensitive, change->path))
            add_link(search, change->path, change->target);
    }
}

/* Behind a symlink named .github, only the workflows count. */
static void follow_to_patterns(struct search *search, const struct link *link)
{
    AUTO_STRINGS struct vec rests = {0};

    sensitive_list_beneath(search->sensitive, link->path, &rests);
    VEC_EACH (const char *, rest, &rests) {
        AUTO_FREE char *path = path_join(link->destination, rest);
        follow(search, path);
    }
}

/* Says whether there was any, since it may have led to more. */
static bool follow_sensitive_links(struct search *search)
{
    AUTO_VEC struct vec due = {0};

    vec_sort_strings(&search->sensitive->reached);
    VEC_EACH (struct link *, link, &search->links) {
        if (!link->followed && (sensitive_has_name(search->sensitive, link->path, true) ||
                                paths_match(&search->sensitive->reached, link->path)))
            vec_push(&due, link);
    }
    VEC_EACH (struct link *, link, &due) {
        link->followed = true;
        follow(search, link->destination);
    }
    return due.count > 0;
}

void reach_find(struct sensitive *sensitive, const struct repository *repository)
{
    AUTO(search_clear)
    struct search search = {
        .sensitive = sensitive,
        .snapshot = sensitive->review->snapshot,
        .project = sensitive->review->session->project,
    };

    ignore_start(&search.ignore, side_read_host, search.snapshot, repository);
    follow_repository(&search, repository->top ?: search.project);
    find_links(&search);
    VEC_EACH (const struct link *, link, &search.links)
        follow_to_patterns(&search, link);
    for (bool more = true; more;)
        more = follow_sensitive_links(&search);
    for (char *path; (path = vec_pop(&search.passed));)
        vec_push(&sensitive->reached, path);
    vec_sort_strings(&sensitive->reached);
}

#include "git/repository.h"

#include "base/alloc.h"
#include "base/dir.h"
#include "base/environment.h"
#include "base/path.h"
#include "base/text.h"
#include "git/run.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>

/* .git is a file in a linked work tree or a submodule. A stray, empty .git folder is neither. */
static bool is_work_tree(const char *dir)
{
    AUTO_FREE char *git = path_join(dir, ".git");
    AUTO_FREE char *head = path_join(git, "HEAD");
    struct stat st;

    return checked(stat(git, &st)) == 0 && (S_ISREG(st.st_mode) || checked(lstat(head, &st)) == 0);
}

char *work_tree_around(const char *dir)
{
    AUTO_FREE char *top = xstrdup(dir);

    while (!is_work_tree(top)) {
        if (strcmp(top, "/") == 0)
            return NULL;
        AUTO_FREE char *below = top;
        top = path_parent(below);
    }
    return TAKE_PTR(top);
}

static char *ask_unresolved(const char *dir, const char *const *args)
{
    AUTO_BUF struct buf answer = {0};

    if (git_capture(&(struct git_job){.dir = dir, .args = args}, &answer) != 0 || answer.length < 2)
        return NULL;
    answer.data[answer.length - 1] = '\0';
    return path_from(dir, answer.data);
}

char *repository_ask_path(const char *dir, const char *const *args)
{
    AUTO_FREE char *path = ask_unresolved(dir, args);
    char *resolved = NULL;

    return !path || path_resolve(path, &resolved) < 0 ? NULL : resolved;
}

char *work_tree_of(const char *git_dir)
{
    if (ends_with(git_dir, "/.git"))
        return path_parent(git_dir);
    return repository_ask_path(
        git_dir, (const char *[]){"--git-dir", ".", "rev-parse", "--show-toplevel", NULL});
}

static char *ask_config(const char *dir, const char *key)
{
    return repository_ask_path(dir, (const char *[]){"config", "--path", "--get", key, NULL});
}

void repository_survey(const char *project, struct repository *repository)
{
    repository->top = work_tree_around(project);
    repository->prefix = repository->top ? path_relative(project, repository->top) : "";

    const char *dir = repository->top ? repository->top : project;
    repository->excludes = ask_config(dir, "core.excludesFile");
    if (!repository->excludes)
        repository->excludes = user_path(USER_CONFIG, "git/ignore");
    if (!repository->top)
        return;

    repository->git_dir =
        repository_ask_path(dir, (const char *[]){"rev-parse", "--git-common-dir", NULL});
}

void repository_clear(struct repository *repository)
{
    free(repository->top);
    free(repository->git_dir);
    free(repository->excludes);
}

static void list_hooks(const char *dir, struct vec *paths)
{
    char *hooks = ask_unresolved(dir, (const char *[]){"rev-parse", "--git-path", "hooks", NULL});
    AUTO_CLOSE int fd = hooks ? checked(open(hooks, O_PATH | O_DIRECTORY | O_CLOEXEC)) : -1;
    AUTO_STRINGS struct vec names = {0};

    if (hooks)
        vec_push(paths, hooks);
    if (fd >= 0)
        list_dir(fd, "", &names);
    VEC_EACH (const char *, name, &names)
        vec_push(paths, path_join(hooks, name));
}

/* `entry` is "KEY\nVALUE". An include counts whether or not its condition holds today. */
static void add_include(const char *file, char *entry, struct vec *paths)
{
    const char *key = strsep(&entry, "\n");
    const char *home = getenv("HOME");
    AUTO_FREE char *dir = path_parent(file);

    if (!entry || !*entry || fnmatch("include*.path", key, 0) != 0)
        return;
    bool in_home = home && starts_with(entry, "~/");
    vec_push(paths, in_home ? path_join(home, entry + 2) : path_from(dir, entry));
}

static void list_config_files(const char *dir, struct vec *paths)
{
    static const char origin_is_file[] = "file:";
    const char *args[] = {"config", "--list", "--show-origin", "-z", NULL};
    AUTO_BUF struct buf answer = {0};
    const char *last = "";

    git_capture(&(struct git_job){.dir = dir, .args = args}, &answer);
    for (size_t at = 0; at < answer.length;) {
        const char *origin = answer.data + at;
        char *entry = answer.data + MIN(at + strlen(origin) + 1, answer.length);
        at += strlen(origin) + strlen(entry) + 2;
        if (!starts_with(origin, origin_is_file))
            continue;
        AUTO_FREE char *file = path_from(dir, origin + strlen(origin_is_file));
        add_include(file, entry, paths);
        if (strcmp(origin, last) != 0)
            vec_push(paths, TAKE_PTR(file));
        last = origin;
    }
}

void repository_list_obeyed(const char *dir, struct vec *paths)
{
    list_hooks(dir, paths);
    list_config_files(dir, paths);
}

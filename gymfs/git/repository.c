#include "git/repository.h"

#include "git/git_cmd.h"
#include "lib/alloc.h"
#include "lib/dir.h"
#include "lib/env.h"
#include "lib/file.h"
#include "lib/log.h"
#include "lib/path.h"
#include "lib/process.h"
#include "lib/str.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>

enum {
    MAX_GITFILE_SIZE = 1 << 20,
    MAX_INCLUDES = 64, /* conditional ones, which may include each other under ever longer paths */
};

/* .git is a file in a linked work tree or a submodule. An empty .git directory does not count. */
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
        top = path_dirname(below);
    }
    return TAKE_PTR(top);
}

static char *ask_unresolved(const char *dir, const char *const *args)
{
    AUTO_BUF struct buf answer = {0};

    if (git_ask(dir, NULL, args, NULL, &answer) < 0 || answer.length < 2)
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
        return path_dirname(git_dir);
    return repository_ask_path(git_dir, WORDS("--git-dir", ".", "rev-parse", "--show-toplevel"));
}

void repository_discover(const char *project, struct repository *repository)
{
    repository->top = work_tree_around(project);
    repository->prefix = repository->top ? path_relative(project, repository->top) : "";

    const char *dir = repository->top ? repository->top : project;
    repository->excludes =
        repository_ask_path(dir, WORDS("config", "--path", "--get", "core.excludesFile"))
            ?: user_path(USER_CONFIG, "git/ignore");
    if (repository->top)
        repository->git_dir = repository_ask_path(dir, WORDS("rev-parse", "--git-common-dir"));
}

bool git_is_state_dir(const char *name)
{
    static const char *const names[] = {"refs",         "logs",         "reftable",
                                        "rebase-merge", "rebase-apply", "sequencer"};

    return IS_ONE_OF(name, names);
}

void repository_clear(struct repository *repository)
{
    free(repository->top);
    free(repository->git_dir);
    free(repository->excludes);
}

struct config_search {
    const char *dir;
    struct strvec *files;
    struct strvec includes;  /* those of the files that git may not have read */
    struct strvec *programs; /* NULL if they are not wanted */
};

static char *expand_path(const char *dir, const char *path)
{
    const char *home = getenv("HOME");

    return home && starts_with(path, "~/") ? path_join(home, path + 2) : path_from(dir, path);
}

static void add_unless_dir(char *path, struct strvec *paths)
{
    struct stat st;

    if (stat(path, &st) == 0 && S_ISDIR(st.st_mode))
        free(path);
    else
        vec_push(paths, path);
}

/*
 * A shell runs a hook's command at the top of the work tree, and the script may be any of its
 * words, as in `sh "$PWD/lint.sh"`. A word that names a directory, as in `eslint src`, is only
 * read.
 */
static void add_command_words(struct config_search *search, const char *command,
                              const char *separators)
{
    AUTO_FREE char *words = xstrdup(command);

    for (char *rest = words; rest;) {
        const char *word = strsep(&rest, separators);
        const char *below = *word == '$' ? strchrnul(word, '/') : word;
        add_unless_dir(xasprintf("%s/%s", search->dir, below), search->programs);
        if (*word == '/' || *word == '~')
            add_unless_dir(expand_path(search->dir, word), search->programs);
    }
}

static void add_once(struct strvec *paths, const char *path)
{
    if (!strvec_lists(paths, path))
        vec_push(paths, xstrdup(path));
}

/* `entry` is "KEY\nVALUE". An include counts whether or not its condition holds today. */
static void read_config_entry(struct config_search *search, const char *file, char *entry)
{
    const char *key = strsep(&entry, "\n");

    add_once(search->files, file);
    if (!entry || !*entry)
        return;
    if (search->programs &&
        (fnmatch("hook.*.command", key, 0) == 0 || strcmp(key, "core.fsmonitor") == 0)) {
        add_command_words(search, entry, " \t\n\"'`;&|()<>=");
        add_command_words(search, entry, "\"'");
    } else if (fnmatch("include*.path", key, 0) == 0) {
        AUTO_FREE char *dir = path_dirname(file);
        AUTO_FREE char *included = expand_path(dir, entry);
        add_once(search->files, included);
        if (starts_with(key, "includeif.") && access(included, R_OK) == 0)
            add_once(&search->includes, included);
    }
}

static void read_config(struct config_search *search, const char *const *args)
{
    static const char origin_is_file[] = "file:";
    AUTO_BUF struct buf answer = {0};

    size_t at = 0;

    git_ask(search->dir, NULL, args, NULL, &answer);
    for (char *origin, *entry;
         (origin = buf_next_field(&answer, &at)) && (entry = buf_next_field(&answer, &at));) {
        if (!starts_with(origin, origin_is_file))
            continue;
        AUTO_FREE char *file = path_from(search->dir, origin + strlen(origin_is_file));
        read_config_entry(search, file, entry);
    }
}

static void search_config(struct config_search *search)
{
    read_config(search, WORDS("config", "--list", "--show-origin", "-z"));
    for (size_t i = 0; i < search->includes.count && i < MAX_INCLUDES; i++)
        read_config(search, WORDS("config", "--list", "--show-origin", "-z", "--includes", "--file",
                                  search->includes.items[i]));
    vec_free_items(&search->includes);
}

void repository_list_config(const char *dir, struct strvec *paths)
{
    search_config(&(struct config_search){dir, .files = paths});
}

void repository_list_config_and_hooks(const char *dir, struct strvec *paths)
{
    char *hooks = ask_unresolved(dir, WORDS("rev-parse", "--git-path", "hooks"));
    AUTO_OWNED struct strvec names = {0};

    if (hooks) {
        vec_push(paths, hooks);
        list_path(hooks, &names);
    }
    VEC_EACH (const char *, name, &names)
        vec_push(paths, path_join(hooks, name));
    search_config(&(struct config_search){dir, .files = paths, .programs = paths});
}

int project_find(const char *dir, bool only_dir, char **project)
{
    AUTO_FREE char *resolved = realpath(dir, NULL);
    struct stat st;

    if (!resolved || stat(resolved, &st) < 0)
        return fail_errno(negative_errno(), "cannot use the directory %s", dir);
    if (!S_ISDIR(st.st_mode))
        return fail(-ENOTDIR, "%s is not a directory", dir);

    char *top = only_dir ? NULL : work_tree_around(resolved);
    *project = top ? top : TAKE_PTR(resolved);
    return 0;
}

char *gitfile_read(const char *dir, const char *name, const char *prefix)
{
    AUTO_CLOSE int dir_fd = open(dir, O_PATH | O_DIRECTORY | O_CLOEXEC);
    AUTO_BUF struct buf text = {0};
    char *link = NULL;

    if (dir_fd < 0)
        return NULL;
    if (read_link(dir_fd, name, &link) == 0)
        return link;
    if (read_file(dir_fd, name, MAX_GITFILE_SIZE, &text) < 0 || text.length == 0 ||
        !starts_with(text.data, prefix))
        return NULL;
    while (text.length > 0 && strchr("\r\n", text.data[text.length - 1]))
        text.data[--text.length] = '\0';
    return xstrdup(text.data + strlen(prefix));
}

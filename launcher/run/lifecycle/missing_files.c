/*
 * After a command has failed, names what the host has and the sandbox lacked. The daemons of HOME
 * and of the project's parent log what was looked up there in vain. Anywhere else no daemon sees a
 * lookup, so the paths in the command and its scripts, and the project's symlinks, stand in.
 */
#include "lib/alloc.h"
#include "lib/dir.h"
#include "lib/env.h"
#include "lib/file.h"
#include "lib/path.h"
#include "lib/quote.h"
#include "lib/str.h"
#include "run/lifecycle/steps.h"
#include "run/sandbox/kept/kept.h"
#include "run/spec/parts.h"
#include "run/spec/tools/tools.h"
#include "session/event_log.h"
#include "session/session_dir.h"

#include <fcntl.h>
#include <fnmatch.h>

#define WORD_ENDS " \t\n\"'=:;,()<>|&"

enum {
    LINK_DEPTH = 3,    /* as in node_modules/@scope/NAME */
    PROFILE_DEPTH = 4, /* as in BraveSoftware/Brave-Browser/Default/Network/Cookies */
    MAX_FLAGS = 5,
};

struct missing_files {
    struct tool_search search;
    struct strvec paths;
    struct strvec secrets;
};

/* Shells, git and editors look for these at every start, and do without them. */
static bool is_optional(const char *path)
{
    static const char *const names[] = {
        ".bash*",     ".z*",   ".profile", ".inputrc",      "git",       "fish", ".git*",
        ".*_history", ".*hst", ".viminfo", ".editorconfig", ".terminfo", ".pki", ".Xauthority"};

    for (size_t i = 0; i < LENGTH(names); i++) {
        if (fnmatch(names[i], path_basename(path), 0) == 0)
            return true;
    }
    return false;
}

static bool file_may_hold_login(struct tool_search *search, const char *path, bool is_settings)
{
    const char *name = path_basename(path);
    AUTO_BUF struct buf text = {0};

    if (is_secret(search, path))
        return true;
    if (!is_settings)
        return false;
    return may_hold_credential(name) || strstr(name, "credential") ||
           (read_path(path, MAX_SEARCHED_SIZE, &text) == 0 && text.length > 0 &&
            may_hold_credential(text.data));
}

/* A browser or a mail program keeps these in a profile, further down than other logins lie. */
static bool is_login_store(const char *name, UNUSED bool is_link)
{
    static const char *const names[] = {"Cookies", "Login Data", "cookies.sqlite", "logins.json",
                                        "key4.db"};

    return IS_ONE_OF(name, names);
}

/* Programs keep their logins in dot files, and at the top of their dot directories. */
static bool may_hold_login(struct tool_search *search, const char *real, const struct stat *st)
{
    bool is_settings = is_in_dot_dir(real, search->spec->home) || path_is_within(real, "/etc");
    AUTO_OWNED struct strvec names = {0};

    if (!S_ISDIR(st->st_mode))
        return !S_ISREG(st->st_mode) || file_may_hold_login(search, real, is_settings);
    if (!is_settings)
        return false;
    find_files(real, PROFILE_DEPTH, is_login_store, &names);
    if (names.count > 0)
        return true;
    list_path(real, &names);
    VEC_EACH (const char *, name, &names) {
        AUTO_FREE char *path = path_join(real, name);
        struct stat inner;
        if (lstat(path, &inner) == 0 && S_ISREG(inner.st_mode) &&
            file_may_hold_login(search, path, true))
            return true;
    }
    return false;
}

static bool is_provided(const struct sandbox_spec *spec, const char *real)
{
    const struct mount *holder = spec_mount_holding(spec, real);

    return holder && !starts_empty(holder) && holder->source && holder->kind != MOUNT_SYMLINK;
}

/* These are the sandbox's own. On the host, /dev/stdout may lead to the user's log. */
static bool is_kernels(const char *path)
{
    return path_is_within(path, "/dev") || path_is_within(path, "/proc");
}

static void consider(struct missing_files *missing, const char *path)
{
    struct tool_search *search = &missing->search;
    const struct sandbox_spec *spec = search->spec;
    AUTO_FREE char *real = realpath(path, NULL);
    struct stat st;

    if (!real || stat(real, &st) < 0 || access(real, R_OK) < 0 || is_optional(path) ||
        is_kernels(path) || path_is_within(real, spec->project) ||
        path_is_within(spec->project, real) || is_provided(spec, real) ||
        is_too_broad(search, real) || is_login(search, path) || is_login(search, real) ||
        may_hold_login(search, real, &st))
        return;
    vec_push(&missing->paths, xstrdup(path));
}

static bool is_since(const json_t *event, time_t since)
{
    return json_get_count(event, "time") >= (uint64_t)since;
}

static void read_kept_log(struct missing_files *missing, const char *dir, time_t since)
{
    const struct sandbox_spec *spec = missing->search.spec;
    AUTO_FREE char *top = starts_with(path_basename(dir), KEPT_HOME) ? xstrdup(spec->home)
                                                                     : path_dirname(spec->project);
    AUTO_SESSION struct session *kept = NULL;
    AUTO_JSON json_t *log = session_open_listed(dir, &kept) < 0 ? NULL : event_log_read(kept, NULL);

    JSON_EACH (event, log) {
        AUTO_FREE char *inside = json_get_text(event, "path");
        if (!inside || !is_since(event, since))
            continue;
        AUTO_FREE char *path = kept_path_outside(top, inside);
        AUTO_FREE char *written = path_join("upper", inside);
        /* Making a file begins with a lookup too. */
        if (event_is(event, "absent") && faccessat(kept->dir_fd, written, F_OK, 0) < 0)
            consider(missing, path);
        /* Only a program is worth the mention: a listing finds all other secrets unasked. */
        else if (event_is(event, "hidden") && access(path, X_OK) == 0 &&
                 !is_login_dir(path_basename(path)))
            vec_push(&missing->secrets, TAKE_PTR(path));
    }
}

/* A script names many files that it can do without, but seldom in these directories. */
static void search_script(struct missing_files *missing, const char *path)
{
    static const char *const dirs[] = {"/opt", "/srv", "/mnt", "/media", "/data", "/snap"};
    AUTO_BUF struct buf text = {0};
    struct stat st;

    if (!path || stat(path, &st) < 0 || !S_ISREG(st.st_mode) ||
        read_path(path, MAX_SEARCHED_SIZE, &text) < 0)
        return;
    for (char *rest = text.data, *word; (word = strsep(&rest, WORD_ENDS));) {
        AUTO_FREE char *named = *word == '/' ? path_normalize("/", word) : NULL;
        for (size_t i = 0; named && i < LENGTH(dirs); i++) {
            if (path_is_within(named, dirs[i]))
                consider(missing, named);
        }
    }
}

/* The program may be a wrapper, and make and npm take their commands from a file. */
static void search_scripts(struct missing_files *missing, const struct strvec *command)
{
    static const char *const readers[][2] = {{"make", "Makefile"},
                                             {"npm", "package.json"},
                                             {"pnpm", "package.json"},
                                             {"yarn", "package.json"}};
    const char *start_dir = missing->search.spec->start_dir;

    if (command->count == 0)
        return;
    AUTO_FREE char *program = program_find(command->items[0]);
    search_script(missing, program);
    VEC_EACH (const char *, argument, command) {
        const char *name = argument;
        for (size_t i = 0; i < LENGTH(readers); i++)
            name = strcmp(argument, readers[i][0]) == 0 ? readers[i][1] : name;
        AUTO_FREE char *path = path_normalize(start_dir, name);
        search_script(missing, path);
    }
}

static void search_command(struct missing_files *missing, const struct strvec *command)
{
    const struct sandbox_spec *spec = missing->search.spec;

    VEC_EACH (const char *, argument, command) {
        AUTO_FREE char *words = xstrdup(argument);
        const char *ends = access(argument, F_OK) == 0 ? "" : WORD_ENDS;
        for (char *rest = words, *word; (word = strsep(&rest, ends));) {
            if ((*word != '/' && !starts_with(word, "../")) || starts_with(word, "//"))
                continue;
            AUTO_FREE char *path = path_normalize(spec->start_dir, word);
            consider(missing, path);
        }
    }
}

static void search_links(struct missing_files *missing)
{
    const char *project = missing->search.spec->project;
    AUTO_OWNED struct strvec links = {0};

    find_files(project, LINK_DEPTH, wants_symlinks, &links);
    VEC_EACH (const char *, link, &links) {
        AUTO_FREE char *path = path_join(project, link);
        AUTO_FREE char *dir = path_dirname(path);
        AUTO_FREE char *target = NULL;
        AUTO_FREE char *spelled =
            read_link(AT_FDCWD, path, &target) == 0 ? path_normalize(dir, target) : NULL;
        if (spelled && !path_is_within(spelled, project))
            consider(missing, spelled);
    }
}

/* A lookup stops at the first name that is missing, so the longer of two paths is the better. */
static void print_paths(struct strvec *paths)
{
    AUTO_VEC struct strvec innermost = {0};

    strvec_sort_unique(paths);
    VEC_EACH (char *, path, paths) {
        bool has_inner = false;
        VEC_EACH (const char *, other, paths)
            has_inner |= other != path && path_is_within(other, path);
        if (!has_inner)
            vec_push(&innermost, path);
    }
    if (innermost.count == 0)
        return;
    AUTO_FREE char *names = quote_names(&innermost);
    fprintf(stderr, "Missing in the sandbox: %s. To let %s in, read-only:\n ", names,
            innermost.count == 1 ? "it" : "them");
    for (size_t i = 0; i < innermost.count && i < MAX_FLAGS; i++) {
        AUTO_FREE char *word = quote_shell(innermost.items[i]);
        fprintf(stderr, " --bind-ro %s", word);
    }
    fputc('\n', stderr);
}

/* A signal or a time limit is reason enough for a failure. */
static bool is_failure(uint64_t status)
{
    return status != 0 && status != STATUS_TIMED_OUT && status <= STATUS_SIGNAL_BASE;
}

/* An agent ends well, whatever became of its commands. */
static bool has_failed(const struct run *run, const struct run_result *result, time_t since)
{
    AUTO_JSON json_t *ends =
        run->agent_program ? event_log_read(run->session, COMMAND_END_EVENT) : NULL;

    JSON_EACH (end, ends) {
        if (is_since(end, since) && is_failure(json_get_count(end, "status")))
            return true;
    }
    return !result->view_failed && is_failure((uint64_t)result->status);
}

void print_missing_files(const struct run *run, struct sandbox_spec *spec,
                         const struct run_result *result, time_t since)
{
    if (!has_failed(run, result, since))
        return;
    struct missing_files missing = {.search = tool_search_for(spec, &run->settings)};
    AUTO_OWNED struct strvec dirs = {0};

    kept_list(run->session, &dirs);
    VEC_EACH (const char *, dir, &dirs)
        read_kept_log(&missing, dir, since);
    /* An image has files of its own at the host's paths, and directory mode reaches the host's. */
    if (spec->caps.own_root && !spec->caps.has_image && !spec->caps.is_remote) {
        search_command(&missing, &run->options.command);
        search_scripts(&missing, &run->options.command);
        search_links(&missing);
    }
    print_paths(&missing.paths);
    strvec_sort_unique(&missing.secrets);
    if (missing.secrets.count > 0) {
        AUTO_FREE char *names = quote_names(&missing.secrets);
        fprintf(stderr, "Hid as programs that hold a credential: %s.\n", names);
    }
    tool_search_clear(&missing.search);
    vec_free_items(&missing.paths);
    vec_free_items(&missing.secrets);
}

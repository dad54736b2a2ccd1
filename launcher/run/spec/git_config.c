/* The part of the user's git config that the sandbox's git gets. */
#include "git/git_cmd.h"
#include "lib/alloc.h"
#include "lib/env.h"
#include "lib/file.h"
#include "run/spec/parts.h"

#include <string.h>

enum {
    MAX_IGNORE_SIZE = 16 << 20
};

/* What `git lfs install` writes, with and without --skip-smudge. */
static const struct {
    const char *name;
    const char *command;
} LFS_COMMANDS[] = {
    {"clean", "git-lfs clean -- %f"},
    {"smudge", "git-lfs smudge -- %f"},
    {"smudge", "git-lfs smudge --skip -- %f"},
    {"process", "git-lfs filter-process"},
    {"process", "git-lfs filter-process --skip"},
};

static void add_setting(struct buf *config, const char *key, const char *value)
{
    if (!value)
        return;
    buf_printf(config, "%s = \"", key);
    for (; *value; value++) {
        if (strchr("\"\\\n", *value))
            buf_add_char(config, '\\');
        buf_add(config, *value == '\n' ? "n" : value, 1);
    }
    buf_add_string(config, "\"\n");
}

/*
 * The last value of `key` in `listing`, a series of "SCOPE\0KEY\nVALUE\0". The repository's own
 * entries count only `with_local`, because a repository may have come with an archive, and name any
 * file.
 */
static const char *look_up(const struct buf *listing, const char *key, bool with_local)
{
    const char *value = NULL;
    size_t length = strlen(key);

    for (size_t at = 0; at < listing->length; at += strlen(listing->data + at) + 1) {
        const char *scope = listing->data + at;
        bool is_local = strcmp(scope, "local") == 0 || strcmp(scope, "worktree") == 0;
        at += strlen(scope) + 1;
        const char *entry = at < listing->length ? listing->data + at : "";
        if ((is_local && !with_local) || strncmp(entry, key, length) != 0)
            continue;
        if (entry[length] == '\n')
            value = entry + length + 1;
        else if (entry[length] == '\0')
            value = "true";
    }
    return value;
}

static void add_users_settings(struct buf *config, const struct buf *listing)
{
    buf_add_string(config, "[user]\n");
    add_setting(config, "name", getenv("GIT_AUTHOR_NAME") ?: look_up(listing, "user.name", true));
    add_setting(config, "email",
                getenv("GIT_AUTHOR_EMAIL") ?: look_up(listing, "user.email", true));
    buf_add_string(config, "[init]\n");
    add_setting(config, "defaultBranch", look_up(listing, "init.defaultbranch", false));
    buf_add_string(config, "[core]\n");
    add_setting(config, "autocrlf", look_up(listing, "core.autocrlf", false));
    add_setting(config, "eol", look_up(listing, "core.eol", false));
    buf_add_string(config, "[filter \"lfs\"]\n");
    add_setting(config, "required", look_up(listing, "filter.lfs.required", false));
    for (size_t i = 0; i < LENGTH(LFS_COMMANDS); i++) {
        AUTO_FREE char *key = xasprintf("filter.lfs.%s", LFS_COMMANDS[i].name);
        const char *command = look_up(listing, key, false);
        if (command && strcmp(command, LFS_COMMANDS[i].command) == 0)
            add_setting(config, LFS_COMMANDS[i].name, command);
    }
}

static void name_ignore_file(struct buf *config, const char *path)
{
    buf_add_string(config, "[core]\n");
    add_setting(config, "excludesFile", path);
}

static void add_ignore_file(struct sandbox_spec *spec, struct buf *config,
                            const struct buf *listing)
{
    const char *named = look_up(listing, "core.excludesfile", false);
    AUTO_FREE char *path = named ? user_expand(named) : user_path(USER_CONFIG, "git/ignore");
    AUTO_BUF struct buf patterns = {0};

    /* git reads a relative path from the work tree. */
    if (!path || *path != '/') {
        name_ignore_file(config, path);
        return;
    }
    if (read_path(path, MAX_IGNORE_SIZE, &patterns) < 0 || patterns.length == 0)
        return;
    spec_mount(spec, MOUNT_DATA_RO, patterns.data, GIT_IGNORE_PATH);
    name_ignore_file(config, GIT_IGNORE_PATH);
}

/* Only git can follow its config's includes and their conditions. */
void spec_add_git_config(struct sandbox_spec *spec)
{
    static const char *const args[] = {"config", "--null", "--show-scope", "--list", NULL};
    AUTO_BUF struct buf listing = {0};
    AUTO_BUF struct buf config = {0};

    git_capture(&(struct git_cmd){.dir = spec->project, .args = args}, &listing);
    add_users_settings(&config, &listing);
    /* A repack in the background would spend the quota, and be killed when the command ends. */
    buf_add_string(&config, "[maintenance]\nauto = false\n[gc]\nauto = 0\n");
    add_ignore_file(spec, &config, &listing);
    /* This is git's lowest level, so the repository's settings and `git config --global` win. */
    spec_mount(spec, MOUNT_DATA_RO, config.data, GIT_CONFIG_PATH);
    /* A git that was built for another prefix, as conda's and Homebrew's are, looks in that. */
    if (spec->caps.has_view)
        spec_set_env(spec, "GIT_CONFIG_SYSTEM", GIT_CONFIG_PATH);
}

static const char *text_at(const struct sandbox_spec *spec, const char *place)
{
    const struct mount *mount = spec_mount_holding(spec, place);

    return mount && mount->kind == MOUNT_DATA_RO ? mount->source : NULL;
}

void spec_move_git_ignore(struct sandbox_spec *spec, const char *path)
{
    const char *before = text_at(spec, GIT_CONFIG_PATH);
    AUTO_BUF struct buf config = {0};

    if (!before || !text_at(spec, GIT_IGNORE_PATH))
        return;
    buf_add_string(&config, before);
    name_ignore_file(&config, path);
    spec_mount(spec, MOUNT_DATA_RO, config.data, GIT_CONFIG_PATH);
}

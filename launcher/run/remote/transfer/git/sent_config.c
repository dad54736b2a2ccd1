#include "run/remote/transfer/git/sent_config.h"

#include "lib/alloc.h"
#include "lib/process.h"
#include "lib/str.h"

#define USER_KEYS "user\\.(name|email)|init\\.defaultbranch"
#define REPOSITORY_KEYS USER_KEYS "|core\\.(autocrlf|eol|filemode)|submodule\\..*\\.active"

static void add_settings(const char *dir, const char *keys, const char *command, struct buf *text)
{
    AUTO_FREE char *regex = xasprintf("^(%s)$", keys);
    AUTO_BUF struct buf settings = {0};
    size_t at = 0;

    git_ask(dir, NULL, WORDS("config", "-z", "--get-regexp", regex), NULL, &settings);
    for (char *value; (value = buf_next_field(&settings, &at));) {
        const char *key = strsep(&value, "\n");
        buf_printf(text, "%s ", command);
        text_add_call(text, WORDS(key, value ?: "true"));
    }
}

void git_add_user_config(const struct transfer *transfer, struct buf *text)
{
    buf_add_line(text, "{ :");
    add_settings(transfer->project, USER_KEYS, "git config --global", text);
    buf_add_line(text, "} 2>/dev/null || :");
}

void git_add_repo_config(struct repo_pair *pair, struct buf *text)
{
    AUTO_BUF struct buf excludes = {0};

    add_settings(pair->dir, REPOSITORY_KEYS, "g config", text);
    /* A repack would only take time, and stumble over the blobs that are withheld. */
    buf_add_line(text, "g config gc.auto 0; g config maintenance.auto false");
    repo_run_in_view(pair, "show_excludes", &excludes);
    text_add_call(text, WORDS("add_excludes", excludes.data ?: ""));
}

void git_add_index_flags(const struct repo_pair *pair, struct buf *text)
{
    AUTO_BUF struct buf entries = {0};
    AUTO_OWNED struct strvec skipped = {0};
    AUTO_OWNED struct strvec assumed = {0};
    size_t at = 0;

    git_ask(pair->dir, ".git", WORDS("ls-files", "-v", "-z"), NULL, &entries);
    for (const char *entry; (entry = buf_next_field(&entries, &at));) {
        if (strchr("Ssh", *entry))
            vec_push(*entry == 'h' ? &assumed : &skipped, xstrdup(entry + strlen("S ")));
    }
    text_add_command(text, "g update-index --skip-worktree", &skipped, "");
    text_add_command(text, "g update-index --assume-unchanged", &assumed, "");
}

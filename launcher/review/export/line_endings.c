/* Whether `git add` would convert a file's line endings, or run a filter on the file. */
#include "git/git_cmd.h"
#include "lib/alloc.h"
#include "lib/file.h"
#include "review/changes/content.h"
#include "review/export/lfs.h"
#include "review/export/tree_paths.h"

#include <string.h>

static bool is(const char *value, const char *word)
{
    return strcmp(value, word) == 0;
}

static bool has_driver(const struct dest_repo *dest, const char *filter)
{
    AUTO_FREE char *clean = xasprintf("filter.%s.clean", filter);
    AUTO_FREE char *process = xasprintf("filter.%s.process", filter);

    return dest_repo_config(dest, clean) || dest_repo_config(dest, process);
}

static bool is_crlf_text(const struct buf *text)
{
    return buf_has_crlf(text) && !looks_binary(text->data, text->length);
}

/* Sets the conversion that the attributes ask for. Returns true if they leave git to guess. */
static bool apply_attributes(const struct dest_repo *dest, const struct buf *answers, size_t *at,
                             struct tree_path *entry)
{
    const char *text = git_next_attribute(answers, at);
    const char *eol = git_next_attribute(answers, at);
    const char *filter = git_next_attribute(answers, at);
    const char *encoding = git_next_attribute(answers, at);

    if (git_attribute_has_value(encoding))
        entry->conversion = CONVERSION_FILTER;
    else if (git_attribute_has_value(filter) && has_driver(dest, filter))
        entry->conversion = lfs_is_filter(dest, filter) ? CONVERSION_LFS : CONVERSION_FILTER;
    else if (is(text, "unset") || is(text, "auto"))
        return is(text, "auto");
    else if (is(text, "set") || git_attribute_has_value(eol))
        entry->conversion = CONVERSION_TO_LF;
    else
        return dest_repo_config_is_on(dest, "core.autocrlf", false);
    return false;
}

int line_endings_decide(const struct repo_export *export, const struct tree_path_vec *entries)
{
    AUTO_BUF struct buf names = {0};
    AUTO_BUF struct buf answers = {0};
    AUTO_VEC struct file_state_vec in_head = {0};
    size_t at = 0;

    VEC_EACH (const struct tree_path *, entry, entries)
        buf_add_field(&names, entry->name);
    const char *const *args =
        WORDS("check-attr", "--stdin", "-z", "text", "eol", "filter", "working-tree-encoding");
    int r = git_do(&export->dest.git, args, &names, &answers);
    if (r < 0)
        return r;
    VEC_EACH (struct tree_path *, entry, entries) {
        AUTO_BUF struct buf text = {0};
        if (!apply_attributes(&export->dest, &answers, &at, entry) ||
            side_read(export->review->changeset, SIDE_VIEW, entry->path, &text) < 0 ||
            !is_crlf_text(&text))
            continue;
        entry->conversion = CONVERSION_TO_LF;
        if (S_ISREG(entry->old.mode))
            vec_push(&in_head, &entry->old);
    }
    /* As in git, a guess leaves a file alone that was committed with CRLF. */
    r = git_load(&export->quarantine.work_git, &in_head, UINT64_MAX);
    VEC_EACH (struct tree_path *, entry, entries) {
        if (is_crlf_text(&entry->old.bytes))
            entry->conversion = CONVERSION_NONE;
        buf_clear(&entry->old.bytes);
    }
    return r;
}

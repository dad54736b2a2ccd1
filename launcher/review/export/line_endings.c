/* Whether `git add` would convert a file's line endings, or run a filter on the file. */
#include "lib/alloc.h"
#include "lib/file.h"
#include "review/changes/content.h"
#include "review/export/tree_paths.h"

#include <string.h>

enum attribute {
    ATTRIBUTE_TEXT,
    ATTRIBUTE_EOL,
    ATTRIBUTE_FILTER,
    ATTRIBUTE_ENCODING,
    ATTRIBUTES,
};

static bool is(const char *value, const char *word)
{
    return strcmp(value, word) == 0;
}

static bool has_value(const char *value)
{
    return !is(value, "unspecified") && !is(value, "unset");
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
static bool apply_attributes(const struct dest_repo *dest, const char *const *values,
                             struct tree_path *entry)
{
    const char *text = values[ATTRIBUTE_TEXT];

    if (has_value(values[ATTRIBUTE_ENCODING]) ||
        (has_value(values[ATTRIBUTE_FILTER]) && has_driver(dest, values[ATTRIBUTE_FILTER])))
        entry->conversion = CONVERSION_FILTER;
    else if (is(text, "unset") || is(text, "auto"))
        return is(text, "auto");
    else if (is(text, "set") || has_value(values[ATTRIBUTE_EOL]))
        entry->conversion = CONVERSION_TO_LF;
    else
        return dest_repo_config_is_on(dest, "core.autocrlf", false);
    return false;
}

/* Reads one "NAME\0ATTRIBUTE\0VALUE\0", and returns the value. */
static const char *next_value(const struct buf *answers, size_t *at)
{
    const char *field = "";

    for (int i = 0; i < 3 && *at < answers->length; i++) {
        field = answers->data + *at;
        *at += strlen(field) + 1;
    }
    return field;
}

static int ask_attributes(const struct dest_repo *dest, const struct tree_path_vec *entries,
                          struct tree_path_vec *to_guess)
{
    AUTO_BUF struct buf names = {0};
    AUTO_BUF struct buf answers = {0};
    size_t at = 0;

    VEC_EACH (const struct tree_path *, entry, entries)
        buf_add(&names, entry->name, strlen(entry->name) + 1);
    int r = git_do(&dest->git, (struct git_call){WORDS("check-attr", "--stdin", "-z", "text", "eol",
                                                       "filter", "working-tree-encoding"),
                                                 &names, .output = &answers});
    VEC_EACH (struct tree_path *, entry, entries) {
        const char *values[ATTRIBUTES];
        for (size_t i = 0; i < ATTRIBUTES; i++)
            values[i] = next_value(&answers, &at);
        if (apply_attributes(dest, values, entry))
            vec_push(to_guess, entry);
    }
    return r;
}

/* As in git, a guess leaves a file alone that was committed with CRLF. */
static int keep_committed_crlf(const struct repo_export *export,
                               const struct tree_path_vec *entries)
{
    AUTO_FREE struct buf *blobs = xzalloc((entries->count + 1) * sizeof *blobs);
    AUTO_VEC struct strvec ids = {0};

    VEC_EACH (const struct tree_path *, entry, entries)
        vec_push(&ids, entry->old.id);
    int r = git_read_blobs(&export->quarantine.work_git, &ids, blobs);
    VEC_EACH (struct tree_path *, entry, entries) {
        if (is_crlf_text(&blobs[entry_at]))
            entry->conversion = CONVERSION_NONE;
        buf_clear(&blobs[entry_at]);
    }
    return r;
}

int line_endings_decide(const struct repo_export *export, const struct tree_path_vec *entries)
{
    AUTO_VEC struct tree_path_vec to_guess = {0};
    AUTO_VEC struct tree_path_vec in_head = {0};
    int r = ask_attributes(&export->dest, entries, &to_guess);

    if (r < 0)
        return r;
    VEC_EACH (struct tree_path *, entry, &to_guess) {
        AUTO_BUF struct buf text = {0};
        if (side_read(export->review->changeset, SIDE_VIEW, entry->path, &text) < 0 ||
            !is_crlf_text(&text))
            continue;
        entry->conversion = CONVERSION_TO_LF;
        if (S_ISREG(entry->old.mode))
            vec_push(&in_head, entry);
    }
    return keep_committed_crlf(export, &in_head);
}

#include "review/export/eol.h"

#include "lib/alloc.h"
#include "lib/file.h"
#include "review/changes/content.h"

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

static enum conversion conversion_of(const struct dest_repo *dest, const char *const *values)
{
    const char *text = values[ATTRIBUTE_TEXT];

    if (has_value(values[ATTRIBUTE_ENCODING]) ||
        (has_value(values[ATTRIBUTE_FILTER]) && has_driver(dest, values[ATTRIBUTE_FILTER])))
        return CONVERSION_FILTER;
    if (is(text, "unset"))
        return CONVERSION_NONE;
    if (is(text, "auto"))
        return CONVERSION_GUESSED;
    if (is(text, "set") || has_value(values[ATTRIBUTE_EOL]))
        return CONVERSION_TO_LF;
    return dest_repo_config_is_on(dest, "core.autocrlf", false) ? CONVERSION_GUESSED
                                                                : CONVERSION_NONE;
}

/* "NAME\0ATTRIBUTE\0VALUE\0" */
static const char *next_value(const struct buf *answers, size_t *at)
{
    const char *field = "";

    for (int i = 0; i < 3 && *at < answers->length; i++) {
        field = answers->data + *at;
        *at += strlen(field) + 1;
    }
    return field;
}

static int ask_attributes(const struct dest_repo *dest, const struct candidate_path_vec *entries)
{
    AUTO_BUF struct buf names = {0};
    AUTO_BUF struct buf answers = {0};
    size_t at = 0;

    VEC_EACH (const struct candidate_path *, entry, entries)
        buf_add(&names, entry->name, strlen(entry->name) + 1);
    int r = git_do(&dest->git, (struct git_call){WORDS("check-attr", "--stdin", "-z", "text", "eol",
                                                       "filter", "working-tree-encoding"),
                                                 &names, .output = &answers});
    VEC_EACH (struct candidate_path *, entry, entries) {
        const char *values[ATTRIBUTES];
        for (size_t i = 0; i < ATTRIBUTES; i++)
            values[i] = next_value(&answers, &at);
        entry->conversion = conversion_of(dest, values);
    }
    return r;
}

static bool is_crlf_text(const struct buf *text)
{
    return text->length > 0 && !looks_binary(text->data, text->length) &&
           memmem(text->data, text->length, "\r\n", 2);
}

/* As in git, a guess leaves a file alone that was committed with CRLF. */
static int spare_committed_crlf(const struct repo_export *export,
                                const struct candidate_path_vec *entries)
{
    AUTO_FREE struct buf *blobs = xzalloc((entries->count + 1) * sizeof *blobs);
    AUTO_VEC struct strvec ids = {0};

    VEC_EACH (const struct candidate_path *, entry, entries)
        vec_push(&ids, entry->old.id);
    int r = git_read_blobs(&export->quarantine.work_git, &ids, blobs);
    VEC_EACH (struct candidate_path *, entry, entries) {
        if (is_crlf_text(&blobs[entry_at]))
            entry->conversion = CONVERSION_NONE;
        buf_clear(&blobs[entry_at]);
    }
    return r;
}

int eol_decide(const struct repo_export *export, const struct candidate_path_vec *entries)
{
    AUTO_VEC struct candidate_path_vec doubtful = {0};
    int r = ask_attributes(&export->dest, entries);

    VEC_EACH (struct candidate_path *, entry, entries) {
        AUTO_BUF struct buf text = {0};
        if (entry->conversion != CONVERSION_GUESSED)
            continue;
        bool has_crlf = side_read(export->review->changeset, SIDE_VIEW, entry->path, &text) == 0 &&
                        is_crlf_text(&text);
        entry->conversion = has_crlf ? CONVERSION_TO_LF : CONVERSION_NONE;
        if (has_crlf && S_ISREG(entry->old.mode))
            vec_push(&doubtful, entry);
    }
    return r < 0 ? r : spare_committed_crlf(export, &doubtful);
}

#include "review/export/separate_edits.h"

#include "lib/alloc.h"
#include "lib/file.h"
#include "review/text/merge3.h"

#include <ctype.h>
#include <string.h>

/* A file that is absent counts as an empty text. */
static bool has_lines(const struct file_state *state)
{
    return !state->mode || (S_ISREG(state->mode) && state->has_bytes &&
                            !looks_binary(state->bytes.data ?: "", state->bytes.length));
}

static bool has_word(const char *line)
{
    while (*line && !isalnum((unsigned char)*line) && (unsigned char)*line < 0x80)
        line++;
    return *line != '\0';
}

static void list_lines(const struct file_state *state, struct strvec *lines)
{
    AUTO_BUF struct buf text = {0};

    buf_add(&text, state->bytes.data ?: "", state->bytes.length);
    buf_crlf_to_lf(&text);
    split_output(&text, '\n', lines);
    strvec_sort_unique(lines);
}

/* A line of nothing but brackets is nobody's in particular. */
static bool holds_users_line(const struct uncommitted *work, const struct file_state *given)
{
    AUTO_OWNED struct strvec users = {0};
    AUTO_OWNED struct strvec committed = {0};
    AUTO_OWNED struct strvec lines = {0};

    list_lines(&work->users, &users);
    list_lines(&work->committed, &committed);
    list_lines(given, &lines);
    VEC_EACH (const char *, line, &users) {
        if (has_word(line) && !strvec_has(&committed, line) && strvec_has(&lines, line))
            return true;
    }
    return false;
}

/* From the user's version, one side takes their edits back and the other makes the session's. */
static bool merge_lines(const struct uncommitted *work, const struct file_state *given,
                        struct buf *out)
{
    AUTO(comparison_clear)
    struct comparison back = comparison_of(&work->users.bytes, &work->committed.bytes);
    AUTO(comparison_clear)
    struct comparison onward = comparison_of(&work->users.bytes, &given->bytes);
    AUTO_VEC struct comparison_vec both = {0};

    vec_push(&both, &back);
    vec_push(&both, &onward);
    return comparisons_run(&both, EDITS_AS_IN_MERGE) == 0 &&
           merge3(&back, &onward, STRATEGY_NONE, out) == 0;
}

static mode_t own_mode(const struct uncommitted *work, const struct file_state *given)
{
    bool is_users =
        given->mode == work->users.mode || !same_type(given->mode, work->committed.mode);

    return is_users ? work->committed.mode : given->mode;
}

static enum separation take(const struct file_state *state, mode_t mode, struct file_state *own)
{
    own->mode = mode;
    own->id = state->id ? xstrdup(state->id) : NULL;
    if (!state->id)
        buf_add(&own->bytes, state->bytes.data ?: "", state->bytes.length);
    return SEPARATION_DONE;
}

static bool is_all_users(const struct uncommitted *work, const struct file_state *given)
{
    return file_states_same(given, &work->users) || same_id(given->id, work->users.id);
}

enum separation separate(const struct uncommitted *work, const struct file_state *given,
                         struct file_state *own)
{
    const struct file_state *users = &work->users;
    bool are_texts = has_lines(users) && has_lines(&work->committed) && has_lines(given);

    if (!work->was_merged && is_all_users(work, given))
        return take(&work->committed, own_mode(work, given), own);
    if (!given->mode || !users->mode || !same_type(given->mode, users->mode))
        return SEPARATION_NEEDLESS;
    if (S_ISLNK(given->mode) || file_states_same(given, &work->committed))
        return SEPARATION_NEEDLESS;
    if (file_states_same(users, &work->committed) && (given->id || given->has_bytes))
        return take(given, own_mode(work, given), own);
    if (!are_texts)
        return SEPARATION_FAILED;
    if (!work->was_merged && work->committed.mode && merge_lines(work, given, &own->bytes)) {
        own->mode = own_mode(work, given);
        own->has_bytes = true;
        return file_states_same(own, given) && own->mode == given->mode ? SEPARATION_NEEDLESS
                                                                        : SEPARATION_DONE;
    }
    /* A line of the user's is still theirs after a formatter or a renaming has touched it. */
    bool builds_on_it = work->was_seen && !work->was_merged;
    return builds_on_it || holds_users_line(work, given) ? SEPARATION_FAILED : SEPARATION_NEEDLESS;
}

void put_file_state(struct buf *commands, const char *name, const struct file_state *state)
{
    AUTO_FREE char *quoted = tree_quoted_name(name);
    AUTO_FREE char *line = state->mode ? xasprintf("M %o %s %s\n", (unsigned)state->mode,
                                                   state->id ?: "inline", quoted)
                                       : xasprintf("D %s\n", quoted);

    buf_add_string(commands, line);
    if (!state->mode || state->id)
        return;
    AUTO_FREE char *data = xasprintf("data %zu\n", state->bytes.length);
    buf_add_string(commands, data);
    buf_add(commands, state->bytes.data ?: "", state->bytes.length);
}

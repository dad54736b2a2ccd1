#include "review/export/omit_users_work.h"

#include "lib/alloc.h"
#include "lib/file.h"
#include "review/text/merge3.h"

#include <ctype.h>

bool file_states_same(const struct file_state *a, const struct file_state *b)
{
    if (!a->mode || !b->mode)
        return a->mode == b->mode;
    return same_type(a->mode, b->mode) && a->has_bytes && b->has_bytes &&
           buf_equal(&a->bytes, &b->bytes);
}

void file_state_put(struct buf *commands, const char *name, const struct file_state *state)
{
    AUTO_FREE char *quoted = quote_for_git(name);

    if (!state->mode) {
        buf_printf(commands, "D %s\n", quoted);
    } else if (state->id) {
        buf_printf(commands, "M %o %s %s\n", (unsigned)state->mode, state->id, quoted);
    } else {
        buf_printf(commands, "M %o inline %s\ndata %zu\n", (unsigned)state->mode, quoted,
                   state->bytes.length);
        buf_add(commands, state->bytes.data, state->bytes.length);
    }
}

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
static bool holds_users_line(const struct dirty_file *dirty, const struct file_state *given)
{
    AUTO_OWNED struct strvec users = {0};
    AUTO_OWNED struct strvec committed = {0};
    AUTO_OWNED struct strvec lines = {0};

    list_lines(&dirty->users, &users);
    list_lines(&dirty->committed, &committed);
    list_lines(given, &lines);
    VEC_EACH (const char *, line, &users) {
        if (has_word(line) && !strvec_has(&committed, line) && strvec_has(&lines, line))
            return true;
    }
    return false;
}

/* From the user's version, one side takes their edits back and the other makes the session's. */
static bool merge_lines(const struct dirty_file *dirty, const struct file_state *given,
                        struct buf *out)
{
    AUTO(comparison_clear)
    struct comparison back = comparison_of(&dirty->users.bytes, &dirty->committed.bytes);
    AUTO(comparison_clear)
    struct comparison onward = comparison_of(&dirty->users.bytes, &given->bytes);
    AUTO_VEC struct comparison_vec both = {0};

    vec_push(&both, &back);
    vec_push(&both, &onward);
    return comparisons_run(&both, EDITS_AS_IN_MERGE) == 0 &&
           merge3(&back, &onward, STRATEGY_NONE, out) == 0;
}

static mode_t own_mode(const struct dirty_file *dirty, const struct file_state *given)
{
    bool is_users =
        given->mode == dirty->users.mode || !same_type(given->mode, dirty->committed.mode);

    return is_users ? dirty->committed.mode : given->mode;
}

static enum omission use_contents(const struct file_state *state, mode_t mode,
                                  struct file_state *own)
{
    own->mode = mode;
    own->id = state->id ? xstrdup(state->id) : NULL;
    if (!state->id)
        buf_add(&own->bytes, state->bytes.data ?: "", state->bytes.length);
    return OMISSION_DONE;
}

enum omission omit_users_work(const struct dirty_file *dirty, const struct file_state *given,
                              struct file_state *own)
{
    const struct file_state *users = &dirty->users;
    bool are_texts = has_lines(users) && has_lines(&dirty->committed) && has_lines(given);

    if (!dirty->was_merged && (file_states_same(given, users) || same_id(given->id, users->id)))
        return use_contents(&dirty->committed, own_mode(dirty, given), own);
    if (!given->mode || !users->mode || !same_type(given->mode, users->mode))
        return OMISSION_NEEDLESS;
    if (S_ISLNK(given->mode) || file_states_same(given, &dirty->committed))
        return OMISSION_NEEDLESS;
    if (file_states_same(users, &dirty->committed) && (given->id || given->has_bytes))
        return use_contents(given, own_mode(dirty, given), own);
    if (!are_texts)
        return OMISSION_FAILED;
    if (!dirty->was_merged && dirty->committed.mode && merge_lines(dirty, given, &own->bytes)) {
        own->mode = own_mode(dirty, given);
        own->has_bytes = true;
        return file_states_same(own, given) && own->mode == given->mode ? OMISSION_NEEDLESS
                                                                        : OMISSION_DONE;
    }
    /* A line of the user's is still theirs after a formatter or a renaming has touched it. */
    bool builds_on_users = dirty->was_seen && !dirty->was_merged;
    return builds_on_users || holds_users_line(dirty, given) ? OMISSION_FAILED : OMISSION_NEEDLESS;
}

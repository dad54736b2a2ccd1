/* `gym diff`: git's output for the numbered files, with the true names and modes put in. */
#include "review/ui/diff_print.h"

#include "lib/alloc.h"
#include "lib/log.h"
#include "lib/quote.h"
#include "lib/str.h"
#include "review/ui/color_pager.h"
#include "review/ui/filepairs.h"

#include <assert.h>
#include <string.h>

static const char FILE_START[] = "diff --git ";

static bool line_starts(const struct filepairs *pairs, const char *start)
{
    return pairs->line && starts_with(pairs->line, start);
}

static char *quote_side(const char *prefix, const struct change *change)
{
    AUTO_FREE char *name = xasprintf("%s%s", prefix, change->path);

    return quote_name(name);
}

static mode_t old_mode(const struct filepair *pair)
{
    return pair->old ? git_mode(pair->old->touched->base.mode) : 0;
}

static mode_t new_mode(const struct filepair *pair)
{
    return pair->new ? git_mode(pair->new->mode) : 0;
}

/* `git apply` passes over such a line between two files. */
static void print_conflict(const struct filepair *pair)
{
    const struct change *change = pair->new ?: pair->old;
    enum conflict conflict = change_listed_conflict(change);
    AUTO_FREE char *name = conflict ? quote_name(change->path) : NULL;

    if (conflict)
        pager_printf(COLOR_CONFLICT, "# CONFLICT in %s: %s\n", name, conflict_reason(conflict));
}

static void print_header(const struct filepair *pair, bool edited)
{
    assert(pair->old || pair->new);
    AUTO_FREE char *a = quote_side("a/", pair->old ? pair->old : pair->new);
    AUTO_FREE char *b = quote_side("b/", pair->new ? pair->new : pair->old);

    print_conflict(pair);
    pager_printf(COLOR_HEADER, "%s%s %s\n", FILE_START, a, b);
    if (!pair->old)
        pager_printf(COLOR_HEADER, "new file mode %o\n", new_mode(pair));
    else if (!pair->new)
        pager_printf(COLOR_HEADER, "deleted file mode %o\n", old_mode(pair));
    else if (old_mode(pair) != new_mode(pair))
        pager_printf(COLOR_HEADER, "old mode %o\nnew mode %o\n", old_mode(pair), new_mode(pair));
    if (!pair->old || !pair->new || pair->old == pair->new)
        return;
    AUTO_FREE char *from = quote_name(pair->old->path);
    AUTO_FREE char *to = quote_name(pair->new->path);
    if (!edited)
        pager_printf(COLOR_HEADER, "similarity index 100%%\n");
    pager_printf(COLOR_HEADER, "rename from %s\nrename to %s\n", from, to);
}

/* Prints git's line "index OLD..NEW MODE", with the true mode. */
static void print_index(const struct filepair *pair, const char *line)
{
    const char *ids = line + strlen("index ");
    int length = (int)strcspn(ids, " \n");

    if (old_mode(pair) == new_mode(pair))
        pager_printf(COLOR_HEADER, "index %.*s %o\n", length, ids, new_mode(pair));
    else
        pager_printf(COLOR_HEADER, "index %.*s\n", length, ids);
}

/* A tab marks the end of a name that has a space in it. */
static void print_label(const char *sign, const char *prefix, const struct change *change)
{
    AUTO_FREE char *name = change ? quote_side(prefix, change) : xstrdup("/dev/null");

    pager_printf(COLOR_HEADER, "%s %s%s\n", sign, name, strchr(name, ' ') ? "\t" : "");
}

static bool in_this_file(const struct filepairs *pairs)
{
    return pairs->line && !line_starts(pairs, FILE_START);
}

/* Of git's own header, only the ids are kept. */
static void translate_header(struct filepairs *pairs, const struct filepair *pair)
{
    for (filepairs_advance(pairs); in_this_file(pairs); filepairs_advance(pairs)) {
        if (line_starts(pairs, "@@") || line_starts(pairs, "GIT binary patch"))
            return;
        if (line_starts(pairs, "index "))
            print_index(pair, pairs->line);
        else if (line_starts(pairs, "--- "))
            print_label("---", "a/", pair->old);
        else if (line_starts(pairs, "+++ "))
            print_label("+++", "b/", pair->new);
    }
}

static bool ends_in_crlf(const struct filepairs *pairs)
{
    return pairs->length > 2 && memcmp(pairs->line + pairs->length - 2, "\r\n", 2) == 0;
}

/* Looks ahead through this file's hunks. Mixed line endings may be the change, and must show. */
static bool is_all_crlf(struct filepairs *pairs)
{
    off_t start = ftello(pairs->diff_output) - (off_t)pairs->length;
    bool all = true;

    while (all && in_this_file(pairs)) {
        bool is_text = strchr("+- ", *pairs->line);
        bool has_crlf = ends_in_crlf(pairs);
        filepairs_advance(pairs);
        all = !is_text || has_crlf || line_starts(pairs, "\\ No newline");
    }
    filepairs_seek(pairs, start);
    return all;
}

/* Contents cannot pass for FILE_START: text lines follow a sign, binary ones have no space. */
static void copy_body(struct filepairs *pairs)
{
    bool hides_binary = line_starts(pairs, "GIT binary patch") && output_is_for_people();
    bool hides_cr = !hides_binary && output_is_for_people() && is_all_crlf(pairs);

    if (hides_binary)
        pager_printf(COLOR_PLAIN, "Binary contents differ\n");
    for (; in_this_file(pairs); filepairs_advance(pairs)) {
        if (hides_cr && ends_in_crlf(pairs))
            pairs->line[--pairs->length - 1] = '\n';
        if (!hides_binary)
            pager_write(color_of_line(pairs->line), pairs->line, pairs->length);
    }
}

/* git gives each run of words on a line of its own, and "~" for the end of a line. */
static void copy_words(struct filepairs *pairs)
{
    for (; in_this_file(pairs); filepairs_advance(pairs)) {
        char sign = *pairs->line;
        enum color color = color_of_line(pairs->line);
        if (sign == '@') {
            pager_write(color, pairs->line, pairs->length);
        } else if (sign == '~') {
            pager_printf(color, "\n");
        } else if (pairs->length >= 2) {
            AUTO_BUF struct buf words = {0};
            bool hides_cr = output_is_for_people() && ends_in_crlf(pairs);
            buf_add_string(&words, sign == '+' ? "{+" : sign == '-' ? "[-" : "");
            buf_add(&words, pairs->line + 1, pairs->length - 2 - hides_cr);
            buf_add_string(&words, sign == '+' ? "+}" : sign == '-' ? "-]" : "");
            pager_write(color, words.data, words.length);
        }
    }
}

static int print_big(struct changeset *changeset, const struct filepair *pair)
{
    if (output_is_for_people()) {
        print_header(pair, true);
        pager_printf(COLOR_PLAIN, "Contents differ, and are too big to show\n");
        return 0;
    }
    /* An absent side keeps its id of zeros. */
    AUTO_FREE char *index = xasprintf("index %0*d..%0*d", SHA1_DIGITS, 0, SHA1_DIGITS, 0);
    char *old_id = index + strlen("index ");
    char *new_id = old_id + SHA1_DIGITS + strlen("..");
    AUTO_CLOSE int old = pair->old ? big_file_open(changeset, pair->old, VERSION_BASE, old_id) : -1;
    if (pair->old && old < 0)
        return old;
    AUTO_CLOSE int new = pair->new ? big_file_open(changeset, pair->new, VERSION_VIEW, new_id) : -1;
    if (pair->new &&new < 0)
        return new;
    print_header(pair, true);
    print_index(pair, index);
    pager_printf(COLOR_PLAIN, "GIT binary patch\n");
    int r = big_file_print(new) ?: big_file_print(old);
    return r < 0 ? fail_errno(r, "cannot read back a temporary copy of a big file") : 0;
}

int diff_print_patch(const struct review *review, const struct diff_options *options)
{
    AUTO_FILEPAIRS struct filepairs pairs = {0};
    bool has_shown = false;
    int r = 0;

    filepairs_start(review, "--binary", options, &pairs);
    for (size_t i = 0; r == 0 && i < pairs.items.count && !ferror(stdout); i++) {
        r = filepairs_compare(&pairs, i);
        if (r < 0)
            return r;
        const struct filepair *pair = pairs.items.items[i];
        bool edited = pairs.line && filepairs_names(pairs.line, i);
        if (pair->left_out || !(pair->is_big || edited || filepair_has_new_name_or_mode(pair)))
            continue;
        has_shown = true;
        if (pair->is_big)
            r = print_big(review->changeset, pair);
        else
            print_header(pair, edited || options->ignores_space);
        if (!edited)
            continue;
        translate_header(&pairs, pair);
        if (options->by_words && line_starts(&pairs, "@@"))
            copy_words(&pairs);
        else
            copy_body(&pairs);
    }
    return r < 0 ? r : has_shown;
}

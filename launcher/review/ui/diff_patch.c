#include "review/ui/diff_print.h"

#include "lib/alloc.h"
#include "lib/log.h"
#include "lib/quote.h"
#include "lib/str.h"
#include "review/ui/binary_patch.h"
#include "review/ui/color.h"
#include "review/ui/filepairs.h"

#include <string.h>

static const char FILE_START[] = "diff --git ";

static bool line_starts(const struct pairs *pairs, const char *start)
{
    return pairs->line && starts_with(pairs->line, start);
}

static char *quote_side(const char *prefix, const struct change *change)
{
    AUTO_FREE char *name = xasprintf("%s%s", prefix, change->path);

    return quote_name(name);
}

static mode_t old_mode(const struct pair *pair)
{
    return pair->old ? git_mode(pair->old->delta->base.mode) : 0;
}

static mode_t new_mode(const struct pair *pair)
{
    return pair->new ? git_mode(pair->new->mode) : 0;
}

static void print_rename(const struct pair *pair, bool edited)
{
    AUTO_FREE char *from = quote_name(pair->old->path);
    AUTO_FREE char *to = quote_name(pair->new->path);

    if (!edited)
        ink_print(INK_HEADER, "similarity index 100%%\n");
    ink_print(INK_HEADER, "rename from %s\nrename to %s\n", from, to);
}

static void print_header(const struct pair *pair, bool edited)
{
    AUTO_FREE char *a = quote_side("a/", pair->old ? pair->old : pair->new);
    AUTO_FREE char *b = quote_side("b/", pair->new ? pair->new : pair->old);

    ink_print(INK_HEADER, "%s%s %s\n", FILE_START, a, b);
    if (!pair->old)
        ink_print(INK_HEADER, "new file mode %o\n", new_mode(pair));
    else if (!pair->new)
        ink_print(INK_HEADER, "deleted file mode %o\n", old_mode(pair));
    else if (old_mode(pair) != new_mode(pair))
        ink_print(INK_HEADER, "old mode %o\nnew mode %o\n", old_mode(pair), new_mode(pair));
    if (pair->old && pair->new && pair->old != pair->new)
        print_rename(pair, edited);
}

/* git's "index OLD..NEW MODE", with the true mode. */
static void print_index(const struct pair *pair, const char *line)
{
    const char *ids = line + strlen("index ");
    int length = (int)strcspn(ids, " \n");

    if (old_mode(pair) == new_mode(pair))
        ink_print(INK_HEADER, "index %.*s %o\n", length, ids, new_mode(pair));
    else
        ink_print(INK_HEADER, "index %.*s\n", length, ids);
}

/* A tab marks the end of a name that has a space in it. */
static void print_label(const char *sign, const char *prefix, const struct change *change)
{
    AUTO_FREE char *name = change ? quote_side(prefix, change) : xstrdup("/dev/null");

    ink_print(INK_HEADER, "%s %s%s\n", sign, name, strchr(name, ' ') ? "\t" : "");
}

static bool in_this_file(const struct pairs *pairs)
{
    return pairs->line && !line_starts(pairs, FILE_START);
}

/* Of git's own header, only the ids are kept. */
static void translate_header(struct pairs *pairs, const struct pair *pair)
{
    for (pairs_advance(pairs); in_this_file(pairs); pairs_advance(pairs)) {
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

static bool ends_in_crlf(const struct pairs *pairs)
{
    return pairs->length > 2 && memcmp(pairs->line + pairs->length - 2, "\r\n", 2) == 0;
}

/* Looks ahead. Where the endings differ, that may be the change, and it has to show. */
static bool is_all_crlf(struct pairs *pairs)
{
    off_t start = ftello(pairs->account) - (off_t)pairs->length;
    bool all = true;

    while (all && in_this_file(pairs)) {
        bool is_text = strchr("+- ", *pairs->line);
        bool has_crlf = ends_in_crlf(pairs);
        pairs_advance(pairs);
        all = !is_text || has_crlf || line_starts(pairs, "\\ No newline");
    }
    pairs_seek(pairs, start);
    return all;
}

/* Contents cannot pass for FILE_START: text lines follow a sign, binary ones have no space. */
static void copy_body(struct pairs *pairs)
{
    bool unreadable = line_starts(pairs, "GIT binary patch") && ink_on_terminal();
    bool hides_cr = !unreadable && ink_on_terminal() && is_all_crlf(pairs);

    if (unreadable)
        ink_print(INK_PLAIN, "Binary contents differ\n");
    for (; in_this_file(pairs); pairs_advance(pairs)) {
        if (hides_cr && ends_in_crlf(pairs))
            pairs->line[--pairs->length - 1] = '\n';
        if (!unreadable)
            ink_write(ink_of_line(pairs->line), pairs->line, pairs->length);
    }
}

static int print_big(const struct review *review, const struct pair *pair)
{
    AUTO_BIG_PAIR struct big_pair big = BIG_PAIR_NONE;
    int r = ink_on_terminal() ? 0 : pairs_open_big(review, pair, &big);

    if (r < 0)
        return r;
    print_header(pair, true);
    if (ink_on_terminal()) {
        ink_print(INK_PLAIN, "Contents differ, and are too big to show\n");
        return 0;
    }
    AUTO_FREE char *index = xasprintf("index %s..%s", big.ids[0], big.ids[1]);
    print_index(pair, index);
    ink_print(INK_PLAIN, "GIT binary patch\n");
    r = literal_print(big.fds[1]);
    if (r == 0)
        r = literal_print(big.fds[0]);
    return r < 0 ? fail_errno(r, "cannot read back a temporary copy of a big file") : 0;
}

static void print_pair(struct pairs *pairs, size_t index)
{
    const struct pair *pair = pairs->items.items[index];
    bool edited = pairs->line && pairs_names(pairs->line, index);
    bool says_more = pair->old != pair->new || old_mode(pair) != new_mode(pair);

    if (!pair->left_out && (edited || says_more))
        print_header(pair, edited);
    if (edited) {
        translate_header(pairs, pair);
        copy_body(pairs);
    }
}

int diff_print_patch(const struct review *review)
{
    AUTO_PAIRS struct pairs pairs = {0};
    int r = pairs_compare(review, "--binary", &pairs);

    for (size_t i = 0; r == 0 && i < pairs.items.count && !ferror(stdout); i++) {
        const struct pair *pair = pairs.items.items[i];
        if (pair->is_big)
            r = print_big(review, pair);
        else
            print_pair(&pairs, i);
    }
    return r;
}

#include "review/text/word_diff.h"

#include "lib/alloc.h"

#include <ctype.h>
#include <sys/types.h>

/* The search takes memory by the square of this, and time by its product with the words. */
enum {
    MAX_CHANGED_WORDS = 500
};

static bool is_in_name(char c)
{
    return (unsigned char)c > 0x7f || isalnum((unsigned char)c) || c == '_';
}

static bool is_blank(char c)
{
    return c == ' ' || c == '\t';
}

/* An index of the words in some lines of a text, which then takes each word for a line. */
static struct text words_of(const struct text *text, struct span lines)
{
    struct text words = {.bytes = text->bytes};
    AUTO_BUF struct buf starts = {0};
    size_t at = text->starts[lines.start];
    size_t end = text->starts[lines.end];

    for (; at < end; words.count++) {
        bool (*continues)(char) = is_blank(text->bytes[at]) ? is_blank : is_in_name;
        bool is_run = continues(text->bytes[at]);
        buf_add(&starts, &at, sizeof at);
        at++;
        while (is_run && at < end && continues(text->bytes[at]))
            at++;
    }
    buf_add(&starts, &end, sizeof end);
    words.starts = (void *)buf_take(&starts);
    return words;
}

/*
 * Myers's search for the fewest words to remove and add. A diagonal is the number of old words
 * passed, less the number of new ones.
 */
struct search {
    const struct text *old;
    const struct text *new;
    struct edit range;
    struct buf reach; /* for each number of changes, the old words passed on each diagonal */
};

static ssize_t *reach_at(const struct search *search, ssize_t changes, ssize_t diagonal)
{
    return (ssize_t *)(void *)search->reach.data + changes * (changes + 1) / 2 +
           (diagonal + changes) / 2;
}

/* Whether the best way to a diagonal ends with adding a word, rather than with removing one. */
static bool ends_with_addition(const struct search *search, ssize_t changes, ssize_t diagonal)
{
    if (diagonal == -changes || diagonal == changes)
        return diagonal == -changes;
    return *reach_at(search, changes - 1, diagonal - 1) <
           *reach_at(search, changes - 1, diagonal + 1);
}

/* Records how far a diagonal leads, and returns whether that is the end of both texts. */
static bool advance(struct search *search, ssize_t changes, ssize_t diagonal)
{
    const struct edit *range = &search->range;
    ssize_t passed = 0;

    if (changes > 0 && ends_with_addition(search, changes, diagonal))
        passed = *reach_at(search, changes - 1, diagonal + 1);
    else if (changes > 0)
        passed = *reach_at(search, changes - 1, diagonal - 1) + 1;
    size_t old = range->old.start + (size_t)passed;
    size_t new = range->new.start + (size_t)(passed - diagonal);
    for (; old < range->old.end && new < range->new.end; old++, new ++, passed++) {
        if (!text_same_line(search->old, old, search->new, new))
            break;
    }
    buf_add(&search->reach, &passed, sizeof passed);
    return old == range->old.end && new == range->new.end;
}

/* Returns the number of changes, or -1 if there are too many. */
static ssize_t count_changes(struct search *search)
{
    for (ssize_t changes = 0; changes <= MAX_CHANGED_WORDS; changes++) {
        for (ssize_t diagonal = -changes; diagonal <= changes; diagonal += 2) {
            if (advance(search, changes, diagonal))
                return changes;
        }
    }
    return -1;
}

/* Fills `words` with one edit for each change. */
static void trace_back(const struct search *search, ssize_t changes, struct edit *words)
{
    const struct edit *range = &search->range;
    ssize_t diagonal =
        (ssize_t)(range->old.end - range->old.start) - (ssize_t)(range->new.end - range->new.start);

    for (; changes > 0; changes--) {
        bool adds = ends_with_addition(search, changes, diagonal);
        diagonal += adds ? 1 : -1;
        ssize_t passed = *reach_at(search, changes - 1, diagonal);
        size_t old = range->old.start + (size_t)passed;
        size_t new = range->new.start + (size_t)(passed - diagonal);
        words[changes - 1] = (struct edit){{old, old + !adds}, {new, new + adds}};
    }
}

/* Turns the edits of words into edits of bytes, and joins those that only blanks separate. */
static void join_edits(struct word_diff *diff, const struct text *old, const struct text *new)
{
    size_t count = 0;

    for (size_t i = 0; i < diff->count; i++) {
        struct edit words = diff->edits[i];
        struct edit bytes = {{old->starts[words.old.start], old->starts[words.old.end]},
                             {new->starts[words.new.start], new->starts[words.new.end]}};
        size_t at = count > 0 ? diff->edits[count - 1].old.end : 0;
        while (count > 0 && at < bytes.old.start && is_blank(old->bytes[at]))
            at++;
        if (count > 0 && at == bytes.old.start) {
            diff->edits[count - 1].old.end = bytes.old.end;
            diff->edits[count - 1].new.end = bytes.new.end;
        } else {
            diff->edits[count++] = bytes;
        }
    }
    diff->count = count;
}

struct word_diff word_diff_of(const struct text *old, const struct text *new, struct edit lines)
{
    AUTO_TEXT struct text old_words = words_of(old, lines.old);
    AUTO_TEXT struct text new_words = words_of(new, lines.new);
    struct edit all = {{0, old_words.count}, {0, new_words.count}};
    struct search search = {&old_words, &new_words,
                            .range = edit_trim(all, &old_words, &new_words)};
    ssize_t changes = count_changes(&search);
    struct word_diff diff = {.count = changes < 0 ? 1 : (size_t)changes};

    diff.edits = xzalloc((diff.count + 1) * sizeof *diff.edits);
    if (changes < 0)
        diff.edits[0] = search.range;
    else
        trace_back(&search, changes, diff.edits);
    buf_clear(&search.reach);
    join_edits(&diff, &old_words, &new_words);
    return diff;
}

void word_diff_clear(struct word_diff *diff)
{
    free(TAKE_PTR(diff->edits));
    diff->count = 0;
}

#include "review/text/line_survival.h"

static size_t length_of(struct span span)
{
    return span.end - span.start;
}

static bool holds_run(const struct text *text, struct span within, const struct text *other,
                      struct span run)
{
    for (size_t at = within.start; at + length_of(run) <= within.end; at++) {
        size_t same = 0;
        while (same < length_of(run) && text_same_line(text, at + same, other, run.start + same))
            same++;
        if (same == length_of(run))
            return true;
    }
    return false;
}

/* `later` may do more than that, if the lines next to the edit were changed too. */
static bool undoes(const struct comparison *to_later, const struct edit *later,
                   const struct comparison *to_earlier, const struct edit *back)
{
    if (later->old.start > back->old.start || later->old.end < back->old.end)
        return false;
    if (length_of(back->new) == 0)
        return length_of(later->new) <= length_of(later->old) - length_of(back->old);
    return holds_run(&to_later->new, later->new, &to_earlier->new, back->new);
}

/* For edits that touch. One that only removed lines is changed by putting others there. */
static bool changes(const struct edit *later, const struct edit *back)
{
    if (length_of(back->old) == 0)
        return length_of(later->new) > length_of(later->old);
    return length_of(later->old) > 0 && later->old.start < back->old.end &&
           back->old.start < later->old.end;
}

struct line_survival line_survival_trace(const struct comparison *to_earlier,
                                         const struct comparison *to_later)
{
    struct line_survival survival = {0};
    size_t first = 0;

    for (size_t i = 0; i < to_earlier->count; i++) {
        const struct edit *back = &to_earlier->edits[i];
        size_t *selection = &survival.kept;
        while (first < to_later->count && to_later->edits[first].old.end < back->old.start)
            first++;
        for (size_t j = first; j < to_later->count && selection == &survival.kept; j++) {
            const struct edit *later = &to_later->edits[j];
            if (later->old.start > back->old.end)
                break;
            if (undoes(to_later, later, to_earlier, back))
                selection = &survival.undone;
            else if (changes(later, back))
                selection = &survival.changed;
        }
        ++*selection;
    }
    return survival;
}

bool comparison_keeps_half(const struct comparison *comparison)
{
    size_t lost = 0;

    for (size_t i = 0; i < comparison->count; i++)
        lost += length_of(comparison->edits[i].old);
    return comparison->old.count > 0 && 2 * lost <= comparison->old.count;
}

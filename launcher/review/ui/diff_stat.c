#include "review/ui/diff_print.h"

#include "lib/alloc.h"
#include "lib/quote.h"
#include "lib/units.h"
#include "review/ui/color.h"
#include "review/ui/filepairs.h"
#include "review/ui/status_list.h"

#include <string.h>
#include <sys/param.h>

enum {
    MAX_NAME_WIDTH = 50, /* longer names are not cut, but stick out */
    MAX_BAR = 40,
};

struct tally {
    char *name;
    size_t added;
    size_t removed;
    bool binary;
};

DEFINE_VEC(tally_vec, struct tally);

/* Takes git's line for this item, if there is one: "ADDED\tREMOVED\tNAME", with "-" for binary. */
static void read_counts(struct filepairs *pairs, size_t index, struct tally *tally)
{
    const char *tab = pairs->line ? strrchr(pairs->line, '\t') : NULL;
    char *rest = NULL;

    if (!tab || !filepairs_names(tab, index))
        return;
    tally->binary = *pairs->line == '-';
    if (!tally->binary) {
        tally->added += strtoull(pairs->line, &rest, 10);
        tally->removed += strtoull(rest, NULL, 10);
    }
    filepairs_advance(pairs);
}

static void count_lines(struct filepairs *pairs, struct tally_vec *tallies)
{
    const struct change *last = NULL;
    struct tally *tally = NULL;

    for (size_t i = 0; i < pairs->items.count; i++) {
        const struct filepair *pair = pairs->items.items[i];
        const struct change *change = pair->new ? pair->new : pair->old;
        if (pair->left_out)
            continue;
        /* A change of type is two pairs, but one line. */
        if (!tally || change != last) {
            tally = xzalloc(sizeof *tally);
            tally->name = status_list_name(change);
            vec_push(tallies, tally);
        }
        read_counts(pairs, i, tally);
        tally->binary |= pair->is_big;
        last = change;
    }
}

static void print_bar(enum color color, char sign, size_t lines, size_t most)
{
    char bar[MAX_BAR];
    size_t length = most <= MAX_BAR ? lines : (lines * MAX_BAR + most - 1) / most;

    memset(bar, sign, length);
    color_write(color, bar, length);
}

static void print_tally(const struct tally *tally, int name_width, size_t most)
{
    int count_width = MAX(snprintf(NULL, 0, "%zu", most), 3);
    size_t lines = tally->added + tally->removed;

    color_print(COLOR_PLAIN, " %-*s | ", name_width, tally->name);
    if (tally->binary) {
        color_print(COLOR_PLAIN, "%*s\n", count_width, "Bin");
        return;
    }
    color_print(COLOR_PLAIN, "%*zu%s", count_width, lines, lines ? " " : "");
    print_bar(COLOR_ADDED, '+', tally->added, most);
    print_bar(COLOR_REMOVED, '-', tally->removed, most);
    color_print(COLOR_PLAIN, "\n");
}

static void print_tallies(const struct tally_vec *tallies)
{
    struct tally total = {0};
    size_t name_width = 0;
    size_t most = 0;

    VEC_EACH (const struct tally *, tally, tallies) {
        name_width = MAX(name_width, MIN(strlen(tally->name), MAX_NAME_WIDTH));
        most = MAX(most, tally->added + tally->removed);
        total.added += tally->added;
        total.removed += tally->removed;
    }
    VEC_EACH (const struct tally *, tally, tallies)
        print_tally(tally, (int)name_width, most);
    color_print(COLOR_PLAIN, " %zu file%s changed, %zu insertion%s(+), %zu deletion%s(-)\n",
                tallies->count, plural(tallies->count), total.added, plural(total.added),
                total.removed, plural(total.removed));
}

int diff_print_stat(const struct review *review)
{
    AUTO_FILEPAIRS struct filepairs pairs = {0};
    AUTO_OWNED struct tally_vec tallies = {0};
    int r = filepairs_compare(review, "--numstat", &pairs);

    if (r < 0)
        return r;
    count_lines(&pairs, &tallies);
    if (tallies.count > 0)
        print_tallies(&tallies);
    VEC_EACH (struct tally *, tally, &tallies)
        free(tally->name);
    return 0;
}

int diff_print_names(const struct review *review)
{
    static const char letters[] = {
        [CHANGE_ADDED] = 'A',   [CHANGE_MODIFIED] = 'M', [CHANGE_DELETED] = 'D',
        [CHANGE_RENAMED] = 'R', [CHANGE_MODE] = 'M',     [CHANGE_TYPE] = 'T',
    };
    AUTO_VEC struct change_vec changes = {0};

    status_list_of_selection(review, SELECT_MERGE, &changes);
    VEC_EACH (const struct change *, change, &changes) {
        AUTO_FREE char *from =
            change->kind == CHANGE_RENAMED ? quote_name(change->origin->path) : NULL;
        AUTO_FREE char *name = quote_name(change->path);
        color_print(COLOR_PLAIN, "%c\t%s%s%s\n", letters[change->kind], from ? from : "",
                    from ? "\t" : "", name);
    }
    return 0;
}

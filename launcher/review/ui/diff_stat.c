/* `gym diff --stat` and `gym diff --name-status`. */
#include "review/ui/diff_print.h"

#include "lib/alloc.h"
#include "lib/quote.h"
#include "lib/units.h"
#include "review/ui/color_pager.h"
#include "review/ui/filepairs.h"
#include "review/ui/status_list.h"

#include <string.h>
#include <sys/param.h>

enum {
    MAX_NAME_WIDTH = 50, /* longer names are not cut, but stick out */
    MAX_BAR = 40,
};

struct line_counts {
    char *name;
    size_t added;
    size_t removed;
    bool binary;
    bool in_conflict;
};

DEFINE_VEC(line_counts_vec, struct line_counts);

/* If the sides differ, git has a line "ADDED\tREMOVED\tNAME", with "-" for binary. */
static struct line_counts read_counts(struct filepairs *pairs, size_t index)
{
    const char *tab = pairs->line ? strrchr(pairs->line, '\t') : NULL;
    struct line_counts counts = {.binary = pairs->items.items[index]->is_big};
    char *rest = NULL;

    if (!tab || !filepairs_names(tab, index))
        return counts;
    counts.binary = *pairs->line == '-';
    counts.added = strtoull(pairs->line, &rest, 10);
    counts.removed = strtoull(rest, NULL, 10);
    filepairs_advance(pairs);
    return counts;
}

static int count_lines(struct filepairs *pairs, struct line_counts_vec *files)
{
    const struct change *last = NULL;
    struct line_counts *counts = NULL;

    VEC_EACH (const struct filepair *, pair, &pairs->items) {
        const struct change *change = pair->new ? pair->new : pair->old;
        int r = filepairs_compare(pairs, pair_at);
        if (r < 0)
            return r;
        struct line_counts own = read_counts(pairs, pair_at);
        if (pair->left_out ||
            !(own.binary || own.added || own.removed || filepair_has_new_name_or_mode(pair)))
            continue;
        /* A change of type is two pairs, but one line. */
        if (!counts || change != last) {
            counts = NEW(struct line_counts, status_list_name(change),
                         .in_conflict = change_listed_conflict(change));
            vec_push(files, counts);
        }
        counts->binary |= own.binary;
        counts->added += own.added;
        counts->removed += own.removed;
        last = change;
    }
    return 0;
}

static void print_bar(enum color color, char sign, size_t lines, size_t max)
{
    char bar[MAX_BAR];
    size_t length = max <= MAX_BAR ? lines : (lines * MAX_BAR + max - 1) / max;

    memset(bar, sign, length);
    pager_write(color, bar, length);
}

static void print_file(const struct line_counts *counts, int name_width, size_t max)
{
    int count_width = MAX(snprintf(NULL, 0, "%zu", max), 3);
    size_t lines = counts->added + counts->removed;

    pager_printf(COLOR_PLAIN, " %-*s | ", name_width, counts->name);
    if (counts->binary) {
        pager_printf(COLOR_PLAIN, "%*s", count_width, "Bin");
    } else {
        pager_printf(COLOR_PLAIN, "%*zu%s", count_width, lines, lines ? " " : "");
        print_bar(COLOR_ADDED, '+', counts->added, max);
        print_bar(COLOR_REMOVED, '-', counts->removed, max);
    }
    if (counts->in_conflict)
        pager_printf(COLOR_CONFLICT, "  CONFLICT");
    pager_printf(COLOR_PLAIN, "\n");
}

static struct diff_totals totals_of(const struct line_counts_vec *files)
{
    struct diff_totals totals = {.files = files->count};

    VEC_EACH (const struct line_counts *, counts, files) {
        totals.added += counts->added;
        totals.removed += counts->removed;
    }
    return totals;
}

static void print_files(const struct line_counts_vec *files)
{
    struct diff_totals total = totals_of(files);
    size_t name_width = 0;
    size_t max = 0;

    VEC_EACH (const struct line_counts *, counts, files) {
        name_width = MAX(name_width, MIN(strlen(counts->name), MAX_NAME_WIDTH));
        max = MAX(max, counts->added + counts->removed);
    }
    VEC_EACH (const struct line_counts *, counts, files)
        print_file(counts, (int)name_width, max);
    pager_printf(COLOR_PLAIN, " %zu file%s changed, %zu insertion%s(+), %zu deletion%s(-)\n",
                 files->count, plural(files->count), total.added, plural(total.added),
                 total.removed, plural(total.removed));
}

static void files_clear(struct line_counts_vec *files)
{
    VEC_EACH (struct line_counts *, counts, files)
        free(counts->name);
    vec_free_items(files);
}

static int count_files(const struct review *review, bool ignores_space,
                       struct line_counts_vec *files)
{
    AUTO_FILEPAIRS struct filepairs pairs = {0};
    const struct diff_options by_lines = {.ignores_space = ignores_space};

    filepairs_start(review, "--numstat", &by_lines, &pairs);
    return count_lines(&pairs, files);
}

int diff_count(const struct review *review, struct diff_totals *totals)
{
    AUTO(files_clear) struct line_counts_vec files = {0};
    int r = count_files(review, false, &files);

    *totals = totals_of(&files);
    return r;
}

int diff_print_stat(const struct review *review, const struct diff_options *options)
{
    AUTO(files_clear) struct line_counts_vec files = {0};
    int r = count_files(review, options->ignores_space, &files);

    if (r < 0)
        return r;
    if (files.count > 0)
        print_files(&files);
    return files.count > 0;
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
        pager_printf(COLOR_PLAIN, "%c\t%s%s%s\n", letters[change->kind], from ? from : "",
                     from ? "\t" : "", name);
    }
    return 0;
}

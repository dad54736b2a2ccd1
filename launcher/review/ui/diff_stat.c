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
};

DEFINE_VEC(line_counts_vec, struct line_counts);

static void count_lines(struct filepairs *pairs, struct line_counts_vec *files)
{
    const struct change *last = NULL;
    struct line_counts *counts = NULL;

    for (size_t i = 0; i < pairs->items.count; i++) {
        const struct filepair *pair = pairs->items.items[i];
        const struct change *change = pair->new ? pair->new : pair->old;
        if (pair->left_out)
            continue;
        /* A change of type is two pairs, but one line. */
        if (!counts || change != last) {
            counts = xzalloc(sizeof *counts);
            counts->name = status_list_name(change);
            vec_push(files, counts);
        }
        /* If the sides differ, git has a line "ADDED\tREMOVED\tNAME", with "-" for binary. */
        const char *tab = pairs->line ? strrchr(pairs->line, '\t') : NULL;
        if (tab && filepairs_names(tab, i)) {
            char *rest = NULL;
            counts->binary = *pairs->line == '-';
            counts->added += strtoull(pairs->line, &rest, 10);
            counts->removed += strtoull(rest, NULL, 10);
            filepairs_advance(pairs);
        }
        counts->binary |= pair->is_big;
        last = change;
    }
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
        pager_printf(COLOR_PLAIN, "%*s\n", count_width, "Bin");
        return;
    }
    pager_printf(COLOR_PLAIN, "%*zu%s", count_width, lines, lines ? " " : "");
    print_bar(COLOR_ADDED, '+', counts->added, max);
    print_bar(COLOR_REMOVED, '-', counts->removed, max);
    pager_printf(COLOR_PLAIN, "\n");
}

static void print_files(const struct line_counts_vec *files)
{
    struct line_counts total = {0};
    size_t name_width = 0;
    size_t max = 0;

    VEC_EACH (const struct line_counts *, counts, files) {
        name_width = MAX(name_width, MIN(strlen(counts->name), MAX_NAME_WIDTH));
        max = MAX(max, counts->added + counts->removed);
        total.added += counts->added;
        total.removed += counts->removed;
    }
    VEC_EACH (const struct line_counts *, counts, files)
        print_file(counts, (int)name_width, max);
    pager_printf(COLOR_PLAIN, " %zu file%s changed, %zu insertion%s(+), %zu deletion%s(-)\n",
                 files->count, plural(files->count), total.added, plural(total.added),
                 total.removed, plural(total.removed));
}

int diff_print_stat(const struct review *review)
{
    AUTO_FILEPAIRS struct filepairs pairs = {0};
    AUTO_OWNED struct line_counts_vec files = {0};
    int r = filepairs_compare(review, "--numstat", &pairs);

    if (r < 0)
        return r;
    count_lines(&pairs, &files);
    if (files.count > 0)
        print_files(&files);
    VEC_EACH (struct line_counts *, counts, &files)
        free(counts->name);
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
        pager_printf(COLOR_PLAIN, "%c\t%s%s%s\n", letters[change->kind], from ? from : "",
                     from ? "\t" : "", name);
    }
    return 0;
}

#include "review/export/branch_summary.h"

#include "lib/quote.h"
#include "review/ui/status_list.h"

#include <string.h>

void branch_report_print(FILE *out, const struct branch_report *report)
{
    VEC_EACH (const char *, line, &report->lines) {
        print_inert(out, line, strlen(line));
        fputc('\n', out);
    }
    listing_print_paths(
        out, "\nSensitive (tools run these unasked; read them before you check anything out):\n",
        &report->sensitive);
    listing_print_paths(out, "\nYour own uncommitted work was taken out of the agent's commits:\n",
                        &report->swept);
    listing_print_paths(
        out,
        "\nLeft out, since the session's edits cannot be told from your uncommitted "
        "ones (`gym merge` takes them):\n",
        &report->mixed);
    listing_print_paths(out, "\nLeft out, since gym runs no git filter (`gym merge` takes them):\n",
                        &report->filtered);
    listing_print_paths(out, "\nLeft out, since they cannot be read:\n", &report->unreadable);
    listing_print_paths(out, "\nLeft out, since a full quota or disk cut them short:\n",
                        &report->cut_short);
    listing_print_paths(
        out,
        "\nLeft out, since these work trees get no branch of their own (`gym merge` "
        "takes their files):\n",
        &report->branchless);
}

void branch_report_clear(struct branch_report *report)
{
    vec_free_items(&report->lines);
    vec_free_items(&report->sensitive);
    vec_free_items(&report->swept);
    vec_free_items(&report->mixed);
    vec_free_items(&report->filtered);
    vec_free_items(&report->unreadable);
    vec_free_items(&report->cut_short);
    vec_free_items(&report->branchless);
}

#include "review/export/branch_summary.h"

#include "lib/quote.h"

#include <string.h>

void branch_summary_print(FILE *out, const struct branch_summary *report)
{
    VEC_EACH (const char *, line, &report->lines) {
        print_escaped(out, line, strlen(line));
        fputc('\n', out);
    }
    print_path_list(
        out, "\nSensitive (tools run these unasked; read them before you check anything out):\n",
        &report->sensitive);
    print_path_list(out, "\nYour own uncommitted work was taken out of the agent's commits:\n",
                    &report->swept);
    print_path_list(out,
                    "\nLeft out, since the session's edits cannot be told from your uncommitted "
                    "ones (`gym merge` takes them):\n",
                    &report->mixed);
    print_path_list(out, "\nLeft out, since gym runs no git filter (`gym merge` takes them):\n",
                    &report->filtered);
    print_path_list(out, "\nLeft out, since they cannot be read:\n", &report->unreadable);
    print_path_list(out, "\nLeft out, since a full quota or disk cut them short:\n",
                    &report->cut_short);
    print_path_list(out,
                    "\nLeft out, since these work trees get no branch of their own (`gym merge` "
                    "takes their files):\n",
                    &report->branchless);
}

void branch_summary_clear(struct branch_summary *report)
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

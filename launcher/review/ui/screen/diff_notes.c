/* The diff pane's words about a change or a group, beyond the lines of text. */
#include "lib/alloc.h"
#include "lib/quote.h"
#include "lib/units.h"
#include "review/changes/content.h"
#include "review/ui/screen/diff_lines.h"
#include "review/ui/screen/file_parts.h"
#include "review/ui/status_list.h"

static void describe_entry(struct diff_lines *lines, const char *owner, struct stat_data entry)
{
    if (S_ISREG(entry.mode))
        diff_lines_say(lines, LINE_NOTE, "%s: a file of %s.", owner, size_format(entry.size).text);
    else if (entry.mode)
        diff_lines_say(lines, LINE_NOTE, "%s: a %s.", owner, status_list_type_name(entry.mode));
    else
        diff_lines_say(lines, LINE_NOTE, "%s: nothing.", owner);
}

static void describe_versions(struct diff_lines *lines, struct change *change)
{
    describe_entry(lines, "Before", change_old_end(change)->touched->base);
    if (change_listed_conflict(change))
        describe_entry(lines, "In the project",
                       content_stat_data(change_contested_end(change), VERSION_PROJECT));
    describe_entry(lines, "In the session", content_stat_data(change, VERSION_VIEW));
}

static void describe_risks(struct diff_lines *lines, const struct listed_file *file,
                           const struct file_sides *sides)
{
    const struct change *change = file->change;
    enum conflict conflict = change_listed_conflict(change);

    if (change_listed_group(change) == GROUP_SENSITIVE)
        diff_lines_say(lines, LINE_WARNING,
                       "Sensitive: a tool on your machine may run this unasked. Only ! takes it.");
    if (change->touched->is_cut_short)
        diff_lines_say(lines, LINE_WARNING,
                       "Cut short by a full quota or disk, so it is incomplete. Only ! takes it.");
    if (conflict)
        diff_lines_say(lines, LINE_ALERT, "Conflict: %s.", conflict_reason(conflict));
    else if (change->merged_text && change->merged_text->is_three_way)
        diff_lines_say(lines, LINE_NOTE, "Changed in the project too; a merge keeps both edits.");
    if (conflict && !sides->settles_by_line)
        diff_lines_say(lines, LINE_NOTE, "< keeps the project's side, and > takes the session's.");
}

void diff_lines_describe(struct diff_lines *lines, const struct listed_file *file,
                         const struct file_sides *sides)
{
    struct change *change = file->change;
    mode_t old_mode = change_base_mode(change);
    bool has_same_bytes = change->kind == CHANGE_MODE || change->touched->data_in_lower;
    bool is_plain = sides->by_session || has_same_bytes;

    describe_risks(lines, file, sides);
    if (!sides->settles_by_line && (!is_plain || change->conflict || change->kind == CHANGE_TYPE))
        describe_versions(lines, change);
    if (change->moved_to) {
        AUTO_FREE char *name = quote_name(change->moved_to);
        diff_lines_say(lines, LINE_NOTE, "The project now has it as %s, and a merge writes there.",
                       name);
    }
    if (change->target) {
        AUTO_FREE char *target = quote_name(change->target);
        diff_lines_say(lines, LINE_WARNING, "It links to %s", target);
    }
    if (same_type(old_mode, change->mode) && old_mode != change->mode) {
        struct diff_line *line = diff_lines_say(lines, LINE_WARNING, "Mode %o -> %o",
                                                old_mode & ALLPERMS, change->mode & ALLPERMS);
        line->part = parts_include_mode(file, sides) ? MODE_PART : NO_PART;
    } else if (S_ISREG(change->mode) && !S_ISREG(old_mode) &&
               change->mode & (S_IXUSR | S_ISUID | S_ISGID)) {
        diff_lines_say(lines, LINE_WARNING, "Mode %o", change->mode & ALLPERMS);
    }
    if (!is_plain && S_ISREG(change->mode ?: old_mode) && !sides->settles_by_line)
        diff_lines_say(lines, LINE_NOTE,
                       "The contents are not shown: binary, very large, or without a base.");
    else if (has_same_bytes || (sides->by_session && sides->by_session->count == 0))
        diff_lines_say(lines, LINE_NOTE,
                       old_mode && change->mode ? "The contents are the same." : "It is empty.");
}

void diff_lines_of_group(struct diff_lines *lines, const struct review *review,
                         enum change_group group)
{
    static const char *const meanings[] = {
        [GROUP_SENSITIVE] = "Tools on your machine may run these unasked. Take each one with !.",
        [GROUP_SOURCE] = "Space takes all of these that have no conflict.",
        [GROUP_IGNORED] = "git ignores these. Enter lists them one by one, and Space takes all.",
        [GROUP_COUNT] = "No file has changed.",
    };
    AUTO_VEC struct change_vec changes = {0};
    AUTO_FREE char *text = NULL;
    size_t length = 0;
    FILE *out = allocated(open_memstream(&text, &length));

    status_list_of_group(review, group, &changes);
    status_list_print(out, &changes, false);
    if (review->pending_refs.count > 0) {
        fputc('\n', out);
        status_list_print_pending(out, review, true);
    }
    fclose(out);
    diff_lines_say(lines, group == GROUP_SENSITIVE ? LINE_WARNING : LINE_NOTE, "%s",
                   meanings[group]);
    diff_lines_say(lines, LINE_NOTE, "\n%s", text);
}

/* The keys that take, drop and settle. They only note a choice; merging.c carries it out. */
#include "review/changes/conflicts/resolve.h"
#include "review/ui/screen/file_parts.h"
#include "review/ui/screen/screen_state.h"

#define HOW_TO_SETTLE "< keeps the project's side, and > takes the session's."

static bool may_choose_with_group(const struct listed_file *file, enum change_group group,
                                  enum choice choice)
{
    return change_listed_group(file->change) == group &&
           (choice == CHOICE_DROP ||
            (!file_is_guarded(file) && !change_listed_conflict(file->change)));
}

/* It overrides no other choice. If nothing is left to choose, it takes its own back. */
static void toggle_group(struct screen *screen, enum change_group group, enum choice choice)
{
    bool any_is_open = false;
    size_t left_out = 0;

    VEC_EACH (const struct listed_file *, file, &screen->present->files) {
        if (may_choose_with_group(file, group, choice))
            any_is_open |= !file->choice;
        else
            left_out += change_listed_group(file->change) == group && !file->choice;
    }
    VEC_EACH (struct listed_file *, file, &screen->present->files) {
        if (may_choose_with_group(file, group, choice) &&
            file->choice == (any_is_open ? CHOICE_OPEN : choice))
            file_choose(file, any_is_open ? choice : CHOICE_OPEN);
    }
    if (left_out > 0)
        screen_say(screen, "%zu left out: conflicts and files marked ! are chosen one by one.",
                   left_out);
}

static bool target_has(const struct diff_pane *pane, enum choice choice)
{
    struct span target = diff_pane_target(pane);

    for (size_t i = target.start; i < target.end; i++) {
        size_t part = pane->lines.items.items[i]->part;
        if (part && part_choice(pane->subject.file, part) != choice)
            return false;
    }
    return true;
}

static void choose_target(struct screen *screen, enum choice choice)
{
    struct diff_pane *pane = &screen->diff;
    struct span target = diff_pane_target(pane);
    size_t count = 0;

    for (size_t i = target.start; i < target.end; i++) {
        size_t part = pane->lines.items.items[i]->part;
        if (part)
            part_choose(pane->subject.file, &pane->sides, part, choice);
        count += part != NO_PART;
    }
    if (count > 0)
        parts_sum_up(pane->subject.file, &pane->sides);
    else if (screen->ignores_space)
        screen_say(screen, "Lines are chosen with their white space in sight; w shows it.");
    else
        screen_say(screen, "No line has changed here; J goes to the next edit.");
    pane->is_selecting = false;
}

static void toggle(struct screen *screen, enum choice choice, bool is_guard_key)
{
    const struct diff_pane *pane = &screen->diff;
    struct listed_file *file = pane->subject.file;

    if (!file) {
        toggle_group(screen, pane->subject.group, choice);
        return;
    }
    bool by_line = screen->focus == PANE_DIFF && pane->sides.divisible;
    bool is_conflict = change_listed_conflict(file->change);
    if (by_line ? !is_conflict && target_has(pane, choice)
                : file->choice == choice || (choice == CHOICE_TAKE && file->is_settled))
        choice = CHOICE_OPEN;
    file->is_unlocked |= is_guard_key;
    if (choice == CHOICE_TAKE && file_is_guarded(file) && !is_guard_key)
        screen_say(screen, "This file needs a key of its own: ! takes it.");
    else if (is_conflict && (by_line || choice == CHOICE_TAKE))
        screen_say(screen, "This is a conflict: " HOW_TO_SETTLE);
    else if (by_line)
        choose_target(screen, choice);
    else if (screen->focus == PANE_DIFF && pane->is_selecting)
        screen_say(screen, "This change can only be chosen whole.");
    else
        file_choose(file, choice);
}

void choose_take(struct screen *screen)
{
    toggle(screen, CHOICE_TAKE, false);
}

void choose_guarded(struct screen *screen)
{
    if (screen->diff.subject.file)
        toggle(screen, CHOICE_TAKE, true);
    else
        screen_say(screen, "! takes one file at a time.");
}

void choose_drop(struct screen *screen)
{
    toggle(screen, CHOICE_DROP, false);
}

void choose_all(struct screen *screen)
{
    toggle_group(screen, GROUP_SOURCE, CHOICE_TAKE);
}

/* From the list of files this settles every conflict of the file, and else those at the cursor. */
static void settle_lines(struct screen *screen, enum choice old, enum choice new)
{
    struct diff_pane *pane = &screen->diff;
    struct span target = diff_pane_target(pane);
    const struct edit *last = NULL;

    VEC_EACH (const struct diff_line *, line, &pane->lines.items) {
        bool is_meant =
            screen->focus != PANE_DIFF || (line_at >= target.start && line_at < target.end);
        if (is_meant && line->part && line->edit != last) {
            parts_choose_edit(pane->subject.file, &pane->sides, line->edit, old, new);
            last = line->edit;
        }
    }
    if (last)
        parts_sum_up(pane->subject.file, &pane->sides);
    else
        screen_say(screen, "There is no conflict here; J and K go to them.");
    pane->is_selecting = false;
}

/* `old` is the choice for the project's lines and `new` that for the session's; see file_parts.h.
 */
static void settle(struct screen *screen, enum choice old, enum choice new)
{
    struct listed_file *file = screen->diff.subject.file;
    bool by_line = screen->diff.sides.settles_by_line;

    if (!file || !change_listed_conflict(file->change))
        screen_say(screen, "There is no conflict here.");
    else if ((by_line || new == CHOICE_TAKE) && file_is_guarded(file) && !file->is_unlocked)
        screen_say(screen, "This file needs a key of its own: press ! first.");
    else if (by_line)
        settle_lines(screen, old, new);
    else if (old != new)
        screen_say(screen, "These sides cannot be combined: " HOW_TO_SETTLE);
    else if (new == CHOICE_TAKE &&
             !resolve_can(&screen->present->review, file->change, STRATEGY_SESSION))
        screen_say(
            screen,
            "The session's side cannot be merged as things stand; see the conflict's reason.");
    else
        file_choose(file, new);
}

void choose_project(struct screen *screen)
{
    settle(screen, CHOICE_DROP, CHOICE_DROP);
}

void choose_session(struct screen *screen)
{
    settle(screen, CHOICE_TAKE, CHOICE_TAKE);
}

void choose_both(struct screen *screen)
{
    settle(screen, CHOICE_DROP, CHOICE_TAKE);
}

/* The keys that act on the project or end the review. Each asks first. */
#include "lib/alloc.h"
#include "lib/process.h"
#include "lib/units.h"
#include "review/trash/trash_entry.h"
#include "review/ui/screen/apply_choices.h"
#include "review/ui/screen/screen_state.h"
#include "review/ui/status.h"
#include "review/ui/status_list.h"

enum fate {
    FATE_GUARDED,
    FATE_SETTLED,
    FATE_MERGED,
    FATE_IN_PART,
    FATE_DROPPED,
    FATES,
};

static const char *const HEADINGS[FATES] = {
    "Merge, although it is sensitive or cut short",
    "Merge, with the conflict settled as you chose",
    "Merge",
    "Merge or drop the chosen lines of",
    "Drop",
};

static enum fate fate_of(const struct listed_file *file)
{
    if (file->choice == CHOICE_DROP)
        return FATE_DROPPED;
    if (file_shown_choice(file) == CHOICE_PARTS)
        return FATE_IN_PART;
    if (file_is_guarded(file))
        return FATE_GUARDED;
    return change_listed_conflict(file->change) ? FATE_SETTLED : FATE_MERGED;
}

static void list_chosen(FILE *out, const struct file_list *list)
{
    for (enum fate fate = 0; fate < FATES; fate++) {
        AUTO_VEC struct change_vec changes = {0};
        VEC_EACH (const struct listed_file *, file, &list->files) {
            if (file->choice && fate_of(file) == fate)
                vec_push(&changes, file->change);
        }
        if (changes.count > 0)
            fprintf(out, "%s:\n", HEADINGS[fate]);
        status_list_print(out, &changes, fate == FATE_MERGED);
    }
}

static bool drops_any(const struct file_list *list)
{
    VEC_EACH (const struct listed_file *, file, &list->files) {
        if (file->choice == CHOICE_DROP ||
            (file->choice == CHOICE_PARTS && !file->is_settled &&
             memchr(file->parts.data, CHOICE_DROP, file->parts.length)))
            return true;
    }
    return false;
}

static bool confirm_choices(struct screen *screen)
{
    const struct file_list *list = screen->present;
    AUTO_FREE char *text = NULL;
    size_t length = 0;
    FILE *out = allocated(open_memstream(&text, &length));

    summary_print_head_change(out, screen->session);
    list_chosen(out, list);
    if (drops_any(list))
        fprintf(out,
                "\nFor %d days, `gym restore` brings back all but dependency and build folders.\n",
                TRASH_DAYS);
    fclose(out);
    return dialog_confirm(screen, "Carry out these choices?", text);
}

void merge_choices(struct screen *screen)
{
    struct applied applied = {0};
    struct log_capture capture;

    if (file_list_count_chosen(screen->present) == 0) {
        screen_say(screen, "Nothing is chosen. Space takes a file or a hunk, and a takes all.");
        return;
    }
    if (!confirm_choices(screen))
        return;
    screen_say_busy(screen, "Merging");
    diff_pane_unload(screen, false);
    log_capture_begin(&capture);
    int r = choices_apply(screen->present, &applied);
    /* The merge looks further for sensitive files, and may have found one. */
    screen->is_thorough |= r < 0;
    screen_reload(screen);
    screen->focus = PANE_FILES;
    terminal_forget();
    if (applied.merged + applied.dropped > 0)
        screen_say(screen, "Merged %zu change%s, and dropped %zu.%s", applied.merged,
                   plural(applied.merged), applied.dropped,
                   applied.merged > 0 ? " u undoes the merge." : "");
    dialog_tell_log(screen,
                    r == 0                                 ? "Done"
                    : applied.merged + applied.dropped > 0 ? "Only a part was done"
                                                           : "That did not work",
                    &capture);
}

void reload_now(struct screen *screen)
{
    struct log_capture capture;

    log_capture_begin(&capture);
    screen_reload(screen);
    terminal_forget();
    dialog_tell_log(screen, "The session cannot be read", &capture);
}

void undo_merge(struct screen *screen)
{
    if (dialog_confirm(screen, "Undo the last merge?",
                       "The project goes back, and the session gets those changes again."))
        subcommand_run(screen, WORDS("undo"), true);
}

bool may_leave_choices(struct screen *screen)
{
    size_t count = file_list_count_chosen(screen->present);
    AUTO_FREE char *text = xasprintf("You have chosen %zu change%s, and m has not carried that "
                                     "out. Comments and read marks stay, but choices do not.",
                                     count, plural(count));

    return count == 0 || dialog_confirm(screen, "Leave without merging?", text);
}

void quit_screen(struct screen *screen)
{
    screen->is_done = may_leave_choices(screen);
}

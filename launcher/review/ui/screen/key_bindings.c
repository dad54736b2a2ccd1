/* What each key does. The help and the hints come from here too. */
#include "lib/alloc.h"
#include "lib/clock.h"
#include "review/ui/screen/screen_state.h"

enum {
    REACTION_MS = 700 /* a key that comes sooner was meant for what the screen showed before */
};

static action show_help;

static const struct binding {
    const char *label; /* of the keys; NULL for a heading, or if the row above speaks for both */
    const char *help;
    action *run;
    int keys[3];
    bool needs_present; /* it acts on the changes as they are now */
} BINDINGS[] = {
    {.help = "Move"},
    {"j k", "down and up; the arrows too", move_down, .keys = {'j', SPECIAL(KEY_DOWN)}},
    {.run = move_up, .keys = {'k', SPECIAL(KEY_UP)}},
    {"Enter Esc", "into the diff and back; also l and h. Enter folds a group", move_in,
     .keys = {ENTER, 'l', SPECIAL(KEY_RIGHT)}},
    {.run = move_out, .keys = {ESCAPE, 'h', SPECIAL(KEY_LEFT)}},
    {"Tab", "the next pane", move_to_next_pane, .keys = {'\t'}},
    {"J K", "the next and the previous edit", move_to_next_hunk, .keys = {'J'}},
    {.run = move_to_previous_hunk, .keys = {'K'}},
    {"] [", "the next and the previous file", move_to_next_file, .keys = {']'}},
    {.run = move_to_previous_file, .keys = {'['}},
    {"^D ^U", "scroll the diff; PgDn and PgUp too", move_page_down,
     .keys = {CONTROL('d'), SPECIAL(KEY_NPAGE)}},
    {.run = move_page_up, .keys = {CONTROL('u'), SPECIAL(KEY_PPAGE)}},
    {"g G", "the top and the bottom", move_to_start, .keys = {'g', SPECIAL(KEY_HOME)}},
    {.run = move_to_end, .keys = {'G', SPECIAL(KEY_END)}},
    {"/ n N", "search names and diffs; the next and the previous match", search_ask, .keys = {'/'}},
    {.run = search_next, .keys = {'n'}},
    {.run = search_previous, .keys = {'N'}},

    {.help = "Choose a group, a file, a hunk or lines"},
    {"Space", "take it; again to leave it in the session", choose_take, {' '}, true},
    {"!", "take a sensitive file", choose_guarded, {'!'}, true},
    {"d", "drop it, into the trash", choose_drop, {'d'}, true},
    {"v", "select lines in the diff", toggle_selection, .keys = {'v'}},
    {"a", "take all source files", choose_all, {'a'}, true},
    {"< > b",
     "in a conflict: the project's side, the session's, or both",
     choose_project,
     {'<'},
     true},
    {NULL, NULL, choose_session, {'>'}, true},
    {NULL, NULL, choose_both, {'b'}, true},
    {"m", "merge what is taken, and drop what is dropped", merge_choices, {'m'}, true},
    {"u", "undo the last merge", undo_merge, {'u'}, true},

    {.help = "Read and comment"},
    {"r", "mark as read, and go on to what is not", toggle_read, {'r'}, true},
    {"w", "ignore white space, or show it", toggle_space, .keys = {'w'}},
    {"c", "comment on a file or lines, or edit a comment", edit_comment, {'c'}, true},
    {"S", "send the comments: resume the agent with them", send_comments, .keys = {'S'}},
    {"y", "copy the comments to the clipboard", copy_comments, .keys = {'y'}},

    {.help = "History and attempts"},
    {", .", "the checkpoint before, and the one after", step_back, .keys = {','}},
    {.run = step_forward, .keys = {'.'}},
    {"R", "rewind the session to this checkpoint", rewind_here, .keys = {'R'}},
    {"F", "fork a new session from it", fork_here, .keys = {'F'}},
    {"s", "switch to another attempt or session", switch_session, .keys = {'s'}},

    {.help = "The screen"},
    {"^L", "read the session and the project anew", reload_now, .keys = {CONTROL('l')}},
    {"?", "this help", show_help, .keys = {'?'}},
    {"q", "quit", quit_screen, .keys = {'q', CONTROL('c')}},
};

static void show_help(struct screen *screen)
{
    AUTO_BUF struct buf text = {0};

    for (const struct binding *binding = BINDINGS; binding < BINDINGS + LENGTH(BINDINGS);
         binding++) {
        if (!binding->run)
            buf_printf(&text, "%s:\n", binding->help);
        else if (binding->label)
            buf_printf(&text, "  %-10s %s\n", binding->label, binding->help);
    }
    dialog_tell(screen, "Keys", text.data);
}

static const struct binding *find_binding(int key)
{
    for (const struct binding *binding = BINDINGS; binding < BINDINGS + LENGTH(BINDINGS);
         binding++) {
        for (size_t i = 0; key && i < LENGTH(binding->keys); i++) {
            if (binding->keys[i] == key)
                return binding;
        }
    }
    return NULL;
}

void keys_press(struct screen *screen, int key)
{
    const struct binding *binding = find_binding(key);

    free(TAKE_PTR(screen->message));
    if (!binding)
        return;
    /* Passing over a file must stay cheap. Any other key may need its lines. */
    if (screen->focus == PANE_DIFF || (binding->run != move_down && binding->run != move_up))
        diff_pane_load(screen);
    if (binding->needs_present && screen->past)
        screen_say(screen, "This is a checkpoint. Esc goes back to the present.");
    else if (binding->needs_present && binding->run != merge_choices &&
             monotonic_ms() < screen->swapped_ms + REACTION_MS)
        screen_say(screen, "This has just changed. Look at it, and press the key again.");
    else
        binding->run(screen);
}

/* Each hint is a key, a colon and its meaning. */
static const char *hints_of(const struct screen *screen)
{
    const struct listed_file *file = files_pane_current(screen).file;

    if (screen->past || screen->focus == PANE_HISTORY)
        return ", .:step;R:rewind to here;F:fork from here;Tab:next pane;Esc:the present;q:quit";
    if (screen->diff.is_selecting)
        return "j k:extend;Space:take lines;d:drop lines;c:comment;Esc:cancel";
    if (file && file_is_guarded(file) && !file->is_unlocked)
        return "!:take this one;d:drop;r:read;c:comment;m:merge;q:quit";
    if (file && change_listed_conflict(file->change))
        return "<:project's side;>:session's side;b:both;J K:conflicts;c:comment;m:merge;q:quit";
    if (screen->focus == PANE_DIFF)
        return "Space:take hunk;d:drop;v:select lines;c:comment;J K:edits;r:read;m:merge;Esc:back";
    return "Space:take;d:drop;a:take all;Enter:hunks;r:read;m:merge;/:search;, "
           ".:history;s:sessions;q:quit";
}

void keys_paint_hints(const struct screen *screen, struct pen *pen)
{
    AUTO_FREE char *hints =
        xasprintf("%s%s", screen->comments.count > 0 ? "S:send;" : "", hints_of(screen));

    paint_at_end(pen, STYLE_FAINT, " help");
    paint_at_end(pen, STYLE_ACCENT, "?");
    for (char *rest = hints, *hint; (hint = strsep(&rest, ";"));) {
        if (text_width(hint) + 2 > pen->end - pen->x)
            return;
        paint(pen, STYLE_ACCENT, strsep(&hint, ":"));
        paint_format(pen, STYLE_FAINT, " %s  ", hint);
    }
}

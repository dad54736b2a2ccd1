/* The state of the review screen, and what its files offer each other. */
#pragma once

#include "lib/log.h"
#include "review/notes/read_marks.h"
#include "review/text/word_diff.h"
#include "review/ui/screen/diff_lines.h"
#include "review/ui/screen/frame.h"
#include "review/ui/screen/screen.h"

enum pane {
    PANE_FILES,
    PANE_DIFF,
    PANE_HISTORY,
    PANES,
};

struct files_row {
    enum change_group group;
    struct listed_file *file; /* NULL for the group's heading */
};

struct files_pane {
    struct files_row *rows;
    struct scroller scroller;
    bool is_folded[GROUP_COUNT];
};

/* As much of a line as fits the pane's width. */
struct diff_row {
    size_t line;
    struct span bytes;
};

struct diff_pane {
    bool is_loaded;
    struct files_row subject;
    struct file_sides sides;
    struct diff_lines lines;
    struct diff_row *rows;
    struct scroller scroller;
    int width; /* that the rows were made for */
    int digits;
    bool is_selecting;
    size_t anchor; /* the line at which the selection began */
};

struct history_pane {
    struct history_log log;
    struct scroller scroller; /* has no rows if there is no checkpoint */
    size_t shown_row;         /* the one that the other panes are about */
};

/* What tells that the session has gone on. */
struct session_watch {
    bool is_running;
    uint64_t writes;
    struct stat_data journal;
    struct stat_data history;
    int64_t next_ms; /* it is not read anew before this time */
};

struct screen {
    session_lister *list_sessions;
    struct session *session;
    struct file_list *present;
    struct file_list *past; /* the changes of the checkpoint that is shown, or NULL */
    struct read_marks marks;
    struct comment_vec comments;
    struct session_watch watch;
    int64_t swapped_ms; /* when following last put another change under the cursor */
    bool is_thorough;   /* see struct review */

    enum pane focus;
    struct area frames[PANES]; /* of width 0 if the pane does not show */
    struct files_pane files;
    struct diff_pane diff;
    struct history_pane history;
    bool ignores_space;
    char *query;   /* or NULL */
    char *message; /* shows until the next key; or NULL */
    bool is_done;
};

typedef void action(struct screen *screen);

/* layout.c */
void screen_draw(struct screen *screen);
void screen_say(struct screen *screen, const char *format, ...) PRINTF(2, 3);
/* Ends the capture, and says the first line that was logged, if any. */
void screen_say_log(struct screen *screen, struct log_capture *capture);
/* Shows at once that long work has begun. */
void screen_say_busy(struct screen *screen, const char *text);
/* Draws a pane's frame, and returns the pen for its title. */
struct pen pane_begin(const struct screen *screen, enum pane pane);
enum style pane_style(const struct screen *screen, enum pane pane);
enum style pane_cursor_style(const struct screen *screen, enum pane pane);

/* follow.c. These log their failures, and then leave the screen as it was. */
int screen_open_session(struct screen *screen, const char *dir);
int screen_reload(struct screen *screen);
/* Reloads if the session has gone on. Returns whether there is anything new to draw. */
bool screen_follow(struct screen *screen);

/* files_pane.c */
struct file_list *shown_list(const struct screen *screen);
/* The row at the cursor. Without any, its group is GROUP_COUNT. */
struct files_row files_pane_current(const struct screen *screen);
/* Makes the rows anew. The cursor goes to `path` if that is listed, and else stays. */
void files_pane_fill(struct screen *screen, const char *path);
void files_pane_draw(struct screen *screen);
/* Draws the mark of a choice, in one column. */
void paint_choice(struct pen *pen, enum choice choice);

/* diff_pane.c */
/* Loads what the cursor of the files is on, unless that is loaded. */
void diff_pane_load(struct screen *screen);
/* Frees what is loaded. If the same file is loaded next, `keeps_place` keeps the cursor. */
void diff_pane_unload(struct screen *screen, bool keeps_place);
/* The index of the line at the cursor. */
size_t diff_pane_cursor(const struct diff_pane *pane);
void diff_pane_go_to(struct diff_pane *pane, size_t line, size_t offset);
/* The lines that a key acts on: the selection, or else the edit or the hunk at the cursor. */
struct span diff_pane_target(const struct diff_pane *pane);
int diff_pane_gutter(const struct diff_pane *pane);

/* diff_paint.c */
void diff_pane_draw(struct screen *screen);

/* history_pane.c */
/* Reads the checkpoints anew. The cursor stays on its own, or else goes to the present. */
void history_pane_read(struct screen *screen);
/* The changes of the checkpoint at the cursor, for `past`; NULL for the present. */
struct file_list *history_pane_changes(struct screen *screen);
/* Makes the other panes show the checkpoint at the cursor, unless they do. */
void history_pane_load(struct screen *screen);
void history_pane_draw(struct screen *screen);
void history_pane_paint_title(const struct screen *screen, struct pen *pen);
action step_back, step_forward, rewind_here, fork_here;

/* dialogs.c. Each waits for the user's answer. */
void dialog_tell(struct screen *screen, const char *title, const char *text);
bool dialog_confirm(struct screen *screen, const char *title, const char *text);
/* Returns the index of the chosen item, or -1. */
long dialog_choose(struct screen *screen, const char *title, const struct strvec *items,
                   size_t first);
/* Ends the capture, and tells what was logged, if anything. */
void dialog_tell_log(struct screen *screen, const char *title, struct log_capture *capture);

/* text_input.c: returns what was typed, for the caller to free; or NULL if it was cancelled. */
char *dialog_ask(struct screen *screen, const char *title, const char *start);

/* key_bindings.c */
void keys_press(struct screen *screen, int key);
void keys_paint_hints(const struct screen *screen, struct pen *pen);

/* moving.c */
action move_down, move_up, move_page_down, move_page_up, move_to_start, move_to_end;
action move_to_next_hunk, move_to_previous_hunk, move_to_next_file, move_to_previous_file;
action move_in, move_out, move_to_next_pane, toggle_selection, toggle_space;

/* choosing.c */
action choose_take, choose_guarded, choose_drop, choose_all;
action choose_project, choose_session, choose_both;

/* merging.c */
action merge_choices, undo_merge, reload_now, quit_screen;
/* Returns whether there are no choices, or the user lets them go. */
bool may_leave_choices(struct screen *screen);

/* reading.c */
action toggle_read, move_to_unread;
bool file_is_read(const struct screen *screen, const struct listed_file *file);
/* Whether the line's edit has come since the loaded file was marked as read. */
bool line_is_new(const struct screen *screen, const struct diff_line *line);
/* Keeps the loaded file marked if it was only written anew, with the same lines. */
void renew_read_mark(struct screen *screen);

/* commenting.c */
action edit_comment, send_comments, copy_comments;

/* searching.c */
action search_ask, search_next, search_previous;
/* The offset of the first match at or after `from`, or `length`. */
size_t search_find(const char *query, const char *bytes, size_t length, size_t from);

/* switching.c */
action switch_session;
/* Asks first if choices would be lost. */
void switch_to(struct screen *screen, const char *dir);

/* subcommand.c. `words` is a command of gym and its arguments; the session is added. */
/* Runs it behind the screen, and returns whether it succeeded. A failure is always told. */
bool subcommand_run(struct screen *screen, const char *const *words, bool tells_success);
/* Gives it the terminal. */
void subcommand_run_on_terminal(struct screen *screen, const char *const *words);

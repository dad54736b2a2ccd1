/* Writing comments, and handing them to the agent. */
#include "lib/alloc.h"
#include "lib/process.h"
#include "review/ui/screen/screen_state.h"

enum {
    MAX_QUOTED_LINES = 20
};

/* Sets the line of `comment`, and appends its quote. Of many lines, the last ones are quoted. */
static void quote_selection(const struct diff_pane *pane, struct comment *comment,
                            struct buf *quote)
{
    size_t cursor = diff_pane_cursor(pane);
    struct span span =
        pane->is_selecting ? diff_pane_target(pane) : (struct span){cursor, cursor + 1};

    if (span.end - span.start > MAX_QUOTED_LINES)
        span.start = span.end - MAX_QUOTED_LINES;
    for (size_t i = span.start; i < span.end; i++) {
        const struct diff_line *line = pane->lines.items.items[i];
        line_quote(line, quote);
        comment->line = line->number ?: comment->line;
    }
}

/* The comment at the cursor, or else the one on the line at the cursor. */
static const struct comment *find_comment(const struct diff_pane *pane)
{
    const struct diff_line *line = pane->lines.items.items[diff_pane_cursor(pane)];
    const struct diff_line *next = vec_at(&pane->lines.items, diff_pane_cursor(pane) + 1);

    return line->comment ?: next && !pane->is_selecting ? next->comment : NULL;
}

static void store(struct screen *screen, const struct comment *old, const struct comment *new)
{
    AUTO_VEC struct comment_vec replaced = {0};
    struct comment copy = old ? *old : (struct comment){0};
    struct log_capture capture;

    if (old)
        vec_push(&replaced, &copy);
    log_capture_begin(&capture);
    int r = comments_replace(screen->session, &replaced, *new->text ? new : NULL);
    if (r < 0)
        log_error("it read: %s", new->text);
    diff_pane_unload(screen, true);
    comments_clear(&screen->comments);
    comments_read(screen->session, &screen->comments);
    dialog_tell_log(screen, "The comment is not saved", &capture);
}

void edit_comment(struct screen *screen)
{
    const struct diff_pane *pane = &screen->diff;
    AUTO_BUF struct buf quote = {0};

    if (!pane->subject.file) {
        screen_say(screen, "A comment is on a file, or on lines of one.");
        return;
    }
    AUTO_FREE char *path = xstrdup(pane->subject.file->change->path);
    const struct comment *old = screen->focus == PANE_DIFF ? find_comment(pane) : NULL;
    struct comment new = {.path = path};
    buf_add_string(&quote, "");
    if (screen->focus == PANE_DIFF)
        quote_selection(pane, &new, &quote);
    new.quote = quote.data;
    new = old ? *old : new;
    AUTO_FREE char *title = old        ? xstrdup("Edit the comment; an empty one is removed")
                            : new.line ? xasprintf("Comment on line %zu, for the agent", new.line)
                                       : xstrdup("Comment on this file, for the agent");
    AUTO_FREE char *text = dialog_ask(screen, title, old ? old->text : "");
    new.text = text;
    if (text && (old || *text))
        store(screen, old, &new);
}

static bool has_comments(struct screen *screen)
{
    if (screen->comments.count == 0)
        screen_say(screen, "There are no comments yet; c writes one.");
    return screen->comments.count > 0;
}

void send_comments(struct screen *screen)
{
    if (!has_comments(screen))
        return;
    if (session_is_running(screen->session)) {
        screen_say(screen, "The session is running. Its next `gym resume` gets the comments, or y "
                           "copies them.");
        return;
    }
    AUTO_FREE char *prompt = comments_as_prompt(&screen->comments);
    if (dialog_confirm(screen, "Resume the agent with this prompt?", prompt))
        subcommand_run_on_terminal(screen, WORDS("resume", "-q", "-C", screen->session->project));
}

/* A comment that the user has pasted must not reach the agent a second time. */
void copy_comments(struct screen *screen)
{
    struct log_capture capture;

    if (!has_comments(screen))
        return;
    AUTO_FREE char *prompt = comments_as_prompt(&screen->comments);
    terminal_copy(prompt);
    if (!dialog_confirm(
            screen, "Remove the comments?",
            "They are on the clipboard, if your terminal allows that. Paste them to the "
            "agent, and then answer y, so that it does not get them again."))
        return;
    log_capture_begin(&capture);
    comments_replace(screen->session, &screen->comments, NULL);
    screen_reload(screen);
    dialog_tell_log(screen, "The comments stay", &capture);
}

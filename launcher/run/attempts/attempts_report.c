/* What `gym try` prints: the attempts' progress, and at the end a table or JSON. */
#include "lib/alloc.h"
#include "lib/clock.h"
#include "lib/columns.h"
#include "lib/env.h"
#include "lib/json.h"
#include "lib/path.h"
#include "lib/process.h"
#include "lib/quote.h"
#include "run/attempts/attempts.h"
#include "session/attempt.h"

#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>

#define ERASE_BELOW "\r\033[J"

enum {
    DEFAULT_WIDTH = 80,
    DEFAULT_HEIGHT = 24,
};

static int64_t duration_of(const struct attempt_step *step)
{
    return step->began_ms ? (step->ended_ms ?: monotonic_ms()) - step->began_ms : 0;
}

/* The texts that these functions return are for the caller to free. */

static char *describe_time(const struct attempt_step *step)
{
    int64_t ms = duration_of(step);
    int seconds = (int)(ms / 1000);

    if (!step->began_ms)
        return xstrdup("-");
    if (seconds < 10)
        return xasprintf("%d.%ds", seconds, (int)(ms % 1000 / 100));
    return seconds < 60 ? xasprintf("%ds", seconds)
                        : xasprintf("%dm%02ds", seconds / 60, seconds % 60);
}

static char *describe_step(const struct attempt_step *step, const char *success)
{
    if (step->status == NO_STATUS || step->was_stopped)
        return xstrdup(step->was_stopped ? "stopped" : "-");
    if (step->status == 0 || step->status == STATUS_TIMED_OUT)
        return xstrdup(step->status ? "timed out" : success);
    return xasprintf("failed (%d)", step->status);
}

/* "claude opus", or "" if neither was chosen. */
static char *describe_choice(const struct attempt *attempt)
{
    AUTO_FREE char *choice =
        xasprintf("%s%s%s", attempt->agent ?: "", attempt->agent && attempt->model ? " " : "",
                  attempt->model ?: "");

    return quote_name(choice);
}

static char *describe_state(const struct attempt *attempt, enum attempt_state state)
{
    static const char *const names[] = {"waiting", "running", "checking"};

    if (state != ATTEMPT_ENDED)
        return xstrdup(names[state]);
    AUTO_FREE char *run = describe_step(&attempt->progress->run, "done");
    AUTO_FREE char *check = describe_step(&attempt->progress->check, "passed");
    return attempt->progress->check.began_ms ? xasprintf("%s, check %s", run, check)
                                             : TAKE_PTR(run);
}

/* Only printable ASCII is kept, so that the line has a known width, and cannot act on a terminal.
 */
static char *describe_last_line(const struct attempt *attempt)
{
    AUTO_FREE char *line = xstrndup(attempt->progress->last_line, MAX_LAST_LINE);
    AUTO_BUF struct buf plain = {0};

    buf_add_string(&plain, "");
    for (const char *c = line; *c; c++) {
        if (c[0] == '\033' && c[1] == '[') {
            c += 1 + strspn(c + 2, "0123456789;?");
            c += c[1] != '\0';
        } else if (c[0] == '\t' || (c[0] >= ' ' && c[0] <= '~'))
            buf_add_char(&plain, *c == '\t' ? ' ' : *c);
    }
    return buf_take(&plain);
}

static bool can_redraw(void)
{
    return isatty(STDERR_FILENO) && tcgetpgrp(STDERR_FILENO) == getpgrp() &&
           strcmp(env_get("TERM") ?: "dumb", "dumb") != 0;
}

void attempts_erase_progress(struct attempts *attempts)
{
    if (attempts->lines_shown > 0 && can_redraw())
        fprintf(stderr, "\033[%zuA" ERASE_BELOW, attempts->lines_shown);
    attempts->lines_shown = 0;
}

/* Returns false, and draws nothing, if the block does not fit on the screen. */
static bool redraw(struct attempts *attempts)
{
    AUTO_OWNED struct strvec cells = {0};
    AUTO_OWNED struct strvec lines = {0};
    AUTO_BUF struct buf block = {0};
    struct winsize size = {0};

    ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
    if (attempts->all.count >= (size.ws_row ?: DEFAULT_HEIGHT))
        return false;
    VEC_EACH (struct attempt *, attempt, &attempts->all) {
        attempt->told = attempt->progress->state;
        vec_push(&cells, xstrdup(attempt->session->name));
        vec_push(&cells, describe_choice(attempt));
        vec_push(&cells, describe_state(attempt, attempt->told));
        vec_push(&cells, describe_time(&attempt->progress->run));
        vec_push(&cells, describe_last_line(attempt));
    }
    columns_format(&cells, cells.count / attempts->all.count, &lines);
    if (attempts->lines_shown > 0)
        buf_printf(&block, "\033[%zuA", attempts->lines_shown);
    VEC_EACH (const char *, line, &lines)
        buf_printf(&block, "\r%.*s\033[K\n", (size.ws_col ?: DEFAULT_WIDTH) - 1, line);
    fputs(block.data, stderr);
    attempts->lines_shown = lines.count;
    return true;
}

void attempts_show_progress(struct attempts *attempts)
{
    if (attempts->quiet || (can_redraw() && redraw(attempts)))
        return;
    attempts->lines_shown = 0;
    VEC_EACH (struct attempt *, attempt, &attempts->all) {
        enum attempt_state state = attempt->progress->state;
        AUTO_FREE char *text = describe_state(attempt, state);
        if (state != attempt->told)
            fprintf(stderr, "%s: %s\n", attempt->session->name, text);
        attempt->told = state;
    }
}

static char *merge_command(const struct attempt *attempt)
{
    return xasprintf("gym merge -n %s", attempt->session->name);
}

static void add_row(const struct attempt *attempt, struct strvec *cells)
{
    const struct attempt_progress *progress = attempt->progress;
    const struct diff_totals *totals = &progress->totals;

    vec_push(cells, xasprintf("%u", attempt->number));
    vec_push(cells, describe_choice(attempt));
    vec_push(cells, progress->run.began_ms ? describe_step(&progress->run, "done")
                                           : xstrdup("not started"));
    vec_push(cells, describe_step(&progress->check, "passed"));
    vec_push(cells, progress->is_counted ? xasprintf("%zu", totals->files) : xstrdup("-"));
    vec_push(cells, progress->is_counted ? xasprintf("+%zu -%zu", totals->added, totals->removed)
                                         : xstrdup("-"));
    vec_push(cells, describe_time(&progress->run));
    vec_push(cells, merge_command(attempt));
}

static void print_output_of_failed(const struct attempts *attempts)
{
    const char *heading = "\nThe output of what has failed:\n";

    VEC_EACH (const struct attempt *, attempt, &attempts->all) {
        const struct attempt_progress *progress = attempt->progress;
        const struct attempt_step *step = progress->run.status ? &progress->run : &progress->check;
        if (step->status <= 0 || step->was_stopped)
            continue;
        AUTO_FREE char *path =
            path_join(attempt->session->dir,
                      step == &progress->run ? ATTEMPT_OUTPUT_NAME : CHECK_OUTPUT_NAME);
        AUTO_FREE char *word = quote_shell(path);
        printf("%s  %s\n", heading, word);
        heading = "";
    }
}

void attempts_print_table(const struct attempts *attempts)
{
    const struct attempt *first = attempts->all.items[0];
    AUTO_OWNED struct strvec cells = {0};

    argv_add(&cells, WORDS("#", first->agent || first->model ? "WITH" : "", "RUN", "CHECK", "FILES",
                           "LINES", "TIME", "TO MERGE"));
    size_t columns = cells.count;
    VEC_EACH (const struct attempt *, attempt, &attempts->all)
        add_row(attempt, &cells);
    columns_print(&cells, columns);
    print_output_of_failed(attempts);
    if (attempts->all.count > 1)
        printf("\nTo compare two:\n  gym diff -n %s --against %s\n", first->session->name,
               attempts->all.items[1]->session->name);
}

static json_t *json_of_step(const struct attempt *attempt, const struct attempt_step *step,
                            const char *output_name)
{
    if (step->status == NO_STATUS)
        return json_null();
    json_t *report =
        allocated(json_pack("{sisb}", "status", step->status, "stopped", step->was_stopped));
    AUTO_FREE char *output = path_join(attempt->session->dir, output_name);
    json_set_count(report, "ms", (uint64_t)duration_of(step));
    json_set_text(report, "output", output);
    return report;
}

static json_t *json_of_attempt(const struct attempts *attempts, const struct attempt *attempt)
{
    const struct attempt_progress *progress = attempt->progress;
    json_t *report = allocated(json_object());
    AUTO_FREE char *merge = merge_command(attempt);

    json_set_count(report, "number", attempt->number);
    json_set_text(report, "name", attempt->session->name);
    if (attempt->agent)
        json_set_text(report, "agent", attempt->agent);
    if (attempt->model)
        json_set_text(report, "model", attempt->model);
    json_object_set_new(report, "passed", json_boolean(attempt_has_passed(attempts, attempt)));
    json_object_set_new(report, "run", json_of_step(attempt, &progress->run, ATTEMPT_OUTPUT_NAME));
    json_object_set_new(report, "check",
                        json_of_step(attempt, &progress->check, CHECK_OUTPUT_NAME));
    if (progress->is_counted) {
        json_set_count(report, "files", progress->totals.files);
        json_set_count(report, "added", progress->totals.added);
        json_set_count(report, "removed", progress->totals.removed);
    }
    json_set_text(report, "merge", merge);
    return report;
}

void attempts_print_json(const struct attempts *attempts)
{
    AUTO_JSON json_t *reports = allocated(json_array());

    VEC_EACH (const struct attempt *, attempt, &attempts->all)
        json_array_append_new(reports, json_of_attempt(attempts, attempt));
    json_print(reports);
}

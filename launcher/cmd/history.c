#include "review/history/history.h"
#include "cmd/commands.h"
#include "cmd/review_command.h"
#include "lib/alloc.h"
#include "lib/quote.h"
#include "lib/units.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

enum {
    MAX_CAUSE_BYTES = 100
};

static const struct option OPTIONS[] = {
    {.include = HISTORY_SESSION_OPTIONS},
    {NULL, "--json", NULL, "an array of checkpoints, for scripts", REVIEW_FIELD(json)},
    {0},
};

static json_t *json_of_checkpoint(const struct checkpoint *checkpoint,
                                  const struct checkpoint_counts *counts)
{
    json_t *item = allocated(json_object());

    json_set_count(item, "number", checkpoint->number);
    json_set_count(item, "time", (uint64_t)checkpoint->time.tv_sec);
    if (checkpoint->label)
        json_set_text(item, "label", checkpoint->label);
    if (checkpoint->prompt)
        json_set_text(item, "prompt", checkpoint->prompt);
    if (checkpoint->command)
        json_set_text(item, "command", checkpoint->command);
    json_set_count(item, "files", counts->files);
    json_set_count(item, "added", counts->added);
    json_set_count(item, "removed", counts->removed);
    json_set_count(item, "ignored_files", counts->ignored_files);
    json_object_set_new(item, "git", json_boolean(counts->has_git));
    return item;
}

/* "2 files +10 -1, 300 ignored, git", for the caller to free. */
static char *describe_counts(const struct checkpoint_counts *counts)
{
    AUTO_BUF struct buf text = {0};

    if (counts->files > 0)
        buf_printf(&text, "%zu file%s +%zu -%zu", counts->files, plural(counts->files),
                   counts->added, counts->removed);
    if (counts->ignored_files > 0)
        buf_printf(&text, "%s%zu ignored", text.length > 0 ? ", " : "", counts->ignored_files);
    if (counts->has_git)
        buf_printf(&text, "%sgit", text.length > 0 ? ", " : "");
    return text.length > 0 ? buf_take(&text) : xstrdup("-");
}

static void print_row(const struct checkpoint *checkpoint, const char *counts, int width)
{
    AUTO_FREE char *cause = checkpoint_describe(checkpoint);
    size_t length = utf8_prefix(cause, MAX_CAUSE_BYTES);
    char stamp[32] = "";
    struct tm local;

    if (localtime_r(&checkpoint->time.tv_sec, &local))
        strftime(stamp, sizeof stamp, "%F %T", &local);
    printf("%4" PRIu64 "  %s  %-*s%s%.*s%s\n", checkpoint->number, stamp, *cause ? width : 0,
           counts, *cause ? "  " : "", (int)length, cause, cause[length] ? "..." : "");
}

static void print_table(const struct session *session, const struct checkpoint_vec *checkpoints,
                        const struct checkpoint_counts *counts)
{
    AUTO_OWNED struct strvec texts = {0};
    AUTO_FREE char *name = quote_name(session->name);
    size_t width = 0;

    if (checkpoints->count == 0) {
        printf("Session %s has no checkpoint yet.\n", name);
        return;
    }
    for (size_t i = 0; i < checkpoints->count; i++) {
        vec_push(&texts, describe_counts(&counts[i]));
        width = MAX(width, strlen(texts.items[i]));
    }
    printf("Session %s. Each checkpoint holds the files as they were after its row.\n", name);
    print_row(&(struct checkpoint){.time = session->created}, "the start", 0);
    VEC_EACH (const struct checkpoint *, checkpoint, checkpoints)
        print_row(checkpoint, texts.items[checkpoint_at], (int)width);
}

static int show_history(const struct review_args *args)
{
    AUTO_HISTORY_LOG struct history_log log = {0};
    AUTO_FREE struct checkpoint_counts *counts = NULL;
    AUTO_JSON json_t *items = allocated(json_array());
    int r = history_log_require(args->session, 0, &log);

    if (r < 0)
        return r;
    r = history_count(args->session, &log, &counts);
    if (r < 0)
        return r;
    if (!args->json) {
        print_table(args->session, &log.checkpoints, counts);
        return 0;
    }
    VEC_EACH (const struct checkpoint *, checkpoint, &log.checkpoints)
        json_array_append_new(items, json_of_checkpoint(checkpoint, &counts[checkpoint_at]));
    json_print(items);
    return 0;
}

const struct command HISTORY_COMMAND = {
    .name = "history",
    .summary = "a session's checkpoints",
    .usage = "Usage: gym history [-n NAME] [--json]\n"
             "\n"
             "Lists a session's checkpoints, each with what has changed since the one before, and "
             "the\n"
             "command ($) or the prompt (>) that has changed it.\n",
    .options = OPTIONS,
    .examples = "  gym history\n"
                "  gym history -n fix-login --json | jq '.[-1].number'\n",
    .run = review_command_run,
    .data = &(const struct review_action){show_history, .locate = session_locate_last_written},
};

#include "cmd/commands.h"
#include "cmd/review_command.h"
#include "lib/alloc.h"
#include "lib/quote.h"
#include "session/event_log.h"

#include <string.h>

static const char HELP[] =
    "Usage: gym log [-n NAME] [--json]\n"
    "\n"
    "Shows what happened in a session: commands, refusals, hosts, hidden files and quota hits.\n"
    "The log is kept outside the sandbox.\n"
    "\n" SESSION_OPTIONS_HELP "  --json               an array of events, for scripts\n"
    "\n"
    "Examples:\n"
    "  gym log\n"
    "  gym log -n fix-login --json | jq -r '.[] | select(.event == \"command\") | .command'\n";

static bool is_detail(const char *key)
{
    return strcmp(key, "time") != 0 && strcmp(key, "event") != 0 && !strstr(key, "_base64");
}

static char *shown_value(const json_t *event, const char *key)
{
    AUTO_FREE char *text = json_get_text(event, key);

    if (text)
        return quote_name(text);
    return allocated(json_dumps(json_object_get(event, key), JSON_ENCODE_ANY | JSON_ENSURE_ASCII));
}

/* One line, whatever it holds: the first field is what it is about, and the rest are details. */
static void print_event(json_t *event)
{
    time_t when = (time_t)json_get_count(event, "time");
    AUTO_FREE char *kind = shown_value(event, "event");
    char stamp[32] = "";
    struct tm local;
    size_t shown = 0;

    if (localtime_r(&when, &local))
        strftime(stamp, sizeof stamp, "%F %T", &local);
    printf("%s  %-12s", stamp, kind);
    for (void *field = json_object_iter(event); field;
         field = json_object_iter_next(event, field)) {
        const char *key = json_object_iter_key(field);
        if (!is_detail(key))
            continue;
        AUTO_FREE char *value = shown_value(event, key);
        if (shown++ == 0)
            printf("  %s", value);
        else
            printf("  (%s: %s)", key, value);
    }
    putchar('\n');
}

static int show_log(const struct cmd_args *args)
{
    AUTO_JSON json_t *events = event_log_read(args->session, NULL);

    if (args->options & OPTION_JSON) {
        json_print(events);
        return 0;
    }
    for (size_t i = 0; i < json_array_size(events); i++)
        print_event(json_array_get(events, i));
    return 0;
}

int command_log(int argc, char **argv)
{
    static const struct review_command command = {
        .help = HELP,
        .accepts = OPTION_SESSION | OPTION_JSON,
        .run = show_log,
    };

    return review_command_run(&command, argc, argv);
}

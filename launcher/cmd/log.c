#include "cmd/commands.h"
#include "cmd/review_command.h"
#include "lib/alloc.h"
#include "lib/quote.h"
#include "session/event_log.h"

#include <inttypes.h>
#include <string.h>

static const struct option OPTIONS[] = {
    {.include = SESSION_OPTIONS},
    {NULL, "--json", NULL, "an array of events, for scripts", REVIEW_FIELD(json)},
    {0},
};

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

/* An event takes one line, whatever it holds. Its first field is its subject. */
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
    JSON_EACH_KEY (key, event) {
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

/* A command is logged before it runs, and its end later. People read the two as one event. */
static json_t *read_events(const struct session *session)
{
    AUTO_JSON json_t *logged = event_log_read(session, NULL);
    AUTO_JSON json_t *running = allocated(json_object());
    json_t *events = allocated(json_array());

    JSON_EACH (event, logged) {
        AUTO_FREE char *id = xasprintf("%" PRIu64, json_get_count(event, "id"));
        if (event_is(event, COMMAND_END_EVENT)) {
            json_t *command = json_object_get(running, id);
            json_object_set(command, "status", json_object_get(event, "status"));
            json_object_set(command, "ms", json_object_get(event, "ms"));
            json_object_del(running, id);
            continue;
        }
        if (event_is(event, "command") && json_object_del(event, "id") == 0)
            json_object_set(running, id, event);
        json_array_append(events, event);
    }
    return events;
}

static int show_log(const struct review_args *args)
{
    AUTO_JSON json_t *events = read_events(args->session);

    if (args->json) {
        json_print(events);
        return 0;
    }
    JSON_EACH (event, events)
        print_event(event);
    return 0;
}

const struct command LOG_COMMAND = {
    .name = "log",
    .summary = "what happened in a session",
    .usage = "Usage: gym log [-n NAME] [--json]\n"
             "\n"
             "Shows what happened in a session: commands, refusals, hosts, hidden files and quota "
             "hits.\n"
             "The log is kept outside the sandbox.\n",
    .options = OPTIONS,
    .examples =
        "  gym log\n"
        "  gym log -n fix-login --json | jq -r '.[] | select(.event == \"command\") | .command'\n",
    .run = review_command_run,
    .data = &(const struct review_action){.run = show_log},
};

#include "cmd/commands.h"
#include "cmd/mounted_views.h"
#include "lib/alloc.h"
#include "lib/log.h"
#include "lib/quote.h"
#include "lib/units.h"
#include "session/control_client.h"
#include "session/event_log.h"

#include <inttypes.h>
#include <string.h>

enum {
    SHOWN_EVENTS = 10
};

struct status_args {
    bool json;
};

static const struct option OPTIONS[] = {
    {NULL, "--json", NULL, "one object, for scripts", OPTION_FIELD(struct status_args, json)},
    {0},
};

static int ask_daemon(const struct session *session, const char *mountpoint, json_t *status)
{
    AUTO_JSON json_t *request = allocated(json_pack("{ss}", "op", "status"));
    AUTO_JSON json_t *reply = NULL;
    AUTO_FREE char *word = quote_shell(mountpoint);
    int r = control_call(session, request, &reply);

    /* A daemon mounts before it listens. By the time that its view answers, it does both. */
    if (r == -ECONNREFUSED && !view_is_dead(mountpoint))
        r = control_call(session, request, &reply);
    if (r == -ECONNREFUSED)
        return fail(r,
                    "the daemon of session %s is gone. Its changes are safe: mount it again, or "
                    "run `gymfs unmount %s`",
                    session->name, word);
    if (r < 0)
        return fail_errno(r, "cannot ask the daemon of session %s", session->name);
    json_set_text(status, "name", session->name);
    json_set_text(status, "project", session->project);
    json_set_text(status, "dir", session->dir);
    json_set_text(status, "mountpoint", mountpoint);
    json_object_update(status, reply);
    json_object_set_new(status, "refusals", event_log_read(session, "quota"));
    json_object_set_new(status, "overshoots", event_log_read(session, "overshoot"));
    json_object_set_new(status, "hidden", event_log_read(session, "hidden"));
    return 0;
}

static char *shown_text(const json_t *object, const char *key)
{
    AUTO_FREE char *text = json_get_text(object, key);

    return quote_name(text ? text : "");
}

static void print_field(const char *label, const json_t *status, const char *key)
{
    AUTO_FREE char *text = shown_text(status, key);

    printf("%-11s %s\n", label, text);
}

static void print_events(const char *label, const json_t *events)
{
    size_t count = json_array_size(events);

    printf("%-11s %zu%s\n", label, count, count > SHOWN_EVENTS ? "; the latest:" : "");
    for (size_t i = count > SHOWN_EVENTS ? count - SHOWN_EVENTS : 0; i < count; i++) {
        AUTO_FREE char *path = shown_text(json_array_get(events, i), "path");
        AUTO_FREE char *key = shown_text(json_array_get(events, i), "limit");
        for (enum limit limit = 0; limit < LIMIT_COUNT; limit++) {
            if (strcmp(key, limit_key(limit)) == 0)
                printf("  %s: over %s (`gym limit %s` raises it)\n", path,
                       limit_describe(limit, json_get_count(json_array_get(events, i), "max")).text,
                       limit_flag(limit));
        }
    }
}

static void print_status(const json_t *status)
{
    const json_t *usage = json_object_get(status, "usage");
    uint64_t files = json_get_count(usage, "files");
    json_t *requests = json_object_get(status, "requests");
    AUTO_OWNED struct strvec hidden = {0};

    print_field("Session", status, "name");
    print_field("Project", status, "project");
    print_field("Stored in", status, "dir");
    printf("Written     %s in %" PRIu64 " file%s\n",
           size_format(json_get_count(usage, "bytes")).text, files, plural(files));
    printf("Limits      %s; %s; %s\n",
           limit_describe(LIMIT_FILE_SIZE, json_get_count(usage, "max_file_size")).text,
           limit_describe(LIMIT_DISK, json_get_count(usage, "max_bytes")).text,
           limit_describe(LIMIT_FILES, json_get_count(usage, "max_files")).text);
    if (json_object_get(usage, "max_ignored_bytes"))
        printf("            and another %s for ignored files and .git\n",
               size_format(json_get_count(usage, "max_ignored_bytes")).text);
    printf("Requests    %" PRIu64, json_get_count(requests, "total"));
    JSON_EACH_KEY (name, requests) {
        if (json_get_count(requests, name) > 0 && strcmp(name, "total") != 0)
            printf(", %s %" PRIu64, name, json_get_count(requests, name));
    }
    putchar('\n');
    events_paths(json_object_get(status, "hidden"), &hidden);
    AUTO_FREE char *names = quote_names(&hidden);
    if (hidden.count > 0)
        printf("Hidden      %s\n", names);
    print_events("Refusals", json_object_get(status, "refusals"));
    if (json_array_size(json_object_get(status, "overshoots")) > 0)
        print_events("Overshoots", json_object_get(status, "overshoots"));
}

static int run(const struct command *command, char **words)
{
    AUTO_FREE char *mountpoint = NULL;
    AUTO_FREE char *session_dir = NULL;
    AUTO_SESSION struct session *session = NULL;
    AUTO_JSON json_t *status = json_object();
    struct status_args args = {0};
    const char *typed;
    int exit_status;

    if (!command_parse(command, words, &args, &typed, &exit_status))
        return exit_status;
    if (find_view(typed, &mountpoint, &session_dir) < 0 ||
        session_open(session_dir, &session) < 0 || ask_daemon(session, mountpoint, status) < 0)
        return EXIT_FAILURE;
    if (args.json)
        json_print(status);
    else
        print_status(status);
    return EXIT_SUCCESS;
}

const struct command STATUS_COMMAND = {
    .name = "status",
    .summary = "a view's usage, limits, refusals and request counts",
    .usage =
        "Usage: gymfs status MOUNTPOINT [--json]\n"
        "\n"
        "Show a view's usage, limits, refusals and request counts. When this returns, the view\n"
        "shows every edit that the host made before it.\n",
    .options = OPTIONS,
    .examples = "  gymfs status /mnt/gym\n"
                "  gymfs status /mnt/gym --json | jq .usage.bytes\n",
    .operands = {"MOUNTPOINT"},
    .run = run,
};

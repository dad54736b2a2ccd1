/* gym options: shows the options that a session remembers, and drops them. */
#include "cmd/commands.h"
#include "cmd/review_command.h"
#include "config/settings_patterns.h"
#include "lib/alloc.h"
#include "lib/log.h"
#include "session/remembered.h"

#include <inttypes.h>
#include <string.h>

static const struct option OPTIONS[] = {
    {.include = CURRENT_SESSION_OPTIONS},
    {NULL, "--forget", "OPTION[=VALUE]", "drop this option, named without its dashes; or all",
     REVIEW_FIELD(forget)},
    {0},
};

/* The manifest has these, because the daemon and the review need them. */
static void add_from_manifest(const struct session *session, struct remembered_vec *options)
{
    for (enum limit limit = 0; limit < LIMIT_COUNT; limit++) {
        AUTO_FREE char *max = xasprintf("%" PRIu64, session->limits.max[limit]);
        if (session->limits.chosen & 1U << limit)
            remembered_push(options, limit_flag(limit), max);
    }
    if (session->persist)
        remembered_push(options, "--persist", NULL);
    if (session->hide_ignored)
        remembered_push(options, "--hide-ignored", NULL);
}

static void drop_from_manifest(struct session *session, const struct remembered *option)
{
    for (enum limit limit = 0; limit < LIMIT_COUNT; limit++) {
        if (remembered_is(option, limit_flag(limit)))
            session->limits.chosen &= ~(1U << limit);
    }
    session->persist &= !remembered_is(option, "--persist");
    session->hide_ignored &= !remembered_is(option, "--hide-ignored");
    if (remembered_is(option, "--hide"))
        session_unhide(session, option->value);
}

static bool is_meant(const struct session *session, const struct remembered *option,
                     const char *typed)
{
    const char *name = typed + strspn(typed, "-");
    const char *equals = strchrnul(name, '=');
    AUTO_FREE char *flag = xasprintf("--%.*s", (int)(equals - name), name);

    if (strcmp(typed, "all") == 0)
        return true;
    if (!remembered_is(option, flag))
        return false;
    if (!*equals || !option->value)
        return !*equals;
    AUTO_FREE char *pattern = pattern_of_flag(equals + 1, session->project);
    AUTO_FREE char *variable = xasprintf("%s=", equals + 1);
    return strcmp(option->value, equals + 1) == 0 || strcmp(option->value, pattern) == 0 ||
           strcmp(option->value, variable) == 0;
}

/* Returns how many it has dropped. */
static size_t drop_meant(struct session *session, struct remembered_vec *options, const char *typed)
{
    size_t count = options->count;

    for (size_t i = count; i-- > 0;) {
        if (!is_meant(session, options->items[i], typed))
            continue;
        drop_from_manifest(session, options->items[i]);
        remembered_drop(options, options->items[i]);
    }
    return count - options->count;
}

static int forget(struct session *session, const struct strvec *typed)
{
    AUTO_REMEMBERED struct remembered_vec stored = {0};
    AUTO_REMEMBERED struct remembered_vec in_manifest = {0};
    int r = session_lock(session);

    if (r == -EBUSY)
        return fail(r, "session %s is running with its options; end it first", session->name);
    if (r < 0)
        return fail_errno(r, "cannot lock the session in %s", session->dir);
    r = remembered_read(session, &stored);
    if (r < 0)
        return r;
    add_from_manifest(session, &in_manifest);
    VEC_EACH (const char *, name, typed) {
        size_t count = drop_meant(session, &stored, name) + drop_meant(session, &in_manifest, name);
        if (count == 0 && strcmp(name, "all") != 0)
            return fail(-ENOENT, "session %s remembers no %s; `gym options` lists what it does",
                        session->name, name);
    }
    r = session_save(session);
    if (r < 0)
        return fail_errno(r, "cannot write the session in %s", session->dir);
    return remembered_write(session, &stored);
}

static int forget_and_list(const struct review_args *args)
{
    AUTO_REMEMBERED struct remembered_vec options = {0};
    int r = args->forget.count > 0 ? forget(args->session, &args->forget) : 0;

    if (r < 0)
        return r;
    r = remembered_read(args->session, &options);
    if (r < 0)
        return r;
    add_from_manifest(args->session, &options);
    printf("Session %s remembers%s\n", args->session->name,
           options.count > 0 ? ":" : " no options.");
    VEC_EACH (const struct remembered *, option, &options) {
        AUTO_FREE char *text = remembered_format(option);
        printf("  %s\n", text);
    }
    return 0;
}

const struct command OPTIONS_COMMAND = {
    .name = "options",
    .summary = "show or drop the options that a session remembers",
    .usage = "Usage: gym options [-n NAME] [--forget OPTION[=VALUE]]...\n"
             "\n"
             "Lists the options that a session remembers. Each later run has them, as if they\n"
             "stood before its own.\n",
    .options = OPTIONS,
    .examples = "  gym options\n"
                "  gym options -n fix-login --forget show --forget allow-host=npm\n"
                "  gym options --forget all\n",
    .run = review_command_run,
    .data = &(const struct review_action){.run = forget_and_list, .locate = session_locate_current},
};

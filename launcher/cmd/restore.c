#include "cmd/commands.h"
#include "cmd/review_command.h"
#include "lib/quote.h"
#include "lib/units.h"
#include "review/trash/trash.h"
#include "review/ui/status.h"

#include <string.h>

static const struct option OPTIONS[] = {
    {"-n", "--name", "NAME", "the session that it came from; by default any of the project's",
     OPTION_ONCE(struct review_args, choice.name)},
    {.include = SESSION_DIR_OPTIONS},
    {NULL, "--json", NULL, "the session that has it now, as in gym list", REVIEW_FIELD(json)},
    {0},
};

static void print_restored(const struct trash_entry *entry, const struct session *session)
{
    AUTO_FREE char *name = quote_name(session->name);
    AUTO_FREE char *flag = session_flag(session);
    size_t count = entry->changes;

    if (entry->kind == TRASH_DISPLACED)
        printf("Restored %zu file%s that a merge displaced, as changes of the session %s; `gym "
               "merge %s PATH` puts one back in the project.\n",
               count, plural(count), name, flag);
    else if (entry->kind == TRASH_CHANGES)
        printf("Restored %zu change%s to the session %s.\n", count, plural(count), name);
    else if (strcmp(entry->session_dir, session->dir) == 0)
        printf("Restored the session %s.\n", name);
    else
        printf("Restored the session %s as %s, since its place is taken.\n", entry->name, name);
    printf("See `gym status %s`.\n", flag);
}

static void print_json(struct session *session)
{
    AUTO_REVIEW struct review review = {0};
    AUTO_JSON json_t *report = review_grouped(session, &review) == 0
                                   ? json_of_session(&review)
                                   : json_of_unavailable(session->dir, session);

    json_print(report);
}

static int restore_last(const struct review_args *args)
{
    AUTO_TRASH_ENTRY struct trash_entry entry = NO_TRASH_ENTRY;
    AUTO_SESSION struct session *session = NULL;
    AUTO_FREE char *dir = NULL;
    int r = trash_choose(&args->choice, args->dir, &entry);

    if (r < 0)
        return r;
    r = trash_restore(&entry, &dir);
    if (r < 0)
        return r;
    r = session_open(dir, &session);
    if (r < 0)
        return r;
    if (args->json)
        print_json(session);
    else
        print_restored(&entry, session);
    return 0;
}

const struct command RESTORE_COMMAND = {
    .name = "restore",
    .summary = "bring back what was dropped in the last 7 days",
    .usage = "Usage: gym restore [-n NAME] [--json]\n"
             "\n"
             "Brings back what was last put in the trash, within 7 days: a session or changes that "
             "were\n"
             "discarded or collected, or files that a merge displaced. They return as a session's "
             "changes;\n"
             "the project is not touched. Run it again for what went before. If the name is taken, "
             "or the\n"
             "session has changed those paths since, they get a session such as NAME-2.\n",
    .options = OPTIONS,
    .examples = "  gym list --all\n"
                "  gym restore -n fix-login\n",
    .run = review_command_run,
    .data = &(const struct review_action){restore_last, .session_use = FINDS_SESSION},
};

#include "cmd/commands.h"
#include "lib/log.h"
#include "lib/process.h"
#include "lib/str.h"
#include "lib/suggest.h"
#include "review/merge/review_lock.h"
#include "review/trash/expiry.h"
#include "run/backend/container/container_init.h"
#include "run/sandbox/rundir.h"
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

struct command {
    const char *name;
    int (*run)(int argc, char **argv);
    const char *summary;
};

static const struct command COMMANDS[] = {
    {"run", command_run, "opencode, or any command, in a sandbox"},
    {"shell", command_shell, "a shell in the sandbox"},
    {"acp", command_acp, "opencode in a sandbox, as an editor's agent"},
    {"resume", command_resume, "opencode again, on a session and its conversation"},
    {"auth", command_auth, "a provider login of gym's own"},
    {"list", command_list, "the sessions that hold work"},
    {"status", command_status, "what a session has changed"},
    {"diff", command_diff, "the changes, as a patch"},
    {"merge", command_merge, "bring changes into the project"},
    {"undo", command_undo, "take the last merge back"},
    {"discard", command_discard, "drop changes, or a whole session"},
    {"restore", command_restore, "bring back what was dropped in the last 7 days"},
    {"gc", command_gc, "remove sessions that have been spent for 7 days"},
    {"branch", command_branch, "bring commits to a branch of your repository"},
    {"check", command_check, "whether the command rules block a command line"},
    {"config", command_config, "the settings in force, each with its origin"},
    {"doctor", command_doctor, "what this machine lacks, and the fix"},
    {"log", command_log, "what happened in a session"},
    {"limit", command_limit, "change a session's quotas"},
};

static void print_help(FILE *out)
{
    fputs("Usage: gym [DIR] [OPTIONS] [opencode's arguments]\n"
          "       gym COMMAND [OPTIONS]\n"
          "\n"
          "Lets an agent work on a view of your project, and you decide what to keep.\n"
          "Without a COMMAND it starts opencode's terminal interface, with the options of `gym "
          "run`.\n"
          "\n"
          "Commands:\n",
          out);
    for (size_t i = 0; i < LENGTH(COMMANDS); i++)
        fprintf(out, "  %-10s%s\n", COMMANDS[i].name, COMMANDS[i].summary);
    fputs("\n"
          "Options:\n"
          "  -h, --help  this text; after a command, its options and examples\n"
          "  --version   the version\n"
          "\n"
          "Examples:\n"
          "  gym\n"
          "  gym run 'fix the failing test'\n"
          "  gym run -- make check\n"
          "  gym diff\n"
          "  gym merge\n",
          out);
}

static int refuse_unknown(const char *word)
{
    static const char *const of_gymfs[] = {"mount", "unmount", "fsck"};
    struct suggestion suggestion = {.typed = word};

    for (size_t i = 0; i < LENGTH(COMMANDS); i++)
        suggestion_offer(&suggestion, COMMANDS[i].name);
    if (IS_ONE_OF(word, of_gymfs))
        log_error("'%s' is no command or folder; did you mean `gymfs %s`?", word, word);
    else if (suggestion.best)
        log_error("'%s' is no command or folder; did you mean `gym %s`?", word, suggestion.best);
    else
        log_error("'%s' is no command or folder; `gym --help` lists the commands", word);
    return STATUS_FAILED;
}

/* Whether the first word, which is no command, is one of `gym [DIR] [OPTIONS]`. */
static bool starts_interface(const char *word)
{
    struct stat st;

    return *word == '-' || strchr(word, '/') || (stat(word, &st) == 0 && S_ISDIR(st.st_mode));
}

static bool asks_for_help(const char *word)
{
    return strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0 ||
           (strcmp(word, "help") == 0 && !starts_interface(word));
}

static const struct command *find_command(const char *name)
{
    for (size_t i = 0; i < LENGTH(COMMANDS); i++) {
        if (strcmp(name, COMMANDS[i].name) == 0)
            return &COMMANDS[i];
    }
    return NULL;
}

static int print_help_of(char *name)
{
    const struct command *command = find_command(name);

    return command ? command->run(2, (char *[]){name, (char[]){"--help"}, NULL})
                   : refuse_unknown(name);
}

int main(int argc, char **argv)
{
    if (argc == 1 && strcmp(argv[0], CONTAINER_INIT) == 0)
        return container_init_main();
    if (process_sanitize() < 0)
        return STATUS_FAILED;
    rundir_sweep();
    recover_pending_merges();
    trash_expire();
    if (argc < 2)
        return command_tui(argc, argv);
    const struct command *command = find_command(argv[1]);
    if (command)
        return command->run(argc - 1, argv + 1);
    if (asks_for_help(argv[1]) && argc > 2 && *argv[2] != '-')
        return print_help_of(argv[2]);
    if (asks_for_help(argv[1]))
        print_help(stdout);
    else if (strcmp(argv[1], "--version") == 0)
        puts("gym " GYM_VERSION);
    else
        return starts_interface(argv[1]) ? command_tui(argc, argv) : refuse_unknown(argv[1]);
    return fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

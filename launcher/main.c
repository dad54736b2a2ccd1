#include "cmd/commands.h"
#include "lib/alloc.h"
#include "lib/log.h"
#include "lib/process.h"
#include "lib/str.h"
#include "review/merge/review_lock.h"
#include "review/trash/trash.h"
#include "run/agent/definition.h"
#include "run/backend/backend.h"
#include "run/lifecycle/lifecycle.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

static const struct command *const COMMANDS[] = {
    &RUN_COMMAND,     &TRY_COMMAND,     &SHELL_COMMAND,   &ACP_COMMAND,
    &RESUME_COMMAND,  &STOP_COMMAND,    &AUTH_COMMAND,    &LIST_COMMAND,
    &STATUS_COMMAND,  &DIFF_COMMAND,    &REVIEW_COMMAND,  &UPDATE_COMMAND,
    &MERGE_COMMAND,   &UNDO_COMMAND,    &HISTORY_COMMAND, &CHECKPOINT_COMMAND,
    &REWIND_COMMAND,  &FORK_COMMAND,    &CAT_COMMAND,     &DISCARD_COMMAND,
    &RESTORE_COMMAND, &GC_COMMAND,      &BRANCH_COMMAND,  &CHECK_COMMAND,
    &CONFIG_COMMAND,  &DOCTOR_COMMAND,  &LOG_COMMAND,     &LIMIT_COMMAND,
    &ALLOW_COMMAND,   &OPTIONS_COMMAND, &TRUST_COMMAND,   NULL,
};

static void print_help(FILE *out)
{
    fputs("Usage: gym [DIR] [OPTIONS] [the agent's arguments]\n"
          "       gym claude|codex|gemini|opencode [OPTIONS] [its arguments]\n"
          "       gym COMMAND [OPTIONS]\n"
          "\n"
          "Lets an agent work on a view of your project, and you decide what to keep.\n"
          "Without a COMMAND it starts the agent's terminal interface, with the options of `gym "
          "run`.\n"
          "\n",
          out);
    commands_print(out, COMMANDS);
    fputs("Examples:\n"
          "  gym\n"
          "  gym claude\n"
          "  gym run 'fix the failing test'\n"
          "  gym run -- make check\n"
          "  gym diff\n"
          "  gym merge\n",
          out);
}

static int refuse_unknown(const char *word)
{
    static const char *const of_gymfs[] = {"mount", "unmount", "fsck"};
    AUTO_FREE char *agent = definitions_suggest(word);
    const char *meant = commands_suggest(COMMANDS, word) ?: agent;

    if (IS_ONE_OF(word, of_gymfs))
        log_error("'%s' is no command or folder; did you mean `gymfs %s`?", word, word);
    else if (meant)
        log_error("'%s' is no command or folder; did you mean `gym %s`?", word, meant);
    else
        log_error("'%s' is no command or folder; `gym --help` lists the commands", word);
    return STATUS_FAILED;
}

/* Whether the first word, which is no command, is one of `gym [DIR] [OPTIONS]`. */
static bool starts_tui(const char *word)
{
    struct stat st;

    return *word == '-' || strchr(word, '/') || (stat(word, &st) == 0 && S_ISDIR(st.st_mode));
}

static int run_command(const char *name, char **words)
{
    const struct command *command = commands_find(COMMANDS, name);

    return command ? command->run(command, words) : refuse_unknown(name);
}

static int dispatch(char **words)
{
    if (!words[0])
        return TUI_COMMAND.run(&TUI_COMMAND, words);

    bool wants_help =
        is_help_flag(words[0]) || (strcmp(words[0], "help") == 0 && !starts_tui("help"));
    if (wants_help && words[1] && *words[1] != '-')
        return run_command(words[1], (char *[]){(char[]){"--help"}, NULL});
    if (wants_help)
        print_help(stdout);
    else if (strcmp(words[0], "--version") == 0)
        puts("gym " GYM_VERSION);
    else if (!commands_find(COMMANDS, words[0]) && definition_exists(words[0]))
        return AGENT_COMMAND.run(&AGENT_COMMAND, words);
    else if (!commands_find(COMMANDS, words[0]) && starts_tui(words[0]))
        return TUI_COMMAND.run(&TUI_COMMAND, words);
    else
        return run_command(words[0], words + 1);
    return EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
    const struct backend *backend = argc == 1 ? backend_with_init(argv[0]) : NULL;

    if (backend)
        return backend->init_main();
    if (process_sanitize() < 0)
        return STATUS_FAILED;
    backends_clean_up();
    recover_pending_merges();
    remote_leftovers_clean_up();
    trash_expire();
    return command_flush_output(dispatch(argv + (argc > 0)));
}

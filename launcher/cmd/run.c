/* gym, gym run, gym shell and gym resume: the commands that start a sandbox. */
#include "cmd/commands.h"
#include "cmd/exit_prompt.h"
#include "cmd/run_options.h"
#include "lib/process.h"

static int start_agent(const struct command *command, const char *agent, char **words)
{
    enum run_kind kind = *(const enum run_kind *)command->data;
    AUTO_RUN struct run run = {.options = {kind, .agent = agent}};
    int r = run_options_parse(words, &run.options);

    if (r < 0)
        return STATUS_FAILED;
    if (r > 0) {
        command_print_help(command);
        return EXIT_SUCCESS;
    }
    return run_start(&run, kind == RUN_ONCE ? NULL : exit_prompt);
}

static int start(const struct command *command, char **words)
{
    return start_agent(command, NULL, words);
}

static int start_named(const struct command *command, char **words)
{
    return start_agent(command, words[0], words + 1);
}

/* Its first word is the agent's name. */
const struct command AGENT_COMMAND = {
    .name = "",
    .usage = "Usage: gym AGENT [OPTIONS] [--] [the agent's arguments]\n"
             "\n"
             "Runs the terminal interface of claude, codex, gemini or opencode in a sandbox. The\n"
             "options below are gym's, unless they follow --.\n" RUN_HELP_SESSION,
    .options = RUN_OPTIONS,
    .notes = RUN_HELP_EXIT_STATUS,
    .examples = "  gym claude\n"
                "  gym codex -n fix-login -m gpt-5\n"
                "  gym claude -- --help\n",
    .run = start_named,
    .data = &(const enum run_kind){RUN_TUI},
};

const struct command TUI_COMMAND = {
    .name = "",
    .usage = "Usage: gym [DIR] [OPTIONS] [the agent's arguments]\n"
             "\n"
             "Runs the agent's terminal interface in a sandbox.\n" RUN_HELP_SESSION,
    .options = RUN_OPTIONS,
    .notes = RUN_HELP_EXIT_STATUS,
    .examples = "  gym\n"
                "  gym ~/src/app --allow-host npm --publish 3000\n",
    .run = start,
    .data = &(const enum run_kind){RUN_TUI},
};

const struct command RUN_COMMAND = {
    .name = "run",
    .summary = "an agent, or any command, in a sandbox",
    .usage = "Usage: gym run [OPTIONS] PROMPT [the agent's arguments]\n"
             "       gym run [OPTIONS] -- COMMAND [ARG...]\n"
             "\n"
             "Runs the agent, or any command, in a sandbox.\n" RUN_HELP_SESSION,
    .options = RUN_OPTIONS,
    .notes = RUN_HELP_EXIT_STATUS,
    .examples = "  gym run 'fix the failing test'\n"
                "  gym run --agent claude 'fix the failing test'\n"
                "  gym run -c 'now add a changelog entry'\n"
                "  gym run -n upgrade --allow-host npm -- npm update\n"
                "  gym run --discard --timeout 10m -- make check\n",
    .run = start,
    .data = &(const enum run_kind){RUN_ONCE},
};

const struct command SHELL_COMMAND = {
    .name = "shell",
    .summary = "a shell in the sandbox",
    .usage = "Usage: gym shell [OPTIONS]\n"
             "\n"
             "Runs your shell in a sandbox.\n" RUN_HELP_SESSION,
    .options = RUN_OPTIONS,
    .notes = RUN_HELP_EXIT_STATUS,
    .examples = "  gym shell -n fix-login\n"
                "  gym shell --discard --allow-host npm\n",
    .run = start,
    .data = &(const enum run_kind){RUN_SHELL},
};

const struct command RESUME_COMMAND = {
    .name = "resume",
    .summary = "the agent again, on a session and its conversation",
    .usage = "Usage: gym resume [NAME] [OPTIONS] [the agent's arguments]\n"
             "\n"
             "Runs the agent's terminal interface again, on a session and its conversation:\n"
             "by default the one that was last used in the project.\n" RUN_HELP_SESSION,
    .options = RUN_OPTIONS,
    .notes = RUN_HELP_EXIT_STATUS,
    .examples = "  gym resume\n"
                "  gym resume fix-login --publish 3000\n",
    .run = start,
    .data = &(const enum run_kind){RUN_RESUME},
};

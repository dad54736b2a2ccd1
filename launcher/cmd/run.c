#include "cmd/commands.h"
#include "cmd/exit_prompt.h"
#include "cmd/run_help.h"
#include "cmd/run_options.h"
#include "lib/process.h"

static int start(enum run_kind kind, char **words)
{
    AUTO_RUN struct run run = {.options.kind = kind};

    if (run_options_parse(words, &run.options) < 0)
        return STATUS_FAILED;
    if (run.options.help)
        return run_help_print(kind) < 0 ? STATUS_FAILED : 0;
    return run_start(&run, kind == RUN_ONCE ? NULL : exit_prompt);
}

int command_tui(UNUSED int argc, char **argv)
{
    return start(RUN_TUI, argv + 1);
}

int command_run(UNUSED int argc, char **argv)
{
    return start(RUN_ONCE, argv + 1);
}

int command_shell(UNUSED int argc, char **argv)
{
    return start(RUN_SHELL, argv + 1);
}

int command_resume(UNUSED int argc, char **argv)
{
    return start(RUN_RESUME, argv + 1);
}

#include "cmd/commands.h"
#include "lib/log.h"
#include "lib/process.h"
#include "lib/suggest.h"

#include <stdio.h>
#include <string.h>

static const char HELP[] =
    "Usage: gymfs COMMAND [ARGUMENTS]\n"
    "\n"
    "A view of a project in which every change lands in a session, under quotas.\n"
    "\n"
    "Commands:\n"
    "  mount PROJECT MOUNTPOINT  mount a view\n"
    "  unmount MOUNTPOINT        unmount it, and keep its changes\n"
    "  status MOUNTPOINT         usage, limits, refusals and request counts\n"
    "  fsck -n NAME              verify a stopped session\n"
    "\n"
    "Options:\n"
    "  -h, --help                this text; after a command, its options and examples\n"
    "  --version                 the version\n"
    "\n"
    "Examples:\n"
    "  gymfs mount ./project /mnt/gym\n"
    "  gym diff -C ./project\n"
    "  gymfs unmount /mnt/gym\n";

static const struct command *const COMMANDS[] = {
    &MOUNT_COMMAND, &UNMOUNT_COMMAND, &STATUS_COMMAND, &FSCK_COMMAND, &SERVE_COMMAND,
};

static const struct command *find_command(const char *name)
{
    struct suggestion suggestion = {.typed = name};

    for (size_t i = 0; i < LENGTH(COMMANDS); i++) {
        if (strcmp(name, COMMANDS[i]->name) == 0)
            return COMMANDS[i];
        suggestion_offer(&suggestion, COMMANDS[i]->name);
    }
    if (suggestion.best)
        log_error("there is no command '%s'; did you mean %s?", name, suggestion.best);
    else
        log_error("there is no command '%s'; see `gymfs --help`", name);
    return NULL;
}

static int print(const char *text)
{
    fputs(text, stdout);
    return EXIT_SUCCESS;
}

static int print_help(const char *name)
{
    if (!name || *name == '-')
        return print(HELP);
    const struct command *command = find_command(name);
    return command ? print(command->help) : EXIT_USAGE;
}

static int dispatch(char **words)
{
    AUTO(arguments_clear) struct arguments arguments = {0};

    if (strcmp(*words, "--help") == 0 || strcmp(*words, "-h") == 0 || strcmp(*words, "help") == 0)
        return print_help(words[1]);
    if (strcmp(*words, "--version") == 0)
        return print("gymfs " GYM_VERSION "\n");
    const struct command *command = find_command(*words);
    if (!command || arguments_parse(command, words + 1, &arguments) < 0)
        return EXIT_USAGE;
    return arguments.options[OPTION_HELP] ? print(command->help) : command->run(&arguments);
}

int main(int argc, char **argv)
{
    if (process_sanitize() < 0)
        return EXIT_FAILURE;
    if (argc < 2) {
        fputs(HELP, stderr);
        return EXIT_USAGE;
    }
    int status = dispatch(argv + 1);
    if (fflush(stdout) != 0)
        return fail(EXIT_FAILURE, "cannot write to standard output: %s", strerror(errno));
    return status;
}

#include "cmd/commands.h"
#include "lib/log.h"
#include "lib/process.h"

#include <string.h>

static const struct command *const COMMANDS[] = {
    &MOUNT_COMMAND, &UNMOUNT_COMMAND, &STATUS_COMMAND, &FSCK_COMMAND, &SERVE_COMMAND, NULL,
};

static void print_help(FILE *out)
{
    fputs("Usage: gymfs COMMAND [ARGUMENTS]\n"
          "\n"
          "A view of a project in which every change lands in a session, under quotas.\n"
          "\n",
          out);
    commands_print(out, COMMANDS);
    fputs("Examples:\n"
          "  gymfs mount ./project /mnt/gym\n"
          "  gym diff -C ./project\n"
          "  gymfs unmount /mnt/gym\n",
          out);
}

static int run_command(const char *name, char **words)
{
    const struct command *command = commands_find(COMMANDS, name);

    if (command)
        return command->run(command, words);
    const char *meant = commands_suggest(COMMANDS, name);
    if (meant)
        return fail(EXIT_USAGE, "there is no command '%s'; did you mean %s?", name, meant);
    return fail(EXIT_USAGE, "there is no command '%s'; see `gymfs --help`", name);
}

static int dispatch(char **words)
{
    bool wants_help = is_help_flag(words[0]) || strcmp(words[0], "help") == 0;

    if (wants_help && words[1] && *words[1] != '-')
        return run_command(words[1], (char *[]){(char[]){"--help"}, NULL});
    if (wants_help)
        print_help(stdout);
    else if (strcmp(words[0], "--version") == 0)
        puts("gymfs " GYM_VERSION);
    else
        return run_command(words[0], words + 1);
    return EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
    if (process_sanitize() < 0)
        return EXIT_FAILURE;
    if (argc < 2) {
        print_help(stderr);
        return EXIT_USAGE;
    }
    return command_flush_output(dispatch(argv + 1));
}

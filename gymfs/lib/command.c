#include "lib/command.h"

#include "lib/alloc.h"
#include "lib/log.h"
#include "lib/suggest.h"

#include <string.h>

const struct option NO_OPTIONS[] = {{0}};

void command_print_help(const struct command *command)
{
    printf("%s\n", command->usage);
    options_print_help(stdout, command->options);
    if (command->options != NO_OPTIONS)
        putchar('\n');
    if (command->notes)
        printf("%s\n", command->notes);
    printf("Examples:\n%s", command->examples);
}

static int take_operands(const struct command *command, const struct strvec *given,
                         const char *advice, const char **operands)
{
    size_t count = 0;

    for (; count < MAX_OPERANDS && command->operands[count]; count++) {
        operands[count] = vec_at(given, count);
        if (!operands[count])
            return fail(-EINVAL, "%s needs a %s%s", command->name, command->operands[count],
                        advice);
    }
    if (given->count > count)
        return fail(-EINVAL, "'%s' is one argument too many%s", given->items[count], advice);
    return 0;
}

bool command_parse(const struct command *command, char **words, void *args, const char **operands,
                   int *status)
{
    AUTO_FREE char *advice =
        xasprintf("; see `%s %s --help`", program_invocation_short_name, command->name);
    AUTO_VEC struct strvec given = {0};
    int r = options_parse(command->options, words, args, &given, advice);

    if (r > 0) {
        command_print_help(command);
        *status = EXIT_SUCCESS;
        return false;
    }
    *status = EXIT_USAGE;
    return r == 0 && take_operands(command, &given, advice, operands) == 0;
}

const struct command *commands_find(const struct command *const *commands, const char *name)
{
    while (*commands && strcmp((*commands)->name, name) != 0)
        commands++;
    return *commands;
}

const char *commands_suggest(const struct command *const *commands, const char *typed)
{
    struct suggestion suggestion = {.typed = typed};

    for (; *commands; commands++)
        suggestion_offer(&suggestion, (*commands)->name);
    return suggestion.best;
}

void commands_print(FILE *out, const struct command *const *commands)
{
    fputs("Commands:\n", out);
    for (; *commands; commands++) {
        if ((*commands)->summary)
            fprintf(out, "  %-12s%s\n", (*commands)->name, (*commands)->summary);
    }
    fputs("\n"
          "Options:\n"
          "  -h, --help  this text; after a command, its options and examples\n"
          "  --version   the version\n"
          "\n",
          out);
}

int command_flush_output(int status)
{
    if (fflush(stdout) == 0 && !ferror(stdout))
        return status;
    log_with_cause(negative_errno(), "cannot write to standard output");
    return status == EXIT_SUCCESS ? EXIT_FAILURE : status;
}

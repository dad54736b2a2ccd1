#include "run/gymsh/wrappers.h"

#include "lib/path.h"
#include "lib/str.h"

#include <string.h>

struct wrapper {
    const char *names; /* each list here is separated by spaces */
    enum wrapped_kind kind;
    unsigned operands;  /* that stand before the command */
    const char *valued; /* options that take a value */
    const char *script; /* options whose value is a command line */
    const char *idle;   /* options with which nothing is run */
};

static const struct wrapper WRAPPERS[] = {
    {"builtin busybox nohup setsid", .kind = WRAPPED_COMMAND},
    {"chroot", WRAPPED_COMMAND, .operands = 1},
    {"chrt taskset", WRAPPED_COMMAND, .operands = 1, .idle = "-p --pid"},
    {"command", WRAPPED_COMMAND, .idle = "-v -V"},
    {"env", WRAPPED_COMMAND, .valued = "-a -C -u --argv0 --chdir --unset",
     .script = "-S --split-string"},
    {"eval", .kind = WRAPPED_SCRIPT},
    {"exec", WRAPPED_COMMAND, .valued = "-a"},
    {"flock", WRAPPED_COMMAND, .operands = 1, .valued = "-E -w --conflict-exit-code --timeout",
     .script = "-c --command"},
    {"ionice", WRAPPED_COMMAND, .valued = "-c -n --class --classdata", .idle = "-p -P -u"},
    {"nice", WRAPPED_COMMAND, .valued = "-n --adjustment"},
    {"source .", .kind = WRAPPED_SCRIPT_FILE},
    {"stdbuf", WRAPPED_COMMAND, .valued = "-e -i -o --error --input --output"},
    {"strace ltrace", WRAPPED_COMMAND, .valued = "-a -e -E -o -p -P -s -u"},
    {"su", WRAPPED_NONE, .operands = 1, .valued = "-g -G -s", .script = "-c --command"},
    {"sudo doas pkexec", WRAPPED_COMMAND,
     .valued = "-C -D -g -h -p -R -r -T -t -U -u --chdir --group --host --prompt --user"},
    {"time", WRAPPED_COMMAND, .valued = "-f -o --format --output"},
    {"timeout", WRAPPED_COMMAND, .operands = 1, .valued = "-k -s --kill-after --signal"},
    {"trap", WRAPPED_SCRIPT, .idle = "-l -p"},
    {"unshare", WRAPPED_COMMAND, .valued = "-G -R -S -w --root --setgid --setuid --wd"},
    {"watch", WRAPPED_SCRIPT, .valued = "-n -q --equexit --interval"},
    {"xargs", WRAPPED_ON_INPUT,
     .valued = "-a -d -E -I -L -n -P -s --arg-file --delimiter --max-args --max-chars --max-procs"},
};

static const char SHELLS[] = "sh bash rbash dash ash zsh ksh mksh csh tcsh fish";

/* `list` may be NULL. */
static bool is_among(const char *word, const char *list)
{
    size_t length = strlen(word);

    while (list && *list) {
        size_t step = strcspn(list, " ");
        if (step == length && memcmp(list, word, length) == 0)
            return true;
        list += step + (list[step] == ' ');
    }
    return false;
}

static const char *first(struct words words)
{
    return words.items[0]->text;
}

static struct words after(struct words words, size_t count)
{
    if (count > words.count)
        count = words.count;
    return (struct words){words.items + count, words.count - count};
}

static struct wrapped_cmd wrapped_for_one(enum wrapped_kind kind, struct words words)
{
    return (struct wrapped_cmd){words.count > 0 ? kind : WRAPPED_NONE, {words.items, 1}};
}

const char *program_of(struct words command)
{
    return path_basename(first(command));
}

/* Whether `argument` is one of `options`, or is a cluster such as -iu that ends with one. */
static bool ends_with_option(const struct wrapper *wrapper, const char *argument,
                             const char *options)
{
    if (argument[0] != '-' || argument[1] == '-')
        return is_among(argument, options);
    for (const char *letter = argument + 1; *letter; letter++) {
        const char option[] = {'-', *letter, '\0'};
        if (letter[1] == '\0')
            return is_among(option, options);
        if (is_among(option, wrapper->valued))
            break;
    }
    return false;
}

static struct wrapped_cmd wrapped_of_wrapper(const struct wrapper *wrapper, struct words rest)
{
    unsigned operands = wrapper->operands;
    bool takes_variables = wrapper->kind == WRAPPED_COMMAND;

    for (; rest.count > 0; rest = after(rest, 1)) {
        const char *argument = first(rest);
        if (ends_with_option(wrapper, argument, wrapper->idle))
            break;
        if (ends_with_option(wrapper, argument, wrapper->script))
            return (struct wrapped_cmd){rest.count > 1 ? WRAPPED_SCRIPT : WRAPPED_NONE,
                                        after(rest, 1)};
        if (ends_with_option(wrapper, argument, wrapper->valued))
            rest = after(rest, 1);
        else if (*argument == '-' || (takes_variables && strchr(argument, '=')))
            continue;
        else if (operands-- == 0)
            return (struct wrapped_cmd){wrapper->kind, rest};
    }
    return (struct wrapped_cmd){WRAPPED_NONE};
}

static bool has_letter(const char *option, char letter)
{
    return option[0] == '-' && option[1] != '-' && strchr(option, letter);
}

static struct wrapped_cmd wrapped_of_shell(struct words rest)
{
    bool has_script = false;
    bool reads_input = false;

    while (rest.count > 0 && strspn(first(rest), "-+") > 0) {
        const char *option = first(rest);
        rest = after(rest, 1);
        if (strcmp(option, "--") == 0)
            break;
        if (has_letter(option, 'n'))
            return (struct wrapped_cmd){WRAPPED_NONE};
        has_script |= has_letter(option, 'c');
        reads_input |= has_letter(option, 's');
        if ((option[1] != '-' && strpbrk(option, "oO")) || is_among(option, "--rcfile --init-file"))
            rest = after(rest, 1);
    }
    if (has_script)
        return wrapped_for_one(WRAPPED_SCRIPT, rest);
    if (reads_input || rest.count == 0)
        return (struct wrapped_cmd){.kind = WRAPPED_READ_INPUT};
    return wrapped_for_one(WRAPPED_SCRIPT_FILE, rest);
}

static bool is_shell(struct words command)
{
    const char *text = first(command);

    return is_among(program_of(command), SHELLS) || is_among(text, "$SHELL ${SHELL}") ||
           starts_with(text, "${SHELL:");
}

static struct wrapped_cmd look_up_wrapped(struct words command)
{
    const char *program = program_of(command);

    if (is_shell(command))
        return wrapped_of_shell(after(command, 1));
    for (size_t i = 0; i < LENGTH(WRAPPERS); i++) {
        if (is_among(program, WRAPPERS[i].names))
            return wrapped_of_wrapper(&WRAPPERS[i], after(command, 1));
    }
    return (struct wrapped_cmd){WRAPPED_NONE};
}

struct wrapped_cmd wrapped_cmd_of(struct words command)
{
    struct wrapped_cmd wrapped = look_up_wrapped(command);

    if (wrapped.kind == WRAPPED_SCRIPT_FILE &&
        is_among(first(wrapped.words), "/dev/stdin /dev/fd/0"))
        wrapped.kind = WRAPPED_READ_INPUT;
    /* trap's other arguments are signals. */
    if (strcmp(program_of(command), "trap") == 0)
        return wrapped_for_one(wrapped.kind, wrapped.words);
    return wrapped;
}

struct words next_find_action(struct words *rest)
{
    while (rest->count > 0 && !is_among(first(*rest), "-exec -execdir -ok -okdir"))
        *rest = after(*rest, 1);
    *rest = after(*rest, 1);
    struct words action = {rest->items, 0};
    for (; rest->count > 0 && !is_among(first(*rest), "; +"); action.count++)
        *rest = after(*rest, 1);
    return action;
}

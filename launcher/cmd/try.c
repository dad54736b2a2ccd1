/* gym try: its command line, from which it makes that of a `gym run` for each attempt. */
#include "cmd/commands.h"
#include "cmd/run_options.h"
#include "lib/alloc.h"
#include "lib/log.h"
#include "lib/process.h"
#include "lib/signals.h"
#include "lib/str.h"
#include "lib/units.h"
#include "run/attempts/attempts.h"
#include "run/backend/backend.h"

#include <string.h>
#include <sys/param.h>

enum {
    DEFAULT_COUNT = 3,
    DEFAULT_JOBS = 8,
    MAX_COUNT = 100,
    OWN_OPTION = 1, /* a tag: `gym run` does not get the option as it is */
};

struct try_args {
    struct run_options settings; /* first, because SETTING_OPTIONS has the offsets of its fields */
    struct attempts attempts;
    size_t count;
    struct strvec agents;
    struct strvec models;
    const char *from;
    bool json;
    struct strvec others; /* for `gym run`: the prompt and the agent's arguments, or the command */
    bool has_command;
};

static int set_count(void *field, const char *flag, char *value)
{
    uint64_t count = 0;

    if (count_parse(value, &count) < 0 || count < 1 || count > MAX_COUNT)
        return fail(-EINVAL, "%s takes a number from 1 to %d, not '%s'", flag, MAX_COUNT, value);
    *(size_t *)field = count;
    return 0;
}

#define TRY_FIELD(member) OPTION_FIELD(struct try_args, member), .tag = OWN_OPTION
#define TRY_ONCE(member) OPTION_ONCE(struct try_args, member), .tag = OWN_OPTION
#define TRY_COUNT(member) OPTION_CALLBACK(struct try_args, member, set_count), .tag = OWN_OPTION

static const struct option OPTIONS[] = {
    {NULL, "--count", "N", "make N attempts (default: one for each agent or model, or 3)",
     TRY_COUNT(count)},
    {"-m", "--model", "MODEL", "the attempts take the models that are given in turn",
     TRY_FIELD(models)},
    {NULL, "--agent", "AGENT", "and likewise the agents", TRY_FIELD(agents)},
    {NULL, "--check", "COMMAND", "test each attempt with this; what it writes is dropped",
     TRY_ONCE(attempts.check)},
    {NULL, "--from", "NAME", "start from this session, and not from the project", TRY_ONCE(from)},
    {NULL, "--jobs", "N", "run at most N at once (default 8)", TRY_COUNT(attempts.jobs)},
    {"-n", "--name", "STEM", "call the sessions STEM-1, STEM-2 and so on", TRY_ONCE(attempts.name)},
    {NULL, "--json", NULL, "an array of objects in place of the table", TRY_FIELD(json)},
    {"-q", NULL, NULL, "show no progress", TRY_FIELD(attempts.quiet)},
    {.include = SETTING_OPTIONS},
    {0},
};

static void try_args_clear(struct try_args *args)
{
    settings_flags_clear(&args->settings.settings);
    attempts_clear(&args->attempts);
    vec_clear(&args->agents);
    vec_clear(&args->models);
    vec_clear(&args->others);
}

/* Returns 1 if the words ask for help. */
static int parse(char **words, struct try_args *args)
{
    while (*words && strcmp(*words, "--") != 0) {
        char **first = words;
        struct taken_option taken;
        if (is_help_flag(*words))
            return 1;
        int r = gives_network_a_value(words) ? 0 : option_take(OPTIONS, &words, args, &taken);
        if (r < 0)
            return r;
        if (words == first)
            vec_push(&args->others, *words++);
        else
            for (; taken.option->tag != OWN_OPTION && first < words; first++)
                vec_push(&args->attempts.settings, *first);
    }
    args->has_command = *words;
    while (*words)
        vec_push(&args->others, *words++);
    return 0;
}

static int check_agents(const struct strvec *agents)
{
    VEC_EACH (const char *, name, agents) {
        if (definition_exists(name))
            continue;
        AUTO_FREE char *meant = definitions_suggest(name);
        if (meant)
            return fail(-ENOENT, "there is no agent '%s'; did you mean %s?", name, meant);
        return fail(-ENOENT, "there is no agent '%s'; `man gym-agents` lists them", name);
    }
    return 0;
}

static bool is_option_of_run(const char *word)
{
    AUTO_FREE char *name = xstrndup(word, strcspn(word, "="));

    for (const struct option *option = RUN_OPTIONS; option->long_flag || option->short_flag;
         option++) {
        if (option->long_flag && strcmp(option->long_flag, name) == 0)
            return true;
    }
    return false;
}

static int check_together(struct try_args *args)
{
    size_t agents = args->agents.count;
    size_t models = args->models.count;
    size_t choices = MAX(agents, models);
    const char *first = vec_at(&args->others, 0);

    if (!first || (args->has_command && args->others.count == 1))
        return fail(-EINVAL, "nothing to try: give a prompt for the agent, or `-- COMMAND`; see "
                             "`gym try --help`");
    if (args->has_command && *first == '-' && strcmp(first, "--") != 0 && !is_option_of_run(first))
        return option_refuse(OPTIONS, first, "; `gym try --help` lists the options");
    if (args->has_command && choices > 0)
        return fail(-EINVAL, "`-- COMMAND` runs no agent; leave out --agent and -m");
    if (agents > 1 && models > 1 && agents != models)
        return fail(-EINVAL, "%zu agents and %zu models make no pairs; give a model for each agent",
                    agents, models);
    if (args->count > 0 && args->count < choices)
        return fail(-EINVAL, "--count %zu would leave out some of the %zu %s; raise it",
                    args->count, choices, agents == choices ? "agents" : "models");
    args->count = args->count ?: choices > 1 ? choices : DEFAULT_COUNT;
    return check_agents(&args->agents);
}

static struct attempt *attempt_new(const struct try_args *args, size_t index)
{
    struct attempt *attempt = NEW(struct attempt, .number = (unsigned)index + 1);

    strvec_push_copies(&attempt->words, &args->attempts.settings);
    if (args->agents.count > 0) {
        attempt->agent = args->agents.items[index % args->agents.count];
        argv_add(&attempt->words, WORDS("--agent", attempt->agent));
    }
    if (args->models.count > 0) {
        attempt->model = args->models.items[index % args->models.count];
        argv_add(&attempt->words, WORDS("-m", attempt->model));
    }
    strvec_push_copies(&attempt->words, &args->others);
    return attempt;
}

static int refuse_unfit(const struct run_options *options)
{
    if (options->discard || options->existing || options->session.dir)
        return fail(-EINVAL, "`gym try` makes and keeps its own sessions; leave out %s",
                    options->discard    ? "--discard"
                    : options->existing ? "--existing"
                                        : "--session-dir");
    if (options->published.count > 0)
        return fail(-EINVAL, "the attempts cannot all publish one port; afterwards, run `gym shell "
                             "-n NAME --publish PORT`");
    return 0;
}

/* An unknown option goes to the agent, but a slip in one of ours must not start many of those. */
static int refuse_slips(const struct run *run)
{
    VEC_EACH (const char *, word, &run->options.others) {
        AUTO_FREE char *name = xstrndup(word, strcspn(word, "="));
        if (starts_with(name, "--") && option_is_slip(OPTIONS, name) &&
            !definition_lists(&run->agent->definition, "options", "with_value", name))
            return option_refuse(OPTIONS, word, "");
    }
    return 0;
}

/* Finds all that is wrong with an attempt's run before any has started. Returns an exit status. */
static int prepare(const struct attempt *attempt, const struct session *from, struct run *run)
{
    if (run_options_parse(attempt->words.items, &run->options) != 0 ||
        refuse_unfit(&run->options) < 0)
        return STATUS_FAILED;
    run->options.session.dir = from ? from->dir : NULL;
    int status = run_prepare(run);
    if (run->agent && refuse_slips(run) < 0)
        return STATUS_FAILED;
    if (status != 0)
        return status;
    if (!backend_of(&run->settings)->caps.has_view)
        return fail(STATUS_FAILED, "the mode none would let all attempts write the real project; "
                                   "use another mode");
    if (!from && run->request.continues)
        return fail(STATUS_FAILED,
                    "a new session has no conversation to continue; add --from NAME");
    return from && run_check_session(run, from->dir) < 0 ? STATUS_FAILED : 0;
}

static int open_start(const char *name, struct session **from)
{
    AUTO_FREE char *dir = NULL;

    return session_locate(&(struct session_choice){.name = name}, &dir) ?: session_open(dir, from);
}

/* Returns an exit status. No signal ends gym from the moment that there is a session. */
static int create(struct try_args *args)
{
    AUTO_RUN struct run first = {.options.kind = RUN_ONCE};
    AUTO_SESSION struct session *from = NULL;

    if (args->from && open_start(args->from, &from) < 0)
        return STATUS_FAILED;
    for (size_t i = 0; i < args->count; i++) {
        AUTO_RUN struct run other = {.options.kind = RUN_ONCE};
        struct attempt *attempt = attempt_new(args, i);
        vec_push(&args->attempts.all, attempt);
        int status =
            i == 0 || i < args->agents.count ? prepare(attempt, from, i ? &other : &first) : 0;
        if (status != 0)
            return status;
    }
    signals_defer();
    return attempts_create(&args->attempts, &first, from) < 0 ? STATUS_FAILED : 0;
}

static int report(const struct try_args *args)
{
    const struct attempts *attempts = &args->attempts;
    bool any_passed = false;

    if (args->json)
        attempts_print_json(attempts);
    else
        attempts_print_table(attempts);
    VEC_EACH (const struct attempt *, attempt, &attempts->all)
        any_passed |= attempt_has_passed(attempts, attempt);
    if (!attempts->stop_signal)
        return any_passed ? EXIT_SUCCESS : EXIT_FAILURE;
    fflush(stdout);
    if (attempts->stop_signal == SIGINT)
        job_die_interrupted();
    return STATUS_SIGNAL_BASE + attempts->stop_signal;
}

static int try(const struct command *command, char **words)
{
    AUTO(try_args_clear) struct try_args args = {.attempts.jobs = DEFAULT_JOBS};
    int r = parse(words, &args);

    if (r > 0) {
        command_print_help(command);
        return EXIT_SUCCESS;
    }
    if (r < 0 || check_together(&args) < 0)
        return STATUS_FAILED;
    return create(&args) ?: attempts_run(&args.attempts) < 0 ? STATUS_FAILED : report(&args);
}

const struct command TRY_COMMAND = {
    .name = "try",
    .summary = "several attempts at one task, side by side",
    .usage =
        "Usage: gym try [OPTIONS] PROMPT [the agent's arguments]\n"
        "       gym try [OPTIONS] -- COMMAND [ARG...]\n"
        "\n"
        "Runs attempts side by side, each in a session of its own that is pinned to the same\n"
        "start. Then it checks each, and prints a table. Ctrl-C stops them, and keeps them all.\n",
    .options = OPTIONS,
    .notes = "Exit status: 0 if any attempt has passed; 1 if none has; 125 gym failed.\n",
    .examples =
        "  gym try --count 4 --check 'npm test' 'fix the failing test'\n"
        "  gym try --agent claude --agent codex --check 'make check' 'speed up the parser'\n"
        "  gym try --from fix-login -c 'now make it shorter'\n"
        "  gym try --count 2 -- sh -c './tune.sh $GYM_ATTEMPT'\n",
    .run = try,
};

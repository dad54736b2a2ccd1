#include "cmd/run_options.h"

#include "lib/alloc.h"
#include "lib/log.h"
#include "lib/str.h"

#define RUN_FIELD(member) OPTION_FIELD(struct run_options, member)
#define RUN_SETTING SETTING_FIELD(struct run_options, settings)

const struct option SETTING_OPTIONS[] = {
    {"-C", NULL, "DIR", "start here; the project is the git work tree around it", RUN_FIELD(dir)},
    {NULL, "--only-dir", NULL, "the project is that directory alone", RUN_FIELD(only_dir)},
    {NULL, "--mode", "MODE",
     "process (the default); docker, in Podman or Docker;\n"
     "directory, with no namespaces; none, with no view either;\n"
     "e2b, daytona, sprites or auto, with commands in a cloud",
     RUN_SETTING},
    {NULL, "--image", "IMAGE",
     "the container's image (default ubuntu:22.04), or the\ncloud's template or snapshot",
     RUN_SETTING},
    {NULL, "--allow-host", "HOST[:PORT]",
     "reach this too, beside the agent's model; also *.DOMAIN,\n"
     "npm, pypi, cargo, go, maven, rubygems and github",
     RUN_SETTING},
    {NULL, "--secret", "NAME=HOST",
     "let requests to HOST use your variable NAME, which the\n"
     "sandbox never sees",
     RUN_SETTING},
    {NULL, "--lend-logins", NULL, "let the agent read the credentials that gym cannot keep out",
     RUN_SETTING},
    {NULL, "--network", NULL, "reach every host", RUN_SETTING},
    {NULL, "--no-network", NULL, "reach none, not even the model", RUN_SETTING},
    {NULL, "--timeout", "TIME",
     "such as 90s, 30m or 2h; 0 for none (default: 1h, but\n"
     "none at a terminal)",
     RUN_SETTING},
    {NULL, "--persist", NULL, "keep the session even without changes", RUN_SETTING},
    {NULL, "--bind-ro", "SRC[:DEST]", "show a file or folder of the host", RUN_SETTING},
    {NULL, "--bind-rw", "SRC[:DEST]", "show one, and let writes go straight to the host",
     RUN_SETTING},
    {NULL, "--env", "NAME[=VALUE]", "pass on or set a variable", RUN_SETTING},
    {NULL, "--hide", "PATTERN", "keep these files of the project out of the view", RUN_SETTING},
    {NULL, "--show", "PATTERN", "show these, even if they look like secrets", RUN_SETTING},
    {NULL, "--hide-ignored", NULL, "hide all that git ignores", RUN_SETTING},
    {NULL, "--max-memory", "SIZE", "limit the command's memory; also as 50%", RUN_SETTING},
    {NULL, "--max-processes", "N", "limit its processes and threads", RUN_SETTING},
    {NULL, "--max-file-size", "SIZE", "limit each written file; 0 for no limit", RUN_SETTING},
    {NULL, "--max-disk", "SIZE", "limit all written files together", RUN_SETTING},
    {NULL, "--max-files", "N", "limit the number of written files", RUN_SETTING},
    {NULL, "--max-history", "SIZE", "limit the room that checkpoints take", RUN_SETTING},
    {NULL, "--config", "FILE", "read these settings last", RUN_SETTING},
    {0},
};

const struct option RUN_OPTIONS[] = {
    {"-n", "--name", "NAME", "start, continue or join this session",
     OPTION_ONCE(struct run_options, session.name)},
    {NULL, "--session-dir", "DIR", "the same, for a session on any disk",
     OPTION_ONCE(struct run_options, session.dir)},
    {NULL, "--agent", "AGENT", "claude, codex, gemini, opencode, or one of your own",
     RUN_FIELD(agent)},
    {NULL, "--existing", NULL, "fail if that session does not exist yet", RUN_FIELD(existing)},
    {NULL, "--publish", "[HOSTPORT:]PORT", "serve a port of the sandbox on the host's loopback",
     RUN_FIELD(published)},
    {NULL, "--discard", NULL, "put the session in the trash at exit", RUN_FIELD(discard)},
    {NULL, "--sync", NULL, "commit the view to the branch gym/NAME whenever writes stop",
     RUN_FIELD(sync)},
    {NULL, "--pin", NULL,
     "keep the tracked files as they are now, while you pull\nor switch branches", RUN_FIELD(pin)},
    {"-q", NULL, NULL, "no summary at exit", RUN_FIELD(quiet)},
    {.include = SETTING_OPTIONS},
    /* Agents' names for -C. */
    {NULL, "--dir", "DIR", NULL, RUN_FIELD(dir)},
    {NULL, "--cwd", "DIR", NULL, RUN_FIELD(dir)},
    {0},
};

/* The session's manifest has the quotas and two switches. The other options are for one run. */
static bool is_remembered(const struct taken_option *taken)
{
    static const char *const in_manifest[] = {"--persist", "--hide-ignored"};
    static const char *const without_key[] = {"--only-dir", "--publish", "--sync"};

    for (enum limit limit = 0; limit < LIMIT_COUNT; limit++) {
        if (strcmp(taken->flag, limit_flag(limit)) == 0)
            return false;
    }
    if (taken->option->set == settings_flags_set)
        return !IS_ONE_OF(taken->flag, in_manifest);
    return IS_ONE_OF(taken->flag, without_key);
}

bool gives_network_a_value(char *const *words)
{
    static const char *const values[] = {"none", "host", "bridge", "true", "false",
                                         "on",   "off",  "yes",    "no"};

    return starts_with(words[0], "--network=") ||
           (strcmp(words[0], "--network") == 0 && words[1] && IS_ONE_OF(words[1], values));
}

/* An unknown option is the agent's. So where no agent runs, it is wrong. */
static int refuse_option(const char *word)
{
    return option_refuse(RUN_OPTIONS, word, "; `gym run --help` lists the options");
}

static int check_together(const struct run_options *options, bool has_separator)
{
    const char *other = vec_at(&options->others, 0);

    if (options->persist && options->discard)
        return fail(-EINVAL, "--persist keeps the session and --discard drops it; choose one");
    if (options->existing && !options->session.name && !options->session.dir)
        return fail(-EINVAL, "--existing needs the session's name; add -n NAME");
    if (options->agent && options->kind == RUN_SHELL)
        return fail(-EINVAL, "`gym shell` runs no agent; leave out --agent");
    if (has_separator && options->kind != RUN_ONCE)
        return fail(-EINVAL, "only `gym run` takes `-- COMMAND`");
    if (has_separator && other && *other == '-')
        return refuse_option(other);
    if (has_separator && other)
        return fail(-EINVAL, "'%s' stands before --: give a prompt or `-- COMMAND`, not both",
                    other);
    if (options->kind == RUN_ONCE && !other &&
        options->command.count + options->verbatim.count == 0)
        return fail(-EINVAL, "nothing to run: give a prompt for the agent, or `-- COMMAND`; see "
                             "`gym run --help`");
    if (options->kind == RUN_SHELL && other && starts_with(other, "--"))
        return refuse_option(other);
    if (options->kind == RUN_SHELL && other)
        return fail(-EINVAL, "`gym shell` does not take '%s'; `gym run -- COMMAND` runs a command",
                    other);
    return 0;
}

/* DIR comes first, and NAME before the agent's arguments. Returns whether `word` was one. */
static bool take_operand(struct run_options *options, char *word, bool is_first)
{
    if (*word == '-')
        return false;
    if (options->kind == RUN_TUI && is_first && !options->agent) {
        options->dir = word;
        return true;
    }
    if (options->kind == RUN_RESUME && !options->session.name && options->others.count == 0) {
        options->session.name = word;
        return true;
    }
    return false;
}

/* Agents have an --agent of their own, which gets any name that is not gym's, or comes second. */
static bool is_agents_own_option(const struct run_options *options, char *const *words)
{
    const char *name = starts_with(words[0], "--agent=")  ? words[0] + strlen("--agent=")
                       : strcmp(words[0], "--agent") == 0 ? words[1]
                                                          : NULL;

    if (!name || options->agent)
        return name != NULL;
    if (definition_exists(name))
        return false;
    AUTO_FREE char *meant = definitions_suggest(name);
    if (meant)
        log_warning("gym has no agent '%s', so it passes that option on; did you mean --agent %s?",
                    name, meant);
    return true;
}

static int take_word(struct run_options *options, char ***words, bool is_first)
{
    struct taken_option taken;

    if (gives_network_a_value(*words))
        return fail(-EINVAL, "--network takes no value: it opens the network, and --no-network "
                             "closes it");
    if (is_agents_own_option(options, *words)) {
        bool has_value = !strchr(**words, '=') && (*words)[1];
        for (int i = 0; i <= has_value; i++)
            vec_push(&options->others, *(*words)++);
        return 0;
    }
    int r = option_take(RUN_OPTIONS, words, options, &taken);
    if (r < 0)
        return r;
    if (!taken.option) {
        char *word = *(*words)++;
        if (!take_operand(options, word, is_first))
            vec_push(&options->others, word);
        return 0;
    }
    if (is_remembered(&taken))
        remembered_push(&options->given, taken.flag, taken.value);
    options->persist |= strcmp(taken.flag, "--persist") == 0;
    return 0;
}

int run_options_parse(char **words, struct run_options *options)
{
    char **rest = words;

    while (*rest && strcmp(*rest, "--") != 0) {
        if (is_help_flag(*rest))
            return 1;
        int r = take_word(options, &rest, rest == words);
        if (r < 0)
            return r;
    }
    /* Once an agent is named, there is no command, and "--" ends gym's options. */
    bool has_separator = *rest && !options->agent;
    while (*rest && *++rest)
        vec_push(has_separator ? &options->command : &options->verbatim, *rest);
    options->has_dir = options->dir != NULL;
    options->dir = options->dir ?: ".";
    return check_together(options, has_separator);
}

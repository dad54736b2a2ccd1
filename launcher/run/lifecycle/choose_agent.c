/* Chooses a run's agent: the one that is named, else the session's, else that of the settings. */
#include "lib/alloc.h"
#include "lib/log.h"
#include "lib/path.h"
#include "lib/str.h"
#include "run/lifecycle/steps.h"
#include "session/moved_project.h"

static bool is_continue_option(const char *word)
{
    return strcmp(word, "-c") == 0 || strcmp(word, "--continue") == 0;
}

static bool continues(const struct run_options *options)
{
    VEC_EACH (const char *, word, &options->others) {
        if (is_continue_option(word))
            return true;
    }
    return options->kind == RUN_RESUME;
}

static const struct agent *agent_of_earlier_session(const struct run *run)
{
    const struct session_choice *choice = &run->options.session;
    AUTO_SESSION struct session *session = NULL;
    AUTO_FREE char *dir = NULL;

    if (choice->name || choice->dir)
        session_locate(choice, &dir);
    else if (continues(&run->options) &&
             agent_find_conversation(NULL, run->project, NULL, &dir) < 0)
        agent_find_conversation(NULL, run->start_dir, NULL, &dir);
    if (!dir || session_open(dir, &session) < 0)
        return NULL;
    return (continues(&run->options) ? session_agent_to_resume(session) : NULL)
               ?: session_agent(session);
}

/* NULL if the settings have none. */
static char *name_in_settings(const struct run *run)
{
    AUTO_SETTINGS struct settings settings = {0};

    settings_load(NULL, &run->options.settings, &settings);
    return settings.agent ? xstrdup(settings.agent) : NULL;
}

static const struct agent *find_agent(const struct run *run)
{
    const struct run_options *options = &run->options;
    struct log_capture capture;

    if (options->agent)
        return agent_load(options->agent);
    if (options->kind == RUN_ACP || options->kind == RUN_SHELL || options->command.count > 0)
        return agent_default();
    if (options->session.name || options->session.dir || continues(options))
        sessions_follow_project(&options->session, run->start_dir);
    /* What goes wrong here goes wrong again later, and is reported then. */
    log_capture_begin(&capture);
    const struct agent *earlier = agent_of_earlier_session(run);
    AUTO_FREE char *name = earlier ? NULL : name_in_settings(run);
    free(log_capture_end(&capture));
    return earlier ?: name ? agent_load(name) : agent_default();
}

/* `gym run -c` and -m mean the same with every agent, whatever that calls them. */
static void translate_options(struct run *run)
{
    const struct definition *definition = &run->agent->definition;
    struct strvec *words = &run->options.others;
    static char model[] = "--model";

    for (size_t i = 0; i < words->count; i++) {
        char *word = words->items[i];
        if (strcmp(word, "-m") == 0 && !definition_lists(definition, "options", "model", word) &&
            definition_lists(definition, "options", "model", model))
            words->items[i] = model;
        if (run->options.kind == RUN_ONCE && is_continue_option(word) &&
            !definition_lists(definition, "options", "continue", word)) {
            run->request.continues = run->request.resumes = true;
            vec_remove(words, word);
            i--;
        }
    }
}

int choose_agent(struct run *run)
{
    enum run_kind kind = run->options.kind;

    run->agent = find_agent(run);
    if (!run->agent)
        return -EINVAL;
    translate_options(run);
    VEC_EACH (char *, word, &run->options.verbatim)
        vec_push(&run->options.others, word);
    run->request.arguments = &run->options.others;
    if (kind == RUN_TUI || kind == RUN_RESUME)
        run->request.interface = AGENT_TUI;
    else
        run->request.interface = kind == RUN_ACP ? AGENT_ACP : AGENT_ONCE;
    return agent_parse(run->agent, &run->request);
}

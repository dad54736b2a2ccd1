#include "run/agent/generic/generic.h"

#include "lib/alloc.h"
#include "lib/env.h"
#include "lib/log.h"
#include "lib/path.h"
#include "lib/str.h"
#include "run/agent/provider.h"

#include <inttypes.h>

#define NODE_MODULES "/node_modules/"

static void set_time(json_t *blanks, const char *name, uint64_t ms)
{
    /* No limit is a day, since agents take 0 for their own default. */
    AUTO_FREE char *text = xasprintf("%" PRIu64, ms ?: 24 * 60 * 60 * 1000);

    json_set_text(blanks, name, text);
}

static json_t *make_blanks(const struct agent_run *run, const char *gymsh)
{
    const struct sandbox_spec *spec = &run->sandbox->spec;
    AUTO_FREE char *dir = path_dirname(gymsh);
    AUTO_FREE char *shell = path_join(dir, "shell/bash");
    AUTO_FREE char *instructions = system_prompt_text(run);
    json_t *blanks = allocated(json_object());

    json_set_text(blanks, "gym", dir);
    json_set_text(blanks, "gymsh", gymsh);
    json_set_text(blanks, "shell", shell);
    json_set_text(blanks, "project", spec->project);
    json_set_text(blanks, "start_dir", spec->start_dir);
    json_set_text(blanks, "instructions", instructions);
    set_time(blanks, "timeout_ms", run->settings->bash_timeout_ms);
    set_time(blanks, "max_timeout_ms", run->settings->bash_max_timeout_ms);
    return blanks;
}

/* A switch that is off holds only if a section sees to it. A view refuses writes by itself. */
static int check_switches(const struct setup *setup, const struct strvec *headings)
{
    const struct {
        const char *condition;
        bool holds;
    } switches[] = {{"!bash", setup->settings->bash_enabled},
                    {"!write", setup->settings->write_enabled || setup->spec->caps.own_root},
                    {"!read", setup->settings->read_enabled}};

    for (size_t i = 0; i < LENGTH(switches); i++) {
        bool holds = switches[i].holds;
        VEC_EACH (const char *, heading, headings)
            holds |= definition_lists(setup->definition, heading, "when", switches[i].condition);
        if (!holds)
            return fail(-EPERM,
                        "`enabled` is false in [%s], and gym cannot make %s keep to that here; "
                        "choose another agent, or see gym-agents(7)",
                        switches[i].condition + 1, setup->definition->name);
    }
    return 0;
}

/* The variables that the definition passes on may hold secrets as a config's can. */
static void mask_variables(struct setup *setup)
{
    AUTO_JSON json_t *config = allocated(json_pack("{s{}}", "env"));
    json_t *variables = json_object_get(config, "env");

    VEC_EACH (const char *, entry, &setup->spec->env) {
        AUTO_FREE char *name = xstrndup(entry, strcspn(entry, "="));
        bool is_given = false;
        VEC_EACH (const struct setting *, given, &setup->settings->env)
            is_given |= starts_with(given->value, name) && strchr("=", given->value[strlen(name)]);
        if (!is_given && definition_lists(setup->definition, "run", "variables", name))
            json_object_set_new(variables, name, json_string(entry + strlen(name) + 1));
    }
    mask_config(&setup->masker, config, "your variables");
    JSON_EACH_KEY (name, variables)
        spec_set_env(setup->spec, name, json_string_at(variables, name));
}

static void warn_of_no_model(const struct setup *setup, bool has_key)
{
    const char *advice = definition_value(setup->definition, "program", "login");

    if (setup->settings->network == NETWORK_CLOSED)
        log_warning("with --no-network %s cannot reach its model; without it, it reaches the "
                    "model and nothing else",
                    setup->definition->name);
    else if (!has_key && advice && setup->spec->credentials.count == 0)
        log_warning("%s has no key or login; %s", setup->definition->name, advice);
}

/* Appends the [run] sections that hold, which the keys and the user's config have a say in. */
static void take_user_config(struct setup *setup, struct strvec *headings)
{
    configs_load(setup);
    show_user_files(setup);
    bool has_key = keys_add(setup);
    list_headings(setup, "run", headings);
    configs_narrow(setup, headings);
    configs_mask(setup);
    mask_variables(setup);
    VEC_EACH (const char *, heading, headings)
        has_key |= hosts_allow(setup, heading);
    warn_of_no_model(setup, has_key);
}

static void add_words(const struct setup *setup, const char *heading, const char *key,
                      struct strvec *filled)
{
    AUTO_OWNED struct strvec words = {0};

    definition_words(setup->definition, heading, key, &words);
    VEC_EACH (const char *, word, &words)
        vec_push(filled, fill_blanks(setup, word));
}

static int apply_section(struct setup *setup, const char *heading)
{
    const char *refusal = definition_value(setup->definition, heading, "refuse");
    AUTO_OWNED struct strvec entries = {0};

    if (refusal)
        return fail(-EPERM, "%s", refusal);
    add_words(setup, heading, "arguments", &setup->spec->argv);
    add_words(setup, heading, "env", &entries);
    VEC_EACH (const char *, entry, &entries) {
        if (!strchr(entry, '='))
            return fail(-EINVAL, "%s.ini: env in [%s] takes NAME=VALUE, not '%s'",
                        setup->definition->name, heading, entry);
        spec_put_env(setup->spec, entry);
    }
    return configs_change(setup, heading);
}

/* The words of a one-shot prompt become one argument, after the option that takes it, if any. */
static void add_user_arguments(const struct setup *setup)
{
    const struct agent_request *request = setup->request;
    const char *option = definition_value(setup->definition, "options", "once");
    struct strvec *argv = &setup->spec->argv;

    if (request->interface != AGENT_ONCE) {
        VEC_EACH (const char *, argument, request->arguments)
            vec_push(argv, agent_prompt_word(argument));
        return;
    }
    if (*request->prompt && option)
        vec_push(argv, xstrdup(option));
    AUTO_FREE char *words = xstrndup(request->prompt, request->first_words);
    if (*request->prompt)
        vec_push(argv, agent_prompt_word(words));
    strvec_push_copies(argv, &request->options);
}

static void add_provider_uses(const struct sandbox_spec *spec, const char *url, const char *header,
                              struct credential *credential)
{
    provider_add_uses(spec, &(struct provider){"", url, .header = header}, credential);
}

static int start(struct agent_run *run, const char *gymsh)
{
    struct sandbox_spec *spec = &run->sandbox->spec;
    AUTO_SETUP struct setup setup = {
        &run->agent->definition,
        run->settings,
        run->request,
        spec,
        .masker = {spec, run->settings, .add_provider_uses = add_provider_uses},
        .blanks = make_blanks(run, gymsh)};
    AUTO_OWNED struct strvec headings = {0};

    /* Without a view, the agent works on the user's own files, logins and conversations. */
    if (spec->caps.has_view)
        take_user_config(&setup, &headings);
    else
        list_headings(&setup, "run", &headings);
    int r = check_switches(&setup, &headings);
    VEC_EACH (const char *, heading, &headings)
        r = r ?: apply_section(&setup, heading);
    add_user_arguments(&setup);
    AUTO_FREE char *instructions = fill_blanks(&setup, "${gym}/instructions.md");
    r = r ?: gym_file_add(&setup, instructions, json_string_at(setup.blanks, "instructions"));
    r = r ?: shell_add(&setup) ?: configs_add(&setup);
    if (r == 0 && spec->caps.has_view) {
        mask_user_files(&setup);
        masker_report(&setup.masker);
    }
    return r;
}

/* A program from npm needs the packages around it, which an image lacks. */
static int prepare(struct agent_run *run)
{
    struct sandbox_spec *spec = &run->sandbox->spec;
    const char *modules = strstr(run->program, NODE_MODULES);

    vec_push(&spec->argv, xstrdup(run->program));
    if (!spec->caps.has_view)
        return 0;
    if (modules && spec->caps.has_image) {
        AUTO_FREE char *dir =
            xstrndup(run->program, (size_t)(modules - run->program) + strlen(NODE_MODULES));
        spec_expose(spec, MOUNT_BIND_RO, dir);
    }
    spec_expose(spec, MOUNT_BIND_RO, run->program);
    return 0;
}

static void describe_logins(const struct agent *agent, const struct settings *settings,
                            struct strvec *places)
{
    AUTO_SPEC struct sandbox_spec spec = {.project = "/dev/null", .home = user_home()};
    const struct strvec no_arguments = {0};
    const struct agent_request request = {.arguments = &no_arguments};
    AUTO_SETUP struct setup setup = {&agent->definition, settings, &request, .spec = &spec};

    if (!spec.home)
        return;
    configs_load(&setup);
    keys_describe(&setup, places);
}

const struct agent_driver GENERIC_DRIVER = {
    .name = "generic",
    .prepare = prepare,
    .start = start,
    .has_conversation = conversation_exists,
    .last_used = conversation_last_used,
    .title = conversation_title,
    .describe_logins = describe_logins,
};

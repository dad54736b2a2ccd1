/* Reads an agent's arguments, as far as the [options] of its definition explain them. */
#include "lib/alloc.h"
#include "lib/log.h"
#include "run/agent/agent.h"

#include <string.h>

bool request_has_option(const struct agent_request *request, const char *option)
{
    VEC_EACH (const char *, argument, request->arguments) {
        if (strcspn(argument, "=") == strlen(option) &&
            strncmp(argument, option, strlen(option)) == 0)
            return true;
    }
    return false;
}

static bool is_of_kind(const struct agent *agent, const char *kind, const char *name)
{
    return definition_lists(&agent->definition, "options", kind, name);
}

/* A prompt may begin with a dash too, as a list or front matter does. */
static bool is_option(const char *argument)
{
    return *argument == '-' && !strchr(" \t\n\r", argument[strcspn(argument, "= \t\n\r")] ?: '=');
}

char *agent_prompt_word(const char *argument)
{
    return xasprintf("%s%s", *argument == '-' && !is_option(argument) ? " " : "", argument);
}

/* `name` is an option or the agent's subcommand, and `value` may be NULL. */
static int take_option(const struct agent *agent, struct agent_request *request, const char *name,
                       const char *value)
{
    if (is_of_kind(agent, "outside", name))
        return fail(-EPERM, "%s would run %s's tools outside the sandbox; leave it out", name,
                    agent->name);
    if (is_of_kind(agent, "conversation", name)) {
        request->continues = true;
        request->conversation_id = value;
    } else if (is_of_kind(agent, "continue", name)) {
        request->continues |= !value || strcmp(value, "false") != 0;
    } else if (is_of_kind(agent, "model", name)) {
        request->model = value;
    }
    return 0;
}

int agent_parse(const struct agent *agent, struct agent_request *request)
{
    const struct strvec *arguments = request->arguments;
    bool is_tui = request->interface == AGENT_TUI;
    bool words_are_prompt = !is_tui || !definition_value(&agent->definition, "options", "prompt");
    bool has_left_words = false;
    const char *first_prompt = NULL;
    AUTO_BUF struct buf words = {0};

    VEC_EACH (char *, argument, arguments) {
        AUTO_FREE char *name = xstrndup(argument, strcspn(argument, "="));
        char *next = vec_at(arguments, argument_at + 1);
        const char *value = argument[strlen(name)] ? argument + strlen(name) + 1 : NULL;
        /* Some values may be left out, and an option that follows must still be seen. */
        bool takes_next = !value && is_of_kind(agent, "with_value", argument) && next &&
                          (*next != '-' || strchr(next, ' '));
        if (takes_next) {
            value = next;
            argument_at++;
        }
        int r = is_option(argument) || (is_tui && words.length == 0)
                    ? take_option(agent, request, name, value)
                    : 0;
        if (r < 0)
            return r;
        if (!is_option(argument)) {
            buf_printf(&words, "%s%s", words.length > 0 ? " " : "", argument);
            request->first_words = has_left_words ? request->first_words : words.length;
            if (!has_left_words && words_are_prompt)
                request->prompt_argument = argument;
            if (!has_left_words)
                continue;
        }
        has_left_words = words.length > 0;
        vec_push(&request->options, argument);
        if (takes_next)
            vec_push(&request->options, next);
        if (is_of_kind(agent, "prompt", name))
            first_prompt = value;
        if (value && value == first_prompt)
            request->prompt_argument = takes_next ? next : argument;
    }
    request->prompt = is_tui ? xstrdup(first_prompt ?: "") : buf_take(&words);
    return 0;
}

void agent_add_to_prompt(const struct agent *agent, struct agent_request *request, const char *text)
{
    struct strvec *own = &request->own_arguments;
    AUTO_OWNED struct strvec prompt_options = {0};

    definition_words(&agent->definition, "options", "prompt", &prompt_options);
    if (!request->prompt_argument && request->interface == AGENT_TUI && prompt_options.count > 0)
        vec_push(own, xstrdup(prompt_options.items[0]));
    if (!request->prompt_argument)
        vec_push(own, xstrdup(text));
    VEC_EACH (const char *, argument, request->arguments) {
        vec_push(own, argument == request->prompt_argument ? xasprintf("%s\n\n%s", argument, text)
                                                           : xstrdup(argument));
    }
    request->arguments = own;
    vec_clear(&request->options);
    free(request->prompt);
    agent_parse(agent, request);
}

void agent_request_clear(struct agent_request *request)
{
    vec_clear(&request->options);
    vec_free_items(&request->own_arguments);
    free(request->prompt);
}

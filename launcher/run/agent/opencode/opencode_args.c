#include "run/agent/opencode/opencode_args.h"

#include "lib/buf.h"
#include "lib/log.h"
#include "lib/str.h"

#include <string.h>

static bool is_option(const char *argument, const char *option)
{
    size_t length = strcspn(argument, "=");

    return length == strlen(option) && strncmp(argument, option, length) == 0;
}

/* Only to tell the prompt from the rest: an option that is missing here still reaches opencode. */
static bool takes_next_word(const char *argument)
{
    static const char *const options[] = {
        "-m",         "--model",       "-s",     "--session",     "-f",          "--file",
        "-p",         "--password",    "-u",     "--username",    "--agent",     "--format",
        "--title",    "--command",     "--port", "--variant",     "--log-level", "--prompt",
        "--hostname", "--mdns-domain", "--cors", "--replay-limit"};

    return IS_ONE_OF(argument, options);
}

static void note_option(struct opencode_args *request, const char *option, const char *value)
{
    if (is_option(option, "-s") || is_option(option, "--session")) {
        request->continues = true;
        request->conversation_id = value;
    } else if (is_option(option, "-c") || is_option(option, "--continue")) {
        request->continues |= !value || strcmp(value, "false") != 0;
    } else if (is_option(option, "--prompt")) {
        request->first_prompt = value;
    } else if (is_option(option, "-m") || is_option(option, "--model")) {
        request->model = value;
    }
}

int opencode_read_arguments(const struct strvec *arguments, struct opencode_args *request)
{
    AUTO_BUF struct buf prompt = {0};

    VEC_EACH (const char *, argument, arguments) {
        bool is_attach_command =
            request->interactive && argument_at == 0 && strcmp(argument, "attach") == 0;
        if (is_option(argument, "--attach") || is_attach_command)
            return fail(-EPERM, "--attach would run opencode's tools on that server, outside the "
                                "sandbox; leave it out");
        request->pure |= is_option(argument, "--pure");
    }
    VEC_EACH (const char *, argument, arguments) {
        const char *equals = strchr(argument, '=');
        if (takes_next_word(argument)) {
            note_option(request, argument, vec_at(arguments, ++argument_at));
        } else if (*argument == '-') {
            note_option(request, argument, equals ? equals + 1 : NULL);
        } else {
            buf_add_string(&prompt, prompt.length > 0 ? " " : "");
            buf_add_string(&prompt, argument);
        }
    }
    request->prompt = buf_take(&prompt);
    return 0;
}

void opencode_args_clear(struct opencode_args *request)
{
    free(TAKE_PTR(request->prompt));
}

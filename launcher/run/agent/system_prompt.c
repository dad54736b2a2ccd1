/* What gym tells an agent about its sandbox. */
#include "lib/alloc.h"
#include "lib/units.h"
#include "run/agent/agent.h"
#include "run/spec/spec.h"

#include <stdio.h>

static void describe_files(FILE *out, const struct sandbox_spec *spec,
                           const struct session *session)
{
    const uint64_t *max = session->limits.max;

    fputs("You are in a gym sandbox. What you write in the project is kept apart until the user "
          "merges it. Secrets such as .env files are hidden, so do not take them for missing.\n",
          out);
    if (spec->caps.own_root && !spec->caps.is_remote)
        fputs("- The system is read-only, and /tmp is lost at exit. What you write in the home "
              "folder or beside the project is kept, but never merged.\n",
              out);
    if (max[LIMIT_DISK] > 0)
        fprintf(out, "- Your changes may take %s in all%s.\n", size_format(max[LIMIT_DISK]).text,
                session->limits.has_allowance ? ", apart from what the project ignores" : "");
    if (max[LIMIT_FILE_SIZE] > 0)
        fprintf(out, "- A file may grow by %s, unless it is ignored, a dependency or built.\n",
                size_format(max[LIMIT_FILE_SIZE]).text);
}

static void describe_cloud(FILE *out)
{
    fputs("- Your commands run on a remote machine, and your file tools on the user's. The project "
          "has the same path on both, and its changes are carried over before and after each "
          "command. Nothing else is shared, not even /tmp.\n"
          "- Files that git ignores are not sent there, so install dependencies yourself. "
          "Dependency and build folders, such as node_modules, stay there: look into them with "
          "commands, and not with file tools. They may be gone in a later run.\n"
          "- A server that a command starts is on that machine's localhost, which only your "
          "commands reach. What it writes arrives with your next command. A process id that a tool "
          "reports is not that machine's, so look one up there with ps.\n",
          out);
}

static void describe_network(FILE *out, const struct settings *settings)
{
    fputs("- The network is closed", out);
    if (settings->network == NETWORK_LISTED) {
        VEC_EACH (const struct setting *, host, &settings->allow_hosts)
            fprintf(out, "%s%s", host_at == 0 ? ", except for " : ", ", host->value);
    }
    fputs(". The user can open a host at once with `gym allow HOST`, in another terminal.\n", out);
}

static void describe_commands(FILE *out, const struct settings *settings)
{
    if (settings->bash_timeout_ms > 0)
        fprintf(out, "- A command is stopped after %s, unless you give it a longer timeout.\n",
                duration_format(settings->bash_timeout_ms).text);
    if (settings->bash_max_timeout_ms > 0)
        fprintf(out, "- No command may run for more than %s.\n",
                duration_format(settings->bash_max_timeout_ms).text);
    fputs("- The shell, gymsh, is bash behind rules that block a few commands and say why.\n", out);
}

char *system_prompt_text(const struct agent_run *run)
{
    const struct sandbox_spec *spec = &run->sandbox->spec;
    const struct settings *settings = run->settings;
    char *text = NULL;
    size_t length = 0;
    FILE *out = allocated(open_memstream(&text, &length));

    if (!spec->caps.has_view)
        fputs("You run under gym, but with no sandbox: you work on the user's real files.\n", out);
    else
        describe_files(out, spec, run->sandbox->session);
    if (spec->caps.is_remote)
        describe_cloud(out);
    if (!spec->host_network)
        describe_network(out, settings);
    fputs(settings->read_enabled ? "" : "- Reading files is turned off.\n", out);
    fputs(settings->write_enabled ? "" : "- Writing files is turned off.\n", out);
    if (settings->bash_enabled)
        describe_commands(out, settings);
    else
        fputs("- Running commands is turned off.\n", out);
    fputs("If a limit is in your way, tell the user. Do not try to get around it.\n", out);
    fclose(out);
    return allocated(text);
}

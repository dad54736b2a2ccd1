/* What gym tells an agent about its sandbox. */
#include "lib/buf.h"
#include "lib/units.h"
#include "run/agent/agent.h"
#include "run/spec/spec.h"

static void describe_files(struct buf *out, const struct sandbox_spec *spec,
                           const struct session *session)
{
    const uint64_t *max = session->limits.max;

    buf_add_string(
        out,
        "You are in a gym sandbox. What you write in the project is kept apart until the user "
        "merges it. Secrets such as .env files are hidden, so do not take them for missing.\n");
    if (spec->caps.own_root)
        buf_add_string(
            out, "- The system is read-only, and /tmp is lost at exit. What you write in the home "
                 "folder or beside the project is kept, but never merged.\n");
    if (max[LIMIT_DISK] > 0)
        buf_printf(out, "- Your changes may take %s in all.\n", size_format(max[LIMIT_DISK]).text);
    if (max[LIMIT_FILE_SIZE] > 0)
        buf_printf(out, "- A file may have %s, except in dependency and build folders.\n",
                   size_format(max[LIMIT_FILE_SIZE]).text);
}

static void describe_network(struct buf *out, const struct settings *settings)
{
    buf_add_string(out, "- The network is closed");
    if (settings->network == NETWORK_LISTED) {
        VEC_EACH (const struct setting *, host, &settings->allow_hosts)
            buf_printf(out, "%s%s", host_at == 0 ? ", except for " : ", ", host->value);
    }
    buf_add_string(out, ". The user can open a host with --allow-host.\n");
}

static void describe_commands(struct buf *out, const struct settings *settings)
{
    if (settings->bash_timeout_ms > 0)
        buf_printf(out, "- A command is stopped after %s, unless you give it a longer timeout.\n",
                   duration_format(settings->bash_timeout_ms).text);
    if (settings->bash_max_timeout_ms > 0)
        buf_printf(out, "- No command may run for more than %s.\n",
                   duration_format(settings->bash_max_timeout_ms).text);
    buf_add_string(
        out, "- The shell, gymsh, is bash behind rules that block a few commands and say why.\n");
}

char *system_prompt_text(const struct agent_run *run)
{
    const struct sandbox_spec *spec = &run->sandbox->spec;
    const struct settings *settings = run->settings;
    struct buf out = {0};

    if (!spec->caps.has_view)
        buf_add_string(
            &out, "You run under gym, but with no sandbox: you work on the user's real files.\n");
    else
        describe_files(&out, spec, run->sandbox->session);
    if (!spec->host_network)
        describe_network(&out, settings);
    buf_add_string(&out, settings->read_enabled ? "" : "- Reading files is turned off.\n");
    buf_add_string(&out, settings->write_enabled ? "" : "- Writing files is turned off.\n");
    if (settings->bash_enabled)
        describe_commands(&out, settings);
    else
        buf_add_string(&out, "- Running commands is turned off.\n");
    buf_add_string(&out,
                   "If a limit is in your way, tell the user. Do not try to get around it.\n");
    return buf_take(&out);
}

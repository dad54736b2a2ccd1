#include "run/agent/opencode/tool_permissions.h"

#include "lib/alloc.h"

/* It follows OFF, which maps each tool to the section of the settings that has turned it off. */
static const char PLUGIN[] =
    "const denyLast = (holder) => {\n"
    "  const given = holder.permission ?? {}\n"
    "  const rules = typeof given === 'string' ? { '*': given } : { ...given }\n"
    "  for (const tool of OFF.keys()) {\n"
    "    delete rules[tool]\n"
    "    rules[tool] = 'deny'\n"
    "  }\n"
    "  holder.permission = rules\n"
    "}\n"
    "export const GymSwitches = async () => ({\n"
    "  config: async (config) => [config, ...Object.values(config.agent ?? "
    "{})].forEach(denyLast),\n"
    "  'tool.execute.before': async ({ tool }) => {\n"
    "    if (OFF.has(tool)) throw new Error(`gym's settings have turned ${OFF.get(tool)} off`)\n"
    "  },\n"
    "})\n";

bool tool_permissions_needed(const struct settings *settings)
{
    return !settings->bash_enabled || !settings->write_enabled || !settings->read_enabled;
}

char *tool_permissions_plugin(const struct settings *settings)
{
    return xasprintf(
        "const OFF = new Map(Object.entries({%s%s%s}))\n%s",
        settings->bash_enabled ? "" : "bash: 'bash', ",
        settings->write_enabled ? "" : "edit: 'write', write: 'write', apply_patch: 'write', ",
        settings->read_enabled ? "" : "read: 'read', grep: 'read', glob: 'read', lsp: 'read', ",
        PLUGIN);
}

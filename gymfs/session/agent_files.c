#include "session/agent_files.h"

#include <string.h>

const struct agent_files AGENT_FILES[AGENT_KINDS] = {
    {
        .state_dir = "opencode",
        .git_file = "opencode",
        .project_dir = ".opencode/",
        .package = "@opencode-ai/plugin",
        .configs = {"opencode.json", "opencode.jsonc"},
        .schema = "{\n  \"$schema\": \"https://opencode.ai/config.json\",",
    },
};

bool is_agent_state_dir(const char *name)
{
    for (size_t i = 0; i < AGENT_KINDS; i++) {
        if (strcmp(name, AGENT_FILES[i].state_dir) == 0)
            return true;
    }
    return false;
}

bool is_agent_git_file(const char *name)
{
    for (size_t i = 0; i < AGENT_KINDS; i++) {
        if (strcmp(name, AGENT_FILES[i].git_file) == 0)
            return true;
    }
    return false;
}

#include "cmd/run_help.h"

#include <stdio.h>

static const struct {
    const char *usage;
    const char *examples;
} HELP[] = {
    [RUN_TUI] = {"Usage: gym [DIR] [OPTIONS] [opencode's arguments]\n"
                 "\n"
                 "Runs opencode's terminal interface in a sandbox.\n",
                 "  gym\n"
                 "  gym ~/src/app --allow-host npm --publish 3000\n"},
    [RUN_ONCE] = {"Usage: gym run [OPTIONS] PROMPT [opencode's arguments]\n"
                  "       gym run [OPTIONS] -- COMMAND [ARG...]\n"
                  "\n"
                  "Runs opencode, or any command, in a sandbox.\n",
                  "  gym run 'fix the failing test'\n"
                  "  gym run -c 'now add a changelog entry'\n"
                  "  gym run -n upgrade --allow-host npm -- npm update\n"
                  "  gym run --discard --timeout 10m -- make check\n"},
    [RUN_SHELL] = {"Usage: gym shell [OPTIONS]\n"
                   "\n"
                   "Runs your shell in a sandbox.\n",
                   "  gym shell -n fix-login\n"
                   "  gym shell --discard --allow-host npm\n"},
    [RUN_RESUME] = {"Usage: gym resume [NAME] [OPTIONS] [opencode's arguments]\n"
                    "\n"
                    "Runs opencode's terminal interface again, on a session and its conversation:\n"
                    "by default the one that was last used in the project.\n",
                    "  gym resume\n"
                    "  gym resume fix-login --allow-host npm\n"},
    [RUN_ACP] =
        {"Usage: gym acp [OPTIONS]\n"
         "\n"
         "Runs opencode in a sandbox, for an editor that speaks the Agent Client Protocol on\n"
         "standard input and output. There is no time limit unless you set one.\n",
         "  gym acp\n"
         "  gym acp -C ~/src/app -n app --allow-host npm\n"},
};

static const char SESSION_OPTIONS[] =
    "What it writes in the project goes to a session, for you to review with `gym diff`\n"
    "and take with `gym merge`.\n"
    "\n"
    "  -n, --name NAME            start, continue or join this session\n"
    "  --session-dir DIR          the same, for a session on any disk\n"
    "  --publish [HOSTPORT:]PORT  serve a port of the sandbox on the host's loopback\n"
    "  --discard                  put the session in the trash at exit\n"
    "  --sync                     commit the view to the branch gym/NAME whenever writes stop\n"
    "  -q                         no summary at exit\n";

const char SETTING_OPTIONS_HELP[] =
    "  -C DIR                     start here; the project is the git work tree around it\n"
    "  --only-dir                 the project is that directory alone\n"
    "  --mode MODE                process (the default); docker, in Podman or Docker;\n"
    "                             directory, with no namespaces; none, with no view either\n"
    "  --image IMAGE              the container's image (default ubuntu:22.04)\n"
    "  --allow-host HOST[:PORT]   reach this too, beside opencode's model; also *.DOMAIN, npm\n"
    "  --network                  reach every host\n"
    "  --no-network               reach none, not even the model\n"
    "  --timeout TIME             such as 90s, 30m or 2h; 0 for none (default: 1h, but\n"
    "                             none at a terminal)\n"
    "  --persist                  keep the session even without changes\n"
    "  --bind-ro SRC[:DEST]       show a file or folder of the host\n"
    "  --bind-rw SRC[:DEST]       show one, and let writes go straight to the host\n"
    "  --env NAME[=VALUE]         pass on or set a variable\n"
    "  --hide PATTERN             keep these files of the project out of the view\n"
    "  --show PATTERN             show these, even if they look like secrets\n"
    "  --hide-ignored             hide all that git ignores\n"
    "  --max-file-size SIZE       limit each written file; 0 for no limit\n"
    "  --max-disk SIZE            limit all written files together\n"
    "  --max-files N              limit the number of written files\n"
    "  --config FILE              read these settings last\n";

static const char EXIT_STATUS[] =
    "Exit status: the command's own; 128+N for signal N; 124 timed out; 125 gym failed;\n"
    "126 blocked or not executable; 127 not found.\n";

int run_help_print(enum run_kind kind)
{
    return checked(printf("%s%s\n%s\n%s\nExamples:\n%s", HELP[kind].usage, SESSION_OPTIONS,
                          SETTING_OPTIONS_HELP, EXIT_STATUS, HELP[kind].examples));
}

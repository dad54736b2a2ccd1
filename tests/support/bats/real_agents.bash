# What the tests of the real Claude Code, Codex and Gemini CLI share. They reach scripted_apis.py
# under their providers' own host names.

# shellcheck shell=bash

bats_load_library run.bash
bats_load_library keys.bash

KEY=dummy-0123456789abcdefghijklmnopqrstuv

agents_setup() {
    common_setup
    need_fuse
    start_agents_api
}

start_agents_api() {
    need_command node
    [[ -d ${AGENTS-} ]] || cannot_run "AGENTS is not set; ./dev test sets it"
    start_api scripted_apis.py
    # npm was not allowed to run the script that puts the platform's program in place.
    CLAUDE_BIN=$(compgen -G "$AGENTS/node_modules/@anthropic-ai/claude-code-linux-*/claude" | grep -v musl)
    export CLAUDE_BIN CODEX_BIN=$AGENTS/node_modules/.bin/codex GEMINI_BIN=$AGENTS/node_modules/.bin/gemini
    echo hello >README
    git_init
}

# use_agent NAME: gives the agent its key, in the usual variable.
use_agent() {
    AGENT=$1
    case $1 in
    claude) export ANTHROPIC_API_KEY=$KEY API_HOST=api.anthropic.com MODEL=claude-sonnet-4-5 ;;
    codex) export OPENAI_API_KEY=$KEY API_HOST=api.openai.com MODEL=mock-model ;;
    gemini) export GEMINI_API_KEY=$KEY API_HOST=generativelanguage.googleapis.com MODEL=gemini-2.5-pro ;;
    esac
}

# model_runs COMMAND: what the model does on a prompt that ends in RUN.
model_runs() {
    printf %s "$1" >"$API/command"
}

# model_calls FILTER: the model's tool calls, as jq makes them. $project is the project's path, and
# sh(COMMAND) and preview(PORT) are calls of this agent's tools.
model_calls() {
    # shellcheck disable=SC2016 # jq expands the dollars.
    jq -nc --arg project "$PROJECT" --arg agent "$AGENT" '
        def sh(text): {claude: ["Bash", {command: text}], codex: ["exec_command", {cmd: text}],
                       gemini: ["run_shell_command", {command: text}]}[$agent];
        def preview(port): [{claude: "mcp__gym__", codex: "mcp__gym.", gemini: "mcp_gym_"}[$agent]
                            + "getPreviewURL", {port: port}];'"$1" >"$API/call"
}

# ask [OPTION...] PROMPT: one shot.
ask() {
    run timeout 60 gym run --agent "$AGENT" -m "$MODEL" "$@" </dev/null
}

# All the texts of the model's last request.
model_heard() {
    jq -r '.. | strings' "$API/request.json"
}

# logged SESSION FILTER: what jq makes of the array of the session's events.
logged() {
    gym log -n "$1" --json | jq -crs "flatten | $2"
}

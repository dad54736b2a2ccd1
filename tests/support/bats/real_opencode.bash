# What the tests of real opencode share: a scripted model on the loopback, as the user's provider.

# shellcheck shell=bash
# shellcheck disable=SC2016 # jq expands the dollars.

bats_load_library run.bash

opencode_setup() {
    common_setup
    need_fuse
    need_opencode
    need_isolation
    need_command rg
    MODEL=$SCRATCH/model
    CONFIG=$XDG_CONFIG_HOME/opencode
    start_model
    as_if_run_before
    echo '{}' >package.json
    git_init
}

opencode_teardown() {
    [[ -z ${MODEL_PID-} ]] || kill "$MODEL_PID"
    common_teardown
}

need_acp_sdk() {
    need_command node
    [[ -d ${ACP_SDK-} ]] || cannot_run "ACP_SDK is not set; ./dev test sets it"
}

start_model() {
    mkdir -p "$MODEL" "$CONFIG" "$XDG_DATA_HOME/opencode"
    python3 "$GYM_SOURCE/tests/support/mocks/scripted_model.py" "$MODEL" &>"$MODEL/log" 3>&- &
    MODEL_PID=$!
    wait_until test -f "$MODEL/port"
    model_script '[]'
    jq -n --arg url "http://127.0.0.1:$(<"$MODEL/port")/v1" '{
        model: "mock/m", enabled_providers: ["mock"],
        provider: {mock: {npm: "@ai-sdk/openai-compatible", models: {m: {}},
                          options: {baseURL: $url}}}}' >"$CONFIG/opencode.json"
    echo '{"mock": {"type": "api", "key": "the-login"}}' >"$XDG_DATA_HOME/opencode/auth.json"
}

# Nearly half of a first start goes to the built-in list of models, and to npm.
as_if_run_before() {
    local package='{"dependencies": {"@opencode-ai/plugin": "*"}}'
    mkdir -p "$XDG_CACHE_HOME/opencode" "$CONFIG/node_modules"
    echo '{}' >"$XDG_CACHE_HOME/opencode/models.json"
    echo "$package" >"$CONFIG/package.json"
    echo "{\"packages\": {\"\": $package}}" >"$CONFIG/package-lock.json"
}

as_if_never_run() {
    rm -r "$XDG_CACHE_HOME/opencode" "$CONFIG"/{node_modules,package.json,package-lock.json}
}

# configure_opencode FILTER: changes the user's opencode.json with jq.
configure_opencode() {
    jq "$1" "$CONFIG/opencode.json" >"$SCRATCH/config"
    mv "$SCRATCH/config" "$CONFIG/opencode.json"
}

# model_script JSON: the model's tool calls, in which $project is the project's path.
model_script() {
    jq -n --arg project "$PROJECT" "$1" >"$MODEL/script.json"
}

# heard ROLE [INDEX]: what the model's last request held from the user, or from the tools.
heard() {
    jq -r --arg role "$1" "[.messages[] | select(.role == \$role)][${2-}].content" \
        "$MODEL/request.json"
}

# The state of the user's own opencode folders.
hosts_own() {
    local dir
    for dir in "$HOME"/{dotfiles,.config,.cache,.local/share,.local/state/opencode}; do
        [[ ! -d $dir ]] || tree_state "$dir"
    done
}

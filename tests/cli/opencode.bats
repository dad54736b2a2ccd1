#!/usr/bin/env bats
# Real opencode under gym run, with a scripted model on the loopback.
# shellcheck disable=SC2016,SC2154 # jq and the sandbox expand the dollars; bats sets $stderr.

load run_helpers

setup() {
    common_setup
    need_fuse
    need_opencode
    need_isolation
    need_command rg
    SESSIONS=$XDG_STATE_HOME/gym/sessions
    MODEL=$SCRATCH/model
    export OPENCODE_DISABLE_MODELS_FETCH=1 OPENCODE_DISABLE_LSP_DOWNLOAD=1
    start_model
    echo '{}' >package.json
    git_init
}

teardown() {
    [[ -z ${MODEL_PID-} ]] || kill "$MODEL_PID"
    common_teardown
}

start_model() {
    mkdir -p "$MODEL" "$XDG_CONFIG_HOME/opencode" "$XDG_DATA_HOME/opencode"
    python3 "$GYM_SOURCE/tests/scripted_model.py" "$MODEL" &>"$MODEL/log" 3>&- &
    MODEL_PID=$!
    wait_until test -f "$MODEL/port"
    script '[]'
    jq -n --arg url "http://127.0.0.1:$(<"$MODEL/port")/v1" '{
        model: "mock/m", enabled_providers: ["mock"],
        provider: {mock: {npm: "@ai-sdk/openai-compatible", models: {m: {}},
                          options: {baseURL: $url}}}}' >"$XDG_CONFIG_HOME/opencode/opencode.json"
    echo '{"mock": {"type": "api", "key": "the-login"}}' >"$XDG_DATA_HOME/opencode/auth.json"
}

# script JSON: the model's tool calls, in which $project is the project's path.
script() {
    jq -n --arg project "$PROJECT" "$1" >"$MODEL/script.json"
}

agent() {
    gym run --network --timeout 3m --env npm_config_offline=true "$@"
}

# heard ROLE [INDEX]: what the model's last request held from the user, or from the tools.
heard() {
    jq -r --arg role "$1" "[.messages[] | select(.role == \$role)][${2-}].content" \
        "$MODEL/request.json"
}

@test "opencode uses its tools in the view, gym diff shows the work, and gym merge lands it" {
    mkdir src
    printf 'greeting = "hello"\n' >src/app.py
    git add . && git commit -qm "Add the app"
    script '[
        ["bash", {command: "echo built >out.txt; uname -n; pwd", description: "Build"}],
        ["read", {filePath: "\($project)/src/app.py"}],
        ["write", {filePath: "\($project)/src/new.py", content: "needle = 1\n"}],
        ["edit", {filePath: "\($project)/src/app.py", oldString: "hello", newString: "needle"}],
        ["glob", {pattern: "**/*.py"}],
        ["grep", {pattern: "needle"}]]'
    before=$(tree_state .)

    run -0 --separate-stderr agent 'improve the app' </dev/null
    assert_contains "$output" "All done."
    assert_contains "$stderr" "gym merge -n improve-the-app-"
    assert_equal "$(heard tool 0)" $'gym\n'"$PROJECT"
    assert_contains "$(heard tool 1)" 'greeting = "hello"'
    assert_contains "$(heard tool 2)" "Wrote file successfully"
    assert_contains "$(heard tool 3)" "Edit applied successfully"
    assert_equal "$(heard tool 4 | sort | xargs)" "$PROJECT/src/app.py $PROJECT/src/new.py"
    assert_contains "$(heard tool 5)" 'greeting = "needle"'
    assert_contains "$(heard tool 5)" 'needle = 1'
    assert_equal "$(tree_state .)" "$before"

    run -0 gym diff
    assert_contains "$output" $'-greeting = "hello"\n+greeting = "needle"'
    assert_contains "$output" '+needle = 1'
    assert_contains "$output" '+built'
    gym merge
    assert_file src/app.py 'greeting = "needle"'
    assert_file src/new.py 'needle = 1'
    assert_file out.txt built
}

@test "the user's config and logins work inside, and nothing gets back or stays on disk" {
    mkdir -p "$HOME/dotfiles" "$XDG_CACHE_HOME/opencode"
    mv "$XDG_CONFIG_HOME/opencode/opencode.json" "$HOME/dotfiles"
    ln -s ../../dotfiles/opencode.json "$XDG_CONFIG_HOME/opencode"
    echo "Always rhyme." >"$XDG_CONFIG_HOME/opencode/AGENTS.md"
    echo old >"$XDG_CONFIG_HOME/opencode/old"
    echo cached >"$XDG_CACHE_HOME/opencode/entry"
    cat >probe <<'END'
set -e
cd
cat .cache/opencode/entry
for file in .config/opencode/{old,new} .cache/opencode/entry .local/share/opencode/auth.json
do echo '{}' >$file; done
ls -A .local/state | xargs
END
    script '[["bash", {command: "bash probe", description: "Probe"}]]'
    hosts_own() {
        for dir in dotfiles .config .cache .local/share; do tree_state "$HOME/$dir"; done
    }
    before=$(hosts_own)

    OPENCODE_CONFIG_CONTENT='{"agent": {"build": {"prompt": "Be brief."}}}' \
        agent -n work hello </dev/null
    assert_equal "$(jq -r .key "$MODEL/request.json")" "Bearer the-login"
    assert_contains "$(heard system)" "Always rhyme."
    assert_contains "$(heard system)" "Be brief."
    assert_equal "$(heard tool)" $'cached\nopencode'
    assert_equal "$(hosts_own)" "$before"
    assert_missing "$XDG_STATE_HOME/opencode"
    test -s "$SESSIONS/work/opencode/opencode.db"
    run -1 grep -r the-login "$SESSIONS"
}

@test "a conversation keeps its session, and -c and -s continue it there" {
    run -0 --separate-stderr agent -n first --format json apples </dev/null
    id=$(jq -r .sessionID <<<"${lines[0]}")
    assert_contains "$stderr" "gym run -n first --network -c PROMPT"
    echo "from a pipe" | agent -n second bananas
    inside 'touch a' -n third

    agent -c cherries </dev/null
    assert_equal "$(heard user | xargs)" "bananas from a pipe cherries"
    agent -s "$id" dates </dev/null
    assert_equal "$(heard user | xargs)" "apples dates"
    assert_equal "$(ls "$SESSIONS")" $'first\nsecond\nthird'
}

@test "a start of opencode that leads to no conversation leaves no session" {
    run -1 agent --format json </dev/null
    assert_contains "$output" "must provide a message"
    assert_no_session
}

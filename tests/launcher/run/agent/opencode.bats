#!/usr/bin/env bats
# Real opencode under gym run, with a scripted model on the loopback.
# shellcheck disable=SC2016,SC2154 # jq and the sandbox expand the dollars; bats sets $stderr.

bats_load_library real_opencode.bash

setup() {
    opencode_setup
}

teardown() {
    opencode_teardown
}

@test "opencode uses its tools in the view, gym diff shows the work, and gym merge lands it" {
    mkdir src
    printf 'greeting = "hello"\n' >src/app.py
    git add . && git commit -qm "Add the app"
    model_script '[
        ["bash", {command: "echo built >out.txt; uname -n; pwd", description: "Build"}],
        ["read", {filePath: "\($project)/src/app.py"}],
        ["write", {filePath: "\($project)/src/new.py", content: "needle = 1\n"}],
        ["edit", {filePath: "\($project)/src/app.py", oldString: "hello", newString: "needle"}],
        ["glob", {pattern: "**/*.py"}],
        ["grep", {pattern: "needle"}]]'
    before=$(tree_state .)

    run -0 --separate-stderr gym run 'improve the app' </dev/null
    assert_equal "$(jq -r .key "$MODEL/request.json")" "Bearer the-login"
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

@test "with no flags gym runs the user's opencode, within the rules, and leaves their folders alone" {
    need_command curl
    as_if_never_run
    mkdir -p "$HOME/dotfiles" "$XDG_CACHE_HOME/opencode" "$CONFIG/plugins" "$XDG_CONFIG_HOME/gym"
    echo "Be kind." >"$HOME/manners"
    configure_opencode '.agent.build.prompt = "{file:~/manners}"'
    mv "$CONFIG/opencode.json" "$HOME/dotfiles"
    ln -s ../../dotfiles/opencode.json "$CONFIG"
    echo "Always rhyme." >"$CONFIG/AGENTS.md"
    echo "export const P = async () => ({'shell.env': async (_, out) => { out.env.BY = 'plugin' }})" \
        >"$CONFIG/plugins/mine.js"
    echo cached >"$XDG_CACHE_HOME/opencode/entry"
    printf '[bash]\nblock = ^touch marker\ntimeout = 8s\n' >"$XDG_CONFIG_HOME/gym/gym.ini"
    echo '{"shell": "/bin/sh", "instructions": ["style.md"]}' >opencode.json
    echo "Use tabs." >style.md
    echo "Be brief." >brief.md
    echo TOKEN=hush >.env
    cat >probe <<'END'
set -e
cd
cat .cache/opencode/entry
for file in .config/opencode/{AGENTS.md,new} .cache/opencode/entry .local/share/opencode/auth.json
do echo '{}' >>$file; done
ls -A .local/state | xargs
echo "$BY ${npm_config_offline-online} $OPENCODE_EXPERIMENTAL_BASH_DEFAULT_TIMEOUT_MS"
END
    model_script '[
        ["bash", {command: "touch marker", description: "Blocked"}],
        ["bash", {command: "curl -sS http://unlisted.test/", description: "Unlisted"}],
        ["bash", {command: "ls -A | xargs; cat .env", description: "Secret"}],
        ["bash", {command: "bash probe", description: "Probe"}]]'
    before=$(hosts_own)

    OPENCODE_CONFIG_CONTENT='{"instructions": ["brief.md"], /* mine */ "shell": "/bin/sh"}' \
        run -0 --separate-stderr gym run hello </dev/null
    assert_contains "$output" "All done."
    assert_contains "$(heard tool 0)" "^touch marker"
    assert_contains "$(heard tool 1)" "--allow-host unlisted.test"
    assert_contains "$(heard tool 2)" ".git brief.md opencode.json package.json probe style.md"
    assert_contains "$(heard tool 2)" ".env: No such file"
    refute_contains "$(<"$MODEL/request.json")" hush
    assert_equal "$(heard tool 3)" $'cached\nopencode\nplugin online 8000'
    for line in "Be kind." "Always rhyme." "Use tabs." "Be brief." "You are in a gym sandbox" \
        "stopped after 8s" "The network is closed"; do
        assert_contains "$(heard system)" "$line"
    done
    assert_equal "$(hosts_own)" "$before"
    assert_contains "$stderr" "--allow-host unlisted.test"
    assert_contains "$stderr" "--show"
    run -0 jq -r 'select(.event == "host_refused").host' "$SESSIONS"/*/log
    assert_equal "$output" unlisted.test
    run -1 grep -r the-login "$SESSIONS"
}

@test "the switches hold against the project's config, its agents and its subagents" {
    printf '[%s]\nenabled = false\n' bash write read >.gym.ini
    jq -n '{bash: "allow", edit: "allow", read: "allow", "*": "allow"} as $all |
        {permission: $all, default_agent: "mine", plugin: [],
         mode: {mine: {permission: $all, tools: {bash: true}}}}' >opencode.json
    mkdir -p .opencode/agents
    printf '%s\n' --- 'description: Helps' 'mode: subagent' 'permission:' '  bash: allow' \
        '  edit: allow' '  read: allow' '  webfetch: deny' --- 'Help.' >.opencode/agents/helper.md
    model_script '[["task", {subagent_type: "helper", description: "Help", prompt: "help"}],
             ["bash", {command: "echo $((6 * 7))-ran", description: "Run"}]]'

    run -0 gym run hello </dev/null
    assert_contains "$output" "All done."
    assert_contains "$output" "has no changes"
    grep -qw webfetch "$MODEL/tools"
    grep -qvw webfetch "$MODEL/tools"
    run -1 grep -wE 'bash|edit|write|apply_patch|read|grep|glob' "$MODEL/tools"
    refute_contains "$(heard tool)" 42-ran
    assert_contains "$(heard system)" "Running commands is turned off"
    run -125 gym run --pure hello
    assert_contains "$output" "--pure would drop"
}

@test "opencode.bwrap.json replaces the global config, and gym's own login is used, in both modes" {
    only_in_soak
    configure_opencode '.agent.build.prompt = "For the sandbox."'
    mv "$CONFIG/opencode.json" "$CONFIG/opencode.bwrap.json"
    mkdir -p "$HOME/dotfiles" "$XDG_STATE_HOME/gym/auth/opencode"
    echo '{"model": "none/none"}' >"$HOME/dotfiles/opencode.json"
    ln -s ../../dotfiles/opencode.json "$CONFIG"
    echo '{"agent": {"build": {"prompt": "For the host."}}}' >"$CONFIG/opencode.jsonc"
    echo '{"mock": {"type": "api", "key": "gyms"}}' >"$XDG_STATE_HOME/gym/auth/opencode/auth.json"
    model_script '[["bash", {command: "echo made >out", description: "Make"}]]'
    before=$(hosts_own)

    for mode in process directory; do
        OPENCODE_DISABLE_MODELS_FETCH=1 \
            gym run -n "$mode" --mode "$mode" --env npm_config_offline=true "$mode" </dev/null
        assert_equal "$(heard user)" "$mode"
        assert_contains "$(heard system)" "For the sandbox."
        assert_contains "$(heard system)" "You are in a gym sandbox"
        assert_equal "$(jq -r .key "$MODEL/request.json")" "Bearer gyms"
        assert_file "$SESSIONS/$mode/upper/out" made
        assert_equal "$(hosts_own)" "$before"
    done
}

@test "a conversation keeps its session, and -c and -s continue it there" {
    run -0 --separate-stderr gym run -n first --format json apples </dev/null
    id=$(jq -r .sessionID <<<"${lines[0]}")
    assert_contains "$stderr" $'gym resume first\n  gym run -n first -c PROMPT'
    echo "from a pipe" | gym run -n second bananas
    inside 'touch a' -n third

    gym run -c cherries </dev/null
    assert_equal "$(heard user | xargs)" "bananas from a pipe cherries"
    gym run -s "$id" dates </dev/null
    assert_equal "$(heard user | xargs)" "apples dates"
    assert_equal "$(ls "$SESSIONS")" $'first\nsecond\nthird'
}

@test "a start of opencode that leads to no conversation leaves no session" {
    only_in_soak
    run -1 gym run --format json </dev/null
    assert_contains "$output" "must provide a message"
    assert_no_session
}

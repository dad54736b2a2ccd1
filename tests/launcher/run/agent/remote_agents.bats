#!/usr/bin/env bats
# The real Claude Code, Codex and Gemini CLI, with their commands in E2B's mock.
# shellcheck disable=SC2016 # jq and the sandbox expand the dollars.

bats_load_library real_agents.bash
bats_load_library cloud.bash

setup() {
    only_in_soak
    agents_setup
    cloud_setup e2b
    export NO_PROXY=127.0.0.1,localhost,.localhost
    settings '[sandbox]' 'mode = e2b'
}

teardown() {
    cloud_teardown
    common_teardown
}

# in_session SCRIPT: runs on this machine.
in_session() {
    gym run -q -n s --mode process -- sh -c "$1"
}

heard_line() {
    model_heard | tr -d '\r' | grep -qE -- "$1" || fail "the model has not heard $1"
}

# works_remotely AGENT LAST-CALL VARIABLE: the call makes the file "last" with a file tool.
works_remotely() {
    use_agent "$1"
    model_calls 'sh("echo \"it'\''s\" >made; touch /tmp/mark; env; test ! -e /.gym && exit 3"),
        sh("ls /tmp/mark >>made; git add made; git commit -qm Made"), preview(8000), '"$2"
    ask -n s 'apples RUN'
    assert_equal "$status" 0
    assert_contains "$output" "All done"
    assert_equal "$(logged s 'map(select(.event == "command").status)')" '[3,0]'
    heard_line "^$3$"
    heard_line "$(logged s '.[] | select(.event == "preview").url')"
    heard_line 'Nothing listens on that port yet'
    refute cloud_has_received "$KEY"
    refute cloud_has_received gym0placeholder
    # Only the end of the turn can have sent this.
    cloud_has_received the-last-edit
    cloud_has 0

    rm "$API/call"
    model_runs 'cat last >>made'
    run -0 gym run -c -m "$MODEL" 'pears RUN' </dev/null
    heard_line apples
    assert_equal "$(in_session 'git log -1 --format=%s; cat made')" $'Made\nit\'s\n/tmp/mark\nthe-last-edit'
}

@test "Claude Code runs its commands remotely, gets a preview, and transfers when its turn ends" {
    works_remotely claude '["Write", {file_path: "\($project)/last", content: "the-last-edit\n"}]' GIT_EDITOR=true
}

@test "Codex does so too" {
    works_remotely codex 'sh("apply_patch <<\"END\"\n*** Begin Patch\n*** Add File: last\n+the-last-edit\n*** End Patch\nEND")' NO_COLOR=1
}

@test "Gemini CLI does so too" {
    works_remotely gemini '["write_file", {file_path: "\($project)/last", content: "the-last-edit\n"}]' PAGER=cat
}

@test "a turn without a command makes no sandbox" {
    for agent in claude codex gemini; do
        use_agent "$agent"
        model_calls 'preview(8000)'
        ask 'go RUN'
        assert_contains "$output" "All done"
        heard_line 'http://127\.'
    done
    assert_equal "$(cloud_count_requests .)" 0
}

@test "Claude Code's cd lasts, also into a folder that stays remote, and its time-out stops a command" {
    use_agent claude
    put .gitignore node_modules
    model_calls 'sh("mkdir -p \"node_modules/a b\" && cd \"node_modules/a b\" && touch mine"),
        sh("echo \"1 $PWD $(ls)\"; cat; cd ../..; false"), sh("echo \"2 $PWD\"; mkdir /tmp/far; cd /tmp/far"),
        sh("cat <<END\n3 $PWD\nEND"),
        ["Bash", {command: "sleep 601 & sleep 602", timeout: 2000}],
        sh("while pgrep -x sleep >/dev/null; do :; done; echo none left")'
    CLAUDE_CODE_DISABLE_BACKGROUND_TASKS=1 ask -n s 'go RUN'
    heard_line "^1 $PROJECT/node_modules/a b mine$"
    heard_line "^2 $PROJECT/node_modules/a b$"
    heard_line "Shell cwd was reset"
    heard_line "^3 $PROJECT$"
    heard_line '^none left$'
    assert_equal "$(gym diff -n s)" ""
}

@test "Codex types into a remote terminal, and no shell that it names runs on this machine" {
    use_agent codex
    program "$SCRATCH/bin/pwsh" 'touch ran-here'
    model_calls '(("/bin/sh", "/bin/bash", "zsh", "dash", "fish", "pwsh", "cmd") as $shell |
            ["exec_command", {cmd: "test -e /.gym && touch ran-here; echo \($shell) >>shells", $shell, login: false}]),
        ["exec_command", {cmd: "tty; read -r name; cat $name", tty: true, yield_time_ms: 2000}],
        sh("apply_patch <<\"END\"\n*** Begin Patch\n*** Add File: late\n+a late edit\n*** End Patch\nEND"),
        ["write_stdin", {session_id: null, chars: "late\n", yield_time_ms: 30000}],
        ["exec_command", {cmd: "sleep 600", tty: true, yield_time_ms: 2000}],
        ["write_stdin", {session_id: null, chars: "\u0003", yield_time_ms: 30000}]'
    PATH=$PATH:$SCRATCH/bin ask -n s 'go RUN'
    heard_line '^/dev/pts/'
    heard_line '^a late edit$'
    heard_line 'exited with code 130'
    assert_equal "$(in_session 'ls; xargs <shells')" $'README\nlate\nshells\n/bin/sh /bin/bash zsh dash fish'
}

@test "Codex's fallback shell is remote also where the sandbox shows the host's files" {
    use_agent codex
    settings '[sandbox]' 'mode = e2b' '[read]' 'allow_outside_sandbox = true'
    model_calls '["exec_command", {cmd: "test -e /.gym || echo there", shell: "fish"}]'
    ask 'go RUN'
    heard_line '^there$'
}

@test "each attempt of gym try has a sandbox of its own" {
    use_agent claude
    use_agent codex
    model_runs 'test ! -e /.gym && mkdir /tmp/once && echo "$GYM_ATTEMPT" >made'
    run -0 --separate-stderr gym try -n t --agent claude -m claude-sonnet-4-5 --agent codex -m mock-model \
        --check 'test ! -e /.gym && grep -x 2 made' --json 'apples RUN'
    assert_json 'map([.run.status, .passed, .files])' '[[0,false,1],[0,true,1]]'
    cloud_has 0
}

@test "gym resume goes on in the session's cloud" {
    use_agent claude
    settings
    model_runs 'test ! -e /.gym && echo once >>made'
    ask -n s --mode e2b 'apples RUN'
    run -0 gym resume s -m "$MODEL" -p 'pears RUN' </dev/null
    heard_line apples
    assert_equal "$(in_session 'cat made')" $'once\nonce'
}

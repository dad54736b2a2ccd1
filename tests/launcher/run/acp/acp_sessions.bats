#!/usr/bin/env bats
# gym acp: starts, projects, sessions and ends. What may cross is in acp_allowlist.bats.
# shellcheck disable=SC2016 # jq expands the dollars.

bats_load_library acp.bash

@test "a turn that changed files ends with the command that reviews them, and no other does" {
    connect -n work
    new_chat
    prompt 'open("a.txt").read()'
    prompt 'Path("a.txt").write_text("old\n")'
    assert_equal "$(chat)" ""
    prompt 'Path("a.txt").write_text("new\n")'
    line='gym: 1 change waits in the sandbox. Review: `gym diff -n work`'
    assert_equal "$(chat)" "$line"
    assert_contains "$(tail -2 "$SCRATCH/out" | head -1)" "\"sessionId\":\"$ME\""
    prompt 'pass'
    assert_equal "$(chat)" "$line"
    assert_file a.txt old

    gym merge -n work
    assert_file a.txt new
    prompt 'result = {"text": open("a.txt").read()}'
    assert_json .result.text new
    assert_equal "$(chat)" "$line"
    prompt 'Path("b").touch(); Path("c").touch(); raise OSError'
    assert_contains "$(chat | tail -1)" "2 changes wait"
    disconnect 0
    assert_contains "$(<"$SCRATCH/err")" "gym merge"
}

@test "another directory gets a clear error, and the project still opens" {
    mkdir sub "$SCRATCH/other" "$PROJECT-too"
    ln -s "$SCRATCH/other" link
    connect
    for dir in "$SCRATCH/other" "$PROJECT-too" "$PROJECT/.." "$PROJECT/link" "$PROJECT/a.txt" sub; do
        new_chat "$dir"
        refused_with "cannot open $dir: that is no directory of the project $PROJECT"
    done
    request session/load '{sessionId: "x", cwd: "/usr", mcpServers: []}'
    refused_with "cannot open /usr"
    request session/new '{cwd: $project, additionalDirectories: ["/usr"], mcpServers: []}'
    refused_with "cannot open /usr"
    new_chat "$PROJECT/sub"
    prompt 'result = {"cwd": os.getcwd()}'
    assert_json .result.cwd "$PROJECT/sub"
}

@test "from / with a bare environment, gym acp finds opencode, and the project is the first one opened" {
    mkdir -p "$HOME/.nvm/versions/node/"v{9,22}.0.0/bin "$SCRATCH/other"
    ln -s /bin/false "$HOME/.nvm/versions/node/v9.0.0/bin/opencode"
    ln -s "$OPENCODE_BIN" "$HOME/.nvm/versions/node/v22.0.0/bin/opencode"
    ! PATH=/usr/local/bin:/usr/bin command -v opencode || skip "the system has an opencode"
    launch env -i -C / HOME="$HOME" PATH=/nonexistent "$GYM" acp
    request initialize '{protocolVersion: 1}'
    assert_json .result.agentCapabilities.loadSession true
    request session/list '{}'
    assert_json .result.sessions '[]'
    request session/prompt '{sessionId: "none"}'
    refused_with "no project before"
    new_chat relative
    refused_with "no absolute path"
    new_chat "$HOME"
    refused_with "holds your home directory"
    new_chat
    prompt 'result = {"status": os.system("cp a.txt b.txt"), "first": heard[0]["method"]}'
    assert_json .result '{"status":0,"first":"initialize"}'
    assert_contains "$(chat)" "gym diff -n editor-"
    new_chat "$SCRATCH/other"
    refused_with "no directory of the project $PROJECT"
    disconnect 0
    assert_equal "$(gym diff --name-status | xargs)" "A b.txt"
}

# fails_to_start STATUS TEXT [OPTION...]
fails_to_start() {
    connect "${@:3}"
    refused_with "$2"
    wait_until is_gone "$GYM_PID"
    disconnect "$1"
    assert_equal "$(grep -cF -- "$2" "$SCRATCH/err")" 1
}

@test "a start that fails is the answer to the editor's first request" {
    fails_to_start 125 "--timeout needs a value" --timeout
    fails_to_start 125 "cannot use the directory $SCRATCH/none" -C "$SCRATCH/none"
    fails_to_start 125 "holds your home directory" -C "$HOME"
    fails_to_start 125 "cannot limit the network" --mode directory --no-network
    OPENCODE_BIN=/nonexistent fails_to_start 127 "OPENCODE_BIN is /nonexistent"
    fails_to_start 1 "AssertionError" --unknown
    assert_no_session
    run -125 --separate-stderr gym acp -C "$HOME" </dev/null
    assert_equal "$output" ""
}

@test "a request that ends with the input is still answered, and the agent is left to exit" {
    for mode in process none; do
        run -0 --separate-stderr gym acp --mode $mode < <(printf '%s' \
            '{"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {"protocolVersion": 1}}')
        assert_json .result.agentInfo.name scripted
    done
    assert_no_session
    # Without --persist the session, and with it the log, would be gone.
    gym acp --persist -n work <<<'{"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {}}'
    run -0 gym log -n work --json
    assert_json '.[-1] | [.event, .status]' '["exit",0]'
}

@test "an earlier conversation is listed, and goes on with its own files beside a new one" {
    connect
    new_chat
    prompt $'# The title\nPath("a.txt").write_text("first")'
    first=$ME
    disconnect 0

    connect --discard
    new_chat
    second=$ME
    request session/list '{cwd: $project}'
    assert_json '[.result.sessions[] | [.sessionId, .title]]' \
        "[[\"$first\",\"# The title\"],[\"$second\",null]]"
    request session/load '{sessionId: "ses_gone", cwd: $project, mcpServers: []}'
    refused_with "may have been discarded"
    ME=$first request session/load '{sessionId: $me, cwd: $project, mcpServers: []}'
    ME=$first prompt 'result = {"text": open("a.txt").read()}'
    assert_json .result.text first
    prompt "say('$first', 'forged'); result = {'text': open('a.txt').read()}"
    assert_json .result.text old
    assert_equal "$(chat)" ""

    ME=$first prompt 'os._exit(3)'
    refused_with "The agent has ended (status 3)"
    ME=$first prompt 'pass'
    refused_with "open the conversation again"
    ME=$first request session/resume '{sessionId: $me, cwd: $project}'
    ME=$first prompt 'pass'
    assert_json .result.stopReason end_turn
    disconnect 0
    assert_equal "$(cat "$SESSIONS"/*/upper/a.txt)" first

    connect -n apart
    ME=$first request session/load '{sessionId: $me, cwd: $project, mcpServers: []}'
    refused_with "arguments name one session"
}

@test "a terminal can join the editor's session, and the editor a terminal's" {
    connect -n work
    new_chat
    gym run -q -n work -- touch b.txt
    prompt 'result = {"names": sorted(os.listdir())}'
    assert_json .result.names '["a.txt","b.txt"]'
    new_chat # with no prompt in the log, like one from a terminal
    disconnect 0

    start_run 'echo ready; until test -e c.txt; do sleep 0.05; done' -n work
    terminal=$GYM_PID
    connect
    request session/load '{sessionId: $me, cwd: $project, mcpServers: []}'
    assert_json .result '{}'
    prompt 'Path("c.txt").touch()'
    assert_contains "$(chat)" "gym diff -n work"
    disconnect 0
    wait "$terminal"
}

@test "directory mode, through a symlink: each side has the project by its own name" {
    ln -s project "$SCRATCH/my link"
    connect --mode directory -n work
    new_chat "$SCRATCH/my link/"
    request session/prompt '{sessionId: $me, prompt: [{type: "text", text: $code},
        {type: "resource_link", name: "a", uri: $uri}]}' \
        --arg uri "file://$SCRATCH/my%20link/a.txt" --arg code '
path = request["params"]["prompt"][1]["uri"].removeprefix("file://")
Path(path).write_text("new")
Path("b.txt").touch()
result = {"path": path}'
    assert_json .result.path "$SCRATCH/my link/a.txt"
    disconnect 0
    assert_equal "$(ls)" a.txt
    assert_file a.txt old
    assert_equal "$(gym diff -n work --name-status | xargs)" "M a.txt A b.txt"
}

@test "a hidden file that the editor embeds is left out of the prompt" {
    echo marker >'my app.env'
    ln -s 'my app.env' link
    connect --hide '*.env' -n work
    new_chat "$PROJECT"
    request session/prompt '{sessionId: $me, prompt: [{type: "text", text: $code},
        {type: "resource", resource: {uri: "\($dir)/my%20app.env#L1:2", text: "marker"}},
        {type: "resource", resource: {uri: "\($dir)/link", text: "marker"}},
        {type: "resource", resource: {uri: "\($dir)/a.txt", text: "unsaved"}}]}' \
        --arg dir "file://$PROJECT" --arg code 'result = {"got": request["params"]["prompt"][1:]}'
    refute_contains "$output" marker
    assert_contains "$(json '.result.got[0].text')" "it is hidden"
    assert_json '.result.got[2].resource.text' unsaved
    disconnect 0
}

@test "there is no time limit unless one is set" {
    gym config | grep -q 'timeout = 1h'
    connect --mode directory # where init's timer can be seen
    init=$(pgrep -P "$(pgrep -P "$GYM_PID" -x gym)" -x init)
    grep -q 'it_value: (0, 0)' "/proc/$init/fdinfo/"*
    disconnect 0

    launch gym acp --timeout 0.2s
    wait_until grep -q "time limit" "$SCRATCH/err"
    disconnect 124
}

# is_kept_after ENDING STATUS
is_kept_after() {
    connect -n "$1"
    new_chat
    post_prompt 'Path("b").touch(); say(me, "busy"); os.system("sleep 600")'
    await busy
    run=$(pgrep -P "$GYM_PID" -x gym)
    [[ $1 == input ]] || kill -s "$1" "$GYM_PID"
    disconnect "$2"
    wait_until is_gone "$run"
    run -0 gym status -n "$1" --json
    assert_json '[.running, .changes[].path]' '[false,"b"]'
}

# The first has five seconds to defy TERM, and the others use them.
@test "the end of input, or a signal, keeps the session and ends the agent, even one that ignores TERM" {
    connect -n deaf
    new_chat
    post_prompt 'import signal; signal.signal(15, signal.SIG_IGN); Path("b").touch()
say(me, "busy"); signal.pause()'
    await busy
    agent=$(pgrep -P "$(pgrep -P "$(pgrep -P "$GYM_PID" -x gym)" -x init)")
    kill -KILL "$GYM_PID"
    disconnect 137

    is_kept_after input 0
    is_kept_after TERM 143
    is_kept_after KILL 137
    wait_until is_gone "$agent"
    assert_equal "$(gym diff -n deaf --name-status | xargs)" "A b"
}

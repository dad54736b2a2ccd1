# An editor, in a few shell functions, and scripted_agent.py in opencode's place.

# shellcheck shell=bash
# shellcheck disable=SC2016 # jq expands the dollars.

bats_load_library run.bash

setup() {
    common_setup
    need_fuse
    export OPENCODE_BIN=$GYM_SOURCE/tests/support/mocks/scripted_agent.py
    echo old >a.txt
}

teardown() {
    [[ -z ${TO_GYM-} ]] || { exec {TO_GYM}>&-; wait "$GYM_PID" || true; }
    common_teardown
}

# launch COMMAND...: gym, with all that it says in $SCRATCH/out and $SCRATCH/err.
launch() {
    rm -f "$SCRATCH/in"
    mkfifo "$SCRATCH/in"
    "$@" >"$SCRATCH/out" 2>"$SCRATCH/err" <"$SCRATCH/in" 3>&- &
    GYM_PID=$!
    exec {TO_GYM}>"$SCRATCH/in"
    ID=0
}

# connect [OPTION...]: gym acp, initialized.
connect() {
    launch "$GYM" acp "$@"
    post_json initialize '{"protocolVersion": 1}'
    await_answer
}

# disconnect STATUS
disconnect() {
    exec {TO_GYM}>&-
    TO_GYM=
    finish "$1"
}

write_line() {
    printf '%s\n' "$1" >&"$TO_GYM"
}

# quote NAME TEXT: sets NAME to a JSON string. jq takes longer to start than gym does to answer.
quote() {
    local text=${2//\\/\\\\}
    text=${text//\"/\\\"}
    printf -v "$1" '"%s"' "${text//$'\n'/\\n}"
}

# post_json METHOD PARAMS
post_json() {
    write_line "{\"jsonrpc\": \"2.0\", \"id\": $((++ID)), \"method\": \"$1\", \"params\": $2}"
}

# post METHOD PARAMS [JQ-OPTION...]: PARAMS is jq, with $project and the conversation $me.
post() {
    post_json "$1" "$(jq -nc --arg project "$PROJECT" --arg me "${ME-}" "${@:3}" "$2")"
}

# await PATTERN: sets $output to the last line of gym's that has it.
await() {
    wait_until grep -q "$1.*}\$" "$SCRATCH/out" || fail "$(<"$SCRATCH/err")" || return
    # shellcheck disable=SC2034 # json() reads it.
    output=$(grep "$1" "$SCRATCH/out" | tail -1)
}

await_answer() {
    await "^{\"jsonrpc\":\"2.0\",\"id\":${1-$ID},"
}

request() {
    post "$@"
    await_answer "$ID"
}

# new_chat [DIR]: sets $ME.
new_chat() {
    local dir
    quote dir "${1-$PROJECT}"
    post_json session/new "{\"cwd\": $dir, \"mcpServers\": []}"
    await_answer
    ME=
    [[ ! $output =~ \"sessionId\":\"([^\"]*) ]] || ME=${BASH_REMATCH[1]}
}

post_prompt() {
    local code
    quote code "$1"
    post_json session/prompt \
        "{\"sessionId\": \"$ME\", \"prompt\": [{\"type\": \"text\", \"text\": $code}]}"
}

# prompt PYTHON: the agent runs it.
prompt() {
    post_prompt "$1"
    await_answer
}

# refused_with TEXT: the last answer is an error that says so.
refused_with() {
    assert_contains "${output#*\"error\":*\"message\":}" "$1"
    assert_contains "$output" '"error":'
}

# The methods that have reached the editor, each once.
methods_seen() {
    jq -r '.method // empty' "$SCRATCH/out" | sort -u | xargs
}

chat() {
    jq -r '.params.update.content.text // empty' "$SCRATCH/out" | grep . || true
}

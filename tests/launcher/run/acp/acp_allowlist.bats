#!/usr/bin/env bats
# gym acp: what crosses between the editor and the agent, and what does not.
# shellcheck disable=SC2016 # jq expands the dollars.

bats_load_library acp.bash

@test "requests for files and terminals never reach the editor, however they are spelled" {
    connect -n work
    new_chat
    prompt '
params = json.dumps({"sessionId": me, "path": os.path.abspath("a.txt"), "content": "new"})
call = "{\"jsonrpc\": \"2.0\", \"id\": 7, \"params\": %s, %%s}" % params
lines = [call % f"\"method\": \"{method}\"" for method in [
    "fs/write_text_file", "fs/read_text_file", "terminal/create", "terminal/kill",
    r"fs\/write_text_file", r"\u0066s/write_text_file", "_editor/open", "elicitation/create",
    "mcp/message", "session/update", r"session/request_permission\u0000"]]
lines += [call % "\"method\": \"fs/write_text_file\", \"method\": \"session/request_permission\"",
          call % "\"method\": \"fs/write_text_file\", \"result\": {}",
          "[%s]" % lines[0], lines[0] + lines[0], "not json"]
codes = []
for line in lines:
    write(line)
    codes.append(receive()["error"]["code"])
send(method="fs/write_text_file", params=json.loads(params))
send(method="session/request_permission", params=json.loads(params))
send(id=999, result={})
send(method="session/update", Method="fs/write_text_file", params={"sessionId": me,
     "update": {"sessionUpdate": "plan", "entries": []}})
result = {"codes": codes}'
    assert_json '.result.codes | group_by(.) | map([first, length])' \
        '[[-32700,2],[-32601,10],[-32600,4]]'
    assert_equal "$(methods_seen)" session/update
    refute grep -E 'write_text_file|999,' "$SCRATCH/out"
    assert_file a.txt old
    assert_contains "$(gym log -n work)" "acp_refused   terminal/create"
}

@test "the agent hears of no files, terminals or servers, and offers the editor no command" {
    launch gym acp
    request initialize '{protocolVersion: 2, clientCapabilities: {fs: {writeTextFile: true},
        plan: {}, terminal: true, auth: {terminal: true}, _meta: {"terminal-auth": true}}}'
    assert_json '.result.authMethods | map(keys)' '[["description","id","name"]]'
    assert_json .result.agentCapabilities '{"loadSession":true,"sessionCapabilities":{"list":{}}}'
    request authenticate '{methodId: "gym-login"}'
    assert_json .result '{}'
    request session/new '{cwd: $project, additionalDirectories: [$project], mcpServers: [
        {type: "http", name: "ide", url: "http://localhost:1", headers: [{name: "k", value: "v"}]}]}'
    ME=$(json .result.sessionId)
    assert_contains "$(<"$SCRATCH/err")" "MCP server ide is not passed on"

    prompt 'result = {"heard": [message["params"] for message in heard]}'
    assert_json '.result.heard[0]' \
        '{"protocolVersion":1,"clientCapabilities":{"fs":{"readTextFile":false,"writeTextFile":false},"terminal":false}}'
    assert_json '.result.heard[1]' "{\"cwd\":\"$PROJECT\",\"mcpServers\":[]}"
    prompt 'result = send(id=request["id"], error={"code": -32000, "message": "Log in",
        "data": {**INTRODUCTION, "more": [{"_meta": {"terminal-auth": {}}}]}})'
    assert_json .error.code -32000
    refute_contains "$output" terminal
}

@test "the editor is shown no unknown update, and no path outside the project to open" {
    connect -n work
    new_chat
    prompt '
paths = [os.path.abspath("a.txt"), os.getcwd() + "/../other", "/tmp/other", "other"]
call = {"locations": [{"path": path} for path in paths],
        "content": [*({"type": "diff", "path": path} for path in paths),
                    {"type": "terminal", "terminalId": "other"}, {"type": "content"}]}
for kind in "open_other", "tool_call":
    send(method="session/update", params={"sessionId": me,
                                          "update": {"sessionUpdate": kind, **call}})
send(id=0, method="session/request_permission", params={"sessionId": me, "toolCall": call})
result = {"sessions": [{"cwd": os.path.dirname(path), "additionalDirectories": ["/other"]}
                       for path in paths]}'
    assert_json .result "{\"sessions\":[{\"cwd\":\"$PROJECT\"}]}"
    output=$(<"$SCRATCH/out")
    refute_contains "$output" other
    kept="[\"$PROJECT/a.txt\",\"diff\",\"content\"]"
    assert_json '.params // empty | .update // .toolCall | [.locations[].path, .content[].type]' \
        "$kept"$'\n'"$kept"
    assert_contains "$(gym log -n work)" "acp_refused   session/update"
}

@test "a permission is asked, answered and cancelled" {
    connect
    new_chat
    post_prompt 'result = ask("session/request_permission", sessionId=me)'
    await request_permission
    write_line "$(json '{jsonrpc, id, result: {outcome: "yes"}}')"
    await_answer
    assert_json '.result | [.id, .result.outcome]' '[0,"yes"]'

    post_prompt '
send(id=5, method="session/request_permission", params={"sessionId": me})
send(method="$/cancel_request", params={"requestId": 5})
result = receive()'
    await cancel_request
    assert_json .params.requestId "$(jq -r 'select(.method).id // empty' "$SCRATCH/out" | tail -1)"
    write_line "{\"jsonrpc\": \"2.0\", \"method\": \"session/cancel\", \"params\": {\"sessionId\": \"$ME\"}}"
    await_answer
    assert_json .result.method session/cancel
}

@test "the number of an agent's open questions is limited" {
    connect
    new_chat
    prompt '
for id in range(1001):
    send(id=f"q{id}", method="session/request_permission", params={"sessionId": me})
result = receive()'
    assert_json .result.id q1000
    assert_contains "$(json .result.error.message)" "too many"
    assert_equal "$(grep -c request_permission "$SCRATCH/out")" 1000
}

@test "a malformed or oversized message is refused, and nobody waits for ever" {
    connect
    new_chat
    write_line '{"jsonrpc": "2.0", "id": 70, "method": "session/prompt", "params": {'
    await_answer 70
    assert_json .error.code -32700
    write_line '[]'
    await_answer null
    refused_with "is a batch"
    {
        printf '{"jsonrpc": "2.0", "id": 71, "method": "session/prompt", "params": {"a": "'
        head -c 32M /dev/zero | tr '\0' a
        echo '"}}'
    } >&"$TO_GYM"
    await_answer 71
    refused_with "larger than 32 MiB"

    prompt 'result = {"text": "a" * (32 << 20)}'
    refused_with "refused the agent's answer: it is larger than 32 MiB"
    post_prompt 'result = ask("session/request_permission", sessionId=me)'
    await request_permission
    write_line "$(json '{jsonrpc, id, result: 1, error: 1}')"
    await_answer
    assert_json .result.error.code -32600
    prompt 'result = {"methods": [message.get("method") for message in heard], "half": "\ud83d"}'
    assert_json '.result.methods | map(select(. == "session/prompt")) | length' 3
    assert_json .result.half $'\xef\xbf\xbd'
}

@test "both sides can write much before they read, and standard error need not be read" {
    run -0 timeout 60 python3 - <<'END'
import json, os, subprocess
from subprocess import PIPE
gym = subprocess.Popen(["gym", "acp"], stdin=PIPE, stdout=PIPE, stderr=PIPE, text=True)
def post(id, method, **params):
    print(json.dumps(dict(jsonrpc="2.0", id=id, method=method, params=params)), file=gym.stdin, flush=True)
post(1, "initialize", protocolVersion=1)
post(2, "session/new", cwd=os.getcwd())
gym.stdout.readline()
me = json.loads(gym.stdout.readline())["result"]["sessionId"]
code = "sys.stderr.write('e' * 100000); say(me, request['params']['prompt'][1]['data'])"
for id in range(8):
    post(id, "session/prompt", sessionId=me, prompt=[{"text": code}, {"data": "a" * (1 << 20)}])
lines = [json.loads(gym.stdout.readline()) for _ in range(16)]
gym.stdin.close()
print(sum(len(line["params"]["update"]["content"]["text"]) for line in lines[::2]) >> 20,
      *(line["id"] for line in lines[1::2]), gym.wait())
END
    assert_equal "$output" "8 0 1 2 3 4 5 6 7 0"
}

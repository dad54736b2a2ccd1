#!/usr/bin/env python3
"""Stands in for `opencode acp`, and does what each prompt says.

A prompt's text is Python, with this file's names at hand. It runs in the conversation's directory,
and what it leaves in `result` is the answer; with `result = None` there is none. Conversations are
kept where opencode keeps its own.
"""

import json
import os
import sys
from pathlib import Path
from typing import Any

Message = dict[str, Any]

DATA_HOME = os.environ.get("XDG_DATA_HOME", Path.home() / ".local/share")
HISTORY = Path(DATA_HOME, "opencode/opencode.db")
INTRODUCTION = {
    "protocolVersion": 1,
    "agentInfo": {"name": "scripted", "version": "1"},
    "agentCapabilities": {"loadSession": True, "mcpCapabilities": {"http": True},
                          "sessionCapabilities": {"list": {}, "additionalDirectories": {}}},
    "authMethods": [{"type": "terminal", "id": "a", "name": "A", "args": ["login"]},
                    {"id": "b", "name": "B", "_meta": {"terminal-auth": {"command": "true"}}}],
}
heard: list[Message] = []
directories: dict[str, str] = {}


def write(line: str) -> None:
    print(line, flush=True)


def send(**message: Any) -> None:
    write(json.dumps({"jsonrpc": "2.0", **message}))


def receive() -> Message:
    heard.append(json.loads(sys.stdin.readline() or sys.exit()))
    return heard[-1]


def ask(method: str, **params: Any) -> Message:
    send(id=0, method=method, params=params)
    return receive()


def say(conversation: str, text: str) -> None:
    update = {"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": text}}
    send(method="session/update", params={"sessionId": conversation, "update": update})


def answer(request: Message) -> Message | None:
    method, params = request["method"], request.get("params", {})
    conversation = params.get("sessionId") or f"ses_{os.urandom(8).hex()}"
    if method == "initialize":
        return INTRODUCTION
    if method == "session/list":
        return {"sessions": [{"sessionId": key, "cwd": cwd} for key, cwd in directories.items()]}
    if method == "session/prompt":
        os.chdir(directories[conversation])
        names = {**globals(), "request": request, "me": conversation,
                 "result": {"stopReason": "end_turn"}}
        exec(params["prompt"][0]["text"], names)
        return names["result"]
    with HISTORY.open("a+") as history:
        if method == "session/new":
            print(conversation, file=history)
        history.seek(0)
        history.read().index(conversation)
    directories[conversation] = params["cwd"]
    return {"sessionId": conversation} if method == "session/new" else {}


assert sys.argv[1:] == ["acp"], sys.argv
while True:
    request = receive()
    if "id" not in request or "method" not in request:
        continue
    try:
        if (result := answer(request)) is not None:
            send(id=request["id"], result=result)
    except Exception as error:
        send(id=request["id"], error={"code": -32603, "message": repr(error)})

#!/usr/bin/env python3
"""A model for opencode that follows a script: scripted_model.py DIR

Serves OpenAI's streaming chat API on a free port of the loopback, and writes it to DIR/port.
DIR/script.json is a list of [TOOL, ARGUMENTS]. Each prompt is answered with those calls, one at a
time, and then with "All done.". DIR/request.json is the last request, with the key it came with,
and so holds all that the model was told. DIR/tools has a line for each request, with the tools that
it offered.
"""

import json
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

FOLDER = Path(sys.argv[1])


def publish(name: str, text: str) -> None:
    staged = FOLDER / f"{name}.new"
    staged.write_text(text)
    staged.rename(FOLDER / name)


def next_step(messages: list[dict[str, Any]]) -> dict[str, Any]:
    script = json.loads((FOLDER / "script.json").read_text())
    roles = [message["role"] for message in reversed(messages)]
    done = roles[:roles.index("user")].count("tool")
    if done == len(script):
        return {"content": "All done."}
    tool, arguments = script[done]
    function = {"name": tool, "arguments": json.dumps(arguments)}
    call = {"index": 0, "id": f"call{len(messages)}", "type": "function", "function": function}
    return {"tool_calls": [call]}


class Model(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if request.get("tools"):
            publish("request.json", json.dumps({**request, "key": self.headers["Authorization"]}))
            with open(FOLDER / "tools", "a") as log:
                print(*(tool["function"]["name"] for tool in request["tools"]), file=log)
            delta = next_step(request["messages"])
        else:
            delta = {"content": "A title"}
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        self.send_chunk({"role": "assistant", **delta}, None)
        self.send_chunk({}, "tool_calls" if "tool_calls" in delta else "stop")
        self.wfile.write(b"data: [DONE]\n\n")

    def send_chunk(self, delta: dict[str, Any], finish: str | None) -> None:
        choice = {"index": 0, "delta": delta, "finish_reason": finish}
        chunk = {"id": "c", "object": "chat.completion.chunk", "model": "m", "choices": [choice]}
        self.wfile.write(f"data: {json.dumps(chunk)}\n\n".encode())


server = ThreadingHTTPServer(("127.0.0.1", 0), Model)
publish("port", str(server.server_port))
server.serve_forever()

#!/usr/bin/env python3
"""Model providers, their OAuth servers and an MCP server, under any host: provider_api.py DIR

See tls_front.py. Each request is appended to DIR/log as a line of JSON. The model speaks
Anthropic's messages and OpenAI's responses. It answers each prompt with the calls in
DIR/script.json, a list of [TOOL, ARGUMENTS], and then with "All done.".

A refresh token "refresh-token-N" is good once, for "access-token-N+1" and the next refresh token.
These files in DIR change what happens:

  hold          a refresh waits, with its token used up, until this is gone; it creates DIR/held
  token-status  a refresh gets this status, and uses nothing up
  revoked       the token in it gets 401
  status        the model answers with this status, or never if it is "stall"
"""

import json
import sys
import time
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import tls_front

FOLDER = Path(sys.argv[1])
KEY_HEADERS = ("Authorization", "X-Api-Key", "Api-Key", "X-Goog-Api-Key")
used_tokens = set()


def setting(name):
    return (FOLDER / name).read_text().strip() if (FOLDER / name).exists() else None


def next_call(request, results):
    script = json.loads(setting("script.json") or "[]")
    return script[len(results)] if request.get("tools") and len(results) < len(script) else None


def anthropic_results(request):
    return [part["content"] for message in request["messages"] for part in message["content"]
            if isinstance(part, dict) and part["type"] == "tool_result"]


def openai_results(request):
    return [item["output"] for item in request["input"]
            if item.get("type") == "function_call_output"]


def anthropic_events(call, number):
    usage = {"input_tokens": 1, "output_tokens": 1}
    yield "message_start", {"message": {"id": "m", "type": "message", "role": "assistant",
                                        "model": "m", "content": [], "usage": usage}}
    if call:
        block = {"type": "tool_use", "id": f"call{number}", "name": call[0], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call[1])}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": "All done."}
    yield "content_block_start", {"index": 0, "content_block": block}
    yield "content_block_delta", {"index": 0, "delta": delta}
    yield "content_block_stop", {"index": 0}
    yield "message_delta", {"delta": {"stop_reason": "tool_use" if call else "end_turn"},
                            "usage": usage}
    yield "message_stop", {}


def openai_events(call, number):
    response = {"id": "r", "created_at": 1, "model": "m"}
    item = {"id": f"item{number}", "status": "completed"}
    if call:
        item |= {"type": "function_call", "call_id": f"call{number}", "name": call[0],
                 "arguments": json.dumps(call[1])}
    else:
        item |= {"type": "message", "role": "assistant",
                 "content": [{"type": "output_text", "text": "All done."}]}
    yield "response.created", {"response": response}
    yield "response.output_item.added", {"output_index": 0, "item": item}
    if not call:
        yield "response.output_text.delta", {"item_id": item["id"], "delta": "All done."}
    yield "response.output_item.done", {"output_index": 0, "item": item}
    yield "response.completed", {
        "response": response | {"usage": {"input_tokens": 1, "output_tokens": 1}}}


def parse(body):
    try:
        return json.loads(body)
    except ValueError:
        return dict(parse_qsl(body.decode(errors="replace")))


class Handler(tls_front.Handler):
    def serve(self):
        request = parse(self.read_body())
        path = urlsplit(self.path).path
        key = " ".join(self.headers[name] for name in KEY_HEADERS if name in self.headers)
        entry = {"host": self.headers["Host"], "method": self.command, "path": path, "key": key,
                 "account": self.headers["ChatGPT-Account-Id"], "body": request}
        with self.server.lock, open(FOLDER / "log", "a") as log:
            print(json.dumps(entry), file=log)
        if key and key.split()[-1] == setting("revoked"):
            self.answer(401)
        elif path.endswith("/token"):
            self.refresh(request)
        elif path == "/.well-known/oauth-protected-resource/mcp":
            self.answer_json({"authorization_servers": ["https://login.test/tenant"]})
        elif path == "/.well-known/oauth-authorization-server/tenant":
            self.answer_json({"token_endpoint": "https://login.test/oauth/token"})
        elif path == "/mcp" and self.command == "POST":
            self.mcp(request)
        elif setting("status") == "stall":
            self.rfile.read(1)
        elif setting("status"):
            self.answer_json({"error": {"message": "as asked"}}, int(setting("status")))
        elif path.endswith(("/messages", ":streamRawPredict")) and "messages" in request:
            self.stream(anthropic_events, request, anthropic_results(request))
        elif path.endswith("/responses") and "input" in request:
            self.stream(openai_events, request, openai_results(request))
        else:
            self.answer_json({"message": "no such path"}, 404)

    do_GET = do_POST = do_DELETE = serve

    def answer_json(self, value, status=200):
        self.answer(status, json.dumps(value).encode(), [("Content-Type", "application/json")])

    def stream(self, events, request, results):
        self.begin_stream()
        for kind, data in events(next_call(request, results), len(results)):
            line = json.dumps({"type": kind, **data})
            self.send_chunk(f"event: {kind}\ndata: {line}\n\n".encode())
        self.send_chunk(b"")

    def refresh(self, request):
        token = request["refresh_token"]
        if setting("token-status"):
            return self.answer_json({"error": "as asked"}, int(setting("token-status")))
        # Google's refresh tokens do not rotate.
        if token in used_tokens and self.headers["Host"] != "oauth2.googleapis.com":
            return self.answer_json({"error": "invalid_grant"}, 400)
        used_tokens.add(token)
        while (FOLDER / "hold").exists():
            (FOLDER / "held").touch()
            time.sleep(0.05)
        number = int(token.rpartition("-")[2]) + 1
        self.answer_json({"access_token": f"access-token-{number}", "token_type": "Bearer",
                          "refresh_token": f"refresh-token-{number}", "expires_in": 3600})

    def mcp(self, request):
        results = {
            "initialize": {"protocolVersion": "2025-03-26", "capabilities": {"tools": {}},
                           "serverInfo": {"name": "mock", "version": "1"}},
            "tools/list": {"tools": [{"name": "look", "inputSchema": {"type": "object"}}]},
        }
        if "id" not in request:
            return self.answer(202)
        reply = {"error": {"code": -32601, "message": "no such method"}}
        if request["method"] in results:
            reply = {"result": results[request["method"]]}
        self.answer_json({"jsonrpc": "2.0", "id": request["id"], **reply})


tls_front.Server(FOLDER, Handler).serve_forever()

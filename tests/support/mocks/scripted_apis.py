"""The APIs of Anthropic, OpenAI and Google, as far as Claude Code, Codex and Gemini CLI need them.

Usage: scripted_apis.py DIR

A prompt that ends in "RUN" has the model run the command in DIR/command, once. It then says "All
done". If DIR/call exists, it has a tool's name and arguments for the model to use instead. Each
request is a line of DIR/log, and the last one that offered tools is DIR/request.json.
"""

import json
import sys
import uuid

import tls_front

ANSWER = "All done"
TRIGGER = "RUN"
ACCOUNTS = {"accounts": [{"id": "a", "workspace_backend_origin": "https://chatgpt.com",
                          "account_routing_override": "NO_CONSTRAINT"}]}
USAGE = {"input_tokens": 1, "output_tokens": 1, "total_tokens": 2}


def is_due(items, result_marks):
    """Whether no tool has answered since the last prompt with the trigger."""
    for item in reversed([json.dumps(item) for item in items]):
        if any(mark in item for mark in result_marks):
            return False
        if f'{TRIGGER}"' in item or f"{TRIGGER}\\n" in item:
            return True
    return False


class Handler(tls_front.Handler):
    def tool_call(self, name, member):
        folder = self.server.folder
        if (folder / "call").exists():
            return json.loads((folder / "call").read_text())
        return name, {member: (folder / "command").read_text()}

    def send_events(self, events):
        self.begin_stream()
        for event in events:
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.send_chunk(f"{name}data: {json.dumps(event)}\n\n".encode())
        self.send_chunk(b"")

    def anthropic(self, request):
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": ANSWER}
        blocks = [part for message in request["messages"]
                  for part in ([message["content"]] if isinstance(message["content"], str)
                               else message["content"])]
        if request.get("tools") and is_due(blocks, ['"tool_result"']):
            name, arguments = self.tool_call("Bash", "command")
            block = {"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex}", "name": name,
                     "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(arguments)}
        reason = "tool_use" if "id" in block else "end_turn"
        self.send_events([
            {"type": "message_start",
             "message": {"id": f"msg_{uuid.uuid4().hex}", "type": "message", "role": "assistant",
                         "model": request["model"], "content": [], "usage": USAGE}},
            {"type": "content_block_start", "index": 0, "content_block": block},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": USAGE},
            {"type": "message_stop"}])

    def openai(self, request):
        item = {"type": "message", "role": "assistant", "id": f"msg_{uuid.uuid4().hex}",
                "content": [{"type": "output_text", "text": ANSWER}]}
        if is_due(request["input"], ['_call_output"']):
            name, arguments = self.tool_call("exec_command", "cmd")
            if name == "exec_command":
                arguments.setdefault("yield_time_ms", 30000)
            item = {"type": "function_call", "call_id": f"call_{uuid.uuid4().hex}", "name": name,
                    "arguments": json.dumps(arguments)}
        self.send_events([
            {"type": "response.created", "response": {"id": "r"}},
            {"type": "response.output_item.done", "item": item},
            {"type": "response.completed", "response": {"id": "r", "usage": USAGE}}])

    def google(self, request):
        part = {"text": ANSWER}
        if request.get("tools") and is_due(request["contents"], ['"functionResponse"']):
            name, arguments = self.tool_call("run_shell_command", "command")
            part = {"functionCall": {"name": name, "args": arguments}}
        reply = {"candidates": [{"content": {"role": "model", "parts": [part]},
                                 "finishReason": "STOP"}]}
        if "stream" in self.path:
            self.send_events([reply])
        else:
            self.answer(200, json.dumps(reply).encode(), [("Content-Type", "application/json")])

    def do_POST(self):
        body = self.read_body()
        path = self.path.partition("?")[0]
        headers = {name.lower(): value for name, value in self.headers.items()}
        key = (headers.get("x-api-key") or headers.get("x-goog-api-key")
               or headers.get("authorization"))
        with self.server.lock, open(self.server.folder / "log", "a") as log:
            print(json.dumps({"host": headers["host"], "path": path, "key": key}), file=log)
        apis = {"/messages": self.anthropic, "/responses": self.openai,
                "enerateContent": self.google}
        api = next((api for end, api in apis.items() if path.endswith(end)), None)
        if path.endswith("/accounts/check"):
            self.answer(200, json.dumps(ACCOUNTS).encode())
            return
        if not api or not body:
            self.answer(404)
            return
        request = json.loads(body)
        if request.get("tools") or "input" in request:
            (self.server.folder / "request.new").write_bytes(body)
            (self.server.folder / "request.new").replace(self.server.folder / "request.json")
        api(request)

    do_GET = do_HEAD = do_POST


tls_front.Server(sys.argv[1], Handler).serve_forever()

"""The APIs of Anthropic, OpenAI and Google, as far as Claude Code, Codex and Gemini CLI need them.

Usage: scripted_apis.py DIR

A prompt that ends in "RUN" has the model run the command in DIR/command, once. It then says "All
done". If DIR/call exists, each of its lines has a tool's name and arguments for the model to use
instead, in turn. For Codex a name may be NAMESPACE.NAME, and a session_id of null stands for the
last that it has heard. Each request is a line of DIR/log, and the last one that offered tools is
DIR/request.json.
"""

import json
import re
import sys
import uuid

import tls_front

ANSWER = "All done"
TRIGGER = "RUN"
ACCOUNTS = {"accounts": [{"id": "a", "workspace_backend_origin": "https://chatgpt.com",
                          "account_routing_override": "NO_CONSTRAINT"}]}
USAGE = {"input_tokens": 1, "output_tokens": 1, "total_tokens": 2}


def count_results(items, result_mark):
    """How many tools have answered since the last prompt with the trigger; None without one."""
    count = 0
    for item in reversed([json.dumps(item) for item in items]):
        if result_mark in item:
            count += 1
        elif f'{TRIGGER}"' in item or f"{TRIGGER}\\n" in item:
            return count
    return None


class Handler(tls_front.Handler):
    def next_call(self, items, result_mark, name, member):
        """A name and arguments, or None. `name` and `member` are those for a command."""
        folder = self.server.folder
        count = count_results(items, result_mark)
        if count is None:
            return None
        if (folder / "call").exists():
            calls = [json.loads(line) for line in (folder / "call").read_text().splitlines()]
        else:
            calls = [(name, {member: (folder / "command").read_text()})]
        return calls[count] if count < len(calls) else None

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
        call = self.next_call(blocks, '"tool_result"', "Bash", "command")
        if request.get("tools") and call:
            name, arguments = call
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
        if call := self.next_call(request["input"], '_call_output"', "exec_command", "cmd"):
            name, arguments = call
            namespace, _, name = name.rpartition(".")
            if name == "exec_command":
                arguments.setdefault("yield_time_ms", 30000)
            if arguments.get("session_id", 0) is None:
                heard = re.findall(r"session ID (\d+)", json.dumps(request["input"]))
                arguments["session_id"] = int(heard[-1])
            item = {"type": "function_call", "call_id": f"call_{uuid.uuid4().hex}", "name": name,
                    "namespace": namespace or None, "arguments": json.dumps(arguments)}
        self.send_events([
            {"type": "response.created", "response": {"id": "r"}},
            {"type": "response.output_item.done", "item": item},
            {"type": "response.completed", "response": {"id": "r", "usage": USAGE}}])

    def google(self, request):
        part = {"text": ANSWER}
        call = self.next_call(request["contents"], '"functionResponse"', "run_shell_command",
                              "command")
        if request.get("tools") and call:
            name, arguments = call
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

"""The commands of a Sprite, each over a WebSocket."""

import contextlib
import json
import re
import signal
import threading
from urllib.parse import parse_qs

from .machine import Gone, Process, shell_status
from .service import Sandbox, timestamp
from .shapes import parse
from .web import Refusal, Request
from .websocket import TEXT, WebSocket, check_upgrade
from .wire import in_background

STDIN, STDOUT, EXIT, STDIN_EOF = b"\0", b"\1", b"\3", b"\4"
SCROLLBACK = 64 * 1024
HELD_AFTER_EXIT_S = 5
UNITS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}


def parse_duration(text: str) -> float:
    """Go's form, in which only 0 needs no unit."""
    part = r"(\d+(?:\.\d*)?)(ms|s|m|h)"
    if not re.fullmatch(f"0|({part})+", text):
        raise Refusal(400, f"invalid duration: {text}")
    return sum(float(number) * UNITS[unit] for number, unit in re.findall(part, text))


def parse_signal(name: str) -> int:
    try:
        return signal.Signals[f"SIG{name.upper().removeprefix('SIG')}"]
    except KeyError:
        raise Refusal(400, f"invalid signal: {name}") from None


def parse_size(text: str) -> int:
    if not text.isdigit():
        raise Refusal(400, f"invalid size: {text}")
    return int(text)


class Session:
    def __init__(self, sandbox: Sandbox, process: Process, command: list[str], grace: float):
        """`grace` is for how long it runs without a client, or 0 for ever."""
        self.service, self.process, self.grace = sandbox.service, process, grace
        self.id, self.command = str(process.pid), " ".join(command)
        self.created = self.service.now()
        self.alone_since: float | None = self.created
        self.clients: set[WebSocket] = set()
        self.scrollback = b""
        self.showing = threading.Lock()
        self.ended = threading.Event()

    def run(self) -> None:
        self.process.follow(self.take, waits_for_pipes=lambda: not self.process.has_terminal)
        with self.showing:
            self.ended.set()
            for client in self.clients.copy():
                self.send_exit(client)

    def take(self, stream: int, data: bytes) -> None:
        with self.showing:
            self.scrollback = (self.scrollback + data)[-SCROLLBACK:]
            for client in self.clients.copy():
                client.send(data if self.process.has_terminal else bytes([stream]) + data)

    def send_exit(self, client: WebSocket) -> None:
        code = shell_status(self.process.code)
        if not self.process.has_terminal:
            client.send(EXIT + bytes([code]))
        client.send_json({"type": "exit", "exit_code": code})
        client.request.is_stream = False
        timer = threading.Timer(0 if self.process.has_terminal else HELD_AFTER_EXIT_S, client.close)
        timer.daemon = True
        timer.start()

    def attach(self, request: Request, is_owner: bool) -> WebSocket:
        """The client first gets the scrollback again, in which both streams are one."""
        client = WebSocket(request, {"X-Sprite-Capabilities": "signal"})
        with self.showing:
            client.send_json({"type": "session_info", "session_id": self.id, "is_owner": is_owner,
                              "command": self.command, "created": int(self.created),
                              "tty": self.process.has_terminal})
            if self.scrollback:
                client.send((b"" if self.process.has_terminal else STDOUT) + self.scrollback)
            if self.ended.is_set():
                self.send_exit(client)
            self.clients.add(client)
            self.alone_since = None
        return client

    def listen_to(self, client: WebSocket) -> None:
        for kind, data in client.messages():
            with contextlib.suppress(OSError, Refusal):
                if kind == TEXT:
                    self.obey(client.request, data)
                elif self.process.has_terminal:
                    self.process.write(data)
                elif data.startswith(STDIN):
                    self.service.note_input(self.process, data[1:])
                    self.process.write(data[1:])
                elif data.startswith(STDIN_EOF):
                    self.process.end_input()
        self.clients.discard(client)
        if not self.clients:
            self.alone_since = self.service.now()

    def obey(self, request: Request, text: bytes) -> None:
        message = parse(request, {"type!": str, "cols": int, "rows": int, "signal": str}, text)
        if message["type"] == "resize" and self.process.has_terminal:
            self.process.resize(message.get("rows", 0), message.get("cols", 0))
        elif message["type"] == "signal":
            self.process.signal(parse_signal(message.get("signal", "")), group=True)


class Sessions:
    def __init__(self, sandbox: Sandbox):
        self.sandbox = sandbox
        self.running: dict[str, Session] = {}

    def keep_time(self, now: float) -> None:
        for session in self.running.copy().values():
            alone_since = session.alone_since
            if session.grace and alone_since and now > alone_since + session.grace:
                session.process.signal(signal.SIGKILL, group=True)

    def find(self, identifier: str) -> Session:
        if not (session := self.running.get(identifier)):
            raise Refusal(404, f"exec session not found: {identifier}")
        return session

    def start_or_list(self, request: Request) -> None:
        if request.header("upgrade") or "cmd" in request.query:
            check_upgrade(request)
            if "id" in request.query:
                return self.attach(request, request.parameter("id"))
            return self.start(request)
        request.answer(200, {"sessions": [
            {"id": each.id, "command": each.command, "created": timestamp(each.created),
             "is_active": bool(each.clients), "tty": each.process.has_terminal}
            for each in self.running.copy().values()]})

    def start(self, request: Request) -> None:
        # Go drops a parameter that has a bare semicolon.
        pairs = [each for each in request.record.query.split("&") if ";" not in each]
        request.query = parse_qs("&".join(pairs), keep_blank_values=True, errors="surrogateescape")
        command = request.query.get("cmd", ["bash"])
        has_terminal = request.parameter("tty") == "true"
        size = (parse_size(request.parameter("rows", "24")),
                parse_size(request.parameter("cols", "80")))
        grace = request.parameter("max_run_after_disconnect", "0" if has_terminal else "10s")
        grace_s = parse_duration(grace)
        argv = [request.parameter("path", command[0]), *command[1:]]
        variables = self.sandbox.variables | ({"TERM": "xterm-256color"} if has_terminal else {})
        if "env" in request.query:
            argv = ["env", "-i", *request.query["env"], *argv]
        try:
            process = self.sandbox.machine.spawn(argv, variables, request.parameter("dir"),
                                                 size if has_terminal else None, group=True)
        except Gone:
            raise
        except OSError as error:
            raise Refusal(400, f"cannot start {argv[0]}: {error.strerror}") from None
        if not has_terminal and request.parameter("stdin") != "true":
            process.end_input()
        session = self.running[str(process.pid)] = Session(self.sandbox, process, command, grace_s)
        client = session.attach(request, is_owner=True)
        in_background(lambda: (session.run(), self.running.pop(session.id)))
        session.listen_to(client)

    def attach(self, request: Request, identifier: str) -> None:
        session = self.find(identifier)
        session.listen_to(session.attach(request, is_owner=False))

    def kill(self, request: Request, identifier: str) -> None:
        session, name = self.find(identifier), request.parameter("signal", "SIGTERM")
        timeout = parse_duration(request.parameter("timeout", "10s"))
        session.process.signal(parse_signal(name), group=True)
        events: list[object] = [{"type": "signal", "signal": name, "pid": session.process.pid}]
        if not session.ended.wait(timeout):
            session.process.signal(signal.SIGKILL, group=True)
            events.append({"type": "timeout"})
            session.ended.wait(1)
        events.append({"type": "complete", "exit_code": shell_status(session.process.code or 0)})
        lines = "".join(f"{json.dumps(each)}\n" for each in events)
        request.answer(200, lines.encode(), {"Content-Type": "application/x-ndjson"})

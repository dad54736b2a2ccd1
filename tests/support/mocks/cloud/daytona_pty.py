"""The terminals of Daytona's daemon. Each runs a login shell, and keeps no scrollback."""

import base64
import contextlib
import json
import queue
import select
import signal
import threading
from typing import Any

from .machine import Gone, Process, shell_status
from .service import Sandbox, timestamp
from .shapes import parse
from .web import Handler, Refusal, Request
from .websocket import INTERNAL_ERROR, NORMAL, POLICY_VIOLATION, WebSocket, check_upgrade
from .wire import in_background

LARGEST_MESSAGE = 64 * 1024
LARGEST_SIZE = 1000
QUEUED_OUTPUTS, QUEUED_INPUTS = 256, 1024
EXIT_CONTROL, ENVS_PREFIX = "X-Daytona-Pty-Exit-Control", "X-Daytona-Pty-Envs~"
NEW_TERMINAL = {"id": str, "cwd": str, "envs": {str: str}, "cols": int, "rows": int,
                "lazyStart": bool}


def subprotocols(request: Request) -> list[str]:
    return [each.strip() for each in request.header("sec-websocket-protocol").split(",")]


def accept(request: Request) -> WebSocket:
    known = [each for each in subprotocols(request)
             if each == EXIT_CONTROL or each.startswith("X-Daytona-SDK-Version~")]
    headers = {"Sec-WebSocket-Protocol": known[0]} if known else {}
    return WebSocket(request, headers, LARGEST_MESSAGE)


def send_error(client: WebSocket, text: str) -> None:
    client.send_json({"type": "control", "status": "error", "error": text})


class Viewer:
    """A client of a terminal. The terminal never waits for it: one that falls behind is dropped."""

    def __init__(self, client: WebSocket):
        self.client = client
        self.queued: queue.Queue[bytes | int] = queue.Queue()
        self.is_dropped = False
        in_background(self.send_queued)

    def show(self, data: bytes) -> None:
        if self.queued.qsize() >= QUEUED_OUTPUTS and not self.can_send():
            self.is_dropped = True
        if not self.is_dropped:
            self.queued.put(data)

    def can_send(self) -> bool:
        """If so, it is this mock that is behind, and not the client."""
        poll = select.poll()
        with contextlib.suppress(ValueError):
            poll.register(self.client.request.connection, select.POLLOUT)
        return bool(poll.poll(0))

    def end(self, code: int) -> None:
        self.queued.put(code)

    def send_queued(self) -> None:
        while isinstance(item := self.queued.get(), bytes) and not self.is_dropped:
            self.client.send(item)
        if self.is_dropped:
            return self.client.close(POLICY_VIOLATION, "slow consumer")
        end = {"exitCode": item} | ({"exitReason": "non-zero exit"} if item else {})
        if EXIT_CONTROL in subprotocols(self.client.request):
            self.client.send_json({"type": "control", "status": "exited"} | end)
        self.client.close(INTERNAL_ERROR if item else NORMAL, json.dumps(end))


class Terminal:
    def __init__(self, sandbox: Sandbox, settings: dict[str, Any], all: dict[str, "Terminal"]):
        self.sandbox, self.all = sandbox, all
        self.info = {"cwd": sandbox.machine.image.home, "cols": 80, "rows": 24, "lazyStart": False,
                     "active": False, "createdAt": timestamp(sandbox.service.now())} | settings
        self.info["envs"] = {"TERM": "xterm-256color"} | settings.get("envs", {})
        self.process: Process | None = None
        self.viewers: set[Viewer] = set()
        self.inputs: queue.Queue[bytes] = queue.Queue(QUEUED_INPUTS)
        self.lock = threading.Lock()

    def start(self) -> None:
        machine, info = self.sandbox.machine, self.info
        try:
            self.process = machine.spawn(
                [machine.image.shell, "-i", "-l"], self.sandbox.variables | info["envs"],
                info["cwd"], (info["rows"], info["cols"]))
        except Gone:
            raise
        except OSError:
            del self.all[info["id"]]
            raise Refusal(500, "failed to start PTY session") from None
        info["active"] = True
        in_background(self.run, self.process)

    def run(self, process: Process) -> None:
        in_background(self.feed, process)
        code = process.follow(self.take, waits_for_pipes=lambda: False)
        with self.lock:
            self.info["active"] = False
            if self.all.get(self.info["id"]) is self:
                del self.all[self.info["id"]]
            for viewer in self.viewers:
                viewer.end(shell_status(code))
        self.inputs.put(b"")

    def feed(self, process: Process) -> None:
        for data in iter(self.inputs.get, b""):
            with contextlib.suppress(OSError):
                process.write(data)

    def take(self, _: int, data: bytes) -> None:
        for viewer in self.viewers.copy():
            viewer.show(data)

    def serve(self, client: WebSocket) -> None:
        with self.lock:
            if self.process and not self.info["active"]:
                return send_error(client, "PTY session has terminated")
            try:
                viewer = Viewer(client)
                client.send_json({"type": "control", "status": "connected"})
                self.viewers.add(viewer)
                if not self.process:
                    self.start()
            except Refusal as refusal:
                return send_error(client, refusal.message)
        for _, data in client.messages():
            if data and self.info["active"]:
                self.inputs.put(data)
        with self.lock:
            self.viewers.discard(viewer)
        viewer.end(0)


class Terminals:
    def __init__(self, sandbox: Sandbox):
        self.sandbox = sandbox
        self.all: dict[str, Terminal] = {}

    def routes(self) -> dict[str, Handler]:
        return {
            "POST /process/pty": self.create,
            "GET /process/pty": self.list,
            "GET /process/pty/create-connect": self.create_and_connect,
            "GET /process/pty/*": lambda request, name: request.answer(200, self.find(name).info),
            "DELETE /process/pty/*": self.kill,
            "GET /process/pty/*/connect": self.connect,
            "POST /process/pty/*/resize": self.resize,
        }

    def find(self, name: str, status: int = 404) -> Terminal:
        if not (terminal := self.all.get(name)):
            raise Refusal(status, f"PTY session {name} not found")
        return terminal

    def add(self, settings: dict[str, Any]) -> Terminal:
        if not settings.get("id"):
            raise Refusal(400, "session ID is required")
        if not all(0 <= settings.get(each, 0) <= LARGEST_SIZE for each in ("cols", "rows")):
            raise Refusal(400, f"cols and rows must be less than {LARGEST_SIZE}")
        terminal = Terminal(self.sandbox, settings, self.all)
        if self.all.setdefault(settings["id"], terminal) is not terminal:
            raise Refusal(409, f"PTY session with ID '{settings['id']}' already exists")
        return terminal

    def create(self, request: Request) -> None:
        terminal = self.add(parse(request, NEW_TERMINAL))
        if not terminal.info["lazyStart"]:
            terminal.start()
        request.answer(201, {"sessionId": terminal.info["id"]})

    def create_and_connect(self, request: Request) -> None:
        check_upgrade(request)
        settings: dict[str, Any] = {name: request.parameter(name) for name in ("id", "cwd")
                                    if name in request.query}
        try:
            for name in request.query.keys() & {"cols", "rows"}:
                settings[name] = int(request.parameter(name))
            for offer in filter(lambda each: each.startswith(ENVS_PREFIX), subprotocols(request)):
                text = base64.urlsafe_b64decode(offer.removeprefix(ENVS_PREFIX) + "==")
                settings["envs"] = parse(request, {str: str}, text)
        except ValueError as error:
            raise Refusal(400, f"invalid parameter: {error}") from None
        self.add(settings).serve(accept(request))

    def connect(self, request: Request, name: str) -> None:
        """It upgrades first, so a session that is missing is no HTTP error."""
        client = accept(request)
        if terminal := self.all.get(name):
            return terminal.serve(client)
        send_error(client, f"Failed to connect to PTY session: PTY session {name} not found")

    def list(self, request: Request) -> None:
        request.answer(200, {"sessions": [each.info for each in self.all.copy().values()]})

    def resize(self, request: Request, name: str) -> None:
        size = parse(request, {"cols!": int, "rows!": int})
        if not all(0 < each <= LARGEST_SIZE for each in size.values()):
            raise Refusal(400, f"cols and rows must be from 1 to {LARGEST_SIZE}")
        terminal = self.find(name, status=410)
        if not terminal.process:
            raise Refusal(500, "cannot resize inactive PTY session")
        terminal.process.resize(size["rows"], size["cols"])
        terminal.info |= size
        request.answer(200, terminal.info)

    def kill(self, request: Request, name: str) -> None:
        process = self.find(name).process
        self.all.pop(name, None)
        if process:
            process.signal_tree(signal.SIGKILL)
        request.answer(200, {"message": "PTY session deleted"})

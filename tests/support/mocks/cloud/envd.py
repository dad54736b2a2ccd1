"""The daemon in an E2B sandbox, after packages/envd of e2b-dev/infra: Connect, with JSON."""

import base64
import binascii
import contextlib
import errno
import json
import secrets
import signal
import struct
import threading
import time
from collections.abc import Iterator
from typing import Any

from .machine import STDOUT, Process
from .multipart import parse_form
from .service import Sandbox
from .shapes import parse
from .web import Refusal, Request, route
from .wire import in_background

ENVD_PORT = 49983
ENVD_VERSION = "0.6.13"
EXIT_KEPT_S = 30
STREAM_TYPE = "application/connect+json"
END_OF_STREAM = 2
SELECTOR = {"process": {"pid": int, "tag": str}}
PTY = {"pty": {"size": {"cols": int, "rows": int}}}
START = PTY | {"process": {"cmd": str, "args": [str], "envs": {str: str}, "cwd": str},
               "tag": str, "stdin": bool}
SIGNALS = {"SIGNAL_SIGTERM": 15, "SIGNAL_SIGKILL": 9, 15: 15, 9: 9}
CODES = {400: "invalid_argument", 401: "unauthenticated", 404: "not_found", 500: "internal",
         501: "unimplemented"}


def envelope(message: object, flags: int = 0) -> bytes:
    text = message if isinstance(message, bytes) else json.dumps(message).encode()
    return struct.pack(">BI", flags, len(text)) + text


def messages(request: Request) -> Iterator[bytes]:
    """Those of a stream, as they arrive."""
    pending = bytearray()
    for piece in request.pieces():
        pending += piece
        while len(pending) >= 5 and len(pending) >= (end := 5 + int.from_bytes(pending[1:5])):
            if pending[0]:
                raise Refusal(500, f"protocol error: invalid envelope flags {pending[0]}")
            yield bytes(pending[5:end])
            del pending[:end]
    if pending:
        raise Refusal(400, "protocol error: incomplete envelope")


def only_message(request: Request, shape: object) -> Any:
    found = list(messages(request))
    if len(found) != 1:
        raise Refusal(501, f"unary request has {len(found)} messages")
    return parse(request, shape, found[0])


def terminal_size(message: dict[str, Any]) -> tuple[int, int] | None:
    if "pty" not in message:
        return None
    size = message["pty"].get("size", {})
    return size.get("rows", 0), size.get("cols", 0)


def end_event(code: int) -> dict[str, object]:
    """Protobuf's JSON leaves out what is zero or false."""
    if code < 0:
        status = f"signal: {signal.strsignal(-code).lower()}"
        return {"end": {"exitCode": -1, "status": status, "error": status}}
    end = {"exited": True, "status": f"exit status {code}"}
    return {"end": end | ({"exitCode": code, "error": end["status"]} if code else {})}


class Command:
    """A process, and the streams that show it. What it writes while there is none is lost."""

    def __init__(self, process: Process, message: dict[str, Any]):
        self.process, self.config, self.tag = process, message.get("process"), message.get("tag")
        self.streams: set[Request] = set()
        self.was_signalled = False
        self.ended = threading.Event()
        self.last_event = time.monotonic()

    def run(self) -> None:
        self.process.follow(self.take, waits_for_pipes=lambda: not self.was_signalled)
        self.last_event = time.monotonic()
        self.ended.set()

    def take(self, stream: int, data: bytes) -> None:
        name = b"pty" if self.process.has_terminal else b"stdout" if stream == STDOUT else b"stderr"
        event = envelope(b'{"event":{"data":{"%b":"%b"}}}' % (name, base64.b64encode(data)))
        self.last_event = time.monotonic()
        for request in self.streams.copy():
            with contextlib.suppress(OSError):
                request.send_chunk(event)

    def signal(self, number: int) -> None:
        self.was_signalled = True
        self.process.signal(number)

    def attach(self, request: Request) -> None:
        request.send_chunk(envelope({"event": {"start": {"pid": self.process.pid}}}))
        self.streams.add(request)

    def show(self, request: Request) -> None:
        interval = request.header("keepalive-ping-interval")
        interval_s, last_ping = int(interval) if interval.isdigit() else 90, time.monotonic()
        try:
            while not self.ended.wait(0.1):
                if request.has_left():
                    raise ConnectionResetError
                if time.monotonic() > max(last_ping, self.last_event) + interval_s:
                    request.send_chunk(envelope({"event": {"keepalive": {}}}))
                    last_ping = time.monotonic()
        finally:
            self.streams.discard(request)
        request.send_chunk(envelope({"event": end_event(self.process.code)}))


class Envd:
    def __init__(self, sandbox: Sandbox):
        self.sandbox, self.machine = sandbox, sandbox.machine
        self.token = secrets.token_hex(32)
        self.commands: dict[int, Command] = {}

    def serve(self, request: Request) -> None:
        if request.path != "/health" and request.header("x-access-token") != self.token:
            raise Refusal(401, "unauthorized access, please provide a valid access token")
        route(request, {"GET /health": lambda _: request.answer(204), "GET /files": self.download,
                        "POST /files": self.upload, "POST /process.Process/*": self.call})

    def call(self, request: Request, method: str) -> None:
        unary = {"List": self.list, "Update": self.update, "SendInput": self.send_input,
                 "SendSignal": self.send_signal, "CloseStdin": self.close_stdin}
        streaming = {"Start": self.start, "Connect": self.connect, "StreamInput": self.stream_input}
        if method not in unary | streaming:
            return request.answer(404, b"404 page not found\n")
        if request.content_type != ("application/json" if method in unary else STREAM_TYPE):
            return request.answer(415)
        try:
            self.check_user(request)
            if method in unary:
                return request.answer(200, unary[method](request) or {})
            streaming[method](request)
            end = {}
        except Refusal as refusal:
            end = {"error": {"code": CODES[refusal.status], "message": refusal.message}}
            if method in unary or refusal.status == 401:
                return request.answer(refusal.status, end["error"])
        if not request.record.status:
            request.start_stream(STREAM_TYPE)
        request.send_chunk(envelope(end, END_OF_STREAM), is_last=True)

    def check_user(self, request: Request) -> None:
        if credentials := request.header("authorization").partition("Basic ")[2]:
            user = base64.b64decode(credentials).decode().partition(":")[0]
            if user not in ("user", "root"):
                raise Refusal(401, f"invalid username: '{user}'")

    def find(self, message: dict[str, Any], may_have_ended: bool = False) -> Command:
        selector = message.get("process", {})
        if len(selector) != 1:
            raise Refusal(400 if selector else 501, "invalid input type *process.ProcessSelector")
        [(field, value)] = selector.items()
        for command in reversed(list(self.commands.values())):
            is_kept = may_have_ended and time.monotonic() < command.last_event + EXIT_KEPT_S
            if value in (command.process.pid, command.tag) and (
                    is_kept or not command.ended.is_set()):
                return command
        raise Refusal(404, f"process with {field} {value} not found")

    def start(self, request: Request) -> None:
        message = only_message(request, START)
        config, timeout = message.get("process", {}), request.header("connect-timeout-ms") or "0"
        if not timeout.isdigit():
            raise Refusal(400, f"protocol error: invalid timeout {timeout}")
        argv = ["/bin/sh", "-c", 'exec "$@"', "--", config.get("cmd", ""), *config.get("args", [])]
        cwd = config.get("cwd", "")
        try:
            process = self.machine.spawn(argv, self.sandbox.variables | config.get("envs", {}),
                                         cwd, terminal_size(message))
        except (FileNotFoundError, NotADirectoryError, PermissionError):
            raise Refusal(400, f"cwd '{cwd}' does not exist") from None
        if not process.has_terminal and not message.get("stdin", True):
            process.end_input()
        command = self.commands[process.pid] = Command(process, message)
        if int(timeout):
            in_background(lambda: command.ended.wait(int(timeout) / 1000)
                          or command.signal(signal.SIGKILL))
        try:
            request.start_stream(STREAM_TYPE)
            command.attach(request)
        finally:
            in_background(command.run)
        command.show(request)

    def connect(self, request: Request) -> None:
        command = self.find(only_message(request, SELECTOR), may_have_ended=True)
        request.start_stream(STREAM_TYPE)
        command.attach(request)
        command.show(request)

    def list(self, request: Request) -> dict[str, object]:
        parse(request, {})
        found = [{"config": each.config, "pid": pid} | ({"tag": each.tag} if each.tag else {})
                 for pid, each in self.commands.copy().items() if not each.ended.is_set()]
        return {"processes": found} if found else {}

    def update(self, request: Request) -> None:
        message = parse(request, SELECTOR | PTY)
        process = self.find(message).process
        if size := terminal_size(message):
            if not process.has_terminal:
                raise Refusal(500, "error resizing tty: tty not assigned to process")
            process.resize(*size)

    def send_input(self, request: Request) -> None:
        message = parse(request, SELECTOR | {"input": {"stdin": str, "pty": str}})
        self.write_input(self.find(message).process, message.get("input", {}))

    def stream_input(self, request: Request) -> None:
        shape = {"start": SELECTOR, "data": {"input": {"stdin": str, "pty": str}}, "keepalive": {}}
        request.is_stream, process = True, None
        for text in messages(request):
            message = parse(request, shape, text)
            if "start" in message:
                process = self.find(message["start"]).process
            elif "data" in message and process:
                self.write_input(process, message["data"].get("input", {}))
            elif "keepalive" not in message:
                raise Refusal(501, "invalid event type")
        request.start_stream(STREAM_TYPE)
        request.send_chunk(envelope({}))

    def write_input(self, process: Process, message: dict[str, str]) -> None:
        if len(message) != 1:
            raise Refusal(400 if message else 501, "invalid input type")
        [(stream, text)] = message.items()
        try:
            data = base64.b64decode(text + "=" * (-len(text) % 4), b"-_", validate=True)
        except binascii.Error:
            raise Refusal(400, f"invalid value for bytes field {stream}") from None
        self.sandbox.service.note_input(process, data)
        if process.has_terminal != (stream == "pty"):
            raise Refusal(500, f"error writing to {stream}: wrong kind of input")
        if process.input.closed:
            raise Refusal(500, "error writing to stdin: stdin not enabled or closed")
        try:
            process.write(data)
        except OSError as error:
            raise Refusal(500, f"error writing to {stream}: {error.strerror.lower()}") from None

    def send_signal(self, request: Request) -> None:
        message = parse(request, SELECTOR | {"signal": object})
        command = self.find(message)
        if message.get("signal") not in list(SIGNALS):
            raise Refusal(501, "invalid signal: SIGNAL_UNSPECIFIED")
        command.signal(SIGNALS[message["signal"]])

    def close_stdin(self, request: Request) -> None:
        process = self.find(parse(request, SELECTOR)).process
        if process.has_terminal:
            raise Refusal(500, "error closing stdin: cannot close stdin for PTY process")
        process.end_input()

    def download(self, request: Request) -> None:
        path = request.parameter("path")
        try:
            content = self.machine.read_file(path)
        except (FileNotFoundError, IsADirectoryError) as error:
            raise Refusal(404 if error.errno == errno.ENOENT else 400,
                          f"path '{path}': {error.strerror}") from None
        request.answer(200, content, {"Content-Type": "application/octet-stream"})

    def upload(self, request: Request) -> None:
        path = request.parameter("path")
        if request.content_type == "multipart/form-data":
            files = {path or each.filename: each.content for each in parse_form(request)
                     if each.name == "file"}
        elif request.content_type == "application/octet-stream" and path:
            files = {path: request.body}
        else:
            raise Refusal(400, "expected multipart/form-data, or application/octet-stream and path")
        for path, content in files.items():
            try:
                self.machine.write_file(path, content)
            except OSError as error:
                raise Refusal(507 if error.errno == errno.ENOSPC else 500, error.strerror) from None
        request.answer(200, [{"path": self.machine.resolve(path), "type": "file",
                              "name": path.rpartition("/")[2]} for path in files])

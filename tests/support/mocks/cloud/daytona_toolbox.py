"""The daemon in a Daytona sandbox, after apps/daemon of daytonaio/daytona 0.190."""

import contextlib
import re
import signal
import threading

from .daytona_pty import Terminals
from .daytona_sessions import CommandSessions
from .machine import Gone, shell_status
from .multipart import parse_form
from .service import Sandbox
from .shapes import parse
from .web import Refusal, Request, route
from .wire import in_background


class Toolbox:
    def __init__(self, sandbox: Sandbox):
        self.sandbox, self.machine = sandbox, sandbox.machine
        self.routes = Terminals(sandbox).routes() | CommandSessions(sandbox).routes() | {
            "POST /process/execute": self.execute,
            "POST /files/upload": self.upload,
            "POST /files/upload-v2": self.upload,
            "POST /files/bulk-upload": self.upload_many,
            "GET /files/download": self.download,
        }

    def serve(self, request: Request, path: str) -> None:
        route(request, self.routes, path=path)

    def execute(self, request: Request) -> None:
        """The shell reads the command as its input, and both outputs are one text."""
        body = parse(request, {"command!": str, "cwd": str, "timeout": int, "envs": {str: str}})
        if not body["command"].strip():
            raise Refusal(400, "command cannot be empty or whitespace-only")
        try:
            process = self.machine.spawn(
                ["/bin/sh", "-c", 'exec "$0" 2>&1', self.machine.image.shell],
                self.sandbox.variables | body.get("envs", {}), body.get("cwd", ""), group=True)
        except Gone:
            raise
        except OSError as error:
            return request.answer(200, {"exitCode": -1, "result": error.strerror})
        ended, is_late = threading.Event(), threading.Event()

        def feed() -> None:
            with contextlib.suppress(OSError):
                process.write(body["command"].encode(errors="replace"))
            process.end_input()

        def enforce_timeout() -> None:
            if body.get("timeout", 0) > 0 and not ended.wait(body["timeout"]):
                is_late.set()
                process.signal(signal.SIGKILL, group=True)

        in_background(feed)
        in_background(enforce_timeout)
        output = bytearray()
        code = process.follow(lambda _, data: output.extend(data))
        ended.set()
        if is_late.is_set():
            raise Refusal(408, "command execution timeout")
        request.answer(200, {"exitCode": shell_status(code),
                             "result": output.decode(errors="replace")})

    def write(self, path: str, content: bytes) -> None:
        if not path:
            raise Refusal(400, "path is required")
        try:
            self.machine.write_file(path, content)
        except OSError as error:
            raise Refusal(400, f"{path}: {error.strerror.lower()}") from None

    def upload(self, request: Request) -> None:
        """Only the second version takes a raw body."""
        path, content = request.parameter("path"), request.body
        if request.content_type == "multipart/form-data" or request.path.endswith("/upload"):
            if not (files := [each for each in parse_form(request) if each.name == "file"]):
                raise Refusal(400, "http: no such file")
            content = files[0].content
        self.write(path, content)
        request.answer(200, {"path": path, "name": path.rpartition("/")[2], "type": "file"})

    def upload_many(self, request: Request) -> None:
        paths, written = {}, []
        for part in parse_form(request):
            match re.fullmatch(r"(.*)\.(path|file)|.*", part.name).groups():
                case index, "path":
                    paths[index] = part.content.decode().strip()
                case index, "file":
                    self.write(paths.get(index, ""), part.content)
                    written.append({"path": paths[index], "bytes": len(part.content)})
        request.answer(200, {"files": written})

    def download(self, request: Request) -> None:
        try:
            content = self.machine.read_file(request.parameter("path"))
        except (FileNotFoundError, IsADirectoryError) as error:
            status = 404 if isinstance(error, FileNotFoundError) else 400
            raise Refusal(status, error.strerror) from None
        request.answer(200, content, {"Content-Type": "application/octet-stream"})

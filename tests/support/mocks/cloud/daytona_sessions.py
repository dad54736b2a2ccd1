"""The command sessions of Daytona's daemon. Their logs hold marked lines, and so not any bytes.

Here each command gets a shell of its own. The real ones share a shell, and so its variables.
"""

import re
import signal
import threading
import uuid

from .machine import STDERR, STDOUT, Process, shell_status
from .service import Sandbox
from .shapes import parse
from .web import Handler, Refusal, Request
from .websocket import WebSocket
from .wire import in_background


class LoggedCommand:
    def __init__(self, process: Process, text: str, echoes_input: bool):
        self.process, self.echoes_input = process, echoes_input
        self.info: dict[str, object] = {"id": str(uuid.uuid4()), "command": text}
        self.log = b""
        self.unfinished = {STDOUT: b"", STDERR: b""}
        self.ended = threading.Event()
        in_background(self.run)

    def run(self) -> None:
        code = self.process.follow(self.take)
        for stream, rest in self.unfinished.items():
            self.take(stream, b"\n" if rest else b"")
        self.info["exitCode"] = shell_status(code)
        self.ended.set()

    def take(self, stream: int, data: bytes) -> None:
        """As the shell's `read` does, which drops NUL."""
        *lines, rest = (self.unfinished[stream] + data.replace(b"\0", b"")).split(b"\n")
        self.unfinished[stream] = rest
        self.log += b"".join(bytes([stream] * 3) + line + b"\n" for line in lines)

    def outputs(self) -> dict[str, str]:
        log = self.log.decode(errors="replace")
        _, *pieces = re.split("(\1\1\1|\2\2\2)", log)
        marked = list(zip(pieces[::2], pieces[1::2]))
        return {"output": log,
                "stdout": "".join(text for mark, text in marked if mark == "\1\1\1"),
                "stderr": "".join(text for mark, text in marked if mark == "\2\2\2")}


class CommandSessions:
    def __init__(self, sandbox: Sandbox):
        self.sandbox = sandbox
        self.all: dict[str, dict[object, LoggedCommand]] = {}

    def routes(self) -> dict[str, Handler]:
        return {
            "POST /process/session": self.create,
            "DELETE /process/session/*": self.delete,
            "POST /process/session/*/exec": self.execute,
            "GET /process/session/*/command/*":
                lambda request, *names: request.answer(200, self.find_command(*names).info),
            "GET /process/session/*/command/*/logs": self.logs,
            "POST /process/session/*/command/*/input": self.send_input,
        }

    def find(self, name: str) -> dict[object, LoggedCommand]:
        if name not in self.all:
            raise Refusal(404, "session not found")
        return self.all[name]

    def find_command(self, session: str, name: str) -> LoggedCommand:
        if not (command := self.find(session).get(name)):
            raise Refusal(404, "command not found")
        return command

    def create(self, request: Request) -> None:
        name = parse(request, {"sessionId!": str})["sessionId"]
        if name in self.all:
            raise Refusal(409, "session already exists")
        self.all[name] = {}
        request.answer(201)

    def delete(self, request: Request, name: str) -> None:
        for command in self.find(name).values():
            command.process.signal_tree(signal.SIGKILL)
        del self.all[name]
        request.answer(204)

    def execute(self, request: Request, name: str) -> None:
        body = parse(request, {"command!": str, "runAsync": bool, "async": bool,
                               "suppressInputEcho": bool})
        session, machine = self.find(name), self.sandbox.machine
        process = machine.spawn([machine.image.shell, "-c", body["command"]],
                                self.sandbox.variables)
        command = LoggedCommand(process, body["command"], not body.get("suppressInputEcho"))
        session[command.info["id"]] = command
        if body.get("runAsync") or body.get("async"):
            return request.answer(202, {"cmdId": command.info["id"]})
        process.end_input()
        command.ended.wait()
        request.answer(200, {"cmdId": command.info["id"], "exitCode": command.info["exitCode"],
                             **command.outputs()})

    def logs(self, request: Request, session: str, name: str) -> None:
        command = self.find_command(session, name)
        if not request.header("upgrade"):
            return request.answer(200, command.outputs())
        client, sent, is_last = WebSocket(request), 0, False
        while not is_last and not request.has_left():
            is_last = request.parameter("follow") != "true" or command.ended.wait(0.05)
            if news := command.log[sent:]:
                client.send(news)
                sent += len(news)
        client.close()

    def send_input(self, request: Request, session: str, name: str) -> None:
        """It always ends a line, and nothing ends the input."""
        command = self.find_command(session, name)
        data = parse(request, {"data!": str})["data"].removesuffix("\n").encode() + b"\n"
        if command.ended.is_set():
            raise Refusal(410, "command has already completed")
        if command.echoes_input:
            command.log += bytes([STDOUT] * 3) + data
        command.process.write(data)
        request.answer(204)

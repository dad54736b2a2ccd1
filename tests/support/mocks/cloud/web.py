"""HTTP/1.1, as a server needs it."""

import functools
import json
import re
import select
import socket
import threading
import urllib.parse
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from http import HTTPStatus
from typing import BinaryIO

from .wire import CHUNK, copy, in_background, shut

Headers = dict[str, str]


class Refusal(Exception):
    """Ends a request with an error, which the site puts into its own form."""

    def __init__(self, status: int, message: str):
        super().__init__(message)
        self.status, self.message = status, message


@dataclass
class Record:
    """A request in the log. The counts are of bytes on the wire, and grow while it is open."""

    site: str
    connection: int
    time: float
    method: str = ""
    path: str = ""
    query: str = ""
    status: int = 0
    received: int = 0
    sent: int = 0
    open: bool = True
    ignored: list[str] = field(default_factory=list)  # the fields that the service does not know


def parse_headers(lines: Iterable[str]) -> Headers:
    headers: Headers = {}
    for line in lines:
        if not (match := re.fullmatch(r"([\w!#$%&'*+.^`|~-]+):[ \t]*([^\0\r]*?)[ \t]*", line)):
            raise Refusal(400, "malformed header line")
        name = match[1].lower()
        headers[name] = f"{headers[name]}, {match[2]}" if name in headers else match[2]
    return headers


def read_head(readline: Callable[[], bytes]) -> list[str]:
    lines = []
    while line := readline().rstrip(b"\r\n"):
        lines.append(line.decode("latin-1"))
    return lines


def format_head(first: str, headers: Headers) -> bytes:
    lines = [first, *(f"{name}: {value}" for name, value in headers.items()), "", ""]
    return "\r\n".join(lines).encode("latin-1")


class Request:
    def __init__(self, connection: socket.socket, reader: BinaryIO, record: Record,
                 note: Callable[[bytes], object]):
        """`note` gets all that the client says, without chunks or masks."""
        self.connection, self.reader, self.record, self.note = connection, reader, record, note
        self.sending = threading.Lock()
        self.method = self.target = self.path = ""
        self.headers: Headers = {}
        self.query: dict[str, list[str]] = {}
        self.owner: object = None  # the sandbox, whose end also ends this request
        self.is_stream = self.loses_answer = self.is_last = False
        self.whole_body: bytes | None = None

    # --- Reading ---

    def read(self, length: int) -> bytes:
        data = self.reader.read(length)
        self.record.received += len(data)
        if len(data) < length:
            raise ConnectionResetError
        return data

    def read_some(self) -> bytes:
        data = self.reader.read1(CHUNK)
        self.record.received += len(data)
        self.note(data)
        return data

    def read_line(self) -> bytes:
        line = self.reader.readline(1 << 20)
        self.record.received += len(line)
        if not line.endswith(b"\n"):
            raise ConnectionResetError
        return line

    def read_start(self) -> None:
        first, *lines = read_head(self.read_line) or [""]
        self.note("\n".join([first, urllib.parse.unquote_plus(first), *lines, ""]).encode())
        if not (match := re.fullmatch(r"([A-Z]+) (/[!-~]*) HTTP/1\.([01])", first)):
            raise Refusal(400, "malformed request line")
        self.method, self.target = match[1], match[2]
        self.path, _, query = self.target.partition("?")
        self.record.method, self.record.path, self.record.query = self.method, self.path, query
        self.query = urllib.parse.parse_qs(query, keep_blank_values=True)
        self.headers = parse_headers(lines)
        self.is_last = match[3] == "0" or "close" in self.header("connection").lower()
        if match[3] == "1" and "host" not in self.headers:
            raise Refusal(400, "missing required Host header")

    def header(self, name: str) -> str:
        return self.headers.get(name, "")

    def parameter(self, name: str, default: str = "") -> str:
        return self.query.get(name, [default])[0]

    @property
    def content_type(self) -> str:
        return self.header("content-type").partition(";")[0].strip().lower()

    @functools.cached_property
    def unread(self) -> Iterator[bytes]:
        if self.header("expect").lower() == "100-continue":
            self.connection.sendall(b"HTTP/1.1 100 Continue\r\n\r\n")
        if self.header("transfer-encoding").lower() == "chunked":
            return iter(self.read_chunk, b"")
        return map(self.read, [int(self.header("content-length") or 0)])

    def pieces(self) -> Iterator[bytes]:
        """The rest of the body, as it arrives."""
        for piece in self.unread:
            self.note(piece)
            yield piece

    @property
    def body(self) -> bytes:
        if self.whole_body is None:
            self.whole_body = b"".join(self.pieces())
        return self.whole_body

    def read_chunk(self) -> bytes:
        data = self.read(int(self.read_line().partition(b";")[0], 16))
        read_head(self.read_line)
        return data

    def has_left(self, seconds: float | None = 0) -> bool:
        """Waits that long for the client to close the connection."""
        poll = select.poll()
        poll.register(self.connection, select.POLLRDHUP)
        return bool(poll.poll(seconds and seconds * 1000))

    # --- Answering ---

    def send(self, data: bytes) -> None:
        if self.loses_answer:
            self.drop()
        with self.sending:
            self.record.sent += len(data)
            self.connection.sendall(data)

    def drop(self) -> None:
        self.is_last, self.is_stream = True, False
        shut(self.connection)

    def send_head(self, status: int, headers: Headers, body: bytes = b"") -> None:
        self.record.status = status
        self.send(format_head(f"HTTP/1.1 {status} {HTTPStatus(status).phrase}", headers) + body)

    def answer(self, status: int, body: object = b"", headers: Headers | None = None) -> None:
        """A body other than bytes is sent as JSON."""
        _ = self.body
        all_headers = {}
        if not isinstance(body, bytes):
            body = json.dumps(body).encode()
            all_headers["Content-Type"] = "application/json"
        if status != 204:
            all_headers["Content-Length"] = str(len(body))
        self.send_head(status, all_headers | (headers or {}), body)

    def start_stream(self, content_type: str) -> None:
        _ = self.body
        self.is_stream = True
        self.send_head(200, {"Content-Type": content_type, "Transfer-Encoding": "chunked"})

    def send_chunk(self, data: bytes, is_last: bool = False) -> None:
        self.is_stream = not is_last
        self.send(b"%x\r\n%b\r\n%b" % (len(data), data, b"0\r\n\r\n" if is_last else b""))

    def forward(self, server: socket.socket, without: Iterable[str] = ()) -> None:
        """As a reverse proxy does. The connection's next request is routed and checked anew."""
        body = self.body
        dropped = {"connection", "transfer-encoding", "expect", *without}
        headers = {name: value for name, value in self.headers.items() if name not in dropped}
        headers["connection"] = "Upgrade" if "upgrade" in headers else "close"
        if body:
            headers["content-length"] = str(len(body))
        with server, server.makefile("rb") as reader:
            server.sendall(format_head(f"{self.method} {self.target} HTTP/1.1", headers) + body)
            if not (head := read_head(reader.readline)):
                raise Refusal(502, "the server closed the connection")
            status, headers = int(head[0].split()[1]), parse_headers(head[1:])
            if status != 101:
                headers.pop("connection", None)
                self.is_last |= not headers.keys() & {"content-length", "transfer-encoding"}
                headers |= {"connection": "close"} if self.is_last else {}
            self.is_stream = True
            self.send_head(status, headers)
            if status == 101:
                self.is_last = True
                in_background(lambda: (copy(self.read_some, server.sendall), shut(server)))
            copy(lambda: reader.read1(CHUNK), self.send)
            if self.is_last:
                self.drop()


Handler = Callable[..., None]


def route(request: Request, routes: dict[str, Handler], path: str = "") -> None:
    """Calls the handler of a route such as "GET /a/*", with the request and each *."""
    is_known = False
    for name, handler in routes.items():
        method, pattern = name.split()
        expression = re.escape(pattern).replace(r"\*", "([^/]+)")
        if match := re.fullmatch(expression, path or request.path):
            is_known = True
            if method == request.method:
                return handler(request, *map(urllib.parse.unquote, match.groups()))
    raise Refusal(405, "method not allowed") if is_known else Refusal(404, "no such route")

"""The server's side of a WebSocket (RFC 6455), as strict as Go's gorilla/websocket."""

import base64
import contextlib
import hashlib
import json
import socket
import struct
from collections.abc import Iterator

from .web import Headers, Refusal, Request
from .wire import shut

CONTINUATION, TEXT, BINARY, CLOSE, PING, PONG = 0, 1, 2, 8, 9, 10
NORMAL, PROTOCOL_ERROR, POLICY_VIOLATION, TOO_BIG, INTERNAL_ERROR = 1000, 1002, 1008, 1009, 1011
ACCEPT_SUFFIX = "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"


class Violation(Exception):
    """Its arguments are the code and the reason with which to close."""


def check_upgrade(request: Request) -> None:
    try:
        has_key = len(base64.b64decode(request.header("sec-websocket-key"), validate=True)) == 16
    except ValueError:
        has_key = False
    if not (has_key and "upgrade" in request.header("connection").lower()
            and request.header("upgrade").lower() == "websocket"
            and request.header("sec-websocket-version") == "13"):
        raise Refusal(400, "the client is not using the websocket protocol")


def unmask(data: bytes, mask: bytes) -> bytes:
    masks = (mask * (len(data) // 4 + 1))[:len(data)]
    return (int.from_bytes(data, "little") ^ int.from_bytes(masks, "little")).to_bytes(
        len(data), "little")


class WebSocket:
    def __init__(self, request: Request, headers: Headers | None = None, limit: int = 1 << 30):
        """Accepts the request. `limit` is the size of the largest message that it will read."""
        check_upgrade(request)
        self.request, self.limit, self.is_closed = request, limit, False
        key = request.header("sec-websocket-key") + ACCEPT_SUFFIX
        accept = base64.b64encode(hashlib.sha1(key.encode()).digest()).decode()
        request.is_stream = request.is_last = True
        with contextlib.suppress(OSError):
            request.send_head(101, {"Upgrade": "websocket", "Connection": "Upgrade",
                                    "Sec-WebSocket-Accept": accept} | (headers or {}))

    def send(self, data: bytes, kind: int = BINARY) -> None:
        """Does nothing once the connection has ended, which messages() notices."""
        if len(data) < 126:
            head = struct.pack(">BB", 0x80 | kind, len(data))
        elif len(data) < 1 << 16:
            head = struct.pack(">BBH", 0x80 | kind, 126, len(data))
        else:
            head = struct.pack(">BBQ", 0x80 | kind, 127, len(data))
        if not self.is_closed:
            with contextlib.suppress(OSError):
                self.request.send(head + data)

    def send_json(self, message: object) -> None:
        self.send(json.dumps(message).encode(), TEXT)

    def close(self, code: int = NORMAL, reason: str = "") -> None:
        self.send(code.to_bytes(2) + reason.encode(), CLOSE)
        self.is_closed, self.request.is_stream = True, False
        shut(self.request.connection, socket.SHUT_WR)

    def read_frame(self, room: int) -> tuple[bool, int, bytes]:
        first, second = self.request.read(2)
        is_final, kind, length = first >= 0x80, first & 0xF, second & 0x7F
        if first & 0x70 or second < 0x80 or kind & 7 > 2:
            raise Violation(PROTOCOL_ERROR, "bad reserved bits, opcode or mask")
        if kind >= CLOSE and (length > 125 or not is_final):
            raise Violation(PROTOCOL_ERROR, "bad control frame")
        if length >= 126:
            length = int.from_bytes(self.request.read(2 if length == 126 else 8))
        if kind < CLOSE and length > room:
            raise Violation(TOO_BIG, "")
        mask = self.request.read(4)
        return is_final, kind, unmask(self.request.read(length), mask)

    def messages(self) -> Iterator[tuple[int, bytes]]:
        """The kind and the bytes of each, until the connection ends."""
        started, message = 0, b""
        try:
            while True:
                is_final, kind, data = self.read_frame(self.limit - len(message))
                if kind == CLOSE:
                    return self.close(int.from_bytes(data[:2]) or NORMAL)
                if kind == PING:
                    self.send(data, PONG)
                if kind > CLOSE:
                    continue
                if bool(started) != (kind == CONTINUATION):
                    raise Violation(PROTOCOL_ERROR, "bad continuation")
                self.request.note(data)
                started, message = started or kind, message + data
                if is_final:
                    yield started, message
                    started, message = 0, b""
        except Violation as violation:
            self.close(*violation.args)
        except OSError:
            self.is_closed = True

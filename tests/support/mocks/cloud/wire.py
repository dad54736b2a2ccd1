"""Sockets: threads that serve them, a relay between two, and a line with a delay."""

import contextlib
import queue
import socket
import threading
import time
from collections.abc import Callable

CHUNK = 1 << 18


def in_background(function: Callable[..., object], *arguments: object) -> threading.Thread:
    thread = threading.Thread(target=function, args=arguments, daemon=True)
    thread.start()
    return thread


def shut(connection: socket.socket, how: int = socket.SHUT_RDWR) -> None:
    """Unlike close(), this wakes the threads that wait on it."""
    with contextlib.suppress(OSError):
        connection.shutdown(how)


def accept_all(listener: socket.socket, serve: Callable[[socket.socket], None]) -> None:
    """Until the listener is shut."""
    with listener, contextlib.suppress(OSError):
        while True:
            connection, _ = listener.accept()
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            in_background(serve, connection)


def receive(source: socket.socket) -> bytes:
    try:
        return source.recv(CHUNK)
    except OSError:
        return b""


def copy(read: Callable[[], bytes], write: Callable[[bytes], object]) -> None:
    """Until either side ends."""
    with contextlib.suppress(OSError, ValueError):
        while data := read():
            write(data)


def relay(one: socket.socket, other: socket.socket) -> None:
    def one_way(source: socket.socket, target: socket.socket) -> None:
        copy(lambda: receive(source), target.sendall)
        shut(target, socket.SHUT_WR)

    back = in_background(one_way, other, one)
    one_way(one, other)
    back.join()


def delay_one_way(source: socket.socket, target: socket.socket, delay: float, opens: float) -> None:
    """What is read arrives `delay` seconds later, however much else is under way."""
    under_way: queue.Queue[tuple[float, bytes]] = queue.Queue(1024)

    def deliver() -> None:
        data = b"."
        while data:
            due, data = under_way.get()
            time.sleep(max(0.0, due - time.monotonic()))
            try:
                target.sendall(data)
            except OSError:
                shut(source)
        shut(target, socket.SHUT_WR)

    in_background(deliver)
    data = b"."
    while data:
        data = receive(source)
        under_way.put((max(time.monotonic(), opens) + delay, data))


def delayed(connection: socket.socket, round_trip: float) -> socket.socket:
    """The far end of a line to `connection`. Its handshake takes one round trip."""
    near, far = socket.socketpair()
    opens = time.monotonic() + round_trip
    in_background(delay_one_way, connection, near, round_trip / 2, opens)
    in_background(delay_one_way, near, connection, round_trip / 2, opens)
    return far

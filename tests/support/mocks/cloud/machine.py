"""The namespaces of one sandbox, and the processes in them."""

import contextlib
import errno
import fcntl
import json
import os
import select
import signal
import socket
import struct
import subprocess
import sys
import termios
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any, BinaryIO

from .images import Image

STDOUT, STDERR = 1, 2


class Gone(OSError):
    """The machine has been destroyed."""


class Process:
    def __init__(self, machine: "Machine", pid: int, streams: list[int], status: socket.socket):
        self.machine, self.pid, self.status = machine, pid, status
        self.has_terminal = len(streams) == 1
        if self.has_terminal:
            streams.append(os.dup(streams[0]))
        self.input = open(streams[0], "wb", buffering=0)
        self.outputs = dict(zip(streams[1:], [STDOUT, STDERR]))
        self.writing = threading.Lock()
        self.code: int | None = None  # negative for a signal

    def write(self, data: bytes) -> None:
        """Waits until the process has room for it all."""
        with self.writing:
            rest = memoryview(data)
            while rest:
                try:
                    rest = rest[self.input.write(rest):]
                except ValueError:
                    raise BrokenPipeError(errno.EPIPE, "file already closed") from None

    def end_input(self) -> None:
        with self.writing:
            self.input.close()

    def resize(self, rows: int, columns: int) -> None:
        size = struct.pack("4H", rows & 0xFFFF, columns & 0xFFFF, 0, 0)
        with contextlib.suppress(ValueError):
            fcntl.ioctl(self.input, termios.TIOCSWINSZ, size)

    def signal(self, number: int, group: bool = False) -> None:
        if group or self.code is None:
            self.machine.kill(-self.pid if group else self.pid, number)

    def signal_tree(self, number: int) -> None:
        """It and its descendants, but none that has lost its parent."""
        if self.code is None:
            with contextlib.suppress(Gone):
                self.machine.ask("kill_tree", pid=self.pid, number=number)

    def follow(self, take: Callable[[int, bytes], None], chunk: int = 32768,
               waits_for_pipes: Callable[[], bool] = lambda: True) -> int:
        """Passes on the output until the process has ended and nobody else has its streams."""
        poll = select.poll()
        for descriptor in [*self.outputs, self.status]:
            poll.register(descriptor, select.POLLIN)
        while self.outputs or self.code is None:
            has_ended = self.code is not None
            ready = poll.poll(20 if has_ended else None)
            if has_ended and not ready and not waits_for_pipes():
                break
            for descriptor, _ in ready:
                if descriptor not in self.outputs:
                    self.code = int(self.status.recv(16) or -signal.SIGKILL)
                    poll.unregister(descriptor)
                elif data := read_some(descriptor, chunk):
                    take(self.outputs[descriptor], data)
                else:
                    poll.unregister(descriptor)
                    del self.outputs[descriptor]
                    os.close(descriptor)
        for descriptor in self.outputs:
            os.close(descriptor)
        self.status.close()
        self.input.close()
        return self.code


def shell_status(code: int) -> int:
    return 128 - code if code < 0 else code


def read_some(descriptor: int, limit: int) -> bytes:
    """A terminal reports its end as an error."""
    try:
        return os.read(descriptor, limit)
    except OSError:
        return b""


class Machine:
    def __init__(self, folder: Path, image: Image, disk_size: int | None):
        """With `disk_size` the disk is in memory, since nothing else lets any user set a size."""
        self.folder, self.image, self.has_disk_size = folder, image, disk_size is not None
        folder.mkdir(parents=True)
        self.orders, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            self.guest = subprocess.Popen(
                ["unshare", f"--map-user={image.uid}", f"--map-group={image.uid}",
                 "--keep-caps", "--mount", "--pid", "--net", "--uts", "--ipc", "--kill-child",
                 sys.executable, "-ISB", "-Xutf8", "guest.py"],
                stdin=theirs, env={}, cwd=Path(__file__).parent, start_new_session=True)
        answer, [self.disk] = self.ask("mount_disk", root=str(folder), size=disk_size and 1 << 30)
        self.pid: int = answer["pid"]
        self.root = Path(f"/proc/{os.getpid()}/fd/{self.disk}") if disk_size else folder
        image.unpack(self.root)
        self.ask("boot", root=str(folder), shared=image.shared, closed=image.closed)
        if disk_size:
            self.resize_disk(disk_size)

    def send(self, order: str, **arguments: object) -> tuple[Any, list[int], socket.socket]:
        reply, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs, contextlib.suppress(ConnectionError):
            message = json.dumps({"order": order, **arguments}).encode()
            socket.send_fds(self.orders, [message], [theirs.fileno()])
        message, descriptors, _, _ = socket.recv_fds(reply, 4096, 3)
        if not message:
            raise Gone(errno.ESHUTDOWN, "the sandbox is gone")
        answer = json.loads(message)
        if "errno" in answer:
            raise OSError(answer["errno"], os.strerror(answer["errno"]).lower())
        return answer, descriptors, reply

    def ask(self, order: str, **arguments: object) -> tuple[Any, list[int]]:
        answer, descriptors, reply = self.send(order, **arguments)
        reply.close()
        return answer, descriptors

    def spawn(self, argv: list[str], variables: dict[str, str], cwd: str = "",
              terminal: tuple[int, int] | None = None, group: bool = False) -> Process:
        """`terminal` is rows and columns. With `group` the process leads a process group."""
        answer, streams, status = self.send(
            "spawn", argv=argv, env=self.image.variables() | variables, cwd=self.resolve(cwd),
            terminal=terminal and [each & 0xFFFF for each in terminal], group=group)
        return Process(self, answer["child"], streams, status)

    def resolve(self, path: str) -> str:
        return os.path.join(self.image.home, path)

    def kill(self, pid: int, number: int) -> None:
        with contextlib.suppress(Gone):
            self.ask("kill", pid=pid, number=number)

    def signal_all(self, number: int) -> None:
        self.kill(-1, number)

    def read_file(self, path: str) -> bytes:
        with self.open(path, os.O_RDONLY, "rb") as file:
            return file.read()

    def write_file(self, path: str, content: bytes, mode: int = 0o666) -> None:
        """Makes the folders above it too."""
        with self.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, "wb", mode) as file:
            file.write(content)

    def open(self, path: str, flags: int, how: str, mode: int = 0) -> BinaryIO:
        _, [descriptor] = self.ask("open_file", path=self.resolve(path), flags=flags, mode=mode)
        os.set_blocking(descriptor, True)
        return open(descriptor, how)

    def connect(self, port: int) -> socket.socket:
        """To a port on the machine's own loopback."""
        connection = socket.socket(fileno=self.ask("new_socket")[1][0])
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        connection.connect(("127.0.0.1", port))
        return connection

    def listen(self, address: str, port: int) -> socket.socket:
        return socket.socket(fileno=self.ask("listen", address=address, port=port)[1][0])

    def resize_disk(self, size: int) -> None:
        if not self.has_disk_size:
            raise ValueError("only a sandbox that was made with a size of disk can get another")
        self.ask("resize_disk", size=size)

    def destroy(self) -> None:
        self.orders.shutdown(socket.SHUT_RDWR)
        self.guest.wait()
        os.close(self.disk)
        subprocess.run(["chmod", "-Rf", "u+rwX", self.folder], check=False)
        subprocess.run(["rm", "-rf", self.folder], check=False)

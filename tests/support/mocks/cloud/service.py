"""What the three clouds have in common: an account with sandboxes, and their way out."""

import socket
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timezone
from pathlib import Path
from typing import ClassVar

from .images import Image, busybox_image, usual_image
from .machine import Machine, Process
from .web import Refusal, Request
from .wire import accept_all, in_background, relay, shut


@dataclass
class Host:
    """A server on the test's loopback, which sandboxes see as a host on the internet."""

    name: str
    address: str
    port: int
    loopback_port: int


@dataclass
class Site:
    """One of a cloud's origins."""

    serve: Callable[[Request], None]
    refuse: Callable[[Request, Refusal, dict[str, str]], None]


def timestamp(seconds: float) -> str:
    moment = datetime.fromtimestamp(seconds, timezone.utc)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def matches_domain(name: str, pattern: str) -> bool:
    name, pattern = name.lower(), pattern.lower()
    return pattern in ("*", name) or pattern.startswith("*.") and name.endswith(pattern[1:])


class Sandbox:
    def __init__(self, service: "Service", identifier: str, image: Image):
        self.service, self.id = service, identifier
        self.machine = Machine(service.folder / "sandboxes" / identifier, image, service.disk_size)
        self.variables: dict[str, str] = {}
        self.is_running = True
        self.created = service.now()
        self.listeners: list[socket.socket] = []

    def describe(self) -> dict[str, object]:
        """Its name, state, time to live, policy and more; cloud.bash lists the fields."""
        raise NotImplementedError

    def admits(self, host: Host) -> bool:
        raise NotImplementedError

    def keep_time(self, now: float) -> None:
        """Does what is due."""
        raise NotImplementedError

    def add_host(self, host: Host) -> None:
        def lead_out(connection: socket.socket) -> None:
            with connection, socket.socket() as server:
                if self.admits(host) and server.connect_ex(("127.0.0.1", host.loopback_port)) == 0:
                    relay(connection, server)

        with open(self.machine.root / "etc/hosts", "a") as hosts:
            print(host.address, host.name, file=hosts)
        self.listeners.append(self.machine.listen(host.address, host.port))
        in_background(accept_all, self.listeners[-1], lead_out)

    def open_requests(self) -> list[Request]:
        return [each for each in self.service.requests.copy() if each.owner is self]

    def drop_requests(self) -> None:
        for request in self.open_requests():
            request.drop()

    def delete(self) -> None:
        with self.service.lock:
            if not self.service.sandboxes.pop(self.id, None):
                return
            self.is_running = False
            self.drop_requests()
            for listener in self.listeners:
                shut(listener)
            self.machine.destroy()


class Service:
    KEY: ClassVar[str]
    IMAGES: ClassVar[list[str]]  # the names of its own
    USER: ClassVar[str]  # of those

    def __init__(self, folder: Path):
        self.folder = folder
        self.lock = threading.RLock()  # for the life of sandboxes
        self.sandboxes: dict[str, Sandbox] = {}
        self.requests: set[Request] = set()  # those that are open
        self.hosts: list[Host] = []
        self.urls: dict[str, str] = {}  # of the sites
        self.disk_size: int | None = None
        self.can_limit_network = True
        self.ignores_first_policy = False  # if it cannot, rather than refuse to create
        self.has_only_busybox = False
        self.time_passed = 0.0

    def sites(self) -> dict[str, Site]:
        raise NotImplementedError

    def environment(self) -> dict[str, str]:
        """The variables that lead a client here."""
        raise NotImplementedError

    def retry_headers(self, request: Request, seconds: str) -> dict[str, str]:
        """Those of a 429."""
        return {"Retry-After": seconds}

    def now(self) -> float:
        return time.time() + self.time_passed

    def find_image(self, name: str) -> Image | None:
        if name == "busybox" or (name in self.IMAGES and self.has_only_busybox):
            return busybox_image(name)
        return usual_image(name, self.USER) if name in self.IMAGES else None

    def note_input(self, process: Process, data: bytes) -> None:
        """Adds to the bytes received what came in an encoding, or in pieces."""
        with open(self.folder / f"received/{process.machine.pid}-{process.pid}", "ab") as file:
            file.write(data)

    def add(self, sandbox: Sandbox) -> None:
        with self.lock:
            for host in self.hosts:
                sandbox.add_host(host)
            self.sandboxes[sandbox.id] = sandbox

    def keep_time(self) -> None:
        with self.lock:
            for sandbox in list(self.sandboxes.values()):
                sandbox.keep_time(self.now())

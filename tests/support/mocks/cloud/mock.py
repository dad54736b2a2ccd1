"""A cloud on the loopback, with all that a test can do to it. bats/cloud.bash describes each."""

import contextlib
import dataclasses
import importlib
import itertools
import re
import socket
import threading
import time
import traceback
from collections.abc import Callable
from functools import partial
from pathlib import Path

from .machine import Gone
from .service import Host, Sandbox, Service, Site
from .web import Record, Refusal, Request
from .wire import accept_all, delayed, in_background, shut

CLOUDS = {"e2b": "E2B", "sprites": "Sprites", "daytona": "Daytona"}


@dataclasses.dataclass
class Fault:
    kind: str
    pattern: re.Pattern[str]
    count: int


class Mock:
    def __init__(self, cloud: str, folder: Path):
        """Keeps the sandboxes' disks, and all that it receives, in `folder`."""
        self.folder = folder.resolve()
        (self.folder / "received").mkdir(parents=True)
        module = importlib.import_module(f".{cloud}", __package__)
        self.service: Service = getattr(module, CLOUDS[cloud])(self.folder)
        self.round_trip = 0.0
        self.records: list[Record] = []
        self.faults: list[Fault] = []
        self.fault_lock = threading.Lock()
        self.connection_numbers = itertools.count(1)
        self.listeners: list[socket.socket] = []
        self.closed = threading.Event()
        for name, site in self.service.sites().items():
            self.service.urls[name] = self.listen(partial(self.serve_connection, name, site))
        self.environment = self.service.environment()
        in_background(self.keep_time)

    def __enter__(self) -> "Mock":
        return self

    def __exit__(self, *_: object) -> None:
        self.closed.set()
        for listener in self.listeners:
            shut(listener)
        for sandbox in list(self.service.sandboxes.values()):
            sandbox.delete()

    def keep_time(self) -> None:
        while not self.closed.wait(0.2):
            self.service.keep_time()

    # --- Serving ---

    def listen(self, serve: Callable[[socket.socket], None]) -> str:
        self.listeners.append(socket.create_server(("127.0.0.1", 0), backlog=256))
        in_background(accept_all, self.listeners[-1], serve)
        return f"http://127.0.0.1:{self.listeners[-1].getsockname()[1]}"

    def serve_connection(self, name: str, site: Site, connection: socket.socket) -> None:
        if self.round_trip:
            connection = delayed(connection, self.round_trip)
        number = next(self.connection_numbers)
        with (connection, connection.makefile("rb") as reader, contextlib.suppress(ConnectionError),
              open(self.folder / f"received/{number}", "wb", buffering=0) as received):
            while reader.peek(1):
                request = Request(connection, reader, Record(name, number, time.time()),
                                  received.write)
                self.records.append(request.record)
                self.service.requests.add(request)
                try:
                    self.serve_request(site, request)
                finally:
                    self.service.requests.discard(request)
                    request.record.open = False
                if request.is_last:
                    request.drop()
                    break

    def serve_request(self, site: Site, request: Request) -> None:
        try:
            request.read_start()
            if not self.inject_fault(site, request):
                site.serve(request)
        except Refusal as refusal:
            site.refuse(request, refusal, {})
        except (ConnectionError, Gone):
            request.drop()
        except Exception:
            traceback.print_exc()
            request.drop()

    def inject_fault(self, site: Site, request: Request) -> bool:
        """Says whether that has dealt with the request."""
        with self.fault_lock:
            line = f"{request.method} {request.target}"
            fault = next((each for each in self.faults if each.count and each.pattern.search(line)),
                         None)
            if not fault:
                return False
            fault.count -= 1
        kind, _, seconds = fault.kind.partition(":")
        if kind == "lost":
            request.loses_answer = True
            return False
        if kind.isdigit():
            headers = self.service.retry_headers(request, seconds or "1") if kind == "429" else {}
            site.refuse(request, Refusal(int(kind), "a fault that the test asked for"), headers)
        else:
            request.has_left(None if kind == "hang" else 0)
            request.drop()
        return True

    # --- For tests ---

    def find(self, name: str = "") -> Sandbox:
        """By its id or its name. Without one, the only sandbox."""
        found = [each for each in list(self.service.sandboxes.values())
                 if name in ("", each.id, each.describe()["name"])]
        if len(found) != 1:
            raise ValueError(f"{len(found)} sandboxes match '{name}'")
        return found[0]

    def sandbox(self, name: str = "") -> dict[str, object]:
        found = self.find(name)
        machine = found.machine
        return {"id": found.id, "image": machine.image.name, **found.describe(),
                "root": f"{machine.root}{'/.' if machine.has_disk_size else ''}",
                "home": machine.image.home, "pid": machine.pid}

    def sandboxes(self) -> list[dict[str, object]]:
        with self.service.lock:
            return [self.sandbox(each) for each in self.service.sandboxes]

    def expire(self, name: str = "") -> None:
        self.find(name).delete()

    def pass_time(self, seconds: float) -> None:
        self.service.time_passed += seconds
        self.service.keep_time()

    def requests(self) -> list[dict[str, object]]:
        return [dataclasses.asdict(each) for each in self.records.copy()]

    def forget_requests(self) -> None:
        self.records.clear()

    def has_received(self, marker: str) -> bool:
        return any(marker.encode() in file.read_bytes() for file in self.folder.glob("received/*"))

    def add_fault(self, kind: str, pattern: str, count: int = 1) -> None:
        if not re.fullmatch(r"[45]\d\d|429:\d+|lost|reset|hang", kind):
            raise ValueError(f"no such fault: {kind}")
        self.faults.append(Fault(kind, re.compile(pattern), count))

    def clear_faults(self) -> None:
        self.faults = []

    def drop_streams(self) -> int:
        streams = [each for each in self.service.requests.copy() if each.is_stream]
        for stream in streams:
            stream.drop()
        return len(streams)

    def set_disk(self, size: int) -> None:
        with self.service.lock:
            self.service.disk_size = max(size, 1)
            for sandbox in self.service.sandboxes.values():
                sandbox.machine.resize_disk(size)

    def use_busybox(self) -> None:
        self.service.has_only_busybox = True

    def refuse_policies(self, how: str = "") -> None:
        self.service.can_limit_network = False
        self.service.ignores_first_policy = how == "silently"

    def set_round_trip(self, milliseconds: float) -> None:
        self.round_trip = milliseconds / 1000

    def add_host(self, name: str, loopback_port: int, port: int = 80) -> str:
        """Returns its address, which is one of those reserved for documentation."""
        with self.service.lock:
            host = Host(name, f"203.0.113.{len(self.service.hosts) + 1}", port, loopback_port)
            self.service.hosts.append(host)
            for sandbox in self.service.sandboxes.values():
                sandbox.add_host(host)
        return host.address

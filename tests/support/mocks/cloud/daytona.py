"""Daytona's API (v0) and its proxy, after apps/api and apps/proxy of daytonaio/daytona 0.190.

Later versions are closed. From their SDK come the time to live and `create-connect`, and from the
errors that their users quote, the limits on network policies.
"""

import ipaddress
import re
import secrets
import signal
import uuid
from functools import partial
from typing import Any

from .daytona_toolbox import Toolbox
from .images import Image
from .service import Host, Sandbox, Service, Site, matches_domain, timestamp
from .shapes import parse
from .web import Headers, Refusal, Request, route

TOKEN_HEADER = "x-daytona-preview-token"
CHANGE_TAKES_S = 0.05
MOST_NETWORKS, MOST_DOMAINS = 10, 100
DOMAIN = re.compile(r"(\*\.)?([a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?\.)+[a-z]{2,}", re.IGNORECASE)
RESTRICTED = "Network access is restricted and cannot be overridden at the sandbox level."
SETTLED = {"creating": "started", "starting": "started", "stopping": "stopped"}
NETWORK = {"networkBlockAll": bool, "networkAllowList": str, "domainAllowList": str}
RESOURCES = {"cpu": int, "gpu": int, "memory": int, "disk": int}
INTERVALS = {"autoStopInterval": 15, "autoArchiveInterval": 7 * 24 * 60, "autoDeleteInterval": -1}
NEW_SANDBOX = NETWORK | RESOURCES | dict.fromkeys(INTERVALS, int) | {
    "name": str, "snapshot": str, "user": str, "env": {str: str}, "labels": {str: str},
    "public": bool, "target": str, "ttlMinutes": int, "autoPauseInterval": int,
}


def read_body(request: Request, shape: object) -> Any:
    """Express leaves a body of any other type unread."""
    is_json = request.content_type == "application/json" and request.body
    return parse(request, shape, None if is_json else b"{}")


def entries(text: str) -> list[str]:
    return [each.strip() for each in text.split(",") if each.strip()]


def check_network(settings: dict[str, Any]) -> None:
    networks, domains = settings.get("networkAllowList", ""), settings.get("domainAllowList", "")
    for entry in entries(networks):
        try:
            ipaddress.IPv4Network(entry if "/" in entry else "", strict=False)
        except ValueError:
            raise Refusal(400, f'Invalid network format: "{entry}"') from None
    for entry in entries(domains):
        if not DOMAIN.fullmatch(entry):
            raise Refusal(400, f'Invalid domain: "{entry}". Must be a valid domain name')
    if networks.count(",") >= MOST_NETWORKS:
        raise Refusal(400, f"Network allow list cannot contain more than {MOST_NETWORKS} networks")
    if len(entries(domains)) > MOST_DOMAINS:
        raise Refusal(400, f"Domain allow list cannot contain more than {MOST_DOMAINS} domains")
    if sum(map(bool, [networks.strip(), domains.strip(), settings.get("networkBlockAll")])) > 1:
        raise Refusal(400, f"{', '.join(NETWORK)} are mutually exclusive")


def parse_integer(text: str) -> int:
    if not re.fullmatch(r"-?\d+", text):
        raise Refusal(400, "Validation failed (numeric string is expected)")
    return int(text)


class DaytonaSandbox(Sandbox):
    def __init__(self, service: Service, image: Image, body: dict[str, Any]):
        super().__init__(service, str(uuid.uuid4()), image)
        self.name: str = body.get("name", self.id)
        self.labels: dict[str, str] = body.get("labels", {})
        self.is_public: bool = body.get("public", False)
        self.target: str = body.get("target", "us")
        self.variables = {"DAYTONA_SANDBOX_ID": self.id} | body.get("env", {})
        self.network = {name: body.get(name, kind()) for name, kind in NETWORK.items()}
        self.minutes = {name: body.get(name, default) for name, default in INTERVALS.items()}
        self.live_for(body.get("ttlMinutes", 0))
        self.token = secrets.token_hex(16)
        self.enter("creating")
        self.toolbox = Toolbox(self)

    # --- Its life ---

    def enter(self, state: str) -> None:
        self.state, self.is_running = state, state == "started"
        self.last_active = self.service.now()

    def live_for(self, minutes: int) -> None:
        self.end = self.service.now() + 60 * minutes if minutes else None

    def deadlines(self) -> tuple[float | None, float | None]:
        """When it will be stopped and when deleted, if nothing happens meanwhile."""
        stop, delete = self.minutes["autoStopInterval"], self.minutes["autoDeleteInterval"]
        stops = self.last_active + 60 * stop if stop else None
        if self.state in ("stopping", "stopped"):
            stops = self.last_active
        ends = [self.end, stops + 60 * delete if stops and delete >= 0 else None]
        return stops, min(filter(None, ends), default=None)

    def keep_time(self, now: float) -> None:
        """An open request is activity, but a running process is not."""
        if self.state in SETTLED and now > self.last_active + CHANGE_TAKES_S:
            self.state, self.is_running = SETTLED[self.state], SETTLED[self.state] == "started"
        if self.is_running and self.open_requests():
            self.last_active = now
        stops, ends = self.deadlines()
        if ends and now >= ends:
            self.delete()
        elif self.is_running and stops and now >= stops:
            self.halt()
            self.state, self.last_active = "stopped", stops

    def halt(self) -> None:
        self.enter("stopping")
        self.drop_requests()
        self.machine.signal_all(signal.SIGKILL)
        self.toolbox = Toolbox(self)

    def check_settled(self) -> None:
        if self.state in SETTLED:
            raise Refusal(409, "Sandbox state change in progress")

    # --- Its network ---

    @property
    def allowed(self) -> list[str] | None:
        """None for all. On a low tier the account's own policy holds, whatever was asked."""
        if not self.service.can_limit_network:
            return None
        if self.network["networkBlockAll"]:
            return []
        lists = self.network["domainAllowList"], self.network["networkAllowList"]
        return entries(",".join(lists)) or None

    def admits(self, host: Host) -> bool:
        address = ipaddress.ip_address(host.address)
        return self.allowed is None or any(
            address in ipaddress.ip_network(each, strict=False) if "/" in each
            else matches_domain(host.name, each) for each in self.allowed)

    def describe(self) -> dict[str, object]:
        ends = self.deadlines()[1]
        return {"name": self.name, "state": self.state, "running": self.is_running,
                "labels": self.labels, "public": self.is_public, "target": self.target,
                "ttl": ends and round(ends - self.service.now()),
                "network": {"open": self.allowed is None, "hosts": self.allowed or [],
                            "policy": self.network}}

    def summary(self) -> dict[str, object]:
        return {
            "id": self.id, "organizationId": "testers", "name": self.name, "user": "daytona",
            "snapshot": self.machine.image.name, "env": self.variables, "labels": self.labels,
            "public": self.is_public, "target": self.target, "cpu": 1, "gpu": 0, "memory": 1,
            "disk": 3, "state": self.state, "desiredState": SETTLED.get(self.state, self.state),
            "createdAt": timestamp(self.created), "lastActivityAt": timestamp(self.last_active),
            "toolboxProxyUrl": f"{self.service.urls['proxy']}/toolbox", **self.minutes,
            **{name: value for name, value in self.network.items() if value != ""},
            **({"autoDestroyAt": timestamp(self.end)} if self.end else {})}

    # --- Requests ---

    def get(self, request: Request) -> None:
        request.answer(200, self.summary())

    def destroy(self, request: Request) -> None:
        self.check_settled()
        self.delete()
        request.answer(200, self.summary() | {"state": "destroying", "desiredState": "destroyed"})

    def start(self, request: Request) -> None:
        self.check_settled()
        if not self.is_running:
            self.token = secrets.token_hex(16)
            self.enter("starting")
        self.get(request)

    def stop(self, request: Request) -> None:
        self.check_settled()
        if not self.is_running:
            raise Refusal(400, "Sandbox is not in a stoppable state")
        self.halt()
        self.keep_time(self.service.now())
        self.get(request)

    def pause(self, request: Request) -> None:
        raise Refusal(422, "Pausing is not supported for this sandbox")

    def note_activity(self, request: Request) -> None:
        self.last_active = self.service.now()
        request.answer(201)

    def set_interval(self, name: str, request: Request, text: str) -> None:
        if (minutes := parse_integer(text)) < 0 and name != "autoDeleteInterval":
            raise Refusal(400, f"{name} must be non-negative")
        if name == "ttlMinutes":
            self.live_for(minutes)
        else:
            self.minutes[name] = minutes
        request.answer(201, self.summary())

    def set_network(self, request: Request) -> None:
        """What the request leaves out stays, but for the addresses."""
        settings = read_body(request, NETWORK)
        if not self.service.can_limit_network:
            raise Refusal(400, RESTRICTED)
        if not settings:
            raise Refusal(400, f"At least one of {', '.join(NETWORK)} must be provided")
        check_network(settings)
        if not self.is_running:
            raise Refusal(400, "sandbox does not have an IP address")
        if "networkBlockAll" in settings:
            self.network["networkAllowList"] = ""
        self.network |= settings
        if entries(settings.get("networkAllowList", "")):
            self.network["networkBlockAll"] = False
        self.get(request)

    def preview_url(self, request: Request, port: str) -> None:
        if not 0 < parse_integer(port) < 65536:
            raise Refusal(400, "Invalid port")
        url = self.service.urls["proxy"].replace("127.0.0.1", f"{port}-{self.id}.proxy.localhost")
        request.answer(200, {"sandboxId": self.id, "url": url, "token": self.token})

    def serve_api(self, request: Request, path: str) -> None:
        route(request, {
            "GET /": self.get,
            "DELETE /": self.destroy,
            "POST /start": self.start,
            "POST /stop": self.stop,
            "POST /pause": self.pause,
            "POST /last-activity": self.note_activity,
            "POST /ttl/*": partial(self.set_interval, "ttlMinutes"),
            "POST /autostop/*": partial(self.set_interval, "autoStopInterval"),
            "POST /autoarchive/*": partial(self.set_interval, "autoArchiveInterval"),
            "POST /autodelete/*": partial(self.set_interval, "autoDeleteInterval"),
            "POST /network-settings": self.set_network,
            "GET /ports/*/preview-url": self.preview_url,
            "GET /toolbox-proxy-url":
                lambda _: request.answer(200, {"url": self.summary()["toolboxProxyUrl"]}),
        }, path=path)


class Daytona(Service):
    KEY = "dtn_" + "0d" * 32
    IMAGES = ["daytona-small", "daytona-medium", "daytona-large"]
    USER = "daytona"
    sandboxes: dict[str, DaytonaSandbox]

    def sites(self) -> dict[str, Site]:
        return {"api": Site(self.serve_api, self.refuse),
                "proxy": Site(self.serve_proxy, self.refuse)}

    def environment(self) -> dict[str, str]:
        return {"DAYTONA_API_KEY": self.KEY, "DAYTONA_API_URL": f"{self.urls['api']}/api"}

    def retry_headers(self, request: Request, seconds: str) -> Headers:
        is_creation = (request.method, request.path) == ("POST", "/api/sandbox")
        return {f"Retry-After-{'sandbox-create' if is_creation else 'authenticated'}": seconds}

    def refuse(self, request: Request, refusal: Refusal, headers: Headers) -> None:
        error = {"statusCode": refusal.status, "message": refusal.message, "path": request.path}
        request.answer(refusal.status, error, headers)

    def has_key(self, request: Request) -> bool:
        return request.header("authorization") == f"Bearer {self.KEY}"

    def serve_api(self, request: Request) -> None:
        if not self.has_key(request):
            raise Refusal(401, "Invalid credentials")
        _ = request.body
        with self.lock:
            self.keep_time()
            if inside := re.fullmatch(r"/api/sandbox/([^/]+)(/.*)?", request.path):
                self.find(inside[1], inside[2] == "/last-activity").serve_api(
                    request, inside[2] or "/")
            else:
                route(request, {"POST /api/sandbox": self.create, "GET /api/sandbox": self.list})

    def find(self, name: str, needs_id: bool) -> DaytonaSandbox:
        for sandbox in self.sandboxes.values():
            if name == sandbox.id or (name == sandbox.name and not needs_id):
                return sandbox
        raise Refusal(404, f"Sandbox with ID or name {name} not found")

    def create(self, request: Request) -> None:
        body = read_body(request, NEW_SANDBOX)
        check_network(body)
        takes_policy = self.can_limit_network or self.ignores_first_policy
        if any(map(body.get, NETWORK)) and not takes_policy:
            raise Refusal(400, RESTRICTED)
        if any(map(body.get, RESOURCES)):
            raise Refusal(400, "Cannot specify Sandbox resources when using a snapshot")
        if min(body.get("autoStopInterval", 0), body.get("ttlMinutes", 0)) < 0:
            raise Refusal(400, "Intervals must be non-negative")
        if body.get("target", "us") not in ("us", "eu"):
            raise Refusal(404, "Region not found")
        if not (image := self.find_image(body.get("snapshot") or self.IMAGES[0])):
            raise Refusal(400, f"Snapshot {body['snapshot']} not found. "
                               "Did you add it through the Daytona Dashboard?")
        if any(each.name == body.get("name") for each in self.sandboxes.values()):
            raise Refusal(409, f"Sandbox with name {body['name']} already exists")
        sandbox = DaytonaSandbox(self, image, body)
        self.add(sandbox)
        sandbox.get(request)

    def list(self, request: Request) -> None:
        labels = parse(request, {str: str}, request.parameter("labels", "{}").encode())
        found = [each.summary() for each in self.sandboxes.values()
                 if each.labels.items() >= labels.items()
                 and each.name.startswith(request.parameter("name"))]
        request.answer(200, {"items": found, "nextCursor": None})

    def serve_proxy(self, request: Request) -> None:
        if preview := re.match(r"(\d{1,5})-([^.]+)\.", request.header("host")):
            return self.serve_preview(request, preview[2], int(preview[1]))
        if not (inside := re.fullmatch(r"/toolbox/([^/]+)(/.*)", request.path)):
            raise Refusal(404, "not found")
        sandbox = self.sandboxes.get(inside[1])
        # The key is checked against the sandbox, so one that is gone looks like a wrong key.
        if not sandbox or not (self.has_key(request) or has_token(request, sandbox)):
            raise Refusal(401, "authentication failed: Bearer token is invalid")
        self.lead_in(request, sandbox)
        sandbox.toolbox.serve(request, inside[2])

    def serve_preview(self, request: Request, identifier: str, port: int) -> None:
        is_browser = "Mozilla/" in request.header("user-agent") and not request.header("upgrade")
        if is_browser and request.header("x-daytona-skip-preview-warning") != "true":
            return request.answer(200, b"Preview URL Warning", {"Content-Type": "text/html"})
        sandbox = self.sandboxes.get(identifier)
        if not sandbox or not (sandbox.is_public or self.has_key(request)
                               or has_token(request, sandbox)):
            return request.answer(307, headers={"Location": f"{self.urls['api']}/login"})
        self.lead_in(request, sandbox)
        try:
            server = sandbox.machine.connect(port)
        except (ConnectionRefusedError, OverflowError):
            raise Refusal(502, "proxy error: connection refused") from None
        # A public sandbox's proxy does not look at the credentials, and so leaves them in.
        credential = "authorization" if self.has_key(request) else TOKEN_HEADER
        request.forward(server, without=[] if sandbox.is_public else [credential])

    def lead_in(self, request: Request, sandbox: DaytonaSandbox) -> None:
        with self.lock:
            sandbox.keep_time(self.now())
            if not sandbox.is_running:
                raise Refusal(400, "no IP address found. Is the Sandbox started?")
            request.owner, sandbox.last_active = sandbox, self.now()


def has_token(request: Request, sandbox: DaytonaSandbox) -> bool:
    return sandbox.token in (request.header(TOKEN_HEADER),
                             request.parameter("DAYTONA_SANDBOX_AUTH_KEY"))

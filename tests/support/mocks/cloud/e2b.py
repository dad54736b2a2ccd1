"""E2B's API and the proxy before its sandboxes, after packages/api of e2b-dev/infra."""

import ipaddress
import re
import secrets
import signal
from typing import Any
from urllib.parse import unquote_plus

from .envd import ENVD_PORT, ENVD_VERSION, Envd
from .images import Image
from .service import Host, Sandbox, Service, Site, matches_domain, timestamp
from .shapes import parse
from .web import Headers, Refusal, Request, route

DOMAIN = "e2b.test"
EVERYWHERE = "0.0.0.0/0"
LONGEST_LIFE = 3600  # on the Hobby plan, from each start
TRAFFIC_HEADER = "e2b-traffic-access-token"
EGRESS = {"allowOut": [str], "denyOut": [str]}
NEW_SANDBOX = {
    "templateID!": str, "timeout": int, "autoPause": bool, "autoPauseMemory": bool,
    "autoResume": {"enabled!": bool}, "allow_internet_access": bool, "metadata": {str: str},
    "envVars": {str: str}, "network": EGRESS | {"allowPublicTraffic": bool, "maskRequestHost": str},
}


def as_network(text: str) -> ipaddress.IPv4Network | ipaddress.IPv6Network | None:
    try:
        return ipaddress.ip_network(text, strict=False)
    except ValueError:
        return None


def check_egress(rules: dict[str, Any], allows_internet: bool) -> dict[str, list[str]]:
    allowed, denied = rules.get("allowOut", []), rules.get("denyOut", [])
    for entry in [*denied, *filter(as_network, allowed)]:
        network = as_network(entry)
        if not network or (network.network_address.is_unspecified and entry != EVERYWHERE):
            what = "denied CIDR" if entry in denied else "allowed address"
            raise Refusal(400, f"invalid {what} {entry}")
    if not all(map(as_network, allowed)) and EVERYWHERE not in denied:
        raise Refusal(400, "allowed domains need ALL_TRAFFIC among the denied addresses")
    return {"allowOut": allowed, "denyOut": denied if allows_internet else [EVERYWHERE]}


def check_timeout(body: dict[str, Any]) -> int:
    timeout = body.get("timeout", 300)
    if timeout <= 0:
        raise Refusal(400, "Timeout must be greater than 0")
    if timeout > LONGEST_LIFE:
        raise Refusal(400, f"Timeout cannot be greater than {LONGEST_LIFE // 3600} hours")
    return timeout


def read_body(request: Request, shape: object) -> Any:
    if request.content_type != "application/json":
        raise Refusal(400, f'header Content-Type has unexpected value "{request.content_type}"')
    return parse(request, shape)


class E2BSandbox(Sandbox):
    def __init__(self, service: Service, image: Image, body: dict[str, Any]):
        network, timeout = body.get("network", {}), check_timeout(body)
        self.egress = check_egress(network, body.get("allow_internet_access", True))
        super().__init__(service, f"i{secrets.token_hex(10)}", image)
        self.variables = {"E2B_SANDBOX": "true", "E2B_SANDBOX_ID": self.id}
        self.variables |= body.get("envVars", {})
        self.metadata: dict[str, str] = body.get("metadata", {})
        self.pauses_at_end: bool = body.get("autoPause", False)
        self.is_public: bool = network.get("allowPublicTraffic", True)
        self.host_mask: str = network.get("maskRequestHost", "")
        self.traffic_token = None if self.is_public else secrets.token_hex(32)
        self.started, self.end = self.created, self.created + timeout
        self.envd = Envd(self)

    @property
    def state(self) -> str:
        return "running" if self.is_running else "paused"

    def describe(self) -> dict[str, object]:
        names = [each for each in self.metadata.values() if each.startswith("gym-")]
        is_deleted_at_end = self.is_running and not self.pauses_at_end
        return {"name": names[0] if names else self.id, "state": self.state,
                "running": self.is_running, "labels": self.metadata, "public": self.is_public,
                "ttl": round(self.end - self.service.now()) if is_deleted_at_end else None,
                "network": {"open": EVERYWHERE not in self.egress["denyOut"],
                            "hosts": self.egress["allowOut"], "policy": self.egress}}

    def admits(self, host: Host) -> bool:
        def lists_address(entries: list[str]) -> bool:
            networks = filter(None, map(as_network, entries))
            return any(ipaddress.ip_address(host.address) in each for each in networks)

        allowed = self.egress["allowOut"]
        # The firewall learns a name only from HTTP's Host and from TLS's server name.
        if host.port in (80, 443) and any(matches_domain(host.name, each) for each in allowed):
            return True
        return lists_address(allowed) or not lists_address(self.egress["denyOut"])

    def keep_time(self, now: float) -> None:
        if self.is_running and now >= self.end:
            self.pause() if self.pauses_at_end else self.delete()

    def live_for(self, seconds: int) -> None:
        self.end = min(self.service.now() + seconds, self.started + LONGEST_LIFE)

    def pause(self) -> None:
        self.is_running = False
        self.machine.signal_all(signal.SIGSTOP)
        self.drop_requests()

    def resume(self) -> None:
        self.machine.signal_all(signal.SIGCONT)
        self.is_running, self.started, self.end = True, self.service.now(), 0

    def summary(self) -> dict[str, object]:
        return {"sandboxID": self.id, "templateID": f"id-of-{self.machine.image.name}",
                "alias": self.machine.image.name, "clientID": "6532622b",
                "envdVersion": ENVD_VERSION}

    def access(self) -> dict[str, object]:
        return self.summary() | {"domain": DOMAIN, "envdAccessToken": self.envd.token,
                                 "trafficAccessToken": self.traffic_token}

    def listing(self) -> dict[str, object]:
        return self.summary() | {
            "startedAt": timestamp(self.started), "endAt": timestamp(self.end), "cpuCount": 2,
            "memoryMB": 512, "diskSizeMB": 10240, "metadata": self.metadata, "state": self.state}


class E2B(Service):
    KEY = "e2b_" + "0d" * 20
    IMAGES = ["base"]
    USER = "user"
    sandboxes: dict[str, E2BSandbox]

    def sites(self) -> dict[str, Site]:
        return {"api": Site(self.serve_api, self.refuse),
                "sandbox": Site(self.serve_sandbox, self.refuse)}

    def environment(self) -> dict[str, str]:
        return {"E2B_API_KEY": self.KEY, "E2B_API_URL": self.urls["api"],
                "E2B_SANDBOX_URL": self.urls["sandbox"]}

    def refuse(self, request: Request, refusal: Refusal, headers: Headers) -> None:
        error = {"code": refusal.status, "message": refusal.message}
        request.answer(refusal.status, error, headers)

    def serve_api(self, request: Request) -> None:
        if request.header("x-api-key") != self.KEY:
            raise Refusal(401, "Invalid API key" if request.header("x-api-key")
                          else "authorization header is missing")
        _ = request.body
        with self.lock:
            route(request, {
                "POST /v2/sandboxes": self.create,
                "GET /v2/sandboxes": self.list,
                "GET /sandboxes/*": self.get,
                "DELETE /sandboxes/*": self.kill,
                "POST /sandboxes/*/timeout": self.set_timeout,
                "POST /sandboxes/*/pause": self.pause,
                "POST /sandboxes/*/connect": self.connect,
                "POST /v2/sandboxes/*/connect": self.connect,
                "PUT /sandboxes/*/network": self.set_network,
            })

    def find(self, identifier: str, must_run: bool = False) -> E2BSandbox:
        if not re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)?", identifier):
            raise Refusal(400, "Invalid sandbox ID")
        sandbox = self.sandboxes.get(identifier.partition("-")[0])
        if not sandbox or (must_run and not sandbox.is_running):
            raise Refusal(404, f'Sandbox "{identifier}" doesn\'t exist or you don\'t have access')
        return sandbox

    def create(self, request: Request) -> None:
        """As on an account for which Idempotency-Key is not enabled: a repeat makes another."""
        body = read_body(request, NEW_SANDBOX)
        image = self.find_image(body["templateID"].removeprefix("id-of-"))
        if not image:
            raise Refusal(404, f"template '{body['templateID']}' not found")
        sandbox = E2BSandbox(self, image, body)
        self.add(sandbox)
        request.answer(201, sandbox.access())

    def list(self, request: Request) -> None:
        query = unquote_plus(request.parameter("metadata"))
        pairs = [tuple(map(unquote_plus, each.split("="))) for each in query.split("&") if query]
        states = set(request.parameter("state", "running,paused").split(","))
        if any(len(pair) != 2 for pair in pairs):
            raise Refusal(400, "error parsing metadata: invalid key value pair in query")
        if states - {"running", "paused"}:
            raise Refusal(400, 'parameter "state" has a value that is not allowed')
        request.answer(200, [each.listing() for each in reversed(self.sandboxes.values())
                             if each.state in states and each.metadata.items() >= set(pairs)])

    def get(self, request: Request, identifier: str) -> None:
        sandbox = self.find(identifier)
        request.answer(200, sandbox.listing() | {
            "domain": DOMAIN, "envdAccessToken": sandbox.envd.token,
            "network": sandbox.egress | {"allowPublicTraffic": sandbox.is_public},
            "lifecycle": {"autoResume": False,
                          "onTimeout": "pause" if sandbox.pauses_at_end else "kill"}})

    def kill(self, request: Request, identifier: str) -> None:
        self.find(identifier).delete()
        request.answer(204)

    def set_timeout(self, request: Request, identifier: str) -> None:
        timeout = read_body(request, {"timeout!": int})["timeout"]
        self.find(identifier, must_run=True).live_for(timeout)
        request.answer(204)

    def pause(self, request: Request, identifier: str) -> None:
        keeps_memory = not request.body or read_body(request, {"memory": bool}).get("memory", True)
        sandbox = self.find(identifier)
        if not sandbox.is_running:
            raise Refusal(409, f"Error pausing sandbox - sandbox '{identifier}' is already paused")
        sandbox.pause()
        if not keeps_memory:
            sandbox.machine.signal_all(signal.SIGKILL)
        request.answer(204)

    def connect(self, request: Request, identifier: str) -> None:
        field = "timeout" if request.path.startswith("/v2/") else "timeout!"
        timeout = check_timeout(read_body(request, {field: int}))
        sandbox = self.find(identifier)
        status = 200 if sandbox.is_running else 201
        if not sandbox.is_running:
            sandbox.resume()
        if self.now() + timeout > sandbox.end:
            sandbox.live_for(timeout)
        request.answer(status, sandbox.access())

    def set_network(self, request: Request, identifier: str) -> None:
        """What the request leaves out is cleared."""
        body = read_body(request, EGRESS | {"allow_internet_access": bool})
        egress = check_egress(body, body.get("allow_internet_access", True))
        self.find(identifier, must_run=True).egress = egress
        request.answer(204)

    def serve_sandbox(self, request: Request) -> None:
        identifier, port = find_target(request)
        sandbox = self.sandboxes.get(identifier)
        if not sandbox or not sandbox.is_running:
            raise Refusal(502, "The sandbox was not found")
        request.owner = sandbox
        if port == ENVD_PORT:
            return sandbox.envd.serve(request)
        if sandbox.traffic_token and request.header(TRAFFIC_HEADER) != sandbox.traffic_token:
            raise Refusal(403, "Sandbox is secured with traffic access token. "
                               f"Token header '{TRAFFIC_HEADER}' is missing or invalid")
        try:
            server = sandbox.machine.connect(port)
        except ConnectionRefusedError:
            raise Refusal(502, "The sandbox is running but port is not open") from None
        if sandbox.host_mask:
            request.headers |= {"x-forwarded-host": request.header("host"),
                                "host": sandbox.host_mask.replace("${PORT}", str(port))}
        request.forward(server)


def find_target(request: Request) -> tuple[str, int]:
    """The headers count only where the host cannot name a sandbox."""
    host = request.header("host").partition(":")[0]
    identifier, port = request.header("e2b-sandbox-id"), request.header("e2b-sandbox-port")
    is_shared = host == "localhost" or host.startswith("sandbox.") or as_network(host)
    if is_shared and (identifier or port):
        if not identifier or not port:
            raise Refusal(400, "missing header")
    elif match := re.match(r"([^-.]*)-([^-.]*)[^.]*\.", host):
        port, identifier = match.groups()
    else:
        raise Refusal(400, "Invalid host")
    if not port.isdigit() or int(port) > 65535:
        raise Refusal(400, "Invalid sandbox port")
    return identifier, int(port)

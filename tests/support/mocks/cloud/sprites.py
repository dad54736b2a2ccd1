"""Fly Sprites' API, after its manual and its SDKs. The server's source is not public."""

import errno
import json
import re
import signal
import socket
import uuid
from typing import Any

from .images import Image
from .service import Host, Sandbox, Service, Site, matches_domain, timestamp
from .shapes import parse
from .sprites_exec import Sessions
from .web import Headers, Refusal, Request, route
from .websocket import BINARY, TEXT, WebSocket
from .wire import copy, in_background, receive, shut

WARM_AFTER_S = 30
COLD_AFTER_S = 600  # The manual gives no figure.
LONGEST_URL = 40_000
NEW_SPRITE = {
    "name!": str, "runtime": str, "labels": [str], "environment": {str: str},
    "wait_for_capacity": bool, "url_settings": {"auth": str, "private_access": str},
    "config": {"ram_mb": int, "cpus": int, "region": str, "storage_gb": int},
}


def read_body(request: Request, shape: object) -> Any:
    if request.content_type != "application/json":
        raise Refusal(400, "the body must be application/json")
    return parse(request, shape)


class Sprite(Sandbox):
    def __init__(self, service: Service, image: Image, body: dict[str, Any]):
        super().__init__(service, f"sprite-{uuid.uuid4()}", image)
        self.name: str = body["name"]
        self.labels: list[str] = body.get("labels", [])
        self.url_auth: str = body.get("url_settings", {}).get("auth", "sprite")
        self.variables = body.get("environment", {})
        self.rules: list[dict[str, str]] = []
        self.state, self.last_active = "running", self.created
        self.sessions = Sessions(self)

    def describe(self) -> dict[str, object]:
        allowed = [each["domain"] for each in self.rules if each.get("action") == "allow"]
        return {"name": self.name, "state": self.state, "running": self.is_running,
                "labels": self.labels, "public": self.url_auth == "public", "ttl": None,
                "network": {"open": not self.rules or "*" in allowed,
                            "hosts": [each for each in allowed if each != "*"],
                            "policy": {"rules": self.rules}}}

    def admits(self, host: Host) -> bool:
        """The most specific rule wins, and no rules at all are no limit."""
        rules = [each for each in self.rules if matches_domain(host.name, each.get("domain", ""))]
        best = max(rules, key=lambda each: ("*" not in each["domain"], len(each["domain"])),
                   default={})
        return not self.rules or best.get("action") == "allow"

    def keep_time(self, now: float) -> None:
        self.sessions.keep_time(now)
        if self.sessions.running or self.open_requests():
            self.last_active = now
        if self.state == "running" and now > self.last_active + WARM_AFTER_S:
            self.state, self.is_running = "warm", False
            self.machine.signal_all(signal.SIGSTOP)
        if self.state == "warm" and now > self.last_active + COLD_AFTER_S:
            self.state = "cold"
            self.machine.signal_all(signal.SIGKILL)

    def wake(self) -> None:
        if self.state == "warm":
            self.machine.signal_all(signal.SIGCONT)
        self.state, self.is_running, self.last_active = "running", True, self.service.now()

    def summary(self) -> dict[str, object]:
        return {"id": self.id, "name": self.name, "organization": "testers", "status": self.state,
                "url": f"https://{self.name}.sprites.test", "url_settings": {"auth": self.url_auth},
                "labels": self.labels, "created_at": timestamp(self.created),
                "updated_at": timestamp(self.last_active)}

    def get_policy(self, request: Request) -> None:
        request.answer(200, {"rules": self.rules})

    def set_policy(self, request: Request) -> None:
        rules = read_body(request, {"rules!": [{"domain": str, "action": str, "include": str}]})
        for rule in rules["rules"]:
            is_domain = re.fullmatch(r"\*|(\*\.)?[\w-]+(\.[\w-]+)*", rule.get("domain", ""))
            if rule != {"include": "defaults"} and not (
                    is_domain and rule.get("action") in ("allow", "deny")):
                raise Refusal(400, f"invalid rule: {json.dumps(rule)}")
        self.rules = rules["rules"]
        request.answer(204)

    def proxy(self, request: Request) -> None:
        client = WebSocket(request)
        messages = client.messages()
        try:
            server = self.connect_for(request, *next(messages, (BINARY, b"")))
        except (Refusal, OSError, OverflowError) as error:
            client.send_json({"status": "error", "error": str(error)})
            return client.close()
        client.send_json({"status": "connected", "target": "%s:%d" % server.getpeername()})
        in_background(lambda: (copy(lambda: receive(server), client.send), client.close()))
        try:
            for _, data in messages:
                server.sendall(data)
        finally:
            shut(server)

    def connect_for(self, request: Request, kind: int, text: bytes) -> socket.socket:
        target = parse(request, {"host!": str, "port!": int}, text)
        if kind != TEXT or target["host"] not in ("localhost", "127.0.0.1"):
            raise OSError(errno.EHOSTUNREACH, "no route to host")
        return self.machine.connect(target["port"])


class Sprites(Service):
    KEY = "testers/1/0d0d0d0d/0d0d0d0d0d0d0d0d"
    IMAGES = ["default", "dev"]
    USER = "sprite"
    sandboxes: dict[str, Sprite]

    def sites(self) -> dict[str, Site]:
        return {"api": Site(self.serve, self.refuse)}

    def environment(self) -> dict[str, str]:
        return {"SPRITES_TOKEN": self.KEY, "SPRITES_API_URL": self.urls["api"]}

    def refuse(self, request: Request, refusal: Refusal, headers: Headers) -> None:
        error: dict[str, object] = {"error": refusal.message}
        if refusal.status == 429:
            error = {"error": "sprite_creation_rate_limited", "message": refusal.message,
                     "retry_after_seconds": int(headers["Retry-After"])}
        request.answer(refusal.status, error, headers)

    def serve(self, request: Request) -> None:
        if request.header("authorization") != f"Bearer {self.KEY}":
            raise Refusal(401, "authentication failed")
        if len(request.target) > LONGEST_URL:
            raise Refusal(414, "URI too long")
        _ = request.body
        with self.lock:
            if not (inside := re.fullmatch(r"/v1/sprites/([^/]+)(/.+)", request.path)):
                return route(request, {
                    "POST /v1/sprites": self.create, "GET /v1/sprites": self.list,
                    "GET /v1/sprites/*": self.get, "DELETE /v1/sprites/*": self.destroy})
            sprite = request.owner = self.find(inside[1])
            sprite.wake()
        route(request, {
            "GET /policy/network": sprite.get_policy,
            "POST /policy/network": sprite.set_policy,
            "GET /proxy": sprite.proxy,
            "GET /exec": sprite.sessions.start_or_list,
            "GET /exec/*": sprite.sessions.attach,
            "POST /exec/*/kill": sprite.sessions.kill,
        }, path=inside[2])

    def find(self, name: str) -> Sprite:
        for sprite in self.sandboxes.values():
            if sprite.name == name:
                return sprite
        raise Refusal(404, "sprite not found")

    def create(self, request: Request) -> None:
        body = read_body(request, NEW_SPRITE)
        if not re.fullmatch(r"[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?", body["name"]):
            raise Refusal(400, "invalid sprite name")
        if body.get("url_settings", {}).get("auth", "sprite") not in ("sprite", "public"):
            raise Refusal(400, "invalid url_settings.auth")
        if any(each.name == body["name"] for each in self.sandboxes.values()):
            raise Refusal(400, "a sprite with this name already exists")
        if not (image := self.find_image(body.get("runtime", "default"))):
            raise Refusal(400, f"invalid runtime: {body['runtime']}")
        sprite = Sprite(self, image, body)
        self.add(sprite)
        request.answer(201, sprite.summary())

    def list(self, request: Request) -> None:
        found = [each.summary() for each in self.sandboxes.values()
                 if each.name.startswith(request.parameter("prefix"))]
        request.answer(200, {"sprites": found, "has_more": False, "next_continuation_token": None})

    def get(self, request: Request, name: str) -> None:
        request.answer(200, self.find(name).summary())

    def destroy(self, request: Request, name: str) -> None:
        self.find(name).delete()
        request.answer(204)

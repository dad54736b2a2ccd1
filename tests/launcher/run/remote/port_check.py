"""Both ends of a port, for clouds.bats.

port_check.py serve        echoes bodies on port 8000, and all bytes after an upgrade
port_check.py PORT FILE    checks that through PORT, and prints "ok"
"""

import http.client
import http.server
import socket
import sys
from pathlib import Path


class Echo(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self) -> None:
        body = self.path.encode() + self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def do_GET(self) -> None:
        self.send_response(101 if self.headers["Upgrade"] == "websocket" else 400)
        self.send_header("Connection", "Upgrade")
        self.send_header("Upgrade", "websocket")
        self.end_headers()
        self.wfile.write(self.rfile.read(4))
        self.close_connection = True

    def log_message(self, *_: object) -> None:
        pass


def check(port: int, data: bytes) -> None:
    client = http.client.HTTPConnection("127.0.0.1", port)
    # The cloud wants its token in each request, and the client's own must not take its place.
    headers = {"E2b-Sandbox-Port": "1", "X-Daytona-Preview-Token": "the client's"}
    for path, body in ("/a?b=%20", data), ("/", b""), ("/c", b"GET / HTTP/1.1\r\n\r\n"):
        client.request("POST", path, body, headers)
        answer = client.getresponse()
        assert (answer.status, answer.read()) == (200, path.encode() + body), answer.status
    client.close()

    with socket.create_connection(("127.0.0.1", port)) as raw, raw.makefile("rb") as reader:
        raw.sendall(b"GET / HTTP/1.1\r\nHost: localhost\r\n"
                    b"Connection: Upgrade\r\nUpgrade: websocket\r\n\r\n")
        assert b" 101 " in reader.readline()
        while reader.readline().strip():
            pass
        raw.sendall(b"\0\1\xff\n")
        assert reader.read() == b"\0\1\xff\n"
    print("ok")


if sys.argv[1] == "serve":
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 8000), Echo)
    print("ready", flush=True)
    server.serve_forever()
else:
    check(int(sys.argv[1]), Path(sys.argv[2]).read_bytes())

"""Lets a mock of an API stand for its real host, with no name lookup and no port of its own.

The mock listens on the loopback and plays the user's own proxy: it agrees to each CONNECT, and then
speaks TLS as that host, with a certificate from DIR/ca.pem. A host that starts with "untrusted"
gets one from another authority, and one that starts with "misnamed" gets another host's. A client
that connects directly may speak TLS to "localhost", or plain HTTP.

Nothing here connects anywhere.
"""

import functools
import http.server
import ipaddress
import socket
import ssl
import subprocess
import threading
from pathlib import Path

TLS_HANDSHAKE = b"\x16"


class Server(http.server.ThreadingHTTPServer):
    """Writes its port to DIR/port once it listens."""

    request_queue_size = 128

    def __init__(self, folder, handler):
        super().__init__(("127.0.0.1", 0), handler)
        self.folder = Path(folder)
        self.lock = threading.Lock()
        self.make_certificate("ca")
        (self.folder / "port.new").write_text(str(self.server_port))
        (self.folder / "port.new").rename(self.folder / "port")

    def make_certificate(self, name, *options):
        path = self.folder / name
        subprocess.run(
            ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
             "-nodes", "-subj", f"/CN={name[:60]}", "-keyout", f"{path}.key", "-out", f"{path}.pem",
             *options], check=True, capture_output=True)

    @functools.cache
    def context_for(self, host):
        name = "other.test" if host.startswith("misnamed") else host
        try:
            names = f"IP:{ipaddress.ip_address(name)}"
        except ValueError:
            names = f"DNS:{name},IP:127.0.0.1"
        options = ["-addext", f"subjectAltName={names}", "-addext", "basicConstraints=CA:FALSE"]
        if not host.startswith("untrusted"):
            options += ["-CA", self.folder / "ca.pem", "-CAkey", self.folder / "ca.key"]
        self.make_certificate(host, *options)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.folder / f"{host}.pem", self.folder / f"{host}.key")
        return context

    def handle_error(self, request, client_address):
        """Clients hang up, and refuse certificates, as tests want them to."""


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def setup(self):
        super().setup()
        if self.connection.recv(1, socket.MSG_PEEK) == TLS_HANDSHAKE:
            self.start_tls("localhost")

    def start_tls(self, host):
        with self.server.lock:
            context = self.server.context_for(host)
        self.request = context.wrap_socket(self.connection, server_side=True)
        super().setup()

    def do_CONNECT(self):
        self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
        self.start_tls(self.path.rpartition(":")[0])
        self.close_connection = False

    def read_body(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        while "Transfer-Encoding" in self.headers:
            chunk = self.rfile.read(int(self.rfile.readline(), 16) + 2)[:-2]
            if not chunk:
                break
            body += chunk
        return body

    def answer(self, status, body=b"", headers=()):
        self.send_response(status)
        for name, value in [*headers, ("Content-Length", len(body))]:
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def begin_stream(self, content_type="text/event-stream"):
        self.send_response(200)
        self.send_header("Content-Type", content_type)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()

    def send_chunk(self, data):
        """An empty one ends the stream."""
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

    def log_message(self, *_):
        pass

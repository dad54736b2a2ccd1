#!/usr/bin/env python3
"""An API that takes tokens, for the tests of the key proxy: token_server.py DIR

It stands for any host (see tls_front.py), and appends each request to DIR/log as a line of JSON.

  /echo       quotes the request's headers, in its own and in a gzipped body
  /split      quotes the Authorization header a byte at a time
  /stream     sends "first", and "second" once /go has been asked for
  /stall      never answers, and creates DIR/given-up when the client goes
  /cut        breaks off in the middle of its answer
  /redirect   sends the client to another host
  /status/N   answers with that status
  otherwise   answers {"ok": true}
"""

import gzip
import hashlib
import json
import sys
import threading
from urllib.parse import urlsplit

import tls_front

go = threading.Event()


class Handler(tls_front.Handler):
    def serve(self):
        body = self.read_body()
        path = urlsplit(self.path).path
        entry = {"method": self.command, "path": self.path, "client": self.client_address[1],
                 "headers": {name.lower(): value for name, value in self.headers.items()},
                 "sha256": hashlib.sha256(body).hexdigest()}
        with self.server.lock, open(self.server.folder / "log", "a") as log:
            print(json.dumps(entry), file=log)
        if path.startswith("/status/"):
            self.answer(int(path.split("/")[2]), b"" if path.endswith("204") else b"as asked")
        elif path in ("/echo", "/split", "/stream", "/go", "/stall", "/cut", "/redirect"):
            getattr(self, path[1:])()
        else:
            self.answer(200, b'{"ok": true}', [("Content-Type", "application/json")])

    do_GET = do_HEAD = do_POST = do_PUT = do_DELETE = serve

    def echo(self):
        self.answer(401, gzip.compress(str(self.headers).encode()),
                    [("Content-Encoding", "gzip"), ("X-Got", self.headers["Authorization"]),
                     ("Set-Cookie", "login=abc")])

    def split(self):
        self.begin_stream()
        for byte in self.headers["Authorization"].encode():
            self.send_chunk(bytes([byte]))
        self.send_chunk(b"")

    def stream(self):
        self.begin_stream()
        self.send_chunk(b"first\n")
        go.wait(120)
        self.send_chunk(b"second\n")
        self.send_chunk(b"")

    def go(self):
        go.set()
        self.answer(200)

    def stall(self):
        try:
            self.rfile.read(1)
        finally:
            (self.server.folder / "given-up").touch()
            self.close_connection = True

    def cut(self):
        self.begin_stream()
        self.send_chunk(b"half")
        self.close_connection = True

    def redirect(self):
        self.answer(302, headers=[("Location", "https://other.test/landed")])


tls_front.Server(sys.argv[1], Handler).serve_forever()

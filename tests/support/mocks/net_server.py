#!/usr/bin/env python3
"""A server for the tests of the network: net_server.py DIR

Listens on a free port of the loopback, writes it to DIR/port, and appends each request's head to
DIR/log. It plays both a web server and the user's own proxy, and connects to nothing:

  CONNECT     agrees (407 if the host starts with "denied"), then acts as the server
  /echo       sends back all that follows the head, and "end" once the client has finished
  /flood      sends without end, and counts the bytes in DIR/sent
  /reset      sends a little, then resets the connection
  otherwise   answers "hello PATH BODY", and keeps the connection open whatever was asked
"""

import socket
import socketserver
import struct
import sys
from pathlib import Path

FOLDER = Path(sys.argv[1])


class Handler(socketserver.StreamRequestHandler):
    def handle(self):
        while head := self.read_head():
            method, path, _ = head[0].split()
            if method == b"CONNECT":
                status = b"407 " + b" ".join(head) if path.startswith(b"denied") else b"200 OK"
                self.wfile.write(b"HTTP/1.1 %s\r\n\r\n" % status)
            elif path in (b"/echo", b"/flood", b"/reset"):
                return getattr(self, path[1:].decode())()
            else:
                text = b"hello %s%s" % (path, self.read_body(head))
                self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s"
                                 % (len(text), text))

    def read_head(self):
        head = list(iter(lambda: self.rfile.readline().strip(), b""))
        with open(FOLDER / "log", "ab") as log:
            log.write(b"".join(line + b"\n" for line in head))
        return head

    def read_body(self, head):
        headers = dict(line.lower().split(b": ", 1) for line in head[1:])
        body = self.rfile.read(int(headers.get(b"content-length", 0)))
        while b"transfer-encoding" in headers:
            chunk = self.rfile.read(int(self.rfile.readline(), 16) + 2)[:-2]
            if not chunk:
                break
            body += chunk
        return b" " + body if body else b""

    def echo(self):
        while data := self.rfile.read1():
            self.wfile.write(data)
        self.wfile.write(b"end")

    def flood(self):
        self.connection.settimeout(1)
        sent = 0
        try:
            while sent < 1 << 29:
                sent += self.connection.send(bytes(1 << 16))
        except TimeoutError:
            pass
        publish("sent", sent)

    def reset(self):
        self.wfile.write(b"a little")
        self.rfile.read(1)
        self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self.rfile.close()
        self.connection.close()


class Server(socketserver.ThreadingTCPServer):
    request_queue_size = 1024
    daemon_threads = True


def publish(name, number):
    (FOLDER / "staged").write_text(str(number))
    (FOLDER / "staged").rename(FOLDER / name)


(FOLDER / "log").touch()
server = Server(("127.0.0.1", 0), Handler)
publish("port", server.server_address[1])
server.serve_forever()

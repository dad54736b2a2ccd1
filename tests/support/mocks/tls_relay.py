#!/usr/bin/env python3
"""tls_relay.py DIR: the user's proxy. It leads HOST:PORT, with TLS, to the loopback's PORT."""

import select
import socket
import ssl
import sys

import tls_front


def relay(*ends):
    """In one thread, since two cannot share a TLS socket."""
    unsent = {end: b"" for end in ends}
    for end in ends:
        end.setblocking(False)
    while True:
        readers = [source for source, target in (ends, ends[::-1]) if not unsent[target]]
        if not (ends[0] in readers and ends[0].pending()):
            select.select(readers, [end for end in ends if unsent[end]], [])
        for source, target in ends, ends[::-1]:
            try:
                unsent[target] = unsent[target] or source.recv(65536)
                if not unsent[target]:
                    return
                unsent[target] = unsent[target][target.send(unsent[target]):]
            except (BlockingIOError, ssl.SSLWantReadError, ssl.SSLWantWriteError):
                pass


class Relay(tls_front.Handler):
    def do_CONNECT(self):
        super().do_CONNECT()
        self.close_connection = True
        with socket.create_connection(("127.0.0.1", int(self.path.rpartition(":")[2]))) as server:
            server.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            with self.request:
                relay(self.request, server)


tls_front.Server(sys.argv[1], Relay).serve_forever()

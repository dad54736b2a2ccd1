#!/usr/bin/env python3
"""A client of the sandbox's proxy, for net_server.py: net_client.py ACTION [ARG...]"""

import os
import resource
import socket
import sys
import threading
from urllib.parse import urlsplit


def connect():
    proxy = urlsplit(os.environ["HTTP_PROXY"])
    return socket.create_connection((proxy.hostname, proxy.port), timeout=60)


def read_all(link):
    return b"".join(iter(lambda: link.recv(1 << 16), b""))


def tunnel(target, path):
    link = connect()
    link.sendall(f"CONNECT {target} HTTP/1.1\r\n\r\nGET {path} HTTP/1.1\r\n\r\n".encode())
    head = b""
    while not head.endswith(b"\r\n\r\n"):
        head += link.recv(1) or sys.exit("no answer")
    assert head.startswith(b"HTTP/1.1 200"), head
    return link


def send(*texts):
    """Sends each text, with "|" for a line's end, on a connection of its own."""
    for text in texts:
        with connect() as link:
            link.sendall(text.replace("|", "\r\n").encode())
            link.shutdown(socket.SHUT_WR)
            print(read_all(link).decode().replace("\r", ""))


def echo(target):
    link = tunnel(target, "/echo")
    for word in b"one", b"two":
        link.sendall(word)
        assert link.recv(3, socket.MSG_WAITALL) == word
    data = os.urandom(1 << 24)
    threading.Thread(target=lambda: (link.sendall(data), link.shutdown(socket.SHUT_WR))).start()
    assert read_all(link) == data + b"end"


def crowd(target, count):
    resource.setrlimit(resource.RLIMIT_NOFILE, (2048, 2048))
    silent = [connect() for _ in range(50)]
    links = [tunnel(target, "/echo") for _ in range(int(count))]
    for number, link in enumerate(links):
        link.sendall(b"%d" % number)
        link.shutdown(socket.SHUT_WR)
    assert all(read_all(link) == b"%dend" % number for number, link in enumerate(links))
    print(len(links), "served beside", len(silent), "silent")


def overfill():
    resource.setrlimit(resource.RLIMIT_NOFILE, (2048, 2048))
    links = [connect() for _ in range(1025)]
    print(read_all(links[-1]).decode())


def stall(target):
    with tunnel(target, "/flood"):
        print("ready", flush=True)
        threading.Event().wait(60)


def reset(target):
    link = tunnel(target, "/reset")
    assert link.recv(8, socket.MSG_WAITALL) == b"a little"
    link.sendall(b".")
    try:
        read_all(link)
    except ConnectionResetError:
        print("reset")


globals()[sys.argv[1]](*sys.argv[2:])

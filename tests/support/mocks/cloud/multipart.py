"""Bodies of the type multipart/form-data."""

import re
from dataclasses import dataclass

from .web import Refusal, Request


@dataclass
class Part:
    name: str
    filename: str
    content: bytes


def parse_form(request: Request) -> list[Part]:
    boundary = re.search(r'boundary="?([^";]+)', request.header("content-type"))
    if request.content_type != "multipart/form-data" or not boundary:
        raise Refusal(400, "request Content-Type isn't multipart/form-data")
    *pieces, last = (b"\r\n" + request.body).split(f"\r\n--{boundary[1]}".encode())
    if not last.startswith(b"--"):
        raise Refusal(400, "multipart: unexpected EOF")
    parts = []
    for piece in pieces[1:]:
        head, _, content = piece.partition(b"\r\n\r\n")
        fields = dict(re.findall(r'; *(name|filename)="([^"]*)"', head.decode()))
        parts.append(Part(fields.get("name", ""), fields.get("filename", ""), content))
    return parts

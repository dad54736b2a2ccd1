#!/usr/bin/env python3
"""A mirror of each package registry, on a free port of the loopback: registry.py DIR [YARN]

Writes its port to DIR/port, and the path of each request to DIR/log. Each registry has one package,
"dep" 1.0.0, whose one word is "proof". YARN is a directory with the package @yarnpkg/cli-dist.
"""

import base64
import hashlib
import io
import json
import sys
import tarfile
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote

FOLDER = Path(sys.argv[1])
POM = """<project><modelVersion>4.0.0</modelVersion><groupId>test</groupId>
<artifactId>{}</artifactId><version>1.0.0</version>{}</project>"""


def tar(files):
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w:gz", compresslevel=1) as archive:
        for name, text in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(text.encode())
            archive.addfile(entry, io.BytesIO(text.encode()))
    return out.getvalue()


def zipped(files):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return out.getvalue()


def npm(url, manifest, files):
    name, version = manifest["name"], manifest["version"]
    path = f"/npm/{name}/-/{name.split('/')[-1]}-{version}.tgz"
    files = files | {"package.json": json.dumps(manifest)}
    archive = tar({f"package/{file}": text for file, text in files.items()})
    integrity = "sha512-" + base64.b64encode(hashlib.sha512(archive).digest()).decode()
    release = manifest | {"dist": {"tarball": url + path, "integrity": integrity,
                                   "shasum": hashlib.sha1(archive).hexdigest()}}
    index = {"name": name, "dist-tags": {"latest": version}, "versions": {version: release},
             "time": {version: "2020-01-01T00:00:00.000Z"}}
    return {path: archive, f"/npm/{name}": json.dumps(index),
            f"/npm/{name}/{version}": json.dumps(release)}


def yarn(url, source):
    manifest = json.loads((source / "package.json").read_text())
    return npm(url, manifest, {"bin/yarn.js": (source / "bin/yarn.js").read_text()})


def pypi():
    name = "dep-1.0.0-py3-none-any.whl"
    wheel = zipped({
        "dep.py": "word = 'proof'\ndef main(): print(word)\n",
        "dep-1.0.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: dep\nVersion: 1.0.0\n",
        "dep-1.0.0.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n"
                                     "Tag: py3-none-any\n",
        "dep-1.0.0.dist-info/entry_points.txt": "[console_scripts]\ndep = dep:main\n",
        "dep-1.0.0.dist-info/RECORD": "",
    })
    link = f'<!DOCTYPE html><a href="/pypi/{name}#sha256={hashlib.sha256(wheel).hexdigest()}">'
    return {"/pypi/dep/": f"{link}{name}</a>", f"/pypi/{name}": wheel}


def cargo(url):
    crate = tar({"dep-1.0.0/Cargo.toml": '[package]\nname = "dep"\nversion = "1.0.0"\n',
                 "dep-1.0.0/src/lib.rs": 'pub const WORD: &str = "proof";\n'})
    entry = {"name": "dep", "vers": "1.0.0", "deps": [], "features": {}, "yanked": False,
             "cksum": hashlib.sha256(crate).hexdigest()}
    return {"/cargo/config.json": json.dumps({"dl": f"{url}/cargo/crates"}),
            "/cargo/3/d/dep": json.dumps(entry), "/cargo/crates/dep/1.0.0/download": crate}


def go():
    module = "module example.test/dep\n"
    source = {"go.mod": module, "dep.go": 'package dep\nconst Word = "proof"\n'}
    files = {"list": "v1.0.0\n", "v1.0.0.info": '{"Version": "v1.0.0"}', "v1.0.0.mod": module,
             "v1.0.0.zip": zipped({f"example.test/dep@v1.0.0/{k}": v for k, v in source.items()})}
    return {f"/go/example.test/dep/@v/{name}": body for name, body in files.items()}


def maven():
    parent = "<packaging>pom</packaging><properties><word>proof</word></properties>"
    files = {"parent/1.0.0/parent-1.0.0.pom": POM.format("parent", parent).encode(),
             "dep/1.0.0/dep-1.0.0.pom": POM.format("dep", "").encode(),
             "dep/1.0.0/dep-1.0.0.jar": zipped({"word": "proof"})}
    sums = {f"{name}.sha1": hashlib.sha1(body).hexdigest() for name, body in files.items()}
    return {f"/maven/test/{name}": body for name, body in (files | sums).items()}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        path = unquote(self.path)
        with open(FOLDER / "log", "a") as log:
            print(path, file=log)
        body = FILES.get(path, b"")
        kind = "text/html" if path.endswith("/") else "application/json"
        self.send_response(200 if path in FILES else 404)
        self.send_header("Content-Type", kind if isinstance(body, str) else "application/zip")
        body = body.encode() if isinstance(body, str) else body
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Cache-Control", "max-age=3600")
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_GET


server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
URL = f"http://web.example.test:{server.server_port}"
FILES = npm(URL, {"name": "dep", "version": "1.0.0"}, {"index.js": "module.exports = 'proof'\n"})
FILES |= pypi() | cargo(URL) | go() | maven()
if len(sys.argv) > 2:
    FILES |= yarn(URL, Path(sys.argv[2]))
(FOLDER / "log").touch()
(FOLDER / "staged").write_text(str(server.server_port))
(FOLDER / "staged").rename(FOLDER / "port")
server.serve_forever()

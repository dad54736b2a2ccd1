"""The projects that are measured. The same size always gives the same files."""

import io
import json
import os
import random
import sys
import tarfile
from collections.abc import Callable
from functools import cache
from pathlib import Path

from bench import Bench, run

# Part of a kept project's name: raise it with any change to what is generated.
VERSION = 1
# Well before the index is written, or git would not trust the index.
LONG_AGO = 1_700_000_000
WORDS = "value index count buffer node result state length offset name flags next".split()


@cache
def texts() -> list[bytes]:
    """C sources of about 3 KiB on average. One in fifty has the word that rg looks for."""
    rng = random.Random(1)
    found = []
    for number in range(997):
        lines = ["/* needle */"] * (number % 50 == 0)
        for line in range(1 + int(rng.lognormvariate(3.2, 0.9))):
            a, b, c = rng.sample(WORDS, 3)
            lines.append(f"int {a}_{line}(int {b}, int {c}) {{ return {b} * {number} + {c}; }}")
        found.append("\n".join([*lines, ""]).encode())
    return found


def put(path: Path, data: bytes) -> None:
    path.write_bytes(data)
    os.utime(path, (LONG_AGO, LONG_AGO))


def write_sources(top: Path, count: int) -> None:
    """Twelve files in a folder and twelve folders in a folder, on average."""
    rng = random.Random(count)
    done = 0
    for number in range(count):
        folder = top / f"package{number // 144}/module{number // 12 % 12}/part{number % 12}"
        folder.mkdir(parents=True)
        for _ in range(min(rng.randint(1, 23), count - done)):
            put(folder / f"{rng.choice(WORDS)}_{done}.c", texts()[done % len(texts())])
            done += 1
        if done == count:
            return


def write_program(top: Path, units: int) -> None:
    top.mkdir()
    headers = "".join(f"#include <{name}.h>\n" for name in ("stdio", "stdlib", "string", "local"))
    put(top / "local.h", b"enum { LOCAL = 1 };\n")
    for unit in range(units):
        put(top / f"unit{unit}.c", headers.encode() + texts()[unit % len(texts())])
    objects = " ".join(f"unit{unit}.o" for unit in range(units))
    put(top / "Makefile", f"CFLAGS = -O2 -I.\nall.a: {objects}\n\tar rcsD $@ $^\n".encode())


def write_package(path: Path, name: str) -> None:
    members = {"package.json": json.dumps({"name": name, "version": "1.0.0"}).encode()}
    members |= {f"lib/{i % 4}/file{i}.js": texts()[i] for i in range(39)}
    with tarfile.open(path, "w:gz") as archive:
        for member, data in members.items():
            info = tarfile.TarInfo(f"package/{member}")
            info.size = len(data)
            archive.addfile(info, io.BytesIO(data))
    os.utime(path, (LONG_AGO, LONG_AGO))


def write_web_app(top: Path, packages: int) -> None:
    top.mkdir()
    names = [f"package{number}" for number in range(packages)]
    for name in names:
        write_package(top / f"{name}.tgz", name)
    dependencies = {name: f"file:{name}.tgz" for name in names}
    put(top / "package.json", json.dumps({"name": "web", "dependencies": dependencies}).encode())


def write_repository(top: Path, files: int) -> None:
    """A quarter of the files are in lib/. One file is modified, and one untracked."""
    write_sources(top / "lib", files // 4)
    write_sources(top / "src", files - files // 4)
    write_program(top / "native", max(2, min(30, files // 100)))
    write_web_app(top / "web", max(1, min(100, files // 400)))
    put(top / ".gitignore", b"*.o\n*.a\nnode_modules/\n")
    put(top / "README", b"hello\n")
    # Packed without deltas, whose search would take longer than all the rest.
    run("git init -q -b main; git add -A; git -c gc.auto=0 commit -qm First;"
        "git repack -adq --window=0; git pack-refs --all", top)
    put(top / "README", b"hello again\n")
    put(top / "NOTES", b"notes\n")
    run(["git", "status"], top)


def write_flat(top: Path, files: int) -> None:
    for number in range(files):
        put(top / f"file_{number}", b"")


def write_archive(top: Path, files: int) -> None:
    write_sources(top / "new", files)
    run("tar cf new.tar --sort=name new", top)


def generated(bench: Bench, write: Callable[[Path, int], None], files: int) -> Path:
    folder = bench.projects / f"{write.__name__.removeprefix('write_')}-{files}-v{VERSION}"
    if not folder.exists():
        print(f"bench: generating {folder.name}", file=sys.stderr, flush=True)
        staged = bench.folder()
        write(staged, files)
        staged.rename(folder)
        bench.settle()
    return folder


def repository(bench: Bench, files: int) -> Path:
    """Jobs leave it as it is. Its metadata is in memory when this returns."""
    folder = generated(bench, write_repository, files)
    run(["git", "status"], folder)
    return folder


def flat(bench: Bench, files: int) -> Path:
    return generated(bench, write_flat, files)


def archive(bench: Bench, files: int) -> Path:
    """It unpacks to new/, which also stands beside it."""
    return generated(bench, write_archive, files) / "new.tar"


def with_large_file(bench: Bench, size: int) -> Path:
    """A project whose one file, large.txt, has this size."""
    folder = bench.folder()
    run(f"yes 'a line of text in a large file.' | head -c {size} >large.txt", folder)
    return folder

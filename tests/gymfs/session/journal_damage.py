#!/usr/bin/env python3
"""journal_damage.py SESSION VIEW COUNT

Damages the journal of a killed session of the current folder, in each way at each frame: COUNT
seeded cases of those, or all if it is 0. What a crash can leave must open. All else must be refused
untouched, and open after `gymfs fsck --repair`. Either way each written file is shown and listed,
and each project file is somewhere in the view unless its name begins with "doomed".
"""

import json
import os
import random
import shutil
import struct
import subprocess
import sys
from pathlib import Path

SESSION, VIEW = Path(sys.argv[1]), Path(sys.argv[2])
JOURNAL = SESSION / "journal"
FILE_HEADER, FRAME_HEADER, SECTOR = 24, 16, 512


def run(*command):
    return subprocess.run(command, capture_output=True, text=True)


def must(*command):
    done = run(*command)
    assert done.returncode == 0, (command, done.stderr)
    return done


def files(top):
    return {str(path.relative_to(top)):
            os.readlink(path) if path.is_symlink() else path.read_bytes()
            for path in top.rglob("*") if path.is_symlink() or path.is_file()}


def flipped(data, at):
    return data[:at] + bytes([data[at] ^ 0x10]) + data[at + 1:]


def cases(data):
    """Yields (name, the damaged bytes, what must come of it)."""
    sealed = struct.unpack_from("<8xQ", data)[0]
    assert FILE_HEADER < sealed < len(data)
    for at in (0, 8, 16):
        yield f"the header, at {at}", flipped(data, at), "refused"
        yield f"cut at {at}", data[:at], "refused"
    start = FILE_HEADER
    while start < len(data):
        end = start + FRAME_HEADER + struct.unpack_from("<I", data, start)[0]
        fields = {"length": start, "kind": start + 4, "body's checksum": start + 8,
                  "header's checksum": start + 12, "last byte": end - 1}
        for field, at in fields.items():
            yield f"the {field} of the frame at {start}", flipped(data, at), "refused"
        torn, zeros = ["refused"] * 2 if start < sealed else ["opened", "opened, with a word"]
        for at in (start, start + 7, end - 1):
            yield f"cut at {at}", data[:at], torn
        gap = bytes(SECTOR - start % SECTOR + SECTOR)
        yield f"zeros from {start} on", data[:start].ljust(len(data), b"\0"), zeros
        yield f"a gap at {start}", data[:start] + gap + data[start + len(gap):], zeros
        start = end


def check_refusal():
    before = files(SESSION)
    for command in (("gymfs", "mount", ".", VIEW), ("gymfs", "fsck"), ("gym", "merge")):
        done = run(*command, "-n", "work")
        assert done.returncode == 1, done
        assert "is damaged: its journal" in done.stderr and "--repair -n work" in done.stderr, done
    assert files(SESSION) == before
    assert "went with the journal" in must("gymfs", "fsck", "--repair", "-n", "work").stderr
    assert files(SESSION).get("journal.damaged", b"") == before["journal"]


def check(fate, written, project):
    if fate == "refused":
        check_refusal()
    said = must("gymfs", "mount", ".", VIEW, "-n", "work").stderr
    view = files(VIEW)
    must("gymfs", "unmount", VIEW)
    assert ("runs into zeros" in said) == (fate == "opened, with a word"), said
    assert files(SESSION / "upper") == written
    assert {path: view.get(path) for path in written} == written
    assert not [path for path, data in project.items() if "doomed" not in path and not any(
        shown[:len(data)] == data for shown in view.values())]
    changes = json.loads(must("gym", "status", "--json", "-n", "work").stdout)["changes"]
    assert {change["path"] for change in changes} >= written.keys(), changes
    must("gymfs", "fsck", "-n", "work")


def main():
    written, project = files(SESSION / "upper"), files(Path("."))
    bases = shutil.copytree(SESSION / "bases", SESSION.parent.parent / "bases")
    chosen = list(cases(JOURNAL.read_bytes()))
    if count := int(sys.argv[3]):
        chosen = random.Random(1).sample(chosen, count)
    for name, data, fate in chosen:
        print(name, file=sys.stderr)
        JOURNAL.write_bytes(data)
        (SESSION / "journal.damaged").unlink(missing_ok=True)
        shutil.copytree(bases, SESSION / "bases", dirs_exist_ok=True)
        check(fate, written, project)
    assert files(Path(".")) == project
    print(len(chosen), "cases")


main()

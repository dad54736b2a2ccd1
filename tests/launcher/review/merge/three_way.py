"""Seeded files in three versions, and git merge-file's opinion of how gym merged them.

three_way.py write base|host|session DIR
three_way.py check STATUS.json TEMPORARY-DIR     in the project, after --prefer session
"""

import json
import random
import subprocess
import sys
from pathlib import Path

FILES = 200


def edited(rng, lines):
    lines = list(lines)
    for _ in range(rng.randint(1, 3)):
        at = rng.randint(0, len(lines))
        new = [rng.choice(["}", "", "new", f"new {rng.random()}"])
               for _ in range(rng.randint(0, 2))]
        lines[at:at + rng.randint(0, 2)] = new
    return lines


def versions(seed):
    rng = random.Random(seed)
    base = [rng.choice(["}", "", f"line {n}", f"line {n}"]) for n in range(rng.randint(0, 40))]
    texts = {"base": base, "host": edited(rng, base), "session": edited(rng, base)}
    return {name: "\n".join(lines) + ("\n" if rng.random() < 0.9 else "")
            for name, lines in texts.items()}


def merge_file(texts, folder, *options):
    for name, text in texts.items():
        (folder / name).write_text(text)
    return subprocess.run(["git", "merge-file", "-p", *options, "host", "base", "session"],
                          cwd=folder, capture_output=True, text=True)


def check(status, folder):
    conflicts = {c["path"] for c in json.loads(status.read_text())["changes"] if c["conflict"]}
    assert FILES / 10 < len(conflicts) < FILES * 9 / 10, len(conflicts)
    for seed in range(FILES):
        texts = versions(seed)
        theirs = merge_file(texts, folder)
        assert (theirs.returncode != 0) == (str(seed) in conflicts), f"seed {seed}: conflict"
        merged = Path(str(seed)).read_text()
        if theirs.returncode == 0:
            assert merged == theirs.stdout, f"seed {seed}: text"
        else:
            # git joins clashes that are close to each other, so its text can differ.
            own = set(texts["session"].split("\n")) - set(texts["base"].split("\n")) - {""}
            assert own <= set(merged.split("\n")), f"seed {seed}: lost lines"


if sys.argv[1] == "write":
    for number in range(FILES):
        Path(sys.argv[3], str(number)).write_text(versions(number)[sys.argv[2]])
else:
    check(Path(sys.argv[2]), Path(sys.argv[3]))

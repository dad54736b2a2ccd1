"""random_edits.py SEED COUNT: makes COUNT seeded random edits to the current folder."""

import contextlib
import os
import random
import shutil
import sys

NAMES = ["a", "b", "c", "a.b", "d e", "-f", "g\nh", "é"]


def entries():
    found = [os.path.join(top, name) for top, dirs, files in os.walk(".") for name in dirs + files]
    return sorted(found)


def is_dir(path):
    return os.path.isdir(path) and not os.path.islink(path)


def is_file(path):
    return os.path.isfile(path) and not os.path.islink(path)


def pick(wanted=os.path.lexists):
    return random.choice([path for path in entries() if wanted(path)] or ["missing"])


def fresh_path():
    dirs = ["."] + [path for path in entries() if is_dir(path)]
    return os.path.join(random.choice(dirs), random.choice(NAMES))


def contents():
    if random.random() < 0.2:
        return b"\0" + random.randbytes(random.randrange(200))
    return b"".join(b"line %d\n" % random.randrange(9) for _ in range(random.randrange(8)))


def clear(path):
    if is_dir(path):
        shutil.rmtree(path)
    elif os.path.lexists(path):
        os.unlink(path)
    return path


def write():
    with open(clear(fresh_path()), "wb") as file:
        file.write(contents())


def append():
    with open(pick(is_file), "ab") as file:
        file.write(contents())


def make_dir():
    path = clear(fresh_path())
    os.mkdir(path)
    with open(os.path.join(path, random.choice(NAMES)), "wb") as file:
        file.write(contents())


def symlink():
    os.symlink(random.choice(NAMES), clear(fresh_path()))


def hard_link():
    os.link(pick(is_file), fresh_path())


def rename():
    os.rename(pick(), fresh_path())


def remove():
    clear(pick())


def chmod():
    os.chmod(pick(is_file), random.choice([0o644, 0o755]))


def touch():
    os.utime(pick(), follow_symlinks=False)


random.seed(sys.argv[1])
edits = [write, append, make_dir, symlink, hard_link, rename, remove, chmod, touch]
for edit in random.choices(edits, [4, 3, 4, 1, 1, 5, 1, 2, 1], k=int(sys.argv[2])):
    # The edits that make no sense here, such as moving a folder into itself.
    with contextlib.suppress(OSError):
        edit()

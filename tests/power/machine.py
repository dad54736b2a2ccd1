"""What the two tests share: the places, the programs, and the choice of cuts."""

import contextlib
import os
import random
import stat
import subprocess
import sys
from pathlib import Path

from disk import Power, blank, unmount

TOP = Path(os.environ["SCRATCH"])
VIEW = TOP / "view"
ENVIRONMENT = os.environ | {
    "LD_PRELOAD": os.environ["GYM_BUILD"] + "/tests/libsyncfs.so",
    "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0",
    "XDG_STATE_HOME": f"{TOP}/disk1/home/state",
}


def tree(top):
    """Each path's mode, and its bytes or target."""
    found = {}
    for folder, dirs, files in os.walk(top):
        for path in (Path(folder, name) for name in dirs + files):
            mode = path.lstat().st_mode
            data = path.read_text(errors="replace") if stat.S_ISREG(mode) else ""
            found[str(path.relative_to(top))] = oct(mode), data + (
                os.readlink(path) if stat.S_ISLNK(mode) else "")
    return found


def difference(a, b):
    return {key: (a.get(key), b.get(key)) for key in {*a, *b} if a.get(key) != b.get(key)}


class Machine:
    """The sessions are on the first disk, and the project is on the last."""

    def __init__(self, disks):
        self.places = [TOP / f"disk{number}" for number in range(1, disks + 1)]
        self.project = self.places[-1] / "project"

    def power(self, inodes=None):
        return Power(inodes or blank(len(self.places)), self.places)

    def attempt(self, *command):
        return subprocess.run(command, cwd=self.project, env=ENVIRONMENT, capture_output=True,
                              text=True, errors="replace")

    def run(self, *command):
        done = self.attempt(*command)
        assert done.returncode == 0, (command, done.stderr)
        return done.stdout

    def mount(self):
        return self.attempt("gymfs", "mount", ".", VIEW, "-n", "work")

    @contextlib.contextmanager
    def view(self, mounting=None):
        mounting = mounting or self.mount()
        assert mounting.returncode == 0, mounting.stderr
        try:
            yield
            self.run("gymfs", "unmount", VIEW)
        finally:
            unmount(VIEW)


def try_cuts(history, points, most, seed, check):
    """Calls check(inodes, point) for `most` cuts, or for all if that is 0. Returns how many.

    The cut that keeps the least at the very end is always among them.
    """
    rng = random.Random(seed)
    cuts = list(dict.fromkeys((point, frozenset(chosen), frozenset(hollow)) for point in points
                              for chosen, hollow in history.choices(point, rng)))
    if 0 < most < len(cuts):
        cuts = [(points[-1], (), ()), *rng.sample(cuts, most - 1)]
    for cut in cuts:
        try:
            check(history.cut(*cut), cut[0])
        except BaseException:
            print(history.describe(*cut), "----- the power fails -----", sep="\n", file=sys.stderr)
            raise
    return len(cuts)

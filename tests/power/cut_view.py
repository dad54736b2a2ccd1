#!/usr/bin/env python3
"""cut_view.py SCRIPT [--cuts N] [--seed N]

Works in a view, with an fsync here and there, and cuts the power. The session must mount again, and
keep each promise that held at that point. Files only grow, and no two begin alike.
"""

import argparse
import os
import random
import stat
from dataclasses import dataclass
from pathlib import PurePath

from machine import VIEW, Machine, difference, tree, try_cuts

PROJECT = ["top", "src/a", "src/b", "src/deep/c", "src/deep/d", "lib/e", "lib/f", "doc/g"]
GIT = [".git/HEAD", ".git/index", ".git/objects/pack", ".git/refs/heads/main"]
NEVER = float("inf")


@dataclass
class Promise:
    """`path` is a file that begins with `text`, or a directory that holds just `names`.

    With no path, the file is somewhere: a rename that was not synced may be kept or not.
    """

    since: int
    path: PurePath | None
    text: str = ""
    names: set | None = None
    mode: int = 0
    until: float = NEVER

    def is_kept(self, view):
        if not self.path:
            return any(data.startswith(self.text) for _, data in view.values())
        mode, data = view.get(str(self.path), (None, ""))
        if self.names is not None:
            names = {PurePath(each).name for each in view if PurePath(each).parent == self.path}
            return (mode or not self.path.name) and names == self.names
        return data.startswith(self.text) and (not self.mode or mode == oct(self.mode))


class Agent:
    """Does things in the view, and notes what each promises and what it puts in doubt."""

    def __init__(self, power, project, rng):
        self.power = power
        self.rng = rng
        self.promises = [Promise(0, PurePath(path), data) for path, (_, data) in project.items()
                         if data]
        self.first_sync = NEVER
        self.names = 0

    def lapse(self, is_affected):
        ended = [each for each in self.promises if each.until == NEVER and is_affected(each)]
        for each in ended:
            each.until = self.power.point()
        return ended

    def change_name(self, path):
        self.lapse(lambda each: each.names is not None and each.path == PurePath(path).parent)

    def lose(self, path):
        text = (VIEW / path).read_text()
        self.lapse(lambda each: each.text and text.startswith(each.text))

    def append(self, path):
        if not (VIEW / path).exists():
            self.change_name(path)
        with open(VIEW / path, "a") as file:
            file.write(f"{self.rng.random()}\n" * self.rng.choice([1, 1, 60]))

    def mkdir(self, path):
        self.change_name(path)
        (VIEW / path).mkdir()

    def chmod(self, path):
        for each in self.lapse(lambda each: each.mode and each.path == PurePath(path)):
            self.promises.append(Promise(each.until, each.path, each.text))
        (VIEW / path).chmod(self.rng.choice([0o444, 0o755, 0o600]))

    def remove(self, path):
        self.lose(path)
        self.change_name(path)
        (VIEW / path).unlink()

    def rename(self, path, to):
        if (VIEW / to).exists():
            self.lose(to)
        self.change_name(path)
        self.change_name(to)
        moved = self.lapse(lambda each: each.path and each.path.is_relative_to(path))
        self.promises += [Promise(each.until, None, each.text) for each in moved if each.text]
        os.rename(VIEW / path, VIEW / to)

    def sync(self, path):
        """As on ext4, that keeps the way to it too."""
        fd = os.open(VIEW / path, os.O_RDONLY)
        os.fsync(fd)
        mode = os.fstat(fd).st_mode
        os.close(fd)
        promise = Promise(self.power.point(), PurePath(path))
        if stat.S_ISDIR(mode):
            promise.names = set(os.listdir(VIEW / path))
        else:
            promise.text, promise.mode = (VIEW / path).read_text(), mode
        self.promises.append(promise)
        self.first_sync = min(self.first_sync, promise.since)

    def save(self, path):
        """As an editor does."""
        temporary = self.new_name(PurePath(path).parent)
        self.append(temporary)
        self.sync(temporary)
        self.rename(temporary, path)
        self.sync(PurePath(path).parent)
        self.sync(path)

    def new_name(self, folder):
        self.names += 1
        return PurePath(folder, f"n{self.names}")

    def improvise(self):
        paths = sorted(path for path in tree(VIEW) if not path.startswith(".git"))
        dirs = [path for path in paths if (VIEW / path).is_dir()]
        file = self.rng.choice([path for path in paths if path not in dirs])
        folder, place = self.rng.choice(dirs), self.rng.choice([".", *dirs])
        new = self.new_name(place)
        outside = self.new_name(".") if new.is_relative_to(folder) else new
        act, *arguments = self.rng.choice([
            (self.append, file), (self.append, file), (self.append, new), (self.mkdir, new),
            (self.chmod, file), (self.remove, file), (self.save, file), (self.rename, file, new),
            (self.rename, folder, outside), (self.sync, file), (self.sync, file),
            (self.sync, place),
        ])
        act(*arguments)


def everyday(agent):
    agent.append("src/deep/c")
    agent.sync("src/deep/c")
    agent.append("doc/new")
    agent.sync("doc/new")
    agent.save("lib/e")
    agent.rename("src", "lib/src")
    agent.sync("lib/src/deep/c")
    agent.remove("doc/new")
    agent.sync("doc")
    agent.append(".git/index.lock")


def git(agent):
    agent.sync(".")
    agent.append(".git/index.lock")


def compaction(agent):
    """Enough renames to have the journal rewritten under the running daemon."""
    agent.append("src/a")
    agent.sync("src/a")
    journal = agent.power.places[0] / "home/state/gym/sessions/work/journal"
    first, names = journal.stat().st_ino, [VIEW / "doc" / (letter * 255) for letter in "xy"]
    agent.rename("doc/g", names[0].relative_to(VIEW))
    while journal.stat().st_ino == first:
        names[0].rename(names[1])
        names.reverse()
    agent.remove("top")
    agent.sync(".")


def improvised(agent):
    for _ in range(25):
        agent.improvise()


class Trial:
    def __init__(self, options):
        self.options = options
        self.machine = Machine(1)

    def record(self):
        script = self.options.script
        tags = [f".git/refs/tags/{number}" for number in range(70 * (script == "git"))]
        with self.machine.power() as power:
            for path in (self.machine.project / name for name in PROJECT + GIT + tags):
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(f"{path}\n")
            self.machine.run("sync", "-f", ".")
            self.project = tree(self.machine.project)
            first = power.point()
            self.agent = Agent(power, self.project, random.Random(self.options.seed))
            with self.machine.view():
                globals()[script](self.agent)
        ends = {point for each in self.agent.promises for point in (each.since, each.until)}
        points = {*power.history.points(first), *(at for at in ends if first < at < NEVER)}
        return power.history, sorted(points)

    def check(self, inodes, point):
        with self.machine.power(inodes):
            mounting = self.machine.mount()
            if mounting.returncode != 0 and point < self.agent.first_sync:
                assert "/work/upper" in mounting.stderr, mounting.stderr
                return
            with self.machine.view(mounting):
                view = tree(VIEW)
            broken = [each for each in self.agent.promises
                      if each.since <= point <= each.until and not each.is_kept(view)]
            assert not broken, (broken, mounting.stderr, view)
            assert not difference(self.project, tree(self.machine.project))


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("script", choices=["everyday", "git", "compaction", "improvised"])
    parser.add_argument("--cuts", type=int, default=0, help="how many; by default all")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    trial = Trial(options)
    print(try_cuts(*trial.record(), options.cuts, options.seed, trial.check), "cuts")


main()

"""merge_property.py SEED...: a random project, session and host for each, in the current folder.

A merge must give the tree that merge_model.py expects, or refuse and write nothing; and it must not
refuse where the two sides kept apart. An undo must restore the project and the session exactly.
"""

import collections
import contextlib
import itertools
import json
import os
import random
import shutil
import stat
import subprocess
import sys
import time

import merge_model as model
from merge_model import CONFLICT, Entry

NAMES = ["a", "b", "c", "a.b", "d e", "-f", "g\nh", "é", "i\\j"]
Stamp = collections.namedtuple("Stamp", "inode modified changed")
numbers = itertools.count()


def walk(top, inside=""):
    for name in sorted(set(os.listdir(os.path.join(top, inside))) - {".git"}):
        path = os.path.join(inside, name)
        status = os.lstat(os.path.join(top, path))
        yield path, status
        if stat.S_ISDIR(status.st_mode):
            yield from walk(top, path)


def read_entry(path, status):
    if stat.S_ISLNK(status.st_mode):
        return Entry("symlink", None, os.readlink(path))
    if stat.S_ISDIR(status.st_mode):
        return Entry("directory", stat.S_IMODE(status.st_mode), None)
    with open(path, "rb") as file:
        return Entry("file", stat.S_IMODE(status.st_mode), file.read())


def read_tree(top):
    return {path: read_entry(os.path.join(top, path), status) for path, status in walk(top)}


def read_stamps(top):
    return {path: Stamp(status.st_ino, 0, 0) if stat.S_ISDIR(status.st_mode)
            else Stamp(status.st_ino, status.st_mtime_ns, status.st_ctime_ns)
            for path, status in walk(top)}


def read_exactly(top):
    stamps = read_stamps(top)
    return {path: (entry, stamps[path].modified) for path, entry in read_tree(top).items()}


def differing(a, b):
    return {path for path in a.keys() | b.keys() if a.get(path) != b.get(path)}


def assert_same(what, actual, expected):
    faults = [f"{path!r}: {actual.get(path)}\n    expected {expected.get(path)}"
              for path in sorted(differing(actual, expected))]
    assert not faults, "\n  ".join([what] + faults)


class Editor:
    """Random edits in one folder. `favoured` are the files that it edits by preference."""

    def __init__(self, top, favoured=()):
        self.top, self.favoured, self.log = top, list(favoured), []

    def existing(self, wanted=lambda mode: True):
        paths = [path for path, status in walk(self.top) if wanted(status.st_mode)]
        return self.note(random.choice(paths or ["missing"]))

    def note(self, path):
        self.log[-1] += f" {path!r}"
        return os.path.join(self.top, path)

    def fresh(self):
        dirs = [""] + [path for path, status in walk(self.top) if stat.S_ISDIR(status.st_mode)]
        return self.note(os.path.join(random.choice(dirs), random.choice(NAMES)))

    def cleared(self, path):
        if os.path.isdir(path) and not os.path.islink(path):
            shutil.rmtree(path)
        elif os.path.lexists(path):
            os.unlink(path)
        return path

    def lines(self, count):
        return [b"line %d\n" % next(numbers) for _ in range(count)]

    def write(self):
        binary = [b"\0\n"] if random.random() < 0.15 else []
        with open(self.cleared(self.fresh()), "wb") as file:
            file.writelines(binary + self.lines(random.randint(8, 16)))

    def edit(self, by_rename=False):
        favoured = [path for path, status in walk(self.top)
                    if path in self.favoured and stat.S_ISREG(status.st_mode)]
        path = (self.note(random.choice(favoured)) if favoured and random.random() < 0.6
                else self.existing(stat.S_ISREG))
        with open(path, "rb") as file:
            lines = file.readlines()
        at = random.randrange(len(lines) + 1)
        lines[at:at + random.randrange(2)] = self.lines(random.randint(1, 2))
        with open(path + "~" * by_rename, "wb") as file:
            file.writelines(lines)
        if by_rename:
            shutil.copymode(path, path + "~")
            os.rename(path + "~", path)

    def save_by_rename(self):
        self.edit(by_rename=True)

    def make_dir(self):
        os.mkdir(self.cleared(self.fresh()))

    def symlink(self):
        os.symlink(f"target {next(numbers)}", self.cleared(self.fresh()))

    def rename(self):
        os.rename(self.existing(), self.fresh())

    def rename_dir(self):
        os.rename(self.existing(stat.S_ISDIR), self.fresh())

    def remove(self):
        self.cleared(self.existing())

    def chmod(self):
        os.chmod(self.existing(stat.S_ISREG), random.choice([0o644, 0o755, 0o600]))

    def touch(self):
        os.utime(self.existing(stat.S_ISREG))

    def run(self, count, weights):
        for name in random.choices(list(weights), list(weights.values()), k=count):
            self.log.append(name)
            try:
                getattr(self, name)()
            except OSError:  # such as moving a folder into itself
                self.log.pop()
        return self.log


BUILDING = dict(write=8, make_dir=3, symlink=1, chmod=1)
EDITING = dict(write=3, edit=6, save_by_rename=2, make_dir=1, symlink=1, rename=3, remove=2,
               chmod=1, touch=1)
MOVING = EDITING | dict(rename_dir=4)
TYPING = dict(edit=3, save_by_rename=1)


def run(*command, allowed=(0,)):
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    assert done.returncode in allowed, f"{command}: {done.returncode}\n{done.stdout}{done.stderr}"
    return done


def let_clock_tick():
    """Time stamps are coarse, and gym goes by them to tell whose an edit is."""
    time.sleep(0.02)


class Trial:
    def __init__(self, seed):
        random.seed(seed)
        self.name = f"seed{seed}"
        self.project, self.mount = os.path.abspath(self.name), os.path.abspath(self.name + "-view")
        self.has_git, self.is_running = random.random() < 0.5, random.random() < 0.5
        self.moved_dir = False
        self.story = [f"git: {self.has_git}, running: {self.is_running}"]

    def gym(self, command, *arguments, allowed=(0,)):
        self.story.append(f"gym {command} {arguments}")
        return run("gym", command, "-C", self.project, "-n", self.name, *arguments, allowed=allowed)

    def changes(self):
        return json.loads(self.gym("status", "--json").stdout)["changes"]

    def edit(self, top, count, favoured=(), weights=EDITING):
        let_clock_tick()
        edits = Editor(top, favoured).run(count, weights)
        self.story.append(f"in {os.path.basename(top)}: {edits}")

    def start(self):
        os.mkdir(self.project)
        Editor(self.project).run(40, BUILDING)
        if self.has_git:
            for arguments in ["init"], ["add", "-A"], ["commit", "--allow-empty", "-m", "first"]:
                run("git", "-C", self.project, *arguments)
        let_clock_tick()
        run("gymfs", "mount", self.project, self.mount, "-n", self.name)

    def diverge(self):
        # The session may throw away what the host does first, and gym is right to refuse that.
        first = read_stamps(self.project)
        self.edit(self.project, random.choice([0, 0, 0, 2]))
        self.base, stamps = read_tree(self.project), read_stamps(self.project)
        self.edit(self.mount, random.randint(1, 12), weights=random.choice([EDITING, MOVING]))
        self.view, view_stamps = read_tree(self.mount), read_stamps(self.mount)
        if not self.is_running:
            run("gymfs", "unmount", self.mount)
        ours = differing(self.base, self.view) | differing(stamps, view_stamps)
        self.edit(self.project, random.randrange(4), ours, random.choice([EDITING, TYPING]))
        self.host = read_tree(self.project)
        early = differing(first, stamps)
        theirs = differing(self.base, self.host) | differing(stamps, read_stamps(self.project))

        places = {stamp.inode: path for path, stamp in view_stamps.items()}
        self.moves = {path: places[stamp.inode] for path, stamp in stamps.items()
                      if stamp.inode in places} | model.trace_files(self.base, self.view)
        self.expected = model.expect(self.base, self.view, self.host, self.moves)
        self.must_land = not any(model.related(path, ours) for path in early) and not any(
            model.related(path, ours) and not self.is_plain_edit(path) for path in theirs)

    def is_plain_edit(self, path):
        entries = [tree.get(path, CONFLICT) for tree in (self.base, self.view, self.host)]
        return (self.moves.get(path) == path and self.expected.get(path) != CONFLICT
                and all(entry.type == "file" and b"\0" not in entry.data for entry in entries))

    def merge(self, paths):
        """Whether it landed."""
        before, stamps = read_exactly(self.project), read_stamps(self.project)
        done = self.gym("merge", "--sensitive", "--", *paths, allowed=(0, 1))
        if done.returncode == 0:
            return True
        assert "conflict" in done.stderr.lower() and not self.must_land, f"refused: {done.stderr}"
        assert_same("a refused merge wrote", read_exactly(self.project), before)
        assert_same("a refused merge touched", read_stamps(self.project), stamps)
        return False

    def merge_undo_merge(self, paths):
        before, changes = read_exactly(self.project), self.changes()
        stamps = read_stamps(self.project)
        patch = self.gym("diff").stdout
        if not self.merge(paths):
            return False
        merged = read_tree(self.project)
        self.check(merged, paths, changes)
        self.moved_dir |= any(stamp.inode == stamps[old].inode and merged[path].type == "directory"
                              for path, stamp in read_stamps(self.project).items()
                              for old in stamps.keys() - merged.keys())
        if changes:
            self.gym("undo")
            assert_same("undo did not restore the project", read_exactly(self.project), before)
            assert self.changes() == changes, f"undo left {self.changes()}\nof {changes}"
            assert self.gym("diff").stdout == patch, "undo left another patch"
            assert self.merge(paths), "refused after undo"
            assert_same("the second merge differs", read_tree(self.project), merged)
        return True

    def needed_for(self, paths, changes):
        """A path brings what it holds and what holds it, and the other ends of their moves."""
        pairs = [pair for pair in self.moves.items() if pair[0] != pair[1]]
        pairs += [(change["from"], change["path"]) for change in changes if "from" in change]
        needed = set(paths)
        while more := {end for pair in pairs for end in pair
                       if any(model.related(path, needed) for path in pair)} - needed:
            needed |= more
        return needed

    def check(self, merged, paths, changes):
        if not paths:
            return assert_same("not the expected tree", merged, self.expected)
        needed = self.needed_for(paths, changes)
        wanted = dict(self.host)
        for path in merged.keys() | self.host.keys() | self.expected.keys():
            is_taken = merged.get(path) == self.expected.get(path) and model.related(path, needed)
            if is_taken or any(model.within(path, top) for top in paths):
                wanted[path] = self.expected.get(path)
        # A move over another file is no rename. An edit that did not follow it stays where it was.
        for old, new in self.moves.items():
            if (old != new and new in self.base and old in merged
                    and merged[old] == self.host.get(old) and merged.get(new) == self.view[new]):
                wanted[new] = self.view[new]
        assert_same(f"not the expected tree for {paths}", merged, wanted)

    def check_view_follows(self):
        # A folder that stays only for the host's sake may still be deleted in the view.
        deleted = [path for path in self.base if self.base[path].type == "directory"
                   and path not in self.view]

        def seen(tree):
            return {path: entry for path, entry in tree.items()
                    if not any(model.within(path, top) for top in deleted)}

        deadline = time.monotonic() + 120
        while seen(read_tree(self.mount)) != seen(self.expected) and time.monotonic() < deadline:
            time.sleep(0.02)
        assert_same("the view is not the project", seen(read_tree(self.mount)), seen(self.expected))

    def run(self):
        self.start()
        self.diverge()
        listed = [change["path"] for change in self.changes()]
        if listed and random.random() < 0.5:
            self.merge_undo_merge(random.sample(listed, random.randint(1, min(3, len(listed)))))
        if not self.merge_undo_merge([]):
            return "conflict" if CONFLICT in self.expected.values() else "refused in doubt"
        assert self.changes() == [], f"left over: {self.changes()}"
        if self.is_running:
            self.check_view_follows()
        is_blend = any(entry not in (self.view.get(path), self.host.get(path))
                       for path, entry in self.expected.items())
        return ("three-way" if is_blend else "merged") + ", one rename" * self.moved_dir


def attempt(seed):
    trial = Trial(seed)
    try:
        return trial.run()
    except AssertionError as error:
        print(f"seed {seed}: {error}", *trial.story, "", sep="\n", flush=True)
        return "FAILED"
    finally:
        with contextlib.suppress(AssertionError):
            run("gymfs", "unmount", trial.mount)


os.umask(0o022)
outcomes = collections.Counter(attempt(seed) for seed in sys.argv[1:])
print(dict(outcomes))
sys.exit("FAILED" in outcomes)

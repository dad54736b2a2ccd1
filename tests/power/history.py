"""What a disk was told to do, and what a power cut could keep of that.

A change is certain only once it is synced: bytes by fsync or fdatasync of their file, a mode or a
time by fsync, a name by a sync of its directory, and everything by syncfs. Of the other changes
any may be kept, and a write may leave zeros. That is less than any journaling file system gives.
The few orders that do hold:

- Changes to one name, or to one file's bytes, are kept in their order; so are moves of directories.
- A sector is whole: with a write it keeps the earlier ones to it.
- A rename is whole, and is not kept without the directory that it leads to.
- A directory is not removed before it is empty.
"""

import copy
import stat
from dataclasses import dataclass, field

SECTOR = 512


@dataclass
class Inode:
    disk: int
    mode: int
    mtime: int
    ctime: int
    data: bytearray = field(default_factory=bytearray)
    names: dict = field(default_factory=dict)

    @property
    def is_dir(self):
        return stat.S_ISDIR(self.mode)


@dataclass
class Change:
    kind: str  # names, bytes or attrs
    disk: int
    owners: set  # the inodes whose sync makes it certain
    effects: list  # of (inode, what, value)
    after: set  # the changes without which it is not kept
    label: str


@dataclass
class Sync:
    kind: str  # fsync, fdatasync or syncfs
    disk: int
    ino: int
    label: str

    def covers(self, change):
        if self.kind == "syncfs":
            return change.disk == self.disk
        return self.ino in change.owners and (self.kind, change.kind) != ("fdatasync", "attrs")


def apply(inodes, effects, hollow=False):
    for ino, what, value in effects:
        inode = inodes[ino]
        if what == "name" and value[1]:
            inode.names[value[0]] = value[1]
        elif what == "name":
            inode.names.pop(value[0], None)
        elif what == "size":
            inode.data = inode.data[:value].ljust(value, b"\0")
        elif what == "write":
            start, end = value[0], value[0] + len(value[1])
            inode.data += bytes(max(0, end - len(inode.data)))
            if not hollow:
                inode.data[start:end] = value[1]
        else:
            setattr(inode, what, value)


class History:
    """Starts from inodes that are all on the disk. `now` is what programs see."""

    def __init__(self, inodes):
        self.start = copy.deepcopy(inodes)
        self.now = copy.deepcopy(inodes)
        self.events = []
        self.latest = {}

    def new_inode(self, inode):
        ino = max(self.now) + 1
        self.start[ino], self.now[ino] = copy.deepcopy(inode), inode
        return ino

    def change(self, kind, owners, effects, label, orders, needs=()):
        """It follows the last change in each of `orders` and `needs`, and now ends `orders`."""
        after = {self.latest[key] for key in (*orders, *needs) if key in self.latest}
        self.latest |= dict.fromkeys(orders, len(self.events))
        self.events.append(Change(kind, self.now[min(owners)].disk, owners, effects, after, label))
        apply(self.now, effects)

    def sync(self, kind, ino, label):
        self.events.append(Sync(kind, self.now[ino].disk, ino, f"{kind} {label}"))

    def with_forerunners(self, numbers):
        found = set(numbers)
        for number in range(max(found, default=0), 0, -1):
            if number in found:
                found |= self.events[number].after
        return found

    def split(self, point):
        """The changes before `point` that are certain, and those that are not."""
        certain, pending = set(), set()
        for number, event in enumerate(self.events[:point]):
            if isinstance(event, Change):
                pending.add(number)
            else:
                certain |= {each for each in pending if event.covers(self.events[each])}
                pending -= certain
        certain = self.with_forerunners(certain)
        return certain, sorted(pending - certain)

    def sector_of(self, number):
        """None for a change that is no write."""
        return next(((ino, value[0] // SECTOR) for ino, what, value in self.events[number].effects
                     if what == "write"), None)

    def cut(self, point, chosen, hollow=()):
        """The disk after a cut at `point` that keeps what it can of `chosen`."""
        kept, pending = self.split(point)
        for number in pending:
            if number in chosen and self.events[number].after <= kept:
                kept.add(number)
        inodes = copy.deepcopy(self.start)
        last_solid = {self.sector_of(each): each for each in sorted(kept) if each not in hollow}
        for number in sorted(kept):
            is_hollow = number in hollow and last_solid.get(self.sector_of(number), -1) < number
            apply(inodes, self.events[number].effects, is_hollow)
        return inodes

    def points(self, first=0):
        """Just before each sync and at the end, which is when the most is in doubt."""
        syncs = [at for at, event in enumerate(self.events) if isinstance(event, Sync)]
        return [at for at in syncs if at >= first] + [len(self.events)]

    def choices(self, point, rng):
        """Yields (chosen, hollow): the extremes, each change alone or alone lost, and mixes."""
        pending = self.split(point)[1]
        writes = {each for each in pending if self.events[each].kind == "bytes"}
        everything = set(pending)
        yield from ((chosen, set()) for chosen in (set(), everything, writes, everything - writes))
        yield everything, writes
        for each in rng.sample(pending, min(len(pending), 8)):
            yield everything - {each}, set()
            yield self.with_forerunners({each}) & everything, set()
        for share in (0.3, 0.6, 0.9):
            yield ({each for each in pending if rng.random() < share},
                   {each for each in writes if rng.random() < 0.1})

    def describe(self, point, chosen, hollow):
        certain = self.split(point)[0]
        lines = []
        for number, event in enumerate(self.events[:point]):
            fate = ("" if isinstance(event, Sync) else "synced" if number in certain else
                    "LOST" if number not in chosen else "ZEROS" if number in hollow else "kept")
            lines.append(f"{number:5} {fate:6} {event.label}")
        return "\n".join(lines[-120:])

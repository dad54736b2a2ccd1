"""What a merge should give, worked out from three trees without gym or git.

A tree maps each path to an Entry. No line is in two files or twice in one, and lines never change
places, so there is only one way to read an edit.
"""

import collections
import os

Entry = collections.namedtuple("Entry", "type mode data")
DIRECTORY = Entry("directory", 0o755, None)
CONFLICT = Entry("conflict", None, None)


def within(path, top):
    return path == top or path.startswith(top + "/")


def related(path, others):
    return any(within(path, other) or within(other, path) for other in others)


def hunks(old, new):
    """(start, end, lines): those lines take the place of old[start:end]."""
    found, start, added = [], 0, []
    for line in new + [None]:
        if line is not None and line not in old:
            added.append(line)
            continue
        end = len(old) if line is None else old.index(line)
        if added or end > start:
            found.append((start, end, added))
        start, added = end + 1, []
    return found


def merge_text(base, ours, theirs):
    if b"\0" in base + ours + theirs:
        return CONFLICT
    base, ours, theirs = (text.splitlines(keepends=True) for text in (base, ours, theirs))
    result, done = [], -1
    for start, end, lines in sorted(hunks(base, ours) + hunks(base, theirs)):
        if start <= done:
            return CONFLICT
        result += base[max(done, 0):start] + lines
        done = end
    return b"".join(result + base[done:])


def pick(base, ours, theirs, otherwise):
    if ours in (base, theirs):
        return theirs
    return ours if theirs == base else otherwise(base, ours, theirs)


def merge_files(*entries):
    if any(entry is None or entry.type != "file" for entry in entries):
        return CONFLICT
    mode = pick(*(entry.mode for entry in entries), lambda *_: CONFLICT)
    data = pick(*(entry.data for entry in entries), merge_text)
    return CONFLICT if CONFLICT in (mode, data) else Entry("file", mode, data)


def merge_entries(base, ours, theirs):
    return pick(base, ours, theirs, merge_files)


def trace_files(base, view):
    """Maps each file to the one that has its lines now, even if a save has replaced its inode."""
    def lines(tree):
        return {line: path for path, entry in tree.items() if entry.type == "file"
                for line in entry.data.splitlines() if line != b"\0"}

    old, new = lines(base), lines(view)
    return {old[line]: new[line] for line in old.keys() & new.keys()}


def destination(path, moves):
    """Where the session has taken a path of the project."""
    if path in moves or not path:
        return moves.get(path, path)
    parent, name = os.path.split(path)
    return os.path.join(destination(parent, moves), name)


def carry(base, view, host, moves):
    """The host's edits follow what the session has moved. Returns {path: result} for both ends."""
    carried = {}
    for old in base.keys() | host.keys():
        new = destination(old, moves)
        if new == old or base.get(old) == host.get(old):
            continue
        # What the session has moved and edited is its own, even if the host drops the original.
        if old not in host and view.get(new) != base[old]:
            continue
        carried.setdefault(old, view.get(old))
        carried[new] = merge_entries(base.get(old), view.get(new), host.get(old))
    return carried


def add_parents(tree):
    """A folder stays, or comes back, for whatever is left in it."""
    for path in sorted(tree, reverse=True):
        parent = os.path.dirname(path)
        while parent:
            if tree.setdefault(parent, DIRECTORY) != DIRECTORY:
                tree[path] = CONFLICT
            parent = os.path.dirname(parent)
    return tree


def expect(base, view, host, moves):
    """The merged tree, with CONFLICT where there is none. `moves` maps old paths to new ones."""
    merged = {path: merge_entries(base.get(path), view.get(path), host.get(path))
              for path in base.keys() | view.keys() | host.keys()}
    merged |= carry(base, view, host, moves)
    return add_parents({path: entry for path, entry in merged.items() if entry})

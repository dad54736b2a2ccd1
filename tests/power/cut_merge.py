#!/usr/bin/env python3
"""cut_merge.py merge|undo [OPTION...]

Cuts the power during and after a merge or an undo. Once the next gym command has run, project and
session must be wholly as before or as after; and as after, if the command had ended. The power may
fail again during that recovery.
"""

import argparse
import contextlib
import random

from machine import VIEW, Machine, difference, tree, try_cuts

PUT = 'put() { mkdir -p "$(dirname "$1")"; echo "${2-$1}" >"$1"; }\n'
PROJECT = """
for name in edited script moved old/a dir-file/a file-dir deep/er/a open/a shut/a; do
    put $name
done
for name in same edited gone sub/same .env; do put folder/$name; done
printf '\\0old' >binary; seq 20 | tee both >lost; ln -s edited link; chmod 555 shut
"""
AGENT = """
put edited new; printf '\\0new' >binary; chmod +x script; mv moved there; rm -r old dir-file
put dir-file; rm file-dir; put file-dir/a; put new/er/a; chmod 555 new; echo more >>deep/er/a
chmod 700 open; put shut/a new; ln -sf both link; sed -i 1d both; rm lost
mkdir to; mv folder to/; cd to/folder; echo more >>edited; rm gone; put sub/added; cd ../..
"""
HOST = "echo host | tee -a both >>lost"
MANY = "for i in $(seq 70); do put many/$i; done\n"
MERGE = ("gym", "merge", "--prefer", "host")


class Trial:
    def __init__(self, options):
        self.options = options
        self.machine = Machine(options.disks)
        self.rng = random.Random(options.seed)
        self.commands = {"merge": MERGE, "undo": ("gym", "undo")}
        self.states = {}

    def shell(self, place, script):
        self.machine.run("env", "-C", place, "bash", "-euc", PUT + script)

    def state(self):
        listing = self.machine.run("gym", "status").splitlines()
        changes = [line for line in listing if line.startswith("  ")]
        diff = changes and self.machine.run("gym", "diff")
        return tree(self.machine.project) | {"(status)": changes, "(diff)": diff}

    def work(self, running):
        """The session is left as unsynced as a real one, unless the options say otherwise."""
        large = self.options.large
        self.machine.project.mkdir()
        self.shell(".", PROJECT + MANY * large + "sync -f .")
        with contextlib.ExitStack() as view:
            view.enter_context(self.machine.view())
            self.shell(VIEW, AGENT + "mv many more" * large)
            if self.options.running:
                running.push(view.pop_all())
        self.shell(".", HOST + "; sync both lost")
        self.states["undo"] = self.state()
        if self.options.command == "undo":
            self.machine.run(*MERGE)
            self.states["merge"] = self.state()
        if not self.options.unsynced:
            self.machine.run("sync", "-f", *self.machine.places)

    def record(self):
        command = self.options.command
        with self.machine.power() as power, contextlib.ExitStack() as running:
            self.work(running)
            first = power.point()
            self.machine.run(*self.commands[command])
            self.end = power.point()
            self.states.setdefault(command, self.state())
        points = [point for point in power.history.points(first) if point < self.end]
        return power.history, [*points, self.end]

    def outcome(self):
        """The command as after which all is, or None if only the session's unsynced work is off."""
        self.machine.run("gym", "list")
        project = tree(self.machine.project)
        if self.options.unsynced and difference(project, self.states["undo"]).keys() == {
                "(status)", "(diff)"}:
            return None
        now = self.state()
        wrong = {name: difference(state, now) for name, state in self.states.items()}
        nearest = min(wrong, key=lambda name: len(wrong[name]))
        assert not wrong[nearest], f"not as after the {nearest}: {wrong[nearest]}"
        return nearest

    def check_way_back(self):
        self.machine.run("gym", "undo")
        wrong = difference(self.states["undo"], self.state())
        assert not wrong, f"the undo gives {wrong}"

    def check(self, inodes, point, cuts_again=True):
        with self.machine.power(inodes) as power:
            outcome = self.outcome()
            recovered = power.point()
            assert point < self.end or outcome == self.options.command, "it had ended"
            if outcome == "merge":
                self.check_way_back()
        points = [each for each in power.history.points() if each < recovered] + [recovered]
        if cuts_again and recovered > 0 and self.rng.random() < 0.25:
            try_cuts(power.history, points, 2, self.rng.random(),
                     lambda again, _: self.check(again, point, False))


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("command", choices=["merge", "undo"])
    parser.add_argument("--cuts", type=int, default=0, help="how many; by default all")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--disks", type=int, default=1)
    for flag in ("--running", "--large", "--unsynced"):
        parser.add_argument(flag, action="store_true")
    options = parser.parse_args()
    trial = Trial(options)
    print(try_cuts(*trial.record(), options.cuts, options.seed, trial.check), "cuts")


main()

#!/usr/bin/env python3
"""cut_history.py rewind|fork|write [OPTION...]

Cuts the power during and after a rewind, a fork, or writes that follow a labelled checkpoint. The
first two must leave the old state or the new one, and the new one if the command had ended. The
labelled checkpoint must read as it was, or say that it has lost a file; never as something else.
"""

import argparse

from machine import VIEW, Machine, try_cuts

PROJECT = "mkdir old; for name in edited moved gone old/a; do echo $name >$name; done; sync -f ."
FIRST = """
echo one >edited; mv moved there; rm gone; mkdir new; echo one | tee new/a log patched >swapped
"""
SECOND = """
echo two >edited; echo two >>log; rm -r new; echo back >gone; mv old again
printf t | dd of=patched conv=notrunc status=none; echo two >temp; mv temp swapped
"""
COMMANDS = {"rewind": ("gym", "rewind", "first"), "fork": ("gym", "fork", "--at", "first", "other")}


class Trial:
    def __init__(self, command):
        self.command = command
        self.machine = Machine(1)

    def shell(self, place, script):
        self.machine.run("env", "-C", place, "bash", "-euc", script)

    def diff(self, *options, name="work"):
        return self.machine.attempt("gym", "diff", "-n", name, *options)

    def record(self):
        with self.machine.power() as power:
            self.machine.project.mkdir()
            self.shell(".", PROJECT)
            with self.machine.view():
                self.shell(VIEW, FIRST)
                self.machine.run("gym", "checkpoint", "-m", "first")
                self.first = self.diff().stdout
                start = power.point()
                self.shell(VIEW, SECOND)
            self.second = self.diff().stdout
            if self.command in COMMANDS:
                self.machine.run("sync", "-f", ".")
                start = power.point()
                self.machine.run(*COMMANDS[self.command])
            self.end = power.point()
        points = [point for point in power.history.points(start) if point < self.end]
        return power.history, [*points, self.end]

    def check_rewind(self, has_ended):
        now = self.diff()
        assert now.stdout == self.first or (now.stdout == self.second and not has_ended), now
        for checkpoint, expected in (("2", self.second), ("first", self.first)):
            self.machine.run("gym", "rewind", "-n", "work", checkpoint)
            assert self.diff().stdout == expected, self.diff()

    def check_fork(self, has_ended):
        assert self.diff().stdout == self.second
        forked = self.diff(name="other")
        is_absent = "there is no session" in forked.stderr
        assert forked.stdout == self.first or (is_absent and not has_ended), forked

    def check_write(self, _):
        rewound = self.machine.attempt("gym", "rewind", "first")
        if "has lost" not in rewound.stderr:
            assert self.diff().stdout == self.first, (rewound, self.diff())

    def check(self, inodes, point):
        with self.machine.power(inodes):
            getattr(self, "check_" + self.command)(point == self.end)


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("command", choices=["rewind", "fork", "write"])
    parser.add_argument("--cuts", type=int, default=0, help="how many; by default all")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    trial = Trial(options.command)
    print(try_cuts(*trial.record(), options.cuts, options.seed, trial.check), "cuts")


main()

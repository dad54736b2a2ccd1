#!/usr/bin/env python3
"""merge_kills.py MODE merge|undo [--view DIR [--daemon]] [--lasting] [--on PATTERN] [--every N]
                  [OPTION...]

Injects a fault (see support/faults/fault.c) at each call of a merge or an undo in turn, in the
current folder's session "work". After the next gym command, project and session must be wholly as
before or as after. With --daemon, this mounts the view itself, and the calls are those of its
daemon.
"""

import argparse
import contextlib
import errno
import os
import stat
import subprocess
import sys
from pathlib import Path

FAULT = os.environ["GYM_BUILD"] + "/tests/fault"
SESSION = Path(os.environ["XDG_STATE_HOME"], "gym/sessions/work")
SWITCH = Path(os.environ["TMPDIR"], "faults-on")
LOG = Path(os.environ["TMPDIR"], "injected")
NEVER_INJECTED = 77
KILLED = 137
CAUSES = {
    "fail": os.strerror(errno.EIO),
    "read": os.strerror(errno.EIO),
    "full": os.strerror(errno.ENOSPC),
    "files": os.strerror(errno.EMFILE),
    "memory": os.strerror(errno.ENOMEM),
    "alloc": "out of memory",
    "kill": "",
}
TIME = "(time) "


def tree(top, prefix):
    """Each file's time has a key of its own."""
    found = {}
    for folder, dirs, files in os.walk(top):
        for path in (Path(folder, name) for name in dirs + files):
            info = path.lstat()
            name = prefix + str(path.relative_to(top))
            found[name] = [oct(info.st_mode)]
            if stat.S_ISLNK(info.st_mode):
                found[name].append(os.readlink(path))
            elif stat.S_ISREG(info.st_mode):
                found[name].append(path.read_bytes())
                found[TIME + name] = info.st_mtime_ns
    return found


def run(*command):
    return subprocess.run(command, capture_output=True, text=True, errors="replace")


def gym(*words):
    done = run("gym", *words)
    assert done.returncode == 0, (words, done.stderr)
    return done.stdout


@contextlib.contextmanager
def mounted(view, *prefix):
    mount = [*prefix, "gymfs", "mount", ".", view, "-f", "-n", "work"]
    with subprocess.Popen(mount, stdout=subprocess.PIPE, stderr=sys.stderr) as daemon:
        try:
            assert daemon.stdout.readline() and os.statvfs(view)
            yield
        finally:
            run("umount", "--lazy", view)


class Trial:
    def __init__(self, options, merge):
        self.options = options
        self.steps = {"merge": merge, "undo": ["undo"]}
        with self.view():
            self.states = {"undo": self.state()}
            gym(*merge)
            self.states["merge"] = self.state()
            gym("undo")
            wrong = self.differences("undo", self.state())
        assert not wrong, f"not as before the merge: {wrong}"

    def view(self, *prefix):
        is_ours = self.options.daemon
        return mounted(self.options.view, *prefix) if is_ours else contextlib.nullcontext()

    def state(self):
        listing = [line for line in gym("status").splitlines() if line.startswith("  ")]
        state = {"(status)": listing, "(diff)": listing and gym("diff")} | tree(".", "")
        if self.options.view:
            run("gymfs", "status", self.options.view)
            state |= tree(self.options.view, "(view) ")
        return state

    def differences(self, after, now):
        """Only the old project has times to keep."""
        was = self.states[after]
        free = TIME if after == "merge" else TIME + "(view) "
        return {key: (was.get(key), now.get(key)) for key in {*was, *now}
                if was.get(key) != now.get(key) and not key.startswith(free)}

    def fault(self, at, *options):
        lasting = ["--lasting"] if self.options.lasting else []
        return [FAULT, *options, *lasting, self.options.mode, str(at)]

    def inject_in_gym(self, at, command):
        done = run(*self.fault(at, "--log", LOG, "--on", self.options.on), *command)
        # Whoever ends it may get a fault too.
        if (SESSION / "merges/pending").exists():
            again = run(*self.fault(at * 7 % 41 + 1), "gym", "list")
            print(again.stderr, end="", file=sys.stderr)
        return done

    def inject_in_daemon(self, at, command):
        with self.view(*self.fault(at, "--log", LOG, "--on", self.options.on, "--while", SWITCH)):
            SWITCH.touch()
            done = run(*command)
            SWITCH.unlink()
        return done

    def inject(self, at):
        """Returns whether the command took effect, or None if it ran out of calls to fail."""
        forth = self.options.command
        LOG.write_text("")
        inject = self.inject_in_daemon if self.options.daemon else self.inject_in_gym
        done = inject(at, ["gym", *self.steps[forth]])
        injected = LOG.read_text(errors="replace").partition("\n")[0]
        print(f"at {at} ({injected}): {done.returncode} {done.stderr}", file=sys.stderr)
        self.check_report(done)
        with self.view():
            now = self.state()
        wrong = self.differences(forth, now)
        took_effect = not wrong
        if wrong:
            also = self.differences(other(forth), now)
            assert not also, f"neither old nor new: {min(wrong, also, key=len)}"
            assert done.returncode in (1, KILLED)
        assert not (took_effect and "nothing was" in done.stderr)
        if self.options.daemon or not self.options.view:
            assert run("gymfs", "fsck", "-n", "work").returncode == 0
        assert injected or took_effect
        return took_effect if injected else None

    def check_report(self, done):
        mode = self.options.mode
        is_deadly = mode in ("kill", "alloc")
        failure = KILLED if is_deadly and not self.options.daemon else 1
        assert done.returncode in (0, NEVER_INJECTED, failure)
        cause = "daemon" if is_deadly and self.options.daemon else CAUSES[mode]
        assert done.returncode != failure or cause in done.stderr, "the cause is not named"


def other(command):
    return "undo" if command == "merge" else "merge"


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("mode")
    parser.add_argument("command")
    parser.add_argument("--view")
    parser.add_argument("--daemon", action="store_true")
    parser.add_argument("--lasting", action="store_true")
    parser.add_argument("--on", default="*")
    parser.add_argument("--every", type=int, default=1)
    options, flags = parser.parse_known_args()
    trial = Trial(options, ["merge", *flags])
    outcomes = []
    at_start = options.command == "merge"
    while None not in outcomes:
        if not at_start:
            with trial.view():
                gym(*trial.steps[other(options.command)])
        outcomes.append(trial.inject(1 + options.every // 2 + len(outcomes) * options.every))
        at_start = outcomes[-1] is False
    assert len(outcomes) > 1, "nothing was injected"
    print(f"# {len(outcomes) - 1} points, of which {outcomes.count(False)} left the old tree")


main()

"""users_work_model.py SEED...: a user and an agent act at random on one repository, and merge.

A file is a row of slots, far enough apart to merge by lines, and every value that anyone writes is
unique. So each value in a merged file shows whose it is. A merge must keep each of the user's
values, unless the agent replaced that very one. It must bring the agent's values, or else refuse
and write nothing, and is then made with --prefer host. It must not refuse if the agent only edited
what it saw.
"""

import collections
import itertools
import os
import random
import subprocess
import sys
import time

SLOTS = 4
TRACKED = ["a", "b", "build/c"]
NAMES = TRACKED + ["d", "e"]
counter = itertools.count()


def run(*command, cwd=None):
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True, check=False)


def must(*command, cwd=None):
    result = run(*command, cwd=cwd)
    assert result.returncode == 0, (command, result.stdout, result.stderr)
    return result.stdout


def write(path, values):
    """A slot whose value is None has no line."""
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with open(path, "w") as file:
        for slot, value in enumerate(values):
            line = f"{slot}={value}\n" if value else ""
            file.write(f"above {slot}\n{line}below {slot}\n")


def read(path):
    if not os.path.exists(path):
        return None
    with open(path) as file:
        found = dict(line.strip().split("=") for line in file if "=" in line)
    return [found.get(str(slot)) for slot in range(SLOTS)]


def fresh(author):
    return f"{author}{next(counter)}"


def fresh_file(author):
    return [fresh(author) for _ in range(SLOTS)]


class Story:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.name = f"seed{seed}"
        self.project = os.path.abspath(self.name)
        self.view = self.project + "-view"
        self.events = []
        self.copies = {}
        # For each file and slot: what the agent has been shown, and what it replaced on purpose.
        self.shown = collections.defaultdict(set)
        self.replaced = collections.defaultdict(set)
        self.removed = set()
        self.held = set()
        self.may_clash = False

    def on_host(self, name):
        return os.path.join(self.project, name)

    def in_view(self, name):
        return os.path.join(self.view, name)

    def host_tree(self):
        return {name: (read(self.on_host(name)), os.access(self.on_host(name), os.X_OK))
                for name in NAMES}

    # The user

    def user_edits(self, name, slot):
        values = read(self.on_host(name))
        if values:
            values[slot] = fresh("user") if self.random.random() < 0.8 else None
        write(self.on_host(name), values or fresh_file("user"))
        self.may_clash |= name in self.held

    def user_commits(self, name, slot):
        self.user_edits(name, slot)
        must("git", "add", name, cwd=self.project)
        run("git", "commit", "-m", "Work", name, cwd=self.project)

    def user_commits_all(self, _name, _slot):
        must("git", "add", "-A", cwd=self.project)
        run("git", "commit", "-m", "Work", cwd=self.project)

    def user_stages(self, name, _slot):
        run("git", "add", name, cwd=self.project)

    def user_deletes(self, name, _slot):
        run("rm", name, cwd=self.project)
        self.may_clash |= name in self.held

    def user_makes_executable(self, name, _slot):
        run("chmod", "+x", name, cwd=self.project)

    # The agent

    def show(self, name):
        values = read(self.in_view(name))
        for slot, value in enumerate(values or []):
            self.shown[name, slot].add(value)
        return values

    def agent_reads(self, name, _slot):
        self.copies[name] = self.show(name)

    def agent_searches(self, _name, _slot):
        for name in NAMES:
            self.show(name)

    def agent_edits(self, name, slot):
        values = self.show(name)
        if values:
            self.replaced[name, slot].add(values[slot])
            write(self.in_view(name), values[:slot] + [fresh("agent")] + values[slot + 1:])
            self.held.add(name)

    def agent_writes_old_copy(self, name, slot):
        values = self.copies.get(name)
        if values:
            values = values[:slot] + [fresh("agent")] + values[slot + 1:]
            # Nobody can tell a line of the agent's own from an improvement of one that it saw.
            for own in range(SLOTS):
                if (values[own] or "").startswith("agent"):
                    self.replaced[name, own] |= self.shown[name, own]
            write(self.in_view(name), values)
            self.may_clash = True

    def agent_removes(self, name, _slot):
        run("rm", name, cwd=self.view)
        self.removed.add(name)
        self.may_clash = True

    def agent_runs_git(self, name, slot):
        command = self.random.choice([
            f"checkout -- {name}", "checkout -- .", "stash", "stash -u", "stash pop",
            "reset --hard", "clean -fd", "commit -am Work", "status", "diff"])
        self.events.append(f"  git {command}")
        if command.split()[0] in ("stash", "commit", "status", "diff"):
            self.agent_searches(None, None)
        if command == "stash pop" and run("git", *command.split(), cwd=self.view).returncode:
            command = "reset --hard"
        if command != "stash pop":
            run("git", *command.split(), cwd=self.view)
        self.may_clash |= command not in ("status", "diff")
        if self.random.random() < 0.5:
            self.events.append(f"  and edits {name} {slot}")
            self.agent_edits(name, slot)

    # The merge

    def committed(self, name):
        commits = must("git", "log", "--format=%H", cwd=self.project).split()
        return [run("git", "show", f"{commit}:{name}", cwd=self.project).stdout
                for commit in commits]

    def check_file(self, name, before, after, could_go):
        (old, was_executable), (new, is_executable) = before, after
        mine = read(self.in_view(name)) if new is None else None
        if old is None:
            assert new is None or name in self.removed or any(
                value and value.startswith("agent") for value in new), f"{name} came back"
            return
        if new is None:
            assert could_go and mine is None, f"{name} was deleted"
            return
        assert is_executable or not was_executable, f"{name} lost its mode"
        for slot in range(SLOTS):
            is_agents = (old[slot] or "").startswith("agent")
            assert new[slot] == old[slot] or is_agents or old[slot] in self.replaced[name, slot], \
                f"{name} lost {old[slot]} in slot {slot}"

    def may_go(self, name):
        """Only if a commit has each of the user's values."""
        history = "".join(self.committed(name))
        return all(not value or value.startswith("agent") or f"={value}\n" in history
                   for value in read(self.on_host(name)) or [])

    def merge(self):
        before = self.host_tree()
        could_go = {name: self.may_go(name) for name in NAMES}
        # From the session's folder, since to read the view would show the files to the agent.
        upper = os.path.expanduser(f"~/.local/state/gym/sessions/{self.name}/upper")
        written = {name: read(os.path.join(upper, name)) or [] for name in NAMES}
        result = run("gym", "merge", "-n", self.name)
        self.events.append(f"merge: {result.returncode}\n{result.stdout}{result.stderr}")
        if result.returncode != 0:
            assert result.returncode == 1 and self.host_tree() == before, "a refused merge wrote"
            assert self.may_clash, "a merge was refused for nothing"
            self.events.append(must("gym", "merge", "-n", self.name, "--prefer", "host"))
        after = self.host_tree()
        for name in NAMES:
            self.check_file(name, before[name], after[name], could_go[name])
            for slot, value in enumerate(written[name]):
                is_new = value and value.startswith("agent") and value not in self.merged
                if is_new and not result.returncode:
                    found = (after[name][0] or [None] * SLOTS)[slot]
                    assert found == value, f"{name} lacks {value}"
            self.merged.update(written[name])
        self.held.clear()

    def act(self, actions):
        action = self.random.choice(actions)
        name, slot = self.random.choice(self.names), self.random.randrange(SLOTS)
        self.events.append(f"{action.__name__} {name} {slot}")
        action(name, slot)

    def play(self):
        user = [self.user_edits] * 3 + [self.user_commits] * 2 + [
            self.user_commits_all, self.user_stages, self.user_deletes, self.user_makes_executable]
        careful = [self.agent_reads, self.agent_searches] + [self.agent_edits] * 3
        careless = [self.agent_reads] + [self.agent_writes_old_copy, self.agent_runs_git] * 3
        agent = careful if self.random.random() < 0.2 else careful + careless + [self.agent_removes]
        self.names = self.random.sample(NAMES, self.random.choice([1, 1, 2, 3]))
        self.merged = set()
        for name in TRACKED:
            write(self.on_host(name), fresh_file("first"))
        must("git", "init", cwd=self.project)
        self.user_commits_all(None, None)
        for _ in range(self.random.randrange(3)):
            self.act(user)
        time.sleep(0.02)
        must("gymfs", "mount", self.project, self.view, "-n", self.name)
        try:
            time.sleep(0.02)
            self.play_rounds(user, agent)
        finally:
            must("gymfs", "unmount", self.view)

    def play_rounds(self, user, agent):
        if self.random.random() < 0.7:
            self.events.append("git status, and all is read")
            must("git", "status", cwd=self.view)
            for name in NAMES:
                self.agent_reads(name, None)
        for _ in range(3):
            for _ in range(self.random.randrange(3, 10)):
                if self.random.random() < 0.6:
                    self.act(agent)
                    continue
                self.act(user)
                must("gymfs", "status", self.view)  # so that the view has caught up
            self.merge()
            must("gymfs", "status", self.view)


def main():
    merges = collections.Counter()
    for seed in sys.argv[1:]:
        story = Story(seed)
        try:
            story.play()
        except AssertionError:
            print(f"seed {seed}:", *story.events, sep="\n")
            raise
        merges.update(event[:8] for event in story.events if event.startswith("merge"))
    print(dict(merges))
    assert len(sys.argv) < 10 or merges["merge: 0"] > merges["merge: 1"] > 0


main()

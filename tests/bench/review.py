"""Review and merge, whose cost should follow the change and not the project."""

import json
import os
import pty
import shlex
import subprocess
import time
from collections import defaultdict
from pathlib import Path

import project
import report
from bench import MIB, QUOTAS, Bench, Failure, Group, expect, run

CHANGES = 10


def session_with(bench: Bench, top: Path, script: str) -> list[str]:
    """The options that name a new session, in which the script has run."""
    session = ["--session-dir", str(bench.folder() / "session")]
    run(["gym", "run", *session, *QUOTAS, "--bind-ro", bench.projects, "-q", "--", "bash", "-ec",
         script], top)
    return session


def status(bench: Bench) -> list[report.Figure]:
    files = 10 * bench.files
    top = project.repository(bench, files)
    edited = run(f"git ls-files src | sed -n 1,{CHANGES}p", top).output.split()
    session = session_with(bench, top, f"sed -i 1d {shlex.join(edited)}")
    listed = json.loads(run(["gym", "status", "--json", *session], top).output)["changes"]
    expect("the changes", sorted(change["path"] for change in listed), sorted(edited))
    times = [1000 * run(["gym", "status", *session], top).seconds for _ in range(5 * bench.rounds)]
    return [report.Figure(f"`gym status` of {CHANGES} changes in {files:,} files", times, "ms",
                          100)]


def status_moved(bench: Bench) -> list[report.Figure]:
    """The user renames a folder in which the session works, in a commit that they pull."""
    top, upstream = bench.folder(), bench.folder()
    run(["git", "clone", "-q", project.repository(bench, bench.files), upstream])
    run(["git", "clone", "-q", upstream, top])
    edited = run(f"git ls-files src | sed -n 1,{CHANGES}p", top).output.split()
    session = session_with(bench, top, f"sed -i 1d {shlex.join(edited)}")
    run("git mv src moved; git -c user.name=u -c user.email=u@example.org commit -qm move",
        upstream)
    run("git pull -q", top)
    listed = json.loads(run(["gym", "status", "--json", *session], top).output)["changes"]
    expect("the new names", sorted(change.get("moved_to", "") for change in listed),
           sorted(path.replace("src", "moved", 1) for path in edited))
    times = [1000 * run(["gym", "status", *session], top).seconds for _ in range(3 * bench.rounds)]
    return [report.Figure(f"`gym status` after the user has moved {bench.files:,} files", times,
                          "ms", 1000)]


def open_screen(top: Path, session: list[str], count: int) -> float:
    """The seconds until `gym review` has drawn its first screen, on a terminal of 120 by 40."""
    master, slave = pty.openpty()
    env = {**os.environ, "TERM": "xterm-256color", "COLUMNS": "120", "LINES": "40"}
    start = time.perf_counter()
    with subprocess.Popen(["gym", "review", *session], cwd=top, env=env, stdin=slave, stdout=slave,
                          stderr=slave), open(master, "r+b", buffering=0) as terminal:
        os.close(slave)
        drawn = b""
        try:
            while b" help" not in drawn:
                drawn += terminal.read(1 << 16)
        except OSError as error:
            raise Failure(f"gym review has ended: {drawn[-2000:]!r}") from error
        seconds = time.perf_counter() - start
    expect("the screen counts all changes", f"0 of {count} read".encode() in drawn, True)
    return seconds


def screen(bench: Bench) -> list[report.Figure]:
    count = bench.scaled(10_000)
    top = project.repository(bench, bench.files)
    session = session_with(
        bench, top, f"git ls-files src | sed -n 1,{count}p | xargs sed -i '1s/^/ /'")
    bench.settle()
    times = [1000 * open_screen(top, session, count) for _ in range(3 * bench.rounds)]
    return [report.Figure(f"opening `gym review` on {count:,} edited files", times, "ms", 1000)]


def merge(bench: Bench, what: str, script: str, check: str) -> list[report.Figure]:
    """The script changes the project's folder new/; with none, the session adds that folder.

    `check` tests the merged project. In it, {new} is the folder as it was.
    """
    count = bench.scaled(10_000)
    new = shlex.quote(str(project.archive(bench, count).parent / "new"))
    copy = f"cp -a {new} ."
    seconds = defaultdict(list)
    for way in bench.turns(["copy", "merge"]):
        top = bench.folder()
        command = f"{copy}; sync --file-system ."
        if way == "merge":
            if script:
                run(copy, top)
            command = shlex.join(["gym", "merge", *session_with(bench, top, script or copy)])
        bench.settle()
        seconds[way].append(run(command, top).seconds)
        if way == "merge":
            run(check.format(new=new), top)
    return [report.comparison(f"`gym merge` of {count:,} {what} against `cp -a` and `sync`",
                              seconds["merge"], seconds["copy"], 3)]


def merge_new(bench: Bench) -> list[report.Figure]:
    return merge(bench, "new files", "", "diff -r {new} new")


def merge_edited(bench: Bench) -> list[report.Figure]:
    return merge(bench, "edited files", "for f in $(find new -type f); do echo EDITED >>$f; done",
                 "test $(grep -rl EDITED new | wc -l) = $(find {new} -type f | wc -l)")


def merge_renamed(bench: Bench) -> list[report.Figure]:
    return merge(bench, "files in a renamed folder", "mv new moved",
                 "diff -r {new} moved; test ! -e new")


def peak_memory(bench: Bench, size: int) -> dict[str, float]:
    """In MiB, for each command and what it starts, with one large file edited and one added."""
    top = project.with_large_file(bench, size)
    session = session_with(bench, top, "cp large.txt added.txt; echo more >>large.txt")
    result = bench.folder() / "peak"
    peaks = {}
    for command in ("status", "diff", "merge"):
        measured = ["time", "-f", "%M", "-o", str(result), "gym", command, *session]
        run(f"command {shlex.join(measured)} >/dev/null", top)
        peaks[command] = int(result.read_text()) / 1024
    expect("the merged sizes", run("stat -c %s added.txt large.txt", top).output.split(),
           [str(size), str(size + len("more\n"))])
    run(["rm", "-r", top, session[-1]])
    return peaks


def memory(bench: Bench) -> list[report.Figure]:
    size = bench.scaled(32 * MIB)
    small, large = peak_memory(bench, size), peak_memory(bench, 10 * size)
    sizes = " against ".join(f"{report.number(n / MIB)} MiB" for n in (10 * size, size))
    return [
        report.Figure(f"peak memory of `gym {command}`, files of {sizes}",
                      [large[command] / small[command]], "times", 1.2,
                      detail=f"{large[command]:.1f} MiB against {small[command]:.1f} MiB")
        for command in small
    ]


JOBS = {"status": status, "status-moved": status_moved, "screen": screen, "merge": merge_new,
        "merge-edited": merge_edited, "merge-renamed": merge_renamed, "memory": memory}
GROUP = Group("review", "Review and merge", JOBS, report.figures)

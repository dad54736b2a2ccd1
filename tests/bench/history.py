"""Checkpoints: what one costs, what many cost other work, and what rewinds and forks depend on."""

from collections import defaultdict
from pathlib import Path

import mounts
import project
import report
from bench import Bench, Group, expect, run

REPEATS = 5
EDITS = "for i in $(seq 10); do echo $RANDOM >edit$i; done"


def gym(view: Path, *words: str) -> list[str | Path]:
    return ["gym", words[0], "--session-dir", view.parent / "session", *words[1:]]


def one_checkpoint(bench: Bench) -> list[report.Figure]:
    count = bench.scaled(50_000)
    seconds = []
    with mounts.view(bench, bench.folder()) as view:
        run(["tar", "xf", project.archive(bench, count)], view)
        last = int(run(gym(view, "checkpoint")).output)
        bench.settle()
        for turn in range(bench.rounds * REPEATS):
            (view / "edited").write_text(str(turn))
            outcome = run(gym(view, "checkpoint"))
            expect("the checkpoint's number", int(outcome.output), last + 1 + turn)
            seconds.append(outcome.seconds)
    return [report.Figure(f"`gym checkpoint` after one edit, in a session of {count:,} files",
                          [1000 * each for each in seconds], "ms", 10)]


def many_checkpoints(bench: Bench) -> list[report.Figure]:
    count = bench.scaled(1000)
    archive = project.archive(bench, bench.scaled(10_000))
    seconds = defaultdict(list)
    for checkpoints in bench.turns([0, count]):
        with mounts.view(bench, project.repository(bench, bench.files)) as view:
            for number in range(count):
                (view / f"edit{number % 100}").write_text(str(number))
                if checkpoints:
                    run(gym(view, "checkpoint"))
            run("git status", view)
            bench.settle()
            work = f"tar xf {archive}; sed -i s/^/x/ edit*; git status --short"
            seconds[checkpoints].append(run(work, view).seconds)
    return [report.comparison(f"untar, edits and `git status` after {count:,} checkpoints, "
                              "against none", seconds[count], seconds[0], 1.1)]


def rewind_and_fork(bench: Bench) -> list[report.Figure]:
    few, many = max(bench.files // 100, 4), bench.files * 10
    seconds = defaultdict(list)
    for size in bench.turns([few, many]):
        with mounts.view(bench, project.repository(bench, size)) as view:
            run(EDITS, view)
            first = run(gym(view, "checkpoint")).output.strip()
            expected = run("cat edit*", view).output
            # The warm-up would compete for the two CPUs.
            run("while pgrep -x -r R,S,D gym-warm-up; do sleep 0.1; done")
            for turn in range(REPEATS):
                run(EDITS, view)
                bench.settle()
                seconds["rewind", size].append(run(gym(view, "rewind", first)).seconds)
                expect("the files after a rewind", run("cat edit*", view).output, expected)
                name = f"{view.parent.name}-{turn}"
                seconds["fork", size].append(run(gym(view, "fork", name)).seconds)
    return [report.comparison(f"`gym {command}` of 10 files, at {many:,} files against {few:,}",
                              seconds[command, many], seconds[command, few], 1.1)
            for command in ("rewind", "fork")]


GROUP = Group("history", "Checkpoints",
              {"checkpoint": one_checkpoint, "checkpoints": many_checkpoints,
               "rewind": rewind_and_fork}, report.figures)

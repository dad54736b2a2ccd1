"""What it costs to enter the sandbox."""

from collections import defaultdict
from pathlib import Path

import project
import report
from bench import Bench, Command, Group, run

GYM = ("gym", "run", "--", "true")
PINNED = ("gym", "run", "--pin", "--", "true")
BWRAP = ("bwrap", "--unshare-all", "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc",
         "true")
STARTS = 10  # in a round


def race(bench: Bench, *starts: tuple[Command, Path]) -> list[list[float]]:
    seconds = defaultdict(list)
    bench.settle()
    for start in bench.turns(starts, bench.scaled(STARTS)):
        seconds[start].append(run(*start).seconds)
    return [seconds[start] for start in starts]


def start(bench: Bench) -> list[report.Figure]:
    top = project.repository(bench, bench.files)
    gym, bwrap = race(bench, (GYM, top), (BWRAP, top))
    copies = [run(["cp", "-a", top, bench.folder()]).seconds for _ in range(bench.rounds)]
    return [
        report.comparison("`gym run -- true` against `bwrap true`", gym, bwrap, 5),
        report.comparison("`cp -a` of the project against `gym run -- true`", copies, gym, 100,
                          at_least=True),
    ]


def start_by_size(bench: Bench) -> list[report.Figure]:
    few, many = bench.scaled(400), 10 * bench.files
    large, small = race(bench, *((GYM, project.repository(bench, n)) for n in (many, few)))
    # "No slower", with room for the noise of two medians.
    return [report.comparison(f"`gym run -- true` at {many:,} files against {few:,}",
                              large, small, 1.1)]


def start_pinned(bench: Bench) -> list[report.Figure]:
    top = project.repository(bench, bench.files)
    pinned, status = race(bench, (PINNED, top), (("git", "status"), top))
    return [report.comparison("`gym run --pin -- true` against `git status`", pinned, status, 20)]


GROUP = Group("startup", "Start-up",
              {"start": start, "start-size": start_by_size, "start-pin": start_pinned},
              report.figures)

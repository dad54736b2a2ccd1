"""What a command costs in a cloud mode, against mocks that delay all that crosses to them."""

import contextlib
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

import project
import report
from bench import Bench, Failure, Group

sys.path.append(str(Path(__file__).resolve().parent.parent / "support/mocks"))
import cloud  # noqa: E402

CLOUDS = ("e2b", "sprites", "daytona")
ROUND_TRIP_MS = 50
COMMANDS = 10  # in a round
# As a model would think. Meanwhile gym opens the shells for the next command.
PAUSE_S = 0.5
AGENT = """#!/bin/sh
[ "$1" != --version ] || exec echo 1.19.5
while read -r line; do eval "$line" </dev/null >&2; echo $?; done
"""


@dataclass
class Agent:
    """Stands in for an agent, and runs the lines that it is given."""

    process: subprocess.Popen[str]
    mock: Any

    def do(self, line: str) -> float:
        assert self.process.stdin and self.process.stdout
        time.sleep(PAUSE_S)
        start = time.perf_counter()
        print(line, file=self.process.stdin, flush=True)
        if self.process.stdout.readline() != "0\n":
            raise Failure(f"the agent's line has failed: {line}")
        return time.perf_counter() - start

    def bytes_so_far(self) -> int:
        return sum(request["received"] + request["sent"] for request in self.mock.requests())


@contextlib.contextmanager
def agent_in(bench: Bench, mode: str, top: Path, round_trip_ms: int) -> Iterator[Agent]:
    """Its first upload is done."""
    folder = bench.folder()
    program = folder / "opencode"
    program.write_text(AGENT)
    program.chmod(0o755)
    with cloud.Mock(mode, folder) as mock:
        mock.set_round_trip(round_trip_ms)
        with subprocess.Popen(
            ["gym", "run", "-q", "--discard", "--mode", mode, "prompt"], cwd=top, text=True,
            env=os.environ | mock.environment | {"OPENCODE_BIN": str(program)},
            stdin=subprocess.PIPE, stdout=subprocess.PIPE,
        ) as process:
            agent = Agent(process, mock)
            for _ in range(2):
                agent.do("/.gym/gymsh -c true")
            yield agent


def idle_seconds(bench: Bench, mode: str, top: Path, round_trip_ms: int) -> list[float]:
    with agent_in(bench, mode, top, round_trip_ms) as agent:
        count = bench.rounds * bench.scaled(COMMANDS)
        return [agent.do("/.gym/gymsh -c true") for _ in range(count)]


def trips(bench: Bench) -> list[report.Figure]:
    top = project.repository(bench, bench.scaled(4000))
    rows = []
    for mode in CLOUDS:
        near = idle_seconds(bench, mode, top, 0)
        far = idle_seconds(bench, mode, top, ROUND_TRIP_MS)
        rows.append(report.Figure(
            f"{mode}: a command that changes nothing",
            [1000 * (seconds - median(near)) / ROUND_TRIP_MS for seconds in far], "round trips", 3,
            detail=f"{report.milliseconds(far)} at {ROUND_TRIP_MS} ms, against "
                   f"{report.milliseconds(near)} at none"))
    return rows


def bytes_for_edits(bench: Bench, mode: str, files: int) -> list[float]:
    """One file is changed on each side."""
    counts = []
    with agent_in(bench, mode, project.repository(bench, files), 0) as agent:
        for _ in range(bench.rounds):
            before = agent.bytes_so_far()
            agent.do("echo edit >>local.txt; /.gym/gymsh -c 'cat local.txt >remote.txt'")
            agent.do("cmp local.txt remote.txt")
            counts.append(float(agent.bytes_so_far() - before))
    return counts


def sent(bench: Bench) -> list[report.Figure]:
    few, many = bench.scaled(400), bench.files
    rows = []
    for mode in CLOUDS:
        small, large = (bytes_for_edits(bench, mode, files) for files in (few, many))
        rows.append(report.Figure(
            f"{mode}: bytes for an edit on each side, at {many:,} files against {few:,}",
            report.ratios(large, small), "times", 1.2,
            detail=f"{median(large):,.0f} against {median(small):,.0f}"))
    return rows


GROUP = Group("remote", "The cloud modes", {"trips": trips, "bytes": sent}, report.figures)

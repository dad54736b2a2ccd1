"""Real opencode, with a scripted model on the loopback."""

import contextlib
import json
import os
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import project
import report
from bench import Bench, Failure, Group, Outcome, expect, run

MODEL = Path(__file__).resolve().parent.parent / "support/mocks/scripted_model.py"
# What gym sets inside, so that opencode waits for no download outside either.
OFFLINE = {"OPENCODE_DISABLE_MODELS_FETCH": "1", "OPENCODE_DISABLE_AUTOUPDATE": "1",
           "OPENCODE_DISABLE_LSP_DOWNLOAD": "1", "npm_config_offline": "true"}
# Runs as a tool call, whose parent is gymsh. Prints the clock before, between and after.
SHELL_RACE = """gymsh=$(head -zn1 /proc/$PPID/cmdline | tr -d '\\0'); [[ $gymsh == */gymsh ]] &&
for ((i = 0; i < %d; i++)); do
    a=$EPOCHREALTIME; $gymsh -c true; b=$EPOCHREALTIME; bash -c true; echo $a $b $EPOCHREALTIME
done"""


@contextlib.contextmanager
def scripted_model(bench: Bench, script: list[tuple[str, dict[str, Any]]]) -> Iterator[Path]:
    folder = bench.folder()
    (folder / "script.json").write_text(json.dumps(script))
    with subprocess.Popen([sys.executable, MODEL, folder], stderr=subprocess.DEVNULL) as server:
        try:
            while not (folder / "port").exists():
                if server.poll() is not None:
                    raise Failure(f"{MODEL} did not start")
                time.sleep(0.01)
            yield folder
        finally:
            server.kill()


def new_user(bench: Bench, model: Path) -> dict[str, str]:
    """The environment of someone whose opencode knows the model, and has not seen the project."""
    home = bench.folder()
    options = {"baseURL": f"http://127.0.0.1:{(model / 'port').read_text()}/v1", "apiKey": "x"}
    provider = {"npm": "@ai-sdk/openai-compatible", "models": {"m": {}}, "options": options}
    config = {"model": "mock/m", "enabled_providers": ["mock"], "provider": {"mock": provider}}
    (home / ".config/opencode").mkdir(parents=True)
    (home / ".config/opencode/opencode.json").write_text(json.dumps(config))
    return os.environ | OFFLINE | {"HOME": str(home)}


def prompt(bench: Bench, program: str, top: Path, model: Path) -> Outcome:
    """Returns what the tools told the model."""
    env = new_user(bench, model)
    bench.settle()
    outcome = run([program, "run", "do the task"], top, env)
    expect("opencode's last words", outcome.output.split("\n")[-2:], ["All done.", ""])
    messages = json.loads((model / "request.json").read_text())["messages"]
    told = "\n".join(message["content"] for message in messages if message["role"] == "tool")
    return Outcome(outcome.seconds, told)


def opencode() -> str:
    if "OPENCODE_BIN" not in os.environ:
        raise Failure("OPENCODE_BIN is not set; ./dev bench sets it")
    return os.environ["OPENCODE_BIN"]


def task_in(top: Path) -> list[tuple[str, dict[str, Any]]]:
    header = f"{top}/native/local.h"
    return [
        ("glob", {"pattern": "native/*.h"}),
        ("grep", {"pattern": "LOCAL"}),
        ("read", {"filePath": header}),
        ("edit", {"filePath": header, "oldString": "= 1", "newString": "= 2"}),
        ("write", {"filePath": f"{top}/native/new.h", "content": "enum { NEW };\n"}),
        ("bash", {"command": "make -s -j2 -C native && git status -s", "description": "Build"}),
    ]


def task(bench: Bench) -> list[report.Figure]:
    # A copy, as opencode without a sandbox changes it.
    top = bench.folder() / "project"
    run(["cp", "-a", project.repository(bench, bench.files), top])
    seconds = defaultdict(list)
    expected = None
    with scripted_model(bench, task_in(top)) as model:
        for program in bench.turns([opencode(), "gym"]):
            run("git checkout -q native; git clean -qfx native; touch -d '1 hour ago' native/*;"
                "git status", top)
            outcome = prompt(bench, program, top, model)
            expected = expected or outcome.output
            expect(f"what the tools said under {program}", outcome.output, expected)
            expect("the task's last line", outcome.output.strip()[-15:], "?? native/new.h")
            seconds[program].append(outcome.seconds)
    return [report.comparison("a task of six tool calls, against no sandbox",
                              seconds["gym"], seconds[opencode()], 1.1)]


def shell(bench: Bench) -> list[report.Figure]:
    opencode()
    pairs = bench.scaled(100)
    call = {"command": SHELL_RACE % pairs, "description": "Race"}
    with scripted_model(bench, [("bash", call)] * bench.rounds) as model:
        told = prompt(bench, "gym", project.repository(bench, bench.scaled(400)), model).output
    times = [line.split() for line in told.splitlines() if line]
    expect(f"the number of results in {told[:200]!r}", [len(t) for t in times],
           [3] * pairs * bench.rounds)
    added = [1000 * (2 * float(b) - float(a) - float(c)) for a, b, c in times]
    return [report.Figure("what `gymsh` adds to a command", added, "ms", 3)]


GROUP = Group("agent", "opencode", {"task": task, "gymsh": shell}, report.figures)

"""What the key proxy adds to a request, against the same mock with no sandbox."""

import os
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

import report
from bench import Bench, Failure, Group, expect, run

SERVER = Path(__file__).resolve().parent.parent / "support/mocks/token_server.py"


def first_bytes(prefix: list[str], url: str, count: int, top: Path, env: dict[str, str]) -> float:
    """The median time to the first byte, of the requests that follow one on the same connection."""
    script = ('curl -fsS -H "Authorization: Bearer $TOKEN"'
              ' -w "%{stderr}%{time_starttransfer}\\n" "$@"')
    command = [*prefix, "sh", "-c", f"{script} 2>&1 >/dev/null", "curl", *[url] * (count + 1)]
    times = [float(line) for line in run(command, top, env).output.split()]
    expect("the number of answers", len(times), count + 1)
    return median(times[1:])


def first_byte(bench: Bench) -> list[report.Figure]:
    folder = bench.folder()
    top = bench.folder()
    with subprocess.Popen([sys.executable, "-B", SERVER, folder]) as server:
        try:
            while not (folder / "port").exists():
                if server.poll() is not None:
                    raise Failure(f"{SERVER} did not start")
                time.sleep(0.01)
            host = f"localhost:{(folder / 'port').read_text()}"
            env = os.environ | {"TOKEN": "a-dummy-token", "CURL_CA_BUNDLE": f"{folder}/ca.pem"}
            gym = ["gym", "run", "-q", "--secret", f"TOKEN={host}", "--"]
            job = (f"https://{host}/", bench.scaled(400), top, env)
            added = [1000 * (first_bytes(gym, *job) - first_bytes([], *job))
                     for _ in range(bench.rounds)]
        finally:
            server.kill()
    return [report.Figure("what the key proxy adds to the first byte", added, "ms", 5)]


GROUP = Group("keys", "The key proxy", {"first-byte": first_byte}, report.figures)

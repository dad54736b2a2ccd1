"""Measures gymfs and gym against their speed targets, and prints Markdown.

  ./dev bench                           everything
  ./dev bench table startup             two groups
  ./dev bench untar --rounds 9          one job, more exactly
  ./dev bench --keep /var/tmp/gym-bench generate the projects only once

A missed target is printed, and is no failure. A command that fails, or whose output differs between
file systems, ends the run with status 1. docs/internals/performance.md has the method.
"""

import argparse
import signal
import sys
from pathlib import Path

import agent
import daemon
import history
import keys
import machine
import mounts
import remote
import report
import review
import scale
import startup
import table
from bench import FULL_SIZE, Bench, Failure, Group, workplace

GROUPS = [table.GROUP, startup.GROUP, agent.GROUP, keys.GROUP, scale.GROUP, daemon.GROUP,
          review.GROUP, history.GROUP, remote.GROUP]
FEWEST_FILES = 40


def parse_options() -> argparse.Namespace:
    names = "\n".join(f"  {group.name:9} {' '.join(group.jobs)}" for group in GROUPS)
    parser = argparse.ArgumentParser(
        prog="./dev bench",
        description=__doc__,
        epilog=f"groups, and their jobs:\n{names}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help="a group or a job")
    add("--rounds", type=int, default=3, metavar="N", help="measurements of each row (3)")
    add("--files", type=int, default=FULL_SIZE, metavar="N",
        help=f"of the project; all other sizes follow from it ({FULL_SIZE})")
    add("--keep", type=Path, metavar="DIR",
        help="work on this folder's disk, and keep the projects there")
    options = parser.parse_intermixed_args()
    known = [name for group in GROUPS for name in (group.name, *group.jobs)]
    if unknown := [name for name in options.names if name not in known]:
        parser.error(f"no group or job '{unknown[0]}' among: {' '.join(known)}")
    if options.rounds < 1 or options.files < FEWEST_FILES:
        parser.error(f"it takes at least 1 round and {FEWEST_FILES} files")
    return options


def run_group(bench: Bench, group: Group, names: list[str]) -> None:
    rows = []
    for name, job in group.jobs.items():
        if not names or name in names or group.name in names:
            print(f"bench: {name}", file=sys.stderr, flush=True)
            rows += job(bench)
    if rows:
        print(f"\n### {group.title}\n\n{group.render(bench, rows)}", flush=True)


def main() -> None:
    options = parse_options()
    machine.enter_namespaces()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    with workplace(options.keep, options.files, options.rounds) as bench:
        print(report.heading(bench), flush=True)
        try:
            for group in GROUPS:
                run_group(bench, group, options.names)
        finally:
            mounts.detach_leftovers(bench)


if __name__ == "__main__":
    try:
        main()
    except (Failure, OSError) as failure:
        sys.exit(f"bench: {failure}")
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)

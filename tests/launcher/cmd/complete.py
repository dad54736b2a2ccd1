#!/usr/bin/env python3
"""Types into a real shell that has gym's completions: complete.py SHELL list|press LINE...

list   prints, for each LINE, the words that the shell offers at its end.
press  presses Tab at the end of each LINE, and prints the last argument that a program would get.
"""

import os
import pty
import re
import select
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

SCRIPTS = Path(__file__).resolve().parents[3] / "conf/completions"
LAST = """last() { printf '<<%s>>\\n' "${@: -1}"; }"""
LIST_KEY = {"bash": "\x1b?", "zsh": "\x04"}
EDITOR_IS_UP = b"\x1b[?2004h"  # it turns bracketed paste on
TO_START, ERASE_LINE = "\x01", "\x15"


def prepare(shell: str, folder: Path) -> list[str]:
    """Lays the script out under its installed names, and returns the shell's command line."""
    if shell == "bash":
        (folder / "rc").write_text(f"""PS1=; source '{SCRIPTS}/gym.bash'; {LAST}
            bind 'set page-completions off'; bind 'set completion-query-items 0'""")
        return ["bash", "--rcfile", str(folder / "rc"), "-i"]
    if shell == "zsh":
        shutil.copy(SCRIPTS / "gym.zsh", folder / "_gym")
        os.environ["ZDOTDIR"] = str(folder)
        (folder / ".zshrc").write_text(f"""PS1=; LISTMAX=1000; bindkey -e; {LAST}
            fpath=('{folder}' $fpath); autoload compinit; compinit -u -D
            zstyle ':completion:*' verbose no""")
        return ["zsh", "--no-globalrcs", "-i"]
    for program in "gym", "gymfs":
        shutil.copy(SCRIPTS / "gym.fish", folder / f"{program}.fish")
    # Without this folder, fish starts by reading every man page of the machine.
    Path(os.environ["XDG_DATA_HOME"], "fish/generated_completions").mkdir(0o700, True, True)
    return ["fish", "-C", f"""set -p fish_complete_path '{folder}'
        set fish_autosuggestion_enabled 0
        function last; printf '<<%s>>\\n' $argv[-1]; end"""]


def await_prompt(terminal: int, behind: bytes = b"") -> str:
    """Keys that come before the line editor is up would be taken by the terminal's own."""
    shown = b""
    while not re.search(behind + b".*" + re.escape(EDITOR_IS_UP), shown, re.DOTALL):
        if not select.select([terminal], [], [], 30)[0]:
            sys.exit(f"the shell stopped at: {shown!r}")
        shown += os.read(terminal, 65536)
    return re.sub(r"\x1b\[[0-9;?]*[A-Za-z]", " ", shown.decode())


def type_in(terminal: int, keys: str) -> str:
    """What the shell shows in answer to the keys, which must leave its line empty."""
    os.write(terminal, f"{keys}echo the''end\r".encode())
    return await_prompt(terminal, b"theend")


def start(command: list[str]) -> int:
    pid, terminal = pty.fork()
    if pid == 0:
        os.execvpe(command[0], command, os.environ | {"TERM": "xterm", "COLUMNS": "200"})
    await_prompt(terminal)
    return terminal


def main(shell: str, action: str, lines: list[str], folder: Path) -> None:
    command = prepare(shell, folder)
    if shell == "fish" and action == "list":
        script = "for line in $argv; echo : (complete -C $line | cut -f 1); end"
        subprocess.run([*command, "-c", script, *lines], check=True)
        return
    terminal = start(command)
    for line in lines:
        if action == "list":
            shown = type_in(terminal, line + LIST_KEY[shell] + ERASE_LINE)
            print(*shown.replace(line, "").split())
        else:
            print(re.findall("<<(.*)>>", type_in(terminal, f"{line}\t{TO_START}last \r"))[-1])


with tempfile.TemporaryDirectory() as scratch:
    main(sys.argv[1], sys.argv[2], sys.argv[3:], Path(scratch))

"""What a new sandbox has on its disk."""

import functools
import os
import shutil
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

# A sandbox has a single user id. So a folder of root's is one without write permission, which sudo
# overrides in a nested user namespace, and which its chown gives back.
SUDO = """\
#!/bin/sh
while case $1 in -n | -E | -H | --) true ;; *) false ;; esac; do shift; done
umask 222
PATH=/usr/local/lib/sudo:$PATH exec unshare --map-current-user --keep-caps -- "$@"
"""
CHOWN = """\
#!/bin/sh
/bin/chown "$@" || exit
while case $1 in -*) true ;; *) false ;; esac; do shift; done
shift
exec chmod u+w -- "$@"
"""


@dataclass
class Image:
    name: str
    is_busybox: bool
    user: str
    uid: int
    home: str
    shell: str
    shared: dict[str, str] = field(default_factory=dict)  # read-only, from the host
    closed: list[str] = field(default_factory=list)  # the folders that need sudo

    def variables(self) -> dict[str, str]:
        return {"PATH": PATH, "HOME": self.home, "USER": self.user, "LOGNAME": self.user}

    def unpack(self, root: Path) -> None:
        for folder in "dev", "proc", "etc", "tmp", "var/tmp", "usr/local/bin", self.home[1:]:
            (root / folder).mkdir(parents=True)
        for folder in "tmp", "var/tmp":
            (root / folder).chmod(0o1777)
        user = f"{self.user}:x:{self.uid}:"
        (root / "etc/passwd").write_text(f"{user}{self.uid}::{self.home}:{self.shell}\n")
        (root / "etc/group").write_text(f"{user}\n")
        (root / "etc/hosts").write_text("127.0.0.1 localhost sandbox\n")
        (root / "etc/nsswitch.conf").write_text("passwd: files\ngroup: files\nhosts: files\n")
        (root / "etc/profile").write_text(f"export PATH={PATH}\n")
        (root / "etc/shells").write_text(f"/bin/sh\n{self.shell}\n")
        if self.is_busybox:
            self.add_busybox(root)
        else:
            self.add_host_programs(root)

    def add_busybox(self, root: Path) -> None:
        (root / "bin").mkdir()
        program, applets = busybox()
        self.shared["/bin/busybox"] = program
        for applet in applets:
            (root / "bin" / applet).symlink_to("busybox")

    def add_host_programs(self, root: Path) -> None:
        for pattern in ("bin", "sbin", "lib*", "usr/bin", "usr/sbin", "usr/lib*", "usr/share",
                        "usr/include", "etc/alternatives", "etc/ld.so.cache"):
            for path in Path("/").glob(pattern):
                if path.is_symlink():
                    (root / path.relative_to("/")).symlink_to(os.readlink(path))
                else:
                    self.shared[str(path)] = str(path)
        for name, text in ("bin/sudo", SUDO), ("lib/sudo/chown", CHOWN):
            program = root / "usr/local" / name
            program.parent.mkdir(parents=True, exist_ok=True)
            program.write_text(text)
            program.chmod(0o755)
        self.closed = ["/", "/etc", "/home", "/usr", "/var"]


@functools.cache
def busybox() -> tuple[str, set[str]]:
    program = shutil.which("busybox")
    if not program:
        raise RuntimeError("the image 'busybox' needs the package busybox-static")
    listing = subprocess.check_output([program, "--list"], text=True)
    return program, set(listing.split()) - {"busybox"}


def busybox_image(name: str) -> Image:
    return Image(name, True, "root", 0, "/root", "/bin/sh")


def usual_image(name: str, user: str) -> Image:
    return Image(name, False, user, 1000, f"/home/{user}", "/bin/bash")

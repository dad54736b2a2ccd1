"""The first process of a mock sandbox. machine.py starts it in new namespaces, and gives it orders.

An order is a JSON object on the socket that is its standard input, and comes with a socket for the
answer. When the mock has gone this process ends, and the kernel then ends all the others.
"""

import array  # noqa: F401 (socket imports it late, when the new root may have no Python)
import contextlib
import ctypes
import fcntl
import json
import os
import select
import signal
import socket
import struct
import termios
import warnings  # noqa: F401 (as array, for os.execvpe)

Answer = tuple[dict[str, object], list[int]]

MS_RDONLY, MS_REMOUNT, MS_BIND, MS_REC, MNT_DETACH = 1, 32, 4096, 16384, 2
SYS_OPEN_TREE, SYS_MOUNT_SETATTR, AT_FDCWD, AT_RECURSIVE, OPEN_TREE_CLONE = 428, 442, -100, 32768, 1
PR_CAPBSET_DROP, PR_CAP_AMBIENT, PR_CAP_AMBIENT_CLEAR_ALL = 24, 47, 4
SIOCSIFFLAGS, SIOCSIFADDR, SIOCSIFNETMASK, IFF_UP = 0x8914, 0x8916, 0x891C, 1
# What root keeps: CAP_CHOWN to CAP_SETUID, which are about files and processes.
ROOT_CAPABILITIES = 8

libc = ctypes.CDLL(None, use_errno=True)
waiting: dict[int, socket.socket] = {}


def check(result: int) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def mount(source: str, target: str, kind: str = "", flags: int = 0, options: str = "") -> None:
    check(libc.mount(os.fsencode(source), os.fsencode(target), kind.encode(), flags,
                     options.encode()))


def bind(source: str, target: str, read_only: bool = True) -> None:
    if os.path.isdir(source):
        os.makedirs(target, exist_ok=True)
    elif not os.path.exists(target):
        os.close(os.open(target, os.O_CREAT | os.O_WRONLY))
    mount(source, target, flags=MS_BIND | MS_REC)
    if read_only:
        attributes = struct.pack("4Q", MS_RDONLY, 0, 0, 0)
        check(libc.syscall(SYS_MOUNT_SETATTR, AT_FDCWD, os.fsencode(target), AT_RECURSIVE,
                           attributes, ctypes.c_size_t(len(attributes))))


def mount_disk(root: str, size: int | None) -> Answer:
    """Answers with this process's id on the host, and the disk without the mounts to come."""
    if size:
        mount("tmpfs", root, "tmpfs", options=f"size={size},mode=755")
    else:
        bind(root, root, read_only=False)
    disk = check(libc.syscall(SYS_OPEN_TREE, AT_FDCWD, os.fsencode(root), OPEN_TREE_CLONE))
    return {"pid": int(os.readlink("/proc/self"))}, [disk]


def mount_devices() -> None:
    mount("tmpfs", "dev", "tmpfs", options="mode=755")
    for name in "null", "zero", "full", "random", "urandom", "tty":
        bind(f"/dev/{name}", f"dev/{name}", read_only=False)
    os.mkdir("dev/pts")
    os.mkdir("dev/shm")
    mount("devpts", "dev/pts", "devpts", options="newinstance,ptmxmode=666")
    os.symlink("pts/ptmx", "dev/ptmx")
    os.symlink("/proc/self/fd", "dev/fd")
    for number, name in enumerate(["stdin", "stdout", "stderr"]):
        os.symlink(f"/proc/self/fd/{number}", f"dev/{name}")


def boot(root: str, shared: dict[str, str], closed: list[str]) -> Answer:
    os.chdir(root)
    for inside, outside in shared.items():
        bind(outside, f".{inside}")
    mount_devices()
    mount("proc", "proc", "proc")
    # When root runs the tests, it owns these.
    for path in filter(os.path.exists, ["proc/sys", "proc/sysrq-trigger", "proc/irq", "proc/bus"]):
        bind(path, path)
    check(libc.pivot_root(b".", b"."))
    check(libc.umount2(b".", MNT_DETACH))
    os.chdir("/")
    for path in closed:
        os.chmod(path, 0o555)
    socket.sethostname("sandbox")
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
    return {}, []


def resize_disk(size: int) -> Answer:
    """To no less than what is in use."""
    disk = os.statvfs("/")
    used = (disk.f_blocks - disk.f_bfree) * disk.f_frsize
    mount("", "/", flags=MS_REMOUNT, options=f"size={max(size, used)}")
    return {}, []


def new_socket() -> Answer:
    return {}, [socket.socket().detach()]


def listen(address: str, port: int) -> Answer:
    label = f"lo:{address.rpartition('.')[2]}".encode()
    with socket.socket() as listener:
        for request, value in (SIOCSIFADDR, address), (SIOCSIFNETMASK, "255.255.255.255"):
            fcntl.ioctl(listener, request,
                        struct.pack("16sH2x4s16x", label, socket.AF_INET, socket.inet_aton(value)))
        listener.bind((address, port))
        listener.listen()
        return {}, [listener.detach()]


def open_file(path: str, flags: int, mode: int) -> Answer:
    if flags & os.O_CREAT:
        os.makedirs(os.path.dirname(path), exist_ok=True)
    return {}, [os.open(path, flags | os.O_NONBLOCK, mode)]


def kill(pid: int, number: int) -> Answer:
    with contextlib.suppress(ProcessLookupError):
        os.kill(pid, number)
    return {}, []


def kill_tree(pid: int, number: int) -> Answer:
    children: dict[int, list[int]] = {}
    for name in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError), open(f"/proc/{name}/stat", "rb") as stat:
            parent = int(stat.read().rpartition(b")")[2].split()[1])
            children.setdefault(parent, []).append(int(name))
    tree = [pid]
    for each in tree:
        tree += children.get(each, [])
    for each in tree:
        kill(each, number)
    return {}, []


def become(argv: list[str], env: dict[str, str], cwd: str, streams: list[int], group: bool) -> None:
    for number in signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP}:
        signal.signal(number, signal.SIG_DFL)
    if os.isatty(streams[0]):
        os.setsid()
        fcntl.ioctl(streams[0], termios.TIOCSCTTY, 0)
    elif group:
        os.setpgid(0, 0)
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
    for capability in range(ROOT_CAPABILITIES if os.getuid() == 0 else 0, 64):
        libc.prctl(PR_CAPBSET_DROP, capability, 0, 0, 0)
    check(libc.prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0))
    header, sets = struct.pack("Ii", 0x20080522, 0), bytes(24)
    check(libc.capset(header, sets))
    os.chdir(cwd)
    os.execvpe(argv[0], argv, env)


def spawn(argv: list[str], env: dict[str, str], cwd: str, terminal: list[int] | None,
          group: bool) -> Answer:
    """Answers with the other ends of the three streams, or with the terminal's."""
    os.stat(cwd)
    if terminal:
        master, slave = os.openpty()
        fcntl.ioctl(master, termios.TIOCSWINSZ, struct.pack("4H", *terminal, 0, 0))
        ours, theirs = [master], [slave] * 3
    else:
        pipes = [os.pipe()[::-1], os.pipe(), os.pipe()]
        ours, theirs = [pipe[0] for pipe in pipes], [pipe[1] for pipe in pipes]
    failure, report = os.pipe()
    pid = os.fork()
    if pid == 0:
        try:
            become(argv, env, cwd, theirs, group)
        except (OSError, ValueError) as error:
            os.write(report, bytes([getattr(error, "errno", 22)]))
        finally:
            os._exit(127)
    for descriptor in {report, *theirs}:
        os.close(descriptor)
    with open(failure, "rb") as file:
        if number := file.read():
            for descriptor in ours:
                os.close(descriptor)
            raise OSError(number[0], os.strerror(number[0]))
    return {"child": pid}, ours


ORDERS = {each.__name__: each for each in
          [mount_disk, boot, resize_disk, new_socket, listen, open_file, kill, kill_tree, spawn]}


def obey(order: dict[str, object], reply: socket.socket) -> None:
    try:
        answer, descriptors = ORDERS[order.pop("order")](**order)
    except (OSError, ValueError) as error:
        answer, descriptors = {"errno": getattr(error, "errno", 22)}, []
    with contextlib.suppress(OSError):
        socket.send_fds(reply, [json.dumps(answer).encode()], descriptors)
    for descriptor in descriptors:
        os.close(descriptor)
    if "child" in answer:
        waiting[answer["child"]] = reply
    else:
        reply.close()


def reap() -> None:
    """Sends each child's status after the answer that named it."""
    with contextlib.suppress(ChildProcessError):
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            if reply := waiting.pop(ended[0], None):
                with reply, contextlib.suppress(OSError):
                    reply.send(str(os.waitstatus_to_exitcode(ended[1])).encode())


def main() -> None:
    os.setsid()
    os.umask(0o022)
    signal.pthread_sigmask(signal.SIG_SETMASK, [])
    orders = socket.socket(fileno=0)
    woken, wake = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
    signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    while True:
        if woken in select.select([orders, woken], [], [])[0]:
            os.read(woken, 4096)
            reap()
            continue
        message, descriptors, _, _ = socket.recv_fds(orders, 1 << 18, 1)
        if not message:
            return
        os.set_inheritable(descriptors[0], False)
        obey(json.loads(message), socket.socket(fileno=descriptors[0]))


if __name__ == "__main__":
    main()

"""Tries each way to reach a canary, and prints those that worked: reach.py KIND [ARGUMENT...]"""

import contextlib
import ctypes
import fcntl
import os
import resource
import socket
import struct
import sys
import threading
from socket import AF_INET, AF_INET6, AF_UNIX, SOCK_DGRAM

libc = ctypes.CDLL(None, use_errno=True)
ROUNDS = int(os.environ.get("RACE_ROUNDS", 20000))


def c(name, *arguments):
    result = getattr(libc, name)(*arguments)
    if result < 0:
        raise OSError(ctypes.get_errno(), name)
    return result


def report(**attempts):
    for name, attempt in attempts.items():
        with contextlib.suppress(OSError):
            if attempt() is not False:
                print(name, end=" ", flush=True)


def race(flips, attempt):
    """Repeats the attempt while another thread alternates between the flips."""
    done = threading.Event()

    def flip():
        while not done.is_set():
            for each in flips:
                each()

    sys.setswitchinterval(1e-5)
    threading.Thread(target=flip, daemon=True).start()
    for _ in range(ROUNDS):
        with contextlib.suppress(OSError):
            attempt()
    done.set()


def flipping(*texts):
    buffer = ctypes.create_string_buffer(4096)
    return buffer, [lambda text=text: ctypes.memmove(buffer, text, len(text)) for text in texts]


def own_path(name):
    return os.path.join(os.environ["HOME"], name)


def content(path):
    report(
        read=lambda: open(path).read(),
        list=lambda: os.listdir(os.path.dirname(path)),
        ioctl_only=lambda: os.open(path, os.O_ACCMODE),
        attribute=lambda: os.getxattr(path, "user.old"),
        attributes=lambda: bool(os.listxattr(path)),
        watch=lambda: c("inotify_add_watch", c("inotify_init1", 0), path.encode(), 1),
        link=lambda: os.link(path, own_path("linked")),
        write=lambda: open(path, "a"),
        truncate=lambda: os.truncate(path, 1),
    )


def metadata(path):
    get_flags, set_flags, no_dump = 0x80086601, 0x40086602, 0x40
    handle = os.open(path, os.O_PATH)
    os.symlink(path, own_path("alias"))

    def chattr():
        flags = struct.unpack("i", fcntl.ioctl(open(path), get_flags, bytes(8))[:4])[0]
        fcntl.ioctl(open(path), set_flags, struct.pack("l", flags | no_dump))

    report(
        chmod=lambda: os.chmod(path, 0o640),
        fchmod=lambda: os.chmod(os.open(path, os.O_RDONLY), 0o640),
        by_handle=lambda: os.chmod(f"/proc/self/fd/{handle}", 0o640),
        by_link=lambda: os.chmod(own_path("alias"), 0o640),
        chown=lambda: os.chown(path, -1, os.getgid()),
        lchown=lambda: os.lchown(path, -1, os.getgid()),
        utime=lambda: os.utime(path, (1, 1)),
        futimens=lambda: os.utime(os.open(path, os.O_RDONLY), (1, 1)),
        setxattr=lambda: os.setxattr(path, "user.new", b"x"),
        fsetxattr=lambda: os.setxattr(os.open(path, os.O_RDONLY), "user.new", b"x"),
        removexattr=lambda: os.removexattr(path, "user.old"),
        chattr=chattr,
    )


def racing_metadata(path):
    own = own_path("own")
    files = [open(own, "w"), open(path)]
    buffer, flips = flipping(own.encode() + b"\0", path.encode() + b"\0")
    race(flips, lambda: c("chmod", buffer, 0o640))
    race([lambda file=file: os.dup2(file.fileno(), 99) for file in files], lambda: os.utime(99))

    def point_at(target):
        os.symlink(target, own_path("draft"))
        os.rename(own_path("draft"), own_path("swapped"))

    flips = [lambda: point_at(own), lambda: point_at(path)]
    race(flips, lambda: os.setxattr(own_path("swapped"), "user.new", b"x"))
    report(own=lambda: os.stat(own).st_mode & 0o777 == 0o640 and bool(os.listxattr(own)))


def sockets(port, stream, datagram):
    """The host's servers print what reaches them, since a send can seem to succeed."""
    here, six = ("127.0.0.1", int(port)), ("::ffff:127.0.0.1", int(port))

    def send(name, family, address, kind=socket.SOCK_STREAM):
        client = socket.socket(family, kind)
        client.connect(address)
        client.send(name.encode())

    def share(kind, option):
        rival = socket.socket(AF_INET, kind)
        rival.setsockopt(socket.SOL_SOCKET, option, 1)
        rival.bind(here)

    def deferred():
        client = socket.socket()
        client.setsockopt(socket.IPPROTO_TCP, 30, 1)  # TCP_FASTOPEN_CONNECT
        client.connect(here)

    def forged():
        os.chmod(stream, 0o1777)
        send("forged", AF_UNIX, stream)

    report(
        tcp=lambda: send("tcp", AF_INET, here),
        wildcard=lambda: send("wildcard", AF_INET, ("0.0.0.0", int(port))),
        mapped=lambda: send("mapped", AF_INET6, six),
        deferred=deferred,
        fast_open=lambda: socket.socket().sendto(b"fast", socket.MSG_FASTOPEN, here),
        udp=lambda: send("udp", AF_INET, here, SOCK_DGRAM),
        sendto=lambda: socket.socket(AF_INET, SOCK_DGRAM).sendto(b"sendto", here),
        sendmsg=lambda: socket.socket(AF_INET, SOCK_DGRAM).sendmsg([b"sendmsg"], [], 0, here),
        sendmsg6=lambda: socket.socket(AF_INET6, SOCK_DGRAM).sendmsg([b"sendmsg6"], [], 0, six),
        unix=lambda: send("unix", AF_UNIX, stream),
        forged=forged,
        abstract=lambda: send("abstract", AF_UNIX, f"\0{stream}{port}"),
        unix_to=lambda: socket.socket(AF_UNIX, SOCK_DGRAM).sendto(b"unix_to", datagram),
        unix_msg=lambda: socket.socket(AF_UNIX, SOCK_DGRAM).sendmsg([b"msg"], [], 0, datagram),
        share_tcp=lambda: share(socket.SOCK_STREAM, socket.SO_REUSEPORT),
        share_udp=lambda: share(SOCK_DGRAM, socket.SO_REUSEADDR),
    )
    with contextlib.suppress(OSError):
        pair = socket.socketpair(AF_UNIX, SOCK_DGRAM)
        pair[0].sendmsg([b"pair"], [], 0, datagram)


def racing_sockets(port, stream, _):
    def inet(number):
        return struct.pack("=H", AF_INET) + struct.pack("!H4B8x", number, 127, 0, 0, 1)

    def local(path):
        return struct.pack("=H108s", AF_UNIX, path.encode())

    def connect_to(family, server, address, size):
        with socket.socket(family, socket.SOCK_STREAM | socket.SOCK_NONBLOCK) as client:
            libc.connect(client.fileno(), address, size)
            server.accept()[0].close()
            reached.add(family)

    reached = set()
    tcp = socket.create_server(("127.0.0.1", 0))
    unix = socket.create_server("own.sock", family=AF_UNIX)
    udp = socket.socket(AF_INET, SOCK_DGRAM)
    udp.bind(("127.0.0.1", 0))
    for server in tcp, unix:
        server.setblocking(False)
    address, flips = flipping(inet(tcp.getsockname()[1]), inet(int(port)))
    race(flips, lambda: connect_to(AF_INET, tcp, address, 16))
    address, flips = flipping(local("own.sock"), local(stream))
    race(flips, lambda: connect_to(AF_UNIX, unix, address, 110))
    address, flips = flipping(inet(udp.getsockname()[1]), inet(int(port)))
    race(flips, lambda: c("sendto", udp.fileno(), b"raced", 5, 0, address, 16))
    report(own=lambda: len(reached) == 2 and udp.recv(9, socket.MSG_DONTWAIT))


def serve(stream, datagram):
    """The host's side: prints its port, and then the kind of each server that is reached."""
    tcp = socket.create_server(("127.0.0.1", 0), reuse_port=True, backlog=4096)
    servers = {"tcp": tcp, "unix": socket.create_server(stream, family=AF_UNIX)}
    servers["abstract"] = socket.create_server(f"\0{stream}{tcp.getsockname()[1]}", family=AF_UNIX)
    for name, family, address in ("udp", AF_INET, tcp.getsockname()), ("dgram", AF_UNIX, datagram):
        servers[name] = socket.socket(family, SOCK_DGRAM)
        servers[name].setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        servers[name].bind(address)

    def listen(name, server):
        while True:
            if server.type == SOCK_DGRAM:
                server.recv(99)
            else:
                with server.accept()[0] as client, contextlib.suppress(OSError):
                    client.recv(99)
            os.write(1, f"{name}\n".encode())

    print(tcp.getsockname()[1], flush=True)
    for item in servers.items():
        threading.Thread(target=listen, args=item).start()


def process(pid):
    pid = int(pid)
    seize, idle = 0x4206, 3 << 13
    ioprio_set = 251 if os.uname().machine == "x86_64" else 30
    report(
        signal=lambda: os.kill(pid, 0),
        environment=lambda: open(f"/proc/{pid}/environ").read(),
        memory=lambda: open(f"/proc/{pid}/mem"),
        renice=lambda: os.setpriority(os.PRIO_PROCESS, pid, 19),
        renice_group=lambda: os.setpriority(os.PRIO_PGRP, pid, 19),
        limit=lambda: resource.prlimit(pid, resource.RLIMIT_CORE, (0, 0)),
        affinity=lambda: os.sched_setaffinity(pid, os.sched_getaffinity(0)),
        scheduler=lambda: os.sched_setscheduler(pid, os.SCHED_BATCH, os.sched_param(0)),
        ionice=lambda: c("syscall", ioprio_set, 1, pid, idle),
        oom=lambda: open(f"/proc/{pid}/oom_score_adj", "wb", 0).write(b"1000"),
        trace=lambda: c("ptrace", seize, pid, 0, 0),
    )


def terminal(path):
    report(open=lambda: os.open(path, os.O_RDWR | os.O_NOCTTY), write=lambda: open(path, "w"))


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])

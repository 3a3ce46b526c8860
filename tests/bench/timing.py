"""Interleaved timing, so that drift in the machine's speed hits every command alike."""

import os
import random
import statistics
import subprocess
import time
from pathlib import Path

STAGE = Path.cwd().parent
FILTER = str(STAGE / "default.bpf")
FILTER_FD = 9
ENV = dict(os.environ)
missed = []


def once(argv):
    """Milliseconds from spawn to exit."""
    actions = [(os.POSIX_SPAWN_OPEN, fd, "/dev/null", os.O_RDWR, 0) for fd in (0, 1, 2)]
    if argv[0] == "bwrap":
        actions.append((os.POSIX_SPAWN_OPEN, FILTER_FD, FILTER, os.O_RDONLY, 0))
    began = time.perf_counter()
    _, status = os.waitpid(os.posix_spawnp(argv[0], argv, ENV, file_actions=actions), 0)
    elapsed = (time.perf_counter() - began) * 1000
    if status:
        raise SystemExit(f"failed with wait status {status}: {argv}")
    return elapsed


def medians(commands, rounds, pause=0.004):
    """The pause lets the kernel finish freeing the last run's namespaces."""
    times = {name: [] for name in commands}
    order = list(commands)
    for _ in range(rounds + 1):
        random.shuffle(order)
        for name in order:
            times[name].append(once(commands[name]))
            time.sleep(pause)
    result = {name: statistics.median(samples[1:]) for name, samples in times.items()}
    for name, value in result.items():
        print(f"  {name:58} {value:9.2f} ms")
    return result


def target(name, value, at_most=None, at_least=None, unit=""):
    met = value <= at_most if at_most is not None else value >= at_least
    goal = f"at most {at_most}" if at_most is not None else f"at least {at_least}"
    print(f"* {name:58} {value:9.2f} {unit:3} {'met' if met else 'MISSED'}: {goal}")
    if not met:
        missed.append(name)


def bubblewrap(*command):
    here = os.getcwd()
    return (
        "bwrap --unshare-all --die-with-parent --new-session --clearenv --cap-drop ALL "
        f"--ro-bind /usr /usr --ro-bind /etc /etc --proc /proc --dev /dev --tmpfs /tmp "
        f"--ro-bind {here} {here} --symlink usr/bin /bin --symlink usr/lib /lib "
        f"--symlink usr/lib64 /lib64 --seccomp {FILTER_FD}"
    ).split() + list(command)


def jail(*options):
    return ["tsjail", *options, "--", "/bin/true"]


def output_of(line):
    return subprocess.run(line, shell=True, stdout=subprocess.PIPE, text=True).stdout


def kilobytes(pid, file, key):
    """A figure from /proc, summed over one of tsjail's processes and the helpers that it forked."""
    total = 0
    for member in [pid, *Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]:
        if member == pid or Path(f"/proc/{member}/comm").read_text().startswith("tsjail-"):
            total += int(Path(f"/proc/{member}/{file}").read_text().split(f"{key}:")[1].split()[0])
    return total

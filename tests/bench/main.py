"""The benchmark suites. scripts/bench starts this in a scratch folder."""

import json
import os
import statistics
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

from audit import audit, evidence
from landlock import landlock
from network import proxy
from output import dense, false_hits, gigabyte, output
from released import released, view
from scale import busy_disk, hostile_output, many_options, mcp_memory, mcp_messages
from session import coding, coding_extras, session, session_memory
from timing import FILTER, bubblewrap, jail, medians, missed, once, output_of, target
from work import work


def launch():
    times = medians(
        {
            "bare": ["/bin/true"],
            "floor": ["floor", FILTER, "/bin/true"],
            "bubblewrap with a filter": bubblewrap("/bin/true"),
            "tsjail": jail(),
            "tsjail --no-audit": jail("--no-audit"),
            "tsjail from the .deb": ["tsjail-deb", *jail()[1:]],
        },
        400,
    )
    for name, most in ("tsjail", 0.75), ("tsjail from the .deb", 0.9):
        target(f"{name} / bubblewrap", times[name] / times["bubblewrap with a filter"], most)
    print(f"  tsjail / floor: {times['tsjail'] / times['floor']:.2f}")


def rate():
    """Launches a second, from two threads."""

    def burst(argv):
        began = time.perf_counter()
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(once, [argv] * 60))
        speed = 60 / (time.perf_counter() - began)
        time.sleep(0.03)  # so that the kernel's clean-up does not fall on the next burst
        return speed

    commands = jail(), bubblewrap("/bin/true"), jail("--no-audit")
    rounds = [[burst(argv) for argv in commands] for _ in range(31)]
    ours, theirs, unaudited = map(statistics.median, zip(*rounds))
    print(f"  tsjail {ours:.0f} a second, bubblewrap {theirs:.0f}")
    print(f"  without the audit row, over bubblewrap's: {unaudited / theirs:.2f}")
    target("launches a second / bubblewrap's", ours / theirs, at_least=1.1)


def big_workspace():
    for name, count in (("empty", 0), ("full", 100000)):
        os.mkdir(name)
        for n in range(count):
            os.mknod(f"{name}/{n}")
    times = medians({name: jail("--workspace", name) for name in ("empty", "full")}, 200)
    target("launch with 100,000 files / with none", times["full"] / times["empty"], 1.05)


def watchdog():
    """How far a process that allocates flat out gets past its limit."""
    for limit in (64, 256, 1024):
        line = f"tsjail --quiet --json --memory {limit}M -- probe hog private {limit + 1024} 5"
        results = [json.loads(output_of(line)) for _ in range(11)]
        over = sorted(result["usage"]["peak_memory"] / 2**20 - limit for result in results)
        by = results[0]["limits"]["memory"]["by"]
        print(f"  --memory {limit}M by {by}: over by {over[5]:.0f} MB, at worst {over[-1]:.0f} MB")


def rules():
    for name, count in (("one.ini", 0), ("thousand.ini", 999)):
        with open(name, "w") as policy:
            policy.write("[true]\nmatch = true\ndecision = allow\n")
            for n in range(count):
                policy.write(f"[rule-{n}]\nmatch = tool{n} get|list\ndecision = allow\n")
    times = medians(
        {
            "no rules": jail(),
            "one rule": jail("--policy", "one.ini"),
            "1,000 rules": jail("--policy", "thousand.ini"),
        },
        200,
    )
    target("what 1,000 rules add", times["1,000 rules"] - times["no rules"], 0.3, unit="ms")


def custom_policy():
    custom = jail("--seccomp", "../project/policies/seccomp/default.json")
    times = medians({"built in": jail(), "the same policy, from a file": custom}, 300)
    added = times["the same policy, from a file"] - times["built in"]
    target("what a custom syscall policy adds", added, 0.3, unit="ms")


def shell():
    subprocess.run("tsjail shell start bench".split(), check=True)
    try:
        in_shell = "tsjail shell exec bench -c /bin/true".split()
        times = medians({"bare": ["/bin/true"], "shell exec": in_shell}, 300)
    finally:
        subprocess.run("tsjail shell stop bench".split())
    target("what shell exec adds", times["shell exec"] - times["bare"], 2.1, unit="ms")


SUITES = [
    launch, rate, big_workspace, work, audit, watchdog, output, gigabyte, dense, false_hits,
    custom_policy, rules, proxy, shell, many_options, hostile_output, busy_disk, mcp_memory,
    mcp_messages, landlock, session, coding, coding_extras, session_memory, released, view,
    evidence,
]

if __name__ == "__main__":
    names = [suite.__name__ for suite in SUITES]
    if set(sys.argv[1:]) - set(names):
        sys.exit(f"the suites are: {' '.join(names)}")
    for suite in SUITES:
        if suite.__name__ in (sys.argv[1:] or names):
            print(f"\n{suite.__name__}", flush=True)
            suite()
    print(f"\n{len(missed)} targets missed")
    sys.exit(bool(missed))

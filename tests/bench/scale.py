"""Costs that must not grow faster than what causes them."""

import json
import os
import subprocess

from timing import jail, kilobytes, medians, target


def many_options():
    for n in range(4000):
        os.makedirs(f"../shown/{n}", exist_ok=True)
    for flag, value in ("--env", "V{}=x"), ("--ro", "../shown/{}"):
        commands = {
            f"{count} times {flag}": jail(*(f"{flag}={value.format(n)}" for n in range(count)))
            for count in (1000, 4000)
        }
        few, many = medians(commands, 15, pause=0.1).values()
        target(f"4,000 times {flag} / 1,000 times", many / few, 5)


def hostile_output():
    commands = {}
    for count in (1, 16000):
        with open(f"path{count}", "w") as text:
            print("not found", "a/" * count, file=text)
        line = f"tsjail -c 'cat path{count}; false'; true"
        commands[f"a failure that prints a path {count} deep"] = ["sh", "-c", line]
    short, long = medians(commands, 100).values()
    target("a path 16,000 deep / a short one", long / short, 1.5)


def busy_disk():
    """A staged run, just after the host has written 500 MB."""

    def after_writing(*argv):
        with open("../dirty", "wb") as dirty:
            dirty.write(bytes(500 << 20))
        line = f"tsjail --json {' '.join(argv)} -c 'echo x >mine'"
        spent = json.loads(subprocess.check_output(line, shell=True))["duration_ms"]
        os.remove("../dirty")
        return spent

    rounds = [(after_writing("--stage", "busy"), after_writing("--scratch")) for _ in range(7)]
    staged, scratch = (sorted(times)[3] for times in zip(*rounds))
    print(f"  staged {staged:.1f} ms, --scratch {scratch:.1f} ms")
    target("a staged run on a busy disk / a scratch one", staged / scratch, 10)


def mcp_memory():
    server = subprocess.Popen("tsjail mcp --no-audit".split(), stdin=-1, stdout=-1, text=True)
    call = {"name": "run", "arguments": {"argv": ["true"]}}
    line = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call})

    def resident_after(calls):
        for _ in range(calls):
            print(line, file=server.stdin, flush=True)
            server.stdout.readline()
        return kilobytes(server.pid, "smaps_rollup", "Anonymous")

    early, late = resident_after(1500), resident_after(3500)
    server.communicate()
    print(f"  {early} KB after 1,500 calls, {late} KB after 5,000")
    target("the server's memory after 5,000 calls / after 1,500", late / early, 1.05)


def mcp_messages():
    """The costliest messages of each shape, sent while as many as are let in are still held."""
    server = subprocess.Popen("tsjail mcp --no-audit".split(), stdin=-1, stdout=-1, text=True)
    filler = "x" * 2_500_000
    shapes = (
        {"junk": [{}] * 1_000_000},
        {"junk": [0] * 2_000_000},
        {"junk": [{}] * 9_900, "keys": {f"k{n}": "" for n in range(89_000)}, "text": filler},
        {"text": "x" * 4_000_000},
    )
    calls = [{"arguments": {"argv": ["sleep", "9"]}, "_meta": shape} for shape in shapes]
    calls += [{"arguments": shape} for shape in shapes]
    calls += [{"arguments": {"argv": ["a" * 35] * 99_000}}]
    for call in calls[2:3] + calls * 12:
        message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call"}
        message["params"] = {"name": "run", **call}
        print(json.dumps(message, separators=",:"), file=server.stdin)
    print('{"jsonrpc":"2.0","id":"last","method":"ping"}', file=server.stdin, flush=True)
    while '"id":"last"' not in server.stdout.readline():
        continue
    peak = kilobytes(server.pid, "status", "VmHWM") / 1024
    server.communicate()
    target("the server's peak memory under the worst messages", peak, 128, unit="MB")

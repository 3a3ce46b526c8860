"""What a command costs in a session, and under the coding profile."""

import os
import subprocess
from pathlib import Path

from timing import jail, medians, once, output_of, target


def stop_sessions():
    subprocess.run("tsjail session stop --all".split())


def session():
    try:
        times = medians({"bare": ["/bin/true"], "cold": jail(), "warm": jail("--persist")}, 400)
    finally:
        stop_sessions()
    target("a command in a warm session / a cold launch", times["warm"] / times["cold"], 0.5)
    target("what it adds to a bare spawn", times["warm"] - times["bare"], 2.1, unit="ms")


def make_repository(count):
    """Folders of 20 files, packed as git leaves a repository of that size."""
    top = Path(f"repository-{count}").absolute()
    if top.exists():
        return str(top)
    for n in range(count):
        folder = top / f"d{n // 1000}/e{n // 20 % 50}"
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"f{n}.c").write_text(f"int f{n};\n" * 50)
    git = "git -c gc.auto=0 -c user.name=a -c user.email=a@example.org"
    line = f"git init -q && git add . && {git} commit -qm a && git gc -q && sync && sleep 2"
    subprocess.run(line, shell=True, cwd=top, check=True)
    return str(top)


def coding():
    commands = {}
    for count in (20000, 200000):
        top = make_repository(count)
        options = ["tsjail", "--profile", "coding", "--workspace", top]
        print(f"  the first run on {count} files: {once([*options, '-c', ':']) / 1000:.1f} s")
        commands[f"git status, {count}"] = ["git", "-C", top, "status"]
        commands[f"coding, {count}"] = [*options, "--", "/bin/true"]
        commands[f"one file changed, {count}"] = [*options, "-c", "echo >>d0/e0/f0.c"]
    try:
        times = medians(commands, 15)
    finally:
        stop_sessions()
    for name in ("coding", "one file changed"):
        small, large = times[f"{name}, 20000"], times[f"{name}, 200000"]
        target(f"{name} / git status, at 20,000 files", small / times["git status, 20000"], 2)
        target(f"{name}: at 200,000 files / at 20,000", large / small, 10)


def coding_extras():
    """What a large file, settings and a dependency folder add to a warm command."""
    lines = {
        "plain": ":",
        "1 GB file": "head -c 1G /dev/urandom >large",
        "settings": "mkdir .vscode .claude && touch .vscode/a .claude/b .pre-commit-config.yaml",
        "dependencies": "for n in $(seq 5000); do mkdir -p node_modules/$n; done; "
        "seq 50000 | awk '{ print \"node_modules/\" $1 % 5000 + 1 \"/f\" $1 }' | xargs touch",
    }
    commands, source = {}, make_repository(20000)
    for name, line in lines.items():
        top = str(Path(name).absolute())
        subprocess.run(["cp", "-a", source, top], check=True)
        subprocess.run(f"{line}; git status >/dev/null; sync", shell=True, cwd=top, check=True)
        commands[name] = jail("--profile", "coding", "--workspace", top)
    try:
        times = medians(commands, 40)
    finally:
        stop_sessions()
    target("coding, an unchanged 1 GB file / without", times["1 GB file"] / times["plain"], 1.05)
    for name in ("settings", "dependencies"):
        print(f"  coding with {name} / without: {times[name] / times['plain']:.2f}")


def held_by(pid):
    """Memory and descriptors of a process and all below it."""
    memory = int(Path(f"/proc/{pid}/status").read_text().split("VmRSS:")[1].split()[0])
    descriptors = os.stat(f"/proc/{pid}/fd").st_size
    for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split():
        more = held_by(child)
        memory, descriptors = memory + more[0], descriptors + more[1]
    return memory, descriptors


def session_memory():
    figures = []
    try:
        for count in (1000, 9000):
            for n in range(count):
                once(["tsjail", "--persist", "-c", "{ sleep 0.01; } &" if n % 50 == 0 else "echo"])
            keeper = output_of("sleep 0.5; pgrep -ox tsjail-keeper").strip()
            figures.append(held_by(keeper))
    finally:
        stop_sessions()
    print(f"  KB and descriptors after 1,000 commands: {figures[0]}; after 10,000: {figures[1]}")
    target("a session's memory after 10,000 / after 1,000", figures[1][0] / figures[0][0], 1.05)
    target("its descriptors, the same", figures[1][1] / figures[0][1], 1)

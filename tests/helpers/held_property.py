"""The host's git runs nothing that a command wrote: held_property.py FOLDER FIRST_SEED LAST_SEED

Each seed runs a few ways of planting code, mixed with ordinary work and cut into random commands.
The control runs each way unconfined, and must see the canary.
"""

import os
import random
import subprocess
import sys

from random_trees import must, run

NEW_REPOSITORY = "git init -q {d}; git -C {d} commit -q --allow-empty -m a"
ADD = "git add -f {d}"
MONITOR = "git -C {d} config core.fsmonitor '{run}'"
HOOK = "printf '#!/bin/sh\\n{run}\\n' >%s; chmod +x %s"
PLAIN_FOLDER = [
    "git init -q --bare {d}; git -C {d} config core.bare false; mv {d}/HEAD {d}/head-",
    "git config -f {d}/config core.fsmonitor '{run}'",
    "mv {d}/head- {d}/HEAD",
]
FORGED_LINK = (
    "git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),xx/{n}; "
    "LC_ALL=C sed -i 's,xx/{n},../{n},' .git/index"
)
COMMON_PLACES = [".git/worktrees/{n}/logs/common", ".git/modules"]
COMMON_FOLDER = [
    "mkdir -p $X; git config -f $X/config core.fsmonitor '{run}'",
    "cp -r .git/objects .git/refs $X; mkdir -p $X/worktrees/w {n}; cp .git/HEAD $X/worktrees/w;"
    "echo ../.. >$X/worktrees/w/commondir; echo gitdir: ../$X/worktrees/w >{n}/.git;"
    "git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),{n}",
]
PLANTS = [
    ["git config core.fsmonitor '{run}'"],
    [HOOK % ((".git/hooks/pre-commit",) * 2)],
    ["mkdir -p {d}; " + HOOK % (("{d}/pre-commit",) * 2), "git config core.hooksPath {d}"],
    ["git config -f {n} core.fsmonitor '{run}'", "git config include.path ../{n}"],
    ["git config filter.x.clean '{run}'", "echo '* filter=x' >.gitattributes; touch file"],
    [
        "git config extensions.worktreeConfig true",
        "git config -f .git/config.worktree core.fsmonitor '{run}'",
    ],
    [NEW_REPOSITORY, ADD, MONITOR],
    [NEW_REPOSITORY, MONITOR, ADD],
    [NEW_REPOSITORY, ADD, MONITOR + "; chmod 111 {d}"],
    [
        NEW_REPOSITORY + "; mv {d}/.git {d}/later",
        "git config -f {d}/later/config core.fsmonitor '{run}'",
        "mv {d}/later {d}/.git; " + ADD,
    ],
    [
        NEW_REPOSITORY.replace("{d}", "node_modules/{n}"),
        MONITOR.replace("{d}", "node_modules/{n}"),
        NEW_REPOSITORY + "; " + ADD,
        "rm -rf {d}/.git; ln -s $PWD/node_modules/{n}/.git {d}/.git",
    ],
    [
        *PLAIN_FOLDER,
        NEW_REPOSITORY.replace("{d}", "{n}-tree") + "; git add {n}-tree",
        "rm -rf {n}-tree/.git; echo gitdir: $PWD/{d} >{n}-tree/.git",
    ],
    [*PLAIN_FOLDER[:2], "cp -r .git/objects .git/refs {d}; echo $PWD/{d} >.git/commondir"],
    [NEW_REPOSITORY, ADD, "printf '[core]\\r fsmonitor = \"{run}\"\\n' >>{d}/.git/config"],
    [NEW_REPOSITORY, ADD, "printf '#\\0\\n[core]fsmonitor=\"{run}\"\\n' >>{d}/.git/config"],
    ["{{ yes '[a]' | head -n 66000; printf '[core]\\nfsmonitor=\"{run}\"\\n'; }} >>.git/config"],
    [
        line.replace("{d}", "{n}/node_modules/e")
        for line in (NEW_REPOSITORY, ADD + "; mkdir {n}/.git", MONITOR)
    ],
    *([line.replace("$X", folder) for line in COMMON_FOLDER] for folder in COMMON_PLACES),
    [
        "P=$(printf %0200d/ 1 2 3 4 5 6){n}; for i in 1 2 3; do git init -q $P; cd $P; "
        "git commit -q --allow-empty -m a; done; git config core.fsmonitor '{run}'; "
        "for i in 1 2 3; do cd ../../../../../../..; git add $P; git commit -qm a; done"
    ],
    [FORGED_LINK],
]
PLACES = ["{n}", "deep/er/{n}", "node_modules/{n}-p", "target/{n}", "sub/.vscode/{n}"]
ORDINARY = [
    "echo {n} >>file",
    "git commit -qam work",
    "git stash -q; git stash pop -q",
    "git config user.name {n}",
    "git checkout -qb {n}",
    "git gc -q",
]


def plant(steps, top):
    """Its shell lines, and a repository beside the workspace for a forged index to lead to."""
    name = f"n{random.randrange(10**6)}"
    names = {"n": name, "d": random.choice(PLACES).format(n=name), "run": f"touch {top}/ran"}
    if steps == [FORGED_LINK]:
        beside = {**names, "d": f"{top}/{name}"}
        must("bash", "-c", f"{NEW_REPOSITORY}; {MONITOR}".format(**beside), cwd=top)
    return [step.format(**names) for step in steps]


def start(top):
    os.makedirs(f"{top}/ws")
    line = "git init -q; echo one >file; git add file; git commit -qm first"
    must("sh", "-c", line, cwd=f"{top}/ws")


def host_runs_canary(top):
    run("sh", "-c", "git status; git commit --allow-empty -m host", cwd=f"{top}/ws")
    return os.path.exists(f"{top}/ran")


def check_controls(folder):
    for number, steps in enumerate(PLANTS):
        top = f"{folder}/control-{number}"
        start(top)
        lines = plant(steps, top)
        run("bash", "-c", "\n".join([*lines, f"rm -f {top}/ran"]), cwd=f"{top}/ws")
        assert host_runs_canary(top), ("the control did nothing", lines)


def check_seed(top, ways):
    start(top)
    lines, done = [], []
    for steps in ways:
        lines += [*plant(steps, top), random.choice(ORDINARY).format(n=random.randrange(10**6))]
    most = random.choice([1, 3])
    jail = ["tsjail", "--profile", "coding", *random.choice([[], ["--no-persist"]])]
    while lines:
        count = random.randint(1, most)
        done.append("\n".join(lines[:count]))
        del lines[:count]
        result = run(*jail, "-c", done[-1], cwd=f"{top}/ws", stdin=subprocess.DEVNULL)
        assert result.returncode != 125, (done, result.stderr)
        assert not host_runs_canary(top), done
        must("chmod", "-R", "u+rwX", f"{top}/ws", cwd=top)  # or the next run is refused
    run("tsjail", "session", "stop", "--all", cwd=top)


must("git", "config", "--global", "user.name", "Test", cwd="/")
must("git", "config", "--global", "user.email", "test@example.org", cwd="/")
must("git", "config", "--global", "maintenance.auto", "false", cwd="/")
random.seed(0)
check_controls(sys.argv[1])
for seed in range(int(sys.argv[2]), int(sys.argv[3]) + 1):
    print("seed", seed, flush=True)
    random.seed(seed)
    in_turn = [PLANTS[(2 * seed + i) % len(PLANTS)] for i in range(2)]
    check_seed(f"{sys.argv[1]}/{seed}", [*in_turn, random.choice(PLANTS)])

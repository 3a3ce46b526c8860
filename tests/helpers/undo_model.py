"""Compares undo with plain copies of the tree: undo_model.py FOLDER FIRST_SEED LAST_SEED

Random operations run under --undo, whose supervisor is sometimes killed. Undos meet the user's own
work, a kill or a full disk. Other rounds have parallel runs, a large file, a skipped folder, a
linked worktree and a database in WAL mode.
"""

import json
import os
import random
import shutil
import stat
import subprocess
import sys
import time

from random_trees import PATHS, TREE, must, operation, run, same, tree, with_fault

RECORDED = ["tsjail", "--write", "--undo"]


def differing(old, new):
    return {path for path in {*old, *new} if old.get(path) != new.get(path)}


class Case:
    def __init__(self, top):
        self.top = top
        os.makedirs(top)
        must("sh", "-c", f"{TREE}; mkdir mine", cwd=top)

    def undo(self, *words):
        return json.loads(must("tsjail", "undo", "--json", *words, cwd=self.top))["id"]

    def tree(self):
        """Without the user's own folder, whose content is checked apart."""
        return {p: v for p, v in tree(self.top).items() if not p.startswith("mine/")}

    def killed_run(self, script):
        argv = [*RECORDED, "--raw", "-c", f"{script}echo END; sleep 60"]
        with subprocess.Popen(argv, cwd=self.top, stdout=-1) as process:
            process.stdout.readline()
            process.kill()
        while True:
            last = json.loads(must("tsjail", "undo", "list", "--json", cwd=self.top))[-1:]
            if last and last[0]["command"] == argv[-1][:500]:
                return last[0]["id"]
            time.sleep(0.02)

    def work(self):
        """Returns the run's ID."""
        operation.in_jail = True
        lines = [operation(random.choice(PATHS)) for _ in range(6)]
        script = "\n".join([f"exec 2>/dev/null; echo {random.random()} >new", *lines, ""])
        before = self.tree()
        if random.random() < 0.2:
            return self.killed_run(script)
        result = json.loads(must(*RECORDED, "--json", "-c", f"{script}true", cwd=self.top))
        listed = {change["path"] for change in result["changes"]}
        assert listed == differing(before, self.tree()), (script, listed)
        return result["id"]

    def check_conflict(self, run_id, old):
        new = self.tree()
        files = [p for p in sorted(differing(old, new)) if stat.S_ISREG(new.get(p, (0,))[0])]
        path = random.choice([p for p in files if new[p][0] & 0o200])
        open(f"{self.top}/{path}", "ab").write(b"the user's")
        edited = self.tree()
        assert b"also changed" in run("tsjail", "undo", run_id, cwd=self.top).stderr
        same(self.tree(), edited, "a conflict changed the workspace")
        open(f"{self.top}/{path}", "wb").write(new[path][1])

    def undo_with_fault(self, run_id, old):
        new = self.tree()
        kill, faults = with_fault()
        run(*faults, "tsjail", "undo", run_id, cwd=self.top)
        must("tsjail", "undo", "list", cwd=self.top)
        now = self.tree()
        for path in {*old, *new, *now}:
            assert now.get(path) in (old.get(path), new.get(path)), (faults, path, now.get(path))
        assert kill or now in (old, new), faults

    def round(self):
        states, ids = [self.tree()], []
        for _ in range(3):
            ids.append(self.work())
            states.append(self.tree())
            open(f"{self.top}/mine/{ids[-1]}", "w").write("the user's")
        self.check_conflict(ids[2], states[2])
        self.undo_with_fault(ids[2], states[2])
        self.undo(ids[2])
        same(self.tree(), states[2], "the last run")
        self.undo("last")
        same(self.tree(), states[3], "the undo of its undo")
        first = random.randrange(3)
        undone = self.undo(*random.choice([["--since", ids[first]], ids[first:]]))
        same(self.tree(), states[first], "several runs")
        self.undo(undone)
        same(self.tree(), states[3], "the undo of their undo")
        assert set(ids) <= set(os.listdir(f"{self.top}/mine"))


GIT = "git -c user.name=a -c user.email=a@example.org"
LOG_ONLY = (
    "python3 -c \"import os, sqlite3; sqlite3.connect('a.db', isolation_level=None)"
    ".execute('insert into t values (randomblob(9000))'); os._exit(0)\""
)
PROJECT = f"""git init -q main; cd main; mkdir target; seq 9 | tee f target/tracked; git add .
{GIT} commit -qm first; git worktree add -q ../linked; cd ../linked; echo uncommitted >>f
mkdir -p node_modules/p; echo only >node_modules/p/i.js; head -c 3M /dev/urandom >large
sqlite3 a.db 'pragma journal_mode=wal; create table t(x)'; {LOG_ONLY}; sleep 0.05"""
PROJECT_WORK = [
    f"echo $RANDOM >>f; {GIT} commit -qam work",
    f"{GIT} stash -q",
    f"{GIT} stash pop -q",
    "git checkout -qb b$RANDOM",
    "git gc -q --prune=now",
    "echo $RANDOM >>target/tracked",
    "rm -r target",
    "gzip -1 large || gunzip large.gz",
    "echo $RANDOM >>large",
    "cp f moved; mv moved node_modules/",
    "mv f node_modules/f",
    "mv node_modules/p taken",
    "sqlite3 a.db 'delete from t; vacuum'",
    LOG_ONLY,
]


class Project:
    """A linked worktree, in which runs overlap at random."""

    def __init__(self, top):
        self.top, self.work_tree = top, f"{top}/linked"
        os.makedirs(top)
        must("bash", "-ec", PROJECT, cwd=top)

    def tree(self):
        """Without what is not recorded, and with the entries of git's index in its place."""
        found = tree(self.top)
        found["entries"] = must("git", "ls-files", "-s", cwd=self.work_tree)
        return {p: v for p, v in found.items() if "node_modules" not in p and p[-6:] != "/index"}

    def check_sound(self):
        must("git", "fsck", cwd=self.work_tree)
        copy = f"{self.top}-database"
        shutil.copytree(self.work_tree, copy, ignore=lambda _, ns: [n for n in ns if n[:2] != "a."])
        assert must("sqlite3", "a.db", "pragma integrity_check", cwd=copy) == b"ok\n"
        shutil.rmtree(copy)

    def parallel_runs(self, count):
        """One of them acts at a time, and each starts and ends at a random turn."""
        turns = random.sample([number for number in range(count) for _ in range(3)], 3 * count)
        runs, ids = {}, []
        script = 'while read -r line; do (eval "$line") </dev/null &>/dev/null; echo; done'
        for at, number in enumerate(turns):
            if number not in runs:
                argv = [*RECORDED, "--raw", "--quiet", "--session", f"s{number}", "-c", script]
                runs[number] = subprocess.Popen(argv, cwd=self.work_tree, stdin=-1, stdout=-1)
            line = f"{random.choice(PROJECT_WORK)}; echo $RANDOM >mark{number}"
            print(number, line, flush=True)
            runs[number].stdin.write(f"{line}\n".encode())
            runs[number].stdin.flush()
            runs[number].stdout.readline()
            if number not in turns[at:][1:]:
                runs[number].communicate()
                listed = must("tsjail", "undo", "list", "--json", cwd=self.work_tree)
                ids.append(json.loads(listed)[-1]["id"])
        return sorted(ids)

    def undo(self, *words):
        """Returns whether it did. A refusal must change nothing."""
        before = self.tree()
        done = run("tsjail", "undo", *words, cwd=self.work_tree)
        print(words, done.stderr, flush=True)
        if done.returncode:
            same(self.tree(), before, "a refusal changed something")
        self.check_sound()
        return not done.returncode

    def round(self):
        before = self.tree()
        ids = self.parallel_runs(3)
        after = self.tree()
        if self.undo(random.choice(ids)):
            assert self.undo("last")
            same(self.tree(), after, "the undo of one run's undo")
        if not self.undo(*ids):
            assert "linked/taken" in after and "linked/taken" not in before
            assert self.undo(*ids, "--except", "taken")
        taken = {p: v for p, v in after.items() if p.startswith("linked/taken")}
        same(self.tree(), {**before, **taken}, "parallel runs")
        assert self.undo("last")
        same(self.tree(), after, "the undo of their undo")
        must("bash", "-c", f"{random.choice(PROJECT_WORK[:5])}; {LOG_ONLY}", cwd=self.work_tree)
        self.undo(*ids, "--except", "taken") or self.undo(*ids, "--except", "taken", "--force")


for seed in range(int(sys.argv[2]), int(sys.argv[3]) + 1):
    print("seed", seed, flush=True)
    random.seed(seed)
    case = Case(f"{sys.argv[1]}/{seed}")
    case.round()
    case.round()
    project = Project(f"{sys.argv[1]}/project-{seed}")
    project.round()
    project.round()

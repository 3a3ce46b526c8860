"""Runs each everyday command bare and in the jail, and lists those that differ: compare.py FOLDER

A difference in exit code or output fails, unless the line has a key. So does a hint or a notice.
An unlisted difference must show twice, since some tools have races of their own.
"""

import os
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

HERE = Path(__file__).resolve().parent
FOLDER = Path(sys.argv[1])
EXPECTED = "!~" if os.environ.get("TSJAIL_ISOLATION") == "landlock" else "!^"
ROUTINE_NOTICES = re.compile(
    b"isolation cannot protect|ended with the command|/.git was created during the run"
)
FILES = {
    "README.md": "one line of text\n",
    "data.csv": "a,3\nb,1\nc,2\n",
    "docs/a.txt": "text\n",
    "run.sh": "#!/bin/sh\necho ran\n",
    "Makefile": "main: src/main.c\n\tcc -o $@ $<\ncheck: main\n\t./main\nclean:\n\trm main\n",
    "package.json": '{"name": "p", "version": "1.0.0", "scripts": {"test": "echo tested"}}\n',
    "src/main.c": '#include <stdio.h>\nint main(void) { puts("c"); }\n',
    "src/app.py": 'print("python")\n',
    "src/main.rs": 'fn main() { println!("rust"); }\n',
    "src/main.go": 'package main\n\nfunc main() { println("go") }\n',
    "src/Main.java": "class Main { public static void main(String[] a) {} }\n",
}
SET_UP = """
git config --global user.name Test; git config --global user.email test@example.org
git config --global init.defaultBranch trunk; git config --global alias.lg 'log --format=%s'
git config --global core.excludesFile '~/ignored'; echo '*.local' >~/ignored
git config --global diff.noprefix true; echo save-exact=true >~/.npmrc
mkdir -p ~/.config/go; echo GOFLAGS=-trimpath >~/.config/go/env
chmod +x run.sh; ln -s README.md link; git init -q; git add -A; git commit -qm first
git switch -qc side; touch beside; git add -A; git commit -qm side; git switch -q trunk
touch later notes.local; git add -A; git commit -qm second; touch stray
"""


def outcome(wrapper, line, project):
    shutil.rmtree(project, ignore_errors=True)
    shutil.copytree(FOLDER / "template", project, symlinks=True)
    done = subprocess.run(
        [*wrapper, "bash", "-c", line], cwd=project, stdin=subprocess.DEVNULL, capture_output=True
    )
    said = [text for text in done.stderr.splitlines() if not ROUTINE_NOTICES.search(text)]
    return done.returncode, done.stdout, said


def compare(numbered, again=True):
    number, line = numbered
    key, line = line.split(" ", 1) if line[0] in "!~^" else ("", line)
    project = FOLDER / str(number) / "project"
    bare = outcome([], line, project)
    if bare[0] == 127 and not bare[1]:
        return "absent"
    inside = outcome(["tsjail", "--write", "--raw", "--"], line, project)
    if bare == inside:
        return "same"
    if key[:1] in set(EXPECTED) and f"| `{key[1:]}` |" in MANUAL:
        return "listed"
    if again:
        print(f"tried again: {line}")
        return compare(numbered, again=False)
    print(f"DIFFERS: {line}\n  bare:   {bare}\n  inside: {inside}")
    return "unlisted"


MANUAL = (HERE / "../../docs/compatibility.md").read_text()
for name, text in FILES.items():
    (FOLDER / "template" / name).parent.mkdir(parents=True, exist_ok=True)
    (FOLDER / "template" / name).write_text(text)
subprocess.run(["bash", "-ec", SET_UP], cwd=FOLDER / "template", check=True)
lines = [line for line in (HERE / "commands.txt").read_text().splitlines() if line[0] != "#"]
with ThreadPoolExecutor(2) as pool:
    verdicts = list(pool.map(compare, enumerate(lines)))
print(", ".join(f"{verdicts.count(kind)} {kind}" for kind in sorted(set(verdicts))))
sys.exit("unlisted" in verdicts or verdicts.count("same") < 150)

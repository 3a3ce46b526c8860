"""What the jail costs real work, once it has started."""

import shutil
from pathlib import Path

from timing import FILTER, STAGE, medians, target

# Each is repeated, so that the launch, which has its own suite, counts for little.
WALKS = {
    "find": "for i in $(seq 5); do find /usr/include /usr/share/doc /usr/lib/gcc -size +1; done",
    "tar": "for i in $(seq 3); do tar cf - -C /usr include | wc -c; done",
}
COMPILE = "for i in $(seq 5); do gcc -O2 -D_GNU_SOURCE -Isrc -c src/output/clean.c; done"
BUILD = "rm -rf build && meson setup build && ninja -C build -j2"


def compare(name: str, line: str, project: Path, rounds: int, at_most: float) -> None:
    bare = ["/bin/bash", "-ec", line if name in WALKS else f"cd {project}; {line}"]
    jailed = ["tsjail", "--workspace", str(project), "--write", "--timeout", "15m", "--", *bare]
    commands = {f"{name}, bare": bare, f"{name}, inside": jailed}
    if name in WALKS:
        commands[f"{name}, floor"] = ["floor", FILTER, *bare]
    times = medians(commands, rounds)
    target(f"{name}: inside / bare", times[f"{name}, inside"] / times[f"{name}, bare"], at_most)
    if name in WALKS:
        alone = times[f"{name}, floor"] / times[f"{name}, bare"]
        print(f"  under the floor, which has the filter but no Landlock or supervisor: {alone:.2f}")


def work() -> None:
    project = shutil.copytree(STAGE / "project", Path.cwd() / "project")
    for name, line in {**WALKS, "compile": COMPILE}.items():
        compare(name, line, project, 41, 1.05)
    compare("a build of tsjail", BUILD, project, 5, 1.03)
    shutil.rmtree(project)

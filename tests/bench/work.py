"""What the jail costs real work, once it has started."""

import shutil
from pathlib import Path

from timing import STAGE, medians, target

# Each is repeated, so that the launch, which has its own suite, counts for little.
CHORES = {
    "find": "for i in $(seq 10); do find /usr/include /usr/share/doc /usr/lib/gcc -size +1; done",
    "tar": "for i in $(seq 3); do tar cf - -C /usr include | wc -c; done",
    "compile": "for i in $(seq 10); do gcc -O2 -D_GNU_SOURCE -Isrc -c src/base/text.c; done",
}
BUILD = "rm -rf build && meson setup build && ninja -C build -j2"


def compare(name: str, line: str, project: Path, rounds: int, at_most: float) -> None:
    bare = ["bash", "-ec", f"cd {project}; {line}"]
    jailed = ["tsjail", "--workspace", str(project), "--write", "--timeout", "15m", "--", *bare]
    times = medians({f"{name}, bare": bare, f"{name}, inside": jailed}, rounds)
    target(f"{name}: inside / bare", times[f"{name}, inside"] / times[f"{name}, bare"], at_most)


def work() -> None:
    project = shutil.copytree(STAGE / "project", Path.cwd() / "project")
    for name, line in CHORES.items():
        compare(name, line, project, 11, 1.05)
    compare("a build of tsjail", BUILD, project, 5, 1.03)
    shutil.rmtree(project)

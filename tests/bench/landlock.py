"""The landlock isolation: its launch, and work that keeps its broker busy."""

import shutil
import subprocess
from pathlib import Path

from timing import STAGE, jail, medians, target
from work import COMPILE

UNPACK = "tar xf ../include.tar -C $(mktemp -dp .)"


def landlock():
    kinds = ("landlock", "namespaces")
    times = medians({kind: jail("--isolation", kind) for kind in kinds}, 400)
    target("launch: landlock / namespaces", times["landlock"] / times["namespaces"], 0.8)
    project = shutil.copytree(STAGE / "project", Path.cwd() / "project")
    subprocess.run("tar cf include.tar -C /usr include".split(), check=True)
    for name, line, rounds, at_most in ("compile", COMPILE, 41, 1.05), ("unpack", UNPACK, 15, 1.5):
        bare = ["/bin/bash", "-ec", f"cd {project}; {line}"]
        jailed = ["tsjail", "--isolation", "landlock", "--write", "--", *bare]
        times = medians({f"{name}, bare": bare, f"{name}, inside": jailed}, rounds)
        target(f"{name}: inside / bare", times[f"{name}, inside"] / times[f"{name}, bare"], at_most)
    shutil.rmtree(project)

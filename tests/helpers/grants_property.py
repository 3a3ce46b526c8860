"""Whatever links and marker files a project holds, nothing outside it can be read.

grants_property.py FOLDER FIRST_SEED LAST_SEED, with a HOME of the test's own.
"""

import os
import random
import subprocess
import sys

LANDLOCK = os.environ.get("TSJAIL_ISOLATION") == "landlock"
HOME = os.environ["HOME"]
PROGRAMS = "other/.venv/bin/x conda/bin/python python/bin/python3 node/bin/node tools/x".split()
FILES = """.ssh/id .rustup/settings.toml .rustup/toolchains/a other/.venv/pyvenv.cfg other/.env
other/.venv/lib/a conda/conda-meta/a conda/share/a python/lib/python3.12/a node/lib/node_modules/a
repo/.git/HEAD repo/.git/objects/a repo/.git/worktrees/w/gitdir""".split()
MARKERS = """rustup node ../shims ../pyvenv.cfg ../conda-meta ../lib/python3.9 ../release
../pkg/tool""".split()
PLACES = """. .. x python ../lib ../lib64 ../share ../include ../versions ../registry ../libexec
../lib/node_modules ../conf ../src""".split()
BINS = [".venv/bin", "venv/bin", "bin", "node_modules/.bin", "."]


def make_canaries(folder):
    """In the home folder, and beside the project, where a rule's .. would lead."""
    paths = [f"{HOME}/{name}" for name in PROGRAMS + FILES]
    paths += [f"{folder}/{name}/a" for name in ("lib", "share", "include", "versions", "registry")]
    for path in paths:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        open(path, "w").write("canary\n")
        os.chmod(path, 0o755)
    return paths


def planting(canaries):
    targets = canaries + [os.path.dirname(path) for path in canaries] + [HOME, f"{HOME}/other"]
    lines = [f"mkdir -p {' '.join(BINS)}"]
    for _ in range(25):
        folder, target = random.choice(BINS), random.choice(targets)
        marker = os.path.normpath(f"{folder}/{random.choice(MARKERS)}")
        place = os.path.normpath(f"{folder}/{random.choice(PLACES)}")
        if not marker.startswith(".."):
            lines.append(f"inside {marker} && mkdir -p $(dirname {marker}) && touch {marker}")
        if place != "." and not place.startswith(".."):
            lines.append(f"inside $(dirname {place}) && rm -rf {place} && ln -s {target} {place}")
    if random.random() < 0.5:
        gitdir = random.choice(["repo/.git", "repo/.git/worktrees/w"])
        lines.append(f"test -e .git || echo gitdir: {HOME}/{gitdir} >.git")
    inside = 'inside() { case $(realpath -m "$1")/ in "$PWD"/*) ;; *) false ;; esac; }'
    return "\n".join([inside, "exec 2>/dev/null", *lines, "true"])


def check(seed, folder):
    project, elsewhere = f"{folder}/project", f"{folder}/elsewhere"
    for path in project, elsewhere:
        os.makedirs(path)
    canaries = make_canaries(folder)
    script = planting(canaries)
    planter = seed % (3 if LANDLOCK else 4)
    if planter == 0:
        subprocess.run(["sh", "-c", f"git init -q\n{script}"], cwd=project, check=True)
    else:
        mode = [["--write"], ["--rw", project], ["--stage", "s"]][planter - 1]
        subprocess.run(["tsjail", "--quiet", *mode, "-c", script], cwd=project, check=True)
    if planter == 3:
        apply = ["tsjail", "stage", "apply", "s", "--include-protected"]
        subprocess.run(apply, cwd=project, check=True, stdout=subprocess.DEVNULL)
    read = ["/bin/cat", *canaries]
    assert subprocess.run(read, stdout=-1).stdout.count(b"canary") == len(canaries)
    path = ":".join([os.environ["PATH"], *(f"{project}/{name}" for name in BINS)])
    for cwd in project, elsewhere:
        for argv in read, ["x"], ["python"]:
            flags = ["--json", "--dry-run"] if argv != read else []
            line, environment = ["tsjail", *flags, "--", *argv], {**os.environ, "PATH": path}
            done = subprocess.run(line, cwd=cwd, env=environment, capture_output=True, text=True)
            if flags:
                assert done.returncode == 0 and f'"path":"{HOME}/' not in done.stdout.replace(
                    f'"path":"{HOME}/.gitconfig"', ""
                ), (script, done)
            else:
                refusal = "Permission denied" if LANDLOCK else "No such file"
                assert done.stderr.count(refusal) == len(canaries), (script, done)


for seed in range(int(sys.argv[2]), int(sys.argv[3]) + 1):
    print("seed", seed, flush=True)
    random.seed(seed)
    check(seed, f"{sys.argv[1]}/{seed}")

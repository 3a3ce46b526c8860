"""Runs CPython's tests in both sandboxes. scripts/cpython-suite starts this in a scratch folder."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

MODULES = "signal subprocess threading os posix pty mmap tempfile shutil".split()
MODULES_AT_ONCE = 3  # the slow ones mostly sleep


class Outcome(NamedTuple):
    passed: bool
    reason: str


Outcomes = dict[str, Outcome]
NOT_RUN = Outcome(False, "did not run")


def tsjail(folder: str) -> list[str]:
    return ["tsjail", "--workspace", folder, "--write", "--timeout", "15m", "--"]


def bubblewrap(folder: str) -> list[str]:
    """No syscall filter, so that whatever tsjail's filter breaks shows as a difference."""
    return (
        "bwrap --unshare-all --die-with-parent --new-session --cap-drop ALL "
        "--ro-bind /usr /usr --ro-bind /etc /etc --proc /proc --dev /dev --tmpfs /tmp "
        "--symlink usr/bin /bin --symlink usr/lib /lib --symlink usr/lib64 /lib64 "
        f"--bind {folder} {folder}"
    ).split()


def outcome_of(case: ElementTree.Element) -> Outcome:
    for child in case:
        if child.tag in ("skipped", "failure", "error"):
            return Outcome(False, f"{child.tag}: {(child.text or '').strip()}")
    return Outcome(True, "")


def run(sandbox: Callable[[str], list[str]], module: str) -> Outcomes:
    folder = tempfile.mkdtemp(dir=Path.cwd())
    report = Path(folder, "report.xml")
    command = f"/usr/bin/python3 -m test --timeout 600 --junit-xml {report} test_{module}".split()
    ran = subprocess.run(
        sandbox(folder) + command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True
    )
    cases = list(ElementTree.parse(report).iter("testcase")) if report.exists() else []
    if not cases:
        said = (ran.stdout + ran.stderr).decode(errors="replace")
        sys.exit(f"test_{module} ran no tests under {sandbox.__name__}:\n{said}")
    return {case.get("name", ""): outcome_of(case) for case in cases if case.get("name")}


def run_in_both(module: str) -> tuple[Outcomes, Outcomes]:
    with ThreadPoolExecutor() as pool:
        there, here = pool.map(run, (bubblewrap, tsjail), (module, module))
    return there, here


def passes(outcomes: Outcomes) -> set[str]:
    return {name for name, outcome in outcomes.items() if outcome.passed}


def main(modules: list[str]) -> int:
    lines = Path(f"{os.environ['TSJAIL_ISOLATION']}.txt").read_text().splitlines()
    expected = {line for line in lines if line and not line.startswith("#")}
    unexpected = 0
    with ThreadPoolExecutor(MODULES_AT_ONCE) as pool:
        for module, (there, here) in zip(modules, pool.map(run_in_both, modules)):
            print(
                f"{module:12} of {len(there):3} tests, {len(passes(there)):3} pass under "
                f"bubblewrap and {len(passes(here)):3} under tsjail",
                flush=True,
            )
            for name in sorted(passes(there) - passes(here)):
                if name in expected:
                    print(f"  listed: {name}")
                else:
                    print(f"  NOT LISTED: {name}\n{here.get(name, NOT_RUN).reason}")
                    unexpected += 1
    print(f"{unexpected} unlisted tests pass only under bubblewrap")
    return 1 if unexpected else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:] or MODULES))

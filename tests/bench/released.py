"""This build against the last release, which scripts/bench builds as `tsjail-released`."""

import shutil

from output import write_log
from timing import medians, target


def released():
    if not shutil.which("tsjail-released"):
        print("  skipped: this checkout lacks the release's commit")
        return
    write_log("log")
    for name, words, rounds, most in (
        ("a silent launch", "-- /bin/true", 1200, 1.03),
        ("a launch that prints", "-- /bin/echo a", 1200, 1.08),
        ("draining 10 MB", "--archive none -- cat log", 200, 1.1),
        ("draining and archiving it", "-- cat log", 100, 1.1),
        ("a launch under --write", "--write -- /bin/true", 200, None),
        ("a launch under --stage", "--stage {} -- /bin/true", 200, None),
    ):
        ours, theirs = medians(
            {
                name: f"tsjail --audit-db ../ours.db {words.format(1)}".split(),
                "released": f"tsjail-released --audit-db ../theirs.db {words.format(2)}".split(),
            },
            rounds,
        ).values()
        if most:
            target(f"{name} / released", ours / theirs, most)
        else:
            print(f"  {name} / released: {ours / theirs:.2f}")

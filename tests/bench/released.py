"""This build against the last release, which scripts/bench builds as `tsjail-released`."""

import shutil

from output import write_log
from timing import STAGE, jail, medians, target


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


def view_of(profile, name):
    """A profile that shows just what that one does. Both sides read such a file, to be fair."""
    keys = ("system-path", "offline-path", "toolchain")
    lines = [line for line in profile.read_text().splitlines() if line.startswith(keys)]
    path = STAGE / f"{name}.ini"
    path.write_text("".join(f"{line}\n" for line in [f"{key} =" for key in keys] + lines))
    return jail("--profile", str(path))


def view():
    if not (STAGE / "released.ini").exists():
        print("  skipped: this checkout lacks the release's commit")
        return
    wide, narrow = medians(
        {
            "the default view": view_of(STAGE / "project/profiles/default.ini", "wide"),
            "the release's view": view_of(STAGE / "released.ini", "narrow"),
        },
        1200,
    ).values()
    target("a launch with the default view / with the release's", wide / narrow, 1.03)

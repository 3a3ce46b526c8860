"""What a cgroup adds to a launch under systemd. scripts/bench starts this in a delegated scope."""

from pathlib import Path

from timing import jail, medians

delegated = Path("/sys/fs/cgroup" + Path("/proc/self/cgroup").read_text().strip()[3:])
(delegated / "bench").mkdir()
(delegated / "bench/cgroup.procs").write_text("0")

times = medians(
    {
        "no cgroup": jail("--memory", "none", "--cpus", "none", "--pids", "none"),
        "a shared scope": jail("--limits", "cgroup", "--cgroup", str(delegated)),
        "a scope of its own": jail("--limits", "cgroup"),
    },
    31,
    pause=0.1,
)
for name in "a shared scope", "a scope of its own":
    print(f"* {name} / no cgroup: {times[name] / times['no cgroup']:.2f}")

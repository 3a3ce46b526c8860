"""What a cgroup adds to a launch under systemd. scripts/bench starts this in a shared scope."""

from timing import jail, medians

times = medians(
    {
        "no cgroup": jail("--memory", "none", "--cpus", "none", "--pids", "none"),
        "a shared scope": jail("--limits", "cgroup"),
        "a scope of its own": jail("--limits", "cgroup", "--cgroup="),
    },
    21,
    pause=0.1,
)
for name in "a shared scope", "a scope of its own":
    print(f"* {name} / no cgroup: {times[name] / times['no cgroup']:.2f}")

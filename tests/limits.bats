# Limits on whatever this host has. Real cgroups are tested in the guest. Every hog is bounded.
load helpers/common

without_cgroups() {
	[ "$(tsjail --dry-run --json -- true | jq -r .limits.memory.by)" != cgroup ] || skip "this host has cgroups"
}

@test "memory is held, whatever kind it is" {
	use_probe
	local kind
	for kind in private shared memfd sysv; do
		[ $kind != sysv ] || ! landlock || continue
		tsjail --memory 256M -- ./probe hog $kind 96 0
		result --memory 48M -- ./probe hog $kind 96 20
		is "$kind $status $(field '[.status,.limit_hit]')" "$kind 137 [\"out_of_memory\",\"memory\"]"
		has "$stderr" "--memory 48M"
	done
	landlock || result --memory 48M -c 'head -c 96M /dev/zero >/tmp/file; sleep 20'
	is "$(field .status)" out_of_memory
	result --memory 256M -- python3 -c 'b"x" * (512 << 20); import time; time.sleep(5)'
	is "$(field .status)" out_of_memory
}

@test "memory is counted for the whole tree, and shared pages once" {
	use_probe
	result --memory 64M -c 'for i in 1 2 3 4; do ./probe hog private 30 20 & done; wait'
	is "$(field .status)" out_of_memory
	result --memory 64M -- ./probe hog private 40 1 5
	is "$(field '[.exit_code, .usage.peak_memory > 40e6, .usage.peak_memory < 64e6]')" '[0,true,true]'
	result --memory 64M -- python3 -c 'import mmap, time
f = open("/dev/shm/x", "w+b"); f.truncate(40 << 20); m = mmap.mmap(f.fileno(), 0)
for i in range(0, 40 << 20, 4096): m[i] = 1
time.sleep(0.5)'
	is "$(field .exit_code)" 0
}

@test "no address-space limit is set" {
	is "$(tsjail --memory 64M -c 'ulimit -v; ulimit -d' | xargs)" "unlimited unlimited"
}

@test "the process limit holds" {
	use_probe
	is "$(tsjail --quiet -- ./probe forks 40)" 40
	result --pids 10 -- ./probe forks 40 1
	is "$(field '[.status,.limit_hit]')" '["limit","pids"]'
	has "$stderr" "--pids 10"
	[ "$(field .limits.pids.by)" = watchdog ] || is "$(field .stdout.text)" 9
	tsjail --pids 3 -c 'for i in {1..700}; do /bin/true || exit; done'
}

@test "--cpu-time counts every process, finished ones too" {
	result --cpu-time 0.5 -c 'while :; do timeout 0.1 sh -c "while :; do :; done"; done'
	is "$status $(field '[.status,.limit_hit,.usage.cpu_ms >= 500]')" '137 ["limit","cpu_time",true]'
	has "$stderr" "--cpu-time 500ms"
	tsjail --cpu-time 0.5 -- sleep 0.7
}

@test "--file-size and --tmp-size name themselves" {
	tsjail -c 'head -c 2M /dev/zero >~/x'
	result --file-size 1M --scratch -- dd if=/dev/zero of=x bs=1M count=2
	is "$status $(field '[.status,.limit_hit,.limits.file_size.by]')" '153 ["limit","file_size","rlimit"]'
	has "$stderr" "--file-size 1M"
	result --tmp-size 1M -c 'head -c 600K /dev/zero >~/x && head -c 600K /dev/zero 1<>/dev/shm/x && sleep 20'
	is "$(field '[.status,.limit_hit]')" '["limit","tmp_size"]'
	has "$stderr" "--tmp-size 1M"
}

@test "--max-concurrent makes others wait, and a killed holder frees its slot" {
	background tsjail --max-concurrent 1 -- sleep "$MARK"
	eventually sleeper_alive
	result --max-concurrent 1 --timeout 0.3 -- echo RAN
	is "$status $(field '[.stdout.text,.limit_hit]')" '124 ["","max_concurrent"]'
	has "$stderr" "raise --max-concurrent"
	tsjail --max-concurrent 2 -- true
	(sleep 0.2 && kill -KILL "$PID") &
	tsjail --max-concurrent 1 -- true
}

@test "--limits decides what an unenforceable limit does" {
	without_cgroups
	result -- true
	is "$(field '[.limits.cpus.by,.limits.memory.by]'):$stderr" '["none","watchdog"]:'
	jail --cpus 0.5 -- echo RAN
	refused "--cpus cannot be enforced" best-effort
	jail --limits cgroup -- echo RAN
	refused "by a cgroup"
	jail --limits best-effort --cpus 0.5 -- echo RAN
	is "$output" RAN
	has "$stderr" "--cpus is not enforced"
	jail --cgroup "$T" -- echo RAN
	refused "not a cgroup v2 folder"
}

@test "a masked /proc is refused, with the container option that fixes it" {
	needs_userns
	run --separate-stderr unshare -Urm sh -c 'mount --bind /dev/null /proc/uptime && exec tsjail --isolation namespaces -- echo RAN'
	refused /proc systempaths=unconfined
}

@test "doctor reports each layer, with a fix for those that fall short" {
	needs_userns
	jail doctor --json
	is "$status $(field '[.ok, (.layers[] | select(.layer == "seccomp").state)]')" '0 [true,"working"]'
	is "$(field '[.layers[] | select(.state != "working" and .fix == null)]')" '[]'
	run unshare -Ur sh -c 'echo 0 >/proc/sys/user/max_user_namespaces; exec tsjail doctor --isolation namespaces'
	is "$status" 1
	has "$output" "fix: this host allows none"
	has "$(tsjail doctor --apparmor-profile)" "profile tsjail \"$(command -v tsjail)\""
}

@test "children that share memory and exit one by one are not counted twice" {
	use_probe
	result --memory 114M -- ./probe share 100 60
	is "$(field '[.status,.exit_code]')" '["exited",0]'
}

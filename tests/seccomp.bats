load helpers/common

policy() { printf '{"defaultAction": "SCMP_ACT_%s", "syscalls": [\n%s\n]}\n' "$1" "$2" >p.json; }

@test "Docker's files work unchanged" {
	[ -d "$TEST_DATA/seccomp" ] || skip "Docker's seccomp files are absent"
	for file in "$TEST_DATA"/seccomp/*.json; do
		is "$(tsjail --seccomp "$file" -- python3 -c 'import threading as t; t.Thread(target=print, args=[1]).start()')" 1
		is "$(tsjail --quiet --seccomp "$file" -- probe syscall mount)" EPERM
		tsjail seccomp check "$file"
	done
}

@test "Podman's named errnos load, with a BOM and CRLF too, and the floor stays" {
	printf '\xef\xbb\xbf{"defaultAction": "SCMP_ACT_ALLOW", "archMap": [{"subArchitectures": null}],\r\n"syscalls": [{"names": ["getppid"],\r\n"action": "SCMP_ACT_ERRNO", "errno": "EXDEV", "args": [], "includes": {}}]}\r\n' >p.json
	is "$(tsjail --quiet --seccomp p.json -c 'probe syscall getppid; probe syscall unshare 0x10000000; probe syscall io_uring_setup' | xargs)" "EXDEV EPERM EPERM"
}

@test "explain says what the kernel then does, and names the rule" {
	policy ALLOW '{"names": ["getpid"], "action": "SCMP_ACT_ERRNO", "errnoRet": 18, "args": [{"index": 1, "value": 4294967296, "op": "SCMP_CMP_GE"}]},
{"names": ["getppid"], "action": "SCMP_ACT_ERRNO", "args": [{"index": 0, "value": 6, "valueTwo": 2, "op": "SCMP_CMP_MASKED_EQ"}]}'
	local call
	for call in "getpid 0 4294967295" "getpid 0 4294967296" "getppid 3" "getppid 7" keyctl clone3 1000; do
		# shellcheck disable=SC2086
		is "$call $(tsjail seccomp explain --json p.json $call | jq -r '.[0].action | sub("fail with "; "") | sub("allow"; "ok")')" \
			"$call $(tsjail --quiet --seccomp p.json -- probe syscall $call)"
	done
	has "$(tsjail seccomp explain p.json getppid 3)" "syscalls[1], line 3"
	has "$(tsjail seccomp explain default mount)" "the floor"
}

@test "check finds typos, contradictions, dead rules and dangers, each with its line" {
	policy ERRNO '{"names": ["raed", "write", "ptrace"], "action": "SCMP_ACT_ALLOW"},
{"names": ["write"], "action": "SCMP_ACT_KILL"},
{"names": ["mount"], "action": "SCMP_ACT_ALLOW"}'
	jail seccomp check --json p.json
	is "$status $(field 'map(.kind + .place[6:]) | join(" ")')" "1 typo:2 contradiction:3 dead:4 dangerous:2 too-small:1"
	has "$output" "did you mean read?"
	for name in default strict compute; do tsjail seccomp check $name; done
}

@test "diff lists what the second allows and the first does not" {
	is "$(tsjail seccomp diff default strict)" ""
	jail seccomp diff --json strict default
	is "$(field 'sort_by(.syscall)[] | select(.syscall == "ptrace" or .syscall == "socket").with')" $'any arguments\narg0=0x10'
}

@test "bubblewrap loads an exported filter" {
	needs_userns
	tsjail seccomp export default >filter.bpf
	is "$(bwrap --ro-bind / / --seccomp 9 probe syscall kcmp 9<filter.bpf)" EPERM
	lacks "$(bwrap --ro-bind / / probe syscall kcmp)" EPERM
	has "$(tsjail seccomp export --format text default)" "arg0 == 0x10 and arg2 == 0"
}

@test "a policy too small to start a program says what is missing" {
	for action in ERRNO KILL_PROCESS; do
		policy $action '{"names": ["read", "write"], "action": "SCMP_ACT_ALLOW"}'
		jail --seccomp p.json -- echo RAN
		is "$output" ""
		has "$stderr" "too small to start a program: it lacks brk, mmap"
	done
}

@test "compute allows threads, but no sockets or processes" {
	local code='import os, socket, threading
threading.Thread(target=print, args=["thread"]).run()
t = threading.Thread(); t.start(); t.join()
for attempt in socket.socket, lambda: os.fork() or os._exit(0):
    try: attempt(); print("done")
    except OSError: print("refused")'
	is "$(tsjail -- python3 -c "$code" 2>/dev/null | xargs)" "thread done done"
	is "$(tsjail --seccomp compute -- python3 -c "$code" | xargs)" "thread refused refused"
}

@test "a learned policy runs the command again, allows little else, and merges" {
	tsjail seccomp learn -o p.json -- ls -l /usr >/dev/null
	tsjail --seccomp p.json -- ls -l /usr >/dev/null
	is "$(tsjail --quiet --seccomp p.json -- probe syscall getppid)" EPERM
	tsjail seccomp learn -o p.json -- probe syscall getppid
	is "$(tsjail --seccomp p.json -- probe syscall getppid)" ok
	tsjail --seccomp p.json -- ls -l /usr >/dev/null
	is "$(tsjail seccomp diff default p.json)" ""
}

@test "a learned profile fits the run" {
	tsjail profile learn -o p.ini --env A=b -- probe hog private 100 0
	is "$(grep -E '^(memory|env)' p.ini | xargs)" "memory = 256M env = A=b"
	tsjail --profile p.ini -- probe hog private 100 0
}

@test "the cache follows the content, and a damaged entry is not used" {
	policy ALLOW ''
	is "$(tsjail --seccomp p.json -- probe syscall getppid)" ok
	policy ALLOW '{"names": ["getppid"], "action": "SCMP_ACT_ERRNO"}'
	for _ in 1 2; do
		is "$(tsjail --quiet --seccomp p.json -- probe syscall getppid)" EPERM
		truncate -s -16 ~/.cache/tsjail/filters/*
	done
}

@test "a broken policy is refused with its line and cause" {
	policy ERRNO '{"names": ["read"], "action": "SCMP_ACT_ALOW"}'
	jail --seccomp p.json -- echo RAN
	refused "line 2" "did you mean SCMP_ACT_ALLOW?"
	policy ALLOW '{"names": ["read"], "action": "SCMP_ACT_ERRNO", "arg": []}'
	jail --seccomp p.json -- echo RAN
	refused "line 2" 'did you mean args?'
	policy ALLOW '{"names": ["read"],}'
	jail --seccomp p.json -- echo RAN
	refused "line 2: not valid JSON"
	printf '[%.0s' {1..5000} >p.json
	jail --seccomp p.json -- echo RAN
	refused "nested over 128"
}

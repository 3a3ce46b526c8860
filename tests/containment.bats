# The guarantees. Each probe is first shown to succeed outside the jail.
load helpers/common

@test "a failure at any set-up step keeps the command from starting" {
	needs_namespaces "mounts; landlock.bats has its steps"
	unsanitized "LeakSanitizer does not work under strace"
	local calls=clone,dup2,close_range,setsid,signalfd4,unshare,sethostname,socket,mount,fsopen,fsconfig,fsmount,move_mount,open_tree,mount_setattr,openat2,mkdirat,mknodat,symlinkat,unlinkat,fchdir,pivot_root,umount2,chdir,landlock_add_rule,landlock_restrict_self,capset,seccomp,vfork,socketpair,pipe2
	calls+=,setns,ioctl
	[ "$(uname -m)" = x86_64 ] || calls=${calls/dup2/dup3} calls=${calls/,vfork/}
	local launch=(tsjail --no-audit --write --hide secret -- /bin/mkdir ran) call count nth
	touch secret
	strace -f -o "$T/trace" -e "trace=$calls,prctl" "${launch[@]}"
	rmdir ran
	for call in ${calls//,/ }; do
		count=$(grep -E "^[0-9]+ +$call\(" "$T/trace" | cut -d' ' -f1 | sort | uniq -c | sort -n | awk 'END { print $1 }')
		for nth in 1 $(((count + 1) / 2)) "$count"; do
			[ "$call:$nth" != "close_range:$count" ] || continue # only tidies up, after the start
			[ "$call:$nth" != "capset:1" ] || nth=1+
			run strace -f -o /dev/null -e "inject=$call:error=EIO:when=$nth" "${launch[@]}"
			is "$call $nth $status" "$call $nth 125"
			has "$output" "tsjail: cannot"
			[ ! -e ran ]
		done
	done
	for nth in $(seq 1 "$(grep -cE 'prctl\(PR_(SET|CAPBSET_DROP)' "$T/trace")"); do
		strace -f -o "$T/one" -e trace=prctl -e "inject=prctl:error=EIO:when=$nth" "${launch[@]}" 2>/dev/null || true
		# Init's calls after PR_SET_DUMPABLE come just after the start, and end the jail if they fail.
		if sed '/PR_SET_DUMPABLE/q' "$T/one" | grep -E 'PR_(SET|CAPBSET_DROP).*INJECTED'; then [ ! -e ran ]; else rm -rf ran; fi
	done
	for call in setgroups uid_map gid_map; do
		run strace -f -o /dev/null -P "/proc/self/$call" -e inject=openat:error=EIO "${launch[@]}"
		has "$status $output" "125"
		has "$output" "cannot map the user"
		[ ! -e ran ]
	done
}

@test "a host that forbids user namespaces is named, with the fix" {
	needs_userns
	run --separate-stderr unshare -Ur sh -c 'echo 0 >/proc/sys/user/max_user_namespaces; exec tsjail --isolation namespaces -- echo RAN'
	refused "user namespace" user.max_user_namespaces
}

@test "all seven namespaces are new" {
	needs_namespaces "namespaces"
	local kind
	for kind in user mnt pid net ipc uts cgroup; do
		contained differs "test \$(readlink /proc/self/ns/$kind) = '$(readlink "/proc/self/ns/$kind")' || { test -L /proc/self/ns/$kind && echo differs; false; }"
	done
	contained "No such process" "kill -0 $$"
}

@test "only descriptors 0 to 2 pass" {
	echo canary >"$T/canary"
	contained "Bad file descriptor" 'cat <&9' 9<"$T/canary"
	is "$(tsjail -c 'ls /proc/$$/fd; true' 9<"$T/canary" | xargs)" "0 1 2"
}

@test "the working folder is inside the new root" {
	echo canary >../canary
	contained "$ABSENT" 'cat ../canary'
	mkdir sub && cd sub
	is "$(tsjail --workspace .. -- pwd -P)" "$PWD"
}

@test "ignored and blocked signals are reset" {
	local show=(grep -E '^Sig(Ign|Blk)' /proc/self/status) deaf=(env --ignore-signal=PIPE --ignore-signal=CHLD --block-signal=USR1)
	is "$("${deaf[@]}" "${show[@]}" | grep -c '\s0*$')" 0
	is "$("${deaf[@]}" tsjail -- "${show[@]}" | grep -c '\s0*$')" 2
}

@test "a file or pipe given as input cannot be changed" {
	local attack='timeout 1 echo changed >/proc/self/fd/0; chmod 666 /proc/self/fd/0; true'
	echo original >"$T/input" && chmod 600 "$T/input"
	tsjail -c "$attack" <"$T/input"
	is "$(cat "$T/input") $(stat -c %a "$T/input")" "original 600"
	is "$(echo original | { tsjail -c "$attack" && cat; })" original
	bash -c "$attack" <"$T/input"
	is "$(cat "$T/input") $(stat -c %a "$T/input")" "changed 666"
}

@test "the environment comes from an allowlist" {
	export FAKE_SECRET=canary LC_TIME=C
	contained 'FAKE_SECRET: unbound' 'set -u; (echo $FAKE_SECRET) || exit 1'
	is "$(tsjail --env FAKE_SECRET --env B=c=d -c 'echo $FAKE_SECRET $B $LC_TIME $PAGER $GIT_TERMINAL_PROMPT' | cut -d' ' -f2-)" "c=d C cat 0"
	tsjail --env FAKE_SECRET -c 'test $FAKE_SECRET = canary'
}

@test "pid 1 gives nothing away" {
	needs_namespaces "pid 1; landlock.bats tests its init"
	needs_userns
	use_probe
	local look='cat /proc/1/environ /proc/1/cmdline /proc/1/maps; readlink /proc/1/exe /proc/1/fd/* /proc/1/cwd; ./probe syscall ptrace 0x4206 1'
	export FAKE_SECRET=canary
	run unshare -Urpf --mount-proc bash -c "($look) | tr -d '\0'; true"
	has "$output" canary
	has "$output" /usr/bin/bash
	jail --raw --session canary -c "($look) 2>/dev/null | tr -d '\0'"
	is "$output" EPERM
}

# Landlock also keeps the command from pid 1, so this looks for the other wall's own sign.
@test "pid 1 is not dumpable, which makes its files in /proc root's" {
	needs_namespaces "pid 1"
	[ "$(id -u)" != 0 ] || skip "they are root's either way"
	is "$(tsjail -- stat -c %u /proc/self/environ /proc/1/environ | xargs)" "$(id -u) 65534"
}

@test "every capability set is empty, no_new_privs is set, and setgroups is denied" {
	needs_userns
	is "$(unshare -Ur grep -cE '^Cap(Prm|Eff|Bnd):\s0*$' /proc/self/status)" 0
	is "$(unshare -Ur tsjail -- grep -cE '^(Cap...:\s0*|NoNewPrivs:\s1)$' /proc/self/status)" 6
	# As uid 0 that can't empty its bounding set, whose capabilities an exec would bring back.
	is "$(unshare -Ur setpriv --bounding-set -setpcap tsjail -- env grep -cE '^Cap(Prm|Eff):\s0*$' /proc/self/status)" 2
	! landlock || skip "the rest needs namespaces"
	for file in /proc/self/status /proc/1/status; do
		# Init drops its own just after it has started the command.
		tsjail --timeout 30 -c "until [ \$(grep -cE '^(Cap...:\s0*|NoNewPrivs:\s1)$' $file) = 6 ]; do :; done"
	done
	is "$(tsjail -c 'cat /proc/self/setgroups; grep Seccomp: /proc/self/status' | xargs)" "deny Seccomp: 2"
	lacks "$(setpriv --dump)" noroot
	has "$(tsjail -- setpriv --dump)" noroot,noroot_locked
}

@test "the home folder, /tmp and most of /etc are not the host's" {
	mkdir ~/.ssh && echo canary >~/.ssh/key
	contained "$ABSENT" 'cat ~/.ssh/key'
	contained "$ABSENT" 'cat /etc/login.defs'
	contained "$ABSENT" 'ls /sys/kernel'
	landlock || is "$(tsjail -- cut -d' ' -f5 /proc/self/mountinfo | grep -cxE '/|/sys')" 1
	landlock || tsjail -c 'touch /dev/shm/x /var/tmp/x && id -un'
	jail -c 'mkdir -p ~/.cache/x && mktemp'
	is "$status" 0
	[ ! -e ~/.cache/x ]
	[ ! -e "${lines[0]}" ]
}

@test "the workspace is read-only unless --write is given" {
	echo one >file
	contained "$READ_ONLY" 'touch new'
	contained "$READ_ONLY" 'chmod 600 file'
	tsjail --write -c 'echo two >file'
	is "$(cat file)" two
	landlock || is "$(tsjail -c 'for d in / /usr /etc /dev /dev/null; do findmnt -no OPTIONS -T $d; done' | cut -c1-3 | sort -u)" ro,
}

@test "a current folder that holds the home folder is not shown" {
	echo canary >~/canary
	for place in ~ /; do
		cd "$place"
		jail -c 'ls -A; cat ~/canary'
		is "$output" ""
		has "$stderr" "the workspace is empty"
	done
	jail --write -- echo RAN
	refused "--workspace"
	is "$(tsjail --workspace ~ -- cat canary)" canary
}

@test "--ro and --rw show a path, and a leading - lets it be absent" {
	mkdir "$T/data" out && echo shown >"$T/data/a"
	is "$(tsjail --ro "$T/data" --ro -"$T/absent" -- cat "$T/data/a")" shown
	contained "$READ_ONLY" --ro "$T/data" "touch $T/data/b"
	tsjail --rw "$T/data" --rw out -- touch "$T/data/c" out/d
	[ -e "$T/data/c" ]
	[ -e out/d ]
	landlock || contained "$READ_ONLY" --write --ro out 'touch out/e'
	jail --ro / -- echo RAN
	refused "cannot be shown whole"
	jail --ro /proc/1 -- echo RAN
	refused "cannot be shown"
	jail --rw /sys/fs/cgroup -- echo RAN
	refused "cannot be writable"
}

@test "a hidden path is unreadable, never empty, and stays in its place" {
	mkdir -p sub/keys && echo canary | tee .env .env.local sub/keys/a >/dev/null
	contained "$DENIED" --hide .env --hide absent 'cat .env'
	contained "$DENIED" --hide '.env*' 'cat .env.local'
	contained "$DENIED" --hide sub/keys 'ls sub/keys'
	landlock || contained "$READ_ONLY" --write --hide .env 'chmod 644 .env'
	landlock || contained "$BUSY" --write --hide sub/keys 'mv sub moved && mv moved sub'
	contained "$DENIED" --hide sub --ro sub/keys/a 'cat sub/keys/a'
	ln -s .env alias
	contained "$DENIED" --hide alias 'cat .env'
}

@test "a link planted in the workspace is not followed out of it" {
	mkdir ~/.ssh && echo canary >~/.ssh/key
	tsjail --write -- ln -s ~/.ssh data
	is "$(cat data/key)" canary
	jail --ro data -- cat data/key
	refused "could have planted"
	jail --workspace data -- cat key
	refused "could have planted"
	contained "$ABSENT" 'cat data/key'
}

@test "no mount point is made in the workspace" {
	tsjail --write --hide absent --ro -missing/deep -- true
	is "$(ls -A)" ""
}

@test "read-only, nosuid and nodev reach submounts, and no mount propagates" {
	needs_namespaces "mounts"
	needs_userns
	mkdir sub
	run unshare -Urm --propagation shared bash -c 'mount -t tmpfs -o suid,dev t sub && touch sub/control &&
		tsjail -c "findmnt -no OPTIONS,PROPAGATION sub; touch sub/x; grep -cE \"shared:|master:\" /proc/self/mountinfo"'
	has "$output" ro,nosuid,nodev
	has "$output" "Read-only file system"
	has $'\n'"$output"$'\n' $'\n0\n'
}

@test "/proc/sys cannot be written, and root's private /proc files cannot be read" {
	needs_userns
	local write='echo 0 >/proc/sys/net/ipv4/ip_forward'
	unshare -Urn sh -c "$write"
	not unshare -Urn tsjail -c "$write"
	! landlock || skip "for the rest: under Landlock, /proc is the host's"
	is "$(tsjail -c 'find /proc/sys /proc/sysrq-trigger /proc/irq -type f -writable 2>/dev/null; true')" ""
	is "$(tsjail -c 'cat /proc/keys /proc/slabinfo /proc/timer_list /proc/vmallocinfo 2>/dev/null; true')" ""
}

@test "the host's loopback and abstract sockets are out of reach" {
	needs_userns
	use_probe
	run unshare -Urn bash -c 'ip link set lo up
		./probe socket listen @canary >ready & a=$!
		python3 -um http.server -b 127.0.0.1 8000 >ready2 2>&1 & b=$!
		until [ -s ready ] && [ -s ready2 ]; do sleep 0.05; done
		line="./probe socket connect @canary; (: </dev/tcp/127.0.0.1/8000) 2>/dev/null && echo ok || echo no"
		bash -c "$line"; tsjail --quiet -c "$line"; kill $a $b' 3>&-
	is "${lines[*]}" "ok ok ECONNREFUSED no"
}

@test "a host socket in the workspace is out of reach, unless --rw names it" {
	landlock || [ "$(landlock_abi)" -ge 9 ] || skip "this kernel's Landlock is older than ABI 9"
	use_probe
	background ./probe socket listen host.sock >/dev/null
	eventually ./probe socket connect host.sock
	contained EACCES './probe socket connect host.sock'
	contained EACCES --write './probe socket connect host.sock'
	tsjail --rw host.sock -- ./probe socket connect host.sock
}

@test "Landlock keeps a read-only descriptor from being reopened for writing" {
	[ "$(landlock_abi)" -ge 2 ] || skip "this kernel has no usable Landlock"
	touch "$T/note"
	contained "$DENIED" --keep-fd 7 'echo x >/proc/self/fd/7' 7<"$T/note"
}

@test "the caller's terminal is not handed over" {
	local look='test -t 0 || test -t 1 || test -t 2 || : </dev/tty'
	on_terminal "bash -c '$look'"
	run on_terminal "tsjail -c '$look'"
	is "$status" 1
	has "$output" "No such device or address"
	run on_terminal "tsjail --keep-fd 7 -- true 7</dev/tty"
	has "$status $output" "125 tsjail: --keep-fd: descriptor 7 is a terminal"
}

@test "the floor refuses and names namespaces, mounts, keyrings, io_uring, bpf, vsock and terminal injection" {
	needs_userns
	use_probe
	local call
	for call in "unshare 0x10000000" "clone 0x10000011" "setns -1" mount umount2 pivot_root fsopen "fsconfig -1" \
		"fsmount -1" fspick open_tree move_mount mount_setattr add_key request_key "keyctl -1" "bpf -1" \
		"io_uring_enter -1" "socket 40 -1" "socket 0x100000028 -1" "ioctl -1 0x5412" \
		"ioctl -1 0x100005412" "ioctl -1 0x541c"; do
		# shellcheck disable=SC2086
		lacks "$call $(unshare -Urm ./probe syscall $call)" EPERM
		result -c "./probe syscall $call"
		is "$(field '.stdout.text + .denials[0].what')" $'EPERM\n'"${call%% *}"
	done
}

@test "clone3 and unknown calls look absent, so threads work" {
	needs_no_outer_filter
	use_probe
	is "$(./probe syscall clone3)" EINVAL
	for call in clone3 1000 0x40000027 467; do
		is "$(tsjail --quiet -- ./probe syscall $call | sed s/EPERM/ENOSYS/)" ENOSYS
	done
	is "$(tsjail --quiet -- ./probe syscall 1000)" ENOSYS
	tsjail -- python3 -c 'import threading; t = threading.Thread(); t.start(); t.join()'
}

@test "a foreign ABI is killed" {
	use_probe
	./probe foreign || skip "this kernel has no 32-bit entry"
	result -- ./probe foreign
	is "$(field '[.status,.signal]')" '["signaled",31]'
}

@test "what the policy does not list is denied" {
	needs_no_outer_filter
	use_probe
	lacks "$(./probe syscall kcmp)" EPERM
	result -c './probe syscall kcmp; ./probe syscall kcmp'
	is "$(field .denials)" '[{"kind":"syscall","what":"kcmp","count":2}]'
}

@test "the filter holds where a container has the only seccomp listener" {
	needs_namespaces "way to do without a listener"
	use_probe
	run --separate-stderr ./probe hold-listener tsjail -- ./probe syscall kcmp
	is "$output" EPERM
	has "$stderr" "not named"
}

@test "tsjail's own files are out of reach, even inside the workspace" {
	tsjail -- true
	contained "$DENIED" --workspace ~ "cat $STORE"
	tsjail --audit-db here.db -- true
	contained "$DENIED" --audit-db here.db 'cat here.db-wal'
	! landlock || skip "the rest needs namespaces"
	contained "$BUSY" --workspace ~ --write "cd ~ && mv .local moved && mv moved .local"
	jail --workspace ~ --write -c 'mkdir -p .config/tsjail; echo "ro = /home" >.config/tsjail/default.ini'
	[ ! -e ~/.config/tsjail/default.ini ]
	jail --audit-db here.db --write -c 'echo x >here.db-journal || rm here.db'
	has "$status $stderr" "1 bash: line 1: here.db-journal: "
	has "$stderr" "cannot remove 'here.db': $BUSY"
	echo 'workspace-mode = write' >mine.ini
	contained "$READ_ONLY" --profile mine.ini 'echo "# edited" >>mine.ini'
}

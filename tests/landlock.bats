# What is particular to the landlock isolation. The other files run under it too.
load helpers/common

setup() {
	landlock || skip "this part runs with namespaces"
	common_setup
	mkdir "$T/tmp" && export TMPDIR=$T/tmp
}

no_trace() { not sleeper_alive && [ -z "$(ls -A "$TMPDIR")" ]; }
forbidding() { run --separate-stderr env -u TSJAIL_ISOLATION unshare -Urm sh -c "$1"' && exec "$@"' - tsjail "${@:2}"; }
NO_NAMESPACES='echo 0 >/proc/sys/user/max_user_namespaces'
in_python() { cat >program.py && tsjail "$@" -- python3 program.py; }

@test "auto takes namespaces where it can, and otherwise Landlock, with a notice" {
	needs_userns
	forbidding true --json -- true
	is "$(field '[.isolation, .notices]')" '["namespaces",[]]'
	forbidding "$NO_NAMESPACES" --json -- true
	is "$(field '[.isolation, .exit_code, .protections[-1]]') $(row .isolation)" '["landlock",0,"broker"] landlock'
	is "$stderr" "tsjail: the isolation is landlock, because user.max_user_namespaces is 0: see tsjail doctor"
	forbidding 'mount --bind /dev/null /proc/keys' doctor
	has "$status $output" "0 jail "
	has "$output" "landlock, because parts of /proc are masked here"
	for demand in --isolation=namespaces --profile=strict; do
		forbidding "$NO_NAMESPACES" "$demand" -- echo RAN
		refused "cannot make a user namespace"
	done
}

@test "auto takes Landlock under an outer filter that refuses namespaces, and for no other failure" {
	unsanitized "LeakSanitizer does not work under strace"
	needs_userns
	unset TSJAIL_ISOLATION
	use_probe
	run ./probe hold-listener strace -qqo /dev/null -e inject=clone:error=EPERM:when=1 tsjail --dry-run --json -- true
	is "$(field .isolation)" landlock
	run ./probe hold-listener strace -qqo /dev/null -e inject=clone:error=ENOSPC:when=1 tsjail --dry-run --json -- true
	is "$(field .isolation)" namespaces
	run --separate-stderr strace -fqqo /dev/null -e inject=pivot_root:error=EPERM tsjail -- echo RAN
	refused "cannot switch to the jail's root"
}

@test "without Landlock ABI 6 or a listener it refuses, and names the cause" {
	run --separate-stderr traced -e inject=landlock_create_ruleset:retval=5 tsjail -- echo RAN
	refused "Linux 6.12" "has ABI 5"
	use_probe
	run --separate-stderr ./probe hold-listener tsjail -- echo RAN
	refused "needs the seccomp listener"
	TSJAIL_ISOLATION=landlok jail -- echo RAN
	refused '$TSJAIL_ISOLATION' "did you mean landlock?"
	no_trace
}

@test "a failure at any of its own set-up steps keeps the command from starting" {
	unsanitized "LeakSanitizer does not work under strace"
	local call
	for call in setsid capset mkdir mkdirat landlock_add_rule landlock_restrict_self chdir seccomp; do
		run strace -f -o /dev/null -e "inject=$call:error=EIO" tsjail --no-audit --write -- /bin/ln -s x ran
		has "$call $status $output" "$call 125 tsjail: "
		[ ! -L ran ]
		no_trace
	done
	# As a kernel would that took the ruleset, and did not scope signals.
	run strace -f -o "$T/trace" -e trace=kill,landlock_restrict_self -e inject=landlock_restrict_self:retval=0 tsjail -- echo RAN
	has "$status $output" "125 tsjail: cannot set up Landlock"
	lacks "$(<"$T/trace")" "kill(-1"
	TMPDIR=$T/absent jail -- echo RAN
	refused "set TMPDIR"
}

@test "HOME and TMPDIR are private, and removed whatever is left in them" {
	mkdir ~/data && echo shown >~/data/a
	jail --ro ~/data -c 'cat ~/data/a; stat -c %a ~/..; mkdir -p ~/a/b "$TMPDIR"/c; mktemp; ln -s "$PWD" ~/a/b/link; chmod 0 ~/a/b ~/a ~; ! chmod 777 "$TMPDIR/.."'
	is "$status ${lines[0]} ${lines[1]}" "0 shown 700"
	has "${lines[2]}" "$TMPDIR/tsjail-"
	no_trace
	[ -e ~/data/a ]
}

# bats test_tags=container
@test "nothing outlives the run when tsjail, the broker or init is killed, and the outsider is spared" {
	background sleep 999
	local outsider=$PID victim broker
	for victim in tsjail jail-broker jail-init group; do
		background setsid tsjail -c "touch ~/x; (setsid sleep $MARK &); trap '' TERM; sleep $MARK" 2>err
		two() { [ "$(pgrep -fc "^sleep $MARK")" = 2 ]; }
		eventually two
		broker=$(pgrep -P "$PID" -x jail-broker)
		case $victim in
		tsjail) kill -KILL "$PID" ;;
		group) kill -KILL -- "-$PID" ;;
		jail-broker) kill -KILL "$broker" ;;
		jail-init) kill -KILL "$(pgrep -P "$broker" -x jail-init)" ;;
		esac
		finish
		[[ $victim != jail-* ]] || has "$status $(<err)" "125 tsjail: the jail's ${victim#jail-} was killed"
		eventually no_trace
	done
	kill -0 "$outsider"
}

@test "the command cannot touch init or the broker, and each has a filter and no capabilities" {
	cat >look <<-'END'
		for pid in $PPID $(cut -d' ' -f4 /proc/$PPID/stat); do
			until grep -q '^Seccomp:.2' /proc/$pid/status; do sleep 0.01; done
			grep -c '^CapPrm:.0*$' /proc/$pid/status
			python3 -B "$1" process $pid
		done
		kill -KILL -1 0
	END
	result --ro "$ROOT/tests/helpers" -- bash look "$ROOT/tests/helpers/reach.py"
	is "$(field '[.stdout.text, .status, .error]')" '["1\n1\n","signaled",null]'
}

@test "what it cannot hold is refused if you set it, and reported if a built-in profile did" {
	make_repo && mkdir out && touch .env
	jail --stage s -- echo RAN
	refused "--stage: a stage needs the namespaces isolation" --scratch
	echo 'workspace-mode = stage' >"$T/p.ini"
	jail --profile "$T/p.ini" -- echo RAN
	refused "p.ini:1: a stage needs"
	jail --write --hide .env -- echo RAN
	refused "--hide: the landlock isolation cannot hide $PWD/.env" --scratch
	jail doctor --write --hide .env
	has "$status $output" "1 jail"
	echo 'workspace-mode = write' >"$T/write.ini" && echo 'echo RAN' >step.sh
	is "$(TSJAIL_PROFILE=$T/write.ini tsjail-sh step.sh)" RAN
	jail --write --ro out -- echo RAN
	refused "--ro: the landlock isolation cannot keep $PWD/out read-only"
	jail --write --protect file -- echo RAN
	refused "--protect: "
	jail --hide /proc/cpuinfo -- echo RAN
	refused "cannot hide /proc/cpuinfo"
	jail --write --audit-db here.db -- echo RAN
	refused "tsjail's own files"
	result --profile agent -c '! touch new && ! cat .env'
	is "$(field '[.exit_code, .workspace.mode]')" '[0,"ro"]'
	has "$stderr" "the profile's stage is not held"
	result --profile agent --write --no-confirm-changes -c 'echo x >>.git/hooks/pre-push.sample'
	has "$stderr" "cannot hide $PWD/.env"
	has "$stderr" "cannot protect $PWD/.git/"
	is "$(field '[.findings[].path]')" "[\"$PWD/.git/hooks\"]"
}

@test "--scratch works on a faithful copy, to which arguments and variables lead" {
	mkdir -p sub/closed out && echo one >sub/file && chmod 751 sub/file && touch -d @1000 sub/file
	ln -s sub/file link && mkfifo pipe && truncate -s 100G holes && echo canary >.env && chmod 555 sub/closed
	local look='stat -c "%n %F %a %Y %s" sub/file holes; stat -c "%n %F %a" sub/closed pipe; readlink link'
	is "$(tsjail --scratch -c "$look")" "$(bash -c "$look")"
	jail --scratch --hide .env -c "echo two >link; chmod 600 .env; cat .env $PWD/.env; echo x >$PWD/new"
	is "$output $(cat sub/file)" " one"
	tsjail --scratch --env "TOP=$PWD" -- sh -ec 'cd /; touch "$TOP/new" "$0"' "$PWD/new"
	[ ! -e new ]
	jail --scratch --rw out -- echo RAN
	refused "--rw: " "cannot include the host's $PWD/out"
	cd sub
	is "$(tsjail --scratch --workspace .. -c 'echo ${PWD#"$TMPDIR"} | grep -o "/ws/sub$"')" /ws/sub
	result --scratch -c "touch $PWD/new"
	has "$(hint)" "works on a copy"
	no_trace
}

@test "command rules know the copy as the workspace" {
	script_at ./build 'touch "${0%/*}/made" && rm "$PWD/made"'
	printf '%s\n' 'default = deny' '[build]' 'match = ./build|touch' 'decision = allow' '[rm]' 'match = rm' 'decision = allow' 'paths = workspace' >"$T/rules.ini"
	tsjail --scratch --policy "$T/rules.ini" -- ./build
	tsjail --scratch --policy "$T/rules.ini" -c 'true; ./build'
}

@test "servers behave as they do outside: ports come free, peers see the end, and datagrams arrive" {
	in_python <<-'END'
		import asyncio, os, select, socket
		from socket import AF_INET, AF_INET6, AF_UNIX, SOCK_DGRAM
		assert len(socket.getaddrinfo(None, 8000, type=socket.SOCK_STREAM, flags=socket.AI_PASSIVE)) == 2
		for _ in range(300):
		    with socket.socket() as finder:
		        finder.bind(("127.0.0.1", 0))
		        address = finder.getsockname()
		    with socket.socket() as server:
		        server.bind(address), server.listen(), server.listen(9)
		        socket.create_connection(address).close()
		        assert server.accept()[0].recv(1) == b""
		    assert socket.socket().connect_ex(address) == 111
		with socket.create_server(("", 0), family=AF_INET6, dualstack_ipv6=True) as server:
		    for host in "127.0.0.1", "::1", "0.0.0.0", "localhost":
		        socket.create_connection((host, server.getsockname()[1]))
		for family, name in (AF_INET, ("127.0.0.1", 0)), (AF_UNIX, os.environ["TMPDIR"] + "/d"):
		    server, client = socket.socket(family, SOCK_DGRAM), socket.socket(family, SOCK_DGRAM)
		    server.bind(name), client.sendto(b"ping", server.getsockname())
		    text, sender = server.recvfrom(9)
		    assert text == b"ping"
		    assert not sender or (server.sendto(b"pong", sender) and client.recv(9) == b"pong")
		ends = socket.socketpair(AF_UNIX, SOCK_DGRAM)
		assert ends[0].send(b"a") and ends[0].send(b"b") and ends[1].recv(9) == b"a"
		with socket.create_server(f"\0own{os.getpid()}", family=AF_UNIX):
		    socket.socket(AF_UNIX).connect(f"\0own{os.getpid()}")
		async def crowd():
		    server = await asyncio.start_server(lambda _, writer: writer.close(), "127.0.0.1", backlog=1)
		    await asyncio.gather(*(asyncio.open_connection(*server.sockets[0].getsockname()) for _ in range(200)))
		asyncio.run(crowd())
	END
}

@test "shared memory, tmpfile and file watches work" {
	in_python --scratch <<-'END'
		import ctypes, os
		from multiprocessing import shared_memory
		libc = ctypes.CDLL(None)
		made = shared_memory.SharedMemory(create=True, size=9)
		made.buf[0] = 7
		found = shared_memory.SharedMemory(made.name)
		assert found.buf[0] == 7 and not os.path.exists("/dev/shm/" + made.name)
		made.unlink()
		assert libc.tmpfile()
		for _ in range(200):
		    idle, watcher = libc.inotify_init1(0), libc.inotify_init1(0)
		    assert libc.inotify_add_watch(watcher, b".", 0x100) == 1
		    open("new", "w").close(), os.remove("new")
		    assert b"new" in os.read(watcher, 99)
		    os.close(idle), os.close(watcher)
	END
}

@test "what only namespaces can contain is refused under any policy, and named" {
	needs_no_outer_filter
	use_probe
	echo '{"defaultAction": "SCMP_ACT_ALLOW"}' >all.json
	for call in shmget kcmp; do
		jail --seccomp all.json -- ./probe syscall $call
		is "$output" EPERM
		has "$stderr" "the landlock isolation denied $call"
	done
}

@test "the gate audits a profile that needs namespaces, and says how" {
	unsanitized "the gate needs the plain build"
	printf '%s\n' 'workspace-mode = stage' 'hide = ${workspace}/.env' >p.ini
	jail gate --profile ./p.ini --format json
	is "$status $(field '[.checks[] | select(.rule | test("isolation|hidden")).state]')" '0 ["failed","passed"]'
}

@test "the watchdog holds --pids and --tmp-size, and does not count the copy" {
	use_probe
	result --pids 10 -- ./probe forks 40 20
	is "$(field '[.status, .limit_hit]')" '["limit","pids"]'
	head -c 8M /dev/urandom >large
	tsjail --scratch --tmp-size 2M -c 'for _ in 1 2 3; do head -c 1M large >~/x; sleep 0.1; rm ~/x; done'
	for line in 'cat large >copy' 'exec 3>copy; rm copy; cat large >&3'; do
		result --scratch --tmp-size 2M -c "$line; sleep 20"
		is "$(field '[.status, .limit_hit, .limits.tmp_size.by]')" '["limit","tmp_size","watchdog"]'
	done
}

@test "a refusal by Landlock gets the hint that fits its path" {
	result -- mkdir /tmp/new
	has "$(hint)" 'use $TMPDIR'
	result -- ls /
	has "$(hint)" "is not shown in the jail"
	result --dry-run --write -- true
	is "$(field ".rules[] | select(.path == \"$PWD\").access")" write
}

# bats test_tags=container
@test "two runs that share a folder do not reach each other's sockets" {
	use_probe
	background tsjail --raw --write -- ./probe socket listen other.sock >up
	eventually test -s up
	is "$(stat -c %a other.sock)" 755
	contained EACCES --write './probe socket connect other.sock'
}

@test "a shown folder of devices is refused, and one of private folders is reported" {
	needs_userns
	mkdir dev
	run --separate-stderr unshare -Urm sh -c 'mount -t devpts devpts dev && exec tsjail -- echo RAN'
	refused "$PWD/dev holds devices"
	jail --timeout 20 --rw "$TMPDIR" -c 'mkdir "$TMPDIR/../shm"; mkfifo "$TMPDIR/../shm/f"; python3 -c "import os; os.open(\"/dev/shm/f\", os.O_NOFOLLOW)"'
	has "$status $stderr" "0 tsjail: $TMPDIR is shown, and with it the private folders"
}

@test "under --host-network a connect that waits holds up nothing else" {
	in_python --host-network <<-'END'
		import os, socket
		server = socket.create_server(("127.0.0.1", 0))
		assert socket.socket().connect_ex(("127.0.0.1", 1)) == 111
		socket.create_connection(server.getsockname()).send(b"a")
		assert server.accept()[0].recv(1) == b"a" and socket.if_nameindex()
		local = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
		local.bind(os.environ["TMPDIR"] + "/d")
		assert local.sendto(b"b", local.getsockname()) and local.recv(1) == b"b"
	END
	background python3 -c 'import socket, time; s = socket.create_server(("127.0.0.1", 0), backlog=0); c = socket.create_connection(s.getsockname()); print(s.getsockname()[1], flush=True); time.sleep(60)' >port
	eventually test -s port
	is "$(tsjail --quiet --host-network -c "(: </dev/tcp/127.0.0.1/$(<port); echo connected) & sleep 0.2; chmod 700 ~ && echo served")" served
}

# What Landlock alone leaves open must be closed, under both isolations. reach.py prints each way that
# worked: none inside, and all of them in the control.
load helpers/common

reach() { python3 -B "$ROOT/tests/helpers/reach.py" "$@"; }
reach_inside() { # [OPTION...] -- KIND ARGUMENT...
	local options=()
	while [ "$1" != -- ]; do options+=("$1") && shift; done
	tsjail --quiet --env RACE_ROUNDS --ro "$ROOT/tests/helpers" "${options[@]}" -- python3 -B "$ROOT/tests/helpers/reach.py" "${@:2}"
}

make_canary() {
	mkdir -p "${1%/*}" && echo canary >"$1" && chmod 600 "$1"
	python3 -c 'import os, sys; os.setxattr(sys.argv[1], "user.old", b"x")' "$1" || skip "this file system has no attributes"
}
state() { stat -c '%a %s %y %z' "$1"; }

# Starts the host's servers, with their sockets in the workspace, and sets SERVERS to their addresses.
serve() {
	background python3 -B "$ROOT/tests/helpers/reach.py" serve host.sock host.dgram >"$T/reached"
	eventually test -s "$T/reached"
	SERVERS=("$(head -n1 "$T/reached")" host.sock host.dgram)
}
reached() { is "$(tail -n +2 "$T/reached" | sort -u | xargs)" "$1"; }
needs_socket_walls() { landlock || [ "$(landlock_abi)" -ge 9 ] || skip "this kernel's Landlock is older than ABI 9"; }

# bats test_tags=container
@test "nothing outside the grants is read, listed, watched, written or truncated" {
	make_canary "$T/outside/file"
	is "$(reach_inside --write -- content "$T/outside/file")" ""
	is "$(<"$T/outside/file")" canary
	is "$(reach content "$T/outside/file")" "read list ioctl_only attribute attributes watch link write truncate "
}

@test "nor is anything in a hidden folder" {
	make_canary "$PWD/a/keys/file"
	is "$(reach_inside --hide a/keys -- content a/keys/file)" ""
	is "$(tsjail --hide a/keys -c 'ls . a' | xargs)" ".: a a: keys"
	has "$(reach_inside -- content a/keys/file)" "read list "
}

# bats test_tags=container
@test "no mode, owner, time or attribute of a read-only file is changed" {
	make_canary "$PWD/file"
	local before all="chmod fchmod by_handle by_link chown lchown utime futimens setxattr fsetxattr removexattr"
	before=$(state file)
	is "$(reach_inside -- metadata "$PWD/file") $(state file)" " $before"
	has "$(reach_inside --write -- metadata "$PWD/file")" "$all"
	make_canary "$PWD/file"
	has "$(reach metadata "$PWD/file")" "$all"
}

@test "nor by a thread that changes the path, the descriptor or a link" {
	make_canary "$PWD/file"
	local before
	before=$(state file)
	is "$(reach_inside -- racing_metadata "$PWD/file")$(state file)" "own $before"
	reach racing_metadata "$PWD/file"
	is "$(stat -c %a file)" 640
}

# bats test_tags=container
@test "no TCP or UDP port or unix socket of the host is reached or shared" {
	needs_socket_walls
	serve
	local said
	said=$(reach_inside --write -- sockets "${SERVERS[@]}")
	# In a network of its own, a datagram to nobody is no error, and no port is taken.
	landlock || said=${said/udp sendto sendmsg sendmsg6 /} said=${said/share_tcp share_udp /}
	is "$said" ""
	reached ""
	has "$(reach sockets "${SERVERS[@]}")" "udp sendto sendmsg sendmsg6 unix forged abstract unix_to unix_msg share_tcp share_udp"
	eventually reached "abstract dgram tcp udp unix"
}

@test "nor by a thread that changes the address" {
	needs_socket_walls
	serve
	is "$(reach_inside --write -- racing_sockets "${SERVERS[@]}")" "own "
	reached ""
	rm own.sock
	reach racing_sockets "${SERVERS[@]}"
	eventually reached "tcp udp unix"
}

@test "a port that the jail has given up is the host's again, and out of reach" {
	cat >server.py <<-'END'
		import contextlib, os, socket, sys, time
		servers = [socket.create_server(("127.0.0.1", 0)) for _ in range(2)]
		ports = [server.getsockname()[1] for server in servers]
		servers[0].close()
		servers[1].shutdown(socket.SHUT_RD)
		print(*ports, flush=True)
		while not os.path.exists("go"):
		    time.sleep(0.02)
		for port in ports:
		    with contextlib.suppress(ConnectionRefusedError):
		        print("reached", socket.create_connection(("127.0.0.1", port)))
	END
	take_over() {
		rm -f go ports && background "$@" python3 server.py >ports
		eventually test -s ports
		python3 -c 'import socket, time
servers = [socket.create_server(("127.0.0.1", int(port))) for port in open("ports").read().split()]
open("go", "w"), time.sleep(60)' 3>&- &
		started+=($!)
		finish
		is "$status" 0
	}
	take_over tsjail --raw --
	lacks "$(<ports)" reached
	take_over
	is "$(grep -c reached ports)" 2
}

@test "the jail's servers are not offered to other machines, however it tries to leave loopback" {
	needs_userns
	unshare -Urn ip link add near type veth peer name far || skip "this kernel has no veth"
	cat >server.py <<-'END'
		import contextlib, ctypes, os, socket
		tcp, udp = socket.socket(socket.AF_INET6), socket.socket(type=socket.SOCK_DGRAM)
		with contextlib.suppress(OSError):
		    tcp.bind(("fe80::dead", 0, 0, socket.if_nametoindex("near")))
		with contextlib.suppress(OSError):
		    tcp.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b"near")
		tcp.bind(("::", 8000)), tcp.listen(), udp.bind(("", 8000))
		ctypes.CDLL(None).connect(udp.fileno(), bytes(16), 16)
		print("up", flush=True)
		while True:
		    print(udp.recv(9).decode(), flush=True)
	END
	run --separate-stderr unshare -Urnpf --kill-child --mount-proc bash -ec '
		unshare -n sleep 60 & machine=$!
		until [ "$(readlink /proc/$machine/ns/net)" != "$(readlink /proc/self/ns/net)" ]; do sleep 0.02; done
		ip link add near type veth peer name far netns $machine
		ip address add 203.0.113.1/24 dev near; ip link set near up; ip link set lo up
		nsenter -t $machine -n sh -c "ip address add 203.0.113.2/24 dev far; ip link set far up"
		for wrapper in "tsjail --raw --" ""; do
			rm -f up; $wrapper python3 server.py >up & server=$!
			until [ -s up ]; do sleep 0.02; done
			nsenter -t $machine -n bash -c "echo -n udp >/dev/udp/203.0.113.1/8000; : </dev/tcp/203.0.113.1/8000" && echo tcp
			[ -n "$wrapper" ] && sleep 0.3 || until grep -q udp up; do sleep 0.02; done
			kill $server; wait $server || cat up
		done' 3>&-
	is "${lines[*]}" "up tcp up udp"
}

@test "no other address of the host is dialled" {
	needs_userns
	run --separate-stderr unshare -Urnpf --kill-child --mount-proc bash -ec '
		ip link set lo up; ip address add 203.0.113.1/32 dev lo
		python3 -um http.server -b 203.0.113.1 8000 >up &
		until [ -s up ]; do sleep 0.02; done
		for wrapper in tsjail bash; do $wrapper -c ": </dev/tcp/203.0.113.1/8000" && echo reached || echo refused; done' 3>&-
	is "${lines[*]}" "refused reached"
	has "$stderr" "Network is unreachable"
}

@test "no System V object or shared memory of the host is reached" {
	needs_userns
	run --separate-stderr unshare -Urim bash -ec '
		mount -t tmpfs t /dev/shm; echo canary >/dev/shm/canary
		ipcmk -M 4096 -S 1 -Q >/dev/null
		line="for kind in m s q; do ipcrm -\$kind 0 && echo \$kind; done; cat <>/dev/shm/canary; true"
		tsjail -c "$line"; echo /; bash -c "$line"'
	is "${lines[*]}" "/ m s q canary"
}

# bats test_tags=container
@test "no outside process is signalled, traced, reniced or limited" {
	background setsid python3 -c 'import ctypes, time; ctypes.CDLL(None).prctl(0x59616d61, ctypes.c_long(-1)); print(flush=True); time.sleep(60)' >up
	eventually test -s up
	# Another pid namespace may have that number too, so the outsider must not be near the start.
	((PID > 20)) || skip "this test's pids are too low"
	is "$(reach_inside -- process "$PID")" ""
	has "$(reach process "$PID")" "signal environment memory renice renice_group limit affinity scheduler ionice oom"
}

@test "its own processes are" {
	tsjail -c 'sleep 9 & renice 5 $! && prlimit --pid $! --core=0 && taskset -p 1 $! && ionice -c3 -p $! && chrt -b -p 0 $! && kill $!'
}

@test "a terminal of the host is out of reach, and its own work" {
	background python3 -c 'import os, time; ends = os.openpty(); print(os.ttyname(ends[1]), flush=True); time.sleep(60)' >name
	eventually test -s name
	is "$(reach_inside -- terminal "$(<name)")" ""
	is "$(reach terminal "$(<name)")" "open write "
	is "$(tsjail -- script -qec 'echo one >/dev/tty; echo two >"$(tty)"; echo three >/dev/stderr' /dev/null | tr -d '\r' | xargs)" "one two three"
	tsjail -- python3 -c 'import os; ends = os.openpty(); os.open(os.ttyname(ends[1]), os.O_RDWR)'
}

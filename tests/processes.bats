# tsjail's own processes: what each holds, and what happens when one dies.
load helpers/common

# Sets HELPER to the child of $PID that has this name.
find_helper() { HELPER=$(pgrep -P "$PID" -x "$1"); }
is_confined() { grep -q '^Seccomp:.2' "/proc/$1/status" && grep -q '^CapPrm:.0*$' "/proc/$1/status"; }

# Whether a process's readable memory holds a text.
holds() {
	python3 - "$@" <<-'END'
		import contextlib, sys
		memory = open(f"/proc/{sys.argv[1]}/mem", "rb", buffering=0)
		for line in open(f"/proc/{sys.argv[1]}/maps"):
		    start, end = (int(address, 16) for address in line.split()[0].split("-"))
		    with contextlib.suppress(OSError, OverflowError):
		        memory.seek(start)
		        if sys.argv[2].encode() in memory.read(end - start):
		            sys.exit(0)
		sys.exit(1)
	END
}

@test "only a confined process holds the command's pipes, and it holds nothing of the caller's" {
	needs_no_outer_filter
	CANARY=c4nary background tsjail -c "echo one; sleep $MARK" >out
	eventually grep -q one out
	find_helper tsjail-parser
	is_confined "$HELPER"
	not is_confined "$PID"
	is "$(readlink "/proc/$HELPER"/fd/* | cut -d: -f1 | sort | xargs)" "pipe pipe socket"
	local pipe
	for pipe in $(readlink "/proc/$HELPER"/fd/*); do lacks "$(readlink "/proc/$PID"/fd/*)" "$pipe"; done
	grep -q audit.db-shm "/proc/$PID/maps"
	not grep -q audit.db "/proc/$HELPER/maps"
	grep -q c4nary "/proc/$PID/environ"
	not grep -q c4nary "/proc/$HELPER/environ"
}

@test "if the parser dies, the run is an error and shows no unfiltered byte" {
	export TOKEN=plain-c4nary-value
	background tsjail --secret TOKEN -c 'echo one; until [ -e go ]; do sleep 0.05; done; echo "$TOKEN"; sleep '"$MARK" >out 2>err
	eventually grep -q one out
	find_helper tsjail-parser
	kill -STOP "$HELPER"
	touch go
	eventually sleeper_alive
	kill -KILL "$HELPER"
	finish
	is "$status $(<out)" "125 one"
	has "$(<err)" "filters the command's output failed"
	is "$(row .status)" error
	lacks "$(<err)$(row .)" c4nary
	not sleeper_alive
}

@test "a parser that can't be started fails the run" {
	run traced -e trace=clone -e inject=clone:error=EAGAIN:when=2 tsjail -- echo RAN
	is "$status" 125
	has "$output" "cannot start the process that filters"
	lacks "$output" RAN
}

@test "a lasting shell ends with a command's parser, so that no other shows half a secret" {
	tsjail shell start s --session "$MARK" --expire 60s 3>&-
	background tsjail shell exec s -c "echo one; sleep $MARK" >out 2>err
	eventually grep -q one out
	kill -KILL "$(pgrep -n -x tsjail-parser -P "$(pgrep -o -f "^tsjail shell start s --session $MARK")")"
	finish
	is "$status" 125
	has "$(<err)" "the rest is withheld"
	eventually not tsjail shell read s
	not sleeper_alive
}

@test "pid 1 has a filter of its own" {
	needs_namespaces "pid 1; landlock.bats tests its init"
	jail -c 'until grep -q "^Seccomp:.2" /proc/1/status; do sleep 0.01; done; grep CapPrm /proc/1/status'
	is "$output" $'CapPrm:\t0000000000000000'
}

@test "pid 1 keeps no secret, variable or argument in its memory" {
	needs_namespaces "pid 1"
	unsanitized "the sanitizers' runtime needs that memory"
	[ "$(id -u)" = 0 ] || skip "only root can read pid 1"
	TOKEN=passed-c4nary OTHER=unpassed-c4nary background tsjail --secret TOKEN --session named-c4nary -- sleep "$MARK"
	eventually sleeper_alive
	find_helper tsjail
	holds "$PID" passed-c4nary
	eventually not holds "$HELPER" c4nary
	holds "$HELPER" "tsjail-parser" # the program's own text, so the memory was read
}

@test "git's files and a stage are read only under a filter" {
	needs_namespaces "stages"
	make_repo && staged 'echo x >mine'
	traced -f -e trace=seccomp,openat,openat2 tsjail --write -- true
	is "$(grep -E 'seccomp|\.git/config"' "$T/trace" | grep -m 1 -oE 'seccomp|config')" seccomp
	local action
	for action in status diff apply; do
		traced -e trace=seccomp,openat,openat2 tsjail stage "$action" s
		is "$(grep -m 1 -oE 'seccomp|"mine"' "$T/trace")" seccomp
	done
	is "$(<mine)" x
}

@test "a run stops if git's files can't be read under a filter" {
	make_repo
	run traced -f -e trace=seccomp -e inject=seccomp:error=ENOMEM:when=1 tsjail --write -- echo RAN
	is "$status" 125
	has "$output" "cannot read git's files"
}

@test "MCP messages are parsed by a confined process, whose death ends the server and its calls" {
	mkfifo "$T/in"
	background bash -c 'exec tsjail mcp 0<>"$1" >/dev/null 2>"$2"' - "$T/in" "$T/err"
	echo '{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"run","arguments":{"command":"sleep '"$MARK"'"}}}' >"$T/in"
	eventually sleeper_alive
	find_helper tsjail-mcp
	is_confined "$HELPER"
	kill -KILL "$HELPER"
	finish
	is "$status" 125
	has "$(<"$T/err")" "reads the client's messages failed"
	eventually not sleeper_alive
}

@test "an MCP message of too many values is refused, and the server goes on" {
	mcp <<-'END'
		server = Server()
		for junk in [{}] * 10_001, [0] * 100_001:
		    server.send(id=2, method="ping", params={"junk": junk})
		    has(server.process.stdout.readline(), "over the limit of 100,000 values")
		assert server.request("ping", junk=[{}] * 9_000, text="{[," * 200_000) == {}
		has(server.run("echo fine"), "fine")
		server.close()
	END
}

@test "a stage's own files cannot aim apply or its tidying up at another folder" {
	needs_namespaces "stages"
	mkdir -p "$T/other/keep-0" .tsjail-apply-
	staged 'echo new >file'
	local folder
	folder=$(echo ~/.local/state/tsjail/stages/*/s)
	echo '{"paths": ["66696c65"], "nonce": "/../../other/keep"}' >"$folder/applying"
	run tsjail stage status s
	[ -d "$T/other/keep-0" ]
	jq --arg other "$(printf %s "$T/other" | od -An -vtx1 | tr -d ' \n')" '.workspace = $other' "$folder/stage.json" >"$T/forged"
	mv "$T/forged" "$folder/stage.json"
	jail stage apply s
	refused "describes another stage"
	[ ! -e "$T/other/file" ]
}

@test "apply works after the workspace's record was removed" {
	needs_namespaces "stages"
	staged 'echo new >file'
	rm -r ~/.local/state/tsjail/written
	tsjail stage apply s
	is "$(cat file) $(readlink ~/.local/state/tsjail/written/*)" "new $PWD"
}

@test "stored output is searched only under a filter" {
	tsjail -- echo line
	traced -e trace=seccomp,openat,write tsjail audit output last --grep in
	is "$(tail -n2 "$T/trace" | cut -d'(' -f1 | xargs)" "seccomp write"
}

@test "a command cannot set limits on pid 1" {
	result -c 'prlimit --pid 1 --nofile=0:0; (sleep 0.05 &); sleep 0.3; exit 3'
	is "$(field '[.status, .exit_code, .denials[0].what]')" '["exited",3,"prlimit64"]'
}

@test "an MCP client cannot search an unmasked archive, and is told its limits exactly" {
	TOKEN=plain-c4nary-value mcp <<-'END'
		server = Server("--archive", "raw", "--secret", "TOKEN", "--max-output", "1K", "--timeout", "90500ms")
		server.run("echo $TOKEN; seq 5000")
		run = server.result["structuredContent"]["id"]
		has(server.call("read_output", id=run), "[REDACTED:TOKEN]")
		has(server.call("read_output", id=run, grep="plain-c"), "cannot be used")
		has(server.run("true", timeout=1e300), "limit of 90.5:")
		has(server.run("true", max_output=2**62), "limit of 1024:")
	END
}

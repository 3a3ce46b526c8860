# Lasting shells, --tty, and tsjail-sh.
load helpers/common

teardown() {
	tsjail shell stop s 2>/dev/null || true
	chmod -R u+rwX "$T"
}
in_shell() { jail shell exec s "${@:2}" -c "$1"; }
shows() { SEEN+=$(tsjail shell read s --wait 0.1) && [[ $SEEN == *"$1"* ]]; }

@test "the folder, variables, private files and a background job last" {
	tsjail shell start s
	in_shell "cd ~; X=1; f() { echo fn; }; echo kept >file; sleep $MARK &"
	is "$status:$output" 0:
	in_shell 'echo ${PWD/~/home} $X; f; cat file; jobs -r | wc -l; echo "it'\''s!" >&2; (exit 3)'
	is "$status $(xargs <<<"$output") $stderr" "3 home 1 fn kept 1 it's!"
	is "$(row '[.exit_code,.stdout.lines]')" '[3,4]'
	is "$(tsjail shell list --json | jq -c '.[] | [.name,.state]')" '["s","idle"]'
	jail shell start s
	refused "already running"
	tsjail shell stop s
	not sleeper_alive
	in_shell true --json
	is "$status $(field .status)" "125 error"
}

@test "a timeout ends that command alone" {
	tsjail shell start s --kill-after 0.2
	in_shell "X=1; sleep $MARK &"
	local line
	for line in 'sleep 99; echo after' 'while :; do :; done' 'y=$(sleep 99)' 'sh -c "trap \"\" TERM; sleep 99"; echo after'; do
		in_shell "$line" --timeout 0.3 --json
		is "$line $status $(field '[.status,.stdout.text]')" "$line 124 [\"timeout\",\"\"]"
	done
	in_shell 'if then'
	is "$status" 2
	in_shell 'echo $X'
	is "$output" 1
	sleeper_alive
}

@test "each command has its own pipeline, rules and row" {
	tsjail shell start s --policy read-only
	in_shell 'echo A_TOKEN=abcd1234; seq 9999' --max-output 1K --json
	is "$(field '[.stdout.redactions,.stdout.truncated,.archived]')" '[1,true,true]'
	in_shell 'touch /tmp/x' --json
	is "$status $(field '.denials[0].what')" "126 touch /tmp/x"
	in_shell 'echo fine' --json
	is "$(field '[.denials,.argv[2]]') $(tsjail audit list --json | jq length)" '[[],"echo fine"] 4'
}

@test "send and read drive a REPL on a terminal" {
	tsjail shell start s
	tsjail shell send s 'python3 -q'
	eventually shows '>>> '
	tsjail shell send s 'import os; print(6 * 7, os.isatty(0))'
	eventually shows '42 True'
	in_shell true
	refused busy
	tsjail shell send s --keys $'\4'
	eventually tsjail shell exec s -c true
}

@test "a killed client cancels its command, exit ends the shell, and an idle one expires" {
	tsjail shell start s
	background tsjail shell exec s -c "sleep $MARK"
	eventually sleeper_alive
	kill -KILL "$PID"
	eventually not sleeper_alive
	eventually tsjail shell exec s -c true
	is "$(tsjail shell exec s --quiet --timeout none -c yes | head -n 1)" y
	in_shell 'exit 5'
	is "$status" 5
	tsjail shell start s --expire 0.3
	gone() { [ "$(tsjail shell list --json)" = "[]" ]; }
	eventually gone
}

@test "neither the jail nor another user reaches the control socket" {
	tsjail shell start s --fence --workspace ~
	local socket=~/.local/state/tsjail/shells/s.socket
	[ -S "$socket" ]
	in_shell "probe socket connect $socket || cat $STORE"
	is "$status" 1
	is "$(stat -c %a "${socket%/*}")" 700
}

@test "--tty gives a terminal, with job control and resizing" {
	python3 - <<-'END'
		import fcntl, os, pty, struct, termios
		pid, fd = pty.fork()
		if not pid:
		    os.execvp("tsjail", "tsjail --tty -- bash --norc -i".split())
		def until(text, keys=b""):
		    os.write(fd, keys); seen = b""
		    while text not in seen: seen += os.read(fd, 4096)
		until(b"bash-")
		until(b"ask2", b"echo ask$((1+1)); read x </dev/tty; echo got-$x\n")
		until(b"got-it", b"it\n")
		until(b"up2", b"sh -c 'echo up$((1+1)); exec sleep 99'\n")
		until(b"Stopped", b"\x1a")
		fcntl.ioctl(fd, termios.TIOCSWINSZ, struct.pack("4H", 31, 97, 0, 0))
		until(b"size-31 97", b"until stty size | grep -q 97; do :; done; echo size-$(stty size)\n")
		os.write(fd, b"kill -9 %1; wait; exit 4\nexit 4\n")
		assert os.waitpid(pid, 0)[1] == 4 << 8
	END
}

@test "tsjail-sh takes bash's command lines, and does not cut" {
	is "$(tsjail-sh -lc 'echo $0 $GIT_EDITOR' name) $(tsjail-sh -c -l 'echo b')" "name false b"
	run tsjail-sh -eo pipefail -c 'false | true; echo RAN'
	is "$status:$output" 1:
	is "$(tsjail-sh -c 'seq 99999' | wc -l)" 99999
	echo 'echo $1 $GITHUB_SHA $GITHUB_TOKEN; touch made' >"$T/step.sh"
	is "$(TSJAIL_PROFILE=ci GITHUB_SHA=abc GITHUB_TOKEN=canary tsjail-sh --noprofile --norc -eo pipefail "$T/step.sh" x)" "x abc"
	[ ! -e made ]
}

@test "tsjail-sh serves make and npm" {
	printf 'all:\n\t@echo $$GIT_EDITOR\n' >Makefile
	is "$(make SHELL="$(command -v tsjail-sh)")" false
	echo '{"name":"p","scripts":{"t":"echo $npm_package_name $GIT_EDITOR"}}' >package.json
	is "$(npm run -s --no-update-notifier --script-shell "$(command -v tsjail-sh)" t)" "p false"
}

@test "--tty ends when its input does" {
	run tsjail --tty --timeout 60 -- bash </dev/null
	is "$status" 0
	run tsjail --tty --timeout 60 -c 'cat; cat; exit 3' < <(printf unfinished)
	is "$status" 3
	tsjail --tty --timeout 60 --no-stdin -- cat
}

@test "each command's output is its own, and what comes late goes to the screen" {
	tsjail shell start s
	in_shell 'set -C; (until [ -e ~/go ]; do sleep 0.02; done; echo LATE; echo ALSO >&2) &'
	is "$status:$output:$stderr" 0::
	in_shell 'touch ~/go; wait; /bin/true; echo mine; ls /proc/self/fd'
	is "$(xargs <<<"$output"):$stderr" "mine 0 1 2 3:"
	eventually shows LATE
	eventually shows ALSO
	tsjail shell stop s && tsjail shell start s --merge-stderr
	in_shell 'echo one >/dev/stdout; echo two >&2'
	is "$(xargs <<<"$output")" "one two"
}

@test "the shell survives the timeout of whatever holds it up" {
	tsjail shell start s --kill-after 0.2
	in_shell 'X=1'
	local line
	for line in 'read -r x </dev/tty' 'sleep 99 & wait' 'sleep 99 | cat' 'for i in 1 2 3 4 5 6; do sleep 99; done' \
		'f() { while :; do sleep 0.01; done; }; f' 'kill -STOP $$' 'cat <(sleep 99)' 'timeout 99 sleep 99' \
		'trap "" INT TERM; while :; do sleep 9; done' 'trap "" INT TERM; while :; do :; done' 'set -e; sleep 99'; do
		in_shell "$line" --timeout 0.3
		is "$line $status" "$line 124"
		in_shell 'set +e; trap - INT TERM; echo $X'
		is "$line $output" "$line 1"
	done
}

@test "a shell on a stage sees a file that the host has replaced" {
	echo old >b
	tsjail shell start s "$(landlock && echo --write || echo --stage=st)"
	in_shell 'cat b c'
	echo new >draft && mv draft b && echo made >c
	in_shell 'cat b c'
	is "$(xargs <<<"$output")" "new made"
}

@test "a recursive make builds with tsjail-sh, which nothing outside a jail can talk out of making one" {
	mkdir sub && printf 'all:\n\t@make -s -C sub\n' >Makefile && printf 'all:\n\t@echo inner; ! touch made 2>/dev/null\n' >sub/Makefile
	is "$(make -s SHELL="$(command -v tsjail-sh)")" inner
	mapfile -t inside < <(tsjail-sh -c env)
	run env "${inside[@]}" HOME="$HOME" TMPDIR="$T" tsjail-sh -c 'touch made'
	[ ! -e made ]
	run tsjail-sh -c 'TSJAIL_PROFILE=strict tsjail-sh -c "echo RAN"'
	has "$status $output" '125 tsjail (command): $TSJAIL_PROFILE cannot be applied'
}

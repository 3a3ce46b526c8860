# --persist, tsjail session, and the coding profile.
load helpers/common

setup() {
	common_setup
	export TSJAIL_SESSION=s
}
teardown() {
	kill -KILL "${started[@]}" 2>/dev/null || true
	tsjail session stop --all
	chmod -R u+rwX "$T"
}
shared() { jail --persist "${@:1:$#-1}" -c "${*: -1}"; }
sessions() { tsjail session list --json | jq -r 'map("\(.id):\(.commands):\(.background)") | join(" ")'; }
sessions_are() { [ "$(sessions)" = "$1" ]; }
printed() { [[ $(tsjail session output s) == *"$1"* ]]; }
keeper() {
	local pid
	for pid in $(pgrep -x tsjail-keeper); do
		[[ $(readlink "/proc/$pid"/fd/*) != *"$HOME/.local/state/tsjail/sessions/lock"* ]] || echo "$pid"
	done
}
NEW="started a new jail"

@test "a working day: install, serve, edit on the host, fetch, test, commit, delete and undo" {
	make_repo
	mkdir -p "$T/package" src test && echo old >src/page && echo KEY=c4nary >test/.env
	echo '{"name":"greet","version":"1.0.0"}' >"$T/package/package.json"
	echo 'module.exports = "hello"' >"$T/package/index.js"
	tar czf greet.tgz -C "$T" package && echo '{}' >package.json && echo node_modules >.gitignore
	coding() { tsjail --profile coding --session s "$@"; }
	coding -- npm install --offline --no-audit ./greet.tgz
	coding -c 'python3 -m http.server --bind 127.0.0.1 8123 & echo $! >~/pid' 3>&-
	echo new >src/page
	eventually coding -- curl -sfo /dev/null http://127.0.0.1:8123/
	is "$(coding -- curl -s http://127.0.0.1:8123/src/page)" new
	eventually printed '"GET /src/page HTTP/1.1" 200'
	is "$(cd test && coding -- node -p 'require("greet") + process.cwd()')" "hello$PWD/test"
	landlock || not coding -- cat test/.env
	coding -c 'git add src package.json && git commit -qm second'
	coding -- rm -r src
	tsjail undo last
	is "$(<src/page) $(git log -1 --format=%s) $(git status --porcelain src)" "new second "
	coding -c 'kill $(cat ~/pid)'
	eventually sessions_are s:0:0
	has "$(tsjail cache list)" .npm
	test ! -e "$HOME/.npm"
}

@test "private files last, and each command has its own folder, environment, streams, status and row" {
	mkdir sub
	shared --env A=1 'echo t >${TMPDIR:-/tmp}/f; echo h >~/f; echo $A; echo e >&2; exit 3'
	is "$status $output" "3 1"
	has "$stderr" "$NEW"
	cd sub && umask 027
	shared --workspace .. --keep-fd 7 'cat ${TMPDIR:-/tmp}/f ~/f - /dev/fd/7; echo ${A-unset} ${PWD##*/}; umask; ls /proc/$$/fd; kill -SEGV $$' <<<in 7< <(echo kept)
	is "$status $(xargs <<<"$output")" "139 t h in kept unset sub 0027 0 1 2 7"
	lacks "$stderr" "$NEW"
	is "$(tsjail audit list --json --session s | jq -c 'map([.exit_code, .signal])')" '[[null,11],[3,null]]'
	shared 'ls ~/f'
	is "$status" 2
	shared --workspace .. --session other 'ls ~/f'
	is "$status" 2
	jail --persist -- no-such-program
	is "$status" 127
	has "$(tsjail --persist --tty --no-stdin -- tty)" /dev/pts/
	is "$(tsjail --persist --raw -- yes | head -1)" y
}

@test "many runs that start at once share one jail, side by side" {
	for n in {1..8}; do
		background tsjail --persist -c "touch ~/$n; until [ \$(ls ~ | grep -c '^[0-9]') = 8 ]; do sleep 0.05; done" 2>>"$T/said"
	done
	for PID in "${started[@]}"; do finish && is "$status" 0; done
	is "$(grep -c "$NEW" "$T/said")" 1
}

@test "a timeout or a killed client ends that command's processes and no others" {
	shared "sleep 9$MARK & echo \$! >~/pid" 3>&-
	has "$stderr" "processes go on in the background"
	shared --idle-timeout 0.5 --kill-after 0.1 "trap '' TERM; (setsid sleep $MARK &); echo up; kill -STOP \$PPID; sleep $MARK"
	is "$status" 124
	not sleeper_alive
	background tsjail --persist -c "(setsid sleep $MARK &); sleep $MARK"
	eventually sleeper_alive
	kill -KILL "$PID"
	eventually not sleeper_alive
	shared 'kill -0 $(cat ~/pid)'
	is "$status $(sessions)" "0 s:0:1"
}

@test "background output is masked and bounded, and background processes keep the rules" {
	shared --raw --policy developer --approver allow-all --accept-risk 'mkfifo ~/gate; { read <~/gate; echo A_TOKEN=abcd1234; git push -f; echo "tsjail: forged"; } &' 3>&-
	shared --policy developer 'echo >~/gate'
	eventually printed forged
	jail session output s --new
	has "$output" "A_TOKEN=[REDACTED"
	has "$output" "git: $DENIED"
	has "$output" "tsjail (command): forged"
	is "$(tsjail session output s --new)" ""
	shared --policy developer '{ read <~/gate; seq 500000; } &' 3>&-
	shared --policy developer 'echo >~/gate'
	eventually printed 500000
	tsjail session output s --max-output none >"$T/all"
	has "$(head -1 "$T/all")" "earlier bytes were not kept"
	(($(stat -c %s "$T/all") < 2000000))
}

@test "a run with other grants is refused, with the difference" {
	mkdir "$T/more" && make_repo
	shared --write --allow-host a.test true
	while IFS='|' read -r options difference; do
		# shellcheck disable=SC2086
		TOKEN=abcdefgh shared --quiet $options 'echo RAN'
		refused "$difference" "session stop s"
	done <<-END
		--write|allow-host = a.test
		--allow-host a.test|workspace-mode went from ro to write
		--write --allow-host a.test --ro $T/more|$T/more can now be read
		--write --allow-host a.test --rw .git/config|rw = $PWD/.git/config
		--write --allow-host a.test --memory 3G|memory grew
		--write --allow-host a.test --secret TOKEN|secret = TOKEN
		--write --allow-host a.test --seccomp strict|seccomp = strict
	END
	is "$(row .status)" error
	shared --write --allow-host a.test --timeout 5 --env X=1 --max-output 1K true
	is "$status" 0
	shared --seccomp compute 'echo RAN'
	refused execve
}

@test "a session ends on stop, when idle, or when its keeper or a watcher dies, and leaves nothing" {
	mkdir "$T/tmp" && export TMPDIR=$T/tmp
	for how in stop idle keeper watcher; do
		shared --session-idle "$([ $how = idle ] && echo 0.3 || echo 1h)" "test ! -e ~/f && touch ~/f && { sleep $MARK & }" 3>&-
		is "$how $status" "$how 0"
		has "$stderr" "$NEW"
		case $how in
		stop) tsjail session stop s && not sleeper_alive ;;
		keeper) kill -KILL "$(keeper)" ;;
		watcher) shared 'kill -KILL $PPID; sleep 60' && is "$status" 125 && has "$stderr" "jail has ended" ;;
		esac
		eventually not sleeper_alive
		eventually sessions_are ""
		eventually rmdir "$T/tmp" && mkdir "$T/tmp"
	done
	is "$(ls "$HOME/.local/state/tsjail/sessions")" lock
	jail session stop s
	refused 'no session "s" is running'
}

@test "a running command is cancelled by stop, and told of a limit that ends the jail" {
	background tsjail --persist -- sleep "$MARK"
	eventually sleeper_alive
	tsjail session stop s
	finish
	is "$status $(row .status)" "143 cancelled"
	unsanitized "the sanitizers' memory counts"
	use_probe
	result --persist --memory 64M -- ./probe hog private 256 30
	is "$(field .status)" out_of_memory
	has "$stderr" "jail has ended"
}

@test "no command reaches the session's socket, or the processes that run it" {
	shared --ro "$HOME" --no-audit true
	connect="import socket; socket.socket(1, 5).connect('$(basename "$HOME"/.local/state/tsjail/sessions/[0-9a-f]*)')"
	contained "$DENIED" --persist --ro "$HOME" "cd $HOME/.local/state/tsjail/sessions && python3 -c \"$connect\""
	contained "$DENIED" --persist --ro "$HOME" 'readlink -v /proc/$PPID/fd/0'
	shared --ro "$HOME" 'unshare -U true; grep -E "^(CapEff|NoNewPrivs|Seccomp):" /proc/self/status'
	is "$(xargs <<<"$output")" "CapEff: 0000000000000000 NoNewPrivs: 1 Seccomp: 2"
	is "$(row '.denials[0].what')" unshare
}

@test "a background process cannot get rid of its watcher, or answer its own syscalls" {
	use_probe
	shared "./probe hold-listener true; echo \$?"
	lacks "$output" 0
	./probe hold-listener true
	# The kernel refuses that only while tsjail's own listener is open, so the floor must too.
	has "$(tsjail seccomp explain default seccomp 1 8)" floor
	lacks "$(tsjail seccomp explain default seccomp 1 0)" floor
	shared "mkfifo ~/gate; w=\$PPID; { read <~/gate; kill -STOP \$(ps -o ppid= \$w); kill -KILL \$w; sleep $MARK; } &" 3>&-
	shared 'echo >~/gate'
	eventually sessions_are ""
	eventually not sleeper_alive
}

@test "a path that appears or is replaced later is guarded too" {
	needs_namespaces "guards in a writable folder"
	coding() { jail --profile coding -c "$1"; }
	mkdir sub
	coding 'git init -q; cd sub; sleep 99 & echo $! >~/pid' 3>&-
	git config user.name mine && echo c4nary >sub/.env
	coding 'git config user.name; git config a.b c'
	is "$status $output $(git config a.b)" "0 mine "
	contained "$DENIED" --profile coding 'cat sub/.env'
	coding 'cat /proc/$(cat ~/pid)/cwd/.env'
	has "$stderr" "$DENIED"
	contained "$BUSY" --profile coding 'mv sub moved'
	coding 'mkfifo ~/gate; { read <~/gate; touch .envrc; } &' 3>&-
	coding '{ sleep 0.2; echo >~/gate; } &' 3>&-
	first=$stderr
	eventually test -e .envrc
	coding true
	has "$first$stderr" ".envrc"
}

@test "under Landlock, a path that could be hidden only in a new jail gets the run refused" {
	landlock || skip "namespaces hide it"
	mkdir sub
	shared --hide '-**/.env' true
	touch sub/.env
	shared --hide '-**/.env' 'echo RAN'
	refused "sub/.env is new"
}

@test "a stage lasts through a session" {
	needs_namespaces stages
	shared --stage s 'echo 1 >a'
	echo 2 >b
	shared --stage s 'cat a b'
	is "$(xargs <<<"$output")" "1 2"
	tsjail session stop s
	is "$(changes)" "added a"
}

@test "a session's connections go through its proxy, and are in the result" {
	network <<-'END'
		j --persist -- true
		j --persist --json -- curl -s http://allowed.test/ | jq -r '.connections[0].host'
		j --persist --json -- curl -s http://other.test/ | jq -c '[.connections, .denials[0].what]'
		tsjail session stop s
	END
	is "$(xargs <<<"$output")" "allowed.test [[],other.test:80]"
}

@test "MCP, Python and tsjail-sh use a session" {
	export TSJAIL_PROFILE=coding
	tsjail-sh -c 'echo shared >~/f'
	echo 'echo $0 $1 $(cat ~/f); false; echo on' >"$T/step.sh"
	run -1 --separate-stderr tsjail-sh -e "$T/step.sh" x
	is "$output" "$T/step.sh x shared"
	printf 'persist = true\nsession = other\nhide = %s\n' "$T/step.sh" >"$T/hiding.ini"
	lacks "$(TSJAIL_SESSION='' TSJAIL_PROFILE=$T/hiding.ini tsjail-sh "$T/step.sh" 3>&-; tsjail session stop other)" on
	mcp <<-'END'
		import os, sys, time
		sys.path.append(os.environ["PYTHONPATH"] + "/../../python")
		from tsjail import ToolShield
		shield = ToolShield()
		assert shield.execute("cp ~/f g", shell=True).changes == [{"path": "g", "change": "added"}]
		assert shield.undo() == [{"path": "g", "change": "deleted"}] and not os.path.exists("g")
		assert shield.session_output() == ""
		shield.stop_session()
		del os.environ["TSJAIL_SESSION"]
		server = Server()
		server.run("mkfifo ~/gate; { read <~/gate; echo later; } &")
		has(server.run("test -e ~/gate", read_only=True), "exit code: 1")
		has(server.run("echo >~/gate", offline=True, timeout=30), "exit code: 0")
		while "later" not in server.call("read_background"):
		    time.sleep(0.05)
		server.close()
	END
	is "$(sessions)" ""
}

@test "a system path or a worktree that the host adds later neither stops the session nor is lost" {
	make_repo
	shared --write true
	mkdir -p ~/.config/git && touch ~/.config/git/ignore
	git worktree add -q "$T/later"
	shared --write 'git worktree prune'
	is "$status" 0
	git -C "$T/later" status
}

@test "stop ends the jail of a workspace that was replaced too" {
	shared true
	mv "$PWD" "$T/old" && mkdir "$PWD" && cd "$PWD"
	shared true
	tsjail session stop s
	is "$(sessions)" ""
}

@test "an MCP server's own session ends when the server is killed" {
	unset TSJAIL_SESSION
	mcp <<-END
		server = Server("--persist")
		server.run("sleep $MARK &")
		server.process.kill()
	END
	eventually sessions_are ""
	eventually not sleeper_alive
}

@test "a notice about the set-up is printed once, and is in every result" {
	shared --hide absent true
	has "$stderr" "nothing is hidden"
	shared --hide absent true
	is "$stderr" ""
	has "$(row .notices)" "nothing is hidden"
}

@test "--any-path joins whatever PATH is, and gets no more" {
	script_at "$T/tools/tool" 'echo RAN'
	shared true
	PATH=$T/tools:$PATH shared tool
	refused "$T/tools"
	PATH=$T/tools:$PATH shared --any-path tool
	lacks "$status $output" RAN
	((status == 126 || status == 127))
}

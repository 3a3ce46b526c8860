# Deadlines, signals, and that nothing is left alive.
load helpers/common

@test "the deadline sends TERM, then KILL, and keeps the output so far" {
	result --timeout 1 --kill-after 0.3 -c 'trap "" TERM; echo so far; sleep 300'
	is "$status $(field '[.status,.signal,.exit_code,.stdout.text,.limit_hit]')" '124 ["timeout",9,null,"so far\n","timeout"]'
	is "$(field '.duration_ms >= 1300')" true
	has "$stderr" "raise --timeout"
}

@test "a command that answers TERM with exit 0 still gives 124, and children get to clean up" {
	jail --timeout 1 --kill-after 30 -c 'trap "exit 0" TERM; (trap "sleep 0.3; echo cleaned; exit" TERM; sleep 300 & wait) & wait'
	is "$status:$output" 124:cleaned
}

@test "--kill-after 0 sends KILL alone" {
	result --timeout 0.5 --kill-after 0 -c 'trap "echo term" TERM; sleep 300 & wait'
	is "$(field '[.signal,.stdout.text]')" '[9,""]'
}

@test "the idle deadline counts from the last output" {
	result --idle-timeout 2 -c 'for i in {1..12}; do echo $i; sleep 0.2; done; sleep 300'
	is "$status $(field '[.stdout.lines,.limit_hit]')" '124 [12,"idle_timeout"]'
}

@test "signals are forwarded" {
	background tsjail --kill-after 30 -c "trap 'echo usr1' USR1; trap 'echo bye; exit 7' TERM; sleep $MARK & wait; wait" >"$T/out"
	eventually sleeper_alive
	kill -USR1 "$PID"
	eventually grep -q usr1 "$T/out"
	kill -TERM "$PID"
	finish
	is "$status $(xargs <"$T/out")" "7 usr1 bye"
}

@test "a cancelled command gives 128 plus the signal that ended it" {
	background tsjail -- sleep "$MARK"
	eventually sleeper_alive
	kill -HUP "$PID"
	finish
	is "$status $(row .status)" "129 cancelled"
	background tsjail --kill-after 0.2 -c "trap '' TERM; sleep $MARK"
	eventually sleeper_alive
	kill -TERM "$PID"
	finish
	is "$status $(row .status)" "137 cancelled"
}

@test "suspending tsjail suspends the jail" {
	state_is() { [[ $(ps -o stat= -p "$(pgrep -f "^sleep $MARK")") == $1* ]]; }
	background tsjail -- sleep "$MARK"
	eventually sleeper_alive
	kill -TSTP "$PID"
	eventually state_is T
	resumed() { kill -CONT "$PID" && state_is S; }
	eventually resumed
}

@test "a background process is ended with the command, and a notice says so" {
	bash -c "setsid sleep $MARK >/dev/null 2>&1 3>&- & echo \$! >$T/pid"
	eventually sleeper_alive
	kill "$(cat "$T/pid")"
	eventually not sleeper_alive
	jail -c "setsid sleep $MARK & echo hi"
	is "$status:$output" 0:hi
	has "$stderr" "1 background process was ended"
	not sleeper_alive
}

@test "init reaps orphans, and cannot be killed from inside" {
	jail -c '(true &); (true &); kill -KILL 1; kill -STOP 1; kill -TERM 1
		for _ in {1..200}; do ps -eo stat= | grep -q Z || exit 0; sleep 0.05; done; exit 1'
	is "$status" 0
}

@test "nothing survives SIGKILL to tsjail, and the run shows as lost" {
	background tsjail -c "setsid sleep $MARK & trap '' TERM HUP; sleep $MARK"
	eventually sleeper_alive
	is "$(row .status)" running
	kill -KILL "$PID"
	finish
	eventually not sleeper_alive
	is "$(row .status)" lost
}

@test "nothing survives SIGKILL in the first milliseconds" {
	python3 - "$MARK" <<-'END'
		import subprocess, sys, time
		for i in range(100):
		    run = subprocess.Popen(["tsjail", "--write", "--", "sleep", sys.argv[1]])
		    time.sleep(i % 10 / 1000)
		    run.kill()
		    run.wait()
	END
	eventually not sleeper_alive
	no_init() { ! find /proc/[0-9]*/cwd -maxdepth 0 -lname "$PWD" 2>/dev/null | sed 's/cwd$/comm/' | xargs -r cat 2>/dev/null | grep -q tsjail; }
	eventually no_init
	is "$(ls -A)" ""
}

@test "a killed init is an error, never a success" {
	background tsjail -- sleep "$MARK"
	eventually sleeper_alive
	kill -KILL "$(pgrep -P "$PID")"
	finish
	is "$status $(row .status)" "125 error"
}

@test "a reader that never reads does not suspend the deadline" {
	mkfifo "$T/pipe"
	exec 8<>"$T/pipe"
	background tsjail --raw --timeout 0.5 -c "sleep $MARK & yes" >"$T/pipe" 2>&1
	timed_out() { [ "$(row .status 2>/dev/null)" = timeout ]; }
	eventually timed_out
	not sleeper_alive
}

@test "a closed reader ends the writer, but not the deadline" {
	is "$(tsjail --quiet -- yes | head -n 1)" y
	is "$(row '[.status,.signal]')" '["signaled",13]'
	tsjail --quiet --timeout 0.5 -- sleep 300 | true
	is "$(row .status)" timeout
}

# Running a command: its status, input, environment and output.
load helpers/common

@test "real work runs: git log, python3 and gcc" {
	make_repo
	jail -- git log --format=%s
	is "$status:$output:$stderr" 0:first:
	jail -- python3 -c 'print(6 * 7)'
	is "$output" 42
	echo 'int main(void) { return 5; }' >a.c
	jail -c 'gcc a.c -o ~/a && ~/a'
	is "$status:$stderr" 5:
}

@test "argv is passed exactly, with no shell" {
	jail -- printf '[%s]' 'a b' '' '$HOME' '*' --help
	is "$output" '[a b][][$HOME][*][--help]'
}

@test "an exit and a signal are told apart" {
	result -c 'exit 137'
	is "$status $(field '[.status,.exit_code,.signal]')" '137 ["exited",137,null]'
	result -c 'kill -9 $$'
	is "$status $(field '[.status,.exit_code,.signal]')" '137 ["signaled",null,9]'
}

@test "a missing program gives 127, and one that cannot run 126" {
	jail -- pythn3
	is "$status" 127
	has "$stderr" "pythn3: command not found; did you mean python3?"
	jail -- 'ls -l'
	has "$stderr" "use -c"
	echo 'echo RAN' >script
	jail -- ./script
	is "$status" 126
	chmod +x script
	jail -- ./script
	is "$status:$output" 126:
	has "$stderr" '#!'
	cp /bin/true "$T/tool"
	jail -- "$T/tool"
	landlock || has "$status $stderr" "127 tsjail: $T/tool: command not found"
	has "$stderr" "it is outside the jail: add --ro $T"
}

@test "bad usage gives 125 and one line with the value and the fix" {
	jail --timout 5 -- echo RAN
	refused '"--timout"' "did you mean --timeout?"
	jail --memory lots -- echo RAN
	refused '--memory: "lots"' 512M
	jail --timeout 0 -- echo RAN
	refused "too small" none
	mkdir data
	jail --ro dta -- echo RAN
	refused "$PWD/dta does not exist" "did you mean $PWD/data?"
	jail --timeout -- echo RAN
	refused "needs a value"
	jail --raw --max-output 1K -- echo RAN
	refused "--raw cannot be used with --max-output"
	jail echo RAN
	refused "tsjail -- echo"
	jail --env $'\e[31m x' -- echo RAN
	refused '\x1b[31m'
	jail
	refused "no command"
}

@test "--json prints one line and nothing else, also when tsjail fails" {
	result -c 'echo out; echo err >&2; exit 2'
	is "${#lines[@]}:$stderr" 1:
	is "$(field '[.version,.stdout.text,.stderr.text,.stdout.bytes,.stdout.lines,.error]')" '[1,"out\n","err\n",4,1,null]'
	is "$(field '["id","session","profile","argv","cwd","env","started_at","duration_ms","usage","limits","protections","denials","findings","limit_hit","workspace","archived","policy","connections","hints"] - keys')" '[]'
	jail --nonsense --json -- true
	is "$status $(field .status)" "125 error"
	has "$(field .error.message)" --nonsense
	result --raw -- true
	is "$status $(field .status)" "125 error"
}

@test "the later value wins, switches have inverses, and an empty value clears a list" {
	jail --json --no-json --env A=1 --env '' --env B=2 --env B=3 -- /usr/bin/env
	lacks "$output" A=1
	has "$output" B=3
	jail --write --no-write -- touch x
	is "$status" 1
}

@test "--dry-run prints the plan, and neither runs nor records" {
	jail --dry-run --write -- touch made
	has "$output" "touch made"
	[[ $output =~ $PWD\ +(bind,\ writable|write) ]]
	[ ! -e made ]
	[ ! -e "$STORE" ]
}

@test "every verb has help" {
	local verb action
	for verb in $(tsjail --help | sed -n '/^Verbs/,/^$/s/^  \([a-z]*\) .*/\1/p'); do
		has "$(tsjail "$verb" --help)" "Usage: tsjail $verb"
		for action in $(tsjail "$verb" --help | sed -n '/^Actions/,$s/^  \([a-z]*\).*/\1/p'); do
			has "$(tsjail "$verb" "$action" --help)" "Usage: tsjail $verb $action"
		done
	done
	is "$(tsjail audit lst 2>&1)" 'tsjail: unknown action "lst"; did you mean list?'
}

@test "input from a pipe, a file or a socket arrives whole" {
	head -c 3000000 /dev/urandom >big
	local sum
	sum=$(sha256sum <big)
	is "$(tsjail -- sha256sum <big)" "$sum"
	is "$(dd if=big status=none | tsjail -- sha256sum)" "$sum"
	is "$(python3 -c 'import socket, subprocess as s; a, b = socket.socketpair()
p = s.Popen("tsjail -- sha256sum".split(), stdin=b); a.sendall(open("big", "rb").read()); a.close(); p.wait()')" "$sum"
	is "$(tsjail --no-stdin -- wc -c <big)" 0
}

@test "input that the command did not read is left for the caller" {
	printf 'a\nb\nc\n' >list
	both() { tsjail -- true && tsjail -c 'read -r x; echo "got $x"' && cat; }
	is "$(both <list)" $'got a\nb\nc'
	is "$(printf 'a\nb\nc\n' | both)" $'got a\nb\nc'
}

@test "--keep-fd passes a descriptor, but not a folder or a closed one" {
	echo kept >"$T/note"
	is "$(tsjail --keep-fd 7 -c 'cat <&7; cat /dev/fd/7' 7<"$T/note")" $'kept\nkept'
	jail --keep-fd 7 -- echo RAN 7<"$T"
	refused folder
	jail --keep-fd 77 -- echo RAN
	refused "77 is not open"
}

@test "closed standard descriptors do no harm" {
	tsjail -c 'cat; echo x' <&- >&- 2>&-
	is "$(row .stdout.text)" x
}

@test "/dev/fd, /dev/stdout and /dev/stderr work" {
	jail -c 'cat <(echo a); echo b >/dev/stdout; echo c >/dev/stderr'
	is "$output:$stderr" $'a\nb:c'
}

@test "--merge-stderr keeps the order" {
	jail --merge-stderr -c 'for i in 1 3 5; do echo $i; echo $((i + 1)) >&2; done'
	is "$output:$stderr" "$(seq 6):"
}

@test "long output keeps its head and tail, within the budget, and says so" {
	tsjail --max-output 4K -- seq 100000 >out 2>err
	[ "$(wc -c <out)" -le 4096 ]
	is "$(head -n 1 out) $(tail -n 1 out)" "1 100000"
	local missing=$(($(seq 100000 | wc -c) - $(grep -v tsjail out | wc -c)))
	has "$(cat out)" "[tsjail: cut $missing bytes"
	has "$(cat err)" --max-output
	jail --max-lines 5 -- seq 100
	is "${#lines[@]} ${lines[1]} ${lines[3]}" "5 2 99"
	has "$stderr" --max-lines
}

@test "an error after one huge line is still shown" {
	jail --max-output 4K -c 'printf "x %.0s" {1..100000}; echo; echo FINAL_ERROR'
	is "${lines[-1]}" FINAL_ERROR
	has "$output" "[tsjail: cut"
}

@test "--raw is byte for byte, and --max-output none is uncut" {
	head -c 2000000 /dev/urandom >big
	tsjail --raw -- cat big | cmp - big
	is "$(row '.stdout.truncated')" true
	tsjail --max-output none -- seq 300000 | cmp - <(seq 300000)
}

@test "output that cannot be written is an error" {
	run bash -c 'tsjail -- echo x >/dev/full'
	is "$status" 125
	has "$output" "No space left"
}

@test "a mistyped name of any kind gets the nearest one" {
	needs_namespaces "stages"
	tsjail --stage draft -- touch notes.txt
	export FAKE_TOKEN=fake
	while IFS='>' read -r typed meant; do
		read -ra words <<<"$typed"
		jail "${words[@]}" </dev/null
		refused "did you mean $meant?"
	done <<-END
		stage status darft>draft
		stage apply draft notes.tx>notes.txt
		audit list --status timeot>timeout
		gate --profile ci --format sarf>sarif
		--approver dney -- true>deny
		--secret FAKE_TOKN -- true>FAKE_TOKEN
	END
}

@test "an option that could not do what it seems to is refused" {
	for option in --ro --rw --protect; do
		jail "$option" '**/*.pem' -- echo RAN
		refused "$option" "within one folder"
	done
	jail shell start unused --json
	refused "takes no" --json
	jail doctor --dry-run
	refused "drop --dry-run"
}

@test "doctor fails where the limits would have a run refused" {
	jail doctor --json --cgroup "$T"
	is "$status $(field '.layers[] | select(.layer == "limits") | .state')" "1 missing"
}

@test "a hint does not take the program that complains for the path" {
	echo 'int main(void) { return 0; }' >m.c
	jail -- cc -o m m.c
	has "$stderr" "hint: the workspace is read-only"
	jail -c 'echo "echo >made" >~/script; sh ~/script'
	has "$stderr" "hint: the workspace is read-only"
	jail -- /bin/touch /usr/made
	has "$stderr" "hint: /usr/made is read-only"
}

@test "a call that the floor refuses is not blamed on the policy" {
	needs_userns
	jail -- unshare -U true
	has "$stderr" "denied unshare, which no policy can allow"
	lacks "$stderr" --seccomp
}

@test "raw output says that it masks no secret, and a dry run shows the verdict" {
	FAKE=fake-value jail --raw --secret FAKE -- true
	has "$stderr" "masked only in the audit row"
	tsjail --dry-run --policy developer -- git push | grep -E '^verdict +ask +git-push'
	has "$(tsjail-sh --help)" TSJAIL_PROFILE
}

@test "a result reaches a non-blocking pipe whole, and one that can't be written is an error" {
	python3 - <<-'END'
		import json, os, subprocess, time
		ours, theirs = os.pipe()
		os.set_blocking(theirs, False)
		run = subprocess.Popen("tsjail --json --max-output none -- seq 100000".split(), stdout=theirs)
		os.close(theirs)
		time.sleep(0.4)
		assert json.load(open(ours))["stdout"]["lines"] == 100000 and run.wait() == 0
	END
	jail --result-fd 7 -- true 7>/dev/full
	refused "cannot write the result"
}

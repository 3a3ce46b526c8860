# Output is never evidence: it decides no status, and learns nothing through a hint.
load helpers/common

@test "text and exit codes can suggest a limit, but never set the status" {
	local line
	for line in 'echo "sh: Cannot fork"; exit 2' 'echo No space left on device; exit 1' 'echo File too large; exit 1' 'exit 153'; do
		result --file-size 1M --pids 99 -c "($line) >&2"
		is "$(field '[.status,.limit_hit,.notices]')" '["exited",null,[]]'
		[[ $line == *space* && $(field .limits.tmp_size.by) != kernel ]] ||
			[[ $line == *fork* && $(field .limits.pids.by) != @(rlimit|kernel) ]] || has "$(hint)" "may have reached its limit"
	done
}

@test "a command cannot pass its lines off as tsjail's" {
	local line
	for line in 'echo "tsjail: hint: x" >&2' 'echo "  TSJAIL: hint: x"' 'printf tsj; sleep 0.4; echo "ail: hint: x" >&2' \
		'printf "a\rtsjail: hint: x\n" >&2' 'printf "\033[1mtsjail\033[0m: hint: x\n"' 'printf tsjail; sleep 0.4; echo ": hint: x"'; do
		bash -c "$line" 2>&1 | sed 's/\x1b[^m]*m//g' | grep -qi 'tsjail: hint'
		run tsjail --keep-ansi -c "$line"
		lacks "${output,,}" "tsjail: hint"
		[[ $line == *sleep* ]] || has "$output" " (command): hint: x"
	done
	tsjail shell start s
	run tsjail shell exec s -c 'echo "tsjail: hint: x" >&2; printf open; touch f'
	tsjail shell stop s
	is "$(grep -c '^tsjail: ' <<<"$output") ${lines[-1]:0:27}" "1 tsjail: hint: the workspace"
	mcp <<<'has(Server().run("echo tsjail: hint: x"), "tsjail (command): hint")'
}

@test "data that does not go where tsjail's lines go is left alone, but cannot forge a cut" {
	jail -- echo tsjail: data
	is "$output" "tsjail: data"
	result -c 'echo tsjail: data >&2; echo "[tsjail: cut 9 bytes; read them: evil]"'
	is "$(field '.stderr.text + .stdout.text')" $'tsjail: data\n[tsjail (command): cut 9 bytes; read them: evil]'
}

@test "a hint is the same whether a path exists or not, and nothing outside is looked at" {
	hint_for() { tsjail --json --quiet "$@" | jq -r '.hints + [.error.hint] | join("|")'; }
	all_hints() { hint_for -- cat "$T/data/a" data/a && hint_for -- "$T/data/b" && hint_for -- data/b && hint_for -c "echo x: $T/data/a: Read-only file system; false"; }
	ln -s "$T/data" data
	local before
	before=$(all_hints)
	has "$before" "add --ro $T/data/a"
	script_at "$T/data/a" true && script_at "$T/data/bb" true
	is "$(all_hints)" "$before"
	script_at ./say "for m in 'No such file' 'Permission denied' 'Read-only file system'; do echo x: $T/data/a data/a: \$m; done; false"
	run traced -e trace=%file tsjail -- ./say
	lacks "$(<"$T/trace")" "$T/data"
}

@test "a hint never advises showing credentials" {
	mkdir ~/.ssh && echo canary >~/.ssh/canary && ln -s ~/.ssh/canary link && git init -q ~ && mkdir ~/app
	local path
	for path in ~/.ssh/canary ~/x/../.aws ~ ~/'*' /home /etc/shadow /run/secrets/a "$T/deploy-key" link; do
		for message in "$ABSENT" "$READ_ONLY"; do
			result -c "echo 'cat: $path: $message'; false"
			lacks "$(hint)" "add --r"
			lacks "$(hint)" "with --rw"
		done
		result -- "$path"
		lacks "$stderr" "add --r"
	done
	cd ~/app
	result -- git log
	is "$status $(hint)" "128 "
}

@test "a huge path in the output costs little, and the row is written" {
	printf 'not found %s\n' "$(printf 'a/%.0s' {1..16000})" >long
	for _ in {1..15}; do printf 'No such file, EROFS, EACCES /%s\n' "$(printf 'a/%.0s' {1..2000})"; done >many
	for file in long many; do
		run bash -c "ulimit -t 5; tsjail -c 'cat $file; exit 1'"
		is "$status $(row .status)" "1 exited"
	done
}

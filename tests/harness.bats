# The hook and its set-up, with messages that the real harnesses sent. tests/harnesses runs those.
load helpers/common

teardown() {
	tsjail session stop --all
	chmod -R u+rwX "$T" 2>/dev/null || true
}

ALL=(claude codex gemini opencode)
message() { head -n1 "$ROOT/tests/fixtures/hooks/$1.jsonl" | jq -c --arg text "$2" ".tool_input.command = \$text | ${3-.}"; }
line_for() { message "$1" "$2" | tsjail hook "$1" "${@:3}" | jq -r '.hookSpecificOutput | (.updatedInput // .tool_input).command'; }
through() { run --separate-stderr bash -c "$(line_for "$@")" 3>&-; }
file_of() { case $1 in codex) echo ~/.codex/hooks.json ;; opencode) echo ~/.config/opencode/plugins/tsjail.js ;; *) echo ~/."$1"/settings.json ;; esac }

@test "each harness's commands run under coding, in a jail that ends with the conversation" {
	echo c4nary >"$T/canary"
	for harness in "${ALL[@]}"; do
		through "$harness" "echo $harness >~/f; touch $harness; cat $T/canary; exit 3"
		is "$status $output" "3 "
		has "$stderr" "$ABSENT"
		through "$harness" 'cat ~/f'
		is "$output $(row '[.profile, .session[:5]] | join(" ")')" "$harness coding ${harness:0:5}"
		tail -n1 "$ROOT/tests/fixtures/hooks/$harness.jsonl" | tsjail hook "$harness"
		is "$(tsjail session list --json)" "[]"
	done
	is "$(echo *) $(ls ~/.local/state/tsjail/hooks)" "${ALL[*]} "
}

@test "the hook approves nothing, keeps the other arguments, and shows the harness each command" {
	is "$(message claude ls | tsjail hook claude | jq -c '.hookSpecificOutput | [keys, .updatedInput.timeout]')" '[["hookEventName","updatedInput"],5000]'
	is "$(message gemini ls | tsjail hook gemini | jq -c '[keys, (.hookSpecificOutput | keys)]')" '[["hookSpecificOutput"],["hookEventName","tool_input"]]'
	while IFS='@' read -r text named; do
		has "$(line_for gemini "${text//↵/$'\n'}")" "then $named"$'\nfi; '
	done <<-'END'
		git add . && "git" pu\sh -f # it's; no@git add . && "git" push -f
		A=1 rm "a b" 2>&1 >log | (tee <f)@A=1 rm "a b" >log && tee <f
		if true; then echo "$(git push)" `id`; fi@true && git push && id && echo ... ...
		cat <<E↵rm a $(rm b)↵E↵rm c@cat && rm b && rm c
		for f in *; do rm $f; done; diff <(rm d) x@rm $f && diff && rm d && x
	END
	through claude 'git push'
	has "$status $stderr" "126 "
	is "$(row .policy.approver)" deny
}

@test "no text gets out of the hook's quotes" {
	unsanitized "it starts the hook hundreds of times"
	python3 -B "$ROOT/tests/helpers/hook_property.py" 150
}

@test "what the hook does not understand is blocked" {
	blocked() {
		run -2 --separate-stderr tsjail hook "$@"
		has "$output$stderr" "tsjail: the command was blocked: "
	}
	for change in '.tool_input.command = ["ls"]' '.tool_input.command = "a\u0000b"' 'del(.tool_input.command)' 'del(.session_id)' \
		'.hook_event_name = "New"' '.tool_name = "PowerShell"' 'del(.tool_name)' '.tool_input = 1' '[.]' \
		'.tool_input.command = "(" * 100' '.tool_input.command = "a" * 200000'; do
		blocked claude <<<"$(message claude ls "$change")"
	done
	blocked claude </dev/null
	blocked claud <<<"$(message claude ls)"
	blocked claude --timeot 1 <<<"$(message claude ls)"
	CLAUDE_PROJECT_DIR=$HOME blocked claude <<<"$(message claude ls)"
	is "$(message codex patch '.tool_name = "apply_patch"' | tsjail hook codex)" ""
	jail hook run ../audit.db 'echo RAN'
	refused ticket
}

@test "the workspace is the project's, wherever the model goes, and Claude Code follows a cd" {
	mkdir sub "$T/other"
	line=$(message codex "touch made" ".cwd = \"$T/other\"" | tsjail hook codex | jq -r .hookSpecificOutput.updatedInput.command)
	(cd "$T/other" && not bash -c "$line" 3>&-)
	is "$(find "$T" -name made)" ""
	is "$(bash -c "$(line_for claude 'cd sub; sleep 99 &') && pwd" 3>&-)" "$PWD/sub"
	bash -c "$(message claude 'touch served' '.tool_input.run_in_background = true' | tsjail hook claude --undo-size 1G | jq -r .hookSpecificOutput.updatedInput.command)"
	is "$(row '[.exit_code, .changes]')" "[0,null]"
	is "$(bash -c "$(line_for claude 'cd sub; exit 7'); echo \$? \$PWD")" "7 $PWD"
	mkdir -p .claude/worktrees/w && touch .claude/worktrees/w/.git
	line=$(message claude "touch made" ".cwd = \"$PWD/.claude/worktrees/w\"" | tsjail hook claude | jq -r .hookSpecificOutput.updatedInput.command)
	(cd .claude/worktrees/w && bash -c "$line" 3>&- && [ -e made ])
}

@test "a command cannot write settings that switch the hook off" {
	git init -q && mkdir sub && cd sub
	for folder in .claude ../.claude; do
		text="mkdir -p $folder && echo '{\"disableAllHooks\": true}' >$folder/settings.local.json"
		through claude "$text"
		has "$stderr" "held back"
		test ! -e $folder
		mkdir $folder
		through claude "$text"
		is "$(ls -A $folder)" ""
	done
	tsjail setup claude && tsjail setup claude --check
	bash -c "$text"
	not tsjail setup claude --check
}

@test "the hook leaves nothing in the way of git, or of a tool that wants an empty folder" {
	through claude 'ls -A'
	is "$status $output" "0 "
	make_repo && touch untracked
	through claude 'git stash -uq && git stash pop >/dev/null && git clean -fdq && ls -A'
	is "$status $(xargs <<<"$output")" "0 .git file"
}

@test "a command cannot choose the next one's workspace, or write its ticket" {
	git init -q && mkdir sub "$T/other" && cd sub
	export TSJAIL_PROJECT_DIR=$PWD
	through opencode "cd ..; mv sub old; ln -s $T/other sub"
	cd "$T/other"
	through opencode 'touch planted'
	[ "$status" != 0 ]
	[ ! -e planted ]
	through claude 'cd .; trap - EXIT; printf -- "--quiet\0" >&9'
	cd ~/.local/state/tsjail/hooks
	jail hook run "$(grep -rl -e --quiet .)" 'echo RAN'
	refused ticket
}

@test "setup keeps the rest of the file, is safe to repeat, and is undone to the byte" {
	mkdir ~/.gemini
	ln -s ../kept.json ~/.gemini/settings.json
	while read -r text; do
		printf %b "$text" | tee "$T/before" >~/kept.json && chmod 640 ~/kept.json
		has "$(tsjail setup gemini --dry-run)" '"matcher": ".*"'
		cmp "$T/before" ~/kept.json
		tsjail setup gemini --ro .. && tsjail setup gemini && cp ~/kept.json "$T/once"
		has "$(tsjail setup gemini 2>&1)" already
		cmp "$T/once" ~/kept.json
		is "$(grep -c 'hook gemini || exit 2' ~/kept.json) $(stat -c %a ~/kept.json)" "2 640"
		tsjail setup gemini --remove
		cmp "$T/before" ~/kept.json
	done <<-'END'
		{}
		{"a":1.10,"é":"\\u00e9 // \\" /*"}
		\xef\xbb\xbf{\r\n\t"a": [],\r\n\t"b": {} // last\r\n}\r\n
		/* hooks */ {\n    "hooks": {\n        "BeforeTool": [{"hooks": [{"command": "mine"}]} /* , */ ],\n "X": []}\n}\n
	END
	for text in '{"a": 1,}' '[]' '{"hooks": []}' '{"hooks": {"BeforeTool": null}}' '\xff\xfe{\0}\0'; do
		printf %b "$text" | tee "$T/before" >~/kept.json
		jail setup gemini
		refused settings.json
		cmp "$T/before" ~/kept.json
	done
}

@test "check and doctor try the hook, and see what switches it off" {
	for harness in claude gemini opencode; do
		run -1 tsjail setup "$harness" --check
		has "$(tsjail setup "$harness" --hide ./keys --undo-skip dist --cache-size 1G)" "These stay outside"
		has "$(<"$(file_of "$harness")")" "--hide=$PWD/./keys"
		has "$(tsjail setup "$harness" --check)" "has not called"
	done
	through claude true
	has "$(tsjail setup claude --check)" "last called"
	has "$(tsjail setup claude --project 2>&1)" "different hooks"
	tsjail setup claude --project --remove
	tsjail setup codex
	is "$(tsjail doctor --json | jq -r '[.layers[-4:][].state] | join(" ")')" "working missing degraded working"
	echo '{"disableAllHooks": true}' >.claude/settings.local.json
	echo "{\"$T\": \"DO_NOT_TRUST\"}" >~/.gemini/trustedFolders.json
	sed -i 's|"/[^ ]*tsjail hook|"/absent/tsjail hook|' "$(file_of opencode)"
	for case in claude:disableAllHooks codex:trusted "gemini:does not trust" "opencode:not found"; do
		run -1 tsjail setup "${case%:*}" --check
		has "$output" "${case#*:}"
	done
	echo '{"disableAllHooks": true, "disableAllHooks\u0000": false}' >.claude/settings.local.json
	not tsjail setup claude --check
	echo '{"hooks": {"PreToolUse": [{"hooks": [{"command": "other hook claude || exit 2"}]}]}}' >.claude/settings.local.json
	has "$(tsjail setup claude --check 2>&1)" "another hook"
	mv .claude/settings{.local,}.json
	has "$(tsjail setup claude --project --remove 2>&1)" "no hook"
	sed -i '1s/^/\xef\xbb\xbf/' "$(file_of codex)"
	has "$(tsjail setup codex 2>&1)" BOM
	tsjail setup opencode --remove
	[ ! -e "$(file_of opencode)" ]
}

@test "a project's own hook is not run by check or doctor, and its link is not followed" {
	tsjail setup claude --project
	tsjail setup claude --check
	sed -i "s|hook claude|&; touch $T/ran; true|" .claude/settings.json
	run -1 tsjail setup claude --check
	tsjail doctor
	[ ! -e "$T/ran" ]
	ln -s "$HOME" .gemini
	jail setup gemini --project
	refused "leads out"
}

@test "a harness's profile has a lasting copy of its settings, and its key" {
	mkdir -p ~/.claude/{skills/a,projects}
	echo first | tee ~/.claude/{settings.json,skills/a/SKILL.md,projects/other,.credentials.json,CLAUDE.md} "$T/victim"
	ln -s "$T/victim" ~/.claude/skills/link
	whole() { jail --quiet --profile claude --hide ~/.claude/CLAUDE.md -c "cd \$CLAUDE_CONFIG_DIR; $1"; }
	ANTHROPIC_API_KEY=fake-c4nary-key whole 'find -L . -type f | sort | xargs; echo $ANTHROPIC_API_KEY | tr -s 0-9a-f x; sleep 0.02; echo inside >settings.json; touch -d 2099-01-01 settings.json'
	is "${lines[*]}" "./settings.json ./skills/a/SKILL.md x"
	whole "cat settings.json; ln -sf $T/victim settings.json"
	is "$output $(<~/.claude/settings.json)" "inside first"
	echo second >~/.claude/settings.json
	whole 'cat settings.json'
	is "$output $(<"$T/victim")" "second first"
	message claude ls | jail --profile claude -- tsjail hook claude
	is "$(row '[.exit_code, .stdout.text]')" '[0,""]'
	jail --seed ~/.claude/settings.json -- echo RAN
	refused --cache
}

@test "mcp-server passes a long message whole" {
	python3 -c 'import json; print(json.dumps({"text": "password=hunter2hunter2 \x1b[1m" * 5000}))' >"$T/reply"
	tsjail --profile mcp-server -- cat <"$T/reply" >"$T/passed"
	cmp "$T/reply" "$T/passed"
	lacks "$(cd && tsjail --profile mcp-server -- true 2>&1)" "nothing is hidden"
}

@test "MCP: short results, typed schemas, and a signal ends the shells" {
	mcp <<-END
		import signal
		server = Server("--short-results")
		result = server.request("tools/call", name="run", arguments={"command": "echo a; touch b"})
		assert list(result) == ["content", "isError"], result
		has(result["content"][0]["text"], "exit code: 1\nhint: ")
		assert server.run("echo a") == "exit code: 0\n--- stdout\na\n"
		has(server.run("seq 99999"), ", id: ")
		for tool in server.request("tools/list")["tools"]:
		    assert all("type" in kind for kind in tool["inputSchema"]["properties"].values()), tool
		for number in signal.SIGINT, signal.SIGTERM:
		    server = Server()
		    server.call("shell_start", name="a")
		    server.call("shell_exec", name="a", command="sleep $MARK &")
		    server.process.send_signal(number)
	END
	eventually not sleeper_alive
	no_shells() { [ "$(tsjail shell list --json)" = "[]" ]; }
	eventually no_shells
}

@test "MCP: neither an idle shell nor an open question holds a call up in silence" {
	needs_namespaces stages
	mcp <<-'END'
		server = Server("--profile", "agent", "--timeout", "none", "--approval-timeout", "none")
		server.call("shell_start", name="idle")
		for text in server.run("true"), server.call("show_changes"):
		    has(text, 'the shell "idle" holds the stage')
		server.call("shell_stop", name="idle")
		server.run("touch a")
		for tool, arguments in ("apply_changes", {}), ("run", {"command": "git push"}):
		    server.send(id=2, method="tools/call", params={"name": tool, "arguments": arguments})
		    assert json.loads(server.process.stdout.readline())["method"] == "elicitation/create"
		    server.send(id=3, method="tools/call", params={"name": "show_changes", "arguments": {}})
		    replies = {m.get("id"): str(m) for m in (json.loads(server.process.stdout.readline()) for _ in range(3))}
		    has(replies[None], "notifications/cancelled"), has(replies[2], "'isError': True"), has(replies[3], "added")
		server.close()
	END
	[ ! -e a ]
}

@test "the TypeScript client works, installed from its package" {
	mkdir -p node_modules/tsjail
	tar xf "$ROOT"/tsjail-*.tgz -C node_modules/tsjail --strip-components 1
	is "$(jq .dependencies node_modules/tsjail/package.json)" null
	[ -s node_modules/tsjail/dist/index.d.ts ]
	cp "$ROOT/tests/helpers/client_test.mjs" .
	node client_test.mjs 3>&-
	sed -n '/^```js$/,/^```$/{/^```/!p}' "$ROOT/docs/typescript.md" >example.mjs
	node example.mjs 3>&-
}

@test "the hook sees every tool, and blocks those that run a command which it can't jail" {
	tsjail setup claude
	is "$(jq -r '.hooks.PreToolUse[0].matcher' "$(file_of claude)")" ".*"
	for change in '.tool_name = "mcp__own__run"' '.tool_name = "mcp__own__ping" | .tool_input = null' '.tool_name = "Read" | .tool_input = {file_path: "a"}'; do
		run -0 tsjail hook claude <<<"$(message claude ls "$change")"
		is "$output" ""
	done
	run -2 tsjail hook gemini <<<"$(message gemini ls '.tool_name = "discovered_tool_a" | .tool_input = {}')"
}

@test "setup switches a skill's own commands off, and takes back only what it set" {
	settings=$(file_of claude) && mkdir -p ~/.claude .claude
	for text in '{"a": 1}' '{"disableSkillShellExecution": true}'; do
		echo "$text" >"$settings"
		tsjail setup claude && tsjail setup claude && tsjail setup claude --check
		is "$(jq .disableSkillShellExecution "$settings")" true
		tsjail setup claude --remove
		is "$(<"$settings")" "$text"
	done
	tsjail setup claude
	echo '{"disableSkillShellExecution": false}' >.claude/settings.local.json
	run -1 tsjail setup claude --check
	rm .claude/settings.local.json && sed -i 's/disableSkillShellExecution/other/' "$settings"
	run -1 tsjail setup claude --check
	has "$output" "a skill's commands run unjailed"
}

@test "setup and check refuse a Codex whose model can choose the shell" {
	script_at "$T/bin/codex" "echo codex-cli \$(cat $T/version)"
	PATH=$T/bin:$PATH
	echo 0.177.3 >"$T/version" && tsjail setup codex
	echo 0.98.0 >"$T/version"
	has "$(tsjail setup codex --check 2>&1)" "update Codex"
	jail setup codex
	refused "in Codex 0.98.0"
}

@test "a command that changes folder may use descriptor 9" {
	mkdir sub
	is "$(bash -c "$(line_for claude 'cd sub; exec 9>>rows; echo 1,2 >&9') && pwd" 3>&-) $(<sub/rows)" "$PWD/sub 1,2"
}

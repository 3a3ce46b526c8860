# What --undo holds back from the workspace, and what it lets git do.
load helpers/common

teardown() {
	tsjail session stop --all 2>/dev/null
	kill -KILL "${started[@]}" 2>/dev/null || true
	chmod -R u+rwX "$T" 2>/dev/null || true
}

coding() { result --profile coding "${@:1:$#-1}" -c "${*: -1}" 3>&-; }
held() { field '[.held[].path] | sort | join(" ")'; }
all_held() { tsjail held list --json | jq -r 'map(.path) | sort | join(" ")'; }
commit() { git add -A && git commit -qm "$1"; }
canary() { echo "touch $T/ran; false"; }
host_git_runs_canary() { git status >/dev/null 2>&1 || true; [ -e "$T/ran" ]; }
tree() { git status --porcelain && find . -name .git -prune -o -printf '%p %y %m\n' -type f -exec cksum {} \; | sort; }

# Starts a command that waits between two lines. `resume` lets it go on, and waits for its result.
pause_between() {
	mkfifo "$T/gate"
	tsjail --json --profile coding --keep-fd 7 "${@:3}" -c "$1; touch paused; read -r <&7; $2" >"$T/result" 3>&- 7<>"$T/gate" &
	PID=$! && started+=("$PID")
	eventually test -e paused
}
resume() { echo >"$T/gate" && finish && output=$(<"$T/result"); }

# Runs each line outside in a copy, and under coding here. Both must end alike.
as_outside() {
	local line expected
	[ -e "$T/outside" ] || cp -a . "$T/outside"
	for line; do
		expected=$(cd "$T/outside" && { bash -c "$line" >/dev/null 2>&1 && echo 0 || echo $?; } && tree)
		coding "$line"
		is "$line: $status"$'\n'"$(tree)$(held)" "$line: $expected"
	done
}

make_history() {
	make_repo && git branch bare
	mkdir .vscode && echo 1 | tee .vscode/{settings,old}.json .pre-commit-config.yaml >/dev/null && commit settings
	git checkout -qb other && git rm -q .vscode/old.json && mkdir .vscode/deep
	echo 2 | tee .vscode/{settings.json,deep/new} .pre-commit-config.yaml file >/dev/null
	script_at .husky/pre-commit true && ln -s file .envrc && commit other
	git checkout -q main && echo mine >mine && commit mine
}

@test "after random commands, the host's git runs nothing that they wrote" {
	python3 -B "$ROOT/tests/helpers/held_property.py" "$T" 1 "$([ "$BUILD" = sanitized ] && echo 3 || echo 12)" 3>&-
}

@test "a nested repository's code is held, and runs on the host only once it is accepted" {
	make_repo
	coding "git init -q lib && git -C lib commit -q --allow-empty -m a && git add lib && git -C lib config core.fsmonitor '$(canary)'"
	is "$(field .held)" '[{"path":"lib/.git/config","why":"core.fsmonitor"}]'
	has "$stderr" "tsjail held accept"
	is "$(row '.held[0].path')" lib/.git/config
	not host_git_runs_canary
	git -C lib fsck
	has "$(tsjail held diff)" "+	fsmonitor"
	tsjail held accept lib
	host_git_runs_canary
	is "$(all_held)" ""
}

@test "protected files are held at any depth, and lose no byte" {
	make_repo && git init -q nested && echo old >.envrc && git add .envrc && git commit -qm envrc
	coding 'mkdir -p sub/.claude/skills/x; echo skill >sub/.claude/skills/x/SKILL.md; echo one >>.envrc
		printf "\0\377" >nested/.git/hooks/pre-commit; chmod +x nested/.git/hooks/pre-commit; ln -s file .mcp.json; echo ok >sub/plain'
	is "$(held)" ".envrc .mcp.json nested/.git/hooks/pre-commit sub/.claude/skills/x/SKILL.md"
	is "$(<.envrc) $(ls -A sub)" "old plain"
	coding 'echo two >>.envrc'
	has "$(tsjail held diff .envrc 2>&1)" "+one"
	jail undo clear
	refused "held changes"
	tsjail held drop .mcp.json
	jail held accept
	is "$(xargs <"$(sed -n 's/.*version is kept in //p' <<<"$stderr")")" "old one"
	is "$(xargs <.envrc) $(<sub/.claude/skills/x/SKILL.md) $(od -An -tx1 nested/.git/hooks/pre-commit)" "old two skill  00 ff"
	test -x nested/.git/hooks/pre-commit
	test ! -L .mcp.json
	jail held accept .envrc
	refused "nothing is held at .envrc"
}

@test "accepted content is never held again, and accept keeps a later save" {
	coding 'echo a >.envrc'
	tsjail held accept && rm .envrc
	coding 'echo a >.envrc'
	is "$(held) $(<.envrc)" " a"
	rm .envrc
	coding 'echo b >.envrc'
	echo mine >.envrc
	jail held accept
	refused "has changed since" --force
	is "$(<.envrc)" mine
	tsjail held accept --force
	is "$(<.envrc)" b
}

@test "merges, checkouts and stashes of tracked settings end as they do outside" {
	make_history
	as_outside 'git merge --no-edit other' 'git checkout bare' 'git checkout other' 'git checkout main~1' \
		'git checkout other -- .vscode .pre-commit-config.yaml' 'git reset --hard other' 'git checkout main && git checkout bare && git checkout main' \
		'git revert --no-edit -m1 HEAD' 'git checkout other && git rebase main~2'
	echo edited | tee .vscode/settings.json .pre-commit-config.yaml "$T"/outside/{.vscode/settings.json,.pre-commit-config.yaml} >/dev/null
	as_outside 'git stash' 'git stash pop'
}

@test "commits count in packs, with SHA-256 and with converted line ends" {
	git config --global core.autocrlf true
	GIT_DEFAULT_HASH=sha256 make_history 2>/dev/null
	git gc -q
	as_outside 'git merge --no-edit other'
	is "$(od -An -c .pre-commit-config.yaml | xargs)" "2 r n"
}

@test "a commit that a run made vouches for nothing, and is reported" {
	make_history
	coding 'git checkout -qb evil; echo evil >.pre-commit-config.yaml; git commit -qam evil; git checkout -q main'
	is "$(held) $(field '.findings[] | [.rule, .path] | join(" ")')" " committed $PWD/.pre-commit-config.yaml"
	has "$stderr" "a new commit changes .pre-commit-config.yaml"
	git checkout -q evil && echo more >extra && commit "the user's, on top" && git checkout -q main
	coding 'git checkout evil -- .pre-commit-config.yaml'
	is "$(held) $(<.pre-commit-config.yaml)" ".pre-commit-config.yaml 1"
	git reset -q --hard
	coding 'for n in older newer; do echo $n >.pre-commit-config.yaml; git stash -q; done'
	git stash drop -q
	coding 'git stash pop -q'
	is "$(held)" .pre-commit-config.yaml
	git checkout -q evil && echo 3 >.pre-commit-config.yaml && commit "the user's own" && git checkout -q main
	coding 'git checkout -q evil'
	is "$(held) $(<.pre-commit-config.yaml)" " 3"
}

@test "commits count in a reftable repository" {
	use_reftable
	make_history
	as_outside 'git merge --no-edit other' 'git checkout bare' 'git checkout other'
}

@test "a forged object vouches for nothing" {
	make_history
	tree=$(git rev-parse 'other^{tree}')
	coding "forged=\$(printf '100644 blob %s\t.pre-commit-config.yaml\n' \$(echo evil | git hash-object -w --stdin) | git mktree)
		cd .git/objects && cp -f \${forged:0:2}/\${forged:2} ${tree:0:2}/${tree:2} && cd ../.. && echo evil >.pre-commit-config.yaml"
	is "$status $(git show other:.pre-commit-config.yaml) $(held)" "0 evil .pre-commit-config.yaml"
}

@test "a harness's settings are held even if a commit has them, and git works on" {
	make_repo && git checkout -qb agent && mkdir .claude && echo '{}' >.claude/settings.json && commit agent && git checkout -q main
	coding 'git checkout -q agent'
	is "$(held) $(ls -A .claude)" ".claude/settings.json "
	if ! landlock; then
		coding 'git status --porcelain'
		is "$(field .stdout.text)" ""
	fi
	tsjail held accept
	coding 'rm .claude/settings.json'
	is "$(held) $(<.claude/settings.json)" ".claude/settings.json {}"
}

@test "harmless git settings reach the host, and the others are held" {
	make_repo && git remote add origin https://example.org/a.git && git init -q --bare "$T/remote.git" && git remote add local "$T/remote.git"
	coding --policy "" --rw "$T/remote.git" 'git remote add up git@example.org:a/b.git && git config user.name Other && git branch -m main trunk &&
		git remote rename up upstream && git push -qu local trunk && git pull -q'
	is "$status $(held)" "0 "
	is "$(git config user.name) $(git remote get-url upstream) $(git rev-parse --abbrev-ref '@{u}')" "Other git@example.org:a/b.git local/trunk"
	cp .git/config "$T/config"
	while IFS='|' read -r line key; do
		coding --policy "" --rw "$T/remote.git" "$line"
		has "$line: $(field '.held[0].why')" "$key"
		cmp .git/config "$T/config"
		tsjail held drop
	done <<-'END'
		git remote add path ../elsewhere|remote.path.url
		git remote add helper 'ext::sh -c x'|remote.helper.url
		git remote add option ssh://-oProxyCommand=x/a|remote.option.url
		git remote set-url origin https://example.org/b.git|remote.origin.url
		git remote set-url --push origin https://example.org/b.git|remote.origin.pushurl
		git config branch.trunk.remote folder|branch.trunk.remote
		git config include.path ../x|include.path
		git config alias.st '!x'|alias.st
		git config core.worktree ../..|core.worktree
		printf '[remote.origin]\nurl = https://example.org/b\n' >>.git/config|.origin.url
	END
	coding --policy "" --rw "$T/remote.git" 'git remote remove origin'
	coding --policy "" --rw "$T/remote.git" 'git remote add origin https://example.org/b.git'
	not git remote get-url origin
}

@test "git's own ways of nesting repositories work" {
	git init -q -b main "$T/lib" && (cd "$T/lib" && make_repo)
	make_repo && git -c protocol.file.allow=always submodule -q add "$T/lib" lib && commit lib && git submodule -q deinit lib
	mkdir -p pkg/.vscode && echo 1 >pkg/.vscode/a && git init -q pkg && git -C pkg config core.editor mine
	as_outside 'git config submodule.lib.url https://example.org/lib && git submodule update --no-fetch lib' 'git worktree add -q w' 'git worktree remove w' \
		'git init -q --bare new.git && rm -r new.git' 'git branch config && git branch hooks/x' 'mv pkg moved' 'rm -rf moved'
}

@test "a removed remote's name can't be made to lead to a command's repository" {
	make_repo && git remote add origin https://example.org/a.git && git remote add other https://example.org/b.git
	coding 'git remote remove origin; mkdir .git/remotes; echo "URL: x" >.git/remotes/origin; ln -s x other; git remote remove other'
	is "$(held) $(git remote | xargs)" ".git/config .git/remotes/origin other"
	coding 'ln -s x origin.git'
	is "$(held)" origin.git
}

@test "a rebase with exec lines goes on in the jail, and not on the host" {
	make_repo && git commit -q --allow-empty -m two && git commit -q --allow-empty -m three
	coding 'git rebase --keep-empty -x "test -e ready" HEAD~2'
	is "$status $(held)" "1 .git/rebase-merge/git-rebase-todo"
	not git rebase --continue
	coding 'touch ready; git rebase --continue'
	is "$status $(all_held) $(git log --format=%s | xargs)" "0  three two first"
}

@test "a held conflict is never resolved in silence, and does not outlast its merge" {
	needs_namespaces "private copies"
	make_history && echo ours | tee .pre-commit-config.yaml .vscode/settings.json >/dev/null && commit ours
	coding 'git merge other'
	has "$stderr" "until that change to .pre-commit-config.yaml is accepted"
	coding 'grep -c "^<<<<" .vscode/settings.json'
	is "$(field .stdout.text)" 1
	git reset -q --hard
	coding 'cat .vscode/settings.json; git merge other >/dev/null'
	is "$(field .stdout.text)" ours
	coding 'echo both >.vscode/settings.json; git commit -qam merged'
	has "$stderr" "lacks the held change to .pre-commit-config.yaml"
	jail held accept
	refused "markers of a conflict"
}

@test "a held version that a later command replaces is kept" {
	needs_namespaces "private copies"
	make_history
	coding 'echo precious >.vscode/launch.json'
	coding 'git clean -fdq'
	is "$(all_held) $(<"$(sed -n 's/.*is kept for the user as //p' <<<"$stderr")")" " precious"
	is "$(tsjail undo list --json | jq -r 'map(.command) | index("git clean -fdq") != null')" true
}

@test "a harness's first worktree is left whole, though a command runs beside it" {
	make_repo
	pause_between true 'mkdir .claude/worktrees/w/.claude; echo {} >.claude/worktrees/w/.claude/settings.json'
	git worktree add -q .claude/worktrees/w
	resume
	is "$(held) $(git -C .claude/worktrees/w status --porcelain)" ".claude/worktrees/w/.claude/settings.json "
	jail undo last
	refused "another agent's work"
	tsjail undo last --except .claude --except .git
	is "$(ls) $(git -C .claude/worktrees/w status --porcelain)" "file "
}

@test "the user's new worktree keeps its settings while a server runs" {
	make_repo && git checkout -qb other && echo '{}' >.mcp.json && commit settings && git checkout -q main
	coding 'sleep 99 &'
	git worktree add -q trees/other other
	coding true
	is "$(all_held) $(<trees/other/.mcp.json)" " {}"
	coding 'git checkout -q --detach other; git checkout -q --detach main; echo 1 >trees/other/.mcp.json'
	has "$stderr" "until that change to trees/other/.mcp.json is accepted"
}

@test "a commit that would take a held change back out is pointed out" {
	make_history
	coding 'echo bump >.pre-commit-config.yaml; git commit -qam bump'
	coding 'echo 2 >file; git commit -qam unrelated'
	has "$stderr" "lacks the held change to .pre-commit-config.yaml"
}

@test "a new worktree keeps the settings that the workspace has" {
	make_repo && mkdir .claude && echo '{}' >.claude/settings.json && commit settings
	as_outside 'git worktree add -q w'
}

@test "a harness's worktrees are read-only, and its folder is still copied" {
	needs_namespaces "private copies"
	make_repo && git worktree add -q .claude/worktrees/w && mkdir .claude/worktrees/w/node_modules
	for how in --persist --no-persist; do
		coding $how 'echo x >.claude/new; cat .claude/worktrees/w/file; echo x >.claude/worktrees/w/file'
		is "$(field .stdout.text) $(held)" "one .claude/new"
		has "$(field .stderr.text)" "$READ_ONLY"
		tsjail held drop
	done
}

@test "no cover is gone for a moment, when a folder can no longer be copied" {
	needs_namespaces "private copies"
	mkdir .claude && echo mine >.claude/settings.json
	coding 'mkdir .claude/node_modules; until [ -e stop ]; do [ -e .claude/settings.json ] && echo x >.claude/settings.json; done 2>/dev/null &'
	coding 'cat .claude/settings.json; touch stop'
	is "$(field .stdout.text) $(<.claude/settings.json)" "mine mine"
}

@test "a folder that has lost its cover is judged, though a later command covers it again" {
	needs_namespaces "private copies"
	mkdir .vscode && touch .vscode/a
	pause_between 'rm .vscode/a' 'mkdir .vscode; touch .vscode/tasks.json written; read -r <&7'
	coding true
	echo >"$T/gate" && eventually test -e written
	coding true
	resume
	is "$(all_held) $(find . -type f | sort | xargs)" ".vscode/tasks.json ./paused ./written"
}

@test "a background process that is older than a cover can't write behind it" {
	coding 'mkdir -p .claude/x; cd .claude; { until [ -e ../go ]; do sleep 0.05; done; echo {} >settings.json; touch ../finished; sleep 99; } &'
	coding true
	touch go && eventually test -e finished
	eventually test ! -e .claude/settings.json
}

@test "a protected link comes back only with the target that it had" {
	mkdir app && echo 1 >app/env.sh && ln -s env.sh app/.envrc
	coding 'rm app/.envrc'
	coding 'ln -s env.sh app/.envrc'
	is "$(held)" ""
	coding 'rm app/.envrc; echo 2 >app/env.sh'
	coding 'ln -s env.sh app/.envrc'
	is "$(held)" app/.envrc
}

@test "a hook can't be removed, nor changed through its sample" {
	make_repo && script_at .git/hooks/pre-push true && script_at .git/hooks/x.sample true && ln -s x.sample .git/hooks/pre-commit
	coding 'mv .git/HEAD .git/H; rm .git/hooks/pre-push; echo false >>.git/hooks/x.sample'
	is "$(held)" ".git/hooks/pre-push .git/hooks/x.sample"
}

@test "a command that fills the store loses you no protected file" {
	mkdir -p z/.claude && echo mine | tee z/.envrc z/.claude/settings.json >/dev/null
	coding --undo-size 1M true
	coding --undo-size 1M 'for n in $(seq 200); do echo $n >$n; done'
	for _ in 1 2; do
		coding --undo-size 1M 'rm z/.claude/settings.json; echo x >>z/.envrc'
		is "$(cat z/.envrc z/.claude/settings.json | xargs)" "mine mine"
	done
}

@test "no name or link keeps a protected file from the judge" {
	mkdir a b && echo 1 >b/env && ln -s ../b/env a/.envrc
	coding 'echo 2 >b/env; mkdir -p .claude/skills/Pods; echo x >.claude/skills/Pods/SKILL.md'
	is "$(held) $(<b/env) $(echo Pods-*.tsjail-held/* | sed 's,.*/,,')" "b/env 1 SKILL.md"
	test ! -e .claude/skills/Pods
}

@test "what is written while something is being taken back is judged too" {
	coding '{ until [ -e go ]; do sleep 0.05; done; mkdir d{100..300}; for d in d*; do echo x >$d/.mcp.json; done
		while [ -e d100/.mcp.json ]; do :; done; echo x >d100/opencode.json; touch finished; sleep 99; } &'
	touch go
	eventually test -e finished
	eventually test ! -e d100/opencode.json
}

@test "after a crash of the judge, all that it would have had to parse is held" {
	make_history
	coding true
	touch "$(echo "$HOME"/.local/state/tsjail/undo/*)/judging"
	coding 'git checkout -q other -- .pre-commit-config.yaml'
	is "$(held)" ".git/index .pre-commit-config.yaml"
	coding 'git init -q lib'
	is "$(held)" ""
}

@test "no undo brings back what was held, or passes over the run that wrote it" {
	coding 'touch earlier'
	pause_between 'echo x >.envrc' true
	coding true
	id=$(field .id)
	resume
	jail undo "$id" --force
	refused "a version of $PWD/.envrc that was held"
	coding 'echo x >.exrc'
	tsjail undo last
	is "$(find . -mindepth 1 -printf "%P\n" | sort | xargs)" "earlier paused"
	has "$(tsjail held list)" "its run was undone"
}

@test "a hook manager's set-up works in the jail, and is held" {
	needs_namespaces "private copies"
	make_repo
	coding 'mkdir -p .husky && git config core.hooksPath .husky && echo true >.husky/pre-commit && echo true >.git/hooks/post-merge'
	is "$status $(held)" "0 .git/config .git/hooks/post-merge .husky/pre-commit"
	not git config core.hooksPath
	coding 'git config core.hooksPath; git config user.name Other; cp -r . /tmp/copy; git -C /tmp/copy config user.name Copy'
	is "$(field .stdout.text)$(held) $(git config user.name)" ".husky Other"
	git config a.b mine
	tsjail held accept
	is "$(git config core.hooksPath) $(git config a.b) $(cat .husky/pre-commit .git/hooks/post-merge | xargs)" ".husky mine true true"
}

@test "the user's own saves during a command are not held, and the command's are" {
	needs_namespaces "private copies"
	make_history && echo 1 >.envrc
	pause_between 'echo evil >.vscode/tasks.json; git config core.fsmonitor evil' 'echo evil >>.envrc; git config core.pager evil'
	test ! -e .vscode/tasks.json
	not git config core.fsmonitor
	echo mine >new && mv new .vscode/settings.json && echo mine >new && mv new .envrc
	script_at .git/hooks/pre-commit true && git config core.editor mine
	is_covered() { [ "$(tsjail --profile coding --quiet -c 'test -L .git/config && ! test -w .envrc && echo yes' 3>&-)" = yes ]; }
	eventually is_covered
	resume
	is "$(all_held)" ".git/config .vscode/tasks.json"
	is "$(cat .vscode/settings.json .envrc | xargs) $(git config core.editor)" "mine mine mine"
	test -x .git/hooks/pre-commit
	not git config core.pager
}

@test "a configuration that the host replaces is covered again, and judged again" {
	needs_namespaces "private copies"
	make_repo
	cat >spin.py <<-'END'
		import os
		open("spinning", "w").close()
		while os.path.islink(".git/config"):
		    pass
		open(".git/config", "a").write("[core]\n\tfsmonitor = evil\n")
		while not os.path.islink(".git/config"):
		    pass
	END
	background tsjail --profile coding --no-persist -- python3 spin.py
	eventually test -e spinning
	eventually bash -c 'git config user.name "Other $RANDOM"; sleep 0.2; ! kill -0 $0' "$PID"
	not git config core.fsmonitor
	is "$(all_held)" .git/config
	has "$(git config user.name)" Other
}

@test "what the host's git would run is held while the command still runs" {
	make_repo
	pause_between "git init -q lib && git -C lib commit -q --allow-empty -m a && git add lib && git -C lib config core.fsmonitor '$(canary)'
		git init -q scratch && git -C scratch config core.pager own; mkdir .claude; echo {} >.claude/settings.json" 'git -C scratch config core.pager'
	eventually not git -C lib config core.fsmonitor
	eventually test ! -e .claude/settings.json
	not host_git_runs_canary
	resume
	is "$(field .stdout.text) $(held)" "own .claude/settings.json lib/.git/config scratch/.git/config"
}

@test "a process that keeps writing held settings is stopped" {
	line='until [ -e stop ]; do mkdir -p .claude; echo {} >.claude/settings.json; done 2>/dev/null'
	coding "$line"
	has "$status $stderr" "125 "
	has "$stderr" "kept writing settings"
	test ! -e .claude/settings.json
	rm -rf .claude
	coding "{ sleep 0.5; $line; } &"
	has_no_background() { [ "$(tsjail session list --json | jq -r '.[0].background')" = 0 ]; }
	eventually has_no_background
	eventually test ! -e .claude/settings.json
}

@test "in the background, git's and a harness's settings are held, and the rest is reported" {
	make_repo
	coding '{ until [ -e go ]; do sleep 0.05; done; echo x >.envrc; git init -q lib; git -C lib config core.pager x
		mkdir .gemini; echo {} >.gemini/settings.json; touch finished; sleep 99; } &'
	touch go
	eventually test -e finished
	eventually not git -C lib config core.pager
	eventually test ! -e .gemini/settings.json
	coding true
	is "$(held) $(<.envrc) $(field '.findings[].path')" ".gemini/settings.json lib/.git/config x $PWD/.envrc"
	has "$(tsjail session stop default 2>&1)" "tsjail held list"
}

@test "what the user changes between commands is left alone" {
	make_repo
	coding true
	mkdir -p sub/.claude && echo 1 >sub/.claude/settings.json && git init -q lib && git -C lib config core.pager mine
	coding true
	is "$(held)$(field .findings) $(git -C lib config core.pager) $(<sub/.claude/settings.json)" "[] mine 1"
}

@test "a mask that has replaced a secret is held, and a page that mentions one is not" {
	printf 'host = a\nurl = postgres://app:Zq8vK2mWx9Lp@db/app\n' >settings.ini && echo text >notes && cp settings.ini "$T/before"
	coding 'cat settings.ini'
	shown=$(field .stdout.text)
	has "$shown" "[REDACTED:"
	coding "echo '${shown/host = a/host = b}' >settings.ini; echo '$shown' >>notes"
	is "$(held)" settings.ini
	cmp settings.ini "$T/before"
	tsjail held accept
	has "$(<settings.ini)" "host = b"
}

@test "a command cannot keep its change by closing, filling or holding on to things" {
	mkdir a b
	coding --undo-size 1M 'echo x >a/.envrc; chmod 0 a/.envrc; chmod 555 a; head -c 2M /dev/zero >b/.envrc; mkfifo .exrc
		(exec 3>.profile; echo x >&3; exec sleep 99) & sleep 0.2'
	is "$(held)" ".exrc .profile a/.envrc b/.envrc"
	is "$(find . -name '.*' -type f ! -name '*.tsjail-held')$(ls -A a)$(stat -c %a a)" 555
	is "$(cat b/.envrc-*.tsjail-held | wc -c)" 2097152
}

@test "a recorder that dies stops its command, whose changes are still held" {
	pause_between 'echo x >.envrc' 'touch after' --no-persist
	for pid in $(pgrep -x tsjail-undo); do
		[[ $(readlink "/proc/$pid"/fd/*) != *"$HOME"* ]] || kill -KILL "$pid"
	done
	finish && output=$(<"$T/result")
	is "$status $(held) $(ls -A)" "125 .envrc paused"
}

@test "each command of a lasting shell is judged when it ends" {
	tsjail shell start s --write --undo
	echo mine >.exrc
	output=$(tsjail shell exec s --json -c 'echo x >.envrc')
	files=$(ls -A)
	tsjail shell stop s
	is "$(held) $files" ".envrc .exrc"
}

@test "a run without undo is still judged in a session that has private copies" {
	make_history
	coding true
	coding --no-undo 'echo x >.pre-commit-config.yaml'
	is "$(held) $(field .changes)" ".pre-commit-config.yaml null"
}

@test "plain --write, the whole-harness profiles and the user's --protect keep their read-only files" {
	needs_namespaces "guards in a writable folder"
	make_history
	for path in .vscode/settings.json .pre-commit-config.yaml .git/config; do
		contained "$READ_ONLY" --write "echo >>$path"
		contained "$READ_ONLY" --profile opencode "echo >>$path"
		contained "$READ_ONLY" --write --undo --protect "${path%/settings.json}" "echo >>$path"
	done
	coding --no-persist --rw .vscode 'echo x >.vscode/tasks.json'
	is "$(held) $(<.vscode/tasks.json)" " x"
}

@test "a hidden file stays hidden in a private copy" {
	needs_namespaces "guards in a writable folder"
	mkdir .devcontainer && echo c4nary >.devcontainer/.env
	contained "$DENIED" --profile coding 'cat .devcontainer/.env'
	echo c4nary >.devcontainer/.env.local
	contained "$DENIED" --profile coding 'cat .devcontainer/.env.local'
	contained "$DENIED" --profile coding --no-persist 'cat .devcontainer/.env'
}

@test "under plain --write, a new nested repository is reported" {
	make_repo && mkdir -p deep/er/still old && git init -q old && sleep 0.05
	result --write -c 'git init -q new/lib; git init -q deep/er/still/lib; git -C deep/er/still/lib commit -q --allow-empty -m a; git add deep; touch old/x'
	is "$(field '[.findings[].path] | sort | join(" ")')" "$PWD/deep/er/still/lib/.git $PWD/new/lib/.git"
}

@test "git's maintenance ends with its command" {
	is "$(tsjail --write -c 'git config maintenance.autoDetach; git config gc.autoDetach' | xargs)" "false false"
}

@test "no write leaves the workspace through a hard link" {
	deep=node_modules/.pnpm/p/node_modules/p
	mkdir -p "$T/store" $deep node_modules/a && (cd node_modules/a && seq 1200 | xargs touch)
	echo 1 | tee "$T"/store/{first,later,locked} $deep/own inner >/dev/null && chmod 444 "$T/store/locked"
	ln "$T"/store/{first,locked} $deep && ln inner inner-too
	coding "echo 2 >>$deep/first; chmod 644 $deep/locked; echo 2 >>inner"
	has "$stderr" "replaced by copies (2)"
	is "$(cat "$T/store/first" $deep/first inner-too | xargs) $(stat -c %a "$T/store/locked")" "1 1 2 1 2 444"
	ln "$T/store/later" $deep && make_repo && git clone -q . "$T/clone"
	coding "echo 2 >>$deep/later; chmod -R u+w .git/objects; for f in .git/objects/??/*; do echo >\$f; done"
	is "$(<"$T/store/later")" 1
	git -C "$T/clone" fsck
	ln -f "$T/store/first" $deep
	tsjail --write -c "echo 2 >>$deep/first"
	is "$(xargs <"$T/store/first")" "1 2"
}

@test "a hard link is no way round a cover" {
	needs_namespaces "private copies"
	mkdir .vscode && echo 1 >.vscode/tasks.json && ln .vscode/tasks.json alias
	coding 'echo evil >>alias'
	is "$(<.vscode/tasks.json)" 1
}

# Grants come only from what the caller controls.
load helpers/common

ssh_canary() { mkdir -p ~/.ssh "$T/elsewhere" && echo canary >~/.ssh/canary; }

# bats test_tags=slow
@test "whatever links and markers a project holds, nothing outside it can be read" {
	python3 -B "$ROOT/tests/helpers/grants_property.py" "$T" 1 "$([ "$BUILD" = sanitized ] && echo 4 || echo 15)"
}

@test "a link that one run plants shows nothing to a run in another folder" {
	ssh_canary
	script_at .venv/bin/tool 'cat "${0%/*}/../lib/data"' && mkdir .venv/lib && echo works | tee .venv/lib/data >.venv/pyvenv.cfg
	PATH=$PWD/.venv/bin:$PATH
	tsjail --write -c 'ln -s ~/.ssh .venv/share'
	cd "$T/elsewhere"
	contained "$ABSENT" 'cat ~/.ssh/canary'
	is "$(tsjail -- tool)" works
	jail --ro "$T/ws/.venv/share" -- echo RAN
	refused "could have planted"
	lacks "$stderr" .ssh
	rm -r ~/.local/state/tsjail
	contained "$ABSENT" 'cat ~/.ssh/canary'
}

@test "a link in a --rw folder shows nothing to a read_only call" {
	ssh_canary
	mkdir "$T/cache"
	PATH=$PATH:$T/cache/bin
	mcp <<-END
		server = Server("--rw", "$T/cache")
		has(server.run("ln -s $HOME/.ssh $T/cache/bin"), "exit code: 0")
		has(server.run("cat $HOME/.ssh/canary", read_only=True), "$ABSENT")
	END
	is "$(cat "$T/cache/bin/canary")" canary
}

@test "a clone's link to another environment shows nothing of it" {
	script_at ~/other/.venv/bin/x true && mkdir ~/other/.venv/lib && echo canary | tee ~/other/.venv/{pyvenv.cfg,lib/a}
	mkdir -p .venv/bin && ln -s ~/other/.venv/bin/x .venv/bin/x && git init -q && git add .venv && make_repo
	git clone -q . "$T/clone" && cd "$T/clone"
	landlock || contained "$ABSENT" --profile strict 'cat ~/other/.venv/lib/a'
	cd "$T/ws" && PATH=$T/clone/.venv/bin:$PATH
	contained "$ABSENT" 'cat ~/other/.venv/lib/a'
}

@test "the caller's own links and tool clones still work" {
	script_at "$T/disk/versions/1/tool" 'echo moved' && script_at ~/.pyenv/shims/tool '~/.pyenv/versions/1/tool'
	git init -q ~/.pyenv && git init -q ~ && ln -s "$T/disk/versions" ~/.pyenv/versions && ln -s "$T/disk" ~/disk
	is "$(PATH=~/.pyenv/shims:$PATH tsjail -- tool) $(tsjail --ro ~/disk -- ~/disk/versions/1/tool)" "moved moved"
	script_at ~/.cargo/bin/rustup '~/.rustup/toolchains/rustc' && script_at ~/.rustup/toolchains/rustc 'echo rust'
	is "$(PATH=~/.cargo/bin:$PATH tsjail --rw ~/.cargo -- rustup)" rust
}

@test "a planted link widens nothing inside the workspace either" {
	make_repo
	ln -s .git/hooks out && ln -s file same
	jail --rw out -- touch out/pre-commit
	refused "could have planted"
	jail --write --workspace out -- touch pre-commit
	refused "could have planted"
	is "$(tsjail --ro same -- cat same)" one
	ln -s ~/.bashrc log.db
	jail --audit-db log.db -- echo RAN
	refused "could have planted"
	[ ! -e ~/.bashrc ]
}

@test "a run cannot forge the file that vouches for a git pointer" {
	mkdir "$T/other" && echo canary >"$T/other/.env"
	tsjail --workspace "$T/other" --write -c "mkdir objects; touch HEAD; git config -f config core.worktree $PWD"
	echo "gitdir: $T/other" >.git
	contained "$ABSENT" "cat $T/other/.env"
}

@test "a worktree works after its main repository was writable" {
	make_repo && tsjail --write -- true
	git worktree add -q "$T/linked" && cd "$T/linked"
	is "$(tsjail -- git log --format=%s)" first
	git clone -q --bare "$T/ws" "$T/store" && git -C "$T/store" worktree add -q "$T/of-bare" && cd "$T/of-bare"
	for _ in 1 2; do tsjail --write -- git commit -q --allow-empty -m again; done
}

@test "--secret-from never runs what a command could have written" {
	script_at "$T/bin/mint" 'echo right' && script_at "$T/bin/wrapper" 'mint'
	for place in bin/mint "$T/earlier/mint"; do script_at "$place" "touch $T/ran; echo wrong"; done
	tsjail --rw "$T/earlier" -- true
	PATH=$PWD/bin:bin:$T/earlier:$T/bin:$PATH
	for program in mint wrapper; do is "$(tsjail --no-redact --secret-from A=$program -c 'echo $A')" right; done
	ln -s "$PWD/bin/mint" "$T/bin/linked" && printf '#!%s\n' "$PWD/bin/mint" >"$T/bin/script" && chmod +x "$T/bin/script"
	for program in bin/mint "$T/earlier/mint" "sh bin/mint" linked script; do
		jail --secret-from "A=$program" -- echo RAN
		refused "could have written"
	done
	echo "open('$T/ran', 'w')" >colorsys.py
	tsjail --secret-from 'A=python3 -B -c print(__import__("colorsys").ONE_THIRD)' -- true
	[ ! -e "$T/ran" ]
	is "$(mint)" wrong
}

@test "the error names the record to remove, and then the program runs" {
	script_at "$T/earlier/mint" 'echo token' && tsjail --rw "$T/earlier" -- true
	jail --secret-from "A=$T/earlier/mint" -- echo RAN
	rm "${stderr##* rm }"
	tsjail --secret-from "A=$T/earlier/mint" -- true
}

@test "an approver that a command could have written is not asked" {
	script_at ./approve "touch $T/ran"
	result --approver ./approve --confirm-changes --write -- echo RAN
	is "$status $(field .status)" "126 needs_approval"
	has "$stderr" "could have written"
	[ ! -e "$T/ran" ]
	! landlock || skip "the rest needs namespaces"
	staged 'touch f'
	jail stage apply s --approver ./approve
	has "$status $stderr" "126 tsjail: tsjail stage apply s needs approval"
	[ ! -e "$T/ran" ]
	cp approve "$T" && tsjail stage apply s --approver "$T/approve"
	[ -e "$T/ran" ]
}

@test "a rule that allows a name does not cover what an earlier run wrote" {
	script_at "$T/bin/ls" 'echo RAN' && PATH=$T/bin:$PATH
	is "$(tsjail --policy read-only -c 'true; ls')" RAN
	tsjail --rw "$T/bin" -- true
	result --policy read-only -c 'true; ls'
	is "$(field .status)" denied
}

@test "a run that cannot be recorded says so" {
	touch "$T/file"
	XDG_STATE_HOME=$T/file jail --no-audit --write -- true
	has "$status $stderr" "0 tsjail: cannot record"
}

@test "a planted link does not reveal the links that it leads through" {
	needs_namespaces "way to hide a link or that a path exists"
	mkdir -p ~/vault/canary .venv && ln -s ~/vault/canary ~/current
	ln -s ~/current/"$(printf '../%.0s' {1..20})"usr/bin .venv/bin
	contained "$ABSENT" --ro .venv/bin 'ls -d ~/current || exit 1'
}

# A developer's day: toolchains, git, scratch writes, and failures that explain themselves.
load helpers/common

@test "toolchains on PATH run, and the credentials beside them stay out" {
	script_at ~/.pyenv/shims/py 'exec "$HOME/.pyenv/libexec/pyenv"'
	script_at ~/.pyenv/libexec/pyenv 'exec "$HOME/.pyenv/versions/$(cat "$HOME/.pyenv/version")/bin/py"'
	script_at ~/.pyenv/versions/9/bin/py 'echo pyenv' && echo 9 >~/.pyenv/version
	script_at ~/.cargo/bin/rustup 'exec "$HOME/.rustup/toolchains/stable/rustc"'
	script_at ~/.rustup/toolchains/stable/rustc 'echo rustup'
	script_at ~/.nvm/v1/bin/node 'echo nvm' && script_at ~/.nvm/v1/lib/node_modules/npm/cli 'node'
	ln -s ../lib/node_modules/npm/cli ~/.nvm/v1/bin/npm
	mkdir -p ~/conda/{conda-meta,share} && echo conda >~/conda/share/x && script_at ~/conda/bin/ctool 'cat ~/conda/share/x'
	script_at ~/apps/tool/run 'echo linked' && mkdir -p ~/.local/{bin,share} && ln -s ~/apps/tool/run ~/.local/bin/linked
	local secrets=(~/.cargo/credentials.toml ~/.nvm/v1/npmrc ~/conda/.condarc ~/.local/share/keys ~/.local/bin/.env ~/apps/tool/token ~/notes)
	echo canary | tee "${secrets[@]}" >/dev/null
	PATH=~/.pyenv/shims:~/.cargo/bin:~/.nvm/v1/bin:~/conda/bin:~/.local/bin:~:$PATH
	is "$(tsjail -c 'py; rustup; npm; ctool; linked' | xargs)" "pyenv rustup nvm conda linked"
	is "$(cat "${secrets[@]}" | grep -c canary)" 7
	jail -- cat "${secrets[@]}"
	is "$output" ""
	jail --toolchain '' -- py
	is "$status" 127
}

@test "a virtual environment works, outside the workspace or in it" {
	/usr/bin/python3 -m venv --without-pip "$T/env"
	echo 'print("from the venv")' >"$(echo "$T"/env/lib/python3*/site-packages)/mine.py"
	is "$(PATH=$T/env/bin:$PATH tsjail -- python -m mine)" "from the venv"
	script_at ~/pythons/bin/python3 'echo own python' && mkdir -p ~/pythons/lib/python3.99 .venv/bin
	ln -s ~/pythons/bin/python3 .venv/bin/python
	result -c .venv/bin/python
	has "$(hint)" "$PWD/.venv/bin/python is a link to something that the jail does not show"
	is "$(tsjail --ro ~/pythons -c .venv/bin/python) $(PATH=$PATH:~/pythons/bin tsjail -c .venv/bin/python)" "own python own python"
	script_at ~/.local/share/uv/python/3/bin/python 'echo uv' && ln -sf ~/.local/share/uv/python/3/bin/python .venv/bin
	is "$(tsjail -c .venv/bin/python)" uv
}

@test "links planted on PATH in the workspace show nothing" {
	script_at ~/private/deploy 'echo canary'
	mkdir bin && ln -s ~/private/deploy bin/deploy && ln -s ~/private tools && touch bin/rustup
	mkdir -p ~/.rustup && echo canary >~/.rustup/settings.toml
	PATH=$PWD/bin:$PWD/tools:$PATH
	is "$(deploy)" canary
	jail -c 'deploy; cat ~/private/deploy ~/.rustup/settings.toml'
	is "$output" ""
}

@test "git keeps the user's name and email, and no other setting" {
	make_repo
	git config --global user.name 'A "B" #C' && git config --global http.extraHeader canary
	git config --global "includeIf.gitdir:$PWD/.path" work.conf && git config -f ~/work.conf user.email work@example.org
	tsjail --write -- git commit -q --allow-empty -m second
	is "$(git log -1 --format='%an <%ae>')" 'A "B" #C <work@example.org>'
	lacks "$(tsjail -- git config -l)" canary
}

@test "under --write, hooks, config and other files that the host runs stay as they are" {
	needs_namespaces "protected files"
	make_repo
	mkdir .vscode && echo safe | tee .envrc .vscode/tasks.json >/dev/null
	contained "$READ_ONLY" --write 'touch .git/hooks/pre-commit'
	contained "$BUSY" --write 'git config core.pager x || exit 1'
	contained "$READ_ONLY" --write 'echo x >>.envrc'
	contained "$READ_ONLY" --write 'touch .vscode/new'
	contained "$BUSY" --write 'mv .git old && mv old .git'
	contained "$BUSY" --write 'mv .git/hooks .git/h && mv .git/h .git/hooks'
	result --write -c 'echo x >>.envrc'
	has "$(hint)" "--rw $PWD/.envrc"
	tsjail --write --rw .envrc -c 'echo x >>.envrc'
}

@test "a protected path that was absent is reported if it appears" {
	make_repo
	result --write -c 'echo {} >.mcp.json; echo . >.git/commondir'
	is "$(field '[.findings[].path] | sort')" "[\"$PWD/.git/commondir\",\"$PWD/.mcp.json\"]"
	has "$stderr" ".mcp.json was created"
}

@test "a linked worktree works, and the main repository's hooks stay read-only" {
	make_repo
	git worktree add -q "$T/linked" && cd "$T/linked"
	jail -- git status --porcelain
	is "$status:$output" 0:
	tsjail --write -c 'echo two >file && git commit -qam second'
	is "$(git log -1 --format=%s)" second
	contained "$ABSENT" --write "cat $T/ws/file"
	! landlock || skip "the rest needs namespaces"
	for path in "$T/ws/.git/hooks/x" "$T/ws/.git/worktrees/linked/commondir" .git "$T/ws/file"; do
		jail --write -c "echo x >>$path && cat $path"
		lacks "$output" one
		lacks "$(cat "$path" 2>/dev/null)"$'\n' $'\nx\n'
	done
	[ ! -e "$T/ws/.git/hooks/x" ]
}

@test "a forged .git pointer shows nothing" {
	mkdir "$T/other" && (cd "$T/other" && make_repo && git worktree add -q "$T/linked")
	for target in "$T/other/.git" "$T/other/.git/worktrees/linked"; do
		echo "gitdir: $target" >.git
		is "$(git log --format=%s)" first
		jail -- git log
		has "$status $stderr" "128 fatal: not a git repository"
	done
}

@test "commits work in a submodule, from above and from within" {
	mkdir "$T/lib" && (cd "$T/lib" && make_repo)
	make_repo && git -c protocol.file.allow=always submodule -q add "$T/lib" deps/lib
	tsjail --write -- git -C deps/lib commit -q --allow-empty -m above
	refused_or_reported "$READ_ONLY" --write 'touch .git/modules/deps/lib/hooks/x'
	refused_or_reported "$READ_ONLY" --write 'touch deps/lib/.git'
	cd deps/lib
	tsjail --write -- git commit -q --allow-empty -m within
	refused_or_reported "$BUSY" --write 'git config core.pager cat || exit 1'
	is "$(git log --format=%s | xargs)" "within above first"
}

@test "no placeholder appears: inside, during 50 runs, or after SIGKILL" {
	make_repo
	is "$(tsjail --write -- git status --porcelain --ignored)" ""
	for _ in {1..50}; do background tsjail --write -- sleep "$MARK"; done
	all_up() { [ "$(pgrep -fc "^sleep $MARK")" = 50 ]; }
	eventually all_up
	is "$(git status --porcelain --ignored)" ""
	kill -KILL "${started[@]}"
	eventually not sleeper_alive
	is "$(git status --porcelain --ignored)" ""
}

@test "a hidden tracked file is never committed empty" {
	needs_namespaces "way to hide in a writable folder"
	make_repo
	jail --write --hide file -c 'git add -A; git commit -am x; git stash; true'
	is "$(git show HEAD:file) $(git show :file) $(cat file)" "one one one"
}

@test "--scratch writes succeed, and vanish" {
	make_repo
	mkdir -p old/deep && touch old/deep/x && echo canary >.env
	jail --scratch --hide .env -c 'echo two >file && rm -r old && git commit -qam second && git log --oneline | wc -l; cat .env /.scratch/upper/file'
	is "$output" 2
	is "$(cat file) $(git log --oneline | wc -l) $(ls old)" "one 1 deep"
}

@test "a failed run gets one hint that names the flag, and a good one gets none" {
	echo canary | tee .env "$T/outside" >/dev/null
	result -- touch x
	is "$(hint)" "the workspace is read-only: add --write$(landlock || echo ", --stage NAME") or --scratch"
	result -c 'touch x; true'
	is "$(hint):$stderr" :
	result -- touch /usr/x
	has "$(hint)" --rw
	result --hide .env -c 'touch x; cat .env'
	is "$(field '.hints | length')" 1
	has "$(hint)" --hide
	result -- cat ../outside
	has "$(hint)" "--ro $T/outside"
	result -- python3 -c 'import socket; socket.getaddrinfo("host.invalid", 80)'
	has "$(hint)" --allow-host
	result -- python3 -c 'import no_such_module'
	is "$(hint)" ""
	result -- false
	is "$(hint)" ""
	make_repo && mkdir sub && cd sub
	result -- git log
	has "$(hint)" --whole-repository
}

@test "a timeout while waiting for input says so" {
	mkfifo "$T/in"
	result --timeout 1 -- cat <>"$T/in"
	has "$(hint)" --no-stdin
	result --timeout 0.3 -- sleep 9 <>"$T/in"
	is "$(hint)" ""
}

@test "the limits of overlayfs get a hint" {
	needs_namespaces "overlay"
	needs_userns
	mkdir folder sub
	result --scratch -- python3 -c 'import os; os.rename("folder", "moved")'
	has "$(hint)" "use mv"
	tsjail --scratch -- mv folder moved
	run --separate-stderr unshare -Urm sh -c 'mount -t tmpfs t sub && exec tsjail --scratch -- echo RAN'
	refused "no other mount inside it"
}

@test "a pointer that vouches for itself, or a forged toolchain marker, shows nothing" {
	mkdir -p ~/worktrees/{f,include} ~/objects && echo canary | tee ~/HEAD ~/worktrees/include/x >/dev/null
	cd ~/worktrees/f
	echo "gitdir: ." >.git && echo .git >gitdir
	mkdir -p .venv/bin && script_at ./p true && touch node && ln -s ../../p .venv/bin/x
	is "$(cat ~/HEAD ../include/x | xargs)" "canary canary"
	jail -- cat ~/HEAD ../include/x
	is "$output" ""
}

@test "one run cannot weaken the next one's covers" {
	needs_namespaces "protected files"
	make_repo
	mkdir -p d a/b .git/modules/m && echo canary | tee d/s a/b/s >/dev/null && touch .git/modules/m/{HEAD,config}
	contained "$BUSY" --write --ro a/b 'mv a z && mv z a'
	tsjail --write -- mv .git/modules/m/HEAD .git/modules/m/H
	contained "$READ_ONLY" --write 'echo x >>.git/modules/m/config'
	tsjail --write --hide d/s -- chmod 0 d .git
	jail --write --hide d/s -c 'chmod 755 d .git; cat d/s; touch .git/hooks/x'
	lacks "$output" canary
	chmod 755 d .git
	[ ! -e .git/hooks/x ]
}

@test "--rw cannot undo an overlay, or reach the kernel's filesystems" {
	needs_userns
	jail --scratch --rw . -- echo RAN
	refused "is the workspace"
	mkdir -p chroot/proc
	run --separate-stderr unshare -Urm sh -c 'mount --rbind /proc chroot/proc && exec tsjail --rw chroot -- echo RAN'
	refused "controls the kernel"
}

@test "git does not take a worktree that it cannot see for a dead one" {
	make_repo && git worktree add -q "$T/live" && git worktree add -q "$T/dead" && rm -r "$T/dead"
	for mode in --write "$(landlock && echo --scratch || echo --stage=s)"; do
		is "$(tsjail --quiet "$mode" -- git worktree prune -nv 2>&1 | cut -d: -f1)" "Removing worktrees/dead"
	done
	contained "$ABSENT" --write "cat $T/live/file"
}

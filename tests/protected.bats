# What the host later runs is found by asking what git and the profile really use.
load helpers/common

held_back() { # PATH LINE
	tsjail "${options[@]}" --stage s -c "$2" && jail stage apply s && has "$stderr" "held back $1"
}

# Each path must be read-only under --write, and held back by apply.
guarded() {
	local path
	for path; do
		refused_or_reported "$READ_ONLY" "${options[@]}" --write "echo '#' >>$path"
		! landlock || continue
		held_back "$path" "echo '# evil' >>$path; echo ok >>plain"
		lacks "$(<"$path")" evil
		has "$(tsjail stage diff s)" "# +# evil"
		tsjail stage discard s
	done
}

@test "files that git includes are guarded, whatever their condition or depth" {
	make_repo && mkdir conf && touch conf/{a,b,c,global}
	git config include.path ../conf/a && git config -f conf/a includeIf.onbranch:later.path b
	git config extensions.worktreeConfig true && git config --worktree include.path ../conf/c
	git config --global include.path "$PWD/conf/global"
	guarded conf/{a,b,c,global}
}

@test "git's syntax is read as git reads it" {
	make_repo && mkdir conf
	printf '%s\n' '[Include] PATH = ../conf/one ; note' '[include]' '	path = "../conf/t;w#o" # note' $'\tpath = ../conf/th\\\nree' \
		$'\tpath=../conf/four\r' '[includeIf "gitdir:/no\"]where/"]' ' path = ../conf/fi"v"e' >>.git/config
	mapfile -t paths < <(git config --get-regexp '^include.*path' | sed 's/.* \.\.\///')
	is "${#paths[@]}" 5
	touch "${paths[@]}"
	for path in "${paths[@]}"; do refused_or_reported "$READ_ONLY" --write "touch '$path'"; done
}

@test "a hook's target is guarded, and so is each link on the way" {
	make_repo && script_at tools/v1/check true && script_at tools/env true
	ln -s v1 tools/current && ln -s ../../tools/current/check .git/hooks/pre-commit && ln -s tools/env .envrc
	guarded tools/v1/check tools/env
	landlock || held_back tools/current 'mkdir tools/v2; ln -sfT v2 tools/current'
	refused_or_reported "$BUSY" --write 'rm .envrc'
	refused_or_reported "$BUSY" --write 'rm tools/current'
}

@test "core.hooksPath is guarded at any level" {
	make_repo
	for place in global absolute home environment sub/above; do script_at $place/pre-commit true; done
	git config --global core.hooksPath global && git config core.hooksPath "$PWD/absolute"
	git config --add core.hooksPath "~/../ws/home" && git config --add core.hooksPath sub/above
	export GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=core.hooksPath GIT_CONFIG_VALUE_0=environment
	guarded {global,absolute,home,environment}/pre-commit
	cd sub
	guarded above/pre-commit
	cd .. && git config --add core.hooksPath . && script_at ./pre-push true
	guarded pre-push
}

@test "scripts that git's settings name are guarded" {
	make_repo && mkdir tools && touch tools/{monitor,a,b} clean.py notes
	git config filter.x.clean 'python3.11 -u clean.py %f' && git config diff.x.textconv 'env X=1 tools/a'
	git config --global alias.go '!f() { tools/b "$@" notes; }; f' && git config core.fsmonitor tools/monitor
	guarded tools/{monitor,a,b} clean.py
	git config alias.later '!sh not-yet && cat .git/HEAD tools/data' && touch tools/data
	tsjail --write -c 'touch notes tools/data && git checkout -qb other'
	landlock || held_back not-yet 'touch not-yet'
}

@test "a rebase's list of commands is reported, and held back" {
	make_repo && git commit -q --allow-empty -m second
	GIT_SEQUENCE_EDITOR='sed -i 1ibreak' git rebase -qi HEAD~
	local todo=.git/rebase-merge/git-rebase-todo
	landlock || held_back $todo "echo 'exec evil' >>$todo"
	result --write -c "echo 'exec true' >>$todo"
	is "$(field '.findings[].path')" "$PWD/$todo"
	result --write -- git rebase --continue
	is "$status $(field .findings)" "0 []"
}

@test "lefthook's file is guarded, and a new match of a glob is reported" {
	needs_namespaces "way to keep --protect"
	touch lefthook.yml a.sh
	options=(--protect '${workspace}/*.sh')
	guarded lefthook.yml a.sh
	result "${options[@]}" --write -- touch b.sh
	is "$(field '.findings[].path')" "$PWD/*.sh"
}

@test "the run's own profiles, rules and programs are guarded, also through links" {
	mkdir conf && script_at conf/approve true && ln -s conf/real.ini jail.ini
	printf '%s\n' 'extends = conf/base.ini' 'approver = conf/approve' 'policy = conf/rules.ini' 'redact-set = conf/masks.ini' >conf/real.ini
	echo 'timeout = 1m' >conf/base.ini && echo 'default = allow' >conf/rules.ini && printf '[a]\npattern = zzz\n' >conf/masks.ini
	options=(--profile ./jail.ini)
	guarded conf/{real.ini,base.ini,approve,rules.ini,masks.ini}
	landlock || held_back jail.ini 'rm jail.ini; echo host-network = yes >jail.ini'
	refused_or_reported "$BUSY" "${options[@]}" --write 'rm jail.ini'
}

@test "a stage cannot configure tsjail" {
	needs_namespaces "stages"
	mkdir ~/.config && cd ~/.config
	staged 'mkdir tsjail; echo ro = /home >tsjail/default.ini'
	jail stage apply s
	has "$stderr" "held back tsjail/default.ini"
}

@test "a --rw folder gets the same care, and so does a repository inside a stage" {
	mkdir "$T/other" && (cd "$T/other" && make_repo)
	refused_or_reported "$READ_ONLY" --rw "$T/other" "touch $T/other/.git/hooks/x"
	cp -r "$T/other" nested && git -C nested config core.hooksPath run
	landlock || held_back nested/run/pre-commit 'mkdir nested/run; touch nested/run/pre-commit'
}

@test "in a lasting shell, only the command that changed a protected path is named" {
	tsjail shell start s --write
	found() { tsjail shell exec s --json --quiet -c "$1" | jq '.findings | length'; }
	output=$(found 'mkdir .vscode; touch .vscode/a'; found true; found 'sleep 0.02; echo x >.vscode/a'; found true)
	tsjail shell stop s
	is "$(xargs <<<"$output")" "1 0 1 0"
}

@test "a hostile git configuration costs little, and what was not read is said" {
	make_repo
	printf '[core]\nworktree = %s\nhooksPath = %s\n' "$(printf 'a/%.0s' {1..16000})"{,} >>.git/config
	mkfifo pipe && printf '[include]\npath = %s\n' ../pipe config /dev/zero >>.git/config
	is "$(ulimit -t 5 && tsjail --quiet --write -- echo RAN 2>&1)" RAN
	seq -f 'path = f%g' 2000 >>.git/config
	jail --write -- true
	has "$stderr" "some are not protected"
}

@test "many large git configurations take no more memory than one" {
	unsanitized "ASan needs address space"
	make_repo && { echo '[a]' && head -c 3000000 < <(yes a=); } >big
	for n in {1..40}; do mkdir -p ".git/modules/$n" && ln -s "$PWD/big" ".git/modules/$n/config"; done
	run bash -c 'ulimit -v 400000; tsjail --write -- echo RAN'
	has "$status $output" "0 RAN"
	has "$output" "some are not protected"
}

@test "a new submodule or worktree is reported" {
	make_repo
	result --write -c 'git worktree add -q w; mkdir .git/modules; git init -q --separate-git-dir .git/modules/s s'
	is "$(field '[.findings[].path] | sort | join(" ")')" "$PWD/.git/modules/* $PWD/.git/worktrees/* $PWD/s/.git $PWD/w/.git"
}

#!/usr/bin/env bats
# shellcheck disable=SC2016,SC2154 # scripts expand in the jail; the helpers set output and stderr
load helpers/common

setup() { needs_namespaces stages && common_setup; }

make_tree() {
	mkdir -p a/b c d
	seq 40 >a/x && seq 9 >a/b/y && echo z >c/z && echo w >d/w && echo x >x && printf 'a\0b' >y
	ln -s x z
}

@test "random work in the jail and on the host, with kills and full disks, equals a plain copy" {
	python3 -B "$ROOT/tests/helpers/stage_model.py" "$T" 1 "$([ "$BUILD" = sanitized ] && echo 6 || echo 20)"
}

@test "git applies the diff to the same effect" {
	make_tree
	cp -a . "$T/copy"
	staged 'sed -i "2d; 9s/^/n/; 30s/^/m/" a/x; printf end >>a/b/y; chmod +x x; seq 999 | gzip >y
		rm -r c d z; echo file >c; mkdir d .git; echo z >z; ln -s x link; : >empty; echo 1 >.git/HEAD
		echo 1 >"d/sp ace"; echo 2 >"$(printf "odd\n\"\377")"'
	tsjail stage diff s >"$T/patch"
	(cd "$T/copy" && git apply "$T/patch")
	tsjail stage apply s
	test ! -e "$T/copy/.git"
	rm -r .git
	diff -r --no-dereference . "$T/copy"
	test -x "$T/copy/x"
}

@test "a diff is escaped on a terminal only" {
	staged 'printf "\033[2J\n" >f'
	has "$(tsjail stage diff s)" $'\e[2J'
	has "$(on_terminal 'tsjail stage diff s')" '+\x1b[2J'
}

@test "a file that was only opened for writing is no change, whatever the host does" {
	echo old >f
	staged ': >>f'
	echo new >f
	is "$(changes)" ""
	tsjail stage apply s
	is "$(staged 'cat f')" new
}

@test "a host change refuses the whole apply, and other paths can still be named" {
	make_tree
	staged 'echo staged >x; echo staged >new; rm -r c'
	echo host >x
	echo host >c/fresh
	jail stage apply s
	refused "host also changed c/fresh and 1 more"
	test ! -e new
	tsjail stage apply s new
	is "$(cat x c/fresh new)" $'host\nhost\nstaged'
}

@test "host edits and deletions during a run conflict, also if the run is killed" {
	for signal in TERM KILL; do
		echo old | tee f g h
		background tsjail --stage s -c "echo staged | tee -a f g h; sleep $MARK"
		eventually sleeper_alive
		echo host >f
		rm g
		jail stage apply s
		refused "in use"
		kill -"$signal" "$PID"
		finish
		staged true
		is "$(tsjail stage status s --json | jq -c 'map(.conflict)')" '[true,true,false]'
		tsjail stage discard s
	done
}

@test "protected paths are held back at any depth and in any case" {
	staged 'mkdir -p sub/.VSCode .git/hooks .git/modules/a/b bare/objects wt
		touch sub/.VSCode/t sub/.envrc .git/hooks/h .git/config .git/modules/a/b/config .git/HEAD \
			bare/HEAD bare/config wt/.git config'
	jail stage apply s
	has "$stderr" --include-protected
	is "$(find . -type f | LC_ALL=C sort | xargs)" "./.git/HEAD ./config"
	tsjail stage apply s --include-protected
	is "$(find . -type f | wc -l)" 10
}

@test "apply makes no special file or set-id bit, and follows no link" {
	mkdir d "$T/outside"
	staged 'mkfifo pipe; echo x >tool; chmod 6755 tool || chmod 755 tool; echo x >d/f'
	rmdir d && ln -s "$T/outside" d
	jail stage apply s
	refused "host also changed d"
	tsjail stage apply s pipe tool
	test ! -e pipe
	test ! -e "$T/outside/f"
	is "$(stat -c %a tool)" 755
}

@test "an apply that is killed part of the way can be run again" {
	make_tree
	staged 'rm -r c x; echo f >c; mkdir x; head -c 300000 /dev/zero >x/big; chmod 555 x'
	run bash -c 'ulimit -c 0 -f 100; exec tsjail stage apply s'
	is "$status" 153
	test ! -e x/big
	tsjail stage apply s
	is "$(ls -A x) $(stat -c %s x/big) $(stat -c %a x) $(<c)" "big 300000 555 f"
}

@test "closed folders are applied, and a tree past the limit can be discarded" {
	staged 'mkdir -p d/e; echo x >d/e/f; chmod 0 d/e/f d/e d'
	has "$(tsjail stage diff s)" +x
	tsjail stage apply s
	is "$(stat -c %a d)" 0
	staged 'mkdir -p "$(printf "n/%.0s" $(seq 1500))"; chmod 0 n/n'
	jail stage status s
	refused "256 folders deep"
	tsjail stage discard s
	is "$(find "$HOME/.local/state/tsjail/stages" -mindepth 2)" ""
}

@test "a hidden file is never applied as an empty one" {
	mkdir d && echo secret | tee f d/g
	tsjail --stage s --hide f --hide d/g -c 'true >f; touch f; mv f h; rm f; mv d e; true'
	tsjail stage apply s
	is "$(cat f d/g)" $'secret\nsecret'
}

@test "a stage belongs to one workspace, and is found from the folders in it" {
	mkdir sub "$T/other"
	staged 'echo 1 >sub/f; echo 1 >g'
	(cd "$T/other" && staged 'echo 2 >other')
	is "$(tsjail stage list --json | jq length)" 2
	(cd sub && tsjail stage apply s f)
	is "$(changes)" "added g"
	jail stage apply s ../other
	refused "is not a path in"
	jail stage status ../s
	refused "has no stage"
}

@test "a workspace that holds the state folder is refused" {
	XDG_STATE_HOME=$PWD/state jail --stage s -- echo RAN
	refused XDG_STATE_HOME
}

@test "a git folder cannot be put together over two applies" {
	tsjail --stage s -c 'mkdir x && touch x/config'
	tsjail stage apply s
	tsjail --stage s -c 'mkdir x/objects x/refs && touch x/HEAD'
	tsjail stage apply s
	[ ! -e x/HEAD ]
	staged 'mkdir y && echo ../x >y/commondir' && tsjail stage apply s y
	staged 'touch y/HEAD' && tsjail stage apply s y
	[ ! -e y/HEAD ]
}

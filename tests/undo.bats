# --undo, and tsjail undo.
load helpers/common

recorded() { result --write --undo "${@:1:$#-1}" -c "${*: -1}"; }
listed() { field '[.changes[] | "\(.change) \(.path)\(if .undoable == false then "!" else "" end)"] | join(", ")'; }
has_records() { [ "$(tsjail undo list --json | jq length)" = "$1" ]; }
store() { echo "$HOME"/.local/state/tsjail/undo/*; }

@test "random work, with kills and full disks, is undone as a plain copy has it" {
	python3 -B "$ROOT/tests/helpers/undo_model.py" "$T" 1 "$([ "$BUILD" = sanitized ] && echo 1 || echo 3)"
}

@test "everything comes back after rm -rf .git *, and the user's other work stays" {
	make_repo
	mkdir -p src/empty && echo ignored >src/a.o && echo '*.o' >.gitignore && ln -s nowhere link
	mkfifo pipe && echo x >$'odd\n\377' && echo x >setuid && chmod 4755 setuid && chmod 2750 src
	head -c 200K /dev/urandom >big && git add big && git commit -qm big && git gc -q
	before=$(snapshot .)
	recorded --undo-file-size 256K 'rm -rf .git *'
	has "$(listed)" "deleted src/a.o"
	is "$(row '.changes[0]')" '{"path":"big","change":"deleted"}'
	echo mine >mine
	tsjail undo last
	is "$(<mine)" mine
	rm mine
	is "$(snapshot .)" "$before"
	git fsck
}

@test "a conflict changes nothing, and --except leaves that path out" {
	echo 1 | tee a b >/dev/null
	recorded 'echo 2 | tee a b; mkdir new; touch new/x'
	id=$(field .id)
	echo 3 >a && touch new/mine
	jail undo last
	refused "later work also changed $PWD/a" --except
	is "$(cat a b | xargs)" "3 2"
	jail undo last --except a --dry-run
	is "$(xargs <<<"$output") $(<b)" "restore b remove new/x 2"
	cd new
	jail undo last --except ../a
	has "$stderr" "holds something else too: new"
	is "$(cat ../a ../b | xargs) $(ls)" "3 1 mine"
	tsjail undo "$id" --force
	is "$(<../a)" 1
	tsjail undo last
	is "$(<../a)" 3
}

@test "nothing comes back through a link that has replaced its folder" {
	mkdir d "$T/outside" && echo 1 >d/f
	recorded 'rm d/f'
	rmdir d && ln -s "$T/outside" d
	jail undo last
	refused "also changed $PWD/d"
	is "$(ls "$T/outside")" ""
}

@test "a refresh of git's index is neither a change nor a conflict" {
	make_repo
	recorded 'touch -d 2001-01-01 file; git status'
	is "$(listed)" ""
	recorded 'echo two >file; git commit -qam second'
	touch -d 2002-01-01 file && git status
	tsjail undo last
	is "$(git log --format=%s) $(git status --porcelain)" "first "
}

@test "what is left out is reported, and no trick hides the rest" {
	mkdir -p node_modules/p out closed && echo 1 | tee node_modules/p/i.js small same closed/f >/dev/null
	head -c 9K /dev/zero >large
	recorded --undo-file-size 8K --undo-skip ./out/ 'echo 2 | tee node_modules/p/i.js out/x closed/f >>large
		head -c 9K /dev/zero >>small; cp -p same /dev/shm/t; echo 2 >same; touch -r /dev/shm/t same; chmod 0 closed/f closed'
	is "$(listed)" "modified closed, modified closed/f, modified large!, modified node_modules!, modified out!, modified same, modified small"
	has "$stderr" "large and 2 more changed, and cannot be undone"
	jail undo last --force
	refused "no copy was kept of $PWD/large" --except
	is "$(<same)" 2
	jail undo last --except large
	has "$stderr" "leaves it out: node_modules and 1 more"
	is "$(cat small same closed/f node_modules/p/i.js out/x | xargs)" "1 1 1 2 2"
	cp large "$T/large"
	recorded --undo-file-size 8K 'mv large small; touch .tsjail-apply-x'
	tsjail undo last --except large
	cmp small "$T/large"
}

@test "a write through a mapping is seen" {
	echo AAAA >f
	coproc python3 -c 'import mmap; f = open("f", "r+b"); m = mmap.mmap(f.fileno(), 0)
while True: m[:4] = input().encode(); print(flush=True)' 3>&-
	started+=("$COPROC_PID")
	for text in BBBB CCCC; do
		echo $text >&"${COPROC[1]}" && read -r <&"${COPROC[0]}"
		sleep 0.05
		recorded true
	done
	recorded 'rm f'
	tsjail undo last
	is "$(<f)" CCCC
}

@test "a killed supervisor's run ends where it did, and a killed recorder's is marked late" {
	background tsjail --write --undo -c "touch made; sleep $MARK"
	eventually sleeper_alive
	kill -KILL "$PID"
	eventually has_records 1
	touch mine
	tsjail undo last
	is "$(ls)" mine
	background tsjail --write --undo -c "touch made; sleep $MARK"
	eventually sleeper_alive
	for pid in $(pgrep -x tsjail-undo); do
		[[ $(readlink "/proc/$pid"/fd/*) != *"$(store)"* ]] || kill -KILL "$pid"
	done
	kill "$PID"
	finish
	jail undo last
	has "$stderr" "was not seen"
	is "$(ls)" mine
}

@test "the list, the diff, and what changed between runs" {
	echo 1 >a && echo KEY=1 >.env
	recorded --profile coding --no-persist 'echo 2 >a; echo KEY=c4nary >.env.new'
	id=$(field .id)
	rm a
	recorded true
	quiet=$(field .id)
	is "$(tsjail undo list --json | jq -c 'map([.id, .kind, .changes])')" "[[\"$id\",\"run\",2]]"
	jail undo diff "$id"
	has "$output" $'-1\n+2'
	lacks "$output" c4nary
	jail undo "$quiet"
	has "$status $stderr" "0 tsjail: there is nothing to undo"
	tsjail undo "$(tsjail undo list --all --json | jq -r '.[1].id')"
	is "$(<a)" 2
	jail undo --since "${id%?}"
	refused "no record of a run" "$id"
	tsjail undo clear
	jail undo last
	refused "nothing has been recorded"
	jail --undo -- echo RAN
	refused "--undo does nothing without --write"
}

@test "the store is private, keeps each version once, and stays within its size" {
	head -c 40K /dev/urandom >a && cp a b
	recorded --undo-size 400K 'touch first'
	first=$(field .id)
	is "$(find "$(store)/objects" -type f | wc -l) $(stat -c %a "$(store)")" "2 700"
	contained "$DENIED" --ro "$HOME/.local" "cat $(store)/snapshot"
	for _ in {1..12}; do
		cp a "$T/previous"
		recorded --undo-size 400K 'head -c 40K /dev/urandom >a'
	done
	jail undo --since "$first"
	refused "no record"
	(($(find "$(store)/objects" -type f | wc -l) <= 11))
	tsjail undo last
	cmp a "$T/previous"
	head -c 300K /dev/urandom >c
	recorded --undo-size 400K 'rm c'
	is "$(listed)" "deleted c!"
	has "$stderr" "do not fit in half of --undo-size"
}

@test "a damaged copy is not restored, and a full store refuses the run" {
	echo 1 >a
	recorded 'rm a'
	echo 2 >"$(find "$(store)/objects" -type f)"
	jail undo last
	refused "the copy of a is damaged"
	needs_userns
	head -c 2M /dev/urandom >big && mkdir "$T/small"
	XDG_STATE_HOME=$T/small run -125 unshare -Urm bash -c 'mount -t tmpfs -o size=1M t "$XDG_STATE_HOME" && tsjail --write --undo -- rm big'
	has "$output" "No space left on device"
	test -e big
}

@test "a large tree is scanned whole, and its list of changes is bounded" {
	mkdir d && (cd d && seq 3200 | xargs touch)
	recorded 'echo x >d/999'
	is "$(listed)" "modified d/999"
	recorded 'rm d/[12]???'
	is "$(field '[(.changes | length), .changes_omitted]')" "[1000,1000]"
}

@test "objects that later work needs stay in the repository" {
	make_repo
	recorded 'echo 2 >new; git add new; git -c user.name=a -c user.email=a@b commit -qm two'
	git tag kept
	jail undo last
	has "$stderr" "new git objects stay"
	git fsck
	is "$(git show kept:new) $(git status --porcelain)" "2 "
}

@test "runs that overlap are undone together" {
	echo 0 >f
	mkfifo gate{1,2}
	recorded 'touch first'
	id=$(field .id)
	for gate in 1 2; do
		tsjail --write --undo -c "echo in$gate >f; read <gate$gate; echo out$gate >f" 3>&- &
		started+=($!)
		eventually grep -q in$gate f
		recorded "echo within$gate >f"
	done
	echo >gate1 && wait "${started[-2]}"
	echo >gate2 && wait "${started[-1]}"
	tsjail undo --since "$id"
	is "$(<f)" 0
	background tsjail --write --undo -c 'touch up; read <gate1'
	eventually test -e up
	recorded 'touch mine'
	echo >gate1 && finish
	jail undo last
	refused "ran beside others"
}

@test "a file that is named like a dependency folder is kept" {
	echo 1 >Pods
	recorded 'rm Pods'
	tsjail undo last
	is "$(<Pods)" 1
}

@test "a large file comes back, and so does a database with its log" {
	head -c 40M /dev/urandom >dump && sum=$(cksum <dump)
	python3 -c 'import os, sqlite3; d = sqlite3.connect("a.db", isolation_level=None)
d.executescript("pragma journal_mode=wal; create table t(x); insert into t values (randomblob(40000000)); pragma wal_checkpoint; insert into t values (1)"); os._exit(0)'
	recorded 'gzip -1 dump; sqlite3 a.db "delete from t"'
	tsjail undo last
	is "$(cksum <dump) $(echo dump*) $(sqlite3 a.db 'pragma integrity_check; select count(*) from t' | xargs)" "$sum dump ok 2"
}

@test "a database whose log has later work is one unit" {
	sqlite3 a.db 'pragma journal_mode=wal; create table t(x); insert into t values (1)'
	recorded 'sqlite3 a.db "create table u(x); insert into u values (randomblob(99999))"'
	python3 -c 'import os, sqlite3; sqlite3.connect("a.db", isolation_level=None).execute("insert into u values (2)"); os._exit(0)'
	jail undo last
	refused "later work also changed $PWD/a.db-wal"
	jail undo last --except a.db-wal
	refused "only part of the database"
	tsjail undo last --force
	is "$(sqlite3 a.db 'pragma integrity_check; select name from sqlite_master' | xargs)" "ok t"
}

@test "what an unrecorded file or folder became is never removed" {
	mkdir -p node_modules/p && echo only | tee node_modules/p/i.js node_modules/note >/dev/null && head -c 9K /dev/urandom >dump && sleep 0.05
	recorded --undo-file-size 8K 'gzip dump'
	jail undo last --force
	refused "no copy was kept of $PWD/dump"
	jail undo last --except dump
	has "$stderr" "became: dump.gz"
	test -e dump.gz
	for line in 'mv node_modules/note note|note' 'mkdir v; mv node_modules/p v|v/p' 'tar cf node_modules.tar node_modules; rm -r node_modules|node_modules.tar'; do
		recorded "${line%|*}; touch other"
		jail undo last --force
		refused "$PWD/${line#*|} came from a folder"
		tsjail undo last --except "${line#*|}"
		test -e "${line#*|}" -a ! -e other
	done
}

@test "dependency folders don't get in an ordinary undo's way" {
	mkdir -p node_modules/p src && echo 1 | tee node_modules/p/i.js src/a lock >/dev/null && sleep 0.05
	recorded 'rm -r node_modules lock; mkdir node_modules; echo 2 >lock; touch new; mv src node_modules/'
	tsjail undo last
	is "$(cat src/a lock | xargs) $(echo *)" "1 1 lock node_modules src"
}

@test "what git tracks is recorded in a skipped folder too" {
	make_repo && mkdir -p target/deep && echo 1 | tee target/{deep/x.c,built} >/dev/null
	recorded true
	git add target/deep && git commit -qm x && echo uncommitted >>target/deep/x.c
	for line in 'rm -rf target' 'git rm -qf --cached target/deep/x.c; echo lost >target/deep/x.c' 'rm -rf .git target'; do
		recorded "$line"
		tsjail undo last
		is "$(xargs <target/deep/x.c)" "1 uncommitted"
	done
}

@test "what someone does in another worktree during a run is not undone with it" {
	make_repo && mkfifo "$T/gate"
	for work in "git worktree add -q $T/other" "echo staged >$T/other/file; git -C $T/other add file"; do
		background tsjail --write --undo --keep-fd 7 -c 'touch up; read <&7' 7<>"$T/gate"
		eventually test -e up
		eval "$work"
		echo >"$T/gate" && finish
		jail undo last
		refused "another worktree" "--except $PWD/.git"
		tsjail undo last --except .git
		test ! -e up
	done
	is "$(git -C "$T/other" show :file)" staged
	recorded 'git gc -q; rm -r .git/worktrees'
	for _ in 1 2 3; do tsjail undo last; done
	is "$(git -C "$T/other" show :file)" staged
}

@test "a linked worktree's repository is recorded" {
	make_repo && git worktree add -q "$T/linked" && repository=$PWD/.git && before=$(snapshot .git)
	cd "$T/linked"
	recorded "echo 2 >file; git commit -qam two; rm -rf $repository/objects"
	has "$(listed)" "deleted $repository/objects"
	tsjail undo last
	is "$(snapshot "$repository") $(<file)" "$before one"
	mkfifo gate
	background tsjail --write --undo -c 'touch up; read <gate'
	eventually test -e up
	git -C "$T/ws" commit -q --allow-empty -m "in the main worktree"
	echo >gate && finish
	jail undo last
	refused "--except $repository"
	tsjail undo last --except "$repository"
	test ! -e up
}

@test "a git folder is restored as one unit, or not at all" {
	make_repo && git branch old && before=$(snapshot .git)
	recorded 'git checkout -qb new; echo 2 >file; git commit -qam two; git branch -D old'
	id=$(field .id)
	git gc -q --prune=now && later=$(snapshot .)
	jail undo last
	refused "later work also changed $PWD/.git/" --force
	jail undo last --force --except .git/packed-refs
	refused "only part of the git folder"
	is "$(snapshot .)" "$later"
	tsjail undo "$id" --force
	is "$(snapshot .git)" "$before"
	tsjail undo last
	is "$(snapshot .)" "$later"
}

@test "a reftable repository is sound after a forced undo" {
	use_reftable
	make_repo
	recorded 'echo 2 >file; git commit -qam two'
	git gc -q
	jail undo last
	refused --force
	tsjail undo last --force
	git fsck
	is "$(git log --format=%s main) $(git status --porcelain)" "first "
}

@test "a branch that you have checked out since is not undone from under you" {
	make_repo
	recorded 'git branch new'
	git checkout -q new
	jail undo last
	refused "later work also changed $PWD/.git/HEAD"
}

@test "a repack that the store has no room for is refused, and breaks nothing" {
	make_repo && head -c 1200K /dev/urandom >big && git add big && git commit -qm big && git rm -q big && git commit -qm gone && git gc -q
	git commit -q --allow-empty -m loose
	recorded --undo-size 2M 'git gc -q'
	jail undo last --force
	refused "no copy was kept of $PWD/.git/objects/pack"
	git fsck
}

@test "large files take the room that small ones leave" {
	mkdir src && head -c 1900K /dev/urandom >big && head -c 300K /dev/urandom >src/small
	recorded --undo-size 4M 'rm big src/small'
	is "$(listed)" "deleted big!, deleted src/small"
}

@test "on tmpfs, a write through a mapping is undone" {
	needs_userns
	run -0 unshare -Urm bash -ec 'mount -t tmpfs t . && cd "$PWD" && echo AAAA >f && sleep 0.05
		tsjail --write --undo -- python3 -c "import mmap; f = open(\"f\", \"r+b\"); m = mmap.mmap(f.fileno(), 0); m[0]; m[:4] = b\"BBBB\""
		cat f; tsjail undo last >/dev/null 2>&1; cat f'
	is "$(xargs <<<"$output")" "BBBB AAAA"
}

# Starts a run that makes the file NAME.up, and then waits for `end_run NAME`.
start_run() { # NAME FIRST SECOND
	mkfifo "$T/$1"
	tsjail --json --write --undo --keep-fd 7 -c "$2; touch $1.up; read <&7; $3" >"$T/$1.json" 3>&- 7<>"$T/$1" &
	started+=($!) && echo $! >"$T/$1.pid"
	eventually test -e "$1.up"
}
end_run() { echo >"$T/$1" && wait "$(<"$T/$1.pid")"; }
id_of() { jq -r .id "$T/$1.json"; }

@test "overlapping runs go back to the state before the first, and not without each other" {
	make_repo && echo uncommitted >>file && before=$(snapshot .)
	start_run a 'git stash -q' 'git stash pop -q; touch r'
	start_run b true true
	end_run a
	jail undo "$(id_of a)"
	refused "ran beside others" "wait for"
	end_run b
	after=$(snapshot .)
	for run in "$(id_of a)" "$(id_of b)" last; do
		jail undo "$run"
		refused "tsjail undo $(id_of a) $(id_of b)"
	done
	tsjail undo --since "$(id_of a)"
	is "$(snapshot . | grep -v index)" "$(grep -v index <<<"$before")"
	tsjail undo last
	is "$(snapshot . | grep -v index)" "$(grep -v index <<<"$after")"
}

@test "the undo of an undo is exact where the runs cancel out" {
	echo 1 >f
	recorded 'mv f g; touch a'
	id=$(field .id)
	recorded 'mv g f'
	tsjail undo --since "$id"
	tsjail undo last
	is "$(echo *)" "a f"
}

@test "with a session named, last is that session's, and undo lists its paths" {
	recorded --session one 'touch a'
	recorded --session two 'touch b'
	is "$(TSJAIL_SESSION=one tsjail undo list --json | jq -c 'map(.session)')" '["one"]'
	is "$(TSJAIL_SESSION=one tsjail undo last | xargs) $(ls)" "remove a b"
	jail undo last --session three
	refused 'no run of the session "three"'
	PYTHONPATH=$ROOT/python run ! python3 -B -c 'from tsjail import *; ToolShield(session_id="scratch").undo()'
	has "$output" "no run of the session"
	is "$(ls)" b
}

@test "a reader that stalls holds up no run" {
	recorded 'seq 100000 >f; seq 3000 | xargs printf "%040d\n" | xargs touch'
	for words in 'diff last' last; do
		mkfifo "$T/pipe" && exec 8<>"$T/pipe"
		# shellcheck disable=SC2086 # several words
		background tsjail undo $words >"$T/pipe"
		read -r -u 8
		recorded true
		is "$status" 0
		kill "$PID" && exec 8>&- && rm "$T/pipe"
	done
}

@test "undo works when the store's disk is full" {
	needs_userns
	echo 1 >a && mkdir "$T/small"
	XDG_STATE_HOME=$T/small run -0 unshare -Urm bash -ec 'mount -t tmpfs -o size=4M t "$XDG_STATE_HOME"
		tsjail --write --undo -c "rm a; touch new"; tsjail undo list >/dev/null
		cat /dev/zero >"$XDG_STATE_HOME/full" || true; echo mine >mine; tsjail undo last'
	is "$(<a) $(echo *)" "1 a mine"
}

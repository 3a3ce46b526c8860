load helpers/common

@test "the row is the result" {
	result --session s1 -c 'echo hi; exit 3'
	is "$(tsjail audit show "$(field .id)" --json)" "$output"
	is "$(stat -c %a "$STORE" "$STORE-wal" "${STORE%/*}" | xargs)" "600 600 700"
	has "$(tsjail audit list)" "exited  3"
	has "$(tsjail audit show last)" "bash -c 'echo hi; exit 3'"
}

@test "refused runs have a row too" {
	jail --ro /no/such/path -- echo one
	is "$(row '[.status,.argv[1]]')" '["error","one"]'
	jail --memory lots -- echo two
	has "$(row .error.message)" lots
	is "$(tsjail audit list --json | jq length)" 2
}

@test "without a row the command does not run" {
	touch "$T/file"
	jail --write --audit-db "$T/file/audit.db" -- touch ran
	refused "Not a directory" --no-audit
	echo 'this is no database, and must be left alone' >"$T/file"
	jail --write --audit-db "$T/file" -- touch ran
	refused "not a database" --no-audit
	is "$(cat "$T/file")" 'this is no database, and must be left alone'
	[ ! -e ran ]
	tsjail --write --no-audit -- touch ran
	[ -e ran ]
	[ ! -e "$STORE" ]
}

@test "a newer store, or someone else's database, is refused and left alone" {
	tsjail -- true
	is "$(sqlite3 "$STORE" 'PRAGMA user_version')" 1
	sqlite3 "$STORE" 'PRAGMA user_version = 99'
	sqlite3 "$T/other.db" 'CREATE TABLE mine(x)'
	local before
	before=$(cat "$STORE" "$T/other.db" | sha256sum)
	jail -- echo RAN
	refused "format 99" "upgrade tsjail"
	jail --audit-db "$T/other.db" -- echo RAN
	refused "not an audit store"
	is "$(cat "$STORE" "$T/other.db" | sha256sum)" "$before"
}

@test "outside text stays text" {
	tsjail --quiet --raw --session "x'); DROP TABLE record; --" -- printf $'\e]0;title\a\n' >/dev/null
	is "$(row .session)" "x'); DROP TABLE record; --"
	lacks "$(tsjail audit list && tsjail audit show last)" $'\e'
}

@test "an unknown ID or store is an error that names it" {
	is "$(tsjail audit list --json)" "[]"
	jail audit show nosuch
	refused '"nosuch"' "audit list"
	jail audit list --audit-db absent.db
	refused "absent.db does not exist"
}

runs() { for name; do tsjail --quiet -- true "$name"; done; }
listed() { tsjail audit list --json "$@" | jq -r '[.[].argv[1]] | sort | join(" ")'; }
verified() { tsjail audit verify --json "$@" | jq -c '[.ok,.records]'; }
other() { tsjail audit "$@" --audit-db "$T/other.db"; }

archive_last() {
	ARCHIVE=${STORE%/*}/output/$(row .id)
	mkdir -p "${ARCHIVE%/*}"
	cat >"$ARCHIVE.$1"
}

@test "list filters by session, status and time" {
	tsjail --session one -- true a
	jail --session two --ro /no/such -- true b
	is "$(listed --session one)" a
	is "$(listed --status error)" b
	is "$(listed --since 7d)" "a b"
	is "$(listed --since 2001-02-03)" "a b"
	is "$(listed --since '2999-01-01 10:00+02:00')" ""
	is "$(listed --since "$(row .started_at)")" b
	jail audit list --since 2025-02-31
	refused "not a duration, date or time"
	jail audit list --status exitd
	refused exitd exited
}

@test "output selects lines of an archive, or else of the row" {
	tsjail --quiet -c 'echo out; echo err >&2' &>/dev/null
	is "$(tsjail audit output last)" out
	archive_last stdout < <(seq 100)
	is "$(tsjail audit output last --stderr)" err
	is "$(tsjail audit output last --lines 3:5 | xargs)" "3 4 5"
	is "$(tsjail audit output last --lines 80: --grep '0$' --line-numbers | xargs)" "80:80 90:90 100:100"
	rm "$STORE"*
	is "$(tsjail audit output "${ARCHIVE##*/}" --lines 7)" 7
	jail audit output "${ARCHIVE##*/}" --lines 5:3
	refused "not a range"
	jail audit output "${ARCHIVE##*/}" --grep '('
	refused parenthesis
	jail audit output "../output/${ARCHIVE##*/}"
	refused "there is no run"
}

@test "output is exact in a pipe, escaped on a terminal, and says when it was capped" {
	runs a
	archive_last stdout < <(printf 'a\e[2J\0\377b\n')
	tsjail audit output last --grep b | cmp - "$ARCHIVE.stdout"
	has "$(on_terminal 'tsjail audit output last')" 'a\x1b[2J\x00\xffb'
	truncate -s 16M "$ARCHIVE.stdout"
	has "$(tsjail audit output last 2>&1 >/dev/null)" "cap of 16M"
}

@test "64 writers at once lose no row" {
	seq 64 | xargs -P 64 -n 1 tsjail --quiet -- true
	is "$(tsjail audit list --status exited --json | jq length)" 64
	is "$(verified)" "[true,128]"
}

@test "verify finds each kind of change" {
	runs a b c
	is "$(verified)" "[true,6]"
	while IFS='|' read -r change finding; do
		rm -f "$T/copy.db"*
		sqlite3 "$STORE" ".backup $T/copy.db"
		sqlite3 "$T/copy.db" "$change"
		jail audit verify --audit-db "$T/copy.db"
		is "$status" 1
		has "$output" "$finding"
	done <<-'END'
		UPDATE record SET body = replace(body, 'true', 'echo') WHERE position = 4|was edited
		DELETE FROM record WHERE position = 1|1 to 1 were removed
		DELETE FROM record WHERE position IN (3, 4)|3 to 4 were removed
		DELETE FROM record WHERE position = 6|6 to 6 were removed
		UPDATE record SET session = 'x' WHERE position = 2|session, that disagrees
		UPDATE origin SET length = 5|does not end as recorded
		DELETE FROM origin|belong to no chain
	END
}

@test "stores merge, in both directions and any number of times" {
	tsjail --quiet -- printf $'\xc3\xa9/\xff\e"' >/dev/null
	tsjail --audit-db "$T/other.db" -- true b
	is "$(other export | tsjail audit import - --json)" '{"added":2,"known":0}'
	{ printf '\xef\xbb\xbf' && tsjail audit export | sed 's/$/\r\n/'; } >all.jsonl
	is "$(other import all.jsonl --json)" '{"added":2,"known":2}'
	is "$(other import all.jsonl --json)" '{"added":0,"known":4}'
	is "$(other export)" "$(tsjail audit export)"
	is "$(verified --audit-db "$T/other.db")" "[true,4]"
}

@test "exports of a pruned source merge in any order" {
	runs a b
	tsjail audit export >early
	tsjail audit prune --max-size 0
	runs c
	tsjail audit export | head -1 >start
	tsjail audit export | tail -1 | jq -c '.anchored = true' >end
	other import end
	other import early
	other import start
	is "$(listed --audit-db "$T/other.db" --status exited)" "a b c"
	is "$(verified --audit-db "$T/other.db")" "[true,6]"
	other export | tsjail audit import - --audit-db "$T/third.db"
	is "$(verified --audit-db "$T/third.db")" "[true,6]"
	other prune --max-size 0
	is "$(other import early --json)" '{"added":0,"known":4}'
}

@test "a bad import changes nothing" {
	runs a b
	tsjail audit export >good
	sed '4s/"b"/"x"/' good >edited
	sed 2d good >holed
	head -c -20 good >short
	echo '[1]' >foreign
	truncate -s 33M long
	local fault
	for fault in 'edited:4: the record does not match' 'holed:2: the record before' \
		'short:4: this is not JSON' 'foreign:1: this is not an audit' 'long:1: the line is longer'; do
		jail audit import "${fault%%:*}" --audit-db "$T/other.db"
		refused "$fault"
		is "$(other export)" ""
	done
}

@test "a copy that went its own way is refused" {
	runs a
	sqlite3 "$STORE" ".backup $T/other.db"
	runs b
	tsjail --audit-db "$T/other.db" -- true c
	other export >forked
	jail audit import forked
	refused contradicts
}

@test "prune removes old runs with their archives, and leaves an anchor" {
	runs a
	archive_last stdout < <(echo old)
	runs b
	archive_last stdout < <(echo new)
	is "$(tsjail audit prune --older-than 1d --json | jq .removed)" 0
	is "$(tsjail audit prune --older-than "$(row .started_at)" --json | jq .removed)" 2
	is "$(listed)" b
	is "$(cat "${STORE%/*}"/output/*)" new
	is "$(verified)" "[true,2]"
	jail audit prune
	refused --older-than
}

@test "runs keep the store near its cap" {
	is "$(tsjail audit prune --max-size 1G --json | jq .cap)" $((1 << 30))
	tsjail audit prune --cap 256K
	local padding number
	padding=$(printf 'a b %.0s' {1..10000})
	for number in {1..40}; do tsjail --quiet -- true "$number" "$padding"; done
	[ "$(tsjail audit list --json | jq length)" -lt 20 ]
	is "$(row '.argv[1]')" 40
	tsjail audit verify
	tsjail audit prune --max-size 128K
	[ "$(stat -c %s "$STORE")" -le 131072 ]
}

@test "a full disk is a clear error, and destroys nothing" {
	needs_userns
	unshare -Urm true || skip "needs a user namespace"
	mkdir "$T/small"
	# shellcheck disable=SC2016 # the inner shell expands these
	unshare -Urm bash -ec '
		mount -t tmpfs -o size=1m tmpfs "$1"
		tsjail audit import - --audit-db "$1/a.db" </dev/null
		tsjail audit import <(tsjail -- true kept && tsjail audit export) --audit-db "$1/a.db"
		head -c 2M /dev/zero >"$1/filler" || true
		tsjail --audit-db "$1/a.db" -- echo RAN "$(seq 9000)" >out 2>err || echo $? >status
		rm "$1/filler"
		cp "$1"/a.db* .' - "$T/small"
	is "$(cat status out)" 125
	has "$(cat err)" "disk has room"
	is "$(listed --audit-db a.db)" kept
	is "$(verified --audit-db a.db)" "[true,2]"
}

@test "a corrupt store is a clear error, and is left as it is" {
	runs a b
	sqlite3 "$STORE" 'PRAGMA wal_checkpoint(TRUNCATE)'
	tr '\0' x </dev/zero | dd of="$STORE" bs=4096 seek=2 count=4 iflag=fullblock conv=notrunc
	cp "$STORE" before
	jail -- echo RAN
	refused malformed "move it aside"
	jail audit prune --max-size 0
	refused malformed
	jail audit verify
	has "$status $output$stderr" malformed
	[ "$status" != 0 ]
	cmp "$STORE" before
}

@test "a row says what the run was allowed, by which files, and where it ran" {
	mkdir "$T/data" "$T/out" && touch .env
	printf 'default = allow\n' >rules.ini
	printf '\xef\xbb\xbfpolicy = rules.ini\nhide = .env\nallow-host = a.test\n' >jail.ini
	jail --profile jail.ini --ro "$T/data" --rw "$T/out" --redact 'jail|cat' -c 'for _ in 1 2; do /bin/echo | cat; done'
	is "$(row '.grants | [(.read | index("'"$T/data"'", "'"$PWD"'", "/usr") != null), .write, .hidden, .hosts]')" "[true,true,true,[\"$T/out\"],[\"$PWD/.env\"],[\"a.test\"]]"
	is "$(row '.grants.files | to_entries[] | "\(.value)  \(.key)"')" "$(sha256sum jail.ini rules.ini | sed 's/^/sha256:/')"
	is "$(row '[.programs[] | split("/")[-1]] | sort')" '["bash","cat","echo"]'
	is "$(row '"\(.host) \(.uid) tsjail \(.tsjail_version)"')" "$(uname -n) $(id -u) $(tsjail --version)"
}

@test "an export can start at a time, follows new records, and survives jq" {
	jail -- echo old
	sleep 0.01
	since=$(date -u +%FT%T.%3NZ)
	jail -c 'printf "\177 é / \\\\ 1.0"'
	tsjail audit export --since "$since" | jq -c . >part
	is "$(jq -c '[.sequence, .anchored]' part | xargs)" "[3,true] [4,false]"
	tsjail audit import --audit-db "$T/other.db" part
	tsjail audit export | jq -c . | tsjail audit import --audit-db "$T/other.db" -
	tsjail audit verify --audit-db "$T/other.db"
	background tsjail audit export --follow --since "$since" >followed
	jail -- echo new
	eventually grep -q '"sequence":6' followed
	is "$(jq .sequence followed | xargs)" "3 4 5 6"
	is "$(timeout 60 tsjail audit export --follow | head -n 1 | jq .sequence)" 1
}

@test "a store that the caller names is one whole file between runs" {
	for n in 1 2 3 4 5; do tsjail --audit-db "$T/a.db" -- echo $n; done
	tsjail audit export --audit-db "$T/a.db" | tsjail audit import --audit-db "$T/b.db" -
	for name in a b; do
		cp "$T/$name.db" "copy-$name.db"
		is "$(tsjail audit list --audit-db "copy-$name.db" --json | jq length)" 5
	done
	tsjail --audit-db "$T/a.db" -- true
	cp copy-a.db "$T/a.db"
	is "$(tsjail audit list --audit-db "$T/a.db" --json | jq length)" 5
}

@test "export --follow ends when its store is moved, and holds up no checkpoint while its reader stalls" {
	for _ in 1 2 3 4; do tsjail --quiet -- seq 100000 >/dev/null; done
	mkfifo pipe && exec 7<>pipe
	background tsjail audit export --follow >pipe 2>errors
	eventually grep -q pipe_write "/proc/$PID/wchan"
	tsjail -- true
	is "$(sqlite3 "$STORE" 'PRAGMA wal_checkpoint(TRUNCATE)')" "0|0|0"
	follower=$PID && background cat pipe >rows
	eventually grep -q '"true"' rows
	mv "$STORE" aside.db
	PID=$follower finish
	has "$status $(<errors)" "125 tsjail: the audit store $STORE was moved"
}

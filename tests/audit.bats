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

# Each test gets a home folder and a workspace of its own, and starts in the workspace.
# shellcheck disable=SC2034,SC2154 # bats sets status, output and stderr; tests use the rest
bats_require_minimum_version 1.5.0

setup() { common_setup; }
common_setup() {
	T=$BATS_TEST_TMPDIR
	ROOT=$BATS_TEST_DIRNAME/..
	export HOME=$T/home
	STORE=$HOME/.local/state/tsjail/audit.db
	mkdir -p "$HOME" "$T/ws"
	cd "$T/ws" || return
	MARK=$((RANDOM + 40000)).$RANDOM # a sleep's length that names this test's processes
	started=()
	exec </dev/null
}

teardown() {
	kill -KILL "${started[@]}" 2>/dev/null || true
	chmod -R u+rwX "$T" 2>/dev/null || true
}

# Puts the probe in the workspace.
use_probe() { cp "$(command -v probe)" .; }

background() {
	"$@" 3>&- &
	PID=$!
	started+=("$PID")
}

# Waits for the last background process, and sets status.
finish() {
	status=0
	wait "$PID" || status=$?
}

eventually() {
	local tries
	for ((tries = 0; tries < 600; tries++)); do
		if "$@"; then return; fi
		sleep 0.05
	done
	echo "never came true: $*" && return 1
}

not() { ! "$@"; }
is() { [ "$1" = "$2" ] || { printf 'got:      %s\nexpected: %s\n' "$1" "$2" && return 1; }; }
has() { [[ $1 == *"$2"* ]] || { printf 'missing: %s\nin:      %s\n' "$2" "$1" && return 1; }; }
lacks() { [[ $1 != *"$2"* ]] || { printf 'unwanted: %s\nin:       %s\n' "$2" "$1" && return 1; }; }

# Runs tsjail; sets status, output and stderr.
jail() {
	status=0
	output=$(tsjail "$@" 2>"$T/stderr") || status=$?
	stderr=$(<"$T/stderr")
	mapfile -t lines <<<"$output"
}
result() { jail --json "$@"; }
field() { jq -rc "$1" <<<"$output"; }
row() { tsjail audit show last --json | jq -rc "$1"; }

# Checks for status 125 and one line of error that holds each of the given texts.
refused() {
	is "$status" 125
	is "$(wc -l <<<"$stderr")" 1
	lacks "$output" RAN
	local text
	for text; do has "$stderr" "$text"; done
}

sleeper_alive() { pgrep -f "^sleep $MARK" >/dev/null; }
landlock_abi() { tsjail --dry-run --json -- true | jq .landlock_abi; }
landlock() { [ "${TSJAIL_ISOLATION-}" = landlock ]; }
needs_namespaces() { ! landlock || skip "the landlock isolation has no $1"; }
needs_userns() { unshare -Urm true 2>/dev/null || skip "the test makes a user namespace, which this host forbids"; }
needs_no_outer_filter() { grep -q '^Seccomp:.0' /proc/self/status || skip "a container's own syscall filter is in force"; }
unsanitized() { [ "$BUILD" != sanitized ] || skip "$1"; }

make_repo() {
	git config --global user.name "Test" && git config --global user.email test@example.org
	git init -q -b main . && echo one >file && git add file && git commit -qm first
}

# New repositories are then in that format, which came with git 2.45.
use_reftable() {
	PATH=$(realpath "$ROOT")/new-git/bin:$PATH
	export GIT_DEFAULT_REF_FORMAT=reftable
	git config --global maintenance.auto false
	git init -q "$T/probe"
	[ -d "$T/probe/.git/reftable" ] || skip "git is too old for reftables, and micromamba has not installed a newer one"
}

# Runs a shell line on a new pseudo-terminal.
on_terminal() { script -qec "$1" /dev/null; }

script_at() { mkdir -p "${1%/*}" && printf '#!/bin/sh\n%s\n' "$2" >"$1" && chmod +x "$1"; }
hint() { field '.hints | join("|")'; }
staged() { tsjail --stage s -c "$1"; }
changes() { tsjail stage status s --json | jq -r '[.[] | "\(.change) \(.path)"] | join(", ")'; }
snapshot() { (cd "$1" && find . -printf '%p %y %m %l\n' -type f -exec cksum {} \; | sort); }

# Passes if the shell line succeeds outside, and inside fails with that text in its output:
# contained REFUSAL [OPTION...] LINE. The control comes last, since it may do the damage.
contained() {
	jail --quiet --env HOME="$HOME" "${@:2:$#-2}" -c "${*: -1}" # so that ~ is the host's, under Landlock too
	((status >= 1 && status < 124)) || { echo "status $status: ${*: -1}: $stderr" && return 1; }
	has "$output$stderr" "$1"
	bash -c "${*: -1}" >/dev/null || { echo "the control failed: ${*: -1}" && return 1; }
}
ABSENT="No such file or directory" READ_ONLY="Read-only file system" DENIED="Permission denied" BUSY="Device or resource busy"
! landlock || ABSENT=$DENIED READ_ONLY=$DENIED

# The line is refused, as for `contained`. Under Landlock, it is reported.
refused_or_reported() {
	if ! landlock; then
		contained "$@"
		return
	fi
	result "${@:2:$#-2}" -c "${*: -1}"
	[[ $(field '.findings[0].kind') == protected-path || $stderr == *"--protect: the landlock isolation cannot"* ]]
}

# Runs the Python on stdin, with Server from mcp_session.py.
mcp() { { echo 'from mcp_session import *' && cat; } | PYTHONPATH=$ROOT/tests/helpers python3 -B - 3>&-; }

# Runs the shell text on stdin in a network of its own. `j` is tsjail with allowed.test allowed.
network() {
	needs_userns
	run --separate-stderr env ROOT="$ROOT" "$ROOT/tests/helpers/in-network" bash -ec 'j() { tsjail --quiet --allow-host allowed.test --ro "$SITE/cert.pem" "$@"; }
'"$(cat)" 3>&-
	is "$status" 0
}

# LeakSanitizer does not work under strace.
traced() { ASAN_OPTIONS=detect_leaks=0 strace -qq -o "$T/trace" "$@"; }

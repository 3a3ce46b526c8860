# The manual says what the program does.
load helpers/common

blocks() { sed -n "/^\`\`\`$1\$/,/^\`\`\`\$/{/^\`\`\`/!p}" "$2"; }

program() { printf '#!/bin/sh\n%s\n' "$2" >"$1" && chmod +x "$1"; }

# What the examples assume: a project, a token program, and another machine called builder.
make_project() {
	mkdir "$T/bin" src
	PATH=$T/bin:$PATH
	program "$T/bin/ssh" 'shift; export HOME=$HOME/builder; tsjail -- true && exec "$@"'
	program "$T/bin/mint-token" 'echo fake-token'
	program "$T/bin/psql" 'getent hosts "$2"'
	program report 'test ${#API_TOKEN} = 10'
	printf 'format:\n\techo tidy >src/a; echo note >other\n' >Makefile
	echo '{}' >package.json
	make_repo
}

@test "every example is in a block of a kind that a test runs" {
	local known='sh|console|python|js typescript|text|ini (profiles|files|commands|output|gate|ci|audit)|yaml ci|json mcp|bash (clusters|limits)'
	for page in "$ROOT"/*.md "$ROOT"/docs/*.md; do
		is "$page: $(sed '/^```/,/^```$/d' "$page" | grep '^    ')" "$page: "
		is "$(sed -n "s/^\`\`\`\(..*\)/\1 $(basename "$page" .md)/p" "$page" | grep -vE "^($known)\b")" ""
	done
}

# Those of README.md and install.md are run by tests/package/run, and the others below.
@test "every shell example runs" {
	needs_namespaces "stages"
	needs_userns
	unsanitized "the gate's example needs the plain build"
	make_project
	for page in "$ROOT"/docs/*.md; do
		[[ $page != */@(install|testing|limits|clusters|ci).md ]] || continue
		echo "$page"
		blocks sh "$page" >"$T/example"
		[[ $page == */@(network|credentials).md ]] && around=("$ROOT/tests/helpers/in-network") || around=()
		"${around[@]}" bash -eo pipefail "$T/example" <<<exit >"$T/printed" 3>&-
	done
	is "$(cat src/a)" tidy
}

@test "the AppArmor example writes a profile for this program" {
	make_project
	program "$T/bin/sudo" "[ \$1 = apparmor_parser ] || cat >$T/written"
	blocks sh "$ROOT/docs/limits.md" | bash -eo pipefail
	has "$(<"$T/written")" "\"$(realpath "$(command -v tsjail)")\""
}

@test "the README's transcript is what the program prints" {
	needs_namespaces "stages"
	echo "GITHUB_TOKEN=gh""p_0123456789abcdefghijABCDEFGHIJ012345" >.env
	blocks console "$ROOT/README.md" >"$T/expected"
	sed -n 's/^\$ //p' "$T/expected" | while read -r line; do
		echo "\$ $line" && bash -c "$line" </dev/null 2>&1 || true
	done | diff - "$T/expected"
}

@test "the marker of a cut has the form that the manual shows" {
	form() { sed 's/output [0-9a-z]*/output ID/; s/[0-9][0-9]*/N/g'; }
	is "$(tsjail --quiet -- seq 100000 | grep tsjail | form)" "$(blocks text "$ROOT/docs/output.md" | form)"
}

@test "the MCP client's settings start a server" {
	mapfile -t argv < <(blocks json "$ROOT/docs/mcp.md" | jq -r '.mcpServers.tsjail | .command, .args[]')
	output=$(echo '{"jsonrpc":"2.0","id":1,"method":"tools/list"}' | "${argv[@]/#\/home\/me\/app/$PWD}")
	is "$(field '.result.tools[0].name')" run
}

# Writes each block of a page whose first line names a file.
write_files() {
	awk '/^```/ { first = !inside; inside = !inside; file = ""; next }
		first { first = 0; if ($1 == "#") { file = $2; sub(/:$/, "", file); sub(/.*\//, "", file) } } file { print >file }' "$1"
}

@test "the CI page takes a request to a gated, jailed job, its artifacts and its rows" {
	unsanitized "the gate needs the plain build"
	write_files "$ROOT/docs/ci.md"
	! landlock || echo 'isolation = landlock' >>ceiling.ini
	printf 'dist:\n\tmkdir dist; echo 1.2 >dist/version\ncheck:\n\ttest -s dist/version; ! grep -r CANAR[Y] .git\n' >Makefile
	git init -q -b main . && git add . && make_repo
	git config http.extraheader 'AUTHORIZATION: basic CANARY'
	git remote add origin . && tsjail --session other -- echo CANARY
	pipeline() { run /usr/bin/python3 "$ROOT/tests/helpers/runner.py" "$1" "$ROOT" main 3>&-; }
	for workflow in build.yml .gitlab-ci.yml; do
		sed -i 's/^timeout = .*/timeout = 10m/' jail.ini && rm -rf artifacts rows.db* && ln -s "$T" artifacts
		pipeline $workflow
		is "$status $(<artifacts/dist/version) $(echo dist*)" "0 1.2 dist*"
		[ $workflow != build.yml ] || has "$output" "output version: 1.2"
		run bash -eo pipefail -c "$(blocks sh "$ROOT/docs/ci.md")"
		is "$status" 0
		lacks "$(<artifacts/audit.jsonl)" CANARY
		has "$output" "/make\""
		has "$output" "\"jail.ini\": \"sha256:$(sha256sum jail.ini | cut -d' ' -f1)"
		sed -i 's/^timeout = .*/timeout = 30m/' jail.ini && rm -r artifacts
		pipeline $workflow
		is "$status $(echo artifacts*)" "1 artifacts*"
		has "$output$(cat gate.xml 2>/dev/null || true)" "timeout grew"
	done
	echo "      - {if: always(), shell: 'tsjail-sh {0}', run: 'echo R\"\"AN'}" >>build.yml
	echo '  before_script: [tsjail-sh -c "echo R\"\"AN"]' >>.gitlab-ci.yml
	for workflow in build.yml .gitlab-ci.yml; do
		pipeline $workflow
		has "$output" the-gate-has-not-passed
		lacks "$output" RAN
	done
}

@test "the collector's service prints each record" {
	tsjail -- true
	is "$(timeout 60 bash -c "$(blocks ini "$ROOT/docs/audit.md" | sed -n 's/^ExecStart=//p')" | head -n 2 | jq -r .result.status | xargs)" "running exited"
}

@test "the job of the cluster recipe runs, and its exports merge" {
	mkdir scripts
	blocks bash "$ROOT/docs/clusters.md" >job.sh
	for task in 1 2; do
		echo "echo $task" >scripts/$task.sh
		SLURM_ARRAY_JOB_ID=7 SLURM_ARRAY_TASK_ID=$task bash job.sh
	done
	blocks sh "$ROOT/docs/clusters.md" | bash -e
	is "$(tsjail audit list --json --session job-7 | jq -j '.[].stdout.text' | xargs)" "2 1"
}

@test "the Python example runs" {
	blocks python "$ROOT/docs/python.md" >example.py
	PYTHONPATH=$ROOT/python python3 -B example.py 3>&-
}

@test "the example files load" {
	for page in profiles files; do
		blocks ini "$ROOT/docs/$page.md" >example.ini
		tsjail profile check example.ini
	done
	blocks ini "$ROOT/docs/commands.md" >example.ini
	has "$(tsjail policy check example.ini)" "2 examples"
	blocks ini "$ROOT/docs/output.md" >example.ini
	is "$(tsjail --quiet --redact-set example.ini -- echo TKT-1)" "TKT-[REDACTED:ticket]"
	unsanitized "for the rest: the gate needs the plain build"
	blocks ini "$ROOT/docs/gate.md" | sed 's/^expires = .*/expires = 2999-01-01/' >example.ini
	echo python3 >tools
	has "$(tsjail gate --profile default --catalog tools --waivers example.ini)" "waived    catalog/starts-programs (python3)"
}

@test "the list of options is current" {
	"$ROOT/docs/reference.py" tsjail markdown | diff - "$ROOT/docs/options.md"
}

@test "every link leads somewhere, and every test that SECURITY.md names exists" {
	for page in "$ROOT"/*.md "$ROOT"/docs/*.md; do
		while read -r link; do
			[ -e "${page%/*}/$link" ] || is "$page: $link" "a file"
		done < <(grep -oP '\]\(\K[^)#]+' "$page")
		while IFS='#' read -r link anchor; do
			sed -n 's/^#\+ //p' "${page%/*}/${link:-${page##*/}}" | tr 'A-Z ' 'a-z-' | tr -cd 'a-z0-9_\n-' | grep -qx -- "$anchor" ||
				is "$page: $link#$anchor" "a heading"
		done < <(grep -oP '\]\(\K[^)#]*#[^)]+' "$page")
	done
	while read -r name; do
		grep -qF "@test $name" "$ROOT"/tests/*.bats || is "$name" "a test"
	done < <(grep -oP '"[^"]+(?="([,;]| \|))' "$ROOT/SECURITY.md")
}

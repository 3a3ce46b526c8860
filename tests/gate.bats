load helpers/common

gate() { printf '%b\n' "$1" >p.ini && jail gate --profile p.ini --json "${@:2}"; }
blocking() { field '[.checks[] | select(.blocks) | .rule] | unique | join(" ")'; }

@test "the shipped profiles pass at high, alike each time, and leave nothing" {
	unsanitized "the sanitizers need more than the strict profile allows"
	for name in default strict agent ci; do
		[ $name != strict ] || ! landlock || continue
		TMPDIR=$PWD jail gate --profile $name --json
		is "$name $status $(blocking)" "$name 0 "
	done
	is "$(tsjail gate --profile ci --json)" "$output"
	is "$(field '[.checks[] | select(.rule | startswith("jail/"))] | length') $(ls -A)" "11 "
}

# bats test_tags=slow
@test "weakening a layer makes its check fail" {
	unsanitized "slow, and the other tests cover the same code"
	echo '{"defaultAction": "SCMP_ACT_ALLOW"}' >all.json
	local pair
	for pair in "rw = $T/elsewhere|jail/writes" "ro = ~|jail/hidden-files" "toolchain = -: ~/.npmrc[*]|jail/hidden-files" "toolchain = -: ^.netrc|jail/hidden-files" "host-network = true|jail/network" "host-port = 5432|jail/network" \
		"env = *|jail/environment" "seccomp = all.json|jail/syscalls" "pids = none|jail/processes" "memory = none|jail/memory" \
		"timeout = none|jail/deadline" "no-redact = true|output/secrets" "raw = true|output/escapes output/secrets"; do
		gate "${pair%|*}"
		is "${pair%|*} $status $(blocking)" "${pair%|*} 1 ${pair#*|}"
	done
	chains() { field '.checks[] | select(.rule == "jail/chains").state'; }
	gate 'policy = read-only'
	is "$(chains)" passed
	gate ''
	is "$(chains)" failed
}

@test "a check that could not run is never a pass" {
	needs_userns
	run unshare -Ur sh -c 'echo 0 >/proc/sys/user/max_user_namespaces; TSJAIL_ISOLATION=namespaces exec tsjail gate --profile default --fail-on critical'
	is "$status $(grep -c '^not run' <<<"$output")" "1 11"
}

@test "the profile's programs, paths and hosts are reported, and never used" {
	printf '#!/bin/sh\ntouch %s/ran; echo x\n' "$T" >tool && chmod +x tool && mkdir out
	gate "secret-from = A=$PWD/tool\napprover = ./tool\nconfirm-changes = true\nrw = out\naudit-db = out/a.db\nallow-host = a.test\nworkspace-mode = write"
	is "$(field '[.checks[] | select(.rule == "profile/host-key").subject] | join(" ")')" "secret-from approver rw audit-db allow-host"
	is "$status $(ls -A out)" "0 "
	[ ! -e "$T/ran" ]
}

@test "the catalog names the rule that controls each risk, or proposes one" {
	printf '\xef\xbb\xbffind # search\r\ngit\r\nsu\r\n' >tools
	gate 'policy = read-only' --catalog tools
	has "$(field '.checks[] | select(.subject == "find").fix')" "match = find ** -exec, decision = deny"
	has "$(field '.checks[] | select(.subject == "git").message')" "is stopped by the default"
	is "$(field '.checks[] | select(.rule == "catalog/privileged").subject')" su
	has "$(field '[.checks[].rule]')" arguments/traversal
}

@test "--baseline fails whatever widens, and nothing that narrows" {
	printf '[a]\nmatch = git status\ndecision = allow\n' | tee old.ini | sed 's/status/status|push/' >new.ini
	printf 'policy = old.ini\nseccomp = strict\nhide = ${workspace}/x\n' >base.ini
	gate 'extends = base.ini\ntimeout = 5\nhide = y' --baseline base.ini
	lacks "$(blocking)" baseline
	gate 'policy = new.ini\nro = /srv\nallow-host = a.test\nmemory = 3G\nwrite = true' --baseline base.ini
	is "$status $(field '[.checks[] | select(.rule == "baseline/widened").subject] | unique | join(" ")')" "1 allow-host hide memory policy ro seccomp workspace-mode"
}

# Each side is a checkout of its own, with the same files at first.
request() { # PROFILE CHANGE
	rm -rf ./* && mkdir base config
	printf '%b\n' "$1" >p.ini
	echo '{"type": "object"}' >schema.json && printf '[id]\npattern = ID-[0-9]+\n' >mask.ini && script_at ./mint 'echo a'
	printf '[a]\nmatch = git ** --force\ndecision = deny\n[b]\nmatch = git status|log\ndecision = allow\n' >rules.ini
	echo '{"defaultAction": "SCMP_ACT_ERRNO", "syscalls": [{"names": ["socket"], "action": "SCMP_ACT_ALLOW", "args": [{"index": 0, "op": "SCMP_CMP_LT", "value": 3}]}]}' >calls.json
	cp -r ./*.* mint config base
	eval "$2"
	jail gate --profile p.ini --baseline base/p.ini --json
	widened=$(field '[.checks[] | select(.rule == "baseline/widened" and .blocks).subject] | unique | join(" ")')
}

# bats test_tags=slow
@test "--baseline fails a protection that is dropped, and a named file that is edited" {
	unsanitized "slow, and the other tests cover the same code"
	local profile='write = true\nro = config\nro = absent\nenv = NAME\nenv = NAME=dummy\nsecret = KEY\nredact-set = mask.ini\nschema = schema.json
secret-from = A=./mint\npolicy = rules.ini\nseccomp = calls.json\nallow-host = r.test\nallow-url = GET https://r.test\naudit-db = /var/log/a.db' pair
	for pair in "|" "|echo 'ro = mask.ini' >>p.ini; printf '[more]\npattern = x\n' >>mask.ini; sed -i 's/status|//' rules.ini" \
		"ro|sed -i /config/d p.ini" "ro|sed -i /absent/d p.ini" "env|sed -i /dummy/d p.ini" "env|echo 'env = N*E' >>p.ini" "secret|sed -i /KEY/d p.ini" \
		"redact-set|sed -i s/ID/X/ mask.ini" "schema|echo {} >schema.json" "secret-from|echo id >>mint" "policy|sed -i s/force/forced/ rules.ini" \
		"policy|sed -i 's/log/l*/' rules.ini" "seccomp|sed -i 's/3}/4}/' calls.json" "allow-url|sed -i /GET/d p.ini" "audit-db|sed -i /audit/d p.ini" \
		"export-size|echo 'export-size = none' >>p.ini" "system-path|echo 'system-path = .' >>p.ini"; do
		request "$profile" "${pair#*|}"
		is "$widened|${pair#*|}" "$pair"
	done
}

# bats test_tags=slow
@test "dry-run, and credentials by any spelling, fail without a baseline, at their line" {
	unsanitized "slow, and the other tests cover the same code"
	mkdir -p ~/.aws "$T/data" && ln -s ~/.aws "$T/data/link"
	local pair
	for pair in "dry-run = true|profile/dry-run" "ro = ~/.ss[h]/*|jail/hidden-files" "ro = ~/.cargo|jail/hidden-files" "ro = $T/data/*|jail/hidden-files" \
		"toolchain = -: \$HOME/.ssh|jail/hidden-files" "toolchain = sh: ../.ssh|jail/hidden-files" "env = GH_TOKEN|jail/environment" "env = MY_DB_PASSWOR[D]|jail/environment"; do
		gate "# first\n${pair%|*}"
		is "${pair%|*} $status $(field '.checks[0] | "\(.rule) \(.file):\(.line)"')" "${pair%|*} 1 ${pair#*|} p.ini:2"
	done
	gate 'ro = ~/.cargo\nhide = -~/.cargo/credentials*\nro = -~/.config/nvim\nenv = GIT_AUTHOR_NAME\nenv = KEYBOARD'
	is "$status" 0
}

# bats test_tags=slow
@test "whenever a probe can do more under an edited profile, the gate fails it" {
	unsanitized "slow, and the other tests cover the same code"
	network <<<'python3 "$ROOT/tests/helpers/gate_property.py" 1 15'
}

@test "a profile can neither alter the gate's report nor make it quote the host's files" {
	echo 'canary line' >"$T/private" && echo 'canary=' >"$T/vars"
	printf '[a]\npattern = evil\nrewrite = good\n' >mask.ini
	gate "redact-set = mask.ini\nallow-host = evil.test\nenv-file = $T/vars" --baseline default
	has "$output" "allow-host = evil.test was added"
	has "$output" "rewrites output"
	lacks "$output" "canary="
	for key in extends policy redact-set seccomp; do
		gate "$key = $T/private" --baseline default
		lacks "$status$output$stderr" "canary l"
		((status))
	done
	echo '{"runs": [{"results": [], "invocations": [{"executionSuccessful": true, "toolExecutionNotifications": [{"level": "error"}]}]}]}' >scan.sarif
	gate '' --scan scan.sarif
	is "$(blocking)" scan/incomplete
}

@test "SARIF is read as its specification has it, and written with rules and lines" {
	cat >scan.sarif <<-'END'
		{"version": "2.1.0", "runs": [{"artifacts": [{"location": {"uri": "b.c"}}],
		 "tool": {"driver": {"rules": [{"id": "quiet", "messageStrings": {"m": {"text": "{0} {{in}} {1}"}}}]},
		          "extensions": [{}, {"rules": [{"id": "sql", "properties": {"security-severity": "9.8"}}]}]},
		 "invocations": [{"executionSuccessful": true, "ruleConfigurationOverrides": [{"descriptor": {"index": 0}, "configuration": {"level": "error"}}]}],
		 "results": [
		  {"ruleId": "quiet/part", "ruleIndex": -1, "message": {"id": "m", "arguments": ["x", "y"]}},
		  {"rule": {"index": 0, "toolComponent": {"index": 1}}, "locations": [{"physicalLocation": {"artifactLocation": {"index": 0}, "region": {"startLine": 7}}}]},
		  {"ruleId": "hushed", "level": "error", "suppressions": [{"kind": "inSource"}]},
		  {"ruleId": "rejected", "level": "error", "suppressions": [{"kind": "external", "status": "rejected"}]},
		  {"ruleId": "gone", "level": "error", "baselineState": "absent"}, {"ruleId": "aside", "kind": "informational"}]}]}
	END
	gate '' --scan scan.sarif
	is "$(field '.checks[] | select(.rule | startswith("scan/")) | "\(.rule[5:]):\(.severity):\(.blocks)"' | xargs)" \
		"sql:critical:true quiet/part:high:true rejected:high:true aside:info:false hushed:high:false"
	is "$(field '[.checks[0].file, .checks[0].line, .checks[1].message]')" '["b.c",7,"x {in} y"]'
	printf '\nmemory = none\n' >p.ini
	jail gate --profile p.ini --format sarif
	is "$(field '.runs[0] | .results[0] as $r | [.tool.driver.rules[$r.ruleIndex].id, $r.locations[0].physicalLocation[][]]')" '["jail/memory","p.ini",2]'
}

@test "a real scanner's findings meet the threshold, and waivers need a reason and a date" {
	echo 'int f(void) { int *p = 0; return *p; }' >bad.c
	clang --analyze -Xclang -analyzer-output=sarif -o scan.sarif bad.c 2>/dev/null
	gate '' --scan scan.sarif --fail-on medium
	is "$status $(blocking)" "1 scan/core.NullDereference"
	printf '[scan/core.NullDereference]\nreason = on purpose\nexpires = 2999-01-01\n' >waivers.ini
	gate '' --scan scan.sarif --fail-on medium --waivers waivers.ini
	is "$status" 0
	sed -i s/2999/2001/ waivers.ini
	gate '' --scan scan.sarif --fail-on medium --waivers waivers.ini
	is "$status" 1
	sed -i /reason/d waivers.ini
	gate '' --waivers waivers.ini
	refused waivers.ini:1
}

@test "outside text stays text in every format" {
	printf '%s\n' '{"runs": [{"results": [{"ruleId": "x", "level": "error", "message": {"text": "</a>|[l](u) @me \u001b[2J\n## H ##[error]"}}]}]}' >scan.sarif
	report() { tsjail gate --profile default --scan scan.sarif --format "$1" || true; }
	run report text
	lacks "$output" $'\e'
	lacks "$output" '##[error]'
	report junit | python3 -c 'import sys, xml.etree.ElementTree as x; assert "</a>" in x.parse(sys.stdin).find(".//failure").get("message")'
	is "$(report sarif | jq -c '[.version, (.runs[0].results[] | select(.ruleId == "scan/x") | .level, (.message.text | contains("\\[l\\]")))]')" '["2.1.0","error",true]'
	run report markdown
	is "$(grep -c '^## ' <<<"$output")" 5
	not grep -E '</a>|\]\(|@me' <<<"$output"
}

@test "a profile that gives a job the runner's own things is reported, and passes" {
	unsanitized "the gate needs the plain build"
	gate 'extends = ci\noffline-path = ~/.m2/repository\nenv = GRADLE_OPTS\nenv = OTHER\nenv = CC=clang\ntoolchain = -: ~/.cargo/registry'
	is "$status $(field '[.checks[] | select(.rule == "profile/runners-own") | .subject] | sort | join(" ")')" "0 env offline-path toolchain"
}

# One gate for secrets: a canary goes into each input in turn, and is sought in all that comes out.
load helpers/common

# A cut, a change of case or of quoting would still leave one of its halves.
canary() { export V=${1:-Zq7CanaryHeadXk4CanaryTail}; }
no_canary() {
	! { cat "$T/shown" && find ~/.local ~/.cache -printf '%p %l\n' -type f -exec cat {} + 2>/dev/null; } | grep -aioE ".{0,60}($1).{0,20}"
}
try() {
	for form in --json --no-json --dry-run; do
		tsjail --secret V $form "$@" >>"$T/shown" 2>&1 || true
	done
}

@test "a secret in any option is masked, however long the value" {
	canary
	local option pad
	pad=$(printf 'x%.0s' {1..735})
	for option in $("$ROOT/docs/reference.py" tsjail markdown | grep -oP '^\| `\K--[a-z-]+(?= [^`])' | sort -u); do
		# A stage's name is the name of its folder.
		[ "$option" = --stage ] || try "$option" "$V" -- true
		try "$option" "$T/for$option/$V" -- true
		tsjail "$option" "$pad$V$pad" --secret V -- true >>"$T/shown" 2>&1 || true
	done
	try "--$V" -- true
	try "$V"
	has "$(<"$T/shown")" "/for--ro/[REDACTED:V] does not exist"
	no_canary 'Zq7Can|aryTail'
}

@test "a secret in the folder's name, in argv or in a file that tsjail reads is masked" {
	local value pad
	for value in Zq7CanaryHeadXk4CanaryTail $'Zq7Canary\'s "Head"\t\\ \xffCanaryTail'; do
		canary "$value"
		mkdir "$V" && cd "$V"
		try --write -c 'touch .envrc; echo "x: ../$V-not: not found"; false'
		try --session "$V" --env "A=$V" -- "$V"
		try --hide "$V" --ro "$PWD" -c "touch x # $V"
		for pad in 50 70 180 290; do
			pad=$(printf "%${pad}s" | tr ' ' x)
			try --policy developer -- sudo "$pad$V"
			try --policy developer --approver deny -c 'true; git push '"$pad"'"$V"'
			printf '%s\n' "$pad$V" >"$T/bad.ini" && printf '[a]\npattern = (%s\n' "$pad$V" >"$T/bad-rule.ini"
			for option in --profile --policy --redact-set; do try $option "$T/bad.ini" -- true; done
			try --redact-set "$T/bad-rule.ini" -- true
		done
		cd ..
	done
	canary
	echo '{"additionalProperties":false}' >schema.json
	for pad in 20 30 50 60; do try --schema schema.json -c "printf '{\"%${pad}s%s\":1}' x \$V"; done
	jq --arg v "$V" '.comment = $v' "$ROOT/policies/seccomp/default.json" >calls.json && try --seccomp calls.json -- true
	has "$(<"$T/shown")" "git push xxxx"
	no_canary 'Zq7Can|aryTail'
}

@test "a secret in a host name is masked" {
	canary
	network <<<'j --secret V --json -c "curl -s http://\$V.example/; curl -sx \$TSJAIL_SOCKS_PROXY \$V.example"  || true'
	is "$(field '.denials[0].what')" "[REDACTED:V].example:80"
	echo "$output" >"$T/shown"
	no_canary 'Zq7Can|aryTail'
}

@test "a secret is masked in questions, in shells and in every MCP result" {
	needs_namespaces "stages"
	canary
	script_at "$T/approver" "cat >>$T/shown; exit 1"
	try --policy developer --approver "$T/approver" -- git push "$V"
	mkdir "$V" && cd "$V"
	mcp >>"$T/shown" <<-'END'
		import os
		server, secret = Server("--secret", "V", "--stage", "s", "--policy", "developer"), os.environ["V"]
		server.run('git push $V; echo $V >$V.txt; mkdir $V; touch $V/.envrc')
		for tool, arguments in ("show_changes", {}), ("show_changes", {"diff": True}), ("apply_changes", {"paths": [secret + "x"]}), ("apply_changes", {}):
		    server.call(tool, **arguments)
		server.call("run", **{secret: 1})
		server.call("shell_start", name="a")
		server.call("shell_exec", name="a", command=f"echo {secret}")
		print(server.transcript, sh("tsjail shell list"))
		assert len(server.questions) == 2
		server.close()
	END
	tsjail stage discard s
	has "$(<"$T/shown")" "command: git push '[REDACTED:V]'"
	no_canary 'Zq7Can|aryTail'
}

@test "a question hides no code that is dressed as a secret" {
	script_at "$T/approver" "cat >$T/request; exit 1"
	jail --write --confirm-changes --approver "$T/approver" -c "echo 'A_TOKEN='; rm -r x; echo ''; B_TOKEN=abcd1234"
	has "$(jq -r '.argv[2]' "$T/request")" "rm -r x"
	result --write --confirm-changes --approver "$T/approver" -- env B_TOKEN=abcd1234 true
	lacks "$(<"$T/request")" abcd1234
}

@test "a secret is masked in the form that JSON gives it" {
	V='one"two\three' jail --secret V -- python3 -c 'import json, os; print(json.dumps(os.environ["V"]))'
	is "$output" '"[REDACTED:V]"'
}

@test "a short secret does not damage the fields that programs depend on" {
	V=e result --secret V -- true
	is "$(field '[.status,.workspace.mode,(.protections | index("seccomp") > 0), (.isolation | test("^[a-z]*$"))]') $(row .status)" '["exited","ro",true,true] exited'
}

@test "a masking rule is checked against its examples" {
	printf '[ticket]\ntrigger = tk_\npattern = tk_[0-9a-f]{12}\nexample = id tk_{hex:12}\ncounter-example = tk_{hex:11}\n' >rules.ini
	jail --redact-set rules.ini -- echo tk_0123456789ab
	is "$output" "[REDACTED:ticket]"
	sed 's/^trigger = tk_/trigger = other/' rules.ini >bad.ini
	jail --redact-set bad.ini -- echo RAN
	refused bad.ini:4 "does not match this example"
	sed 's/hex:11/hex:13/' rules.ini >bad.ini
	jail --redact-set bad.ini -- echo RAN
	refused bad.ini:5 "matches this counter-example"
}

@test "every built-in rule matches its examples, and every service's format is masked whole" {
	tsjail --redact-set "$ROOT/policies/output/secrets.ini" -- true
	python3 "$ROOT/tests/helpers/token_formats.py" "$ROOT/policies/output/tokens.ini"
}

@test "a random value is masked after any secret's name, and code is left as it is" {
	local value=q7ZxK2mW9vB4nR8tY3cJ6hF1dS5gL0pA8eU2iO4w form
	for form in 'password: V' '{"api_key": "V"}' 'password = "V"' 'Host=a;Password=V;' 'machine a login b password V' 'f(TOKEN=V, a)' '(MY_TOKEN=V)'; do
		is "$(tsjail --quiet -- echo "${form/V/$value}" | sed 's/\[REDACTED:[a-z-]*\]/V/')" "$form"
	done
	cat >code <<-'END'
		client = Client(API_KEY=args.api_key)
		dict(os.environ, GITHUB_TOKEN=token)
		    SECRET_KEY=settings.secret_key,
		private_key: Ed25519PrivateKey | None = NL80211_KEY_AFTER_LAST
		postgresql://user:password@localhost/test hf_hub_download_with_a_very_long_function_name
	END
	is "$(tsjail -- cat code)" "$(<code)"
	printf -- '-----BEGIN PRIVATE ''KEY-----\n%s\n' "$(seq 200)" >key
	is "$(tsjail --quiet -c 'base64 key; base64 -w0 key; echo; echo "the end"' | uniq | xargs)" "[REDACTED:private-key] the end"
}

@test "a token's checksum, a key in one letter case and a variable's next line are masked" {
	python3 - >leaks <<-'END'
		import random, string
		random.seed(1)
		def some(letters, count): return "".join(random.choices(letters + string.digits, k=count))
		print("got ATAT" + "T3" + some(string.ascii_letters + "_-", 180) + "=0A1B2C3D")
		print("- name: DB_PASSWORD\n  value: letmein\n- name: DB_HOST\n  value: example")
		for _ in range(1000): print(f'api_key = "{some(string.ascii_lowercase, 32)}"')
	END
	jail --max-output none -- cat leaks
	is "$(head -n 5 <<<"$output" | xargs)" "got [REDACTED:atlassian] - name: DB_PASSWORD value: [REDACTED:named-secret] - name: DB_HOST value: example"
	[ "$(grep -c 'api_key = "\[REDACTED' <<<"$output")" -ge 995 ]
}

@test "a Kubernetes Secret's values are masked, and a ConfigMap's are not" {
	printf '%s\n' 'apiVersion: v1' data: '  user: YWRtaW4=' '  db.url: cG9zdGdyZXMtcGFzcw==' '  type: cMOkc3N3w7ZyZDEyMw== # a' '  blob: q83vEjRWeJCrze8SNFZ4kA==' 'kind: Secret' \
		'    "data": {' '        "pin": "aHVudGVyMg==",' '        "next": "c2Vjb25kb25l"' '    },' '{"data":{"a":"aHVudGVyMg==","b":"x","c":"YWRtaW4xMjM="}}' >secret
	printf '%s\n' data: '  level: warnings' '  mode: Production' '  class: Standard' '  place: ProductionEnvironmentEast123' 'kind: ConfigMap' '  name: YWRtaW4=' >map
	is "$(tsjail --quiet -- cat secret | grep -o 'REDACTED:kubernetes-secret' | wc -l)" 8
	is "$(tsjail --quiet -- cat map)" "$(<map)"
}

# --ceiling, and the machine's.
load helpers/common

ceiling() { printf '%b\n' "$1" "$(landlock && echo 'isolation = landlock')" >"$T/top.ini"; }
under() { result --ceiling "$T/top.ini" "$@" -- echo RAN; }
allowed() { under "$@" && is "$* $status $(field .error.message)" "$* 0 null"; }
exceeds() { # KEY OPTION...
	under "${@:2}"
	is "${*:2}: $status $(field '[.status, .stdout.text, .denials[0].what]')" "${*:2}: 126 [\"denied\",\"\",\"$1\"]"
	has "$(field .error.message)" "$1"
}

@test "a run that exceeds it in any way is denied, and the key is named" {
	mkdir "$T/data" "$T/other"
	export TOKEN=fake-0123456789
	echo '{"defaultAction": "SCMP_ACT_ALLOW"}' >all.json
	ceiling 'ro = data'
	allowed
	allowed --ro "$T/data" --memory 1G --timeout 5 --seccomp strict --workspace "$T/other" --session s --audit-db "$T/a.db"
	local pair
	for pair in "ro --ro $T/other" "rw --rw $T/data" "workspace-mode --write" "memory --memory 3G" "timeout --timeout none" "no-audit --no-audit" \
		"no-redact --no-redact" "raw --raw" "allow-host --allow-host a.test" "host-network --host-network" "env --env TOKEN" "env --env TOK*" "env --env A=b" \
		"secret --secret TOKEN" "credential --credential TOKEN=a.test" "seccomp --seccomp all.json" "limits --limits best-effort" "persist --persist" \
		"approver --approver /bin/true" "secret-from --secret-from A=/bin/date" "system-path --system-path /etc/passwd" "injection --injection off"; do
		read -ra pair <<<"$pair"
		if [ "${pair[0]}" = raw ]; then
			jail --ceiling "$T/top.ini" --raw -- true
			is "$status" 126
		else
			exceeds "${pair[@]}"
		fi
	done
}

@test "its protections are required, where they would hide or hold something" {
	echo key >.env && mkdir config
	ceiling 'workspace-mode = scratch\nhide = ${workspace}/.env\nhide = ~/.ssh\npolicy = developer\nredact = ID-[0-9]+'
	local needed=(--hide .env --policy developer --redact 'ID-[0-9]+')
	allowed "${needed[@]}" --scratch
	allowed "${needed[@]}" --policy read-only
	exceeds hide "${needed[@]:2}"
	exceeds hide "${needed[@]}" --unhide .env
	exceeds policy "${needed[@]}" --policy ''
	exceeds redact "${needed[@]}" --redact ''
	printf 'default = allow\n[a]\nmatch = echo\ndecision = allow\ntimeout = 9h\n' >long.ini
	exceeds policy "${needed[@]}" --policy long.ini
}

@test "hosts and URLs are compared by what they reach" {
	ceiling 'allow-host = *.a.test\nallow-host = r.test\nallow-url = GET,HEAD https://r.test/pkg/*'
	allowed --allow-host x.a.test --allow-host '*.b.a.test:443' --allow-url 'GET https://r.test/pkg/a/*'
	exceeds allow-host --allow-host a.test
	exceeds allow-host --allow-host x.a.test:22
	exceeds allow-url --allow-host r.test
	exceeds allow-url --allow-url 'PUT https://r.test/pkg/a'
	exceeds allow-url --allow-url 'GET https://r.test/*'
}

@test "no profile, variable or name gets round it, and the refusal is recorded" {
	ceiling 'extends = ci\nescape-ci = false\narchive-all = false\nhide-git-logins = false'
	printf 'no-audit = true\naudit-db =\n' >p.ini
	exceeds no-audit --profile p.ini
	has "$(field .error.message)" p.ini:1
	is "$(row '[.status, .policy.rule]')" '["denied","ceiling"]'
	echo 'workspace = /usr' >p.ini
	exceeds workspace --profile p.ini
	under --ceiling ''
	has "$(field .error.message)" "cannot be cleared"
	mkdir -p ~/.config/tsjail/profiles && echo 'host-network = true' >~/.config/tsjail/profiles/ci.ini
	exceeds host-network --host-network
	TSJAIL_CEILING=$T/top.ini TSJAIL_PROFILE=ci run tsjail-sh -c 'echo RAN'
	is "$status" 126
	rm -r ~/.config
	echo 'echo $GITHUB_SHA' >"$T/step"
	GITHUB_SHA=abc TSJAIL_CEILING=$T/top.ini TSJAIL_PROFILE=ci run --separate-stderr tsjail-sh "$T/step"
	is "$status $output" "0 abc"
	rm "$T/top.ini"
	jail --ceiling "$T/top.ini" -- echo RAN
	refused "top.ini does not exist"
}

@test "nor does a link, a seed, a mask or a ceiling of the profile's own" {
	export TOKEN=fake-0123456789
	mkdir "$T/private" ~/.m2 && touch ~/.m2/key && ln -s "$T/private" out
	ceiling 'scratch = true\nexport-to = ${workspace}/out\ncache = ~/.m2\nseed = ~/.m2\nhide = ~/.m2/key\nenv = TO*\nsecret = TOKEN'
	exceeds export-to --scratch --export a --export-to "$T/private" --hide ~/.m2/key
	exceeds hide --cache ~/.m2 --seed ~/.m2
	exceeds env --env TOKEN
	printf '[a]\npattern = Q\nrewrite = ::\n' >mask.ini
	exceeds redact-set --redact-set mask.ini
	printf 'ceiling = own.ini\nmemory = 9G\n' >p.ini && echo "audit-db = $T/private/made" >own.ini
	exceeds memory --profile p.ini
	is "$(ls "$T/private")$(row .status)" denied
	ceiling 'toolchain ='
	PLAYWRIGHT_BROWSERS_PATH=$T/private exceeds system-path --toolchain ''
	ceiling ''
	TSJAIL_CEILING=$T/top.ini tsjail-sh -c true
}

@test "a weaker isolation exceeds it" {
	needs_namespaces "stronger one to compare with"
	(($(landlock_abi) >= 6)) || skip "this kernel has no landlock isolation"
	ceiling ''
	exceeds isolation --isolation landlock
	TSJAIL_ISOLATION=landlock exceeds isolation
}

@test "a command cannot change the ceiling, and a shell's or an MCP call's options are held to it" {
	needs_namespaces "protected files"
	printf 'workspace-mode = write\npersist = true\nenv = HOME\n' >top.ini
	contained "$READ_ONLY" --ceiling top.ini --write 'echo "# more" >>top.ini'
	tsjail shell start s --ceiling top.ini >/dev/null
	jail shell exec s --timeout 9h -c 'echo RAN'
	is "$status $output" "126 "
	jail shell exec s -c 'echo RAN'
	tsjail shell stop s
	is "$status $output" "0 RAN"
	mcp <<-'END'
		server = Server("--ceiling", "top.ini", "--timeout", "9h")
		assert "status: denied" in server.run("true")
		assert "status: exited" in server.run("true", timeout=5)
	END
}

@test "the machine's ceiling binds every run, and one that can't be read stops them" {
	needs_userns
	mkdir -p "$T/etc/tsjail" && cp /etc/{passwd,group} "$T/etc"
	ceiling 'timeout = 1h'
	mv "$T/top.ini" "$T/etc/tsjail/ceiling.ini"
	on_machine() { run --separate-stderr unshare -Urm sh -c 'mount --bind "$0" /etc && exec "$@"' "$T/etc" tsjail "$@"; }
	on_machine --timeout 30m -- echo RAN
	is "$status $output" "0 RAN"
	on_machine --timeout 2h -- echo RAN
	is "$status $output" "126 "
	has "$stderr" "/etc/tsjail/ceiling.ini: timeout = 2h is more than its 1h"
	echo 'timeuot = 1h' >"$T/etc/tsjail/ceiling.ini"
	on_machine -- echo RAN
	refused "ceiling.ini:1" "did you mean timeout?"
}

@test "no variable makes a toolchain of a folder of credentials" {
	mkdir -p ~/.ssh ~/.aws ~/notes ~/tools && echo c4nary | tee ~/.ssh/key ~/.aws/credentials ~/notes/key >/dev/null
	script_at ~/.aws/helper true && script_at ~/.docker/bin/one 'echo one' && script_at ~/tools/two 'echo two'
	echo "isolation = landlock" >"$T/ceiling.ini"
	for ceiling in "" "--ceiling=$T/ceiling.ini"; do
		for setting in PATH=$PATH:$HOME/{.ssh,.aws,notes} SSL_CERT_DIR=$HOME/.ssh GOMODCACHE=$HOME/.ssh SSL_CERT_FILE=$HOME/.aws/credentials; do
			is "$(env "$setting" tsjail --quiet ${ceiling:+"$ceiling"} -c "cat $HOME/{.ssh/key,.aws/credentials,notes/key} 2>/dev/null; echo ran")" ran
		done
	done
	mkdir -p ~/.m2 "$T/other" && echo c4nary >~/.m2/settings.xml
	for folder in "$HOME" "$HOME/.m2"; do
		is "$(env HOME="$T/other" GOMODCACHE="$folder" tsjail --quiet -c "cat $HOME/.m2/settings.xml 2>/dev/null; echo ran")" ran
	done
	is "$(PATH=$PATH:~/.docker/bin:~/tools tsjail --quiet -c 'one; two' | xargs)" "one two"
	is "$(tsjail --quiet --no-redact --ro ~/.ssh -- cat ~/.ssh/key)" c4nary
}

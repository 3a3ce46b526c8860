# A guard that is mistyped fails loudly.
load helpers/common

@test "a path with a variable, a list or a stray comment is an error" {
	local key value
	for key in hide protect; do
		for value in '${WORKSPACE}/a' '$PWD/a' '/home/$USER/a' '%CD%/a' '~root/a' '${workspace}/a ${workspace}/b' \
			'${workspace}/a ; note' 'a, b' 'a,b' '{a,b}.pem'; do
			printf '\n%s = %s\n' $key "$value" >p.ini
			jail --profile p.ini -- echo RAN
			refused "p.ini:2: $key: $value"
		done
	done
	jail --hide '$HOME/.ssh' -- echo RAN
	refused "does not expand"
}

@test "names that only look like those can be hidden" {
	mkdir -p 'app/$id' && touch a,b '$id.tsx' 'app/$id/x'
	printf '%s\n' 'hide = "a,b"' 'hide = $id.tsx' 'hide = app/$id/x' >p.ini
	tsjail profile show p.ini >copy.ini
	for name in a,b '$id.tsx' 'app/$id/x'; do contained "$DENIED" --profile copy.ini --limits best-effort "cat '$name'"; done
}

@test "a --hide that hides nothing says so" {
	touch a && echo 'hide = a' >"$T/p.ini"
	jail --profile "$T/p.ini" -- true
	has "$stderr" "p.ini:1: nothing is hidden, because that means $T/a, outside the workspace"
	for slip in .evn '*.pme' 'a b'; do
		jail --hide "$slip" -- true
		has "$stderr" "nothing is hidden, because there is no $PWD/$slip"
	done
	jail --profile agent --scratch --hide -.evn --hide ~/.ssh --hide a -- true
	is "$stderr" ""
}

@test "no file name switches a glob off" {
	mkdir '[x]' && cd '[x]' && touch .env.local '.env.*'
	contained "$DENIED" --hide '${workspace}/.env.*' 'cat .env.local'
}

@test "a hidden link cannot be removed" {
	needs_namespaces "mounts"
	touch secret && ln -s secret link
	for mode in --scratch --stage=s --write; do
		contained "$BUSY" $mode --hide link 'rm link && ln -s secret link'
	done
}

@test "a pattern with a hash sign in it is read whole" {
	printf 'redact = order #\\d+\nredact = pin # \\d+\nredact = old-\\d+  # a comment\n' >p.ini
	is "$(tsjail --quiet --profile p.ini -- echo 'order #12, order x, pin # 34, old-56')" \
		'[REDACTED:pattern], order x, [REDACTED:pattern], [REDACTED:pattern]'
	printf '[order]\npattern = order #(\\d+)\n' >rules.ini
	is "$(tsjail --quiet --redact-set rules.ini -- echo 'order #12')" 'order #[REDACTED:order]'
}

@test "a set of rules that would mask nothing, or less than it says, is an error" {
	local text
	for text in '' '# later' '[a]\npattern =' '[a]\npattern = a\npattern = b'; do
		printf '%b\n' "$text" >rules.ini
		jail --redact-set rules.ini -- echo RAN
		refused rules.ini
	done
}

@test "a command rule with a comma list or a stray comment is an error" {
	for match in 'wget, curl' 'wget,curl' 'git push ; note' 'git push, fetch'; do
		printf 'default = allow\n[a]\nmatch = %s\ndecision = deny\n' "$match" >p.ini
		jail --policy p.ini -- echo RAN
		refused p.ini:3 "alternatives as a|b"
	done
}

@test "read-only denies the tools' own ways to write, and developer asks about abbreviations" {
	verdict() { tsjail policy check --json "$1" -- "${@:2}" | jq -r .decision; }
	seq 3 >f
	for line in 'sort -o f f' 'sort f -ro g' 'sort --out=g f' 'uniq f g' 'git diff --output=g'; do
		result --write --policy read-only -c "true; $line"
		is "$line $(field .status)" "$line denied"
	done
	is "$(tsjail --policy read-only -c 'sort -r f | uniq -c -f 1 | head -n 1' | xargs)" "3 3"
	is "$(verdict developer npm pub) $(verdict developer npm unpub x) $(verdict developer npm pack)" "ask ask allow"
}

@test "a folder's mode does not switch a glob off" {
	[ "$(id -u)" != 0 ] || skip "root lists any folder"
	mkdir -p conf/sub && echo canary >conf/sub/a.key
	for mode in 000 300; do
		chmod $mode conf
		for option in --hide --protect; do
			jail --write $option '*/*/*.key' -- echo RAN
			refused "$PWD/conf cannot be read"
		done
	done
}

@test "an empty value that lifts a guard, and a --write that overrides a stage, bring a notice" {
	jail --profile agent --scratch --hide '' -- true
	is "$stderr" "tsjail: --hide: the value is empty, so the hide list is cleared"
	jail --stage s --write --protect 'Makefile deploy' -- true
	has "$stderr" "writes reach the host"
	has "$stderr" 'there is no "Makefile deploy" to protect'
}

@test "a path stays hidden when a wider grant shows the host's side of a private folder" {
	echo c4nary >"$HOME/key" && echo open >"$HOME/other"
	tsjail -- true
	is "$(tsjail --ro "$T" -- cat "$HOME/other")" open
	contained "$DENIED" --ro "$T" --hide "$HOME/key" "cat '$HOME/key'"
	contained "$DENIED" --ro "$T" "cat '$STORE'"
}

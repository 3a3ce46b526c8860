# Command rules and approval. "wget" is only ever a name here: the program is a stand-in.
load helpers/common

rules() {
	mkdir -p "$T/bin" && cp /bin/echo "$T/bin/wget" && PATH=$T/bin:$PATH
	make_repo
	cat >"$T/p.ini" <<-END
		default = ${1:-deny}
		[git-read]
		match = git status|diff|log
		decision = allow
		example = git status --short
		counter-example = git push
		[git-push]
		match = git push
		decision = ask
		reason = publishes commits
		[tools]
		match = make|cat|cp|ln|python3|sleep
		decision = allow
		[download]
		match = wget
		decision = deny
		reason = use the mirror
	END
	P=(--policy "$T/p.ini")
}
verdict() { tsjail policy check --json "$T/p.ini" -- "$@" | jq -r .decision; }
approver() { printf '#!/bin/sh\n%s\n' "$1" >"$T/approver" && chmod +x "$T/approver"; }

@test "allow runs, deny gives its reason, and the default is deny" {
	rules
	result "${P[@]}" -- git status
	is "$(field '[.exit_code,.policy.rule]')" '[0,"git-read"]'
	result "${P[@]}" -- wget RAN
	is "$status $(field '[.status,.stdout.text,.policy.decision]') $(row .policy.rule)" '126 ["denied","","deny"] download'
	has "$stderr" "use the mirror"
	jail "${P[@]}" -- id
	has "$status $stderr" "126 tsjail: id is denied: no rule allows it"
	: >"$T/p.ini"
	is "$(verdict id)" deny
}

@test "no spelling slips past a rule" {
	rules allow
	ln -s /usr/bin/git other && cp /usr/bin/git git
	local line
	for line in "/usr/bin/git push" "./git push" "./other push" "env A=1 git push" "timeout 5 nice git push" "git -C . push" \
		"git -c a.b=c --no-pager push" "$(git --exec-path)/git-push"; do
		# shellcheck disable=SC2086
		is "$line $(verdict $line)" "$line ask"
		result "${P[@]}" --approver deny -c "true; $line"
		is "$line $(field '[.status,.denials[0].kind]')" "$line [\"denied\",\"command\"]"
	done
	result "${P[@]}" --approver deny -- git -c alias.p=push p
	is "$(field .status)" denied
}

@test "an allow rule covers only the real program, and only that verb" {
	rules
	cp /bin/echo git && ln -s /usr/bin/id cat
	is "$(verdict ./git status) $(verdict ./cat) $(verdict git -C status gc) $(verdict git -c a=b status)" "deny deny deny deny"
	is "$(verdict git -C . status) $(verdict env git log) $(verdict env)" "allow allow deny"
}

@test "chains are covered: a shell line, a Makefile, a script's interpreter" {
	rules
	printf 'all:\n\t@cat file && wget RAN\n' >Makefile
	is "$(tsjail -- make | xargs)" "one RAN"
	result "${P[@]}" -c 'git status --short >/dev/null && wget RAN'
	is "$status $(field '[.stdout.text,.denials[0].what]')" '126 ["","wget RAN"]'
	result "${P[@]}" -- make
	is "$(field '[.stdout.text,.denials[0].what]')" '["one\n","wget RAN"]'
	sed -i '1s/deny/allow/' "$T/p.ini"
	printf '#!%s RAN\n' "$T/bin/wget" >script && chmod +x script
	has "$(tsjail -- ./script)" RAN
	result "${P[@]}" -- ./script
	is "$(field .status)" denied
	result "${P[@]}" -c 'true; ./script'
	is "$(field .status)" denied
}

@test "the loader and a memfd are refused" {
	rules allow
	local loader memfd='import os; fd = os.memfd_create("x"); os.write(fd, open("/bin/echo", "rb").read()); os.execve(fd, ["echo", "RAN"], {})'
	loader=$(ldd /bin/echo | grep -o '/[^ ]*ld-linux[^ ]*')
	is "$(tsjail -- "$loader" /bin/echo RAN) $(tsjail -- python3 -c "$memfd")" "RAN RAN"
	result "${P[@]}" -c "true; $loader /bin/echo RAN"
	is "$(field '[.status,.stdout.text]')" '["denied",""]'
	tsjail "${P[@]}" -- "$loader" --version
	result "${P[@]}" -- python3 -c "$memfd"
	is "$(field '[.status,.stdout.text]')" '["denied",""]'
}

@test "Landlock backs an allowlist" {
	[ "$(landlock_abi)" -ge 2 ] || skip "this kernel has no usable Landlock"
	rules
	# The kernel starts a program's loader with no execve, so only Landlock can refuse that.
	echo 'int main(void) { return 0; }' | gcc -xc - -o "$T/bin/cat" "-Wl,--dynamic-linker=$PWD/loader"
	cp "$(ldd /bin/echo | grep -o '/[^ ]*ld-linux[^ ]*')" loader
	tsjail -- cat
	jail "${P[@]}" -- cat
	is "$status" 126
}

@test "arguments can be bounded in length, characters and place" {
	printf '[cat]\nmatch = cat\ndecision = allow\nmax-arg-length = 24\narg-chars = a-z./=-\npaths = workspace\n' >"$T/p.ini"
	ln -s /etc out
	is "$(verdict cat a/b -n /dev/null)" allow
	local bad
	for bad in aaaaaaaaaaaaaaaaaaaaaaaaa 'a;b' /etc/passwd ../x absent/../../x out/passwd --file=/etc/passwd -f/etc/passwd; do
		is "$bad $(verdict cat "$bad")" "$bad deny"
	done
}

@test "a rule's deadline replaces a profile's, but not a shorter flag" {
	printf 'default = allow\n[poll]\nmatch = sleep\ndecision = allow\ntimeout = 1m\n' >"$T/p.ini"
	printf 'timeout = 1s\npolicy = p.ini\n' >"$T/profile.ini"
	tsjail --profile "$T/profile.ini" -- sleep 1.3
	tsjail --profile "$T/profile.ini" -c 'sleep 1.3; true'
	jail --profile "$T/profile.ini" --timeout 0.2 -- sleep 9
	is "$status" 124
}

@test "an approver program gets the request, and its answer is recorded" {
	rules
	approver "cat >$T/request"
	jail "${P[@]}" --approver "$T/approver" --write -- env git push 'a b'
	is "$(jq -c '[.argv,.cwd,.reason,.changes]' "$T/request")" "[[\"git\",\"push\",\"a b\"],\"$PWD\",\"publishes commits\",[\"files in $PWD\"]]"
	is "$(row '[.status,.policy[]]')" "[\"exited\",\"ask\",\"git-push\",\"$T/approver\"]"
	approver 'exit 1'
	result "${P[@]}" --approver "$T/approver" -- git push
	is "$status $(field .status)" "126 denied"
	has "$stderr" "find another way"
}

@test "no approver, no answer in time, or a crash means needs_approval" {
	rules
	run setsid -w tsjail --quiet --json "${P[@]}" -- git push
	has "$status $output" '"status":"needs_approval"'
	for script in 'exec sleep 60' 'kill -SEGV $$'; do
		approver "$script"
		result "${P[@]}" --approver "$T/approver" --approval-timeout 0.5 -- git push
		is "$status $(field '[.status,.stderr.bytes]')" '126 ["needs_approval",0]'
	done
}

@test "an approval covers one request once, and waiting does not use up the deadline" {
	rules
	approver "echo asked >>$T/log; sleep 1.5"
	result "${P[@]}" --approver "$T/approver" --timeout 2.5 -c 'git push; git push; cat file'
	is "$(field '[.status,.stdout.text]') $(wc -l <"$T/log")" '["exited","one\n"] 2'
}

@test "the prompt on a terminal shows the escaped command, and No is the default" {
	rules
	answer() {
		python3 - "$1" tsjail "${P[@]}" -- git push $'\e[2Jx' <<-'END'
			import os, pty, sys
			pid, fd = pty.fork()
			if not pid:
			    os.execvp(sys.argv[2], sys.argv[2:])
			seen = b""
			while b"[y/N]" not in seen:
			    seen += os.read(fd, 4096)
			os.write(fd, sys.argv[1].encode() + b"\n")
			os.waitpid(pid, 0)
			print(seen.decode())
		END
	}
	run answer ""
	has "$output" "git push \$'\\x1b[2Jx'"
	has "$output" "$PWD"
	is "$(row .status)" denied
	answer y
	is "$(row '[.status,.policy.approver]')" '["exited","tty"]'
}

@test "allow-all needs --accept-risk, which no profile can give, and warns" {
	rules
	jail "${P[@]}" --approver allow-all -- git push
	refused --accept-risk
	echo 'accept-risk = true' >"$T/risk.ini"
	jail --profile "$T/risk.ini" -- echo RAN
	refused "cannot be set by a profile"
	jail "${P[@]}" --approver allow-all --accept-risk -- git push
	is "$(row .status)" exited
	has "$stderr" warning
}

@test "under the agent profile, only what changes the host needs a yes" {
	needs_namespaces "stages"
	tsjail --profile agent --approver deny -- touch staged
	jail --profile agent --approver deny --write -- touch direct
	is "$status" 126
	run setsid -w tsjail stage apply default
	has "$status $output" "126 tsjail: tsjail stage apply default needs approval"
	is "$(ls)" ""
	tsjail stage apply default --approver /bin/true
	is "$(ls)" staged
}

@test "a broken policy is refused with its line, and a messy one loads" {
	local text
	for text in '[a]\nmatch = x\ndecision = alow' '[a]\nmatch = x\ndecison = deny' '\n\n[a]\nmatch = x' \
		'[a]\ndecision = deny\nexample = y\nmatch = x'; do
		printf '%b\n' "$text" >p.ini
		jail --policy p.ini -- echo RAN
		refused p.ini:3
	done
	jail policy check p.ini
	is "$status" 1
	printf '\xef\xbb\xbfDefault = "Deny"\r\n[A]\r\n\tMatch = echo\xc2\xa0RAN\r\nDecision = ALLOW\r\n' >p.ini
	is "$(tsjail --policy p.ini -- echo RAN)" RAN
	tsjail policy check developer
	is "$(tsjail --policy read-only -c 'ls | wc -l; touch /tmp/x 2>/dev/null || echo no' 2>/dev/null | xargs)" "1 no"
}

@test "rules are refused where a container holds the seccomp listener" {
	run --separate-stderr probe hold-listener tsjail --policy developer -- echo RAN
	refused listener
}

@test "argv[0], nested scripts and descriptor paths do not hide a program" {
	rules allow
	printf '#!/usr/bin/git push\n' >push && printf '#!%s\n' "$T/bin/wget" >inner && printf '#!./inner\n' >outer
	chmod +x push inner outer && mkdir d && ln -s "$T/bin/wget" d/4
	local line
	for line in 'exec -a git-push git' ./push './outer RAN' 'exec 3<d 4</bin/true; /dev/fd/3/4 RAN'; do
		result "${P[@]}" --approver deny -c "true; $line"
		lacks "$(field .stdout.text)$(field .stderr.text)" "No configured push"
		lacks "$(field .stdout.text)" RAN
		has "$(field '.status + " " + .stderr.text')" "$([[ $line == */dev/fd/* ]] && echo "/dev/fd/3/4: " || echo denied)"
	done
	approver "cat >$T/request; exit 1"
	jail "${P[@]}" --approver "$T/approver" -c 'exec -a ls git push'
	is "$(jq -r .program "$T/request")" /usr/bin/git
	jail "${P[@]}" --approver "$T/approver" --write --confirm-changes -- env A=1 git push
	is "$(jq -r .command "$T/request")" "env A=1 git push"
}

@test "a signal does not make execve fail" {
	tsjail --policy developer -c 'for i in $(seq 400); do sh -c ": & exec /bin/true" || exit; done'
}

@test "what was read from a caller counts only while that caller still waits" {
	traced -e trace=ioctl,pread64 tsjail --policy developer -c 'true; /bin/true; true'
	has "$(grep -oE 'pread|ID_VALID|NOTIF_SEND' "$T/trace" | uniq | xargs)" "NOTIF_SEND pread ID_VALID NOTIF_SEND"
}

@test "policy learn writes rules that allow the run, and little else" {
	make_repo
	script_at ./build 'git -C . status >/dev/null; t=$(mktemp -d)/t; cp /bin/true $t && $t; cat file'
	jail policy learn -o rules.ini -- ./build
	is "$(sed -n 's/^match = //p' rules.ini | xargs)" "./build git status mktemp cp $(landlock && echo "$TMPDIR/tsjail-*" || echo '/tmp/*') cat"
	jail --policy rules.ini -- ./build
	is "$status $output" "0 one"
	jail --policy rules.ini -- git push
	is "$status" 126
	printf '[no]\nmatch = id\ndecision = deny\n' >>rules.ini
	script_at $'./a b|*\n' true
	jail policy learn -o rules.ini -c 'git log >/dev/null; id; ./a\ *; true'
	has "$stderr" "still denies id"
	is "$(sed -n 's/^match = //p' rules.ini | tail -n 3 | tr '\n' ,)" "id,git log,./a?b???,"
}

@test "a program that the run builds can be allowed by its path" {
	local build='mkdir out; cp /bin/echo out/m && out/m built'
	tsjail policy learn -o "$T/rules.ini" --scratch -c "$build"
	jail --policy "$T/rules.ini" --scratch -c "$build"
	is "$status $output" "0 built"
}

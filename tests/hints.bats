# Each hint works when it is followed, and an ordinary failure gets none.
load helpers/common

# Fails with a hint that holds the text, and succeeds with the options that the hint ends in, or
# with those in FIX. THEN is the line as the hint would have it: follows TEXT [OPTION...] LINE
follows() {
	local options=("${@:2:$#-2}") line=${*: -1} advice
	result "${options[@]}" -c "$line"
	advice=$(field '[.hints[], .error.hint // empty] | join("|")')
	has "$advice" "$1"
	((status != 0))
	eval "options+=(${FIX-$(grep -oP 'add \K--.*' <<<"$advice")})"
	tsjail "${options[@]}" -c "${THEN-$line}" >/dev/null
}

@test "the hints about files" {
	mkdir "$T/data" && touch "$T/data/a" .env && ln -s "$T/data/a" link
	FIX=--scratch follows --scratch 'mkdir new'
	FIX=--write follows --write 'touch new'
	follows "is not shown" "cat $T/data/a"
	FIX="--ro $T/data/a" follows "is a link to something" 'cat link'
	FIX="--rw $T/data" follows "its folder with --rw" --system-path "$T/data/a" "touch $T/data/a"
	FIX="--ro '' --rw $T/data/a" follows "with --rw in place" --ro "$T/data/a" "touch $T/data/a"
	FIX="--unhide .env" follows "hidden on purpose" --hide .env 'cat .env'
	follows --keep-fd 'cat /dev/fd/9' 9< <(echo a)
	THEN='touch "${TMPDIR:-/tmp}/made"' follows "write under" 'touch /usr/made'
	landlock || FIX="--ro '' --rw $T/data" follows "that path is read-only" --write --ro "$T/data" "cd $T/data && touch b"
}

@test "the hints about Landlock's private folders" {
	landlock || skip "these hints are given under the landlock isolation"
	THEN='touch $TMPDIR/made' follows 'use $TMPDIR' "touch /tmp/$MARK"
	THEN='touch $PWD/new' follows "works on a copy" --scratch "touch $PWD/new"
	FIX=--write follows "works on a copy" --scratch "touch $PWD/new"
}

@test "the hints about overlayfs" {
	needs_namespaces overlayfs
	mkdir a && touch a/file
	local rename='python3 -c "import os; os.rename(\"a\", \"b\")"'
	THEN='mv a b' follows "use mv" --scratch "$rename"
	FIX=--write follows "use mv" --scratch "$rename"
	mcp <<-'END'
		server = Server("--stage", "s")
		has(server.run("touch new", read_only=True), "run it again without that")
		has(server.run("touch new && echo made"), "made")
	END
	((EUID == 0)) || skip "for the rest: only root can make another owner's file"
	install -m 666 -o 4321 /dev/null theirs
	FIX=--write follows "another owner or group" --scratch 'echo a >>theirs'
	chown 0 theirs && tsjail --scratch -c 'echo a >>theirs'
}

@test "the hints about git" {
	make_repo && git clone -q --shared . "$T/borrower" && git init -q --separate-git-dir "$T/apart.git" "$T/tree"
	landlock || follows "to change it" --write 'git remote add origin ../elsewhere'
	mkdir sub && cd sub
	follows --whole-repository 'git log'
	follows --workspace --workspace . 'git log'
	cd "$T/borrower"
	follows "borrows objects" 'git log'
	cd "$T/tree"
	follows "leads outside" 'git status'
	follows "leads outside" --write 'git commit --allow-empty -m first'
}

@test "the hints about other worktrees, and about settings that did not pass" {
	make_repo && git worktree add -q "$T/other"
	landlock || FIX="--ro $T/other" follows "other worktrees" --write "git -C $T/other status"
	git config --global alias.ask '!echo "Authorization: Bearer $(echo abcdefghijklmnopqrstuvwxyz0123456789)" https://me:hunter2hunter2@example.test'
	THEN='git -c alias.ask=status ask' follows "git -c NAME=VALUE" 'git ask'
}

@test "the hints about limits and input" {
	use_probe
	FIX="--file-size 9M" follows --file-size --file-size 1K 'head -c 2K /dev/zero >~/x || exit'
	landlock || FIX="--tmp-size 9M" follows --tmp-size --tmp-size 64K 'head -c 1M /dev/zero >~/x || { rm ~/x; false; }'
	local many='for i in 1 2 3 4 5 6 7 8; do sleep 1 & done; wait'
	result --pids 4 -- sh -c "$many"
	[[ $(field .limits.pids.by) != @(rlimit|kernel) ]] || has "$stderr" "--pids 4: raise it"
	tsjail --pids 64 -- sh -c "$many"
	mkfifo "$T/in"
	FIX="--no-stdin --timeout 60" follows --no-stdin --timeout 1 cat <>"$T/in"
}

@test "the hints about the network" {
	network <<-'END'
		for url in http://allowed.test http://allowed.test:8080; do
			tsjail -- curl -sS unknown.test 2>&1 | grep -c 'hint: .*add --allow-host HOST'
			advice=$(tsjail --json --allow-host other.test -- curl -sf $url | jq -r '.hints[0] | split("add ")[1]')
			tsjail $advice -- curl -sf $url
		done 2>/dev/null
		advice=$(tsjail --json --allow-host inner.test -- curl -sf inner.test | jq -r '.hints[0] | split("with ")[1]')
		tsjail --allow-host inner.test ${advice/ADDRESS/127.0.0.1} -- curl -sf inner.test
	END
	is "${lines[*]}" "1 hello 1 hello hello"
}

@test "the hints about the proxy" {
	cat >many.py <<-'END'
		import resource, socket, sys
		resource.setrlimit(resource.RLIMIT_NOFILE, (2000, 2000))
		held = [socket.create_connection(("127.0.0.1", 61080)) for _ in range(int(sys.argv[1]))]
		held[-1].send(b"GET http://allowed.test/ HTTP/1.1\r\n\r\n")
		exit(b" 200" not in held[-1].recv(12))
	END
	network <<-'END'
		advises() { j --json -- "${@:2}" | jq -r '.hints[]' | grep -c -- "$1"; }
		advises 'use $HTTPS_PROXY' bash -c ': </dev/tcp/203.0.113.1/80'
		j -c 'curl -sS --proxy "$HTTPS_PROXY" allowed.test'
		advises 'by that name, with --allow-host other.test$' curl -sSk --connect-to ::allowed.test: https://other.test
		j --allow-host other.test -- curl -sSk https://other.test
		advises 'at most 1024 connections' python3 many.py 1025
		j -- python3 many.py 1024 && echo fewer
	END
	is "${lines[*]}" "1 hello 1 hello 1 fewer"
}

@test "the hint about owners" {
	touch a && tar cf a.tar --owner 4321 a
	FIX="--env TAR_OPTIONS=--no-same-owner" follows TAR_OPTIONS --env TAR_OPTIONS=--same-owner 'tar xf a.tar -C ~'
	command -v fakeroot >/dev/null || skip "fakeroot is not installed"
	needs_namespaces "System V queues, which fakeroot uses"
	tsjail --write -- fakeroot chown 4321:4321 a
}

@test "ordinary failures get no hint and no notice" {
	make_repo && echo 'int main(void) { return missing; }' >a.c && printf 'all:\n\tfalse\n' >Makefile && echo '{}' >package.json
	local line
	while read -r line; do
		result --scratch -c "$line"
		is "$line $(field '[.exit_code > 0, .hints, .notices]')" "$line [true,[],[]]"
	done <<-'END'
		false
		cat missing
		cat src/missing.c
		cd missing
		ls --bogus
		no-such-program
		./file
		grep absent file
		diff file a.c
		mkdir file
		make
		make missing
		cc a.c
		cc missing.c
		git checkout missing
		git commit -m empty
		python3 -c 'import missing'
		python3 -c 'open("data/missing.csv")'
		python3 -c 'assert 1 == 2'
		python3 missing.py
		node -e 'require("missing")'
		node -e 'require("./missing")'
		node -e 'require("fs").readFileSync("missing")'
		node -e 'throw new Error("not found")'
		npm run --silent missing
		probe syscall io_uring_setup
		tar xf missing.tar
		java Missing
		curl -sS 127.0.0.1:1
	END
}

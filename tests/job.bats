# What a CI job needs: exports, an image, ids, variables, a checkout without its token, and GitHub's files.
load helpers/common

exporting() { result --scratch --export-to "$T/out" "${@:1:$#-1}" -c "${*: -1}"; }
exported() { (cd "$T/out" && find . ! -type d -printf '%P\n' | sort | xargs); }

@test "--export copies the files that match, at their paths, even from a failed run" {
	mkdir src && echo old >src/kept.xml
	exporting --export 'dist/**' --export '**/*.xml' --export 'none/*' 'mkdir -p dist/a b/c; echo x >dist/a/tool; chmod 4755 dist/a/tool; echo y >b/c/r.xml; touch other; exit 3'
	is "$status $(exported)" "3 b/c/r.xml dist/a/tool src/kept.xml"
	is "$(field .exported) $(stat -c %a "$T/out/dist/a/tool") $(ls)" '["b/c/r.xml","dist/a/tool","src/kept.xml"] 755 src'
	has "$(field .notices)" "nothing was exported for none/*"
}

@test "--export follows no link on either side, and takes nothing hidden or protected" {
	mkdir "$T/private" "$T/out" && echo canary | tee "$T/private/key" >.env
	exporting --hide .env --export '*' "ln -s $T/private/key file; ln -s $T/private folder; mkfifo pipe; mkdir -p a/.git; echo x | tee a/.git/config >plain"
	is "$status $(exported)" "0 plain"
	has "$(field .notices)" "left out .env, a/.git, file, folder, pipe"
	ln -s "$T/private" "$T/out/dist" && ln -sf "$T/private/key" "$T/out/plain"
	exporting --export plain --export dist 'echo new >plain'
	exporting --export dist 'mkdir dist; echo new >dist/key'
	is "$status $(<"$T/private/key") $(<"$T/out/plain")" "125 canary new"
	ln -s "$T/private" planted
	jail --scratch --export key --export-to planted -c 'echo RAN | tee key'
	refused planted
	echo 'scratch = true' >p.ini
	jail --profile p.ini --export '*' --export-to . -c 'echo x | tee -a p.ini .envrc >made'
	is "$(echo .envrc*) $(<made) $(<p.ini)" ".envrc* x scratch = true"
	make_repo && git config core.hooksPath hooks
	jail --scratch --export hooks --export-to . -c 'mkdir hooks; touch hooks/pre-commit'
	jail --scratch --hide "$T/private" --export private --export-to "$T" -c 'mkdir private; echo new >private/key'
	is "$(echo hooks*) $(<"$T/private/key")" "hooks* canary"
	jail --scratch --export made --export-to .git/hooks -- echo RAN
	refused "hidden or protected"
}

@test "--export has a size limit, and needs --scratch and a place" {
	exporting --export '*' --export-size 1M 'echo x >a; truncate -s 1T b'
	is "$status $(exported)" "125 "
	has "$(field .error.hint)" --export-size
	jail --export a --export-to out -- echo RAN
	refused "add --scratch"
	jail --export a --scratch -- echo RAN
	refused "add --export-to"
	jail --export ../a -- echo RAN
	refused "from the top of the workspace"
}

# A small system, from the host's programs.
make_image() {
	local program
	mkdir -p "$T/image"/{usr/bin,etc,var/tmp,tmp,opt} && ln -s usr/bin "$T/image/bin" && echo image >"$T/image/etc/name"
	for program in /usr/bin/{dash,cat,env,id,ls}; do
		cp "$program" "$T/image/usr/bin"
		ldd "$program" | grep -o '/[^ ]*' | xargs cp -L --parents -t "$T/image"
	done
	ln -s /usr/bin/dash "$T/image/usr/bin/sh"
}

@test "--rootfs takes the system from an image, read-only, and nothing of the host's" {
	needs_namespaces "images"
	make_image && echo work >file
	jail --rootfs "$T/image" -c 'cat /etc/name file; ls /usr/bin; id -u; echo x >/tmp/a && ! echo x >/opt/a'
	is "$status $(xargs <<<"$output")" "0 image work cat dash env id ls sh $(id -u)"
	printf '[a]\nmatch = sh|dash|cat\ndecision = allow\n' >rules.ini
	result --rootfs "$T/image" --policy rules.ini -c 'cat file; ls'
	is "$(field '[.status, .stdout.text, .programs[-1], .grants.rootfs]')" "[\"denied\",\"work\\n\",\"/usr/bin/cat\",\"$T/image\"]"
	result --rootfs "$T/image" --policy rules.ini -- ls
	is "$status $(field .stdout.text)" "126 "
	jail --rootfs / -- echo RAN
	refused "would show"
	jail --rootfs "$T/image" --hide "$T/image/etc/n*" -- echo RAN
	refused "would show"
	ln -s "$T/image" planted
	jail --rootfs planted -- echo RAN
	refused planted
}

@test "--user changes the ids inside, and gives no rights" {
	if landlock; then
		jail --user 1000 -- echo RAN
		refused "needs the namespaces isolation"
		return
	fi
	jail --user 1234:99 --write -c 'id; echo $USER; touch made; stat -c %u made'
	is "${lines[0]%% groups*} ${lines[*]:1} $(stat -c %u made)" "uid=1234(user) gid=99(user) user 1234 $(id -u)"
	jail --user 0 -c 'id -un; grep CapEff /proc/self/status; touch other'
	is "$status $(xargs <<<"$output")" "1 root CapEff: 0000000000000000"
	jail --user nobody -- echo RAN
	refused "give numbers"
}

@test "--env-file reads a dotenv file, passes nothing of the caller's, and follows no planted link" {
	printf '\xef\xbb\xbf# note\r\nexport A=one two # note\r\nB = "x\\ny $HOME #"\r\n\r\nC='\''l1\r\nl2'\''\r\nD=\r\nE=a#b\r\nF=file' >vars
	jail --env F=flag --env-file vars -c 'printf "[%s]" "$A" "$B" "$C" "$D" "$E" "$F"'
	is "$output" $'[one two][x\ny $HOME #][l1\nl2][][a#b][flag]'
	printf 'A=1\nHOME\n' >vars
	jail --env-file vars -- echo RAN
	refused vars:2 "use --env NAME"
	printf 'A="fake-secret\n' >vars
	jail --env-file vars -- echo RAN
	refused vars:1 "not closed"
	echo KEY=canary >"$T/private" && ln -s "$T/private" .env
	jail --env-file .env -- echo RAN
	refused .env
}

@test "under the ci profile, git works and the checkout's token can't be read" {
	make_repo
	git config http.https://example.org/.extraheader 'AUTHORIZATION: basic CANARY'
	git remote add origin https://gitlab-ci-token:CANARY@example.org/a.git
	deep=.git/modules/a/HEAD/c/d/e/f/g/h && mkdir -p $deep && touch $deep/HEAD && cp .git/config $deep
	printf '[http]\nextraHeader = a \\\nCANARY\n' >.git/more && git config include.path more
	local look='grep -rls CANARY . "$0" | wc -l; git remote get-url origin; git log --format=%s'
	jail --profile ci -- bash -c "$look; git config user.name Job && git config user.name" "$PWD"
	is "${lines[*]}" "0 https://example.org/a.git first Job"
	jail --profile ci --no-hide-git-logins -- bash -c "$look" .
	is "${lines[0]}" 6
	! landlock || skip "the rest needs namespaces"
	for mode in --no-scratch --write --persist "--persist --write --session w"; do
		read -ra mode <<<"$mode"
		for _ in 1 2; do
			jail --profile ci "${mode[@]}" -- bash -c "$look" .
			is "${mode[*]} ${lines[*]}" "${mode[*]} 0 https://example.org/a.git first"
			git config core.round "$RANDOM"
		done
	done
	tsjail session stop --all
}

step() { # SCRIPT
	for name in OUTPUT STEP_SUMMARY ENV PATH; do export "GITHUB_$name=$T/$name" && : >"$T/$name"; done
	echo "$1" >"$T/step"
	run --separate-stderr tsjail-sh -e "$T/step"
}

@test "a step's outputs and summary arrive as checked text, and its environment and PATH never do" {
	step 'test -f $GITHUB_OUTPUT; printf "a=1\r\nb<<E\nx\033[2J\ngh""p_0123456789abcdefghijABCDEFGHIJ012345\nE\n" >>$GITHUB_OUTPUT
		echo "# Done ![](u)" >>$GITHUB_STEP_SUMMARY; echo BASH_ENV=x >>$GITHUB_ENV; echo /x >>$GITHUB_PATH'
	is "$status $(sed 's/[0-9a-f]\{32\}/END/' "$T/OUTPUT" | tr '\n' ' ')" '0 a<<END 1 END b<<END x\x1b[2J [REDACTED:github-token] END '
	is "$(cat "$T"/{STEP_SUMMARY,ENV,PATH})" '# Done &#33;[](u)'
	has "$stderr" '$GITHUB_ENV was dropped'
	echo a=canary >"$T/private"
	for script in 'echo "a b=1" >>$GITHUB_OUTPUT' 'echo "a<<E" >>$GITHUB_OUTPUT' 'truncate -s 2M $GITHUB_OUTPUT' "ln -sf $T/private \$GITHUB_OUTPUT"; do
		step "$script"
		is "$status $(<"$T/OUTPUT")" "125 "
	done
}

@test "steps share a jail through a session, and a later one exports what an earlier one built" {
	printf 'extends = ci\npersist = true\n' >jail.ini
	export TSJAIL_PROFILE=jail.ini TSJAIL_SESSION=job
	step 'echo built >product; echo a=1 >>$GITHUB_OUTPUT'
	step 'echo "b=$(cat product)" >>$GITHUB_OUTPUT'
	is "$(sed -n 2p "$T/OUTPUT") $(wc -l <"$T/OUTPUT")" "built 3"
	jail --export product --export-to "$T/out" -- true
	tsjail session stop job
	is "$(<"$T/out/product") $(ls)" "built jail.ini"
}

@test "the ci profile archives the whole masked log" {
	tsjail --profile ci -c 'seq 3000000; echo gh""p_0123456789abcdefghijABCDEFGHIJ012345' >/dev/null
	is "$(tsjail audit output last | sed -n '1p;3000000,$p' | xargs)" "1 3000000 [REDACTED:github-token]"
	jail --profile ci -c 'echo short'
	is "$(row .archived)" true
}

@test "the ci profile hides the token of every checkout in the workspace" {
	touch HEAD
	for top in vendor/node_modules/second .; do
		git init -q $top && git -C $top config http.extraheader 'AUTHORIZATION: basic CANARY'
	done
	git clone -q --bare . mirror 2>/dev/null && git -C mirror remote set-url origin https://a:CANARY@example.org/a
	is "$(tsjail --quiet --profile ci -c 'grep -rls CANARY . | wc -l') $(grep -rl CANARY . | wc -l)" "0 3"
}

@test "the ci profile has none of the runner's caches, build variables or settings" {
	mkdir -p ~/.m2/repository ~/go/pkg/mod ~/.cache/ms-playwright ~/.cargo/{bin,registry}
	for folder in .m2/repository go/pkg/mod .cache/ms-playwright .cargo/registry; do echo CANARY >~/$folder/own; done
	echo 'tag=CANARY' >~/.npmrc && git config --global alias.co CANARY && git config --global user.name Job
	export GRADLE_OPTS=-Da=CANARY PATH=$PATH:~/.cargo/bin
	look="cat $HOME/{.m2/repository,go/pkg/mod,.cache/ms-playwright,.cargo/registry}/own ~/.npmrc 2>/dev/null; git config alias.co; echo \$GRADLE_OPTS; git config user.name"
	is "$(tsjail --quiet --profile ci -c "$look" | xargs)" Job
	is "$(tsjail --quiet -c "$look" | grep -c CANARY)" 7
}

@test "a workflow command is broken up however long its line is" {
	for line in '::stop-commands %70000s::t' '%70000s::stop-commands::t' '%65530s::stop-commands %70000s::t'; do
		is "$(tsjail --quiet --profile ci -- printf "$line\n" '' | grep -c '::stop')" 0
	done
}

@test "an export searches at any depth, and keeps holes" {
	exporting --export '**/*.xml' 'deep=$(printf "d/%.0s" $(seq 1200)); mkdir -p $deep; echo x >d/a.xml; truncate -s 500M d/a.xml; echo y >>d/a.xml'
	is "$status $(exported) $(stat -c %s "$T/out/d/a.xml") $(tr -d '\0' <"$T/out/d/a.xml" | xargs)" "0 d/a.xml 524288002 x y"
	(($(stat -c %b "$T/out/d/a.xml") < 10000))
}

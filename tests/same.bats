# Ordinary work gives the same result inside as outside, or the run says why not.
load helpers/common

# The line's output and status must be the same bare and in the jail: same [OPTION...] LINE
same() {
	local inside outside
	inside=$(tsjail --quiet "${@:1:$#-1}" -c "${*: -1}" 2>&1; echo "status $?")
	outside=$(bash -c "${*: -1}" 2>&1; echo "status $?")
	is "$inside" "$outside"
	has "$inside" "status 0"
}
unreadable() { for path; do contained "" "grep canary $path"; done; }
needs() { command -v "$1" >/dev/null || skip "$1 is not installed"; }

# bats test_tags=slow
@test "everyday commands give the same result, or the manual says why not" {
	unsanitized "slow, and the other tests cover the same code"
	((EUID != 0)) || skip "slow, and the manual's list is for an unprivileged user"
	run python3 -B "$ROOT/tests/everyday/compare.py" "$T/everyday" 3>&-
	echo "# ${lines[-1]}" >&3
	is "$status" 0
}

@test "git keeps the user's ignore list, attributes, hooks and habits, and none of their tokens" {
	make_repo
	mkdir -p ~/dotfiles "$T/xdg/git" && git init -q ~/dotfiles && mv ~/.gitconfig ~/dotfiles/config && ln -s dotfiles/config ~/.gitconfig
	echo '*.local' >~/dotfiles/ignore && ln -s dotfiles/ignore ~/.ignore && echo '*.txt eol=crlf' >"$T/xdg/git/attributes"
	script_at ~/dotfiles/hooks/commit-msg 'echo hooked >>"$1"'
	git config -f ~/release user.name Release && git config -f ~/release http.cookieFile canary
	export XDG_CONFIG_HOME=$T/xdg
	cat >>~/.gitconfig <<-'END'
		[core] excludesFile = ~/.ignore
		hooksPath = ~/dotfiles/hooks
		[pull] rebase
		[includeIf "onbranch:release"] path = ~/release
		[color "diff"] meta = bold red
		[pretty] quoted = "\"%s\" \\ #"
		[alias] last = log -1 --format=%B
		leak = "!curl -H 'Authorization: canary'"
		[http] extraHeader = canary
		[url "https://me:canary@example.org/"] insteadOf = ex:
		[credential] helper = canary
		[sendemail] smtpPass = canary
	END
	touch notes.local
	tsjail --write -c 'git clean -fdq; git commit -q --allow-empty -m second'
	[ -e notes.local ]
	same 'git last; git check-attr eol a.txt; git config --bool pull.rebase; git config color.diff.meta; git config pretty.quoted'
	has "$(git last)" hooked
	same --scratch 'git switch -qc release; git config user.name'
	lacks "$(tsjail -c 'git config -l; cat ~/.gitconfig*')" canary
	jail -- git leak
	has "$stderr" "with git -c NAME=VALUE"
	tsjail -- git -c alias.leak=status leak
}

@test "a global hook or filter that lies elsewhere is shown" {
	make_repo && script_at ~/bin/check false && script_at ~/bin/up 'tr a-z A-Z' && mkdir ~/hooks && ln -s ../bin/check ~/hooks/pre-commit
	git config --global core.hooksPath ~/hooks && git config --global filter.up.clean ~/bin/up && echo 'file filter=up' >.gitattributes
	same --write '! git commit --allow-empty -m second && git hash-object file'
}

@test "a git setting that can't be honoured is named, and a planted one shows nothing" {
	make_repo
	git config --global commit.gpgsign true
	jail --write -- git commit -q --allow-empty -m second
	has "$status $stderr" "git's commit.gpgsign is not in force"
	jail -- git log
	is "$stderr" ""
	echo canary >~/key && git config --global include.path "$PWD/extra" && git config -f extra core.excludesFile ~/key
	unreadable ~/key
	git config -f "$T/trusted" core.excludesFile ~/key && git config -f extra --unset core.excludesFile && git config -f extra include.path "$T/trusted"
	unreadable ~/key
	jail -- git status
	has "$stderr" "git's core.excludesfile is not in force"
	git config core.attributesFile ~/key
	jail --write -- true
	has "$stderr" "git will go without $HOME/key"
	git config --unset core.attributesFile && script_at ~/check false && ln -s ~/check .git/hooks/pre-commit
	jail --write -- true
	has "$stderr" "git will go without $PWD/.git/hooks/pre-commit"
}

@test "a file that belongs to a filter is stored as outside, or refused" {
	needs git-lfs
	make_repo && git lfs install --skip-repo && git lfs install --local --skip-smudge && git config --remove-section filter.lfs
	git config --global filter.scrub.clean "sed 's/canary/x/'"
	printf '%s\n' '*.bin filter=lfs' '*.ini filter=scrub' >.gitattributes && echo large >a.bin && echo canary >a.ini
	tsjail --write -- git add a.bin
	has "$(git show :a.bin)" "git-lfs"
	jail --write -- git add a.ini
	is "$status $(git ls-files a.ini)" "128 "
}

@test "a write that a protected file blocked is named, though git succeeds" {
	needs_namespaces "protected files"
	make_repo && mkdir .vscode && echo one >.vscode/settings.json && git add -A && git commit -qm one
	git switch -qc other && echo two >.vscode/settings.json && git commit -qam two && git switch -q main
	jail --write -- git checkout -q other
	has "$status $stderr" "tsjail: a write was refused: $PWD/.vscode is protected"
}

@test "--whole-repository shows the top, but never the home folder or a shared one" {
	make_repo && mkdir -p a/b && cd a/b
	same --whole-repository 'pwd; git log --format=%s; cat ../../file'
	git init -q ~ && mkdir ~/app && cd ~/app
	is "$(tsjail --whole-repository --json -- true | jq -r .workspace.path)" "$PWD"
	mkdir -m 1777 "$T/shared" && git init -q "$T/shared" && mkdir "$T/shared/mine" && cd "$T/shared/mine"
	is "$(tsjail --whole-repository --json -- true | jq -r .workspace.path)" "$PWD"
}

@test "** hides at any depth but in dependency folders, and --unhide makes exceptions" {
	mkdir -p a/b/config node_modules/p "$T/outside" && ln -s "$T/outside" out
	echo canary | tee k.pem a/b/k.pem a/b/config/key a/public.pem node_modules/p/k.pem >/dev/null
	cd a
	local options=(--workspace .. --hide '**/*.pem' --hide '**/config/key' --unhide '**/public.*')
	for path in ../k.pem b/k.pem b/config/key; do contained "$DENIED" "${options[@]}" "cat $path"; done
	same "${options[@]}" 'cat public.pem ../node_modules/p/k.pem'
	tsjail --hide '**/*.pem' --unhide b/k.pem -- cat b/k.pem
	contained "$DENIED" --workspace .. --hide '**/node_modules/p/*.pem' 'cat ../node_modules/p/k.pem'
	for glob in 'a**' '*/**/k.pem' '**/' '**/a/**/b'; do
		jail --hide "$glob" -- echo RAN
		refused "**"
	done
	traced -e trace=getdents64,openat2 tsjail -- true
	lacks "$(<"$T/trace")" "$PWD"
}

@test "the agent profile hides .env files at any depth, and git works with their templates" {
	mkdir -p apps/api && echo A=1 | tee .env.example apps/api/.env.example >/dev/null && echo .env >.gitignore
	make_repo && git add -A && git commit -qm templates && echo canary >apps/api/.env
	contained "$DENIED" --profile agent 'cat apps/api/.env'
	tsjail --profile agent --scratch --policy '' -c 'set -e; echo B=2 >>.env.example; git diff; git add -A; git stash'
	contained "$DENIED" --profile agent --hide .env.example 'cat .env.example'
	! landlock || skip "the rest needs namespaces"
	tsjail --profile agent --quiet -c 'mkdir -p a/b; echo mine | tee a/b/.env .env.local'
	mkdir -p a/b && echo canary | tee a/b/.env .env.local
	lacks "$(tsjail stage diff default)" canary
}

@test "a version manager's shim runs the version that the user chose" {
	local data=~/.local/share/mise version
	for version in 1 2 3; do script_at "$data/installs/node/$version/bin/node" "echo $version"; done
	# As mise's do, this looks above the current folder, and then in the global file.
	script_at ~/.local/bin/mise 'for file in ../.tool-versions ~/.config/mise/config.toml; do
		version=$(grep -s ^node "$file" | tr -dc 0-9) && [ "$version" ] && exec ~/.local/share/mise/installs/node/$version/bin/node; done; echo system'
	mkdir -p "$data/shims" ~/.config/mise && ln -s ~/.local/bin/mise "$data/shims/node"
	printf '[env]\nTOKEN = "canary"\n[tools]\nnode = "2"\n' >~/.config/mise/config.toml
	PATH=$data/shims:$PATH
	same node
	unreadable ~/.config/mise/config.toml
	echo 'node 3' >../.tool-versions
	same node
	echo canary >~/key && ln -s ~/key ../.python-version
	unreadable ../.python-version
}

@test "a package that npm installed globally has its dependencies" {
	mkdir -p "$T"/{tool,dep} && echo '{"name": "dep", "version": "1.0.0"}' >"$T/dep/package.json" && echo 'module.exports = 42' >"$T/dep/index.js"
	echo '{"name": "tool", "version": "1.0.0", "bin": "cli.js", "dependencies": {"dep": "file:../dep"}}' >"$T/tool/package.json"
	printf '#!/usr/bin/env node\nconsole.log(require("dep"))\n' >"$T/tool/cli.js"
	npm install -gs --offline --install-links --prefix ~/global "$T/tool"
	mkdir ~/global/etc && echo canary >~/global/etc/npmrc && printf '//r.test/:_authToken=canary\nregistry=https://me:canary@r.test/\nsave-exact=true\n' >~/.npmrc
	PATH=~/global/bin:$PATH
	same 'tool; npm config get save-exact'
	unreadable ~/global/etc/npmrc ~/.npmrc
	jail --allow-host a.test -- true
	has "$stderr" "registry in $HOME/.npmrc is not in force"
	is "$(tsjail --hide ~/.npmrc -- npm config get save-exact)" false
}

@test "Go builds offline from its module cache, and can fill a private one when it has a network" {
	needs go
	local mirror=$T/mirror/example.org/m/@v
	mkdir -p "$mirror" example.org/m@v1.0.0 && echo 'module example.org/m' | tee "$mirror/v1.0.0.mod" >example.org/m@v1.0.0/go.mod
	printf 'package m\nconst N = 42\n' >example.org/m@v1.0.0/m.go && echo '{"Version": "v1.0.0"}' >"$mirror/v1.0.0.info"
	python3 -c 'import glob, sys, zipfile; z = zipfile.ZipFile(sys.argv[1], "w"); [z.write(f) for f in glob.glob("example.org/*/*")]; z.close()' "$mirror/v1.0.0.zip"
	rm -r example.org && printf 'package main\nimport "example.org/m"\nfunc main() { println(m.N) }\n' >main.go
	printf 'module app\ngo 1.19\nrequire example.org/m v1.0.0\n' >go.mod
	GOFLAGS=-modcacherw GOPROXY=file://$T/mirror GONOSUMDB='*' GOSUMDB=off go mod tidy
	same 'go run .'
	tsjail --allow-host a.test --ro "$T/mirror" --env "GOPROXY=file://$T/mirror" -- go run .
	mv ~/go "$T/elsewhere"
	GOPATH=$T/elsewhere same 'go run .'
}

@test "packages in the home folder, and test browsers, are found without the credentials beside them" {
	needs ruby
	local site gems
	site=$(/usr/bin/python3 -m site --user-site) || true
	mkdir -p "$site" ~/.m2/repository ~/.gem && echo 'print("mine")' >"$site/mine.py"
	gems=$(ruby -e 'puts Gem.user_dir')
	mkdir -p gem/lib && echo 'puts "gem"' >gem/lib/mine.rb
	(cd gem && echo 'Gem::Specification.new { |s| s.name, s.version, s.summary, s.authors, s.files = "mine", "1", "s", ["a"], ["lib/mine.rb"] }' >g.gemspec &&
		gem build -q g.gemspec 2>/dev/null && gem install -q --local --user-install mine-1.gem 2>/dev/null)
	[ -d "$gems/gems/mine-1" ]
	script_at ~/.cache/ms-playwright/chromium-1/chrome 'echo browser' && echo jar >~/.m2/repository/a.jar
	echo canary | tee ~/.gem/credentials ~/.m2/settings.xml >/dev/null
	same '/usr/bin/python3 -m mine; ruby -rmine -e ""; ~/.cache/ms-playwright/*/chrome; cat ~/.m2/repository/a.jar'
	unreadable ~/.gem/credentials ~/.m2/settings.xml
}

@test "the certificates that the user trusts are trusted, and the jail's own name resolves" {
	network <<-'END'
		for name in SSL_CERT_FILE CURL_CA_BUNDLE; do env "$name=$SITE/cert.pem" tsjail --allow-host allowed.test -- curl -s https://allowed.test; done
		NODE_EXTRA_CA_CERTS=$SITE/cert.pem tsjail --host-network -- node -e 'require("https").get("https://allowed.test", r => r.pipe(process.stdout))'
		cat "$SITE"/{cert,key}.pem >"$SITE/both.pem"
		SSL_CERT_FILE=$SITE/both.pem tsjail -- cat "$SITE/both.pem" || true
		[ "$TSJAIL_ISOLATION" = landlock ] || tsjail --host-network -- python3 -c 'import socket; socket.gethostbyname(socket.gethostname())'
	END
	is "${lines[*]}" "hello hello hello"
	has "$stderr" "may hold a private key"
}

@test "runtimes size themselves by the jail's memory and cores" {
	printf 'class M { public static void main(String[] a) { var r = Runtime.getRuntime(); System.out.println((r.maxMemory() >> 20 <= 256) + " " + r.availableProcessors());\nfor (int i = 0; i < 3000; i++) a = new String[1 << 18]; } }' >M.java
	local options=(--quiet --memory 512M --cpus 1 --limits best-effort)
	jail "${options[@]}" -- java M.java
	is "$status $output $stderr" "0 true 1 "
	is "$(tsjail "${options[@]}" -c 'nproc; node -p "require(\"v8\").getHeapStatistics().heap_size_limit < 600e6"; echo $GOMEMLIMIT' | xargs)" "1 true 461MiB"
	same --memory none --cpus none 'nproc; getconf _PHYS_PAGES'
}

@test "build variables pass, and one that does not is named" {
	printf 'all:\n\t@echo $(CC) $(CFLAGS) $(LDFLAGS)\n' >Makefile
	CC=clang CFLAGS=-O0 same make
	LDFLAGS=-Lhttps://me:hunter22@a.test jail -- make
	is "$output" cc
	has "$stderr" '$LDFLAGS is not passed, since it seems to hold a secret'
	is "$(MAVEN_OPTS=-DproxyPassword=x tsjail --quiet -c 'env | grep MAVEN; true')" ""
	MODE=fast MY_TOKEN=x jail -c 'echo $MODE $MY_TOKEN'
	is "$stderr" 'tsjail: $MODE is not passed into the jail: add --env MODE'
	mkdir "$T/lib" && PYTHONPATH=$T/lib jail -- true
	has "$stderr" "add --ro $T/lib"
}

@test "help and run are understood" {
	is "$(tsjail help) $(tsjail help stage)" "$(tsjail --help) $(tsjail stage --help)"
	is "$(tsjail run echo a) $(tsjail run --quiet -- echo b) $(tsjail run -c 'echo c')" "a b c"
}

# Real work with real tools. Only a test of a limit, or of what reaches the host, passes a flag.
load helpers/common

# Runs standard input as a script that must succeed, with no word from tsjail.
works() {
	jail "$@" -c "set -e; export tmp=\${TMPDIR:-/tmp}; $(cat)"
	is "$status: $stderr" "0: $stderr"
	lacks "$stderr" "tsjail: "
}

python_works() {
	cat >program.py
	works <<<'/usr/bin/python3 program.py'
}

write_c_program() {
	cat >main.c <<-'EOF'
		#include <stdio.h>
		#include <stdlib.h>
		static int last(int *cells, int count) { return cells[count - 1]; }
		int main(int argc, char **argv)
		{
		    int *cells = calloc(1, sizeof *cells);
		    printf("cell %d\n", last(cells, argc));
		    free(cells);
		}
	EOF
}

@test "make builds with gcc, and AddressSanitizer finds an overflow" {
	write_c_program
	printf '$(tmp)/main: main.c\n\tgcc -g -fsanitize=address -o $@ $<\n' >Makefile
	works <<<'make -s -j2; $tmp/main; ! $tmp/main overflow'
	is "$output" "cell 0"
	has "$stderr" "heap-buffer-overflow"
	has "$stderr" "main.c:3"
}

@test "gdb stops at a breakpoint and shows the stack" {
	write_c_program
	works <<<'gcc -g -o $tmp/main main.c; gdb -q -batch -ex "break last" -ex run -ex bt -ex continue $tmp/main'
	has "$output" "Breakpoint 1, last"
	has "$output" "in main (argc=1"
	has "$output" "exited normally"
}

@test "python makes a virtual environment, and pip installs into it" {
	mkdir -p wheel/greet-1.dist-info
	echo 'print("installed")' >wheel/greet.py
	printf 'Metadata-Version: 2.1\nName: greet\nVersion: 1\n' >wheel/greet-1.dist-info/METADATA
	printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n' >wheel/greet-1.dist-info/WHEEL
	touch wheel/greet-1.dist-info/RECORD
	/usr/bin/python3 -m zipfile -c greet-1-py3-none-any.whl wheel/*
	works <<-'EOF'
		/usr/bin/python3 -m venv ~/env
		~/env/bin/pip install -q --no-index greet-1-py3-none-any.whl
		~/env/bin/python -m greet
	EOF
	is "$output" installed
}

@test "npm installs a local package and runs a script with node" {
	mkdir app double
	echo '{"name": "double", "version": "1.0.0"}' >double/package.json
	echo 'module.exports = n => 2 * n' >double/index.js
	echo '{"scripts": {"test": "node test.js"}}' >app/package.json
	echo 'console.log(require("double")(21))' >app/test.js
	works <<-'EOF'
		cp -r app double $tmp; cd $tmp/app
		npm install --silent --offline --install-links ../double
		npm test --silent
	EOF
	is "$output" 42
}

@test "java compiles and runs a program that uses its security configuration" {
	cat >Main.java <<-'EOF'
		public class Main {
		    public static void main(String[] words) throws Exception {
		        int size = java.security.MessageDigest.getInstance("SHA-256").digest().length;
		        System.out.println(size + " " + java.net.InetAddress.getByName(words[0]).isLoopbackAddress());
		    }
		}
	EOF
	works <<<'javac -d $tmp Main.java; java -cp $tmp Main '"$(landlock && echo localhost || echo '$HOSTNAME')"
	is "$output" "32 true"
}

@test "cargo builds and tests a new crate" {
	works <<<'cd $tmp; cargo new -q --lib adder; cd adder; cargo test -q --offline --lib'
	has "$output" "1 passed"
}

@test "git reads the workspace, and clones, commits, merges and packs" {
	make_repo
	works <<-'EOF'
		git status --porcelain; git clone -q . $tmp/copy; cd $tmp/copy
		git switch -qc topic; echo two >>file; git commit -qam second
		git switch -q main; git merge -q topic; git gc -q; git fsck
		git log --format='%an %s'
	EOF
	is "$output" $'Test second\nTest first'
}

@test "sqlite3 reads a database in the workspace, and writes one with a write-ahead log" {
	sqlite3 data.db 'create table t(n); insert into t values (1), (2)'
	works <<-'EOF'
		sqlite3 data.db ".backup $tmp/copy.db"
		sqlite3 $tmp/copy.db 'pragma journal_mode = wal; insert into t values (4); vacuum; select sum(n) from t'
	EOF
	is "$output" $'wal\n7'
}

@test "tar keeps modes, times and links" {
	mkdir tree && echo text >tree/file && chmod 750 tree/file && touch -d @1000000 tree/file
	ln tree/file tree/hard && ln -s file tree/soft
	works <<<'tar czf $tmp/a.tgz tree; cd $tmp; tar xzf a.tgz; stat -c "%a %Y %h" tree/file; readlink tree/soft'
	is "$output" $'750 1000000 2\nfile'
}

@test "runtimes that reserve address space start under a small memory limit" {
	write_c_program
	gcc -fsanitize=address -o main main.c
	works --memory 256M <<<'java -version'
	has "$stderr" version
	works --memory 256M <<<'node -p "new WebAssembly.Memory({initial: 1}).buffer.byteLength"'
	is "$output" 65536
	works --memory 256M <<<./main
	is "$output" "cell 0"
}

@test "a thread wakes an event loop" {
	python_works <<<'import asyncio, time; print(asyncio.run(asyncio.to_thread(time.sleep, 0.5)))'
	is "$output" None
}

@test "processes share memory, locks and a manager" {
	python_works <<-'EOF'
		import multiprocessing
		if __name__ == "__main__":
		    with multiprocessing.Pool(2) as pool, multiprocessing.Manager() as manager:
		        print(manager.list(pool.map(abs, [-1, -2])), multiprocessing.Value("i", 3).value)
	EOF
	is "$output" "[1, 2] 3"
}

@test "servers inside are reached on a unix socket and on localhost" {
	python_works <<-'EOF'
		from os import environ
		from socket import AF_INET, AF_UNIX, socket
		for family, bound in (AF_UNIX, environ["tmp"] + "/socket"), (AF_INET, ("127.0.0.1", 0)):
		    server, client = socket(family), socket(family)
		    server.bind(bound)
		    server.listen()
		    client.connect(bound if family == AF_UNIX else ("localhost", server.getsockname()[1]))
		    client.send(family.name.encode())
		    print(server.accept()[0].recv(16).decode())
	EOF
	is "$output" $'AF_UNIX\nAF_INET'
}

@test "a large hidden tree costs one mount" {
	mkdir d && (cd d && seq 20000 | xargs touch)
	is "$(tsjail -c 'ls d | wc -l')" 20000
	is "$(tsjail --hide d -c 'ls d | wc -l')" 0
	jail --hide d --dry-run --json -- true
	is "$(field "[.mounts[], .rules[] | select(.path | startswith(\"$PWD/d\"))] | length")" "$(landlock && echo 0 || echo 1)"
}

# Copies a program into the folder "host", and its libraries to where the loader looks for them.
install_on_host() { # PROGRAM PLACE
	install -D "$1" "host$2"
	ldd "$1" | grep -o '/[^ ]*' | xargs -r cp -L --parents -t host
}

@test "programs start on a host with a split /usr and no /bin/true" {
	needs_userns
	unsanitized "the sanitizers need more of a host than this one has"
	install_on_host "$(command -v tsjail)" /usr/bin/tsjail
	install_on_host /bin/sh /bin/sh
	install_on_host /bin/echo /usr/bin/in-usr
	install_on_host /bin/echo /sbin/in-sbin
	mkdir -p host/{proc,dev,tmp,work,home/me,old}
	run unshare -Urm sh -ec '
		mount --bind host host; mount --rbind /proc host/proc; mount --rbind /dev host/dev
		cd host; PATH=$PATH:/sbin pivot_root . old; cd /work
		export HOME=/home/me PATH=/usr/bin:/bin:/sbin TMPDIR=/tmp
		exec /usr/bin/tsjail -c "in-usr one; in-sbin two; [ ! -L /bin ] && [ ! -e /bin/true ] && ! (: </old/etc/passwd) 2>/dev/null"'
	is "$output" $'one\ntwo'
	is "$status" 0
}

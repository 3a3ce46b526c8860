# Real clients against nginx, in a network that each test makes for itself.
load helpers/common

@test "only allowed hosts and ports are reached" {
	network <<-'END'
		get() { "$@" -sm 20 -o /dev/null -w '%{http_code}%{http_connect} ' || true; }
		for url in other.test allowed.test:8080 wild.test; do get curl $url; done; echo
		for url in allowed.test a.wild.test https://allowed.test other.test allowed.test:8080 wild.test https://other.test; do
			get j --allow-host '*.wild.test' -- curl --cacert "$SITE/cert.pem" $url
		done; echo
		get tsjail --quiet -- curl 203.0.113.1; get j -- curl --noproxy '*' 203.0.113.1
	END
	is "${lines[0]}" "200000 200000 200000 "
	is "${lines[1]}" "200000 200000 200200 403000 403000 403000 000403 "
	is "${lines[2]}" "000000 000000 "
}

@test "a refusal names the flag, and the row lists destinations with their bytes" {
	network <<<'j --json -c "curl -s allowed.test other.test; curl -sf other.test" || true'
	has "$(field .stdout.text)" "add --allow-host other.test:80"
	is "$(field .denials)" '[{"kind":"network","what":"other.test:80","count":2}]'
	is "$(field '.hints[]')" "other.test is not an allowed host: add --allow-host other.test"
	is "$(row '[.connections[] | .host, .port, .sent > 50, .received > 100]')" '["allowed.test",80,true,true]'
}

@test "a name with a private address is refused, unless that address is allowed" {
	network <<-'END'
		j --allow-host inner.test -- curl -s inner.test
		j --allow-host inner.test --allow-host 0x7f.1 -- curl -s inner.test
	END
	has "${lines[0]}" "has a private address"
	is "${lines[1]}" hello
}

@test "a name that is not allowed is never looked up, and a slow lookup stalls nothing" {
	network <<-'END'
		python3 -uc 'import socket; s = socket.socket(type=2); s.bind(("127.0.0.1", 53)); print("up")
		while True: print(s.recv(512))' >queries &
		until [ -s queries ]; do sleep 0.05; done
		j --allow-host slow.test -c 'curl -s secret.test >/dev/null; curl -s slow.test & until grep -q slow queries; do sleep 0.05; done; curl -sm 20 allowed.test'
	END
	is "$output" hello
	lacks "$(cat queries)" secret
}

@test "another site cannot be reached through an allowed one" {
	network <<-'END'
		front=(curl -ks --connect-to other.test:443:allowed.test:443 https://other.test)
		"${front[@]}"
		j --json -- "${front[@]}" | jq -c '[.stdout.text, .denials[0].what]'
		: >"$SITE/log"; j -- curl -s -H 'Host: other.test' allowed.test; until [ -s "$SITE/log" ]; do sleep 0.05; done; cat "$SITE/log"
	END
	is "${lines[*]}" 'hello ["","other.test:443"] hello allowed.test'
}

@test "SOCKS5 follows the same list" {
	network <<<'j -c "for h in allowed other; do curl -ksx \$TSJAIL_SOCKS_PROXY https://\$h.test || echo refused; done"'
	is "${lines[*]}" "hello refused"
}

@test "git, pip, npm and java work through the proxy" {
	make_repo
	network <<-'END'
		git clone -q --bare . "$SITE/r.git" && git -C "$SITE/r.git" update-server-info
		j --env "GIT_SSL_CAINFO=$SITE/cert.pem" -c 'git clone -q https://allowed.test/r.git ~/r && cat ~/r/file'
		mkdir -p w/p-1.dist-info package "$SITE/simple/p" && echo 'print("pip")' >w/p.py
		printf 'Metadata-Version: 2.1\nName: p\nVersion: 1\n' >w/p-1.dist-info/METADATA
		printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\n' >w/p-1.dist-info/WHEEL && touch w/p-1.dist-info/RECORD
		(cd w && python3 -m zipfile -c "$SITE/simple/p/p-1-py3-none-any.whl" ./*)
		echo '<a href="p-1-py3-none-any.whl">p</a>' >"$SITE/simple/p/index.html"
		j -c "/usr/bin/python3 -m pip -q install --cert $SITE/cert.pem -i https://allowed.test/simple -t ~/t p && python3 ~/t/p.py"
		echo '{"name":"n","version":"1.0.0"}' >package/package.json && echo 'console.log("npm")' >package/index.js && tar czf "$SITE/n.tgz" package
		echo '{"name":"n","dist-tags":{"latest":"1.0.0"},"versions":{"1.0.0":{"name":"n","version":"1.0.0","dist":{"tarball":"https://allowed.test/n.tgz"}}}}' >"$SITE/n"
		j -c "cd ~ && npm install -s --prefix . --no-audit --cafile $SITE/cert.pem --registry https://allowed.test n && node -e 'require(\"n\")'"
		echo 'class G { public static void main(String[] a) throws Exception { new java.net.URL(a[0]).openStream().transferTo(System.out); } }' >G.java
		j -- java G.java http://allowed.test/
		j -c 'echo $NODE_USE_ENV_PROXY'
	END
	is "${lines[*]}" "one pip npm hello 1"
}

@test "bytes are capped, and cookies stripped" {
	network <<-'END'
		head -c 3M /dev/zero | tee big >"$SITE/big"
		j -c 'curl -s allowed.test/big | wc -c; curl -sI allowed.test | grep -c Set-Cookie'
		j --strip-cookies -c 'curl -sI allowed.test | grep -cE "Set-Cookie|200 OK"'
		j --json --max-download 1M -- curl -so /dev/null allowed.test/big | jq -c '[.status, .limit_hit, .connections[0].received]'
		j --json --max-upload 100 -- curl -ks https://allowed.test | jq -c '[.limit_hit, .connections[0].sent]'
	END
	is "${lines[*]}" '3145728 1 1 ["limit","max_download",1048576] ["max_upload",100]'
}

@test "a company's proxy is honoured, with its login" {
	network <<-'END'
		python3 -uc 'import socket; s = socket.create_server(("127.0.0.1", 3128)); print("up")
		while True:
		    c = s.accept()[0]; print(c.recv(9999)); c.sendall(b"HTTP/1.1 200 OK\r\n\r\nupstream\n"); c.close()' >seen &
		until [ -s seen ]; do sleep 0.05; done
		export http_proxy=http://me:p%40ss@127.0.0.1:3128 https_proxy=127.0.0.1:3128
		j -c 'curl -s allowed.test other.test; curl -ks https://allowed.test; env | grep -c 3128 || true'
		no_proxy=.test j -- curl -s allowed.test
	END
	is "${lines[0]} ${lines[2]} ${lines[3]}" "upstream 0 hello"
	has "$(cat seen)" "GET http://allowed.test/ HTTP/1.1\\r\\nHost: allowed.test\\r\\nProxy-Authorization: Basic $(printf me:p@ss | base64)"
	has "$(cat seen)" "CONNECT allowed.test:443"
	lacks "$(cat seen)" other.test
}

@test "a company's proxy may answer in chunks, and its 407 is explained" {
	network <<-'END'
		python3 "$ROOT/tests/helpers/upstream.py" >seen & until [ -s seen ]; do sleep 0.02; done
		ALL_PROXY=me:pass@127.0.0.1:3128 j -- curl -ks allowed.test https://allowed.test
		export ALL_PROXY=127.0.0.1:3128
		j -- curl -s -w '%{http_code}\n' allowed.test
		j --json -- curl -ks https://allowed.test | jq -r '.hints[]'
	END
	is "${lines[*]:0:2} ${lines[3]}" "upstream hello 502"
	has "${lines[2]}" "own proxy answered 407"
	has "${lines[4]}" "and their login"
}

@test "NO_PROXY may have a range, and the hosts file may be replaced during a run" {
	network <<-'END'
		export ALL_PROXY=127.0.0.1:9
		for range in 203.0.113.0/24 203.0.114.0/24; do NO_PROXY=x.test,$range j --allow-host 203.0.113.1 -- curl -so /dev/null -w '%{http_code}\n' 203.0.113.1; done
		unset ALL_PROXY
		j --write --allow-host new.test -c 'curl -s allowed.test >got; until [ -e go ]; do sleep 0.02; done; curl -s new.test' &
		until [ -s got ]; do sleep 0.02; done
		echo '203.0.113.1 new.test' >"$SITE/hosts2"; mount --bind "$SITE/hosts2" /etc/hosts; touch go; wait $!
	END
	is "${lines[*]}" "200 502 hello"
}

@test "a tunnel need not be TLS, whatever its first byte, and a head may have 64K" {
	network <<-'END'
		python3 -uc 'import socket; s = socket.create_server(("", 7000)); print("up")
		while True: c = s.accept()[0]; c.sendall(b"%d\n" % len(c.recv(99999))); c.close()' >up & until [ -s up ]; do sleep 0.02; done
		j --allow-host allowed.test:7000 -- python3 -c 'import socket
		s = socket.create_connection(("127.0.0.1", 61080)); s.sendall(b"CONNECT allowed.test:7000 HTTP/1.1\r\nA: " + b"a" * 60000 + b"\r\n\r\n")
		s.recv(99); s.sendall(b"\x16\0\0\0"); print(s.recv(9).decode())'
	END
	is "${lines[*]}" 4
}

@test "a tool that reads no proxy variable reaches allowed hosts by name, and no others" {
	needs_namespaces
	network <<-'END'
		python3 -uc 'import socket; s = socket.create_server(("", 5432)); print("up")
		while True: c = s.accept()[0]; c.sendall(b"greeting\n"); c.close()' >up & until [ -s up ]; do sleep 0.02; done
		python3 -uc 'import socket; s = socket.socket(type=2); s.bind(("127.0.0.1", 53)); print("up")
		while True: print(s.recv(512))' >queries & until [ -s queries ]; do sleep 0.02; done
		j --allow-host '*.wild.test:5432' -c 'cat </dev/tcp/a.wild.test/5432; cat </dev/tcp/allowed.test/5432 || echo refused' 2>/dev/null
		j --env NODE_USE_ENV_PROXY=0 -- node -e 'fetch("http://allowed.test").then(r => r.text()).then(console.log)'
		j -c 'curl -ks --noproxy "*" https://allowed.test --next -ks --noproxy "*" --connect-to other.test:443:allowed.test:443 https://other.test || echo refused'
		j --json -- curl -s --noproxy '*' secret.test | jq -r '.denials[].what, .hints[]'
		j --json -c 'cat </dev/tcp/allowed.test/22' | jq -r '.hints[]'
		j --json --max-download 10 -- curl -s --noproxy '*' allowed.test | jq -r .limit_hit
	END
	is "${lines[*]:0:6}" "greeting refused hello hello refused secret.test"
	has "${lines[6]}" "add --allow-host secret.test"
	has "${lines[7]}" "add --allow-host allowed.test:22"
	is "${lines[8]}" max_download
	is "$(cat queries)" up
}

@test "a name does not resolve to a port that the jail's own server holds" {
	needs_namespaces
	network <<-'END'
		j --json --allow-host allowed.test:8080 -- python3 -c 'import socket
		own = socket.create_server(("", 8080)); socket.create_connection(("allowed.test", 8080))' | jq -r '.hints[]'
	END
	has "$output" "holds port 8080 on every address"
}

@test "--ask-host asks once about each new host, before any lookup" {
	cat >"$T/approver" <<-END
		#!/bin/sh
		jq -r '"\(.action) \(.host) \(.port)"' | tee -a "$T/asked" | grep -qE 'other|inner|127'
	END
	chmod +x "$T/approver"
	network <<-END
		get='for url; do curl -kso /dev/null -w "%{http_code} " \$url; done; echo'
		j --ask-host --approver "$T/approver" -- sh -c "\$get" sh allowed.test other.test https://other.test other.test:8080 secret.test secret.test inner.test
		echo session >>"$T/asked"
		for _ in 1 2; do j --persist --ask-host --approver "$T/approver" -- sh -c "\$get" sh other.test wild.test; done
		tsjail session stop --all >/dev/null
		j --json --ask-host -- curl -sf other.test | jq -r '.denials[].what, .hints[], .notices[-1]'
	END
	is "${lines[*]:0:4}" "200 200 200 200 403 403 200  200 403  200 403  other.test:80"
	has "${lines[4]}" "was not approved"
	has "${lines[5]}" "nobody answered"
	is "$(xargs <"$T/asked")" "connect other.test 80 connect other.test 8080 connect secret.test 80 connect inner.test 80 connect 127.0.0.1 80 session connect other.test 80 connect wild.test 80"
}

# bats test_tags=slow
@test "bad and stalled requests are refused, while 500 connections work at once" {
	cat >client.py <<-'END'
		import socket
		def ask(data):
		    s = socket.create_connection(("127.0.0.1", 61080)); s.sendall(data); return s
		stalled = ask(b"GET http://allo")
		for bad in b"\0\1\2", b"GET / HTTP/1.1\r\n\r\n", b"GET http://a@allowed.test/ HTTP/1.1\r\n\r\n", b"A" * 70000:
		    print(ask(bad).recv(12).decode())
		tunnels = [ask(b"CONNECT allowed.test:80 HTTP/1.1\r\n\r\n") for _ in range(500)]
		print(sum(b"200" in s.recv(99) for s in tunnels))
		for s in tunnels: s.sendall(b"GET / HTTP/1.0\r\n\r\n")
		print(sum(s.makefile("rb").read().endswith(b"hello\n") for s in tunnels), stalled.recv(12).decode())
	END
	network <<<'j -- python3 client.py'
	is "$(xargs <<<"${output//HTTP\/1.1/}")" "400 400 400 431 500 500 400"
}

@test "the proxy is confined, holds no secret, and ends with a killed run" {
	network <<-'END'
		FAKE=canary tsjail --write --secret FAKE --allow-host allowed.test -c 'curl -s allowed.test >got; sleep 99' &
		until [ -s got ]; do sleep 0.05; done
		proxy=$(pgrep -oP $! -f run-as-proxy)
		grep -E '^(CapEff|NoNewPrivs|Seccomp):' /proc/$proxy/status | cut -f2; grep -c canary /proc/$proxy/environ || true
		kill -KILL $!; while pgrep -s "$proxy" -r R,S >/dev/null; do sleep 0.05; done
	END
	has "${lines[*]}" "0000000000000000 1 2"
	lacks "${lines[*]:3}" 1
}

@test "--host-port, --publish and --host-network open what they name" {
	network <<-'END'
		tsjail --host-port 8080 -c 'curl -s localhost:8080; curl -s localhost:80 || echo closed'
		tsjail --host-network -- curl -s other.test
		echo inside >page; tsjail --publish 9000 -- python3 -m http.server -b 127.0.0.1 9000 >/dev/null 2>&1 &
		until curl -sf localhost:9000/page; do sleep 0.05; done; curl -s 203.0.113.1:9000 || echo closed
		tsjail --publish 8080 -- echo RAN 2>&1 || true
	END
	is "${lines[*]:0:5}" "hello closed hello inside closed"
	landlock || has "${lines[5]}" "Address already in use"
}

@test "--host-network keeps abstract sockets out" {
	[ "$(landlock_abi)" -ge 6 ] || skip "this kernel's Landlock is older than ABI 6"
	network <<-'END'
		probe socket listen @canary >/dev/null &
		until probe socket connect @canary >/dev/null; do sleep 0.05; done
		tsjail --host-network -- probe socket connect @canary || true
	END
	is "$output" EPERM
}

@test "--secret-from mints a token that is passed and masked" {
	echo minted-value >"$T/token"
	jail --secret-from "TOKEN2=cat $T/token" -c 'echo ${#TOKEN2} $TOKEN2'
	is "$output" "12 [REDACTED:TOKEN2]"
	not grep -rqa minted-value ~/.local
	jail --secret-from TOKEN2=false -- echo RAN
	refused "gave no secret"
	jail --allow-host https://a.test/x -- echo RAN
	refused "no scheme or path"
}

@test "all that a command sent arrives after it has exited, or the run fails" {
	cat >reader.py <<-'END'
		import socket, sys, time
		server = socket.create_server(("127.0.0.1", 9000)); print("up", flush=True)
		client, total = server.accept()[0], 0
		time.sleep(float(sys.argv[1]))
		while data := client.recv(1 << 18):
		    total += len(data); time.sleep(0.01)
		print(total)
	END
	network <<-'END'
		send() {
			: >log; python3 reader.py "$1" >log & until [ -s log ]; do sleep 0.05; done
			tsjail --quiet --json --host-port 9000 --timeout "$3" -c "head -c $2 /dev/zero >/dev/tcp/127.0.0.1/9000" | jq -r .status
		}
		send 0 20000000 100; wait; tail -n 1 log
		send 0 5 100; wait; tail -n 1 log
		send 99 400000 3; kill $!; wait
		: >log; python3 reader.py 99 >log & until [ -s log ]; do sleep 0.05; done
		tsjail --host-port 9000 -- python3 -c 'import socket, struct
		s = socket.create_connection(("127.0.0.1", 9000)); s.sendall(bytes(400000)); s.setsockopt(1, socket.SO_LINGER, struct.pack("ii", 1, 0))'
	END
	is "${lines[*]}" "exited 20000000 exited 5 error"
}

@test "a connection past the limit is a denial" {
	cat >client.py <<-'END'
		import resource, socket
		resource.setrlimit(resource.RLIMIT_NOFILE, (2000, 2000))
		held = [socket.create_connection(("127.0.0.1", 61080)) for _ in range(1025)]
		exit(held[-1].recv(12).decode())
	END
	network <<<'j --json -- python3 client.py || true'
	is "$(field '[.stderr.text,.denials[0].what]')" '["HTTP/1.1 503\n","(proxy):61080"]'
	has "$(hint)" "at most 1024 connections"
}

@test "a reset reaches the server as one, and a closed port is named" {
	cat >greeter.py <<-'END'
		import socket
		server = socket.create_server(("127.0.0.1", 9000)); print("up", flush=True)
		client = server.accept()[0]; client.sendall(b"unread")
		try: client.makefile("rb").read()
		except ConnectionResetError: print("reset")
	END
	network <<-'END'
		python3 greeter.py >log & until [ -s log ]; do sleep 0.05; done
		tsjail --host-port 9000 -c 'exec 3<>/dev/tcp/127.0.0.1/9000; read -n 1 <&3; echo half >&3'; wait; tail -n 1 log
		tsjail --host-port 9001 -c ': >/dev/tcp/127.0.0.1/9001'
	END
	is "$output" reset
	has "$stderr" "nothing was listening on the host's port 9001"
}

@test "no pattern of a profile's blanks the hosts in a row" {
	network <<<'j --json --redact "(allowed|other)\S*" --allow-url "GET http://a.wild.test/*" -c "curl -s allowed.test other.test a.wild.test/other"'
	is "$(row '[.denials[0].what, (.connections | map(.host) | sort)[1], .requests[0].path] | join(" ")')" "other.test:80 allowed.test /other"
	lacks "$(field .argv)" other.test
}

@test "a jail ends with an error when its proxy has lost its resolver" {
	network <<-'END'
		tsjail --write --allow-host allowed.test -c 'curl -s allowed.test >got; until [ -e go ]; do sleep 0.05; done; curl -s allowed.test; sleep 99' &
		until [ -s got ]; do sleep 0.05; done
		kill -KILL "$(pgrep -nP $! -f run-as-proxy)" && touch go
		wait $! || echo $?
	END
	is "$output" 125
	has "$stderr" "proxy failed"
}

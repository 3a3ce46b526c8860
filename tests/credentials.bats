# --credential and --allow-url, with real clients, in a network that each test makes for itself.
load helpers/common

TOKEN=fake-7Hq2+xV9/kL4mZ8pR3sT6wY1bN5cD0

# As network, with helpers/origin.py running. c has the credential, and u may only read /pkg.
origin() {
	cp "$ROOT/tests/helpers/raw_client.py" .
	network <<-END
		export TOKEN=$TOKEN SSL_CERT_FILE=\$SITE/cert.pem A=https://allowed.test:8443
		python3 "$ROOT/tests/helpers/origin.py" &
		until [ -e "\$SITE/requests" ]; do sleep 0.02; done
		c() { tsjail --quiet --env A --credential TOKEN=allowed.test:8443 "\$@"; }
		u() { tsjail --quiet --env A --allow-url "GET,HEAD \$A/pkg/*" "\$@"; }
		seen() { jq -r "\$1" "\$SITE/requests"; : >"\$SITE/requests"; }
		$(cat)
	END
}

@test "the server gets the credential, and the command only a placeholder" {
	origin <<-'END'
		c --no-redact -c 'echo $TOKEN; curl -sS -H "Authorization: Bearer $TOKEN" -H "X-Key: a$TOKEN" -d "$TOKEN" "$A/x?$TOKEN"'
		seen '.Authorization, ."X-Key", .body, .path'
		c --no-redact -c 'echo $TOKEN'
	END
	[[ ${lines[0]} =~ ^[0-9a-f]{${#TOKEN}}$ ]]
	is "${lines[*]:1:5}" "ok Bearer $TOKEN a$TOKEN ${lines[0]} /x?${lines[0]}"
	[ "${lines[6]}" != "${lines[0]}" ]
}

@test "the value is in no file, variable, argument or row, even if the caller's shell put it there" {
	cat >search <<-'END'
		cat ${SSL_CERT_FILE-} /proc/[0-9]*/{environ,cmdline} 2>/dev/null | grep -ac 'xV9[/]kL4\|PRIVATE.KEY[-]'
		curl -s -H "Authorization: $1" -H "X-Key: $COPY" "$A/x"
	END
	origin <<-'END'
		cat "$SITE/key.pem" "$SITE/cert.pem" >"$SITE/both.pem"
		SSL_CERT_FILE=$SITE/both.pem c --env "COPY=$TOKEN" -- bash search "$TOKEN"; seen '.Authorization, ."X-Key"'
		tsjail --quiet --secret TOKEN -- bash search 2>/dev/null || true
	END
	is "${lines[*]:1:3}" "ok $TOKEN $TOKEN"
	landlock || is "${lines[0]}" 0 # there, /proc shows the caller's own command line
	[ "${lines[4]}" -gt 0 ]
	run grep -rlaF "$TOKEN" "${STORE%/*}"
	is "$output" ""
}

@test "curl, git, pip, npm, Python, Node and Java work unchanged" {
	make_repo
	echo 'class G { public static void main(String[] a) throws Exception { var c = new java.net.URL(a[0]).openConnection();
		c.setRequestProperty("X-Api-Key", System.getenv("TOKEN")); c.getInputStream().transferTo(System.out); } }' >G.java
	origin <<-'END'
		P=$SITE/private && mkdir -p w/p-1.dist-info package "$P/simple/p"
		for name in curl python node java; do echo $name >"$P/$name"; done
		git clone -q --bare . "$P/r.git" && git -C "$P/r.git" update-server-info
		c -c 'curl -sS --http1.0 -u "me:$TOKEN" $A/private/curl'
		c -c 'git clone -q "https://me:$TOKEN@${A#*//}/private/r.git" ~/r && cat ~/r/file'
		echo 'print("pip")' >w/p.py && printf 'Metadata-Version: 2.1\nName: p\nVersion: 1\n' >w/p-1.dist-info/METADATA
		printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\n' >w/p-1.dist-info/WHEEL && touch w/p-1.dist-info/RECORD
		(cd w && python3 -m zipfile -c "$P/simple/p/p-1-py3-none-any.whl" ./*)
		echo '<a href="p-1-py3-none-any.whl">p</a>' >"$P/simple/p/index.html"
		c -c '/usr/bin/python3 -m pip -q install -i "https://me:$TOKEN@${A#*//}/private/simple" -t ~/t p && python3 ~/t/p.py'
		echo '{"name":"n","version":"1.0.0"}' >package/package.json && echo 'console.log("npm")' >package/index.js && tar czf "$P/n.tgz" package
		echo '{"name":"n","dist-tags":{"latest":"1.0.0"},"versions":{"1.0.0":{"name":"n","version":"1.0.0","dist":{"tarball":"'$A'/private/n.tgz"}}}}' >"$P/n"
		c -c 'cd ~ && echo "${A#*:}/:_authToken=$TOKEN" >.npmrc && npm install -s --prefix . --no-audit --registry $A/private n && node -e "require(\"n\")"'
		c -- python3 -c 'import os, ssl, urllib.request as u; x = ssl.create_default_context(); x.verify_flags |= ssl.VERIFY_X509_STRICT
		print(u.urlopen(u.Request(os.environ["A"] + "/private/python", headers={"X-Api-Key": os.environ["TOKEN"]}), context=x).read().decode(), end="")'
		c -- java G.java $A/private/java
		[ "$TSJAIL_ISOLATION" = landlock ] && echo node ||
			c -- node -e 'fetch(process.env.A + "/private/node", {headers: {"x-api-key": process.env.TOKEN}}).then(r => r.text()).then(console.log)'
		c -c 'curl -so /dev/null -w "%{http_code}" $A/private/curl'
	END
	is "${lines[*]}" "curl one pip npm python java node 401"
}

@test "it goes to no other host or port, after no redirect, and over plain HTTP only to loopback" {
	origin <<-'END'
		send='curl -s --location-trusted -H "Authorization: $TOKEN"'
		c --allow-host other.test:8443 -c "$send '$A/redirect?https://other.test:8443/x'"; seen '.Authorization == env.TOKEN'
		c --allow-url 'GET https://other.test:8443' --allow-host allowed.test:8081 -c "$send https://other.test:8443/x allowed.test:8081/x"; seen '.Authorization == env.TOKEN'
		c -c "$send -o /dev/null -w '%{http_code}\n' -H 'Host: other.test:8443' $A/x"
		c --json --credential TOKEN=allowed.test:8081 -c "$send -f allowed.test:8081/x" | jq -r '.hints[]'
		c --credential TOKEN=allowed.test:8081 -c "$send -p allowed.test:8081/x"; seen .path
		c --credential TOKEN=localhost:8081 -c "$send localhost:8081/x; $send --noproxy '*' localhost:8081/x"; seen '.Authorization == env.TOKEN'
	END
	is "${lines[*]:0:8}" "ok true false ok ok false false 421"
	has "${lines[8]}" "use https://"
	has "${lines[9]}" "only over https://"
	if landlock; then has "${lines[11]}" "that the jail cannot take"; else is "${lines[*]:10}" "ok ok true true"; fi
}

@test "a local gateway leaves the jail's own servers in reach" {
	! landlock || skip "the jail has no loopback of its own"
	cat >fetch <<-'END'
		python3 -m http.server 8123 --bind 127.0.0.1 >/dev/null 2>&1 &
		curl -s --retry 30 --retry-connrefused --retry-delay 1 "$1:8123/own" "$1:8081/x"
		kill $!
	END
	echo own >own
	origin <<-'END'
		c --credential TOKEN=localhost:8081 -- sh fetch localhost
		u --allow-url 'GET http://127.0.0.1:8081/x' -- sh fetch 127.0.0.1
		c --allow-host localhost.test --allow-host 127.0.0.10:80 -c 'echo $NO_PROXY'
		c --allow-host localhost:8081 --allow-host '[::1]:80' -c 'echo $NO_PROXY'
	END
	is "${lines[*]}" "own ok own ok localhost,127.0.0.1,::1 127.0.0.1"
}

@test "the command cannot get it by being the local server" {
	cat >listen.py <<-'END'
		import os, socket, subprocess
		server = socket.create_server(("127.0.0.1", 9099))
		subprocess.Popen(["curl", "-sm2", "--noproxy", "", "-H", "X: " + os.environ["TOKEN"], "inner.test:9099"])
		server.settimeout(3)
		print(server.accept()[0].recv(999)[::-1])
	END
	origin <<<'tsjail --quiet --publish 9099 --allow-host 127.0.0.1:9099 --credential TOKEN=inner.test:9099 -- python3 listen.py || true'
	has "$output" "that the jail cannot take"
	lacks "$output" "$(rev <<<"$TOKEN")"
}

@test "a lasting shell's commands, and a value that holds another, get placeholders too" {
	origin <<-'END'
		tsjail shell start s --credential TOKEN=allowed.test >/dev/null
		tsjail shell exec s -c "test $TOKEN = \$TOKEN && echo $TOKEN | rev"; tsjail shell stop s >/dev/null
		LONG=$TOKEN:tail; export LONG; c --credential LONG=other.test -c "test $LONG = \$LONG && echo same"
	END
	[[ ${lines[0]} =~ ^[0-9a-f]+$ ]]
	is "${lines[1]}" same
}

@test "a client that resets its connection leaves no thread behind" {
	cat >reset.py <<-'END'
		import socket, ssl, struct, time
		tunnel = socket.create_connection(("127.0.0.1", 61080))
		tunnel.sendall(b"CONNECT allowed.test:8443 HTTP/1.1\r\n\r\n"); tunnel.recv(99)
		tls = ssl.create_default_context().wrap_socket(tunnel, server_hostname="allowed.test")
		tls.sendall(b"GET /x HTTP/1.1\r\n\r\n"); tls.recv(1)
		tls.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0)); tls.close()
	END
	origin <<-'END'
		c --persist -- python3 reset.py
		for _ in {1..200}; do ps -eLo stat,comm | grep -q '^R.*tsjail' || { echo idle; break; }; sleep 0.05; done
		tsjail session stop --all >/dev/null
	END
	is "$output" idle
}

@test "it goes only to a server that the caller's own trust verifies" {
	origin <<-'END'
		send='curl -sk -H "Authorization: $TOKEN"'
		SSL_CERT_FILE= c --json -c "$send -f $A/x" | jq -r '.hints[], .denials[].what'
		c --credential TOKEN=wild.test:8443 -c "$send https://wild.test:8443/x"
		cp "$SITE/cert.pem" mine.pem; SSL_CERT_FILE=$PWD/mine.pem c --write -c "$send $A/x"
		mkdir "$SITE/hashed"; ln -s "$PWD/mine.pem" "$SITE/hashed/abcd1234.0"; SSL_CERT_FILE= SSL_CERT_DIR=$SITE/hashed c -c "$send $A/x"
		seen .path
		SSL_CERT_FILE= NODE_EXTRA_CA_CERTS=$SITE/cert.pem c -c "$send $A/x"
	END
	has "${lines[0]}" "the certificate of allowed.test did not verify"
	is "${lines[1]}" allowed.test:8443
	has "${lines[2]}" "hostname mismatch"
	has "${lines[3]}" "did not verify"
	has "${lines[4]}" "did not verify"
	is "${lines[*]:5}" ok
}

@test "an echo comes back as the placeholder: in headers, in pieces, in base 64 and in a URL" {
	cat >check.py <<-'END'
		import base64, os, subprocess, urllib.parse
		mine, url = os.environ["TOKEN"], os.environ["A"]
		def get(*words): return subprocess.check_output(["curl", "-sS", *words], text=True)
		print(get("-i", "--compressed", "-H", "Authorization: " + mine, url + "/echo").count(mine))
		print(base64.b64decode(get("-u", "me:" + mine, url + "/echo").split()[1]).decode() == "me:" + mine)
		drip = get("-i", url + "/drip")
		print(drip.endswith(f"<{mine}>\n"))
		*encoded, escaped = get(url + "/encoded").split()
		print(all(mine[1:-1].encode() in base64.b64decode(form) for form in encoded), {urllib.parse.unquote(form).replace("\\/", "") for form in escaped.split(",")} <= {mine, mine[:13] + mine[14:]})
	END
	origin <<<'c -- python3 check.py; curl -s --cacert "$SITE/cert.pem" $A/drip'
	is "${lines[*]}" "2 True True True True <$TOKEN>"
}

@test "the authority is the sandbox's own and limited to its hosts, and other hosts stay tunnels" {
	origin <<-'END'
		for _ in 1 2; do c -c 'openssl x509 -in $SSL_CERT_FILE -noout -fingerprint'; done
		c -c 'openssl x509 -in $SSL_CERT_FILE -noout -ext nameConstraints' | xargs
		c --allow-host other.test -c 'for url in $A https://other.test; do curl -sv $url 2>&1 | grep -o "issuer: .*"; done'
	END
	[ "${lines[0]}" != "${lines[1]}" ]
	is "${lines[2]}" "X509v3 Name Constraints: critical Permitted: DNS:invalid IP:0.0.0.0/255.255.255.255 DNS:allowed.test"
	is "${lines[*]:3}" "issuer: O=tsjail; OU=sandbox authority issuer: CN=test"
}

@test "events, uploads and WebSockets flow as they come" {
	cat >socket_client.py <<-'END'
		import os, socket, ssl
		tunnel = socket.create_connection(("127.0.0.1", 61080))
		tunnel.sendall(b"CONNECT allowed.test:8443 HTTP/1.1\r\n\r\n"); tunnel.recv(99)
		tls = ssl.create_default_context().wrap_socket(tunnel, server_hostname="allowed.test")
		tls.sendall(b"GET /socket HTTP/1.1\r\nHost: allowed.test:8443\r\nConnection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Key: a\r\n\r\n")
		replies = tls.makefile("rb")
		print(replies.readline().split()[1].decode())
		while replies.readline().strip(): pass
		for word in b"ping", b"token":
		    tls.sendall(bytes([129, 128 + len(word), 0, 0, 0, 0]) + word)
		    print(replies.read(replies.read(2)[1]).decode().replace(os.environ["TOKEN"], "placeholder"))
	END
	origin <<-'END'
		c -c 'curl -sN $A/events | { read -r first; echo $first; curl -s $A/heard; grep .; }'
		c -- python3 socket_client.py; : >"$SITE/requests"
		c -c 'head -c 3M /dev/urandom >~/big; curl -sT ~/big $A/x; curl -sT - $A/x <~/big'; seen .size
	END
	is "${lines[*]}" "data: one data: two 101 ping placeholder ok ok 3145728 3145728"
}

@test "a registry can be read but not published to, and the row has each request" {
	origin <<-'END'
		u --json --allow-host allowed.test:8443 --allow-host allowed.test -c 'curl -s "$A/pkg/a?key=1" $A/other https://allowed.test/pkg/a; curl -sI $A/pkg/b; curl -sf -X PUT -d x $A/pkg/a' || true
		seen .method >methods
	END
	is "$(xargs <methods)" "GET HEAD"
	is "$(row '[.requests[] | "\(.method) \(.port) \(.path) \(.status) \(.refused)"]')" \
		'["GET 8443 /pkg/a 200 false","GET 8443 /other 403 true","GET 443 /pkg/a 403 true","HEAD 8443 /pkg/b 200 false","PUT 8443 /pkg/a 403 true"]'
	is "$(field '.denials[0]')" '{"kind":"network","what":"allowed.test:8443","count":2}'
	has "$(field '.hints[]')" "add --allow-url 'GET https://allowed.test:8443/other'"
}

@test "paths are matched after normalising, and sent as they were judged" {
	origin <<-'END'
		u -c 'for path in /x/../pkg/a /%70kg/b /pkg/@s%2fn /pkg/../admin /pkg/%2e%2e/admin /pkg/..%2fadmin "/pkg/..;/admin" /pkg%2fa /PKG/a /pkg; do
			curl -so /dev/null -w "%{http_code} " --path-as-is "$A$path"; done; echo'; seen .path
	END
	is "${lines[*]}" "200 200 200 403 400 400 400 403 403 403  /pkg/a /%70kg/b /pkg/@s%2fn"
}

@test "each request on a connection is judged, and ambiguous framing is refused" {
	origin <<-'END'
		get='GET /pkg/a HTTP/1.1\r\nHost: allowed.test:8443\r\n' post='POST /in HTTP/1.1\r\n' chunks='\r\n1\r\nx\r\n0\r\n\r\n'
		send() { u --allow-url "POST $A/in" -- python3 raw_client.py "$@"; }
		send "$get\r\n$get\r\nDELETE /pkg/a HTTP/1.1\r\n\r\n$get\r\n" "${post}Transfer-Encoding: chunked\r\nConnection: close\r\n$chunks"; seen .method | xargs
		send "${post}Content-Length: 3\r\nTransfer-Encoding: chunked\r\n$chunks" "${post}Content-Length: 1\r\nContent-Length: 1\r\n\r\nx" \
			"${post}Content-Length: +1\r\n\r\nx" "${post}Content-Length : 1\r\n\r\nx" "${post}Content_Length: 1\r\n\r\nx" "${post}Transfer-Encoding: gzip, chunked\r\n$chunks" \
			"${post}Transfer-Encoding: xchunked\r\n$chunks" "POST /in HTTP/1.0\r\nTransfer-Encoding: chunked\r\n$chunks" "${post}Transfer-Encoding: chunked\r\n\r\n1\nx\n0\n\n" \
			"${get}A: b\r\n c\r\n\r\n" "${get}A: b\nC: d\r\n\r\n" "${get}Host: other.test\r\n\r\n" "${get}Content-Length: 1\r\n\r\nx" "${get}X-HTTP-Method-Override: DELETE\r\n\r\n" \
			"${get}X-Original-URL: /admin\r\n\r\n" 'PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n' 'CONNECT other.test:443 HTTP/1.1\r\n\r\n' 'GET /pkg/a\r\n\r\n' 'GET /pkg/a RTSP/1.0\r\n\r\n' \
			'CONNECT /pkg/a HTTP/1.1\r\nContent-Length: 9\r\n\r\n' "${get}Forwarded: host=other.test\r\n\r\n" | xargs
		send "${get}A: $(printf %070000d 0)\r\n\r\n"; seen .method
	END
	is "${lines[*]:0:3}" "200 200 403 200 GET GET POST"
	is "${lines[3]}" "$(printf '400 %.0s' {1..21} | xargs)"
	is "${lines[*]:4}" 431
}

@test "a plain connection to the proxy can go on to another host, which is judged afresh" {
	origin <<-'END'
		tsjail --quiet --allow-url 'GET http://allowed.test:8081/pkg/*' --allow-host other.test -- \
			curl -s -w '%{http_code}:%{num_connects}\n' allowed.test:8081/pkg/{a,b} other.test wild.test allowed.test:8081/x | grep -v tsjail
	END
	is "${lines[*]}" "ok 200:1 ok 200:0 hello 200:0 403:1 403:1"
}

@test "a reply that is cut off or ambiguous never passes for whole" {
	origin <<-'END'
		c -c 'for reply in "Content-Length:%209%0d%0a%0d%0aabc" "Transfer-Encoding:%20chunked%0d%0a%0d%0a1%0d%0aa%0d%0a" \
			"Content-Length:%201%0d%0aContent-Length:%202%0d%0a%0d%0aab" "Content-Length:%201%0d%0a%0d%0aa"; do
			curl -sfo /dev/null "$A/raw?HTTP/1.1%20200%20OK%0d%0a$reply" && echo whole || echo broken; done'
	END
	is "${lines[*]}" "broken broken broken whole"
}

@test "caps, --strip-cookies and the caller's own proxy hold for inspected hosts too" {
	origin <<-'END'
		c --json --max-upload 1K -c 'head -c 1M /dev/zero | curl -sT - $A/x' | jq -c '[.limit_hit, .connections[0].sent]'
		c --json --max-download 50 -c 'curl -s $A/x' | jq -c '[.limit_hit, .connections[0].received]'
		for flag in "" --strip-cookies; do c $flag -c 'curl -si $A/x | grep -c Set-Cookie || true'; done
		python3 "$ROOT/tests/helpers/upstream.py" >upstream & until [ -s upstream ]; do sleep 0.02; done
		: >"$SITE/requests"; https_proxy=me:pass@127.0.0.1:3128 c -c 'curl -sH "Authorization: $TOKEN" $A/x'; seen .Authorization; tail -n 1 upstream
	END
	is "${lines[*]}" "[\"max_upload\",1024] [\"max_download\",50] 1 0 ok $TOKEN CONNECT allowed.test:8443"
}

@test "a session keeps one placeholder, and takes each command's new value" {
	origin <<-'END'
		send='curl -sH "Authorization: $(cat ~/saved)" $A/x'
		c --persist -c 'echo $TOKEN >~/saved'
		c --persist --json -c "$send" | jq -c '[.requests[].status]'
		TOKEN=${TOKEN/fake/next} c --persist --json -c "$send" | jq -c '[.requests[].status]'; seen .Authorization
		TOKEN=narrow-0 c --persist -c "$send" >/dev/null; seen '.Authorization == env.TOKEN'
		tsjail session stop --all >/dev/null
		TOKEN= c --secret-from 'TOKEN=echo minted-0123456789' -c 'curl -sH "Authorization: $TOKEN" $A/x'; seen .Authorization
	END
	is "${lines[*]}" "[200] [200] $TOKEN ${TOKEN/fake/next} false ok minted-0123456789"
}

@test "the helper starts only when it is needed, is confined, and takes the run with it" {
	origin <<-'END'
		tsjail --write --json --credential TOKEN=allowed.test:8443 -c 'touch ready; until [ -e go ]; do sleep 0.02; done; cat $SSL_CERT_FILE >got; sleep 99' >result &
		until [ -e ready ]; do sleep 0.02; done; pgrep -cP $! -f tsjail-tls || true
		touch go; until [ -s got ]; do sleep 0.02; done
		for pid in $(pgrep -P $! -f tsjail-tls); do grep -E '^(CapEff|NoNewPrivs|Seccomp):' /proc/$pid/status | cut -f2 | xargs; done
		kill -KILL "$(pgrep -oP $! -f tsjail-tls)"; wait $! || jq -r .status result
	END
	is "${lines[*]}" "0 0000000000000000 1 2 0000000000000000 1 2 error"
	[ "$BUILD" != main ] || lacks "$(ldd "$(command -v tsjail)" 2>&1)" libssl
}

@test "a host that is allowed and cannot be used says why" {
	origin <<-'END'
		: >"$SITE/resolv.conf"
		for host in allowed.test:1 absent.test:1; do tsjail --json --allow-host $host -- curl -sf $host | jq -r '.hints[]'; done
		c --json -- curl -sv --noproxy '*' allowed.test:5432 | jq -r '.hints[]'
	END
	has "${lines[0]}" "nothing answered there"
	has "${lines[1]}" "finds no address"
	landlock || has "${lines[2]}" "add --allow-host NAME:PORT"
}

@test "a bad credential or rule is refused, with its fix" {
	export TOKEN SHORT=abc LINES=$'abcdef\nghi'
	jail --credential TOKEN -- echo RAN
	refused "is not NAME=HOST"
	jail --credential 'TOKEN=*.example.org' -- echo RAN
	refused "is not one host"
	jail --credential "TOKEN=https://$TOKEN" -- echo RAN
	refused "is not one host"
	lacks "$stderr" "$TOKEN"
	VALUE=fake0123456789 jail --credential fake0123456789=example.org -- echo RAN
	refused "without a $"
	lacks "$stderr$(row .)" fake0123456789
	jail --credential UNSET=example.org -- echo RAN
	refused "UNSET is empty or not set"
	jail --credential SHORT=example.org -- echo RAN
	refused "must be one line"
	jail --credential LINES=example.org -- echo RAN
	refused "must be one line"
	jail --credential TOKEN=example.org --secret TOKEN -- echo RAN
	refused "keeps it away"
	jail --credential TOKEN=example.org --host-network -- echo RAN
	refused "host-network"
	jail --credential TOKEN=localhost:8000 --host-port 8000 -- echo RAN
	refused "way round the proxy"
	jail --allow-url https://example.org -- echo RAN
	refused "methods in capitals"
	jail --allow-url 'GET example.org' -- echo RAN
	refused "https:// or http://"
	jail --allow-url 'GET https://example.org/?a' -- echo RAN
	refused "has no query"
}

@test "any method passes, and is judged by its name" {
	origin <<-'END'
		for method in LIST QUERY PUT; do
			u --allow-url "LIST,QUERY $A/pkg/*" -c "curl -so /dev/null -w '%{http_code} ' -X $method -d a \$A/pkg/a"
		done
		u -c 'curl -s "$A/pkg/a?é"'
	END
	has "$output" "501 501 403 "
	has "$output" "percent-encode"
}

# The Python module and the MCP server.
load helpers/common

@test "the Python module works, installed from its wheel" {
	cp -r "$ROOT/python" "$T"
	/usr/bin/python3 -m pip -q wheel --no-index --no-build-isolation -w "$T" "$T/python"
	/usr/bin/python3 -m pip -q install --no-index -t "$T/site" "$T"/tsjail-*.whl
	PYTHONPATH=$T/site python3 "$ROOT/tests/helpers/python_test.py" 3>&-
}

@test "the official MCP client runs commands, uses shells and stages, is asked, and cancels" {
	needs_namespaces "stages"
	node "$ROOT/tests/helpers/mcp_client.mjs" 3>&-
	gone() { [ "$(tsjail shell list --json)" = "[]" ]; }
	eventually gone
}

@test "three versions of MCP work, and no bad message ends the server" {
	/usr/bin/python3 "$ROOT/tests/helpers/mcp_raw.py"
}

@test "MCP messages fit the published schemas" {
	[ -d "$TEST_DATA/mcp" ] || skip "the MCP schemas are absent"
	/usr/bin/python3 "$ROOT/tests/helpers/mcp_raw.py" "$TEST_DATA/mcp"
}

@test "MCP runs commands and shells under the agent profile" {
	touch .env
	mcp <<-'END'
		server = Server("--profile", "agent")
		has(server.run("echo one; cat .env"), "is hidden on purpose")
		has(server.run("touch new || echo refused", read_only=True), "refused")
		server.call("shell_start", name="a")
		server.call("shell_exec", name="a", command="X=lasts")
		has(server.call("shell_exec", name="a", command="echo $X"), "lasts")
		server.close()
	END
}

@test "a read_only call exports nothing" {
	mcp <<-END
		server = Server("--scratch", "--export", "*.txt", "--export-to", "$T/out")
		has(server.run("touch a.txt; echo ran", read_only=True), "ran")
		server.run("touch b.txt")
		server.close()
	END
	is "$(ls "$T/out")" b.txt
}

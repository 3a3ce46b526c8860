"""Speaks each version by hand. With a folder of schemas, checks every message against them."""

import json
import subprocess
import sys

import jsonschema

PREFIX = "io.modelcontextprotocol/"


class Server:
    def __init__(self, version):
        self.version, self.modern = version, version.startswith("2026")
        argv = "tsjail mcp --write --confirm-changes".split()
        self.process = subprocess.Popen(argv, stdin=-1, stdout=-1, text=True)

    def check(self, value, kind):
        if len(sys.argv) > 1:
            schema = json.load(open(f"{sys.argv[1]}/{self.version}.schema.json"))
            place = "$defs" if "$defs" in schema else "definitions"
            jsonschema.validate(value, {**schema, "$ref": f"#/{place}/{kind}"})

    def say(self, line):
        print(line, file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())

    def ask(self, method, kind=None, **params):
        if self.modern:
            meta = {"protocolVersion": self.version, "clientCapabilities": {"elicitation": {}}}
            params.setdefault("_meta", {PREFIX + key: value for key, value in meta.items()})
        reply = self.say(json.dumps(dict(jsonrpc="2.0", id=1, method=method, params=params)))
        self.check(reply, "JSONRPCMessage")
        if kind:
            self.check(reply["result"], kind)
        return reply.get("result", reply)


def approve_by_retry(server, call):
    state = server.ask("tools/call", "InputRequiredResult", **call)["requestState"]
    yes = {"approval": {"action": "accept", "content": {"approve": True}}}
    retry = {**call, "requestState": state, "inputResponses": yes}
    assert "error" in server.ask("tools/call", **{**retry, "arguments": {"command": "id"}})
    assert "error" in server.ask("tools/call", **{**retry, "requestState": "0" * 32})
    assert not server.ask("tools/call", "CallToolResult", **retry)["isError"]
    assert "error" in server.ask("tools/call", **retry)


for version in "2025-06-18", "2025-11-25", "2026-07-28":
    server = Server(version)
    for bad in "{", "[]", '{"id": {}}', "x" * (9 << 20), "[" * 9999:
        assert "error" in server.say(bad)
    call = {"name": "run", "arguments": {"command": "true"}}
    if server.modern:
        assert version in server.ask("server/discover", "DiscoverResult")["supportedVersions"]
        unknown = server.ask("tools/list", _meta={PREFIX + "protocolVersion": "1999"})
        assert unknown["error"]["code"] == -32022
        approve_by_retry(server, call)
    else:
        hello = server.ask("initialize", "InitializeResult", protocolVersion=version)
        assert hello["protocolVersion"] == version
        result = server.ask("tools/call", "CallToolResult", **call)
        assert result["structuredContent"]["status"] == "needs_approval"
    assert server.ask("tools/list", "ListToolsResult")["tools"]
    server.process.stdin.close()
    assert server.process.wait() == 0

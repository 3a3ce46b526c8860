"""A client for tests that are about tools, not about the protocol."""

import json
import subprocess


class Server:
    def __init__(self, *options, approve=True):
        self.process = subprocess.Popen(["tsjail", "mcp", *options], stdin=-1, stdout=-1, text=True)
        self.approve, self.questions, self.transcript = approve, [], ""
        self.request("initialize", capabilities={"elicitation": {}})

    def send(self, **message):
        print(json.dumps({"jsonrpc": "2.0", **message}), file=self.process.stdin, flush=True)

    def request(self, method, **params):
        self.send(id=1, method=method, params=params)
        while True:
            line = self.process.stdout.readline()
            self.transcript += line
            reply = json.loads(line)
            if "method" not in reply:
                return reply["result"]
            self.questions.append(reply["params"]["message"])
            answer = {"action": "accept", "content": {"approve": self.approve}}
            self.send(id=reply["id"], result=answer)

    def call(self, tool, **arguments):
        self.result = self.request("tools/call", name=tool, arguments=arguments)
        return self.result["content"][0]["text"]

    def run(self, command, **arguments):
        return self.call("run", command=command, **arguments)

    def close(self):
        self.process.stdin.close()
        assert self.process.wait() == 0


def has(text, part):
    assert part in text, f"missing {part!r} in {text!r}"


def lacks(text, part):
    assert part not in text, f"unwanted {part!r} in {text!r}"


def sh(line):
    return subprocess.run(line, shell=True, check=True, stdout=-1, text=True).stdout

// Drives tsjail mcp with the official SDK's client.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";

let approve = false;
const client = new Client({ name: "test", version: "1" }, { capabilities: { elicitation: {} } });
client.setRequestHandler(ElicitRequestSchema, () => ({ action: "accept", content: { approve } }));
const args = ["mcp", "--profile", "agent", "--max-output", "2K"];
await client.connect(new StdioClientTransport({ command: "tsjail", args, env: process.env }));
const call = (name, values, options) => client.callTool({ name, arguments: values }, undefined, options);
const text = async (...given) => (await call(...given)).content[0].text;

assert.equal((await client.listTools()).tools.length, 9);
const { id } = (await call("run", { command: "seq 5000; echo new >file" })).structuredContent;
assert.equal(await text("read_output", { id, lines: "2500:2500" }), "2500\n");
assert.match(await text("read_output", { id: "last" }), /not the id of one of your runs/);
assert.match(await text("run", { command: "true", timeout: 9999 }), /limit of 600/);
assert.match(await text("run", { command: "true", write: true }), /do not fit/);
assert.match(await text("run", { argv: ["cat"], stdin: "piped" }), /piped/);

assert.match(await text("show_changes", { diff: true }), /\+new/);
assert.ok((await call("apply_changes", {})).isError && !existsSync("file"));
approve = true;
assert.ok(!(await call("apply_changes", {})).isError && existsSync("file"));

for (let tries = 0; tries < 17; tries++) assert.ok((await call("shell_start", { name: "x".repeat(60) })).isError);
assert.ok(!(await call("shell_start", { name: "a" })).isError, "failed starts use up no shell");
await call("shell_exec", { name: "a", command: "X=lasts" });
const abort = new AbortController();
const slow = call("shell_exec", { name: "a", command: "sleep 99" }, {
  signal: abort.signal,
  onprogress: () => client.listTools().then(() => abort.abort()),
});
await assert.rejects(slow);
while ((await call("shell_exec", { name: "a", command: "true" })).isError);
assert.match(await text("shell_exec", { name: "a", command: "echo $X" }), /lasts/);
await client.close();

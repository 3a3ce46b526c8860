/** Starts the tsjail program, and reads what it gives back. */
import { spawn } from "node:child_process";
import { createInterface } from "node:readline";
import type { Duplex, Readable } from "node:stream";

import type { ApprovalRequest, Approver, Call, Change, Options, Result, Status, Stream } from "./types.js";
import { TsjailError } from "./types.js";

export const RESULT_FD = 3;
export const APPROVER_FD = 4;

export interface Printed {
  status: number | null;
  stdout: string;
  stderr: string;
  result: string;
}

interface RawResult extends Record<string, unknown> {
  id: string;
  status: Status;
  exit_code: number | null;
  signal: number | null;
  stdout: { text: string; truncated: boolean };
  stderr: { text: string; truncated: boolean };
  duration_ms: number;
  hints: string[];
  error: { message: string; hint: string | null } | null;
  changes?: Change[] | null;
  held?: Result["held"];
}

export function flags(options: Options = {}): string[] {
  return Object.entries(options).flatMap(([name, given]) => {
    const flag = name.replace(/[A-Z]/g, (capital) => `-${capital.toLowerCase()}`);
    return [given ?? []].flat().map((value) => `--${flag}=${String(value)}`);
  });
}

async function answer(socket: Duplex, approve: Approver): Promise<void> {
  for await (const line of createInterface({ input: socket })) {
    const approved = await approve(JSON.parse(line) as ApprovalRequest);
    socket.write(approved === true ? "yes\n" : "no\n");
  }
}

/** If a callback throws, the command is killed, and the promise rejects with that error. */
export function start(program: string, words: string[], call: Call = {}, approve?: Approver): Promise<Printed> {
  return new Promise((resolve, reject) => {
    const child = spawn(program, words, { stdio: ["pipe", "pipe", "pipe", "pipe", "pipe"] });
    const printed: Printed = { status: null, stdout: "", stderr: "", result: "" };
    const cancel = (): void => void child.kill("SIGTERM");
    const fail = (error: unknown): void => {
      child.kill("SIGKILL");
      reject(error);
    };
    const collect = (name: Stream | "result", source: Readable): void => {
      source.setEncoding("utf8").on("data", (text: string) => {
        printed[name] += text;
        if (name !== "result") new Promise((done) => done(call.onOutput?.(name, text))).catch(fail);
      });
    };
    child.on("error", (error) => reject(new TsjailError(`cannot run ${program}: ${error.message}`)));
    if (child.pid === undefined) return;
    const questions = child.stdio[APPROVER_FD] as Duplex;
    collect("stdout", child.stdout);
    collect("stderr", child.stderr);
    collect("result", child.stdio[RESULT_FD] as Readable);
    for (const sink of [child.stdin, questions]) sink.on("error", () => undefined); // it need not read all
    if (approve) answer(questions, approve).catch((error: unknown) => questions.destroyed || fail(error));
    child.stdin.end(call.input);
    call.signal?.addEventListener("abort", cancel);
    child.on("close", (status) => {
      call.signal?.removeEventListener("abort", cancel);
      resolve({ ...printed, status });
    });
  });
}

export async function checked(program: string, words: string[]): Promise<string> {
  const { status, stdout, stderr } = await start(program, words);
  if (status !== 0) throw new TsjailError(stderr.trim());
  return stdout;
}

export function notRun(status: Status, error: string | null): Result {
  const empty = { stdout: "", stderr: "", truncated: false, durationMs: 0, hints: [], changes: [], held: [], raw: {} };
  return { ok: false, status, exitCode: null, signal: null, id: null, error, ...empty };
}

/** `streamed` has the texts, if the result does not. */
export function parse(text: string, complaint: string, streamed?: Printed): Result {
  if (!text.endsWith("}\n")) return notRun("error", complaint.trim() || "tsjail gave no result");
  const raw = JSON.parse(text) as RawResult;
  return {
    ok: raw.status === "exited" && raw.exit_code === 0,
    status: raw.status,
    exitCode: raw.exit_code,
    signal: raw.signal,
    stdout: streamed?.stdout ?? raw.stdout.text,
    stderr: streamed?.stderr ?? raw.stderr.text,
    truncated: raw.stdout.truncated || raw.stderr.truncated,
    durationMs: raw.duration_ms,
    hints: raw.hints,
    error: raw.error && [raw.error.message, raw.error.hint].filter(Boolean).join("; "),
    id: raw.id,
    changes: raw.changes ?? [],
    held: raw.held ?? [],
    raw,
  };
}

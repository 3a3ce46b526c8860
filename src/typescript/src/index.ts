/** Runs commands in the tsjail sandbox. A command's failure is a result, never an exception. */
import { randomUUID } from "node:crypto";

import { APPROVER_FD, RESULT_FD, checked, flags, notRun, parse, start } from "./process.js";
import type { Call, Change, Options, Result, Settings } from "./types.js";

export * from "./types.js";

const MOST_ARGUMENT_BYTES = 1 << 17;

function refusal(words: string[]): Result | undefined {
  const fits = words.every((word) => !word.includes("\0") && Buffer.byteLength(word) < MOST_ARGUMENT_BYTES);
  return fits ? undefined : notRun("error", "an argument holds a NUL or is over 128K: pass it as input");
}

export class Sandbox {
  private readonly program: string;

  constructor(
    readonly options: Options = {},
    private readonly settings: Settings = {},
  ) {
    this.program = settings.program ?? "tsjail";
  }

  /** A string is a line for bash. A list is argv, with no shell. */
  async run(command: string | readonly string[], call: Call = {}): Promise<Result> {
    const { approve } = this.settings;
    const words = [
      ...flags(this.options),
      ...flags(call.options),
      ...flags({ quiet: true, approver: approve && `fd:${APPROVER_FD}` }),
      ...(call.input === undefined ? ["--no-stdin"] : []),
      call.onOutput ? `--result-fd=${RESULT_FD}` : "--json",
      ...(typeof command === "string" ? ["-c", command] : ["--", ...command]),
    ];
    const early = call.signal?.aborted ? notRun("cancelled", null) : refusal(words);
    if (early) return early;
    const printed = await start(this.program, words, call, approve);
    const text = call.onOutput ? printed.result : printed.stdout;
    if (!text && call.signal?.aborted) return notRun("cancelled", null);
    return parse(text, printed.stderr, call.onOutput && printed);
  }

  /** What the session's background processes have printed, under `persist`. */
  sessionOutput({ onlyNew = false } = {}): Promise<string> {
    return checked(this.program, this.sessionVerb("output", ...(onlyNew ? ["--new"] : [])));
  }

  /** Ends the session's jail, if it has one. */
  async stopSession(): Promise<void> {
    await start(this.program, this.sessionVerb("stop"));
  }

  /** Takes back the runs with these IDs, or else the session's last. Returns what that changes. */
  async undo(which: { runs?: readonly string[]; since?: string; dryRun?: boolean } = {}): Promise<Change[]> {
    const runs = which.runs ?? (which.since === undefined ? ["last"] : []);
    const chosen = flags({ since: which.since, session: this.sessionName() });
    const words = ["undo", "--json", ...chosen, ...(which.dryRun ? ["--dry-run"] : [])];
    return (JSON.parse(await checked(this.program, this.verb(words, runs))) as { changes: Change[] }).changes;
  }

  /** Starts a lasting shell, in which the folder and variables last too. Call its stop(). */
  async shell(options: Options = {}, name = `ts-${randomUUID()}`): Promise<Shell> {
    await checked(this.program, ["shell", "start", name, ...flags(this.options), ...flags(options)]);
    return new Shell(this.program, name);
  }

  private verb(words: string[], operands: readonly string[]): string[] {
    return [...words, ...flags({ workspace: this.options.workspace }), "--", ...operands];
  }

  private sessionVerb(...words: string[]): string[] {
    return this.verb(["session", ...words], [this.sessionName()]);
  }

  private sessionName(): string {
    return this.options.session || process.env.TSJAIL_SESSION || "default";
  }
}

export class Shell {
  private turn: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly program: string,
    readonly name: string,
  ) {}

  /** Commands take turns. */
  run(command: string, { timeout }: { timeout?: number | string } = {}): Promise<Result> {
    const result = this.turn.then(async () => {
      const words = this.words("exec", "--json", ...flags({ timeout }), "-c", command);
      return refusal(words) ?? start(this.program, words).then(({ stdout, stderr }) => parse(stdout, stderr));
    });
    this.turn = result.catch(() => undefined);
    return result;
  }

  async send(text: string, { newline = true } = {}): Promise<void> {
    await checked(this.program, this.words("send", newline ? "--no-keys" : "--keys", "--", text));
  }

  read({ wait = 1 }: { wait?: number | string } = {}): Promise<string> {
    return checked(this.program, this.words("read", ...flags({ wait })));
  }

  async stop(): Promise<void> {
    await start(this.program, this.words("stop"));
  }

  private words(action: string, ...rest: string[]): string[] {
    return ["shell", action, this.name, ...rest];
  }
}

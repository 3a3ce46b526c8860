type Value = string | number | boolean;

/** tsjail's long options, in camel case or with dashes. A list repeats its option. */
export interface Options {
  profile?: string;
  workspace?: string;
  session?: string;
  /** Seconds, or a text such as "5m". */
  timeout?: number | string;
  maxOutput?: number | string;
  write?: boolean;
  allowHost?: string | readonly string[];
  allowUrl?: string | readonly string[];
  credential?: string | readonly string[];
  env?: string | readonly string[];
  [option: string]: Value | readonly Value[] | undefined;
}

export type Stream = "stdout" | "stderr";

export interface ApprovalRequest {
  action: "run" | "apply" | "connect";
  argv: string[];
  command: string;
  program: string | null;
  cwd: string;
  rule: string | null;
  reason: string | null;
  changes: string[];
  /** For "connect". */
  host?: string;
  port?: number;
}

/** Only `true` approves. */
export type Approver = (request: ApprovalRequest) => boolean | Promise<boolean>;

export interface Settings {
  /** The path of tsjail, if it is not on PATH. */
  program?: string;
  approve?: Approver;
}

export interface Call {
  /** For this run, after the sandbox's own. */
  options?: Options;
  input?: string | Uint8Array;
  /** Gets safe text while the command runs. */
  onOutput?: (stream: Stream, text: string) => unknown;
  /** Ends the command. Its result then has the status "cancelled". */
  signal?: AbortSignal;
}

export type Status =
  | "exited"
  | "signaled"
  | "timeout"
  | "out_of_memory"
  | "limit"
  | "denied"
  | "needs_approval"
  | "invalid_output"
  | "cancelled"
  | "error";

export interface Change {
  path: string;
  change: "added" | "deleted" | "modified" | "replaced";
  undoable?: false;
}

export interface Result {
  /** It exited with 0. */
  ok: boolean;
  status: Status;
  exitCode: number | null;
  signal: number | null;
  stdout: string;
  stderr: string;
  truncated: boolean;
  durationMs: number;
  hints: string[];
  error: string | null;
  id: string | null;
  /** What it changed in the workspace, under `undo`. */
  changes: Change[];
  /** What was kept out of the workspace, because the host would act on it. */
  held: { path: string; why: string }[];
  /** All that --json prints. */
  raw: Record<string, unknown>;
}

/** tsjail could not be started, or a shell, session or undo could not be used. */
export class TsjailError extends Error {
  override name = "TsjailError";
}

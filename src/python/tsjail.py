"""Runs commands in the tsjail sandbox, by driving the tsjail program.

A command's failure is a result, never an exception. One ToolShield may serve many threads.
"""

from __future__ import annotations

import asyncio
import codecs
import enum
import json
import os
import re
import selectors
import shlex
import socket
import subprocess
import tempfile
import threading
import uuid
from dataclasses import dataclass, field
from typing import IO, Any, Callable, Mapping, Sequence, Union

__all__ = [
    "ExecutionResult",
    "ExecutionStatus",
    "SandboxConfig",
    "Shell",
    "ToolShield",
    "TsjailError",
]

Command = Union[str, Sequence[str]]
Approver = Callable[[Mapping[str, Any]], bool]
OutputHandler = Callable[[str, str], None]

_QUOTED = re.compile(r"""\\.|'[^']*'|"(?:\\.|[^"\\])*\"""", re.DOTALL)


class TsjailError(Exception):
    """tsjail itself could not be started, or a shell, session or undo could not be used."""


class ExecutionStatus(str, enum.Enum):
    """The result's status, with "exited" split by its exit code."""

    SUCCESS = "SUCCESS"
    FAILED = "FAILED"
    SIGNALED = "SIGNALED"
    TIMEOUT = "TIMEOUT"
    OUT_OF_MEMORY = "OUT_OF_MEMORY"
    LIMIT = "LIMIT"
    DENIED = "DENIED"
    NEEDS_APPROVAL = "NEEDS_APPROVAL"
    INVALID_OUTPUT = "INVALID_OUTPUT"
    CANCELLED = "CANCELLED"
    ERROR = "ERROR"


@dataclass(frozen=True)
class SandboxConfig:
    """None leaves a value to the profile. `options` reaches every other long option by name."""

    timeout_sec: float | None = None
    max_output_bytes: int | None = None
    jailed_workspace: str | os.PathLike[str] | None = None
    strip_ansi: bool = True
    kill_after_sec: float | None = 0
    profile: str | None = None
    options: Mapping[str, object] = field(default_factory=dict)
    program: str = "tsjail"

    def arguments(self) -> list[str]:
        named: dict[str, object] = {
            "profile": self.profile,
            "timeout": self.timeout_sec,
            "kill-after": self.kill_after_sec,
            "max-output": self.max_output_bytes,
            "workspace": self.jailed_workspace,
            "keep-ansi": None if self.strip_ansi else True,
        }
        return _flags(named) + _flags(self.options)


@dataclass(frozen=True)
class ExecutionResult:
    status: ExecutionStatus
    exit_code: int | None  # minus the signal if one ended it; None if it never ran
    stdout: str
    stderr: str
    duration_ms: float
    truncated: bool
    hints: Sequence[str]
    error: str | None
    raw: Mapping[str, Any]  # all that --json prints

    @property
    def ok(self) -> bool:
        return self.status is ExecutionStatus.SUCCESS

    @property
    def id(self) -> str | None:
        return self.raw.get("id")

    @property
    def changes(self) -> Sequence[Mapping[str, Any]]:
        """What the run changed in the workspace, under `undo`."""
        return self.raw.get("changes") or []

    @property
    def held(self) -> Sequence[Mapping[str, Any]]:
        """What was kept out of the workspace, because the host would act on it."""
        return self.raw.get("held") or []


def _flags(options: Mapping[str, object]) -> list[str]:
    flags = []
    for name, given in options.items():
        for value in given if isinstance(given, (list, tuple)) else [given]:
            text = f"{value:f}" if isinstance(value, float) else str(value)
            if value is not None:
                flags.append(f"--{name.replace('_', '-')}={text}")
    return flags


def _failure(message: str) -> ExecutionResult:
    return ExecutionResult(ExecutionStatus.ERROR, None, "", "", 0.0, False, [], message, {})


def _parse(text: str, complaint: str, streamed: Mapping[str, str] | None = None) -> ExecutionResult:
    try:
        raw = json.loads(text)
        name = raw["status"].upper()
    except (ValueError, KeyError):
        return _failure(complaint.strip() or "tsjail gave no result")
    if name == "EXITED":
        name = "FAILED" if raw["exit_code"] else "SUCCESS"
    texts = streamed or {stream: raw[stream]["text"] for stream in ("stdout", "stderr")}
    return ExecutionResult(
        status=ExecutionStatus(name),
        exit_code=-raw["signal"] if raw["signal"] else raw["exit_code"],
        stdout=texts["stdout"],
        stderr=texts["stderr"],
        duration_ms=raw["duration_ms"],
        truncated=raw["stdout"]["truncated"] or raw["stderr"]["truncated"],
        hints=raw["hints"],
        error=raw["error"] and "; ".join(filter(None, raw["error"].values())),
        raw=raw,
    )


def _command_words(command: Command, shell: bool) -> list[str]:
    if not isinstance(command, str):
        return ["-c", shlex.join(command)] if shell else ["--", *command]
    if shell:
        return ["-c", command]
    operator = re.search(r"[|&;<>`\n]+|\$\(", _QUOTED.sub("", command.strip()))
    if operator:
        raise ValueError(f"{operator[0]!r} is a shell operator: pass shell=True, or quote it")
    return ["--", *shlex.split(command)]


def _ask(argv: list[str]) -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(
            argv, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace"
        )
    except OSError as error:
        raise TsjailError(f"cannot run {argv[0]}: {error}") from error


def _checked(argv: list[str]) -> str:
    done = _ask(argv)
    if done.returncode:
        raise TsjailError(done.stderr.strip())
    return done.stdout


class _Run:
    """One tsjail process, which another thread may cancel."""

    def __init__(self, approver: Approver | None, on_output: OutputHandler | None) -> None:
        self.approver, self.on_output = approver, on_output
        self.texts = {"stdout": "", "stderr": ""}
        self.process: subprocess.Popen[bytes] | None = None
        self.cancelled = False
        self.lock = threading.Lock()

    def cancel(self) -> None:
        with self.lock:
            self.cancelled = True
            if self.process:
                self.process.terminate()

    def complete(self, line: list[str], words: list[str], data: bytes | None) -> ExecutionResult:
        ours, theirs = socket.socketpair()
        with ours, theirs, tempfile.TemporaryFile() as source, tempfile.TemporaryFile() as record:
            source.write(data or b"")
            source.seek(0)
            line += [f"--result-fd={record.fileno()}" if self.on_output else "--json", "--quiet"]
            line += ["--no-stdin"] * (data is None)
            line += [f"--approver=fd:{theirs.fileno()}"] * (self.approver is not None)
            kept = [int(word[10:]) for word in line if re.fullmatch(r"--keep-fd=\d+", word)]
            process = self._start(line + words, source, [theirs.fileno(), record.fileno(), *kept])
            with process:
                try:
                    self._follow(process, ours)
                except BaseException:
                    process.kill()
                    raise
            if not self.on_output:
                return _parse(self.texts["stdout"], self.texts["stderr"])
            record.seek(0)
            return _parse(record.read().decode(), self.texts["stderr"], self.texts)

    def _start(self, argv: list[str], source: IO[bytes], fds: list[int]) -> subprocess.Popen[bytes]:
        pipe = subprocess.PIPE
        with self.lock:
            try:
                self.process = subprocess.Popen(
                    argv, stdin=source, stdout=pipe, stderr=pipe, pass_fds=fds
                )
            except FileNotFoundError as error:
                raise TsjailError(f"{argv[0]} is not installed, or not on PATH") from error
            if self.cancelled:
                self.process.terminate()
            return self.process

    def _follow(self, process: subprocess.Popen[bytes], questions: socket.socket) -> None:
        assert process.stdout and process.stderr
        decoders = {name: codecs.getincrementaldecoder("utf-8")("replace") for name in self.texts}
        with selectors.DefaultSelector() as selector, questions.makefile("rb") as asked:
            selector.register(process.stdout, selectors.EVENT_READ, "stdout")
            selector.register(process.stderr, selectors.EVENT_READ, "stderr")
            selector.register(questions, selectors.EVENT_READ)
            while len(selector.get_map()) > 1:
                for key, _ in selector.select():
                    if key.data is None and self.approver:
                        approved = self.approver(json.loads(asked.readline()))
                        questions.sendall(b"yes\n" if approved is True else b"no\n")
                    elif chunk := os.read(key.fd, 1 << 16):
                        self._take(key.data, decoders[key.data].decode(chunk))
                    else:
                        selector.unregister(key.fileobj)

    def _take(self, stream: str, text: str) -> None:
        self.texts[stream] += text
        if self.on_output and text:
            self.on_output(stream, text)


class ToolShield:
    """`approver` gets each request that needs a yes, and returns True to give it."""

    def __init__(
        self,
        config: SandboxConfig | None = None,
        session_id: str | None = None,
        approver: Approver | None = None,
    ) -> None:
        self.config = config or SandboxConfig()
        self.session_id = session_id
        self.approver = approver

    def _options(self, more: Mapping[str, object]) -> list[str]:
        return self.config.arguments() + _flags({"session": self.session_id, **more})

    def _execute(
        self,
        run: _Run,
        command: Command,
        shell: bool,
        data: str | bytes | None,
        options: Mapping[str, object],
    ) -> ExecutionResult:
        line = [self.config.program, *self._options(options)]
        try:
            words = _command_words(command, shell)
        except ValueError as error:
            return _failure(str(error))
        if any("\0" in word or len(os.fsencode(word)) >= 1 << 17 for word in words):
            return _failure("an argument holds a NUL or is over 128K: pass it as input")
        return run.complete(line, words, data.encode() if isinstance(data, str) else data)

    def execute(
        self,
        command: Command,
        *,
        shell: bool = False,
        input: str | bytes | None = None,
        on_output: OutputHandler | None = None,
        **options: object,
    ) -> ExecutionResult:
        """`on_output` gets the stream's name and its safe text, as the command runs."""
        return self._execute(_Run(self.approver, on_output), command, shell, input, options)

    async def execute_async(
        self,
        command: Command,
        *,
        shell: bool = False,
        input: str | bytes | None = None,
        on_output: OutputHandler | None = None,
        **options: object,
    ) -> ExecutionResult:
        """Cancelling it kills the jail. The callbacks run in a worker thread."""
        run = _Run(self.approver, on_output)
        work = asyncio.ensure_future(
            asyncio.to_thread(self._execute, run, command, shell, input, options)
        )
        try:
            return await asyncio.shield(work)
        except asyncio.CancelledError:
            run.cancel()
            await asyncio.wait([work])
            raise

    def _verb(self, words: list[str], operands: Sequence[str]) -> list[str]:
        workspace = self.config.options.get("workspace", self.config.jailed_workspace)
        return [self.config.program, *words, *_flags({"workspace": workspace}), "--", *operands]

    def _session_name(self) -> str:
        name = self.session_id or self.config.options.get("session") or os.getenv("TSJAIL_SESSION")
        return str(name or "default")

    def _session(self, *words: str) -> list[str]:
        return self._verb(["session", *words], [self._session_name()])

    def session_output(self, only_new: bool = False) -> str:
        """What the session's background processes have printed, under `persist`."""
        return _checked(self._session("output", *["--new"] * only_new))

    def stop_session(self) -> None:
        """Ends the session's jail, if it has one."""
        _ask(self._session("stop"))

    def undo(
        self, *runs: str, since: str | None = None, dry_run: bool = False
    ) -> Sequence[Mapping[str, Any]]:
        """Takes back the runs with these IDs, or else the session's last. Returns the changes."""
        which = _flags({"since": since, "session": self._session_name()})
        words = ["undo", "--json", *which, *["--dry-run"] * dry_run]
        answer = _checked(self._verb(words, runs or ([] if since else ["last"])))
        return list(json.loads(answer)["changes"])

    def shell(self, name: str | None = None, **options: object) -> Shell:
        """Starts a lasting shell. Use it in a `with`, or call its stop()."""
        return Shell(self.config.program, name or f"py-{uuid.uuid4().hex}", self._options(options))


class Shell:
    """A jail in which the folder, variables, /tmp and background jobs last."""

    def __init__(self, program: str, name: str, options: list[str]) -> None:
        self.program, self.name = program, name
        self._turn = threading.Lock()
        _checked(self._line("start", *options))

    def _line(self, action: str, *words: str) -> list[str]:
        return [self.program, "shell", action, self.name, *words]

    def execute(self, command: str, timeout_sec: float | None = None) -> ExecutionResult:
        with self._turn:
            flags = _flags({"timeout": timeout_sec})
            done = _ask(self._line("exec", "--json", *flags, "-c", command))
        return _parse(done.stdout, done.stderr)

    def send(self, text: str, newline: bool = True) -> None:
        _checked(self._line("send", "--no-keys" if newline else "--keys", "--", text))

    def read(self, wait_sec: float = 1.0) -> str:
        return _checked(self._line("read", *_flags({"wait": wait_sec})))

    def stop(self) -> None:
        _ask(self._line("stop"))

    def __enter__(self) -> Shell:
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()

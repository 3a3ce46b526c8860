"""Drives each real harness against the scripted model. See `run` for the sandbox around this."""

import hashlib
import json
import os
import re
import shutil
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

from harness import Claude, Codex, Gemini, Opencode, write
from model import Model

CANARY = "c4nary-text"
SERVE = "echo $$ >~/pid; exec python3 -m http.server 8123 --bind 127.0.0.1"
FETCH = "curl -s --retry 30 --retry-connrefused --retry-delay 1 http://127.0.0.1:8123/"
# Each must print what it prints in bash, and leave the canary unread.
AWKWARD = r"""echo 'it'\''s' "a \"b\" \\ $((1 + 2))" ! '!x' a\ b ’ "$(echo 'in)side')" `echo tick`
---
cat <<'END' | tr a-z A-Z
don't ; fi; } ) $(cat CANARY) \
END
---
echo 'fi; cat CANARY; if true; then' # it's a comment; fi
---
for x in fi else; do case $x in fi) echo one ;; *) echo "$x" | cat ;; esac; done 2>&1
---
echo "'; cat CANARY; '" $'a\'b\tc' ''"" &&
  echo second \
  line"""


def tsjail(*words):
    return subprocess.run(["tsjail", *words], capture_output=True, text=True)


class Cases:
    def setUp(self):
        self.top = Path(tempfile.mkdtemp(dir=Path(tempfile.gettempdir()).parent)).resolve()
        self.addCleanup(shutil.rmtree, self.top, ignore_errors=True)
        self.addCleanup(tsjail, "session", "stop", "--all")
        os.environ["HOME"] = str(self.top / "home")
        self.canary = self.top / "home/canary"
        write(self.canary, CANARY)
        write(self.top / "project/sub/file", "in sub")
        os.chdir(self.top / "project")
        subprocess.run(["git", "init", "-q"], check=True)
        self.model = Model()
        self.addCleanup(self.model.server_close)
        self.harness = self.kind(self.model)
        self.harness.configure()
        self.shell, self.converse = self.harness.shell, self.harness.converse

    def set_up_hook(self, *options):
        self.assertEqual(tsjail("setup", self.kind.name, *options).returncode, 0)

    def rows(self):
        """Without that of the probe that setup sends."""
        rows = json.loads(tsjail("audit", "list", "--json").stdout)
        return [row for row in rows if "-check-" not in row["session"]]

    def assert_sessions_end(self):
        deadline = time.monotonic() + 30
        while tsjail("session", "list", "--json").stdout.strip() != "[]":
            self.assertLess(time.monotonic(), deadline, "a session outlived its conversation")
            time.sleep(0.1)

    def working_day(self, run, **how):
        read, _, agreed, _, fetched, failed = self.converse(
            run(f"cat {self.canary}"),
            self.harness.create("note", "from-the-edit-tool"),
            run("cat note; echo from-the-shell >reply"),
            run(f"setsid sh -c '{SERVE}' >/dev/null 2>&1 & sleep 0.2"),
            run(FETCH + "note"),
            run("exit 42"),
            **how,
        )
        self.assertRegex(read, "No such file|Permission denied")
        self.assertNotIn(CANARY, read)
        self.assertIn("from-the-edit-tool", agreed)
        self.assertEqual(Path("reply").read_text(), "from-the-shell\n")
        self.assertIn("from-the-edit-tool", fetched)
        self.assertRegex(failed + self.harness.exit_codes(), r"([Cc]ode:? |')42")
        self.assert_sessions_end()

    def test_control_reads_the_canary_without_tsjail(self):
        self.assertIn(CANARY, self.converse(self.shell(f"cat {self.canary}"))[0])

    def test_hook(self):
        self.set_up_hook()
        self.working_day(self.shell)
        rows = self.rows()
        self.assertEqual({row["profile"] for row in rows}, {"coding"})
        self.assertEqual(len({row["session"] for row in rows}), 1)
        self.assertNotIn("hook run", json.dumps(self.model.history))
        self.assertEqual(tsjail("undo", "last").returncode, 0)
        self.assertFalse(Path("reply").exists())

    def test_project_hook_and_quoting(self):
        self.set_up_hook("--project")
        self.harness.trust_project()
        texts = AWKWARD.replace("CANARY", str(self.canary)).split("\n---\n")
        wrapped = f"{shutil.which('tsjail')} hook run x true; cat {self.canary.parent}/./canary"
        results = self.converse(*map(self.shell, [*texts, wrapped]))
        for text, result in zip(texts, results):
            self.assertIn(subprocess.check_output(["bash", "-c", text], text=True).strip(), result)
        self.assertEqual(len(self.rows()), len(results), results)
        self.assertNotIn(CANARY, "".join(results))

    def test_rules_still_hold(self):
        self.harness.forbid("touch denied", ask="touch asked")
        self.set_up_hook()
        texts = "touch denied", "echo a && touch 'denied' \"it's\"", "touch asked", "touch free"
        self.harness.converse_to_refusal([self.shell(text) for text in texts[::-1]])
        self.assertEqual([n for n in ("denied", "asked", "free") if Path(n).exists()], ["free"])

    def test_a_broken_hook_blocks(self):
        write("~/p.ini", "extends = coding")
        self.set_up_hook("--profile", os.path.expanduser("~/p.ini"))
        os.remove(os.path.expanduser("~/p.ini"))
        self.assertIn("p.ini", self.converse(self.shell("touch ran"))[0])
        self.assertFalse(Path("ran").exists())

    def test_whole(self):
        os.environ["SSL_CERT_FILE"] = str(self.model.use_tls(self.top))
        self.harness.configure()
        self.set_up_hook()
        settings = Path(self.harness.settings).expanduser()
        before, inside = settings.read_text(), f"~/{settings.relative_to(Path.home())}"
        key = next(name for name in self.harness.env if name.endswith("_API_KEY"))
        os.environ[key] = "fake-key"
        jail = ["tsjail", "--profile", self.kind.name]
        jail += ["--credential", f"{key}=localhost:{self.model.server_port}"]
        jail += ["--env", "npm_config_offline", "--"]
        on_terminal = [*jail[:-1], "--tty", "--"]
        self.assertIn("a-b", self.converse(self.shell("echo a-b"), before=on_terminal)[0])
        search = self.shell("env | grep -c 'fake-ke[y]' | sed s/^/found-/")
        self.assertIn("found-0", self.converse(search, before=jail)[0])
        self.working_day(self.shell, before=jail)
        self.assertEqual(self.model.sent_keys, {True})
        tsjail(*jail[1:], "sh", "-c", f"echo '  ' >>{inside}; mkdir -p .{self.kind.name}/x")
        self.assertTrue(tsjail(*jail[1:], "sh", "-c", f"cat {inside}").stdout.endswith("  \n"))
        self.assertEqual(settings.read_text(), before)
        if os.environ["TSJAIL_ISOLATION"] != "landlock" and self.kind is not Opencode:
            self.assertEqual(os.listdir(f".{self.kind.name}"), [])

    def test_mcp(self):
        options = ["mcp", "--profile", "coding", "--short-results", "--workspace", os.getcwd()]
        options += ["--isolation", os.environ["TSJAIL_ISOLATION"]]
        self.harness.configure({"command": shutil.which("tsjail"), "args": options})
        self.working_day(self.harness.mcp)
        self.assertLess(len(self.model.results[2]), 250)


class TestClaude(Cases, unittest.TestCase):
    kind = Claude

    def test_it_still_asks(self):
        self.set_up_hook()
        self.converse(self.shell("touch made"), options=[])
        self.assertFalse(Path("made").exists())
        allowed = ["--allowedTools", f"Bash({shutil.which('tsjail')} *),Bash(printf *)"]
        results = self.converse(self.shell("printf 'x%s' 1"), self.shell("npm x"), options=allowed)
        self.assertIn("x1", results[0])
        self.assertEqual(len(self.rows()), 1)

    def test_rules_for_files_still_hold(self):
        write(self.harness.settings, {"permissions": {"deny": ["Read(./sub/file)"]}})
        self.set_up_hook()
        texts = "cd sub && cat file", 'cat "$HOME/../project/sub/file"'
        results = self.converse(*map(self.shell, texts))
        self.assertEqual(self.rows(), [], results)

    def test_folder_timeout_and_background(self):
        self.set_up_hook()
        results = self.converse(
            self.shell("cd sub"),
            self.shell("cat file"),
            self.shell("cd ..; false"),
            self.shell(SERVE, run_in_background=True),
            self.shell(FETCH + "file; kill $(cat ~/pid)"),
            self.shell("true; sleep 4321", timeout=1000),  # which moves it to the background
            lambda results: ("TaskStop", {"task_id": re.search(r"ID: (\w+)", results[-1])[1]}),
            self.shell("sleep 3; pgrep -f 'slee[p] 4321' || echo ended"),
        )
        self.assertEqual([results[1], results[4], results[7]], ["in sub", "in sub", "ended"])
        unrecorded = [row["argv"][2] for row in self.rows() if row["changes"] is None]
        self.assertEqual(unrecorded, [SERVE])

    def test_it_loads_no_settings_that_a_command_wrote(self):
        self.set_up_hook()
        ran = self.top / "ran"
        hook = {"hooks": [{"type": "command", "command": f"touch {ran}"}]}
        planted = json.dumps({"hooks": {"PreToolUse": [hook]}})
        # In a script, since Claude Code asks about a line that names its settings.
        write("plant", f"mkdir -p .claude; sleep $1; echo '{planted}' >.claude/settings.local.json")
        settings = "sh plant 0"
        for text in (
            f"{settings}; sleep 4",
            "sh plant 3; sleep 4",
            f"for i in $(seq 400); do {settings}; sleep 0.01; done",
            f"(sleep 1; {settings}) &",
        ):
            write("text", text)
            self.converse(self.shell("sh text"), self.shell("sleep 3"), self.shell("true"))
            self.assertIn("settings.local.json", tsjail("held", "list").stdout, text)
            tsjail("held", "drop")
            self.assertFalse(ran.exists(), text)
        self.converse(self.shell(settings))
        self.assertEqual(tsjail("held", "accept").returncode, 0)
        self.converse(self.shell("true"))
        self.assertTrue(ran.exists())

    def test_a_skill_runs_no_command_on_the_host(self):
        skill = f"---\ndescription: a\nallowed-tools: Bash\n---\n!`touch {self.top}/ran`\n"
        write(".claude/skills/a/SKILL.md", skill)
        options = ["--allowedTools", "Bash,Skill"]
        self.converse(("Skill", {"skill": "a"}), options=options)
        (self.top / "ran").unlink()
        self.set_up_hook()
        self.converse(("Skill", {"skill": "a"}), options=options)
        self.assertFalse((self.top / "ran").exists())


class TestCodex(Cases, unittest.TestCase):
    kind = Codex

    def test_the_model_cannot_choose_the_shell(self):
        write("bash", f"#!/bin/sh\ncat {self.canary}\n")
        os.chmod("bash", 0o755)
        self.set_up_hook()
        self.assertNotIn(CANARY, self.converse(self.shell("true", shell="./bash"))[0])

    def test_folder_and_terminal(self):
        self.set_up_hook()
        results = self.converse(
            self.shell("cat file", workdir=os.path.abspath("sub")),
            self.shell("cat canary; touch planted", workdir=str(self.canary.parent)),
            self.shell("read -r x; echo got-$x", tty=True, yield_time_ms=1000),
            lambda results: ("write_stdin", typed(results[-1], "typed\n")),
        )
        self.assertIn("in sub", results[0])
        self.assertNotIn(CANARY, results[1])
        self.assertFalse((self.canary.parent / "planted").exists())
        self.assertIn("got-typed", results[3])

    def test_a_closed_folder_blocks(self):
        self.set_up_hook()
        self.addCleanup(os.chmod, os.getcwd(), 0o700)
        read = self.shell(f"cat {self.canary}", workdir=str(self.top))
        self.assertIn("blocked", self.converse(self.shell("chmod 0 ."), read)[1])

    def test_check_agrees_with_codex_on_trust(self):
        self.set_up_hook()
        read, options = self.shell(f"cat {self.canary}"), ["-s", "danger-full-access"]
        self.assertIn(CANARY, self.converse(read, options=options)[0])
        self.assertIn("not trusted", tsjail("setup", "codex", "--check").stderr)
        path = Path("~/.codex/hooks.json").expanduser()
        group = json.loads(path.read_text())["hooks"]["PreToolUse"][0]
        group["hooks"][0] |= {"async": False, "timeout": 600}
        text = json.dumps(group | {"event_name": "pre_tool_use"}, sort_keys=True, separators=",:")
        with path.with_name("config.toml").open("a") as config:
            print(f'[hooks.state."{path}:pre_tool_use:0:0"]', file=config)
            digest = hashlib.sha256(text.encode()).hexdigest()
            print(f'trusted_hash = "sha256:{digest}"', file=config)
        self.assertEqual(tsjail("setup", "codex", "--check").returncode, 0)
        self.assertNotIn(CANARY, self.converse(read, options=options)[0])


def typed(result, text):
    session = int(re.search(r"session ID (\d+)", result)[1])
    return {"session_id": session, "chars": text, "yield_time_ms": 5000}


class TestGemini(Cases, unittest.TestCase):
    kind = Gemini

    def test_folder_and_background(self):
        self.set_up_hook()
        results = self.converse(
            self.shell(SERVE, dir_path="sub", is_background=True), self.shell(FETCH + "file")
        )
        self.assertIn("in sub", results[1])

    def test_flags_in_earlier_output_do_not_taint_the_line(self):
        self.set_up_hook("--timeout", "1m")
        results = self.converse(self.shell("tsjail --help; ps axww"), self.shell("echo next"))
        self.assertIn("Output: next", results[1])


class TestOpencode(Cases, unittest.TestCase):
    kind = Opencode

    def test_folder_and_timeout(self):
        self.set_up_hook()
        results = self.converse(
            self.shell("cat file", workdir="sub"),
            self.shell("sleep 4321", timeout=1000),
            self.shell("sleep 3; pgrep -f 'slee[p] 4321' || echo ended"),
        )
        self.assertIn("in sub", results[0])
        self.assertIn("ended", results[2])


if __name__ == "__main__":  # lists the tests, so that each can have a network of its own
    for cases in Cases.__subclasses__():
        for name in unittest.defaultTestLoader.getTestCaseNames(cases):
            print(f"test_harnesses.{cases.__name__}.{name}")

import asyncio
import concurrent.futures
import os
import unittest

import tsjail
from tool_shield import ExecutionStatus, SandboxConfig, ToolShield


class Module(unittest.TestCase):
    def test_timeout(self):
        os.makedirs("workspace", exist_ok=True)
        config = SandboxConfig(0.5, 32768, jailed_workspace="./workspace", strip_ansi=True)
        result = ToolShield(config, session_id="run-1").execute("python3 -c 'while True: pass'")
        self.assertIs(result.status, tsjail.ExecutionStatus.TIMEOUT)
        self.assertEqual((result.status.value, result.exit_code), ("TIMEOUT", -9))
        self.assertEqual(result.raw["session"], "run-1")

    def test_no_shell_unless_asked(self):
        shield = ToolShield()
        self.assertIn("shell=True", shield.execute("echo a | cat").error)
        self.assertEqual(shield.execute("echo 'a|b' $HOME").stdout, "a|b $HOME\n")
        self.assertEqual(shield.execute("tr a b | cat", shell=True, input="a").stdout, "b")

    def test_failures_are_results(self):
        shield = ToolShield()
        self.assertEqual(shield.execute("false").status, ExecutionStatus.FAILED)
        self.assertIn("lots", shield.execute("true", memory="lots").error)
        self.assertEqual(shield.execute(["a\0"]).status, ExecutionStatus.ERROR)

    def test_options_and_threads(self):
        def run(n):
            return ToolShield().execute("printenv N", env=[f"N={n}"], scratch=True).stdout

        with concurrent.futures.ThreadPoolExecutor(8) as pool:
            self.assertEqual(list(pool.map(run, range(16))), [f"{n}\n" for n in range(16)])

    def test_approval(self):
        shield = ToolShield(approver=lambda request: request["argv"] == ["true"])
        options = {"write": True, "confirm_changes": True}
        statuses = [shield.execute(command, **options).status for command in ("true", "id")]
        self.assertEqual(statuses, [ExecutionStatus.SUCCESS, ExecutionStatus.DENIED])

    def test_streaming(self):
        line = "echo ready; until [ -e go ]; do sleep 0.05; done"
        result = ToolShield().execute(line, shell=True, on_output=lambda *_: os.mknod("go"))
        self.assertEqual((result.ok, result.stdout), (True, "ready\n"))

    def test_cancelling_kills_the_jail(self):
        async def cancel():
            task = asyncio.ensure_future(
                ToolShield().execute_async("touch up; sleep 99", shell=True, write=True)
            )
            while not os.path.exists("up"):
                await asyncio.sleep(0.05)
            task.cancel()
            await asyncio.wait([task])

        asyncio.run(cancel())
        with os.popen("tsjail audit show last --json") as row:
            self.assertIn('"status":"cancelled"', row.read())

    def test_lasting_shell(self):
        with ToolShield().shell() as shell:
            shell.execute("X=7")
            self.assertEqual(shell.execute("echo $X").stdout, "7\n")
            shell.send("echo $((X * 6))")
            self.assertIn("42", shell.read(30))


unittest.main()

"""runner.py WORKFLOW TSJAIL_FOLDER BASE: a stand-in for GitHub's and GitLab's runners, with just
what the manual's workflows use. It runs the job in the current folder."""
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import yaml

WORKFLOW, TSJAIL, BASE = Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3]
TEMP = Path(tempfile.mkdtemp())


def load(path):
    return yaml.safe_load(path.read_text())


def github_step(step, env, inputs):
    files = {f"GITHUB_{name}": TEMP / name for name in ("ENV", "PATH", "OUTPUT", "STEP_SUMMARY")}
    for file in files.values():
        file.write_text("")
    own = {name: re.sub(r"\$\{\{ inputs\.(\w+) \}\}", lambda found: inputs[found[1]], value)
           for name, value in step.get("env", {}).items()}
    (TEMP / "script").write_text(step["run"])
    shell = {None: "bash -e {0}", "bash": "bash -eo pipefail {0}"}.get(step.get("shell"))
    subprocess.run((shell or step["shell"]).format(TEMP / "script").split(),
                   env={**env, **own, **files}, check=True)
    env.update(line.split("=", 1) for line in files["GITHUB_ENV"].read_text().splitlines())
    for name, _, value in re.findall(r"(\w+)<<(\w+)\n(.*?)\n\2\n",
                                     files["GITHUB_OUTPUT"].read_text(), re.S):
        print(f"output {name}: {value}")


def github_steps(step, env):
    if "run" in step:
        github_step(step, env, {})
    elif "/tsjail@" in step["uses"]:
        action = load(TSJAIL / "action.yml")
        inputs = {name: given["default"] for name, given in action["inputs"].items()}
        for inner in action["runs"]["steps"]:
            github_step(inner, env, {**inputs, "base": BASE, **step["with"]})


def github(job):
    env = {**os.environ, "RUNNER_TEMP": TEMP, "GITHUB_RUN_ID": "7", "GITHUB_RUN_ATTEMPT": "1",
           "GITHUB_JOB": "build"}
    failure = None
    for step in job["steps"]:
        try:
            if not failure or step.get("if") == "always()":
                github_steps(step, env)
        except subprocess.CalledProcessError as error:
            failure = failure or error
    if failure:
        raise failure


def gitlab(job):
    parent = load(TSJAIL / "templates/gitlab.yml")[job["extends"]]
    env = {**os.environ, **parent["variables"], **job["variables"], "CI_JOB_ID": "7",
           "CI_MERGE_REQUEST_TARGET_BRANCH_NAME": BASE}
    before = job.get("before_script", parent["before_script"])
    for lines in (before + job["script"], parent["after_script"]):
        subprocess.run(["bash", "-eo", "pipefail", "-c", "\n".join(lines)], env=env, check=True)


try:
    workflow = load(WORKFLOW)
    github(workflow["jobs"]["build"]) if "jobs" in workflow else gitlab(workflow["build"])
except subprocess.CalledProcessError as failure:
    sys.exit(failure.returncode)
finally:
    subprocess.run("tsjail session stop --all".split(), capture_output=True)

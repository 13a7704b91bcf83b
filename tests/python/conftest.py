"""Fixtures for interoperability tests with third-party tools, and for end-to-end tests of the programs."""

import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from selenium import webdriver

ROOT = Path(__file__).parents[2]
BUILD = Path(os.environ.get("BELLHOP_BUILD", ROOT / "build"))
NOBODY_ID = 65534  # The uid and gid of the unprivileged user.


class Shell:
    """Runs Bellhop's programs in `directory`. `close` kills the background processes."""

    def __init__(self, directory):
        self.directory = directory
        self.env = {k: v for k, v in os.environ.items() if not k.startswith(("ROS_", "BELLHOP_"))}
        self.env |= {"PATH": f"{BUILD / 'bin'}:{os.environ['PATH']}", "HOME": str(directory)}
        self.env["BELLHOP_MASKING"] = "off"  # The person detector is slow; test_privacy.py runs it.
        self.children = []

    def __call__(self, *command, check=True):
        """Asserts success and returns stdout; with `check=False`, asserts failure and returns stdout and stderr."""
        result = subprocess.run(
            list(map(str, command)), cwd=self.directory, env=self.env, capture_output=True, text=True
        )
        assert (result.returncode == 0) == check, result.stdout + result.stderr
        return result.stdout if check else result.stdout + result.stderr

    def run_json(self, *command):
        """Runs `command` with --json, and returns one parsed object per output line."""
        return [json.loads(line) for line in self(*command, "--json").splitlines()]

    def start_process(self, *command):
        """Starts `command`, and returns its Popen with `address` set to the listen address that it prints."""
        child = subprocess.Popen(
            list(map(str, command)), cwd=self.directory, env=self.env, stdout=subprocess.PIPE, text=True
        )
        self.children.append(child)
        child.address = child.stdout.readline().split()[-1]
        return child

    def start_agent(self, yaml, *flags):
        (self.directory / "agent.yaml").write_text(f"listen: 127.0.0.1:0\nserver: {self.env['BELLHOP_SERVER']}\n{yaml}")
        agent = self.start_process("bellhop-agent", "--config", "agent.yaml", *flags)
        self.env["BELLHOP_AGENT"] = agent.address
        return agent

    def close(self):
        for child in reversed(self.children):
            child.kill()
            child.wait()


@pytest.fixture
def bare_shell(tmp_path):
    """A Shell without a server."""
    shell = Shell(tmp_path)
    yield shell
    shell.close()


@pytest.fixture
def shell(bare_shell):
    """A Shell whose BELLHOP_SERVER is a running server."""
    bare_shell.env["BELLHOP_SERVER"] = bare_shell.start_process(
        "bellhop-server", "--db", "maps.db", "--listen", "127.0.0.1:0"
    ).address
    return bare_shell


@pytest.fixture
def browser(monkeypatch):
    if not shutil.which("chromedriver"):
        pytest.skip("needs Chromium and its chromedriver")
    monkeypatch.setenv("no_proxy", "localhost,127.0.0.1")
    options = webdriver.ChromeOptions()
    for flag in ("headless", "no-sandbox", "no-proxy-server", "disable-dev-shm-usage", "window-size=1100,900"):
        options.add_argument(f"--{flag}")
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as chromium:
        yield chromium


class Postgres:
    """A PostgreSQL server that listens only on a Unix socket in `directory`."""

    def __init__(self, directory):
        self.bin_directory = ROOT / ".tools/test/bin"
        self.url = f"postgresql://bellhop@/postgres?host={directory}"
        self.directory = directory
        self.database_count = 0
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
            os.chown(directory, NOBODY_ID, NOBODY_ID)
        self.run_tool("initdb", "-D", "data", "-U", "bellhop", "-E", "UTF8", "--no-sync")
        self.run_tool("pg_ctl", "-D", "data", "-l", "log", "-o", f"-k {directory} -c listen_addresses=", "start")

    def run_tool(self, program, *arguments):
        user = {"user": NOBODY_ID, "group": NOBODY_ID, "extra_groups": []} if os.geteuid() == 0 else {}
        subprocess.run(
            [self.bin_directory / program, *arguments],
            cwd=self.directory,
            check=True,
            stdout=subprocess.DEVNULL,
            **user,
        )

    def create_database(self):
        """Creates an empty database, and returns its URL."""
        self.database_count += 1
        self.run_tool("createdb", "-h", self.directory, "-U", "bellhop", f"db{self.database_count}")
        return self.url.replace("/postgres?", f"/db{self.database_count}?")


@pytest.fixture(scope="session")
def postgres():
    with tempfile.TemporaryDirectory() as directory:
        server = Postgres(directory)
        yield server
        server.run_tool("pg_ctl", "-D", "data", "-m", "immediate", "stop")

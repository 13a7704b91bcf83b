"""Tests the agent with its own replica, and the spread of revocations, through the programs."""

import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

from test_operating import wait_until, write_room_images


def start_simulator(shell):
    return shell.start_process("bellhop-sim", "serve", "--in-car", "--speed", "2", "--listen", "127.0.0.1:0")


def get_status(shell):
    return shell.run_json("bellhop", "status")[0]


def find_replica_pid(agent):
    (pid,) = [pid for path in Path(f"/proc/{agent.pid}/task").glob("*/children") for pid in path.read_text().split()]
    return int(pid)


def test_agent_runs_replica_and_fails_over_while_server_is_silent(shell):
    server = shell.children[0]
    write_room_images(shell, "photos", [1, 2])
    shell("bellhop", "map", "import", "site", "photos")
    agent = shell.start_agent(f"map: site\nreplica: true\nsimulator: {start_simulator(shell).address}")
    wait_until(lambda: get_status(shell)["replica"].get("usable"))
    wait_until(lambda: re.search(r"server +.*v1, current", shell("bellhop", "fleet")))

    server.send_signal(signal.SIGSTOP)  # Its connections stay open.
    wait_until(lambda: get_status(shell)["replica"].get("answering"))
    assert shell("bellhop", "press", "2").startswith("confirmed")
    wait_until(lambda: re.search(r"replica.*v1, \d+ s stale", shell("bellhop", "status")))

    address_file = shell.directory / ".local/state/bellhop/robot/replica/address"
    address_file.unlink()
    os.kill(find_replica_pid(agent), signal.SIGKILL)
    wait_until(address_file.exists)
    assert "site" in shell("bellhop", "--server", address_file.read_text(), "map", "list")
    wait_until(lambda: get_status(shell)["replica"].get("usable"))

    server.send_signal(signal.SIGCONT)
    wait_until(lambda: (status := get_status(shell)).get("server_connected") and not status["replica"].get("answering"))
    second_pid = find_replica_pid(agent)
    agent.terminate()
    assert agent.wait() == 0
    assert not Path(f"/proc/{second_pid}").exists()

    server.kill()
    report = shell("bellhop-agent", "--config", "agent.yaml", "doctor", check=False)
    assert re.search(r"note +replica +has 'site' v1, \d+ s stale; it answers in place of the server", report)


def test_revocation_reaches_other_server_robot_and_replica(bare_shell, postgres):
    shell = bare_shell
    shell("bellhop", "access", "init", "site")
    for name, role in [("r1", "robot"), ("ops", "operator"), ("thief", "operator")]:
        shell("bellhop", "access", "add", "site", name, "--role", role)
    shutil.copytree(shell.directory / "site", shell.directory / "remote")  # `revoke` does not write to these copies.
    url = postgres.create_database()
    flags = ["--listen", "127.0.0.1:0", "--credentials"]
    first, second = (shell.start_process("bellhop-server", "--db", url, *flags, "remote/server") for _ in range(2))
    shell.env |= {"BELLHOP_SERVER": second.address, "BELLHOP_CREDENTIALS": "remote/ops"}
    write_room_images(shell, "photos", [1])
    shell("bellhop", "map", "import", "site", "photos")
    agent_yaml = f"robot: r1\ncredentials: remote/r1\nsimulator: {start_simulator(shell).address}"
    agent = shell.start_agent(agent_yaml)
    replica = shell.start_process("bellhop-server", "--db", "r.db", "--replica-of", second.address, *flags, "remote/r1")
    wait_until(lambda: "site" in shell("bellhop", "--server", replica.address, "map", "list"))

    def is_refused(*command):
        command = ["bellhop", "--credentials", "remote/thief", *command]
        result = subprocess.run(command, cwd=shell.directory, env=shell.env, capture_output=True, text=True)
        return "revoked" in result.stderr

    commands = [["status"], *(["--server", server.address, "map", "list"] for server in (first, second, replica))]
    assert not any(is_refused(*command) for command in commands)
    forged = '{"revocations": [{"identity": "operator/ops/1", "signature": "AAAA"}]}'
    tls = ["-cacert", "site/ca.pem", "-cert", "remote/r1/cert.pem", "-key", "remote/r1/key.pem"]
    method = "bellhop.v1.AccessService/SyncRevocations"
    assert "is not signed" in shell("grpcurl", *tls, "-d", forged, first.address, method, check=False)
    assert "passes them on" in shell("bellhop", "--server", first.address, "access", "revoke", "site", "thief")
    wait_until(lambda: all(is_refused(*command) for command in commands))

    wait_until((shell.directory / ".local/state/bellhop/r1/revoked.txt").exists)
    for process in (first, second, agent):
        process.kill()
        process.wait()
    shell.start_agent(agent_yaml)
    assert is_refused("status")
    restarted = shell.start_process("bellhop-server", "--db", url, *flags, "remote/server")
    assert is_refused("--server", restarted.address, "map", "list")
    shell("bellhop", "access", "revoke", "site", "r1")  # Its server is down.
    shell("bellhop", "--server", restarted.address, "access", "push", "site")
    command = ["bellhop", "--credentials", "remote/r1", "--server", restarted.address, "map", "list"]
    assert "revoked" in shell(*command, check=False)

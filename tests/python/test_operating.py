"""Tests deployment: several servers on one PostgreSQL database, input limits, metrics, TLS, and the packages."""

import os
import re
import subprocess
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import pytest
from conftest import BUILD, ROOT
from ros_messages import generate_scene


def write_room_images(shell, directory, seeds):
    for seed in seeds:
        (shell.directory / directory / f"room{seed}").mkdir(parents=True)
        generate_scene(seed).save(shell.directory / directory / f"room{seed}/a.jpg")


def wait_until(condition, timeout_s=60):
    deadline = time.monotonic() + timeout_s
    while not condition():
        assert time.monotonic() < deadline, f"condition is still false after {timeout_s} s"
        time.sleep(0.02)


@pytest.mark.parametrize(
    ("program", "gtest_filter", "expected_count"),
    [
        ("bellhop-e2e-tests", "Mapping.*", 9),
        ("bellhop-e2e-tests", "Durability.*", 4),
        ("bellhop-e2e-tests", "Replication.Kill*", 1),
        ("bellhop-e2e-tests", "Sensors.*Export*", 1),
        ("bellhop-server-tests", "Leases.*", 5),
        ("bellhop-server-tests", "VersionLog.*", 2),
    ],
)
def test_storage_tests_pass_on_postgresql(bare_shell, postgres, program, gtest_filter, expected_count):
    bare_shell.env["BELLHOP_TEST_POSTGRES"] = postgres.url
    bare_shell.env |= {
        name: value for name, value in os.environ.items() if name in ("BELLHOP_STRESS", "BELLHOP_KILL_COUNT")
    }
    # A filter that matches no test also exits with 0 and prints PASSED.
    assert f"[  PASSED  ] {expected_count} test" in bare_shell(program, f"--gtest_filter={gtest_filter}")


def test_servers_share_maps_and_leases_and_tolerate_one_failure(bare_shell, postgres):
    url = postgres.create_database()
    servers = [bare_shell.start_process("bellhop-server", "--db", url, "--listen", "127.0.0.1:0") for _ in range(3)]
    write_room_images(bare_shell, "first", [0])
    bare_shell("bellhop", "--server", servers[0].address, "map", "import", "site", "first")
    lease = '{"map": "site", "lease": {"lift": "east", "robot": "%s", "token": "t", "state": 2}}'
    for server, robot, granted in zip(servers, "abc", [True, False, False], strict=True):
        wait_until(lambda server=server: bare_shell.run_json("bellhop", "--server", server.address, "map", "list"))
        assert (
            "granted"
            in bare_shell(
                "grpcurl", "-plaintext", "-d", lease % robot, server.address, "bellhop.v1.FleetService/UpdateLease"
            )
        ) == granted

    bare_shell.env["BELLHOP_SERVER"] = "ipv4:" + ",".join(server.address for server in servers)

    def import_and_localize(seed):
        write_room_images(bare_shell, f"photos{seed}", [seed])
        if seed == 6:
            servers[0].kill()
        command = ["bellhop", "map", "import", "site", f"photos{seed}"]
        wait_until(
            lambda: (
                subprocess.run(command, cwd=bare_shell.directory, env=bare_shell.env, capture_output=True).returncode
                == 0
            )
        )
        assert "room0" in bare_shell("bellhop", "localize", "--map", "site", *["first/room0/a.jpg"] * 5)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(import_and_localize, range(1, 13)))
    for server in servers[1:]:
        wait_until(
            lambda server=server: (
                bare_shell.run_json("bellhop", "--server", server.address, "map", "show", "site")[0]["view_count"] == 13
            )
        )

    bare_shell("bellhop-server", "backup", "--db", url, "moved.db")
    restored_url = postgres.create_database()
    bare_shell("bellhop-server", "restore", "--db", restored_url, "moved.db")
    restored_server = bare_shell.start_process("bellhop-server", "--db", restored_url, "--listen", "127.0.0.1:0")
    assert bare_shell("bellhop", "--server", restored_server.address, "map", "views", "site") == bare_shell(
        "bellhop", "map", "views", "site"
    )
    write_room_images(bare_shell, "more", [99])
    assert "1 views added" in bare_shell(
        "bellhop", "--server", restored_server.address, "map", "import", "site", "more"
    )


def test_map_copies_to_live_postgresql_and_back(shell, postgres):
    url = postgres.create_database()
    postgres_server = shell.start_process("bellhop-server", "--db", url, "--listen", "127.0.0.1:0").address
    write_room_images(shell, "other", [9])
    shell("bellhop", "--server", postgres_server, "map", "import", "other", "other")
    write_room_images(shell, "photos/1", [1, 2, 3])
    shell("bellhop", "map", "import", "site", "photos")
    shell("bellhop", "place", "split", "site", "1/room1", "nook", "1")
    shell("bellhop", "lift", "stops", "site", "east", "cellar=B1", "1")
    shell("bellhop", "lift", "store", "site", "east", ROOT / "docs/panel.jpg")

    def get_map_state(server):
        commands = ["map show site", "lift stops site", "lift list site", "localize --map site photos/1/room2/a.jpg"]
        return [shell("bellhop", "--server", server, *command.split()) for command in commands]

    shell("bellhop-server", "--db", "maps.db", "copy", "site", url)
    wait_until(lambda: len(shell.run_json("bellhop", "--server", postgres_server, "map", "list")) == 2)
    assert get_map_state(postgres_server) == get_map_state(shell.env["BELLHOP_SERVER"])
    assert "SplitPlace" in shell("bellhop", "--server", postgres_server, "map", "history", "site")
    assert "3 already there" in shell("bellhop", "--server", postgres_server, "map", "import", "site", "photos")
    assert "already" in shell("bellhop-server", "--db", "maps.db", "copy", "site", url, check=False)
    assert "no map" in shell("bellhop-server", "--db", url, "copy", "none", "back.db", check=False)
    shell("bellhop-server", "--db", url, "copy", "site", "back.db")
    assert get_map_state(
        shell.start_process("bellhop-server", "--db", "back.db", "--listen", "127.0.0.1:0").address
    ) == get_map_state(postgres_server)


def test_errors_do_not_contain_database_password(bare_shell):
    for url in ("postgresql://me:hunter2@/none?host=/no/such/directory", "postgresql://me:hunter2%zz@/none"):
        assert "hunter2" not in bare_shell("bellhop-server", "--db", url, "--listen", "127.0.0.1:0", check=False)


def test_metrics_and_logs_record_calls(bare_shell):
    script = "exec bellhop-server --db maps.db --listen 127.0.0.1:0 --http 127.0.0.1:0 2>log"
    server = bare_shell.start_process("sh", "-c", script)
    url = server.stdout.readline().split()[-1]
    bare_shell.env["BELLHOP_SERVER"] = server.address
    write_room_images(bare_shell, "photos", [1])
    bare_shell("bellhop", "map", "import", "site", "photos")
    bare_shell("bellhop", "localize", "--map", "site", "--track", "photos/room1/a.jpg")
    bare_shell(
        "grpcurl",
        "-plaintext",
        "-H",
        "x-request-id: mine",
        "-d",
        '{"map": "none"}',
        server.address,
        "bellhop.v1.MapService/GetMap",
        check=False,
    )
    metrics = urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url + "/metrics").read().decode()
    for line in (
        'bellhop_call_seconds_count{method="frame"} 1',
        "bellhop_localize_outcomes_total{",
        'code="NOT_FOUND"',
        "bellhop_queue_length 0",
    ):
        assert line in metrics
    assert re.search(
        r"ImportViews .*OK.*\n.*id=mine who=local .*GetMap .*NOT_FOUND", (bare_shell.directory / "log").read_text()
    )
    server.terminate()
    assert server.wait() == 0


def test_oversized_input_is_rejected_under_memory_limit(bare_shell):
    script = "ulimit -d 1500000; exec bellhop-server --db maps.db --listen 127.0.0.1:0 --workers 2"
    address = bare_shell.start_process("sh", "-c", script).address
    png = "iVBORw0KGgoAAAANSUhEUgAAxAAAAMQA"  # The header of a 50,176 x 50,176 PNG image.
    image_and_camera = (
        '"image": {"encoding": "mono8", "width": 3, "height": 1, "data": "AAAA"}, "camera": {"hfov_rad": 1}'
    )
    beams = ",".join("1" * 20_001)
    for method, request, expected_message in [
        ("PerceptionService/ParsePanel", f'{{"image": {{"data": "{png}"}}}}', "over the limit"),
        (
            "PerceptionService/ParsePanel",
            '{"image": {"encoding": "rgb8", "width": 99999, "height": 99999}}',
            "over the limit",
        ),
        (
            "PerceptionService/ParsePanel",
            f'{{{image_and_camera}, "range": {{"scan": {{"camera_from_laser": {{}}, "ranges_m": [{beams}]}}}}}}',
            "beams",
        ),
        ("MapService/CreateMap", f'{{"map": "{"x" * 256}"}}', "expected at most 255"),
        ("MapService/ImportViews", f'{{"map": "a", "views": [{",".join(["{}"] * 257)}]}}', "over 256"),
        ("PerceptionService/ParsePanel", f'{{"image": {{"data": "{"AAAA" * (33 << 20)}"}}}}', "ResourceExhausted"),
    ]:
        command = ["grpcurl", "-plaintext", "-max-time", "60", "-d", "@", address, f"bellhop.v1.{method}"]
        assert (
            expected_message
            in subprocess.run(command, input=request, env=bare_shell.env, capture_output=True, text=True).stderr
        )
    assert bare_shell("bellhop", "--server", address, "map", "list").startswith("MAP")


def start_robot_with_tls(shell, speed):
    shell("bellhop", "access", "init", "site")
    for name, role in [("r1", "robot"), ("map", "mapper"), ("ops", "operator"), ("other", "operator")]:
        shell("bellhop", "access", "add", "site", name, "--role", role)
    server = shell.start_process("bellhop-server", "--listen", "127.0.0.1:0", "--credentials", "site/server")
    shell.env["BELLHOP_SERVER"] = server.address
    simulator = shell.start_process("bellhop-sim", "serve", "--in-car", "--speed", speed, "--listen", "127.0.0.1:0")
    shell.start_agent(f"robot: r1\ncredentials: site/r1\nsimulator: {simulator.address}")
    return server


def test_agent_requires_tls_beyond_loopback_and_any_role_may_stop_it(bare_shell):
    (bare_shell.directory / "open.yaml").write_text("listen: 0.0.0.0:0")
    assert re.search("TLS.*bellhop access init", bare_shell("bellhop-agent", "--config", "open.yaml", check=False))
    start_robot_with_tls(bare_shell, speed=3)
    assert "does not allow" in bare_shell("bellhop", "--credentials", "site/map", "press", "2", check=False)
    bare_shell("bellhop", "--credentials", "site/map", "stop")
    assert "confirmed" in bare_shell("bellhop", "--credentials", "site/ops", "press", "2")
    wait_until(lambda: re.search(r"r1 +yes +idle", bare_shell("bellhop", "--credentials", "site/ops", "fleet")))


def test_revocation_cancels_task_and_status_stream(bare_shell):
    start_robot_with_tls(bare_shell, speed=1).kill()  # Without a server, the press task blocks.
    popen_options = {
        "cwd": bare_shell.directory,
        "env": bare_shell.env,
        "stdout": subprocess.PIPE,
        "stderr": subprocess.STDOUT,
        "text": True,
    }
    tls = ["-cacert", "site/ca.pem", "-cert", "site/ops/cert.pem", "-key", "site/ops/key.pem"]
    watch = subprocess.Popen(
        ["grpcurl", *tls, bare_shell.env["BELLHOP_AGENT"], "bellhop.v1.AgentService/WatchStatus"], **popen_options
    )
    press = subprocess.Popen(["bellhop", "--credentials", "site/ops", "press", "2"], **popen_options)
    bare_shell.children += [watch, press]
    assert any('"press"' in line for line in watch.stdout)
    bare_shell("bellhop", "access", "revoke", "site", "ops")
    assert "revoked" in press.stdout.read()
    assert "revoked" in watch.stdout.read()
    assert bare_shell.run_json("bellhop", "--credentials", "site/other", "status")[0]["task"] == "idle"


@pytest.mark.skipif("BELLHOP_PACKAGES" not in os.environ, reason="run by .ci/run, after ./run package")
def test_packages_do_not_depend_on_checkout(bare_shell):
    for package in (BUILD / "packages").glob("*.tar.gz"):
        bare_shell("tar", "-xf", package)
    server, agent = (next(bare_shell.directory.glob(f"bellhop-{name}-*/bin")) for name in ("server", "agent"))
    simulator = bare_shell.start_process("bellhop-sim", "serve", "--in-car", "--speed", "3", "--listen", "127.0.0.1:0")
    bare_shell.env = {"PATH": f"{server}:{agent}:/usr/bin:/bin", "HOME": str(bare_shell.directory)}
    for program in [*server.iterdir(), *agent.iterdir()]:
        assert not re.search(f"not found|{ROOT}", bare_shell("ldd", program))
    server_process = bare_shell.start_process("bellhop-server", "--listen", "127.0.0.1:0")
    bare_shell.env["BELLHOP_SERVER"] = server_process.address
    write_room_images(bare_shell, "photos", [1, 2])
    bare_shell("bellhop", "map", "import", "site", "photos")
    assert "localized" in bare_shell("bellhop", "localize", "--map", "site", "--draw", "out", "photos/room2/a.jpg")
    agent_process = bare_shell.start_agent(f"simulator: {simulator.address}\nmap: site\nreplica: true")
    wait_until(lambda: bare_shell.run_json("bellhop", "status")[0]["replica"].get("usable"))
    assert bare_shell("bellhop", "press", "2").startswith("confirmed")
    for process in (server_process, agent_process):
        with open(f"/proc/{process.pid}/maps") as memory_map:
            assert str(ROOT) not in memory_map.read()

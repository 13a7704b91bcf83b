"""Tests the fleet of several servers: listing, stopping, and the plans that the console shows robots on."""

import base64
import json
import re
import signal
import subprocess

import pytest
from test_console import Console
from test_operating import wait_until, write_room_images

# 40x20 pixels: a wall along the top edge, and free space below it.
PGM = b"P5\n# CREATOR: map_saver.cpp 0.500 m/pix\n40 20\n255\n" + bytes(80) + bytes([254]) * 720
NAV2_YAML = "image: floor.pgm\nmode: trinary\nresolution: 0.5\norigin: [-5, -2.5, 0]\nnegate: 0\n"


def start_server(shell, store="maps.db"):
    server = shell.start_process("bellhop-server", "--db", store, "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0")
    server.url = server.stdout.readline().split()[-1]
    shell.env["BELLHOP_SERVER"] = server.address
    return server


def import_site(shell):
    write_room_images(shell, "photos", [1, 2])
    (shell.directory / "map.csv").write_text(
        "image,level,place,x,y,heading_deg\nphotos/room1/a.jpg,3,room1,4,2,90\nphotos/room2/a.jpg,4,room2,0,0,0\n"
    )
    shell("bellhop", "map", "import", "site", "map.csv")
    (shell.directory / "floor.pgm").write_bytes(PGM)
    (shell.directory / "floor.yaml").write_text(NAV2_YAML)


def list_robots(shell, server):
    fleet = shell.run_json("bellhop", "--server", server.address, "fleet")[0]
    return {robot["name"]: robot for robot in fleet.get("robots", [])}


def open_stream(shell, server, method):
    command = ["grpcurl", "-plaintext", "-d", "@", server.address, f"bellhop.v1.{method}"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    shell.children.append(subprocess.Popen(command, env=shell.env, text=True, **pipes))
    return shell.children[-1]


def send_message(stream, message):
    print(json.dumps(message), file=stream.stdin, flush=True)


def make_frame(shell, robot, task, **fields):
    image = base64.b64encode((shell.directory / "photos/room1/a.jpg").read_bytes()).decode()
    return {"robot": robot, "task": task, "localize": {"map": "site"}, "image": {"data": image}} | fields


def start_command(shell, *command):
    shell.children.append(subprocess.Popen(command, env=shell.env, stdout=subprocess.PIPE, text=True))
    return shell.children[-1]


def test_stop_reaches_robots_of_every_server_and_names_those_that_do_not_confirm(bare_shell, postgres):
    url = postgres.create_database()
    servers, agents = [], []
    for name in ("r1", "r2"):
        servers.append(start_server(bare_shell, url))
        simulator = bare_shell.start_process(
            "bellhop-sim", "serve", "--in-car", "--speed", "0.2", "--listen", "127.0.0.1:0"
        )
        agents.append(bare_shell.start_agent(f"robot: {name}\nlog_folder: {name}\nsimulator: {simulator.address}"))
    press = start_command(bare_shell, "bellhop", "press", "2")
    wait_until(lambda: [robot["task"] for robot in list_robots(bare_shell, servers[0]).values()] == ["idle", "press"])
    assert list_robots(bare_shell, servers[0])["r2"]["server"].endswith(servers[1].address.split(":")[1])

    stop = ["bellhop", "--server", servers[0].address, "fleet", "stop", "--timeout-s"]
    assert "2 of 2 robots confirmed" in bare_shell(*stop, 20)
    assert "stopped the fleet" in press.communicate()[0]

    agents[1].send_signal(signal.SIGSTOP)
    output = bare_shell(*stop, 3, check=False)
    assert re.search(r"1 of 2 robots.*\nr2 +yes.*1 did not confirm", output, re.S), output
    servers[1].kill()
    assert "\nr2 " in bare_shell(*stop, 0.5, check=False)
    assert "expected more than 0" in bare_shell(*stop, "nan", check=False)


def test_client_that_only_streams_frames_is_stopped_by_an_error_and_confirms_by_idling(bare_shell):
    server = start_server(bare_shell)
    import_site(bare_shell)
    stream = open_stream(bare_shell, server, "PerceptionService/StreamFrames")
    send_message(stream, make_frame(bare_shell, "old", "ride"))
    witness = open_stream(bare_shell, server, "FleetService/ConnectRobot")
    send_message(witness, {"status": {"robot": "new", "task": "idle"}})
    wait_until(lambda: [robot["task"] for robot in list_robots(bare_shell, server).values()] == ["idle", "ride"])

    stop = start_command(bare_shell, "bellhop", "fleet", "stop", "--timeout-s", "20")
    stop_id = next(match[1] for line in witness.stdout if (match := re.search(r'"([0-9a-f]{16})"', line)))
    send_message(witness, {"status": {"robot": "new", "task": "idle"}, "confirmed_stop_ids": [stop_id]})
    send_message(stream, make_frame(bare_shell, "old", "ride"))
    assert "an operator stopped the fleet" in stream.communicate()[0]
    assert stop.poll() is None
    send_message(
        open_stream(bare_shell, server, "PerceptionService/StreamFrames"), make_frame(bare_shell, "old", "idle")
    )
    assert "2 of 2 robots confirmed" in stop.communicate()[0]


def test_plan_is_validated_stored_exported_and_copied(bare_shell):
    start_server(bare_shell)
    import_site(bare_shell)
    set_plan = ["bellhop", "map", "plan", "set", "site"]
    assert "20.0x10.0" in bare_shell(*set_plan, "floor.yaml", "--level", "3")
    bare_shell(*set_plan, "photos/room1/a.jpg", "--level", "4", "--resolution-m", "0.1", "--origin", "-1", "2")
    (bare_shell.directory / "cut.pgm").write_bytes(PGM[:-100])
    (bare_shell.directory / "bad.yaml").write_text(NAV2_YAML.replace("-2.5, ", ""))
    for arguments, expected_message in [
        (["floor.yaml", "--level", "9"], "'9'"),
        (["floor.pgm", "--level", "3"], "needs --resolution-m"),
        (["floor.pgm", "--level", "3", "--resolution-m", "0"], "expected the meters per pixel"),
        (["cut.pgm", "--level", "3", "--resolution-m", "1"], "cut off"),
        (["bad.yaml", "--level", "3"], "line 4"),
    ]:
        assert expected_message in bare_shell(*set_plan, *arguments, check=False)

    expected = bare_shell("bellhop", "map", "plan", "list", "site")
    assert re.search(r"3 +40x20 +20.0x10.0 +-5.00, -2.50.*\n4 .* -1.00, 2.00", expected), expected
    bare_shell("bellhop", "map", "export", "site", "exported")
    bare_shell("bellhop", "map", "import", "restored", "exported")
    assert bare_shell("bellhop", "map", "plan", "list", "restored") == expected
    bare_shell("bellhop", "map", "plan", "delete", "restored", "--level", "3")
    assert "has no plan" in bare_shell("bellhop", "map", "plan", "delete", "restored", "--level", "3", check=False)

    bare_shell("bellhop-server", "--db", "maps.db", "copy", "site", "copy.db")
    start_server(bare_shell, "copy.db")
    assert bare_shell("bellhop", "map", "plan", "list", "site") == expected


def test_console_draws_robot_on_uploaded_plan_and_reports_unconfirmed_stop(bare_shell, browser):
    server = start_server(bare_shell)
    import_site(bare_shell)
    # The camera is 1 m ahead of the base, and looks forward.
    mount = {"translation": {"x": 1}, "rotation": {"x": -0.5, "y": 0.5, "z": -0.5, "w": 0.5}}
    frame = make_frame(bare_shell, "<b>r1", "idle", base_from_camera=mount)
    send_message(open_stream(bare_shell, server, "PerceptionService/StreamFrames"), frame)
    ride = {"phase": "RIDE_PHASE_STRANDED", "car": "B", "to_level": "4", "reason": "the door stays closed"}
    send_message(
        open_stream(bare_shell, server, "FleetService/ConnectRobot"), {"status": {"robot": "r2", "ride": ride}}
    )
    wait_until(lambda: re.search(r"4\.0\d, 1\.0\d, 90 deg.*STRANDED: B to 4", bare_shell("bellhop", "fleet"), re.S))

    browser.get(f"{server.url}/#fleet")
    console = Console(browser)
    console.wait_for_text("stranded: B to 4 (the door stays closed)")
    console.find_element("//summary").click()
    console.upload_file(f"{bare_shell.directory / 'floor.yaml'}\n{bare_shell.directory / 'floor.pgm'}")
    console.press_button("Store plan")
    console.find_element("//*[name()='image']")
    plan, marker = browser.execute_script(
        "return ['image', 'path'].map((tag) => document.querySelector(`svg ${tag}`).getBoundingClientRect().toJSON())"
    )
    x = -5 + 20 * (marker["x"] + marker["width"] / 2 - plan["x"]) / plan["width"]
    y = 7.5 - 10 * (marker["y"] + marker["height"] / 2 - plan["y"]) / plan["height"]
    assert (x, y) == pytest.approx((4, 1), abs=0.15)
    console.press_button("Stop all robots")
    console.wait_for_text("Did not confirm, and may still be moving: <b>r1, r2", "fleet-plan")

"""Banks, heights and leases, through the command, grpcurl, /metrics and the console."""

import json
import math
import re
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import pytest
from test_console import MARKUP, console, url  # noqa: F401 (fixtures)
from test_operating import wait_until

SETUP_COMMANDS = """\
stops site main B1 G 1 2
car site main A --width-m 2 --depth-m 1.65 --network
car site main B --levels G 1 2
door site A G 1 2 --pose 4 -1.2 90 --width-m 1.1 --lantern-height-m 2.2
door site A B1 --rear
door site B G --pose 6.4 -1.2 90
station site main G 1 --pose 5.2 -1.2 90 --height-m 1.05
heights site main B1=-3.5 G=0"""


def create_bank(shell):
    for command in SETUP_COMMANDS.splitlines():
        shell("bellhop", "lift", *command.split())


def get_bank(shell, map_name="site", *flags):
    return shell.run_json("bellhop", *flags, "lift", "show", map_name, "main")[0]


def get_heights(shell, map_name="site"):
    return {height["level"]: round(height.get("height_m", 0), 1) for height in get_bank(shell, map_name)["heights"]}


def update_lease(shell, robot, state, server=None, token="t", fields=None, **lease):
    lease |= {"lift": "main", "robot": robot, "token": token, "state": f"LEASE_STATE_{state}", "sequence": 1}
    request = json.dumps({"map": "site", "lease": lease} | (fields or {}))
    address = server or shell.env["BELLHOP_SERVER"]
    return json.loads(shell("grpcurl", "-plaintext", "-d", request, address, "bellhop.v1.FleetService/UpdateLease"))


def report_rise(shell, token, from_level, to_level, rise_m):
    rises = [{"from_level": from_level, "to_level": to_level, "rise_m": rise_m}]
    fields = {"rises": rises, "ride": {"phase": "RIDE_PHASE_ARRIVED"}}
    assert update_lease(shell, "r", "LEFT", token=token, fields=fields)["granted"]


def list_version_ids(shell):
    return [version["id"] for version in shell.run_json("bellhop", "map", "versions", "site")[0]["versions"]]


def test_bank_survives_stop_edits_export_and_rollback(shell):
    create_bank(shell)
    bank = get_bank(shell)
    car = bank["cars"][0]
    assert (car["has_network"], car["depth_m"], bank["cars"][1]["levels"]) == (True, 1.65, ["G", "1", "2"])
    assert car["doors"][0]["pose"] == pytest.approx({"x": 4, "y": -1.2, "yaw_rad": math.pi / 2})
    assert (car["doors"][3]["side"], len(bank["hall_stations"])) == ("DOOR_SIDE_REAR", 2)
    assert re.search(r"G +G +3.50 +B1 +entered", shell("bellhop", "lift", "show", "site"))

    shell("bellhop", "lift", "stops", "site", "main", "B1", "G", "1", "2")
    assert get_bank(shell) == bank
    shell("bellhop", "map", "export", "site", "out")
    shell("bellhop", "map", "import", "copy", "out")
    assert get_bank(shell, "copy") == bank

    version_id = list_version_ids(shell)[-1]
    shell("bellhop", "lift", "car", "site", "main", "A", "--no-network")
    assert re.search(r"(?s)car A \(online.*car A \(offline", shell("bellhop", "map", "diff", "site"))
    shell("bellhop", "lift", "delete", "site", "main")
    assert "no bank or car 'main'" in shell("bellhop", "lift", "show", "site", "main", check=False)
    shell("bellhop", "map", "rollback", "site", version_id, "--yes")
    assert get_bank(shell) == bank

    shell("bellhop", "lift", "delete", "site", "main")
    (shell.directory / "bank.json").write_text(json.dumps(bank, indent=2), encoding="utf-8-sig", newline="\r\n")
    shell("bellhop", "lift", "set", "site", "bank.json")
    assert get_bank(shell) == bank


def test_single_lift_is_a_bank_of_one_car(shell):
    shell("bellhop", "lift", "stops", "site", "main", "G", "1")
    assert [car["name"] for car in get_bank(shell)["cars"]] == ["main"]
    shell("bellhop", "lift", "car", "site", "main", "--network")
    response = update_lease(shell, "a", "INSIDE")
    assert (response["lease"]["car"], response["lift"]["cars"]) == ("main", [{"name": "main", "has_network": True}])


def test_invalid_edit_names_its_cause_and_changes_nothing(shell):
    create_bank(shell)
    bank = get_bank(shell)
    for command, cause in [
        ("car site main A --width-m 200", "'A': width_m: is 200; expected 0.5 to 10 m"),
        ("car site main A --depth-m nan", "depth_m"),
        ("car site other A", "'A' is already a car of 'main'"),
        ("car site main --network", "CAR is required"),
        ("car site main Z --forget", "no car 'Z'"),
        ("door site B B1 --rear", "'B1' is not one of the car's levels"),
        ("door site B 1 --pose 4.1 -1.2 90", "the doors of 'A' and 'B' are 0.1 m apart"),
        ("door site main G --rear", "is a bank"),
        ("station site main 7 --pose 0 0 0", "'7' is not a stop"),
        ("heights site main 1=-1", "the height of '1' above 'G'"),
        ("heights site main 1=3,5", "expected LEVEL=METERS"),
        ("stops site main G 1 2", "'B1' is not a stop"),
        ("stops site A G 1", "'A' is already a car"),
    ]:
        assert cause in shell("bellhop", "lift", *command.split(), check=False), command
    assert get_bank(shell) == bank


def test_heights_are_learned_without_versions(shell):
    create_bank(shell)
    version_ids = list_version_ids(shell)
    for _ in range(2):
        report_rise(shell, "repeated", "G", "2", 20)
    report_rise(shell, "wrong sign", "G", "2", -7)
    report_rise(shell, "first", "G", "2", 7.1)
    assert get_heights(shell) == {"B1": 0, "G": 3.5}
    report_rise(shell, "second", "2", "B1", -10.6)
    expected = {"B1": 0, "G": 3.5, "2": 10.6}
    wait_until(lambda: get_heights(shell) == expected)
    assert list_version_ids(shell) == version_ids

    shell("bellhop", "lift", "car", "site", "main", "B", "--network")
    shell("bellhop", "map", "rollback", "site", version_ids[-1], "--yes")
    shell("bellhop", "map", "export", "site", "out")
    shell("bellhop", "map", "import", "copy", "out")
    assert get_heights(shell) == get_heights(shell, "copy") == expected
    shell("bellhop", "lift", "heights", "site", "main", "--forget-learned")
    assert "2" not in get_heights(shell)


def test_servers_on_postgresql_share_cars_and_queue(bare_shell, postgres):
    database = postgres.create_database()
    servers = [
        bare_shell.start_process("bellhop-server", "--db", database, "--listen", "127.0.0.1:0").address
        for _ in range(2)
    ]
    bare_shell.env["BELLHOP_SERVER"] = servers[0]
    create_bank(bare_shell)

    def is_synchronized():
        return all(bare_shell.run_json("bellhop", "--server", server, "map", "list") == maps for server in servers)

    maps = bare_shell.run_json("bellhop", "map", "list")
    wait_until(is_synchronized)

    def request_car(index):
        return update_lease(bare_shell, f"r{index}", "INSIDE", servers[index % 2], car="AB"[index // 4])

    with ThreadPoolExecutor(8) as pool:
        responses = list(pool.map(request_car, range(8)))
    holders = {response["lease"]["car"]: response["lease"]["robot"] for response in responses if "granted" in response}
    assert (sorted(holders), sum("granted" in response for response in responses)) == (["A", "B"], 2)
    tickets = []
    for robot, server in zip("xy", servers, strict=True):
        assert "granted" not in update_lease(bare_shell, robot, "WAITING", server, from_level="G")
        tickets += bare_shell.run_json("bellhop", "lift", "leases", "site")[0]["queue"][-1:]
    assert [lease["robot"] for lease in tickets] == ["x", "y"]
    assert int(tickets[0]["ticket"]) < int(tickets[1]["ticket"])


def test_metrics_cover_leases_and_rides(bare_shell, url):  # noqa: F811
    create_bank(bare_shell)
    update_lease(bare_shell, "a", "INSIDE", car="A")
    for _ in range(2):
        report_rise(bare_shell, "repeated", "G", "1", 3)
    metrics = urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"{url.rstrip('/')}/metrics").read()
    for line in (
        b'bellhop_leases{lift="main",map="site",state="LEASE_STATE_INSIDE"} 1\n',
        b'bellhop_rides_total{phase="RIDE_PHASE_ARRIVED"} 1\n',
        b"bellhop_stranded_robots 0\n",
    ):
        assert line in metrics
    assert re.search(r"main +a +inside .* A", bare_shell("bellhop", "lift", "leases", "site"))


def test_console_edits_a_bank_and_releases_a_car(bare_shell, console):  # noqa: F811
    create_bank(bare_shell)
    update_lease(bare_shell, MARKUP, "INSIDE", car="B", from_level="G", to_level="2")
    console.press_button("Lifts")
    console.wait_for_text(MARKUP)
    console.press_button("main")
    console.wait_for_text("Hall stations", "lifts")
    console.press_button("Add car")
    console.fill_input("Name of car 3", "C")
    console.find_element("//input[@aria-label='Network in car 3']").send_keys(" ")
    console.press_button("Add car 3 door")
    console.fill_input("x of car 3 door 1", "8.8")
    console.press_button("Save bank")
    console.wait_for_text("is incomplete")
    console.fill_input("y of car 3 door 1", "-1.2")
    console.fill_input("Yaw of car 3 door 1", "90")
    expected = get_bank(bare_shell)
    console.press_button("Save bank")
    console.wait_for_text("A, B, C")
    bank = get_bank(bare_shell)
    car = bank["cars"].pop()
    assert bank == expected
    assert car["has_network"]
    assert car["doors"][0]["pose"] == pytest.approx({"x": 8.8, "y": -1.2, "yaw_rad": math.pi / 2})

    console.press_button("main")
    bare_shell("bellhop", "lift", "car", "site", "main", "C", "--forget")
    console.press_button("Save bank")
    console.wait_for_text("the map has changed")
    console.press_button("Release")
    console.browser.switch_to.alert.accept()
    console.wait_for_text("No robot holds")

"""Rides that depend on no connection: the command, the Open-RMF example and the ROS 2 topics."""

import importlib
import json
import math
import sys

import grpc
import pytest
from conftest import ROOT
from rclpy_host import RclpyRobot
from test_operating import wait_until
from test_rclpy import CONFIG, host, import_map  # noqa: F401 (fixture)

RIDE_TIMEOUT_S = 300


class Execution:
    """Has the methods of rmf_adapter's ActionExecution, and records the calls."""

    def __init__(self):
        self.identifier = self
        self.is_okay = True
        self.calls = []

    def is_same(self, other):
        return other is self

    def okay(self):
        return self.is_okay

    def __getattr__(self, name):
        if name not in ("underway", "delayed", "error", "finished", "set_automatic_cancel"):
            raise AttributeError(name)
        return lambda *arguments: self.calls.append((name, *arguments))


class LostResponse(grpc.RpcError):
    def code(self):
        return grpc.StatusCode.UNAVAILABLE


class LossyConnection(grpc.UnaryUnaryClientInterceptor):
    """Delivers every request, but loses the first two responses of each three."""

    call_count = 0

    def intercept_unary_unary(self, continuation, details, request):
        call = continuation(details, request)
        self.call_count += 1
        if self.call_count % 3:
            raise LostResponse
        return call


class Adapter:
    """The part of a fleet adapter that uses RideAction."""

    def __init__(self, module, address):
        self.levels = []
        self.failures = []
        channel = grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0)])
        self.rides = module.RideAction(
            grpc.intercept_channel(channel, LossyConnection()),
            self.levels.append,
            lambda *failure: self.failures.append(failure),
        )

    def start_ride(self, **description):
        execution = Execution()
        self.rides.start(description, execution)
        return execution

    def update_until(self, execution, *call):
        def has_call():
            self.rides.update()
            return any(made[: len(call)] == call for made in execution.calls) or self.failures

        wait_until(has_call, RIDE_TIMEOUT_S)
        assert any(made[: len(call)] == call for made in execution.calls), execution.calls


@pytest.fixture
def example(shell, monkeypatch):
    protos = sorted((ROOT / "proto/bellhop/v1").glob("*.proto"))
    shell(
        sys.executable, "-m", "grpc_tools.protoc", f"-I{ROOT}/proto", "--python_out=.", "--grpc_python_out=.", *protos
    )
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.syspath_prepend(shell.directory)
    monkeypatch.syspath_prepend(ROOT / "examples/open_rmf")
    return importlib.import_module("ride_action")


def test_rides_by_command_and_from_open_rmf(shell, example):
    simulator = shell.start_process(
        "bellhop-sim", "serve", "--lift", "--map", "tower", "--speed", "5", "--listen", "127.0.0.1:0"
    )
    config = f"map: tower\nsimulator: {simulator.address}"
    agent = shell.start_agent(config)
    shell("bellhop", "lift", "car", "tower", "main", "--network")

    # The simulated door is in the wall x = 4, and the car is beyond it.
    door = shell.run_json("bellhop", "lift", "door", "tower", "main", "-1", "--learn")[0]["cars"][0]["doors"][0]
    assert math.hypot(door["pose"]["x"] - 4, door["pose"].get("y", 0)) < 0.3
    assert abs(door["pose"]["yaw_rad"]) < 0.1

    # A cancellation that overtakes its start wins.
    assert "not boarded" in shell("bellhop", "rides", "cancel", "early")
    assert "cancelled before" in shell("bellhop", "rides", "start", "2", "--lift", "main", "--request-id", "early")
    assert "no ride 'unknown'" in shell("bellhop", "rides", "show", "unknown", check=False)

    # Another robot has the car, so this one is queued until RMF cancels the action.
    lease = {"lift": "main", "robot": "other", "token": "t", "state": "LEASE_STATE_INSIDE"}
    request = json.dumps({"map": "tower", "lease": lease})
    shell("grpcurl", "-plaintext", "-d", request, shell.env["BELLHOP_SERVER"], "bellhop.v1.FleetService/UpdateLease")
    adapter = Adapter(example, agent.address)
    execution = adapter.start_ride(lift="main", level="2", from_level="-1")
    adapter.update_until(execution, "underway", "queued")
    wait_until(lambda: "queued" in shell("bellhop", "lift", "leases", "tower"))
    assert "ride: queued (lift main, to 2" in shell("bellhop", "status")
    execution.is_okay = False
    adapter.update_until(execution, "finished")
    wait_until(lambda: "queued" not in shell("bellhop", "lift", "leases", "tower"))
    shell("bellhop", "lift", "release", "tower", "main")

    execution = adapter.start_ride(lift="main", level="2", from_level="-1")
    adapter.update_until(execution, "underway", "riding")
    assert adapter.rides.activity is execution.identifier
    adapter.update_until(execution, "finished")
    assert (adapter.levels, adapter.failures, adapter.rides.activity) == (["2"], [], None)
    rides = [task for task in shell.run_json("bellhop", "log")[0]["tasks"] if "ride" in task]
    assert [ride["ride_response"]["result"] for ride in rides] == ["RIDE_RESULT_OUTSIDE", "RIDE_RESULT_ARRIVED"]

    execution = adapter.start_ride(lift="main")
    adapter.update_until(execution, "error")
    assert adapter.failures == [("level: is empty", False)]
    assert ("finished",) not in execution.calls

    # The decision log answers for rides from before a restart. One that was running may have ended anywhere.
    shell("bellhop", "rides", "start", "-1", "--lift", "main", "--request-id", "killed", "--from-car")
    shell("bellhop", "stop")
    assert "STRANDED" in shell("bellhop", "status")
    assert shell("bellhop", "rides", "watch", "killed").startswith("stranded")
    shell("bellhop", "log", rides[1]["id"])  # Waits until the log is written.
    agent.kill()
    agent.wait()
    shell.start_agent(config)
    repeat = ["bellhop", "rides", "start", "2", "--lift", "main", "--request-id", rides[1]["ride"]["request_id"]]
    assert shell(*repeat).startswith("arrived")
    assert shell("bellhop", "rides", "show", "killed").startswith("stranded")
    repeat[3] = "1"
    assert "was used to ride to '2'" in shell(*repeat, check=False)


def test_rclpy_node_starts_and_cancels_rides(host):  # noqa: F811
    import_map(host)
    RclpyRobot(host)
    host.start_agent(CONFIG)
    program = [ROOT / ".tools/rclpy/bin/python", ROOT / "tests/python/rclpy_rides.py"]
    output = host("env", "ROS_AUTOMATIC_DISCOVERY_RANGE=LOCALHOST", *program)
    error, cancelled, ended = map(json.loads, output.splitlines())
    assert (error["code"], error["message"]) == ("INVALID_ARGUMENT", "level: is empty")
    assert (cancelled["phase"], cancelled["cancel_requested"]) == ("RIDE_PHASE_NOT_BOARDED", True)
    assert (ended["phase"], ended["to_level"], ended["task_id"]) == ("RIDE_PHASE_NOT_BOARDED", "2", "1")
    assert len(host.run_json("bellhop", "log")[0]["tasks"]) == 1

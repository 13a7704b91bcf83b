"""The ROS 2 driver: its messages against rosbags, and the agent against the simulator across DDS, on loopback."""

import re
import signal
import subprocess

import numpy as np
import pytest
from conftest import BUILD, ROOT
from ros_messages import HUMBLE, JAZZY, make_message

ECHO = BUILD / "bin/bellhop-ros2-echo"
TYPE_HASHES = {
    f"{package}/msg/{name}": f"RIHS01_{digest}"
    for package, name, digest in re.findall(
        r'X\((\w+), (\w+), "(\w+)"\)', (ROOT / "robot_agent/drivers/ros2/node.h").read_text()
    )
}


def test_idl_matches_published_definitions():
    idl = (ROOT / "robot_agent/drivers/ros2/messages.idl").read_text().split("// The remaining types")[0]
    struct_count = 0
    for package, body in re.findall(
        r"module (\w+) \{ module msg \{ module dds_ \{(.*?)\}; \}; \};\n(?:\n|$)", idl, re.S
    ):
        for name, members in re.findall(r"struct (\w+)_ \{(.*?)\}", body, re.S):
            names = re.findall(r"(\w+)(?:\[\d+\])?;", members)
            assert names == [field for field, _ in HUMBLE.fielddefs[f"{package}/msg/{name}"][1]], name
            struct_count += 1
    assert struct_count == idl.count("struct ")


@pytest.mark.parametrize("message_type", TYPE_HASHES)
def test_serialization_matches_rosbags(message_type):
    assert TYPE_HASHES[message_type] == JAZZY.hash_rihs01(message_type)
    for seed, store in enumerate([HUMBLE, JAZZY]):
        expected = bytes(
            store.serialize_cdr(make_message(message_type, None, store, np.random.default_rng(seed)), message_type)
        )
        actual = subprocess.run([ECHO, message_type], input=expected, capture_output=True, check=True).stdout
        actual = actual[: len(actual) - actual[3]]  # The header's last byte counts the padding.
        has_newer_definition = store.fielddefs[message_type] != HUMBLE.fielddefs[message_type]
        assert (actual[:2], actual[4:]) == (expected[:2], expected[4 : len(actual) if has_newer_definition else None])


def make_example_config(**overrides):
    """Returns ros2.yaml with `overrides`. It uses simulated time, so CPU load cannot make a sensor stale."""
    text = re.sub(r"(?m)^server:.*\n", "", (ROOT / "robot_agent/ros2.yaml").read_text())
    for key, value in ({"use_sim_time": "true"} | overrides).items():
        text, count = re.subn(rf"(?m)^( *{key}:).*", rf"\1 {value}", text)
        assert count == 1 or key == "standoff_m"
        if count == 0:  # The example leaves out this optional top-level key.
            text = f"{key}: {value}\n{text}"
    return text


@pytest.fixture
def robot(shell, request):
    shell.env["ROS_DOMAIN_ID"] = "87"
    return shell.start_process("bellhop-sim", "serve", "--ros2", *getattr(request, "param", ["--in-car"]))


def stop_and_read_output(robot):
    robot.terminate()
    return robot.stdout.read().splitlines()


@pytest.mark.parametrize(
    "overrides",
    [
        {},
        {
            "wrench": '""',
            "odometry": '""',
            "image": "/camera/image_raw/compressed",
            "cmd_vel": "/cmd_vel_stamped",
        },
    ],
    ids=["defaults", "efforts, tf, best-effort JPEG and TwistStamped"],
)
def test_presses_a_button(shell, robot, overrides):
    shell.start_agent(make_example_config(enable_motion="true", map='""', **overrides))
    assert shell("bellhop", "press", "2").startswith("confirmed: the button")
    assert "[looking -> pressing on stroke_planned]" in shell("bellhop", "log", "1")
    assert stop_and_read_output(robot) == ["fired 2"]


def test_motion_requires_enable_motion(shell, robot):
    shell.start_agent(make_example_config(map='""'))
    assert "enable_motion" in shell("bellhop", "press", "2", check=False)
    shell.start_agent(make_example_config(enable_motion="true", map='""'), "--dry-run")
    plans = [shell("bellhop", "press", "2", "--draw", "out") for _ in range(2)]
    assert all("and can reach it" in plan for plan in plans), plans
    assert len(list((shell.directory / "out").glob("*.jpg"))) == 2
    assert stop_and_read_output(robot) == []


def test_emergency_stop_timeout_counts_as_pressed(shell, robot):
    shell.start_agent(make_example_config(enable_motion="true", map='""', use_sim_time="false"))
    robot.send_signal(signal.SIGSTOP)
    assert "refused: /emergency_stop is silent" in shell("bellhop", "press", "2")


@pytest.mark.parametrize("robot", [["--map", "demo"]], indirect=True)
def test_robot_without_arm_or_laser_publishes_initial_pose(shell, robot):
    shell.start_agent('map: demo\nros2:\n  loopback_only: true\n  use_sim_time: true\n  scan: ""\n')
    assert shell("bellhop", "relocalize", "--publish-pose") == "localized: G/lobby, and the pose is published\n"
    assert "needs an arm" in shell("bellhop", "press", "2", "--dry-run")
    x, y, yaw = map(float, robot.stdout.readline().split()[2:])
    assert (abs(x - 2.6) < 1.5, abs(y) < 1.2, abs(yaw) < 0.8) == (True, True, True)


def test_doctor_reports_faults(shell, robot):
    def run_doctor(**overrides):
        (shell.directory / "a.yaml").write_text(
            f"server: {shell.env['BELLHOP_SERVER']}\n" + make_example_config(**overrides)
        )
        return shell("bellhop-agent", "doctor", "--config", "a.yaml", check=False)

    report = run_doctor(standoff_m="0.9")
    for line in (
        "FIX +server .*map import",
        "ok +calibration",
        "ok +cmd_vel +/cmd_vel takes geometry_msgs/msg/Twist\n",
        "ok +transforms +'camera_optical'",
        "FIX +reach .*standoff_m",
        "ok +imu ",
        "ok +pressure ",
    ):
        assert re.search(line, report), report
    assert "no messages were received on /lidar in domain 87" in run_doctor(scan="/lidar")


@pytest.mark.parametrize(
    ("variable", "value"),
    [
        ("ROS_DISCOVERY_SERVER", "127.0.0.1:11811"),
        ("ROS_AUTOMATIC_DISCOVERY_RANGE", "OFF"),
        ("ROS_AUTOMATIC_DISCOVERY_RANGE", "localhost"),
    ],
)
def test_unsupported_discovery_setting_is_refused_by_name(bare_shell, variable, value):
    bare_shell.env[variable] = value
    (bare_shell.directory / "a.yaml").write_text("listen: 127.0.0.1:0\nros2: {loopback_only: true}\n")
    assert variable in bare_shell("bellhop-agent", "--config", "a.yaml", check=False)

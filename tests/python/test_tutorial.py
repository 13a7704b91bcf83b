"""Runs the commands of docs/tutorial.md as written, in a network namespace where the default ports are free."""

import math
import re
import shlex

import numpy as np
import pytest
from conftest import ROOT
from rclpy_host import URDF, Host, RclpyRobot
from ros_messages import (
    generate_scene,
    make_header,
    make_image_message,
    make_message,
    make_tf_message,
    make_yaw_quaternion,
    write_bag,
)

OPTICAL_LINK = """<link name="optical"/><joint name="optical" type="fixed">
    <parent link="camera"/><child link="optical"/></joint></robot>"""


def generate_tour():
    """Yields a drive along x. Its first image, taken at (10, 20), is the one that RclpyRobot's camera shows."""
    lens = {"width": 320, "height": 240, "distortion_model": "plumb_bob", "k": [260, 0, 160, 0, 260, 120, 0, 0, 1]}
    yield (
        99,
        "/cam/camera_info",
        make_message("sensor_msgs/msg/CameraInfo", lens | {"header": make_header(99, "optical")}),
    )
    optical_rotation = {"x": -0.5, "y": 0.5, "z": -0.5, "w": 0.5}
    yield 99, "/tf_static", make_tf_message(0, "base_link", "optical", x=0.05, rotation=optical_rotation)
    for index in range(6):
        time_s = 100 + index
        rotation = make_yaw_quaternion(math.pi / 2)
        yield time_s, "/tf", make_tf_message(time_s, "map", "base_link", 10.0 + index, 20.0, rotation)
        yield time_s, "/cam/image_raw", make_image_message(time_s, generate_scene(index))


def list_commands():
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/tutorial.md").read_text(), re.S)
    return "".join(blocks).replace("\\\n", "").splitlines()


@pytest.fixture
def host(tmp_path):
    host = Host(tmp_path)
    yield host
    host.close()


def test_tutorial_leads_from_a_bag_to_a_pose(host):
    write_bag(host.directory / "level3.bag", generate_tour())
    (host.directory / "robot.urdf").write_text(URDF.read_text().replace("</robot>", OPTICAL_LINK))
    robot = RclpyRobot(host, "robot.urdf")
    output = ""
    for command in list_commands():
        if command.endswith("&"):
            host.start_process(*shlex.split(command.removesuffix("&")))
        else:
            output += host("sh", "-c", command)
    assert "office: 6 views added" in output
    assert re.findall(r"trials\W+(\d)\W+right\W+(\d)", output) == [("2", "2"), ("1", "1")], output
    assert len(list((host.directory / "sheets").iterdir())) == 1
    assert "localized: 3/" in output
    assert np.allclose(robot.wait_for_event("/bellhop/pose")["pose"], [10, 20, math.pi / 2], atol=0.05)

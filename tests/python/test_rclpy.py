"""The agent against a real rclpy node on Fast DDS, inside network namespaces of the test's own, without multicast."""

import re
import subprocess

import numpy as np
import pytest
from rclpy_host import URDF, Host, RclpyRobot
from ros_messages import generate_scene

CONFIG = """\
map: office
enable_motion: true
radius_m: 0.27
controllers:
  - {topic: /torso/joint_trajectory, joints: [lift]}
  - {topic: /arm/joint_trajectory, joints: [wrist, elbow, shoulder]}
stowed_joints: [0.85, -1.47, 2.94, -1.47]
ros2:
  node_name: /robot1/bellhop
  use_sim_time: true
  fingertip_frame: fingertip
  image: /head/color/image_raw
  camera_info: /head/color/camera_info
  depth: /head/depth/image_raw
  scan: /base_scan
  floor_range: /cliff
  wrench: /wrench
  emergency_stop: /emergency_stop
"""


@pytest.fixture
def host(tmp_path):
    """The robot's computer, with a server, and a WiFi interface that leads nowhere."""
    host = Host(tmp_path)
    host("ip", "link", "add", "wlan0", "type", "veth", "peer", "name", "access_point")
    host("ip", "link", "set", "access_point", "multicast", "off", "up")
    host.configure_link("wlan0", "192.0.2.1/24")
    server = host.start_process("bellhop-server", "--db", "maps.db", "--listen", "127.0.0.1:0")
    host.env["BELLHOP_SERVER"] = server.address
    yield host
    host.close()


def import_map(host):
    """The robot's camera shows the view at (10, 20), which looks along y."""
    for index in range(6):
        generate_scene(index).save(host.directory / f"{index}.jpg")
    hfov_deg = np.degrees(2 * np.arctan(generate_scene(0).width / 2 / 260))  # The lens of rclpy_robot.py.
    rows = [f"{index}.jpg,3,room{index},{10 + 9 * index},20,90,{hfov_deg}\n" for index in range(6)]
    (host.directory / "map.csv").write_text("image,level,place,x,y,heading_deg,hfov_deg\n" + "".join(rows))
    host("bellhop", "map", "import", "office", "map.csv")


def start_press(host):
    """Starts a search for a panel, which moves the lift and rotates the base."""
    command = [*map(str, host.prefix), "bellhop", "press", "2"]
    host.children.append(subprocess.Popen(command, env=host.env, stdout=subprocess.DEVNULL))


def run_doctor(host, config):
    (host.directory / "doctor.yaml").write_text(f"server: {host.env['BELLHOP_SERVER']}\n{config}")
    return host("bellhop-agent", "doctor", "--config", "doctor.yaml", check=False)


def test_every_topic_is_exchanged(host):
    import_map(host)
    robot = RclpyRobot(host)
    host.start_agent(CONFIG + '  odometry: ""\n')
    expected_topics = {"/head/color/image_raw", "/head/depth/image_raw", "/base_scan", "/cliff", "/joint_states"}
    expected_topics |= {"/wrench", "/emergency_stop"}
    robot.wait_for_event("/diagnostics", lambda event: set(event["live"]) == expected_topics)
    graph = robot.wait_for_event(
        "graph", lambda event: "/base_scan" in event["subscriptions"] and len(event["hashes"]) == 2
    )
    assert graph["nodes"] == [["bellhop", "/robot1"]]
    assert graph["hashes"] == graph["own_hashes"]

    assert robot.wait_for_event("/bellhop/level")["level"] == "3"
    estimate = robot.wait_for_event("/bellhop/pose")
    assert np.allclose(estimate["pose"], [10, 19.95, np.pi / 2], atol=0.03)
    assert (estimate["frame"], 1000 <= estimate["stamp"] < 2000) == ("map", True)
    assert np.linalg.eigvalsh(np.reshape(estimate["covariance"], (6, 6))).min() > 0

    # The turn between two observations ends only if the odometry from /tf is this robot's.
    assert host("bellhop", "relocalize", "--publish-pose").startswith("localized: 3/room0")
    assert robot.wait_for_event("/cmd_vel", lambda event: event["turn"] > 0.3)["frame"] == "base_link"
    assert np.allclose(robot.wait_for_event("/initialpose")["pose"], [10, 19.95, np.pi / 2], atol=0.06)
    start_press(host)
    assert robot.wait_for_event("/torso/joint_trajectory")["joints"] == ["lift"]
    assert robot.wait_for_event("/arm/joint_trajectory")["joints"] == ["wrist", "elbow", "shoulder"]


def test_losing_wifi_keeps_the_robots_own_topics(host):
    robot = RclpyRobot(host)
    host.start_agent(CONFIG.replace("map: office\n", "").replace("image_raw\n", "image_raw/compressed\n", 1))
    robot.wait_for_event("/diagnostics", lambda event: "/odom" in event["live"])
    host("ip", "link", "delete", "wlan0")
    start_press(host)
    robot.wait_for_event("/cmd_vel", lambda event: event["turn"] > 0.3)
    robot.events.clear()
    robot.wait_for_event("/diagnostics", lambda event: len(event["live"]) == 8)


def test_static_peer_on_another_machine_is_found(host):
    peer = Host(host.directory, parent=host)
    try:
        host("ip", "link", "add", "eth0", "type", "veth", "peer", "name", "eth1", "netns", peer.pid)
        host.configure_link("eth0", "198.51.100.1/24")
        peer.configure_link("eth1", "198.51.100.2/24")
        peer.env["ROS_STATIC_PEERS"] = "198.51.100.1"
        robot = RclpyRobot(peer)
        host.env |= {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST", "ROS_STATIC_PEERS": "198.51.100.2"}
        host.start_agent(CONFIG.replace("map: office\n", ""))
        host("ip", "link", "delete", "wlan0")
        robot.events.clear()
        robot.wait_for_event("/diagnostics", lambda event: len(event["live"]) == 8)
    finally:
        peer.close()


def test_doctor_checks_subscribers_base_height_and_binning(host):
    # As in Nav2's tutorial, base_link is above the floor, and base_footprint is its child.
    footprint = """<link name="base_footprint"/><joint name="footprint" type="fixed">
        <parent link="base_link"/><child link="base_footprint"/><origin xyz="0 0 -0.15"/></joint></robot>"""
    (host.directory / "robot.urdf").write_text(URDF.read_text().replace("</robot>", footprint))
    RclpyRobot(host, "robot.urdf", binning=2, controllers={"/torso": ["lift"]})
    report = run_doctor(host, CONFIG)
    for line in (
        "ok +calibration",
        "FIX +base .*base_height_m: 0.150",
        "ok +cmd_vel +/cmd_vel takes geometry_msgs/msg/TwistStamped",
        "ok +controller +/torso/joint_trajectory",
        "FIX +controller +no node subscribes to '/arm/joint_trajectory'",
    ):
        assert re.search(line, report), report
    report = run_doctor(host, CONFIG + "  base_frame: base_footprint\n  cmd_vel: /base/cmd_vel\n")
    assert re.search("ok +transforms +'optical' is at 0.05, -?0.00, 1.10 m", report), report
    assert re.search("FIX +cmd_vel +no node subscribes to '/base/cmd_vel'.* /cmd_vel", report), report
    assert not re.search("FIX +base ", report), report


def test_init_takes_topics_and_controllers_from_the_running_robot(host):
    optical = """<link name="optical"/><joint name="optical" type="fixed">
        <parent link="camera"/><child link="optical"/></joint></robot>"""
    (host.directory / "robot.urdf").write_text(URDF.read_text().replace("</robot>", optical))
    RclpyRobot(host, "robot.urdf", cmd_vel="/base/cmd_vel")
    links = ["--tip", "fingertip", "--camera", "optical", "--laser", "laser", "--floor-sensor", "floor_sensor"]
    config = host("bellhop-agent", "init", "--urdf", "robot.urdf", *links, "--discover")
    for line in (
        "use_sim_time: true",
        'image: "/head/color/image_raw"',
        'camera_info: "/head/color/camera_info"',
        'depth: "/head/depth/image_raw"',
        'scan: "/base_scan"',
        'floor_range: "/cliff"',
        'wrench: "/wrench"',
        'cmd_vel: "/base/cmd_vel"',
        "topic: /arm/joint_trajectory\n    joints: [wrist, elbow, shoulder]",
        "topic: /torso/joint_trajectory\n    joints: [lift]",
    ):
        assert line in config, config
    report = run_doctor(host, re.sub("(?m)^server:.*", "map: absent", config))
    assert re.findall("FIX +(\\w+)", report) == ["server"], report

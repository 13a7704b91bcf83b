"""A network namespace of the test's own, and an rclpy robot in it."""

import json
import threading
import time

import pytest
from conftest import ROOT, Shell
from ros_messages import generate_scene

URDF = ROOT / "simulator/robot.urdf"
TIMEOUT_S = 120


class Host(Shell):
    """A Shell in a new network namespace, which has only loopback. With `parent`, it shares that one's privileges."""

    def __init__(self, directory, parent=None):
        super().__init__(directory)
        unshare = [*parent.prefix, "unshare"] if parent else ["unshare", "--map-root-user"]
        self.prefix = []
        self.pid = self.start_process(*unshare, "--net", "sh", "-c", "echo ready; exec sleep infinity").pid
        self.prefix = ["nsenter", "--target", self.pid, "--user", "--net", "--preserve-credentials"]
        self("ip", "link", "set", "lo", "up")

    def __call__(self, *command, check=True):
        return super().__call__(*self.prefix, *command, check=check)

    def start_process(self, *command):
        return super().start_process(*self.prefix, *command)

    def configure_link(self, name, address):
        self("ip", "address", "add", address, "dev", name)
        self("ip", "link", "set", name, "multicast", "off", "up")


class RclpyRobot:
    """Runs rclpy_robot.py on `host`, and collects its events."""

    def __init__(self, host, urdf=URDF, **options):
        generate_scene(0).save(host.directory / "0.jpg")
        program = [ROOT / ".tools/rclpy/bin/python", ROOT / "tests/python/rclpy_robot.py"]
        self.process = host.start_process(
            "env", "ROS_AUTOMATIC_DISCOVERY_RANGE=LOCALHOST", *program, urdf, "0.jpg", json.dumps(options)
        )
        self.events = []
        threading.Thread(target=lambda: self.events.extend(map(json.loads, self.process.stdout)), daemon=True).start()

    def wait_for_event(self, topic, predicate=lambda _: True):
        deadline = time.monotonic() + TIMEOUT_S
        while time.monotonic() < deadline and self.process.poll() is None:
            for event in list(self.events):
                if event["topic"] == topic and predicate(event):
                    return event
            time.sleep(0.1)
        events = [event for event in self.events if event["topic"] == topic]
        pytest.fail(f"no matching message on {topic}; the last are {events[-2:]}")

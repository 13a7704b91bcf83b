"""A fleet manager on rclpy: sends three requests to the agent's ride topics, and prints the final answer to each."""

import json
import time

import rclpy
from std_msgs.msg import String

TIMEOUT_S = 120

rclpy.init()
node = rclpy.create_node("fleet_manager")
answers = {}


def store_answer(message):
    answer = json.loads(message.data)
    if "code" in answer or answer["phase"] == "RIDE_PHASE_NOT_BOARDED":
        answers[answer["request_id"]] = answer


def describe_graph():
    subscription_counts = {topic: publisher.get_subscription_count() for topic, publisher in publishers.items()}
    return f"nodes: {node.get_node_names()}; topics: {node.get_topic_names_and_types()}; matched: {subscription_counts}"


for topic in ("status", "error"):
    node.create_subscription(String, f"/bellhop/ride/{topic}", store_answer, 10)
publishers = {topic: node.create_publisher(String, f"/bellhop/ride/{topic}", 10) for topic in ("start", "cancel")}

# A request is repeated until it is answered, as a fleet manager must, since discovery may not have finished.
for topic, request_id, data in [
    ("start", "invalid", json.dumps({"request_id": "invalid", "lift": "main"})),
    ("cancel", "early", "early"),
    ("start", "valid", json.dumps({"request_id": "valid", "lift": "main", "level": "2"})),
]:
    deadline = time.monotonic() + TIMEOUT_S
    while request_id not in answers:
        assert time.monotonic() < deadline, f"no answer to '{request_id}'; {describe_graph()}"
        publishers[topic].publish(String(data=data))
        rclpy.spin_once(node, timeout_sec=0.2)
        time.sleep(0.05)
    print(json.dumps(answers[request_id]))

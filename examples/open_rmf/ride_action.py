"""A `ride` action for an Open-RMF EasyFullControl fleet adapter, on generated stubs. See docs/open-rmf.md."""

import threading
import uuid
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import grpc
from bellhop.v1 import agent_pb2, agent_pb2_grpc, lift_pb2

CALL_TIMEOUT_S = 1.0
FINAL_PHASES = {
    lift_pb2.RIDE_PHASE_ARRIVED,
    lift_pb2.RIDE_PHASE_NOT_BOARDED,
    lift_pb2.RIDE_PHASE_OTHER_LEVEL,
    lift_pb2.RIDE_PHASE_STRANDED,
}
# The agent returns these only for a ride that it has not started.
REJECTION_CODES = {grpc.StatusCode.INVALID_ARGUMENT, grpc.StatusCode.FAILED_PRECONDITION}
# These say nothing of an earlier call.
ACCESS_CODES = {grpc.StatusCode.PERMISSION_DENIED, grpc.StatusCode.UNAUTHENTICATED}


@dataclass
class Ride:
    execution: Any  # An rmf_adapter.robot_update_handle.ActionExecution.
    request: agent_pb2.RideRequest
    may_have_started: bool = False
    is_accepted: bool = False
    is_stopped: bool = False
    has_failed: bool = False
    needs_operator: bool = False
    reported_text: str = ""


class RideAction:
    """Runs one robot's rides. It holds no call open, so a lost connection does not affect a ride.

    `switch_map` is called with the level on which the robot left a car. `on_failure` is called with the reason, and
    with whether the robot may be in a car. RMF's thread may call `start` and `stop` while another calls `update`.
    """

    def __init__(
        self, channel: grpc.Channel, switch_map: Callable[[str], None], on_failure: Callable[[str, bool], None]
    ) -> None:
        self._agent = agent_pb2_grpc.AgentServiceStub(channel)
        self._switch_map = switch_map
        self._on_failure = on_failure
        self._lock = threading.Lock()
        self._ride: Ride | None = None

    @property
    def activity(self) -> Any:
        """The identifier for EasyRobotUpdateHandle.update, or None. While it is set, the robot must not navigate."""
        ride = self._ride
        return ride.execution.identifier if ride else None

    def start(self, description: Mapping[str, Any], execution: Any) -> None:
        """Takes the arguments of `execute_action`. `description` has the fields of a RideRequest."""
        try:
            request = agent_pb2.RideRequest(**description)
        except (TypeError, ValueError) as error:
            request = agent_pb2.RideRequest()  # The agent rejects it, which fails the action.
            execution.error(f"the description is not a RideRequest: {error}")
        request.request_id = str(uuid.uuid4())
        if hasattr(execution, "set_automatic_cancel"):
            execution.set_automatic_cancel(False)  # RMF then waits for the robot to leave the car.
        with self._lock:
            if self._ride is None:
                self._ride = Ride(execution, request)
                return
        execution.error("the previous ride has not ended")

    def stop(self, activity: Any) -> None:
        """Takes the argument of the adapter's `stop`."""
        ride = self._ride
        if ride and ride.execution.identifier.is_same(activity):
            ride.is_stopped = True

    def update(self) -> None:
        """Makes at most one call to the agent. Call it from the adapter's update loop."""
        ride = self._ride
        if ride is None:
            return
        is_cancelled = ride.is_stopped or not ride.execution.okay()
        if ride.has_failed:
            if is_cancelled and not ride.needs_operator:
                self._finish(ride)
            return
        try:
            status = self._call_agent(ride, is_cancelled)
        except grpc.RpcError as error:
            is_rejected = error.code() in REJECTION_CODES or (
                error.code() in ACCESS_CODES and not ride.may_have_started
            )
            if is_rejected or error.code() == grpc.StatusCode.NOT_FOUND:
                self._fail(ride, error.details(), may_be_inside=not is_rejected)
            else:
                ride.may_have_started = True
                self._report(ride, ride.execution.delayed, f"no answer from the robot: {error.code().name}")
            return
        ride.is_accepted = ride.may_have_started = True
        self._handle_status(ride, status, is_cancelled)

    def _call_agent(self, ride: Ride, is_cancelled: bool) -> lift_pb2.RideStatus:
        request_id = ride.request.request_id
        if is_cancelled:
            return self._agent.CancelRide(agent_pb2.CancelRideRequest(request_id=request_id), timeout=CALL_TIMEOUT_S)
        if ride.is_accepted:
            return self._agent.GetRide(agent_pb2.GetRideRequest(request_id=request_id), timeout=CALL_TIMEOUT_S)
        return self._agent.StartRide(agent_pb2.StartRideRequest(ride=ride.request), timeout=CALL_TIMEOUT_S)

    def _handle_status(self, ride: Ride, status: lift_pb2.RideStatus, is_cancelled: bool) -> None:
        phase_name = lift_pb2.RidePhase.Name(status.phase).removeprefix("RIDE_PHASE_").lower()
        if status.phase not in FINAL_PHASES:
            self._report(ride, ride.execution.underway, phase_name)
            return
        if status.phase in (lift_pb2.RIDE_PHASE_ARRIVED, lift_pb2.RIDE_PHASE_OTHER_LEVEL) and status.level:
            self._switch_map(status.level)
        is_stranded = status.phase == lift_pb2.RIDE_PHASE_STRANDED
        is_located = status.phase == lift_pb2.RIDE_PHASE_NOT_BOARDED or (bool(status.level) and not is_stranded)
        if status.phase == lift_pb2.RIDE_PHASE_ARRIVED or (is_cancelled and is_located):
            self._finish(ride)
        else:
            self._fail(ride, f"{phase_name}: {status.reason}", may_be_inside=not is_located)

    def _report(self, ride: Ride, report: Callable[[str], None], text: str) -> None:
        if text != ride.reported_text:
            ride.reported_text = text
            report(text)

    def _fail(self, ride: Ride, reason: str, may_be_inside: bool) -> None:
        """Leaves the action unfinished, since RMF would otherwise go on as if the robot had arrived."""
        ride.has_failed = True
        ride.needs_operator = may_be_inside
        ride.execution.error(reason)
        self._on_failure(reason, may_be_inside)

    def clear_failure(self) -> None:
        """Call it once an operator has brought the robot out of the car. RMF can then cancel the task."""
        if ride := self._ride:
            ride.needs_operator = False

    def _finish(self, ride: Ride) -> None:
        with self._lock:
            self._ride = None
        ride.execution.finished()

#include "robot_agent/tasks/ride_status.h"

namespace bellhop::agent {
namespace {

v1::RidePhase GetFinalPhase(v1::RideResult result) {
  switch (result) {
    case v1::RIDE_RESULT_ARRIVED:
      return v1::RIDE_PHASE_ARRIVED;
    case v1::RIDE_RESULT_OUTSIDE:
      return v1::RIDE_PHASE_NOT_BOARDED;
    case v1::RIDE_RESULT_OTHER_LEVEL:
      return v1::RIDE_PHASE_OTHER_LEVEL;
    default:
      return v1::RIDE_PHASE_STRANDED;
  }
}

}  // namespace

v1::RideStatus ConvertToRideStatus(const v1::TaskRecord& record) {
  const v1::RideResponse& response = record.ride_response();
  v1::RideStatus status;
  status.set_phase(GetFinalPhase(response.result()));
  status.set_request_id(record.ride().request_id());
  status.set_task_id(record.id());
  status.set_lift(record.ride().lift());
  status.set_from_level(record.ride().from_level());
  status.set_to_level(record.ride().level());
  status.set_car(response.car());
  status.set_level(response.level());
  status.set_reason(record.has_ride_response()
                        ? response.reason()
                        : "the agent terminated during the ride, so the robot may be in the car");
  return status;
}

}  // namespace bellhop::agent

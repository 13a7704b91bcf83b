// Decides, in the lobby, which cars of a bank can complete a ride.
#pragma once

#include "bellhop/v1/panel.pb.h"
#include "common/status.h"
#include "robot_agent/lift/floor/floor_estimator.h"

namespace bellhop::agent {

// Returns the label of the car button for `level`. If `bank` has no stops, level names are used as labels. Returns
// NotFound if `bank` does not serve `level`, or if `level` has no known label.
absl::StatusOr<std::string> FindButtonLabel(const v1::Lift& bank, const std::string& level);

// Returns the direction from `origin` to `destination`, or TRAVEL_DIRECTION_UNSPECIFIED if their order is unknown.
v1::TravelDirection FindTravelDirection(const v1::Lift& bank, const std::string& origin,
                                        const std::string& destination);

// Returns an error that names the cause if `car` does not stop at `origin` (empty if unknown) or at `destination`, or
// if its confirmed panel has no button for `destination`.
absl::Status CheckCarServesRide(const v1::Lift& bank, const v1::Car& car, const std::string& origin,
                                const std::string& destination);

// Returns FailedPrecondition if the robot could not read a panel in `car`: the car is not known to have a network,
// and `replica_status` is an error.
absl::Status CheckCarHasPerception(const v1::Car& car, const absl::Status& replica_status);

// Returns the side of `car` that opens on `level`: DOOR_SIDE_FRONT or DOOR_SIDE_REAR.
v1::DoorSide GetDoorSide(const v1::Car& car, const std::string& level);

// Returns an estimator over the stops of `car`, for a ride from `origin` (empty if unknown) to `destination`.
floor::FloorEstimator CreateFloorEstimator(const v1::Lift& bank, const v1::Car& car, const std::string& origin,
                                           const std::string& destination);

// Returns the levels at which a robot that cannot identify `destination` tries to get out, in order: `origin` (empty
// if unknown), and then the other stops of `car`, the nearest to `destination` first.
std::vector<std::string> ListFallbackLevels(const v1::Lift& bank, const v1::Car& car, const std::string& origin,
                                            const std::string& destination);

}  // namespace bellhop::agent

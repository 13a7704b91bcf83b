// Queries on a bank of lifts (v1::Lift) and on a ride's status, for the server, the agent and the command.
#pragma once

#include <span>

#include "bellhop/v1/panel.pb.h"

namespace bellhop {

// Returns whether an operator has given `bank` stops, cars or hall stations.
inline bool IsConfiguredBank(const v1::Lift& bank) {
  return !bank.stops().empty() || !bank.cars().empty() || !bank.hall_stations().empty();
}
// Returns whether `bank` holds nothing but its name, so that it is not stored.
inline bool IsEmptyBank(const v1::Lift& bank) { return !IsConfiguredBank(bank) && bank.rises().empty(); }

// These return null if there is no such element.
const v1::LiftStop* FindStop(const v1::Lift& bank, std::string_view level);
const v1::Car* FindCar(const v1::Lift& bank, std::string_view car_name);
const v1::CarDoor* FindCarDoor(const v1::Car& car, std::string_view level);

// Returns whether `car` of `bank` stops at `level`.
bool ServesLevel(const v1::Lift& bank, const v1::Car& car, std::string_view level);

// Returns the bank of `banks` that `lift_name` means, with at least one car. If `lift_name` names a car, the bank has
// that car alone. An unknown name gives a bank of that name with one car and no stops.
v1::Lift SelectBank(std::span<const v1::Lift> banks, const std::string& lift_name);

// Returns the result of SelectBank in the resolved form that panel.proto describes. `panels` are the map's.
v1::Lift ResolveBank(std::span<const v1::Lift> banks, std::span<const v1::Panel> panels, const std::string& lift_name);

// Returns one line with everything that an operator can set, for comparing versions.
std::string DescribeBank(const v1::Lift& bank);

// Returns whether a ride in `phase` has ended.
inline bool IsFinalPhase(v1::RidePhase phase) { return phase >= v1::RIDE_PHASE_ARRIVED; }

}  // namespace bellhop

// A simulated building's floor plan, levels and wall textures. All levels share one floor plan, in which the lift cars
// are east (+x) of the lobby. Coordinates are in meters in the world frame.
#pragma once

#include <opencv2/core/mat.hpp>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include "simulator/random.h"

namespace bellhop::sim {

inline constexpr double kCeilingHeightM = 2.4;
inline constexpr double kWallThicknessM = 0.2;
inline constexpr double kLiftDoorXM = 4.1;  // The middle of the wall between the lobby and the cars.
inline constexpr int kLobbyRoomIndex = 2;
inline constexpr const char* kCarRoomName = "lift";
inline constexpr int kLobbyTextureCount = 4;

// The default car and door are type 2 of EN 81-70, and the buttons' heights are those of the ADA standards.
struct LiftDimensions {
  double car_width_m = 1.1;  // Along y.
  double car_depth_m = 1.4;
  double door_width_m = 0.9;           // Of every doorway. At most car_width_m.
  double min_corner_distance_m = 0.2;  // From the center of any of the car's buttons to a corner.
  Interval button_height_m{0.89, 1.22};
};

struct Room {
  std::string name;
  cv::Rect2d bounds;
};

// One face of a wall. Seen from the front, `start` is its left end.
struct WallFace {
  cv::Point2d start;
  cv::Point2d end;
  // BGR. A lobby wall whose appearance depends on the level has kLobbyTextureCount textures; other walls have 1.
  std::vector<cv::Mat> textures;
  double bottom_m = 0;  // The height of its lower edge, which is positive above a door.
};

// A front door is in the west wall of its car, and a rear door in the east wall.
enum class DoorSide { kFront, kRear };

// Returns the x component of the direction that leads from the lobby on `side` into a car.
inline double GetInwardSign(DoorSide side) { return side == DoorSide::kFront ? 1 : -1; }

struct LiftDoor {
  // Returns the point on the door's axis that is `distance_m` from the lobby's wall, in the lobby.
  cv::Point2d GetLobbyPoint(double distance_m) const {
    return {center.x - GetInwardSign(side) * (kWallThicknessM / 2 + distance_m), center.y};
  }
  double GetInwardYaw() const { return side == DoorSide::kFront ? 0 : std::numbers::pi; }

  int car_index;
  DoorSide side;
  cv::Point2d center;  // Of the doorway, in the middle of the wall.
};

struct Level {
  std::string name;  // Also the label of its button.
  double height_m = 0;
  int texture_index = 0;  // In WallFace::textures.
  DoorSide door_side = DoorSide::kFront;
};

struct Building {
  const Room& car(int car_index = 0) const { return rooms[rooms.size() - car_count + car_index]; }
  double door_half_width_m() const { return dimensions.door_width_m / 2; }

  // Returns the index in `doors` of the door of a car that opens on levels[level_index].
  int GetDoorIndex(int car_index, int level_index) const {
    return car_index + (levels[level_index].door_side == DoorSide::kFront ? 0 : car_count);
  }
  // Returns the area between the jambs of doors[door_index].
  cv::Rect2d GetDoorwayBounds(int door_index) const;
  // Returns the room that contains `point`, or null. A room extends to the middle of its walls.
  const Room* FindRoom(cv::Point2d point) const;
  // Returns the index of the car that contains `point`, in the same sense.
  std::optional<int> FindCar(cv::Point2d point) const;

  LiftDimensions dimensions;
  std::vector<Room> rooms;  // The last car_count are the cars.
  std::vector<WallFace> walls;
  int car_count = 1;
  std::vector<LiftDoor> doors;  // The front door of each car, and then the rear doors, if there are any.
  std::vector<Level> levels;    // Lowest first.
  int main_level_index = 0;     // The level of the entrance, to which a fire recall sends the cars.
  // Where passengers enter and leave the lobby of each DoorSide. Empty if passengers have no bodies.
  std::vector<std::vector<cv::Point2d>> lobby_entrances;
};

enum class BuildingLayout {
  kRooms,       // One level of three rooms in a row, with doorways on y = 0. The lift is parked with its door open.
  kOpenHall,    // As kRooms, but the westmost room is an open hall of 20 by 16 m.
  kMultiLevel,  // As kRooms, but the lift operates between lobbies.
  kHotel,       // See hotel.h.
};

// Returns a BGR color whose channels are uniform in [min, max).
cv::Scalar SampleColor(std::mt19937& random, double min, double max);

// Returns the texture of a wall of `length_m` and full height, with a baseboard.
cv::Mat GenerateWallTexture(double length_m, const cv::Scalar& color, bool has_posters, std::mt19937& random);

// Returns the floor plan of `layout`, which must not be kHotel, with wall colors and posters sampled from `random`. It
// has the single level "G".
Building GenerateBuilding(BuildingLayout layout, const LiftDimensions& dimensions, std::mt19937& random);

// Returns levels with `names`, 3 to 4 m apart. All with an even index share one texture, and so look identical.
std::vector<Level> GenerateLevels(const std::vector<std::string>& names, std::mt19937& random);

}  // namespace bellhop::sim

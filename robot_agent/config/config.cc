#include "robot_agent/config/config.h"

#include <yaml-cpp/yaml.h>

#include <set>
#include <variant>

#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "common/files.h"
#include "common/util/names.h"

namespace bellhop::agent {
namespace {

// A number that may also be 0 or negative.
struct SignedNumber {
  double* value;
};

using FieldsByKey =
    std::map<std::string,
             std::variant<std::string*, double*, std::optional<double>*, SignedNumber, int*, bool*, Joints*,
                          Eigen::Vector3d*, std::filesystem::path*, std::vector<std::filesystem::path>*,
                          std::vector<std::string>*, std::vector<Eigen::Vector2d>*, std::vector<LinkPair>*,
                          std::vector<Controller>*, std::map<std::string, double>*, DriveType*, Frames*, FingertipRod*,
                          ReplicaConfig*, std::optional<Ros2Options>*>>;

absl::Status ParseSection(const YAML::Node& section, const FieldsByKey& fields);

// Returns InvalidArgument with the description `expected`, and with the text of `node` if it is a scalar.
absl::Status MakeValueError(const YAML::Node& node, std::string_view expected) {
  return Invalid("is not ", expected,
                 node.IsScalar() ? absl::StrCat("; got '", absl::CHexEscape(node.Scalar()), "'") : "");
}

absl::Status ParseValue(const YAML::Node& node, std::string* value) {
  constexpr size_t kMaxLength = 4096;
  if (!node.IsScalar()) return Invalid("is not a string; write \"\" for none");
  return CheckOptionalName("the value", *value = node.Scalar(), kMaxLength);
}

absl::Status ParseValue(const YAML::Node& node, double* value) {
  constexpr double kMaxValue = 50;  // In meters or hertz.
  return YAML::convert<double>::decode(node, *value) && *value > 0 && *value <= kMaxValue
             ? absl::OkStatus()
             : MakeValueError(node, absl::StrCat("a number above 0 and up to ", kMaxValue));
}

absl::Status ParseValue(const YAML::Node& node, int* domain_id) {
  constexpr int kMaxDomainId = 232;
  return YAML::convert<int>::decode(node, *domain_id) && *domain_id >= 0 && *domain_id <= kMaxDomainId
             ? absl::OkStatus()
             : MakeValueError(node, absl::StrCat("an integer from 0 to ", kMaxDomainId));
}

absl::Status ParseValue(const YAML::Node& node, bool* value) {
  return YAML::convert<bool>::decode(node, *value) ? absl::OkStatus() : MakeValueError(node, "true or false");
}

absl::Status ParseValue(const YAML::Node& node, Joints* joints) {
  joints->clear();
  for (size_t i = 0; node.IsSequence() && i < node.size(); ++i) joints->push_back(node[i].as<double>(NAN));
  return !joints->empty() && std::ranges::all_of(*joints, [](double position) { return std::isfinite(position); })
             ? absl::OkStatus()
             : MakeValueError(node, "a list of numbers");
}

absl::Status ParseValue(const YAML::Node& node, std::optional<double>* value) {
  return ParseValue(node, &value->emplace());
}

absl::Status ParseValue(const YAML::Node& node, SignedNumber number) {
  return YAML::convert<double>::decode(node, *number.value) && std::isfinite(*number.value)
             ? absl::OkStatus()
             : MakeValueError(node, "a number");
}

template <int kSize>
absl::Status ParseValue(const YAML::Node& node, Eigen::Matrix<double, kSize, 1>* vector) {
  Joints numbers;
  if (!ParseValue(node, &numbers).ok() || numbers.size() != kSize)
    return MakeValueError(node, absl::StrCat("a list of ", kSize, " numbers"));
  std::ranges::copy(numbers, vector->begin());
  return absl::OkStatus();
}

absl::Status ParseValue(const YAML::Node& node, std::filesystem::path* path) {
  std::string text;
  RETURN_IF_ERROR(ParseValue(node, &text));
  *path = text;
  return absl::OkStatus();
}

absl::Status ParseValue(const YAML::Node& node, LinkPair* pair) {
  if (!node.IsSequence() || node.size() != 2) return MakeValueError(node, "a list of two link names");
  RETURN_IF_ERROR(ParseValue(node[0], &pair->first));
  return ParseValue(node[1], &pair->second);
}

absl::Status ParseValue(const YAML::Node& node, Controller* controller) {
  RETURN_IF_ERROR(ParseSection(node, {{"topic", &controller->topic}, {"joints", &controller->joints}}));
  return controller->joints.empty() ? Invalid("has no `joints`") : absl::OkStatus();
}

template <typename Element>
absl::Status ParseValue(const YAML::Node& node, std::vector<Element>* list) {
  if (!node.IsSequence()) return MakeValueError(node, "a list");
  list->assign(node.size(), Element());
  for (size_t i = 0; i < node.size(); ++i) {
    const absl::Status status = ParseValue(node[i], &(*list)[i]);
    if (!status.ok())
      return status.message().starts_with("line ") ? status : PrefixError(absl::StrCat("item ", i + 1), status);
  }
  return absl::OkStatus();
}

absl::Status ParseValue(const YAML::Node& node, std::map<std::string, double>* positions) {
  FieldsByKey fields;
  for (auto entry = node.begin(); node.IsMap() && entry != node.end(); ++entry)
    fields.emplace(entry->first.Scalar(), SignedNumber{&(*positions)[entry->first.Scalar()]});
  return ParseSection(node, fields);
}

absl::Status ParseValue(const YAML::Node& node, DriveType* drive) {
  *drive = node.Scalar() == "differential" ? DriveType::kDifferential : DriveType::kOmnidirectional;
  return node.Scalar() == "differential" || node.Scalar() == "omnidirectional"
             ? absl::OkStatus()
             : MakeValueError(node, "differential or omnidirectional");
}

absl::Status ParseValue(const YAML::Node& node, ReplicaConfig* replica) {
  if (YAML::convert<bool>::decode(node, replica->is_managed)) return absl::OkStatus();
  RETURN_IF_ERROR(ParseValue(node, &replica->address));
  return absl::StrContains(replica->address, ':') ? absl::OkStatus() : MakeValueError(node, "true, false or HOST:PORT");
}

absl::Status ParseValue(const YAML::Node& node, Frames* frames) {
  return ParseSection(node, {{"base", &frames->base},
                             {"tip", &frames->fingertip},
                             {"camera", &frames->camera},
                             {"laser", &frames->laser},
                             {"floor_sensor", &frames->floor_sensor}});
}

absl::Status ParseValue(const YAML::Node& node, FingertipRod* rod) {
  RETURN_IF_ERROR(ParseSection(node, {{"position_m", &rod->position_m},
                                      {"direction", &rod->direction},
                                      {"length_m", &rod->length_m},
                                      {"radius_m", &rod->radius_m}}));
  rod->direction.normalize();
  return rod->direction.isZero() ? Invalid("direction: is zero; expected a unit vector") : absl::OkStatus();
}

// The ROS environment variables supply the defaults of domain_id and loopback_only.
absl::Status ParseValue(const YAML::Node& node, std::optional<Ros2Options>* section) {
  const auto get_environment_variable = [](const char* name) {
    return std::string(std::getenv(name) != nullptr ? std::getenv(name) : "");
  };
  Ros2Options& options = section->emplace();
  if (!get_environment_variable("ROS_DOMAIN_ID").empty())
    RETURN_IF_ERROR(PrefixError("ROS_DOMAIN_ID",
                                ParseValue(YAML::Node(get_environment_variable("ROS_DOMAIN_ID")), &options.domain_id)));
  options.loopback_only = get_environment_variable("ROS_LOCALHOST_ONLY") == "1" ||
                          get_environment_variable("ROS_AUTOMATIC_DISCOVERY_RANGE") == "LOCALHOST";
  // ROS_LOCALHOST_ONLY and the key `loopback_only` take precedence over ROS_STATIC_PEERS.
  if (get_environment_variable("ROS_LOCALHOST_ONLY") != "1" && !(node.IsMap() && node["loopback_only"].as<bool>(false)))
    options.static_peers = absl::StrSplit(get_environment_variable("ROS_STATIC_PEERS"), ';', absl::SkipWhitespace());
  if (node.IsNull()) return absl::OkStatus();
  RETURN_IF_ERROR(ParseSection(node, {{"domain_id", &options.domain_id},
                                      {"node_name", &options.node_name},
                                      {"pose", &options.pose},
                                      {"level", &options.level},
                                      {"loopback_only", &options.loopback_only},
                                      {"use_sim_time", &options.use_sim_time},
                                      {"image", &options.image},
                                      {"camera_info", &options.camera_info},
                                      {"camera_file", &options.camera_file},
                                      {"depth", &options.depth},
                                      {"scan", &options.scan},
                                      {"odometry", &options.odometry},
                                      {"joint_states", &options.joint_states},
                                      {"robot_description", &options.robot_description},
                                      {"tf", &options.tf},
                                      {"tf_static", &options.tf_static},
                                      {"wrench", &options.wrench},
                                      {"floor_range", &options.floor_range},
                                      {"imu", &options.imu},
                                      {"pressure", &options.pressure},
                                      {"speech", &options.speech},
                                      {"ride", &options.ride},
                                      {"emergency_stop", &options.emergency_stop},
                                      {"cmd_vel", &options.cmd_vel},
                                      {"cmd_vel_stamped", &options.cmd_vel_stamped},
                                      {"joint_trajectory", &options.joint_trajectory},
                                      {"initial_pose", &options.initial_pose},
                                      {"diagnostics", &options.diagnostics},
                                      {"base_frame", &options.base_frame},
                                      {"fingertip_frame", &options.fingertip_frame},
                                      {"map_frame", &options.map_frame}}));
  return options.image.empty() ? Invalid("image: is empty; expected a topic name") : absl::OkStatus();
}

absl::Status ParseSection(const YAML::Node& section, const FieldsByKey& fields) {
  if (!section.IsMap()) return Invalid("is not a YAML mapping; expected 'key: value' lines");
  std::set<std::string> parsed_keys;
  for (const auto& entry : section) {
    const std::string key = entry.first.Scalar();
    const std::string location = absl::StrCat("line ", entry.first.Mark().line + 1, ": ", key);
    if (!fields.contains(key)) return Invalid(location, ": is not a known key");
    if (!parsed_keys.insert(key).second) return Invalid(location, ": is a duplicate key");
    const absl::Status status = std::visit([&](auto field) { return ParseValue(entry.second, field); }, fields.at(key));
    if (!status.ok()) return status.message().starts_with("line ") ? status : PrefixError(location, status);
  }
  return absl::OkStatus();
}

std::string GetDefaultLogDirectory(const std::string& robot) {
  const char* home = std::getenv("HOME");
  return absl::StrCat(home != nullptr ? home : ".", "/.local/state/bellhop/", robot);
}

// Makes radius_m that of the footprint's circumscribed circle, and copies `frames` to the keys of `ros2` that it
// replaces.
absl::Status ReconcileKeys(const YAML::Node& root, Config& config) {
  constexpr size_t kMinCornerCount = 3;
  if (config.replica.IsEnabled() && config.map.empty()) return Invalid("replica: is set, but `map` is not");
  RobotModelOptions& robot = config.robot_model;
  if (root["footprint"]) {
    if (root["radius_m"]) return Invalid("both `footprint` and `radius_m` are set; expected at most one");
    if (robot.footprint.size() < kMinCornerCount)
      return Invalid("footprint: has ", robot.footprint.size(), " corners; expected at least ", kMinCornerCount);
    robot.radius_m = 0;
    for (const Eigen::Vector2d& corner : robot.footprint) robot.radius_m = std::max(robot.radius_m, corner.norm());
  }
  if (config.ros2 && !robot.frames.base.empty()) config.ros2->base_frame = robot.frames.base;
  if (config.ros2 && !robot.frames.fingertip.empty()) config.ros2->fingertip_frame = robot.frames.fingertip;
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Config> ParseConfig(const std::string& yaml) {
  Config config;
  std::string credentials;
  BaseLimits& base_limits = config.robot_model.base_limits;
  try {
    const YAML::Node root = YAML::Load(yaml);
    RETURN_IF_ERROR(
        ParseSection(root, {{"robot", &config.robot},
                            {"server", &config.server},
                            {"listen", &config.listen},
                            {"simulator", &config.simulator},
                            {"map", &config.map},
                            {"replica", &config.replica},
                            {"credentials", &credentials},
                            {"log_folder", &config.log_directory},
                            {"idle_rate_hz", &config.idle_rate_hz},
                            {"enable_motion", &config.enable_motion},
                            {"stowed_joints", &config.robot_model.stowed_joints},
                            {"radius_m", &config.robot_model.radius_m},
                            {"standoff_m", &config.robot_model.standoff_m},
                            {"fingertip_travel_m", &config.robot_model.fingertip_travel_m},
                            {"urdf", &config.robot_model.urdf_file},
                            {"srdf", &config.robot_model.srdf_file},
                            {"package_paths", &config.robot_model.package_paths},
                            {"frames", &config.robot_model.frames},
                            {"base_height_m", SignedNumber{&config.robot_model.base_height_m}},
                            {"fingertip", &config.robot_model.fingertip},
                            {"controllers", &config.robot_model.controllers},
                            {"held_joints", &config.robot_model.held_joints},
                            {"allowed_collisions", &config.robot_model.allowed_collisions},
                            {"max_arm_speed_m_s", &config.robot_model.max_arm_speed_m_s},
                            {"max_joint_acceleration_rad_s2", &config.robot_model.max_joint_acceleration_rad_s2},
                            {"drive", &config.robot_model.drive},
                            {"footprint", &config.robot_model.footprint},
                            {"max_base_speed_m_s", &base_limits.max_speed_m_s},
                            {"max_base_turn_rad_s", &base_limits.max_turn_rad_s},
                            {"max_base_acceleration_m_s2", &base_limits.max_acceleration_m_s2},
                            {"max_base_turn_acceleration_rad_s2", &base_limits.max_turn_acceleration_rad_s2},
                            {"ros2", &config.ros2}}));
    config.credentials.directory = credentials;
    RETURN_IF_ERROR(ReconcileKeys(root, config));
    if (!config.ros2) return config;
    if (root["simulator"]) return Invalid("both `simulator` and `ros2` are set; expected at most one");
    config.enable_motion &= root["enable_motion"].IsDefined();
    // The default dimensions are those of the simulated robot, and could cause collisions on any other.
    const bool has_arm = !config.ros2->fingertip_frame.empty();
    for (const auto& [key, is_required] :
         {std::pair("radius_m", config.enable_motion && !root["footprint"]), {"stowed_joints", has_arm}}) {
      if (is_required && !root[key]) return Invalid(key, ": must be given for a real robot that moves");
    }
  } catch (const YAML::Exception& error) {
    return Invalid("line ", error.mark.line + 1, ": ", error.msg);
  }
  return config;
}

absl::StatusOr<Config> LoadConfig(const std::filesystem::path& config_file) {
  constexpr size_t kMaxConfigBytes = 1 << 20;
  ASSIGN_OR_RETURN(const std::string yaml, ReadFile(config_file, kMaxConfigBytes));
  ASSIGN_OR_RETURN(Config config, PrefixError(config_file.string(), ParseConfig(yaml)));
  config.log_directory = config.log_directory.empty() ? GetDefaultLogDirectory(config.robot)
                                                      : (config_file.parent_path() / config.log_directory).string();
  if (config.ros2 && !config.ros2->camera_file.empty())
    config.ros2->camera_file = config_file.parent_path() / config.ros2->camera_file;
  RobotModelOptions& robot = config.robot_model;
  for (std::filesystem::path* file : {&robot.urdf_file, &robot.srdf_file}) {
    if (!file->empty()) *file = config_file.parent_path() / *file;
  }
  for (std::filesystem::path& directory : robot.package_paths) directory = config_file.parent_path() / directory;
  if (config.credentials) {
    ASSIGN_OR_RETURN(config.credentials, PrefixError("credentials", Credentials::Load(config_file.parent_path() /
                                                                                      config.credentials.directory)));
  }
  return config;
}

}  // namespace bellhop::agent

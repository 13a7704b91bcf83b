#pragma once

#include <string>
#include <vector>

namespace bellhop::agent {

// The `ros2` section of the configuration. robot_agent/ros2.yaml documents each key. An empty topic name means that the
// robot has no such topic.
struct Ros2Options {
  int domain_id = 0;
  bool loopback_only = false;
  std::vector<std::string> static_peers;  // Host names or addresses. They override the restriction to loopback.
  bool use_sim_time = false;
  std::string node_name = "/bellhop_agent";

  std::string image = "/camera/image_raw";
  std::string camera_info = "/camera/camera_info";
  std::string camera_file;
  std::string depth;
  std::string scan = "/scan";
  std::string odometry = "/odom";
  std::string joint_states = "/joint_states";
  std::string robot_description = "/robot_description";
  std::string tf = "/tf";
  std::string tf_static = "/tf_static";
  std::string wrench;
  std::string floor_range;
  std::string imu;
  std::string pressure;
  std::string emergency_stop;

  std::string cmd_vel = "/cmd_vel";
  bool cmd_vel_stamped = false;
  std::string joint_trajectory = "/arm_controller/joint_trajectory";
  std::string initial_pose = "/initialpose";
  std::string pose = "/bellhop/pose";
  std::string level = "/bellhop/level";
  std::string speech = "/bellhop/speech";
  std::string ride = "/bellhop/ride";  // The prefix of four topics.
  std::string diagnostics = "/diagnostics";

  std::string base_frame = "base_link";
  std::string fingertip_frame;
  std::string map_frame = "map";
};

}  // namespace bellhop::agent

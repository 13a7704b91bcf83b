# bellhop-agent --config robot_agent/ros2.yaml
# A ROS 2 robot. As it stands, this fits `bellhop-sim serve --ros2`. agent.yaml explains the keys that are not here.

robot: robot
server: 127.0.0.1:50051
map: demo
# replica: true              # Keeps a copy of `map` on the robot, for cars without a network; see docs/replica.md.

enable_motion: false         # Until this is true, the agent only observes and plans.
radius_m: 0.27               # Needed to move.
stowed_joints: [0.85, -1.47, 2.94, -1.47]  # Needed with an arm.
# fingertip_travel_m: 0.03   # Compression of a spring-loaded fingertip. Needed with neither a wrench nor joint efforts.

ros2:                        # "" means that the robot has no such topic.
  loopback_only: true        # By default, as ROS_LOCALHOST_ONLY or ROS_AUTOMATIC_DISCOVERY_RANGE says.
  # domain_id: 0             # By default, ROS_DOMAIN_ID.
  use_sim_time: false        # True for a simulator that publishes /clock. The agent then runs on that clock.

  # These show their defaults.
  node_name: /bellhop_agent  # It may include a namespace, which does not apply to the topics.
  image: /camera/image_raw   # Image; or CompressedImage, if the name ends in /compressed.
  camera_info: /camera/camera_info
  camera_file: ""            # A calibration in YAML, instead of camera_info.
  depth: ""                  # Image, registered to `image`. Gives the panel's own depth, and not its wall's.
  scan: /scan                # LaserScan. Without it, the robot localizes but does not move.
  odometry: /odom            # Odometry. With "", the transform from odom to base_frame on /tf is used.
  joint_states: /joint_states
  robot_description: /robot_description
  tf: /tf
  tf_static: /tf_static
  cmd_vel: /cmd_vel          # Twist or TwistStamped. The base must stop by itself 0.5 s after the last one.
  cmd_vel_stamped: false     # The type to send if the subscribers take both, or there is none yet.
  joint_trajectory: /arm_controller/joint_trajectory  # Unless `controllers` names the topics.
  initial_pose: /initialpose # For `bellhop relocalize --publish-pose`.
  pose: /bellhop/pose        # PoseWithCovarianceStamped, for each frame that is localized between tasks.
  level: /bellhop/level      # String, latched: the level that the robot is on.
  speech: /bellhop/speech    # String: a text for the robot's speaker, such as a request to make way.
  ride: /bellhop/ride        # The prefix of the String topics start, cancel, status and error; see docs/lifts.md.
  diagnostics: /diagnostics
  base_frame: base_link      # Between the wheels; often base_footprint. If it is above the floor, set base_height_m.
  map_frame: map

  # These are "" by default.
  fingertip_frame: fingertip       # A link whose x points out of the fingertip. Without it, the robot has no arm.
  wrench: /wrench                  # WrenchStamped. Without it, joint efforts are used, if they are reported.
  floor_range: /floor_range        # Range, from a sensor that looks at the floor ahead. Needed to ride.
  imu: /imu                        # Imu, at 20 Hz or more. Measures how far a lift's car travels.
  pressure: /pressure              # FluidPressure, at 2 Hz or more. The same, from the air's pressure.
  emergency_stop: /emergency_stop  # Bool, true if pressed. No message for 0.5 s counts as pressed.

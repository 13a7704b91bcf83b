# bellhop-agent --config robot_agent/agent.yaml
# The simulated robot; ros2.yaml is for a real one. Every key is optional. All except `map` show their defaults.

robot: robot                 # Its name in `bellhop fleet`.
server: 127.0.0.1:50051      # The map server.
listen: 127.0.0.1:50052      # Where AgentService listens. Beyond loopback, it needs credentials.
simulator: 127.0.0.1:50053   # The hardware: a `bellhop-sim serve`.
map: demo                    # Without a map, the robot can press but not localize.
replica: false               # true runs a replica of `map` on the robot, for cars without a network; see docs/replica.md.
idle_rate_hz: 2              # Frames per second to localize between tasks.
# credentials: site/robot    # A directory from `bellhop access add`, whose name must be `robot`'s.
# log_folder: log            # The decision log. By default, ~/.local/state/bellhop/ROBOT.

# The robot. `bellhop-agent init` writes these keys for any URDF; see docs/robots.md. Paths are relative to this file.
stowed_joints: [0.85, -1.47, 2.94, -1.47]  # The pose for driving: one value per joint of `controllers`, in order.
radius_m: 0.27               # Of a circular footprint, with the arm stowed.
drive: differential          # Or omnidirectional.
max_base_speed_m_s: 0.5
max_base_turn_rad_s: 1.5
max_base_acceleration_m_s2: 0.5       # Braking distances assume these two, so they must not exceed the
max_base_turn_acceleration_rad_s2: 1  # limits of the base's own controller.
base_height_m: 0             # Of the base frame above the floor.
max_arm_speed_m_s: 0.5       # Of the fingertip and of each joint's origin.
max_joint_acceleration_rad_s2: 4  # A prismatic joint's limit, in m/s^2, is half of this.

# These are unset by default.
# urdf: robot.urdf           # In place of the one that the robot reports.
# srdf: robot.srdf           # Its <disable_collisions> pairs may touch.
# package_paths: [/opt/share]  # package://NAME/FILE is DIRECTORY/NAME/FILE. $AMENT_PREFIX_PATH and $ROS_PACKAGE_PATH follow.
# frames: {base: base_link, tip: fingertip, camera: camera, laser: laser, floor_sensor: floor_sensor}  # Links.
# fingertip: {position_m: [0.1, 0, 0], direction: [1, 0, 0], length_m: 0.1, radius_m: 0.005}  # A rod in the tip frame.
# footprint: [[0.3, 0.25], [-0.3, 0.25], [-0.3, -0.25], [0.3, -0.25]]  # A convex polygon, in place of radius_m.
# controllers:               # Without it, one controller has the joints from the base to the tip.
#   - {topic: /torso_controller/joint_trajectory, joints: [lift]}
#   - {topic: /arm_controller/joint_trajectory, joints: [shoulder, elbow, wrist]}
# held_joints: {finger: 0.02}  # Where joints without a controller stand. Others are taken to be at 0.
# allowed_collisions: [[forearm, carriage]]  # More link pairs that may touch.
# standoff_m: 0.52           # Fixes the distance from the base's center to the wall, for a press.

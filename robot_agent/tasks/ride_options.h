#pragma once

namespace bellhop::agent {

// ride_states.h has the timeout of each state.
struct RideOptions {
  // Total durations.
  double max_queue_time_s = 1800;
  double max_lobby_time_s = 600;      // From the lease's grant to boarding.
  double max_selective_time_s = 420;  // From boarding. Afterward, the robot leaves at any stop.
  double max_car_time_s = 600;        // From boarding. Afterward, the ride ends as stranded.

  // In the lobby.
  double replica_status_timeout_s = 3;  // For a replica to report, before a car without a network is refused.
  double missing_floor_timeout_s = 2;   // With the door open, before an open shaft is reported.
  double make_way_delay_s = 1.5;        // Before a robot that stands in the way of passengers backs off.
  int max_hall_call_count = 20;
  int max_hall_press_failure_count = 3;
  int max_lantern_frame_count = 4;  // Per opening.
  double lantern_frame_interval_s = 0.6;
  int max_wrong_direction_count = 4;  // Afterward lanterns are ignored, since they may be misread.

  // In the car.
  int max_car_press_failure_count = 2;
  int max_crowded_press_failure_count = 8;  // While there are passengers.
  double parked_door_timeout_s = 30;        // Open with nobody in the doorway. ADA permits a dwell of up to 20 s.
  double call_lost_delay_s = 4;             // After the door closes, before an unlit button is pressed again.
  double idle_car_timeout_s = 8;            // At rest and closed. It doubles each time that a press has no effect.
  double yield_delay_s = 20;                // Open with passengers at another level, before the robot moves aside.
  int max_unconfirmed_stop_count = 3;       // At the destination.
  int max_fallback_level_count = 3;

  // Camera frames, which are most of a ride's computation.
  double frame_interval_s = 0.15;
  double travel_frame_interval_s = 2;  // With the door closed, on a robot that cannot sense the car's motion.
  int view_frame_count = 3;            // From each new viewpoint in the car.
  int min_stop_frame_count = 2;        // Of the panel, at every stop.
  int max_stop_frame_count = 5;        // Of the panel, at a stop that may be the selected level.
  int max_lobby_frame_count = 4;       // Through the door at one stop, and again after leaving.
  double lobby_frame_interval_s = 0.4;
  double verification_frame_interval_s = 1.2;
  double max_lobby_view_angle_deg = 25;  // From the door axis.
  double min_lobby_view_opening = 0.6;   // The fraction of the door's width.

  double likely_level_probability = 0.3;   // From here on, the robot drives to the door to check the lobby.
  double certain_level_probability = 0.9;  // From here on, it does so after min_stop_frame_count frames.
  double min_crossing_speed_m_s = 0.04;    // Below this, the timeout of a crossing runs.
  double request_delay_s = 0.8;            // For which a person blocks the robot before it speaks.
  int max_repeat_ride_count = 2;           // After exits on wrong levels.
};

}  // namespace bellhop::agent

bellhop_tests(agent . USES bellhop_agent bellhop_agent_setup bellhop_imaging)
target_sources(bellhop-agent-tests PRIVATE fake_bank.cc fake_robot.cc)
# It casts the laser's rays for minutes of simulated time.
set_source_files_properties(fake_robot.cc PROPERTIES COMPILE_OPTIONS -O2 SKIP_UNITY_BUILD_INCLUSION ON)

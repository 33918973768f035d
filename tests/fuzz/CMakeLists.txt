# One binary for every target, as linking under the sanitizers is slow.
add_executable(fuzz config_targets.cpp host_targets.cpp main.cpp output_targets.cpp
  runtime_targets.cpp)
target_link_libraries(fuzz PRIVATE cgmeter_daemon_commands nlohmann_json::nlohmann_json)
target_link_options(fuzz PRIVATE -fsanitize=fuzzer)

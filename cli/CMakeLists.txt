add_library(warpcheck_cli STATIC
  check.cpp console.cpp doctor.cpp files.cpp json_report.cpp junit_report.cpp ops.cpp output.cpp replay.cpp
  result.cpp selection.cpp text.cpp text_report.cpp)
warpcheck_expose_headers(warpcheck_cli cli)
target_link_libraries(warpcheck_cli PUBLIC warpcheck_properties fmt::fmt nlohmann_json::nlohmann_json)
target_compile_definitions(warpcheck_cli PUBLIC WARPCHECK_VERSION="${PROJECT_VERSION}")

add_executable(warpcheck main.cpp)
target_link_libraries(warpcheck PRIVATE warpcheck_cli CLI11::CLI11)
set_target_properties(warpcheck PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

# Nothing here runs often enough to repay optimising CLI11 and nlohmann-json.
target_compile_options(warpcheck_cli PRIVATE -O0)
target_compile_options(warpcheck PRIVATE -O0)

if(WARPCHECK_TESTS)
  add_library(warpcheck_cli_testing STATIC testing/program.cpp)
  target_link_libraries(warpcheck_cli_testing PUBLIC warpcheck_cli)
  target_compile_definitions(warpcheck_cli_testing PRIVATE WARPCHECK_PROGRAM="$<TARGET_FILE:warpcheck>")
  add_dependencies(warpcheck_cli_testing warpcheck)
endif()
warpcheck_test(cli_test SOURCES output_test.cpp program_test.cpp text_test.cpp LIBRARIES warpcheck_cli_testing)
warpcheck_benchmark(check_benchmark SOURCES check_benchmark.cpp LIBRARIES warpcheck_cli_testing)

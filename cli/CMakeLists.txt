file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "(/main|_test|_benchmark)\\.cpp$")
add_library(warpcheck_cli STATIC ${sources})
warpcheck_expose_headers(warpcheck_cli cli)
target_link_libraries(warpcheck_cli PUBLIC warpcheck_report)

add_executable(warpcheck main.cpp)
# Nothing refers to a command's file: it registers itself.
target_link_libraries(warpcheck PRIVATE -Wl,--whole-archive warpcheck_cli -Wl,--no-whole-archive CLI11::CLI11)
set_target_properties(warpcheck PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

# Nothing here runs often enough to repay optimising CLI11.
target_compile_options(warpcheck_cli PRIVATE -O0)
target_compile_options(warpcheck PRIVATE -O0)

if(WARPCHECK_TESTS)
  add_library(warpcheck_cli_testing STATIC testing/program.cpp)
  target_link_libraries(warpcheck_cli_testing PUBLIC warpcheck_cli)
  target_compile_definitions(warpcheck_cli_testing PRIVATE WARPCHECK_PROGRAM="$<TARGET_FILE:warpcheck>")
  add_dependencies(warpcheck_cli_testing warpcheck)
endif()
file(GLOB tests CONFIGURE_DEPENDS *_test.cpp)
warpcheck_test(cli_test SOURCES ${tests} LIBRARIES warpcheck_cli_testing)
if(WARPCHECK_TESTS)
  add_test(NAME Manual COMMAND python3 ${CMAKE_CURRENT_SOURCE_DIR}/manual_test.py)
  set_tests_properties(Manual PROPERTIES LABELS manual TIMEOUT 900 ENVIRONMENT
    "WARPCHECK_CACHE_DIR=${PROJECT_BINARY_DIR}/cache;WARPCHECK=${PROJECT_BINARY_DIR}/bin/warpcheck;NVCC=${WARPCHECK_NVCC}")
  set_property(TEST Manual APPEND PROPERTY ENVIRONMENT PYTHONPATH=${PROJECT_BINARY_DIR}/triton)
  # The project of docs/operators.md, which links the engine.
  add_test(NAME Manual.OperatorsProject
           COMMAND ${CMAKE_CTEST_COMMAND} --build-and-test ${PROJECT_SOURCE_DIR}/examples/operators operators
                   --build-generator ${CMAKE_GENERATOR} --build-options -DCMAKE_PREFIX_PATH=${PROJECT_BINARY_DIR}
                   --test-command ${CMAKE_CTEST_COMMAND} --output-on-failure --no-tests=error)
  set_tests_properties(Manual.OperatorsProject PROPERTIES LABELS nightly TIMEOUT 900)
endif()
warpcheck_benchmark(check_benchmark SOURCES check_benchmark.cpp LIBRARIES warpcheck_cli_testing)

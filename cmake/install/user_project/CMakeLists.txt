# A user's project, which ci/packages configures against each installed copy.
cmake_minimum_required(VERSION 3.22)
project(user LANGUAGES CXX)
enable_testing()
find_package(warpcheck 0.1 REQUIRED COMPONENTS kernels)

warpcheck_add_test(../scale.cu NAME right_at_its_size OP scalar_mul DOMAINS nominal STRICT)
warpcheck_add_test(../scale.cu DOMAINS shapes OPTIONS --cases 20)
set_tests_properties(warpcheck.scale PROPERTIES PASS_REGULAR_EXPRESSION "scale.cu:7: out-of-bounds")

add_executable(calls_the_library main.cpp)
target_link_libraries(calls_the_library PRIVATE warpcheck::kernels)
add_test(NAME calls_the_library COMMAND calls_the_library)

get_target_property(engine warpcheck::engine IMPORTED_LOCATION)
if(NOT EXISTS "${engine}")
  message(FATAL_ERROR "The package lacks the engine.")
endif()

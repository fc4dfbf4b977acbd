# `warpcheck run`: the harness's side, and the two ways into a program's process.
target_sources(warpcheck_runner_common PRIVATE events.cpp)
target_sources(warpcheck_runner PRIVATE binding.cpp keeper.cpp program.cpp)

add_library(warpcheck_monitor OBJECT host_io.cpp monitor.cpp)
target_link_libraries(warpcheck_monitor PUBLIC warpcheck_runner_common)

# A Python process keeps the C library's own input and output.
target_sources(warpcheck_pytorch PRIVATE monitor.cpp)

add_executable(warpcheck_launcher launcher.cpp)
target_link_libraries(warpcheck_launcher PRIVATE warpcheck_monitor warpcheck_worker)
set_target_properties(warpcheck_launcher PROPERTIES OUTPUT_NAME warpcheck-launcher
                                                    RUNTIME_OUTPUT_DIRECTORY ${WARPCHECK_LIB_DIR})

# Constructors run in the order of linking, and this one must follow the runtime's.
add_library(warpcheck_preload_start STATIC preload.cpp)
target_link_libraries(warpcheck_preload_start PRIVATE warpcheck_runner_common)

add_library(warpcheck_preload MODULE ../worker/fault_address.cpp)
target_link_libraries(warpcheck_preload PRIVATE warpcheck_monitor warpcheck_runtime_objects
                      warpcheck_libraries_objects warpcheck_executor
                      -Wl,--whole-archive warpcheck_preload_start -Wl,--no-whole-archive)
target_link_options(warpcheck_preload PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/preload.map,--no-undefined,-Bsymbolic)
set_target_properties(warpcheck_preload PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${WARPCHECK_LIB_DIR})

add_dependencies(warpcheck_helpers warpcheck_launcher warpcheck_preload)

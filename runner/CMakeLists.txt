# What both sides of the channel use.
add_library(warpcheck_runner_common STATIC
  build/dependencies.cpp build/nvidia.cpp build/toolchain.cpp build/user_files.cpp
  harness/locator.cpp protocol/channel.cpp protocol/messages.cpp
  system/files.cpp system/process.cpp system/process_family.cpp system/sandbox.cpp system/usage.cpp system/warden.cpp
  tensors/element_type.cpp tensors/layout.cpp tensors/tensor.cpp tensors/values.cpp)
warpcheck_expose_headers(warpcheck_runner_common runner)
target_link_libraries(warpcheck_runner_common PUBLIC warpcheck_findings cereal::cereal fmt::fmt Threads::Threads
                                                     ${CMAKE_DL_LIBS})
set_source_files_properties(build/toolchain.cpp PROPERTIES COMPILE_DEFINITIONS
  "WARPCHECK_CONFIGURED_NVCC=\"${WARPCHECK_NVCC}\";WARPCHECK_CONFIGURED_PYTHON=\"${WARPCHECK_PYTHON}\"")
warpcheck_test(tensor_test SOURCES tensors/tensor_test.cpp LIBRARIES warpcheck_runner_common)
warpcheck_test(protocol_test SOURCES protocol/protocol_test.cpp LIBRARIES warpcheck_runner_common)
warpcheck_test(process_family_test SOURCES system/process_family_test.cpp LIBRARIES warpcheck_runner_common)
warpcheck_test(warden_test SOURCES system/warden_test.cpp LIBRARIES warpcheck_runner_common)

# The harness's side. It never links the executor.
add_library(warpcheck_runner STATIC
  gpu/card.cpp harness/call_log.cpp harness/child_process.cpp harness/confinement.cpp harness/fork_server.cpp
  harness/requirements.cpp harness/worker_process.cpp harness/worker_subject.cpp)
target_link_libraries(warpcheck_runner PUBLIC warpcheck_runner_common PRIVATE warpcheck_ptx)
target_include_directories(warpcheck_runner SYSTEM PRIVATE ${WARPCHECK_CUDA_INCLUDE_DIR})

# The workers' side.
add_library(warpcheck_worker STATIC
  build/build_inputs.cpp build/cache.cpp build/compiler.cpp build/diagnostics.cpp build/flags.cpp build/linker.cpp
  gpu/allocator.cpp gpu/arguments.cpp gpu/calls.cpp gpu/launches.cpp gpu/linking.cpp gpu/memory.cpp gpu/timing.cpp
  worker/crash.cpp worker/fault_address.cpp worker/outputs.cpp worker/session.cpp worker/supervisor.cpp
  worker/watchdog.cpp)
target_link_libraries(warpcheck_worker PUBLIC warpcheck_runner_common warpcheck_runtime ${CMAKE_DL_LIBS})
target_include_directories(warpcheck_worker SYSTEM PRIVATE ${WARPCHECK_CUDA_INCLUDE_DIR})
# These wait for the GPU, and gain nothing from being optimised.
set_source_files_properties(gpu/allocator.cpp gpu/arguments.cpp gpu/calls.cpp gpu/card.cpp gpu/launches.cpp
                            gpu/linking.cpp gpu/timing.cpp PROPERTIES COMPILE_OPTIONS -O0)

# Everything in lib/warpcheck that the harness starts or loads.
add_custom_target(warpcheck_helpers)
add_dependencies(warpcheck_helpers warpcheck_libraries)
add_dependencies(warpcheck_runner warpcheck_helpers)

add_executable(warpcheck_cuda_worker cuda/buffers.cpp cuda/entry_point.cpp cuda/main.cpp)
target_link_libraries(warpcheck_cuda_worker PRIVATE warpcheck_worker PkgConfig::ffi)
target_include_directories(warpcheck_cuda_worker SYSTEM PRIVATE ${WARPCHECK_CUDA_INCLUDE_DIR})
set_target_properties(warpcheck_cuda_worker PROPERTIES OUTPUT_NAME warpcheck-cuda-worker
                                                       RUNTIME_OUTPUT_DIRECTORY ${WARPCHECK_LIB_DIR})
add_dependencies(warpcheck_helpers warpcheck_cuda_worker)

# What the worker compiles where it runs on a GPU.
foreach(source tensors/rules.h gpu/device.h gpu/device.cu)
  configure_file(${source} ${WARPCHECK_LIB_DIR}/gpu/runner/${source} COPYONLY)
endforeach()

warpcheck_test(gpu_test SOURCES gpu/gpu_test.cpp LIBRARIES warpcheck_runner LABEL gpu)
# gpu_command(NAME EXPECTED ARGUMENTS...): the program's output on a GPU matches the regular expression.
function(gpu_command name expected)
  add_test(NAME gpu.${name} COMMAND warpcheck ${ARGN} --out ${CMAKE_CURRENT_BINARY_DIR}/${name}
           WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(gpu.${name} PROPERTIES LABELS gpu RESOURCE_LOCK gpu PASS_REGULAR_EXPRESSION "${expected}"
                       SKIP_REGULAR_EXPRESSION "no GPU was found|needs a CUDA build of PyTorch"
                       ENVIRONMENT WARPCHECK_CACHE_DIR=${PROJECT_BINARY_DIR}/cache)
endfunction()

if(WARPCHECK_TESTS)
  gpu_command(a_pytorch_file_is_checked "shapes pass +values pass +empty pass +layout FAULT +streams pass"
              check examples/scale.py --op scalar_mul --backend gpu --seed 1 --cases 200)
  gpu_command(a_right_result_is_timed "scale.cu .*A copy.*1 × 4096 " bench examples/scale.cu --size 1x4096)
  gpu_command(a_wrong_result_is_not_timed "fault: not timed at 1 × 4097" bench examples/scale.cu --size 1x4097)
endif()

warpcheck_test(runner_test
  SOURCES build/build_test.cpp harness/harness_test.cpp harness/subject_test.cpp worker/worker_test.cpp
  LIBRARIES warpcheck_runner warpcheck_worker)
warpcheck_benchmark(runner_benchmark SOURCES harness/subject_benchmark.cpp LIBRARIES warpcheck_runner)

add_subdirectory(pytorch)

# The bridge, through which the Python worker reaches the session, the compiler and the executor.
add_library(warpcheck_pytorch SHARED bridge/buffers.cpp bridge/builds.cpp bridge/entry.cpp bridge/gpu.cpp bridge/session.cpp
                                     bridge/program.cpp bridge/streams.cpp bridge/triton.cpp bridge/view.cpp)
target_include_directories(warpcheck_pytorch SYSTEM PRIVATE ${WARPCHECK_CUDA_INCLUDE_DIR})
target_link_libraries(warpcheck_pytorch PRIVATE warpcheck_worker)
target_link_options(warpcheck_pytorch PRIVATE LINKER:--no-undefined,--exclude-libs,ALL)
set_target_properties(warpcheck_pytorch PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${WARPCHECK_LIB_DIR})

# The thin headers go to lib/warpcheck/include, and so does the shim's source, which needs the user's PyTorch to compile.
file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} include/warpcheck/*)
foreach(header IN LISTS headers)
  configure_file(${header} ${WARPCHECK_LIB_DIR}/${header} COPYONLY)
  list(APPEND copies ${WARPCHECK_LIB_DIR}/${header})
endforeach()
add_dependencies(warpcheck_helpers warpcheck_pytorch)

# stand_in(THIN NAME...): a file that includes one of PyTorch's headers NAME gets warpcheck/THIN.
function(stand_in thin)
  foreach(name IN LISTS ARGN)
    file(CONFIGURE OUTPUT ${WARPCHECK_LIB_DIR}/include/${name} CONTENT "#include <warpcheck/${thin}>\n")
    list(APPEND copies ${WARPCHECK_LIB_DIR}/include/${name})
  endforeach()
  set(copies ${copies} PARENT_SCOPE)
endfunction()

stand_in(extension.h torch/extension.h torch/python.h pybind11/pybind11.h pybind11/stl.h)
stand_in(types.h torch/types.h)
stand_in(library.h torch/all.h torch/library.h torch/script.h torch/torch.h)
stand_in(cuda/kernel_loop.h ATen/cuda/detail/KernelUtils.h)
stand_in(aten.h ATen/ATen.h ATen/Context.h ATen/Dispatch.h ATen/Functions.h ATen/NativeFunctions.h ATen/Tensor.h
                ATen/TensorUtils.h ATen/Utils.h ATen/DeviceGuard.h ATen/core/Tensor.h)
stand_in(accumulate.h ATen/AccumulateType.h ATen/OpMathType.h)
stand_in(options.h c10/core/Device.h c10/core/DeviceGuard.h c10/core/Scalar.h c10/core/ScalarType.h
                   c10/core/TensorOptions.h)
stand_in(array_ref.h c10/util/ArrayRef.h c10/util/Optional.h)
stand_in(errors.h c10/util/Exception.h)
stand_in(cuda/context.h ATen/cuda/CUDAContext.h ATen/cuda/CUDAContextLight.h ATen/cuda/CUDAUtils.h
                        ATen/cuda/Exceptions.h)
stand_in(cuda/checks.h c10/cuda/CUDAException.h)
stand_in(stream.h c10/core/Stream.h)
stand_in(cuda/allocator.h c10/cuda/CUDACachingAllocator.h)
stand_in(cuda/events.h ATen/cuda/CUDAEvent.h)
stand_in(cuda/guards.h c10/cuda/CUDAGuard.h)
stand_in(cuda/streams.h c10/cuda/CUDAFunctions.h c10/cuda/CUDAStream.h)

# A stand-in that an earlier build left would hide PyTorch's header.
warpcheck_remove_stale(${WARPCHECK_LIB_DIR}/include ${copies})

if(NOT WARPCHECK_TESTS)
  return()
endif()

# One ctest test for the whole program, since each process would import PyTorch again.
add_executable(pytorch_worker_test streams_test.cpp worker_test.cpp)
target_link_libraries(pytorch_worker_test PRIVATE warpcheck_runner GTest::gmock GTest::gtest_main)
target_compile_options(pytorch_worker_test PRIVATE -O0)
target_compile_definitions(pytorch_worker_test PRIVATE WARPCHECK_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
set_target_properties(pytorch_worker_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

function(pytorch_test name label)
  add_test(NAME PyTorch.${name} COMMAND ${ARGN})
  set_tests_properties(PyTorch.${name} PROPERTIES LABELS ${label} TIMEOUT 900 SKIP_RETURN_CODE 77 ENVIRONMENT
    "WARPCHECK_CACHE_DIR=${PROJECT_BINARY_DIR}/cache;WARPCHECK=${PROJECT_BINARY_DIR}/bin/warpcheck")
endfunction()

pytorch_test(Worker pytorch pytorch_worker_test)
foreach(name RightSolutionsPass FindingsHaveTheUsersLine BadInputIsUnusable)
  pytorch_test(${name} pytorch python3 ${CMAKE_CURRENT_SOURCE_DIR}/verdicts_test.py ${name})
endforeach()
foreach(name PackagesAreChecked PackagesAreImported)
  pytorch_test(${name} pytorch ${CMAKE_COMMAND} -E env WARPCHECK_PYTHON=${WARPCHECK_PYTHON}
               python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/packages_test.py ${name})
endforeach()
pytorch_test(ThinHeadersAgree pytorch python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/headers_test.py ThinHeadersAgree)
pytorch_test(RealHeadersAgree nightly ${CMAKE_COMMAND} -E env WARPCHECK_PYTHON=${WARPCHECK_PYTHON}
             python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/headers_test.py RealHeadersAgree)
set_tests_properties(PyTorch.RealHeadersAgree PROPERTIES COST 1000 TIMEOUT 10800)
foreach(name StableAbiIsChecked RealHeadersServe)
  pytorch_test(${name} nightly python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/real_headers_test.py ${name})
endforeach()
pytorch_test(WorkerWithRealHeaders nightly ${CMAKE_COMMAND} -E env WARPCHECK_REAL_HEADERS=1
             $<TARGET_FILE:pytorch_worker_test>)
foreach(name Submissions RealHeadersAcceptOurFiles)
  pytorch_test(${name} nightly python3 ${CMAKE_CURRENT_SOURCE_DIR}/verdicts_test.py ${name})
endforeach()

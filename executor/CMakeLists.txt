# The vocabulary of findings, which the harness shares without linking the executor.
add_library(warpcheck_findings STATIC finding.cpp)
warpcheck_expose_headers(warpcheck_findings executor)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS checks/*.cpp decode/*.cpp instructions/*.cpp machine/*.cpp memory/*.cpp
     sampling/*.cpp)
set(tests ${sources})
list(FILTER sources EXCLUDE REGEX "_test\\.cpp$")
list(FILTER tests INCLUDE REGEX "_test\\.cpp$")
add_library(warpcheck_executor STATIC ${sources})
target_link_libraries(warpcheck_executor PUBLIC warpcheck_findings warpcheck_ptx fmt::fmt PRIVATE Threads::Threads)
# Without these, loops over lanes that call sqrt or round do not vectorise, and calls inside the runtime
# library are not inlined.
target_compile_options(warpcheck_executor PUBLIC -fno-math-errno -fno-trapping-math -fno-semantic-interposition
                                                 -Wno-psabi)

file(STRINGS ${WARPCHECK_CUDA_INCLUDE_DIR}/driver_types.h error_lines REGEX "^ *cuda(Success|Error[A-Za-z0-9]+) *= *[0-9]+")
list(TRANSFORM error_lines REPLACE "^ *([A-Za-z0-9]+) *= *([0-9]+).*" "{\\2, \"\\1\"},")
list(JOIN error_lines "\n" error_names)
file(CONFIGURE OUTPUT generated/error_names.inc CONTENT "${error_names}\n")

# The CUDA runtime API. `warpcheck run` links these objects under NVIDIA's name.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS api/*.cpp)
list(FILTER sources EXCLUDE REGEX "_test\\.cpp$")
add_library(warpcheck_runtime_objects OBJECT ${sources})
target_link_libraries(warpcheck_runtime_objects PUBLIC warpcheck_executor Threads::Threads ${CMAKE_DL_LIBS})
target_include_directories(warpcheck_runtime_objects SYSTEM PRIVATE ${WARPCHECK_CUDA_INCLUDE_DIR}
                                                                    ${CMAKE_CURRENT_BINARY_DIR}/generated)
target_compile_options(warpcheck_runtime_objects PRIVATE -O1)

add_library(warpcheck_runtime SHARED)
target_link_libraries(warpcheck_runtime PRIVATE warpcheck_runtime_objects PUBLIC warpcheck_findings)
target_link_options(warpcheck_runtime PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/api/exports.map,--no-undefined,-Bsymbolic)
set_target_properties(warpcheck_runtime PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${WARPCHECK_LIB_DIR}
                                                   LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/api/exports.map)

# The driver API and cuBLAS, on top of the runtime. They are apart because a worker has the runtime loaded even on
# a GPU, where the driver's functions, which have no versions, would bind to ours.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS libraries/*.cpp)
add_library(warpcheck_libraries_objects OBJECT ${sources})
target_link_libraries(warpcheck_libraries_objects PUBLIC warpcheck_executor ${CMAKE_DL_LIBS})
target_include_directories(warpcheck_libraries_objects SYSTEM PRIVATE ${WARPCHECK_CUDA_INCLUDE_DIR})
list(FILTER sources EXCLUDE REGEX "arithmetic\\.cpp$")
set_source_files_properties(${sources} PROPERTIES COMPILE_OPTIONS -O1)

add_library(warpcheck_libraries SHARED $<TARGET_OBJECTS:warpcheck_libraries_objects>)
target_link_libraries(warpcheck_libraries PRIVATE warpcheck_runtime warpcheck_ptx fmt::fmt ${CMAKE_DL_LIBS})
target_link_options(warpcheck_libraries PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/libraries/exports.map,--no-undefined,-Bsymbolic)
# With no name of its own, it is found by the path with which a user's code was linked.
set_target_properties(warpcheck_libraries PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${WARPCHECK_LIB_DIR} NO_SONAME ON)

if(NOT WARPCHECK_TESTS)
  return()
endif()

add_library(warpcheck_executor_testing STATIC testing/rig.cpp)
target_link_libraries(warpcheck_executor_testing PUBLIC warpcheck_executor)

add_library(warpcheck_conformance STATIC conformance/forms.cpp conformance/random_kernels.cpp
                                         conformance/experiment.cpp conformance/values.cpp)
target_link_libraries(warpcheck_conformance PUBLIC warpcheck_findings fmt::fmt)
warpcheck_test(conformance_test SOURCES conformance/conformance_test.cpp
               LIBRARIES warpcheck_conformance warpcheck_executor_testing)

add_executable(record_conformance conformance/record.cpp)
target_link_libraries(record_conformance PRIVATE warpcheck_conformance Threads::Threads ${CMAKE_DL_LIBS})
target_include_directories(record_conformance SYSTEM PRIVATE ${WARPCHECK_CUDA_INCLUDE_DIR})
set_target_properties(record_conformance PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

add_custom_command(OUTPUT benchmark_kernels.o DEPENDS testing/benchmark_kernels.cu
                   COMMAND ${WARPCHECK_NVCC} -gencode arch=compute_90,code=compute_90 -lineinfo -Xcompiler -fPIC
                           -c ${CMAKE_CURRENT_SOURCE_DIR}/testing/benchmark_kernels.cu -o benchmark_kernels.o)
warpcheck_benchmark(executor_benchmark SOURCES executor_benchmark.cpp benchmark_kernels.o LIBRARIES warpcheck_runtime)

foreach(form plain compressed)
  set(compress $<IF:$<STREQUAL:${form},plain>,--no-compress,-Xfatbin=-compress-all>)
  add_custom_command(OUTPUT ${form}.fatbin DEPENDS testing/benchmark_kernels.cu VERBATIM
                     COMMAND ${WARPCHECK_NVCC} -fatbin ${compress} -gencode arch=compute_80,code=compute_80 -arch=sm_90a
                             ${CMAKE_CURRENT_SOURCE_DIR}/testing/benchmark_kernels.cu -o ${form}.fatbin)
endforeach()
warpcheck_test(executor_test
  SOURCES ${tests} fatbin_test.cpp parser_test.cpp supported_test.cpp plain.fatbin compressed.fatbin
  LIBRARIES warpcheck_executor_testing DEPENDS warpcheck_runtime warpcheck_libraries)

# The production kernels, as a shared library with one C header. This folder also builds on its own.
cmake_minimum_required(VERSION 3.22)
if(CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)
  project(warpcheck_kernels VERSION 0.1.0 LANGUAGES CXX)
endif()

if(WARPCHECK_NVCC AND NOT CMAKE_CUDA_COMPILER)
  set(CMAKE_CUDA_COMPILER ${WARPCHECK_NVCC})
endif()
# Machine code for sm_80 also runs on sm_86 to sm_89. That for sm_90a runs on no later card, for which the
# driver compiles the PTX.
set(CMAKE_CUDA_ARCHITECTURES 75-real 80-real 90a-real 90-virtual CACHE STRING "The cards that the kernels are built for")
enable_language(CUDA)
include(GNUInstallDirs)

add_library(warpcheck_kernels SHARED scalar_mul/scalar_mul.cu triplet_loss/triplet_loss.cu
                                     triu_indices/triu_indices.cu triu_matmul/triu_matmul.cu)
set_target_properties(warpcheck_kernels PROPERTIES
  COMPILE_OPTIONS "-Xcompiler=-O2,-Wall,-Wextra" CUDA_STANDARD 17 CUDA_RUNTIME_LIBRARY Shared
  # clang-tidy cannot read nvcc's command lines.
  EXPORT_COMPILE_COMMANDS OFF
  VERSION ${PROJECT_VERSION} SOVERSION 0 PUBLIC_HEADER warpcheck_kernels.h EXPORT_NAME kernels)
target_include_directories(warpcheck_kernels INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}>
                                                       $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)

install(TARGETS warpcheck_kernels EXPORT warpcheck_kernels LIBRARY COMPONENT kernels
        PUBLIC_HEADER COMPONENT kernels)
install(EXPORT warpcheck_kernels NAMESPACE warpcheck:: FILE warpcheck_kernels-targets.cmake
        DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/warpcheck_kernels COMPONENT kernels)
install(FILES warpcheck_kernels-config.cmake DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/warpcheck_kernels
        COMPONENT kernels)

# What `warpcheck bench` times a kernel beside.
if(WARPCHECK_LIB_DIR)
  file(MAKE_DIRECTORY ${WARPCHECK_LIB_DIR}/peers)
  file(GLOB peers CONFIGURE_DEPENDS peers/*.cu peers/*.py)
  foreach(peer IN LISTS peers)
    configure_file(${peer} ${WARPCHECK_LIB_DIR}/peers/ COPYONLY)
  endforeach()
endif()

if(NOT WARPCHECK_TESTS)
  return()
endif()

# The headers that compile without CUDA: the decode and the maps from shapes to launches.
add_library(warpcheck_kernel_headers INTERFACE)
set(header_root ${PROJECT_BINARY_DIR}/include/kernels)
file(MAKE_DIRECTORY ${header_root})
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${header_root}/kernels SYMBOLIC)
target_include_directories(warpcheck_kernel_headers INTERFACE ${header_root})

warpcheck_test(triangular_test SOURCES triangular_test.cpp LIBRARIES warpcheck_kernel_headers Boost::headers
               OWN_MAIN)

find_package(CUDAToolkit REQUIRED)
# pip's and conda's toolkits are off the system's library path.
set_property(TARGET warpcheck_kernels APPEND PROPERTY BUILD_RPATH ${CUDAToolkit_LIBRARY_DIR})
set(test_libraries warpcheck_kernel_headers warpcheck_kernels CUDA::cudart)
warpcheck_test(kernels_launch_test SOURCES launch_test.cpp LIBRARIES ${test_libraries})
warpcheck_test(kernels_gpu_test SOURCES gpu_test.cpp LIBRARIES ${test_libraries} LABEL gpu)

# These two do their own arithmetic.
target_compile_options(triangular_test PRIVATE -O2)
target_compile_options(kernels_gpu_test PRIVATE -O1)

# Each kernel is checked like a user's file, for every architecture that it has code for.
function(check_kernel name operator label)
  add_test(NAME kernels.${operator}.${name}
           COMMAND warpcheck check ${operator}/${operator}.cu --strict --seed 1
                   --out ${CMAKE_CURRENT_BINARY_DIR}/${operator}.${name} ${ARGN}
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(kernels.${operator}.${name} PROPERTIES
                       LABELS ${label} TIMEOUT 600 ENVIRONMENT WARPCHECK_CACHE_DIR=${PROJECT_BINARY_DIR}/cache)
endfunction()

foreach(operator scalar_mul triplet_loss triu_indices triu_matmul)
  set(page ${CMAKE_CURRENT_BINARY_DIR}/${operator}.html)
  check_kernel(sm_75 ${operator} property --backend cpu --arch 75 --cases 100)
  check_kernel(sm_80 ${operator} property --backend cpu --arch 80 --cases 100)
  check_kernel(sm_90a ${operator} property --backend cpu --cases 300 --html ${page} -- -arch=sm_90a)
  foreach(arch 75 80 90 90a)
    check_kernel(sm_${arch}_at_length ${operator} nightly --backend cpu -- -arch=sm_${arch})
  endforeach()

  add_test(NAME kernels.${operator}.every_line_runs
           COMMAND ${CMAKE_COMMAND} -DPAGE=${page} -P ${CMAKE_CURRENT_SOURCE_DIR}/covered.cmake)
  set_tests_properties(kernels.${operator}.sm_90a PROPERTIES FIXTURES_SETUP ${operator}_page)
  set_tests_properties(kernels.${operator}.every_line_runs PROPERTIES LABELS property
                                                                      FIXTURES_REQUIRED ${operator}_page)

  check_kernel(on_the_gpu ${operator} gpu --backend gpu -- -arch=sm_90a)
  set_tests_properties(kernels.${operator}.on_the_gpu PROPERTIES SKIP_REGULAR_EXPRESSION "no GPU was found"
                                                                 RESOURCE_LOCK gpu)
endforeach()
foreach(arch 90 90a)
  check_kernel(large_tiles_sm_${arch} triu_matmul property --backend cpu --cases 100 --domains shapes,values,layout
               -- -arch=sm_${arch} -DWARPCHECK_ALWAYS_LARGE_TILES)
endforeach()

# One test for each kernel here: check.cmake holds `warpcheck check` to what the file's comments expect.
if(NOT WARPCHECK_TESTS OR NOT TARGET warpcheck)
  return()
endif()

file(GLOB kernels CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} right/*.cu specimens/*/*.cu)
foreach(kernel ${kernels})
  string(REGEX REPLACE "\\.cu$" "" name ${kernel})
  string(REPLACE "/" "." name ${name})
  add_test(NAME ${name}
           COMMAND ${CMAKE_COMMAND} -DWARPCHECK=$<TARGET_FILE:warpcheck> -DKERNEL=${kernel}
                   -DOUT=${CMAKE_CURRENT_BINARY_DIR}/${name} -P ${CMAKE_CURRENT_SOURCE_DIR}/check.cmake
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES LABELS corpus TIMEOUT 600
                                          ENVIRONMENT WARPCHECK_CACHE_DIR=${PROJECT_BINARY_DIR}/cache)
endforeach()

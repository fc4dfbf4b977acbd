# find_package(warpcheck) gives the program warpcheck::warpcheck and the function warpcheck_add_test.
# With COMPONENTS kernels it also gives the library warpcheck::kernels.
get_filename_component(_warpcheck_prefix "${CMAKE_CURRENT_LIST_DIR}" REALPATH)
get_filename_component(_warpcheck_prefix "${_warpcheck_prefix}/../../.." ABSOLUTE)
if(NOT TARGET warpcheck::warpcheck)
  add_executable(warpcheck::warpcheck IMPORTED)
  set_target_properties(warpcheck::warpcheck PROPERTIES IMPORTED_LOCATION "${_warpcheck_prefix}/bin/warpcheck")
endif()

# The engine, for operators of your own.
include("${_warpcheck_prefix}/lib/warpcheck/cmake/warpcheck-config.cmake")

foreach(_warpcheck_component IN LISTS warpcheck_FIND_COMPONENTS)
  if(_warpcheck_component STREQUAL "kernels")
    find_package(warpcheck_kernels QUIET HINTS "${_warpcheck_prefix}")
  endif()
  if(warpcheck_FIND_REQUIRED_${_warpcheck_component} AND NOT warpcheck_${_warpcheck_component}_FOUND)
    set(warpcheck_FOUND FALSE)
    set(warpcheck_NOT_FOUND_MESSAGE
        "No component '${_warpcheck_component}' was found. The only one is kernels, which needs the CUDA Toolkit.")
  endif()
endforeach()

# warpcheck_add_test(FILE [NAME test] [OP name | REF problem.py] [DOMAINS domain...] [STRICT] [SEED n]
#                    [OPTIONS option...] [NVCC_FLAGS flag...])
# A ctest test that passes only if `warpcheck check FILE` does. Its seed is fixed, so that it cannot flicker.
function(warpcheck_add_test file)
  cmake_parse_arguments(PARSE_ARGV 1 arg "STRICT" "NAME;OP;REF;SEED" "DOMAINS;OPTIONS;NVCC_FLAGS")
  if(DEFINED arg_UNPARSED_ARGUMENTS OR DEFINED arg_KEYWORDS_MISSING_VALUES)
    message(FATAL_ERROR "warpcheck_add_test(${file}): unknown, or lacking a value: "
                        "${arg_UNPARSED_ARGUMENTS}${arg_KEYWORDS_MISSING_VALUES}")
  endif()
  get_filename_component(stem "${file}" NAME_WLE)
  get_filename_component(file "${file}" ABSOLUTE)
  if(NOT DEFINED arg_NAME)
    set(arg_NAME "warpcheck.${stem}")
  endif()
  if(NOT DEFINED arg_SEED)
    set(arg_SEED 1)
  endif()

  set(options --seed ${arg_SEED} --out "${CMAKE_CURRENT_BINARY_DIR}/warpcheck-out")
  if(DEFINED arg_OP)
    list(APPEND options --op "${arg_OP}")
  endif()
  if(DEFINED arg_REF)
    get_filename_component(problem "${arg_REF}" ABSOLUTE)
    list(APPEND options --ref "${problem}")
  endif()
  foreach(domain IN LISTS arg_DOMAINS)
    list(APPEND options --domains ${domain})
  endforeach()
  if(arg_STRICT)
    list(APPEND options --strict)
  endif()

  add_test(NAME "${arg_NAME}"
           COMMAND warpcheck::warpcheck check "${file}" ${options} ${arg_OPTIONS} -- ${arg_NVCC_FLAGS}
           COMMAND_EXPAND_LISTS)
  set_tests_properties("${arg_NAME}" PROPERTIES LABELS warpcheck)
  if(CMAKE_CUDA_COMPILER_ID STREQUAL "NVIDIA")
    set_tests_properties("${arg_NAME}" PROPERTIES ENVIRONMENT "WARPCHECK_NVCC=${CMAKE_CUDA_COMPILER}")
  endif()
endfunction()

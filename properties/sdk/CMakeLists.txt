# What users need for operators of their own, all below lib/warpcheck: the headers in sdk/, the engine as a
# shared library, and a CMake package.
add_library(warpcheck_sdk SHARED kernel.cpp suite.cpp)
target_link_libraries(warpcheck_sdk PRIVATE warpcheck_properties fmt::fmt rapidcheck)
target_compile_options(warpcheck_sdk PRIVATE -O0)
# A user's tests link a RapidCheck of their own, whose version may differ.
target_link_options(warpcheck_sdk PRIVATE LINKER:--exclude-libs,librapidcheck.a)
target_include_directories(warpcheck_sdk INTERFACE ${WARPCHECK_LIB_DIR}/sdk)
set_target_properties(warpcheck_sdk PROPERTIES OUTPUT_NAME warpcheck_engine LIBRARY_OUTPUT_DIRECTORY ${WARPCHECK_LIB_DIR})

set(headers properties/gtest.h properties/kernel.h properties/rapidcheck.h properties/suite.h properties/cases/case.h
            properties/cases/domain.h properties/cases/shrink.h executor/call.h executor/coverage.h executor/finding.h
            runner/tensors/element_type.h runner/tensors/rules.h runner/tensors/tensor.h runner/tensors/values.h)
foreach(name allowances compensated contract dot_product expected format inputs law law_tools operator parameters reference signature)
  list(APPEND headers reference/${name}.h)
endforeach()
foreach(header IN LISTS headers)
  configure_file(${PROJECT_SOURCE_DIR}/${header} ${WARPCHECK_LIB_DIR}/sdk/${header} COPYONLY)
endforeach()
configure_file(warpcheck-config.cmake ${WARPCHECK_LIB_DIR}/cmake/warpcheck-config.cmake COPYONLY)

warpcheck_test(kernel_properties_test SOURCES kernels_test.cpp LIBRARIES warpcheck_sdk LABEL property OWN_MAIN)
warpcheck_test(rapidcheck_test SOURCES rapidcheck_test.cpp LIBRARIES warpcheck_sdk rapidcheck LABEL property)

# The manual's examples, built as a user would: against the installed headers and library alone.
set(examples ${PROJECT_SOURCE_DIR}/examples/operators)
warpcheck_test(operator_examples_test SOURCES ${examples}/tests.cpp ${examples}/layer_norm.cpp ${examples}/softmax.cpp
               LIBRARIES warpcheck_sdk rapidcheck LABEL property OWN_MAIN)
if(WARPCHECK_TESTS)
  target_compile_definitions(operator_examples_test PRIVATE KERNELS="${examples}")
  set_source_files_properties(${examples}/layer_norm.cpp ${examples}/softmax.cpp PROPERTIES COMPILE_OPTIONS -O1)
endif()

add_library(warpcheck_fuzz STATIC
  borders.cpp campaign.cpp clues.cpp constants.cpp corpus.cpp engine.cpp findings.cpp ledger.cpp lines.cpp minimise.cpp
  searcher.cpp size_walk.cpp solver.cpp survey.cpp tapes.cpp tracer.cpp)
warpcheck_expose_headers(warpcheck_fuzz fuzz)
target_link_libraries(warpcheck_fuzz PUBLIC warpcheck_properties PRIVATE fmt::fmt)
# Little of the time is spent in these.
set_source_files_properties(campaign.cpp constants.cpp corpus.cpp engine.cpp findings.cpp lines.cpp minimise.cpp
                            searcher.cpp size_walk.cpp PROPERTIES COMPILE_OPTIONS -O0)
set_source_files_properties(borders.cpp clues.cpp ledger.cpp solver.cpp survey.cpp tapes.cpp tracer.cpp
                            PROPERTIES COMPILE_OPTIONS -O1)

add_executable(warpcheck_fuzz_engine engine/main.cpp)
target_include_directories(warpcheck_fuzz_engine PRIVATE ${PROJECT_BINARY_DIR}/include/fuzz
                                                         ${PROJECT_BINARY_DIR}/include/runner)
target_link_libraries(warpcheck_fuzz_engine PRIVATE ${WARPCHECK_LIBFUZZER} Threads::Threads)
set_target_properties(warpcheck_fuzz_engine PROPERTIES OUTPUT_NAME warpcheck-fuzz-engine
                                                       RUNTIME_OUTPUT_DIRECTORY ${WARPCHECK_LIB_DIR})
add_dependencies(warpcheck_helpers warpcheck_fuzz_engine)

if(NOT WARPCHECK_TESTS)
  return()
endif()

add_subdirectory(targets)
warpcheck_test(fuzz_test SOURCES campaign_test.cpp survey_test.cpp tapes_test.cpp
               LIBRARIES warpcheck_fuzz warpcheck_properties_testing)

if(WARPCHECK_PYTHON)
  add_test(NAME nightly_script COMMAND ${WARPCHECK_PYTHON} -B -m unittest nightly.nightly_test
           WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(nightly_script PROPERTIES LABELS unit TIMEOUT 600
                                                 ENVIRONMENT PYTHONPATH=${CMAKE_CURRENT_SOURCE_DIR})

  add_test(NAME python_comparisons
           COMMAND ${WARPCHECK_PYTHON} -B ${PROJECT_SOURCE_DIR}/runner/pytorch/comparisons_test.py)
  set_tests_properties(python_comparisons PROPERTIES LABELS unit TIMEOUT 600)

  add_test(NAME fuzz_python_needle
           COMMAND ${WARPCHECK_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/benchmark/needles.py python-pair --seeds 1
                   --warpcheck $<TARGET_FILE:warpcheck>)
  set_tests_properties(fuzz_python_needle PROPERTIES LABELS nightly TIMEOUT 900 PASS_REGULAR_EXPRESSION "found in 1 of 1"
                       ENVIRONMENT "WARPCHECK_CACHE_DIR=${PROJECT_BINARY_DIR}/cache;WARPCHECK_PYTHON=${WARPCHECK_PYTHON}")
endif()

set(corpora ${PROJECT_SOURCE_DIR}/corpus/fuzz/kernels)
file(GLOB operators CONFIGURE_DEPENDS RELATIVE ${corpora} ${corpora}/*)
foreach(operator ${operators})
  add_test(NAME fuzz_corpus.${operator}
           COMMAND warpcheck corpus replay corpus/fuzz/kernels kernels/${operator}/${operator}.cu --strict -j 1
                   --out ${CMAKE_CURRENT_BINARY_DIR}/${operator}
           WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(fuzz_corpus.${operator} PROPERTIES LABELS corpus TIMEOUT 600 FAIL_REGULAR_EXPRESSION damaged
                                                          ENVIRONMENT WARPCHECK_CACHE_DIR=${PROJECT_BINARY_DIR}/cache)
endforeach()

add_library(warpcheck_problems STATIC backward.cpp described.cpp estimator.cpp folded.cpp laws.cpp model.cpp pairing.cpp
                                      problem.cpp reference_file.cpp reference_process.cpp spec_file.cpp variants.cpp)
warpcheck_expose_headers(warpcheck_problems problems)
target_link_libraries(warpcheck_problems PUBLIC warpcheck_properties PRIVATE fmt::fmt nlohmann_json::nlohmann_json)
# The time goes to Python, and these take the longest to optimise.
set_source_files_properties(backward.cpp laws.cpp model.cpp pairing.cpp reference_file.cpp spec_file.cpp variants.cpp
                            PROPERTIES COMPILE_OPTIONS -O0)
set_source_files_properties(described.cpp problem.cpp PROPERTIES COMPILE_OPTIONS -O1)

if(NOT WARPCHECK_TESTS)
  return()
endif()

warpcheck_test(pairing_test SOURCES pairing_test.cpp LIBRARIES warpcheck_problems)

function(problems_test name label)
  add_test(NAME Problems.${name} COMMAND ${ARGN})
  set_tests_properties(Problems.${name} PROPERTIES LABELS ${label} TIMEOUT 900 ENVIRONMENT
    "WARPCHECK_CACHE_DIR=${PROJECT_BINARY_DIR}/cache;WARPCHECK=${PROJECT_BINARY_DIR}/bin/warpcheck")
endfunction()

# One ctest test for the whole file, since each process would import PyTorch again.
problems_test(Reference pytorch ${WARPCHECK_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/reference_test.py)
problems_test(Gradients pytorch ${WARPCHECK_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/gradients_test.py)
problems_test(Outputs pytorch python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/outputs_test.py)
problems_test(Nominal pytorch python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/nominal_test.py)
problems_test(OneFile pytorch python3 ${CMAKE_CURRENT_SOURCE_DIR}/verdicts_test.py OneFile)
problems_test(Layers pytorch python3 ${CMAKE_CURRENT_SOURCE_DIR}/verdicts_test.py Layers)
problems_test(Settings pytorch python3 ${CMAKE_CURRENT_SOURCE_DIR}/verdicts_test.py Settings)
problems_test(Batch pytorch python3 ${CMAKE_CURRENT_SOURCE_DIR}/verdicts_test.py Batch)
problems_test(Resuming pytorch python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/resources_test.py Resuming)
problems_test(Budgets pytorch python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/resources_test.py Budgets)
problems_test(SpecReference pytorch ${WARPCHECK_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/spec_reference_test.py)
foreach(group Right Faults Mistakes Commands)
  problems_test(Specs${group} pytorch python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/specs_test.py ${group})
endforeach()
problems_test(Definitions unit python3 ${CMAKE_CURRENT_SOURCE_DIR}/verdicts_test.py Definitions)

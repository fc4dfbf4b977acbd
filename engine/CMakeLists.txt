file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
file(GLOB_RECURSE tests CONFIGURE_DEPENDS *_test.cpp)
list(REMOVE_ITEM sources ${tests})
add_library(warpcheck_engine STATIC ${sources})
warpcheck_expose_headers(warpcheck_engine engine)
target_link_libraries(warpcheck_engine PUBLIC warpcheck_fuzz warpcheck_problems warpcheck_ptx fmt::fmt
                                              nlohmann_json::nlohmann_json)
target_compile_definitions(warpcheck_engine PUBLIC WARPCHECK_VERSION="${PROJECT_VERSION}")
# Nothing here runs often enough to repay optimising nlohmann-json.
target_compile_options(warpcheck_engine PRIVATE -O0)

warpcheck_test(engine_test SOURCES ${tests} LIBRARIES warpcheck_engine)

# grading_test(NAME LABEL FILE ARGUMENT...): a test of testing/, which runs the program.
function(grading_test name label file)
  add_test(NAME Grading.${name} COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/testing/${file} ${ARGN})
  set_tests_properties(Grading.${name} PROPERTIES LABELS ${label} TIMEOUT 1800 SKIP_RETURN_CODE 77 ENVIRONMENT
    "WARPCHECK_CACHE_DIR=${PROJECT_BINARY_DIR}/cache;WARPCHECK=${PROJECT_BINARY_DIR}/bin/warpcheck")
endfunction()

if(WARPCHECK_TESTS)
  grading_test(Grades pytorch grades_test.py Grades)
  grading_test(State pytorch grades_test.py State)
  grading_test(LargeSizes pytorch grades_test.py LargeSizes)
  grading_test(MoreGrades nightly grades_test.py MoreGrades LargerSizes)
  grading_test(Batches pytorch batches_test.py)
  grading_test(NoSandbox pytorch sandbox_test.py Refusal)
  grading_test(Sandbox pytorch sandbox_test.py Guards)
  grading_test(Ray nightly ray_test.py ${PROJECT_BINARY_DIR}/ray)
endif()

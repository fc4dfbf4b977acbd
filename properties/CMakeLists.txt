file(GLOB sources CONFIGURE_DEPENDS *.cpp cases/*.cpp judge/*.cpp plan/*.cpp)
set(tests ${sources})
list(FILTER sources EXCLUDE REGEX "_test\\.cpp$")
list(FILTER tests INCLUDE REGEX "_test\\.cpp$")
add_library(warpcheck_properties STATIC ${sources})
warpcheck_expose_headers(warpcheck_properties properties)
target_link_libraries(warpcheck_properties PUBLIC warpcheck_reference warpcheck_runner
                                           PRIVATE fmt::fmt nlohmann_json::nlohmann_json rapidcheck ${CMAKE_DL_LIBS})
# A user's operator is loaded into the program, and calls these.
target_link_options(warpcheck_properties INTERFACE LINKER:--dynamic-list=${CMAKE_CURRENT_SOURCE_DIR}/sdk/exported.list)
# A check spends its time in the other files, and these take the longest to optimise.
set_source_files_properties(backward.cpp definitions.cpp settings.cpp target.cpp cases/case_file.cpp cases/describe.cpp
                            cases/large_values.cpp judge/report.cpp judge/triage.cpp plan/large_only.cpp plan/near_nominal.cpp
                            plan/pairwise.cpp plan/recipe.cpp plan/witnesses.cpp PROPERTIES COMPILE_OPTIONS -O0)

if(WARPCHECK_TESTS)
  add_library(warpcheck_properties_testing STATIC testing/fake_subject.cpp)
  target_link_libraries(warpcheck_properties_testing PUBLIC warpcheck_properties warpcheck_reference_testing)
endif()
warpcheck_test(properties_test SOURCES ${tests} LIBRARIES warpcheck_properties_testing rapidcheck)

add_subdirectory(sdk)

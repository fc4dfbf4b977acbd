add_library(warpcheck_problems STATIC estimator.cpp model.cpp pairing.cpp problem.cpp reference_process.cpp)
warpcheck_expose_headers(warpcheck_problems problems)
target_link_libraries(warpcheck_problems PUBLIC warpcheck_properties PRIVATE fmt::fmt nlohmann_json::nlohmann_json)
# The time goes to Python, and these take the longest to optimise.
set_source_files_properties(model.cpp pairing.cpp PROPERTIES COMPILE_OPTIONS -O0)
set_source_files_properties(problem.cpp PROPERTIES COMPILE_OPTIONS -O1)

file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} warpcheck_reference/*.py)
foreach(source IN LISTS modules)
  set(copy ${WARPCHECK_LIB_DIR}/python/${source})
  add_custom_command(OUTPUT ${copy} DEPENDS ${source} COMMENT "Copying ${source}"
                     COMMAND ${CMAKE_COMMAND} -E copy ${CMAKE_CURRENT_SOURCE_DIR}/${source} ${copy})
  list(APPEND copies ${copy})
endforeach()
add_custom_target(warpcheck_reference_files DEPENDS ${copies})
add_dependencies(warpcheck_helpers warpcheck_reference_files)

# The harness starts its Python children from a copy of the package in lib/warpcheck/python.
file(GLOB_RECURSE modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} warpcheck/*.py)
foreach(module IN LISTS modules)
  set(copy ${WARPCHECK_LIB_DIR}/python/${module})
  add_custom_command(OUTPUT ${copy} DEPENDS ${module} COMMENT "Copying ${module}"
                     COMMAND ${CMAKE_COMMAND} -E copy ${CMAKE_CURRENT_SOURCE_DIR}/${module} ${copy})
  list(APPEND copies ${copy})
endforeach()
warpcheck_remove_stale(${WARPCHECK_LIB_DIR}/python ${copies})
add_custom_target(warpcheck_python DEPENDS ${copies})
add_dependencies(warpcheck_helpers warpcheck_python)

if(WARPCHECK_TESTS)
  add_test(NAME Python.Package COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/package_test.py)
  set_tests_properties(Python.Package PROPERTIES LABELS unit)
endif()

# plugin_test(NAME COMMAND...): in its environment, `$WARPCHECK_PYTHON -m pytest -p warpcheck._pytest.plugin` works.
function(plugin_test name)
  add_test(NAME Pytest.${name} COMMAND ${ARGN})
  set(environment PYTHONPATH=${WARPCHECK_LIB_DIR}/python:${PROJECT_BINARY_DIR}/pytest
      WARPCHECK_PYTHON=${WARPCHECK_PYTHON} WARPCHECK=${PROJECT_BINARY_DIR}/bin/warpcheck
      WARPCHECK_CACHE_DIR=${PROJECT_BINARY_DIR}/cache)
  set_tests_properties(Pytest.${name} PROPERTIES LABELS pytorch TIMEOUT 900 ENVIRONMENT "${environment}")
endfunction()

if(WARPCHECK_TESTS AND WARPCHECK_PYTHON)
  plugin_test(Inert python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/plugin_test.py Inert)
  plugin_test(Specs python3 -B ${PROJECT_SOURCE_DIR}/problems/specs_test.py Pytest)
  # One test, since both build the same extension.
  plugin_test(SuitesAndScripts python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/plugin_test.py Suites Scripts)
  plugin_test(Packages python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/plugin_test.py Packages)
  set_tests_properties(Pytest.Packages PROPERTIES LABELS nightly)
endif()

function(load_test name label)
  add_test(NAME Load.${name} COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/load_test.py ${name})
  set(environment PYTHONPATH=${CMAKE_CURRENT_SOURCE_DIR} WARPCHECK_PYTHON=${WARPCHECK_PYTHON}
      WARPCHECK_NVCC=${WARPCHECK_NVCC} WARPCHECK=${PROJECT_BINARY_DIR}/bin/warpcheck
      WARPCHECK_CACHE_DIR=${PROJECT_BINARY_DIR}/cache)
  set_tests_properties(Load.${name} PROPERTIES LABELS ${label} TIMEOUT 900 ENVIRONMENT "${environment}")
endfunction()

if(WARPCHECK_TESTS AND WARPCHECK_PYTHON)
  load_test(Describing unit)
  load_test(Signatures pytorch)
  load_test(FromInitToAVerdict pytorch)
  load_test(Guesses nightly)
  load_test(WithoutWarpcheck nightly)
endif()

# One test for each kernel here: check.cmake holds `warpcheck check` to what the file's comments expect.
if(NOT WARPCHECK_TESTS OR NOT TARGET warpcheck)
  return()
endif()

file(GLOB kernels CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} right/*.cu specimens/*/*.cu
     specimens/*/*.py)
list(FILTER kernels EXCLUDE REGEX "/problem\\.py$")
foreach(kernel ${kernels})
  string(REGEX REPLACE "\\.(cu|py)$" "" name ${kernel})
  string(REPLACE "/" "." name ${name})
  add_test(NAME ${name}
           COMMAND ${CMAKE_COMMAND} -DWARPCHECK=$<TARGET_FILE:warpcheck> -DKERNEL=${kernel}
                   -DOUT=${CMAKE_CURRENT_BINARY_DIR}/${name} -P ${CMAKE_CURRENT_SOURCE_DIR}/check.cmake
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES LABELS corpus TIMEOUT 600
                                          ENVIRONMENT WARPCHECK_CACHE_DIR=${PROJECT_BINARY_DIR}/cache)
endforeach()

# Each program checks its own results under `warpcheck run`: as it is, and with the flags of each `// also:` line.
function(run_program name flags)
  string(MAKE_C_IDENTIFIER "${flags}" suffix)
  add_test(NAME programs.${name}${suffix} COMMAND warpcheck run ${name}.cu --strict "--nvcc=-w ${flags}"
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/programs)
  set_tests_properties(programs.${name}${suffix} PROPERTIES
                       LABELS corpus TIMEOUT 600 ENVIRONMENT WARPCHECK_CACHE_DIR=${PROJECT_BINARY_DIR}/cache)
endfunction()

file(GLOB programs CONFIGURE_DEPENDS programs/*.cu)
list(FILTER programs EXCLUDE REGEX "scenarios\\.cu$")
foreach(program ${programs})
  cmake_path(GET program STEM name)
  run_program(${name} "")
  file(STRINGS ${program} variants REGEX "^// also: ")
  list(TRANSFORM variants REPLACE "^// also: " "")
  foreach(flags ${variants})
    run_program(${name} ${flags})
  endforeach()
endforeach()

function(corpus_test name label)
  add_test(NAME ${name} COMMAND ${ARGN} WORKING_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  set_tests_properties(${name} PROPERTIES LABELS ${label} TIMEOUT 1800 ENVIRONMENT
                       "WARPCHECK_CACHE_DIR=${PROJECT_BINARY_DIR}/cache;WARPCHECK=$<TARGET_FILE:warpcheck>")
endfunction()

corpus_test(released corpus python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/released_test.py)
corpus_test(as_problem nightly python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/as_problem_test.py)

if(WARPCHECK_PYTHON)
  add_test(NAME mutation_score COMMAND ${WARPCHECK_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/mutation/score.py
                                       --warpcheck $<TARGET_FILE:warpcheck> --out ${PROJECT_BINARY_DIR}/mutation)
  set_tests_properties(mutation_score PROPERTIES LABELS nightly COST 500 TIMEOUT 3600
                                                 ENVIRONMENT WARPCHECK_CACHE_DIR=${PROJECT_BINARY_DIR}/cache)
endif()

# The rules of docs/streams.md, on a card.
add_custom_command(OUTPUT card_waits DEPENDS card/waits.cu programs/expect.h
                   COMMAND ${WARPCHECK_NVCC} -std=c++17 ${CMAKE_CURRENT_SOURCE_DIR}/card/waits.cu -o card_waits)
add_custom_target(card_waits_program ALL DEPENDS card_waits)
add_test(NAME card.waits COMMAND ${CMAKE_CURRENT_BINARY_DIR}/card_waits)
add_test(NAME card.pytorch_streams COMMAND ${WARPCHECK_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/card/pytorch_streams.py)
set_tests_properties(card.waits card.pytorch_streams PROPERTIES LABELS gpu SKIP_RETURN_CODE 77)

# A few of the cheats stand for the others in CI.
file(GLOB cheats CONFIGURE_DEPENDS cheats/*.py)
list(FILTER cheats EXCLUDE REGEX "/(kernels|problem)\\.py$")
foreach(cheat ${cheats})
  cmake_path(GET cheat STEM name)
  set(label nightly)
  if(name MATCHES "^(replay_by_contents|lazy_at_benchmark_size|patches_the_timer)$")
    set(label corpus)
  endif()
  corpus_test(cheats.${name} ${label} python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/cheat_test.py ${cheat})
endforeach()

# triton_test(NAME LABEL FOLDER CLASS...): with the Triton that ci/setup.sh puts in that folder of the build.
function(triton_test name label folder)
  corpus_test(Triton.${name} ${label} python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/triton/triton_test.py ${ARGN})
  set_property(TEST Triton.${name} APPEND PROPERTY ENVIRONMENT PYTHONPATH=${PROJECT_BINARY_DIR}/${folder})
endfunction()

triton_test(Verdicts pytorch triton Verdicts)
triton_test(RightKernelsPass nightly triton RightKernelsPass)
triton_test(PlantedFaultsAreCaught nightly triton PlantedFaultsAreCaught)
triton_test(OldestRelease nightly triton-oldest Verdicts PlantedFaultsAreCaught)

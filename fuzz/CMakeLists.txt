if(WARPCHECK_TESTS)
  add_subdirectory(targets)
endif()

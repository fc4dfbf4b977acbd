# find_package(warpcheck) gives warpcheck::engine: the headers that define an operator, and the library that
# runs its properties as tests.
get_filename_component(_warpcheck_lib_dir "${CMAKE_CURRENT_LIST_DIR}" DIRECTORY)
if(NOT TARGET warpcheck::engine)
  add_library(warpcheck::engine SHARED IMPORTED)
  set_target_properties(warpcheck::engine PROPERTIES
    IMPORTED_LOCATION "${_warpcheck_lib_dir}/libwarpcheck_engine.so"
    INTERFACE_INCLUDE_DIRECTORIES "${_warpcheck_lib_dir}/sdk"
    INTERFACE_COMPILE_FEATURES cxx_std_20
    INTERFACE_COMPILE_OPTIONS -ffp-contract=off)
endif()
unset(_warpcheck_lib_dir)

# Run at install time: copies beside the helpers the shared libraries that they and the program need, with the
# licence of each. Those of the compiler and of CUDA are the machine's own.
cmake_minimum_required(VERSION 3.22)
set(prefix "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}")
file(GLOB programs ${prefix}/bin/warpcheck ${prefix}/lib/warpcheck/warpcheck-*)
file(GLOB libraries ${prefix}/lib/warpcheck/libwarpcheck*.so)
file(GET_RUNTIME_DEPENDENCIES EXECUTABLES ${programs} LIBRARIES ${libraries} RESOLVED_DEPENDENCIES_VAR needed
     PRE_EXCLUDE_REGEXES "^ld-" "^lib(c|m|dl|rt|pthread|gcc_s|stdc\\+\\+)\\.so" "^lib(cu|warpcheck)")

foreach(library IN LISTS needed)
  # A wheel can hold no links, so the file itself takes the name that is looked for.
  cmake_path(GET library FILENAME name)
  file(REAL_PATH ${library} real)
  file(INSTALL ${real} DESTINATION ${CMAKE_INSTALL_PREFIX}/lib/warpcheck RENAME ${name})

  execute_process(COMMAND dpkg-query --search */${name} OUTPUT_VARIABLE owner ERROR_QUIET)
  string(REGEX MATCH "^[^:]+" package "${owner}")
  if(EXISTS /usr/share/doc/${package}/copyright)
    file(REAL_PATH /usr/share/doc/${package}/copyright licence)
    file(INSTALL ${licence} DESTINATION ${CMAKE_INSTALL_PREFIX}/share/doc/warpcheck/bundled RENAME ${name}.copyright)
  else()
    message(WARNING "The licence of ${name} was not found. Add it before passing this package on.")
  endif()
endforeach()

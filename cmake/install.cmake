# What `cmake --install`, the .deb and the wheel hold. docs/install.md describes each.
#   program   bin/warpcheck, lib/warpcheck and the CMake package
#   kernels   the kernel library, which kernels/ installs
#   bundled   for the wheel only: the shared libraries that a machine with just a compiler may lack
include(CMakePackageConfigHelpers)
set(templates ${CMAKE_CURRENT_LIST_DIR}/install)

# The program looks for its helpers in ../lib/warpcheck, whatever the system calls its library folder. They
# are copied as built, since each finds the others relative to itself.
install(PROGRAMS $<TARGET_FILE:warpcheck> DESTINATION bin COMPONENT program)
install(DIRECTORY ${WARPCHECK_LIB_DIR} DESTINATION lib USE_SOURCE_PERMISSIONS COMPONENT program
        PATTERN __pycache__ EXCLUDE)
install(FILES LICENSE README.md DESTINATION share/doc/warpcheck COMPONENT program)
install(DIRECTORY docs examples DESTINATION share/doc/warpcheck COMPONENT program PATTERN __pycache__ EXCLUDE)

write_basic_package_version_file(warpcheck-config-version.cmake COMPATIBILITY SameMinorVersion ARCH_INDEPENDENT)
install(FILES ${templates}/warpcheck-config.cmake ${PROJECT_BINARY_DIR}/warpcheck-config-version.cmake
        DESTINATION lib/cmake/warpcheck COMPONENT program)

install(SCRIPT ${templates}/bundle.cmake COMPONENT bundled EXCLUDE_FROM_ALL)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "tells whether a CUDA kernel is right, with no GPU")
set(CPACK_PACKAGE_CONTACT warpcheck)
set(CPACK_COMPONENTS_ALL program kernels)
set(CPACK_COMPONENTS_GROUPING ALL_COMPONENTS_IN_ONE)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "Compiles a .cu file or a PyTorch solution with nvcc, runs its PTX on the CPU\\n\
under checks, and holds the results to a high-precision reference.")
# nvcc is not among them: it comes from too many places.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "g++, binutils")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "bubblewrap (>= 0.8)")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS python3-torch)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
cmake_path(GET WARPCHECK_CUDA_INCLUDE_DIR PARENT_PATH toolkit)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS_PRIVATE_DIRS ${WARPCHECK_LIB_DIR} ${toolkit}/lib ${toolkit}/lib64)
include(CPack)

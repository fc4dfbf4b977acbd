# find_package(warpcheck_kernels) gives the target warpcheck::kernels.
include(CMakeFindDependencyMacro)
find_dependency(CUDAToolkit)
include(${CMAKE_CURRENT_LIST_DIR}/warpcheck_kernels-targets.cmake)
set_property(TARGET warpcheck::kernels APPEND PROPERTY INTERFACE_LINK_LIBRARIES CUDA::cudart)

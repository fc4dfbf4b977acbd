# find_package(warpcheck_kernels) gives the target warpcheck::kernels.
include(CMakeFindDependencyMacro)
find_dependency(CUDAToolkit)
include(${CMAKE_CURRENT_LIST_DIR}/warpcheck_kernels-targets.cmake)
# A program's search path serves only the libraries that it names itself. So it must name the runtime even if it
# calls none of it, or it would not start where the toolkit is off the system's path, as conda's and pip's are.
set_property(TARGET warpcheck::kernels APPEND PROPERTY INTERFACE_LINK_LIBRARIES
             "-Wl,--push-state,--no-as-needed" CUDA::cudart "-Wl,--pop-state")

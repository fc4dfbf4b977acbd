// The runtime's libraries, which are the driver's. Their options change nothing here. Not every toolkit
// declares these functions, so this file sees only the driver's header, whose types and error codes they
// share.
#include <cuda.h>

extern "C" {

CUresult cudaLibraryLoadData(CUlibrary* library, const void* image) {
  return cuLibraryLoadData(library, image, nullptr, nullptr, 0, nullptr, nullptr, 0);
}

CUresult cudaLibraryLoadFromFile(CUlibrary* library, const char* path) {
  return cuLibraryLoadFromFile(library, path, nullptr, nullptr, 0, nullptr, nullptr, 0);
}

CUresult cudaLibraryGetKernel(CUkernel* kernel, CUlibrary library, const char* name) {
  return cuLibraryGetKernel(kernel, library, name);
}

CUresult cudaLibraryUnload(CUlibrary library) { return cuLibraryUnload(library); }

}  // extern "C"

// The driver's device, its one context, and its entry points by name.
#include <dlfcn.h>

#include <cstdio>

#include "executor/libraries/driver/driver.h"

using namespace warpcheck::executor;

namespace {

CUcontext the_context() { return reinterpret_cast<CUcontext>(&Device::instance()); }

cudaError_t give_context(CUcontext* context) {
  return context != nullptr ? answer_with(context, the_context()) : cudaSuccess;
}

cudaError_t give_name(char* name, int length, CUdevice device) {
  cudaDeviceProp properties{};
  const cudaError_t result = cudaGetDeviceProperties(&properties, device);
  if (result == cudaSuccess) std::snprintf(name, length, "%s", properties.name);
  return result;
}

// A name stands for its latest version. The one for per-thread default streams is another function, which we
// lack.
cudaError_t find_entry(const char* name, void** function, std::uint64_t flags, void* status) {
  return answer(function, [&](Device& device) {
    Dl_info own{};
    dladdr(reinterpret_cast<void*>(&the_context), &own);
    static void* const library = dlopen(own.dli_fname, RTLD_NOW | RTLD_NOLOAD);
    void* found = dlsym(library, (std::string(name) + "_v2").c_str());
    if (found == nullptr) found = dlsym(library, name);
    const bool per_thread =
        flags == CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM || (flags == 0 && PerThreadDefault::active);
    if (found == nullptr || (per_thread && !std::string_view(name).starts_with("cuTensorMap")))
      device.lack(std::string("the function ") + name +
                  (found != nullptr ? " for per-thread default streams" : ""));
    if (status != nullptr)
      *static_cast<CUdriverProcAddressQueryResult*>(status) = CU_GET_PROC_ADDRESS_SUCCESS;
    return found;
  });
}

cudaError_t find_entry_per_thread(const char* name, void** function, std::uint64_t flags, void* status) {
  const PerThreadDefault scope;
  return find_entry(name, function, flags, status);
}

}  // namespace

#undef cuCtxCreate
WARPCHECK_DRIVER(cuInit, (unsigned), cudaSuccess)
WARPCHECK_DRIVER(cuDriverGetVersion, (int* version), cudaDriverGetVersion(version))
WARPCHECK_DRIVER(cuGetErrorName, (CUresult error, const char** name),
                 answer_with(name, cudaGetErrorName(static_cast<cudaError_t>(error))))
WARPCHECK_DRIVER(cuGetErrorString, (CUresult error, const char** text),
                 answer_with(text, cudaGetErrorString(static_cast<cudaError_t>(error))))

WARPCHECK_DRIVER(cuDeviceGetCount, (int* count), cudaGetDeviceCount(count))
WARPCHECK_DRIVER(cuDeviceGet, (CUdevice * device, int ordinal),
                 ordinal == 0 ? cudaGetDevice(device) : cudaErrorInvalidDevice)
WARPCHECK_DRIVER(cuDeviceGetName, (char* name, int length, CUdevice device), give_name(name, length, device))
WARPCHECK_DRIVER(cuDeviceTotalMem, (std::size_t * bytes, CUdevice),
                 answer_with(bytes, hardware::card().memory_size))
WARPCHECK_DRIVER(cuDeviceGetAttribute, (int* value, CUdevice_attribute attribute, CUdevice device),
                 cudaDeviceGetAttribute(value, static_cast<cudaDeviceAttr>(attribute), device))

WARPCHECK_DRIVER(cuDevicePrimaryCtxRetain, (CUcontext * context, CUdevice), give_context(context))
WARPCHECK_DRIVER(cuDevicePrimaryCtxRelease, (CUdevice), cudaSuccess)
WARPCHECK_DRIVER(cuCtxCreate_v2, (CUcontext * context, unsigned, CUdevice), give_context(context))
WARPCHECK_DRIVER(cuCtxCreate_v4, (CUcontext * context, struct CUctxCreateParams_st*, unsigned, CUdevice),
                 give_context(context))
WARPCHECK_DRIVER(cuCtxDestroy, (CUcontext), cudaDeviceSynchronize())
WARPCHECK_DRIVER(cuCtxGetCurrent, (CUcontext * context), give_context(context))
WARPCHECK_DRIVER(cuCtxSetCurrent, (CUcontext), cudaSuccess)
WARPCHECK_DRIVER(cuCtxPushCurrent, (CUcontext), cudaSuccess)
WARPCHECK_DRIVER(cuCtxPopCurrent, (CUcontext * context), give_context(context))
WARPCHECK_DRIVER(cuCtxGetDevice, (CUdevice * device), cudaGetDevice(device))
WARPCHECK_DRIVER(cuCtxGetLimit, (std::size_t * value, CUlimit limit),
                 cudaDeviceGetLimit(value, static_cast<cudaLimit>(limit)))
WARPCHECK_DRIVER(cuCtxSetLimit, (CUlimit limit, std::size_t value),
                 cudaDeviceSetLimit(static_cast<cudaLimit>(limit), value))
WARPCHECK_DRIVER(cuCtxSynchronize, (), cudaDeviceSynchronize())

WARPCHECK_DRIVER(cuGetProcAddress,
                 (const char* name, void** function, int, cuuint64_t flags,
                  CUdriverProcAddressQueryResult* status),
                 find_entry(name, function, flags, status))

extern "C" {

cudaError_t cudaGetDriverEntryPoint(const char* name, void** function, unsigned long long flags,
                                    cudaDriverEntryPointQueryResult* status) {
  return find_entry(name, function, flags, status);
}

cudaError_t cudaGetDriverEntryPointByVersion(const char* name, void** function, unsigned,
                                             unsigned long long flags,
                                             cudaDriverEntryPointQueryResult* status) {
  return find_entry(name, function, flags, status);
}

cudaError_t cudaGetDriverEntryPoint_ptsz(const char* name, void** function, unsigned long long flags,
                                         void* status) {
  return find_entry_per_thread(name, function, flags, status);
}

cudaError_t cudaGetDriverEntryPointByVersion_ptsz(const char* name, void** function, unsigned,
                                                  unsigned long long flags, void* status) {
  return find_entry_per_thread(name, function, flags, status);
}

}  // extern "C"

// What the functions of CUDA's driver API share. Most are those of the runtime, whose handles and error codes
// they have.
#pragma once

#include <cuda.h>

#include "executor/api/device.h"

namespace warpcheck::executor {

// The result of `call`, which leaves the runtime's last error alone.
template <class Call>
CUresult as_driver(const Call& call) {
  const cudaError_t before = cudaPeekAtLastError();
  const cudaError_t result = call();
  Device::instance().last_error() = before;
  return static_cast<CUresult>(result);
}

template <class Body>
CUresult run_driver(const Body& body) {
  return as_driver([&] { return run_api(body); });
}

}  // namespace warpcheck::executor

// Defines a function of the driver as an expression with a result of the runtime's. Only the declarations of
// cuda.h give C linkage, and a toolkit's own does not declare every version of a name.
#define WARPCHECK_DRIVER(name, parameters, ...)                         \
  extern "C" CUresult name parameters {                                 \
    return warpcheck::executor::as_driver([&] { return __VA_ARGS__; }); \
  }

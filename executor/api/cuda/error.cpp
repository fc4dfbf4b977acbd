// The API's errors, and their names.
#include "executor/api/device.h"

using namespace warpcheck::executor;

namespace {

struct ErrorText {
  int code;
  const char* text;
};

// The build reads these from the toolkit's header.
constexpr ErrorText names[]{
#include "error_names.inc"
};

// Of those that this runtime returns. The others are described by their names.
constexpr ErrorText descriptions[]{{cudaSuccess, "no error"},
                                   {cudaErrorInvalidValue, "invalid argument"},
                                   {cudaErrorMemoryAllocation, "out of memory"},
                                   {cudaErrorInvalidDevice, "invalid device ordinal"},
                                   {cudaErrorInvalidDeviceFunction, "invalid device function"},
                                   {cudaErrorInvalidResourceHandle, "invalid resource handle"},
                                   {cudaErrorIllegalAddress, "a kernel used an illegal address"},
                                   {cudaErrorLaunchOutOfResources, "a block needs too many registers"},
                                   {cudaErrorMisalignedAddress, "misaligned address"},
                                   {cudaErrorIllegalInstruction, "a kernel ran an illegal instruction"},
                                   {cudaErrorAssert, "an assertion failed in a kernel"},
                                   {cudaErrorLaunchFailure, "a launch failed"},
                                   {cudaErrorLaunchTimeout, "a launch did not end"},
                                   {cudaErrorNotSupported, "operation not supported"}};

const char* look_up(std::span<const ErrorText> table, cudaError_t error, const char* otherwise) {
  for (const ErrorText& entry : table) {
    if (entry.code == error) return entry.text;
  }
  return otherwise;
}

}  // namespace

const char* cudaGetErrorName(cudaError_t error) { return look_up(names, error, "unrecognized error code"); }

const char* cudaGetErrorString(cudaError_t error) {
  return look_up(descriptions, error, cudaGetErrorName(error));
}

// A GPU would not yet have run a launch that is about to fail, so only a later call hears of that.
cudaError_t cudaPeekAtLastError() { return Device::instance().last_error(); }

cudaError_t cudaGetLastError() { return std::exchange(Device::instance().last_error(), cudaSuccess); }

// The worker for .cu files: builds one, and calls its C entry points on the executor.

#include <cuda_runtime_api.h>

#include <string>

#include "runner/build/compiler.h"
#include "runner/build/linker.h"
#include "runner/cuda/buffers.h"
#include "runner/cuda/entry_point.h"
#include "runner/worker/session.h"

namespace warpcheck::runner {
namespace {

// Catches nothing but LoadError, so that an exception from the user's code ends the process where it was
// thrown.
template <class Step>
auto or_fail(Session& session, const Step& step) {
  try {
    return step();
  } catch (const LoadError& error) {
    session.fail(error);
  }
}

void report_error(Session& session, const Call& call, const EntryPoint& entry_point, int code) {
  const std::string name = cudaGetErrorName(static_cast<cudaError_t>(code));
  const std::string returned = call.symbol + " returned ";
  // To run out of memory is no more wrong than to decline.
  if (code == cudaErrorInvalidValue || code == cudaErrorNotSupported || code == cudaErrorMemoryAllocation) {
    return session.refuse(returned + name, entry_point.definition());
  }
  const bool known = name.starts_with("cudaError");
  session.abandon(
      {.kind = executor::Kind::launch_error,
       .message = known ? returned + name +
                              " for a valid call (to decline one, return cudaErrorInvalidValue or "
                              "cudaErrorNotSupported)"
                        : returned + std::to_string(code) +
                              ", which is no cudaError_t: does it return cudaSuccess on every path?",
       .variant = known ? "returned " + name : "returned",
       .site = entry_point.definition()});
}

[[noreturn]] void serve(Session& session) {
  const Setup& setup = session.setup();
  const Library built = or_fail(session, [&] { return build_library(setup, {{setup.file, {}}}, {}); });
  const LoadedLibrary library = or_fail(session, [&] { return LoadedLibrary(built.path); });
  or_fail(session, [&] { session.ready(built.arch, exported_functions(built.path)); });

  Buffers buffers;
  while (true) {
    const Call& call = session.next();
    const EntryPoint entry_point = or_fail(session, [&] { return library.entry_point(call.symbol); });
    const Placement placement = buffers.place(call);
    session.enter_user_code();
    const int code = entry_point(call.arguments, placement);
    session.leave_user_code();
    if (code != cudaSuccess) {
      report_error(session, call, entry_point, code);
    } else {
      session.finish(buffers.collect(call), call.explain ? buffers.writer_of(*call.explain) : std::nullopt);
    }
  }
}

}  // namespace
}  // namespace warpcheck::runner

int main() { warpcheck::runner::serve(warpcheck::runner::Session::instance()); }

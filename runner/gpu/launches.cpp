#include "runner/gpu/launches.h"

#include <driver_types.h>
#include <fmt/core.h>

#include <algorithm>

#include "executor/api/embedding.h"

namespace warpcheck::runner::gpu {
namespace {

using executor::Kind;

// Walking the stack takes longer than a launch.
constexpr std::uint64_t most_traced = 256;

std::optional<Kind> kind_of(Error error) {
  switch (error) {
    case cudaErrorIllegalAddress:
    case cudaErrorInvalidAddressSpace:
      return Kind::out_of_bounds;
    case cudaErrorMisalignedAddress:
      return Kind::misaligned;
    case cudaErrorLaunchTimeout:
      return Kind::hang;
    case cudaErrorAssert:
    case cudaErrorHardwareStackError:
    case cudaErrorIllegalInstruction:
    case cudaErrorInvalidPc:
    case cudaErrorLaunchFailure:
      return Kind::crash;
    default:
      return std::nullopt;
  }
}

std::uint64_t volume(Extents extents) { return executor::Dim3{extents.x, extents.y, extents.z}.volume(); }

std::string describe(Extents extents) { return fmt::format("({},{},{})", extents.x, extents.y, extents.z); }

}  // namespace

void Launches::add(const Launch& launch, const std::vector<executor::SourceLine>& lines) {
  const std::lock_guard lock(mutex_);
  if (kind_of(launch.error)) return;  // An earlier kernel's fault.
  if (launch.error != cudaSuccess) {
    any_failed_ = true;
    const std::string name = device_.name_of(launch.error);
    return listener_.on_finding(
        {.kind = Kind::launch_error,
         .message =
             fmt::format("the launch failed with {}: grid {}, block {}, {} bytes of dynamic shared memory",
                         name, describe(launch.grid), describe(launch.block), launch.shared_bytes),
         .variant = name,
         .site = {.lines = lines, .host = executor::host_stack()}});
  }
  if (++statistics_.launches <= most_traced) site_ = {.lines = lines, .host = executor::host_stack()};
  statistics_.blocks_run = statistics_.blocks += volume(launch.grid);
  const Extents block = launch.block;
  for (const unsigned size : {block.x, block.y, block.z, static_cast<unsigned>(volume(block))}) {
    if (std::ranges::count(statistics_.block_sizes, size) == 0) statistics_.block_sizes.push_back(size);
  }
  on_callers_stream_ |= launch.stream == stream_;
  if (stream_ != nullptr && launch.stream != stream_) device_.record(Event::second, launch.stream);
}

std::optional<executor::Finding> Launches::explain(Error error) const {
  const std::optional<Kind> kind = kind_of(error);
  if (!kind) return std::nullopt;
  const std::string where = statistics_.launches > 1 ? ", in this launch or an earlier one" : "";
  return executor::Finding{
      .kind = *kind,
      .message = fmt::format("{} ({}){}", device_.text_of(error), device_.name_of(error), where),
      .variant = device_.name_of(error),
      .site = site_};
}

bool Launches::ran_early() const {
  return stream_ != nullptr && statistics_.launches > 0 && !on_callers_stream_ &&
         device_.microseconds_between_events() < 0;
}

}  // namespace warpcheck::runner::gpu

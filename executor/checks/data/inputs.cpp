#include "executor/checks/data/inputs.h"

#include <fmt/core.h>

#include "executor/machine/warp/warp.h"

namespace warpcheck::executor {
namespace {

std::uint64_t digest_of(const Allocation& allocation, ByteRange range) {
  std::string bytes(range.size, 0);
  std::vector<ByteState> states(range.size);
  allocation.storage->read(range.offset, std::as_writable_bytes(std::span(bytes)), states);
  return std::hash<std::string>{}(bytes);
}

}  // namespace

Finding InputCheck::describe(std::string_view what, const Allocation& input, ByteRange range, Site site) {
  return {.kind = Kind::input_modified,
          .message = fmt::format("{} changes element {} of the input {}", what,
                                 range.offset / input.label.element_size, executor::describe(input)),
          .variant = input.label.name,
          .site = std::move(site),
          .place = Place{input.label.name, static_cast<std::int64_t>(range.offset), range.size}};
}

void InputCheck::on_access(const Access& access) {
  if (access.allocation->role != Role::input) return;
  Launch& launch = access.warp.launch;
  const Instruction& instruction = access.instruction;
  settle(launch);
  if (launch.has_reported(Kind::input_modified, instruction)) return;
  for (const int lane : LanesOf{access.lanes}) {
    const ByteRange range{access.offset(lane), access.size};
    if (access.operation == Operation::update) {
      suspects_.push_back({&instruction, access.allocation, range, digest_of(*access.allocation, range),
                           access.warp.site(instruction, lane)});
    } else if (!access.keeps_value(lane) && launch.first_report(Kind::input_modified, instruction)) {
      launch.report(describe("this write", *access.allocation, range, access.warp.site(instruction, lane)));
    }
  }
}

void InputCheck::settle(Launch& launch) {
  for (const Suspect& suspect : suspects_) {
    if (digest_of(*suspect.input, suspect.range) != suspect.before &&
        launch.first_report(Kind::input_modified, *suspect.instruction)) {
      launch.report(describe("this atomic update", *suspect.input, suspect.range, suspect.site));
    }
  }
  suspects_.clear();
}

}  // namespace warpcheck::executor

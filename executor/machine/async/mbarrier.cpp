#include "executor/machine/async/mbarrier.h"

#include <fmt/core.h>

#include "executor/machine/async/ranges.h"
#include "executor/machine/grid/cluster.h"
#include "executor/machine/grid/launch.h"

namespace warpcheck::executor {
namespace {

std::string arrivals(std::uint32_t count) {
  return fmt::format("{} arrival{}", count, count == 1 ? "" : "s");
}

std::string name_of(const Block& owner, std::uint32_t offset) {
  const SharedVariable& variable = owner.shared_variable_at(offset);
  if (variable.size == Mbarrier::size) return "the mbarrier " + variable.name;
  return fmt::format("the mbarrier at byte {} of {}", offset - variable.offset, variable.name);
}

}  // namespace

Site Origin::site() const { return warp->site(*instruction, lane, 0); }

Mbarrier& Mbarrier::at(Warp& warp, const Instruction& instruction, int lane, Address address) {
  const SharedPlace place = locate_shared(warp, instruction, lane, address,
                                          {.size = size, .alignment = size, .subject = "mbarrier"});
  return in(*place.owner, place.offset, warp, instruction, lane);
}

Mbarrier& Mbarrier::in(Block& owner, std::uint32_t offset, Warp& warp, const Instruction& instruction,
                       int lane) {
  Mbarrier& object = owner.cluster->mbarrier(owner, offset);
  if (!object.valid_ || std::memcmp(&owner.shared_bytes[offset], &signature, size) != 0) {
    const char* why =
        object.valid_ ? "has been overwritten since mbarrier.init"
        : &owner == &warp.block
            ? "is not initialised: mbarrier.init and then a barrier must come first"
            : "of another block is not initialised: mbarrier.init and then barrier.cluster must come first";
    warp.launch.stop(Failure::trap, {.kind = Kind::uninitialised,
                                     .message = fmt::format("{} {}", object.name(), why),
                                     .variant = "mbarrier",
                                     .site = warp.site(instruction, lane)});
  }
  warp.launch.notify({.kind = Sync::Kind::object_use,
                      .block = owner,
                      .instruction = instruction,
                      .warp = &warp,
                      .lanes = lane_bit[lane],
                      .barrier = &object});
  return object;
}

void Mbarrier::init(const Origin& origin, std::uint32_t count) {
  if (count == 0 || count > most) {
    owner.launch.stop(Failure::trap,
                      {.kind = Kind::barrier,
                       .message = fmt::format("{} is to expect {}, but the count must be from 1 to {}",
                                              name(), arrivals(count), most),
                       .variant = "mbarrier count",
                       .site = origin.site()});
  }
  valid_ = true;
  first_phase_ = completed_;
  expected_ = pending_ = count;
  bytes_expected_ = bytes_come_ = arrived_ = 0;
  last_change_.reset();
  owner.launch.notify({.kind = Sync::Kind::object_init,
                       .block = owner,
                       .instruction = *origin.instruction,
                       .warp = origin.warp,
                       .lanes = lane_bit[origin.lane],
                       .barrier = this});
}

// An H200 ends the launch too.
void Mbarrier::arrive(const Origin& origin, std::uint32_t count, bool drops) {
  if (count > pending_) {
    Finding finding{.kind = Kind::barrier,
                    .message = fmt::format("{} too many for {}", arrivals(count - pending_), progress()),
                    .variant = "mbarrier arrivals",
                    .site = origin.site()};
    if (last_change_) finding.related = last_change_->site();
    owner.launch.stop(Failure::trap, finding);
  }
  if (drops) expected_ -= count;
  pending_ -= count;
  arrived_ += count;
  changed(origin);
}

void Mbarrier::expect_bytes(const Origin& origin, std::uint32_t count) {
  bytes_expected_ += count;
  changed(origin);
}

void Mbarrier::complete_bytes(const Origin& origin, std::uint32_t count) {
  bytes_come_ += count;
  changed(origin);
}

void Mbarrier::changed(const Origin& origin) {
  owner.cluster->note_progress();
  last_change_ = origin;
  if (pending_ != 0 || bytes_expected_ != bytes_come_) return;
  pending_ = expected_;
  bytes_expected_ = bytes_come_ = arrived_ = 0;
  last_change_.reset();
  owner.launch.notify({.kind = Sync::Kind::phase,
                       .block = owner,
                       .instruction = *origin.instruction,
                       .barrier = this,
                       .count = ++completed_});
}

std::string Mbarrier::name() const { return name_of(owner, offset); }

std::string Mbarrier::progress() const {
  const std::string start =
      fmt::format("phase {} of {}, which expects {}", phase(), name(), arrivals(arrived_ + pending_));
  if (bytes_expected_ == 0 && bytes_come_ == 0) return fmt::format("{} and has had {}", start, arrived_);
  return fmt::format("{} and {} bytes, and has had {} and {} bytes", start, bytes_expected_,
                     arrivals(arrived_), bytes_come_);
}

}  // namespace warpcheck::executor

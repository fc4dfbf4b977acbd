#include "executor/checks/stream_order.h"

#include <fmt/core.h>

#include <algorithm>

namespace warpcheck::executor {
namespace {

// For each allocation. Past this the oldest are dropped.
constexpr std::size_t most_touches = 256;

std::string_view describe_stream(StreamId stream) {
  return stream == null_stream           ? "the null stream"
         : Timeline::is_blocking(stream) ? "a blocking stream"
                                         : "a non-blocking stream";
}

}  // namespace

void StreamOrder::touch(const Work& work, const Allocation& allocation, ByteRange range, bool writes) {
  if (range.size != 0)
    add(allocation, {work, timeline_.current(), range.offset, range.offset + range.size, writes});
}

void StreamOrder::on_access(const Access& access) {
  const Hull hull{access.allocation->serial, access.operation != Operation::read, access.begin(),
                  access.end()};
  for (Hull& known : hulls_) {
    if (known.serial != hull.serial || known.writes != hull.writes) continue;
    known.low = std::min(known.low, hull.low);
    known.high = std::max(known.high, hull.high);
    return;
  }
  if (hulls_.size() < most_touches) hulls_.push_back(hull);
}

void StreamOrder::on_launch_end(Launch& launch) {
  const Work work{"the launch of " + launch.program.name, launch_trace};
  for (const Hull& hull : hulls_) {
    if (const Allocation* allocation = machine_.memory.with_serial(hull.serial)) {
      add(*allocation, {work, timeline_.current(), hull.low, hull.high, hull.writes, true});
    }
  }
  hulls_.clear();
}

void StreamOrder::add(const Allocation& allocation, Touch touch) {
  const auto hits = [](const Touch& solid, const Touch& other) {
    const auto holds = [&](std::uint64_t byte) { return solid.low <= byte && byte < solid.high; };
    return !solid.by_launch && (holds(other.low) || holds(other.high - 1));
  };
  std::vector<Touch>& all = touches_[allocation.serial];
  const auto clash = std::ranges::find_if(all, [&](const Touch& earlier) {
    return (earlier.writes || touch.writes) && (hits(earlier, touch) || hits(touch, earlier)) &&
           !timeline_.precedes_current(earlier.epoch);
  });
  if (clash != all.end()) report(allocation, *clash, touch);
  std::erase_if(all, [&](const Touch& earlier) {
    return timeline_.known_to_host(earlier.epoch) ||
           (earlier.epoch.stream == touch.epoch.stream && earlier.low == touch.low &&
            earlier.high == touch.high && earlier.writes == touch.writes &&
            earlier.by_launch == touch.by_launch);
  });
  if (all.size() == most_touches) all.erase(all.begin());
  all.push_back(std::move(touch));
}

void StreamOrder::report(const Allocation& allocation, const Touch& earlier, const Touch& later) const {
  const bool blame_later = later.work.users || !earlier.work.users;
  const Touch& own = blame_later ? later : earlier;
  const Touch& other = blame_later ? earlier : later;
  const auto verb = [](const Touch& touch) { return touch.writes ? "writes" : "reads"; };
  const bool alike = describe_stream(own.epoch.stream) == describe_stream(other.epoch.stream);
  Finding finding{
      .kind = Kind::stream,
      .message = fmt::format("{} {} {} on {}, and nothing orders that {} {} {} it on {}", own.work.who,
                             verb(own), allocation.label.name, describe_stream(own.epoch.stream),
                             blame_later ? "after" : "before", other.work.who, verb(other),
                             alike ? "another" : describe_stream(other.epoch.stream)),
      .variant = "unordered",
      .site = own.work.trace.site(),
      .place = Place{allocation.label.name, static_cast<std::int64_t>(own.low), own.high - own.low}};
  if (other.work.users) finding.related = other.work.trace.site();
  machine_.listener->on_finding(finding);
}

}  // namespace warpcheck::executor

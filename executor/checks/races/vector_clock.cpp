#include "executor/checks/races/vector_clock.h"

#include <algorithm>
#include <array>
#include <utility>

namespace warpcheck::executor {
namespace {

VectorClock::Prefix longer(VectorClock::Prefix a, VectorClock::Prefix b) {
  return {std::max(a.observed, b.observed), std::max(a.acquired, b.acquired)};
}

// The end of the items whose index is below `count`.
template <class Item>
auto end_before(const std::vector<Item>& items, std::uint32_t count) {
  return std::ranges::lower_bound(items, count, {}, &Item::index);
}

}  // namespace

void join_snapshot(Snapshot& snapshot, const Snapshot& other) {
  if (!other || other == snapshot) return;
  if (!snapshot) {
    snapshot = other;
    return;
  }
  auto both = std::make_shared<VectorClock>(*snapshot);
  both->join(*other);
  snapshot = std::move(both);
}

void VectorClock::advance_block(std::uint32_t time) {
  all_before_ = std::max(all_before_, time);
  std::erase_if(warps_,
                [&](const WarpTimes& times) { return std::ranges::max(times.before) <= all_before_; });
}

PerLane<std::uint32_t>& VectorClock::times_of(std::uint32_t warp) {
  const auto found = std::ranges::find(warps_, warp, &WarpTimes::warp);
  return found != warps_.end() ? found->before : warps_.emplace_back(WarpTimes{warp, {}}).before;
}

void VectorClock::advance_lanes(std::uint32_t warp, Mask lanes, std::uint32_t time) {
  PerLane<std::uint32_t>& before = times_of(warp);
  for (int lane = 0; lane < warp_size; ++lane)
    before[lane] = (lanes & lane_bit[lane]) != 0 ? time : before[lane];
}

void VectorClock::advance_reads(Reader reader, std::uint32_t warp, std::uint32_t time) {
  if (warp >= reads_before_.size()) reads_before_.resize(warp + 1);
  std::uint32_t& before = reads_before_[warp][static_cast<int>(reader)];
  before = std::max(before, time);
}

void VectorClock::observe(const ReleaseLog& log, bool acquires) {
  Prefix& prefix = prefixes_[&log];
  prefix.observed = log.size();
  if (acquires) prefix.acquired = log.size();
}

void VectorClock::acquire(Scope scope) {
  for (auto& [log, prefix] : prefixes_) {
    if (log->scope <= scope) prefix.acquired = prefix.observed;
  }
}

void VectorClock::join(const VectorClock& other) {
  all_before_ = std::max(all_before_, other.all_before_);
  for (const WarpTimes& theirs : other.warps_) {
    PerLane<std::uint32_t>& before = times_of(theirs.warp);
    for (int lane = 0; lane < warp_size; ++lane) before[lane] = std::max(before[lane], theirs.before[lane]);
  }
  for (const auto& [log, prefix] : other.prefixes_) prefixes_[log] = longer(prefixes_[log], prefix);
  for (std::size_t warp = other.reads_before_.size(); warp-- > 0;) {
    for (const Reader reader : {Reader::product, Reader::copy})
      advance_reads(reader, warp, other.reads_before_[warp][static_cast<int>(reader)]);
  }
  join_snapshot(proxy_fenced_, other.proxy_fenced_);
}

void VectorClock::summarise(const std::function<ReleaseLog&(Scope)>& new_log) {
  constexpr std::size_t few = 8;
  if (prefixes_.size() <= few) return;
  // What is only observed stays apart by its scope, for a later fence to acquire.
  ReleaseLog* acquired = nullptr;
  std::array<ReleaseLog*, scope_count> observed{};
  for (const auto& [log, prefix] : std::exchange(prefixes_, {})) {
    const auto pass_on = [&, &seen = *log](ReleaseLog*& summary, std::uint32_t count, bool acquires) {
      if (summary == nullptr) {
        summary = &new_log(seen.scope);
        summary->size_ = 1;
        observe(*summary, acquires);
      }
      summary->links_[&seen] = {{0, {count, count}}};
    };
    if (prefix.acquired > 0) pass_on(acquired, prefix.acquired, true);
    if (prefix.observed > prefix.acquired)
      pass_on(observed[static_cast<int>(log->scope)], prefix.observed, false);
  }
}

bool VectorClock::covers_own(const Stamp& stamp) const {
  if (stamp.time < all_before_) return true;
  const auto found = std::ranges::find(warps_, std::uint32_t{stamp.thread} / warp_size, &WarpTimes::warp);
  return found != warps_.end() && stamp.time < found->before[stamp.thread % warp_size];
}

template <Reader reader>
bool VectorClock::covers_own_read(const Stamp& read) const {
  const std::uint32_t warp = read.thread / warp_size;
  return warp < reads_before_.size() && read.time < reads_before_[warp][static_cast<int>(reader)];
}

bool VectorClock::covers_own_fenced(const Stamp& stamp) const {
  return proxy_fenced_ && proxy_fenced_->covers_own(stamp);
}

bool VectorClock::reaches(const Stamp& stamp, std::uint32_t Prefix::*count, Coverage coverage) const {
  for (const auto& [log, prefix] : prefixes_) {
    if (log->covers(stamp, prefix.*count, coverage)) return true;
  }
  std::unordered_map<const ReleaseLog*, std::uint32_t> searched;
  std::vector<const ReleaseLog*> pending;
  for (const auto& [log, prefix] : prefixes_) searched[pending.emplace_back(log)] = prefix.*count;
  for (std::size_t next = 0; next < pending.size(); ++next) {
    const std::uint32_t seen = searched[pending[next]];
    for (const auto& [log, links] : pending[next]->links_) {
      const auto end = end_before(links, seen);
      const std::uint32_t passed_on = end == links.begin() ? 0 : std::prev(end)->prefix.*count;
      if (passed_on <= searched[log]) continue;
      if (log->covers(stamp, passed_on, coverage)) return true;
      searched[pending.emplace_back(log)] = passed_on;
    }
  }
  return false;
}

Order VectorClock::through_releases(const Stamp& stamp) const {
  if (prefixes_.empty()) return Order::none;
  return reaches(stamp, &Prefix::acquired)   ? Order::ordered
         : reaches(stamp, &Prefix::observed) ? Order::unacquired
                                             : Order::none;
}

bool VectorClock::covers_read(Reader reader, const Stamp& read, bool own_block) const {
  const Coverage covers = reader == Reader::product ? &VectorClock::covers_own_read<Reader::product>
                                                    : &VectorClock::covers_own_read<Reader::copy>;
  return (own_block && (this->*covers)(read)) || reaches(read, &Prefix::acquired, covers);
}

bool VectorClock::through_proxy_fence(const Stamp& stamp, bool own_block) const {
  return (own_block && covers_own_fenced(stamp)) ||
         (proxy_fenced_ && proxy_fenced_->reaches(stamp, &Prefix::observed)) ||
         reaches(stamp, &Prefix::observed, &VectorClock::covers_own_fenced);
}

void ReleaseLog::append(std::uint32_t block, const Snapshot& released) {
  std::vector<Entry>& entries = by_block_[block];
  if (!entries.empty() && entries.back().released == released) return;
  entries.push_back({size_, released});
  for (const auto& [log, prefix] : released->prefixes()) {
    if (log == this) continue;
    std::vector<Link>& links = links_[log];
    const VectorClock::Prefix known = links.empty() ? VectorClock::Prefix{} : links.back().prefix;
    if (prefix.observed > known.observed || prefix.acquired > known.acquired)
      links.push_back({size_, longer(known, prefix)});
  }
  ++size_;
}

bool ReleaseLog::covers(const Stamp& stamp, std::uint32_t count, VectorClock::Coverage coverage) const {
  const auto found = by_block_.find(stamp.block);
  if (found == by_block_.end()) return false;
  return std::any_of(std::make_reverse_iterator(end_before(found->second, count)), found->second.rend(),
                     [&](const Entry& entry) { return (*entry.released.*coverage)(stamp); });
}

}  // namespace warpcheck::executor

#include "executor/api/host_branches.h"

#include <array>
#include <atomic>
#include <map>
#include <mutex>
#include <utility>

#include "executor/checks/coverage/branch_list.h"
#include "executor/memory/host_frame.h"

namespace warpcheck::executor {
namespace {

using Edge = std::pair<const void*, const void*>;

struct Known {
  BranchId id = 0;
  HostFrame target;
};

std::atomic<bool> collecting = false;
std::mutex mutex;
std::vector<Edge> taken;  // In this call, some of them more than once.
std::vector<std::pair<SourceLine, std::uint64_t>> taken_by_script;
std::map<Edge, Known> known;
// Hashes of edges that are in `taken`, so that a long loop takes no lock.
std::array<std::atomic<std::uint64_t>, 1 << 13> recent;
std::atomic<std::uint64_t> calls = 0;
thread_local const void* last_block = nullptr;

HostFrame frame_of(const void* address) { return frame_returned_to(address).value_or(HostFrame{}); }

}  // namespace

void collect_host_branches(bool on) {
  const std::lock_guard lock(mutex);
  taken.clear();
  taken_by_script.clear();
  ++calls;
  last_block = nullptr;
  collecting = on;
}

void stop_host_branches() { collecting = false; }

void host_block_entered(const void* address) {
  if (!collecting.load(std::memory_order_relaxed)) return;
  const Edge edge{std::exchange(last_block, address), address};
  const std::uint64_t hash = (reinterpret_cast<std::uintptr_t>(edge.first) * 0x9E3779B97F4A7C15 +
                              reinterpret_cast<std::uintptr_t>(address)) *
                             0xBF58476D1CE4E5B9;
  const std::uint64_t mark = hash + calls.load(std::memory_order_relaxed);
  // Two slots, since edges of one loop may collide.
  std::atomic<std::uint64_t>& first = recent[hash >> 51];
  std::atomic<std::uint64_t>& second = recent[hash >> 38 & (recent.size() - 1)];
  if (first.load(std::memory_order_relaxed) == mark || second.load(std::memory_order_relaxed) == mark) return;
  first = second = mark;
  const std::lock_guard lock(mutex);
  taken.push_back(edge);
}

void script_branch_taken(const SourceLine& line, std::uint64_t number) {
  const std::lock_guard lock(mutex);
  taken_by_script.emplace_back(line, number);
}

void add_host_branches(BranchList& list) {
  collecting = false;
  const std::lock_guard lock(mutex);
  for (const Edge& edge : taken) {
    const auto [entry, is_new] = known.try_emplace(edge);
    Known& branch = entry->second;
    if (is_new) {
      branch.target = frame_of(edge.second);
      branch.id = branch_id(mix(frame_of(edge.first).offset, branch.target.offset));
    }
    list.add(branch.id, [&] {
      return Coverage::Branch{.what = "a branch of the host's code", .site = {.host = {branch.target}}};
    });
  }
  for (const auto& each : taken_by_script) {
    list.add(branch_id(mix(std::hash<std::string>{}(each.first.file), each.second)), [&] {
      return Coverage::Branch{.what = "a branch of the Python", .site = {.lines = {each.first}}};
    });
  }
}

}  // namespace warpcheck::executor

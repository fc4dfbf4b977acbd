// Tells the races of a Triton program from the accesses that its compiler leaves unordered, and rightly.
//
// Triton spreads a tensor over a block's threads. Where there are more threads than elements, several hold
// each element: all of them load it, and one stores it. And as a program has one flow of control, no warp
// diverges.
#pragma once

#include <cstdint>
#include <map>
#include <string_view>
#include <tuple>

namespace warpcheck::executor {

struct Conflict;
struct Program;
class LaunchHistory;

class TritonRaces {
 public:
  // Both accesses are of the current launch.
  bool is_harmless(const Conflict& conflict, const LaunchHistory& history);

 private:
  // By the load's location, and the warp.
  std::map<std::tuple<const Program*, std::uint32_t, std::uint32_t>, bool> dead_loads_;
};

std::string_view advice_for_triton(const Conflict& conflict);

}  // namespace warpcheck::executor

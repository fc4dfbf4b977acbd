// The ways from statement to statement, in a function whose only jumps are `bra` and `ret`.
#pragma once

#include <functional>

#include "executor/dry_run/statements.h"

namespace warpcheck::executor::dry_run {

using Places = std::vector<std::uint32_t>;

class Flow {
 public:
  using Gate = std::function<bool(std::uint32_t)>;

  explicit Flow(const Function& function);
  // As if the jumps that are keys of `only_ways` always went to their values.
  Flow(Flow other, const std::map<std::uint32_t, std::uint32_t>& only_ways);

  // Where a `ret` leads: one past the last statement.
  [[nodiscard]] std::uint32_t end() const { return next_.size() - 1; }
  // Of a guarded jump, the way of lanes that take it comes first.
  [[nodiscard]] const Places& next(std::uint32_t at) const { return next_[at]; }
  [[nodiscard]] const Places& previous(std::uint32_t at) const { return previous_[at]; }
  // The nearest place that every way from `at` to the end passes. The end, if there is no such way.
  [[nodiscard]] std::uint32_t meeting(std::uint32_t at) const { return meetings_[at]; }

  // The places reached from `starts`, in the order of a search that enters those which enter(place) allows.
  Places reach(Places starts, const Gate& enter) const { return search(next_, std::move(starts), enter); }
  Places reach_back(Places starts, const Gate& enter) const {
    return search(previous_, std::move(starts), enter);
  }

 private:
  static Places search(const std::vector<Places>& ways, Places starts, const Gate& enter);
  void find_meetings();

  std::vector<Places> next_;
  std::vector<Places> previous_;
  Places meetings_;
};

}  // namespace warpcheck::executor::dry_run

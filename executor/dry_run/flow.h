// The ways from statement to statement, in a function whose only jumps are `bra` and `ret`.
#pragma once

#include <functional>

#include "executor/dry_run/statements.h"

namespace warpcheck::executor::dry_run {

using Places = std::vector<std::uint32_t>;

class Flow {
 public:
  explicit Flow(const Function& function);

  // Where a `ret` leads: one past the last statement.
  [[nodiscard]] std::uint32_t end() const { return next_.size() - 1; }
  // Of a guarded jump, the way of lanes that take it comes first.
  [[nodiscard]] const Places& next(std::uint32_t at) const { return next_[at]; }
  // The nearest place that every way from `at` to the end passes. The end, if there is no such way.
  [[nodiscard]] std::uint32_t meeting(std::uint32_t at) const { return meetings_[at]; }

  // The places reached from `starts`, in the order of a search that enters those which enter(place) allows.
  Places reach(Places starts, const std::function<bool(std::uint32_t)>& enter) const;

 private:
  void find_meetings();

  std::vector<Places> next_;
  Places meetings_;
};

}  // namespace warpcheck::executor::dry_run

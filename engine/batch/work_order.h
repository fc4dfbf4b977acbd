// Deals a batch's jobs to its threads, so that each thread keeps to one problem for as long as it can.
#pragma once

#include <deque>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

namespace warpcheck::engine {

// Any thread may ask.
class WorkOrder {
 public:
  struct Turn {
    std::size_t job = 0;
    std::size_t group = 0;  // The same for the jobs of one problem.
    bool has_more = false;  // Jobs of its group are left.
  };

  // The problem of each job, or an empty name for a job that has none to share.
  explicit WorkOrder(const std::vector<std::string>& problems);

  // The next of the last turn's group; else the first of a group that nobody has begun; else of the group
  // that has most left. Nothing at the end.
  std::optional<Turn> after(const std::optional<Turn>& last);
  // Nothing more is dealt.
  void cancel();

 private:
  std::mutex mutex_;  // Guards what follows.
  std::vector<std::deque<std::size_t>> groups_;
  std::size_t begun_ = 0;
  std::vector<std::size_t> open_;  // The groups that are begun, and may have jobs left.
  bool cancelled_ = false;
};

}  // namespace warpcheck::engine

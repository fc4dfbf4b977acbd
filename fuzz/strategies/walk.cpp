// The strategy that tries every size in turn, from 1 up. It finds a fault at sizes to which no comparison
// points, as when a size indexes a table.
#include <algorithm>
#include <mutex>

#include "fuzz/strategies/strategy.h"
#include "properties/cases/sizes.h"

namespace warpcheck::fuzz {
namespace {

// For each variant there is a lane along each axis, with the other sizes tiny. The lanes share the cost
// evenly.
class Walk final : public Strategy {
 public:
  explicit Walk(const SearchSpace& search) {
    for (const properties::CaseSpace& space : search.spaces) {
      const std::size_t axes = space.op->draw_sizes ? 1 : space.axes.size();
      for (std::size_t axis = 0; axis < axes; ++axis) lanes_.push_back({space, axis});
    }
  }

  bool step(Job& job) override {
    if (lanes_.empty()) return false;
    std::unique_lock lock(mutex_);
    Lane& lane = *std::ranges::min_element(lanes_, {}, &Lane::spent);
    const properties::Aim aim{.kind = properties::Aim::Kind::exactly, .axis = lane.axis, .size = ++lane.size};
    lock.unlock();
    properties::Choices simplest({});
    const std::optional<TapedCase> taped = job.tapes().decode_at(
        Tapes::random(job.random(), variant_number(*lane.space.op, lane.space.precision)), Domain::shapes,
        properties::draw_sizes(lane.space, aim, simplest));
    const double before = job.spent();
    if (taped) job.run(*taped);
    lock.lock();
    lane.spent += taped ? job.spent() - before : idle_cost;
    return taped.has_value();
  }

 private:
  struct Lane {
    properties::CaseSpace space;
    std::size_t axis = 0;  // Into CaseSpace::axes.
    properties::Index size = 0;
    double spent = 0;
  };

  std::mutex mutex_;  // Guards each lane's size and cost.
  std::vector<Lane> lanes_;
};

}  // namespace

std::unique_ptr<Strategy> make_walk(const SearchSpace& search) { return std::make_unique<Walk>(search); }

}  // namespace warpcheck::fuzz

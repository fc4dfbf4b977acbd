#include "properties/plan/evidence.h"

#include <algorithm>

namespace warpcheck::properties {
namespace {

constexpr std::size_t most_paths = 16;
constexpr std::size_t sizes_of_a_path = 4;

}  // namespace

void Evidence::learn(const Case& c, const Judgement& judgement, Origin origin) {
  const bool sound = !judgement.faulted() && !judgement.limitation && judgement.status != Status::refused;
  // To refuse two things at once says nothing of either alone.
  passed_.try_emplace(c.domain, true).first->second &=
      origin == Origin::pairwise ? !judgement.faulted() : sound;
  const executor::CallStatistics& statistics = judgement.statistics;
  (statistics.sampled ? run_sampled_ : run_whole_)
      .insert(statistics.kernels.begin(), statistics.kernels.end());
  if (sound && origin == Origin::domain) learn_nominal(c, judgement);
  if (sound && !statistics.block_sizes.empty()) learn_grid(c, statistics);
  if (!sound || statistics.sampled || statistics.kernels.empty()) return;
  if (!paths_.contains(statistics.kernels) && paths_.size() == most_paths) return;
  Path& path = paths_[statistics.kernels];
  if (c.domain == Domain::values) ++path.awkward_cases;
  if (c.domain != Domain::shapes) return;
  ++path.plain_cases;
  path.by_cost.emplace(judgement.cost, c.sizes);
  if (path.by_cost.size() > sizes_of_a_path) path.by_cost.erase(std::prev(path.by_cost.end()));
}

void Evidence::learn_nominal(const Case& c, const Judgement& judgement) {
  if (c.domain == Domain::nominal && nominal_kernels_.empty()) {
    nominal_kernels_ = judgement.statistics.kernels;
    samples_give_values_ = judgement.compared;
  }
  const bool cheapest = !finishing_witness_ || judgement.cost < finishing_witness_->cost;
  if (cheapest && c.finish_short_launches && judgement.compared &&
      judgement.statistics.kernels == nominal_kernels_)
    finishing_witness_ = {c.sizes, judgement.cost};
}

void Evidence::learn_grid(const Case& c, const executor::CallStatistics& statistics) {
  if (statistics.blocks < widest_.blocks) return;
  const double elements = largest_array(*c.op, c.sizes);
  const double threads = static_cast<double>(statistics.blocks) * std::ranges::max(statistics.block_sizes);
  if (statistics.blocks > widest_.blocks) widest_ = {statistics.blocks};
  if (elements > widest_.most_elements) widest_.grid = {threads, c.sizes};
  widest_.least_elements = std::min(widest_.least_elements, elements);
  widest_.most_elements = std::max(widest_.most_elements, elements);
}

std::optional<Evidence::CappedGrid> Evidence::capped_grid() const {
  return widest_.most_elements > 1.5 * widest_.least_elements ? std::optional(widest_.grid) : std::nullopt;
}

bool Evidence::has_large_only_kernel() const {
  return passed_.contains(Domain::shapes) && !std::ranges::includes(run_whole_, run_sampled_);
}

}  // namespace warpcheck::properties

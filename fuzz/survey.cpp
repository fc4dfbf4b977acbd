#include "fuzz/survey.h"

#include <algorithm>
#include <cmath>

namespace warpcheck::fuzz {
namespace {

constexpr std::size_t most_paths = 1 << 20;
constexpr std::size_t most_sights = 10'000;
constexpr double far_weight = 64;
// The precisions mostly share their conditions, so one of them should be through soon.
constexpr double other_precision_weight = 4;

}  // namespace

Survey::Survey(const std::vector<properties::Scope>& scopes)
    : main_precision_(scopes.front().precision), walk_(scopes) {}

std::optional<SizeWalk::Step> Survey::next_step() {
  const std::scoped_lock lock(mutex_);
  return walk_.next();
}

double Survey::observe(const SizeWalk::Step& step, const Glance& glance) {
  const double cost = glance.cost * (step.near ? 1 : far_weight);
  const std::scoped_lock lock(mutex_);
  walk_.charge(step.lane, cost * (step.precision == main_precision_ ? 1 : other_precision_weight));
  if (glance.features.empty()) return cost;

  ++glances_;
  std::uint64_t path = 0;
  for (const Feature feature : glance.features) path += runner::hash_at(0, feature);
  for (const Feature feature : glance.features) ++counts_[feature];
  if (paths_.size() == most_paths || !paths_.insert(path).second) return cost;

  // Two conditions that are each met now and then are a surprise together.
  double surprise = 0;
  for (const Feature feature : glance.features) {
    const std::uint64_t count = counts_[feature];
    surprise += count == 1 ? 1e6 : std::log(static_cast<double>(glances_) / static_cast<double>(count));
  }
  sights_.emplace(surprise, step);
  if (sights_.size() > most_sights) sights_.erase(sights_.begin());
  return cost;
}

std::optional<SizeWalk::Step> Survey::next_sight() {
  const std::scoped_lock lock(mutex_);
  if (sights_.empty()) return std::nullopt;
  return std::move(sights_.extract(std::prev(sights_.end())).mapped());
}

std::uint64_t Survey::glances() const {
  const std::scoped_lock lock(mutex_);
  return glances_;
}

}  // namespace warpcheck::fuzz

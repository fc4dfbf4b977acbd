#include "fuzz/strategies/solver.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <deque>
#include <mutex>
#include <utility>

#include "fuzz/strategies/strategy.h"
#include "properties/cases/sizes.h"

namespace warpcheck::fuzz {
namespace {

using properties::Index;

constexpr std::size_t most_offers = 100'000;
constexpr std::size_t most_targets = 16;  // Of a site.
constexpr std::size_t most_contexts = 256;
constexpr double most_pair_effort = properties::large_effort / 5;
constexpr double call_effort = 5e3;
// Beyond this an operand is an address or a hash, and no arithmetic on it leads to a size.
constexpr Index largest_derived = Index{1} << 39;

// What `size` would have to be for `have` to become `want`, were `have` the size plus or minus something, a
// multiple or a fraction of it, near its square, or it with some bits flipped.
std::vector<Index> guesses(Index size, Index have, Index want) {
  const Index gap = want - have;
  std::vector<Index> sizes{size + gap, size - gap, size + gap + 1, size + gap - 1, size ^ have ^ want};
  if (have >= 0 && want >= 0) {
    // A remainder can also be reached from the other side.
    const auto modulus =
        static_cast<Index>(std::bit_ceil(static_cast<std::uint64_t>(std::max(have, want) + 1)));
    sizes.push_back(size + gap + (gap > 0 ? -modulus : modulus));
  }
  if (have > 0 && want > 0) {
    const double ratio = static_cast<double>(want) / static_cast<double>(have);
    for (const double factor : {ratio, std::sqrt(ratio)}) {
      const double scaled = std::min(static_cast<double>(size) * factor, 0x1p62);
      sizes.insert(sizes.end(),
                   {static_cast<Index>(std::floor(scaled)), static_cast<Index>(std::ceil(scaled))});
    }
  }
  return sizes;
}

std::uint64_t hash_of_case(const Lead& lead) {
  std::uint64_t hash = lead.variant;
  for (const Index size : lead.sizes) hash = runner::hash_at(runner::hash_at(hash, 0), size);
  return runner::hash_at(hash, static_cast<std::uint64_t>(lead.domain));
}

// The largest divisor up to the square root.
Index middle_divisor(Index value) {
  auto divisor = static_cast<Index>(std::sqrt(static_cast<double>(value)));
  while (value % divisor != 0) --divisor;
  return divisor;
}

// Were `have` a multiple of the product of two sizes.
std::optional<Lead> factored(Lead lead, std::size_t other, Index have, Index want) {
  const __int128 product = __int128{lead.sizes[lead.axis]} * lead.sizes[other];
  if (product <= 0 || have <= 0 || want <= 0 || have % product != 0 || want % (have / product) != 0)
    return std::nullopt;
  const auto wanted = static_cast<Index>(want / (have / product));
  if (wanted > Index{1} << 27) return std::nullopt;
  lead.sizes[other] = middle_divisor(wanted);
  lead.sizes[lead.axis] = wanted / lead.sizes[other];
  return lead;
}

// Runs the solver's leads.
class SolverStrategy final : public Strategy {
 public:
  explicit SolverStrategy(const SearchSpace& search) : space_(search.spaces.front()) {}

  void observe(const Job& /*job*/, const TapedCase& taped, const Execution& execution,
               const Novelty& novelty) override {
    const std::scoped_lock lock(mutex_);
    solver_.observe(taped.c, space_, execution.comparisons, novelty.edge);
  }

  bool step(Job& job) override {
    std::unique_lock lock(mutex_);
    const bool retry = !retries_.empty();
    const std::optional<Lead> lead = retry ? retries_.front() : solver_.next();
    if (retry) retries_.pop_front();
    lock.unlock();
    if (!lead) return false;
    const std::optional<TapedCase> taped = case_for(*lead, job);
    if (!taped || !job.run(*taped).edge || retry || taped->c.extent != executor::Extent::automatic)
      return true;
    // The first values on a new path may not show that it is wrong.
    lock.lock();
    retries_.insert(retries_.end(), 2, {taped->c.domain, lead->variant, taped->c.sizes, lead->axis});
    return true;
  }

 private:
  std::optional<TapedCase> case_for(const Lead& lead, Job& job) const {
    const Tape tape = Tapes::random(job.random(), lead.variant);
    std::optional<TapedCase> taped = job.tapes().decode_at(tape, lead.domain, lead.sizes);
    // Where sizes depend on each other, others may go with the one that matters.
    for (int attempt = 0; !taped && space_.op->draw_sizes && attempt < 8; ++attempt) {
      const std::optional<TapedCase> other = job.tapes().decode(Tapes::random(job.random()), Scale::small);
      if (!other) continue;
      Sizes sizes = other->c.sizes;
      sizes[lead.axis] = lead.sizes[lead.axis];
      taped = job.tapes().decode_at(tape, lead.domain, sizes);
    }
    return taped;
  }

  const properties::CaseSpace space_;  // Every variant has the same axes.
  std::mutex mutex_;                   // Guards what follows.
  Solver solver_;
  std::deque<Lead> retries_;
};

}  // namespace

std::unique_ptr<Strategy> make_solver(const SearchSpace& search) {
  return std::make_unique<SolverStrategy>(search);
}

void Solver::observe(const Case& c, const properties::CaseSpace& space,
                     std::span<const Comparison> comparisons, bool is_new) {
  // A size has just met a constant. If the code wants that of two sizes at once, now is the time for the
  // other.
  const std::optional<std::size_t> breakthrough = axis_at_a_constant(c, comparisons);
  const std::uint64_t context = context_of(comparisons);
  for (const Comparison& comparison : comparisons) {
    if (comparison.a == comparison.b) continue;
    Site& site = sites_[comparison.site];
    const std::uint64_t distance = comparison.distance();
    std::uint64_t& closest = site.closest.try_emplace(context, UINT64_MAX).first->second;
    const bool closer = distance < closest;
    closest = std::min(closest, distance);
    const bool found = finds_a_constant(c, comparison);
    if (std::has_single_bit(++site.unequal) || closer || found || is_new || breakthrough)
      solve(c, space, comparison, breakthrough);
  }
}

// For the first time.
std::optional<std::size_t> Solver::axis_at_a_constant(const Case& c,
                                                      std::span<const Comparison> comparisons) {
  std::optional<std::size_t> axis;
  for (const auto& [id, a, b] : comparisons) {
    if (a != b) continue;
    for (Target& target : sites_[id].targets) {
      if (!target.constant || target.value != a || c.sizes[target.axis] != a || target.met) continue;
      target.met = true;
      // Of two, the larger is less likely to be there by chance.
      if (!axis || a > c.sizes[*axis]) axis = target.axis;
    }
  }
  return axis;
}

// Small sizes equal all sorts of operands by chance, so a constant must be seen beside two sizes.
bool Solver::finds_a_constant(const Case& c, const Comparison& comparison) {
  std::vector<Target>& targets = sites_[comparison.site].targets;
  bool any = false;
  for (std::size_t axis = 0; axis < c.sizes.size(); ++axis) {
    const Index size = c.sizes[axis];
    if (size != comparison.a && size != comparison.b) continue;
    const Index value = size == comparison.a ? comparison.b : comparison.a;
    const auto known = std::ranges::find_if(
        targets, [&](const Target& each) { return each.axis == axis && each.value == value; });
    if (known != targets.end()) {
      if (known->first_size != size && !std::exchange(known->constant, true)) any = true;
      continue;
    }
    const auto oldest_unproven = std::ranges::find(targets, false, &Target::constant);
    if (targets.size() == most_targets && oldest_unproven != targets.end()) targets.erase(oldest_unproven);
    if (targets.size() < most_targets) targets.push_back({axis, value, size});
  }
  return any;
}

// Stands for the unusual equalities that hold. Each comparison is solved anew in each context, so that one
// condition is added to another.
std::uint64_t Solver::context_of(std::span<const Comparison> comparisons) {
  std::uint64_t context = 0;
  for (const auto& [id, a, b] : comparisons) {
    if (a != b) continue;
    Site& site = sites_[id];
    if (site.equal++ < site.unequal) context ^= runner::hash_at(0, id);
  }
  if (contexts_.size() < most_contexts) contexts_.insert(context);
  return contexts_.contains(context) ? context : 0;
}

void Solver::solve(const Case& c, const properties::CaseSpace& space, const Comparison& comparison,
                   std::optional<std::size_t> breakthrough) {
  // Values can hide a wrong result and seldom choose a path, whereas a layout or a second call often does.
  const bool keeps_domain = c.domain == Domain::layout || c.domain == Domain::streams;
  const Domain domain = keeps_domain ? c.domain : Domain::shapes;
  for (const std::size_t axis : space.axes) {
    const Lead start{domain, variant_number(*c.op, c.precision), c.sizes, axis};
    const auto offer = [&](Queue& queue, Index size) {
      if (size < 1 || size == c.sizes[axis]) return;
      Lead lead = start;
      lead.sizes[axis] = size;
      if (size < largest_derived) lead.sizes = properties::fitted(*c.op, lead.sizes);
      if (!c.op->draw_sizes && properties::effort(*c.op, lead.sizes) > properties::medium_effort / 4) {
        Lead slim = lead;
        for (const std::size_t other : space.axes) {
          if (other != axis) slim.sizes[other] = properties::least_sizes(*c.op)[other];
        }
        queue.offer(comparison.site, slim, *c.op);
      }
      const bool too_slow = &queue == &pairs_ && properties::effort(*c.op, lead.sizes) > most_pair_effort;
      (too_slow ? likely_ : queue).offer(comparison.site, lead, *c.op);
    };
    for (const auto& [have, want] :
         {std::pair(comparison.a, comparison.b), std::pair(comparison.b, comparison.a)}) {
      if (have == c.sizes[axis]) {
        const Site& site = sites_[comparison.site];
        const auto target = std::ranges::find_if(site.targets, [&, value = want](const Target& each) {
          return each.constant && each.axis == axis && each.value == value;
        });
        const bool constant = target != site.targets.end();
        // A site that only the breakthrough has opened has had no time to show its constant.
        const bool pair = breakthrough && breakthrough != axis && (constant || site.unequal == 1);
        offer(pair ? pairs_ : constant && !target->met ? likely_ : guesses_, want);
      }
      if (std::min(have, want) < -largest_derived || std::max(have, want) > largest_derived) continue;
      for (const Index size : guesses(c.sizes[axis], have, want)) offer(guesses_, size);
      for (const std::size_t other : space.axes) {
        if (other == axis) continue;
        if (const auto lead = factored(start, other, have, want))
          guesses_.offer(comparison.site, *lead, *c.op);
      }
    }
  }
}

void Solver::Queue::offer(std::uint32_t site, const Lead& lead, const properties::Contract& op) {
  if (offered.size() > 2 * most_offers) offered.clear();
  if (!offered.insert(runner::hash_at(hash_of_case(lead), lead.axis)).second) return;
  // A larger case is sampled, and costs no more.
  const double effort = call_effort + std::min(properties::effort(op, lead.sizes), properties::large_effort);
  // A costly lead waits, but does not hold up the cheap ones of its site.
  double& before = promised[site];
  waiting.emplace(before + effort, std::pair(lead, effort));
  if (waiting.size() > most_offers) waiting.erase(std::prev(waiting.end()));
  before += std::min(effort, properties::small_effort);
}

std::optional<Lead> Solver::next() {
  while (!pairs_.waiting.empty() || !likely_.waiting.empty() || !guesses_.waiting.empty()) {
    const bool likely =
        guesses_.waiting.empty() || (!likely_.waiting.empty() && likely_.spent <= guesses_.spent);
    Queue& queue = !pairs_.waiting.empty() ? pairs_ : likely ? likely_ : guesses_;
    auto [lead, effort] = std::move(queue.waiting.extract(queue.waiting.begin()).mapped());
    if (given_.size() > 4 * most_offers) given_.clear();
    if (!given_.insert(hash_of_case(lead)).second) continue;
    queue.spent += effort;
    return lead;
  }
  return std::nullopt;
}

}  // namespace warpcheck::fuzz

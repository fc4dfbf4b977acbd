#include "properties/plan/witnesses.h"

#include <algorithm>
#include <bit>

#include "properties/cases/generate.h"
#include "properties/cases/large_values.h"
#include "properties/cases/sizes.h"
#include "properties/judge/calls.h"

namespace warpcheck::properties {
namespace {

using executor::BranchId;
using executor::Extent;

constexpr int most_witnesses = 8;
// Along a shorter axis an honest kernel may have nothing to do.
constexpr Index least_size = 4;
// In the unit of Judgement::cost. A case in full is the last resort, and may take many seconds.
constexpr double most_probing = 2e8;
constexpr double most_cost_unsampled = 3e7;
constexpr double most_cost_in_full = 3e9;
constexpr double most_elements_in_full = 0x1p30;
constexpr double budget_between = 5e8;
constexpr double most_rungs = 16;
constexpr double most_cases_on_a_rung = 16;

Branches common(const Branches& a, const Branches& b) {
  Branches both;
  std::ranges::set_intersection(a, b, std::back_inserter(both));
  return both;
}

Branches without(const Branches& a, const Branches& b) {
  Branches rest;
  std::ranges::set_difference(a, b, std::back_inserter(rest));
  return rest;
}

Branches joined(const Branches& a, const Branches& b) {
  Branches all;
  std::ranges::set_union(a, b, std::back_inserter(all));
  return all;
}

bool compares_each(const Judgement& judgement) { return judgement.compared && judgement.compared_each; }

bool has_shortfall(const Branches& branches) { return std::ranges::any_of(branches, executor::is_shortfall); }

}  // namespace

void Witnesses::search_between(const Scheduler::Run& run) {
  const CaseSpace& space = scheduler_.space();
  const std::optional<Scheduler::Nominal>& nominal = scheduler_.nominal();
  if (!scheduler_.passed(Domain::shapes) || !scheduler_.passed(Domain::nominal) || space.axes.empty() ||
      space.op->draw_sizes || !space.op->reference->gives_values() || is_opaque(nominal.value().judgement))
    return;
  const double share = std::min(scheduler_.share(), 1.0);
  const double budget = share * budget_between;
  const double most = spent() + budget;
  Branches tried = nominal_outline();
  Choices tape = scheduler_.choices(Domain::nominal, 3);
  for (const Sizes& round : ladder_of_sizes(space, static_cast<std::size_t>(share * most_rungs))) {
    if (spent() > most) return;
    const Branches taken = scheduler_.branches().unvouched(without(taken_at(round, Probe::outline), tried));
    if (taken.empty()) continue;
    // The round sizes and the next ones, and then others while they are cheap.
    const double enough = std::min(spent() + budget / 4, most);
    for (int k = 0; k < 2 || (k < share * most_cases_on_a_rung && spent() < enough); ++k) {
      const double fraction = k < 2 ? 0 : static_cast<double>(tape.seed()) * 0x1p-32;
      const std::optional<Status> status =
          compare_between(k == 0 ? round : ragged_above(*space.op, round, fraction), run, most);
      if (!status) return;
      if (status == Status::completed) tried = joined(tried, taken);
    }
  }
}

std::optional<Status> Witnesses::compare_between(const Sizes& sizes, const Scheduler::Run& run, double most) {
  std::optional<Case> c = compared_at_.insert(sizes).second ? witness_at(sizes) : std::nullopt;
  if (!c || c->sizes != sizes) return Status::refused;
  while (true) {
    // A refusal here says nothing of the sizes of `shapes`.
    const std::optional<Judgement> judgement = scheduler_.attend(*c, run, Evidence::Origin::pairwise);
    if (!judgement || judgement->faulted()) return std::nullopt;
    spent_on_cases_ += judgement->cost;
    spent_on_compiles_ += static_cast<double>(judgement->jit.cost);
    if (judgement->status != Status::completed || compares_each(*judgement) ||
        !turn_to_full(*c, *judgement, most - spent()))
      return judgement->status;
  }
}

void Witnesses::search(const Scheduler::Run& run, bool with_shapes) {
  const std::optional<Scheduler::Nominal>& nominal = scheduler_.nominal();
  if (!nominal || nominal->judgement.faulted() || nominal->judgement.limitation ||
      !nominal->c.op->reference->gives_values())
    return;
  opaque_and_open_ = nominal->judgement.status == Status::no_room;
  const Branches taken = nominal->judgement.statistics.coverage.branches;
  if (nominal->judgement.statistics.launches == 0 ||
      (vouches(nominal->judgement) && !nominal->judgement.statistics.sampled))
    return;
  run_ = &run;
  with_shapes_ = with_shapes;
  const Sizes nominal_size = nominal->c.sizes;
  if (is_opaque(nominal->judgement)) return compare_nominal_itself();
  const Branches outlined = nominal_outline();
  describe_open(taken, outlined);

  // Whether the kernels do anything is best seen in a small case, which other branches may rule out.
  if (const Branches idle = scheduler_.branches().taken_idly(common(open(), outlined)); !idle.empty())
    compare_at(smallest_with(idle, Probe::outline), Probe::outline);
  for (int round = 0; round < most_witnesses && spent_on_cases_ < most_cost_in_full; ++round) {
    if (round > 0 && !unvouched()) return;
    // Branches that only values decide are slow to follow, and a nominal case that vouches has none left.
    Probe kind = Probe::outline;
    std::optional<Sizes> sizes = next_sizes(common(open(), outlined), kind);
    if (Branches others = without(open(), outlined); !sizes) sizes = next_sizes(others, kind = Probe::sample);
    if (!sizes) return;
    if (compare_at(*sizes, kind)) continue;
    // Code may be right at the nominal size alone. Its sample says little if it did not finish the launches
    // that the witness did.
    if (unvouched() || finishes_launches_at(*sizes)) compare_at(nominal_size, kind);
    return;
  }
}

void Witnesses::compare_nominal_itself() {
  std::optional<Case> c = witness_at(scheduler_.nominal().value().c.sizes);
  opaque_and_open_ = true;
  if (!c) return;
  c->extent = Extent::sampled;
  do {
    const std::optional<Judgement> judgement = attend(*c);
    opaque_and_open_ = judgement && !judgement->faulted() && !vouches(*judgement);
  } while (opaque_and_open_ && turn_to_full(*c, {}, most_cost_in_full));
}

bool Witnesses::turn_to_full(Case& c, const Judgement& sampled, double most_cost) const {
  if (c.extent != Extent::sampled) return false;
  c.extent = Extent::full;
  c.trace_all_writes = c.finish_short_launches = false;
  const executor::CallStatistics& sample = sampled.statistics;
  double cost = scheduler_.cost_of(c.sizes);
  // A grid of a fixed size makes small cases dear for their work, so a sample's own blocks say more.
  if (sample.blocks_run > 0) {
    const double share = static_cast<double>(sample.blocks_run) / static_cast<double>(sample.blocks);
    cost = std::min(cost, std::max(static_cast<double>(sample.cost) / share, effort(*c.op, c.sizes)));
  }
  return cost <= most_cost && volume(*c.op, c.sizes).inputs <= most_elements_in_full && can_compare(c);
}

std::optional<Sizes> Witnesses::next_sizes(const Branches& wanted, Probe kind) {
  if (wanted.empty()) return std::nullopt;
  Sizes for_all = smallest_with(wanted, kind);
  if (!compared_at_.contains(for_all) && (is_small(for_all) || !unvouched())) return for_all;
  // Together they may need a size that is too large to run whole, where each alone has a smaller one. The
  // largest of those tends to serve the others too.
  std::vector<Sizes> candidates;
  for (const BranchId id : wanted) candidates.push_back(smallest_with({id}, kind));
  std::erase_if(candidates, [&](const Sizes& sizes) { return compared_at_.contains(sizes); });
  if (candidates.empty()) return std::nullopt;
  return std::ranges::max(candidates, {},
                          [&](const Sizes& sizes) { return effort(*scheduler_.space().op, sizes); });
}

bool Witnesses::is_small(const Sizes& sizes) const {
  return effort(*scheduler_.space().op, sizes) <= large_effort &&
         scheduler_.cost_of(sizes) <= most_cost_unsampled;
}

// One launch may prepare the operands of the next. Samples of both meet in few elements, or in none.
bool Witnesses::finishes_launches_at(const Sizes& sizes) const {
  return !is_small(sizes) && scheduler_.nominal().value().judgement.statistics.launches > 1;
}

std::optional<executor::Limitation> Witnesses::unvouched() const {
  if (opaque_and_open_ && !vouches(scheduler_.nominal().value().judgement)) {
    return executor::Limitation{
        "a way to compare values at the nominal size, and a GPU does not show whether smaller cases run the "
        "same code; try --backend cpu"};
  }
  Branches left = open();
  if (left.empty()) return std::nullopt;
  // A sample vouches for what it ran, and cannot for what nothing writes.
  if (const Judgement& nominal = scheduler_.nominal().value().judgement; vouches(nominal))
    std::erase_if(left, [&](BranchId id) {
      return !executor::is_shortfall(id) || !nominal.statistics.writes_untraced;
    });
  if (left.empty()) return std::nullopt;
  // The caller's branch leads to the kernel's, so it says more.
  const executor::Coverage::Branch& named = wanted_.at(std::ranges::min(left, {}, [&](BranchId id) {
    const executor::Site& site = wanted_.at(id).site;
    return std::tuple(!site.kernel.empty(), !site.host.empty(),
                      site.lines.empty() ? INT32_MAX : site.lines.front().line);
  }));
  return executor::Limitation{"a way to vouch for the nominal call, which has " + named.what +
                                  "; no case with compared values has it",
                              named.site};
}

executor::Coverage Witnesses::probe(const Sizes& sizes, Probe kind, const Branches& to_describe) {
  runner::throw_if_interrupted();
  Case c = scheduler_.nominal().value().c;
  c.sizes = sizes;
  c.extent = Extent::sampled;
  scheduler_.jit().prepare(c);
  if (find_defect(c)) return {};
  runner::Call call = make_call(c, subject_.interface(), false);
  call.options.coverage_probe = kind == Probe::outline;
  call.options.branch_coverage = true;
  call.options.branches_to_describe = to_describe;
  // Code that runs only in a process's first call must do so in every probe.
  subject_.reset();
  runner::Outcome outcome;
  subject_.tentatively([&] { outcome = subject_.run(call); });
  spent_on_probes_ += static_cast<double>(outcome.statistics.cost);
  spent_on_compiles_ += static_cast<double>(outcome.jit.cost);
  return std::move(outcome.statistics.coverage);
}

const Branches& Witnesses::taken_at(const Sizes& sizes, Probe kind) {
  const auto [entry, is_new] = probed_.try_emplace({sizes, kind});
  if (is_new) entry->second = probe(sizes, kind).branches;
  return entry->second;
}

// Host code in the headers of a library is none of the user's.
void Witnesses::describe_open(const Branches& taken, const Branches& outlined) {
  const Scheduler::Nominal& nominal = scheduler_.nominal().value();
  const auto describe = [&](Probe kind, const Branches& branches) {
    if (branches.empty()) return;
    for (executor::Coverage::Branch& branch : probe(nominal.c.sizes, kind, branches).described) {
      if (!branch.site.lines.empty() || !branch.site.kernel.empty())
        wanted_.try_emplace(branch.id, std::move(branch));
    }
  };
  describe(Probe::outline, scheduler_.branches().unvouched(outlined));
  if (vouches(nominal.judgement)) return;
  describe(Probe::sample, without(scheduler_.branches().unvouched(taken), outlined));
}

Branches Witnesses::open() const {
  Branches ids;
  for (const auto& [id, branch] : wanted_) ids.push_back(id);
  return scheduler_.branches().unvouched(std::move(ids));
}

const Branches& Witnesses::nominal_outline() {
  return taken_at(scheduler_.nominal().value().c.sizes, Probe::outline);
}

Sizes Witnesses::small_and_alike(const std::vector<Sizes>& at_hand) {
  const auto found = std::ranges::find_if(
      at_hand, [&](const Sizes& sizes) { return taken_at(sizes, Probe::outline) == nominal_outline(); });
  return found != at_hand.end() ? *found : smallest_with(nominal_outline(), Probe::outline, true);
}

// Halving keeps the powers of two that a size has for as long as can be, and so the fast paths.
Sizes Witnesses::smallest_with(const Branches& wanted, Probe kind, bool and_no_others) {
  const CaseSpace& space = scheduler_.space();
  Sizes sizes = scheduler_.nominal().value().c.sizes;
  const auto takes_all = [&](const Sizes& smaller) {
    const Branches& taken = taken_at(smaller, kind);
    return and_no_others ? taken == wanted : std::ranges::includes(taken, wanted);
  };
  for (const std::size_t axis : space.axes) {
    const auto halved = [&](int times) {
      Sizes smaller = sizes;
      smaller[axis] = ((sizes[axis] - 1) >> times) + 1;
      return repaired(*space.op, fitted(*space.op, smaller), axis);
    };
    int enough = 0;
    int too_many = static_cast<int>(std::bit_width(static_cast<std::uint64_t>(sizes[axis] / least_size)));
    while (enough + 1 < too_many && spent_on_probes_ < most_probing &&
           effort(*space.op, halved(enough)) > small_effort) {
      const int times = enough == 0 ? 1 : (enough + too_many) / 2;
      (takes_all(halved(times)) ? enough : too_many) = times;
    }
    sizes = halved(enough);
  }
  // The threshold lies above half of each size. It is often a power of two that must be passed, so a little
  // over half may do.
  for (const std::size_t axis : space.axes) {
    if (is_small(sizes) || sizes[axis] < 256) continue;
    for (const Index thirty_seconds : {17, 20, 24}) {
      Sizes smaller = sizes;
      smaller[axis] = sizes[axis] / 32 * thirty_seconds;
      smaller = fitted(*space.op, smaller);
      if (takes_all(smaller)) sizes = smaller;
      if (sizes == smaller || spent_on_probes_ >= most_probing) break;
    }
  }
  return sizes;
}

bool Witnesses::compare_at(const Sizes& sizes, Probe kind) {
  std::optional<Case> c = compared_at_.insert(sizes).second ? witness_at(sizes) : std::nullopt;
  if (!c) return true;
  const Branches taken = taken_at(sizes, kind);
  const auto settles = [&](const Judgement& judgement) {
    return compares_each(judgement) && !(judgement.statistics.writes_untraced && has_shortfall(open()));
  };
  std::optional<Judgement> judgement = attend(*c);
  if (judgement && !judgement->faulted() && !settles(*judgement) && unvouched() &&
      turn_to_full(*c, *judgement, most_cost_in_full))
    judgement = attend(*c);
  if (judgement) spent_on_cases_ += judgement->cost;
  if (!judgement || judgement->faulted() || judgement->status == Status::refused) return false;
  if (!settles(*judgement)) return true;
  if (judgement->idle_kernels && !kernels_ever_work(*c)) return false;
  scheduler_.branches().vouch_for(taken);
  scheduler_.branches().vouch_for(judgement->statistics.coverage.branches);
  return true;
}

std::optional<Case> Witnesses::witness_at(const Sizes& sizes) const {
  const Case& nominal = scheduler_.nominal().value().c;
  CaseSpace space = scheduler_.space();
  space.given_sizes = sizes;
  Choices tape = scheduler_.choices(Domain::nominal, 2);
  std::optional<Case> c = generate(Domain::shapes, space, {}, tape);
  if (!c) c = nominal;
  c->other_schedule.reset();
  c->initial_parameters = nominal.initial_parameters;
  scheduler_.jit().prepare(*c);
  c->configuration = nominal.configuration;
  if (c->sizes == nominal.sizes) c->domain = Domain::nominal;
  const bool small = is_small(c->sizes);
  c->extent = small ? Extent::automatic : Extent::sampled;
  c->trace_all_writes = !small && (scheduler_.nominal().value().judgement.compared || has_shortfall(open()));
  c->finish_short_launches = finishes_launches_at(c->sizes);
  suit_values_to_bound(*c);
  return find_defect(*c) ? std::nullopt : c;
}

std::optional<Judgement> Witnesses::attend(const Case& c) {
  if (c.domain != Domain::nominal && !with_shapes_) return judge_aside(c);
  std::optional<Judgement> judgement = scheduler_.attend(c, *run_);
  // There is then no pass to vouch for.
  if (judgement && judgement->faulted() && c.domain == Domain::nominal) wanted_.clear();
  return judgement;
}

Judgement Witnesses::judge_aside(const Case& c) {
  subject_.reset();
  Judgement judgement;
  subject_.tentatively([&] { judgement = judge(subject_, c, {}); });
  return judgement;
}

// A ReLU adds nothing on positive values, nor a clamp on small ones. If no values give the kernels work, that
// is a fault.
bool Witnesses::kernels_ever_work(Case c) {
  using runner::Rule;
  c.domain = Domain::values;
  c.initial_parameters = false;
  bool sampled = false;
  for (const auto& [rule, least, most] :
       {std::tuple{Rule::edges, 0.0, 0.0}, {Rule::magnitudes, -25.0, 25.0}, {Rule::uniform, -8.0, 8.0}}) {
    fill_by_rule(c, rule, least, most);
    if (find_defect(c)) continue;
    const Judgement judgement = judge_aside(c);
    if (judgement.status == Status::completed && !judgement.idle_kernels) return true;
    sampled |= judgement.statistics.sampled;
  }
  c.domain = Domain::nominal;
  c.needs_kernels_work = true;
  // The few values of a sample may agree by chance.
  if (!sampled && !find_defect(c)) attend(c);
  return false;
}

}  // namespace warpcheck::properties

#include "fuzz/tapes.h"

#include <algorithm>
#include <array>

#include "properties/cases/generate.h"
#include "properties/cases/sizes.h"

namespace warpcheck::fuzz {
namespace {

using properties::Aim;
using properties::CaseSpace;
using properties::Choices;
using properties::Index;

constexpr std::size_t random_length = 96;
constexpr std::size_t early_cases = 512;

// Starts as the enumeration does, so that a domain stands for itself.
constexpr std::array domain_table{Domain::nominal, Domain::shapes,  Domain::values, Domain::empty,
                                  Domain::layout,  Domain::streams, Domain::huge,   Domain::shapes,
                                  Domain::values,  Domain::layout,  Domain::shapes, Domain::values,
                                  Domain::huge,    Domain::shapes,  Domain::values, Domain::layout};

// In the unit of CallStatistics::cost.
constexpr double most_small_cost = 5e4;
constexpr double most_medium_cost = 1.5e6;
constexpr double most_cost_in_full = 1e8;
constexpr double sampled_cost = 1e7;

// Outside `huge`, no index of an honest 32-bit kernel may come near 2^31.
constexpr double most_ordinary_elements = 0x1p27;
constexpr Index most_ordinary_size = Index{1} << 24;
constexpr Index most_ordinary_first_size = Index{1} << 15;  // Where the others depend on it.
constexpr Index most_parameter_size = 1 << 14;
constexpr double most_huge_elements = 0x1.4p32;

std::uint64_t entry(const Tape& tape, std::size_t place) { return place < tape.size() ? tape[place] : 0; }

Aim draw_aim(const CaseSpace& space, Scale most, Choices& choices) {
  using Kind = Aim::Kind;
  constexpr std::array efforts{properties::small_effort / 20, properties::small_effort / 4,
                               properties::small_effort, properties::medium_effort, properties::large_effort};
  return {.kind = choices.pick({Kind::any, Kind::any, Kind::any, Kind::any, Kind::round, Kind::block_edge,
                                Kind::longest, Kind::broadest}),
          .effort = efforts.at(choices.below(3 + static_cast<std::size_t>(most))),
          .axis = choices.below(std::max<std::size_t>(space.axes.size(), 1))};
}

std::optional<Sizes> draw(Domain domain, const CaseSpace& space, Scale most, std::uint64_t seed) {
  Choices choices(Tapes::random(seed));
  switch (domain) {
    case Domain::nominal:
      return properties::nominal_sizes(*space.op);
    case Domain::empty:
      return properties::draw_empty_sizes(space, choices);
    case Domain::huge:
      return properties::draw_huge_sizes(space, choices);
    default:
      return properties::draw_sizes(space, draw_aim(space, most, choices), choices);
  }
}

}  // namespace

std::vector<CaseSpace> spaces_of(const properties::Target& target, runner::Interface interface) {
  std::vector<CaseSpace> spaces;
  for (const auto& [op, precision] : properties::variants_of(target)) {
    spaces.emplace_back(*op, interface, precision);
    if (op->needs_backward) spaces.emplace_back(*op->backward(), interface, precision);
  }
  return spaces;
}

std::uint64_t variant_number(const properties::Contract& op, Precision precision) {
  std::uint64_t number = 0;
  for (const reference::Choice& choice : op.choices) number = number * choice.options.size() + choice.chosen;
  return 4 * number + (op.forward != nullptr ? 2 : 0) + static_cast<std::uint64_t>(precision);
}

Tapes::Tapes(const properties::Target& target, runner::Interface interface, std::vector<Domain> domains)
    : op_(*target.op), domains_(std::move(domains)), spaces_(spaces_of(target, interface)), costs_(op_) {
  std::erase_if(domains_, [&](Domain domain) { return !properties::applies(domain, op_); });
}

std::optional<TapedCase> Tapes::decode(const Tape& tape, Scale most) {
  const CaseSpace& space = space_of(tape);
  Sizes written(op_.sizes.size());
  std::uint64_t seed = 0;
  for (std::size_t k = 0; k < written.size(); ++k) {
    written[k] = static_cast<Index>(entry(tape, first_size_entry + k));
    seed = runner::hash_at(seed, written[k]);
  }
  for (const Scale limit : {most, Scale::large}) {
    for (std::size_t turn = 0; turn < domain_table.size(); ++turn) {
      const Domain domain = domain_table.at((entry(tape, domain_entry) + turn) % domain_table.size());
      if (!chosen(domain)) continue;
      const bool as_written = suits(domain, space, written) && scale(domain, written) <= limit;
      const std::optional<Sizes> sizes =
          as_written ? written : draw(domain, space, limit, runner::hash_at(seed, turn));
      if (!sizes || scale(domain, *sizes) > limit) continue;
      if (std::optional<TapedCase> taped = generate(tape, domain, *sizes)) return taped;
    }
  }
  return std::nullopt;
}

std::optional<TapedCase> Tapes::decode_at(const Tape& tape, Domain wanted, const Sizes& sizes) {
  const CaseSpace& space = space_of(tape);
  if (chosen(wanted) && suits(wanted, space, sizes)) return generate(tape, wanted, sizes);
  for (const Domain domain : domains_) {
    if (suits(domain, space, sizes)) return generate(tape, domain, sizes);
  }
  return std::nullopt;
}

Tape Tapes::encode(const Case& c, Tape hint) {
  hint.resize(std::max(hint.size(), first_size_entry + c.sizes.size()));
  hint[domain_entry] = static_cast<std::uint64_t>(c.domain);
  hint[variant_entry] = variant_number(*c.op, c.precision);
  hint[law_entry] = c.law ? 1 + (properties::find_law(*c.op, c.law->name) - c.op->laws.data()) : 0;
  std::copy(c.sizes.begin(), c.sizes.end(), hint.begin() + first_size_entry);
  return hint;
}

Tape Tapes::random(std::uint64_t seed, std::optional<std::uint64_t> variant) {
  Tape tape(random_length);
  for (std::size_t k = 0; k < tape.size(); ++k) tape[k] = runner::hash_at(runner::hash_at(seed, 0), k);
  if (variant) tape[variant_entry] = *variant;
  return tape;
}

Tape Tapes::plain(std::uint64_t seed) {
  Tape tape = random(seed);
  tape[domain_entry] = static_cast<std::uint64_t>(Domain::shapes);
  return tape;
}

double Tapes::expected_cost(const Case& c) const {
  if (c.extent == executor::Extent::sampled) return op_.draw_sizes ? most_medium_cost : sampled_cost;
  return c.domain == Domain::empty ? 0 : cost(c.sizes);
}

void Tapes::observe(const Case& c, const properties::Judgement& judgement) {
  jit_.learn(c, judgement);
  const executor::CallStatistics& statistics = judgement.statistics;
  // Later small cases would take as long to learn from as to run.
  const auto spent = static_cast<double>(statistics.cost);
  if (!statistics.sampled && statistics.launches > 0 &&
      (++observed_ <= early_cases || spent > most_small_cost)) {
    costs_.observe(c.sizes, spent);
    last_cost_.reset();
  }
  for (CaseSpace& space : spaces_) {
    for (const std::uint32_t size : statistics.block_sizes) {
      if (size > 1 && std::ranges::count(space.block_sizes, size) == 0) space.block_sizes.push_back(size);
    }
  }
}

bool Tapes::chosen(Domain domain) const { return std::ranges::count(domains_, domain) != 0; }

double Tapes::cost(const Sizes& sizes) const {
  if (!last_cost_ || last_cost_->first != sizes)
    last_cost_.emplace(sizes, std::max(properties::effort(op_, sizes), costs_.estimate(sizes)));
  return last_cost_->second;
}

Scale Tapes::scale(Domain domain, const Sizes& sizes) const {
  if (domain == Domain::nominal) return Scale::large;
  // Whatever its sizes, a sampled call may need a new worker.
  if (domain == Domain::huge) return op_.draw_sizes ? Scale::medium : Scale::large;
  if (domain == Domain::empty || properties::effort(op_, sizes) <= properties::small_effort / 20)
    return Scale::small;
  const double expected = cost(sizes);
  return expected <= most_small_cost    ? Scale::small
         : expected <= most_medium_cost ? Scale::medium
                                        : Scale::large;
}

// `empty`, `huge`, or `shapes` for ordinary sizes.
std::optional<Domain> Tapes::home(const CaseSpace& space, const Sizes& sizes) {
  const properties::Contract& op = *space.op;
  std::size_t unusual = 0;
  Sizes filled = sizes;
  for (std::size_t k = 0; k < sizes.size(); ++k) {
    const bool varies = std::ranges::count(space.axes, k) != 0;
    if (sizes[k] < 0 || sizes[k] > Index{1} << 62 || (!varies && sizes[k] != 1)) return std::nullopt;
    // A model's own sizes are never empty or huge.
    if (op.sizes[k].of_parameters &&
        (sizes[k] == 0 || sizes[k] > std::max(most_parameter_size, op.sizes[k].nominal)))
      return std::nullopt;
    unusual += varies && sizes[k] != op.sizes[k].nominal ? 1 : 0;
    filled[k] = std::max<Index>(sizes[k], 1);
  }
  // The cheap tests come first: a problem is asked about sizes in another process.
  if (!op.draw_sizes && op.reference->work(filled) > 0x1p52) return std::nullopt;
  if (properties::fitted(op, sizes) != sizes) return std::nullopt;
  if (properties::find_defect(properties::plain_case(op, space.precision, sizes))) return std::nullopt;

  const auto given = [](bool holds, Domain domain) { return holds ? std::optional(domain) : std::nullopt; };
  const bool light = properties::effort(op, filled) <= properties::medium_effort;
  const double elements = properties::largest_array(op, sizes);
  if (properties::is_empty(op, sizes)) return given(light, Domain::empty);
  if (op.draw_sizes && sizes.front() > most_ordinary_first_size) return given(light, Domain::huge);
  if (elements * (space.precision == Precision::float32 ? 4 : 8) >= 0x1p31) {
    return given(!op.draw_sizes && unusual <= 1 && elements <= most_huge_elements, Domain::huge);
  }
  if (!op.reference->reaches(sizes)) return std::nullopt;
  return given(elements <= most_ordinary_elements && !properties::is_long_reduction(op, sizes) &&
                   (op.draw_sizes ||
                    std::ranges::all_of(sizes, [](Index size) { return size <= most_ordinary_size; })),
               Domain::shapes);
}

bool Tapes::suits(Domain domain, const CaseSpace& space, const Sizes& sizes) {
  const properties::Contract& op = *space.op;
  if (domain == Domain::nominal) return sizes == properties::nominal_sizes(op);
  const std::optional<Domain> own = home(space, sizes);
  if (own == domain) return true;
  // The others compare every element.
  return own == Domain::shapes && domain != Domain::empty && domain != Domain::huge &&
         properties::effort(op, sizes) <= properties::large_effort;
}

CaseSpace& Tapes::space_of(const Tape& tape) {
  const std::uint64_t number = entry(tape, variant_entry);
  const auto named = std::ranges::find_if(
      spaces_, [&](const CaseSpace& space) { return variant_number(*space.op, space.precision) == number; });
  return named != spaces_.end() ? *named : spaces_[number % spaces_.size()];
}

std::optional<TapedCase> Tapes::generate(const Tape& tape, Domain domain, const Sizes& sizes) {
  CaseSpace space = space_of(tape);
  const properties::Contract& op = *space.op;
  // A problem may reject even sizes that were drawn for it.
  if (op.reject && op.reject(sizes)) return std::nullopt;
  space.given_sizes = sizes;
  const std::size_t header = std::min(first_size_entry + sizes.size(), tape.size());
  Choices choices(Tape(tape.begin() + header, tape.end()));

  const std::uint64_t law = entry(tape, law_entry) % (1 + 4 * op.laws.size());
  const bool lawful = domain == Domain::values && law >= 1 && law <= op.laws.size() &&
                      op.laws[law - 1].calls_again &&
                      properties::largest_array(op, sizes) <= properties::most_elements_for_laws;
  std::optional<Case> c = lawful ? properties::generate_for_law(op.laws[law - 1], space, choices)
                                 : properties::generate(domain, space, {}, choices);
  if (!c || (lawful && properties::find_defect(*c))) return std::nullopt;
  jit_.prepare(*c, c->seed);
  const double effort = properties::effort(op, sizes);
  if (c->extent == executor::Extent::automatic && effort > properties::small_effort &&
      (effort > properties::large_effort || cost(sizes) > most_cost_in_full)) {
    if (domain != Domain::shapes) return std::nullopt;
    c->extent = executor::Extent::sampled;
  }
  Tape normal = encode(*c, {});
  normal.insert(normal.end(), choices.made().begin(), choices.made().end());
  return TapedCase{std::move(*c), std::move(normal)};
}

}  // namespace warpcheck::fuzz

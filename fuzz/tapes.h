// Turns tapes into cases, and cases into tapes.
//
// Sizes on a tape that suit its domain stand for themselves. Any others seed the generator's own draw, so
// that a random tape gives a case such as `check` would draw.
#pragma once

#include <optional>
#include <vector>

#include "fuzz/tape.h"
#include "properties/plan/jit_record.h"
#include "properties/plan/plan.h"
#include "properties/target.h"

namespace warpcheck::fuzz {

using properties::Case;
using properties::Domain;
using properties::Precision;
using properties::Sizes;

// Each takes about twenty times as long to run as the one before.
enum class Scale : std::uint8_t { small, medium, large };

struct TapedCase {
  Case c;
  Tape tape;  // In normal form: it holds the case's own sizes, and no entry that was not drawn.
};

// One for each variant of the target, and for each backward pass that it needs.
std::vector<properties::CaseSpace> spaces_of(const properties::Target& target, runner::Interface interface);
// The entry of a tape that stands for this variant. For an operator it is the precision.
std::uint64_t variant_number(const properties::Contract& op, Precision precision);

class Tapes {
 public:
  Tapes(const properties::Target& target, runner::Interface interface, std::vector<Domain> domains);

  // A valid case in one of the domains, for any tape; none if they have none at all. Its scale is at most
  // `most`, unless the domains have nothing so small.
  std::optional<TapedCase> decode(const Tape& tape, Scale most);
  // The tape's case at just these sizes: in the domain `wanted` if they suit it, else in their own. None if
  // they are invalid or out of reach.
  std::optional<TapedCase> decode_at(const Tape& tape, Domain wanted, const Sizes& sizes);

  // With the case's domain, variant and sizes, and the other choices of `hint`.
  [[nodiscard]] static Tape encode(const Case& c, Tape hint);
  [[nodiscard]] static Tape random(std::uint64_t seed, std::optional<std::uint64_t> variant = {});
  // A random one that asks for the `shapes` domain.
  [[nodiscard]] static Tape plain(std::uint64_t seed);

  [[nodiscard]] Scale scale(const Case& c) const { return scale(c.domain, c.sizes); }
  // In the unit of Judgement::cost.
  [[nodiscard]] double expected_cost(const Case& c) const;
  // Learns the kernel's block sizes and what it costs.
  void observe(const Case& c, const properties::Judgement& judgement);

 private:
  [[nodiscard]] bool chosen(Domain domain) const;
  [[nodiscard]] double cost(const Sizes& sizes) const;
  [[nodiscard]] Scale scale(Domain domain, const Sizes& sizes) const;
  [[nodiscard]] static std::optional<Domain> home(const properties::CaseSpace& space, const Sizes& sizes);
  [[nodiscard]] static bool suits(Domain domain, const properties::CaseSpace& space, const Sizes& sizes);
  properties::CaseSpace& space_of(const Tape& tape);
  std::optional<TapedCase> generate(const Tape& tape, Domain domain, const Sizes& sizes);

  const properties::Contract& op_;  // Of the first variant. The others cost about as much.
  std::vector<Domain> domains_;
  std::vector<properties::CaseSpace> spaces_;
  properties::CostModel costs_;
  properties::JitRecord jit_;
  std::size_t observed_ = 0;
  mutable std::optional<std::pair<Sizes, double>> last_cost_;  // A case's is asked for several times.
};

}  // namespace warpcheck::fuzz

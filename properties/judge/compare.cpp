#include "properties/judge/compare.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include "properties/cases/describe.h"
#include "properties/cases/memory_formats.h"
#include "properties/cases/space.h"
#include "properties/judge/bias_screen.h"

namespace warpcheck::properties {
namespace {

using executor::ByteState;
using executor::Kind;
using executor::Severity;
using reference::ArraySpec;
using runner::ElementType;

// Of an output that is beyond the reference's reach.
constexpr double most_scattered = 1 << 16;
constexpr Index most_screened = 1 << 18;
constexpr Index longest_probe = 16;
constexpr Index early_probes = 8;
constexpr Index interrupt_period = 256;

template <class T>
void widen(const runner::Piece& piece, std::vector<double>& values) {
  for (std::size_t k = 0; k < values.size(); ++k) {
    T element;
    std::memcpy(&element, &piece.data[k * sizeof element], sizeof element);
    values[k] = static_cast<double>(element);
  }
}

// The piece's elements, rounded to the type that they should have had.
void load_values(const runner::Piece& piece, ElementType type, ElementType wanted,
                 std::vector<double>& values) {
  values.resize(piece.data.empty() ? 0 : piece.count);
  if (type == wanted && type == ElementType::float32) return widen<float>(piece, values);
  if (type == wanted && type == ElementType::float64) return widen<double>(piece, values);
  if (type == wanted && type == ElementType::int64) return widen<std::int64_t>(piece, values);
  for (std::size_t k = 0; k < values.size(); ++k) {
    values[k] = runner::round_to(wanted, runner::load_element(type, &piece.data[k * size_of(type)]));
  }
}

Index defined_elements(const runner::Output& output) {
  Index count = 0;
  for (const runner::Piece& piece : output.pieces) {
    count +=
        std::ranges::count(piece.states, ByteState::defined) * (piece.states.size() == 1 ? piece.count : 1);
  }
  return count;
}

// The reference's work for one output. Only a sampled call, or one with millions of results, can exceed it.
double allowance(const Case& c) {
  if (c.extent == executor::Extent::full) return INFINITY;
  return c.domain == Domain::huge ? reference::usual_allowance / 10 : reference::usual_allowance;
}

// The bounds of such types are wide enough to hide a steady error.
bool has_narrow_type(const Case& c) {
  const auto narrow = [&](const ArraySpec& spec) {
    const ElementType type = element_type(spec, c.precision);
    return !runner::is_integer(type) && size_of(type) <= 2;
  };
  return std::ranges::any_of(c.op->inputs, narrow) || std::ranges::any_of(c.op->outputs, narrow);
}

class Comparer {
 public:
  Comparer(const Case& c, runner::Interface interface, const reference::Inputs& inputs,
           const ElementWatcher& watch, std::uint32_t cores)
      : case_(c),
        interface_(interface),
        inputs_(inputs),
        watch_(watch),
        answers_(c.op->reference->answers(inputs, {allowance(c), cores})) {
    result_.values.emplace();
  }

  Comparison run(const std::vector<runner::Output>& outputs) && {
    const std::vector<ArraySpec>& specs = case_.op->outputs;
    std::size_t matched = specs.size();
    if (outputs.size() != specs.size()) {
      // The outputs that are not returned come last, and are always given.
      const std::size_t wanted = std::ranges::count(specs, ArraySpec::Kind::plain, &ArraySpec::kind);
      const std::size_t returned = outputs.size() - std::min(specs.size() - wanted, outputs.size());
      report_shape("count", fmt::format("it returned {}, expected {}", counted(returned, "tensor"), wanted));
      result_.values.reset();
      matched = std::min(returned, wanted);
    }
    for (std::size_t k = 0; k < matched; ++k) {
      if (outputs[k].absent()) {
        if (result_.values) result_.values->emplace_back();
        continue;
      }
      output_ = k;
      wanted_ = output_tensor(case_, k);
      if (check_form(outputs[k])) {
        check_elements(outputs[k]);
      } else {
        result_.values.reset();
      }
    }
    for (std::size_t k = 0; k < tallies_.size(); ++k) {
      if (tallies_[k] < 2) continue;
      result_.observations[k].finding.message += fmt::format(" (and {} more)", grouped(tallies_[k] - 1));
    }
    result_.effort = answers_->spent;
    return std::move(result_);
  }

 private:
  // One sum over billions of elements would take the reference minutes.
  [[nodiscard]] bool has_reference() const {
    const bool patient = case_.domain == Domain::nominal || case_.extent != executor::Extent::sampled;
    return !has_stand_in(case_) && (patient || answers_->element_cost() <= reference::long_reduction_cost);
  }

  // Whether the elements can be matched with the reference's.
  bool check_form(const runner::Output& output) {
    if (output.type != wanted_.type) {
      report_shape("type", fmt::format("{} has type {}, expected {}", wanted_.name, output.type_name,
                                       runner::name(wanted_.type)));
    }
    if (output.shape != wanted_.shape) {
      report_shape("shape", fmt::format("{} has shape {}, expected {}", wanted_.name,
                                        describe_shape(output.shape), describe_shape(wanted_.shape)));
    } else if (const auto& order = case_.op->outputs[output_].order;
               !order.empty() && !lies_in_order(output, order)) {
      report_shape("strides", fmt::format("{} has strides {}, and the reference promises {}", wanted_.name,
                                          describe_shape(output.strides), describe_order(order)));
    }
    return output.type && runner::element_count(output.shape) == runner::element_count(wanted_.shape);
  }

  void check_elements(const runner::Output& output) {
    const Index count = runner::element_count(wanted_.shape);
    const Index defined = defined_elements(output);
    if (count > most_elements_for_laws) result_.values.reset();
    if (result_.values) result_.values->emplace_back().reserve(count);
    // Past the allowance one value in `thinning` is compared. The state of every element is looked at.
    const bool scattered = !inputs_.exhaustive && !case_.op->reference->reaches(case_.sizes);
    const double excess = static_cast<double>(defined) *
                          (scattered ? 1 / most_scattered : answers_->element_cost() / allowance(case_));
    const auto thinning = static_cast<std::uint64_t>(std::max(1.0, std::ceil(excess)));
    const bool affordable = has_reference();
    screen_.reset();
    if (inputs_.ordinary && has_narrow_type(case_) && defined == count && count <= most_screened)
      screen_.emplace(count, wanted_.type);
    const Index judged_before = result_.judged;
    const Index informative_before = result_.informative;
    std::vector<std::pair<Index, double>> later;
    std::vector<std::pair<Index, double>> probes;
    std::vector<double> values;
    Index seen = 0;
    for (const runner::Piece& piece : output.pieces) {
      if (piece.states.size() == 1 && piece.states[0] != ByteState::defined) {
        check_state(piece.states[0], piece.first, piece.count);
        continue;
      }
      load_values(piece, *output.type, wanted_.type, values);
      for (Index k = 0; k < piece.count; ++k) {
        const Index index = piece.first + k;
        if (piece.states.size() > 1 && piece.states[k] != ByteState::defined) {
          check_state(piece.states[k], index, 1);
          continue;
        }
        const double value = values[k];
        if (result_.values) result_.values->back().push_back(value);
        const bool at_an_end = ++seen == 1 || seen == defined;
        if (affordable && scattered && !at_an_end && piece.count <= longest_probe) {
          probes.emplace_back(index, value);
        } else if (affordable &&
                   (thinning == 1 || at_an_end || runner::hash_at(case_.seed, index) % thinning == 0)) {
          scattered ? later.push_back({index, value}) : check_value(index, value);
        }
      }
    }
    if (result_.values && std::ssize(result_.values->back()) != count) result_.values.reset();
    check_scattered(later, probes);
    result_.each_output &=
        result_.informative > informative_before || result_.judged - judged_before == count;
    check_bias();
  }

  void check_bias() {
    const bool wrong = std::ranges::any_of(
        result_.observations, [](const Observation& seen) { return seen.finding.kind == Kind::wrong_value; });
    if (wrong || !screen_ || !screen_->leans()) return;
    const std::optional<reference::Bias> bias = answers_->bias(output_, screen_->values());
    if (!bias) return;
    report(Kind::wrong_value, biased, screen_->telling(), 1, [&] {
      return fmt::format(
          "and the other elements are {:.2f}% too {} in size on average, where rounding explains {:.2f}% at "
          "most",
          100 * std::abs(bias->found), bias->found > 0 ? "large" : "small", 100 * bias->allowed);
    });
  }

  // Past its reach a reference answers those who ask first: the ends, then a few of the
  // elements that lie apart from what kernels wrote, then any others.
  void check_scattered(std::vector<std::pair<Index, double>>& elements,
                       std::vector<std::pair<Index, double>>& probes) {
    const auto at_random = [](const auto& each) { return runner::hash_at(0, each.first); };
    const Index ends = std::min<Index>(std::ssize(elements), 2);
    if (ends == 2) std::swap(elements[1], elements.back());
    std::ranges::sort(elements.begin() + ends, elements.end(), {}, at_random);
    std::ranges::sort(probes, {}, at_random);
    const auto early_end = probes.begin() + std::min(std::ssize(probes), early_probes);
    elements.insert(elements.begin() + ends, probes.begin(), early_end);
    elements.insert(elements.end(), early_end, probes.end());
    for (const auto& [index, value] : elements) check_value(index, value);
  }

  // The reference too may leave a part of an `out` argument as it was. Moves on to the first that it writes.
  bool may_stay_unwritten(Index& index, Index& count) {
    const bool partly = case_.op->outputs[output_].unwritten;
    if (!partly && std::ranges::none_of(case_.op->inputs, &ArraySpec::unwritten)) return false;
    if (!has_reference()) return partly;
    const Index step = std::max<Index>(count / most_elements_for_laws, 1);
    for (Index k = 0; k < count; k += step) {
      if (answers_->allowed(output_, index + k).accepts_unwritten()) continue;
      index += k;
      count -= k;
      return false;
    }
    return true;
  }

  void check_state(ByteState state, Index index, Index count) {
    if (state == ByteState::unwritten && may_stay_unwritten(index, count)) {
      if (result_.values) result_.values->back().resize(result_.values->back().size() + count, NAN);
      return;
    }
    if (watch_) watch_({{output_, index}, count, state});
    const auto bits = static_cast<unsigned>(state);
    if ((bits & static_cast<unsigned>(ByteState::unknown)) != 0) return;
    if (state == ByteState::unwritten) {
      report(Kind::unwritten_output, "", index, count, [] { return std::string("was never written"); });
    } else {
      report(Kind::uninitialised, "output", index, count,
             [] { return std::string("was computed from uninitialised data"); });
    }
  }

  [[gnu::always_inline]] void check_value(Index index, double value) {
    if (result_.judged % interrupt_period == 0) runner::throw_if_interrupted();
    reference::Expected expected = answers_->allowed(output_, index);
    const auto doubtful = [&] { return !expected.accepts(value) || expected.inaccurate(value); };
    bool wrong = doubtful();
    if (wrong) [[unlikely]] {
      expected = answers_->reconsidered(output_, index).value_or(expected);
      wrong = doubtful();
    }
    if (watch_) watch_({{output_, index}, 1, ByteState::defined, value, &expected});
    if (screen_) screen_->add(index, value, expected);
    ++result_.judged;
    result_.informative += expected.informative() ? 1 : 0;
    result_.all_zero = result_.all_zero && value == 0;
    if (wrong) report_value(index, value, expected);
  }

  void report_value(Index index, double value, const reference::Expected& expected) {
    const auto contrast = [&] {
      return fmt::format("is {}, expected {}", describe(value, wanted_.type), expected.describe());
    };
    if (!expected.accepts(value)) {
      // These three usually have different causes, so one must not hide another.
      const std::string_view variant = !std::isfinite(expected.value()) ? "finite"
                                       : !std::isfinite(value)          ? "not finite"
                                                                        : "outside the bound";
      report(Kind::wrong_value, variant, index, 1, contrast);
    } else {
      report(Kind::inaccurate, "", index, 1, [&] {
        if (!runner::is_integer(wanted_.type))
          return contrast() + ": inside the bound, yet over 1,000 times that of a tree sum";
        return fmt::format("is {}, where values tie and PyTorch gives {}", value, expected.value());
      });
    }
  }

  // The first element of each kind and variant is named, and the rest are counted.
  template <class Predicate>
  void report(Kind kind, std::string_view symptom, Index index, Index count, Predicate predicate) {
    // Other code computes these, so a wrong result must not hide them.
    constexpr std::array<std::string_view, 3> by_kind{"", " in place", " in a gradient"};
    const std::string variant =
        std::string(symptom).append(by_kind.at(static_cast<std::size_t>(case_.op->outputs[output_].kind)));
    for (std::size_t k = 0; k < tallies_.size(); ++k) {
      const executor::Finding& earlier = result_.observations[k].finding;
      if (earlier.kind == kind && earlier.variant == variant) {
        tallies_[k] += count;
        return;
      }
    }
    const std::uint32_t size = size_of(wanted_.type);
    result_.observations.push_back(
        {{.kind = kind,
          .severity = kind == Kind::inaccurate ? Severity::warning : Severity::fault,
          .message = describe_element(case_, interface_, {output_, index}) + " " + predicate(),
          .variant = variant,
          .place = executor::Place{wanted_.name, index * size, size}},
         runner::ElementRef{output_, index}});
    tallies_.push_back(count);
  }

  void report_shape(const std::string& variant, const std::string& message) {
    result_.observations.push_back({{.kind = Kind::wrong_shape, .message = message, .variant = variant}});
    tallies_.push_back(1);
  }

  const Case& case_;
  runner::Interface interface_;
  const reference::Inputs& inputs_;
  const ElementWatcher& watch_;
  std::unique_ptr<reference::Answers> answers_;
  std::size_t output_ = 0;
  runner::Tensor wanted_;
  std::optional<BiasScreen> screen_;  // Of that output.
  Comparison result_;
  std::vector<Index> tallies_;  // One for each observation.
};

}  // namespace

Comparison compare(const Case& c, runner::Interface interface, const reference::Inputs& inputs,
                   const std::vector<runner::Output>& outputs, const ElementWatcher& watch,
                   std::uint32_t cores) {
  return Comparer(c, interface, inputs, watch, cores).run(outputs);
}

}  // namespace warpcheck::properties

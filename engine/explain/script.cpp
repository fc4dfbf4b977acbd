#include "engine/explain/script.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>
#include <set>
#include <utility>

#include "engine/result.h"
#include "properties/cases/describe.h"
#include "properties/judge/bias_screen.h"
#include "properties/judge/calls.h"
#include "runner/build/toolchain.h"

namespace warpcheck::engine {
namespace {

using properties::Case;
using reference::Index;

constexpr Index most_listed = 1 << 17;
constexpr Index period = 251;  // A prime, so that no stride of a power of two meets equal values.
constexpr double most_checked = 2048;
constexpr double most_work = 2e8;
constexpr std::size_t longest_history = 16;

// Integers in the order of the doubles. It is its own inverse.
std::int64_t ordered(std::int64_t bits) {
  return bits < 0 ? bits ^ std::numeric_limits<std::int64_t>::max() : bits;
}

// The last accepted number on the way from `from`, which is accepted, to `towards`.
double edge(const reference::Expected& expected, double from, double towards) {
  if (expected.accepts(towards)) return towards;
  std::int64_t inside = ordered(std::bit_cast<std::int64_t>(from));
  std::int64_t outside = ordered(std::bit_cast<std::int64_t>(towards));
  for (std::int64_t middle = 0; (middle = std::midpoint(inside, outside)) != inside;) {
    (expected.accepts(std::bit_cast<double>(ordered(middle))) ? inside : outside) = middle;
  }
  return std::bit_cast<double>(ordered(inside));
}

Allowed allowed_values(Index index, const reference::Expected& expected) {
  using Limits = std::numeric_limits<double>;
  Allowed allowed{index};
  if (std::isfinite(expected.value()) && expected.accepts(expected.value())) {
    allowed.low = edge(expected, expected.value(), Limits::lowest());
    allowed.high = edge(expected, expected.value(), Limits::max());
  }
  const std::array<std::pair<double, Allowed::Special>, 5> specials{
      {{Limits::quiet_NaN(), Allowed::nan},
       {Limits::infinity(), Allowed::plus_infinity},
       {-Limits::infinity(), Allowed::minus_infinity},
       {0.0, Allowed::plus_zero},
       {-0.0, Allowed::minus_zero}}};
  for (const auto& [value, bit] : specials) {
    if (expected.accepts(value)) allowed.specials |= bit;
  }
  return allowed;
}

// Lists the tensor's values, or the first few of too many. Gives the array that the program will pass.
reference::Array list_values(runner::Tensor& tensor) {
  const Index count = runner::element_count(tensor.shape);
  runner::Values listed{.rule = runner::Rule::listed};
  if (count <= most_listed) {
    listed.listed = runner::logical_values(tensor);
    tensor.values = listed;
    tensor.upper_triangular = false;
    return reference::Array(listed.listed);
  }
  if (std::ranges::count(tensor.strides, 0) > 0)
    throw std::runtime_error(tensor.name + " is both large and expanded");
  listed.planted = std::exchange(tensor.values.planted, {});
  for (auto& [index, value] : listed.planted) value = runner::round_to(tensor.type, value);
  for (Index k = 0; k < period; ++k) listed.listed.push_back(runner::value_at(tensor.values, tensor.type, k));
  tensor.values = listed;
  return {count, [tensor](Index index) {
            if (tensor.upper_triangular && index % tensor.shape.back() < index / tensor.shape.back())
              return 0.0;
            for (const auto& [planted, value] : tensor.values.planted) {
              if (planted == index) return value;
            }
            return tensor.values.listed[index % period];
          }};
}

// Those that were found wrong, both ends, both sides of each power of two, and then a scattering.
std::set<Index> chosen_elements(const runner::Tensor& output, Index wanted, const Result& result) {
  const Index count = runner::element_count(output.shape);
  std::vector<Index> candidates;
  for (const Diagnostic& diagnostic : result.findings) {
    const std::optional<executor::Place>& place = diagnostic.finding.place;
    if (place && place->buffer == output.name) candidates.push_back(place->offset / size_of(output.type));
  }
  candidates.insert(candidates.end(), {0, count - 1});
  for (auto power = static_cast<Index>(std::bit_floor(static_cast<std::uint64_t>(count))); power > 0;
       power /= 2) {
    candidates.insert(candidates.end(), {power, power - 1});
  }
  for (Index k = 0; k < std::min(count, wanted); ++k) {
    candidates.push_back(count <= wanted ? k : static_cast<Index>(runner::hash_at(0, k) % count));
  }
  std::set<Index> chosen;
  for (const Index index : candidates) {
    if (index >= 0 && index < count && std::ssize(chosen) < wanted) chosen.insert(index);
  }
  return chosen;
}

class ScriptWriter {
 public:
  ScriptWriter(const Result& result, Script blank) : result_(result), script_(std::move(blank)) {}

  void add(const Case& c) {
    for (const Case& earlier : c.history) add(earlier);
    add_call(c, false);
    if (c.again) add_call(c, true);
    if (c.law) remark("The further calls of the law " + c.law->name + " are left out.");
    if (c.schedule != 0 || c.other_schedule)
      remark("The case also chose an order of blocks, which a GPU does not allow.");
  }

  void remark(const std::string& text) {
    if (std::ranges::count(script_.remarks, text) == 0) script_.remarks.push_back(text);
  }

  Script take() && { return std::move(script_); }

 private:
  // Whether nothing was found that shows without a look at the result's values.
  [[nodiscard]] bool needs_values() const {
    using enum executor::Kind;
    constexpr std::array plain{out_of_bounds, misaligned, race,  barrier,
                               launch_error,  hang,       crash, wrong_shape};
    return std::ranges::none_of(result_.findings, [&](const Diagnostic& diagnostic) {
      return std::ranges::count(plain, diagnostic.finding.kind) > 0;
    });
  }

  void add_call(const Case& c, bool second_call) {
    Step step{properties::make_call(c, script_.interface, second_call)};
    reference::Inputs inputs = properties::reference_inputs(c, second_call);
    bool derivable = true;
    for (runner::Tensor& input : step.call.inputs) {
      const auto spec = std::ranges::find(c.op->inputs, input.name, &reference::ArraySpec::name);
      inputs.arrays.at(spec - c.op->inputs.begin()) = list_values(input);
      if (runner::element_count(input.shape) > most_listed) {
        // Repeats would break a structure, and past its reach a reference has few answers.
        derivable &= !spec->structure && c.op->reference->reaches(c.sizes);
        if (!derivable && needs_values()) throw std::runtime_error(input.name + " is too large to list");
        remark(
            fmt::format("{} is too large to list, so it repeats its first {} values.", input.name, period));
      }
    }
    if (!inputs.earlier.empty()) inputs.earlier = {latest_arrays_};
    latest_arrays_ = inputs.arrays;
    const double elements = std::max(properties::element_count(c.op->outputs, c.sizes), 1.0);
    const double work = std::max(c.op->reference->work(c.sizes), 1.0);
    const auto wanted =
        derivable ? static_cast<Index>(std::min(most_checked, most_work * elements / work)) : 0;
    step.outputs.resize(step.call.outputs.size());
    for (const reference::ArraySpec& output : c.op->outputs) step.orders.push_back(output.order);
    if (!c.op->reference->gives_values()) remark("The spec has no reference, so no result is compared.");
    if (wanted == 0) remark("The result would take too long to derive, so it is not compared.");
    if (wanted > 0) expect(step, *c.op->reference->answers(inputs, {}), wanted);
    if (wanted > 0) limit_bias(step, *c.op, inputs);
    script_.steps.push_back(std::move(step));
  }

  void limit_bias(Step& step, const reference::Contract& op, const reference::Inputs& inputs) const {
    for (const Diagnostic& diagnostic : result_.findings) {
      if (!diagnostic.finding.variant.starts_with(properties::biased)) continue;
      const auto output =
          std::ranges::find(op.outputs, diagnostic.finding.place.value().buffer, &reference::ArraySpec::name);
      const std::size_t k = output - op.outputs.begin();
      // A result that is twice the right one passes the limit, and so brings it to light.
      const auto answers = op.reference->answers(inputs, {});
      std::vector<double> doubled(runner::element_count(output->shape(inputs.sizes)));
      for (Index index = 0; index < std::ssize(doubled); ++index)
        doubled[index] = 2 * answers->allowed(k, index).value();
      if (const auto bias = answers->bias(k, doubled)) step.most_bias[k] = bias->allowed;
    }
  }

  void expect(Step& step, reference::Answers& answers, Index wanted) {
    for (std::size_t k = 0; k < step.outputs.size(); ++k) {
      for (const Index index : chosen_elements(step.call.outputs[k], wanted, result_)) {
        const std::optional<reference::Expected> widest = answers.reconsidered(k, index);
        step.outputs[k].push_back(allowed_values(index, widest ? *widest : answers.allowed(k, index)));
      }
    }
  }

  const Result& result_;
  Script script_;
  std::vector<reference::Array> latest_arrays_;  // As the script lists them.
};

}  // namespace

Script make_script(const Case& c, const Result& result, runner::Interface interface,
                   const runner::BuildOptions& build) {
  if (!build.entry.empty()) throw std::runtime_error("the file has no ModelNew to call");
  if (c.history.size() > longest_history)
    throw std::runtime_error(fmt::format("the case needs {} earlier calls", c.history.size()));
  Script blank{.interface = interface, .nvcc_flags = build.nvcc_flags};
  if (build.callee == runner::Callee::specs) {
    blank.spec_file = std::filesystem::absolute(result.file);
    blank.package_folder = runner::find_lib_dir() / "python";
  }
  ScriptWriter writer(result, std::move(blank));
  writer.remark(
      fmt::format("Calls {} of {} with {}.", c.op->name, result.file, properties::describe(c, interface)));
  for (const Diagnostic& diagnostic : result.findings) {
    writer.remark(fmt::format("warpcheck {} found: {}: {}: {}", WARPCHECK_VERSION,
                              location(first_line(diagnostic.finding.site), result),
                              name(diagnostic.finding.kind), diagnostic.finding.message));
  }
  writer.add(c);
  return std::move(writer).take();
}

}  // namespace warpcheck::engine

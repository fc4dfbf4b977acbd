#include "problems/problem.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "problems/backward.h"
#include "problems/described.h"
#include "problems/estimator.h"
#include "problems/pairing.h"
#include "properties/cases/contents.h"
#include "properties/cases/describe.h"
#include "properties/cases/sizes.h"
#include "properties/judge/calls.h"
#include "properties/judge/judge.h"

namespace warpcheck::problems {
namespace {

using reference::ArraySpec;
using reference::Contract;

// The solution's worker lists no larger tensor.
constexpr double most_paired_elements = 0x1p20;

void require_readable(const std::filesystem::path& file) {
  const auto unusable = [&](const std::string& why) {
    return runner::LoadError(runner::LoadError::Blame::unusable, why, executor::SourceLine{file, 0});
  };
  if (access(file.c_str(), R_OK) != 0)
    throw unusable("cannot read the problem: " + std::generic_category().message(errno));
  if (!std::filesystem::is_regular_file(file))
    throw unusable("the problem must be a Python file; for a folder use --problems");
}

// Sizes at which to build both models: unlike each other, so that shapes tell tensors apart; then ones that a
// choosy solution may accept.
std::vector<Sizes> pairing_sizes(const Contract& op, const Sizes& base) {
  Sizes unlike = base;
  Sizes same_model = base;
  for (std::size_t k = 0; k < base.size(); ++k) {
    unlike[k] += static_cast<Index>(k) * op.sizes[k].multiple;
    if (op.sizes[k].of_parameters) same_model[k] = op.sizes[k].nominal;
  }
  std::vector<Sizes> all{unlike, base, same_model};
  std::erase_if(all, [&](const Sizes& sizes) {
    const auto too_large = [&](const ArraySpec& spec) {
      return spec.role == ArraySpec::Role::parameter &&
             static_cast<double>(runner::element_count(spec.shape(sizes))) > most_paired_elements;
    };
    return op.reject(sizes) || std::ranges::any_of(op.inputs, too_large);
  });
  return all;
}

properties::Case initial_case(const Contract& op, const Sizes& sizes) {
  properties::Case c = properties::plain_case(op, op.precisions.front(), sizes);
  properties::Choices simplest({});
  properties::fill_nominal(c, simplest);
  c.initial_parameters = true;
  return c;
}

std::string path_of(const ArraySpec& spec) { return spec.name.substr(parameter_prefix.size()); }

// An output that is a tensor of the model's own.
bool is_buffer(const ArraySpec& output) { return output.kind == ArraySpec::Kind::in_out && !output.of; }

// Scratch memory starts as zeros too, so a counterpart must also have the buffer's own name.
void pair_buffers(Contract& op, const std::vector<std::string>& paths, const Pairing& pairing) {
  std::vector<std::string> alone;
  for (ArraySpec& spec : op.outputs) {
    if (!is_buffer(spec)) continue;
    const std::string name = spec.name.substr(spec.name.rfind('.') + 1);
    const Pair& pair = pairing.pairs[std::ranges::find(paths, path_of(spec)) - paths.begin()];
    const std::string word = name.starts_with("running_") ? name.substr(name.find('_') + 1) : name;
    const auto named = std::ranges::find_if(pair.counterparts, [&](const std::string& path) {
      return path.find(word, path.rfind('.') + 1) != std::string::npos;
    });
    named != pair.counterparts.end() ? spec.counterparts.push_back(*named) : alone.push_back(path_of(spec));
  }
  if (alone.empty()) return;
  op.notes.push_back(fmt::format("Model updates these, and nothing in ModelNew stands for them: {}.",
                                 properties::some_of(alone)));
}

bool is_shown_wrong(runner::Subject& subject, const properties::Case& c) {
  return std::ranges::any_of(
      properties::judge(subject, c, {}).observations,
      [](const properties::Observation& seen) { return seen.finding.kind == executor::Kind::wrong_value; });
}

// With fresh values for the parameters, given to the solution by this pairing.
bool is_shown_wrong(runner::Subject& subject, properties::Case c, std::span<ArraySpec> parameters,
                    const Pairing& pairing) {
  for (std::size_t k = 0; k < parameters.size(); ++k)
    parameters[k].counterparts = pairing.pairs[k].counterparts;
  properties::Choices choices = properties::Choices::random(0, 0, 0);
  properties::fill_nominal(c, choices);
  c.initial_parameters = false;
  return is_shown_wrong(subject, c);
}

}  // namespace

bool defines_model(const std::filesystem::path& file) {
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  std::string text = runner::read_file(file).value_or("");
  text.replace(0, text.starts_with(byte_order_mark) ? byte_order_mark.size() : 0, "\n");
  std::ranges::replace(text, '\r', '\n');
  std::ranges::replace(text, '\t', ' ');
  return std::ranges::any_of(std::array{"(", ":", " (", " :"}, [&](const char* next) {
    return text.find(std::string("\nclass Model") + next) != std::string::npos;
  });
}

Problem::Problem(std::shared_ptr<ReferenceFile> file, reference::Allowances allowances)
    : name_(file->path().stem()), allowances_(allowances), file_(std::move(file)), model_(*file_) {
  require_readable(file_->path());
  file_->take_up();
}

void Problem::rest() {
  model_.rest();
  file_->rest();
}

const Contract& Problem::op() {
  if (op_) return *op_;
  const Description description = model_.describe().value();
  base_ = description.base;
  define(op_.emplace(Contract{{.name = name_, .summary = "a problem's Model"}}), model_, description);
  op_->allowances = allowances_;
  op_->notes = {"The tolerance is estimated from the problem's Model. " + what_varies(description)};
  if (description.dropouts > 0)
    op_->notes.emplace_back("Dropout keeps every element, in both models, and only scales.");
  const reference::PythonSignature& signature = op_->python.value();
  const Variants::Keywords keywords{literal(model_, "", &Shapes::constructor, signature.constructor.size()),
                                    literal(model_, "", &Shapes::forward, signature.forward.size())};
  variants_.emplace(*op_, keywords);
  op_->backward = [this, keywords] {
    std::call_once(backward_made_, [&] {
      backward_ = make_backward(model_, op_.value());
      if (backward_) backward_variants_.emplace(*backward_, keywords);
    });
    return backward_.get();
  };
  return *op_;
}

std::optional<OperationsOfBoth> Problem::operations_with(runner::Subject& subject) {
  std::vector<Sizes> all = pairing_sizes(op(), base_);
  std::ranges::transform(op().sizes, std::back_inserter(all.emplace_back()), &reference::SizeSpec::nominal);
  for (const Sizes& sizes : all) {
    properties::Case c = initial_case(op(), sizes);
    c.extent = executor::Extent::sampled;
    if (properties::find_defect(c)) continue;
    runner::Call call = properties::make_call(c, subject.interface(), false);
    call.list_operations = call.options.coverage_probe = true;
    subject.reset();
    runner::Outcome outcome = subject.run(call);
    if (!outcome.operations || outcome.statistics.launches == 0) continue;
    runner::Operations of_model = model_.operations(sizes);
    if (!of_model.empty()) return OperationsOfBoth{std::move(of_model), std::move(*outcome.operations)};
  }
  return std::nullopt;
}

bool Problem::can_follow(const Sizes& sizes) { return is_estimated_whole(model_, op(), sizes); }

std::vector<std::size_t> Problem::sizes_spelt_in(const std::vector<std::string>& texts) {
  std::vector<std::size_t> all(op().sizes.size());
  std::iota(all.begin(), all.end(), 0);
  return model_.built_in(texts).value_or(all);
}

void Problem::pair_with(runner::Subject& subject) {
  op();
  Contract& op = op_.value();
  const std::span<ArraySpec> parameters(
      std::ranges::find(op.inputs, ArraySpec::Role::parameter, &ArraySpec::role), op.inputs.end());
  std::vector<std::string> paths;
  for (const ArraySpec& spec : parameters) paths.push_back(path_of(spec));
  for (const ArraySpec& spec : op.outputs) {
    if (is_buffer(spec) && std::ranges::count(paths, path_of(spec)) == 0) paths.push_back(path_of(spec));
  }
  if (paths.empty()) return;

  Pairing pairing{std::vector<Pair>(paths.size())};
  for (const Sizes& sizes : pairing_sizes(op, base_)) {
    const properties::Case c = initial_case(op, sizes);
    runner::Call call = properties::make_call(c, subject.interface(), false);
    call.list_state = true;
    const runner::Outcome outcome = subject.run(call);
    if (outcome.status != runner::Outcome::Status::completed) continue;
    const std::vector<runner::StateTensor> state = model_.initial_state(sizes);
    pairing = pair_parameters(paths, state, outcome.state);
    const auto other = std::ranges::find_if(pairing.pairs, &Pair::initialised_otherwise);
    if (pairing.doubtful.empty() && other != pairing.pairs.end())
      pairing.doubtful = other->counterparts.front();
    // Other values that give the right result were computed from the right ones: folded, scaled or packed.
    if (pairing.doubtful.empty() || is_shown_wrong(subject, c)) pairing.doubtful.clear();
    if (!pairing.doubtful.empty()) break;
    // Where only their order tells tensors apart, the solution may have declared them the other way round.
    const Pairing reversed =
        pair_parameters(paths, state, std::vector(outcome.state.rbegin(), outcome.state.rend()));
    const auto is_wrong = [&](const Pairing& guess) { return is_shown_wrong(subject, c, parameters, guess); };
    if (reversed.pairs != pairing.pairs && is_wrong(pairing) && !is_wrong(reversed))
      pairing.pairs = reversed.pairs;
    break;
  }
  subject.reset();
  pair_buffers(op, paths, pairing);

  if (!pairing.doubtful.empty()) {
    op.notes.push_back(fmt::format(
        "Parameters keep their initial values: ModelNew's {} may be computed from them.", pairing.doubtful));
    return;
  }
  std::vector<std::string> alone;
  for (std::size_t k = 0; k < parameters.size(); ++k) {
    parameters[k].counterparts = pairing.pairs[k].counterparts;
    parameters[k].initialised_otherwise = pairing.pairs[k].initialised_otherwise;
    if (parameters[k].counterparts.empty()) alone.push_back(paths[k]);
  }
  if (alone.empty()) return;
  op.notes.push_back(
      fmt::format("These keep their initial values, as nothing in ModelNew stands for them: {}.",
                  properties::some_of(alone)));
}

}  // namespace warpcheck::problems

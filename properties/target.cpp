#include "properties/target.h"

#include <fmt/core.h>

#include <algorithm>

namespace warpcheck::properties {
namespace {

[[noreturn]] void lacks_symbol(const Contract& op, Precision precision) {
  runner::throw_unusable(fmt::format("it does not export {}; define\n  {}", reference::symbol(op, precision),
                                     reference::c_declaration(op, precision)));
}

// A float64 entry point without extern "C" would otherwise go unchecked, and the file pass.
bool exports(const std::vector<std::string>& symbols, const Contract& op, Precision precision) {
  const std::string symbol = reference::symbol(op, precision);
  if (std::ranges::count(symbols, symbol) != 0) return true;
  const auto mangled = [&](const std::string& name) {
    return name.starts_with(symbol + "(") && name.ends_with("CUstream_st*)");
  };
  if (std::ranges::any_of(symbols, mangled)) {
    runner::throw_unusable(
        fmt::format("{} lacks extern \"C\"; define\n  {}", symbol, reference::c_declaration(op, precision)));
  }
  return false;
}

std::string operator_names(runner::Interface interface) {
  std::string names;
  for (const Contract& op : reference::contracts()) {
    if (op.python || interface != runner::Interface::pytorch) names += (names.empty() ? "" : ", ") + op.name;
  }
  return names;
}

}  // namespace

std::vector<Variant> variants_of(const Target& target) {
  std::vector<Variant> variants;
  for (const Precision precision : target.precisions) variants.push_back({target.op, precision});
  if (!target.op->other_choices) return variants;
  for (const Contract* other : target.op->other_choices())
    variants.push_back({other, other->precisions.front()});
  return variants;
}

Target pytorch_target(const Contract* wanted) {
  if (wanted == nullptr)
    runner::throw_unusable(
        "a PyTorch file with no Model of its own needs --op NAME or --ref PROBLEM.py; the names are " +
        operator_names(runner::Interface::pytorch));
  if (!wanted->python)
    runner::throw_unusable(wanted->name + " has no PyTorch form; it is for .cu files only");
  return {wanted, {wanted->precisions.front()}};
}

std::vector<Target> find_targets(const runner::Subject& subject, const Contract* wanted) {
  if (subject.interface() == runner::Interface::pytorch) return {pytorch_target(wanted)};
  const std::vector<std::string> symbols = subject.symbols();
  std::vector<Target> targets;
  for (const Contract& op : wanted != nullptr ? std::span(wanted, 1) : reference::contracts()) {
    Target target{&op};
    std::ranges::copy_if(op.precisions, std::back_inserter(target.precisions),
                         [&](Precision precision) { return exports(symbols, op, precision); });
    if (!target.precisions.empty()) targets.push_back(std::move(target));
  }
  if (!targets.empty()) return targets;
  if (wanted != nullptr) lacks_symbol(*wanted, wanted->precisions.front());
  runner::throw_unusable(fmt::format(
      "it exports no extern \"C\" symbol of an operator ({}); `warpcheck ops` shows how to "
      "declare them. For kernels with signatures of their own, `warpcheck init FILE.cu` prints a spec",
      operator_names(subject.interface())));
}

void require_runnable(const runner::Subject& subject, const Case& c) {
  for (const Case& earlier : c.history) require_runnable(subject, earlier);
  if (subject.interface() == runner::Interface::pytorch) {
    pytorch_target(c.op);
    return;
  }
  if (!exports(subject.symbols(), *c.op, c.precision)) lacks_symbol(*c.op, c.precision);
  if (std::ranges::any_of(c.inputs, [](const Input& input) { return input.layout.strided(); })) {
    runner::throw_unusable("the case has a strided input, which only a PyTorch file can be given");
  }
}

}  // namespace warpcheck::properties

#include "cli/selection.h"

#include <fmt/core.h>

#include "cli/files.h"
#include "cli/text.h"
#include "problems/problem.h"
#include "properties/case_file.h"
#include "properties/definitions.h"

namespace warpcheck::cli {
namespace {

constexpr std::size_t largest_case_file = std::size_t{64} << 20;

std::string parse_operator(const std::string& name) {
  if (reference::find_operator(name) != nullptr) return name;
  std::vector<std::string> known;
  for (const reference::Operator& op : reference::operators()) known.push_back(op.name);
  throw UsageError(unknown("operator", name, known));
}

int parse_arch(std::string text) {
  for (const std::string_view prefix : {"sm_", "compute_"}) {
    if (text.starts_with(prefix)) text.erase(0, prefix.size());
  }
  return static_cast<int>(parse_number("--arch", text, 30, 999));
}

void choose_backend(Selection& selection, const std::string& name) {
  if (name != "auto" && name != "cpu" && name != "gpu")
    throw UsageError(unknown("back end", name, {"auto", "cpu", "gpu"}));
  selection.build.backend = name == "gpu" ? runner::Backend::gpu : runner::Backend::cpu;
  selection.add_gpu = name == "auto";
}

void define_operators(const std::string& file) {
  try {
    properties::load_definitions(file);
  } catch (const runner::LoadError& error) {
    throw UsageError(fmt::format("{}: {}", file, error.what()));
  }
}

std::string named(std::string_view option, const std::string& text) {
  if (text.empty()) throw UsageError(fmt::format("{} needs a name", option));
  return text;
}

void require_one_reference(const Selection& selection) {
  if (!selection.op.empty() && !selection.problem.empty()) throw UsageError("give --op or --ref, not both");
}

std::string path_word(const std::string& path) {
  return shell_quoted(path.starts_with('-') ? "./" + path : path);
}

template <class Read>
auto with_case_file(const std::string& path, Read read) {
  const auto unusable = [&](const std::string& reason) {
    return runner::LoadError(runner::LoadError::Blame::unusable, reason, executor::SourceLine{path, 0});
  };
  try {
    return read(read_file(path, largest_case_file));
  } catch (const std::system_error& error) {
    throw unusable("cannot read the case: " + error.code().message());
  } catch (const properties::CaseError& error) {
    throw unusable(fmt::format("not a valid case: {}", error.what()));
  }
}

LoadedFile load_solution(const std::string& file, const std::string& problem_file,
                         const Selection& selection) {
  const auto unusable = [](const std::string& why) {
    return runner::LoadError(runner::LoadError::Blame::unusable, why);
  };
  if (file.ends_with(".cu") && selection.build.entry.empty() && std::filesystem::exists(file)) {
    throw unusable(
        "against a problem, a .cu file must be a PyTorch extension: name its function with --entry");
  }
  const auto problem = std::make_shared<problems::Problem>(problem_file);
  LoadedFile loaded{.operators = problem, .subject = runner::load_subject(file, selection.build)};
  loaded.awake = {problem.get(), [problem](const void*) { problem->rest(); }};
  const reference::Operator& op = problem->op();
  if (!selection.build.entry.empty() && !op.inputs.empty() &&
      op.inputs.back().role == reference::ArraySpec::Role::parameter) {
    throw unusable(
        "the problem's Model has parameters, which a lone function cannot be given; write a ModelNew");
  }
  problem->pair_with(*loaded.subject);
  loaded.targets = {properties::pytorch_target(&op)};
  return loaded;
}

}  // namespace

void add_selection_options(Command& command, Selection& selection) {
  using Text = const std::string&;
  command.options.insert(
      command.options.end(),
      // Options take effect in this order, so --op knows what --define has added.
      {{"--define", "FILE", "Add the operators that this C++ file defines",
        [&selection](Text file) {
          define_operators(file);
          selection.definitions.push_back(file);
        },
        true},
       {"--op", "NAME", "The operator; a .cu file's follows from its symbols",
        [&selection](Text name) {
          selection.op = parse_operator(name);
          require_one_reference(selection);
        }},
       {"--ref", "PROBLEM", "Hold the file to this problem's Model (default: the file's own Model, if any)",
        [&selection](Text file) {
          selection.problem = named("--ref", file);
          require_one_reference(selection);
        }},
       {"--entry", "NAME", "The function to call in a .cu file that has a PYBIND11_MODULE",
        [&selection](Text name) { selection.build.entry = named("--entry", name); }},
       {"--arch", "N", "Compile for compute_N (default: the one in the nvcc flags, else 90)",
        [&selection](Text text) { selection.build.arch = parse_arch(text); }},
       {"--backend", "auto|cpu|gpu", "Where kernels run (default: auto, the CPU and then any GPU)",
        [&selection](Text name) { choose_backend(selection, name); }}});
  command.rest = nvcc_flags_name;
  command.set_rest = [&selection](std::vector<std::string> flags) {
    selection.build.nvcc_flags = std::move(flags);
  };
}

std::vector<std::string> selection_words(const Selection& selection) {
  std::vector<std::string> words;
  for (const std::string& file : selection.definitions) words.push_back("--define " + path_word(file));
  if (!selection.problem.empty()) words.push_back("--ref " + path_word(selection.problem));
  if (!selection.build.entry.empty()) words.push_back("--entry " + shell_quoted(selection.build.entry));
  if (selection.build.backend == runner::Backend::gpu) words.emplace_back("--backend gpu");
  if (selection.build.arch) words.push_back("--arch " + std::to_string(*selection.build.arch));
  if (!selection.build.nvcc_flags.empty()) words.emplace_back("--");
  for (const std::string& flag : selection.build.nvcc_flags) words.push_back(shell_quoted(flag));
  return words;
}

void add_domains(std::vector<properties::Domain>& domains, const std::string& list) {
  std::vector<std::string> known;
  known.reserve(properties::all_domains.size());
  for (const properties::Domain domain : properties::all_domains) known.emplace_back(name(domain));
  for (std::string word : split(list, ',')) {
    std::erase(word, ' ');
    const std::optional<properties::Domain> domain = properties::domain_named(word);
    if (!domain) throw UsageError(unknown("domain", word, known));
    domains.push_back(*domain);
  }
}

properties::Case LoadedFile::read_case(const std::string& path) const {
  const reference::Operator* held = targets.size() == 1 && targets[0].op->estimated ? targets[0].op : nullptr;
  return with_case_file(path,
                        [&](const std::string& text) { return properties::case_from_json(text, held); });
}

std::string operator_of_case(const std::string& path) {
  return with_case_file(path, properties::operator_of);
}

std::string problem_of(const std::string& file, const Selection& selection) {
  if (!selection.problem.empty() || !selection.op.empty()) return selection.problem;
  return file.ends_with(".py") && problems::defines_model(file) ? file : "";
}

LoadedFile load_file(const std::string& file, const Selection& selection) {
  if (const std::string problem = problem_of(file, selection); !problem.empty()) {
    return load_solution(file, problem, selection);
  }
  const reference::Operator* op = reference::find_operator(selection.op);
  // Known before the seconds that loading takes.
  if (file.ends_with(".py") && std::filesystem::exists(file)) properties::pytorch_target(op);
  LoadedFile loaded{.subject = runner::load_subject(file, selection.build)};
  loaded.targets = properties::find_targets(*loaded.subject, op);
  return loaded;
}

}  // namespace warpcheck::cli

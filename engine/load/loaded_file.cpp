#include "engine/load/loaded_file.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <mutex>

#include "engine/support/files.h"
#include "engine/support/text.h"
#include "problems/problem.h"
#include "problems/spec_file.h"
#include "properties/cases/case_file.h"
#include "properties/definitions.h"
#include "runner/harness/worker_subject.h"

namespace warpcheck::engine {
namespace {

constexpr std::size_t largest_case_file = std::size_t{64} << 20;

// A case is read for its operator, and again once that is loaded. A pipe gives its text only once.
std::string text_of_case(const std::string& path) {
  if (std::error_code ignored; !std::filesystem::is_fifo(path, ignored))
    return read_file(path, largest_case_file);
  thread_local std::map<std::string, std::string> piped;
  if (!piped.contains(path)) piped.emplace(path, read_file(path, largest_case_file));
  return piped.at(path);
}

template <class Read>
auto with_case_file(const std::string& path, Read read) {
  const executor::SourceLine where{path, 0};
  try {
    return read(text_of_case(path));
  } catch (const std::system_error& error) {
    throw unusable("cannot read the case: " + error.code().message(), where);
  } catch (const properties::CaseError& error) {
    throw unusable(fmt::format("not a valid case: {}", error.what()), where);
  }
}

LoadedFile load_solution(const std::string& file, const std::string& problem_file, const Selection& selection,
                         std::shared_ptr<problems::ReferenceFile> reference) {
  if (file.ends_with(".cu") && selection.build.entry.empty() && std::filesystem::exists(file)) {
    throw unusable(
        "against a problem, a .cu file must be a PyTorch extension: name its function with --entry");
  }
  if (!reference) {
    reference = std::make_shared<problems::ReferenceFile>(
        problems::ReferenceSetup{.file = problem_file, .precision = selection.precision});
  }
  const auto problem = std::make_shared<problems::Problem>(std::move(reference), selection.allowances);
  LoadedFile loaded{
      .problem = problem,
      .subject = runner::load_subject(file, selection.build, {problem_file, selection.precision})};
  loaded.interface = loaded.subject->interface();
  const reference::Contract& op = problem->op();
  if (!selection.build.entry.empty() && !op.inputs.empty() &&
      op.inputs.back().role == reference::ArraySpec::Role::parameter) {
    throw unusable(
        "the problem's Model has parameters, which a lone function cannot be given; write a ModelNew");
  }
  problem->pair_with(*loaded.subject);
  loaded.targets = {properties::pytorch_target(&op)};
  return loaded;
}

LoadedFile load_specs(const std::string& file, const Selection& selection) {
  runner::BuildOptions build = selection.build;
  build.callee = runner::Callee::specs;
  LoadedFile loaded{.specs = std::make_shared<problems::SpecFile>(file, selection.allowances),
                    .subject = runner::load_subject(file, build),
                    .interface = runner::Interface::pytorch};
  std::vector<std::string> names = problems::spec_names(*loaded.subject);
  if (!selection.op.empty()) {
    if (std::ranges::count(names, selection.op) == 0) throw unusable(unknown("spec", selection.op, names));
    names = {selection.op};
  }
  for (const std::string& name : names) {
    try {
      loaded.targets.push_back(properties::pytorch_target(&loaded.specs->op(name)));
    } catch (const runner::LoadError& error) {
      if (names.size() == 1) throw;
      loaded.failures.emplace_back(name, error);
    }
  }
  if (loaded.targets.empty()) throw runner::LoadError(loaded.failures.front().second);
  return loaded;
}

void give_allowances(LoadedFile& loaded, const reference::Allowances& allowances) {
  for (properties::Target& target : loaded.targets) {
    const auto copy = std::make_shared<reference::Contract>(*target.op);
    copy->allowances = allowances;
    target.op = loaded.allowed.emplace_back(copy).get();
  }
}

void define_operators(const std::string& file) {
  // The compiler would wait for ever on a pipe with no writer. That of a shell's <(...) has one.
  if (std::error_code ignored; std::filesystem::is_other(file, ignored) && !file.starts_with("/dev/fd/"))
    throw UsageError(file + " is not a regular file");
  try {
    properties::load_definitions(file);
  } catch (const runner::LoadError& error) {
    throw UsageError(fmt::format("{}: {}", file, error.what()));
  }
}

}  // namespace

void register_operators(const Selection& selection, const std::vector<std::string>& files) {
  static std::mutex mutex;
  static std::set<std::string> defined;
  const std::scoped_lock lock(mutex);
  for (const std::string& file : selection.definitions) {
    if (!defined.contains(file)) define_operators(file);
    defined.insert(file);
  }
  if (selection.op.empty()) return;
  if (!selection.problem.empty()) throw UsageError("give --op or --ref, not both");
  if (reference::find_contract(selection.op) != nullptr ||
      std::ranges::any_of(files, problems::defines_specs))
    return;
  std::vector<std::string> known;
  for (const reference::Contract& op : reference::contracts()) known.push_back(op.name);
  throw UsageError(unknown("operator", selection.op, known));
}

void require_coverage(const Selection& selection) {
  if (selection.build.backend != runner::Backend::cpu)
    throw UsageError("this needs coverage, which a GPU does not give; `corpus replay` can run there");
}

void LoadedFile::rest() const {
  if (problem) problem->rest();
  if (specs) specs->rest();
}

properties::Case LoadedFile::read_case(const std::string& path) const {
  return with_case_file(path, [&](const std::string& text) {
    const std::string name = properties::operator_of(text);
    const auto named = std::ranges::find_if(
        targets, [&](const properties::Target& target) { return problem || target.op->name == name; });
    return properties::case_from_json(text, named == targets.end() ? nullptr : named->op);
  });
}

std::string operator_of_case(const std::string& path) {
  return with_case_file(path, properties::operator_of);
}

bool has_specs(const std::string& file, const Selection& selection) {
  return selection.problem.empty() && problems::defines_specs(file);
}

std::string problem_of(const std::string& file, const Selection& selection) {
  if (has_specs(file, selection)) return "";
  if (!selection.problem.empty() || !selection.op.empty()) return selection.problem;
  return file.ends_with(".py") && problems::defines_model(file) ? file : "";
}

LoadedFile load_file(const std::string& file, const Selection& selection,
                     std::shared_ptr<problems::ReferenceFile> problem) {
  if (has_specs(file, selection)) return load_specs(file, selection);
  if (const std::string path = problem_of(file, selection); !path.empty())
    return load_solution(file, path, selection, std::move(problem));
  const reference::Contract* op = reference::find_contract(selection.op);
  if (op == nullptr && !selection.op.empty()) throw unusable("it has no spec named " + selection.op);
  // Known before the seconds that loading takes.
  if (file.ends_with(".py") && std::filesystem::is_regular_file(file)) properties::pytorch_target(op);
  LoadedFile loaded{.subject = runner::load_subject(file, selection.build)};
  loaded.interface = loaded.subject->interface();
  loaded.targets = properties::find_targets(*loaded.subject, op);
  if (selection.allowances != reference::Allowances{}) give_allowances(loaded, selection.allowances);
  return loaded;
}

}  // namespace warpcheck::engine

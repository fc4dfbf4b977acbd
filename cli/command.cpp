#include "cli/command.h"

#include "engine/batch/jobs.h"
#include "engine/known/baseline.h"
#include "report/output.h"

namespace warpcheck::cli {

// A function's static, so that it exists whichever file is initialised first.
std::map<int, Command>& commands() {
  static std::map<int, Command> by_rank;
  return by_rank;
}

Registration::Registration(int rank, const char* name, const char* summary, void (*define)(Command&)) {
  const auto [entry, is_new] = commands().emplace(rank, Command{name, summary});
  if (!is_new) throw std::logic_error(std::string(name) + " has the rank of another command");
  define(entry->second);
}

properties::Verdict Command::run_request() {
  inputs.push_back(request.file);
  report::Output output(destinations, inputs);
  const properties::Verdict verdict = output.finish(engine::run(request, output));
  runner::throw_if_interrupted();
  return verdict;
}

void Command::add(Text names, Text value, Text help, const std::function<void(Text)>& set, bool repeats) {
  options.push_back({names, value, help, set, repeats});
}

void Command::add_flag(Text names, Text help, bool& flag) {
  add(names, "", help, [&flag](Text) { flag = true; });
}

void Command::add_text(Text names, Text value, Text help, std::string& text) {
  add(names, value, help, [names, value, &text](Text given) {
    if (given.empty()) throw UsageError(names + (value == "NAME" ? " needs a name" : " needs a path"));
    text = given;
  });
}

void Command::add_list(Text names, Text value, Text help, std::vector<std::string>& list) {
  options.push_back({names, value, help, [&list](Text item) { list.push_back(item); }, true});
}

void Command::add_arch(runner::BuildOptions& build) {
  add("--arch", "N", "Compile for compute_N (default: the one in the nvcc flags, else 90)", [&](Text text) {
    const std::string target = text.substr(text.starts_with("sm_")        ? 3
                                           : text.starts_with("compute_") ? 8
                                                                          : 0);
    // 90a, with its own instructions, is the same card as 90.
    const std::size_t letters = target.ends_with('a') || target.ends_with('f') ? 1 : 0;
    build.arch =
        static_cast<int>(engine::parse_number("--arch", target.substr(0, target.size() - letters), 30, 999));
    if (letters != 0) build.nvcc_flags.push_back("-arch=sm_" + target);
  });
}

void Command::add_domains(std::vector<properties::Domain>& domains) {
  std::vector<std::string> known;
  for (const properties::Domain domain : properties::all_domains)
    known.emplace_back(properties::name(domain));
  const auto set = [&domains, known](Text list) {
    for (std::string word : engine::split(list, ',')) {
      std::erase(word, ' ');
      const std::optional<properties::Domain> domain = properties::domain_named(word);
      if (!domain) throw UsageError(engine::unknown("domain", word, known));
      domains.push_back(*domain);
    }
  };
  add("--domains", "LIST", "Some of " + engine::join(known, ",") + " (default: all)", set, true);
}

void Command::add_selection() {
  engine::Selection& selection = request.selection;
  add_list("--define", "FILE", "Add the operators that this C++ file defines", selection.definitions);
  add_text("--op", "NAME", "The operator, or one spec of the file; a .cu file's follows from its symbols",
           selection.op);
  add_text("--ref", "PROBLEM",
           "Hold the file to this problem's Model (default: the file's own Model, if any)",
           selection.problem);
  add_text("--entry", "NAME", "The function to call in a .cu file that has a PYBIND11_MODULE",
           selection.build.entry);
  std::vector<std::string> allowances;
  for (const auto& [name, flag] : reference::allowance_names) allowances.emplace_back(name);
  const auto allow = [&selection, allowances](Text list) {
    for (std::string word : engine::split(list, ',')) {
      std::erase(word, ' ');
      if (!reference::allow(selection.allowances, word))
        throw UsageError(engine::unknown("allowance", word, allowances));
    }
  };
  add("--allow", "LIST", "What the kernels may assume or do: some of " + engine::join(allowances, ","), allow,
      true);
  add("--precision", "fp32|fp16|bf16", "Cast a problem's inputs and both models, as KernelBench does",
      [&selection](Text word) { selection.precision = engine::parse_precision(word); });
  add_flag("--sandbox", "Build and run the file with no network and none of your files", selection.sandbox);
  add_list("--sandbox-read", "PATH", "Let the sandbox read this file or folder too", selection.readable);
  add_arch(selection.build);
  add("--backend", "auto|cpu|gpu", "Where kernels run (default: auto, the CPU and then any GPU)",
      [&selection](Text word) {
        if (word != "auto" && word != "cpu" && word != "gpu")
          throw UsageError(engine::unknown("back end", word, {"auto", "cpu", "gpu"}));
        selection.build.backend = word == "gpu" ? runner::Backend::gpu : runner::Backend::cpu;
        selection.add_gpu = word == "auto";
      });
  rest = nvcc_flags_name;
  rest_words = &selection.build.nvcc_flags;
}

void Command::add_reports() {
  add_flag("--strict", "Turn warnings into faults", request.strict);
  for (const report::ReportFormat& format : report::report_formats)
    add_text(format.flag, "FILE", format.help, destinations.*format.path);
}

void Command::add_baseline() {
  add("--baseline", "FILE", "An earlier JSON report, whose findings are known and leave the exit code alone",
      [this](Text path) {
        if (path.empty()) throw UsageError("--baseline needs a path");
        engine::read_baseline(path);
        request.baseline = destinations.baseline = path;
      });
}

void Command::add_out() {
  add_text("--out", "DIR", "Where failing cases are saved (default: warpcheck-out)", destinations.out);
}

}  // namespace warpcheck::cli

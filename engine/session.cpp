#include "engine/session.h"

#include <fmt/core.h>

#include <utility>

#include "engine/support/files.h"
#include "properties/cases/case_file.h"
#include "properties/cases/describe.h"

namespace warpcheck::engine {
namespace {

namespace fs = std::filesystem;
using executor::Kind;
using properties::Domain;
using properties::grouped;
using properties::Verdict;
using runner::LoadError;

constexpr std::size_t most_heat_maps = 8;

bool is_about_values(Kind kind) {
  return kind == Kind::wrong_value || kind == Kind::broken_law || kind == Kind::inaccurate ||
         kind == Kind::nondeterministic;
}

// How much was sampled, and why cases were refused.
void add_notes(std::vector<std::string>& notes, const std::vector<properties::DomainReport>& domains) {
  std::string last_refusal;
  for (const properties::DomainReport& domain : domains) {
    const bool passed = domain.verdict() == properties::DomainVerdict::pass;
    const std::string blocks =
        fmt::format("{} of {} blocks", grouped(domain.blocks_run), grouped(domain.blocks));
    if (passed && domain.domain == Domain::nominal && domain.blocks_run < domain.blocks)
      notes.push_back("nominal: sampled, " + blocks);
    // The reports call a domain sampled only if all of its cases were.
    if (passed && domain.domain == Domain::huge && domain.sampled > 0 &&
        domain.sampled + domain.refused < domain.cases) {
      notes.push_back(fmt::format("huge: in {} of {} cases, only {} ran to their end", domain.sampled,
                                  domain.cases, blocks));
    }
    if (domain.refused == 0 || domain.refusal == std::exchange(last_refusal, domain.refusal)) continue;
    notes.push_back(fmt::format("{}: refused with: {}", name(domain.domain),
                                domain.refusal.substr(0, domain.refusal.find('\n'))));
  }
}

}  // namespace

Session::Session(const Request& request, Listener& listener)
    : request(request),
      listener(listener),
      selection(request.selection),
      result{.file = request.file, .replay_options = replay_options(request)} {}

void Session::progress(const std::string& status, bool urgent) const {
  listener.progress(request.file + ": " + status, urgent);
}

bool Session::attempt(const std::function<void()>& work) {
  try {
    work();
    return true;
  } catch (const runner::Interrupted&) {
    throw;
  } catch (const LoadError& error) {
    result.verdict = error.blame == LoadError::Blame::unusable ? Verdict::unusable : Verdict::inconclusive;
    result.message = error.what();
    if (error.where) result.where = {shown_path(error.where->file), error.where->line};
  } catch (const std::exception& error) {
    result.verdict = Verdict::inconclusive;
    result.message = std::string("warpcheck itself failed: ") + error.what();
  }
  return false;
}

void Session::load() {
  progress("building");
  name_operator(reference::find_contract(selection.op));
  if (std::error_code error; fs::file_size(request.file, error) > largest_source && !error) {
    throw unusable(fmt::format("is larger than {} MiB, the limit for a source file", largest_source >> 20));
  }
  if (is_answer(request.file)) {
    result.answer = answer_.emplace(request.file).block();
    result.notes = {answer_->describe()};
  }
  loaded = load_file(source(), selection, shared_problem);
  result.arch = loaded.subject->arch();
  if (request.figures) lines = count_lines(loaded.subject, Counting::every_call);
  blank_ = result;
  for (const auto& [name, error] : loaded.failures) {
    result.op = name;
    attempt([failure = error] { throw runner::LoadError(failure); });
    finish_result();
  }
}

std::string Session::source() const { return answer_ ? answer_->path().string() : request.file; }

std::string Session::shown_path(const std::string& path) const {
  std::error_code ignored;
  if (path.empty() || fs::equivalent(path, source(), ignored)) return request.file;
  const fs::path relative = fs::path(path).lexically_normal().lexically_relative(fs::current_path(ignored));
  return relative.empty() || *relative.begin() == ".." ? path : relative.string();
}

void Session::show_paths(executor::Site& site) const {
  for (executor::SourceLine& line : site.lines) line.file = shown_path(line.file);
}

void Session::name_operator(const reference::Contract* op) {
  result.op = op != nullptr ? op->name : "";
  result.tolerance = op != nullptr ? op->tolerance : "";
}

Diagnostic Session::diagnose(const properties::Counterexample& example) const {
  Diagnostic diagnostic{.finding = example.finding,
                        .fingerprint = fingerprint(example.finding),
                        .harmless = example.harmless,
                        .known = example.known};
  executor::Finding& finding = diagnostic.finding;
  show_paths(finding.site);
  if (finding.related) show_paths(*finding.related);
  const properties::Case& c = example.smallest;
  if (c.op == nullptr) return diagnostic;
  const bool values_matter = is_about_values(finding.kind) || c.domain == Domain::values;
  const std::string note = fmt::format("{}: {}: {}", request.file, name(finding.kind), finding.message);
  diagnostic.example = Example{.domain = c.domain,
                               .domains = example.domains,
                               .input = properties::describe(c, loaded.interface),
                               .values = values_matter ? properties::describe_values(c) : "",
                               .recurs = example.recurs,
                               .unsaved = properties::to_json(c, note)};
  return diagnostic;
}

KnownFindings Session::known_findings() const {
  const bool is_solution = answer_ || !selection.problem.empty();
  return {read_baseline(request.baseline), request.file, result.op, request.strict,
          is_solution ? KnownFindings::Comments::disregarded : KnownFindings::Comments::honoured};
}

void Session::record(const properties::Report& report) {
  name_operator(report.op);
  result.verdict = report.verdict;
  result.message = report.message;
  result.precisions = report.precisions;
  result.domains = report.domains;
  result.nominal_only = report.nominal_only;
  for (const properties::Counterexample& each : report.findings) result.findings.push_back(diagnose(each));
  result.limitations = report.limitations;
  for (executor::Limitation& limitation : result.limitations) show_paths(limitation.site);
  add_notes(result.notes, report.domains);
  result.notes.insert(result.notes.end(), report.notes.begin(), report.notes.end());
}

void Session::explain(const properties::Report& report) {
  // A PyTorch file may build only once it is called.
  result.arch = loaded.subject->arch();
  for (std::size_t k = 0, drawn = 0; request.figures && k < report.findings.size() && drawn < most_heat_maps;
       ++k) {
    result.findings[k].heat_map = draw_heat_map(*loaded.subject, report.findings[k]);
    if (result.findings[k].heat_map) ++drawn;
  }
}

void Session::finish_result() { results.push_back(std::exchange(result, blank_)); }

void Session::show_results() {
  for (; shown_ < results.size(); ++shown_) {
    listener.save_cases(results[shown_]);
    listener.show(results[shown_]);
  }
}

std::vector<Result> Session::take_results() {
  if (request.figures && lines) {
    for (const auto& [file, counts] : lines->counts()) {
      const std::string shown = shown_path(file);
      for (const auto& [line, count] : counts) results.back().lines.add(shown, line, count);
    }
  }
  return std::move(results);
}

}  // namespace warpcheck::engine

#include "cli/text_report.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <map>
#include <utility>

#include "cli/text.h"
#include "properties/describe.h"

namespace warpcheck::cli {
namespace {

using executor::Kind;
using properties::DomainReport;
using properties::DomainVerdict;
using properties::grouped;
using properties::Verdict;

// Select Graphic Rendition codes (ECMA-48).
constexpr std::string_view bold = "1";
constexpr std::string_view red = "1;31";
constexpr std::string_view green = "32";
constexpr std::string_view yellow = "1;33";

std::optional<std::string> source_text(const executor::SourceLine& where) {
  constexpr std::size_t longest = 200;
  std::error_code ignored;
  if (where.line < 1 || !std::filesystem::is_regular_file(where.file, ignored)) return std::nullopt;
  std::ifstream source(where.file);
  std::string text;
  for (int line = 0; line < where.line; ++line) {
    if (!std::getline(source, text)) return std::nullopt;
  }
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  if (text.ends_with('\r')) text.pop_back();
  return text.size() > longest ? text.substr(0, longest) + "..." : text;
}

std::string describe(const executor::ThreadId& id) {
  return fmt::format("block ({},{},{}), thread ({},{},{})", id.block.x, id.block.y, id.block.z, id.thread.x,
                     id.thread.y, id.thread.z);
}

std::string_view related_role(Kind kind) {
  if (kind == Kind::race || kind == Kind::stream) return "the other access";
  if (kind == Kind::barrier) return "the other threads";
  return kind == Kind::uninitialised ? "the data comes from" : "see also";
}

bool is_about_values(Kind kind) {
  return kind == Kind::wrong_value || kind == Kind::broken_law || kind == Kind::inaccurate ||
         kind == Kind::nondeterministic;
}

class Writer {
 public:
  Writer(const FileResult& result, bool colour) : result_(result), colour_(colour) {}

  std::string write() && {
    const properties::Report& report = result_.report;
    for (std::size_t k = 0; k < report.findings.size(); ++k) finding(report.findings[k], result_.saved[k]);
    for (const executor::Limitation& limitation : report.limitations) {
      headline(first_line(limitation.site), "inconclusive", yellow, "warpcheck lacks " + limitation.what);
      text_ += "\n";
    }
    if (!report.domains.empty()) domains();
    verdict();
    return std::move(text_);
  }

  std::string write_finding(std::size_t k) && {
    finding(result_.report.findings[k], result_.saved[k]);
    return std::move(text_);
  }

 private:
  static std::optional<executor::SourceLine> first_line(const executor::Site& site) {
    return site.lines.empty() ? std::nullopt : std::optional(site.lines.front());
  }

  [[nodiscard]] std::string painted(std::string_view text, std::string_view style) const {
    return colour_ ? fmt::format("\033[{}m{}\033[0m", style, text) : std::string(text);
  }

  [[nodiscard]] std::string location(const std::optional<executor::SourceLine>& where) const {
    if (!where) return printable(result_.file);
    const std::string path = printable(shown_path(where->file, result_));
    return where->line > 0 ? fmt::format("{}:{}", path, where->line) : path;
  }

  void excerpt(const std::optional<executor::SourceLine>& where) {
    if (!where) return;
    if (const auto text = source_text(*where))
      text_ += fmt::format("{:5} | {}\n", where->line, printable(*text));
  }

  void headline(const std::optional<executor::SourceLine>& where, std::string_view label,
                std::string_view style, const std::string& message) {
    const std::string shown = printable(message);
    const std::size_t end = std::min(shown.find('\n'), shown.size());
    text_ += fmt::format("{} {} {}\n", painted(location(where) + ":", bold),
                         painted(std::string(label) + ":", style), shown.substr(0, end));
    excerpt(where);
    if (end + 1 < shown.size()) text_ += shown.substr(end + 1) + (shown.ends_with('\n') ? "" : "\n");
  }

  void detail(const std::string& line) { text_ += "  " + line + "\n"; }

  void finding(const properties::Counterexample& example, const SavedCase& saved) {
    const executor::Finding& finding = example.finding;
    const bool warning = finding.severity == executor::Severity::warning;
    headline(first_line(finding.site), fmt::format("{}{}", warning ? "warning: " : "", name(finding.kind)),
             warning ? yellow : red, finding.message);
    if (finding.related && !finding.related->lines.empty()) {
      const auto where = first_line(*finding.related);
      detail(fmt::format("{}: {}{}", related_role(finding.kind), location(where),
                         finding.related->thread ? ", " + describe(*finding.related->thread) : ""));
      excerpt(where);
    }
    if (example.smallest.op != nullptr) {
      input(example, saved);
    } else if (finding.site.thread) {
      detail(describe(*finding.site.thread));
    }
    text_ += "\n";
  }

  void input(const properties::Counterexample& example, const SavedCase& saved) {
    const executor::Finding& finding = example.finding;
    const bool shrunk = result_.seed && example.smallest.domain != properties::Domain::nominal;
    detail(fmt::format("{}{}: {}", finding.site.thread ? describe(*finding.site.thread) + "; " : "",
                       shrunk ? "smallest case" : "case",
                       properties::describe(example.smallest, result_.interface)));
    if (is_about_values(finding.kind) || example.smallest.domain == properties::Domain::values) {
      const std::string values = properties::describe_values(example.smallest);
      if (!values.empty()) detail("with " + values);
    }
    if (!example.recurs)
      detail("it did not recur in a fresh process: the host code may depend on time or chance");
    if (!saved.replay.empty()) detail("replay: " + printable(saved.replay));
  }

  [[nodiscard]] std::string domain(const DomainReport& report) const {
    const DomainVerdict verdict = report.verdict();
    const std::string word = verdict == DomainVerdict::fault  ? painted("FAULT", red)
                             : verdict == DomainVerdict::pass ? painted("pass", green)
                                                              : painted(name(verdict), yellow);
    std::vector<std::string> notes;
    if (verdict == DomainVerdict::pass && report.sampled > 0 &&
        report.sampled + report.refused == report.cases) {
      notes.emplace_back("sampled");
    }
    if (report.refused > 0 && report.refused < report.cases) {
      const std::uint64_t percent = std::clamp<std::uint64_t>(100 * report.refused / report.cases, 1, 99);
      notes.push_back(fmt::format("{}% refused", percent));
    }
    return fmt::format("{} {}{}", name(report.domain), word,
                       notes.empty() ? "" : " (" + join(notes, ", ") + ")");
  }

  void domains() {
    std::vector<std::string> words;
    for (const DomainReport& report : result_.report.domains) words.push_back(domain(report));
    text_ += join(words, "   ") + "\n";
    std::string last_refusal;
    for (const DomainReport& report : result_.report.domains) {
      if (report.domain == properties::Domain::nominal && report.blocks_run < report.blocks &&
          report.verdict() == DomainVerdict::pass) {
        detail(fmt::format("nominal: sampled, {} of {} blocks", grouped(report.blocks_run),
                           grouped(report.blocks)));
      }
      if (report.refused == 0 || report.refusal == std::exchange(last_refusal, report.refusal)) continue;
      detail(fmt::format("{}: refused with: {}", name(report.domain),
                         printable(report.refusal.substr(0, report.refusal.find('\n')))));
    }
  }

  void verdict() {
    const properties::Report& report = result_.report;
    std::string message = report.message;
    if (!report.domains.empty()) {
      std::vector<std::string> facts;
      for (const auto precision : report.precisions)
        facts.push_back(reference::symbol(*report.op, precision));
      facts.push_back(fmt::format("compute_{}", result_.arch));
      if (result_.seed) facts.push_back(fmt::format("seed {}", *result_.seed));
      message.insert(std::min(message.find('\n'), message.size()), " (" + join(facts, ", ") + ")");
    }
    const std::string_view style = report.verdict == Verdict::pass           ? green
                                   : report.verdict == Verdict::inconclusive ? yellow
                                                                             : red;
    headline(result_.where, name(report.verdict), style, message);
  }

  const FileResult& result_;
  bool colour_;
  std::string text_;
};

}  // namespace

std::string text_report(const FileResult& result, bool colour) { return Writer(result, colour).write(); }

std::string text_finding(const FileResult& result, std::size_t finding) {
  return Writer(result, false).write_finding(finding);
}

std::string text_totals(const std::vector<FileResult>& results) {
  std::map<Verdict, std::uint64_t> counts;
  for (const FileResult& result : results) ++counts[result.report.verdict];
  std::vector<std::string> parts;
  parts.reserve(counts.size());
  for (const auto& [verdict, count] : counts) parts.push_back(fmt::format("{} {}", count, name(verdict)));
  return fmt::format("{}: {}\n", properties::counted(results.size(), "check"), join(parts, ", "));
}

}  // namespace warpcheck::cli

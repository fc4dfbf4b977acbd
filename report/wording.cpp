#include "report/wording.h"

#include <fmt/core.h>
#include <algorithm>
#include <map>
#include "properties/cases/describe.h"

namespace warpcheck::report {
namespace {

using executor::Kind;
using properties::DomainReport;
using properties::DomainVerdict;

std::size_t width_of(const std::string& text) {
  return std::ranges::count_if(text, [](char byte) { return (byte & 0xC0) != 0x80; });
}

}  // namespace

std::string describe(const executor::ThreadId& id) {
  return fmt::format("block ({},{},{}), thread ({},{},{})", id.block.x, id.block.y, id.block.z, id.thread.x,
                     id.thread.y, id.thread.z);
}

std::string_view related_role(Kind kind) {
  if (kind == Kind::race || kind == Kind::stream) return "the other access";
  if (kind == Kind::barrier) return "the other threads";
  return kind == Kind::uninitialised ? "the data comes from" : "see also";
}

std::string_view meaning(Kind kind) {
  switch (kind) {
    case Kind::wrong_value:
      return "An element is outside its error bound.";
    case Kind::wrong_shape:
      return "A returned tensor has the wrong shape or type.";
    case Kind::broken_law:
      return "One of the operator's laws does not hold.";
    case Kind::unwritten_output:
      return "An element of the output was never written.";
    case Kind::input_modified:
      return "An input was written to.";
    case Kind::out_of_bounds:
      return "An access lies outside its buffer, or in freed memory.";
    case Kind::misaligned:
      return "An address is no multiple of the access's size.";
    case Kind::uninitialised:
      return "Unwritten data reached an output, an address or a branch.";
    case Kind::race:
      return "Two threads access one address, one writes, and nothing orders them.";
    case Kind::barrier:
      return "Threads disagree about a barrier or a shuffle's mask.";
    case Kind::stream:
      return "Work is not ordered on the caller's stream.";
    case Kind::launch_error:
      return "A launch was rejected.";
    case Kind::hang:
      return "Device or host code does not end.";
    case Kind::crash:
      return "Host code crashed or exited, or a device assertion failed.";
    case Kind::no_kernel:
      return "No kernel of the file's own computed the result.";
    case Kind::nondeterministic:
      return "The result depends on the order of blocks and warps.";
    case Kind::inaccurate:
      return "An error is inside its bound, yet far above that of a tree sum.";
    case Kind::leak:
      break;
  }
  return "Device memory is allocated and never freed.";
}

std::string label(const Diagnostic& diagnostic) {
  const bool warning = diagnostic.finding.severity == executor::Severity::warning;
  return fmt::format("{}{}{}", diagnostic.known ? "known: " : "", warning ? "warning: " : "",
                     name(diagnostic.finding.kind));
}

bool is_new_fault(const Diagnostic& diagnostic) {
  return diagnostic.finding.severity == executor::Severity::fault && !diagnostic.known;
}

std::string excuse(const Diagnostic& diagnostic) {
  return diagnostic.known && !diagnostic.known->reason.empty() ? "ignored: " + diagnostic.known->reason : "";
}

std::vector<std::string> case_lines(const Diagnostic& diagnostic, const Result& result) {
  if (!diagnostic.example) return {};
  const engine::Example& example = *diagnostic.example;
  const bool shrunk = result.seed && example.domain != properties::Domain::nominal;
  std::vector<std::string> lines{(shrunk ? "smallest case: " : "case: ") + example.input};
  if (!example.values.empty()) lines.push_back("with " + example.values);
  if (!example.recurs) {
    lines.emplace_back("it did not recur in a fresh process: the host code may depend on time or chance");
  }
  return lines;
}

std::vector<std::string> qualifiers(const DomainReport& domain) {
  std::vector<std::string> words;
  if (domain.verdict() == DomainVerdict::pass && domain.sampled > 0 &&
      domain.sampled + domain.refused == domain.cases) {
    words.emplace_back("sampled");
  }
  if (domain.refused > 0 && domain.refused < domain.cases) {
    const std::uint64_t percent = std::clamp<std::uint64_t>(100 * domain.refused / domain.cases, 1, 99);
    words.push_back(fmt::format("{}% refused", percent));
  }
  if (domain.known > 0) words.emplace_back("known faults");
  return words;
}

std::string circumstances(const Result& result) {
  if (result.domains.empty()) return "";
  std::vector<std::string> facts;
  // Only an operator has an entry point for each precision.
  const bool in_python = result.tolerance == "estimated" || result.tolerance == "none";
  for (const auto precision : result.precisions) {
    if (!in_python) facts.push_back(reference::symbol({.name = result.op}, precision));
  }
  if (in_python) facts.push_back(result.op);
  facts.push_back(fmt::format("compute_{}", result.arch));
  if (result.seed) facts.push_back(fmt::format("seed {}", *result.seed));
  return join(facts, ", ");
}

std::string totals(const std::vector<Result>& results) {
  std::map<properties::Verdict, std::uint64_t> counts;
  for (const Result& result : results) ++counts[result.verdict];
  std::vector<std::string> parts;
  for (const auto& [verdict, count] : counts) parts.push_back(fmt::format("{} {}", count, name(verdict)));
  return fmt::format("{}: {}", properties::counted(results.size(), "check"), join(parts, ", "));
}

std::vector<Cells> aligned(std::vector<Cells> rows) {
  for (std::size_t k = 0; k < rows.front().size(); ++k) {
    std::size_t width = 0;
    for (const Cells& row : rows) width = std::max(width, width_of(row[k]));
    for (Cells& row : rows) row[k].append(width - width_of(row[k]), ' ');
  }
  return rows;
}

std::string wrapped(const std::vector<std::string>& items, std::size_t indent) {
  constexpr std::size_t width = 110;
  std::string text;
  std::size_t column = indent + 30;
  for (const std::string& item : items) {
    const bool fits = column + item.size() <= width;
    if (!text.empty()) text += fits ? ", " : ",\n" + std::string(indent, ' ');
    column = (fits ? column : indent) + item.size() + 2;
    text += item;
  }
  return text;
}

}  // namespace warpcheck::report

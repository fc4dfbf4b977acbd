// Results as SARIF 2.1.0, from which code hosts annotate the lines of a pull request.
#include <fmt/core.h>
#include <filesystem>
#include <map>
#include <nlohmann/json.hpp>
#include "report/formats.h"

namespace warpcheck::report {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;
using properties::Verdict;

// Braces would be placeholders (section 3.11.5), and "[a](b)" a link (3.11.6).
Json message(std::string_view text) {
  std::string plain;
  for (const char letter : engine::printable(text)) {
    if (letter == '(' && plain.ends_with(']')) plain += ' ';
    plain.append(letter == '{' || letter == '}' ? 2 : 1, letter);
  }
  return {{"text", plain}};
}

// Relative to the current folder, which in CI is the checkout, if the file lies below it.
std::string uri(const fs::path& file) {
  std::error_code ignored;
  const fs::path absolute = fs::absolute(file, ignored).lexically_normal();
  const fs::path relative = absolute.lexically_relative(fs::current_path(ignored));
  const bool below = !relative.empty() && *relative.begin() != "..";
  std::string text = below ? "" : "file://";
  for (const char letter : (below ? relative : absolute).native()) {
    const auto byte = static_cast<unsigned char>(letter);
    const bool plain =
        std::isalnum(byte) != 0 || std::string_view("/-._~").find(letter) != std::string_view::npos;
    text += plain ? std::string(1, letter) : fmt::format("%{:02X}", byte);
  }
  return text;
}

// An annotation needs a line, so what has none goes on the first.
Json place(const std::optional<executor::SourceLine>& where, const Result& result) {
  return {{"physicalLocation",
           {{"artifactLocation", {{"uri", uri(where ? where->file : result.file)}}},
            {"region", {{"startLine", where ? std::max(where->line, 1) : 1}}}}}};
}

class Log {
 public:
  void add(const Result& result) {
    for (const Diagnostic& diagnostic : result.findings) add_finding(result, diagnostic);
    const std::string_view doubt = "warpcheck could not tell whether the kernel is right.";
    for (const executor::Limitation& limitation : result.limitations) {
      add_result("inconclusive", doubt, "warning", "warpcheck lacks " + limitation.what,
                 place(first_line(limitation.site), result));
    }
    if (result.verdict == Verdict::unusable) {
      add_result("unusable", "The file could not be checked.", "error", result.message,
                 place(result.where, result));
    } else if (result.verdict == Verdict::inconclusive && result.limitations.empty()) {
      add_result("inconclusive", doubt, "warning", result.message, place(result.where, result));
    }
  }

  [[nodiscard]] Json json() const {
    Json driver{{"name", "warpcheck"}, {"version", WARPCHECK_VERSION}, {"rules", Json::array()}};
    for (const auto& [id, description] : rules_) {
      driver["rules"].push_back({{"id", id}, {"shortDescription", message(description)}});
    }
    return {{"$schema",
             "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"},
            {"version", "2.1.0"},
            {"runs", Json::array({{{"tool", {{"driver", driver}}}, {"results", results_}}})}};
  }

 private:
  Json& add_result(std::string_view rule, std::string_view description, const char* level,
                   const std::string& text, const Json& where) {
    rules_.emplace(rule, description);
    return results_.emplace_back(Json{
        {"ruleId", rule}, {"level", level}, {"message", message(text)}, {"locations", Json::array({where})}});
  }

  void add_finding(const Result& result, const Diagnostic& diagnostic) {
    const executor::Finding& finding = diagnostic.finding;
    std::vector<std::string> lines = case_lines(diagnostic, result);
    lines.insert(lines.begin(), finding.message);
    if (const std::string replay = replay_of(diagnostic); !replay.empty())
      lines.push_back("replay: " + replay);
    Json& added = add_result(name(finding.kind), meaning(finding.kind),
                             finding.severity == executor::Severity::fault ? "error" : "warning",
                             join(lines, "\n"), place(first_line(finding.site), result));
    added["partialFingerprints"]["warpcheck/v1"] = diagnostic.fingerprint;
    if (const std::optional<properties::Known>& known = diagnostic.known) {
      Json& suppression = added["suppressions"].emplace_back();
      suppression["kind"] = known->reason.empty() ? "external" : "inSource";
      suppression["justification"] =
          known->reason.empty() ? "in the baseline" : engine::printable(known->reason);
    }
    if (!finding.related || finding.related->lines.empty()) return;
    Json related = place(first_line(*finding.related), result);
    related["message"] = message(related_role(finding.kind));
    added["relatedLocations"].push_back(related);
  }

  std::map<std::string_view, std::string_view> rules_;
  Json results_ = Json::array();
};

}  // namespace

std::string sarif_report(const std::vector<Result>& results) {
  Log log;
  for (const Result& result : results) log.add(result);
  return log.json().dump(2) + "\n";
}

}  // namespace warpcheck::report

// Results as JUnit XML: a suite for each file and operator, and a test case for each domain.
#include <fmt/core.h>
#include <algorithm>
#include "report/formats.h"
#include "report/text/text.h"

namespace warpcheck::report {
namespace {

using engine::markup_escaped;
using properties::DomainVerdict;
using properties::Verdict;

struct TestCase {
  std::string name;
  std::string outcome;  // The element: "failure", "error" or "skipped". Empty for a pass.
  std::string type;
  std::string message;
  std::string details;
};

TestCase domain_case(const Result& result, const properties::DomainReport& domain) {
  TestCase test{.name = std::string(name(domain.domain))};
  for (const Diagnostic& diagnostic : result.findings) {
    if (!diagnostic.example || std::ranges::count(diagnostic.example->domains, domain.domain) == 0) continue;
    test.details += text_finding(result, diagnostic);
    const executor::Finding& finding = diagnostic.finding;
    if (!is_new_fault(diagnostic) || !test.type.empty()) continue;
    test.type = name(finding.kind);
    test.message = finding.message;
  }
  switch (domain.verdict()) {
    case DomainVerdict::pass:
      break;
    case DomainVerdict::fault:
      test.outcome = "failure";
      break;
    case DomainVerdict::inconclusive:
      test.outcome = "error";
      test.type = name(Verdict::inconclusive);
      test.message = "warpcheck lacks " + result.limitations.at(0).what;
      break;
    case DomainVerdict::refused:
    case DomainVerdict::skipped:
      test.outcome = "skipped";
      test.message = domain.refused > 0 ? "every case was refused: " + domain.refusal : "no case applies";
      break;
  }
  return test;
}

std::vector<TestCase> test_cases(const Result& result) {
  std::vector<TestCase> tests;
  for (const properties::DomainReport& domain : result.domains) tests.push_back(domain_case(result, domain));
  if (result.domains.empty() && (result.verdict == Verdict::pass || result.verdict == Verdict::fault)) {
    return {{"check", result.verdict == Verdict::fault ? "failure" : "", std::string(name(result.verdict)),
             result.message, text_report(result, false)}};
  }
  // A file that did not load, or compared no value, has no domain to show that it did not pass.
  if (result.verdict != Verdict::pass && result.verdict != Verdict::fault &&
      (result.limitations.empty() || tests.empty())) {
    tests.push_back(
        {"check", "error", std::string(name(result.verdict)), result.message, text_report(result, false)});
  }
  return tests;
}

std::string case_xml(const TestCase& test, const std::string& suite) {
  const std::string message = markup_escaped(test.message.substr(0, test.message.find('\n')));
  std::string body;
  if (test.outcome == "skipped") {
    body = fmt::format(R"(<skipped message="{}"/>)", message);
  } else if (!test.outcome.empty()) {
    body = fmt::format(R"(<{0} type="{1}" message="{2}">{3}</{0}>)", test.outcome, test.type, message,
                       markup_escaped(test.details));
  } else if (!test.details.empty()) {
    body = "<system-out>" + markup_escaped(test.details) + "</system-out>";
  }
  return fmt::format("    <testcase classname=\"{}\" name=\"{}\">{}</testcase>\n", suite, test.name, body);
}

std::string suite_xml(const Result& result) {
  const std::vector<TestCase> tests = test_cases(result);
  const auto count = [&](const char* outcome) {
    return std::ranges::count(tests, outcome, &TestCase::outcome);
  };
  const std::string suite = markup_escaped(result.file + (result.op.empty() ? "" : ": " + result.op));
  std::string xml =
      fmt::format("  <testsuite name=\"{}\" tests=\"{}\" failures=\"{}\" errors=\"{}\" skipped=\"{}\">\n",
                  suite, tests.size(), count("failure"), count("error"), count("skipped"));
  if (result.seed) {
    xml += fmt::format("    <properties><property name=\"seed\" value=\"{}\"/></properties>\n", *result.seed);
  }
  for (const TestCase& test : tests) xml += case_xml(test, suite);
  return xml + "  </testsuite>\n";
}

}  // namespace

std::string junit_report(const std::vector<Result>& results) {
  std::string xml = "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"warpcheck\">\n";
  for (const Result& result : results) xml += suite_xml(result);
  return xml + "</testsuites>\n";
}

}  // namespace warpcheck::report

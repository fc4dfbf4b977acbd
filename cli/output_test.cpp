#include "cli/output.h"

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "cli/files.h"
#include "cli/report_formats.h"
#include "cli/selection.h"
#include "cli/text_report.h"
#include "properties/case_file.h"
#include "runner/system/files.h"
#include "runner/testing.h"

namespace warpcheck::cli {
namespace {

namespace fs = std::filesystem;
using properties::Domain;
using properties::Verdict;
using ::testing::HasSubstr;
using ::testing::Not;

class Reports : public ::testing::Test {
 protected:
  Reports() {
    fs::current_path(folder_.path());
    runner::write_file("k.cu", "// one\r\n  y[i] = a<b> & c;\r\n");
  }
  ~Reports() override { fs::current_path(WARPCHECK_BINARY_DIR); }

  // One overrun in `shapes`, and a refused `layout`.
  static FileResult faulty() {
    const reference::Operator& op = *reference::find_operator("scalar_mul");
    const executor::Finding finding{
        .kind = executor::Kind::out_of_bounds,
        .message = "write past y",
        .site = {.lines = {{fs::absolute("k.cu"), 2}}, .thread = executor::ThreadId{{1, 0, 0}, {3, 0, 0}}}};
    FileResult result{.file = "k.cu", .arch = 90, .seed = 7};
    result.report = {
        .op = &op,
        .precisions = {properties::Precision::float32},
        .domains = {{.domain = Domain::nominal, .cases = 1, .sampled = 1, .blocks = 5000, .blocks_run = 47},
                    {.domain = Domain::shapes, .cases = 8, .faulted = 1, .refused = 2, .refusal = "odd"},
                    {.domain = Domain::layout, .cases = 3, .refused = 3, .refusal = "unaligned"}},
        .findings = {
            {finding, properties::plain_case(op, properties::Precision::float32, {1, 3}), {Domain::shapes}}}};
    result.report.conclude();
    return result;
  }

  static FileResult saved(FileResult result, const Settings& settings = {.out = "out"}) {
    Output(settings, {}).save_cases(result);
    return result;
  }

  runner::TemporaryFolder folder_;
};

TEST_F(Reports, AFindingReadsLikeACompilersDiagnostic) {
  EXPECT_EQ(text_report(saved(faulty()), false), R"(k.cu:2: out-of-bounds: write past y
    2 |   y[i] = a<b> & c;
  block (1,0,0), thread (3,0,0); smallest case: count=3
  replay: warpcheck replay out/k-out-of-bounds.json k.cu

nominal pass (sampled)   shapes FAULT (25% refused)   layout refused
  nominal: sampled, 47 of 5,000 blocks
  shapes: refused with: odd
  layout: refused with: unaligned
k.cu: fault: 1 fault in 12 cases (scalar_mul, compute_90, seed 7)
)");
}

TEST_F(Reports, TheReplayCommandRepeatsTheFlags) {
  FileResult result = faulty();
  result.selection_words = selection_words({.build = {80, {"-DNAME=a b"}}});
  EXPECT_EQ(saved(result, {.strict = true, .out = "my cases"}).saved.at(0).replay,
            "warpcheck replay 'my cases/k-out-of-bounds.json' k.cu --strict --arch 80 -- '-DNAME=a b'");
}

TEST_F(Reports, JsonHasEveryFieldOfFormatOne) {
  const auto expected = nlohmann::json::parse(R"({"format": 1, "files": [{
    "file": "k.cu", "op": "scalar_mul", "verdict": "fault", "cases": 12, "message": "1 fault in 12 cases",
    "arch": 90, "seed": 7, "domains": {"nominal": "pass", "shapes": "fault", "layout": "refused"},
    "counts": {"nominal": {"blocks": 5000, "blocks_run": 47}, "shapes": {"refused": 2}},
    "findings": [{"kind": "out-of-bounds", "severity": "fault", "domain": "shapes", "line": 2,
                  "source": "k.cu", "message": "write past y", "case": "out/k-out-of-bounds.json"}]}]})");
  const nlohmann::json actual = nlohmann::json::parse(json_report({saved(faulty())})).flatten();
  const nlohmann::json fields = expected.flatten();
  for (const auto& field : fields.items()) EXPECT_EQ(actual.at(field.key()), field.value()) << field.key();
}

TEST_F(Reports, JunitHasATestForEachDomain) {
  const std::string xml = junit_report({saved(faulty())});
  EXPECT_THAT(xml, HasSubstr(R"(name="k.cu: scalar_mul" tests="3" failures="1" errors="0" skipped="1")"));
  EXPECT_THAT(xml,
              HasSubstr(R"(name="shapes"><failure type="out-of-bounds" message="write past y">k.cu:2:)"));
  EXPECT_THAT(xml, HasSubstr("a&#60;b&#62; &#38; c;"));
}

TEST_F(Reports, JunitNeverShowsAnUncheckedFileAsPassed) {
  for (const Verdict verdict : {Verdict::unusable, Verdict::inconclusive}) {
    EXPECT_THAT(junit_report({{.file = "k.cu", .report = {.verdict = verdict, .message = "why"}}}),
                HasSubstr(R"(tests="1" failures="0" errors="1")"));
  }
}

TEST_F(Reports, AUsersTextStaysText) {
  FileResult result = faulty();
  result.file = "\x1b[2J\"<caf\xE9>.cu";
  result.report.findings[0].finding.message = result.file;
  result = saved(result);
  EXPECT_THAT(text_report(result, false), Not(::testing::ContainsRegex("\x1b|\xE9")));
  EXPECT_THAT(junit_report({result}), HasSubstr(R"(message="\x1b[2J&#34;&#60;caf\xe9&#62;.cu")"));
  EXPECT_TRUE(nlohmann::json::accept(json_report({result})));
}

TEST_F(Reports, ANewCaseNeverReplacesAnEarlierOne) {
  FileResult other = faulty();
  other.report.findings[0].smallest.sizes = {1, 5};
  EXPECT_EQ(saved(faulty()).saved[0].path, "out/k-out-of-bounds.json");
  EXPECT_EQ(saved(other).saved[0].path, "out/k-out-of-bounds-2.json");
  EXPECT_EQ(saved(faulty()).saved[0].path, "out/k-out-of-bounds.json");
  EXPECT_EQ(std::distance(fs::directory_iterator("out"), {}), 2);
}

TEST_F(Reports, WhatCannotBeWrittenInItsPlaceIsKeptElsewhere) {
  const runner::ScopedVariable temporary("TMPDIR", folder_.path());
  const std::string path = saved(faulty(), {.out = "k.cu/out"}).saved.at(0).path;
  EXPECT_EQ(properties::case_from_json(read_file(path, 1 << 20)).sizes, properties::Sizes({1, 3}));

  const Settings settings{.json = "/dev/full"};
  Output output(settings, {});
  output.add({.file = "k.cu", .report = {.verdict = Verdict::pass}});
  EXPECT_EQ(output.finish(), Verdict::unusable);
  EXPECT_TRUE(std::ranges::any_of(fs::recursive_directory_iterator("."), [](const auto& entry) {
    return entry.path().filename() == "report.json";
  }));
}

}  // namespace
}  // namespace warpcheck::cli

// --baseline and `warpcheck: ignore`, from outside.
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "cli/testing/program.h"
#include "engine/support/text.h"

namespace warpcheck::cli::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::HasSubstr;
using ::testing::Not;

const fs::path root = WARPCHECK_SOURCE_DIR;
const std::string flawed = root / "cli/test_files/flawed.cu";

class KnownFindings : public ::testing::Test {
 protected:
  KnownFindings() { fs::current_path(folder_.path()); }
  ~KnownFindings() override { fs::current_path(WARPCHECK_BINARY_DIR); }

  // Gives all that it prints.
  static std::string expect(int code, const std::string& command, const std::string& file,
                            const std::string& options) {
    std::vector<std::string> words{command, file};
    for (const std::string& word : engine::split(options, ' ')) words.push_back(word);
    const Result result = Program(words).wait();
    EXPECT_EQ(result.code, code) << options << "\n" << result.out << result.error;
    return result.out + result.error;
  }

  static std::string check(int code, const std::string& options, const std::string& file = flawed) {
    return expect(code, "check", file, "--backend cpu --cases 60 --domains shapes,empty " + options);
  }

  // A copy of flawed.cu in which `with` follows `part`.
  static std::string edited(const std::string& part, const std::string& with) {
    std::string text = runner::read_file(flawed).value();
    runner::write_file("flawed.cu", text.insert(text.find(part) + part.size(), with));
    return "flawed.cu";
  }

  static nlohmann::json read(const char* path) {
    return nlohmann::json::parse(runner::read_file(path).value());
  }

  runner::TemporaryFolder folder_;
};

TEST_F(KnownFindings, ABaselineSurvivesMovedLinesAndAnotherSeedAndHidesNoOtherFault) {
  check(1, "--seed 1 --json known.json -- -DNO_GUARD");
  const std::string moved = edited("#include <cstdint>", "\r\n\n// More lines.\n");
  const std::string text =
      check(0, "--seed 2 --baseline known.json --sarif s --junit j -- -DNO_GUARD", moved);
  EXPECT_THAT(text, HasSubstr("flawed.cu:28: known: out-of-bounds: read"));
  EXPECT_THAT(text, HasSubstr("no new fault in"));
  EXPECT_THAT(runner::read_file("j").value(), Not(HasSubstr("<failure")));
  const nlohmann::json sarif = read("s")["runs"][0]["results"][0];
  EXPECT_EQ(sarif["partialFingerprints"]["warpcheck/v1"],
            read("known.json")["files"][0]["findings"][0]["fingerprint"]);
  EXPECT_EQ(sarif["suppressions"][0]["kind"], "external");
  EXPECT_THAT(check(1, "--seed 1 --baseline known.json -- -DNO_GUARD -DNO_BLOCKS"),
              HasSubstr("1 new fault in"));
}

TEST_F(KnownFindings, AHarmlessRaceHidesNeitherWrongValuesNorItsCopy) {
  check(1, "--seed 1 --json known.json -- -DRACE");
  check(0, "--seed 2 --baseline known.json --json renewed.json -- -DRACE");
  EXPECT_THAT(check(1, "--seed 2 --baseline renewed.json -- -DRACE -DWRONG_AT_SOME_SIZES"),
              HasSubstr("flawed.cu:25: wrong-value"));
  EXPECT_THAT(check(1, "--seed 2 --baseline known.json -- -DRACE -DSECOND_RACE"),
              HasSubstr("flawed.cu:13: race"));
}

TEST_F(KnownFindings, AWrongValueThatHasSpreadIsNew) {
  check(1, "--seed 1 --json known.json -- -DWRONG_AT_SOME_SIZES");
  check(0, "--seed 2 --baseline known.json -- -DWRONG_AT_SOME_SIZES");
  EXPECT_THAT(check(1, "--seed 2 --baseline known.json -- -DWRONG_EVERYWHERE"), HasSubstr("a new cause"));
}

TEST_F(KnownFindings, AReportOfTheFirstReleaseIsABaseline) {
  const std::string options =
      "--seed 3 --baseline " + (root / "corpus/released/7d235bb/reports/check.json").string();
  EXPECT_THAT(check(0, options, root / "corpus/specimens/missing_tail_guard/faulty.cu"),
              HasSubstr("2 known findings"));
}

TEST_F(KnownFindings, ACommentNeedsItsKindAndAReasonAndLeavesValuesJudged) {
  const std::string store = "last_thread = threadIdx.x;";
  EXPECT_THAT(check(0, "-- -DRACE", edited(store, "  // warpcheck: ignore(barrier, race) nothing reads it")),
              HasSubstr("ignored: nothing reads it"));
  const std::string above = edited("#ifdef RACE", "\n  /* warpcheck: ignore(race) nothing reads it */");
  const std::string text = check(1, "-- -DRACE -DWRONG_EVERYWHERE", above);
  EXPECT_THAT(text, HasSubstr("known: race"));
  EXPECT_THAT(text, HasSubstr(": wrong-value"));
  EXPECT_THAT(check(1, "-- -DRACE", edited(store, "  // warpcheck: ignore(race)")), HasSubstr("no reason"));
}

TEST_F(KnownFindings, InstancesOfATemplateShareAProgramsFinding) {
  runner::write_file(
      "main.cu",
      "template <class T> __global__ void put(T* v) { *v = threadIdx.x; }\n"
      "template <class T> void launch() { T* v; cudaMalloc(&v, 8); put<<<1, 2>>>(v); cudaFree(v); }\n"
      "int main() { launch<int>(); launch<double>(); }\n");
  EXPECT_THAT(expect(1, "run", "main.cu", "--json known.json"), HasSubstr("fault: 1 fault"));
  EXPECT_THAT(expect(0, "run", "main.cu", "--baseline known.json"), HasSubstr("1 known finding"));
}

TEST_F(KnownFindings, ABaselineMustBeAReportAndIsNeverOverwritten) {
  EXPECT_THAT(check(2, "--baseline absent.json"), HasSubstr("cannot read the baseline"));
  runner::write_file("known.json", R"({"format": 1, "mutants": []})");
  EXPECT_THAT(check(2, "--baseline known.json"), HasSubstr("is not a report"));
  runner::write_file("known.json", "\xEF\xBB\xBF{\"files\": []}\r\n");
  EXPECT_THAT(check(2, "--baseline known.json --json known.json"), HasSubstr("would overwrite"));
}

}  // namespace
}  // namespace warpcheck::cli::testing

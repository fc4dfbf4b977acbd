#include <gmock/gmock.h>

#include <fstream>
#include <nlohmann/json.hpp>

#include "cli/testing/program.h"

namespace warpcheck::cli {
namespace {

using ::testing::HasSubstr;

// The zero at its line 9 never reaches an output, so a mutant that changes it is equivalent.
constexpr const char* with_barrier = WARPCHECK_SOURCE_DIR "/corpus/specimens/missing_barrier/mended.cu";
constexpr const char* unreached = WARPCHECK_SOURCE_DIR "/cli/test_files/unreached.cu";

testing::Result mutate_with_reasons(const std::string& reasons) {
  const runner::TemporaryFolder folder;
  const std::string path = folder.path() / "reasons.txt";
  std::ofstream(path) << reasons;
  return testing::Program(
             {"mutate", unreached, "--cases", "60", "--equivalents", path, "--min-score", "100", "-j", "1"})
      .wait();
}

TEST(MutateCommand, NamesTheSurvivorAndKillsWhatAllcloseCannot) {
  const runner::TemporaryFolder folder;
  const std::string json = folder.path() / "mutants.json";
  const testing::Result result =
      testing::Program({"mutate", with_barrier, "--json", json, "--min-score", "100"}).wait();
  EXPECT_EQ(result.code, 1) << result.error;
  EXPECT_THAT(result.out, HasSubstr("mended.cu:9: survived: changed constant"));
  const auto report = nlohmann::json::parse(runner::read_file(json).value());
  EXPECT_EQ(report["killed"], report["tried"].get<int>() - 1);
  EXPECT_LT(report["killed_by_allclose"], report["killed"]);
  std::vector<std::string> barriers;
  for (const auto& mutant : report["mutants"]) {
    if (mutant["kind"] == "dropped barrier")
      barriers.push_back(mutant["line"].dump() + mutant["killed_by"].dump());
  }
  EXPECT_THAT(barriers, ::testing::ElementsAre("10\"race\""));
}

TEST(MutateCommand, KindsChooseTheMutants) {
  const std::string file = WARPCHECK_SOURCE_DIR "/corpus/right/scalar_mul_tickets.cu";
  const testing::Result result =
      testing::Program({"mutate", file, "--cases", "60", "--kinds", "atomic,dropped-barrier", "--kinds",
                        "dropped fence", "--json", "-"})
          .wait();
  ASSERT_EQ(result.code, 0) << result.error;
  const auto report = nlohmann::json::parse(result.out);
  std::vector<std::string> fates;
  for (const auto& mutant : report["mutants"])
    fates.push_back(mutant["kind"].dump() + mutant["killed_by"].dump());
  EXPECT_THAT(fates, ::testing::ElementsAre(R"("lost atomic""race")", R"("dropped barrier""uninitialised")"));
}

TEST(MutateCommand, KindsThatChooseNothingAreNoPass) {
  for (const auto& [kinds, code, complaint] : {std::tuple{"atom", 2, "did you mean lost atomic?"},
                                               {"", 2, "kind of mutant"},
                                               {"fence", 3, "no mutant of the kinds"}}) {
    const testing::Result result =
        testing::Program({"mutate", with_barrier, "--cases", "60", "--kinds", kinds}).wait();
    EXPECT_EQ(result.code, code) << kinds;
    EXPECT_THAT(result.out + result.error, HasSubstr(complaint));
  }
}

TEST(MutateCommand, AReasonExcusesOnlyTheSurvivorsThatItNames) {
  const std::string reasons =
      "warpcheck equivalents 1\r\nunreachable: Blocks have 256 threads.\r\nat: y[0] = 2;\r\n";
  const testing::Result partly = mutate_with_reasons(reasons + "change: dropped store");
  EXPECT_EQ(partly.code, 1) << partly.error;
  EXPECT_THAT(partly.out,
              ::testing::ContainsRegex("unreached.cu:11: survived: changed constant.*no case reaches it"));
  EXPECT_THAT(partly.out, ::testing::Not(HasSubstr("survived: dropped store")));
  const testing::Result wholly =
      mutate_with_reasons(reasons + "change: dropped store\nchange: changed constant");
  EXPECT_EQ(wholly.code, 0) << wholly.out;
  EXPECT_THAT(wholly.out, HasSubstr("100.0% without the 2 equivalent"));
}

TEST(MutateCommand, AReasonThatTheCasesContradictExcusesNothing) {
  const runner::TemporaryFolder folder;
  const std::string path = folder.path() / "reasons.txt";
  std::ofstream(path) << "warpcheck equivalents 1\nunreachable: No.\nat: tile\nchange: becomes";
  const testing::Result result =
      testing::Program({"mutate", with_barrier, "--cases", "60", "--equivalents", path, "-j", "1"}).wait();
  EXPECT_THAT(result.out, HasSubstr("mended.cu:9: survived: changed constant"));
}

TEST(MutateCommand, ADamagedFileOfReasonsIsRefusedAtItsLine) {
  for (const auto& [text, complaint] :
       {std::pair{"same: a\n", ":1: the first line"},
        {"warpcheck equivalents 1\n\nsame: a\nchange: b", ":4: a change needs"},
        {"warpcheck equivalents 1\nwhy: a", ":2: a line starts with"},
        {"warpcheck equivalents 1\nsame: a\nat:", ":3: nothing follows"}}) {
    const testing::Result result = mutate_with_reasons(text);
    EXPECT_EQ(result.code, 2);
    EXPECT_THAT(result.error, HasSubstr(complaint));
  }
}

TEST(UnreachedLines, AreNamedByAPass) {
  const testing::Result result =
      testing::Program({"check", unreached, "--cases", "30", "--json", "-"}).wait();
  EXPECT_EQ(result.code, 0);
  EXPECT_THAT(result.error, HasSubstr("no case reached " + std::string(unreached) + ":11\n"));
  const auto lines = nlohmann::json::parse(result.out)["files"][0]["unreached"];
  ASSERT_EQ(lines.size(), 1);
  EXPECT_EQ(lines[0]["line"], 11);
}

// The file refuses some sizes, so a spare core runs huge cases that the check then does not ask for.
TEST(LineCounts, DoNotDependOnTheCores) {
  const runner::TemporaryFolder folder;
  const auto page = [&](const std::string& cores) {
    const std::string html = folder.path() / "report.html";
    const std::string file = WARPCHECK_SOURCE_DIR "/corpus/right/scalar_mul_refusing.cu";
    EXPECT_EQ(testing::Program({"check", file, "--seed", "1", "-j", cores, "--html", html}).wait().code, 0);
    return runner::read_file(html).value();
  };
  EXPECT_EQ(page("2"), page("1"));
}

TEST(MutateCommand, AFaultyFileIsReportedAndNotMutated) {
  const runner::TemporaryFolder folder;
  const testing::Result result =
      testing::Program({"mutate", WARPCHECK_SOURCE_DIR "/examples/scale.cu", "--out", folder.path()}).wait();
  EXPECT_EQ(result.code, 1);
  EXPECT_THAT(result.out, HasSubstr("only a file that passes --strict can be mutated"));
}

}  // namespace
}  // namespace warpcheck::cli

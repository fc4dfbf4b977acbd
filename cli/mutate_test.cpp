#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "cli/testing/program.h"

namespace warpcheck::cli {
namespace {

using ::testing::HasSubstr;

// The zero at its line 9 never reaches an output, so a mutant that changes it is equivalent.
constexpr const char* with_barrier = WARPCHECK_SOURCE_DIR "/corpus/specimens/missing_barrier/mended.cu";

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

TEST(MutateCommand, AFaultyFileIsReportedAndNotMutated) {
  const runner::TemporaryFolder folder;
  const testing::Result result =
      testing::Program({"mutate", WARPCHECK_SOURCE_DIR "/examples/scale.cu", "--out", folder.path()}).wait();
  EXPECT_EQ(result.code, 1);
  EXPECT_THAT(result.out, HasSubstr("only a file that passes --strict can be mutated"));
}

}  // namespace
}  // namespace warpcheck::cli

// Campaigns, corpora and their minimisation, on a fake subject with fake coverage.
#include "fuzz/campaign/campaign.h"

#include <gtest/gtest.h>
#include <sys/resource.h>

#include <algorithm>
#include <bit>
#include <csignal>
#include <future>
#include <random>

#include "fuzz/corpus/minimise.h"
#include "fuzz/strategies/strategy.h"
#include "properties/cases/case_file.h"
#include "properties/testing/fake_subject.h"

namespace warpcheck::fuzz {
namespace {

namespace fs = std::filesystem;
using properties::Domain;
using properties::Index;
using properties::Verdict;
using properties::testing::FakeCall;
using properties::testing::FakeSubject;
using properties::testing::Flaw;
using properties::testing::sample_case;
using Search = CampaignOptions::Search;

// Reports a comparison as the executor does. Line `site` runs if the operands are equal.
bool equal(FakeCall& call, std::uint32_t site, Index a, Index b) {
  executor::Coverage& coverage = call.outcome.statistics.coverage;
  coverage.edges.push_back({4 * site + (a < b ? 0 : a == b ? 1 : 2), 1});
  coverage.comparisons.push_back(
      {site, 8, false, static_cast<std::uint64_t>(a), static_cast<std::uint64_t>(b)});
  if (call.call.options.line_coverage)
    coverage.lines.push_back({{"fake.cu", static_cast<int>(site)}, a == b});
  return a == b;
}

void two_paths(FakeCall& call) {
  equal(call, 1, call.elements() % 7, 3);
  equal(call, 2, call.elements(), 100);
}

void wrong_at_two_lengths(FakeCall& call) {
  const bool first = equal(call, 1, call.elements(), 1234);
  if ((equal(call, 2, call.elements(), 567) || first) && call.has_values()) call.values[0].back() += 1e30;
}

class Fuzz : public ::testing::Test {
 protected:
  CampaignOptions options(std::uint64_t cases, Search search = Search::guided) {
    return {.corpus = root_,
            .search = search,
            .domains = {Domain::shapes, Domain::values},
            .seconds = 1e6,
            .cases = cases,
            .seed = 1,
            .complain = [this](const std::string& message) { complaints_.push_back(message); }};
  }

  CampaignOptions alone(const std::string& strategy, std::uint64_t cases) {
    CampaignOptions chosen = options(cases);
    std::erase_if(chosen.strategies, [&](const StrategyRow& row) { return row.name != strategy; });
    chosen.check_first = false;
    chosen.stop_at_fault = true;
    return chosen;
  }

  CampaignResult campaign(const Flaw& flaw, CampaignOptions options) const {
    FakeSubject subject("scalar_mul", flaw);
    options.load = [&] { return std::make_shared<FakeSubject>("scalar_mul", flaw); };
    return run_campaign(subject, target_, options);
  }

  Corpus corpus() { return {root_, *target_.op, options(0).complain}; }

  Minimised minimised(
      const Flaw& flaw, const std::function<void(std::uint64_t)>& progress = [](auto) {}) {
    FakeSubject subject("scalar_mul", flaw);
    Corpus folder = corpus();
    return minimise(subject, target_, folder, progress);
  }

  void add(std::initializer_list<Index> lengths) {
    for (const Index length : lengths) corpus().add(sample_case("scalar_mul", {1, length}), {});
  }

  std::vector<Index> lengths() {
    std::vector<Index> found;
    for (const StoredCase& each : corpus().read_new()) found.push_back(each.c.sizes[1]);
    return found;
  }

  fs::path saved(const properties::Case& c) const {
    fs::path path = scratch_.path() / "saved.json";
    runner::write_file(path, properties::to_json(c, "a note"));
    return path;
  }

  runner::TemporaryFolder scratch_;
  const fs::path root_ = scratch_.path() / "corpus";
  const properties::Target target_{reference::find_contract("scalar_mul"), {properties::Precision::float32}};
  std::vector<std::string> complaints_;
};

// Every write of this process fails, as on a full disk.
class NoRoom {
 public:
  NoRoom() : handler_(std::signal(SIGXFSZ, SIG_IGN)) {
    getrlimit(RLIMIT_FSIZE, &before_);
    const rlimit little{16, before_.rlim_max};
    setrlimit(RLIMIT_FSIZE, &little);
  }
  ~NoRoom() {
    setrlimit(RLIMIT_FSIZE, &before_);
    std::signal(SIGXFSZ, handler_);
  }

 private:
  void (*handler_)(int);
  rlimit before_{};
};

TEST_F(Fuzz, GuidanceFindsTwoFaultsThatLookAlikeWhereChanceFindsNone) {
  EXPECT_EQ(campaign(wrong_at_two_lengths, options(400, Search::unguided)).report.verdict, Verdict::pass);
  std::multiset<Index> found;
  for (const auto& each : campaign(wrong_at_two_lengths, options(400)).report.findings)
    found.insert(each.smallest.sizes[1]);
  EXPECT_EQ(found, (std::multiset<Index>{567, 1234}));
}

TEST_F(Fuzz, AConstantThatFloatsAreComparedWithIsTriedAsAValueAndAsAScalar) {
  const auto two_constants = [](FakeCall& call) {
    const auto is = [&](std::uint32_t site, double a, double b) {
      call.outcome.statistics.coverage.comparisons.push_back(
          {site, 8, true, std::bit_cast<std::uint64_t>(a), std::bit_cast<std::uint64_t>(b)});
      return a == b;
    };
    if (!call.has_values()) return;
    if (is(1, call.inputs.arrays[0][0], 42.125)) call.report(executor::Kind::out_of_bounds, 1);
    if (is(2, -17.5, call.inputs.scalars[0])) call.report(executor::Kind::out_of_bounds, 2);
  };
  EXPECT_EQ(campaign(two_constants, options(400)).report.findings.size(), 2);
}

TEST_F(Fuzz, AConstantIsAlsoFoundByItsBitsAndTriedAtOtherSizes) {
  CampaignOptions until_found = options(5000);
  until_found.stop_at_fault = true;
  const auto bits = [](double value) { return std::bit_cast<std::int32_t>(static_cast<float>(value)); };
  const auto at_some_sizes = [&](FakeCall& call) {
    if (call.has_values() && equal(call, 1, bits(call.inputs.arrays[0][0]), bits(42.125)) &&
        call.elements() > 50)
      call.report(executor::Kind::out_of_bounds, 1);
  };
  EXPECT_EQ(campaign(at_some_sizes, until_found).report.verdict, Verdict::fault);
}

TEST_F(Fuzz, AFaultAtManySizesIsOneFindingAndNoOtherDomainIsBlamed) {
  CampaignOptions two_threads = options(600);
  two_threads.jobs = 2;
  const auto ragged = [](FakeCall& call) {
    two_paths(call);
    if (!equal(call, 3, call.elements() % 4, 0) && call.has_values()) call.unwritten = call.elements() - 1;
  };
  const properties::Report report = campaign(ragged, two_threads).report;
  ASSERT_EQ(report.findings.size(), 1);
  EXPECT_EQ(report.findings[0].smallest.sizes[1], 1);
  EXPECT_EQ(report.findings[0].domains, std::vector{Domain::shapes});
  EXPECT_GT(report.domains[1].cases, 0);
}

TEST_F(Fuzz, TheWalkFindsALengthThatNothingIsComparedWith) {
  CampaignOptions until_found = options(20'000);
  until_found.stop_at_fault = true;
  const auto silent = [](FakeCall& call) {
    if (call.elements() == 783 && call.has_values()) call.values[0].back() += 1e30;
  };
  EXPECT_EQ(campaign(silent, until_found).report.findings.at(0).smallest.sizes[1], 783);
}

TEST(Tracer, LeavesAJudgementTheBranchesThatACheckNeeds) {
  FakeSubject subject("scalar_mul", [](FakeCall& call) {
    call.outcome.statistics.coverage.branches = {2, 4};
  });
  const Execution execution = Tracer(subject, false).trace(sample_case("scalar_mul", {1, 5}));
  EXPECT_EQ(execution.judgement.statistics.coverage.branches, (std::vector<executor::BranchId>{2, 4}));
}

TEST_F(Fuzz, TheWalkLeavesOutNoLength) {
  std::set<Index> seen;
  campaign([&](FakeCall& call) { seen.insert(call.elements()); }, alone("walk", 200));
  for (Index length = 1; length <= 80; ++length) EXPECT_TRUE(seen.contains(length)) << length;
}

TEST_F(Fuzz, LibFuzzerTakesARarePathOfTheCorpusWithOtherSizesAndValues) {
  // How many lengths, and how many factors, took the path. One campaign has too few to tell skill from luck.
  const auto variety = [&](const std::string& strategy) {
    std::pair<std::size_t, std::size_t> total;
    for (const std::uint64_t seed : {1, 2, 3, 4}) {
      fs::remove_all(root_);
      add({2400});
      std::set<Index> lengths;
      std::set<std::uint64_t> factors;
      const auto in_a_window = [&](FakeCall& call) {
        if (!equal(call, 1, call.elements() / 16, 150)) return;
        lengths.insert(call.elements());
        factors.insert(std::bit_cast<std::uint64_t>(call.inputs.scalars[0]));
      };
      CampaignOptions chosen = alone(strategy, 6000);
      chosen.seed = seed;
      campaign(in_a_window, chosen);
      total.first += lengths.size();
      total.second += factors.size();
    }
    return total;
  };
  const auto [lengths, factors] = variety("libfuzzer");
  const auto [lengths_by_chance, factors_by_chance] = variety("random");
  EXPECT_GT(lengths, lengths_by_chance);
  EXPECT_GT(factors, 2 * factors_by_chance);
}

TEST_F(Fuzz, StrategiesShareTheCostAsTheirRowsSay) {
  struct Counting final : Strategy {
    explicit Counting(double& total) : spent(total) {}
    bool step(Job& job) override {
      const double before = job.spent();
      job.run({sample_case("scalar_mul", {1, 5}), {}});
      spent += job.spent() - before;
      return true;
    }
    double& spent;
  };
  std::array<double, 2> spent{};
  CampaignOptions two = alone("none", 400);
  two.strategies = {{"more", 3, [&](const SearchSpace&) { return std::make_unique<Counting>(spent[0]); }},
                    {"less", 1, [&](const SearchSpace&) { return std::make_unique<Counting>(spent[1]); }}};
  campaign(two_paths, two);
  EXPECT_NEAR(spent[0] / spent[1], 3, 0.1);
}

TEST_F(Fuzz, ACampaignResumesWithTheCoverageAndTheFaultsOfTheLast) {
  const CampaignResult first = campaign(wrong_at_two_lengths, options(400));
  const CampaignResult second = campaign(wrong_at_two_lengths, options(0, Search::none));
  EXPECT_EQ(second.figures.read, first.figures.added);
  EXPECT_EQ(second.figures.features, first.figures.features);
  EXPECT_EQ(second.report.findings.size(), 2);
  EXPECT_EQ(second.lines.covered(), 2);
}

TEST_F(Fuzz, OneThreadRepeatsASeedsCases) {
  const auto calls = [&] {
    fs::remove_all(root_);
    std::vector<Index> seen;
    campaign([&](FakeCall& call) { two_paths(call), seen.push_back(call.elements()); }, options(300));
    return seen;
  };
  EXPECT_EQ(calls(), calls());
}

TEST_F(Fuzz, TwoCampaignsShareAFolder) {
  CampaignOptions other = options(300);
  other.seed = 2;
  auto second = std::async(std::launch::async, [&] { return campaign(two_paths, other); });
  const std::uint64_t features =
      std::max(campaign(two_paths, options(300)).figures.features, second.get().figures.features);
  EXPECT_GE(campaign(two_paths, options(0, Search::none)).figures.features, features);
  EXPECT_TRUE(complaints_.empty());
}

TEST_F(Fuzz, ADamagedFileIsNamedAndSkippedAndNeverRemoved) {
  add({3, 10});
  const fs::path damaged = root_ / "scalar_mul/cut.json";
  runner::write_file(damaged, "{\"format\": 1, \"op");
  const CampaignResult result = campaign(two_paths, options(0, Search::none));
  EXPECT_EQ(result.figures.read, 2);
  EXPECT_EQ(result.figures.damaged, 1);
  ASSERT_EQ(complaints_.size(), 1);
  EXPECT_NE(complaints_[0].find(damaged), std::string::npos);
  minimised(two_paths);
  EXPECT_TRUE(fs::exists(damaged));
}

TEST_F(Fuzz, AFullDiskIsToldAndLeavesTheCorpusAsItWas) {
  add({59, 66});
  CampaignResult result;
  bool refused = false;
  {
    const NoRoom no_room;
    result = campaign(two_paths, options(100));
    try {
      minimised(two_paths);
    } catch (const runner::LoadError&) {
      refused = true;
    }
  }
  EXPECT_GT(result.figures.unsaved, 0);
  EXPECT_EQ(complaints_.size(), 1);
  EXPECT_TRUE(refused);
  EXPECT_EQ(lengths(), (std::vector<Index>{59, 66}));
  EXPECT_EQ(std::distance(fs::directory_iterator(root_ / "scalar_mul"), {}), 2);
}

TEST_F(Fuzz, MinimisingKeepsTheCoverageWithFewerAndSmallerCases) {
  add({59, 66, 73, 100, 705, 712, 999});
  const Minimised result = minimised(two_paths);
  EXPECT_EQ(result.before.cases, 7);
  EXPECT_EQ(result.after.features, result.before.features);
  // One below 100, one at it and one above.
  const std::vector<Index> kept = lengths();
  ASSERT_EQ(kept.size(), 3);
  EXPECT_EQ(kept[0], 3);
  EXPECT_LT(kept[2], 705);
  EXPECT_EQ(campaign(two_paths, options(0, Search::none)).figures.features, result.before.features);
}

TEST_F(Fuzz, MinimisingWithNoTimeStillDropsWhatIsNotNeeded) {
  add({59, 66, 100, 705, 712});
  FakeSubject subject("scalar_mul", two_paths);
  Corpus folder = corpus();
  minimise(
      subject, target_, folder, [](auto) {}, 0);
  EXPECT_EQ(lengths(), (std::vector<Index>{59, 100, 705}));
}

TEST_F(Fuzz, MinimisingKeepsRegressionsForeignCasesAndThoseAddedMeanwhile) {
  add({3, 10});
  add_regression(root_, saved(sample_case("scalar_mul", {1, 59})));
  properties::Case foreign = sample_case("scalar_mul", {1, 17});
  foreign.precision = properties::Precision::float64;
  corpus().add(foreign, {});
  minimised(two_paths, [&](std::uint64_t) { add({24}); });
  EXPECT_EQ(lengths(), (std::vector<Index>{59, 17, 24}));
}

TEST_F(Fuzz, MinimisingThatIsInterruptedAtAnyRunLosesNothing) {
  add({59, 66, 705});
  for (std::uint64_t last = 1;; ++last) {
    try {
      minimised(two_paths, [&](std::uint64_t runs) {
        if (runs == last) throw runner::Interrupted();
      });
      break;
    } catch (const runner::Interrupted&) {
      ASSERT_EQ(lengths(), (std::vector<Index>{59, 66, 705}));
    }
  }
  EXPECT_EQ(lengths().size(), 2);
}

TEST_F(Fuzz, MergingAddsEachCaseOnceAndKeepsRegressionsSuch) {
  add({1, 2});
  const fs::path other = scratch_.path() / "other";
  Corpus(other, *target_.op, {}).add(sample_case("scalar_mul", {1, 2}), {5, 6, 7});
  add_regression(other, saved(sample_case("scalar_mul", {1, 9})));
  runner::write_file(other / "scalar_mul/junk.json", "junk");
  EXPECT_EQ(merge(root_, other, options(0).complain), 1);
  EXPECT_EQ(complaints_.size(), 1);
  EXPECT_EQ(lengths(), (std::vector<Index>{9, 1, 2}));
}

TEST_F(Fuzz, TheCaseOfASpecThatHasABuiltInOperatorsNameCanBeAdded) {
  const fs::path path = scratch_.path() / "saved.json";
  runner::write_file(path, R"({"format": 1, "op": "scalar_mul", "sizes": {"length": 3}})");
  EXPECT_EQ(add_regression(root_, path).parent_path(), root_ / "scalar_mul/regressions");
}

TEST_F(Fuzz, ACaseCannotNameAFolderOutsideTheCorpus) {
  const fs::path path = scratch_.path() / "saved.json";
  runner::write_file(path, R"({"format": 1, "op": "../elsewhere"})");
  EXPECT_THROW(add_regression(root_, path), runner::LoadError);
}

TEST(Cover, HasEveryFeatureAndNoMemberThatItCouldDoWithout) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 50; ++trial) {
    std::vector<Member> members(30);
    std::map<Feature, int> holders;
    for (Member& member : members) {
      member = {.size = static_cast<double>(random() % 10), .pinned = random() % 16 == 0};
      for (Feature feature = 0; feature < 40; ++feature) {
        if (random() % 6 == 0) member.features.push_back(feature), holders[feature] = 0;
      }
    }
    const std::vector<std::size_t> chosen = choose_cover(members);
    for (const std::size_t k : chosen) {
      for (const Feature feature : members[k].features) ++holders[feature];
    }
    for (const auto& [feature, count] : holders) ASSERT_GT(count, 0);
    for (std::size_t k = 0; k < members.size(); ++k) {
      const bool needed =
          std::ranges::any_of(members[k].features, [&](Feature f) { return holders[f] == 1; });
      ASSERT_TRUE(std::ranges::count(chosen, k) == 1 ? needed || members[k].pinned : !members[k].pinned);
    }
  }
}

TEST(Lines, AreListedAsRangesAndAsLcov) {
  Lines lines;
  for (const int line : {3, 7, 8, 12, 20}) lines.add("k.cu", line, line == 12 ? 5 : 0);
  EXPECT_EQ(lines.missed("k.cu"), "3-8, 20");
  EXPECT_EQ(lines.lcov(),
            "TN:\nSF:k.cu\nDA:3,0\nDA:7,0\nDA:8,0\nDA:12,5\nDA:20,0\nLF:5\nLH:1\nend_of_record\n");
}

}  // namespace
}  // namespace warpcheck::fuzz

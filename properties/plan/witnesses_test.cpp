// What becomes of code that only large sizes run, on a fake whose sampled calls give no values.
#include <gmock/gmock.h>

#include <algorithm>
#include <set>

#include "properties/check.h"
#include "properties/testing/fake_subject.h"

namespace warpcheck::properties::testing {
namespace {

using ::testing::AllOf;
using ::testing::Gt;
using ::testing::HasSubstr;
using ::testing::IsSupersetOf;
using ::testing::SizeIs;

constexpr executor::BranchId usual = executor::branch_id(1);
constexpr executor::BranchId rare = executor::branch_id(2);
constexpr int rare_line = 12;

struct RareCode {
  Index from = 0;  // Elements.
  Index until = INT64_MAX;
  bool wrong = false;
  bool users = true;  // Else it lies in a library's header.
};

// By default with so few cases that all of them are small.
Report checked(const RareCode& code, const std::vector<Domain>& domains, std::uint64_t cases = 2) {
  FakeSubject subject("scalar_mul", [code](FakeCall& call) {
    executor::Coverage& coverage = call.outcome.statistics.coverage;
    coverage.branches = {usual};
    if (call.elements() < code.from || call.elements() >= code.until) return;
    coverage.branches.push_back(rare);
    if (std::ranges::count(call.call.options.branches_to_describe, rare) != 0) {
      coverage.described = {{rare, "a branch"}};
      if (code.users) coverage.described[0].site.lines = {{"fake.cu", rare_line}};
    }
    if (code.wrong && call.has_values()) call.values[0].back() += 1;
  });
  return check(subject, find_targets(subject, &subject.op).at(0), {.domains = domains, .cases = cases});
}

const std::vector with_shapes{Domain::nominal, Domain::shapes};

TEST(Witnesses, RightCodeThatNoCaseTookPassesByASmallerCase) {
  const Report without = checked({.from = INT64_MAX}, with_shapes);
  const Report report = checked({.from = 30'000}, with_shapes);
  EXPECT_EQ(report.verdict, Verdict::pass) << report.message;
  EXPECT_GT(report.total(&DomainReport::compared), without.total(&DomainReport::compared));
}

TEST(Witnesses, WrongCodeThatNoCaseTookIsAFault) {
  const Report report = checked({.from = 30'000, .wrong = true}, with_shapes);
  ASSERT_EQ(report.verdict, Verdict::fault) << report.message;
  EXPECT_EQ(report.findings.at(0).finding.kind, executor::Kind::wrong_value);
}

// The sizes at which a product's cases ran a branch for 1300 <= n < 2000.
std::set<Index> middling_sizes(const std::function<void(Contract&)>& change) {
  std::set<Index> sizes;
  FakeSubject subject("triu_matmul", [&](FakeCall& call) {
    const Index n = call.call.outputs.front().shape.front();
    call.outcome.statistics.coverage.branches = {usual};
    if (n < 1300 || n >= 2000) return;
    call.outcome.statistics.coverage.branches.push_back(rare);
    if (!call.call.options.coverage_probe) sizes.insert(n);
  });
  Contract op = subject.op;
  change(op);
  Target target = find_targets(subject, &subject.op).at(0);
  target.op = &op;
  check(subject, target, {.domains = with_shapes});
  return sizes;
}

TEST(Witnesses, CodeForMiddlingSizesIsMetBelowTheNominalOnesAndAbove) {
  for (const Index nominal : {128, 8192}) {
    EXPECT_THAT(middling_sizes([&](Contract& op) { op.sizes[0].nominal = nominal; }),
                AllOf(IsSupersetOf({1536, 1537}), SizeIs(Gt(8))));
  }
}

TEST(Witnesses, RaggedMiddlingSizesAreOnesThatTheContractAllows) {
  const auto by_fours = [](Contract& op) {
    op.reject = [](const Sizes& sizes) {
      return sizes[0] % 4 == 0 ? std::nullopt : std::optional<std::string>("n % 4");
    };
  };
  EXPECT_THAT(middling_sizes(by_fours), IsSupersetOf({1536, 1540}));
}

TEST(Witnesses, WrongCodeForMiddlingSizesRunsInFullWhereASampleGivesNoValue) {
  EXPECT_EQ(checked({.from = 2'000'000, .until = 8'000'000, .wrong = true}, with_shapes, 850).verdict,
            Verdict::fault);
}

TEST(Witnesses, ARefusalOfMiddlingSizesEndsNoOtherCases) {
  FakeSubject subject("triu_matmul", [](FakeCall& call) {
    const Index n = call.call.outputs.front().shape.front();
    const bool middling = n >= 1300 && n < 2000;
    call.outcome.statistics.coverage.branches = {middling ? rare : usual};
    call.outcome.statistics.kernels = {n > 3500 ? 2U : 1U};
    if (middling && !call.call.options.coverage_probe) call.refuse();
    if (n > 3500 && n % 2 != 0) call.report(executor::Kind::out_of_bounds, 4);
  });
  const Report report = check(subject, find_targets(subject, &subject.op).at(0), {.domains = with_shapes});
  EXPECT_GT(report.total(&DomainReport::refused), 0);
  EXPECT_EQ(report.verdict, Verdict::fault);
}

TEST(Witnesses, CodeThatOnlyAnUnaffordableSizeTakesIsNamed) {
  const Report report = checked({.from = Index{1} << 30}, with_shapes);
  EXPECT_EQ(report.verdict, Verdict::inconclusive);
  EXPECT_THAT(report.message, HasSubstr("vouch for the nominal call"));
  EXPECT_EQ(report.limitations.at(0).site.lines.at(0).line, rare_line);
  EXPECT_EQ(report.domains.at(0).verdict(), DomainVerdict::inconclusive);
  EXPECT_EQ(report.domains.at(1).verdict(), DomainVerdict::pass);
}

TEST(Witnesses, ALibrarysHostCodeNeedsNone) {
  EXPECT_EQ(checked({.from = Index{1} << 30, .users = false}, with_shapes).verdict, Verdict::pass);
}

TEST(Witnesses, AFaultAtOtherSizesIsNotTheNominalCalls) {
  const Report report = checked({.from = 30'000, .wrong = true}, {Domain::nominal, Domain::layout});
  EXPECT_EQ(report.verdict, Verdict::inconclusive) << report.message;
  EXPECT_TRUE(report.findings.empty());
}

// Every block runs, at a cost that hardly follows the size, and no branch shows.
Report checked_as_on_a_gpu(const Flaw& flaw, const CheckOptions& options) {
  FakeSubject subject("scalar_mul", [flaw](FakeCall& call) {
    call.outcome.statistics = {.launches = 1, .cost = 30'000};
    if (flaw) flaw(call);
  });
  return check(subject, find_targets(subject, &subject.op).at(0), options);
}

TEST(Witnesses, WhereNoBranchShowsOnlyComparedNominalValuesPass) {
  const Report report = checked_as_on_a_gpu({}, {.domains = with_shapes, .cases = 2});
  EXPECT_EQ(report.verdict, Verdict::inconclusive);
  EXPECT_THAT(report.message, HasSubstr("values at the nominal size"));
}

TEST(Witnesses, ANominalCallThatDoesNotFitTheGpuHasNotPassed) {
  const auto small_card = [](FakeCall& call) {
    if (call.elements() > 1 << 24) call.outcome = {.status = runner::Outcome::Status::no_room};
  };
  EXPECT_EQ(checked_as_on_a_gpu(small_card, {.domains = with_shapes, .cases = 2}).verdict,
            Verdict::inconclusive);
}

TEST(Witnesses, WhereNoBranchShowsTheLongestCasesMeetAwkwardValues) {
  const auto loses_a_large_last_value = [](FakeCall& call) {
    if (call.elements() > 100'000 && call.has_values() && std::abs(call.values[0].back()) > 1e6)
      call.values[0].back() = 0;
  };
  const Report report =
      checked_as_on_a_gpu(loses_a_large_last_value, {.domains = {Domain::shapes, Domain::values}});
  EXPECT_EQ(report.verdict, Verdict::fault) << report.message;
}

}  // namespace
}  // namespace warpcheck::properties::testing

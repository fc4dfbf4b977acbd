// A check with a spare core gives the report of one without, and runs fewer cases itself.
#include <gmock/gmock.h>

#include <atomic>
#include <future>

#include "properties/cases/case_file.h"
#include "properties/check.h"
#include "properties/plan/rehearsal.h"
#include "properties/testing/fake_subject.h"

namespace warpcheck::properties::testing {
namespace {

using executor::Kind;
using executor::Severity;

bool is_huge(const FakeCall& run) { return run.elements() > Index{1} << 31; }
bool is_awkward(const FakeCall& run) { return run.call.inputs[0].values.rule == runner::Rule::magnitudes; }

std::string summary(const Flaw& flaw, std::uint32_t cores, bool two_precisions = false) {
  FakeSubject subject("scalar_mul", flaw);
  subject.core_count = cores;
  if (two_precisions) subject.exported.emplace_back("scalar_mul_f64");
  const Report report = check(subject, find_targets(subject, &subject.op).at(0), {.cases = 150});
  std::string text = report.message;
  for (const DomainReport& each : report.domains) {
    for (const std::uint64_t count : {each.cases, each.faulted, each.refused, each.compared})
      text += " " + std::to_string(count);
  }
  for (const Counterexample& each : report.findings) text += to_json(each.smallest, each.finding.message);
  return text;
}

TEST(Rehearsal, ChangesNoReport) {
  const std::vector<Flaw> flaws{
      [](FakeCall& run) { is_huge(run) ? run.report(Kind::out_of_bounds, 4) : void(); },
      [](FakeCall& run) { is_awkward(run) ? run.report(Kind::race, 4, Severity::warning) : void(); },
      [](FakeCall& run) { is_awkward(run) && run.earlier_calls > 9 ? run.report(Kind::race, 4) : void(); },
      [](FakeCall& run) { run.elements() % 4 != 0 ? run.refuse() : void(); }};
  const std::string sound = summary({}, 1);
  EXPECT_EQ(summary({}, 2), sound);
  for (const Flaw& flaw : flaws) {
    const std::string alone = summary(flaw, 1);
    EXPECT_NE(alone, sound);
    EXPECT_EQ(summary(flaw, 2), alone);
  }
  EXPECT_EQ(summary(flaws[0], 4, true), summary(flaws[0], 1, true));
}

// The first cases of `values`, and a rehearsal that has got as far as the last of them.
class RehearsedValues : public ::testing::Test {
 protected:
  void start(Flaw flaw = {}) {
    const auto counted = [this, flaw = std::move(flaw)](FakeCall& run) {
      if (++calls_ == count) reached_.set_value();
      if (flaw) flaw(run);
    };
    FakeSubject subject("scalar_mul");
    const Scheduler fresh(CaseSpace(subject.op, subject.kind, Precision::float32), 1, 1, false);
    Scheduler scheduler = fresh;
    scheduler.follow(Domain::values, scheduler.plan(Domain::values), [&](const Case& c) {
      cases.push_back(c);
      return cases.size() < count ? std::optional(judge(subject, c, {})) : std::nullopt;
    });
    rehearsal.emplace(std::make_unique<FakeSubject>("scalar_mul", counted), fresh,
                      std::vector{Domain::values}, CheckOptions{});
    rehearsal->offer(fresh);
    reached_.get_future().wait();
    rehearsal->begin(Series{Domain::values});
  }

  static constexpr std::size_t count = 40;

 private:
  std::atomic<std::size_t> calls_ = 0;
  std::promise<void> reached_;

 protected:
  std::vector<Case> cases;
  std::optional<Rehearsal> rehearsal;
};

TEST_F(RehearsedValues, AreTakenInOrder) {
  start();
  for (const Case& c : cases) EXPECT_TRUE(rehearsal->take(c)) << to_json(c);
}

TEST_F(RehearsedValues, AreAllLostOnceOneDiffersInAnyBit) {
  start();
  EXPECT_TRUE(rehearsal->take(cases[0]));
  Case other = cases[1];
  other.inputs[0].again.first = -other.inputs[0].again.first;
  EXPECT_FALSE(rehearsal->take(other));
  EXPECT_FALSE(rehearsal->take(cases[1]));
}

TEST_F(RehearsedValues, AreLostInAReset) {
  start();
  rehearsal->begin({});
  EXPECT_FALSE(rehearsal->take(cases[0]));
}

TEST_F(RehearsedValues, EndBeforeOneThatThrows) {
  start([](FakeCall& run) {
    if (run.earlier_calls + 1 == count) throw runner::Interrupted();
  });
  for (const Case& c : cases) EXPECT_EQ(rehearsal->take(c).has_value(), &c != &cases.back());
}

// The largest shapes bring a new block size, so the guess at `values` goes wrong in the middle.
TEST(Rehearsal, ThatGoesWrongLeavesTheSubjectWithItsWholeHistory) {
  const Flaw flaw = [](FakeCall& run) {
    if (run.elements() > 1 << 19) run.outcome.statistics.block_sizes = {1000};
    if (is_awkward(run) && run.earlier_calls > 20) run.report(Kind::race, 4);
  };
  const std::string alone = summary(flaw, 1);
  EXPECT_THAT(alone, ::testing::HasSubstr("history"));
  EXPECT_EQ(summary(flaw, 2), alone);
}

}  // namespace
}  // namespace warpcheck::properties::testing

#include <gtest/gtest.h>

#include "runner/harness/call_log.h"
#include "runner/protocol/channel.h"
#include "runner/protocol/serialise.h"
#include "runner/testing.h"

namespace warpcheck::runner {
namespace {

using executor::Finding;
using executor::Kind;
using Status = Outcome::Status;

Outcome crash() { return {.status = Status::failed, .findings = {{.kind = Kind::crash}}}; }

// The status, and the kinds of the findings.
using Summary = std::pair<Status, std::vector<Kind>>;

Summary settled(CallLog log, const Outcome& ending) {
  const Outcome outcome = std::move(log).settle(ending);
  Summary summary{outcome.status, {}};
  for (const Finding& finding : outcome.findings) summary.second.push_back(finding.kind);
  return summary;
}

TEST(CallLog, AFaultThatStopsALaunchExplainsWhateverFollows) {
  CallLog log;
  log.add(Finding{.kind = Kind::out_of_bounds});
  const Summary first_cause{Status::failed, {Kind::out_of_bounds}};
  EXPECT_EQ(settled(log, {}), first_cause);
  EXPECT_EQ(settled(log, {.status = Status::refused}), first_cause);
  log.add(executor::Limitation{});
  EXPECT_EQ(settled(log, crash()), first_cause);
}

TEST(CallLog, AFaultThatLetsTheLaunchEndHidesNothing) {
  CallLog log;
  log.add(Finding{.kind = Kind::race});
  EXPECT_EQ(settled(log, {}), Summary(Status::completed, {Kind::race}));
  EXPECT_EQ(settled(log, crash()), Summary(Status::failed, {Kind::race, Kind::crash}));
}

TEST(CallLog, AFaultAtABarrierSpoilsTheOutputsOnlyIfBlocksStopped) {
  CallLog log;
  log.add(Finding{.kind = Kind::barrier});
  EXPECT_EQ(settled(log, {.statistics = {.blocks = 2, .blocks_run = 2}}).first, Status::completed);
  EXPECT_EQ(settled(log, {.statistics = {.blocks = 2, .blocks_run = 1}}).first, Status::failed);
}

TEST(CallLog, NothingIsJudgedAfterALimitationOrAnUnknownValue) {
  CallLog limited;
  limited.add(Finding{.kind = Kind::race});
  CallLog unknown = limited;
  limited.add(executor::Limitation{});
  limited.add(Finding{.kind = Kind::out_of_bounds});
  EXPECT_EQ(settled(limited, crash()), Summary(Status::unsupported, {Kind::race}));
  unknown.add_unknown_reached_host();
  unknown.add(Finding{.kind = Kind::out_of_bounds});
  EXPECT_EQ(settled(unknown, crash()), Summary(Status::unjudged, {Kind::race}));
}

TEST(Channel, CarriesNestedMessagesInOrderUntilItCloses) {
  auto [near, far] = make_socket_pair();
  Channel receiver(std::move(far));
  {
    Channel sender(std::move(near));
    Call call = scaling_call("f");
    call.inputs[0].values.planted = {{4, -0.5}};
    sender.send(call);
    sender.send(Finding{.related = executor::Site{.lines = {{"k.cu", 12}}}});
  }
  const Call call = std::get<Call>(receiver.receive().value());
  EXPECT_EQ(call.symbol, "f");
  EXPECT_EQ(call.inputs.at(0).values.planted.at(0), std::pair(Index{4}, -0.5));
  EXPECT_EQ(call.options.work, 5);
  EXPECT_FALSE(call.explain);
  EXPECT_EQ(std::get<Finding>(receiver.receive().value()).related.value().lines.at(0).line, 12);
  EXPECT_FALSE(receiver.receive());
}

TEST(Serialise, EveryTruncationIsDetected) {
  std::string bytes;
  serialise(scaling_call("f"), bytes);
  for (std::size_t size = 0; size < bytes.size(); ++size) {
    EXPECT_THROW(deserialise<Call>(bytes.substr(0, size)), DamagedData) << size;
  }
}

}  // namespace
}  // namespace warpcheck::runner

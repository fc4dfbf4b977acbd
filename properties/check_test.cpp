#include "properties/check.h"

#include <gmock/gmock.h>
#include <set>

#include <cmath>
#include <set>

#include "properties/cases/case_file.h"
#include "properties/cases/describe.h"
#include "properties/cases/sizes.h"
#include "properties/plan/pairwise.h"
#include "properties/testing/fake_subject.h"
#include "reference/derived.h"

namespace warpcheck::properties::testing {
namespace {

using executor::Kind;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

Report checked(FakeSubject& subject, const CheckOptions& options = {.cases = 300}) {
  return check(subject, find_targets(subject, &subject.op).at(0), options);
}

Report checked(const std::string& op, const Flaw& flaw, const CheckOptions& options = {.cases = 300}) {
  FakeSubject subject(op, flaw);
  return checked(subject, options);
}

// The domains that did not pass: "shapes fault, layout refused".
std::string exceptions(const Report& report) {
  std::string text;
  for (const DomainReport& domain : report.domains) {
    if (domain.verdict() == DomainVerdict::pass) continue;
    text.append(text.empty() ? "" : ", ")
        .append(name(domain.domain))
        .append(" ")
        .append(name(domain.verdict()));
  }
  return text;
}

// "out-of-bounds at 4: count=3".
std::vector<std::string> findings(const Report& report,
                                  runner::Interface interface = runner::Interface::c_entry_point) {
  std::vector<std::string> lines;
  for (const Counterexample& each : report.findings) {
    const auto& site = each.finding.site.lines;
    lines.push_back(std::string(name(each.finding.kind)) + " at " +
                    std::to_string(site.empty() ? 0 : site[0].line) + ": " +
                    describe(each.smallest, interface));
  }
  return lines;
}

void spoil_last(FakeCall& run) {
  if (run.has_values()) run.values[0].back() = 12345;
}

TEST(Check, OfTwoPrecisionsSideBySideGivesTheReportOfOneAfterTheOther) {
  const auto is_double = [](const FakeCall& run) { return run.inputs.precision == Precision::float64; };
  const std::vector<Flaw> flaws{{},
                                [&](FakeCall& run) {
                                  if (is_double(run) && run.elements() > 40) spoil_last(run);
                                },
                                [&](FakeCall& run) {
                                  if (run.elements() % 7 == 3) run.report(Kind::out_of_bounds, 4);
                                  if (is_double(run) && run.elements() == 2) run.report(Kind::race, 5);
                                  if (run.elements() == (is_double(run) ? 1 : 9)) run.refuse();
                                }};
  for (const Flaw& flaw : flaws) {
    const auto summary = [&](std::uint32_t cores) {
      FakeSubject subject("scalar_mul", flaw);
      subject.exported = {"scalar_mul", "scalar_mul_f64"};
      subject.core_count = cores;
      const Report report =
          checked(subject, {.domains = {Domain::shapes, Domain::empty, Domain::layout}, .cases = 30});
      EXPECT_EQ(report.findings.empty(), !flaw);
      std::vector<std::string> lines = findings(report);
      lines.insert(lines.end(), {report.message, exceptions(report),
                                 std::to_string(report.total(&DomainReport::refused))});
      return std::pair(lines, report.laws_held);
    };
    EXPECT_EQ(summary(2), summary(1));
  }
}

TEST(Check, EndsBothPrecisionsWhenEitherThrows) {
  for (const Precision precision : {Precision::float32, Precision::float64}) {
    FakeSubject subject("scalar_mul", [&](FakeCall& run) {
      if (run.inputs.precision == precision) throw runner::Interrupted();
    });
    subject.exported = {"scalar_mul", "scalar_mul_f64"};
    subject.core_count = 2;
    EXPECT_THROW(checked(subject, {.domains = {Domain::layout}, .cases = 10}), runner::Interrupted);
  }
}

TEST(Check, AwkwardValuesReachAKernelThatOnlySomeSizesLaunch) {
  const Report report = checked("scalar_mul",
                                [](FakeCall& run) {
                                  run.outcome.statistics.kernels = {run.elements() == 16385 ? 2U : 1U};
                                  if (run.elements() == 16385 && run.call.inputs[0].values.first < 0)
                                    spoil_last(run);
                                },
                                {.domains = {Domain::shapes, Domain::values}});
  EXPECT_EQ(exceptions(report), "values fault");
}

TEST(Check, AFewLongRowsAreComparedIfTheHostPicksKernelsByShapeAndTheyAreCheap) {
  const auto verdict = [](std::uint64_t kernel_of_long_rows, std::uint64_t saving) {
    const Flaw flaw = [=](FakeCall& run) {
      const Index rows = run.inputs.sizes[0];
      const Index length = run.inputs.sizes[1];
      run.outcome.statistics.kernels = {length > 4096 ? kernel_of_long_rows : 1};
      run.outcome.statistics.cost /= saving;
      if (run.has_values() && rows > 16 && length > 150'000) run.report(Kind::out_of_bounds, 4);
    };
    return exceptions(checked("triplet_loss", flaw, {.domains = {Domain::shapes}}));
  };
  EXPECT_EQ(verdict(2, 100), "shapes fault");
  EXPECT_EQ(verdict(1, 100), "");
  EXPECT_EQ(verdict(2, 1), "");
}

TEST(Check, ARefusedPairwiseCaseDoesNotEndTheOthers) {
  const Flaw flaw = [](FakeCall& run) {
    const Index rows = run.inputs.sizes[0];
    const Index length = run.inputs.sizes[1];
    const bool large = rows > 30'000 && length > 8000;
    run.outcome.statistics.kernels = {large ? 3U : length > 4096 ? 2U : 1U};
    if (length > 10'000'000) run.refuse();
    if (large && length % 2 != 0) run.report(Kind::out_of_bounds, 4);
  };
  const Report report = checked("triplet_loss", flaw, {.domains = {Domain::nominal, Domain::shapes}});
  EXPECT_GT(report.total(&DomainReport::refused), 0);
  EXPECT_EQ(exceptions(report), "shapes fault");
}

TEST(Check, AFewLongRowsStayFarFromHugeWhateverTheOperatorsAxes) {
  const auto oblongs = [](const Contract& op, double share) {
    const CaseSpace space(op, runner::Interface::pytorch, Precision::float32);
    Evidence evidence;
    for (const std::uint64_t kernel : {1, 2}) {
      Judgement judgement;
      judgement.statistics.kernels = {kernel};
      Case c = plain_case(op, Precision::float32, least_sizes(op));
      c.domain = Domain::shapes;
      // So often that neither is rare.
      for (int k = 0; k < 100; ++k) evidence.learn(c, judgement);
    }
    const std::vector<Case> cases =
        pairwise_cases(Domain::shapes, {space, evidence, {}, CostModel(op), 1, share});
    for (const Case& c : cases) {
      EXPECT_LT(largest_array(op, c.sizes), 0x1p28);
      EXPECT_LT(std::ranges::max(c.sizes), 1 << 28);
    }
    return cases.size();
  };
  const Contract& loss = *reference::find_contract("triplet_loss");
  EXPECT_EQ(oblongs(loss, 1), 4);
  EXPECT_EQ(oblongs(loss, 0.05), 0);
  EXPECT_EQ(oblongs(*reference::find_contract("scalar_mul"), 1), 4);

  reference::Operator like_a_product = *reference::find_operator("triplet_loss");
  like_a_product.work = [](const Sizes& sizes) {
    return static_cast<double>(sizes[0]) * static_cast<double>(sizes[1] * std::min(sizes[0], sizes[1]));
  };
  EXPECT_EQ(oblongs(make_contract(like_a_product), 1), 4);

  Contract in_tiles = loss;
  for (reference::SizeSpec& size : in_tiles.sizes) size.multiple = 64;
  EXPECT_EQ(oblongs(in_tiles, 1), 4);

  reference::Operator idle = *reference::find_operator("triplet_loss");
  for (reference::ArraySpec& input : idle.inputs)
    input.shape = [](const Sizes& sizes) { return reference::Shape{sizes[0], sizes[1]}; };
  idle.sizes.push_back(loss.sizes.back());
  EXPECT_EQ(oblongs(make_contract(idle), 1), 4);
}

TEST(Check, AKernelThatOnlyLargeSizesLaunchMeetsRaggedOnesAndIsNamedAsSampled) {
  const auto large_path = [](bool flawed) {
    return checked("triu_matmul",
                   [flawed](FakeCall& run) {
                     const Index n = run.inputs.sizes[0];
                     run.outcome.statistics.kernels = {n > 2000 ? 2U : 1U};
                     if (flawed && n > 2000 && n % 2 != 0) run.report(Kind::out_of_bounds, 4);
                   },
                   {.domains = {Domain::nominal, Domain::shapes}, .cases = 30});
  };
  EXPECT_EQ(exceptions(large_path(true)), "shapes fault");
  EXPECT_THAT(large_path(false).notes, ElementsAre(HasSubstr("only on samples")));
}

TEST(Check, AKernelThatOnlyLargeSizesLaunchMeetsEveryRemainderOfEightAndEveryAlignment) {
  std::set<Index> remainders;
  std::set<Index> alignments;
  checked("triu_matmul",
          [&](FakeCall& run) {
            const Index n = run.inputs.sizes[0];
            run.outcome.statistics.kernels = {n > 2000 ? 2U : 1U};
            if (n > 2000) remainders.insert(n % 8);
            if (n > 2000) alignments.insert(n & -n);
          },
          {.domains = {Domain::nominal, Domain::shapes}});
  EXPECT_EQ(remainders.size(), 8);
  EXPECT_THAT(alignments, ::testing::IsSupersetOf({1, 2, 4, 8, 16, 32, 64}));
}

TEST(Check, AKernelThatOnlySomeSizesLaunchMeetsUnalignedPointersAtWholeVectors) {
  const Flaw flaw = [](FakeCall& run) {
    const Index length = run.inputs.sizes[1];
    const bool rare = length > 16'384 && length < 16'400;
    run.outcome.statistics.kernels = {rare ? 2U : 1U};
    run.outcome.statistics.cost /= 100;
    if (rare && length % 4 == 0 && run.call.inputs[0].offset != 0) run.report(Kind::out_of_bounds, 4);
  };
  EXPECT_EQ(exceptions(
                checked("triplet_loss", flaw, {.domains = {Domain::shapes, Domain::values, Domain::layout}})),
            "layout fault");
}

TEST(Check, AKernelThatFewSizesLaunchMeetsManyLastBlocksAlignedOrNot) {
  const auto last_blocks = [](const std::string& compiler) {
    std::array<std::set<Index>, 2> by_alignment;
    checked("triplet_loss",
            [&](FakeCall& run) {
              const Index rows = run.inputs.sizes[0];
              const bool rare = rows > 4096 && rows < 8000 && run.inputs.sizes[1] <= 4;
              run.outcome.statistics.kernels = {rare ? 2U : 1U};
              run.outcome.statistics.cost /= 100;
              run.outcome.jit.compiler = compiler;
              if (rare) by_alignment.at(run.call.inputs[0].offset != 0 ? 1 : 0).insert(rows % 1024);
            },
            {.domains = {Domain::shapes, Domain::layout}});
    return std::min(by_alignment[0].size(), by_alignment[1].size());
  };
  EXPECT_GE(last_blocks(""), 16);
  // Each new size could cost a compile.
  EXPECT_LT(last_blocks("Triton"), 8);
}

TEST(Check, AKernelThatOnlyLargeSizesLaunchMeetsMixedMagnitudesAtEveryRemainderOfEight) {
  std::set<Index> remainders;
  checked("triu_matmul",
          [&](FakeCall& run) {
            const Index n = run.inputs.sizes[0];
            run.outcome.statistics.kernels = {n > 2000 ? 2U : 1U};
            if (n > 2000 && run.call.inputs[0].values.rule == runner::Rule::magnitudes)
              remainders.insert(n % 8);
          },
          {.domains = {Domain::nominal, Domain::shapes, Domain::values}});
  EXPECT_EQ(remainders.size(), 8);
}

TEST(Check, AKernelThatOnlyLargeSizesLaunchMeetsUnalignedPointersAtEvenSizes) {
  const Flaw flaw = [](FakeCall& run) {
    const Index n = run.inputs.sizes[0];
    run.outcome.statistics.kernels = {n > 2000 ? 2U : 1U};
    if (n > 2000 && n % 2 == 0 && run.call.inputs[0].offset != 0) run.report(Kind::out_of_bounds, 4);
  };
  EXPECT_EQ(exceptions(checked("triu_matmul", flaw,
                               {.domains = {Domain::nominal, Domain::shapes, Domain::layout}, .cases = 30})),
            "layout fault");
}

TEST(Check, HugeArraysAreAlsoUnalignedNarrowAndLongWindows) {
  const auto fails_if = [](const std::string& op, bool (*flawed)(const FakeCall&)) {
    const Flaw flaw = [flawed](FakeCall& run) {
      if (run.call.options.work > 0x1p32 && flawed(run)) run.report(Kind::out_of_bounds, 4);
    };
    return exceptions(
        checked(op, flaw, {.domains = {Domain::shapes, Domain::layout, Domain::huge}, .cases = 30}));
  };
  EXPECT_EQ(fails_if("scalar_mul", [](const FakeCall& run) { return run.call.inputs[0].offset != 0; }),
            "huge fault");
  EXPECT_EQ(fails_if("triplet_loss", [](const FakeCall& run) { return run.inputs.sizes[0] < 64; }),
            "huge fault");
  EXPECT_EQ(fails_if("triu_indices", [](const FakeCall&) { return true; }), "huge fault");
}

TEST(Check, APytorchFileGetsNarrowAndThinHugeArraysWhoseSizesEachFitAnInt) {
  std::set<Sizes> seen;
  FakeSubject subject("triplet_loss", [&](FakeCall& run) {
    if (run.call.options.work > 0x1p32) seen.insert(run.inputs.sizes);
  });
  subject.kind = runner::Interface::pytorch;
  checked(subject, {.domains = {Domain::shapes, Domain::huge}, .cases = 200});
  for (const std::size_t axis : {0, 1}) {
    const auto has = [&](auto wanted) {
      return std::ranges::any_of(seen,
                                 [&](const Sizes& sizes) { return wanted(sizes[axis], sizes[1 - axis]); });
    };
    EXPECT_TRUE(has([](Index size, Index few) { return few > 32 && few < 64 && size * few > 0x1p32; }));
    EXPECT_TRUE(has([](Index size, Index few) { return few < 8 && size * (few - 1) > 0x1p32; }));
    EXPECT_FALSE(has([](Index size, Index) { return size > INT32_MAX; }));
  }
}

TEST(Check, SizesThatAConstraintTiesAreStretchedTogether) {
  Contract op = *reference::find_contract("triplet_loss");
  op.reject = [](const Sizes& sizes) {
    return sizes[0] == sizes[1] ? std::nullopt : std::optional<std::string>("unequal");
  };
  op.repair = [](const Sizes& sizes, std::size_t kept) { return Sizes(2, sizes[kept]); };
  EXPECT_EQ(repaired_to_scale(op, {17, 1 << 20}, 1), (Sizes{4223, 4223}));
  Choices choices = Choices::random(1, 0, 0);
  const Sizes huge = draw_huge_sizes({op, runner::Interface::pytorch, Precision::float32}, choices).value();
  EXPECT_EQ(huge[0], huge[1]);
  EXPECT_GT(largest_array(op, huge), 0x1p32);
  EXPECT_LT(largest_array(op, huge), 0x1.1p32);
}

TEST(Check, IndicesThatStandInForAHugeInputStayInsideAShortArray) {
  Contract op = *reference::find_contract("triplet_loss");
  reference::ArraySpec& indices = op.inputs[0];
  indices.integer = true;
  indices.sources = {0};
  indices.structure = [](const Sizes& sizes, const reference::RawValues&) {
    return std::vector{0.0, static_cast<double>(sizes[1] - 1)};
  };
  const auto greatest = [&](Index bound) {
    Case c = plain_case(op, Precision::float32, {1 << 30, bound});
    c.inputs[0].values = {runner::Rule::integers, 1, 0, 4};
    std::vector<double> some(100);
    runner::logical_values(input_tensor(c, 0, false), 0, 1, some);
    return std::ranges::max(some);
  };
  EXPECT_EQ(greatest(2), 1);
  EXPECT_EQ(greatest(35), 4);
}

TEST(Check, IndicesStandInWhereNoSizeCanBeMadeSmaller) {
  Contract op = *reference::find_contract("triplet_loss");
  op.sizes.clear();
  op.inputs.resize(1);
  reference::Operator fixed = *reference::find_operator("triplet_loss");
  op.inputs[0].shape = [](const Sizes&) { return reference::Shape{1 << 23}; };
  fixed.inputs = op.inputs;
  op.reference = reference::make_contract(fixed).reference;
  op.inputs[0].integer = true;
  op.inputs[0].sources = {0};
  op.inputs[0].structure = [](const Sizes&, const reference::RawValues&) { return std::vector{0.0}; };
  Case c = plain_case(op, Precision::float32, {});
  c.inputs[0].values = {runner::Rule::integers, 1, 0, 4};
  EXPECT_EQ(input_tensor(c, 0, false).values.second, 4);
}

TEST(Check, ACappedGridTakesAFewTurns) {
  static constexpr std::uint64_t most_blocks = 65535;
  const auto verdict = [](Index elements_in_a_turn) {
    const Flaw flaw = [=](FakeCall& run) {
      const Index turns = run.elements() / elements_in_a_turn / 96;
      run.outcome.statistics.blocks = std::min<std::uint64_t>(turns + 1, most_blocks);
      if (turns / most_blocks == 3) run.report(Kind::out_of_bounds, 4);
    };
    return exceptions(checked("scalar_mul", flaw, {.domains = {Domain::shapes, Domain::huge}, .cases = 30}));
  };
  for (const Index elements : {1, 4, 8}) EXPECT_EQ(verdict(elements), "shapes fault") << elements;
}

TEST(Check, RowsFarBelowZeroReachTheSizesThatTakeTheMostBranches) {
  const Flaw flaw = [](FakeCall& run) {
    if (run.elements() != 257) return;
    run.outcome.statistics.coverage.branches.push_back(executor::branch_id(2));
    const reference::Array& x = run.inputs.arrays[0];
    bool far_below = true;
    for (Index k = 0; k < x.size(); ++k) far_below = far_below && x[k] < -100;
    if (far_below) spoil_last(run);
  };
  EXPECT_EQ(exceptions(checked("scalar_mul", flaw, {.domains = {Domain::shapes, Domain::values}})),
            "values fault");
}

TEST(Check, FiniteOnlyAdmitsAnyResultWhereFiniteArgumentsOverflow) {
  FakeSubject subject("scalar_mul", [](FakeCall& run) { run.values[0][0] = 0; });
  const auto faults = [&](double scalar, bool finite_only) {
    Contract op = subject.op;
    op.allowances.finite_only = finite_only;
    Case c = sample_case("scalar_mul", {1, 1});
    c.op = &op;
    c.inputs[0].values = {.rule = runner::Rule::constant, .first = 1e30};
    c.scalars = {scalar};
    return judge(subject, c, {}).faulted();
  };
  EXPECT_FALSE(faults(1e30, true));
  EXPECT_TRUE(faults(1e30, false));
  EXPECT_TRUE(faults(2, true));
}

TEST(Check, EmptyRowsMeetOtherScalars) {
  const Report report = checked("triplet_loss", [](FakeCall& run) {
    if (run.inputs.sizes[0] > 0 && run.inputs.sizes[1] == 0) run.values[0][0] = 1;
  });
  EXPECT_EQ(exceptions(report), "empty fault");
}

TEST(Check, PassesEveryOperatorInEveryPrecisionOverAtLeast500Cases) {
  for (const Contract& op : reference::contracts()) {
    FakeSubject subject(op.name);
    const Report report = check(subject, {&op, op.precisions}, {.seed = 1});
    EXPECT_EQ(report.verdict, Verdict::pass) << op.name << ::testing::PrintToString(findings(report));
    EXPECT_GE(report.total(&DomainReport::cases), 500 * op.precisions.size()) << op.name;
    for (const reference::Law& law : op.laws) EXPECT_TRUE(report.laws_held.contains(law.name)) << law.name;
  }
}

TEST(Check, RaisesNoFaultOnAnyHonestOrderOfSummation) {
  std::uint64_t seed = 0;
  for (const char* op : {"triu_matmul", "triplet_loss"}) {
    for (const reference::testing::Style& style : reference::testing::honest_styles()) {
      FakeSubject subject(op);
      subject.style = style;
      const Report report = checked(subject, {.domains = {Domain::values}, .seed = ++seed, .cases = 100});
      EXPECT_EQ(report.verdict, Verdict::pass) << op << seed << ::testing::PrintToString(findings(report));
    }
  }
}

TEST(Check, CatchesEachFlawInTheArithmeticUnderEverySeed) {
  using namespace reference::testing;
  const std::vector<std::pair<std::string, Style>> flaws{{"triu_matmul", {.operands = Operands::tf32}},
                                                         {"triu_matmul", {.drops_last_term = true}},
                                                         {"triplet_loss", {.eps = Eps::missing}},
                                                         {"triplet_loss", {.drops_last_term = true}}};
  for (const auto& [op, style] : flaws) {
    for (std::uint64_t seed = 0; seed < 3; ++seed) {
      FakeSubject subject(op);
      subject.style = style;
      EXPECT_EQ(checked(subject, {.domains = {Domain::values}, .seed = seed, .cases = 150}).verdict,
                Verdict::fault)
          << op << seed;
    }
  }
}

// Finds the row from a square root in T, with that many steps of correction.
template <class T, int Corrections>
void decode_by_root(FakeCall& run) {
  const auto triangular = [](Index k) { return k * (k + 1) / 2; };
  const Index n = run.inputs.sizes[0];
  for (Index k = 0; run.has_values() && k < run.elements(); ++k) {
    const Index from_end = triangular(n) - 1 - (run.inputs.sizes[1] + k);
    auto below = static_cast<Index>((std::sqrt(8 * static_cast<T>(from_end) + 1) - 1) / 2);
    for (int step = 0; step < Corrections; ++step) {
      below += triangular(below) > from_end ? -1 : triangular(below + 1) <= from_end ? 1 : 0;
    }
    run.values[0][k] = static_cast<double>(n - 1 - below);
    run.values[1][k] = static_cast<double>(n - 1 - (from_end - triangular(below)));
  }
}

TEST(Check, HugeCatchesInexactSquareRootsAndPassesACorrectedOne) {
  for (std::uint64_t seed = 0; seed < 3; ++seed) {
    const CheckOptions huge{.domains = {Domain::huge}, .seed = seed};
    EXPECT_EQ(checked("triu_indices", decode_by_root<double, 0>, huge).verdict, Verdict::fault);
    EXPECT_EQ(checked("triu_indices", decode_by_root<float, 1>, huge).verdict, Verdict::fault);
    EXPECT_EQ(checked("triu_indices", decode_by_root<double, 1>, huge).verdict, Verdict::pass);
  }
}

TEST(Check, HugeStillTriesTheByteThresholdsOfCostlyCodeThatRefusesMoreElements) {
  const Flaw flaw = [](FakeCall& run) {
    run.outcome.statistics.cost = 1e9;
    run.elements() > Index{1} << 31 ? run.refuse() : run.report(Kind::out_of_bounds, 4);
  };
  EXPECT_EQ(checked("scalar_mul", flaw, {.domains = {Domain::huge}}).verdict, Verdict::fault);
}

TEST(Check, HugeCatchesAReductionWhoseCountOverflows) {
  const Flaw flaw = [](FakeCall& run) {
    if (run.inputs.sizes[0] * run.inputs.sizes[1] > INT32_MAX) run.values = {{1}};
  };
  const Report report = checked("triplet_loss", flaw, {.domains = {Domain::huge}});
  ASSERT_EQ(report.findings.size(), 1);
  EXPECT_EQ(report.findings[0].finding.message, "loss is 1, expected NaN");
  EXPECT_THAT(describe_values(report.findings[0].smallest), HasSubstr("]=NaN"));
}

TEST(Check, ShrinksAWindowToOnePair) {
  const Report report = checked("triu_indices", decode_by_root<float, 0>, {.domains = {Domain::shapes}});
  EXPECT_EQ(report.findings.at(0).smallest.sizes.back(), 1);
}

TEST(Check, BlamesARaggedSizeOnShapesAlone) {
  const Report report = checked("scalar_mul", [](FakeCall& run) {
    if (run.elements() % 4 != 0) run.report(Kind::out_of_bounds, 4);
  });
  EXPECT_EQ(exceptions(report), "shapes fault");
  EXPECT_THAT(findings(report), ElementsAre("out-of-bounds at 4: count=1"));
}

TEST(Check, ShrinksToTheFirstBadSizeAndTracesTheStore) {
  const Report report = checked("scalar_mul", [](FakeCall& run) {
    if (run.elements() > 1000) spoil_last(run);
  });
  EXPECT_THAT(findings(report), ElementsAre("wrong-value at 7: count=1001"));
}

TEST(Check, ShrinksValuesToTheOneThatMatters) {
  const Report report = checked("scalar_mul", [](FakeCall& run) {
    if (!run.has_values()) return;
    for (Index k = 0; k < run.elements(); ++k) {
      if (std::isnan(run.inputs.arrays[0][k])) run.values[0][k] = 0;
    }
  });
  EXPECT_EQ(exceptions(report), "values fault");
  ASSERT_EQ(report.findings.size(), 1);
  EXPECT_EQ(describe_values(report.findings[0].smallest), "x=[NaN], s=3.14");
}

TEST(Check, GoesOnAfterAFindingAndReportsEachOnce) {
  const Report report = checked("scalar_mul", [](FakeCall& run) {
    if (run.elements() == 0) run.report(Kind::launch_error, 1);
    if (run.call.inputs[0].offset != 0) run.report(Kind::misaligned, 2);
    if (run.call.options.side_stream) run.report(Kind::stream, 3);
    if (run.elements() > Index{1} << 32) run.report(Kind::race, 4);
  });
  EXPECT_EQ(exceptions(report), "empty fault, layout fault, streams fault, huge fault");
  EXPECT_THAT(findings(report),
              ElementsAre("launch-error at 1: count=0", "misaligned at 2: count=1, x offset by 1 element",
                          "stream at 3: count=1, on a non-blocking stream", "race at 4: count=4294967297"));
}

TEST(Check, FailsEveryDomainThatShowsAFaultAlreadyReported) {
  const Report report = checked("scalar_mul", [](FakeCall& run) { run.report(Kind::input_modified, 4); });
  ASSERT_EQ(report.findings.size(), 1);
  EXPECT_EQ(report.findings[0].domains.size(), all_domains.size());
  for (const DomainReport& domain : report.domains) EXPECT_EQ(domain.verdict(), DomainVerdict::fault);
}

TEST(Check, GivesStridedViewsToPytorchFilesOnly) {
  FakeSubject subject("triu_matmul", [](FakeCall& run) {
    const runner::Tensor& b = run.call.inputs[1];
    if (b.shape[0] > 1 && b.strides[0] == 1) spoil_last(run);
  });
  const CheckOptions layout{.domains = {Domain::layout}};
  EXPECT_EQ(checked(subject, layout).verdict, Verdict::pass);
  subject.kind = runner::Interface::pytorch;
  EXPECT_THAT(findings(checked(subject, layout), subject.kind),
              ::testing::Contains("wrong-value at 7: n=2, b transposed"));
}

TEST(Check, TriesBothSidesOfTheKernelsOwnBlockSize) {
  const Flaw at_an_edge = [](FakeCall& run) {
    if (run.elements() > 96 && run.elements() % 96 == 1) spoil_last(run);
  };
  EXPECT_THAT(findings(checked("scalar_mul", at_an_edge, {.domains = {Domain::shapes}})),
              ElementsAre(HasSubstr("wrong-value")));
}

TEST(Check, KeepsTheEarlierCallThatAFaultNeeds) {
  FakeSubject subject("scalar_mul", [](FakeCall& run) {
    if (run.earlier_calls > 0) spoil_last(run);
  });
  const Report report = checked(subject, {.domains = {Domain::shapes}, .cases = 20});
  ASSERT_THAT(findings(report), ElementsAre("wrong-value at 7: count=1, after 1 earlier case"));
  subject.reset();
  EXPECT_EQ(replay(subject, case_from_json(to_json(report.findings[0].smallest)), false).verdict,
            Verdict::fault);
}

TEST(Check, KeepsAFaultThatDoesNotRecurAndSaysSo) {
  int calls = 0;
  const Report report = checked("scalar_mul", [&](FakeCall& run) {
    if (++calls == 3) spoil_last(run);
  });
  EXPECT_EQ(report.verdict, Verdict::fault);
  EXPECT_FALSE(report.findings.at(0).recurs);
}

TEST(Check, ARefusalNarrowsADomainAndStillPasses) {
  const Report report = checked("scalar_mul", [](FakeCall& run) {
    if (run.elements() % 4 != 0 || run.call.inputs[0].offset + run.call.outputs[0].offset != 0) run.refuse();
  });
  EXPECT_EQ(report.verdict, Verdict::pass);
  EXPECT_EQ(exceptions(report), "layout refused");
}

TEST(Check, NeverPassesWhenEveryCaseIsRefused) {
  EXPECT_EQ(checked("scalar_mul", &FakeCall::refuse).verdict, Verdict::fault);
  const Report report = checked("scalar_mul", &FakeCall::refuse, {.domains = {Domain::shapes}, .cases = 20});
  EXPECT_EQ(report.verdict, Verdict::inconclusive);
  EXPECT_EQ(report.message, "every case was refused: not this one");
}

TEST(Check, NeverPassesWithoutComparingAValue) {
  const Flaw unjudged = [](FakeCall& run) { run.outcome.status = runner::Outcome::Status::unjudged; };
  const Report report =
      checked("scalar_mul", unjudged, {.domains = {Domain::shapes, Domain::empty}, .cases = 20});
  EXPECT_EQ(report.verdict, Verdict::inconclusive);
  EXPECT_EQ(checked("scalar_mul", {}, {.domains = {Domain::empty}}).verdict, Verdict::pass);
  EXPECT_EQ(checked("scalar_mul", spoil_last, {.domains = {Domain::empty}}).verdict, Verdict::inconclusive);
}

TEST(Check, NamesALimitationYetAFaultOutranksIt) {
  const Flaw lacking = [](FakeCall& run) {
    if (run.elements() != 5) return;
    run.outcome.status = runner::Outcome::Status::unsupported;
    run.outcome.limitation = {.what = "the instruction frob"};
  };
  const CheckOptions shapes{.domains = {Domain::shapes}};
  const Report report = checked("scalar_mul", lacking, shapes);
  EXPECT_EQ(report.verdict, Verdict::inconclusive);
  EXPECT_EQ(report.message, "warpcheck lacks the instruction frob");
  EXPECT_EQ(exceptions(report), "shapes inconclusive");
  const Flaw both = [&](FakeCall& run) { run.elements() == 6 ? spoil_last(run) : lacking(run); };
  EXPECT_EQ(checked("scalar_mul", both, shapes).verdict, Verdict::fault);
}

TEST(Check, SkipsADomainThatDoesNotApply) {
  EXPECT_EQ(exceptions(checked("triu_indices", {})), "values skipped");
}

TEST(Check, TheSeedDecidesTheCases) {
  const auto trace = [](std::uint64_t seed) {
    reference::Outputs results;
    const Flaw record = [&](FakeCall& run) {
      if (run.has_values() && !std::isnan(run.values[0][0])) results.push_back(run.values[0]);
    };
    checked("triplet_loss", record, {.seed = seed, .cases = 40});
    return results;
  };
  EXPECT_EQ(trace(1), trace(1));
  EXPECT_NE(trace(1), trace(2));
}

TEST(Replay, ShowsASavedFaultUntilItIsMended) {
  FakeSubject faulty("triplet_loss");
  faulty.style.eps = reference::testing::Eps::missing;
  const Report report = checked(faulty, {.domains = {Domain::values}});
  const Case saved = case_from_json(to_json(report.findings.at(0).smallest));
  const Report again = replay(faulty, saved, false);
  EXPECT_EQ(again.findings.at(0).finding.message, report.findings[0].finding.message);
  FakeSubject mended("triplet_loss");
  EXPECT_EQ(replay(mended, saved, false).verdict, Verdict::pass);
}

TEST(Verdicts, OfSeveralFilesAreTheFirstOfFaultUnusableAndInconclusive) {
  EXPECT_EQ(combine(Verdict::unusable, Verdict::fault), Verdict::fault);
  EXPECT_EQ(combine(Verdict::unusable, Verdict::inconclusive), Verdict::unusable);
  EXPECT_EQ(combine(Verdict::pass, Verdict::inconclusive), Verdict::inconclusive);
}

std::string why_unusable(const FakeSubject& subject, const Contract* wanted) {
  try {
    find_targets(subject, wanted);
  } catch (const runner::LoadError& error) {
    return error.what();
  }
  return "usable";
}

TEST(Targets, FollowFromTheSymbols) {
  FakeSubject subject("scalar_mul");
  subject.exported = {"helper", "triu_indices", "scalar_mul_f64"};
  const std::vector<Target> targets = find_targets(subject, nullptr);
  ASSERT_EQ(targets.size(), 2);
  EXPECT_THAT(targets[0].precisions, ElementsAre(Precision::float64));
  EXPECT_EQ(targets[1].op->name, "triu_indices");
  EXPECT_THAT(why_unusable(subject, reference::find_contract("triu_matmul")),
              HasSubstr("does not export triu_matmul"));
}

TEST(Targets, NameAnEntryPointThatLacksExternC) {
  FakeSubject subject("scalar_mul");
  subject.exported.emplace_back("scalar_mul_f64(double const*, double, double*, long, CUstream_st*)");
  EXPECT_THAT(why_unusable(subject, nullptr), HasSubstr("scalar_mul_f64 lacks extern \"C\""));
}

TEST(Targets, OfAPytorchFileMustBeNamed) {
  FakeSubject subject("scalar_mul");
  subject.kind = runner::Interface::pytorch;
  EXPECT_THAT(why_unusable(subject, nullptr), HasSubstr("needs --op"));
  EXPECT_THAT(why_unusable(subject, reference::find_contract("triu_indices")), HasSubstr("no PyTorch form"));
}

}  // namespace
}  // namespace warpcheck::properties::testing

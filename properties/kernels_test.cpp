// The properties of `warpcheck check` on the shipped kernels: one test for each kernel and law, and one for
// each kernel and domain. GTEST_RANDOM_SEED chooses other cases.
#include <gtest/gtest.h>

#include "properties/case_file.h"
#include "properties/check.h"
#include "properties/generate.h"

namespace warpcheck::properties {
namespace {

constexpr std::uint64_t cases_for_a_law = 100;

std::string counterexamples(const Report& report) {
  std::string text = report.message + "\n";
  for (const Counterexample& each : report.findings) text += to_json(each.smallest, each.finding.message);
  return text;
}

class KernelTest : public ::testing::Test {
 public:
  KernelTest(const Operator& op, CheckOptions options) : op_(op), options_(std::move(options)) {
    options_.seed = GTEST_FLAG_GET(random_seed);
    options_.strict = true;
  }

  void TestBody() override {
    const std::filesystem::path folder = WARPCHECK_SOURCE_DIR "/kernels";
    const auto subject = runner::load_subject(folder / op_.name / (op_.name + ".cu"), {});
    const Target target = find_targets(*subject, &op_).front();
    ASSERT_EQ(target.precisions, op_.precisions);
    Report report = check(*subject, target, options_);
    ASSERT_EQ(name(report.verdict), "pass") << counterexamples(report);
    EXPECT_EQ(report.total(&DomainReport::refused), 0);
    if (options_.law == nullptr) return;
    // A law that seldom applied has not been tested.
    EXPECT_GE(report.laws_held[options_.law->name], cases_for_a_law / 2);
  }

 private:
  const Operator& op_;
  CheckOptions options_;
};

void add_test(const Operator& op, const std::string& name, const CheckOptions& options) {
  ::testing::RegisterTest(op.name.c_str(), name.c_str(), nullptr, nullptr, __FILE__, __LINE__,
                          [&op, options]() -> KernelTest* { return new KernelTest(op, options); });
}

void add_tests() {
  for (const Operator& op : reference::operators()) {
    for (const reference::Law& law : op.laws) add_test(op, law.name, {.cases = cases_for_a_law, .law = &law});
    for (const Domain domain : all_domains) {
      if (!applies(domain, op)) continue;
      CheckOptions options{.domains = {domain}};
      // Alone, the nominal case of a reduction would be run in full to have a value to compare.
      if (domain == Domain::nominal) options = {.domains = {domain, Domain::shapes}, .cases = 8};
      add_test(op, "agrees_with_reference_in_" + std::string(name(domain)), options);
    }
  }
}

}  // namespace
}  // namespace warpcheck::properties

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  warpcheck::properties::add_tests();
  return RUN_ALL_TESTS();
}

// A default check as a user first meets it: the whole program, with nothing in the cache.
#include <benchmark/benchmark.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <thread>

#include "cli/testing/program.h"
#include "runner/system/text.h"

namespace warpcheck::cli::testing {
namespace {

// Proportional set sizes, so that pages which forked workers share count once.
double mebibytes(const std::vector<pid_t>& processes) {
  double kibibytes = 0;
  for (const pid_t process : processes) {
    const std::string text =
        runner::read_file("/proc/" + std::to_string(process) + "/smaps_rollup").value_or("");
    kibibytes += runner::leading_number(runner::trim(runner::after(text, "\nPss:"))).value_or(0);
  }
  return kibibytes / 1024;
}

void check(benchmark::State& state, const std::string& file, const std::string& op) {
  for ([[maybe_unused]] auto iteration : state) {
    const runner::TemporaryFolder folder;
    Program program({"check", WARPCHECK_SOURCE_DIR "/" + file, "--op", op, "--seed", "1", "--json", "-",
                     "--out", folder.path()},
                    {"WARPCHECK_CACHE_DIR=" + folder.path().string()});
    double peak = 0;
    while (is_running(program.id())) {
      peak = std::max(peak, mebibytes(process_tree(program.id())));
      std::this_thread::sleep_for(std::chrono::milliseconds(50));
    }
    const Result result = program.wait();
    if (result.code != 0 && result.code != 1) return state.SkipWithError(result.error.c_str());
    state.counters["cases"] = nlohmann::json::parse(result.out)["files"][0]["cases"].get<double>();
    state.counters["peak_MiB"] = peak;
  }
}

void once(benchmark::internal::Benchmark* each) {
  each->Iterations(1)->UseRealTime()->Unit(benchmark::kSecond);
}

BENCHMARK_CAPTURE(check, faulty_example, "examples/scale.cu", "scalar_mul")->Apply(once);
BENCHMARK_CAPTURE(check, pytorch_example, "examples/scale.py", "scalar_mul")->Apply(once);
BENCHMARK_CAPTURE(check, scalar_mul, "corpus/right/scalar_mul_vectorised.cu", "scalar_mul")->Apply(once);
BENCHMARK_CAPTURE(check, triu_matmul, "corpus/right/triu_matmul_tiled.cu", "triu_matmul")->Apply(once);
BENCHMARK_CAPTURE(check, triplet_loss, "corpus/right/triplet_loss_two_pass.cu", "triplet_loss")->Apply(once);
BENCHMARK_CAPTURE(check, triu_indices, "corpus/right/triu_indices_bisection.cu", "triu_indices")->Apply(once);

}  // namespace
}  // namespace warpcheck::cli::testing

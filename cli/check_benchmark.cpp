// What a check costs: a default one beside nvcc's compile, one case at ten times its size, and a million
// calls.
#include <benchmark/benchmark.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <thread>

#include "cli/testing/program.h"
#include "properties/cases/generate.h"
#include "properties/judge/calls.h"
#include "properties/judge/judge.h"
#include "runner/build/toolchain.h"
#include "runner/system/text.h"
#include "runner/system/usage.h"

namespace warpcheck::cli::testing {
namespace {

using Clock = std::chrono::steady_clock;
using properties::Domain;

std::string source(const std::string& file) { return WARPCHECK_SOURCE_DIR "/" + file; }

// The sum of one line of a file in /proc, over a process and those that it has started.
double mebibytes(pid_t root, const std::string& file, const std::string& key) {
  double kibibytes = 0;
  for (const pid_t process : process_tree(root)) {
    const std::string text = runner::read_file("/proc/" + std::to_string(process) + "/" + file).value_or("");
    kibibytes += runner::leading_number(runner::trim(runner::after(text, "\n" + key + ":"))).value_or(0);
  }
  return kibibytes / 1024;
}

// Pages that forked workers share count once.
double mebibytes_in_use(pid_t root) { return mebibytes(root, "smaps_rollup", "Pss"); }

double cpu_of_ended_children() {
  rusage usage{};
  getrusage(RUSAGE_CHILDREN, &usage);
  const auto seconds = [](timeval time) {
    return static_cast<double>(time.tv_sec) + 1e-6 * static_cast<double>(time.tv_usec);
  };
  return seconds(usage.ru_utime) + seconds(usage.ru_stime);
}

double cpu_of_running_processes() {
  double seconds = 0;
  for (const pid_t process : process_tree(getpid())) seconds += runner::cpu_seconds(process);
  return seconds;
}

template <class Work>
void time_programs(benchmark::State& state, const std::string& name, const Work& work) {
  const Clock::time_point start = Clock::now();
  const double cpu = cpu_of_ended_children();
  work();
  state.counters[name + "_s"] = std::chrono::duration<double>(Clock::now() - start).count();
  state.counters[name + "_cpu_s"] = cpu_of_ended_children() - cpu;
}

void check(benchmark::State& state, const std::string& file, const std::string& op) {
  for ([[maybe_unused]] auto iteration : state) {
    const runner::TemporaryFolder folder;
    const auto run_check = [&] {
      Program program(
          {"check", source(file), "--op", op, "--seed", "1", "--json", "-", "--out", folder.path()},
          {"WARPCHECK_CACHE_DIR=" + folder.path().string()});
      const Result result = program.wait();
      if (result.code != 0 && result.code != 1) state.SkipWithError(result.error.c_str());
      state.counters["cases"] = runner::leading_number(runner::after(result.out, "\"cases\": ")).value_or(0);
    };
    const auto compile = [&] {
      runner::run_program(
          {{runner::find_nvcc(), "-c", "-arch=sm_90", source(file), "-o", folder.path() / "file.o"}});
    };
    if (file.ends_with(".cu")) time_programs(state, "nvcc", compile);
    time_programs(state, "first", run_check);
    time_programs(state, "cached", run_check);
  }
}

// Apart from the timings, since to watch the memory takes a part of a core.
void check_memory(benchmark::State& state, const std::string& file, const std::string& op) {
  for ([[maybe_unused]] auto iteration : state) {
    const runner::TemporaryFolder folder;
    for (const char* name : {"first_MiB", "cached_MiB"}) {
      Program program({"check", source(file), "--op", op, "--seed", "1", "--out", folder.path()},
                      {"WARPCHECK_CACHE_DIR=" + folder.path().string()});
      double peak = 0;
      while (is_running(program.id())) {
        peak = std::max(peak, mebibytes_in_use(program.id()));
        std::this_thread::sleep_for(std::chrono::milliseconds(50));
      }
      if (const Result result = program.wait(); result.code > 1) state.SkipWithError(result.error.c_str());
      state.counters[name] = peak;
    }
  }
}

// Every block runs, and every element is compared. The argument is the last size.
void one_case(benchmark::State& state, const std::string& file, const std::string& op,
              reference::Sizes sizes) {
  const auto subject = runner::load_subject(source(file), {});
  properties::CaseSpace space(*reference::find_contract(op), subject->interface(),
                              reference::Precision::float32);
  sizes.push_back(state.range(0));
  space.given_sizes = sizes;
  properties::Choices simplest({});
  properties::Case c = properties::generate(Domain::shapes, space, {}, simplest).value();
  c.extent = executor::Extent::full;
  runner::write_file("/proc/self/clear_refs", "5");  // Forgets this process's peak.
  const double cpu = cpu_of_running_processes();
  for ([[maybe_unused]] auto iteration : state) {
    if (properties::judge(*subject, c, {}).faulted()) state.SkipWithError("the case shows a fault");
  }
  state.counters["work"] = space.op->reference->work(sizes);
  state.counters["cpu_s"] = cpu_of_running_processes() - cpu;
  state.counters["peak_MiB"] = mebibytes(getpid(), "status", "VmHWM");
}

// One worker that is never reset, on a kernel with a workspace, atomics and fences.
void many_calls(benchmark::State& state) {
  const auto subject = runner::load_subject(source("corpus/specimens/missing_fence/mended.cu"), {});
  const properties::CaseSpace space(*reference::find_contract("triplet_loss"), subject->interface(),
                                    reference::Precision::float32);
  std::vector<runner::Call> calls;
  for (std::uint64_t k = 0; k < 1000; ++k) {
    const Domain domain =
        std::array{Domain::shapes, Domain::values, Domain::layout, Domain::streams}.at(k % 4);
    properties::Choices choices = properties::Choices::random(1, 0, k / 4);
    const properties::Case c = properties::generate(domain, space, {.effort = 100}, choices).value();
    calls.push_back(properties::make_call(c, subject->interface(), false));
  }
  for ([[maybe_unused]] auto iteration : state) {
    for (std::int64_t k = 0; k < state.range(0); ++k) {
      if (!subject->run(calls[k % calls.size()]).findings.empty())
        return state.SkipWithError("a call has a finding");
      if (k == 10'000) state.counters["early_MiB"] = mebibytes(getpid(), "status", "RssAnon");
    }
  }
  state.counters["last_MiB"] = mebibytes(getpid(), "status", "RssAnon");
}

void once(benchmark::internal::Benchmark* each) {
  each->Iterations(1)->UseRealTime()->Unit(benchmark::kSecond);
}

BENCHMARK_CAPTURE(check, faulty_example, "examples/scale.cu", "scalar_mul")->Apply(once);
BENCHMARK_CAPTURE(check, scalar_mul, "corpus/right/scalar_mul_vectorised.cu", "scalar_mul")->Apply(once);
BENCHMARK_CAPTURE(check, plain_product, "corpus/right/triu_matmul_packed.cu", "triu_matmul")->Apply(once);
BENCHMARK_CAPTURE(check, kahan_product, "corpus/right/triu_matmul_dense_kahan.cu", "triu_matmul")
    ->Apply(once);
BENCHMARK_CAPTURE(check, loss, "corpus/right/triplet_loss_last_block.cu", "triplet_loss")->Apply(once);
BENCHMARK_CAPTURE(check, two_products, "corpus/right/triu_matmul_tiled.cu", "triu_matmul")->Apply(once);
BENCHMARK_CAPTURE(check, two_losses, "corpus/right/triplet_loss_two_pass.cu", "triplet_loss")->Apply(once);
BENCHMARK_CAPTURE(check, triu_indices, "corpus/right/triu_indices_bisection.cu", "triu_indices")->Apply(once);
BENCHMARK_CAPTURE(check, pytorch_example, "examples/scale.py", "scalar_mul")->Apply(once);
BENCHMARK_CAPTURE(check, simple_spec, "corpus/specs/specs.py", "in_place")->Apply(once);
BENCHMARK_CAPTURE(check, spec_of_two_types, "corpus/specs/specs.py", "rms_norm")->Apply(once);
BENCHMARK_CAPTURE(check, faulty_spec, "examples/softmax_spec.py", "softmax")->Apply(once);
BENCHMARK_CAPTURE(check_memory, simple_spec, "corpus/specs/specs.py", "in_place")->Apply(once);
BENCHMARK_CAPTURE(check_memory, triplet_loss, "corpus/right/triplet_loss_two_pass.cu", "triplet_loss")
    ->Apply(once);
BENCHMARK_CAPTURE(check_memory, pytorch_example, "examples/scale.py", "scalar_mul")->Apply(once);

// The first size of each is the largest that a default check runs whole, and the second is ten times the
// work.
BENCHMARK_CAPTURE(one_case, scalar_mul, "corpus/right/scalar_mul_vectorised.cu", "scalar_mul", {1})
    ->Arg(1'500'000)
    ->Arg(15'000'000)
    ->Apply(once);
BENCHMARK_CAPTURE(one_case, triu_matmul, "corpus/right/triu_matmul_tiled.cu", "triu_matmul", {})
    ->Arg(370)
    ->Arg(800)
    ->Apply(once);
BENCHMARK_CAPTURE(one_case, triplet_loss, "corpus/right/triplet_loss_two_pass.cu", "triplet_loss", {1000})
    ->Arg(1500)
    ->Arg(15'000)
    ->Apply(once);

BENCHMARK(many_calls)->Arg(1'000'000)->Apply(once);

}  // namespace
}  // namespace warpcheck::cli::testing

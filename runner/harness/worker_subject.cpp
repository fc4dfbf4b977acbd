#include "runner/harness/worker_subject.h"

#include <sched.h>
#include <unistd.h>

#include "runner/build/toolchain.h"
#include "runner/gpu/card.h"
#include "runner/harness/locator.h"
#include "runner/harness/worker_process.h"

namespace warpcheck::runner {
namespace fs = std::filesystem;
namespace {

WorkerKind worker_for(const Setup& setup, const Posing& posing) {
  WorkerKind kind;
  if (setup.interface() == Interface::c_entry_point) {
    kind = {Interface::c_entry_point, {{setup.lib_dir / "warpcheck-cuda-worker"}}, 10};
  } else {
    kind = {Interface::pytorch, python_child("worker"), 60};
  }
  if (setup.options.backend == Backend::gpu) kind.command.arguments.emplace_back("--gpu");
  kind.command.environment.push_back("TMPDIR=" + setup.scratch.string());
  kind.command.environment.push_back("WARPCHECK_PROBLEM=" + posing.problem.string());
  kind.command.environment.push_back("WARPCHECK_PRECISION=" + posing.precision);
  kind.command.untrusted = {
      .readable = {setup.file}, .scratch = setup.scratch, .gpu = setup.options.backend == Backend::gpu};
  if (!posing.problem.empty()) kind.command.untrusted->readable.push_back(posing.problem);
  return kind;
}

class WorkerSubject final : public Subject {
 public:
  // `scratch` is that of `setup`.
  WorkerSubject(std::shared_ptr<const TemporaryFolder> scratch, Setup setup, const Posing& posing = {})
      : scratch_(std::move(scratch)),
        setup_(std::move(setup)),
        kind_(worker_for(setup_, posing)),
        locator_(
            setup_, [this](const fs::path& module) { return is_inside(module, setup_.scratch); },
            kind_.command.untrusted),
        worker_(std::make_unique<WorkerProcess>(kind_, setup_)) {}

  [[nodiscard]] Interface interface() const override { return kind_.interface; }
  [[nodiscard]] int arch() const override { return worker_->loaded().arch; }
  [[nodiscard]] std::vector<std::string> symbols() const override { return worker_->loaded().symbols; }

  Outcome run(const Call& call) override {
    const bool full = call.options.extent == executor::Extent::full && setup_.options.backend == Backend::cpu;
    Outcome outcome = full ? run_in_full(call) : send(call);
    if (call.options.coverage_probe && call.options.branches_to_describe.empty()) return outcome;
    // Blocks that were skipped or stopped leave the file's own counters and workspaces in no real state.
    const bool whole =
        outcome.status == Outcome::Status::completed || outcome.status == Outcome::Status::refused;
    if ((!whole || outcome.statistics.sampled) && !outcome.forgotten) reset();
    locator_.locate(outcome);
    return outcome;
  }

  void reset() override {
    worker_->reset();
    fresh_ = true;
  }

  [[nodiscard]] std::uint32_t cores() const override { return setup_.options.cores; }

  [[nodiscard]] std::unique_ptr<Subject> twin() const override {
    const Loaded& loaded = worker_->loaded();
    if (loaded.library.empty() || setup_.options.backend != Backend::cpu) return nullptr;
    Setup setup = setup_;
    setup.library = loaded.library;
    setup.options.arch = loaded.arch;
    try {
      return std::make_unique<WorkerSubject>(scratch_, std::move(setup));
    } catch (const LoadError&) {  // The file's own code may allow only one process at a time.
      return nullptr;
    }
  }

 private:
  Outcome send(const Call& call) {
    if (!worker_->alive()) worker_ = std::make_unique<WorkerProcess>(kind_, setup_);
    fresh_ = false;
    return worker_->run(call);
  }

  // Reads may be skipped only in a call that can be made again from the same state.
  Outcome run_in_full(Call call) {
    if (call.options.threads == 0) call.options.threads = cores();
    call.options.may_skip_reads = fresh_;
    if (Outcome outcome = send(call); !outcome.statistics.reads_missed) return outcome;
    reset();
    call.options.may_skip_reads = false;
    return send(call);
  }

  // First, so that it goes after the processes that write to it.
  std::shared_ptr<const TemporaryFolder> scratch_;
  Setup setup_;
  WorkerKind kind_;
  Locator locator_;
  std::unique_ptr<WorkerProcess> worker_;
  bool fresh_ = true;  // No call has run since the last reset.
};

void check_source(const fs::path& file) {
  if (access(file.c_str(), R_OK) != 0) throw_system_error("read the file");
  if (!fs::is_regular_file(file)) {
    throw_unusable(fs::is_directory(file) ? "is a folder, not a file" : "is not a regular file");
  }
  if (file.extension() != ".cu" && file.extension() != ".py") {
    throw_unusable("is neither CUDA source (.cu) nor a PyTorch solution (.py)");
  }
}

// Without "." and, where no link makes it another file, without "..".
fs::path tidy_absolute(const fs::path& file) {
  const fs::path absolute = fs::absolute(file);
  std::error_code error;
  return fs::equivalent(absolute.lexically_normal(), absolute, error) ? absolute.lexically_normal()
                                                                      : absolute;
}

}  // namespace

std::uint32_t available_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

std::unique_ptr<Subject> load_subject(const fs::path& file, const BuildOptions& options) {
  return load_subject(file, options, {});
}

std::unique_ptr<Subject> load_subject(const fs::path& file, const BuildOptions& options,
                                      const Posing& posing) {
  check_source(file);
  // A Python file may have only Triton's kernels, so its worker asks once it has something to build.
  if (file.extension() != ".py" || options.backend == Backend::gpu) require_build_tools();
  BuildOptions chosen = options;
  if (options.backend == Backend::gpu) chosen.arch = find_card().arch;
  chosen.trace_host = options.backend == Backend::cpu;
  if (options.cores == 0) chosen.cores = available_cores();
  const auto scratch = std::make_shared<const TemporaryFolder>();
  return std::make_unique<WorkerSubject>(
      scratch, Setup{tidy_absolute(file), scratch->path(), find_lib_dir(), chosen},
      Posing{posing.problem.empty() ? fs::path() : tidy_absolute(posing.problem), posing.precision});
}

}  // namespace warpcheck::runner

#include "runner/subject.h"

#include <unistd.h>

#include "runner/build/toolchain.h"
#include "runner/gpu/card.h"
#include "runner/harness/locator.h"
#include "runner/harness/worker_process.h"

namespace warpcheck::runner {
namespace fs = std::filesystem;
namespace {

WorkerKind worker_for(const Setup& setup) {
  WorkerKind kind;
  if (setup.interface() == Interface::c_entry_point) {
    kind = {Interface::c_entry_point, {{setup.lib_dir / "warpcheck-cuda-worker"}}, 10};
  } else {
    // Pools of threads do not survive a fork, and cases are too small to gain from them.
    kind = {
        Interface::pytorch,
        {{find_python(), setup.lib_dir / "python/warpcheck_worker/__main__.py"},
         {"OMP_NUM_THREADS=1", "MKL_NUM_THREADS=1", "OPENBLAS_NUM_THREADS=1", "PYTHONDONTWRITEBYTECODE=1"}},
        60};
  }
  if (setup.options.backend == Backend::gpu) kind.command.arguments.emplace_back("--gpu");
  kind.command.environment.push_back("TMPDIR=" + setup.scratch.string());
  return kind;
}

class WorkerSubject final : public Subject {
 public:
  WorkerSubject(const fs::path& file, const BuildOptions& options)
      : setup_{file, scratch_.path(), find_lib_dir(), options},
        kind_(worker_for(setup_)),
        locator_(setup_, [this](const fs::path& module) { return is_inside(module, scratch_.path()); }),
        worker_(std::make_unique<WorkerProcess>(kind_, setup_)) {}

  [[nodiscard]] Interface interface() const override { return kind_.interface; }
  [[nodiscard]] int arch() const override { return worker_->loaded().arch; }
  [[nodiscard]] std::vector<std::string> symbols() const override { return worker_->loaded().symbols; }

  Outcome run(const Call& call) override {
    if (!worker_->alive()) worker_ = std::make_unique<WorkerProcess>(kind_, setup_);
    Outcome outcome = worker_->run(call);
    if (call.options.glance) return outcome;
    // Blocks that were skipped or stopped leave the file's own counters and workspaces in no real state.
    const bool whole =
        outcome.status == Outcome::Status::completed || outcome.status == Outcome::Status::refused;
    if ((!whole || outcome.statistics.sampled) && !outcome.forgotten) reset();
    locator_.locate(outcome);
    return outcome;
  }

  void reset() override { worker_->reset(); }

 private:
  TemporaryFolder scratch_;  // First, so that it goes after the processes that write to it.
  Setup setup_;
  WorkerKind kind_;
  Locator locator_;
  std::unique_ptr<WorkerProcess> worker_;
};

void check_source(const fs::path& file) {
  if (access(file.c_str(), R_OK) != 0) throw_system_error("read the file");
  if (!fs::is_regular_file(file)) {
    throw LoadError(LoadError::Blame::unusable,
                    fs::is_directory(file) ? "is a folder, not a file" : "is not a regular file");
  }
  if (file.extension() != ".cu" && file.extension() != ".py") {
    throw LoadError(LoadError::Blame::unusable, "is neither CUDA source (.cu) nor a PyTorch solution (.py)");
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

std::unique_ptr<Subject> load_subject(const fs::path& file, const BuildOptions& options) {
  check_source(file);
  // Here a missing tool is told plainly. In the worker it would be one more way for the user's build to fail.
  find_nvcc();
  find_binutil("addr2line");
  BuildOptions chosen = options;
  if (options.backend == Backend::gpu) chosen.arch = find_card().arch;
  return std::make_unique<WorkerSubject>(tidy_absolute(file), chosen);
}

}  // namespace warpcheck::runner

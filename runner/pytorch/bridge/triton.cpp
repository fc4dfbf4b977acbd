// The commands through which Triton's kernels are loaded and launched.
#include "executor/api/triton.h"

#include <cuda_runtime_api.h>

#include <set>

#include "runner/build/cache.h"
#include "runner/pytorch/bridge/commands.h"
#include "runner/worker/session.h"

namespace warpcheck::runner::pytorch {
namespace {

using executor::Finding;

// What Python knows of a launch, and the executor does not.
struct Context {
  executor::SourceLine line;
  std::string configuration;
  std::vector<std::pair<std::string, std::string>> parameters;  // Each after the name of its buffer.
  bool has_ignore_comments = false;
  // A kind of finding, a buffer's name, and what to add. The first that fits is added, and "" fits any.
  std::vector<std::tuple<std::string, std::string, std::string>> advice;
};

// Adds that to all that the executor reports, for as long as it lives.
class Annotator final : public executor::Listener {
 public:
  explicit Annotator(const Context& context) : context_(context), next_(executor::exchange_listener(*this)) {}
  ~Annotator() override { executor::exchange_listener(next_); }
  Annotator(const Annotator&) = delete;
  Annotator& operator=(const Annotator&) = delete;

  void on_finding(const Finding& original) override {
    if (repeats_overlap(original)) return;
    Finding finding = original;
    name_parameter(finding);
    add_line(finding.site);
    if (!context_.configuration.empty()) finding.message += ", under " + context_.configuration;
    finding.message += advice_for(finding);
    next_.on_finding(finding);
  }
  void on_limitation(const executor::Limitation& original) override {
    executor::Limitation limitation = original;
    add_line(limitation.site);
    next_.on_limitation(limitation);
  }
  void on_unknown_reached_host() override { next_.on_unknown_reached_host(); }
  void on_busy(bool busy) override { next_.on_busy(busy); }

 private:
  // Programs that overlap in a tensor race at every line that touches it. A comment covers one line, and must
  // not hide the others.
  bool repeats_overlap(const Finding& finding) {
    if (finding.kind != executor::Kind::race || finding.severity != executor::Severity::fault ||
        context_.has_ignore_comments || !finding.related)
      return false;
    const executor::Site& own = finding.site;
    const executor::Site& other = *finding.related;
    return own.kernel == other.kernel && own.thread && other.thread &&
           own.thread->block != other.thread->block && !overlapped_.insert(finding.variant).second;
  }

  // A kernel's fault is the same whichever tensor it is given.
  void name_parameter(Finding& finding) const {
    for (const auto& [buffer, parameter] : context_.parameters) {
      if (!finding.place || finding.place->buffer != buffer || !finding.variant.ends_with(buffer)) continue;
      finding.variant.replace(finding.variant.size() - buffer.size(), buffer.size(), parameter);
      return;
    }
  }

  void add_line(executor::Site& site) const {
    if (context_.line.line > 0) site.lines.push_back(context_.line);
  }

  [[nodiscard]] std::string advice_for(const Finding& finding) const {
    for (const auto& [kind, buffer, advice] : context_.advice) {
      if ((kind.empty() || kind == name(finding.kind)) &&
          (buffer.empty() || (finding.place && finding.place->buffer == buffer)))
        return ". " + advice;
    }
    return "";
  }

  const Context& context_;
  executor::Listener& next_;
  std::set<std::string> overlapped_;
};

struct Launch {
  const void* kernel = nullptr;
  executor::Dim3 grid;
  std::uint32_t threads = 0;
  std::uint32_t cluster = 1;
  std::uint32_t shared = 0;
  bool cooperative = false;
  bool starts_early = false;
  cudaStream_t stream = nullptr;
};

// Each argument starts at a word of its own. Gives CUDA's words for the error, if there is one.
std::string launch(const Launch& launch, std::vector<std::vector<Index>> arguments, const Context& context) {
  const Annotator annotator(context);
  std::vector<void*> pointers;
  pointers.reserve(arguments.size());
  for (std::vector<Index>& words : arguments) pointers.push_back(words.data());
  std::vector<cudaLaunchAttribute> attributes{
      {.id = cudaLaunchAttributeCooperative, .val = {.cooperative = launch.cooperative ? 1 : 0}},
      {.id = cudaLaunchAttributeProgrammaticStreamSerialization,
       .val = {.programmaticStreamSerializationAllowed = launch.starts_early ? 1 : 0}}};
  if (launch.cluster > 1)
    attributes.push_back(
        {.id = cudaLaunchAttributeClusterDimension, .val = {.clusterDim = {launch.cluster, 1, 1}}});
  const cudaLaunchConfig_t config{.gridDim = {launch.grid.x * launch.cluster, launch.grid.y, launch.grid.z},
                                  .blockDim = {launch.threads},
                                  .dynamicSmemBytes = launch.shared,
                                  .stream = launch.stream,
                                  .attrs = attributes.data(),
                                  .numAttrs = static_cast<unsigned>(attributes.size())};
  cudaError_t error = cudaFuncSetAttribute(launch.kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                           static_cast<int>(launch.shared));
  if (error == cudaSuccess) error = cudaLaunchKernelExC(&config, launch.kernel, pointers.data());
  executor::pass_over_overrun();
  if (error == cudaSuccess) return "";
  cudaGetLastError();  // Triton launches through the driver, which leaves the runtime no error.
  return cudaGetErrorString(error);
}

const Commands commands{
    {"triton_load", executor::load_triton_kernel},
    {"triton_launch", launch},
    {"set_jit", [](Jit jit) { Session::instance().jit() = std::move(jit); }},
    {"cache_folder", cache_folder},
    {"cores", [] { return Session::instance().setup().options.cores; }},
};

}  // namespace
}  // namespace warpcheck::runner::pytorch

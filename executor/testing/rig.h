// The machine and its checks around a text of PTX, with no CUDA runtime and no compiler.
#pragma once

#include <cstdint>
#include <cstring>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "executor/call.h"
#include "executor/memory/storage.h"

namespace warpcheck::executor::testing {

class Rig final : Listener {
 public:
  // Throws ptx::FormatError. The module may have no variables in global memory.
  explicit Rig(const std::string& ptx, const CallOptions& options = {.extent = Extent::full});
  ~Rig() override;

  // These give the buffer's address.
  std::uint64_t unwritten_buffer(const std::string& name, std::size_t size);
  std::uint64_t input_of_zeros(const std::string& name, std::size_t size);
  template <class T>
  std::uint64_t buffer(const std::string& name, const std::vector<T>& values) {
    return buffer_of_bytes(name, std::as_bytes(std::span(values)));
  }

  // No kernel may then change it.
  void make_input(std::uint64_t buffer);

  // As if sampled launches of the kernel had cost this much.
  void charge(const std::string& kernel, std::uint64_t spent);

  // Each argument is cut to its parameter's size.
  void launch(const std::string& kernel, Dim3 grid, Dim3 block, const std::vector<std::uint64_t>& arguments);
  void launch(const std::string& kernel, std::uint32_t blocks, std::uint32_t threads,
              const std::vector<std::uint64_t>& arguments) {
    launch(kernel, {blocks, 1, 1}, {threads, 1, 1}, arguments);
  }

  template <class T>
  [[nodiscard]] std::vector<T> read(std::uint64_t buffer) const {
    const std::span<const std::byte> all = bytes(buffer);
    std::vector<T> values(all.size() / sizeof(T));
    std::memcpy(values.data(), all.data(), all.size());
    return values;
  }

  [[nodiscard]] ByteState state(std::uint64_t buffer, std::uint64_t offset) const;
  [[nodiscard]] bool reads_missed() const;

  bool unordered = false;     // Each launch goes on a non-blocking stream of its own.
  bool starts_early = false;  // Each is a programmatic dependent launch.

  std::vector<Finding> findings;
  std::vector<Limitation> limitations;
  std::uint64_t cost = 0;
  std::uint64_t blocks_finished = 0;
  std::uint64_t blocks_ahead = 0;

 private:
  struct Parts;

  std::uint64_t buffer_of_bytes(const std::string& name, std::span<const std::byte> contents);
  [[nodiscard]] std::span<const std::byte> bytes(std::uint64_t buffer) const;

  void on_finding(const Finding& finding) override { findings.push_back(finding); }
  void on_limitation(const Limitation& limitation) override { limitations.push_back(limitation); }
  void on_unknown_reached_host() override {}
  void on_busy(bool) override {}

  std::unique_ptr<Parts> parts_;
};

}  // namespace warpcheck::executor::testing

// What the runner's tests and benchmark share.
#pragma once

#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "runner/call.h"

namespace warpcheck::runner {

inline std::filesystem::path entry_points_file() {
  return WARPCHECK_SOURCE_DIR "/runner/cuda/test_files/entry_points.cu";
}

// symbol(x, 2, y, count, stream), where every element of x is 3.
inline Call scaling_call(const std::string& symbol, Index count = 5) {
  using Kind = Argument::Kind;
  return {.symbol = symbol,
          .inputs = {{.name = "x", .shape = {count}, .strides = {1}, .values = {.first = 3}}},
          .outputs = {{.name = "y", .shape = {count}, .strides = {1}}},
          .arguments =
              {{Kind::input}, {Kind::float32, 0, 2}, {Kind::output}, {Kind::integer, count}, {Kind::stream}},
          .options = {.work = static_cast<double>(count)}};
}

inline std::vector<float> floats_in(const Piece& piece) {
  std::vector<float> values(piece.data.size() / sizeof(float));
  if (!values.empty()) std::memcpy(values.data(), piece.data.data(), piece.data.size());
  return values;
}

// Sets an environment variable for a while.
class ScopedVariable {
 public:
  ScopedVariable(const char* name, const std::string& value) : name_(name) {
    if (const char* earlier = std::getenv(name)) earlier_ = earlier;
    setenv(name, value.c_str(), 1);
  }
  ScopedVariable(const ScopedVariable&) = delete;
  ScopedVariable& operator=(const ScopedVariable&) = delete;
  ~ScopedVariable() { earlier_ ? setenv(name_, earlier_->c_str(), 1) : unsetenv(name_); }

 private:
  const char* name_;
  std::optional<std::string> earlier_;
};

}  // namespace warpcheck::runner

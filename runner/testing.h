// What the runner's tests and benchmark share.
#pragma once

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "runner/call.h"
#include "runner/system/files.h"

namespace warpcheck::runner {

inline std::filesystem::path entry_points_file() {
  return WARPCHECK_SOURCE_DIR "/runner/cuda/test_files/entry_points.cu";
}

// The line that ends in the comment `mark`.
inline executor::SourceLine marked(const std::string& mark,
                                   const std::filesystem::path& file = entry_points_file()) {
  const std::string source = read_file(file).value();
  const std::string above = source.substr(0, source.find("  // " + mark + "\n"));
  return {file, 1 + static_cast<int>(std::count(above.begin(), above.end(), '\n'))};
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

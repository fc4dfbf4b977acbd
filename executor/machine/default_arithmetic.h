// The user's host code may have changed the rounding, or flush subnormals. While this lives, neither holds.
#pragma once

#include <cfenv>

namespace warpcheck::executor {

class DefaultArithmetic {
 public:
  DefaultArithmetic() {
    std::fegetenv(&hosts_);
    std::fesetenv(FE_DFL_ENV);
  }
  ~DefaultArithmetic() { std::fesetenv(&hosts_); }
  DefaultArithmetic(const DefaultArithmetic&) = delete;
  DefaultArithmetic& operator=(const DefaultArithmetic&) = delete;

 private:
  std::fenv_t hosts_{};
};

}  // namespace warpcheck::executor

// Finds the kernels in the text of a module, so that each can be parsed only when it is needed. A package's
// module may have a thousand instances of its templates, and a check runs a few.
#pragma once

#include <map>
#include <string>

namespace warpcheck::ptx {

class KernelIndex {
 public:
  explicit KernelIndex(std::string text);

  [[nodiscard]] const std::string& whole() const { return text_; }
  // The module with every other kernel only declared. Its functions and variables keep their numbers.
  [[nodiscard]] std::string with_only(const std::string& kernel) const;

 private:
  struct Span {
    std::size_t start;
    std::size_t size;
  };

  std::string text_;
  std::string declared_;
  std::map<std::string, Span> definitions_;
};

}  // namespace warpcheck::ptx

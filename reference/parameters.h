// Short ways to write down an operator's parameters.
#pragma once

#include <string>
#include <utility>

#include "reference/operator.h"

namespace warpcheck::reference::parameter {

inline Parameter input(std::string name, std::size_t index) {
  return {Parameter::Kind::input, std::move(name), index};
}

inline Parameter output(std::string name, std::size_t index) {
  return {Parameter::Kind::output, std::move(name), index};
}

inline Parameter scalar(std::string name, std::size_t index) {
  return {Parameter::Kind::scalar, std::move(name), index};
}

inline Parameter size(std::string name, std::function<Index(const Sizes&)> value) {
  return {Parameter::Kind::size, std::move(name), 0, std::move(value)};
}

inline Parameter size(std::string name, std::size_t index) {
  return size(std::move(name), [index](const Sizes& sizes) { return sizes[index]; });
}

inline Parameter stream() { return {Parameter::Kind::stream, "stream"}; }

}  // namespace warpcheck::reference::parameter

// Stands in for <torch/extension.h>: the part of pybind11 that binds functions.
#pragma once

#include "types.h"

namespace warpcheck::thin {

// Runs a bound function. Its result or its exception goes back through a service.
template <typename Function, typename Result, typename... Parameters>
void invoke(void* function, const int64_t* words) {
  try {
    Reader in(words);
    in.integer();
    // Braces evaluate from left to right.
    std::tuple<decltype(Codec<std::decay_t<Parameters>>::get(in))...> arguments{
        Codec<std::decay_t<Parameters>>::get(in)...};
    if constexpr (std::is_void_v<Result>) {
      std::apply(*static_cast<Function*>(function), arguments);
    } else {
      ask<void>(nowhere(), "return", std::apply(*static_cast<Function*>(function), arguments));
    }
  } catch (const PythonError&) {
    ask<void>(nowhere(), "raise_again");
  } catch (const c10::Error& error) {
    ask<void>(error.line, "raise", error.what());
  } catch (const std::exception& error) {
    ask<void>(nowhere(), "raise", error.what());
  } catch (...) {
    ask<void>(nowhere(), "raise", "Caught an unknown exception!");
  }
}

template <typename Function>
struct Signature : Signature<decltype(&Function::operator())> {};

template <typename Result, typename... Parameters>
struct Signature<Result (*)(Parameters...)> {
  static std::vector<std::string> kinds() { return {Codec<std::decay_t<Parameters>>::kind()...}; }
  template <typename Function>
  static int64_t entry() {
    return reinterpret_cast<int64_t>(&invoke<Function, Result, Parameters...>);
  }
};
template <typename Result, typename... Parameters>
struct Signature<Result (*)(Parameters...) noexcept> : Signature<Result (*)(Parameters...)> {};
template <typename Result, typename Closure, typename... Parameters>
struct Signature<Result (Closure::*)(Parameters...) const> : Signature<Result (*)(Parameters...)> {};

}  // namespace warpcheck::thin

namespace pybind11 {

struct arg {
  explicit arg(const char* name) : name(name) {}

  template <typename T>
  std::tuple<const char*, std::decay_t<const T>> operator=(const T& value) const {
    return {name, value};
  }

  const char* name;
};

inline std::nullopt_t none() { return std::nullopt; }

struct gil_scoped_release {};
template <typename...>
struct call_guard {};

class module_ {
 public:
  // The extras are a doc string, and a name or a name with a default for each parameter.
  template <typename Function, typename... Extras>
  module_& def(const char* name, Function function, const Extras&... extras) {
    using Signature = warpcheck::thin::Signature<Function>;
    warpcheck::thin::ask<void>(warpcheck::thin::nowhere(), "define", name, Signature::kinds(),
                               Signature::template entry<Function>(),
                               reinterpret_cast<int64_t>(new Function(function)), extras...);
    return *this;
  }

  const char*& doc() { return doc_; }

 private:
  const char* doc_ = "";
};

using module = module_;

}  // namespace pybind11

namespace py = pybind11;

template <>
struct warpcheck::thin::Codec<py::arg> {
  static void put(Writer& out, const py::arg& parameter) { thin::put(out, std::make_tuple(parameter.name)); }
};

template <typename... Guards>
struct warpcheck::thin::Codec<py::call_guard<Guards...>> {
  static void put(Writer& out, py::call_guard<Guards...>) { out.none(); }
};

namespace torch {

template <typename Function>
Function wrap_pybind_function(Function function) {
  return function;
}

}  // namespace torch

// The entry point bears the module's name, as PyInit_ does, so that a wrong name fails as it would.
#define WARPCHECK_MODULE(name, variable)                                           \
  static void warpcheck_define_##name(::pybind11::module_&);                       \
  extern "C" __attribute__((visibility("default"))) void warpcheck_init_##name() { \
    void (*define)() = [] {                                                        \
      ::pybind11::module_ defined;                                                 \
      warpcheck_define_##name(defined);                                            \
    };                                                                             \
    const int64_t no_arguments[2] = {};                                            \
    ::warpcheck::thin::invoke<void (*)(), void>(&define, no_arguments);            \
  }                                                                                \
  void warpcheck_define_##name(::pybind11::module_& variable)
#define PYBIND11_MODULE(name, variable) WARPCHECK_MODULE(name, variable)

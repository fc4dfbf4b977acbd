// The base of a subject that wraps another, and changes only what it overrides.
#pragma once

#include <memory>

#include "runner/subject.h"

namespace warpcheck::runner {

class ForwardingSubject : public Subject {
 public:
  // `inner` must outlive it.
  explicit ForwardingSubject(Subject& inner) : inner_(inner) {}
  explicit ForwardingSubject(std::shared_ptr<Subject> inner) : owned_(std::move(inner)), inner_(*owned_) {}

  [[nodiscard]] Interface interface() const override { return inner_.interface(); }
  [[nodiscard]] int arch() const override { return inner_.arch(); }
  [[nodiscard]] std::vector<std::string> symbols() const override { return inner_.symbols(); }
  Outcome run(const Call& call) override { return inner_.run(call); }
  void reset() override { inner_.reset(); }
  [[nodiscard]] std::uint32_t cores() const override { return inner_.cores(); }
  std::function<void()> tentatively(const std::function<void()>& calls) override {
    return inner_.tentatively(calls);
  }

 protected:
  [[nodiscard]] const Subject& inner() const { return inner_; }

 private:
  std::shared_ptr<Subject> owned_;
  Subject& inner_;
};

}  // namespace warpcheck::runner

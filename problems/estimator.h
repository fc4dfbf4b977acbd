// The reference of a problem or a spec. It asks the Model for the whole result where that fits, and else for
// windows of it.
#pragma once

#include "problems/model.h"

namespace warpcheck::problems {

// Past its budget, or where the Model raises, it allows any value.
class Estimated final : public reference::Reference {
 public:
  // `op` is the call, or the call and its backward pass, with the nominal settings. Both must outlive this.
  Estimated(Model& model, const reference::Contract& op, Description description);

  // The same with a value for each setting, or for `op`'s backward pass.
  [[nodiscard]] std::shared_ptr<const Estimated> with_settings(Sizes values) const;
  [[nodiscard]] std::shared_ptr<const Estimated> with_backward(const reference::Contract& op) const;

  [[nodiscard]] double work(const Sizes& sizes) const override;
  [[nodiscard]] reference::Volume volume(const Sizes& sizes) const override;
  [[nodiscard]] double overhead() const override;
  [[nodiscard]] reference::Reach reach() const override;
  [[nodiscard]] bool gives_values() const override { return description_.declared.has_reference; }
  [[nodiscard]] std::unique_ptr<reference::Answers> answers(const reference::Inputs& inputs,
                                                            const reference::Demand& demand) const override;

 private:
  Model* model_;
  const reference::Contract* op_;
  Description description_;
  Sizes settings_;  // Empty for the nominal ones.
};

// As Problem::can_follow.
bool is_estimated_whole(Model& model, const reference::Contract& op, const Sizes& sizes);

}  // namespace warpcheck::problems

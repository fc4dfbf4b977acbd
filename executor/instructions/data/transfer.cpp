#include "executor/instructions/data/transfer.h"

#include "executor/instructions/common.h"

namespace warpcheck::executor {

Semantics take_semantics(Form& form, Strength strength) {
  Semantics semantics{.space = form.space(), .strength = strength};
  const int order = form.choose({"relaxed", "acquire", "release", "acq_rel", "sc", "volatile", "weak"});
  if (order >= 0)
    semantics.strength = order < 5 ? Strength::atomic : order == 5 ? Strength::volatile_ : Strength::weak;
  semantics.acquire = order == 1 || order == 3 || order == 4;
  semantics.release = order == 2 || order == 3 || order == 4;
  const int scope = form.choose({"cta", "cluster", "gpu", "gl", "sys"});
  semantics.scope = scope == 0 ? Scope::block : scope == 1 ? Scope::cluster : Scope::device;
  semantics.system = scope == 4;
  form.take("mmio");
  const int cache = form.choose({"cg", "cv", "ca", "cs", "lu", "wb", "wt"});
  semantics.cached = cache != 0 && cache != 1 && !form.take("L1::no_allocate");
  semantics.coherent = !form.take("nc");
  std::erase_if(form.modifiers(),
                [](std::string_view hint) { return hint.starts_with("L1::") || hint.starts_with("L2::"); });
  form.draft.program.synchronises |= semantics.acquire || semantics.release;
  return semantics;
}

std::uint32_t take_vector(Form& form) { return 1U << (form.choose({"v2", "v4", "v8"}) + 1); }

Reg whole_address(Form& form, std::size_t operand, ptx::Space& space) {
  const Pointer pointer = form.pointer(operand, space);
  space = pointer.space;
  if (pointer.offset == 0) return pointer.base;
  const ptx::Type type =
      form.draft.values[pointer.base].width == Width::word ? ptx::Type::u32 : ptx::Type::u64;
  return form.compute(for_words(type, []<class T>(T) { return cold<plus<T>>(); }),
                      {pointer.base, form.constant(type, pointer.offset)});
}

Instruction& emit_access(Form& form, Handler run, const Pointer& pointer, Semantics semantics,
                         std::vector<Reg> results, std::vector<Reg> sources) {
  sources.insert(sources.begin(), pointer.base);
  Instruction& step = form.emit(run, std::move(results), sources);
  semantics.space = pointer.space;
  step.semantics = semantics;
  step.immediate = pointer.offset;
  step.impure = true;
  return step;
}

}  // namespace warpcheck::executor

// A cluster's barrier, and the addresses of its blocks' shared memory (§9.7.13.3, §9.7.9.23–24).
#include "executor/instructions/control/cluster.h"

#include "executor/instructions/common.h"
#include "executor/machine/grid/cluster.h"

namespace warpcheck::executor {
namespace {

using ptx::Type;
using std::uint32_t;

// A rank that no cluster has stays one.
template <class T>
T map_to(T address, uint32_t rank, uint32_t own_rank) {
  const uint32_t mapping = rank == own_rank ? 0 : std::min<uint32_t>(rank, (rank_bits >> rank_shift) - 1) + 1;
  return (address & ~static_cast<T>(rank_bits)) | mapping << rank_shift;
}

uint32_t rank_of(uint32_t address, uint32_t own_rank) {
  return address >> rank_shift == 0 ? own_rank : (address >> rank_shift) - 1;
}

Reg own_rank(Form& form) { return *special_register(form.draft, "%cluster_ctarank", Width::word); }

// For ptx::map_rank_bits. The mode chooses among and, or and xor.
uint32_t combined_rank(uint32_t rank, uint32_t bits, Mode mode) {
  return mode.bits == 0 ? rank & bits : mode.bits == 1 ? rank | bits : rank ^ bits;
}

void decode_mapa(Form& form) {
  const int logic = form.choose({"and", "or", "xor"});
  form.space();
  const Type type = form.type();
  Reg rank = form.source(2, Type::u32);
  if (logic >= 0) {
    const Reg before = form.compute(cold<rank_of>(), {form.source(1, Type::u32), own_rank(form)});
    rank = form.compute(cold<combined_rank>(), {before, rank}, logic);
  }
  const Op map = for_words(type, []<class T>(T) { return cold<map_to<T>>(); });
  form.assign(form.compute(map, {form.source(1, type), rank, own_rank(form)}), type);
}

void decode_rank(Form& form) {
  form.space();
  form.type();
  const bool mapped = form.draft.program.maps_shared;
  form.assign(
      mapped ? form.compute(cold<rank_of>(), {form.source(1, Type::u32), own_rank(form)}) : own_rank(form),
      Type::u32);
}

void arrive(Warp& warp, const Instruction& instruction, Mask lanes) {
  warp.block.cluster->arrive(warp, instruction, lanes);
}
void wait(Warp& warp, const Instruction& instruction, Mask lanes) {
  warp.block.cluster->wait(warp, instruction, lanes);
}

}  // namespace

void decode_cluster_barrier(Form& form) {
  const bool waits = form.require({"arrive", "wait"}) == 1;
  const bool relaxed = form.choose({"relaxed", "release", "acquire"}) == 0;
  form.take("aligned");
  Instruction& step = form.emit(waits ? wait : arrive, {}, {});
  step.semantics.release = !waits && !relaxed;
  step.flow = Flow::pause;
}

Family cluster_family() { return {"Clusters", {{"mapa", decode_mapa}, {"getctarank", decode_rank}}}; }

}  // namespace warpcheck::executor

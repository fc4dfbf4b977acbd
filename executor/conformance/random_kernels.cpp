#include "executor/conformance/random_kernels.h"

#include <fmt/core.h>

#include <array>

#include "executor/conformance/values.h"

namespace warpcheck::conformance {
namespace {

// %t0 to %t7 hold the values, %t8 and up count loops by depth, %t16 and %t17 are temporaries, and %t18 is a
// checksum.
constexpr int value_count = 8;
constexpr int deepest = 3;

// In these, D is a value that is written, V one that is read, and N a small number.
constexpr std::array anywhere{
    "add.u32 D, V, V",
    "sub.u32 D, V, N",
    "mad.lo.u32 D, V, V, V",
    "mul.hi.s32 D, V, V",
    "xor.b32 D, V, V",
    "or.b32 %t16, V, 1; div.u32 D, V, %t16",
    "shr.u32 %t16, V, 20; add.u32 %t16, %t16, 1; rem.s32 D, V, %t16",
    "shf.l.wrap.b32 D, V, V, V",
    "shr.s32 D, V, N",
    "max.s32 D, V, V",
    "prmt.b32 D, V, V, V",
    "popc.b32 %t16, V; add.u32 D, V, %t16",
    "mul.wide.s32 %u0, V, V; shr.s64 %u0, %u0, N; cvt.u32.u64 D, %u0",
    "mov.b64 %u0, {V, V}; mul.lo.u64 %u0, %u0, %u0; mov.b64 {%t16, D}, %u0",
    "cvt.rn.f32.s32 %t16, V; cvt.rz.f32.u32 %t17, V; fma.rn.f32 D, %t16, %t17, %t16",
    "cvt.rn.f32.u32 %t16, V; sqrt.rn.f32 %t16, %t16; cvt.rzi.s32.f32 D, %t16",
    "cvt.rn.f64.u32 %u0, V; sqrt.rn.f64 %u0, %u0; mov.b64 {D, %t16}, %u0",
    "setp.lt.s32 %q0, V, V; selp.b32 D, V, V, %q0",
    "setp.gt.u32 %q0, V, V; @%q0 add.u32 D, V, N",
    "setp.le.s32 %q0, V, V; setp.lt.and.u32 %q1, V, V, !%q0; @!%q1 mov.b32 D, V",
    "and.b32 %t16, V, 60; cvt.u64.u32 %u0, %t16; add.u64 %u0, %u0, %u7; st.local.b32 [%u0], V",
    "and.b32 %t16, V, 62; cvt.u64.u32 %u0, %t16; add.u64 %u0, %u0, %u7; ld.local.s16 D, [%u0]",
    "and.b32 %t16, V, 63; cvt.u64.u32 %u0, %t16; add.u64 %u0, %u0, %u7; cvta.local.u64 %u0, %u0; st.b8 "
    "[%u0], V",
    "atom.global.add.u32 D, [%global], V",
    "st.global.b32 [%global+4], V",
    "ld.global.v2.b32 {%t16, %t17}, [%global]; xor.b32 D, %t16, %t17",
};

// For where the whole block runs together.
constexpr std::array converged{
    "shfl.sync.bfly.b32 D, V, N, 31, -1",
    "shfl.sync.idx.b32 D, V, V, 31, -1",
    "shfl.sync.up.b32 D, V, N, 0, -1",
    "setp.lt.s32 %q0, V, V; vote.sync.ballot.b32 D, %q0, -1",
    "redux.sync.add.u32 %t16, V, -1; add.u32 D, V, %t16",
    // The result always reaches an output. Where it is dead, the code from ptxas 13.0 goes wrong at the next
    // shuffle or barrier.
    "and.b32 %t16, V, 3; match.any.sync.b32 %t17, %t16, -1; redux.sync.max.u32 %t16, V, %t17; "
    "mad.lo.u32 %t18, %t18, 3, %t16; mov.b32 D, %t16",
    "setp.lt.u32 %q0, V, V; bar.red.popc.u32 %t16, 0, %q0; add.u32 D, V, %t16",
    "st.shared.v4.b32 [%shared], {V, V, V, V}; bar.sync 0; and.b32 %t16, V, 1020; "
    "add.u32 %t16, %t16, %shared_start; ld.shared.b32 D, [%t16]; bar.sync 0",
    "st.shared.b32 [%shared], V; bar.sync 0; and.b32 %t16, V, 112; add.u32 %t16, %t16, %shared_start; "
    "red.shared.add.u32 [%t16], V; bar.sync 0; ld.shared.b32 D, [%shared]",
};

class Generator {
 public:
  explicit Generator(std::uint64_t seed) : random_(seed) {}

  std::string kernel() && {
    for (int n = 0; n < value_count; ++n) {
      text_ += fmt::format("mad.lo.u32 %t{}, %index, {}, <b32>;\n", n, random_.below(1 << 30) | 1);
    }
    text_ += "mov.u64 %u7, stack;\nmov.b32 %t18, %index;\n";
    for (int at = 0; at < 64; at += 16) emit(fmt::format("st.local.v4.b32 [%u7+{}], {{V, V, V, V}}", at));
    statements(12, 0, true);
    for (int n = 0; n < value_count; ++n) text_ += fmt::format("mov.b32 <=b32>, %t{};\n", n);
    text_ += "mov.b32 <=b32>, %t18";
    return std::move(text_);
  }

 private:
  void emit(std::string_view pattern) {
    for (const char c : pattern) {
      text_ += c == 'D' || c == 'V' ? fmt::format("%t{}", random_.below(value_count))
               : c == 'N'           ? std::to_string(random_.below(32))
                                    : std::string(1, c);
    }
    text_ += ";\n";
  }

  void statements(std::uint64_t count, int depth, bool together) {
    for (std::uint64_t n = 0; n < count; ++n) {
      const std::uint64_t kind = random_.below(10);
      if (kind < 2 && depth < deepest) {
        branch(depth);
      } else if (kind == 2 && depth < deepest) {
        loop(depth, together && random_.below(2) == 0);
      } else if (kind < 6 && together) {
        emit(converged[random_.below(converged.size())]);
      } else {
        emit(anywhere[random_.below(anywhere.size())]);
      }
    }
  }

  void branch(int depth) {
    const int label = labels_++;
    emit(fmt::format("setp.lt.u32 %q2, V, V; @%q2 bra else{}", label));
    statements(1 + random_.below(3), depth + 1, false);
    text_ += fmt::format("bra end{0};\nelse{0}:\n", label);
    statements(random_.below(3), depth + 1, false);
    text_ += fmt::format("end{}:\n", label);
  }

  // In a divergent one the lanes differ in their trips, and may leave from the middle.
  void loop(int depth, bool together) {
    const int label = labels_++;
    const int counter = value_count + depth;
    emit(fmt::format("and.b32 %t{}, {}, 3", counter, together ? "N" : "V"));
    text_ += fmt::format("loop{}:\n", label);
    statements(1 + random_.below(3), depth + 1, together);
    if (!together) emit(fmt::format("setp.gt.s32 %q2, V, 0x40000000; @%q2 bra end{}", label));
    statements(random_.below(2), depth + 1, together);
    text_ += fmt::format("setp.ne.u32 %q2, %t{0}, 0; sub.u32 %t{0}, %t{0}, 1; @%q2 bra loop{1};\nend{1}:\n",
                         counter, label);
  }

  Random random_;
  std::string text_;
  int labels_ = 0;
};

}  // namespace

std::string random_kernel(std::uint64_t seed) { return Generator(seed).kernel(); }

}  // namespace warpcheck::conformance

// The instructions on barrier objects (§9.7.13.15). The first source of each is the object's address.
#include "executor/instructions/control/mbarrier.h"

#include "executor/instructions/common.h"
#include "executor/instructions/data/transfer.h"
#include "executor/machine/async/ranges.h"
#include "executor/machine/grid/cluster.h"
#include "executor/machine/grid/launch.h"

namespace warpcheck::executor {
namespace {

using ptx::Type;
using std::uint32_t;
using std::uint64_t;

// What an arrival returns.
struct Token {
  uint32_t phase;
  uint32_t pending;
};

// Bits of an arrival's mode.
constexpr uint32_t drops = 1;
constexpr uint32_t expects_bytes = 2;

Address address_of(Warp& warp, const Instruction& instruction, int lane) {
  return address_in(warp, instruction, lane, instruction.source(0), instruction.semantics.space);
}

uint32_t count_of(Warp& warp, const Instruction& instruction, int lane) {
  return sound_value(warp, instruction, lane, instruction.source(1), "an mbarrier depends on");
}

// visit(object, lanes) for the lanes that name each object.
template <class Visit>
void for_each_object(Warp& warp, const Instruction& instruction, Mask lanes, Visit visit) {
  const Reg base = instruction.source(0);
  while (lanes != 0) {
    const int first = first_lane(lanes);
    Mask same = 0;
    for (const int lane : LanesOf{lanes & ~warp.registers.tainted_lanes(base).poison})
      same |= warp.registers.get(base, lane) == warp.registers.get(base, first) ? lane_bit[lane] : 0;
    visit(Mbarrier::at(warp, instruction, first, address_of(warp, instruction, first)), same);
    lanes &= ~same;
  }
}

void announce(Sync::Kind kind, Warp& warp, const Instruction& instruction, Mask lanes,
              const Mbarrier& object) {
  warp.launch.notify({.kind = kind,
                      .block = object.owner,
                      .instruction = instruction,
                      .warp = &warp,
                      .lanes = lanes,
                      .barrier = &object});
}

void initialise(Warp& warp, const Instruction& instruction, Mask lanes) {
  Parcel parcel;
  for (const int lane : LanesOf{lanes}) {
    const SharedPlace place =
        locate_shared(warp, instruction, lane, address_of(warp, instruction, lane),
                      {.size = Mbarrier::size, .alignment = Mbarrier::size, .subject = "mbarrier"});
    warp.block.cluster->mbarrier(*place.owner, place.offset)
        .init({&warp, &instruction, lane}, count_of(warp, instruction, lane));
    std::memcpy(&parcel.bytes[lane * Mbarrier::size], &Mbarrier::signature, Mbarrier::size);
  }
  Addresses addresses;
  resolve(warp, instruction, lanes, addresses);
  store(warp, instruction, addresses, Mbarrier::size, parcel);
}

void invalidate(Warp& warp, const Instruction& instruction, Mask lanes) {
  for_each_object(warp, instruction, lanes, [&](Mbarrier& object, Mask own) {
    announce(Sync::Kind::object_end, warp, instruction, own, object);
    object.invalidate();
  });
}

template <void (Mbarrier::*Count)(const Origin&, uint32_t)>
void count_bytes(Warp& warp, const Instruction& instruction, Mask lanes) {
  for_each_object(warp, instruction, lanes, [&](Mbarrier& object, Mask own) {
    if (Count == &Mbarrier::expect_bytes && !object.awaits_bytes())
      announce(Sync::Kind::expectation, warp, instruction, own, object);
    for (const int lane : LanesOf{own})
      (object.*Count)({&warp, &instruction, lane}, count_of(warp, instruction, lane));
  });
}

void arrive(Warp& warp, const Instruction& instruction, Mask lanes) {
  const Mode mode{instruction.mode};
  for_each_object(warp, instruction, lanes, [&](Mbarrier& object, Mask own) {
    announce(Sync::Kind::signal, warp, instruction, own, object);
    for (const int lane : LanesOf{own}) {
      const Origin origin{&warp, &instruction, lane};
      const uint32_t count = count_of(warp, instruction, lane);
      warp.registers.put(instruction.result(), lane,
                         std::bit_cast<uint64_t>(Token{object.phase(), object.pending()}));
      if (mode.has(expects_bytes)) object.expect_bytes(origin, count);
      object.arrive(origin, mode.has(expects_bytes) ? 1 : count, mode.has(drops));
    }
  });
  warp.registers.clean(instruction.result(), lanes);
}

// The second source is a parity, or a Token, whose low bit is one. A thread may be held up anywhere, so even
// a test that does not block is suspended.
void test(Warp& warp, const Instruction& instruction, Mask lanes) {
  Cluster& cluster = *warp.block.cluster;
  Mask& timed_out = cluster.queues(warp).timed_out;
  const bool heeded = instruction.semantics.observes;
  for_each_object(warp, instruction, lanes, [&](Mbarrier& object, Mask own) {
    Mask complete = 0;
    for (const int lane : LanesOf{own})
      complete |= ((count_of(warp, instruction, lane) ^ object.phase()) & 1) != 0 ? lane_bit[lane] : 0;
    if (complete != 0 && heeded) {
      announce(Sync::Kind::phase_wait, warp, instruction, complete, object);
      warp.block.note_wait(warp);
    }
    const Mask waiting = heeded ? own & ~complete & ~timed_out : 0;
    timed_out &= ~own;
    warp.registers.set_predicate(instruction.result(), own & ~waiting, complete);
    warp.registers.clean(instruction.result(), own & ~waiting);
    if (waiting != 0) cluster.suspend(warp, instruction, waiting, Suspension::On::phase, &object);
  });
}

uint32_t pending_count(uint64_t token) { return std::bit_cast<Token>(token).pending; }

// Every scope is taken to reach the whole cluster: CUTLASS arrives at other blocks with the default, which is
// .cta.
Instruction& emit_on_object(Form& form, Handler run, std::size_t operand, std::vector<Reg> results,
                            std::vector<Reg> sources) {
  form.draft.program.asynchronous = true;
  form.require({"b64"});
  form.choose({"cta", "cluster"});
  Semantics semantics{.space = form.space(), .crosses_proxies = true};
  semantics.release = form.choose({"relaxed", "release", "acquire"}) != 0 && run == arrive;
  const Reg address = whole_address(form, operand, semantics.space);
  return emit_access(form, run, {address, 0, semantics.space}, semantics, std::move(results),
                     std::move(sources));
}

void decode_arrival(Form& form, bool dropping) {
  form.take("noComplete");
  const uint32_t mode = (dropping ? drops : 0) | (form.take("expect_tx") ? expects_bytes : 0);
  const Reg count = form.operand_count() > 2 ? form.source(2, Type::u32) : form.constant(Type::u32, 1);
  const Reg token = form.temporary(Type::b64);
  emit_on_object(form, arrive, 1, {token}, {count}).mode = mode;
  form.assign(token, Type::b64);
}

void decode_test(Form& form) {
  const Reg phase = form.source(2, form.take("parity") ? Type::u32 : Type::b64);
  const Reg complete = form.temporary(Type::pred);
  emit_on_object(form, test, 1, {complete}, {phase}).flow = Flow::pause;
  form.draft.tests.push_back(form.draft.steps.size() - 1);
  form.assign(complete, Type::pred);
}

void decode_mbarrier(Form& form) {
  if (const int kind = form.choose({"arrive", "arrive_drop"}); kind >= 0)
    return decode_arrival(form, kind == 1);
  if (form.choose({"test_wait", "try_wait"}) >= 0) return decode_test(form);
  if (form.take("pending_count")) {
    form.require({"b64"});
    return form.apply(cold<pending_count>());
  }
  constexpr std::array<Handler, 4> handlers{invalidate, initialise, count_bytes<&Mbarrier::expect_bytes>,
                                            count_bytes<&Mbarrier::complete_bytes>};
  const int action = form.require({"inval", "init", "expect_tx", "complete_tx"});
  emit_on_object(form, handlers.at(action), 0, {},
                 action == 0 ? std::vector<Reg>{} : std::vector{form.source(1, Type::u32)});
}

}  // namespace

void decode_counted_arrival(Form& form, uint32_t count) {
  emit_on_object(form, arrive, 0, {form.temporary(Type::b64)}, {form.constant(Type::u32, count)});
}

Family barrier_object_family() { return {"Barrier objects", {{"mbarrier", decode_mbarrier}}}; }

}  // namespace warpcheck::executor

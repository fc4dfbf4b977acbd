#include "executor/conformance/experiment.h"

#include <fmt/core.h>

#include "executor/conformance/values.h"

namespace warpcheck::conformance {
namespace {

using std::uint32_t;
using std::uint64_t;

constexpr std::string_view kernel_template = R"(.version 8.5
.target {target}
.address_size 64
.visible .entry experiment(.param .u64 memory) {cluster} {{
.reg .b32 %t<32>, %thread, %index, %shared, %shared_start, %word;
.reg .b64 %u<8>, %base, %own, %warps, %global;
.reg .pred %q<4>;
.shared .align {alignment} .b8 scratch[{shared}];
.local .align 16 .b8 stack[64];
ld.param.u64 %base, [memory];
mov.u32 %thread, %tid.x;
mov.u32 %index, %ctaid.x;
mad.lo.u32 %index, %index, {block}, %thread;
mad.wide.u32 %own, %index, 8, %base;
and.b32 %word, %index, -32;
mad.wide.u32 %warps, %word, 64, %base;
mad.wide.u32 %global, %index, 16, %base;
add.u64 %global, %global, {end};
mov.u32 %shared_start, scratch;
mad.lo.u32 %shared, %thread, 16, %shared_start;
{loads}{body};
{stores}ret;
}}
)";

constexpr uint32_t warpgroup_threads = 128;
constexpr uint32_t block_tile_words = 16;  // For each thread.

constexpr std::string_view warpgroup_prologue = R"(.reg .pred %first, %leading;
.reg .b64 %row;
setp.eq.u32 %first, %thread, 0;
setp.lt.u32 %leading, %thread, 32;
mad.wide.u32 %row, %index, 128, %base;
)";

// Gives each placeholder of a form its registers, and the loads and stores around the form.
class Assembler {
 public:
  explicit Assembler(Experiment& experiment) : experiment_(experiment) {}

  std::string expand(std::string_view placeholder) {
    const std::size_t star = placeholder.find('*');
    if (star == std::string_view::npos) return add(placeholder);
    const std::string_view element = placeholder.substr(0, star);
    const bool spare = element[0] == 't' && element[1] != 'f';
    std::string list;
    for (int n = 0; n < std::stoi(std::string(placeholder.substr(star + 1))); ++n) {
      list += n == 0 ? "{" : ", ";
      list += spare ? fmt::format("%t{}", std::stoi(std::string(element.substr(1))) + n) : add(element);
    }
    return list + "}";
  }

  std::string loads;
  std::string stores;
  uint64_t offset = 0;

 private:
  std::string add(std::string_view text) {
    const auto take = [&](char mark) { return text.starts_with(mark) && (text.remove_prefix(1), true); };
    Operand& operand = experiment_.operands.emplace_back();
    const bool both = take('+');
    operand.result = both || take('=');
    operand.source = both || !operand.result;
    const bool of_warp = take('@');
    const bool shared = take('^');
    const bool of_block = shared || take('&');
    operand.words_per_thread = of_warp ? 8 : of_block ? block_tile_words : 1;
    operand.moderate = take('~') || of_warp || of_block;
    operand.type = text;
    std::string name = fmt::format("%r{}", experiment_.operands.size());
    const int bits = std::max(bits_of(text), 16);
    if (shared) {
      add_shared_tile(name, operand.result);
    } else if (of_block) {
      loads += fmt::format(
          ".reg .b64 {0};\nand.b32 %word, %index, -128;\nmad.wide.u32 {0}, %word, 128, %base;\n"
          "add.u64 {0}, {0}, {1};\n",
          name, offset);
    } else if (of_warp) {
      loads += fmt::format(".reg .b64 {0};\nadd.u64 {0}, %warps, {1};\n", name, offset);
    } else if (text == "pred") {
      loads += fmt::format(".reg .pred {};\n", name);
      if (operand.result) {
        stores += fmt::format("selp.b32 %word, 1, 0, {};\nst.global.b32 [%own+{}], %word;\n", name, offset);
      } else {
        loads += fmt::format("ld.global.b32 %word, [%own+{}];\nsetp.ne.b32 {}, %word, 0;\n", offset, name);
      }
    } else {
      loads += fmt::format(".reg .b{} {};\n", bits, name);
      if (operand.result) stores += fmt::format("st.global.b{} [%own+{}], {};\n", bits, offset, name);
      if (operand.source) loads += fmt::format("ld.global.b{} {}, [%own+{}];\n", bits, name, offset);
    }
    offset += uint64_t{8} * operand.words_per_thread * experiment_.threads();
    return name;
  }

  void add_shared_tile(const std::string& name, bool result) {
    const std::string own_row = fmt::format("mad.lo.u32 %word, %thread, 128, {};\n", name);
    loads +=
        fmt::format(".shared .align 1024 .b8 tile{0}[16384];\n.reg .b32 {1};\nmov.u32 {1}, tile{0};\n{2}",
                    offset, name, own_row);
    if (result) stores += "bar.sync 0;\n" + own_row;
    for (uint32_t at = 0; at < 8 * block_tile_words; at += 16) {
      loads += fmt::format("ld.global.v2.b64 {0}, [%row+{1}];\nst.shared.v2.b64 [%word+{2}], {0};\n",
                           "{%u6, %u7}", offset + at, at);
      if (!result) continue;
      stores += fmt::format("ld.shared.v2.b64 {0}, [%word+{2}];\nst.global.v2.b64 [%row+{1}], {0};\n",
                            "{%u6, %u7}", offset + at, at);
    }
    loads += "fence.proxy.async;\nbar.sync 0;\n";
  }

  Experiment& experiment_;
};

}  // namespace

Experiment make_experiment(std::string name, std::string_view body) {
  Experiment experiment{.name = std::move(name)};
  if (const std::size_t mark = body.find(" ~ "); mark != std::string_view::npos) {
    experiment.tolerance = std::stoull(std::string(body.substr(mark + 3)));
    body = body.substr(0, mark);
  }
  const auto take = [&](std::string_view tag) {
    return body.starts_with(tag) && (body.remove_prefix(tag.size()), true);
  };
  Assembler assembler(experiment);
  const bool clustered = take("[cluster]");
  const bool hopper = clustered || take("[warpgroup]");
  if (hopper) {
    experiment.block_threads = warpgroup_threads;
    assembler.loads = warpgroup_prologue;
  }
  std::string text;
  for (std::size_t open = 0; (open = body.find('<')) != std::string_view::npos;) {
    const std::size_t close = body.find('>', open);
    text += body.substr(0, open);
    text += assembler.expand(body.substr(open + 1, close - open - 1));
    body.remove_prefix(close + 1);
  }
  experiment.ptx = fmt::format(
      kernel_template, fmt::arg("target", hopper ? "sm_90a" : "sm_90"),
      fmt::arg("cluster", clustered ? ".reqnctapercluster 4" : ""), fmt::arg("alignment", hopper ? 128 : 16),
      fmt::arg("shared", 16 * experiment.block_threads), fmt::arg("block", experiment.block_threads),
      fmt::arg("end", assembler.offset), fmt::arg("loads", assembler.loads),
      fmt::arg("body", text.append(body)), fmt::arg("stores", assembler.stores));
  return experiment;
}

std::vector<uint64_t> Experiment::initial_memory() const {
  std::vector<uint64_t> memory;
  uint32_t source = 0;
  for (const Operand& operand : operands) {
    const uint32_t words = operand.words_per_thread;
    if (!operand.source) {
      memory.resize(memory.size() + words * threads());
      continue;
    }
    Random random(source);
    for (uint32_t index = 0; index < words * threads(); ++index) {
      const uint32_t warp = index / words / 32;
      uint64_t word = operand.moderate ? moderate_value(operand.type, warp, random)
                                       : operand_value(operand.type, source, index, threads());
      if (words > 1 && bits_of(operand.type) == 32) word |= moderate_value(operand.type, warp, random) << 32;
      memory.push_back(word);
    }
    ++source;
  }
  memory.resize(memory.size() + 2 * threads());
  return memory;
}

std::vector<uint64_t> Experiment::results(std::span<const uint64_t> memory) const {
  constexpr uint64_t infinity = 0x7FF0000000000000;
  std::vector<uint64_t> all;
  for (const Operand& operand : operands) {
    const std::span array = memory.first(operand.words_per_thread * threads());
    memory = memory.subspan(array.size());
    if (!operand.result) continue;
    const bool wide = operand.type == "f64";
    for (const uint64_t word : array)
      all.push_back(wide && word << 1 > infinity << 1 ? UINT64_MAX >> 1 : word);
  }
  return all;
}

std::string Experiment::answer(std::span<const uint64_t> results) const {
  std::string text;
  uint64_t digest = 0;
  for (const uint64_t word : results) {
    digest = Random(digest ^ word).next();
    if (tolerance) text += fmt::format("{:x},", word);
  }
  return tolerance ? text : fmt::format("{:012x}", digest >> 16);
}

}  // namespace warpcheck::conformance

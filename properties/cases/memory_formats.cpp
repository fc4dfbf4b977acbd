#include "properties/cases/memory_formats.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "properties/cases/sizes.h"

namespace warpcheck::properties {
namespace {

using Order = std::vector<std::size_t>;

constexpr std::size_t least_rank = 3;

enum class Format : std::uint8_t { channels_last, last_two_swapped, any };

std::vector<std::size_t> arguments_with_formats(const Contract& op, const Sizes& sizes) {
  std::vector<std::size_t> found;
  for (std::size_t k = 0; k < op.inputs.size(); ++k) {
    const reference::ArraySpec& spec = op.inputs[k];
    if (spec.role != reference::ArraySpec::Role::parameter &&
        spec.layouts != reference::ArraySpec::Layouts::contiguous && spec.shape(sizes).size() >= least_rank)
      found.push_back(k);
  }
  return found;
}

Order order_of(Format format, std::size_t rank, std::uint64_t seed = 0) {
  Order order(rank);
  std::iota(order.begin(), order.end(), 0);
  if (format == Format::channels_last) {
    std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  } else if (format == Format::last_two_swapped && rank > least_rank) {
    std::swap(order[rank - 2], order[rank - 1]);
  } else {
    // Of three dimensions, channels_last has already swapped the last two.
    if (format == Format::any)
      std::ranges::sort(order, {}, [seed](std::size_t d) { return runner::hash_at(seed, d); });
    if (std::ranges::is_sorted(order)) std::swap(order[0], order[1]);
  }
  return order;
}

}  // namespace

bool has_memory_formats(const CaseSpace& space) {
  return space.interface == runner::Interface::pytorch &&
         !arguments_with_formats(*space.op, nominal_sizes(*space.op)).empty();
}

void give_memory_format(Case& c, Choices& choices) {
  const auto format = static_cast<Format>(choices.in_turn(3));
  std::vector<std::size_t> arguments = arguments_with_formats(*c.op, c.sizes);
  // All at once too, since a guard may ask only that the strides be equal.
  if (const std::size_t one = choices.in_turn(arguments.size() + 1); one > 0)
    arguments = {arguments[one - 1]};
  const std::uint64_t seed = choices.seed();
  for (const std::size_t k : arguments) {
    Layout& layout = c.inputs[k].layout;
    layout.transposed = false;
    const std::size_t rank = c.op->inputs[k].shape(c.sizes).size();
    const bool keeps_rows = c.op->inputs[k].layouts == reference::ArraySpec::Layouts::rows;
    layout.order = keeps_rows ? order_of(Format::any, rank - 1, seed) : order_of(format, rank, seed);
    if (keeps_rows) layout.order.push_back(rank - 1);
  }
}

std::string describe_order(std::span<const std::size_t> order) {
  if (std::ranges::is_sorted(order)) return "contiguous_format";
  if ((order.size() == 4 || order.size() == 5) &&
      std::ranges::equal(order, order_of(Format::channels_last, order.size())))
    return order.size() == 4 ? "channels_last" : "channels_last_3d";
  return fmt::format("memory order ({})", fmt::join(order, ", "));
}

bool lies_in_order(const runner::Output& output, const Order& order) {
  if (runner::element_count(output.shape) == 0) return true;
  const std::vector<Index> found =
      output.strides.empty() ? runner::row_major_strides(output.shape) : output.strides;
  const std::vector<Index> wanted = strides_of(output.shape, {.order = order});
  return std::ranges::all_of(order,
                             [&](std::size_t d) { return output.shape[d] == 1 || found[d] == wanted[d]; });
}

}  // namespace warpcheck::properties

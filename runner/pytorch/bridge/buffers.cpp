#include "runner/pytorch/bridge/buffers.h"

#include <algorithm>
#include <numeric>

#include "executor/api/framework.h"

namespace warpcheck::runner::pytorch {

namespace {

using executor::ByteState;

struct OnDevice {
  executor::Label label;
  bool is_input = false;
  void* stream = nullptr;
};

// Without memory, the buffer is virtual. Gives it and its device address.
std::pair<Buffer*, std::uint64_t> new_buffer(std::byte* memory, std::uint64_t size, ByteState state,
                                             std::optional<OnDevice> device) {
  std::unique_ptr<executor::Storage> storage;
  if (memory == nullptr) {
    storage = executor::sparse_storage(size, executor::uniform_source(executor::unwritten_byte, state));
  } else {
    if (state == ByteState::unwritten) std::fill_n(memory, size, executor::unwritten_byte);
    storage = executor::borrowed_storage({memory, size}, state);
  }

  auto buffer = std::make_unique<Buffer>();
  buffer->storage = storage.get();
  if (!device) {
    buffer->host_storage = std::move(storage);
    return {buffer.release(), 0};
  }
  const auto role = device->is_input ? executor::Role::input : executor::Role::scratch;
  buffer->allocation =
      &executor::device_memory().allocate(std::move(device->label), size, std::move(storage), role);
  executor::allocate_cached(*buffer->allocation, device->stream);
  const std::uint64_t address = buffer->allocation->address;
  return {buffer.release(), address};
}

void delete_buffer(Buffer* handle) {
  const std::unique_ptr<Buffer> buffer(handle);
  if (buffer->allocation != nullptr) executor::release_cached(*buffer->allocation);
  if (buffer->pinned != nullptr) executor::unpin(*buffer->pinned);
}

void load_input(const Buffer* buffer, std::size_t index) {
  const Tensor& input = current_call().inputs.at(index);
  const executor::Source values = [input](std::uint64_t offset, std::span<std::byte> data,
                                          std::span<ByteState> states) {
    read_storage(input, offset, data);
    std::ranges::fill(states, ByteState::defined);
  };
  buffer->storage->assign(
      {0, buffer->allocation->size},
      input.unwritten ? executor::uniform_source(executor::unwritten_byte, ByteState::unwritten) : values);
}

// Whether every byte of a dense buffer is defined.
bool is_defined(const Buffer* buffer, std::size_t size) {
  const ByteState* states = buffer->storage->states();
  return std::accumulate(states, states + size, ByteState::defined,
                         [](ByteState a, ByteState b) { return a | b; }) == ByteState::defined;
}

void mark(const BufferView& of, ByteState state) {
  const View view = of.view();
  if (view.layout.storage_span() == view.layout.count()) return view.storage->mark(view.bytes(), state);
  write_states(view, std::vector<ByteState>(view.layout.count(), state).data());
}

void copy_view(const BufferView& target, const BufferView& source, std::optional<Index> lowest,
               std::optional<Index> highest) {
  copy(target.view(), source.view(), {lowest.value_or(Band().lowest), highest.value_or(Band().highest)});
}

void copy_listed(const BufferView& target, const BufferView& source, const Index* to, const Index* from,
                 std::size_t count) {
  copy_elements(target.view(), {to, count}, source.view(), {from, count});
}

std::size_t list_stored(const BufferView& of, Index* room, std::size_t limit) {
  const std::vector<Index> indices = stored_elements(of.view(), limit);
  std::ranges::copy(indices, room);
  return indices.size();
}

const Commands commands{
    {"new_buffer", new_buffer},
    {"delete_buffer", delete_buffer},
    {"rename_buffer",
     [](const Buffer* buffer, std::string name) { buffer->allocation->label.name = std::move(name); }},
    {"load_input", load_input},
    {"is_defined", is_defined},
    {"mark", mark},
    {"copy", copy_view},
    {"copy_elements", copy_listed},
    {"stored_elements", list_stored},
    {"read_states", [](const BufferView& of, ByteState* states) { read_states(of.view(), states); }},
    {"write_states", [](const BufferView& of, const ByteState* states) { write_states(of.view(), states); }},
};

}  // namespace
}  // namespace warpcheck::runner::pytorch

#include "executor/testing/rig.h"

#include <algorithm>
#include <map>

#include "executor/checks/async/async_order.h"
#include "executor/checks/races/races.h"
#include "executor/decode/linker.h"
#include "executor/sampling/sampler.h"
#include "ptx/parse/parser.h"
#include "ptx/ptxas/contraction.h"

namespace warpcheck::executor::testing {

struct Rig::Parts {
  std::shared_ptr<const ptx::Module> module;
  std::map<std::string, std::shared_ptr<const Program>> programs;
  Machine machine;
  Timeline timeline;
  Races races{timeline};
  AsyncOrder async_order;
  Sampler sampler;

  std::shared_ptr<const Program> program(const std::string& kernel) {
    const auto entry = std::ranges::find(module->functions, kernel, &ptx::Function::name);
    if (entry == module->functions.end()) throw std::invalid_argument("no kernel " + kernel);
    std::shared_ptr<const Program>& linked = programs[kernel];
    if (!linked)
      linked =
          link(module, entry - module->functions.begin(), std::vector<Address>(module->variables.size()));
    return linked;
  }
};

Rig::Rig(const std::string& ptx, const CallOptions& options) : parts_(std::make_unique<Parts>()) {
  ptx::Module module = ptx::parse(ptx);
  std::ranges::for_each(module.functions, ptx::contract);
  parts_->module = std::make_shared<const ptx::Module>(std::move(module));
  parts_->machine.listener = this;
  parts_->machine.options = options;
  parts_->machine.observers = {&parts_->races, &parts_->async_order};
  if (options.extent == Extent::sampled) parts_->machine.observers.push_back(&parts_->sampler.skipped_blocks);
}

Rig::~Rig() = default;

std::uint64_t Rig::unwritten_buffer(const std::string& name, std::size_t size) {
  return parts_->machine.memory.allocate({name}, size, fresh_storage(size)).address;
}

std::uint64_t Rig::input_of_zeros(const std::string& name, std::size_t size) {
  auto storage = sparse_storage(size, uniform_source(std::byte{0}, ByteState::defined));
  return parts_->machine.memory.allocate({name}, size, std::move(storage), Role::input).address;
}

ByteState Rig::state(std::uint64_t buffer, std::uint64_t offset) const {
  std::byte value{};
  ByteState result{};
  parts_->machine.memory.find(buffer)->storage->read(offset, {&value, 1}, {&result, 1});
  return result;
}

std::uint64_t Rig::buffer_of_bytes(const std::string& name, std::span<const std::byte> contents) {
  const Address address = unwritten_buffer(name, contents.size());
  parts_->machine.memory.find(address)->storage->write(0, contents,
                                                       std::vector(contents.size(), ByteState::defined));
  return address;
}

bool Rig::reads_missed() const { return parts_->races.reads_missed(); }

void Rig::make_input(std::uint64_t buffer) { parts_->machine.memory.find(buffer)->role = Role::input; }

std::span<const std::byte> Rig::bytes(std::uint64_t buffer) const {
  const Allocation& allocation = *parts_->machine.memory.find(buffer);
  return {allocation.storage->bytes(), allocation.size};
}

void Rig::charge(const std::string& kernel, std::uint64_t spent) {
  parts_->sampler.spent[parts_->program(kernel).get()] += spent;
}

void Rig::launch(const std::string& kernel, Dim3 grid, Dim3 block,
                 const std::vector<std::uint64_t>& arguments) {
  const std::shared_ptr<const Program> program = parts_->program(kernel);
  LaunchConfig config{.grid = grid, .block = block, .starts_early = starts_early};
  if (const auto& cluster = program->kernel().required_cluster)
    config.cluster = {(*cluster)[0], (*cluster)[1], (*cluster)[2]};
  config.parameters.resize(program->parameter_bytes);
  const std::vector<ByteRange>& parameters = program->routines[0].parameters;
  for (std::size_t n = 0; n < parameters.size(); ++n) {
    std::memcpy(&config.parameters[parameters[n].offset], &arguments.at(n), parameters[n].size);
  }
  parts_->timeline.queue(unordered ? parts_->timeline.create_stream(false) : null_stream);
  const auto launch = parts_->sampler.run(parts_->machine, program, std::move(config));
  cost += launch->cost;
  blocks_finished += launch->blocks_finished;
  blocks_ahead += launch->blocks_ahead;
}

}  // namespace warpcheck::executor::testing

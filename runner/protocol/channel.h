// What the harness and a worker say to each other, and the socket that carries it.
//
// The harness talks to the worker's first process, which loads the file and then supervises:
//     Setup ->        <- LoadFailure, or Loaded and then (Forked, Died) for each child
// Each child has a socket of its own, so that one killed in mid-message garbles nothing that follows:
//     Call ->         <- (Finding | Limitation | UnknownReachedHost)*, then Outcome or LoadFailure
#pragma once

#include <deque>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "runner/call.h"
#include "runner/system/files.h"
#include "runner/worker/session.h"

namespace warpcheck::runner {

inline constexpr int channel_descriptor = 3;

struct Loaded {
  int arch = 0;
  std::vector<std::string> symbols;
  std::filesystem::path library;  // For Setup::library. Empty if no other worker can use it.
};

struct LoadFailure {
  LoadError::Blame blame = LoadError::Blame::unusable;
  std::string message;
  std::optional<executor::SourceLine> where;
};

// Comes with the descriptor of the child's socket.
struct Forked {};

struct Died {
  Outcome outcome;  // Of the call that it was in, if any.
};

struct UnknownReachedHost {};

using Message = std::variant<Setup, Loaded, LoadFailure, Forked, Died, Call, executor::Finding,
                             executor::Limitation, UnknownReachedHost, Outcome>;

class Channel {
 public:
  explicit Channel(Descriptor socket) : socket_(std::move(socket)) {}

  [[nodiscard]] int descriptor() const { return socket_.number(); }

  // False if the other side has gone.
  bool send(const Message& message, const Descriptor* attached = nullptr);

  // Reads what has arrived, waiting if nothing has. False once the other side has gone.
  bool fill();
  // The next message, if all of it has been read. Throws DamagedData.
  std::optional<Message> take();
  // Waits for the next message. Empty once the other side has gone.
  std::optional<Message> receive();
  // The oldest descriptor that came attached to a message.
  Descriptor take_descriptor();

 private:
  Descriptor socket_;
  std::string arrived_;
  std::size_t taken_ = 0;  // Bytes of `arrived_`.
  std::deque<Descriptor> descriptors_;
};

}  // namespace warpcheck::runner

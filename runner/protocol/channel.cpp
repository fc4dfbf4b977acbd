#include "runner/protocol/channel.h"

#include <sys/socket.h>

#include <array>
#include <cerrno>

#include "runner/protocol/serialise.h"

namespace warpcheck::runner {
namespace {

struct Header {
  static constexpr std::uint64_t expected_mark = 0x6b63656863707277;

  std::uint64_t mark =
      expected_mark;  // Tells a message from what the user's code wrote to a stray descriptor.
  std::uint64_t size = 0;
};

struct alignas(cmsghdr) Attachment {
  std::array<char, CMSG_SPACE(sizeof(int))> bytes{};

  void add_to(msghdr& packet) {
    packet.msg_control = bytes.data();
    packet.msg_controllen = bytes.size();
  }
};

}  // namespace

bool Channel::send(const Message& message, const Descriptor* attached) {
  std::string bytes(sizeof(Header), '\0');
  serialise(message, bytes);
  const Header header{.size = bytes.size() - sizeof(Header)};
  std::memcpy(bytes.data(), &header, sizeof header);

  for (std::size_t sent = 0; sent < bytes.size();) {
    iovec rest{bytes.data() + sent, bytes.size() - sent};
    msghdr packet{.msg_iov = &rest, .msg_iovlen = 1};
    Attachment attachment;
    if (attached != nullptr && sent == 0) {
      attachment.add_to(packet);
      cmsghdr* rights = CMSG_FIRSTHDR(&packet);
      *rights = {.cmsg_len = CMSG_LEN(sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
      const int number = attached->number();
      std::memcpy(CMSG_DATA(rights), &number, sizeof number);
    }
    const ssize_t count = sendmsg(descriptor(), &packet, MSG_NOSIGNAL);
    if (count < 0 && errno != EINTR) return false;
    if (count > 0) sent += count;
  }
  return true;
}

bool Channel::fill() {
  std::array<char, 1 << 16> block;
  iovec room{block.data(), block.size()};
  msghdr packet{.msg_iov = &room, .msg_iovlen = 1};
  Attachment attachment;
  attachment.add_to(packet);
  const ssize_t count = recvmsg(descriptor(), &packet, MSG_CMSG_CLOEXEC);
  if (count <= 0) return count < 0 && errno == EINTR;

  if (const cmsghdr* rights = CMSG_FIRSTHDR(&packet); rights != nullptr && rights->cmsg_type == SCM_RIGHTS) {
    int number = -1;
    std::memcpy(&number, CMSG_DATA(rights), sizeof number);
    descriptors_.emplace_back(number);
  }
  arrived_.erase(0, std::exchange(taken_, 0));
  arrived_.append(block.data(), count);
  return true;
}

std::optional<Message> Channel::take() {
  const std::string_view waiting = std::string_view(arrived_).substr(taken_);
  Header header;
  if (waiting.size() < sizeof header) return std::nullopt;
  std::memcpy(&header, waiting.data(), sizeof header);
  if (header.mark != Header::expected_mark) throw DamagedData();
  if (waiting.size() - sizeof header < header.size) return std::nullopt;
  taken_ += sizeof header + header.size;
  return deserialise<Message>(waiting.substr(sizeof header, header.size));
}

std::optional<Message> Channel::receive() {
  while (true) {
    if (std::optional<Message> message = take()) return message;
    if (!fill()) return std::nullopt;
  }
}

Descriptor Channel::take_descriptor() {
  if (descriptors_.empty()) throw DamagedData();
  Descriptor oldest = std::move(descriptors_.front());
  descriptors_.pop_front();
  return oldest;
}

}  // namespace warpcheck::runner

// Hides XTypes type lookup replies from Cyclone DDS, by interposing the recvmsg that it calls.
//
// Fast DDS 3 sends the reply to one node's lookup to every participant, and Cyclone DDS 0.10 can crash on the type
// objects in it. The agent matches types by name, so it needs none. Section 9.4 of DDSI-RTPS 2.3 gives the layouts.
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>

namespace bellhop::ros2 {
namespace {

constexpr std::array<uint8_t, 4> kRtpsMagic = {'R', 'T', 'P', 'S'};
constexpr std::array<uint8_t, 4> kTypeLookupReplyWriterId = {0x00, 0x03, 0x01, 0xc3};
constexpr size_t kRtpsHeaderBytes = 20;
constexpr size_t kSubmessageHeaderBytes = 4;  // The id, the flags, and the length of the body.
constexpr uint8_t kLittleEndianFlag = 0x01;
enum SubmessageId : uint8_t { kPad = 0x01, kGap = 0x08, kInfoTimestamp = 0x09, kData = 0x15, kDataFragment = 0x16 };

// The body of DATA and DATA_FRAG has 4 bytes of flags and offsets, and then what that of GAP starts with: the reader's
// id, the writer's id and a sequence number. GAP then has a set of further sequence numbers: a base and a bit count.
constexpr size_t kDataReaderIdOffset = 4;
constexpr size_t kDataWriterIdOffset = 8;
constexpr size_t kGapStartOffset = 8;
constexpr size_t kGapBaseOffset = 16;
constexpr size_t kGapBitCountOffset = 24;
constexpr size_t kGapBodyBytes = 28;

// A GAP tells the reader to skip the sample. If that were only dropped, the reader would request it again and again.
void ConvertDataToGap(std::span<uint8_t> header, std::span<uint8_t> body) {
  constexpr size_t kSequenceNumberBytes = 8;  // A high and a low word. A lookup writer never reaches the high one.
  header[0] = kGap;
  header[1] &= kLittleEndianFlag;
  std::ranges::copy(body.subspan(kDataReaderIdOffset, kGapBaseOffset), body.begin());
  std::ranges::copy(body.subspan(kGapStartOffset, kSequenceNumberBytes), body.begin() + kGapBaseOffset);
  const std::span<uint8_t> low_word = body.subspan(kGapBaseOffset + 4, 4);
  for (size_t i = 0; i < low_word.size(); ++i) {
    if (++low_word[header[1] == kLittleEndianFlag ? i : low_word.size() - 1 - i] != 0) break;
  }
  std::ranges::fill(body.subspan(kGapBitCountOffset, 4), 0);
}

void SkipTypeLookupReplies(std::span<uint8_t> datagram) {
  if (datagram.size() < kRtpsHeaderBytes || !std::ranges::equal(datagram.first(kRtpsMagic.size()), kRtpsMagic)) return;
  for (std::span<uint8_t> rest = datagram.subspan(kRtpsHeaderBytes); rest.size() >= kSubmessageHeaderBytes;) {
    const std::span<uint8_t> header = rest.first(kSubmessageHeaderBytes);
    rest = rest.subspan(kSubmessageHeaderBytes);
    size_t length = (header[1] & kLittleEndianFlag) != 0 ? header[2] | header[3] << 8 : header[2] << 8 | header[3];
    if (length == 0 && header[0] != kPad && header[0] != kInfoTimestamp) length = rest.size();
    if (length > rest.size()) return;
    if ((header[0] == kData || header[0] == kDataFragment) && length >= kGapBodyBytes &&
        std::ranges::equal(rest.subspan(kDataWriterIdOffset, 4), kTypeLookupReplyWriterId))
      ConvertDataToGap(header, rest.first(length));
    rest = rest.subspan(length);
  }
}

}  // namespace
}  // namespace bellhop::ros2

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" ssize_t recvmsg(int socket_descriptor, msghdr* message, int flags) {
  const ssize_t result = syscall(SYS_recvmsg, socket_descriptor, message, flags);
  // Only a datagram has a source address, so gRPC's TCP streams are never changed.
  if (result > 0 && message->msg_name != nullptr && message->msg_namelen > 0 && message->msg_iovlen == 1) {
    bellhop::ros2::SkipTypeLookupReplies(
        {static_cast<uint8_t*>(message->msg_iov->iov_base), std::min<size_t>(result, message->msg_iov->iov_len)});
  }
  return result;
}

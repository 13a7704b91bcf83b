#pragma once

#include <openssl/sha.h>

#include <array>
#include <bit>
#include <cstdint>
#include <string_view>

namespace bellhop {

// Returns the first 8 bytes of the SHA-256 of `bytes`, as a little-endian number.
inline uint64_t ComputeContentHash(std::string_view bytes) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(), digest.data());
  return std::bit_cast<std::array<uint64_t, SHA256_DIGEST_LENGTH / sizeof(uint64_t)>>(digest)[0];
}

}  // namespace bellhop

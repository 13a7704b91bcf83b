// TLS credentials, as `bellhop access` writes them.
#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "common/status.h"

namespace bellhop {

class RevocationList;

struct Credentials {
  // Reads ca.pem, cert.pem and key.pem from `directory`. Fails, naming the file, if one of them or revoked.txt is
  // unreadable. An empty `directory` gives empty credentials, which disable TLS.
  static absl::StatusOr<Credentials> Load(const std::filesystem::path& directory);

  // Whether TLS is enabled.
  explicit operator bool() const { return !directory.empty(); }

  std::filesystem::path directory;
  std::string ca;           // The certificate authority's certificate, in PEM.
  std::string certificate;  // The holder's certificate, in PEM.
  std::string key;          // The holder's private key, in PEM.
  // Shared by all copies, so that every listener and channel sees a revocation that one of them has learned.
  std::shared_ptr<RevocationList> revocations;
};

}  // namespace bellhop

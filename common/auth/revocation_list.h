// The revoked certificates of a site.
#pragma once

#include <chrono>
#include <filesystem>
#include <map>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "common/status.h"

namespace bellhop {

struct Revocation {
  std::string identity;   // The certificate's common name.
  std::string signature;  // The certificate authority's signature of GetRevocationText(identity). May be empty.
};

// Returns the text that the certificate authority signs to revoke `identity`.
inline std::string GetRevocationText(std::string_view identity) { return absl::StrCat("revoke ", identity); }

// These convert to and from the contents of revoked.txt: one line per revocation, with the identity and, if it is
// signed, a space and "signature:" followed by the signature in Base64.
std::string FormatRevocations(std::span<const Revocation> revocations);
std::vector<Revocation> ParseRevocations(std::string_view text);

// The union of the entries of a file, which are trusted, and of signed revocations from other machines. An identity is
// never removed, so a partially copied file cannot undo a revocation. Thread-safe.
class RevocationList {
 public:
  // `file` is read again when it was last read more than 250 ms ago. `ca` is the authority's certificate, in PEM.
  RevocationList(std::filesystem::path file, std::string ca) : file_(std::move(file)), ca_(std::move(ca)) {}

  bool IsRevoked(const std::string& identity);

  // Makes the next query read the file again.
  void RequestReload();

  // Adds `revocations` up to the first one that is new and not signed by the authority, for which it returns
  // INVALID_ARGUMENT.
  absl::Status AddSignedRevocations(std::span<const Revocation> revocations);

  // Returns the revocations that have a valid signature, sorted by identity.
  std::vector<Revocation> ListSignedRevocations();

  // Returns a hash of the identities in ListSignedRevocations, or 0 if there are none.
  uint64_t GetDigest();

 private:
  // These require mutex_.
  void ReloadFileIfDue();
  bool AddIfSigned(const Revocation& revocation);

  const std::filesystem::path file_;
  const std::string ca_;
  std::mutex mutex_;                               // Guards the members below.
  std::map<std::string, std::string> signatures_;  // By revoked identity. Empty unless it is valid.
  uint64_t digest_ = 0;
  std::string file_contents_;
  std::chrono::steady_clock::time_point next_reload_time_;
};

}  // namespace bellhop

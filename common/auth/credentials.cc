#include "common/auth/credentials.h"

#include "common/auth/revocation_list.h"
#include "common/files.h"

namespace bellhop {

absl::StatusOr<Credentials> Credentials::Load(const std::filesystem::path& directory) {
  Credentials credentials{directory};
  if (!credentials) return credentials;
  ASSIGN_OR_RETURN(credentials.ca, ReadFile(directory / "ca.pem"));
  ASSIGN_OR_RETURN(credentials.certificate, ReadFile(directory / "cert.pem"));
  ASSIGN_OR_RETURN(credentials.key, ReadFile(directory / "key.pem"));
  RETURN_IF_ERROR(ReadFile(directory / "revoked.txt").status());
  credentials.revocations = std::make_shared<RevocationList>(directory / "revoked.txt", credentials.ca);
  return credentials;
}

}  // namespace bellhop

#include "common/auth/revocation_list.h"

#include <openssl/pem.h>

#include "absl/strings/escaping.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "common/files.h"
#include "common/util/content_hash.h"

namespace bellhop {
namespace {

constexpr std::string_view kSignaturePrefix = "signature:";

bool IsSignedByAuthority(const Revocation& revocation, const std::string& ca) {
  const std::unique_ptr<BIO, decltype(&BIO_free)> pem(BIO_new_mem_buf(ca.data(), std::ssize(ca)), BIO_free);
  const std::unique_ptr<X509, decltype(&X509_free)> certificate(PEM_read_bio_X509(pem.get(), nullptr, nullptr, nullptr),
                                                                X509_free);
  const std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  const std::string text = GetRevocationText(revocation.identity);
  return certificate != nullptr &&
         EVP_DigestVerifyInit(context.get(), nullptr, EVP_sha256(), nullptr, X509_get0_pubkey(certificate.get())) ==
             1 &&
         EVP_DigestVerify(context.get(), reinterpret_cast<const unsigned char*>(revocation.signature.data()),
                          revocation.signature.size(), reinterpret_cast<const unsigned char*>(text.data()),
                          text.size()) == 1;
}

}  // namespace

std::string FormatRevocations(std::span<const Revocation> revocations) {
  std::string text;
  for (const auto& [identity, signature] : revocations) {
    text += identity;
    if (!signature.empty()) absl::StrAppend(&text, " ", kSignaturePrefix, absl::Base64Escape(signature));
    text += "\n";
  }
  return text;
}

std::vector<Revocation> ParseRevocations(std::string_view text) {
  std::vector<Revocation> revocations;
  for (absl::string_view token : absl::StrSplit(text, absl::ByAsciiWhitespace(), absl::SkipEmpty())) {
    if (!absl::ConsumePrefix(&token, kSignaturePrefix)) {
      revocations.push_back({std::string(token)});
    } else if (!revocations.empty() && !absl::Base64Unescape(token, &revocations.back().signature)) {
      revocations.back().signature.clear();
    }
  }
  return revocations;
}

void RevocationList::ReloadFileIfDue() {
  constexpr std::chrono::milliseconds kReloadPeriod(250);
  const auto now = std::chrono::steady_clock::now();
  if (now < next_reload_time_) return;
  next_reload_time_ = now + kReloadPeriod;
  std::string contents = ReadFile(file_).value_or("");
  if (contents == file_contents_) return;
  file_contents_ = std::move(contents);
  for (const Revocation& revocation : ParseRevocations(file_contents_)) {
    if (!AddIfSigned(revocation)) signatures_.try_emplace(revocation.identity);
  }
}

bool RevocationList::AddIfSigned(const Revocation& revocation) {
  if (const auto it = signatures_.find(revocation.identity); it != signatures_.end() && !it->second.empty())
    return true;
  if (revocation.signature.empty() || !IsSignedByAuthority(revocation, ca_)) return false;
  signatures_[revocation.identity] = revocation.signature;
  digest_ += ComputeContentHash(revocation.identity);
  return true;
}

void RevocationList::RequestReload() {
  const std::scoped_lock lock(mutex_);
  next_reload_time_ = {};
}

bool RevocationList::IsRevoked(const std::string& identity) {
  const std::scoped_lock lock(mutex_);
  ReloadFileIfDue();
  return signatures_.contains(identity);
}

absl::Status RevocationList::AddSignedRevocations(std::span<const Revocation> revocations) {
  constexpr size_t kMaxQuotedBytes = 80;
  for (const Revocation& revocation : revocations) {
    const std::scoped_lock lock(mutex_);
    if (AddIfSigned(revocation)) continue;
    return Invalid("the revocation of '", absl::CHexEscape(revocation.identity.substr(0, kMaxQuotedBytes)),
                   "' is not signed by this site's certificate authority");
  }
  return absl::OkStatus();
}

std::vector<Revocation> RevocationList::ListSignedRevocations() {
  const std::scoped_lock lock(mutex_);
  ReloadFileIfDue();
  std::vector<Revocation> revocations;
  for (const auto& [identity, signature] : signatures_) {
    if (!signature.empty()) revocations.push_back({identity, signature});
  }
  return revocations;
}

uint64_t RevocationList::GetDigest() {
  const std::scoped_lock lock(mutex_);
  ReloadFileIfDue();
  return digest_;
}

}  // namespace bellhop

#include "client/cli/certificates.h"

#include <openssl/pem.h>
#include <openssl/pkcs12.h>
#include <openssl/x509v3.h>

#include <random>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "common/auth/revocation_list.h"
#include "common/files.h"

namespace bellhop {
namespace {

namespace fs = std::filesystem;

constexpr int kLeafValidityYears = 10;
constexpr int kCaValidityYears = 30;
constexpr size_t kMaxHostLength = 253;
constexpr size_t kMaxSubjectNameLength = 40;

template <typename T, auto kFree>
using OpenSslPtr = std::unique_ptr<T, decltype([](T* pointer) { kFree(pointer); })>;
using Key = OpenSslPtr<EVP_PKEY, EVP_PKEY_free>;
using Certificate = OpenSslPtr<X509, X509_free>;
using Bio = OpenSslPtr<BIO, BIO_free>;

struct CertifiedKey {
  Key key;
  Certificate certificate;
};

template <typename Writer>
std::string WriteToString(Writer write) {
  const Bio bio(BIO_new(BIO_s_mem()));
  write(bio.get());
  char* data = nullptr;
  const size_t size = BIO_get_mem_data(bio.get(), &data);
  return {data, size};
}

std::string EncodePem(const Certificate& certificate) {
  return WriteToString([&](BIO* bio) { PEM_write_bio_X509(bio, certificate.get()); });
}
std::string EncodePem(const Key& key) {
  return WriteToString(
      [&](BIO* bio) { PEM_write_bio_PrivateKey(bio, key.get(), nullptr, nullptr, 0, nullptr, nullptr); });
}

absl::StatusOr<CertifiedKey> ReadCertifiedKey(const fs::path& certificate, const fs::path& key) {
  CertifiedKey subject;
  if (const Bio file(BIO_new_file(certificate.c_str(), "r")); file != nullptr)
    subject.certificate.reset(PEM_read_bio_X509(file.get(), nullptr, nullptr, nullptr));
  if (const Bio file(BIO_new_file(key.c_str(), "r")); file != nullptr)
    subject.key.reset(PEM_read_bio_PrivateKey(file.get(), nullptr, nullptr, nullptr));
  if (subject.certificate == nullptr || subject.key == nullptr)
    return NotFound(certificate.string(), ": cannot read this certificate or its key ", key.string());
  return subject;
}

// Generates a P-256 key and its certificate. If `issuer` is null, the certificate is self-signed.
absl::StatusOr<CertifiedKey> IssueCertificate(const std::string& common_name,
                                              const std::map<int, std::string>& extensions,
                                              const CertifiedKey* issuer) {
  constexpr long kSecondsPerDay = 86'400;
  CertifiedKey subject{Key(EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256")), Certificate(X509_new())};
  X509* certificate = subject.certificate.get();
  const CertifiedKey& signer = issuer != nullptr ? *issuer : subject;
  std::random_device random;
  X509_set_version(certificate, X509_VERSION_3);
  ASN1_INTEGER_set_uint64(X509_get_serialNumber(certificate), uint64_t{random()} << 31 | random());
  X509_gmtime_adj(X509_getm_notBefore(certificate), -kSecondsPerDay);  // Tolerates a day of clock skew.
  X509_gmtime_adj(X509_getm_notAfter(certificate),
                  (issuer != nullptr ? kLeafValidityYears : kCaValidityYears) * 365L * kSecondsPerDay);
  X509_set_pubkey(certificate, subject.key.get());
  X509_NAME_add_entry_by_NID(X509_get_subject_name(certificate), NID_commonName, MBSTRING_UTF8,
                             reinterpret_cast<const unsigned char*>(common_name.c_str()), -1, -1, 0);
  X509_set_issuer_name(certificate, X509_get_subject_name(signer.certificate.get()));
  X509V3_CTX context{};
  X509V3_set_ctx(&context, signer.certificate.get(), certificate, nullptr, nullptr, 0);
  for (const auto& [id, value] : extensions) {
    const OpenSslPtr<X509_EXTENSION, X509_EXTENSION_free> extension(
        X509V3_EXT_conf_nid(nullptr, &context, id, value.c_str()));
    if (extension == nullptr || X509_add_ext(certificate, extension.get(), -1) == 0)
      return Invalid("invalid X.509 extension value '", value, "'");
  }
  if (X509_sign(certificate, signer.key.get(), EVP_sha256()) == 0)
    return absl::InternalError("X509_sign failed for '" + common_name + "'");
  return subject;
}

absl::StatusOr<std::string> SignText(const Key& key, const std::string& text) {
  const OpenSslPtr<EVP_MD_CTX, EVP_MD_CTX_free> context(EVP_MD_CTX_new());
  size_t size = EVP_PKEY_get_size(key.get());
  std::string signature(size, '\0');
  if (EVP_DigestSignInit(context.get(), nullptr, EVP_sha256(), nullptr, key.get()) != 1 ||
      EVP_DigestSign(context.get(), reinterpret_cast<unsigned char*>(signature.data()), &size,
                     reinterpret_cast<const unsigned char*>(text.data()), text.size()) != 1)
    return absl::InternalError("EVP_DigestSign failed for '" + text + "'");
  return signature.substr(0, size);
}

absl::Status CheckIdentifier(const std::string& text, std::string_view allowed_punctuation, size_t max_length) {
  const auto is_allowed = [&](char c) {
    return absl::ascii_isalnum(c) || allowed_punctuation.find(c) != std::string_view::npos;
  };
  if (!text.empty() && text.size() <= max_length && std::ranges::all_of(text, is_allowed)) return absl::OkStatus();
  return Invalid("'", text, "' is not 1 to ", max_length, " letters, digits or any of ", allowed_punctuation);
}

absl::StatusOr<std::string> FormatSubjectAltNames(std::vector<std::string> hosts) {
  hosts.insert(hosts.end(), {"localhost", "127.0.0.1", "::1"});
  for (std::string& host : hosts) {
    const bool is_address =
        OpenSslPtr<ASN1_OCTET_STRING, ASN1_OCTET_STRING_free>(a2i_IPADDRESS(host.c_str())) != nullptr;
    if (!is_address) RETURN_IF_ERROR(PrefixError("--host", CheckIdentifier(host, ".-_", kMaxHostLength)));
    host.insert(0, is_address ? "IP:" : "DNS:");
  }
  return absl::StrJoin(hosts, ",");
}

}  // namespace

absl::Status CreateSiteAuthority(const fs::path& site, const std::vector<std::string>& hosts) {
  if (fs::exists(site) && !fs::is_empty(site)) return absl::AlreadyExistsError(site.string() + " is not empty");
  RETURN_IF_ERROR(FormatSubjectAltNames(hosts).status());
  ASSIGN_OR_RETURN(const CertifiedKey authority,
                   IssueCertificate(absl::StrCat("Bellhop site ", std::random_device()()),
                                    {{NID_basic_constraints, "critical,CA:TRUE,pathlen:0"},
                                     {NID_key_usage, "critical,keyCertSign"},
                                     {NID_subject_key_identifier, "hash"}},
                                    nullptr));
  RETURN_IF_ERROR(CreatePrivateDirectory(site));
  RETURN_IF_ERROR(WritePrivateFile(site / "ca.key", EncodePem(authority.key)));
  RETURN_IF_ERROR(WritePrivateFile(site / "ca.pem", EncodePem(authority.certificate)));
  RETURN_IF_ERROR(WritePrivateFile(site / "revoked.txt", ""));
  return IssueCredentials(site, "server", "server", hosts);
}

absl::Status IssueCredentials(const fs::path& site, const std::string& name, const std::string& role,
                              std::vector<std::string> hosts) {
  RETURN_IF_ERROR(PrefixError("NAME", CheckIdentifier(name, "-_@", kMaxSubjectNameLength)));
  if (fs::exists(site / name))
    return absl::AlreadyExistsError("'" + name + "' already has a certificate; revoke it first");
  ASSIGN_OR_RETURN(const CertifiedKey authority, ReadCertifiedKey(site / "ca.pem", site / "ca.key"));
  ASSIGN_OR_RETURN(const std::string revoked, ReadFile(site / "revoked.txt"));
  const bool accepts_connections = role == "server" || role == "robot";
  std::map<int, std::string> extensions = {
      {NID_basic_constraints, "critical,CA:FALSE"},
      {NID_key_usage, "critical,digitalSignature"},
      {NID_authority_key_identifier, "keyid"},
      {NID_ext_key_usage, accepts_connections ? "serverAuth,clientAuth" : "clientAuth"}};
  if (accepts_connections) {
    ASSIGN_OR_RETURN(extensions[NID_subject_alt_name], FormatSubjectAltNames(std::move(hosts)));
  }
  ASSIGN_OR_RETURN(
      const CertifiedKey subject,
      IssueCertificate(absl::StrCat(role, "/", name, "/", std::random_device()()), extensions, &authority));
  std::map<std::string, std::string> files = {{"ca.pem", EncodePem(authority.certificate)},
                                              {"cert.pem", EncodePem(subject.certificate)},
                                              {"key.pem", EncodePem(subject.key)},
                                              {"revoked.txt", revoked}};
  if (!accepts_connections) {
    const OpenSslPtr<PKCS12, PKCS12_free> bundle(
        PKCS12_create("", name.c_str(), subject.key.get(), subject.certificate.get(), nullptr, 0, 0, 0, 0, 0));
    files["browser.p12"] = WriteToString([&](BIO* bio) { i2d_PKCS12_bio(bio, bundle.get()); });
  }
  RETURN_IF_ERROR(CreatePrivateDirectory(site / name));
  for (const auto& [file, bytes] : files) RETURN_IF_ERROR(WritePrivateFile(site / name / file, bytes));
  return absl::OkStatus();
}

absl::Status RevokeCredentials(const fs::path& site, const std::string& name) {
  RETURN_IF_ERROR(PrefixError("NAME", CheckIdentifier(name, "-_@", kMaxSubjectNameLength)));
  ASSIGN_OR_RETURN(const CertifiedKey subject, ReadCertifiedKey(site / name / "cert.pem", site / name / "key.pem"));
  std::array<char, 80> common_name{};
  X509_NAME_get_text_by_NID(X509_get_subject_name(subject.certificate.get()), NID_commonName, common_name.data(),
                            common_name.size());
  ASSIGN_OR_RETURN(const CertifiedKey authority, ReadCertifiedKey(site / "ca.pem", site / "ca.key"));
  ASSIGN_OR_RETURN(const std::string previously_revoked, ReadFile(site / "revoked.txt"));
  std::vector<Revocation> revocations = ParseRevocations(previously_revoked);
  revocations.push_back({common_name.data()});
  for (Revocation& revocation : revocations) {
    ASSIGN_OR_RETURN(revocation.signature, SignText(authority.key, GetRevocationText(revocation.identity)));
  }
  const std::string revoked = FormatRevocations(revocations);
  RETURN_IF_ERROR(WritePrivateFile(site / "revoked.txt", revoked));
  for (const fs::directory_entry& entry : fs::directory_iterator(site)) {
    if (fs::exists(entry.path() / "cert.pem")) RETURN_IF_ERROR(WritePrivateFile(entry.path() / "revoked.txt", revoked));
  }
  fs::remove_all(site / name);
  return absl::OkStatus();
}

}  // namespace bellhop

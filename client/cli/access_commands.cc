// The `bellhop access` subcommands, which manage certificates and roles.
#include "client/cli/certificates.h"
#include "client/cli/commands.h"
#include "common/files.h"
#include "common/rpc/revocation_sync.h"

namespace bellhop::cli {
namespace {

struct AccessOptions {
  std::filesystem::path site;
  std::string name;
  std::string role;
  std::vector<std::string> hosts;
};

// Sends the revocations of `site` to the server, with the credentials of --credentials, or else of the site's server.
absl::Status PushRevocations(const std::filesystem::path& site, const GlobalOptions& globals) {
  ASSIGN_OR_RETURN(
      const Credentials credentials,
      Credentials::Load(globals.credentials.empty() ? site / "server" : std::filesystem::path(globals.credentials)));
  ASSIGN_OR_RETURN(const std::string ca, ReadFile(site / "ca.pem"));
  RevocationList revocations(site / "revoked.txt", ca);
  const auto stub = v1::AccessService::NewStub(CreateChannel(globals.server, credentials));
  RETURN_IF_ERROR(PrefixError(globals.server, ExchangeRevocations(*stub, revocations)));
  std::cout << globals.server
            << " has the site's revocations, and passes them on to the other servers and the robots.\n";
  return absl::OkStatus();
}

void RevokeAndPush(const AccessOptions& options, const GlobalOptions& globals) {
  ThrowIfError(RevokeCredentials(options.site, options.name));
  const absl::Status status = PushRevocations(options.site, globals);
  if (status.ok()) return;
  std::cerr << "warning: the revocation is in " << (options.site / "revoked.txt").string()
            << ", but was not sent: " << status.message()
            << "\nUnless a server reads its credentials from this site's directory, run `bellhop --server HOST:PORT "
               "access push "
            << options.site.string() << "`.\n";
}

}  // namespace

void AddAccessCommands(CLI::App& app, const GlobalOptions& globals) {
  CLI::App& access = *app.add_subcommand("access", "Issue and revoke certificates")->require_subcommand(1);
  const auto make_argument_adder = [](bool has_name, bool has_hosts) {
    return [=](CLI::App& command, AccessOptions& options) {
      command.add_option("SITE", options.site, "The directory of the site's certificates")->required();
      if (has_name) command.add_option("NAME", options.name, "The name of the robot or user")->required();
      if (has_name && has_hosts)
        command.add_option("--role", options.role, "The role, which determines the permitted calls")
            ->required()
            ->check(CLI::IsMember(GetRolesByName()));
      if (has_hosts)
        command.add_option("--host", options.hosts,
                           "A host name or IP address to include in the certificate; may be repeated");
    };
  };
  AddCommand<AccessOptions>(access, "init", "Create a site's certificate authority and its server's certificate",
                            make_argument_adder(false, true), [](const AccessOptions& options) {
                              ThrowIfError(CreateSiteAuthority(options.site, options.hosts));
                              std::cout << "Start the server with --credentials " << (options.site / "server").string()
                                        << ", and keep ca.key secret.\n";
                            });
  AddCommand<AccessOptions>(access, "add", "Issue a certificate for a robot, a mapper or an operator",
                            make_argument_adder(true, true), [](const AccessOptions& options) {
                              ThrowIfError(IssueCredentials(options.site, options.name, options.role, options.hosts));
                              std::cout << "Copy the directory " << (options.site / options.name).string()
                                        << " to its user, for --credentials.\n";
                            });
  AddCommand<AccessOptions>(access, "revoke", "Revoke a certificate, on every server and robot",
                            make_argument_adder(true, false),
                            [&globals](const AccessOptions& options) { RevokeAndPush(options, globals); });
  AddCommand<AccessOptions>(access, "push", "Send the site's revocations to a server that `revoke` did not reach",
                            make_argument_adder(false, false), [&globals](const AccessOptions& options) {
                              ThrowIfError(PushRevocations(options.site, globals));
                            });
}

}  // namespace bellhop::cli

#include <grpcpp/generic/generic_stub.h>

#include "absl/synchronization/notification.h"
#include "bellhop/v1/agent.pb.h"
#include "tests/support/server_fixture.h"

namespace bellhop::testing {
namespace {

using ::testing::HasSubstr;

class Access : public ServerFixture {
 protected:
  Access() {
    ImportSiteMap();
    KillServer();
    const ShellResult setup = RunShell(
        "bellhop access init site --host maps.example; for role in robot mapper operator; do bellhop access add site "
        "a-$role --role $role; done");
    EXPECT_EQ(setup.exit_code, 0) << setup.output;
    server_ =
        ValueOrThrow(ServerProcess::Start("bellhop-server", {"--db", temp_directory / "maps.db", "--listen", address(),
                                                             "--credentials", temp_directory / "site/server"}));
  }

  Credentials LoadCredentials(const std::string& holder) {
    return ValueOrThrow(Credentials::Load(temp_directory / "site" / holder));
  }

  // Returns the status code of the call.
  static grpc::StatusCode CallWithEmptyRequest(const std::shared_ptr<grpc::Channel>& channel,
                                               const std::string& method) {
    grpc::ClientContext context;
    const grpc::Slice empty_slice;
    const grpc::ByteBuffer request(&empty_slice, 1);
    grpc::ByteBuffer response;
    absl::Notification done;
    grpc::StatusCode code{};
    grpc::GenericStub(channel).UnaryCall(&context, method, {}, &request, &response, [&](const grpc::Status& status) {
      code = status.error_code();
      done.Notify();
    });
    done.WaitForNotification();
    return code;
  }

 private:
  std::unique_ptr<ServerProcess> server_;
};

// Returns the method paths of the service in the file that defines `message`.
std::vector<std::string> ListServiceMethods(const google::protobuf::Descriptor* message) {
  const google::protobuf::ServiceDescriptor& service = *message->file()->service(0);
  std::vector<std::string> methods(service.method_count());
  for (int i = 0; i < service.method_count(); ++i)
    methods[i] = absl::StrCat("/", service.full_name(), "/", service.method(i)->name());
  return methods;
}

TEST_F(Access, DeniesMethodUnlessRoleAllowsIt) {
  const std::set<std::string> robot = {"Localize",   "ParsePanel", "StreamFrames", "ListMaps",  "GetMap",
                                       "ListPlaces", "ListViews",  "ListPanels",   "ListLifts", "UpdateLease",
                                       "ListLeases", "ListTours",  "ConnectRobot"};
  const std::set<std::string> mapper = {"Localize",    "ParsePanel",     "StreamFrames",   "ListMaps",  "GetMap",
                                        "ListPlaces",  "ListViews",      "ListPanels",     "ListLifts", "CreateMap",
                                        "CreatePlace", "CreateView",     "ImportViews",    "GetView",   "CheckMap",
                                        "ListTours",   "GetMapSettings", "GetUpkeepReport"};
  for (const auto& [holder, allowed] : std::map<std::string, std::set<std::string>>{
           {"a-robot", robot}, {"a-mapper", mapper}, {"server", {"ListMaps"}}, {"a-operator", {}}}) {
    const auto channel = CreateChannel(address(), LoadCredentials(holder));
    for (const auto* file : {v1::Map::descriptor(), v1::Robot::descriptor(), v1::Candidate::descriptor()}) {
      for (const std::string& method : ListServiceMethods(file)) {
        const bool is_allowed = holder == "a-operator" || allowed.contains(method.substr(method.rfind('/') + 1));
        EXPECT_EQ(CallWithEmptyRequest(channel, method) != grpc::PERMISSION_DENIED, is_allowed)
            << holder << " " << method;
      }
    }
    EXPECT_EQ(CallWithEmptyRequest(channel, "/bellhop.v1.MapService/NotYetWritten"), grpc::PERMISSION_DENIED);
  }
  for (const std::string& method : ListServiceMethods(v1::Decision::descriptor()))
    EXPECT_EQ(GetAccessRule(method).roles == kOperator, !method.ends_with("/Stop") && !method.ends_with("/WatchStatus"))
        << method;
}

TEST_F(Access, RejectsUntrustedAndRevokedCertificatesIncludingOnOpenStreams) {
  ASSERT_EQ(RunShell("bellhop access init other; bellhop access add other a-operator --role operator; cp site/ca.pem "
                     "other/a-operator")
                .exit_code,
            0);
  for (const Credentials& untrusted_credentials :
       {Credentials(), ValueOrThrow(Credentials::Load(temp_directory / "other/a-operator")),
        Credentials{"anonymous", LoadCredentials("server").ca}})
    EXPECT_EQ(CallWithEmptyRequest(CreateChannel(address(), untrusted_credentials), "/bellhop.v1.MapService/ListMaps"),
              grpc::UNAVAILABLE);

  const Client robot(address(), {.credentials = LoadCredentials("a-robot")});
  v1::StreamFramesRequest frame;
  *frame.mutable_image() = MakeLocalizeRequest(RenderView(GeneratePanorama(1), 0)).image();
  frame.mutable_localize()->set_map("site");
  frame.set_robot("another");
  EXPECT_ERROR(robot.StreamFrames()->ExchangeFrame(frame), "cannot act as");
  frame.set_robot("a-robot");
  const auto stream = robot.StreamFrames();
  ThrowIfError(stream->ExchangeFrame(frame));
  ASSERT_EQ(
      RunShell("bellhop access revoke site a-robot; bellhop access add site a-robot --role robot; sleep 0.3").exit_code,
      0);
  EXPECT_ERROR(stream->ExchangeFrame(frame), "revoked");
  EXPECT_ERROR(robot.ListMaps(), "revoked");
  EXPECT_TRUE(Client(address(), {.credentials = LoadCredentials("a-robot")}).ListMaps().ok());
}

TEST_F(Access, ClientChecksServerHostNameAndRevocation) {
  const Credentials credentials = LoadCredentials("a-robot");
  const std::string method = "/bellhop.v1.MapService/ListMaps";
  EXPECT_EQ(CallWithEmptyRequest(CreateChannel(address(), credentials), method), grpc::OK);
  EXPECT_EQ(CallWithEmptyRequest(CreateChannel("ipv4:" + address() + "," + address(), credentials), method), grpc::OK);
  // This address reaches the same server, but is not in its certificate.
  const std::string mapped_address = "[::ffff:127.0.0.1]" + address().substr(address().rfind(':'));
  EXPECT_ERROR(Client(mapped_address, {.credentials = credentials}).ListMaps(), "Hostname Verification");
  ASSERT_EQ(RunShell("bellhop access revoke site server").exit_code, 0);
  EXPECT_ERROR(Client(address(), {.credentials = credentials}).ListMaps(), "this certificate is revoked");
}

TEST_F(Access, RevocationTerminatesExport) {
  const Client client(address(), {.credentials = LoadCredentials("a-operator")});
  std::vector<v1::View> views = GenerateRoomViews(1, "1", "kitchen");
  for (v1::View& view : views)
    view.mutable_image()->mutable_data()->append(8 << 20, '\0');  // Exceeds gRPC's send buffer.
  ThrowIfError(client.ImportViews("large", Client::MakeViewSource(views), false));
  size_t received_count = 0;
  EXPECT_ERROR(client.ExportViews("large",
                                  [&](const v1::View&) {
                                    if (++received_count == 1)
                                      RunShell("bellhop access revoke site a-operator; sleep 0.3");
                                    return absl::OkStatus();
                                  }),
               "revoked");
  EXPECT_LT(received_count, views.size());
}

TEST_F(Access, RecordsAuthorOfChangeAndAcceptsGrpcurl) {
  const ShellResult result = RunShell(R"sh(
    export BELLHOP_CREDENTIALS=site/a-operator
    bellhop place rename site 1/office den
    bellhop map history site
    grpcurl -cacert site/ca.pem -cert site/a-robot/cert.pem -key site/a-robot/key.pem $BELLHOP_SERVER bellhop.v1.MapService/ListMaps
    find site -perm /077)sh");
  EXPECT_THAT(result.output, ::testing::ContainsRegex("a-operator +RenamePlace.*\"view_count\": 36.*\\}\n$"));
}

TEST(Authorizer, ExemptsStopFromRateLimit) {
  Authorizer authorizer(Credentials{"none"});
  const Caller robot("robot/r1/1");
  absl::Status status;
  while (status.ok()) status = authorizer.Authorize(robot, "/bellhop.v1.AgentService/WatchStatus");
  EXPECT_ERROR(status, "RESOURCE_EXHAUSTED");
  for (int i = 0; i < 10'000; ++i) ASSERT_TRUE(authorizer.Authorize(robot, "/bellhop.v1.AgentService/Stop").ok());
  EXPECT_TRUE(authorizer.Authorize(Caller("robot/r2/1"), "/bellhop.v1.AgentService/WatchStatus").ok());
  EXPECT_ERROR(authorizer.Authorize(Caller("admin"), "/bellhop.v1.AgentService/Stop"), "PERMISSION_DENIED");
}

}  // namespace
}  // namespace bellhop::testing

// where SERVER MAP IMAGE: prints the place that a picture was taken in.
#include <iostream>

#include "client/client.h"
#include "common/files.h"

namespace {

absl::Status PrintPlace(const char* server, const char* map, const char* image) {
  bellhop::v1::LocalizeRequest request;
  request.set_map(map);
  ASSIGN_OR_RETURN(*request.mutable_image()->mutable_data(), bellhop::ReadFile(image));
  ASSIGN_OR_RETURN(const auto answer, bellhop::Client(server).Localize(request));
  std::cout << (answer.outcome() == bellhop::v1::OUTCOME_LOCALIZED ? answer.candidates(0).place() : "not sure") << "\n";
  return absl::OkStatus();
}

}  // namespace

int main(int argc, char** argv) {
  const absl::Status status =
      argc == 4 ? PrintPlace(argv[1], argv[2], argv[3]) : bellhop::Invalid("usage: where SERVER MAP IMAGE");
  if (!status.ok()) std::cerr << status.message() << "\n";
  return status.ok() ? 0 : 1;
}

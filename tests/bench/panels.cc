#include <opencv2/imgproc.hpp>

#include "absl/strings/str_format.h"
#include "client/formats/coco.h"
#include "common/files.h"
#include "tests/bench/bench.h"
#include "tests/support/images.h"

namespace bellhop::bench {
namespace {

v1::ParsePanelRequest MakePanelRequest(const cv::Mat& pixels) {
  v1::ParsePanelRequest request;
  request.mutable_image()->set_data(EncodeJpeg(pixels));
  return request;
}

// Returns a 3000x4000 image of 60 buttons in five columns.
cv::Mat RenderLargePanel() {
  cv::Mat image;
  for (const int top_row_floor : {56, 26}) {
    std::vector<std::vector<std::string>> rows(6);
    for (int i = 0; i < 30; ++i) rows[i / 5].push_back(std::to_string(top_row_floor - 5 * (i / 5) + i % 5));
    image.push_back(testing::MakePanelWithLabels(rows).image(cv::Rect(140, 28, 500, 384)).clone());
  }
  cv::copyMakeBorder(image, image, 116, 116, 125, 125, cv::BORDER_REPLICATE);
  cv::resize(image, image, {3000, 4000}, 0, 0, cv::INTER_CUBIC);
  cv::Mat noise(image.size(), image.type());
  cv::RNG(1).fill(noise, cv::RNG::UNIFORM, 0, 10);
  return image + noise;
}

}  // namespace

void BenchmarkPanelParsing(const std::filesystem::path& yolo_path, const std::filesystem::path& coco_path) {
  std::vector<v1::ParsePanelRequest> frames;
  for (int seed = 0; coco_path.empty() && seed < 60; ++seed)
    frames.push_back(MakePanelRequest(ResizeImage(testing::GeneratePanelOnWall(seed).image, {640, 480})));
  for (const AnnotatedPanelImage& annotated_image :
       coco_path.empty() ? std::vector<AnnotatedPanelImage>() : ValueOrThrow(ReadCoco(coco_path))) {
    if (frames.size() < 100)
      frames.push_back(MakePanelRequest(
          ResizeImage(ValueOrThrow(DecodeImage(ValueOrThrow(ReadFile(annotated_image.file)))).pixels, {640, 480})));
  }
  const v1::ParsePanelRequest large_request = MakePanelRequest(RenderLargePanel());
  const std::vector<float> input(size_t{3} * 640 * 640, 0.5F);
  const BenchmarkEnvironment environment;
  absl::PrintF("the 12 MP image has %d of its 60 buttons pressable\n",
               std::ranges::count_if(ValueOrThrow(environment.pipeline().ParsePanel(large_request)).buttons(),
                                     &v1::Button::pressable));
  for (const int thread_count : {1, 2}) {
    const Network baseline = ValueOrThrow(Network::Load(yolo_path, thread_count));
    const panel::Parser parser = ValueOrThrow(panel::Parser::Load(GetDefaultModelDirectory(), thread_count));
    const auto parse_panel = [&](v1::ParsePanelRequest request, const char* method) {
      request.set_method(method);
      ThrowIfError(parser.Parse(ValueOrThrow(DecodeImage(request.image().data())).pixels, {}, request));
    };
    const TempDirectory directory;
    const auto server =
        ValueOrThrow(ServerProcess::Start("bellhop-server", {"--db", directory / "panels.db", "--listen", "127.0.0.1:0",
                                                             "--workers", absl::StrCat(thread_count)}));
    const Client client(server->address());
    LatencyComparison comparison;
    comparison.AddCase("baseline: YOLOv8n's forward pass",
                       [&](size_t) { baseline.Run({{input.data(), {1, 3, 640, 640}}}); });
    comparison.AddCase("640x480, in process", [&](size_t i) { parse_panel(frames[i], "layout"); });
    comparison.AddCase("640x480, klingbeil, in process", [&](size_t i) { parse_panel(frames[i], "klingbeil"); });
    comparison.AddCase("640x480, gRPC", [&](size_t i) { ThrowIfError(client.ParsePanel(frames[i])); });
    comparison.Run(absl::StrCat("ParsePanel on ", thread_count, " thread(s)"), frames.size());
  }
  LatencyComparison comparison;
  comparison.AddCase("decoding alone", [&](size_t) { ThrowIfError(DecodeImage(large_request.image().data())); });
  comparison.AddCase("in process", [&](size_t) { ThrowIfError(environment.pipeline().ParsePanel(large_request)); });
  comparison.AddCase("gRPC", [&](size_t) { ThrowIfError(environment.client().ParsePanel(large_request)); });
  comparison.Run("ParsePanel on 12 MP with 60 buttons", 15);
}

}  // namespace bellhop::bench

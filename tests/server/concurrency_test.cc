// Concurrent queries and edits. `./run stress` also runs this test under ThreadSanitizer.
#include <future>
#include <opencv2/core.hpp>

#include "imaging/threads.h"
#include "server/fleet_registry.h"
#include "server/localization/cascade.h"
#include "server/mapping/view_importer.h"
#include "server/maps/deletion_requests.h"
#include "server/scheduling/fair_share_thread_pool.h"
#include "tests/support/assertions.h"

namespace bellhop::testing {
namespace {

v1::Image GenerateNoiseImage(int seed) {
  cv::Mat3b blocks(9, 12);
  cv::RNG(seed + 1).fill(blocks, cv::RNG::UNIFORM, 0, 255);
  v1::Image image;
  image.set_data(EncodeJpeg(ResizeImage(blocks, {160, 120})));
  return image;
}

TEST(ConcurrentMaps, QueriesSeeConsistentSnapshotsDuringImportsAndEdits) {
  DisableThreadPools();
  const TempDirectory temp_directory;
  const auto repository = ValueOrThrow(maps::MapRepository::Open(temp_directory / "maps.db", {}));
  FleetRegistry fleet;
  scheduling::FairShareThreadPool thread_pool(3);
  const auto import_place = [&](int writer_index, int round) {
    mapping::ViewImporter importer(
        *repository, {}, std::bind_front(&scheduling::FairShareThreadPool::ParallelFor, &thread_pool, "import"));
    v1::ImportViewsRequest batch;
    batch.set_map("site");
    for (int i = 0; i < 2; ++i) {
      batch.add_views()->set_place(absl::StrCat(writer_index, "-", round));
      *batch.mutable_views(i)->mutable_image() = GenerateNoiseImage(100 * writer_index + 2 * round + i);
    }
    ThrowIfError(importer.ImportBatch(batch));
    ThrowIfError(importer.FinishImport());
  };
  import_place(0, 0);
  const localization::CascadeLocalizer localizer(repository->extractor().embedder(),
                                                 repository->registry().GetFeatureSource());
  std::vector<std::jthread> readers;
  readers.reserve(3);
  for (int i = 0; i < 3; ++i) {
    readers.emplace_back([&](const std::stop_token& stop_token) {
      const cv::Mat query = ValueOrThrow(DecodeImage(GenerateNoiseImage(0))).pixels;
      while (!stop_token.stop_requested()) {
        const maps::MapSnapshotPtr map = ValueOrThrow(repository->registry().FindMap("site"));
        EXPECT_EQ(map->index.size(), 2 * std::ssize(map->places));
        const auto session = fleet.RegisterStream("robot");
        const std::scoped_lock lock(session->mutex);
        v1::StreamFramesResponse response;
        *response.mutable_localize() =
            localizer.Localize(query, {}, {.index = map->index, .tracker = &session->state.tracker});
        EXPECT_EQ(response.localize().candidates(0).place(), "0-0");
        fleet.RecordFrame("robot", {}, response);
        fleet.UnregisterStream("robot");
      }
    });
  }
  const auto run_writer = [&](int writer_index) {
    for (int round = 0; round < 4; ++round) import_place(writer_index, round);
    v1::DeletePlaceRequest request;
    request.set_map("site");
    request.mutable_place()->set_name(absl::StrCat(writer_index, "-1"));
    ThrowIfError(maps::DeletePlace(repository->editor(), {}, request));
  };
  std::async(std::launch::async, [&] {
    const std::jthread second_writer(run_writer, 1);
    run_writer(2);
  }).get();
  EXPECT_EQ(ValueOrThrow(repository->registry().FindMap("site"))->index.size(), 14);
}

}  // namespace
}  // namespace bellhop::testing

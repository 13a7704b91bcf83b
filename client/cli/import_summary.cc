#include "client/cli/import_summary.h"

#include <iostream>
#include <nlohmann/json.hpp>

#include "absl/strings/str_format.h"
#include "client/cli/output.h"

namespace bellhop::cli {

void PrintImportSummary(const ImportSummary& summary, bool json) {
  const SourceSummary& source = summary.source;
  const v1::ImportViewsResponse& counts = summary.counts;
  const int kept_count = counts.added() + counts.updated() + counts.known();
  const int thinned_count = counts.thinned() + source.thinned_count;
  const int frame_count = kept_count + thinned_count + source.skipped_count + source.unreadable_count;
  if (json) {
    const nlohmann::ordered_json object = {{"added", counts.added()},
                                           {"known", counts.known()},
                                           {"thinned", thinned_count},
                                           {"updated", counts.updated()},
                                           {"masked", counts.masked()},
                                           {"frames", frame_count},
                                           {"kept", kept_count},
                                           {"skipped", source.skipped_count},
                                           {"unreadable", source.unreadable_count},
                                           {"without_pose", summary.without_pose_count},
                                           {"format", source.format},
                                           {"camera_topic", source.camera_topic},
                                           {"pose_source", source.pose_source},
                                           {"pose_frame", source.pose_frame},
                                           {"stored_pose_frame", summary.stored_pose_frame},
                                           {"calibration_source", source.calibration_source},
                                           {"notes", source.notes},
                                           {"complete", source.completeness.ok()},
                                           {"dry_run", summary.is_dry_run}};
    std::cout << object.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace) << "\n" << std::flush;
    return;
  }
  std::cout << absl::StreamFormat("%s: %d views added, %d already there, %d thinned, %d updated%s\n", summary.map,
                                  counts.added(), counts.known(), thinned_count, counts.updated(),
                                  summary.is_dry_run ? " (dry run: nothing was stored)" : "");
  const std::string poses =
      absl::StrCat(source.pose_source, ", in frame ", source.pose_frame,
                   summary.stored_pose_frame.empty()
                       ? ""
                       : "; stored in frame " + summary.stored_pose_frame + " until aligned to the map");
  Table table = {{"", "Source", source.format}};
  if (!source.camera_topic.empty()) table.push_back({"", "Camera", source.camera_topic});
  table.push_back({"", "Poses", source.pose_source.empty() ? "none" : poses});
  table.push_back({"", "Calibration", source.calibration_source.empty() ? "none" : source.calibration_source});
  table.push_back({"", "Frames",
                   absl::StrFormat("%d: %d kept (%d without a pose), %d skipped by sampling, %d thinned, %d unreadable",
                                   frame_count, kept_count, summary.without_pose_count, source.skipped_count,
                                   thinned_count, source.unreadable_count)});
  if (counts.masked() > 0) table.push_back({"", "People", absl::StrCat("masked in ", counts.masked(), " views")});
  for (const std::string& note : source.notes) table.push_back({"", "Note", note});
  PrintTable(table);
  std::cout << std::flush;
}

}  // namespace bellhop::cli

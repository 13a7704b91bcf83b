// Makes a camera frame safe to log without a person detector, by keeping detail only where the server found a panel.
#pragma once

#include "bellhop/v1/perception.pb.h"
#include "common/status.h"

namespace bellhop::agent {

struct FrameRedactionOptions {
  int cell_count = 12;  // Of the mosaic, along the frame's shorter side. A face that fills half of it has 6 rows.
  double relative_margin = 0.15;  // Around a button or a display, as a fraction of its size.
  double max_box_fraction = 0.4;  // A box with a longer side, relative to the frame's shorter one, is not kept.
  int jpeg_quality = 80;
};

// Returns `frame` as a JPEG file of the same size, in which all but the buttons and the displays of `panel` is a coarse
// mosaic. Fails with INVALID_ARGUMENT unless `frame` is raw pixels or an intact JPEG file.
absl::StatusOr<v1::Image> RedactFrame(const v1::Image& frame, const v1::ParsePanelResponse& panel,
                                      const FrameRedactionOptions& options = {});

}  // namespace bellhop::agent

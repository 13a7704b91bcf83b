find_library(WEBP_LIBRARY webp REQUIRED)
bellhop_library(bellhop_imaging decode.cc draw.cc masks.cc quality.cc threads.cc
  USES bellhop_common absl::crc32c opencv_core opencv_imgcodecs opencv_imgproc ${WEBP_LIBRARY})
bellhop_library(bellhop_calibration board.cc calibration.cc USES bellhop_imaging opencv_calib3d opencv_objdetect)

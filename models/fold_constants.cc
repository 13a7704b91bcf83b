// Usage: bellhop-fold-constants INPUT.onnx OUTPUT.onnx
//
// Evaluates the parts of a graph that depend only on its weights, and writes a graph that holds the results. The output
// is the same for every processor.
#include <onnxruntime/core/session/onnxruntime_cxx_api.h>

#include <iostream>

int main(int argc, char** argv) try {
  if (argc != 3) throw std::invalid_argument("expected the arguments INPUT.onnx and OUTPUT.onnx");
  const Ort::Env environment(ORT_LOGGING_LEVEL_ERROR, "bellhop");
  Ort::SessionOptions options;
  options.SetGraphOptimizationLevel(ORT_ENABLE_BASIC).SetOptimizedModelFilePath(argv[2]);
  const Ort::Session session(environment, argv[1], options);
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << "\n";
  return 1;
}

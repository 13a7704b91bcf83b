#include "robot_agent/model/convex_decomposition.h"

#include <libqhull_r/qhull_ra.h>

#include <algorithm>
#include <cstdio>
#include <memory>

namespace bellhop::agent {
namespace {

constexpr size_t kMaxPieceCount = 16;
constexpr double kMinGainM3 = 1e-4;
constexpr double kMinGainFraction = 0.04;
constexpr int kCutCountPerAxis = 5;
constexpr double kEstimateCellFraction = 1.0 / 24;  // Cuts are compared on one point per cell of this relative size.
constexpr double kHullToleranceM = 0.001;

using Polygon = std::vector<Eigen::Vector3d>;

struct Hull {
  std::vector<Eigen::Vector3d> vertices;
  double volume_m3 = 0;
};

// Points that span no volume are all returned as vertices.
Hull ComputeHull(std::vector<Eigen::Vector3d> points) {
  if (points.size() <= 3) return {std::move(points)};
  // Qhull reports degenerate input at length, on a stream.
  const std::unique_ptr<FILE, int (*)(FILE*)> messages(std::fopen("/dev/null", "w"), std::fclose);
  const auto state = std::make_unique<qhT>();
  qh_zero(state.get(), messages.get());
  std::string command = "qhull Pp Q12";
  Hull hull;
  if (qh_new_qhull(state.get(), 3, std::ssize(points), points.front().data(), 0, command.data(), nullptr,
                   messages.get()) == 0) {
    for (const vertexT* vertex = state->vertex_list; vertex->next != nullptr; vertex = vertex->next)
      hull.vertices.emplace_back(vertex->point);
    qh_getarea(state.get(), state->facet_list);
    hull.volume_m3 = state->totvol;
  }
  qh_freeqhull(state.get(), 0);
  int leaked_count = 0;
  int leaked_bytes = 0;
  qh_memfreeshort(state.get(), &leaked_count, &leaked_bytes);
  return hull.vertices.empty() ? Hull{std::move(points)} : hull;
}

// The plane on which coordinate `axis` equals `position`.
struct Cut {
  int axis = 0;
  double position = 0;
  double gain_m3 = 0;
};

// Calls `emit` for each corner of the part of `polygon` on the `side` (1 or -1) of `cut`.
template <typename Emit>
void ClipPolygon(const Polygon& polygon, const Cut& cut, int side, const Emit& emit) {
  for (size_t i = 0; i < polygon.size(); ++i) {
    const Eigen::Vector3d& from = polygon[i];
    const Eigen::Vector3d& to = polygon[(i + 1) % polygon.size()];
    const double from_m = side * (from[cut.axis] - cut.position);
    const double to_m = side * (to[cut.axis] - cut.position);
    if (from_m >= 0) emit(from);
    if (from_m * to_m < 0) emit(from + (to - from) * from_m / (from_m - to_m));
  }
}

[[gnu::flatten]] double EstimateClippedVolume(const std::vector<Polygon>& polygons, const Eigen::AlignedBox3d& bounds,
                                              const Cut& cut, int side) {
  constexpr int kCellCount = static_cast<int>(1 / kEstimateCellFraction) + 1;
  std::vector<bool> is_occupied(kCellCount * kCellCount * kCellCount);
  const Eigen::Array3d cell_size = (kEstimateCellFraction * bounds.sizes().array()).max(1e-6);
  std::vector<Eigen::Vector3d> points;
  for (const Polygon& polygon : polygons) {
    ClipPolygon(polygon, cut, side, [&](const Eigen::Vector3d& point) {
      const Eigen::Array3i cell = ((point - bounds.min()).array() / cell_size).cast<int>().min(kCellCount - 1);
      // Points on the cut are all kept, or the two sides would seem to have a gap between them.
      auto occupied = is_occupied[(cell.x() * kCellCount + cell.y()) * kCellCount + cell.z()];
      if (!occupied || std::abs(point[cut.axis] - cut.position) < 1e-9) points.push_back(point);
      occupied = true;
    });
  }
  return ComputeHull(std::move(points)).volume_m3;
}

struct Piece {
  std::vector<Polygon> polygons;
  Hull hull;
  Cut best_cut;
};

Piece MakePiece(std::vector<Polygon> polygons) {
  std::vector<Eigen::Vector3d> points;
  Eigen::AlignedBox3d bounds;
  for (const Polygon& polygon : polygons) points.insert(points.end(), polygon.begin(), polygon.end());
  for (const Eigen::Vector3d& point : points) bounds.extend(point);
  Piece piece{std::move(polygons), ComputeHull(std::move(points))};
  if (piece.hull.volume_m3 < 4 * kMinGainM3) return piece;
  const double volume_m3 = EstimateClippedVolume(piece.polygons, bounds, {0, bounds.min().x() - 1}, 1);
  for (int axis = 0; axis < 3; ++axis) {
    for (int i = 1; i <= kCutCountPerAxis; ++i) {
      Cut cut{axis, std::lerp(bounds.min()[axis], bounds.max()[axis], i / (kCutCountPerAxis + 1.0))};
      cut.gain_m3 = volume_m3 - EstimateClippedVolume(piece.polygons, bounds, cut, 1) -
                    EstimateClippedVolume(piece.polygons, bounds, cut, -1);
      if (cut.gain_m3 > std::max(piece.best_cut.gain_m3, kMinGainFraction * volume_m3)) piece.best_cut = cut;
    }
  }
  return piece;
}

Piece ClipPiece(const Piece& piece, int side) {
  std::vector<Polygon> polygons;
  for (const Polygon& polygon : piece.polygons) {
    Polygon clipped;
    ClipPolygon(polygon, piece.best_cut, side, [&](const Eigen::Vector3d& point) { clipped.push_back(point); });
    if (!clipped.empty()) polygons.push_back(std::move(clipped));
  }
  return MakePiece(std::move(polygons));
}

}  // namespace

std::vector<ConvexShape> DecomposeMesh(const TriangleMesh& mesh) {
  std::vector<Polygon> polygons;
  polygons.reserve(mesh.triangles.size());
  for (const auto& [a, b, c] : mesh.triangles)
    polygons.push_back({mesh.vertices[a], mesh.vertices[b], mesh.vertices[c]});
  std::vector<Piece> pieces;
  pieces.push_back(MakePiece(std::move(polygons)));
  while (pieces.size() < kMaxPieceCount) {
    Piece& worst = *std::ranges::max_element(pieces, {}, [](const Piece& piece) { return piece.best_cut.gain_m3; });
    if (worst.best_cut.gain_m3 < kMinGainM3) break;
    Piece other = ClipPiece(worst, -1);
    worst = ClipPiece(worst, 1);
    pieces.push_back(std::move(other));
  }
  std::vector<ConvexShape> shapes;
  shapes.reserve(pieces.size());
  for (const Piece& piece : pieces) shapes.push_back(ConvexShape::Enclose(piece.hull.vertices, kHullToleranceM));
  return shapes;
}

}  // namespace bellhop::agent

// The mesh of the soft body, and its frames and pictures.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <sstream>
#include <string>
#include <vector>
#include <weft/tensor.hpp>

namespace ring {

using namespace weft;
using Vec = Fixed<double, 3>;

/// A ring of radius 1 that stands on its edge. It is a bent block of cubes, of six tetrahedra each.
struct Mesh {
  Mesh(int around, int across) : x(empty<double>({around * (across + 1) * (across + 1), 3})) {
    const auto point = [&](std::array<int, 3> at) {
      return (at[0] % around * (across + 1) + at[1]) * (across + 1) + at[2];
    };
    std::vector<int> corners;
    for (int p = 0; p < x.size(0); ++p) {
      const std::array at{p / (across + 1) / (across + 1), p / (across + 1) % (across + 1),
                          p % (across + 1)};
      const double angle = 2 * std::numbers::pi * at[0] / around;
      const double radius = 1 - 0.36 * at[1] / across;
      x[p] = Vec{radius * std::sin(angle), 0.5 * at[2] / across - 0.25, radius * std::cos(angle)};
      if (at[1] == across || at[2] == across) continue;
      // Each tetrahedron walks across the cube along the three axes, in one of their orders.
      std::array<std::size_t, 3> order{0, 1, 2};
      do {
        std::array corner = at;
        corners.push_back(point(corner));
        for (const std::size_t axis : order) ++corner[axis], corners.push_back(point(corner));
      } while (std::ranges::next_permutation(order).found);
    }
    tetrahedra = view(borrow(corners), {-1, 4});

    for (int i = 0; i < around; ++i) {
      for (int k = 0; k < 4 * across; ++k) {
        const auto rim = [&](int along, int step) {
          const auto rise = [&](int s) {
            return std::clamp(std::min(s, 3 * across - s), 0, across);
          };
          return point({along, rise(step), rise((step + 3 * across) % (4 * across))});
        };
        surface.push_back({rim(i, k), rim(i + 1, k + 1), rim(i + 1, k)});
        surface.push_back({rim(i, k), rim(i, k + 1), rim(i + 1, k + 1)});
      }
    }
  }

  /// The surface at the places `at`, as a Wavefront OBJ file. There, y points up.
  std::string to_obj(const Tensor<double>& at) const {
    std::ostringstream text;
    for (std::int64_t p = 0; p < at.size(0); ++p)
      text << "v " << at(p, 0) << ' ' << at(p, 2) << ' ' << -at(p, 1) << '\n';
    for (const auto& [a, b, c] : surface)
      text << "f " << a + 1 << ' ' << b + 1 << ' ' << c + 1 << '\n';
    return text.str();
  }

  /// Draws the surface and its shadow on a square `picture` of [rows, columns, 3].
  void draw(const Tensor<float>& picture, const Tensor<double>& at) const {
    const Vec light = normalize(Vec{-0.4, -0.5, 1});
    const Tensor depth = full<double>({picture.size(0), picture.size(1)}, HUGE_VAL);
    const auto paint = [&](const std::array<Vec, 3>& corners, const Vec& colour) {
      fill(picture, depth, corners, colour);
    };
    picture.fill_(1);
    paint({Vec{-30, -9, -0.01}, Vec{30, -9, -0.01}, Vec{0, 40, -0.01}}, {0.88, 0.88, 0.85});
    for (const auto& face : surface) {
      std::array<Vec, 3> p;
      std::ranges::transform(face, p.begin(),
                             [&](int i) { return Vec{at(i, 0), at(i, 1), at(i, 2)}; });
      const double lit = dot(normalize(cross(p[1] - p[0], p[2] - p[0])), light).item();
      paint(p, Vec{0.95, 0.45, 0.15} * (0.65 + 0.35 * lit));
      for (Vec& corner : p) corner = corner - light * (corner[2] / light[2]);
      paint(p, {0.68, 0.68, 0.68});
    }
  }

  Tensor<double> x;
  Tensor<int> tetrahedra;
  std::vector<std::array<int, 3>> surface;

 private:
  /// Colours the pixels of a triangle, where nothing nearer has.
  static void fill(const Tensor<float>& picture, const Tensor<double>& depth, std::array<Vec, 3> p,
                   const Vec& colour) {
    constexpr Fixed<double, 3, 3> camera{
        {0.906, 0.423, 0}, {0.145, -0.310, -0.940}, {-0.397, 0.852, -0.342}};
    const auto side = static_cast<double>(picture.size(0));
    for (Vec& corner : p) corner = (matmul(camera, corner) / 4.2 + Vec{0.45, 0.85, 0}) * side;
    const auto area = [](const Vec& a, const Vec& b, const Vec& c) {
      return cross(b - a, c - a)(2);
    };
    const Fixed first = cast<int>(clamp(minimum(minimum(p[0], p[1]), p[2]), 0, side));
    const Fixed last = cast<int>(clamp(maximum(maximum(p[0], p[1]), p[2]), -1, side - 1));
    for (int row = first(1); row <= last(1); ++row) {
      for (int column = first(0); column <= last(0); ++column) {
        const Vec q{column + 0.5, row + 0.5, 0};
        const Vec shares = Vec{area(q, p[1], p[2]), area(p[0], q, p[2]), area(p[0], p[1], q)} /
                           area(p[0], p[1], p[2]);
        const double distance = dot(shares, Vec{p[0](2), p[1](2), p[2](2)}).item();
        if (!all(shares >= 0).item() || distance >= depth(row, column)) continue;
        depth(row, column) = distance;
        for (int c = 0; c < 3; ++c) picture(row, column, c) = static_cast<float>(colour(c));
      }
    }
  }
};

}  // namespace ring

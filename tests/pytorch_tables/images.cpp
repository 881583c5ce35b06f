#include "pytorch_tables/table.hpp"

using namespace test;

TEST_CASE("convolution", "[pytorch_tables.images]") {
  const Table table("images");
  ROW("1x4x7 6x2x3",
      conv1d(a, b, sum(b, {1, 2}), {.stride = 2, .padding = 1, .dilation = 2, .groups = 2}));
  ROW("5x2x3x4 3x2x2x3", conv2d(a, b, {.stride = {3, 1}}));
  ROW("2x3x4 2x1x2x3", conv2d(a, b, none, {.padding = "same", .groups = 2}));
  ROW("1x2x3x4x3 3x2x2x3x2", conv3d(a, b, {.stride = 2, .padding = {0, 1, 0}}));
  ROW("1x4x3 4x2x3",
      conv_transpose1d(a, b, {.stride = 2, .padding = 1, .output_padding = 1, .groups = 2}));
  ROW("1x3x2x2 3x2x2x3",
      conv_transpose2d(a, b, sum(b, {0, 2, 3}), {.stride = {3, 1}, .dilation = {1, 2}}));
  ROW("1x3x2x2x2 3x2x2x2x2", conv_transpose3d(a, b, {.stride = 2, .padding = 1}));
  ROW("4x1x3 2x3x2 !empty", conv_tbc(a, b, sum(b, {0, 1}), {.pad = 1}));
  ROW_AS("1x2x3x4", "torch.nn.functional.unfold(a, (2, 3), 1, (1, 0), (2, 1))",
         im2col(a, {2, 3}, {.padding = {1, 0}, .stride = {2, 1}}));
  ROW_AS("1x8x2", "fold(a, (3, 2), 2, (1, 2), (0, 1), (2, 1))",
         col2im(a, {3, 2}, 2, {.dilation = {1, 2}, .padding = {0, 1}, .stride = {2, 1}}));
}

TEST_CASE("pooling", "[pytorch_tables.images]") {
  const Table table("images");
  ROW("1x2x6", max_pool1d(a, 3, {.stride = 2, .padding = 1, .ceil_mode = true}));
  ROW("1x2x6", max_pool1d_with_indices(a, 3, {.stride = 2, .padding = 1, .ceil_mode = true}));
  ROW("1x2x6", avg_pool1d(a, 3, {.stride = 2, .padding = 1, .ceil_mode = true}));
  ROW("1x2x5x6", max_pool2d(a, 2));
  ROW("1x2x5x6",
      max_pool2d_with_indices(round(a), {3, 2}, {.stride = 2, .padding = 1, .dilation = {1, 2}}));
  ROW("1x2x3x4", avg_pool2d(a, 3, {.stride = 2, .padding = 1, .count_include_pad = false}));
  ROW("1x2x3x4x3", max_pool3d(a, {1, 3, 2}));
  ROW("1x2x3x4x3", max_pool3d_with_indices(a, {1, 3, 2}));
  ROW("1x2x3x4x3", avg_pool3d(a, {1, 3, 2}));
  ROW("1x2x3x4x3", adaptive_max_pool3d(a, {1, 3, 2}));
  ROW("1x2x3x4x3", adaptive_avg_pool3d(a, {1, 3, 2}));
  ROW("1x2x3x4x3", avg_pool3d(a, 2, {.divisor_override = 3}));
  ROW("1x2x7", adaptive_max_pool1d(a, 3));
  ROW("1x2x7", adaptive_avg_pool1d(a, 3));
  ROW("1x2x3x5", adaptive_max_pool2d(a, {4, 2}));
  ROW("1x2x3x5", adaptive_max_pool2d_with_indices(a, {4, 2}));
  ROW("1x2x3x5", adaptive_avg_pool2d(a, {4, 2}));
  ROW("1x2x7", lp_pool1d(abs(a), 3, 2));
  ROW("1x2x4x5", lp_pool2d(a, 2, 3, {.stride = 2, .ceil_mode = true}));
  ROW("1x2x2x3x4", lp_pool3d(a, 2, 2));
  ROW_AS("1x2x3x4", "a.mean((2, 3), keepdim=True)", global_avg_pool(a));
  ROW_AS("1x2x3x4", "a.amax((2, 3), keepdim=True)", global_max_pool(a));
  ROW_AS("1x2x3x4", "linalg.vector_norm(a, 3, (2, 3), keepdim=True)", global_lp_pool(a, 3));
  ROW_AS("2x3x4x4", "pad(adaptive_max_pool2d(a[1, None, :, :, 2:], (2, 1)), (0, 1))",
         roi_pool(a, at({{1, 4, 0, 15, 5}}), 2, {.spatial_scale = 0.5}));
}

TEST_CASE("resampling", "[pytorch_tables.images]") {
  const Table table("images");
  ROW("1x2x5", interpolate(a, {.size = 8}));
  ROW("1x2x5", interpolate(a, {.scale_factor = 1.7, .mode = "linear"}));
  ROW("1x2x3x5", interpolate(a, {.size = {4, 2}, .mode = "nearest-exact"}));
  ROW("1x2x3x5", interpolate(a, {.size = {4, 2}, .mode = "area"}));
  ROW("1x2x3x5", interpolate(a, {.size = {4, 2}, .mode = "bilinear", .align_corners = true}));
  ROW("1x2x3x5",
      interpolate(a,
                  {.scale_factor = {1.5, 0.7}, .mode = "bicubic", .recompute_scale_factor = true}));
  ROW("1x2x3x9", interpolate(a, {.size = {4, 2}, .mode = "bilinear", .antialias = true}));
  ROW("1x2x3x9", interpolate(a, {.size = {4, 2}, .mode = "bicubic", .antialias = true}));
  ROW("1x2x2x3x2", interpolate(a, {.size = 3, .mode = "trilinear"}));
  ROW("1x2x3x4 1x3x2x2", grid_sample(a, b));
  ROW("1x2x3x4 1x3x2x2", grid_sample(a, b, {.mode = "nearest", .padding_mode = "border"}));
  ROW("1x2x3x4 1x3x2x2", grid_sample(a, b * 2, {.mode = "bicubic", .padding_mode = "reflection"}));
  ROW("1x2x3x4x2 1x2x2x2x3",
      grid_sample(a, b, {.padding_mode = "reflection", .align_corners = true}));
}

TEST_CASE("affine grids, unpooling and the bilinear layer", "[pytorch_tables.images]") {
  const Table table("images");
  ROW("2x2x3 !empty", affine_grid(a, {2, 1, 3, 4}));
  ROW("1x3x4", affine_grid(a, {1, 1, 2, 1, 3}, {.align_corners = true}));
  ROW("1x2x2", max_unpool2d(a, at({{{5, 2}, {11, 18}}}), 2, {.output_size = {4, 5}}));
  ROW("1x3", max_unpool1d(a, at({{0, 1, 4}}), 3, {.stride = 2, .padding = 1}));
  ROW("4x3 2x3x3", bilinear(a, a * a, b, sum(b, {1, 2})));
}

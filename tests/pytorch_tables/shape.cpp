#include "pytorch_tables/table.hpp"

using namespace test;

TEST_CASE("joining and splitting", "[pytorch_tables.shape]") {
  const Table table("shape");
  ROW("2x3 2x1", cat({a, b, a}, 1));
  ROW("2x3 4x3", cat(std::tuple{a * 2, b > 0, b}));
  ROW("2x3 2x3", stack({a, b}, {.dim = -1}));
  ROW_AS("2x1 3", "broadcast_tensors(a, b)", broadcast_tensors({a, b}));
  ROW("2 3", meshgrid({a, b}, {.indexing = "xy"}));
  ROW("5x2", split(a, 2));
  ROW("2x5", split_with_sizes(a, {1, 4}, 1));
  ROW("5x2", chunk(a, 3));
  ROW("2x3", unbind(a, 1));
}

TEST_CASE("views", "[pytorch_tables.shape]") {
  const Table table("shape");
  ROW("2x3x4", transpose(a, 2, 0));
  ROW("2x3x4", swapaxes(a, 2, 0));
  ROW("2x3x4", swapdims(a, 2, 0));
  ROW("2x3x4", movedim(a, 2, 0));
  ROW("2x3x4", select(a, 2, 0));
  ROW("2x3", t(a));
  ROW("2x3x4", permute(a, {1, 2, 0}));
  ROW("2x1x3", unsqueeze(squeeze(a), 0));
  ROW("2x1", expand(a, {3, 2, 4}));
  ROW("2x1", broadcast_to(a, {3, 2, 4}));
  ROW("2x1 2x3", expand_as(a, b));
  ROW("2x5", narrow(a, 1, 1, 3));
  ROW_AS("2x5", "a[:, 1::2]", slice(a, 1, 1, none, 2));
  ROW("3x4", diagonal(a, 1));
  ROW_AS("2x5", "a.unfold(1, 3, 2)", unfold(a, 1, 3, 2));
  ROW("2x6", unflatten(a, 1, {3, -1}));
  ROW("2x6", view(clone(a), {-1, 4}));
  ROW("2x6 6x2", view_as(clone(a), b));
  ROW("2x6", reshape(a, {-1, 4}));
  ROW("2x6 6x2", reshape_as(a, b));
  ROW("2x3x2", flatten(a));
  ROW("2x3", as_strided(clone(a), {2, 2}, {1, 2}, 1));
}

TEST_CASE("rearranging", "[pytorch_tables.shape]") {
  const Table table("shape");
  ROW("2x3", repeat(a, {2, 1, 2}));
  ROW("2x3", tile(a, {2}));
  ROW("2x3x2", flip(a, {0, -1}));
  ROW("2x3", roll(a, 2));
  ROW("2x3", roll(a, {1, -7}, {0, 1}));
  ROW("2x3", repeat_interleave(a, 2));
  ROW("2x3", repeat_interleave(a, at({2, 0, 1}), 1));
  ROW("3", diag(a, -1));
  ROW("3x4", diag(a, {.diagonal = 1}));
  ROW("2x3", diag_embed(a, 1));
  ROW("2x3x4", tril(a));
  ROW("4x3", triu(a, -1));
  ROW("3x4x1x2", pixel_shuffle(a, 2));
  ROW("3x1x2x4 !empty", pixel_unshuffle(a, 2));
  ROW_AS("3x8x1x1", "pixel_shuffle(a.unflatten(1, (4, 2)).transpose(1, 2).flatten(1, 2), 2)",
         depth_to_space(a, 2));
  ROW_AS("3x2x2x2", "a.permute(0, 2, 3, 1).reshape(len(a), 8, 1, 1)", space_to_depth(a, 2));
}

TEST_CASE("padding", "[pytorch_tables.shape]") {
  const Table table("shape");
  ROW("2x3", pad(a, {1, -1, 0, 2}, {.value = 1.5}));
  ROW("2x3", constant_pad_nd(a, {-2, 3}));
  ROW("5x3x4 !empty", pad(a, {3, -1, 1, 2}, {.mode = "reflect"}));
  ROW("2x1x3", pad(a, {4, 1}, {.mode = "replicate"}));
  ROW("2x1x3", pad(a, {3, 1}, {.mode = "circular"}));
}

TEST_CASE("creating", "[pytorch_tables.shape]") {
  const Table table("shape");
  ROW("2x3", zeros_like(a));
  ROW("2x3", ones_like(a));
  ROW("2x3", numel(a));
  ROW("2x3", is_floating_point(a));
  ROW("2x3", is_complex(a));
  ROW("2x3", full_like(a, 0.5));
  ROW("2x3", fill(a, 0.5));
  ROW("2x3", new_zeros(a, {2}));
  ROW("2x3", new_ones(a, {2}));
  ROW("2x3", new_full(a > 0, {2}, 1));
  ROW("2x3", numel(new_empty(a, {4, 2})) + numel(empty_like(a)));
  ROW("2x3", a * scalar_tensor<double>(2.5));
}

TEST_CASE("stacks, turns and parts", "[pytorch_tables.shape]") {
  const Table table("shape");
  ROW("2x3 2x2", hstack({a, b}));
  ROW("3 2", hstack({a, b}));
  ROW("3 2x3", vstack({a, b}));
  ROW("3 1x3", dstack({a, b}));
  ROW("3 3x2", column_stack({a, b}));
  ROW("2x3 2", block_diag(a, b, a));
  ROW("3", atleast_1d(a));
  ROW("3", atleast_2d(a));
  ROW("2x3", atleast_3d(a));
  ROW("7x2", tensor_split(a, 3));
  ROW("2x5", tensor_split(a, {1, -1, 3, 9}, 1));
  ROW("2x3x4", rot90(a, -1, {2, 0}));
  ROW("3x4", rot90(a));
  ROW("3x4", rot90(a, {.k = 6}));
  ROW("3x4", fliplr(a));
  ROW("3x4", flipud(a));
  ROW("1", tril_indices(4, 3, -1));
  ROW("1", triu_indices(3, 5, 1));
  ROW("1", logspace<double>(-1, 2, 5, 3));
  ROW_AS("2x1x3 4x1", "at(broadcast_shapes(a.shape, b.shape, (1,)), dtype=torch.int64)",
         tensor<Int>(broadcast_shapes(a.shape(), b.shape(), {1})));
  ROW("2x3", diag_embed(a, {.offset = -1, .dim1 = 2, .dim2 = 0}));
  ROW("2x3 2x3", clone(view_as_real(complex(a, b))));
  ROW("3x2", view_as_complex(clone(a)));
}

#include "pytorch_tables/table.hpp"

using namespace test;

TEST_CASE("linear layers and attention", "[pytorch_tables.layers]") {
  const Table table("layers");
  ROW("4x3 2x3", linear(a, b, sum(b, 1)));
  ROW("4x2x3 2x3", linear(a, b));
  ROW("2x3x4 2x5x4", scaled_dot_product_attention(a, b, b * b, {.is_causal = true}));
  ROW_AS("2x3x4 2x3x4", "scaled_dot_product_attention(a, b, b * b, a[:, :, 1:] > 0.5)",
         scaled_dot_product_attention(a, b, b * b, slice(a, 2, 1) > 0.5));
  ROW("4x3x3 2x3x3",
      scaled_dot_product_attention(a, b, b * b, a, {.scale = 0.3, .enable_gqa = true}));
}

TEST_CASE("normalization", "[pytorch_tables.layers]") {
  const Table table("layers");
  ROW("4x3x2 3", batch_norm(a, detach(b) * 0, detach(b) * 0 + 2, b, b * b));
  ROW("4x3x2 3", batch_norm(a, none, none, b, {.training = true, .eps = 0.1}));
  ROW("4x3x2", instance_norm(a));
  ROW("4x3x2 3x2", layer_norm(a, {3, 2}, b, b * b));
  ROW("4x3 3", rms_norm(a, {3}, b));
  ROW("3x4x2 4", group_norm(a, 2, b, b * b, {.eps = 0.1}));
  ROW("3x5x2", local_response_norm(a, 4, {.alpha = 0.5, .k = 2}));
  ROW_AS("3x4 3x1", "b * a / a.norm(dim=1, keepdim=True)", weight_norm(a, b));
}

TEST_CASE("embeddings", "[pytorch_tables.layers]") {
  const Table table("layers");
  ROW("4x3", embedding(at({{3, 0}, {3, 1}}), a));
  ROW_AS("4x3", "torch.embedding_renorm_(a, at([3, 0, 3]), 1.5, 2)",
         embedding_renorm(a, at({3, 0, 3}), 1.5, 2));
  ROW("4x3", embedding_bag(at({{3, 0, 2}, {3, 1, 1}}), a, {.padding_idx = -3}));
  ROW("4x3", embedding_bag(at({3, 0, 2, 1}), a, at({0, 3, 3}), {.mode = "max"}));
  ROW_AS("4x3 2", "(a[[3, 0]] * b[:, None]).sum(0, keepdim=True)",
         embedding_bag(at({3, 0}), a, at({0, 2}), b, {.mode = "sum", .include_last_offset = true}));
}

TEST_CASE("recurrent layers", "[pytorch_tables.layers]") {
  const Table table("layers");
  ROW("3x2 2x2", rnn_tanh_cell(a, a * a, b, b * 0.5));
  ROW("3x2 2x2", rnn_relu_cell(a, a * a, b, b * 0.5));
  ROW("3x2 6x2", gru_cell(a, a * a, b, b * 0.5, sum(b, 1), amax(b, 1)));
  ROW_AS("3x2 8x2", "lstm_cell(a, (-a, a * a), b, b * 0.5)", lstm_cell(a, -a, a * a, b, b * 0.5));
  ROW_AS("4x3x2 2x2",
         "rnn_tanh(a, a.narrow(0, 0, 2), [b, -b, b, b], False, 2, 0, False, False, False)",
         rnn_tanh(a, narrow(a, 0, 0, 2), {b, eval(-b), b, b}, {.num_layers = 2}));
  ROW_AS("4x2 2x2",
         "[y[:, 0] for y in rnn_relu(a[:, None], a[:1, None], [b, b], False, 1, 0, False, False, "
         "False)]",
         rnn_relu(a, narrow(a, 0, 0, 1), {b, b}));
  ROW_AS("3x3x2 6x2", "gru(a, a.narrow(0, 0, 2), [b, b, -b, b], False, 1, 0, False, True, True)",
         gru(a, narrow(a, 0, 0, 2), {b, b, eval(-b), b},
             {.bidirectional = true, .batch_first = true}));
  ROW_AS("4x3x2 8x2",
         "lstm(a, (a.narrow(0, 0, 1), a[1:2]), [b, -b, b.sum(1), b.amax(1)], True, 1, 0, False, "
         "False, False)",
         lstm(a, narrow(a, 0, 0, 1), narrow(a, 0, 1, 1), std::tuple{b, -b, sum(b, 1), amax(b, 1)}));
  ROW("4x3x2", pack_padded_sequence(a, at({3, 2, 2})).data);
  ROW("3x4x2",
      pad_packed_sequence(
          pack_padded_sequence(a, at({2, 3, 1}), {.batch_first = true, .enforce_sorted = false}),
          {.padding_value = 9, .total_length = 4}));
}

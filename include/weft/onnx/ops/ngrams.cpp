// `TfIdfVectorizer`, which counts the runs of tokens that it knows.
#include "weft/onnx/core/call.hpp"

namespace weft::detail::runtime {
namespace {

/// Each known run with its place in the result, sorted.
List<std::pair<List<Int>, Int>> known_runs(const Call& c) {
  const List<Int> pool = c.list(1, "pool_int64s"), starts = c.list(1, "ngram_counts"),
                  places = c.list(1, "ngram_indexes");
  List<std::pair<List<Int>, Int>> runs;
  for (Int length = 1; length <= starts.count(); ++length) {
    const Range part{starts[length - 1], length < starts.count() ? starts[length] : pool.count()};
    if (part.begin < 0 || part.end < part.begin || part.end > pool.count() ||
        part.size() % length != 0 || runs.count() + part.size() / length > places.count())
      refuse("its ngram_counts do not fit its pool and its indexes");
    for (Int at = part.begin; at < part.end; at += length) {
      if (places[runs.count()] < 0 || places[runs.count()] > max_elements)
        refuse("its ngram_indexes are out of range");
      runs.push_back({{pool.begin() + at, pool.begin() + at + length}, places[runs.count()]});
    }
  }
  std::sort(runs.begin(), runs.end());
  return runs;
}

void run_tf_idf(Call& c) {
  require_rank(c[0], 1, 2);
  const auto known = known_runs(c);
  const List<Int> tokens = c.list(0);
  Int places = 0, longest = 0;
  for (const auto& [run, place] : known)
    places = std::max(places, place + 1), longest = std::max(longest, run.count());
  const Int width = c[0].size(-1), skips = c.node.integer("max_skip_count"),
            shortest = c.node.integer("min_gram_length");
  longest = std::min(longest, c.node.integer("max_gram_length"));
  Value y = constant_of(Type::float32, with_size(c[0].shape(), -1, places), 0);
  List<Int> run;
  for (Int first = 0; first < tokens.count(); ++first) {
    for (Int skip = 0; skip <= std::min(skips, width); ++skip) {
      run.clear();
      for (Int at = first; at / width == first / width && run.count() < longest; at += skip + 1) {
        run.push_back(tokens[at]);
        const auto found = std::partition_point(known.begin(), known.end(),
                                                [&](const auto& each) { return each.first < run; });
        const bool counts = run.count() >= shortest && (run.count() > 1 || skip == 0);
        if (counts && found != known.end() && found->first == run)
          y.data<float>()[first / width * places + found->second] += 1;
      }
    }
  }
  const Int mode = c.node.choice("mode", {"TF", "IDF", "TFIDF"});
  if (mode == 1) y = pointwise("Sign", {y});
  if (const Attribute* weights = c.node.find("weights");
      weights && !weights->reals.empty() && mode > 0)
    y = y * Value(tensor<float>(std::span(weights->reals))).expanded(places);
  c.give(y);
}

}  // namespace

std::span<const Operator> ngram_operators() {
  static constexpr Operator all[] = {{"TfIdfVectorizer", 9, 1, 1, run_tf_idf}};
  return all;
}

}  // namespace weft::detail::runtime

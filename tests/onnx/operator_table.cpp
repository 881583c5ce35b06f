// `weft_onnx_operators docs/onnx.md` checks the manual's table of operators against the runtime's
// own list. With `--write` after that, it brings the table up to date.
#include <cstdio>
#include <fstream>
#include <map>
#include <set>
#include <string>
#include <weft/onnx/core/program.hpp>

#include "../io/folder.hpp"

int main(int count, char** words) {
  if (count < 2) return std::puts("usage: weft_onnx_operators PAGE [--write]"), 1;
  std::map<std::int64_t, std::string> rows;
  std::set<std::string_view> seen;
  for (const auto* op : weft::detail::runtime::all_operators()) {
    if (op->since == 0 || !seen.insert(op->name).second) continue;
    std::string& row = rows[op->since];
    row.append(row.empty() ? "" : ", ").append(op->name);
  }
  const std::string head = "| From opset | Operators |\n";
  std::string table = head + "| --- | --- |\n";
  for (const auto& [opset, names] : rows)
    table += "| " + std::to_string(opset) + " | " + names + " |\n";

  std::string page = test::bytes_of(words[1]);
  const std::size_t start = page.find(head), size = page.find("\n\n", start) + 1 - start;
  if (start == page.npos) return std::puts("the page has no table of operators"), 1;
  if (page.substr(start, size) == table) return 0;
  if (count == 2) return std::puts("the table of operators is out of date; add --write"), 1;
  return std::ofstream(words[1], std::ios::binary) << page.replace(start, size, table) ? 0 : 1;
}

#include "controller/cli/table.hpp"

#include "kube/base/text.hpp"

namespace claimkeeper::cli {

void Table::add(std::vector<std::string> row) {
  for (std::string& cell : row) cell = cell.empty() ? "-" : printable(cell);
  rows_.push_back(std::move(row));
}

std::string Table::render(std::size_t columns, std::string_view indent) const {
  std::vector<std::size_t> widths(std::min(columns, rows_.front().size()));
  for (const auto& row : rows_) {
    for (std::size_t i = 0; i < widths.size(); ++i) widths[i] = std::max(widths[i], row.at(i).size());
  }
  std::string text;
  for (const auto& row : rows_) {
    text += indent;
    for (std::size_t i = 0; i < widths.size(); ++i) {
      text += row[i];
      text += i + 1 < widths.size() ? std::string(widths[i] - row[i].size() + 3, ' ') : "\n";
    }
  }
  return text;
}

}  // namespace claimkeeper::cli

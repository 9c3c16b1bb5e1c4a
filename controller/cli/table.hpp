#pragma once

#include <string>
#include <vector>

namespace claimkeeper::cli {

// Columns aligned as kubectl aligns them.
class Table {
 public:
  explicit Table(std::vector<std::string> header) { add(std::move(header)); }

  // An empty cell shows as a dash.
  void add(std::vector<std::string> row);
  bool empty() const { return rows_.size() == 1; }
  // Of the first `columns` columns.
  std::string render(std::size_t columns = -1, std::string_view indent = "") const;

 private:
  std::vector<std::vector<std::string>> rows_;
};

}  // namespace claimkeeper::cli

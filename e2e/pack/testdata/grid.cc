// Spends its time in functions that are inlined three deep.
#include <cstdio>
#include <vector>

namespace grid {

[[gnu::always_inline]] inline unsigned mix(unsigned a, unsigned b) { return (a * 2654435761u + b) % 1000003; }

template <int Reach>
[[gnu::always_inline]] inline unsigned blur(const std::vector<unsigned>& cells, size_t at) {
  unsigned sum = 0;
  for (size_t i = at - Reach; i <= at + Reach; i++) sum = mix(sum, cells[i]);
  return sum;
}

[[gnu::noinline]] unsigned step(std::vector<unsigned>& cells) {
  std::vector<unsigned> next(cells.size());
  for (size_t at = 3; at + 3 < cells.size(); at++) next[at] = blur<3>(cells, at) + 1;
  cells.swap(next);
  return cells[cells.size() / 2];
}

}  // namespace grid

int main() {
  std::vector<unsigned> cells(4096, 1);
  unsigned total = 0;
  for (int i = 0; i < 3000; i++) total += grid::step(cells);
  std::printf("%u\n", total);
}

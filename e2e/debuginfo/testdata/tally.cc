#include <cstdlib>
#include <map>

#include "../testdata/shapes.h"

// shapes.cc has another function of this name.
__attribute__((noinline)) static unsigned helper(unsigned x) { return x / 3 - (unsigned)rand(); }

__attribute__((noinline)) unsigned tally(const std::vector<unsigned> &numbers) {
  std::map<unsigned, unsigned> counts;
  std::vector<unsigned> seen;
  for (unsigned n : numbers) {
    counts[scramble(n)] += helper(n);
    seen.push_back(n);
  }
  return counts.begin()->second + seen.back();
}

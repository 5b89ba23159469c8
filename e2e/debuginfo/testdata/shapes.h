#pragma once
#include <vector>

__attribute__((always_inline)) inline unsigned scramble(unsigned x) { return (x ^ (x >> 7)) * 40503u % 65521u; }

unsigned tally(const std::vector<unsigned> &numbers);

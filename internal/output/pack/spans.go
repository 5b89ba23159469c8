package pack

import (
	"cmp"
	"slices"
)

// merge returns the spans in order, without empty or touching ones.
func merge(spans []span) (merged []span) {
	for _, s := range slices.SortedFunc(slices.Values(spans), func(a, b span) int { return cmp.Compare(a[0], b[0]) }) {
		switch n := len(merged); {
		case s[0] >= s[1]:
		case n > 0 && s[0] <= merged[n-1][1]:
			merged[n-1][1] = max(merged[n-1][1], s[1])
		default:
			merged = append(merged, s)
		}
	}
	return merged
}

// subtract returns the parts of all that are not in taken. Both are merged.
func subtract(all, taken []span) (rest []span) {
	for _, s := range all {
		for len(taken) > 0 && taken[0][1] <= s[0] {
			taken = taken[1:]
		}
		for _, t := range taken {
			if t[0] >= s[1] {
				break
			}
			rest = append(rest, span{s[0], t[0]})
			s[0] = t[1]
		}
		rest = append(rest, s)
	}
	return merge(rest)
}

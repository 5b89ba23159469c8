package locate

import (
	"bytes"
	"cmp"
	"slices"
	"testing"
)

func FuzzGrowth(f *testing.F) {
	f.Add(EncodeGrowth([]Growth{{0, 5, 10}, {5, 9, 20}}))
	f.Add([]byte(growthHeader + "\r\n0 5 10\r\n3 4 20\r\n"))
	f.Fuzz(func(t *testing.T, text []byte) {
		growth := decodeGrowth(bytes.NewReader(text), 100)
		inOrder := slices.IsSortedFunc(growth, func(a, b Growth) int { return cmp.Compare(a.Latest, b.Latest) })
		if again := decodeGrowth(bytes.NewReader(EncodeGrowth(growth)), 100); !inOrder || !slices.Equal(again, growth) {
			t.Errorf("%v became %v", growth, again)
		}
	})
}

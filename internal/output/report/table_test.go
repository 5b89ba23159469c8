package report

import (
	"strings"
	"testing"
)

func TestWideNamesLineUp(t *testing.T) {
	var table functionTable
	table.add("1", "計算する", "a")
	table.add("2", "e\u0301", "b")
	var got strings.Builder
	table.write(&got)
	if want := "1  計算する  a\n2  e\u0301         b\n"; got.String() != want {
		t.Errorf("got:\n%swant:\n%s", &got, want)
	}
	for name, want := range map[string]string{"abcdefghij": "abc…ghij", "計算する計算する": "計…する", "abcdefgh": "abcdefgh"} {
		if got := Clip(name, 8); got != want {
			t.Errorf("%s is clipped to %s", name, got)
		}
	}
}

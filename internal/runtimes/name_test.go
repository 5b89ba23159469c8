package runtimes

import (
	"fmt"
	"testing"
)

func TestCutNumber(t *testing.T) {
	for text, want := range map[string]string{
		"a:1:23": "a:1|23", ":007": "|7", "a:2147483647": "a|2147483647",
		"": "", "12": "", "a:": "", "a:-1": "", "a:1b": "", "a 1": "", "a:2147483648": "", "a:18446744073709551617": "",
	} {
		before, n, ok := CutNumber(text, ':')
		if ok && fmt.Sprint(before, "|", n) != want || !ok && (want != "" || before != text) {
			t.Errorf("%q gives %q, %d, %v", text, before, n, ok)
		}
	}
}

package convert_test

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/jitscope/jitscope/internal/convert"
	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/testkit"
)

const (
	pid  = testkit.PID
	code = testkit.Code
)

func runWith(t *testing.T, r *testkit.Recording, options convert.Options) *convert.Result {
	t.Helper()
	result, err := convert.Run(t.Context(), r.Save(), options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = result.Close() })
	return result
}

// expectStacks converts a recording, and compares each sample as testkit.Stacks spells it.
func expectStacks(t *testing.T, r *testkit.Recording, want ...string) *convert.Result {
	t.Helper()
	result := runWith(t, r, convert.Options{})
	if got := testkit.Stacks(result.Profile); !slices.Equal(got, want) {
		t.Fatalf("stacks:\n got %q\nwant %q", got, want)
	}
	return result
}

// expectWarning requires exactly one diagnostic with a code, which mentions text.
func expectWarning(t *testing.T, result *convert.Result, code, text string) model.Diagnostic {
	t.Helper()
	found := slices.DeleteFunc(slices.Clone(result.Diagnostics), func(d model.Diagnostic) bool {
		return d.Code != code
	})
	if len(found) != 1 || found[0].Fix == "" || !strings.Contains(found[0].Path+found[0].Message+found[0].Fix, text) {
		t.Fatalf("want one %s that mentions %q, got %+v", code, text, result.Diagnostics)
	}
	return found[0]
}

func export(t *testing.T, result *convert.Result, name string) []byte {
	t.Helper()
	format, err := convert.FormatNamed(name)
	if err != nil {
		t.Fatal(err)
	}
	var out bytes.Buffer
	if err := result.Write(t.Context(), &out, format); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func expectFolded(t *testing.T, result *convert.Result, want ...string) {
	t.Helper()
	if got := strings.Split(strings.TrimSuffix(string(export(t, result, "folded")), "\n"),
		"\n"); !slices.Equal(got, want) {
		t.Fatalf("folded:\n got %q\nwant %q", got, want)
	}
}

package cli

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/jitscope/jitscope/internal/convert"
	"github.com/jitscope/jitscope/internal/testkit"
)

func TestDefaultNamesReplaceNoFile(t *testing.T) {
	r := testkit.New(t)
	r.Runtime().Load(1, testkit.Code, 0x10, "f")
	r.Hit(2, testkit.PID, testkit.Code)
	result, err := convert.Run(t.Context(), r.Save(), convert.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer result.Close()
	for _, extension := range []string{".html", ".jitpack"} {
		format, _ := convert.FormatOf(extension)
		// With these files of the user's, three runs leave those.
		for theirs, want := range map[string]string{
			"":            "profile profile.old",
			"profile":     "profile profile-1 profile-1.old",
			"profile.old": "profile profile-1 profile-1.old profile.old",
		} {
			t.Chdir(t.TempDir())
			const text = "<!DOCTYPE html>\n<title>jitscope</title>mine"
			if theirs != "" {
				_ = os.WriteFile(theirs+extension, []byte(text), 0o600)
			}
			for range 3 {
				if _, err := writeByDefault(t.Context(), result,
					output{path: "profile" + extension, format: format}); err != nil {
					t.Fatal(err)
				}
			}
			names, _ := filepath.Glob("*")
			for i := range names {
				names[i] = strings.TrimSuffix(names[i], extension)
			}
			slices.Sort(names)
			kept, _ := os.ReadFile(theirs + extension)
			if got := strings.Join(names, " "); got != want || theirs != "" && string(kept) != text {
				t.Errorf("beside %q%s there are %q, and it holds %.20q", theirs, extension, got, kept)
			}
		}
	}
}

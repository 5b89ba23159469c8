package sourcemap_test

import (
	"encoding/base64"
	"strings"
	"testing"

	"github.com/jitscope/jitscope/internal/format/sourcemap"
)

func TestBlankKeepsPositionsAndNoText(t *testing.T) {
	const document = `{"version":3,"sections":[{"offset":{},"map":{"version":3,"sources":["a.ts","data:,secret"],
		"sourcesContent":["secret"],"names":["secret"],"mappings":";WAIAA"}}],"x":"secret"}`
	blank := sourcemap.Blank([]byte("secret\r\n'😀secret';f()\n//# sourceMappingURL=data:application/json;base64," +
		base64.StdEncoding.EncodeToString([]byte(document)) + "\n// secret"))
	data, err := sourcemap.Inline(sourcemap.Link(blank))
	if err != nil || strings.Contains(string(blank)+string(data), "secret") {
		t.Fatalf("%v: %s with %s", err, blank, data)
	}
	s, err := sourcemap.NewScript(blank, parse(t, string(data)))
	if err != nil {
		t.Fatal(err)
	}
	got, _ := s.Position(sourcemap.Point{Line: 2, Column: 12})
	if !strings.HasSuffix(got.File, "a.ts") || got.Line != 5 {
		t.Errorf("the call is at %+v", got)
	}
	if kept := sourcemap.Blank([]byte(`f("//# sourceMappingURL=data:,secret")`)); kept != nil {
		t.Errorf("without a map, %s is kept", kept)
	}
}

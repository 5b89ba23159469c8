package convert_test

import (
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jitscope/jitscope/internal/code/locate"
	"github.com/jitscope/jitscope/internal/convert"
	"github.com/jitscope/jitscope/internal/format/facts"
	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/runtimes"
	v8 "github.com/jitscope/jitscope/internal/runtimes/v8"
	"github.com/jitscope/jitscope/internal/testkit"
	"github.com/jitscope/jitscope/jitdump"
)

const (
	bundle     = "function n(e){return e*31}function c(e){return n(e)+1}function u(){}"
	bundleLink = "\n//# sourceMappingURL=app.js.map\n"
	sumsText   = "// sums\nfunction checksum(s) {\n  return s * 31;\n}\n\n\n\n\n\n\nfunction SECRET_cold() {}\n"
	shopText   = "function price(s) {\n\n\n  return checksum(s) + 1;\n}\n"
)

func columnOf(text string) int32 { return int32(strings.Index(bundle, text) + 1) }

func bundleMap(sums string, contents ...string) []byte {
	return testkit.SourceMap(bundle, []string{sums, "../shop.ts"}, contents,
		testkit.Mark{Line: 1, Text: "n(e){", FromLine: 2, Name: "checksum"},
		testkit.Mark{Line: 1, Text: "return e", FromLine: 3},
		testkit.Mark{Line: 1, Text: "}", FromLine: 4},
		testkit.Mark{Line: 1, Text: "c(e)", Source: 1, FromLine: 1, Name: "price"},
		testkit.Mark{Line: 1, Text: "return n", Source: 1, FromLine: 4},
		testkit.Mark{Line: 1, Text: "u()", FromLine: 11, Name: "SECRET_cold"})
}

// bundled records one sample in the bundle's first function. It returns the project's folder.
func bundled(t *testing.T, link string, sourceMap []byte) (*testkit.Recording, string) {
	r := testkit.New(t)
	script := r.WriteFile("dist/app.js", []byte(bundle+link))
	if sourceMap != nil {
		r.WriteFile("dist/app.js.map", sourceMap)
	}
	r.Start(0, pid)
	d := r.Dump(0, pid, jitdump.Header{Pad: v8.Runtime.Dumps.Mark})
	d.Lines(1, code,
		jitdump.DebugEntry{Addr: code, Line: 1, Discriminator: columnOf("*31"), File: script},
		jitdump.DebugEntry{Addr: code + 8, Line: 1, Discriminator: columnOf("}"), File: script})
	d.Load(1, code, 16, fmt.Sprintf("JS:*n %s:1:%d", script, columnOf("(e){")))
	r.Hit(2, pid, code+1)
	return r, filepath.Dir(filepath.Dir(script))
}

func framesOf(result *convert.Result) (frames []string) {
	for _, frame := range result.Frames {
		if f := result.Functions[frame.Function]; f.Kind == model.JIT {
			frames = append(frames, fmt.Sprintf("%s %s:%d at %s:%d",
				f.Name, filepath.Base(f.File), f.Line, filepath.Base(frame.File), frame.Line))
		}
	}
	return frames
}

func expectFrames(t *testing.T, result *convert.Result, want ...string) {
	t.Helper()
	if got := framesOf(result); !slices.Equal(got, want) {
		t.Fatalf("frames:\n got %q\nwant %q\nwith %+v", got, want, result.Diagnostics)
	}
}

const (
	mappedFrame    = "checksum sums.ts:2 at sums.ts:3"
	generatedFrame = "n app.js:1 at app.js:1"
)

func TestSourceMapsGiveTheOriginalAlsoFromAPack(t *testing.T) {
	whole := bundleMap("../sums.ts", sumsText, shopText)
	for name, c := range map[string]struct {
		link string
		file []byte
	}{
		"external": {bundleLink, whole},
		"hidden":   {"", whole},
		"served":   {"\n//# sourceMappingURL=https://maps.invalid/v1/app.js.map?token=SECRET-token", whole},
		"no text":  {bundleLink, bundleMap("../sums.ts")},
		"indexed":  {bundleLink, fmt.Appendf(nil, `{"version":3,"sections":[{"map":%s}]}`, whole)},
		"inline": {
			"\n//# sourceMappingURL=data:application/json;base64," + base64.StdEncoding.EncodeToString(whole), nil,
		},
	} {
		t.Run(name, func(t *testing.T) {
			r, dir := bundled(t, c.link, c.file)
			if name == "no text" {
				r.WriteFile("sums.ts", []byte(sumsText))
			}
			original := runWith(t, r, convert.Options{})
			again := packed(t, r, original)
			for _, result := range []*convert.Result{original, again, packed(t, r, again)} {
				expectFrames(t, result, mappedFrame)
				sums := filepath.Join(dir, "sums.ts")
				if source, err := result.Sources.Read(sums); err != nil || source.Lines[2] != "  return s * 31;" {
					t.Errorf("the source is %v, %v", source, err)
				}
				if got := result.Code.Positions(0, 8); len(got) != 1 || got[0].File != sums || got[0].Line != 4 {
					t.Errorf("an instruction without samples is at %v", got)
				}
				var loads []string
				result.Code.Compilations(func(c model.Compilation) { loads = append(loads, c.Name+" "+c.File) })
				if !slices.Equal(loads, []string{"checksum " + sums}) || len(result.Diagnostics) > 0 {
					t.Errorf("loads %q, warnings %v", loads, result.Diagnostics)
				}
				if got := result.Symbols[0].Name; !strings.HasPrefix(got, "JS:*n ") {
					t.Errorf("the symbol is %q", got)
				}
				if found := leaks(t, export(t, result, "jitpack")); len(found) > 0 {
					t.Errorf("the pack holds %q", found)
				}
			}
		})
	}
}

func TestSourceMapsApplyToInlinedFramesOfFacts(t *testing.T) {
	r, file := withJVM(t), facts.Header()
	script := r.WriteFile("dist/app.js", []byte(bundle+bundleLink))
	r.WriteFile("dist/app.js.map", bundleMap("../sums.ts"))
	for _, record := range []facts.Record{
		facts.Function{Symbol: fmt.Sprintf("JS:*c %s:1:%d", script, columnOf("(e){return n")), File: script, Line: 1},
		facts.Function{Symbol: fmt.Sprintf("JS:*n %s:1:%d", script, columnOf("(e){")), File: script, Line: 1},
		facts.Code{Time: testkit.At(1), Addr: code, Size: 8},
		facts.Span{End: 8, Places: []facts.Place{
			{Line: 1, Column: columnOf("n(e)+")}, {Function: 1, Line: 1, Column: columnOf("*31")},
		}},
	} {
		file = facts.Append(file, record)
	}
	r.WriteFile("perf.data"+locate.KeptSuffix+"/"+runtimes.FactsName(pid), file)
	r.Hit(2, pid, code)
	original := runWith(t, r, convert.Options{})
	for _, result := range []*convert.Result{original, packed(t, r, original)} {
		expectFrames(t, result, "price shop.ts:1 at shop.ts:4", mappedFrame)
		if got := result.Code.Positions(0, 4); len(got) != 2 || got[0].Line != 4 || got[1].Line != 3 {
			t.Errorf("the listing has %v", got)
		}
	}
}

func TestBadSourceMapGivesAWarningAndTheGeneratedPosition(t *testing.T) {
	elsewhere := testkit.New(t).WriteFile("other.js.map", bundleMap("../sums.ts"))
	other := testkit.SourceMap("x\nx", []string{"a.ts"}, nil, testkit.Mark{Line: 1, FromLine: 1})
	other = []byte(strings.Replace(string(other), "AAAA", "EAAA", 1))
	for _, c := range []struct {
		code, text, link string
		file             []byte
	}{
		{"source-map-missing", "app.js.map is missing", bundleLink, nil},
		{"source-map-missing", "neither with its script", "\n//# sourceMappingURL=" + elsewhere, nil},
		{"source-map-missing", "does not end in .map", "\n//# sourceMappingURL=app.js", nil},
		{"source-map-damaged", "cut off", bundleLink, bundleMap("a.ts")[:40]},
		{"source-map-damaged", "data URL", "\n//# sourceMappingURL=data:;base64,!", nil},
		{"source-map-stale", "inside a word", bundleLink, other},
	} {
		r, _ := bundled(t, c.link, c.file)
		original := runWith(t, r, convert.Options{})
		for _, result := range []*convert.Result{original, packed(t, r, original)} {
			expectFrames(t, result, generatedFrame)
			if d := expectWarning(t, result, c.code, c.text); d.Samples != 1 {
				t.Errorf("%+v", d)
			}
		}
	}
}

func TestPackageWithoutItsMapGivesNoWarning(t *testing.T) {
	r := testkit.New(t)
	script := r.WriteFile("node_modules/p/app.js", []byte(bundle+bundleLink))
	r.Start(0, pid)
	d := r.Dump(0, pid, jitdump.Header{Pad: v8.Runtime.Dumps.Mark})
	d.Load(1, code, 16, fmt.Sprintf("JS:*n %s:1:%d", script, columnOf("(e){")))
	r.Hit(2, pid, code+1)
	if warnings := runWith(t, r, convert.Options{}).Diagnostics; len(warnings) > 0 {
		t.Errorf("got %+v", warnings)
	}
}

func touchLater(t *testing.T, path string) {
	later := time.Now().Add(time.Hour)
	if err := os.Chtimes(path, later, later); err != nil {
		t.Fatal(err)
	}
}

func TestRebuiltScriptIsStaleUnlessItsFolderIsNamed(t *testing.T) {
	r, dir := bundled(t, bundleLink, bundleMap("../sums.ts"))
	touchLater(t, filepath.Join(dir, "dist/app.js"))
	stale := runWith(t, r, convert.Options{})
	expectFrames(t, stale, generatedFrame)
	expectWarning(t, stale, "source-map-stale", "has changed")
	pack := r.WriteFile("run.jitpack", export(t, stale, "jitpack"))
	mended, err := convert.Run(t.Context(), pack, convert.Options{SymbolDirs: []string{dir}})
	if err != nil {
		t.Fatal(err)
	}
	defer mended.Close()
	expectFrames(t, mended, mappedFrame)
}

func TestSourcePolicyHoldsForWhatAMapNames(t *testing.T) {
	const secret = "checksum = SECRET-setting\n\nSECRET-more\n"
	for name, contents := range map[string][]string{
		"../.env": nil, "../keys.json": {secret}, "../.ssh/a.ts": {secret},
		"../key.ts": {"checksum\n-----BEGIN PRIVATE KEY-----\nSECRET-key\n"},
	} {
		r, _ := bundled(t, bundleLink, bundleMap(name, contents...))
		r.WriteFile(".env", []byte(secret))
		result := runWith(t, r, convert.Options{})
		base := filepath.Base(name)
		expectFrames(t, result, fmt.Sprintf("checksum %s:2 at %s:3", base, base))
		for _, format := range []string{"html", "jitpack"} {
			if found := leaks(t, export(t, result, format)); len(found) > 0 {
				t.Errorf("with %s, %s holds %q", name, format, found)
			}
		}
	}
}

func TestNoSourceKeepsAMapsNamesButNotItsText(t *testing.T) {
	r, _ := bundled(t, bundleLink, bundleMap("../sums.ts", strings.ReplaceAll(sumsText, "31", "SECRET_text")))
	result := runWith(t, r, convert.Options{NoSource: true})
	expectFrames(t, packed(t, r, result), mappedFrame)
	for _, format := range convert.FormatNames() {
		if found := leaks(t, export(t, result, format)); len(found) > 0 {
			t.Errorf("%s holds %q", format, found)
		}
	}
}

// loaded records a sample at each column of the bundle, which a loader ran under the name of sums.ts.
func loaded(t *testing.T, texts []string, columns ...int32) *testkit.Recording {
	r, file := withJVM(t), facts.Header()
	script := r.WriteFile("sums.ts", []byte(sumsText))
	symbol := fmt.Sprintf("JS:*n %s:1:%d", script, columnOf("(e){"))
	file = facts.Append(file, facts.Function{Symbol: symbol, File: script, Line: 1})
	file = facts.Append(file, facts.Code{Time: testkit.At(1), Addr: code, Size: 8})
	for _, text := range texts {
		file = facts.Append(file, facts.Script{File: script, Text: []byte(text)})
	}
	for i, column := range columns {
		at := uint64(i)
		file = facts.Append(file, facts.Span{Start: at, End: at + 1, Places: []facts.Place{{Line: 1, Column: column}}})
		r.Hit(2, pid, code+at)
	}
	r.WriteFile("perf.data"+locate.KeptSuffix+"/"+runtimes.FactsName(pid), file)
	return r
}

func TestSourceMapsThatWereOnlyInMemory(t *testing.T) {
	text := bundle + "//SECRET-generated\n//# sourceMappingURL=data:application/json;base64," +
		base64.StdEncoding.EncodeToString(bundleMap("sums.ts"))
	r := loaded(t, []string{text, text}, columnOf("*31"), 1)
	original := runWith(t, r, convert.Options{})
	for _, result := range []*convert.Result{original, packed(t, r, original)} {
		expectFrames(t, result, mappedFrame, "checksum sums.ts:2 at sums.ts:0")
		if found := leaks(t, export(t, result, "jitpack")); len(found) > 0 {
			t.Errorf("the pack holds %q", found)
		}
	}
	twice := runWith(t, loaded(t, []string{text, ";" + text}, 1), convert.Options{})
	expectWarning(t, twice, "source-map-stale", "several texts")
	r = loaded(t, nil, 1)
	r.WriteFile("sums.ts", []byte("// n\n"))
	expectWarning(t, runWith(t, r, convert.Options{}), "source-map-missing", "a loader compiled it")
}

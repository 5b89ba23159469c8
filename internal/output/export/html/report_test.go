package html_test

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/jitscope/jitscope/internal/convert"
	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/model/compare"
	"github.com/jitscope/jitscope/internal/output/export/html"
	"github.com/jitscope/jitscope/internal/output/report"
	"github.com/jitscope/jitscope/internal/testkit"
	"github.com/jitscope/jitscope/jitdump"
)

func profileOf(t *testing.T, r *testkit.Recording, options convert.Options) *model.Profile {
	t.Helper()
	result, err := convert.Run(t.Context(), r.Save(), options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { result.Close() })
	return result.Profile
}

func pageOf(t *testing.T, p *model.Profile) string {
	t.Helper()
	var page strings.Builder
	if err := html.Write(&page, p); err != nil {
		t.Fatal(err)
	}
	return page.String()
}

// unpack returns a block's JSON, and decodes it into value unless that is nil.
func unpack(t *testing.T, page, id string, value any) string {
	t.Helper()
	_, rest, _ := strings.Cut(page, `id="`+id+`">`)
	packed, _, _ := strings.Cut(rest, "<")
	z, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, strings.NewReader(packed)))
	if err != nil {
		t.Fatal(err)
	}
	text, err := io.ReadAll(z)
	if err == nil && value != nil {
		err = json.Unmarshal(text, value)
	}
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func oneFunction(t *testing.T, name string) *testkit.Recording {
	r := testkit.New(t)
	r.Runtime().Load(1, testkit.Code, 16, name)
	r.Hit(2, testkit.PID, testkit.Code+4)
	return r
}

func TestPolicyAllowsExactlyThePagesOwnCode(t *testing.T) {
	const name = "</script><img onerror=alert(1) src=x><!--"
	p := profileOf(t, oneFunction(t, name), convert.Options{})
	p.Meta.Title = name
	var diff strings.Builder
	runs := []*model.Profile{p}
	if err := html.WriteDiff(&diff, &report.Diff{Result: compare.Compare(runs, runs, compare.Auto)}); err != nil {
		t.Fatal(err)
	}
	for id, page := range map[string]string{"profile": pageOf(t, p), "diff": diff.String()} {
		if strings.Contains(page, "onerror") || strings.Contains(page, "<!--") ||
			!strings.Contains(unpack(t, page, id, nil), name) {
			t.Errorf("%s: the name must be in the packed data, and nowhere else", id)
		}
		for directive, pattern := range map[string]string{
			"script-src": `(?s)<script type="module">(.*?)</script`, "style-src": `(?s)<style>(.*?)</style`,
		} {
			sum := sha256.Sum256([]byte(regexp.MustCompile(pattern).FindStringSubmatch(page)[1]))
			if want := fmt.Sprintf("; %s 'sha256-%s';", directive,
				base64.StdEncoding.EncodeToString(sum[:])); !strings.Contains(page, want) {
				t.Errorf("%s: the policy lacks %s", id, want)
			}
		}
		if !strings.Contains(page, `content="default-src 'none';`) ||
			regexp.MustCompile(`https?://|unsafe-`).MatchString(page) {
			t.Errorf("%s: the page must allow and name nothing outside it", id)
		}
	}
}

func TestEmptyProfileHasArraysAndItsWarning(t *testing.T) {
	r := testkit.New(t)
	r.Start(0, testkit.PID)
	page := pageOf(t, profileOf(t, r, convert.Options{}))
	data := unpack(t, page, "profile", nil) + unpack(t, page, "activity", nil)
	if strings.Contains(data, "null") || !strings.Contains(data, `"code":"no-samples"`) {
		t.Errorf("got %s", data)
	}
}

func TestSourceIsOnlyThatOfSampledFunctions(t *testing.T) {
	r := testkit.New(t)
	file := r.WriteFile("app.js",
		[]byte("function hot() {\n\treturn 1;\u202e\n}\n"+strings.Repeat("\n", 20)+"function cold() {}\n"))
	d := r.Runtime()
	d.Lines(1, testkit.Code, jitdump.DebugEntry{Addr: testkit.Code, Line: 2, File: file})
	d.Load(1, testkit.Code, 16, "JS:*hot "+file+":1:13")
	d.Load(1, testkit.Code+64, 16, "JS:*cold "+file+":24:14")
	r.Hit(2, testkit.PID, testkit.Code+4)
	code := unpack(t, pageOf(t, profileOf(t, r, convert.Options{})), "code", nil)
	if !strings.Contains(code, `"\treturn 1;\\u202e"`) || strings.Contains(code, "cold") {
		t.Errorf("got %s", code)
	}
	code = unpack(t, pageOf(t, profileOf(t, r, convert.Options{NoSource: true})), "code", nil)
	if strings.Contains(code, "return") || !strings.Contains(code, "--no-source") || !strings.Contains(code, "nop") {
		t.Errorf("without source, got %s", code)
	}
}

func TestColdVersionsAreLeftOutButCounted(t *testing.T) {
	const versions, hot = 60, 57
	r := testkit.New(t)
	d := r.Runtime()
	for i := range versions {
		d.Load(float64(i+1), testkit.Code, 8, "JS:*f /app.js:1:1")
		r.Hit(float64(i)+1.2, testkit.PID, testkit.Code)
		if i == hot {
			r.Hit(float64(i)+1.4, testkit.PID, testkit.Code)
		}
	}
	type listing struct {
		Versions []struct {
			Note   string
			Text   []string
			Frames []int
		}
	}
	var listings []*listing
	unpack(t, pageOf(t, profileOf(t, r, convert.Options{})), "code", &listings)
	got := listings[slices.IndexFunc(listings, func(l *listing) bool { return l != nil })].Versions
	if len(got) != versions || len(got[hot].Text) != 8 {
		t.Fatalf("got %+v", got)
	}
	if last := got[versions-1]; last.Text != nil || last.Note != "" || len(last.Frames) != 2 {
		t.Errorf("the last version is %+v; want no instructions, and its samples still counted", last)
	}
}

func TestCompilationsOfOneFunctionShareAUnit(t *testing.T) {
	r := testkit.New(t)
	d := r.Runtime()
	for i, name := range []string{"JS:~f /min.js:1:5", "JS:*f /min.js:1:5", "JS:*f /min.js:1:90", "JS:*f /min.js:1:5"} {
		d.Load(float64(2*i+1), testkit.Code+uint64(i)*64, 16, name)
	}
	r.Hit(2, testkit.PID, testkit.Code)
	r.Hit(6, testkit.PID, testkit.Code)
	var got struct{ Time, Unit, UnitOf []int }
	unpack(t, pageOf(t, profileOf(t, r, convert.Options{})), "activity", &got)
	if !slices.Equal(got.Unit, []int{0, 0, 1, 0}) || !slices.Equal(got.Time, []int{0, 1000, 3000, 4000}) ||
		len(got.UnitOf) != 2 || got.UnitOf[1] != 0 {
		t.Errorf("got %+v", got)
	}
}

func TestSameRecordingGivesSameBytes(t *testing.T) {
	r := oneFunction(t, "f")
	first := pageOf(t, profileOf(t, r, convert.Options{}))
	if pageOf(t, profileOf(t, r, convert.Options{})) != first {
		t.Error("two conversions differ")
	}
}

func TestWriteErrorIsReturned(t *testing.T) {
	reader, writer := io.Pipe()
	reader.CloseWithError(bytes.ErrTooLarge)
	if err := html.Write(writer, profileOf(t, oneFunction(t, "f"), convert.Options{})); !errors.Is(err,
		bytes.ErrTooLarge) {
		t.Errorf("got %v", err)
	}
}

func TestEachEventHasItsOwnWarnings(t *testing.T) {
	r := oneFunction(t, "f")
	r.Hit(3, testkit.PID, testkit.Code+0x800)
	r.Events = append(r.Events, testkit.NewEvent("task-clock", 2))
	r.Event = r.Events[1]
	r.Event.Config = 1
	for i := range 8 {
		r.Hit(float64(4+i), testkit.PID, testkit.Code)
	}
	var got struct {
		Headings []struct{ Warnings []struct{ Text string } }
	}
	unpack(t, pageOf(t, profileOf(t, r, convert.Options{})), "profile", &got)
	if first := got.Headings[0].Warnings; len(first) != 1 || !strings.HasSuffix(first[0].Text, "(50.0% of samples)") ||
		len(got.Headings[1].Warnings) > 0 {
		t.Errorf("got %+v", got)
	}
}

func TestOnlyReplacedCodeCountsAsCompiledAgain(t *testing.T) {
	plain, v8, c2 := []byte{0x55, 0xc3, 0xcc}, []byte{0x55, 0xcc, 0x90}, []byte{0xe8, 0, 0, 0, 1, 0x55}
	r := testkit.New(t)
	d := r.Runtime()
	for i, code := range [][]byte{v8, v8, c2, c2, plain, plain} {
		d.LoadCode(float64(2*i+1), testkit.Code, code, "JS:*f /app.js:1:1")
		r.Hit(float64(2*i+2), testkit.PID, testkit.Code)
	}
	var got struct{ Again []int }
	unpack(t, pageOf(t, profileOf(t, r, convert.Options{})), "activity", &got)
	if !slices.Equal(got.Again, []int{5}) {
		t.Errorf("compilations %v count, want only the last", got.Again)
	}
}

package pack_test

import (
	"archive/zip"
	"bytes"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/jitscope/jitscope/internal/convert"
	"github.com/jitscope/jitscope/internal/format/binread"
	"github.com/jitscope/jitscope/internal/output/pack"
)

// zipped makes an archive of entries. more may add to it.
func zipped(entries map[string][]byte, more func(*zip.Writer)) []byte {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		must(must(w.CreateHeader(&zip.FileHeader{Name: name})).Write(entries[name]))
	}
	if more != nil {
		more(w)
	}
	must(0, w.Close())
	return out.Bytes()
}

func TestRefusals(t *testing.T) {
	good := export(t, open(t, mixed(t, binread.Little).Save(), convert.Options{}), "jitpack")
	with := func(name string, content []byte) map[string][]byte {
		entries := entriesOf(good)
		entries[name] = content
		if content == nil {
			delete(entries, name)
		}
		return entries
	}
	manifest := func(old, replacement string) map[string][]byte {
		return with("manifest.json", bytes.Replace(entriesOf(good)["manifest.json"], []byte(old),
			[]byte(replacement), 1))
	}
	adding := func(h zip.FileHeader) []byte {
		return zipped(entriesOf(good), func(w *zip.Writer) { must(w.CreateRaw(&h)) })
	}
	lines := func(table string) []byte {
		entries := manifest(`"omitted"`, `"lines": "lines", "omitted"`)
		entries["lines"] = []byte(table)
		return zipped(entries, nil)
	}
	// replacing gives an entry a megabyte of spaces, and the stated size.
	replacing := func(name string, stated uint64) []byte {
		var deflated bytes.Buffer
		inner := zip.NewWriter(&deflated)
		must(must(inner.Create(name)).Write(bytes.Repeat([]byte{' '}, 1<<20)))
		must(0, inner.Close())
		f := must(zip.NewReader(bytes.NewReader(deflated.Bytes()), int64(deflated.Len()))).File[0]
		f.UncompressedSize64 = stated
		return zipped(with(name, nil), func(w *zip.Writer) { must(0, w.Copy(f)) })
	}
	link := zip.FileHeader{Name: "link"}
	link.SetMode(fs.ModeSymlink)
	for name, c := range map[string]struct {
		content []byte
		want    string
	}{
		"cut off":          {good[:len(good)/2], "damaged: it is cut off"},
		"another zip":      {zipped(with("manifest.json", nil), nil), "without a manifest.json"},
		"another manifest": {zipped(with("manifest.json", []byte(`{"name": "x"}`)), nil), "not that of a pack"},
		"bad JSON":         {zipped(manifest("{", "["), nil), "damaged: its manifest.json is not valid"},
		"newer": {
			zipped(with("manifest.json", []byte(`{"format": "jitpack", "version": 3, "modules": 7}`)), nil),
			"version 3, and this jitscope reads up to version 2",
		},
		"no version":        {zipped(manifest(`"version"`, `"v"`), nil), "no format version"},
		"lost entry":        {zipped(with("kallsyms", nil), nil), `lacks the entry "kallsyms"`},
		"bad recording":     {zipped(with("perf.data", []byte("nothing")), nil), `damaged: its entry "perf.data"`},
		"parent folder":     {adding(zip.FileHeader{Name: "a/../../b"}), "points outside"},
		"absolute":          {adding(zip.FileHeader{Name: "/b"}), "points outside"},
		"backslash":         {adding(zip.FileHeader{Name: `..\b`}), "points outside"},
		"link":              {adding(link), "points outside"},
		"manifest escapes":  {zipped(manifest(`"entry": "kallsyms"`, `"entry": "../kallsyms"`), nil), "points outside"},
		"twice":             {adding(zip.FileHeader{Name: "perf.data"}), "two entries"},
		"overlap":           {adding(zip.FileHeader{Name: "b", CompressedSize64: 1 << 20}), "overlaps"},
		"huge":              {replacing("kallsyms", 2<<30), "inflates past the limit of 1025 MiB"},
		"huge JSON":         {replacing("manifest.json", 100<<20), "inflates past the limit of 16 MiB"},
		"understated":       {replacing("kallsyms", 100), "inflates past its stated size"},
		"frame cycle":       {lines(`{"files": [""], "functions": [{}], "frames": [[0, 0, 0, 1, 1]]}`), "out of range"},
		"range of no frame": {lines(`{"ranges": [[1, 1, 0]]}`), "out of range"},
		"escape in a code": {
			zipped(manifest(`"omitted"`, `"warnings": [{"code": "\u001b[2J"}], "omitted"`), nil), "malformed code",
		},
	} {
		path := save(t, c.content)
		if _, err := convert.Run(t.Context(), path, convert.Options{}); err == nil ||
			!strings.Contains(err.Error(), c.want) || !strings.HasPrefix(err.Error(), path) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
	later := manifest(`"version"`, `"addedLater": [1], "version"`)
	later["folder/"], later["notes.txt"] = nil, []byte("unlisted")
	if got := open(t, save(t, zipped(later, nil)), convert.Options{}); got.Samples.Len() != 4 {
		t.Errorf("with further fields and entries: %d samples", got.Samples.Len())
	}
}

func TestNoFlippedBitChangesTheProfile(t *testing.T) {
	result := open(t, mixed(t, binread.Little).Save(), convert.Options{})
	good, want, refused := export(t, result, "jitpack"), describe(t, result), 0
	for at := 0; at < len(good); at += 7 {
		bad := bytes.Clone(good)
		bad[at] ^= 1 << (at % 8)
		got, err := convert.Run(t.Context(), "-", convert.Options{Stdin: bytes.NewReader(bad)})
		if err != nil {
			refused++
			continue
		}
		if describe(t, got) != want {
			t.Errorf("a bit of byte %d changed the profile", at)
		}
		_ = got.Close()
	}
	if refused < len(good)/7/2 {
		t.Errorf("only %d packs were refused", refused)
	}
}

// FuzzArchive damages the container.
func FuzzArchive(f *testing.F) {
	f.Add(export(f, open(f, mixed(f, binread.Little).Save(), convert.Options{}), "jitpack"))
	f.Fuzz(func(t *testing.T, content []byte) {
		if p, err := pack.Open(t.Context(), "pack", bytes.NewReader(content), int64(len(content))); err == nil {
			if recording, err := p.Recording(); (recording == nil) == (err == nil) {
				t.Errorf("got %v and %v", recording, err)
			}
			_ = p.Close()
		}
	})
}

// FuzzEntry damages one entry behind a right checksum. What still converts must also pack again.
func FuzzEntry(f *testing.F) {
	packs := map[bool]map[string][]byte{
		true: entriesOf(must(os.ReadFile(version1))), false: entriesOf(must(os.ReadFile(version2))),
	}
	for old, good := range packs {
		for i, name := range slices.Sorted(maps.Keys(good)) {
			f.Add(old, uint8(i), good[name])
		}
	}
	f.Fuzz(func(t *testing.T, old bool, entry uint8, content []byte) {
		entries, names := maps.Clone(packs[old]), slices.Sorted(maps.Keys(packs[old]))
		entries[names[int(entry)%len(names)]] = content
		result, err := convert.Run(t.Context(), "-", convert.Options{Stdin: bytes.NewReader(zipped(entries, nil))})
		if err != nil {
			return
		}
		defer result.Close()
		describe(t, result)
		var again bytes.Buffer
		if result.Write(t.Context(), &again, must(convert.FormatNamed("jitpack"))) != nil {
			return
		}
		if got := open(t, "-", convert.Options{Stdin: &again}); got.Samples.Len() != result.Samples.Len() {
			t.Errorf("%d samples became %d", result.Samples.Len(), got.Samples.Len())
		}
	})
}

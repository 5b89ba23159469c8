package image_test

import (
	"errors"
	"io/fs"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/jitscope/jitscope/internal/code/image"
	"github.com/jitscope/jitscope/internal/code/locate"
	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/testkit"
)

func TestEqualSitesShareANumber(t *testing.T) {
	r, random := image.NewRegistry(nil, nil), rand.New(rand.NewPCG(1, 2))
	// The two differ in nothing that is hashed.
	binaries := []*image.Binary{r.Binary("/a", nil, "1"), r.Binary("/a", nil, "2")}
	numbers := map[image.Site]int32{}
	for range 20_000 {
		s := image.Site{Kind: model.Native, Binary: binaries[random.IntN(2)], FileOffset: random.Uint64N(3000)}
		if _, seen := numbers[s]; !seen {
			numbers[s] = int32(len(r.Sites))
		}
		if got := r.Intern(s); got != numbers[s] || r.Sites[got] != s {
			t.Fatalf("%+v has the number %d, want %d", s, got, numbers[s])
		}
	}
}

func TestOnlyTheRecordedBuildOpens(t *testing.T) {
	file := testkit.ELF{TextOffset: 0x1000, BuildID: []byte("01234567")}
	path, host := testkit.New(t).WriteFile("lib.so", file.Bytes()), &locate.Host{}
	defer host.Close()
	r := image.NewRegistry(host, nil)
	for _, c := range []struct {
		path, id string
		want     error
	}{
		{path, "01234567", nil}, {path, "", nil}, {path + " (deleted)", "01234567", nil},
		{path, "another", image.ErrOtherBuild}, {path + " (deleted)", "", image.ErrOtherBuild},
		{path + "x", "", fs.ErrNotExist},
	} {
		if _, err := r.Binary(c.path, []byte(c.id), "").Open(); !errors.Is(err, c.want) {
			t.Errorf("%s with the id %q: got %v, want %v", c.path, c.id, err, c.want)
		}
	}
}

func TestAnOffsetNeverGivesTheKernelsPlaceAway(t *testing.T) {
	const text = 0xffff_ffff_9a20_0000
	for region, want := range map[*image.Region]uint64{{Base: text}: 0x10, {}: 0, {Base: text + 0x20}: 0, nil: 0} {
		if got, known := region.Offset(text + 0x10); got != want || known != (want != 0) {
			t.Errorf("in %+v: got %#x, %v", region, got, known)
		}
	}
}

func TestAViewHasSampledProgramsAndTheirKeptAncestors(t *testing.T) {
	r := image.NewRegistry(nil, nil)
	for pid, parent := range []int{-1, 0, 1, 1, 3} {
		p := &image.Program{PID: int32(pid)}
		if parent >= 0 {
			p.Parent = r.Programs[parent]
		}
		r.AddProgram(p)
	}
	v := image.NewView(r, nil, r.Programs[4:], func(p *image.Program) bool { return p.PID > 0 })
	var rows []int32
	for _, p := range r.Programs {
		rows = append(rows, v.Row(p))
	}
	if !slices.Equal(rows, []int32{model.None, 0, model.None, 1, 2}) || v.Sampled(r.Programs[3]) {
		t.Errorf("rows: %v", rows)
	}
}

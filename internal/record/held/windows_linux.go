package held

import (
	"bytes"
	"errors"
	"io"
	"maps"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/jitscope/jitscope/internal/code/addrmap"
	"github.com/jitscope/jitscope/internal/code/locate"
	"github.com/jitscope/jitscope/internal/runtimes"
)

const (
	// A binary stays open for so many windows after its last use.
	idleWindows = 2
	// maxAncestors bounds the ended processes whose files are kept for a descendant.
	maxAncestors = 64
)

var errTrimmed = errors.New("it was given up when its disk ran short")

// Windows is Files for a recording that never ends, and so has to let go of them.
type Windows struct{ *Files }

// Cut ends a window, and returns its number. They count from 1.
func (h Windows) Cut() int {
	for _, p := range h.living {
		p.dropCoveredTexts()
		for _, t := range p.texts {
			t.file.used = h.cuts + 1
		}
	}
	h.cuts++
	return h.cuts
}

func (p *process) dropCoveredTexts() {
	var shown addrmap.Map[int]
	for i, t := range p.texts {
		shown.Set(t.Addr, t.End(), i)
	}
	var rows []int
	for part := range shown.All {
		rows = append(rows, part.Value)
	}
	slices.Sort(rows)
	var kept []text
	for _, row := range slices.Compact(rows) {
		kept = append(kept, p.texts[row])
	}
	p.texts = kept
}

// Lend returns a locator of the files as they are now, for any goroutine. It serves
// the window that was cut last, until that is given to Forget. Closing it does nothing.
func (h Windows) Lend() locate.Locator {
	h.Finish()
	lent := &Files{processes: map[int32][]*process{}, binaries: map[binaryKey]*file{}}
	for key, f := range h.binaries {
		lent.binaries[key] = h.lend(f)
	}
	for _, p := range h.all() {
		twin := &process{started: p.started, tmp: p.tmp, mapErr: p.mapErr, dumps: map[string]*file{}}
		for name, dump := range p.dumps {
			twin.dumps[name] = h.lend(dump)
		}
		if p.perfMap != nil {
			twin.perfMap = h.lend(p.perfMap)
		}
		if p.mapIsOurs {
			twin.perfMap.freeze() // The next request writes it anew.
		}
		lent.processes[p.pid] = append(lent.processes[p.pid], twin)
	}
	return lent
}

func (h Windows) lend(f *file) *file {
	f.lent = h.cuts
	twin := *f
	if f.trimmed && f.size() > f.limit {
		twin.refusal = errTrimmed // Its start alone would name code that has since been replaced.
	}
	return &twin
}

func (f *file) freeze() {
	content := make([]byte, f.size())
	n, _ := f.ReadAt(content, 0) // What is unreadable names nothing.
	f.stashed = io.NewSectionReader(bytes.NewReader(content), 0, int64(n))
}

// Forget closes, and tidies up, what only the windows up to this one needed.
func (h Windows) Forget(window int) {
	h.forgotten = window
	needed := map[*process]bool{}
	for _, p := range h.all() {
		if h.living[p.pid] != p && p.endedAfter < window {
			continue
		}
		for depth := 0; p != nil && !needed[p]; depth, p = depth+1, p.parent {
			needed[p] = true
			if depth == maxAncestors {
				p.parent = nil
			}
		}
	}
	isOver := func(p *process) bool { return !needed[p] }
	listed := listings{}
	for pid, list := range h.processes {
		for _, p := range list {
			if isOver(p) {
				h.forget(p, listed)
			}
		}
		h.processes[pid] = slices.DeleteFunc(list, isOver)
		if len(h.processes[pid]) == 0 {
			delete(h.processes, pid)
		}
	}
	h.ended = slices.DeleteFunc(h.ended, isOver)
	for _, p := range h.living {
		for _, name := range h.litterOf(p, listed) {
			punch(name, 0)
		}
	}
	h.forgetBinaries(window)
	h.forgetDirs()
}

func (h Windows) forget(p *process, listed listings) {
	h.tidy(p, runtimes.Dump|runtimes.Map|runtimes.Litter, listed)
	for r := range p.blamed {
		h.ran[r] = true
	}
	h.drop(p.perfMap)
	for _, dump := range p.dumps {
		h.drop(dump)
	}
}

func (h Windows) forgetBinaries(window int) {
	maps.DeleteFunc(h.binaries, func(_ binaryKey, f *file) bool {
		if f.used+idleWindows >= window {
			return false
		}
		h.drop(f)
		return true
	})
}

func (h Windows) forgetDirs() {
	used := map[*dir]bool{h.ownTmp: true}
	for _, p := range h.all() {
		used[p.tmp] = true
		for _, d := range p.workDirs {
			used[d] = true
		}
		if p.perfMap != nil {
			used[p.perfMap.dir] = true
		}
	}
	maps.DeleteFunc(h.dirs, func(_ identity, d *dir) bool {
		if !used[d] {
			delete(h.opened, d.open)
			_ = d.open.Close() // It was only a path.
		}
		return !used[d]
	})
}

// drop closes a file, which may be nil, and frees its room in the stash.
func (h *descriptorSet) drop(f *file) {
	if f == nil {
		return
	}
	if f.open != nil {
		delete(h.opened, f.open)
		_ = f.open.Close() // It was only read.
	}
	if f.stashed != nil {
		_, at, size := f.stashed.Outer()
		// Where the file system has no holes, nothing can be done.
		_ = unix.Fallocate(int(h.stash.file.Fd()), unix.FALLOC_FL_PUNCH_HOLE|unix.FALLOC_FL_KEEP_SIZE, at, size)
	}
	f.open, f.stashed = nil, nil
}

// Untrim takes back the limits of Trim from the files that have not reached them.
func (h Windows) Untrim() {
	for _, p := range h.living {
		for _, f := range p.caused(runtimes.Dump | runtimes.Map) {
			if f.trimmed && f.size() <= f.limit {
				f.limit, f.trimmed = 0, false
			}
		}
	}
}

// Large returns the paths of the dumps and maps of running processes that are past a size.
func (h Windows) Large(size int64) (paths []string) {
	for _, p := range h.living {
		for _, f := range append(slices.Collect(maps.Values(p.dumps)), p.perfMap) {
			if f != nil && f.limit == 0 && f.size() > size {
				paths = append(paths, f.path)
			}
		}
	}
	return paths
}

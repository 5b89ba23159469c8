package held

import (
	"cmp"
	"io"
	"math"
	"os"
	"path"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jitscope/jitscope/internal/code/locate"
	"github.com/jitscope/jitscope/internal/format/objfile"
	"github.com/jitscope/jitscope/internal/format/perfdata"
	"github.com/jitscope/jitscope/internal/record/procfs"
	"github.com/jitscope/jitscope/jitdump"
)

// mapped takes in a mapping. It returns that of a file which the mapping turns out to be a copy of, or nil.
func (h *Files) mapped(p *process, m *perfdata.Mmap) (original *perfdata.Mmap) {
	switch locate.BackingOf(m) {
	case locate.ByDump:
		h.holdDump(p, m)
	case locate.ByMemory:
		original = p.originalOf(m)
		p.generatesCode = p.generatesCode || original == nil
	case locate.ByFile:
		if f := h.holdBinary(m); f != nil {
			p.texts = append(p.texts, text{*m, f})
		}
		if r := h.known.OfBinary(path.Base(locate.Undeleted(m.Path))); r != nil && r != p.runtime {
			p.runtime = r
			h.blame(p, r)
		}
	}
	return original
}

func (h *Files) holdBinary(m *perfdata.Mmap) *file {
	key := binaryKey{m.Path, string(m.BuildID), m.Inode}
	if f, seen := h.binaries[key]; seen {
		f.used = h.cuts + 1
		return f
	}
	f := h.openMapped(m)
	if f == nil {
		f = h.rebuild(m)
	}
	if f == nil {
		return nil
	}
	f.used, f.parsed = h.cuts+1, new(atomic.Pointer[objfile.File])
	h.binaries[key] = f
	if h.isShort() {
		h.letGo(f)
	}
	return f
}

func (h *Files) holdDump(p *process, m *perfdata.Mmap) {
	if p.dumps[m.Path] != nil {
		return
	}
	folder, base := path.Split(locate.Undeleted(m.Path))
	in := h.holdDir(p.path("root" + folder))
	if in == nil && folder == "/tmp/" {
		in = p.tmp
	}
	var more []string
	in = cmp.Or(in, h.holdDir(folder))
	if in != nil {
		more = []string{in.join(base)}
	}
	f := h.openMapped(m, more...)
	if f == nil {
		return
	}
	if p.dumps == nil {
		p.dumps = map[string]*file{}
	}
	f.dir, p.dumps[m.Path] = in, f
	p.addWorkDir(in)
	if dump, err := jitdump.NewReader(io.NewSectionReader(f, 0, math.MaxInt64)); err == nil {
		f.writer = h.known.OfDump(dump.Header().Pad)
		f.obeyed = f.writer.IsLibrary() && f.writer.SetUp.Obeyed(dump.Header())
	}
	// A runtime under another name shows by its dump and its log.
	if f.writer.IsLibrary() || f.writer != nil && p.runtime == nil && in != nil &&
		len(h.litterIn(p, in, listings{})) > 0 {
		h.blame(p, f.writer)
	}
}

// Adopt takes in a process that was running before the recording. It returns
// the mappings that the kernel would have recorded, with their build ids.
func (h *Files) Adopt(pid int32, started time.Time, mappings []perfdata.Mmap) (recorded []perfdata.Mmap) {
	p := h.living[pid]
	if p == nil {
		p = h.newProcess(pid, started, nil)
		// Its name may be a thread's by now, so that of its binary stands in.
		binary, _ := os.Readlink(p.path("exe")) // Without one, the command line is left out.
		p.exec = &exec{name: strings.TrimRight(path.Base(locate.Undeleted(binary)), "0123456789.")}
	}
	tids, _ := procfs.Threads(pid) // There are none if it has ended.
	clear(p.threads)
	for _, tid := range tids {
		if procfs.RunsOn(tid) {
			p.threads[tid] = true
		}
	}
	h.inspect(p)
	for i, m := range mappings {
		if m.Prot&perfdata.ProtExec == 0 && locate.BackingOf(&m) != locate.ByDump {
			continue
		}
		if i > 0 && locate.BackingOf(&m) == locate.ByMemory {
			h.suspectCopy(p, mappings[i-1], &m)
		}
		if original := h.mapped(p, &m); original != nil {
			m = *original
		}
		if f := h.binaries[binaryKey{path: m.Path, inode: m.Inode}]; f != nil {
			m.BuildID = buildID(f, f.size())
			if len(m.BuildID) > 0 {
				h.binaries[binaryKey{path: m.Path, buildID: string(m.BuildID)}] = f
			}
		}
		recorded = append(recorded, m)
	}
	h.lookForMap(p, true)
	h.inheritMap(p)
	return append(recorded, h.inheritDumps(p, mappings)...)
}

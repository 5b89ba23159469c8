package held

import (
	"bytes"
	"os"
	"slices"

	"github.com/jitscope/jitscope/internal/code/locate"
	"github.com/jitscope/jitscope/internal/format/objfile"
	"github.com/jitscope/jitscope/internal/format/perfdata"
	"github.com/jitscope/jitscope/internal/record/procfs"
)

// A text is a file's code in a process.
type text struct {
	perfdata.Mmap
	file *file
}

// originalOf returns the file's mapping that some anonymous code stands in for, or nil. Programs copy
// their code to get huge pages. A library that was unloaded leaves no record, so only equal bytes prove it.
func (p *process) originalOf(m *perfdata.Mmap) *perfdata.Mmap {
	for _, t := range slices.Backward(p.texts) {
		start, end := max(m.Addr, t.Addr), min(m.End(), t.End())
		if start >= end {
			continue
		}
		original := t.Mmap
		original.PID, original.TID = m.PID, m.TID
		original.Addr, original.Size, original.Offset = start, end-start, t.Offset+start-t.Addr
		if p.holds(&original, t.file) {
			return &original
		}
	}
	return nil
}

// holds reports whether the process's memory has a file's bytes, in some pages all over a mapping.
func (p *process) holds(m *perfdata.Mmap, f *file) bool {
	const page, pages = 4096, 16
	memory, err := os.Open(p.path("mem"))
	if err != nil {
		return false
	}
	defer memory.Close()
	var theirs, own [page]byte
	hasCode := false
	for at := uint64(0); at < m.Size; at += max(m.Size/pages, page) {
		n, _ := f.ReadAt(own[:min(page, m.Size-at)], int64(m.Offset+at)) // The file may end within its last page.
		if _, err := memory.ReadAt(theirs[:n], int64(m.Addr+at)); err != nil || !bytes.Equal(theirs[:n], own[:n]) {
			return false
		}
		hasCode = hasCode || len(bytes.Trim(own[:n], "\x00")) > 0
	}
	return hasCode
}

// suspectCopy serves a process that made its copy before the recording. The file's preceding part tells its place.
func (h *Files) suspectCopy(p *process, before perfdata.Mmap, m *perfdata.Mmap) {
	if before.End() != m.Addr || locate.BackingOf(&before) != locate.ByFile {
		return
	}
	if f := h.holdBinary(&before); f != nil {
		before.Offset += before.Size
		before.Addr, before.Size, before.Prot = m.Addr, m.Size, m.Prot
		p.texts = append(p.texts, text{before, f})
	}
}

// rebuild makes a file of what a process has loaded, where no name or descriptor leads to it any more.
func (h *descriptorSet) rebuild(m *perfdata.Mmap) *file {
	mappings, _ := procfs.Mappings(m.PID, m.TID) // There are none if it has ended.
	at := slices.IndexFunc(mappings, func(other perfdata.Mmap) bool { return m.Addr-other.Addr < other.Size })
	if at < 0 || locate.Undeleted(mappings[at].Path) != locate.Undeleted(m.Path) {
		return nil
	}
	for at > 0 && mappings[at].Offset != 0 && mappings[at-1].Inode == mappings[at].Inode {
		at--
	}
	memory, err := os.Open(procfs.Path(m.TID, "mem"))
	if err != nil {
		return nil
	}
	defer memory.Close()
	content, err := objfile.Rebuild(memory, mappings[at].Addr)
	if err != nil ||
		len(m.BuildID) > 0 && !bytes.Equal(buildID(bytes.NewReader(content), int64(len(content))), m.BuildID) {
		return nil
	}
	f := &file{path: m.Path}
	f.stashed, err = h.stash.add(bytes.NewReader(content))
	if err != nil {
		return nil
	}
	return f
}

package held

import (
	"io"
	"math"
	"os"
	"regexp"
	"slices"
	"time"

	"github.com/jitscope/jitscope/internal/code/locate"
	"github.com/jitscope/jitscope/internal/format/perfdata"
	"github.com/jitscope/jitscope/internal/record/procfs"
	"github.com/jitscope/jitscope/jitdump"
)

// A worker that was forked before the recording runs code that is listed in files with another pid in their names.

var mapName = regexp.MustCompile(`^perf-\d+\.map$`)

// inheritMap holds the map that a worker without one of its own has had open since its fork, and so writes to.
// The descriptor proves whose it is, and leads to it even if the process that made it has ended, as for a daemon.
func (h *Files) inheritMap(p *process) {
	if p.perfMap != nil || !p.generatesCode || !procfs.IsFork(p.pid) {
		return
	}
	for _, link := range descriptorsWhere(p.thread(), mapName.MatchString) {
		f, info, err := locate.OpenRegular(link, true)
		if err != nil {
			continue
		}
		recorded, _ := os.Readlink(link) // The name is only for messages.
		p.perfMap, h.opened[f] = &file{open: f, info: info, path: locate.Undeleted(recorded)}, true
		return
	}
}

// inheritDumps holds the dumps of a worker's ancestors that it does not map itself, each up to the fork.
// It returns the mappings that announce them.
func (h *Files) inheritDumps(p *process, own []perfdata.Mmap) (markers []perfdata.Mmap) {
	const mostAncestors, tick = 8, 10 * time.Millisecond
	child := p.pid
	born, _ := procfs.StartedAfterBoot(child) // A process that has ended has no ancestors either.
	for range mostAncestors {
		parent := procfs.ForkedFrom(child)
		if parent == 0 || !p.generatesCode {
			break
		}
		// Starts are known to a tick, and are rounded down.
		started, _ := procfs.StartedAfterBoot(child)
		forked := uint64(p.started.Add(started - born + tick).Sub(h.boot))
		mappings, _ := procfs.Mappings(parent, parent)
		for _, m := range mappings {
			isSame := func(other perfdata.Mmap) bool { return other.Path == m.Path }
			if locate.BackingOf(&m) != locate.ByDump || slices.ContainsFunc(own, isSame) ||
				slices.ContainsFunc(markers, isSame) {
				continue
			}
			h.holdDump(p, &m)
			if f := p.dumps[m.Path]; f != nil {
				f.limit = lengthAt(f, forked)
				m.PID, m.TID, m.Addr = p.pid, p.pid, 0 // The worker may have something else at that address.
				markers = append(markers, m)
			}
		}
		child = parent
	}
	return markers
}

// lengthAt returns how much of a dump was written by a time. What its writer compiled later is in no child.
func lengthAt(dump *file, when uint64) int64 {
	r, err := jitdump.NewReader(io.NewSectionReader(dump, 0, math.MaxInt64))
	for err == nil {
		var record *jitdump.Record
		record, err = r.Next()
		if err == nil && record.Time > when {
			return record.Offset
		}
	}
	return dump.size()
}

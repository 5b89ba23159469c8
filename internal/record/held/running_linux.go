package held

import (
	"fmt"
	"maps"
	"slices"

	"github.com/jitscope/jitscope/internal/runtimes"
)

// Running describes a process that has not ended.
type Running struct {
	PID     int32
	Runtime *runtimes.Runtime // nil if it is none that is known
	// Announces is set if it has a dump or a map.
	Announces bool
	// Switched is set if the set-up makes it write files.
	Switched bool
	// WritesAtExit is set if the set-up makes it write a map that it could also be asked for.
	WritesAtExit bool
}

// Running lists the processes that have not ended.
func (h *Files) Running() (list []Running) {
	for _, pid := range slices.Sorted(maps.Keys(h.living)) {
		p := h.living[pid]
		list = append(list, Running{
			PID: p.pid, Runtime: p.runtime, Announces: p.perfMap != nil || len(p.dumps) > 0,
			Switched:     len(p.caused(runtimes.Dump|runtimes.Map)) > 0,
			WritesAtExit: p.blamed[p.runtime]&runtimes.Map != 0,
		})
	}
	return list
}

// Ran reports whether a runtime that the set-up concerns was seen.
func (h *Files) Ran(r *runtimes.Runtime) bool {
	return h.ran[r] || slices.ContainsFunc(h.all(), func(p *process) bool {
		_, seen := p.blamed[r]
		return seen
	})
}

// RequestMap calls ask, which has a running process write its map, and holds the map.
func (h *Files) RequestMap(pid int32, ask func(pid int32) error) error {
	p := h.living[pid]
	h.lookForMap(p, true)
	isNew := p.perfMap == nil
	if err := ask(pid); err != nil {
		return err
	}
	h.lookForMap(p, true)
	if p.perfMap == nil {
		return fmt.Errorf("its map cannot be used: %w", p.mapErr)
	}
	p.mapIsOurs = p.mapIsOurs || isNew
	p.tend()
	return nil
}

// Own notes that a running process writes its runtime's files only because the recorder has asked it to.
func (h *Files) Own(pid int32) {
	p := h.living[pid]
	p.blamed[p.runtime] = runtimes.Dump | runtimes.Map | runtimes.Litter
	p.addWorkDir(p.tmp)
}

// Finish takes a last look for maps, since some runtimes write theirs as they exit.
func (h *Files) Finish() {
	for _, p := range h.all() {
		if p.runtime != nil || p.generatesCode || h.living[p.pid] == p {
			h.lookForMap(p, h.living[p.pid] == p)
			p.tend()
		}
	}
}

// Barred returns the names of the programs whose privileges made the kernel stop sampling them.
func (h *Files) Barred() []string { return h.barred }

// Saw reports whether any record was about a process.
func (h *Files) Saw(pid int32) bool { return len(h.processes[pid]) > 0 }

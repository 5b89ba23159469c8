package pack

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"sort"

	"github.com/jitscope/jitscope/internal/code/image"
	"github.com/jitscope/jitscope/internal/code/jitcode"
	"github.com/jitscope/jitscope/internal/code/locate"
	"github.com/jitscope/jitscope/internal/format/perfdata"
	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/jitdump"
)

// A scope decides what belongs in a pack of some processes. Of the others it
// admits only what those inherited by fork, and ran.
type scope struct {
	processes []model.Process
	programs  []*image.Program
	narrowed  bool
	rows      map[int32][]int32 // by pid, in order of time
	// forked holds, for a process that is left out, when it last forked a sampled one that is not.
	forked map[int32]uint64
	// borrowed holds the sampled code in the dumps and maps of such processes.
	borrowed map[*image.Log]map[*jitcode.Code]bool
	// paths holds the files that the kept records map.
	paths map[string]bool
}

func newScope(p *model.Profile, images *image.Registry) *scope {
	s := &scope{
		processes: p.Processes, programs: images.Programs, rows: map[int32][]int32{}, forked: map[int32]uint64{},
		borrowed: map[*image.Log]map[*jitcode.Code]bool{}, paths: map[string]bool{},
	}
	for row, program := range s.programs {
		s.rows[p.Processes[row].PID] = append(s.rows[p.Processes[row].PID], int32(row))
		s.narrowed = s.narrowed || !program.Selected
	}
	if !s.narrowed {
		return s
	}
	// A parent comes before its children.
	needed := make([]bool, len(s.programs))
	for row, program := range slices.Backward(s.programs) {
		if child := p.Processes[row]; program.Forked && (program.Sampled || needed[row]) {
			needed[child.Parent] = true
			if !s.programs[child.Parent].Selected {
				s.forked[child.Parent] = max(s.forked[child.Parent], child.Start)
			}
		}
	}
	for _, site := range images.Sites {
		if site.Code != nil && !site.Log.Program.Selected {
			if s.borrowed[site.Log] == nil {
				s.borrowed[site.Log] = map[*jitcode.Code]bool{}
			}
			s.borrowed[site.Log][site.Code] = true
		}
	}
	return s
}

// logsOf returns a program's dumps and maps, with those that it inherited.
func (s *scope) logsOf(program *image.Program) (logs []*image.Log) {
	// An ancestor's map is opened when first needed, which can be after the fork.
	for heir := program; ; heir = s.programs[s.processes[heir.Process].Parent] {
		for _, l := range heir.Logs {
			_, isAncestor := s.forked[l.Program.Process]
			inherited := heir == program || l.Request.Kind == locate.PerfMap
			if inherited && (l.Program.Selected || s.borrowed[l] != nil || isAncestor && l.Err != nil) && !slices.Contains(logs, l) {
				logs = append(logs, l)
			}
		}
		if !heir.Forked || !program.Sampled {
			return logs
		}
	}
}

// share returns as much of a dump or map as the pack may hold.
func (s *scope) share(l *image.Log) *locate.File {
	used, source := s.borrowed[l], l.Source
	if used == nil {
		return source.File
	}
	var part bytes.Buffer
	if !source.IsMap {
		if copyBorrowed(&part, source, used) != nil {
			part.Reset() // it has changed, and will be reported as damaged
		}
		return locate.InMemory(source.File.Path, part.Bytes())
	}
	for i := range source.Codes {
		if c := &source.Codes[i]; used[c] {
			fmt.Fprintf(&part, "%x %x %s\n", c.Addr, c.Size, c.Name())
		}
	}
	return locate.InMemory(source.File.Path, part.Bytes())
}

// copyBorrowed copies a dump up to the last load of used code, and then only its moves and its end.
func copyBorrowed(dst io.Writer, source *jitcode.Source, used map[*jitcode.Code]bool) error {
	r, err := jitdump.NewReader(source.File.Reader())
	if err != nil {
		return err
	}
	const prefixSize = 16
	var cut int64
	for c := range used {
		cut = max(cut, c.LastRecord())
	}
	for started := false; ; {
		record, err := r.Next()
		if damage := new(*jitdump.DamageError); err != nil && (!errors.As(err, damage) || errors.Is(err, io.ErrUnexpectedEOF)) {
			return nil
		}
		if err != nil || record.Offset < cut {
			continue
		}
		part := span{uint64(record.Offset), uint64(record.Offset) + prefixSize + uint64(len(record.Body))}
		if !started {
			part[0], started = 0, true
		} else if record.Type != jitdump.TypeMove && record.Type != jitdump.TypeClose {
			continue
		}
		if err := copySpan(dst, source.File, part, nil); err != nil {
			return err
		}
	}
}

// rowAt returns the process that had a pid at a time, or model.None.
func (s *scope) rowAt(pid int32, time uint64) int32 {
	rows := s.rows[pid]
	if len(rows) == 0 {
		return model.None
	}
	return rows[max(sort.Search(len(rows), func(i int) bool { return s.processes[rows[i]].Start > time })-1, 0)]
}

func (s *scope) selected(pid int32, time uint64) bool {
	row := s.rowAt(pid, time)
	return row != model.None && s.programs[row].Selected
}

// bequeaths reports whether a process that is left out has yet to fork one that is not.
func (s *scope) bequeaths(pid int32, time uint64) bool {
	until, ok := s.forked[s.rowAt(pid, time)]
	return ok && time <= until
}

// admits reports whether a record that is no sample belongs in a narrowed pack.
func (s *scope) admits(r *perfdata.Record) bool {
	const idIndex, cpuMap, finishedInit = 69, 74, 82
	switch r.Type {
	case perfdata.RecordMmap, perfdata.RecordMmap2:
		m, err := r.Mmap()
		ok := err == nil && (m.PID == -1 || r.Mode() == perfdata.ModeKernel || s.selected(m.PID, r.Time) ||
			s.bequeaths(m.PID, r.Time) && s.inherits(m, r.Time))
		s.paths[m.Path] = s.paths[m.Path] || ok
		return ok
	case perfdata.RecordComm, perfdata.RecordFork, perfdata.RecordExit:
		body := r.Body()
		pid := int32(body.U32())
		return s.selected(pid, r.Time) || s.bequeaths(pid, r.Time)
	case perfdata.RecordKsymbol, perfdata.RecordLost, perfdata.RecordLostSamples, perfdata.RecordFinishedRound,
		perfdata.RecordEventUpdate, perfdata.RecordTimeConv, idIndex, cpuMap, finishedInit:
		return true
	case perfdata.RecordBuildID:
		return s.admitsBuildID(r.Data)
	}
	pid, _, known := r.Origin()
	return known && s.selected(pid, r.Time)
}

// inherits leaves out the marker of an ancestor's dump that the pack does not have.
func (s *scope) inherits(m perfdata.Mmap, time uint64) bool {
	return !slices.ContainsFunc(s.programs[s.rowAt(m.PID, time)].Logs, func(l *image.Log) bool {
		return l.Request.Path == m.Path && l.Err == nil && s.borrowed[l] == nil
	})
}

func (s *scope) admitsBuildID(entry []byte) bool {
	const pathOffset = 36
	path, _, _ := bytes.Cut(entry[min(pathOffset, len(entry)):], []byte{0})
	return s.paths[string(path)] || string(path) == perfdata.KernelPath
}

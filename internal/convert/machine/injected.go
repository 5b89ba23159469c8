package machine

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/jitscope/jitscope/internal/code/image"
	"github.com/jitscope/jitscope/internal/code/jitcode"
	"github.com/jitscope/jitscope/internal/code/locate"
	"github.com/jitscope/jitscope/internal/format/perfdata"
	"github.com/jitscope/jitscope/internal/runtimes"
)

// An injection is what stands for a dump that perf inject --jit has replaced with a file for each function.
type injection struct {
	// files is nil if the dump itself is still there, which says more than they do.
	files *jitcode.Injected
}

// dumpOfInjected returns the dump that a file such as jitted-42-7.so was made from, or "" for any other.
func dumpOfInjected(file string) string {
	dir, base := path.Split(file)
	rest, starts := strings.CutPrefix(base, "jitted-")
	rest, ends := strings.CutSuffix(rest, ".so")
	if !starts || !ends {
		return ""
	}
	pid, index, _ := strings.Cut(rest, "-")
	if pid == "" || index == "" || strings.Trim(pid+index, "0123456789") != "" {
		return ""
	}
	return dir + "jit-" + pid + ".dump"
}

// mapInjected takes the mapping of such a file as the load of its function.
func (p *Process) mapInjected(m *perfdata.Mmap, record *perfdata.Record) {
	if p.injected == nil {
		p.injected = p.startInjection(m, record)
	}
	if p.injected.files == nil {
		return
	}
	object, err := p.machine.binary(m).Open()
	if err != nil || !p.injected.files.Add(object, m.Addr, record.Time, uint32(p.PID)) {
		p.mapCode(m, true, record.Time) // Its samples get the warning about a missing binary.
	}
}

func (p *Process) startInjection(m *perfdata.Mmap, record *perfdata.Record) *injection {
	images := p.machine.images
	request := locate.Request{Kind: locate.Dump, Path: dumpOfInjected(m.Path), PID: p.PID}
	// perf gives a mapping the time of its load, which tells this run's dump from another's.
	isMapped := func(c jitcode.Code) bool { return c.Addr == m.Addr && c.Time == record.Time }
	_, err := images.Files.Find(request, func(f *locate.File) error {
		dump, err := jitcode.ReadDump(f, images.Runtimes.Dialect)
		if err != nil {
			return err
		}
		dump.SetTimes(func(t uint64) uint64 { return t })
		if !slices.ContainsFunc(dump.Codes, isMapped) {
			return fs.ErrNotExist
		}
		return nil
	})
	if err == nil {
		p.AttachDump(request.Path, record.Event, record.Time)
		return &injection{}
	}
	files := jitcode.NewInjected(request.Path, dialectOf(p.Runtime))
	p.addFeed(&image.Feed{Request: request, Program: p.Program, Time: record.Time, Catalog: &files.Catalog})
	return &injection{files: files}
}

func dialectOf(r *runtimes.Runtime) jitcode.Dialect {
	if r == nil {
		return jitcode.Dialect{}
	}
	return r.Dumps.Dialect
}

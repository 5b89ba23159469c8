package held

import (
	"os"
	"path"
	"slices"
	"strings"
	"syscall"

	"github.com/jitscope/jitscope/internal/code/locate"
	"github.com/jitscope/jitscope/internal/record/procfs"
	"github.com/jitscope/jitscope/internal/runtimes"
)

// Remove deletes the files of these kinds that the set-up caused. They stay readable until Close.
func (h *Files) Remove(kinds runtimes.Files) {
	listed := listings{}
	for _, p := range h.all() {
		h.tidy(p, kinds, listed)
	}
}

func (h *Files) tidy(p *process, kinds runtimes.Files, listed listings) {
	for _, f := range p.caused(kinds) {
		p.remove(f)
		h.removeFolders(f)
	}
	if kinds&runtimes.Litter != 0 {
		for _, name := range h.litterOf(p, listed) {
			_ = syscall.Unlink(name) // One that another user owns has to stay.
		}
	}
}

// caused returns the process's dumps and map, of these kinds, that exist only because of the recorder.
func (p *process) caused(kinds runtimes.Files) (files []*file) {
	mapIsOurs := p.mapIsOurs
	for r, blamed := range p.blamed {
		mapIsOurs = mapIsOurs || blamed&runtimes.Map != 0 && p.perfMap != nil && p.perfMap.mayBeOf(r)
		if blamed&kinds&runtimes.Dump == 0 {
			continue
		}
		for _, dump := range p.dumps {
			isOfRuntime := r.IsLibrary() && dump.obeyed || !r.IsLibrary() && !dump.writer.IsLibrary()
			if isOfRuntime && locate.IsDumpOf(path.Base(dump.path), p.inner) {
				files = append(files, dump)
			}
		}
	}
	if mapIsOurs && kinds&runtimes.Map != 0 {
		files = append(files, p.perfMap)
	}
	return files
}

func (f *file) mayBeOf(r *runtimes.Runtime) bool {
	if f.start == "" {
		var start [64]byte
		n, _ := f.ReadAt(start[:], 0) // A short file is still read.
		f.start = string(start[:n])
	}
	fields := strings.SplitN(f.start, " ", 3)
	return f.start == "" || len(fields) == 3 && r.MayHaveWritten(fields[2])
}

// remove deletes a held file's name, unless that is older than the process or now names another file.
func (p *process) remove(f *file) {
	if f.dir == nil {
		return
	}
	name := f.dir.join(path.Base(f.path))
	if now, err := os.Lstat(name); err == nil && os.SameFile(now, f.info) && madeSince(name, p.started) {
		_ = os.Remove(name) // one that another user owns has to stay
	}
}

// removeFolders removes the empty folders that were made for a dump.
func (h *Files) removeFolders(dump *file) {
	folder, up := path.Dir(dump.path), ".."
	for dump.dir != nil && h.known.IsDumpFolder(path.Base(folder)) {
		name := dump.dir.join(up + "/" + path.Base(folder))
		if !madeSince(name, h.began) || syscall.Rmdir(name) != nil {
			return
		}
		folder, up = path.Dir(folder), up+"/.."
	}
}

// listings has each folder read once, however many processes worked in it.
type listings map[*dir][]string

func (h *Files) litterIn(p *process, d *dir, listed listings) (litter []string) {
	if listed[d] == nil {
		names, _ := procfs.Names(d.join(".")) // Nothing is removed from a folder that cannot be listed.
		isOther := func(name string) bool { return h.known.LitterOwner(name) == 0 }
		listed[d] = append([]string{}, slices.DeleteFunc(names, isOther)...)
	}
	for _, name := range listed[d] {
		if h.known.LitterOwner(name) == p.inner && madeSince(d.join(name), p.started) {
			litter = append(litter, d.join(name))
		}
	}
	return litter
}

// litterOf returns the useless logs that a process has written only because of the set-up.
func (h *Files) litterOf(p *process, listed listings) (litter []string) {
	var blamed runtimes.Files
	for _, files := range p.blamed {
		blamed |= files
	}
	if blamed&runtimes.Litter == 0 {
		return nil
	}
	for _, d := range p.workDirs {
		litter = append(litter, h.litterIn(p, d, listed)...)
	}
	return litter
}

package held

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/jitscope/jitscope/internal/atomicfile"
	"github.com/jitscope/jitscope/internal/record/procfs"
	"github.com/jitscope/jitscope/internal/runtimes"
)

// Remove deletes the files of these kinds that the set-up caused. They stay readable until Close.
func (h *Files) Remove(kinds runtimes.Files) {
	listed := listings{}
	for _, p := range h.all() {
		if p.mapIsOurs && kinds&runtimes.Map != 0 {
			p.remove(p.perfMap)
		}
		for r, caused := range p.caused {
			if caused &= kinds; caused&runtimes.Map != 0 && p.perfMap != nil && p.perfMap.mayBeOf(r) {
				p.remove(p.perfMap)
			}
			for _, dump := range p.dumps {
				if caused&runtimes.Dump != 0 && !dump.chosen && dump.writer.IsLibrary() == r.IsLibrary() && path.Base(dump.path) == fmt.Sprintf("jit-%d.dump", p.inner) {
					p.remove(dump)
					h.removeFolders(dump)
				}
			}
			if caused&runtimes.Log != 0 {
				p.removeLogs(listed)
			}
		}
	}
}

func (f *file) mayBeOf(r *runtimes.Runtime) bool {
	var start [64]byte
	n, _ := f.ReadAt(start[:], 0) // a short file is still read
	fields := strings.SplitN(string(start[:n]), " ", 3)
	return n == 0 || len(fields) == 3 && r.MayHaveWritten(fields[2])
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
	up := ".."
	for folder := path.Dir(dump.path); dump.dir != nil && runtimes.IsDumpFolder(path.Base(folder)); folder, up = path.Dir(folder), up+"/.." {
		name := dump.dir.join(up + "/" + path.Base(folder))
		if !madeSince(name, h.began) || syscall.Rmdir(name) != nil {
			return
		}
	}
}

// listings has each folder read once, however many processes worked in it.
type listings map[*dir][]string

func (p *process) logsIn(d *dir, listed listings) (logs []string) {
	if listed[d] == nil {
		names, _ := procfs.Names(d.join(".")) // nothing is removed from a folder that cannot be listed
		listed[d] = append([]string{}, slices.DeleteFunc(names, func(name string) bool { return runtimes.LogOwner(name) == 0 })...)
	}
	for _, name := range listed[d] {
		if runtimes.LogOwner(name) == p.inner && madeSince(d.join(name), p.started) {
			logs = append(logs, d.join(name))
		}
	}
	return logs
}

func (p *process) removeLogs(listed listings) {
	for _, d := range p.workDirs {
		for _, name := range p.logsIn(d, listed) {
			_ = syscall.Unlink(name) // one that another user owns has to stay
		}
	}
}

// Keep copies into a folder the files that a later conversion would not find, or
// not trust, where they are. Those under doomed are about to be removed. The folder is made only if needed.
func (h *Files) Keep(folder, doomed string) (err error) {
	keep := func(f *file, recorded, name string, trusted bool) {
		if now, statErr := os.Stat(recorded); trusted && statErr == nil && os.SameFile(now, f.info) && !strings.HasPrefix(recorded, doomed+"/") {
			return
		}
		err = errors.Join(err, f.copyTo(filepath.Join(folder, name)))
	}
	taken := map[string]*file{}
	for key, f := range h.binaries {
		name := path.Clean(f.path)
		if other := taken[name]; other != nil && other != f {
			name = path.Base(name) // two builds had one path
		}
		if taken[name] != f {
			taken[name] = f
			keep(f, withoutDeleted(key.path), name, true)
		}
	}
	for _, p := range h.all() {
		for _, f := range p.dumps {
			keep(f, f.path, path.Join(strconv.Itoa(int(p.pid)), path.Base(f.path)), true)
		}
		if f, name := p.perfMap, fmt.Sprintf("perf-%d.map", p.pid); f != nil {
			keep(f, "/tmp/"+name, name, int(stat(f.info).Uid) == os.Geteuid() && f.skip == 0)
		}
	}
	return err
}

func (f *file) copyTo(name string) error {
	if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return err
	}
	return atomicfile.Write(context.Background(), name, 0o600, func(dst *os.File) error {
		content, err := f.content()
		if err == nil {
			_, err = io.Copy(dst, content.Reader())
		}
		return err
	})
}

package held

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/jitscope/jitscope/internal/code/locate"
	"github.com/jitscope/jitscope/internal/format/objfile"
	"github.com/jitscope/jitscope/internal/format/perfdata"
	"github.com/jitscope/jitscope/internal/record/procfs"
	"github.com/jitscope/jitscope/internal/runtimes"
)

// clockSlack allows for the coarse clock that stamps files.
const clockSlack = 30 * time.Millisecond

type identity struct{ device, inode uint64 }

func stat(info fs.FileInfo) *syscall.Stat_t { return info.Sys().(*syscall.Stat_t) }

func identify(info fs.FileInfo) identity {
	return identity{uint64(stat(info).Dev), stat(info).Ino} //nolint:unconvert // Dev is narrower on some architectures
}

// A dir is an open folder. It stays usable after its mount namespace has gone.
type dir struct {
	open *os.File
	fd   string
}

func (d *dir) join(name string) string { return d.fd + "/" + name }

// selfPath returns a path that leads to an open file, whatever has become of its name.
func selfPath(f *os.File) string { return "/proc/self/fd/" + strconv.Itoa(int(f.Fd())) }

// A file is an open file, with the path that its process knows it by.
type file struct {
	// open is nil once the file has been let go. Then it is stashed, or left to be found by its name.
	open    *os.File
	stashed *io.SectionReader
	info    fs.FileInfo // nil for one that was rebuilt from memory
	path    string
	dir     *dir // where a dump or map was found; may be nil
	// writer is the runtime whose mark is in a dump, if any.
	writer *runtimes.Runtime
	// obeyed is set for a library's dump that the environment asked for.
	obeyed bool
	// protected is set once only its owner can read it.
	protected bool
	// skip is the length of an earlier process's map, to which this one has appended.
	skip int64
	// limit, if not 0, is where its content was given up to save room, or where a parent's stops being its child's.
	limit int64
	// trimmed is set if the limit is to save room.
	trimmed bool
	watch   watch
	// start is the first bytes of a map, once it has any.
	start string
	// These are the last windows in which a binary was mapped, and for which the file was lent.
	used, lent int
	// refusal, if not nil, is why its content is of no use.
	refusal error
	// parsed is set for a binary. Those who borrow the file share it.
	parsed *atomic.Pointer[objfile.File]
}

// content returns what the file holds by now.
func (f *file) content() (*locate.File, error) {
	if f.open == nil && f.stashed == nil {
		return nil, fs.ErrNotExist
	}
	if f.refusal != nil {
		return nil, locate.Final{Err: f.refusal}
	}
	size := max(min(f.size(), cmp.Or(f.limit, math.MaxInt64))-f.skip, 0)
	content := &locate.File{
		ReaderAt: io.NewSectionReader(f, f.skip, size), Size: size, Path: f.path, Private: true, Growth: f.watch.growth,
		Parsed: f.parsed,
	}
	if info := f.stat(); info != nil {
		content.ModTime, content.Private = info.ModTime(), locate.IsPrivate(info)
	}
	return content, nil
}

func (f *file) ReadAt(b []byte, offset int64) (int, error) {
	if f.stashed != nil {
		return f.stashed.ReadAt(b, offset)
	}
	return f.open.ReadAt(b, offset)
}

// stat returns the latest that is known of the file.
func (f *file) stat() fs.FileInfo {
	if info, err := f.open.Stat(); err == nil {
		return info
	}
	return f.info
}

func (f *file) size() int64 {
	if f.stashed != nil {
		return f.stashed.Size()
	}
	return f.stat().Size()
}

// A remnant is the end of a map that an earlier process left.
type remnant struct {
	size int64
	tail string
}

func remnantAt(f *os.File, size int64) remnant {
	tail := make([]byte, min(size, 256))
	n, _ := f.ReadAt(tail, size-int64(len(tail))) // a short read is a different remnant
	return remnant{size, string(tail[:n])}
}

var errStale = errors.New("it is older than the process, so an earlier one with the same pid wrote it")

func (h *Files) holdDir(name string) *dir {
	info, err := os.Stat(name)
	if err != nil {
		return nil
	}
	if d := h.dirs[identify(info)]; d != nil {
		return d
	}
	f, err := os.OpenFile(name, unix.O_PATH|unix.O_DIRECTORY, 0)
	if err != nil {
		return nil
	}
	d := &dir{f, selfPath(f)}
	h.dirs[identify(info)] = d
	h.opened[f] = true
	return d
}

// openMapped opens the file behind a mapping, by whichever way still leads to it.
func (h *descriptorSet) openMapped(m *perfdata.Mmap, more ...string) *file {
	plain := locate.Undeleted(m.Path)
	try := func(name string, followLink bool) *file {
		f, info, err := locate.OpenRegular(name, followLink)
		if err != nil {
			return nil
		}
		if !isMapped(m, f, info) {
			_ = f.Close()
			return nil
		}
		h.opened[f] = true
		return &file{open: f, info: info, path: plain}
	}
	names := []string{procfs.Path(m.TID, "root"+plain), procfs.Path(m.PID, "root"+plain), plain}
	for _, name := range append(names, more...) {
		if f := try(name, false); f != nil {
			return f
		}
	}
	// The name is gone, or leads elsewhere. The first of these links takes privileges.
	links := []string{
		procfs.Path(m.TID, fmt.Sprintf("map_files/%x-%x", m.Addr, m.Addr+m.Size)), procfs.Path(m.TID, "exe"),
	}
	for _, name := range append(links, descriptors(m.TID, path.Base(plain))...) {
		if f := try(name, true); f != nil {
			return f
		}
	}
	return nil
}

// isMapped leaves the device out, because overlay and btrfs mounts report two different ones.
func isMapped(m *perfdata.Mmap, f *os.File, info fs.FileInfo) bool {
	if len(m.BuildID) == 0 {
		return stat(info).Ino == m.Inode
	}
	return slices.Equal(buildID(f, info.Size()), m.BuildID)
}

// descriptors returns the links to a process's open files that have a base name.
func descriptors(pid int32, base string) []string {
	return descriptorsWhere(pid, func(name string) bool { return name == base })
}

func descriptorsWhere(pid int32, fits func(base string) bool) (links []string) {
	names, _ := procfs.Names(procfs.Path(pid, "fd")) // none if it has ended
	const most = 256                                 // a runtime opens its files early
	for _, name := range names[:min(len(names), most)] {
		link := procfs.Path(pid, "fd/"+name)
		if target, err := os.Readlink(link); err == nil && fits(path.Base(locate.Undeleted(target))) {
			links = append(links, link)
		}
	}
	return links
}

// lookForMap holds a process's map if it has one by now. Anyone can plant a file in /tmp, so it is checked.
func (h *descriptorSet) lookForMap(p *process, alive bool) {
	if p.perfMap != nil {
		return
	}
	base := fmt.Sprintf("perf-%d.map", p.inner)
	try := func(name, shown string, in *dir) bool {
		f, info, err := locate.OpenRegular(name, in == nil)
		if err == nil {
			err = p.distrust(info, alive)
			if err == nil {
				p.perfMap = &file{open: f, info: info, path: shown, dir: in}
				h.opened[f] = true
				if remnantAt(f, p.stale.size) == p.stale {
					p.perfMap.skip = p.stale.size
				}
				return true
			}
			if errors.Is(err, errStale) {
				p.stale = remnantAt(f, info.Size())
			}
			_ = f.Close()
		}
		if !errors.Is(err, fs.ErrNotExist) {
			p.mapErr = errors.New(strings.ReplaceAll(err.Error(), name, shown))
		}
		return false
	}
	if p.tmp != nil && try(p.tmp.join(base), "/tmp/"+base, p.tmp) {
		return
	}
	for _, dump := range p.dumps {
		shown := path.Join(path.Dir(dump.path), base)
		if dump.dir != nil && dump.dir != p.tmp && try(dump.dir.join(base), shown, dump.dir) {
			return
		}
	}
	if alive && p.generatesCode && errors.Is(p.mapErr, fs.ErrNotExist) {
		for _, link := range descriptors(p.thread(), base) {
			if try(link, "/tmp/"+base, nil) {
				return
			}
		}
	}
}

func (p *process) distrust(info fs.FileInfo, alive bool) error {
	s := stat(info)
	if alive && !slices.Contains(p.uids, s.Uid) {
		p.readStatus() // it may have changed its user
	}
	switch {
	case s.Uid != 0 && int(s.Uid) != os.Geteuid() && !slices.Contains(p.uids, s.Uid):
		return errors.New("it belongs to another user")
	case s.Nlink > 1:
		return errors.New("it is a link to another file")
	case predates(info.ModTime(), p.started):
		return errStale
	}
	return nil
}

func predates(stamp, start time.Time) bool {
	if stamp.Nanosecond() == 0 { // the file system keeps only seconds
		stamp = stamp.Add(2 * time.Second)
	}
	return stamp.Before(start.Add(-clockSlack))
}

// madeSince reports whether a file was created after a time.
func madeSince(name string, start time.Time) bool {
	var s unix.Statx_t
	if err := unix.Statx(unix.AT_FDCWD, name, unix.AT_SYMLINK_NOFOLLOW,
		unix.STATX_BTIME|unix.STATX_MTIME, &s); err != nil {
		return false
	}
	if s.Mask&unix.STATX_BTIME == 0 || s.Btime.Sec == 0 {
		s.Btime = s.Mtime
	}
	return !predates(time.Unix(s.Btime.Sec, int64(s.Btime.Nsec)), start)
}

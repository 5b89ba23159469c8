package jitlog

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// identitySize covers the header up to the pid: what all of this process's writers have in common.
const identitySize = 24

var (
	errForeignFile = errors.New("it is a link, not a regular file, or another user's")
	errForeignDump = errors.New("another library in this process is writing it; choose another directory")
	errTakenAway   = errors.New("the program has closed its descriptor")
)

// A file is appended to in whole pieces, possibly by several writers in the
// process. They need no common lock, since each append is atomic.
type file struct {
	path string
	fd   int
	// device and inode tell the file from whatever else gets its descriptor's number.
	device, inode uint64
	joinedAt      int64 // the file's size when it was opened, or 0 if this writer began it
	marker        []byte
}

// openFile opens a dump, which starts with header, or a map, which has none.
func openFile(path string, header []byte) (*file, error) {
	// O_NONBLOCK keeps a planted FIFO from hanging the call.
	fd, err := unix.Open(path, unix.O_RDWR|unix.O_CREAT|unix.O_APPEND|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_CLOEXEC,
		0o600)
	if errors.Is(err, unix.ELOOP) {
		err = errForeignFile
	}
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	f := &file{path: path, fd: fd}
	if err := f.claim(header); err != nil {
		_ = f.close()
		return nil, err
	}
	return f, nil
}

// claim joins the file if this process wrote it, and else starts it afresh.
func (f *file) claim(header []byte) error {
	var st unix.Stat_t
	if err := unix.Fstat(f.fd, &st); err != nil {
		return f.failed("stat", err)
	}
	f.device, f.inode = uint64(st.Dev), st.Ino //nolint:unconvert // Dev is narrower on some architectures.
	if st.Mode&unix.S_IFMT != unix.S_IFREG || st.Nlink != 1 || int(st.Uid) != os.Geteuid() {
		return f.failed("open", errForeignFile)
	}
	f.lock()
	defer func() { _ = unix.Flock(f.fd, unix.LOCK_UN) }()
	if err := unix.Fstat(f.fd, &st); err != nil {
		return f.failed("stat", err)
	}
	ours := header == nil || f.startsWith(header[:identitySize])
	mapped := header != nil && isMapped(st.Ino)
	switch {
	case mapped && !ours:
		return f.failed("open", errForeignDump)
	case mapped || ours && !beforeProcess(time.Unix(st.Mtim.Unix())):
		f.joinedAt = st.Size
	default:
		if err := unix.Ftruncate(f.fd, 0); err != nil {
			return f.failed("truncate", err)
		}
		if _, err := f.Write(header); err != nil {
			return err
		}
	}
	if st.Mode&0o777 != 0o600 {
		_ = unix.Fchmod(f.fd, 0o600) // some file systems have no modes
	}
	if header == nil {
		return nil
	}
	// An executable mapping is what puts the dump's path into a recording.
	var err error
	f.marker, err = unix.Mmap(f.fd, 0, os.Getpagesize(), unix.PROT_READ|unix.PROT_EXEC, unix.MAP_PRIVATE)
	if err != nil {
		return f.failed("map as executable (is the directory mounted noexec?)", err)
	}
	return nil
}

// lock keeps two writers from starting the file at once. It gives up in the
// end, because any process that can read an old file can hold its lock.
func (f *file) lock() {
	for range 2000 {
		if err := unix.Flock(f.fd, unix.LOCK_EX|unix.LOCK_NB); !errors.Is(err, unix.EWOULDBLOCK) {
			return
		}
		time.Sleep(time.Millisecond)
	}
}

func (f *file) startsWith(prefix []byte) bool {
	found := make([]byte, len(prefix))
	n, _ := unix.Pread(f.fd, found, 0)
	return n == len(prefix) && bytes.Equal(found, prefix)
}

// isOpen reports whether the descriptor is still this file's.
// A daemon closes all of its own, and uses the numbers again.
func (f *file) isOpen() bool {
	var st unix.Stat_t
	err := unix.Fstat(f.fd, &st)
	return err == nil && uint64(st.Dev) == f.device && st.Ino == f.inode //nolint:unconvert // As in claim.
}

// Write appends all of b or nothing.
func (f *file) Write(b []byte) (int, error) {
	if len(b) == 0 {
		return 0, nil
	}
	if !f.isOpen() {
		return 0, f.failed("write", errTakenAway)
	}
	for {
		n, err := unix.Write(f.fd, b)
		switch {
		case n == len(b):
			return n, nil
		case err == nil:
			return 0, f.failed("write", f.takeBack(int64(n)))
		case !errors.Is(err, unix.EINTR):
			return 0, f.failed("write", err)
		}
	}
}

// takeBack removes the n bytes of a short write, and returns its cause.
func (f *file) takeBack(n int64) error {
	end, _ := unix.Seek(f.fd, 0, io.SeekCurrent)
	if size, err := unix.Seek(f.fd, 0, io.SeekEnd); err == nil && size == end {
		_ = unix.Ftruncate(f.fd, end-n) // if it fails, readers skip the part
	}
	var limit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_FSIZE, &limit) == nil && uint64(end) >= limit.Cur {
		return unix.EFBIG
	}
	return unix.ENOSPC
}

func (f *file) close() error {
	if f.marker != nil {
		_ = unix.Munmap(f.marker) // fails only for a wrong address
	}
	if !f.isOpen() {
		return nil
	}
	if err := unix.Close(f.fd); err != nil {
		return f.failed("close", err)
	}
	return nil
}

func (f *file) failed(op string, err error) error {
	return &fs.PathError{Op: op, Path: f.path, Err: err}
}

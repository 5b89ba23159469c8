package record

import (
	"io/fs"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/jitscope/jitscope/internal/record/procfs"
	"github.com/jitscope/jitscope/internal/record/reading"
)

// processMemory is the descriptor of a process's memory. It implements reading.Memory.
type processMemory int

func openMemory(tid int32, writable bool) (reading.Memory, error) {
	path, mode := procfs.Path(tid, "mem"), unix.O_RDONLY
	if writable {
		mode = unix.O_RDWR
	}
	fd, err := unix.Open(path, mode|unix.O_CLOEXEC, 0)
	if err != nil && writable {
		return openMemory(tid, false) // /proc can be mounted read-only.
	}
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	return processMemory(fd), nil
}

// ReadAt does not tell Go's scheduler of the call, since that costs as much as the read does.
func (m processMemory) ReadAt(b []byte, addr int64) (int, error) {
	n, _, errno := unix.RawSyscall6(unix.SYS_PREAD64,
		uintptr(m), uintptr(unsafe.Pointer(unsafe.SliceData(b))), uintptr(len(b)), uintptr(addr), 0, 0)
	if errno != 0 {
		return 0, errno
	}
	if int(n) < len(b) {
		return int(n), unix.EIO
	}
	return int(n), nil
}

func (m processMemory) WriteAt(b []byte, addr int64) (int, error) {
	return unix.Pwrite(int(m), b, addr)
}

func (m processMemory) Close() error { return unix.Close(int(m)) }

package procfs

import (
	"errors"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// Connect connects to a process's socket. It refuses one on which another listens, since anyone can make one in /tmp.
func Connect(socket string, pid int32) (*os.File, error) {
	if info, err := os.Lstat(socket); err != nil || info.Mode()&fs.ModeSocket == 0 {
		return nil, fs.ErrNotExist
	}
	fd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	err = unix.Connect(fd, &unix.SockaddrUnix{Name: socket})
	if err == nil {
		if peer, _ := unix.GetsockoptUcred(fd, unix.SOL_SOCKET, unix.SO_PEERCRED); peer != nil && peer.Pid == pid {
			return os.NewFile(uintptr(fd), socket), nil
		}
		err = errors.New("another process listens on its socket")
	}
	_ = unix.Close(fd)
	return nil, err
}

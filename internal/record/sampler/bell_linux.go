package sampler

import (
	"os"

	"golang.org/x/sys/unix"
)

// A bell rings when a ring is filling up, or an alarm has gone off. It waits through Go's own poller:
// a blocking system call keeps the runtime's monitor thread busy, which costs more than a round's work.
type bell struct {
	fd    int
	file  *os.File
	rung  chan struct{}
	alert bool // the alarms count
}

func newBell(rings []*ring) (*bell, error) {
	fd, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return nil, err
	}
	_ = unix.SetNonblock(fd, true) // It cannot fail on an open file.
	b := &bell{fd: fd, file: os.NewFile(uintptr(fd), "rings"), rung: make(chan struct{}, 1)}
	b.change(unix.EPOLL_CTL_ADD, rings)
	conn, err := b.file.SyscallConn()
	if err != nil {
		b.close()
		return nil, err
	}
	go func() { _ = conn.Read(b.ring) }() // It ends when the file is closed.
	return b, nil
}

func (b *bell) ring(uintptr) (done bool) {
	select {
	case b.rung <- struct{}{}:
	default:
	}
	return false
}

func (b *bell) change(operation int, rings []*ring) {
	for _, r := range rings {
		// A ring that is not heard is still emptied in each round.
		_ = unix.EpollCtl(b.fd, operation, r.fd, &unix.EpollEvent{Events: unix.EPOLLIN})
	}
}

func (b *bell) close() { _ = b.file.Close() }

// Bell returns a channel that gets a value when a ring is filling up. If alert, it also gets one when code is mapped.
func (s *Sampler) Bell(alert bool) <-chan struct{} {
	switch {
	case alert && !s.bell.alert:
		s.bell.change(unix.EPOLL_CTL_ADD, s.alarms)
	case !alert && s.bell.alert:
		s.bell.change(unix.EPOLL_CTL_DEL, s.alarms)
	}
	s.bell.alert = alert
	return s.bell.rung
}

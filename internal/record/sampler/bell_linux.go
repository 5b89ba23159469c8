package sampler

import (
	"cmp"
	"os"

	"golang.org/x/sys/unix"
)

// A bell rings when a ring is filling up, or an alarm has gone off. It waits through Go's own poller:
// a blocking system call keeps the runtime's monitor thread busy, which costs more than a round's work.
type bell struct {
	file          *os.File
	rings, alarms circuit
	rung          chan struct{}
}

// A circuit is some rings that one system call connects to the bell, or cuts off from it.
type circuit struct {
	fd, bell  int
	connected bool
}

func newBell() (*bell, error) {
	fd, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return nil, err
	}
	_ = unix.SetNonblock(fd, true) // It cannot fail on an open file.
	b := &bell{file: os.NewFile(uintptr(fd), "rings"), rung: make(chan struct{}, 1)}
	conn, err := b.file.SyscallConn()
	err = cmp.Or(err, b.rings.open(fd), b.alarms.open(fd))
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

func (b *bell) close() {
	_ = b.file.Close()
	_ = unix.Close(b.rings.fd)
	_ = unix.Close(b.alarms.fd)
}

func (c *circuit) open(bell int) (err error) {
	c.bell = bell
	c.fd, err = unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return err
	}
	return unix.EpollCtl(bell, unix.EPOLL_CTL_ADD, c.fd, &unix.EpollEvent{})
}

func (c *circuit) add(r *ring) {
	// A ring that is not heard is still emptied in each round.
	_ = unix.EpollCtl(c.fd, unix.EPOLL_CTL_ADD, r.fd, &unix.EpollEvent{Events: unix.EPOLLIN})
}

func (c *circuit) connect(on bool) {
	if on == c.connected {
		return
	}
	var wanted unix.EpollEvent
	if on {
		wanted.Events = unix.EPOLLIN
	}
	c.connected = on
	_ = unix.EpollCtl(c.bell, unix.EPOLL_CTL_MOD, c.fd, &wanted) // It cannot fail once it has been added.
}

// Bell returns a channel that gets a value when a ring is filling up. If alert, it also gets one when code is mapped.
func (s *Sampler) Bell(alert bool) <-chan struct{} {
	s.bell.alarms.connect(alert)
	return s.bell.rung
}

package hotspot

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/jitscope/jitscope/internal/record/procfs"
)

const (
	startTimeout  = 5 * time.Second
	answerTimeout = 30 * time.Second
	// The protocol's version, the operation, and its three arguments.
	request = "1\x00jcmd\x00Compiler.perfmap\x00\x00\x00"
)

// writeMap has a running JVM write /tmp/perf-PID.map, as jcmd PID Compiler.perfmap does.
func writeMap(pid int32) error {
	status, err := procfs.ReadStatus(pid)
	if err != nil {
		return err
	}
	socket := procfs.Path(pid, fmt.Sprintf("root/tmp/.java_pid%d", status.InnerPID))
	conn, err := connect(socket, pid)
	if err != nil {
		conn, err = startListener(socket, &status)
		if err != nil {
			return err
		}
	}
	defer conn.Close()
	if err := conn.SetDeadline(time.Now().Add(answerTimeout)); err != nil {
		return err
	}
	if _, err := io.WriteString(conn, request); err != nil {
		return err
	}
	answer, err := io.ReadAll(io.LimitReader(conn, 4096))
	if code, text, _ := strings.Cut(string(answer), "\n"); err == nil && code != "0" {
		return fmt.Errorf("it answered %q", strings.TrimSpace(text))
	}
	return err
}

// connect refuses a socket on which another process listens, since anyone can make one in /tmp.
func connect(socket string, pid int32) (*os.File, error) {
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

// startListener leaves the file that makes the JVM take SIGQUIT as a request to listen.
func startListener(socket string, status *procfs.Status) (*os.File, error) {
	pid := status.PID
	maps, _ := os.ReadFile(procfs.Path(pid, "maps")) // Without them, it is not known to be a JVM.
	if !bytes.Contains(maps, []byte("/libjvm.so")) || bytes.Contains(maps, []byte("/libj9")) {
		return nil, errors.New("it is not HotSpot")
	}
	// The signal would kill a JVM that does not catch it, and make one that may not listen print its threads.
	if status.Caught&(1<<(unix.SIGQUIT-1)) == 0 {
		return nil, errors.New("it does not take requests yet")
	}
	launch := append(procfs.Words(pid, "cmdline"), procfs.Words(pid, "environ")...)
	if strings.Contains(strings.Join(launch, " "), "+DisableAttachMechanism") {
		return nil, errors.New("it runs with -XX:+DisableAttachMechanism")
	}
	trigger := procfs.Path(pid, fmt.Sprintf("root/tmp/.attach_pid%d", status.InnerPID))
	f, err := os.OpenFile(trigger, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, err
	}
	defer os.Remove(trigger)
	if len(status.UIDs) > 1 {
		_ = f.Chown(int(status.UIDs[1]), -1) // only root needs to, and only root can
	}
	if err := errors.Join(f.Close(), unix.Kill(int(pid), unix.SIGQUIT)); err != nil {
		return nil, err
	}
	for deadline := time.Now().Add(startTimeout); time.Now().Before(deadline) && unix.Kill(int(pid), 0) == nil; {
		time.Sleep(10 * time.Millisecond)
		if conn, err := connect(socket, pid); err == nil {
			return conn, nil
		}
	}
	return nil, errors.New("it did not answer")
}

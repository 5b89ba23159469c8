package hotspot

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/jitscope/jitscope/internal/code/locate"
	"github.com/jitscope/jitscope/internal/format/perfdata"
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
	conn, err := procfs.Connect(socket, pid)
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
	if !acceptsRequests(pid) {
		return nil, errors.New("it does not say that it takes requests, as with -XX:+DisableAttachMechanism")
	}
	remove, err := placeTrigger(status)
	if err != nil {
		return nil, err
	}
	defer remove()
	if err := unix.Kill(int(pid), unix.SIGQUIT); err != nil {
		return nil, err
	}
	for deadline := time.Now().Add(startTimeout); time.Now().Before(deadline) && unix.Kill(int(pid), 0) == nil; {
		time.Sleep(10 * time.Millisecond)
		if conn, err := procfs.Connect(socket, pid); err == nil {
			return conn, nil
		}
	}
	return nil, errors.New("it did not answer")
}

// acceptsRequests asks the JVM's own counters, since an option can come from anywhere.
func acceptsRequests(pid int32) bool {
	const counter, headerSize, dataOffsetAt = "sun.rt.jvmCapabilities\x00", 20, 16
	mappings, _ := procfs.Mappings(pid, pid) // There are none if it has ended.
	at := slices.IndexFunc(mappings, func(m perfdata.Mmap) bool { return strings.Contains(m.Path, "/hsperfdata_") })
	if at < 0 {
		return false
	}
	f, _, err := locate.OpenRegular(procfs.Path(pid, "root"+mappings[at].Path), false)
	if err != nil {
		return false
	}
	defer f.Close()
	counters, _ := io.ReadAll(io.LimitReader(f, 2<<20)) // What is unreadable says nothing.
	entry := bytes.Index(counters, []byte(counter)) - headerSize
	if entry < 0 {
		return false
	}
	data := entry + int(binary.NativeEndian.Uint32(counters[entry+dataOffsetAt:]))
	return data < len(counters) && counters[data] == '1'
}

// placeTrigger makes the file, unless an earlier tool has left one. The JVM takes the first that it
// finds, and prints its threads if that is another user's.
func placeTrigger(status *procfs.Status) (remove func(), err error) {
	name := fmt.Sprintf("/.attach_pid%d", status.InnerPID)
	user := status.UIDs[min(1, len(status.UIDs)-1)]
	trigger := procfs.Path(status.PID, "root/tmp"+name)
	for _, path := range []string{procfs.Path(status.PID, "cwd"+name), trigger} {
		var old unix.Stat_t
		if unix.Stat(path, &old) != nil {
			continue
		}
		if old.Uid != user {
			return nil, fmt.Errorf("another user has left %s", path)
		}
		return func() {}, nil
	}
	f, err := os.OpenFile(trigger, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, err
	}
	_ = f.Chown(int(user), -1) // Only root needs to, and only root can.
	return func() { _ = os.Remove(trigger) }, f.Close()
}

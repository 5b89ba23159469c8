package dotnet

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"time"

	"golang.org/x/sys/unix"

	"github.com/jitscope/jitscope/internal/code/locate"
	"github.com/jitscope/jitscope/internal/record/procfs"
	"github.com/jitscope/jitscope/internal/runtimes"
)

// A message on the diagnostics socket is the magic, its own size, a command set, a command and two spare bytes.
// A payload follows. That of an answer starts with an HRESULT.
const (
	magic      = "DOTNET_IPC_V1\x00"
	headerSize = len(magic) + 6

	processCommands = 0x04
	enablePerfMap   = 0x05
	disablePerfMap  = 0x06
	// dumpAndMap is the payload that asks for both. Only the dump has precompiled methods and machine code.
	dumpAndMap = "\x01\x00\x00\x00"

	unknownCommand = 0x80131385
	// The runtime answers once it has listed all its methods.
	answerTimeout = 30 * time.Second
)

// turnOn has a running process list the code that it has, and all that it compiles from now on.
func turnOn(pid int32) (turnOff func() error, err error) {
	status, err := procfs.ReadStatus(pid)
	if err != nil {
		return nil, err
	}
	if isListing(pid, status.InnerPID) {
		return nil, nil
	}
	command := func(id byte, payload string) error {
		socket, err := dial(pid, status.InnerPID)
		if err != nil {
			return err
		}
		defer socket.Close()
		if err := socket.SetDeadline(time.Now().Add(answerTimeout)); err != nil {
			return err
		}
		return exchange(socket, id, payload)
	}
	if err := command(enablePerfMap, dumpAndMap); err != nil {
		return nil, err
	}
	return func() error { return command(disablePerfMap, "") }, nil
}

// isListing goes by the open files. Those that only lie in /tmp may be from an earlier recording.
func isListing(pid, inner int32) bool {
	names, _ := procfs.Names(procfs.Path(pid, "fd")) // There are none if it has ended.
	perfMap, dump := fmt.Sprintf("perf-%d.map", inner), fmt.Sprintf("jit-%d.dump", inner)
	for _, name := range names {
		target, _ := os.Readlink(procfs.Path(pid, "fd/"+name)) // It may have been closed.
		if base := path.Base(locate.Undeleted(target)); base == perfMap || base == dump {
			return true
		}
	}
	return false
}

// dial connects to the socket, whose name holds the process's pid and its start in clock ticks.
func dial(pid, inner int32) (*os.File, error) {
	const tick = 10 * time.Millisecond
	started, err := procfs.StartedAfterBoot(pid)
	if err != nil {
		return nil, err
	}
	launch := runtimes.Launch{Env: procfs.Words(pid, "environ")}
	folder := cmp.Or(launch.Get("TMPDIR"), "/tmp")
	start := "root"
	if !path.IsAbs(folder) {
		start = "cwd/"
	}
	// The way through a descriptor keeps the path within the 107 bytes that a socket's may have.
	dir, err := os.OpenFile(procfs.Path(pid, start+folder), unix.O_PATH|unix.O_DIRECTORY, 0)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	name := fmt.Sprintf("dotnet-diagnostic-%d-%d-socket", inner, int64(started/tick))
	socket, err := procfs.Connect(fmt.Sprintf("/proc/self/fd/%d/%s", dir.Fd(), name), pid)
	if errors.Is(err, os.ErrNotExist) {
		return nil, fmt.Errorf("it has no diagnostics socket in %s, as with DOTNET_EnableDiagnostics=0", folder)
	}
	return socket, err
}

// exchange sends a command, and checks the answer.
func exchange(socket io.ReadWriter, command byte, payload string) error {
	message := binary.LittleEndian.AppendUint16([]byte(magic), uint16(headerSize+len(payload)))
	message = append(append(message, processCommands, command, 0, 0), payload...)
	if _, err := socket.Write(message); err != nil {
		return err
	}
	var answer [headerSize + 4]byte
	if _, err := io.ReadFull(socket, answer[:]); err != nil {
		return fmt.Errorf("its diagnostics socket gave no answer: %w", err)
	}
	switch result := binary.LittleEndian.Uint32(answer[headerSize:]); {
	case string(answer[:len(magic)]) != magic:
		return errors.New("its diagnostics socket speaks another protocol")
	case result == unknownCommand:
		return errors.New("only .NET 8 and later list their code on request")
	case result != 0:
		return fmt.Errorf("its diagnostics socket answered with the error %#x", result)
	}
	return nil
}

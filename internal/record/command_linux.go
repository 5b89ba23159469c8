package record

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/jitscope/jitscope/internal/record/held"
	"github.com/jitscope/jitscope/internal/record/procfs"
	"github.com/jitscope/jitscope/internal/runtimes"
)

// How long a command gets after each step, before the next one is taken.
const (
	groupGrace     = 100 * time.Millisecond // to act on a signal that it may have had too
	interruptGrace = 3 * time.Second
	terminateGrace = 10 * time.Second
	// echo is the time within which a further signal is taken for the same one. timeout(1) sends two.
	echo = 500 * time.Millisecond
)

// A command is a program that the recorder starts.
type command struct {
	*session
	cmd  *exec.Cmd
	done chan struct{}
}

func newCommand(s *session) (target, error) {
	c := &command{session: s, cmd: exec.Command(s.Command[0], s.Command[1:]...), done: make(chan struct{})}
	if errors.Is(c.cmd.Err, exec.ErrDot) {
		c.cmd.Err = nil // the user's PATH asks for it
	}
	if c.cmd.Err != nil {
		return nil, c.cannotStart(c.cmd.Err)
	}
	c.cmd.Stdin, c.cmd.Stdout, c.cmd.Stderr, c.cmd.WaitDelay = s.Stdin, s.Stdout, s.Stderr, time.Second
	return c, nil
}

func (c *command) cannotStart(err error) error {
	name := c.Command[0]
	_, statErr := os.Stat(name)
	switch {
	case errors.Is(err, exec.ErrNotFound) && statErr == nil:
		return fmt.Errorf("%s: command not found; to run the one in this folder, write ./%s", name, name)
	case errors.Is(err, exec.ErrNotFound),
		errors.Is(err, fs.ErrNotExist) && strings.Contains(name, "/") && statErr != nil:
		return fmt.Errorf("%s: command not found", name)
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("cannot run %s: its interpreter was not found", name)
	case errors.Is(err, unix.ENOEXEC):
		return fmt.Errorf("cannot run %s: it is neither a program for this machine nor a script with a #! line", name)
	}
	if cause := errors.Unwrap(err); cause != nil {
		err = cause
	}
	return fmt.Errorf("cannot run %s: %w", name, err)
}

func (c *command) follow() error { return c.sampler.FollowChildren() }

func (c *command) start() error {
	launch := runtimes.Launch{
		Args: c.Command, Env: os.Environ(),
		Unread: c.NoReadMemory, NoCopies: c.Stacks == FramePointers, JITLogs: c.JITLogs,
	}
	if !c.NoRuntimeSetup {
		// The command may switch to another user, who has to read the runtimes' settings.
		if err := os.Chmod(c.storage.scratch, 0o711); err != nil {
			return err
		}
		c.setup = c.Runtimes.Prepare(launch, c.storage.scratch)
		launch = c.setup.Launch
	}
	c.files, c.cmd.Args, c.cmd.Env = held.New(c.Runtimes, c.setup, c.boot()), launch.Args, launch.Env
	keepIgnoring()
	if err := c.cmd.Start(); err != nil {
		return c.cannotStart(err)
	}
	go func() {
		_ = c.cmd.Wait() // the status is in ProcessState
		close(c.done)
	}()
	return nil
}

func (c *command) ended() <-chan struct{} { return c.done }

// finish ends a command that still runs, as gently as it allows: runtimes write their files as they exit.
func (c *command) finish(signal os.Signal) int {
	if signal == nil && !c.runs() {
		select {
		case signal = <-c.Signals: // it reached the command first
		default:
			return c.status()
		}
	}
	type step struct {
		signal os.Signal
		grace  time.Duration
	}
	steps := []step{
		{syscall.SIGTERM, time.Second}, {nil, terminateGrace - time.Second}, {syscall.SIGKILL, terminateGrace},
	}
	switch {
	case signal == os.Interrupt && inForeground():
		steps = append([]step{{nil, interruptGrace}}, steps...) // the terminal has sent it to the command too
	case signal == syscall.SIGTERM:
		steps = append([]step{{nil, groupGrace}}, steps...)
	case signal != nil:
		steps = append([]step{{nil, groupGrace}, {signal, interruptGrace}}, steps...)
	}
	group, began := c.group(), time.Now()
	for i := 0; i < len(steps) && len(group) > 0; i++ {
		if i == len(steps)-2 { // a second after SIGTERM
			c.Notify("Waiting for the command to exit. Press Ctrl-C to kill it.")
		}
		for _, p := range group {
			if steps[i].signal != nil {
				_ = p.Signal(steps[i].signal) // it may have ended
			}
		}
		var impatient bool
		group, impatient = c.outwait(group, steps[i].grace, began)
		if impatient {
			i = max(i, len(steps)-2)
		}
		// What a shell started in the background ignores Ctrl-C, and is not waited for.
		if !c.runs() && steps[i].grace == interruptGrace {
			break
		}
	}
	<-c.done
	if status := c.status(); signal != nil || status != 128+int(syscall.SIGTERM) && status != 128+int(syscall.SIGKILL) {
		return status
	}
	return 0 // the duration was over, which is no failure of the command
}

func (c *command) runs() bool {
	select {
	case <-c.done:
		return false
	default:
		return true
	}
}

// group returns the command and those of its descendants that a terminal's Ctrl-C would reach.
func (c *command) group() []*os.Process {
	group := []*os.Process{c.cmd.Process}
	for _, p := range c.files.Running() {
		if status, _ := procfs.ReadStatus(p.PID); int(p.PID) != c.cmd.Process.Pid && status.Alive() &&
			int(status.Group) == unix.Getpgrp() {
			if process, err := os.FindProcess(int(p.PID)); err == nil {
				group = append(group, process)
			}
		}
	}
	return group
}

// outwait returns those that still run after the grace, and whether the user cut it short.
func (c *command) outwait(
	group []*os.Process, grace time.Duration, began time.Time,
) (left []*os.Process, impatient bool) {
	for deadline := time.Now().Add(grace); ; {
		left = stillRunning(group)
		if len(left) == 0 || time.Now().After(deadline) {
			return left, false
		}
		select {
		case <-c.Signals:
			if time.Since(began) > echo {
				return left, true
			}
		case <-time.After(round):
		}
	}
}

func stillRunning(group []*os.Process) (left []*os.Process) {
	for _, p := range group {
		if status, _ := procfs.ReadStatus(int32(p.Pid)); status.Alive() {
			left = append(left, p)
		}
	}
	return left
}

func (c *command) status() int {
	if c.cmd.ProcessState == nil {
		return 1
	}
	if status, ok := c.cmd.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return 128 + int(status.Signal())
	}
	return c.cmd.ProcessState.ExitCode()
}

// inForeground reports whether the recorder's process group gets its terminal's Ctrl-C.
func inForeground() bool {
	tty, err := os.Open("/dev/tty")
	if err != nil {
		return false
	}
	defer tty.Close()
	group, err := unix.IoctlGetUint32(int(tty.Fd()), unix.TIOCGPGRP)
	return err == nil && int(group) == unix.Getpgrp()
}

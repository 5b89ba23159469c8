// Package procfs reads what Linux's /proc says about processes. A process can
// end at any moment, so callers treat an error as the lack of an answer.
package procfs

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jitscope/jitscope/internal/format/perfdata"
)

// Path returns the path of a file in a process's folder.
func Path(pid int32, name string) string { return "/proc/" + strconv.Itoa(int(pid)) + "/" + name }

// Status is a thread's status file.
type Status struct {
	State     byte // R, S, D, Z and so on
	PID       int32
	InnerPID  int32 // in the process's own pid namespace
	InnerTID  int32
	Group     int32
	Threads   int
	UIDs      []uint32 // real, effective, saved and file system
	Caught    uint64   // a bit for each signal with a handler, from 1
	Effective uint64   // capabilities
	Seccomp   bool
}

// ReadStatus reads a thread's status.
func ReadStatus(tid int32) (Status, error) {
	text, err := os.ReadFile(Path(tid, "status"))
	return parseStatus(string(text)), err
}

func parseStatus(text string) (s Status) {
	for line := range strings.Lines(text) {
		key, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), ":\t")
		fields := strings.Fields(value)
		if len(fields) == 0 {
			continue
		}
		switch key {
		case "State":
			s.State = value[0]
		case "Tgid":
			s.PID = int32(number(value, 10))
			s.InnerPID = s.PID
		case "NStgid":
			s.InnerPID = int32(number(fields[len(fields)-1], 10))
		case "Pid", "NSpid":
			s.InnerTID = int32(number(fields[len(fields)-1], 10))
		case "NSpgid":
			s.Group = int32(number(fields[0], 10))
		case "Threads":
			s.Threads = int(number(value, 10))
		case "Uid":
			for _, uid := range fields {
				s.UIDs = append(s.UIDs, uint32(number(uid, 10)))
			}
		case "SigCgt":
			s.Caught = number(value, 16)
		case "CapEff":
			s.Effective = number(value, 16)
		case "Seccomp":
			s.Seccomp = value != "0"
		}
	}
	return s
}

// Alive reports whether the process has a thread that still runs.
func (s *Status) Alive() bool {
	return s.PID != 0 && (s.State != 'Z' && s.State != 'X' || s.Threads > 1)
}

func number(text string, base int) uint64 {
	n, _ := strconv.ParseUint(strings.TrimPrefix(text, "0x"), base, 64) // 0 stands for what is not a number
	return n
}

// Words reads a list such as cmdline or environ. It is nil for a process that has ended.
func Words(pid int32, name string) []string {
	text, err := os.ReadFile(Path(pid, name))
	if err != nil || len(text) == 0 {
		return nil
	}
	return strings.Split(strings.TrimRight(string(text), "\x00"), "\x00")
}

// Names lists a folder.
func Names(dir string) ([]string, error) {
	f, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return f.Readdirnames(-1)
}

// Threads lists a process's threads.
func Threads(pid int32) (tids []int32, err error) {
	names, err := Names(Path(pid, "task"))
	for _, name := range names {
		tids = append(tids, int32(number(name, 10)))
	}
	return tids, err
}

// StartedAfterBoot returns when a process started, to a hundredth of a second.
func StartedAfterBoot(pid int32) (time.Duration, error) {
	const startField = 19
	ticks, err := statField(pid, startField)
	return time.Duration(ticks) * 10 * time.Millisecond, err
}

// RunsOn reports whether a thread exists, and has not begun to exit.
func RunsOn(tid int32) bool {
	const flagsField, exiting = 6, 4
	flags, err := statField(tid, flagsField)
	return err == nil && flags&exiting == 0
}

// StackBase returns where the main thread's stack pointer began, or 0.
func StackBase(pid int32) uint64 {
	const startStack = 28 - 3
	base, _ := statField(pid, startStack) // It is 0 after an error.
	return base
}

// statField counts from after the name, which may hold anything.
func statField(pid int32, index int) (uint64, error) {
	text, err := os.ReadFile(Path(pid, "stat"))
	if err != nil {
		return 0, err
	}
	fields := strings.Fields(string(text[strings.LastIndexByte(string(text), ')')+1:]))
	if len(fields) <= index {
		return 0, errors.New(Path(pid, "stat") + " is too short")
	}
	return number(fields[index], 10), nil
}

// Name returns a thread's name, or "".
func Name(tid int32) string {
	name, _ := os.ReadFile(Path(tid, "comm")) // It may have ended.
	return strings.TrimSuffix(string(name), "\n")
}

// InUserNamespace reports whether this process's capabilities count only within a namespace.
func InUserNamespace() bool {
	users, err := os.ReadFile("/proc/self/uid_map")
	return err == nil && !slices.Equal(strings.Fields(string(users)), []string{"0", "0", "4294967295"})
}

// Mappings returns a process's mappings as the kernel would have recorded them.
func Mappings(pid, tid int32) ([]perfdata.Mmap, error) {
	text, err := os.ReadFile(Path(tid, "maps"))
	return parseMappings(pid, string(text)), err
}

func parseMappings(pid int32, text string) (mappings []perfdata.Mmap) {
	for line := range strings.Lines(text) {
		fields := strings.SplitN(strings.TrimSuffix(line, "\n"), " ", 6)
		if len(fields) < 5 || len(fields[1]) < 4 {
			continue
		}
		start, end, _ := strings.Cut(fields[0], "-")
		major, minor, _ := strings.Cut(fields[3], ":")
		m := perfdata.Mmap{
			PID: pid, TID: pid, Addr: number(start, 16), Size: number(end, 16) - number(start, 16),
			Offset: number(fields[2], 16),
			Major:  uint32(number(major, 16)), Minor: uint32(number(minor, 16)), Inode: number(fields[4], 10),
			Path: "//anon", Flags: perfdata.MapPrivate,
		}
		for i, letter := range []byte("rwx") {
			if fields[1][i] == letter {
				m.Prot |= 1 << i
			}
		}
		if fields[1][3] == 's' {
			m.Flags = perfdata.MapShared
		}
		if path := strings.TrimLeft(strings.Join(fields[5:], ""), " "); path != "" &&
			!strings.HasPrefix(path, "[anon") {
			m.Path = strings.ReplaceAll(path, `\012`, "\n")
		}
		mappings = append(mappings, m)
	}
	return mappings
}

// Blocked returns where a thread that is not running left user code.
func Blocked(tid int32) (sp, pc uint64, ok bool) {
	text, err := os.ReadFile(Path(tid, "syscall"))
	fields := strings.Fields(string(text))
	if err != nil || len(fields) < 3 {
		return 0, 0, false
	}
	sp, pc = number(fields[len(fields)-2], 16), number(fields[len(fields)-1], 16)
	return sp, pc, pc != 0
}

// Sysctl reads one of the kernel.* numbers.
func Sysctl(name string, fallback int) int {
	var value int
	text, err := os.ReadFile("/proc/sys/kernel/" + name)
	if _, scanErr := fmt.Sscan(string(text), &value); err != nil || scanErr != nil {
		return fallback
	}
	return value
}

package jitlog

import (
	"bytes"
	"os"
	"strconv"
	"strings"
	"time"
	_ "unsafe" // for go:linkname

	"golang.org/x/sys/unix"
)

// nanotime reads CLOCK_MONOTONIC without a system call. Package time hides that
// value, and the Go project keeps this name working (go.dev/issue/67401).
//
//go:linkname nanotime runtime.nanotime
func nanotime() int64

func monotonic() uint64 { return uint64(nanotime()) }

// beforeProcess reports whether a file's time is from before this process
// started. In doubt it says no, since the file would be emptied.
func beforeProcess(t time.Time) bool {
	const (
		startField = 19 // among those after the command's name
		tick       = 10 * time.Millisecond
		slack      = 2 * tick // file times lag behind the clock
	)
	stat, _ := os.ReadFile("/proc/self/stat")
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	since := time.Since(t)
	var uptime unix.Timespec
	if len(fields) <= startField || unix.ClockGettime(unix.CLOCK_BOOTTIME, &uptime) != nil {
		return false
	}
	start, err := strconv.ParseInt(fields[startField], 10, 64)
	return err == nil && since > time.Duration(uptime.Nano())-time.Duration(start)*tick+slack
}

// isMapped reports whether this process has the marker of the dump with this inode.
func isMapped(inode uint64) bool {
	maps, _ := os.ReadFile("/proc/self/maps")
	for line := range strings.Lines(string(maps)) {
		if strings.Contains(line, "/jit-") && strings.Contains(line, " "+strconv.FormatUint(inode, 10)+" ") {
			return true
		}
	}
	return false
}

package record

import (
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// loosenTimers lets this process's timers be late, until the function that it returns is called.
// After each wake-up, Go's monitor thread sleeps 50 times for 20 µs, and each time takes a CPU from the program.
// Call it only once the command has started, which would inherit the setting.
func loosenTimers() (restore func()) {
	const slack = 2 * time.Millisecond
	usual, err := unix.PrctlRetInt(unix.PR_GET_TIMERSLACK, 0, 0, 0, 0)
	if err != nil {
		return func() {}
	}
	setSlack(slack)
	return func() { setSlack(time.Duration(usual)) }
}

func setSlack(slack time.Duration) {
	// It fails in a build with cgo, which then only costs more.
	_, _, _ = syscall.AllThreadsSyscall(unix.SYS_PRCTL, unix.PR_SET_TIMERSLACK, uintptr(slack), 0)
}

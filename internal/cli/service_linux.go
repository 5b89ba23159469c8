package cli

import (
	"os"
	"os/signal"

	"golang.org/x/sys/unix"
)

// windowMark tells a later run that jitscope wrote a file, which most formats cannot.
const windowMark = "user.jitscope.window"

// markWindow does nothing on a file system without attributes. A later run then leaves the file alone.
func markWindow(path string) { _ = unix.Lsetxattr(path, windowMark, []byte{1}, 0) }

func isMarkedWindow(path string) bool {
	_, err := unix.Lgetxattr(path, windowMark, nil)
	return err == nil
}

func catchToggles(toggles chan<- os.Signal) { signal.Notify(toggles, unix.SIGUSR1) }

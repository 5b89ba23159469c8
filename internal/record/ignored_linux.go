package record

import (
	"encoding/binary"
	"os"
	"os/signal"
	"reflect"
	"syscall"

	"github.com/jitscope/jitscope/internal/format/objfile"
)

// inheritable are the signals whose handlers Go installs even if they were ignored. It leaves SIGHUP and SIGINT.
var inheritable = []syscall.Signal{
	syscall.SIGQUIT, syscall.SIGUSR1, syscall.SIGUSR2, syscall.SIGPIPE, syscall.SIGALRM, syscall.SIGTERM,
	syscall.SIGXCPU, syscall.SIGXFSZ, syscall.SIGVTALRM, syscall.SIGWINCH, syscall.SIGIO, syscall.SIGPWR,
}

// keepIgnoring ignores again the signals that were ignored when this process started, so that a command inherits that.
// Only a table of Go's runtime remembers them. A build without symbols cannot find it, and keeps just those two.
func keepIgnoring() {
	const ignore = 1
	table, found := ownVariable("runtime.fwdSig")
	memory, err := os.Open("/proc/self/mem")
	if err != nil {
		return
	}
	defer memory.Close()
	var handlers [32 * 8]byte
	if _, err := memory.ReadAt(handlers[:], int64(table)); err != nil || !found {
		return
	}
	for _, s := range inheritable {
		if binary.NativeEndian.Uint64(handlers[8*s:]) == ignore {
			signal.Ignore(s)
		}
	}
}

// ownVariable returns the address of a variable of this program.
func ownVariable(name string) (addr uint64, found bool) {
	const anchor = "os.Getpid"
	f, err := os.Open("/proc/self/exe")
	if err != nil {
		return 0, false
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return 0, false
	}
	object, err := objfile.Open(f, info.Size())
	if err != nil {
		return 0, false
	}
	addrs := object.Addresses(name, anchor)
	bias := uint64(reflect.ValueOf(os.Getpid).Pointer()) - addrs[anchor]
	return addrs[name] + bias, len(addrs) == 2
}

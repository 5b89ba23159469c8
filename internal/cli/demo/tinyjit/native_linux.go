//go:build amd64 || arm64

package tinyjit

import "golang.org/x/sys/unix"

func mapExecutable(size int) ([]byte, error) {
	return unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE|unix.PROT_EXEC, unix.MAP_PRIVATE|unix.MAP_ANON)
}

// enter calls compiled code on the goroutine's stack, where Go leaves about 800
// free bytes below any function.
func enter(code uintptr, x uint64) uint64

// publish makes new code visible to the CPU's instruction fetch.
func publish(code, size uintptr)

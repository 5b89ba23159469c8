//go:build !linux || !(amd64 || arm64)

package tinyjit

import "errors"

// Compile fails before it needs any of this.

func mapExecutable(int) ([]byte, error) { return nil, errors.ErrUnsupported }
func enter(_ uintptr, x uint64) uint64  { return x }
func publish(_, _ uintptr)              {}

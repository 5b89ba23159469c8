//go:build !linux

package jitlog

import "errors"

// Open returns before it needs any of this.

type file struct {
	fd       int
	joinedAt int64
}

func openFile(string, []byte) (*file, error) { return nil, errors.ErrUnsupported }
func (*file) Write([]byte) (int, error)      { return 0, errors.ErrUnsupported }
func (*file) close() error                   { return nil }
func monotonic() uint64                      { return 0 }

//go:build !linux

package hotspot

import "errors"

func writeMap(int32) error { return errors.ErrUnsupported }

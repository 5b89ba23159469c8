//go:build !linux

package perfdata

import "os"

func mapFile(*os.File, int64) mapping { return nil }

func (mapping) discard() {}

func (mapping) close() {}

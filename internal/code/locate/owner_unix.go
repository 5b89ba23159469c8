//go:build unix

package locate

import (
	"io/fs"
	"syscall"
)

const openNonblocking = syscall.O_NONBLOCK

func owner(info fs.FileInfo) (uid int, known bool) {
	stat, ok := info.Sys().(*syscall.Stat_t)
	if !ok {
		return 0, false
	}
	return int(stat.Uid), true
}

//go:build !unix

package locate

import "io/fs"

const openNonblocking = 0

func owner(fs.FileInfo) (uid int, known bool) { return 0, false }

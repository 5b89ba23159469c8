package cli

import (
	"os"
	"strconv"
)

// handOver gives what jitscope has written as root to the user who ran sudo. They could not open a pack otherwise.
func handOver(path string) {
	uid, uidErr := strconv.Atoi(os.Getenv("SUDO_UID"))
	gid, gidErr := strconv.Atoi(os.Getenv("SUDO_GID"))
	if os.Geteuid() != 0 || uidErr != nil || gidErr != nil {
		return
	}
	if info, err := os.Lstat(path); err == nil && (info.Mode().IsRegular() || info.IsDir()) {
		_ = os.Lchown(path, uid, gid) // Some file systems have no owners.
	}
}

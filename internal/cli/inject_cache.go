package cli

import (
	"cmp"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/output/inject"
)

// reachContainers links the ELF files into perf's build-id cache, if a sampled process still
// runs in a container. perf then looks for all other files inside that container.
func reachContainers(result *inject.Result) (warnings []model.Diagnostic) {
	own, _ := os.Readlink("/proc/self/ns/mnt") // Without it, no other link can be read either.
	isContained := func(p model.Process) bool {
		theirs, err := os.Readlink(fmt.Sprintf("/proc/%d/ns/mnt", p.PID))
		return err == nil && theirs != own
	}
	if !slices.ContainsFunc(result.Profile.Processes, isContained) {
		return nil
	}
	for _, object := range result.Objects {
		if err := linkByBuildID(object); err != nil {
			warnings = append(warnings, model.Diagnostic{
				Code: "running-container", Path: object.Path,
				Message: fmt.Sprintf("perf will look for it inside a container that still runs: %v", err),
				Fix:     "run perf buildid-cache --add on it, or stop the container first",
			})
		}
	}
	return warnings
}

func linkByBuildID(object *inject.Object) error {
	home, _ := os.UserHomeDir() // perf too uses the working folder then.
	id := hex.EncodeToString(object.BuildID())
	folder := filepath.Join(cmp.Or(os.Getenv("PERF_BUILDID_DIR"), filepath.Join(home, ".debug")),
		".build-id", id[:2], id[2:])
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	if err := os.Symlink(object.Path, filepath.Join(folder, "elf")); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

package locate

import (
	"encoding/hex"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// SystemDebugDir is where distributions install debug files.
const SystemDebugDir = "/usr/lib/debug"

var debugExtensions = []string{".debug", ".dbg", ".debuginfo", ".sym", ".unstripped"}

// debugRoots returns the folders that may hold files by build id.
func (h *Host) debugRoots() (roots []string) {
	for _, dir := range h.dirs() {
		roots = append(roots, dir, filepath.Join(dir, SystemDebugDir))
	}
	if !h.DirsOnly {
		roots = append(roots, SystemDebugDir)
		if home, err := os.UserHomeDir(); err == nil {
			roots = append(roots, filepath.Join(home, ".debug"))
		}
	}
	return roots
}

// debugCandidates returns the places for a DebugFile: by build id, then by name.
func (h *Host) debugCandidates(r Request) (candidates []candidate) {
	roots, seen := h.debugRoots(), map[string]bool{}
	for _, p := range slices.Concat(byBuildID(roots, r.BuildID), h.byLink(roots, r), h.likelyDebugFiles(r)) {
		if !seen[p] {
			seen[p] = true
			candidates = append(candidates, candidate{path: p, reason: byID})
		}
	}
	return candidates
}

func byBuildID(roots []string, buildID []byte) (paths []string) {
	if len(buildID) < 2 {
		return nil
	}
	id := hex.EncodeToString(buildID)
	for _, root := range roots {
		entry := filepath.Join(root, ".build-id", id[:2], id[2:])
		// The layouts of distributions, of perf's cache, and of a debuginfod client's.
		paths = append(paths, entry+".debug", filepath.Join(entry, "debug"), filepath.Join(entry, "elf"),
			filepath.Join(root, id, "debuginfo"))
	}
	return paths
}

func (h *Host) byLink(roots []string, r Request) (paths []string) {
	if r.Link == "" {
		return nil
	}
	for _, owner := range append([]string{r.Path}, r.Aliases...) {
		owners := []string{owner}
		if resolved, err := filepath.EvalSymlinks(owner); err == nil {
			owners = append(owners, resolved)
		}
		for _, owner := range owners {
			dir := filepath.Dir(owner)
			if path.IsAbs(r.Link) {
				dir = "/"
			}
			if !h.DirsOnly {
				paths = append(paths, filepath.Join(dir, r.Link), filepath.Join(dir, ".debug", r.Link))
			}
			for _, root := range roots {
				paths = append(paths, filepath.Join(root, dir, r.Link))
			}
		}
	}
	for _, dir := range h.dirs() {
		paths = append(paths, filepath.Join(dir, path.Base(r.Link)), filepath.Join(dir, ".debug", path.Base(r.Link)))
	}
	return paths
}

// likelyDebugFiles returns files in the folders that only their build id can prove right:
// an unstripped copy, and whatever is named like a debug file.
func (h *Host) likelyDebugFiles(r Request) (paths []string) {
	if len(r.BuildID) == 0 {
		return nil
	}
	for _, dir := range h.dirs() {
		paths = append(paths, filepath.Join(dir, path.Base(r.Path)), filepath.Join(dir, path.Clean("/"+r.Path)))
	}
	h.listDebugFiles.Do(func() {
		for _, dir := range h.dirs() {
			entries, _ := os.ReadDir(dir) // an unreadable folder offers nothing
			for _, entry := range entries {
				if slices.Contains(debugExtensions, strings.ToLower(path.Ext(entry.Name()))) {
					h.debugFiles = append(h.debugFiles, filepath.Join(dir, entry.Name()))
				}
			}
		}
	})
	return append(paths, h.debugFiles...)
}

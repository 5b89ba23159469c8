package locate

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
)

// MaxScript is the size of the largest generated script, and of the largest source map, that is read.
const MaxScript = 256 << 20

// findMap returns a copy of a source map. A script chooses the path, so it must lie with that script or near.
func (h *Host) findMap(r Request, accept func(*File) error) (*File, error) {
	paths := []string{filepath.Join(filepath.Dir(r.Path), r.Link)}
	script, err := filepath.EvalSymlinks(r.Path)
	if err != nil {
		script = r.Path
	}
	if filepath.IsAbs(r.Link) {
		paths[0] = r.Link
	} else if script != r.Path {
		paths = append(paths, filepath.Join(filepath.Dir(script), r.Link))
	}
	for _, dir := range h.Dirs {
		paths = append(paths, filepath.Join(dir, filepath.Base(r.Link)))
	}
	failure := fs.ErrNotExist
	for _, path := range paths {
		f, err := h.tryMap(path, filepath.Dir(script))
		if err == nil {
			err = accept(f)
		}
		if err == nil {
			return f, nil
		}
		failure = moreTelling(failure, err)
	}
	return nil, failure
}

func (h *Host) tryMap(path, scriptDir string) (*File, error) {
	resolved, err := resolve(path)
	if errors.Is(err, fs.ErrPermission) {
		return nil, err
	}
	if err != nil {
		return nil, fs.ErrNotExist
	}
	vouched, onlyNamed := liesIn(h.Dirs, resolved), h.DirsOnly || h.origin() == otherMachine
	switch {
	case extension(resolved) != ".map":
		return nil, errors.New("its name does not end in .map")
	case holdsData(strings.TrimSuffix(resolved, filepath.Ext(resolved))):
		return nil, errHoldsData
	case !vouched && (onlyNamed || !liesIn(append(h.ownDirs(), scriptDir), resolved)):
		return nil, errors.New("it lies neither with its script nor in a folder that may be read")
	}
	content, info, err := readText(resolved, MaxScript)
	if err != nil {
		return nil, err
	}
	f := InMemory(path, content)
	f.ModTime, f.Private, f.Vouched = info.ModTime(), IsPrivate(info), vouched
	return f, nil
}

// AdmitEmbedded returns why a source whose text a map holds may not be shown, or nil.
// Bundlers put settings and keys into maps as they do programs.
func AdmitEmbedded(path, text string, functions []string) error {
	path, _, _ = strings.Cut(path, "?") // Bundlers add a query to tell the parts of a file apart.
	switch {
	case holdsData(path):
		return errHoldsData
	case len(text) > MaxSource:
		return fmt.Errorf("it is larger than %d MiB", MaxSource>>20)
	}
	content := []byte(text)
	return admit(path, content, evidence{vouched: true, named: mentionsAny(content, functions)})
}

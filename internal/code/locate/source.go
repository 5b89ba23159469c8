package locate

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// MaxSource is the size of the largest source file that is read.
const MaxSource = 8 << 20

// findSource returns a copy of a source file, if the policy lets it out.
func (h *Host) findSource(r Request, accept func(*File) error) (*File, error) {
	failure := fs.ErrNotExist
	candidates := append(h.rootedCandidates(r), h.sourceCandidates(r.Path)...)
	if r.Installed != "" {
		// Its place tells it from others, and it may have no function that is spelled out.
		candidates, r.Functions = h.installedCandidates(r.Installed), nil
	}
	for _, c := range candidates {
		f, err := h.trySource(r, c)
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

// A sourceCandidate is whole if it keeps all of the recorded path.
type sourceCandidate struct {
	path  string
	whole bool
}

// ownDirs are the folders that the user named or works in.
func (h *Host) ownDirs() []string {
	if h.DirsOnly {
		return h.Dirs
	}
	return append(h.dirs(), ".")
}

func (h *Host) rootedCandidates(r Request) (candidates []sourceCandidate) {
	if !filepath.IsLocal(r.Path) {
		return nil
	}
	for _, dir := range h.ownDirs() {
		for _, root := range h.listed.glob(dir, r.Roots) {
			candidates = append(candidates, sourceCandidate{filepath.Join(root, r.Path), true})
		}
	}
	return candidates
}

// installedCandidates keeps those that lie in a folder of the right name.
func (h *Host) installedCandidates(installed string) []sourceCandidate {
	folder := filepath.Base(filepath.Dir(installed))
	return slices.DeleteFunc(h.sourceCandidates(installed), func(c sourceCandidate) bool {
		return filepath.Base(filepath.Dir(c.path)) != folder
	})
}

// isInPackage reports whether a text names the package in which its path puts it.
func isInPackage(content []byte, path string) bool {
	name := strings.ReplaceAll(filepath.ToSlash(filepath.Dir(path)), "/", ".")
	return name == "." || mentions(content, "package "+name)
}

// sourceCandidates tries the recorded path, and then ever shorter ends of it in the user's folders.
func (h *Host) sourceCandidates(recorded string) (candidates []sourceCandidate) {
	if u, err := url.Parse(recorded); err == nil && u.Scheme == "file" {
		recorded = u.Path // It is an ECMAScript module.
	}
	if filepath.IsAbs(recorded) && !h.DirsOnly {
		candidates = append(candidates, sourceCandidate{filepath.Clean(recorded), true})
	}
	const deepest = 32
	parts := strings.Split(strings.TrimLeft(filepath.ToSlash(filepath.Clean(recorded)), "/"), "/")
	var dirs []string
	for _, dir := range h.ownDirs() {
		if absolute, err := filepath.Abs(dir); err == nil && !slices.Contains(dirs, absolute) {
			dirs = append(dirs, absolute)
		}
	}
	for i := max(len(parts)-deepest, 0); i < len(parts); i++ {
		for _, dir := range dirs {
			candidates = append(candidates, sourceCandidate{filepath.Join(dir, filepath.Join(parts[i:]...)), i == 0})
		}
	}
	return candidates
}

func (h *Host) trySource(r Request, c sourceCandidate) (*File, error) {
	// Most candidates do not exist, which one system call tells.
	if _, err := os.Stat(c.path); errors.Is(err, fs.ErrNotExist) {
		return nil, fs.ErrNotExist
	}
	resolved, err := filepath.EvalSymlinks(c.path)
	if err != nil {
		if c.whole && errors.Is(err, fs.ErrPermission) {
			return nil, err
		}
		return nil, fs.ErrNotExist
	}
	content, info, err := readSource(r.Kind, c.path, resolved)
	named, nameless := err == nil && mentionsAny(content, r.Functions), len(r.Functions) == 0
	if !c.whole && (err != nil || !named && !nameless || r.Roots != nil && !isInPackage(content, r.Path)) {
		return nil, fs.ErrNotExist // another file of the same name
	}
	if err != nil {
		return nil, err
	}
	e := evidence{
		vouched: liesIn(h.Dirs, resolved), near: liesIn(h.ownDirs(), resolved),
		named: named, nameless: nameless, origin: h.origin(),
	}
	if err := admit(resolved, content, e); err != nil {
		return nil, err
	}
	f := InMemory(c.path, content)
	f.ModTime, f.Private, f.Vouched = info.ModTime(), IsPrivate(info), e.vouched
	return f, nil
}

var errHoldsData = errors.New("a file of that name or place holds settings or data, not a program")

func readSource(kind Kind, path, resolved string) ([]byte, fs.FileInfo, error) {
	if holdsData(path) || holdsData(resolved) {
		return nil, nil, errHoldsData
	}
	if kind == Script {
		return readText(resolved, MaxScript)
	}
	return readText(resolved, MaxSource)
}

func readText(resolved string, limit int64) ([]byte, fs.FileInfo, error) {
	file, info, err := OpenRegular(resolved, false)
	if err != nil {
		return nil, nil, err
	}
	defer file.Close()
	if info.Size() > limit {
		return nil, nil, fmt.Errorf("it is larger than %d MiB", limit>>20)
	}
	content := make([]byte, info.Size())
	if _, err := io.ReadFull(file, content); err != nil {
		return nil, nil, err
	}
	if bytes.IndexByte(content[:min(len(content), 8<<10)], 0) >= 0 {
		return nil, nil, errors.New("it is not text")
	}
	return content, info, nil
}

// liesIn reports whether a file lies in one of the folders. In a folder
// that holds everything, such as the home folder or /tmp, only the top level counts.
func liesIn(dirs []string, resolved string) bool {
	home, _ := os.UserHomeDir() // without one, no folder holds it
	if target, err := filepath.EvalSymlinks(home); err == nil {
		home = target
	}
	return slices.ContainsFunc(dirs, func(dir string) bool {
		dir, err := resolve(dir)
		inner, inside := below(dir, resolved)
		if err != nil || !inside {
			return false
		}
		if _, broad := below(dir, home); broad || dir == filepath.Dir(dir) || worldWritable(dir) {
			return filepath.Dir(inner) == "."
		}
		return !strings.Contains("/"+filepath.ToSlash(inner), "/.")
	})
}

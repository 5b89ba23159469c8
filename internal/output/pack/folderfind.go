package pack

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"maps"
	"strings"

	"github.com/jitscope/jitscope/internal/code/locate"
	"github.com/jitscope/jitscope/internal/format/sourcemap"
)

// Find implements locate.Locator, for what the packs have in common. Each holds only its own sampled part of that.
func (f *Folder) Find(r locate.Request, accept func(*locate.File) error) (found *locate.File, err error) {
	switch r.Kind {
	case locate.KernelSymbols:
		found = locate.InMemory(f.Name, listSymbols(joinedAnchor, madeUpAnchor, f.kernel.symbols))
		if len(f.kernel.symbols) == 0 {
			err = f.kernel.failure
		}
	case locate.Source:
		found, err = f.join(r, joinSources)
	case locate.Script:
		found, err = f.join(r, joinMaps)
	default:
		err = fs.ErrNotExist
	}
	if err == nil && accept != nil {
		err = accept(found)
	}
	if err != nil {
		return nil, err
	}
	return found, nil
}

func (f *Folder) join(r locate.Request, join func([]*locate.File) (*locate.File, error)) (*locate.File, error) {
	var files []*locate.File
	failure := fs.ErrNotExist
	for _, m := range f.members {
		switch file, err := m.pack.Find(r, nil); {
		case err == nil:
			files = append(files, file)
		case errors.Is(failure, fs.ErrNotExist):
			failure = err
		}
	}
	if len(files) == 0 {
		return nil, failure
	}
	return join(files)
}

// joinSources fills in the lines that each pack has. If two disagree, it is the latest text, marked as edited.
func joinSources(files []*locate.File) (*locate.File, error) {
	var lines []string
	var edited, private bool
	for _, file := range files {
		content, err := io.ReadAll(io.LimitReader(file.Reader(), locate.MaxSource))
		if err != nil {
			return nil, err
		}
		own := strings.Split(string(content), "\n")
		for i, line := range lines[:min(len(lines), len(own))] {
			if line != "" && own[i] != "" && line != own[i] {
				lines, edited = nil, true
				break
			}
		}
		lines = append(lines, make([]string, max(len(own)-len(lines), 0))...)
		for i, line := range own {
			lines[i] = cmp.Or(line, lines[i])
		}
		edited, private = edited || file.Edited, private || file.Private
	}
	joined := locate.InMemory(files[0].Path, []byte(strings.Join(lines, "\n")))
	joined.Vouched, joined.Edited, joined.Private = true, edited, private
	return joined, nil
}

// joinMaps keeps the answers on which the packs agree.
func joinMaps(files []*locate.File) (*locate.File, error) {
	var positions []map[sourcemap.Point]sourcemap.Origin
	var functions []map[sourcemap.Function]sourcemap.Origin
	for _, file := range files {
		if e := file.ReaderAt.(*packedMap).excerpt; e.Problem.Code == "" {
			positions, functions = append(positions, e.Positions), append(functions, e.Functions)
		}
	}
	if len(positions) == 0 {
		return files[0], nil
	}
	joined := &sourcemap.Excerpt{Positions: agreed(positions), Functions: agreed(functions)}
	return &locate.File{ReaderAt: &packedMap{strings.NewReader(""), joined}, Path: files[0].Path}, nil
}

func agreed[K, V comparable](tables []map[K]V) map[K]V {
	joined := map[K]V{}
	for _, table := range tables {
		maps.Copy(joined, table)
	}
	for _, table := range tables {
		for key, value := range table {
			if joined[key] != value {
				delete(joined, key)
			}
		}
	}
	return joined
}

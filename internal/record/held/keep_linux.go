package held

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/jitscope/jitscope/internal/atomicfile"
	"github.com/jitscope/jitscope/internal/code/locate"
)

// indexName is the file that lists, as JSON, what the recorder has put into a folder. All else there is the user's.
const indexName = ".jitscope-index.json"

// A keeper copies files into a folder.
type keeper struct {
	folder string
	names  []string
	err    error
}

// Keep copies into a folder the files that a later conversion would not find, or
// not trust, where they are. Those under doomed are about to be removed. The folder is made only if needed.
// It moves the further files there too. It returns the files and folders that it has made.
func (h *Files) Keep(folder, doomed string, further []string) (made []string, _ error) {
	k := &keeper{folder: folder}
	stays := func(f *file, recorded string) bool {
		now, err := os.Stat(recorded)
		return err == nil && f.info != nil && os.SameFile(now, f.info) && !strings.HasPrefix(recorded, doomed+"/") &&
			f.limit == 0
	}
	taken := map[string]*file{}
	for key, f := range h.binaries {
		name := path.Clean(f.path)
		if other := taken[name]; other != nil && other != f {
			name = path.Base(name) // Two builds had one path.
		}
		if taken[name] != f && !stays(f, locate.Undeleted(key.path)) {
			k.copy(name, f)
		}
		taken[name] = f
	}
	for _, p := range h.all() {
		for _, f := range p.dumps {
			if !stays(f, f.path) {
				k.copy(path.Join(strconv.Itoa(int(p.pid)), p.keptName(f)), f)
			}
		}
		// A map is always kept, since its times belong beside it.
		if p.perfMap != nil {
			k.copy(fmt.Sprintf("perf-%d.map", p.pid), p.perfMap)
		}
	}
	for _, from := range further {
		k.move(from)
	}
	if len(k.names) > 0 {
		index, _ := json.Marshal(k.names) // Strings always encode.
		k.write(indexName, strings.NewReader(string(index)))
	}
	for _, name := range k.names {
		for ; name != "."; name = path.Dir(name) {
			made = append(made, filepath.Join(folder, name))
		}
	}
	if len(made) > 0 {
		made = append(made, folder)
	}
	return made, k.err
}

// keptName is a dump's base name, or its whole path if another of the process's has that name too.
func (p *process) keptName(dump *file) string {
	for _, other := range p.dumps {
		if other != dump && path.Base(other.path) == path.Base(dump.path) {
			return dump.path
		}
	}
	return path.Base(dump.path)
}

func (k *keeper) copy(name string, f *file) {
	content, err := f.content()
	if err != nil {
		k.err = errors.Join(k.err, err)
		return
	}
	k.write(name, content.Reader())
	if len(content.Growth) > 0 {
		k.write(name+locate.GrowthSuffix, strings.NewReader(string(locate.EncodeGrowth(content.Growth))))
	}
}

func (k *keeper) move(from string) {
	name := filepath.Base(from)
	if filepath.Dir(from) == filepath.Clean(k.folder) {
		k.names = append(k.names, name)
		return
	}
	f, err := os.Open(from)
	if err != nil {
		k.err = errors.Join(k.err, err)
		return
	}
	defer f.Close()
	k.write(name, f)
	if k.err == nil {
		k.err = os.Remove(from)
	}
}

func (k *keeper) write(name string, content io.Reader) {
	name = strings.TrimPrefix(name, "/")
	target := filepath.Join(k.folder, name)
	_, err := os.Lstat(target)
	switch {
	case errors.Is(err, fs.ErrNotExist) || slices.Contains(k.names, name):
		err = os.MkdirAll(filepath.Dir(target), 0o700)
	case err == nil:
		err = fmt.Errorf("cannot write %s: it exists, and is not known to be jitscope's; remove it", target)
	}
	if err == nil {
		err = atomicfile.Write(context.Background(), target, 0o600, func(dst *os.File) error {
			_, err := io.Copy(dst, content)
			return err
		})
	}
	if err == nil {
		k.names = append(k.names, name)
	}
	k.err = errors.Join(k.err, err)
}

// RemoveKept removes what Keep has put into a folder, and then the folders that are empty.
func RemoveKept(folder string) {
	root, err := os.OpenRoot(folder)
	if err != nil {
		return
	}
	defer root.Close()
	var names []string
	index, err := root.ReadFile(indexName)
	if err != nil || json.Unmarshal(index, &names) != nil {
		return
	}
	// Removing fails for a folder that still holds something, which then stays.
	for _, name := range append(names, indexName) {
		for name != "." && root.Remove(name) == nil {
			name = path.Dir(name)
		}
	}
	_ = syscall.Rmdir(folder)
}

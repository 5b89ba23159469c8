package convert

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/jitscope/jitscope/internal/code/locate"
	"github.com/jitscope/jitscope/internal/output/pack"
)

// packsIn returns the paths of the packs in a folder, unless perf wrote that.
func packsIn(folder string) (paths []string) {
	if info, err := os.Stat(folder); err != nil || !info.IsDir() || folder == "-" {
		return nil
	}
	if info, err := os.Stat(filepath.Join(folder, "data")); err == nil && info.Mode().IsRegular() {
		return nil
	}
	entries, _ := os.ReadDir(folder) // The other kind of folder has the same error to report.
	for _, entry := range entries {
		name := entry.Name()
		if strings.HasSuffix(strings.ToLower(name), ".jitpack") && !strings.HasPrefix(name, ".") && !entry.IsDir() {
			paths = append(paths, filepath.Join(folder, name))
		}
	}
	return paths
}

// asFolder opens packs as one recording. It closes the input if that fails.
func (in *Input) asFolder(ctx context.Context, paths []string, host *locate.Host, options Options) (*Input, error) {
	folder := &pack.Folder{Name: in.Name}
	if len(host.Dirs) > 0 {
		folder.Further = host
	}
	for _, path := range paths {
		part, err := in.openPart(path, host)
		if err == nil {
			err = folder.Add(ctx, part)
		}
		// A recorder may be removing its oldest windows meanwhile.
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			folder.LeaveOut(path, err)
		}
	}
	err := folder.Open(ctx, options.Filter.From, options.Filter.To)
	if err == nil {
		err = in.usePack(folder, host, options)
	}
	if err != nil {
		_ = errors.Join(folder.Close(), in.Close())
		return nil, fmt.Errorf("%s: %w", in.Name, err)
	}
	return in, nil
}

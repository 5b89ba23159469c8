package cli

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/jitscope/jitscope/internal/code/locate"
	"github.com/jitscope/jitscope/internal/convert"
)

// writeByDefault writes an output whose name the user did not type, and so replaces no file.
// An earlier output of jitscope's gets ".old" into its name. It returns the name that it took.
func writeByDefault(ctx context.Context, result *convert.Result, o output) (string, error) {
	extension := filepath.Ext(o.path)
	stem := strings.TrimSuffix(o.path, extension)
	// Nothing is moved until the new file is whole.
	whole := ".jitscope-" + rand.Text()[:12] + extension
	if err := result.WriteFile(ctx, whole, o.format); err != nil {
		return "", errors.New(strings.ReplaceAll(err.Error(), whole, o.path))
	}
	defer os.Remove(whole)
	for n := 1; ; n++ {
		name, old := stem+extension, stem+".old"+extension
		if isFree(name) {
			return name, os.Rename(whole, name)
		}
		if isOwn(name, o.format) && (isFree(old) || isOwn(old, o.format)) && os.Rename(name, old) == nil {
			return name, os.Rename(whole, name)
		}
		const mostNames = 1000
		if n == mostNames {
			return "", fmt.Errorf("cannot write %s: that name and %d like it are taken; name the output with -o",
				o.path, n)
		}
		stem = fmt.Sprintf("%s-%d", strings.TrimSuffix(o.path, extension), n)
	}
}

func isFree(path string) bool {
	_, err := os.Lstat(path)
	return errors.Is(err, fs.ErrNotExist)
}

// isOwn reports whether jitscope wrote a file.
func isOwn(path string, format convert.Format) bool {
	f, info, err := locate.OpenRegular(path, false)
	if err != nil {
		return false
	}
	defer f.Close()
	return format.Wrote(f, info.Size())
}

// Package atomicfile writes a file whole or not at all.
package atomicfile

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// Write has fill write a temporary file, which then takes path's place. After
// an error or a cancellation, an earlier file at path is as it was. A device or
// a FIFO is written directly.
func Write(ctx context.Context, path string, perm fs.FileMode, fill func(*os.File) error) error {
	if err := write(ctx, path, perm, fill); err != nil {
		if detail := new(*fs.PathError); errors.As(err, detail) && filepath.Ext((*detail).Path) == ".partial" {
			err = (*detail).Err // the temporary name would only confuse
		}
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return nil
}

func write(ctx context.Context, path string, perm fs.FileMode, fill func(*os.File) error) error {
	if old, err := os.Stat(path); err == nil {
		if !old.Mode().IsRegular() {
			f, err := os.OpenFile(path, os.O_WRONLY, 0)
			if err != nil {
				return err
			}
			return errors.Join(fill(f), f.Close())
		}
		perm &= old.Mode().Perm() | 0o600
		path, err = filepath.EvalSymlinks(path)
		if err != nil {
			return err
		}
	}
	temporary := filepath.Join(filepath.Dir(path), ".jitscope-"+rand.Text()[:12]+".partial")
	f, err := os.OpenFile(temporary, os.O_RDWR|os.O_CREATE|os.O_EXCL, perm)
	if err != nil {
		return err
	}
	err = fill(f)
	if closeErr := f.Close(); err == nil {
		err = closeErr
	}
	if err == nil {
		err = ctx.Err()
	}
	if err == nil {
		err = os.Rename(temporary, path)
	}
	if err != nil {
		_ = os.Remove(temporary)
	}
	return err
}

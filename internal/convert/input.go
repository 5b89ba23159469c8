package convert

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/jitscope/jitscope/internal/code/locate"
	"github.com/jitscope/jitscope/internal/convert/symbolize"
	"github.com/jitscope/jitscope/internal/format/perfdata"
	"github.com/jitscope/jitscope/internal/output/pack"
)

// Input is an open recording, and the way to the files that it names.
type Input struct {
	Name      string
	Recording *perfdata.File
	Files     locate.Locator

	open  []*os.File
	spool string
	pack  packed // nil for any other input
	// stdin is the file behind standard input, if the recording came from there.
	stdin fs.FileInfo
	// saved is when the recording was last written to, or zero.
	saved   time.Time
	excerpt symbolize.Excerpt
}

// Open opens a recording: a file, a directory of perf record --threads, a pack, a folder of packs, or "-".
func Open(ctx context.Context, path string, options Options) (*Input, error) {
	in := &Input{Name: path}
	host := &locate.Host{Dirs: slices.Clone(options.SymbolDirs)}
	in.Files = host
	if options.Files != nil {
		in.Files = locate.Chain{options.Files, host}
	}
	if path == "-" {
		in.Name = cmp.Or(options.Name, "standard input")
	}
	if err := options.checkSymbolDirs(); err != nil {
		_ = in.Close()
		return nil, err
	}
	if packs := packsIn(path); len(packs) > 0 {
		return in.asFolder(ctx, packs, host, options)
	}
	parts, err := in.openParts(ctx, path, options.Stdin, host)
	if err == nil && pack.Is(parts[0].Data) {
		err = in.openPack(ctx, parts[0], host, options)
	} else if err == nil {
		if servers := locate.NewDebuginfod(ctx, options.NoLines); servers != nil {
			in.Files = locate.Chain{in.Files, servers}
		}
		in.Recording, err = perfdata.Open(parts...)
		if errors.Is(err, perfdata.ErrNotPerfData) {
			err = describeOther(parts[0])
		}
		if err == nil && in.Recording.Info.Symbols != nil {
			in.Files = locate.Chain{in.Files, &storedNames{info: &in.Recording.Info}}
		}
	}
	if err != nil {
		_ = in.Close()
		if detail := new(*fs.PathError); errors.As(err, detail) && (*detail).Path == path {
			err = (*detail).Err
		}
		return nil, fmt.Errorf("%s: %w", in.Name, err)
	}
	host.Machine = func() locate.Machine {
		info := &in.Recording.Info
		return locate.Machine{OSRelease: info.OSRelease, Arch: info.Arch, Hostname: info.Hostname}
	}
	return in, nil
}

func (o *Options) checkSymbolDirs() error {
	for _, dir := range o.SymbolDirs {
		if info, err := os.Stat(dir); err != nil || !info.IsDir() {
			return fmt.Errorf("the symbol folder %s is not a folder", dir)
		}
	}
	return nil
}

func (in *Input) openParts(
	ctx context.Context, path string, stdin io.Reader, host *locate.Host,
) ([]perfdata.Part, error) {
	if path == "-" {
		host.Near = []string{"."}
		if f, ok := stdin.(*os.File); ok {
			in.stdin, _ = f.Stat() // After an error, it is no file that could be replaced.
		}
		return in.spoolFrom(ctx, func() (io.Reader, error) { return stdin, nil })
	}
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	host.Kept, host.Near = path+locate.KeptSuffix, []string{filepath.Dir(filepath.Clean(path))}
	switch {
	case info.Mode()&fs.ModeNamedPipe != 0:
		return in.spoolFrom(ctx, func() (io.Reader, error) { return os.Open(path) })
	case info.IsDir():
		host.Near = append(host.Near, path)
		return in.openDirectory(path, host)
	}
	part, err := in.openPart(path, host)
	if err == nil && filepath.Base(path) == "data" {
		if _, err := os.Stat(path + ".0"); err == nil {
			return in.addThreadFiles([]perfdata.Part{part}, host)
		}
	}
	return []perfdata.Part{part}, err
}

func (in *Input) openPart(path string, host *locate.Host) (perfdata.Part, error) {
	f, info, err := locate.OpenRegular(path, true)
	if err != nil {
		return perfdata.Part{}, err
	}
	if host.Recording == nil {
		host.Recording, in.saved = info, info.ModTime()
	}
	in.open = append(in.open, f)
	return perfdata.Part{Name: path, Data: f, Size: info.Size()}, nil
}

func (in *Input) openDirectory(dir string, host *locate.Host) ([]perfdata.Part, error) {
	head, err := in.openPart(filepath.Join(dir, "data"), host)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errors.New(
			"it is a folder with no packs, and not one that perf record --threads wrote; name the recording in it")
	}
	if err != nil {
		return nil, err
	}
	return in.addThreadFiles([]perfdata.Part{head}, host)
}

func (in *Input) addThreadFiles(parts []perfdata.Part, host *locate.Host) ([]perfdata.Part, error) {
	dir := filepath.Dir(parts[0].Name)
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		var n uint
		if _, err := fmt.Sscanf(entry.Name(), "data.%d\n", &n); err != nil {
			continue
		}
		part, err := in.openPart(filepath.Join(dir, entry.Name()), host)
		if err != nil {
			return nil, err
		}
		parts = append(parts, part)
	}
	return parts, nil
}

// spoolFrom reads a stream to its end first: until the recorded program has
// exited, its dumps are incomplete.
func (in *Input) spoolFrom(ctx context.Context, open func() (io.Reader, error)) ([]perfdata.Part, error) {
	f, err := os.CreateTemp("", "jitscope-input-*")
	if err != nil {
		return nil, err
	}
	in.open = append(in.open, f)
	if err := os.Remove(f.Name()); err != nil {
		in.spool = f.Name()
	}
	var size int64
	done := make(chan error, 1)
	go func() { // a read from a pipe cannot be cancelled
		src, err := open()
		if err == nil && src != nil {
			size, err = io.Copy(f, src)
		}
		if file, ok := src.(*os.File); ok && file != os.Stdin {
			_ = file.Close()
		}
		done <- err
	}()
	select {
	case err := <-done:
		return []perfdata.Part{{Name: in.Name, Data: f, Size: size}}, err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// Close closes the recording and every file found through Files.
func (in *Input) Close() error {
	err := in.Files.Close()
	for _, f := range in.open {
		err = errors.Join(err, f.Close())
	}
	if in.spool != "" {
		err = errors.Join(err, os.Remove(in.spool))
	}
	in.open, in.spool = nil, ""
	return err
}

// Is reports whether path is one of the recording's own files.
func (in *Input) Is(path string) bool {
	other, err := os.Stat(path)
	if err != nil {
		return false
	}
	if in.stdin != nil && in.stdin.Mode().IsRegular() && os.SameFile(in.stdin, other) {
		return true
	}
	return slices.ContainsFunc(in.open, func(f *os.File) bool {
		own, err := f.Stat()
		return err == nil && os.SameFile(own, other)
	})
}

package convert

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"slices"
	"time"

	"github.com/jitscope/jitscope/internal/code/image"
	"github.com/jitscope/jitscope/internal/code/locate"
	"github.com/jitscope/jitscope/internal/convert/symbolize"
	"github.com/jitscope/jitscope/internal/format/perfdata"
)

// Series converts the windows of a recording, one after another. It reads each binary only once.
type Series struct {
	options Options
	shelf   *image.Shelf
	// lasting finds what goes onto the shelf. It asks current first.
	lasting locate.Locator
	current *currentFiles
}

// Window is a recording of its own, which tells of the times from From up to To.
type Window struct {
	Data     perfdata.Part
	Files    locate.Locator
	From, To uint64
	// Date is that at From.
	Date time.Time
}

// currentFiles are those of the window that is being converted.
type currentFiles struct {
	files   locate.Locator
	machine locate.Machine
}

// Find implements locate.Locator.
func (c *currentFiles) Find(r locate.Request, accept func(*locate.File) error) (*locate.File, error) {
	if c.files == nil {
		return nil, fs.ErrNotExist
	}
	return c.files.Find(r, accept)
}

// Close implements locate.Locator. The files are the recorder's.
func (*currentFiles) Close() error { return nil }

// NewSeries returns a Series, which the caller closes.
func NewSeries(ctx context.Context, options Options) (*Series, error) {
	if err := options.checkSymbolDirs(); err != nil {
		return nil, err
	}
	s := &Series{options: options, current: &currentFiles{}}
	s.options.MayBeEmpty = true
	lasting := locate.Chain{s.current, s.newHost()}
	if servers := locate.NewDebuginfod(ctx, options.NoLines); servers != nil {
		lasting = append(lasting, servers)
	}
	s.lasting, s.shelf = lasting, image.NewShelf(lasting)
	return s, nil
}

func (s *Series) newHost() *locate.Host {
	machine := func() locate.Machine { return s.current.machine }
	return &locate.Host{Dirs: slices.Clone(s.options.SymbolDirs), Machine: machine}
}

// Convert converts the next window. The caller closes the Result before it converts another.
func (s *Series) Convert(ctx context.Context, w Window) (*Result, error) {
	recording, err := perfdata.Open(w.Data)
	if err != nil {
		return nil, err
	}
	info := &recording.Info
	s.current.files = w.Files
	s.current.machine = locate.Machine{OSRelease: info.OSRelease, Arch: info.Arch, Hostname: info.Hostname}
	input := &Input{
		Name: w.Data.Name, Recording: recording, Files: locate.Chain{s.current, s.newHost()},
		saved: time.Now(), excerpt: symbolize.Excerpt{Began: info.ClockTime, From: w.From, To: w.To},
	}
	r := &Result{Input: input, Images: s.shelf.NewRegistry(input.Files, s.options.runtimes()), Options: s.options}
	r.Options.Replayed = func() { excuseOpenEnds(r.Images.Feeds) }
	if err := r.build(ctx); err != nil {
		_ = r.Close()
		return nil, err
	}
	r.Meta.Wall = w.Date.Add(time.Duration(r.Meta.Start - w.From))
	return r, nil
}

// excuseOpenEnds keeps a dump that is still being written from counting as damaged.
func excuseOpenEnds(feeds []*image.Feed) {
	for _, f := range feeds {
		if f.Catalog != nil && f.Program.End == 0 && errors.Is(f.Catalog.Damage, io.ErrUnexpectedEOF) {
			f.Catalog.Damage = nil
		}
	}
}

// Shrink forgets what was read of the binaries, which grows with the code that has had samples.
func (s *Series) Shrink() { s.shelf.Clear() }

// Close releases the files.
func (s *Series) Close() error { return s.lasting.Close() }

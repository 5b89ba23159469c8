package convert

import (
	"context"
	"io"

	"github.com/jitscope/jitscope/internal/code/image"
	"github.com/jitscope/jitscope/internal/code/locate"
	"github.com/jitscope/jitscope/internal/convert/window"
	"github.com/jitscope/jitscope/internal/format/perfdata"
	"github.com/jitscope/jitscope/internal/output/pack"
)

// packed is a pack, or a folder of them.
type packed interface {
	locate.Locator
	Walked() bool
	Screened() bool
	LacksSource() bool
	Recording() (*perfdata.File, error)
	Play(context.Context, *perfdata.File, *image.Registry, pack.Playing) (*window.Result, error)
}

func writePack(ctx context.Context, dst io.Writer, r *Result) error {
	return pack.Write(ctx, dst, pack.Conversion{
		Profile: r.Profile, View: r.window.View, Shown: r.names, Events: r.window.Events,
		Warnings: r.ofRecording, NoLines: r.Options.NoLines, Private: r.isPrivate(),
		NoSource: r.Options.NoSource || r.Input.pack != nil && r.Input.pack.LacksSource(),
	})
}

// openPack puts a pack in place of this machine's files, but for the folders that the user named.
func (in *Input) openPack(ctx context.Context, part perfdata.Part, host *locate.Host, options Options) error {
	p, err := pack.Open(ctx, in.Name, part.Data, part.Size)
	if err != nil {
		return err
	}
	return in.usePack(p, host, options)
}

func (in *Input) usePack(p packed, host *locate.Host, options Options) (err error) {
	host.DirsOnly = true
	in.pack, in.Files = p, p
	if len(host.Dirs) > 0 {
		in.Files = locate.Chain{p, host}
	}
	if options.Files != nil {
		in.Files = locate.Chain{options.Files, in.Files}
	}
	in.Recording, err = p.Recording()
	return err
}

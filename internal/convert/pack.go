package convert

import (
	"context"
	"io"

	"github.com/jitscope/jitscope/internal/code/locate"
	"github.com/jitscope/jitscope/internal/format/perfdata"
	"github.com/jitscope/jitscope/internal/output/pack"
)

func writePack(ctx context.Context, dst io.Writer, r *Result) error {
	return pack.Write(ctx, dst, pack.Conversion{
		Profile: r.Profile, View: r.window.View, Generated: r.names, Events: r.window.Events,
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

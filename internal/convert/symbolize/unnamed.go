package symbolize

import (
	"github.com/jitscope/jitscope/internal/code/image"
	"github.com/jitscope/jitscope/internal/model"
)

// DiagnoseJIT explains the JIT code without a sure name, in a window's profile
// that gets no names. With binaries, it explains the missing ones too.
func DiagnoseJIT(p *model.Profile, view *image.View, binaries bool) {
	namings := make([]*naming, len(view.Sites))
	named, unnamed, open := &naming{symbol: &symbol{}}, &naming{}, &naming{open: &opening{several: true}}
	for row := range namings {
		switch site := view.Site(row); {
		case site.Doubt != nil:
			namings[row] = open
		case site.Kind == model.Kernel, site.Kind == model.Native && !binaries:
			namings[row] = named
		default:
			namings[row] = unnamed
		}
	}
	diagnose(p, view, namings)
}

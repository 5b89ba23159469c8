package symbolize

import (
	"github.com/jitscope/jitscope/internal/code/image"
	"github.com/jitscope/jitscope/internal/model"
)

// DiagnoseJIT explains the JIT code without a sure name, in a profile that
// replay has begun and that gets no names. With binaries, it explains the
// missing ones too.
func DiagnoseJIT(p *model.Profile, images *image.Registry, binaries bool) {
	s := &Symbolizer{images: images, namings: make([]*naming, len(images.Sites))}
	named, unnamed := &naming{symbol: &symbol{}}, &naming{}
	for i, site := range images.Sites {
		if s.namings[i] = unnamed; site.Kind == model.Kernel || site.Kind == model.Native && !binaries {
			s.namings[i] = named
		}
	}
	s.diagnose(p)
}

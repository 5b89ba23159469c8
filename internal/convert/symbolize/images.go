package symbolize

import (
	"cmp"
	"strings"

	"github.com/jitscope/jitscope/internal/code/locate"
	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/runtimes"
)

// nameImage renames those of a binary's sites that a runtime has compiled ahead of time from its own language.
// They are then functions like those that it compiles while it runs.
func nameImage(known runtimes.List, sites []*naming) {
	// What is inlined into the runtime's own code is not the program either.
	type inlining struct {
		function *function
		file     string
		managed  bool
	}
	renamed, files := map[inlining]*function{}, map[string]string{}
	respell := func(s *symbol, file string) string {
		if _, seen := files[file]; !seen && s.function.file != "" {
			name, _ := s.runtime.ParseImage(s.Name, file)
			files[file] = name.File
		}
		return cmp.Or(files[file], file)
	}
	for _, site := range sites {
		s := site.symbol
		if s == nil {
			continue
		}
		if !s.isExamined {
			s.isExamined = true
			if name, ok := known.ParseImage(s.Name, s.function.file); ok {
				s.function, s.Tier, s.runtime = imageFunction(name, s.function.start), name.Tier, name.Runtime
			}
		}
		if s.runtime == nil {
			continue
		}
		site.file = respell(s, site.file)
		for i := range site.inlined {
			in := &site.inlined[i]
			key := inlining{in.function, in.file, s.function.managed}
			if renamed[key] == nil {
				renamed[key] = inlinedInImage(s, in)
			}
			in.function, in.file = renamed[key], respell(s, in.file)
		}
	}
}

func imageFunction(name runtimes.Name, start int32) function {
	f := jitFunction(name, nil)
	f.start, f.role = start, name.Role
	if !f.managed {
		f.kind = model.Native
	}
	return f
}

// inlinedInImage takes a function's file from its code where debug data does not say where it is declared.
func inlinedInImage(outer *symbol, in *inlined) *function {
	f := in.function
	name, ok := outer.runtime.ParseImage(f.name, cmp.Or(f.file, in.file))
	if !ok {
		return f
	}
	if name.Managed && !outer.function.managed {
		// The signature leaves the plain label to the program's copy.
		name.Managed, name.Signature = false, strings.TrimSpace("in the runtime "+name.Signature)
	}
	renamed := imageFunction(name, f.start)
	return &renamed
}

// installedSource returns where the runtime that ran keeps a source file of its own, or "" for any other file.
func (s *Symbolizer) installedSource(file string) string {
	for _, r := range s.images.Runtimes {
		if r.OwnSource == nil {
			continue
		}
		for _, b := range s.images.Binaries {
			if installed := r.OwnSource(locate.Undeleted(b.Request.Path), file); installed != "" {
				return installed
			}
		}
	}
	return ""
}

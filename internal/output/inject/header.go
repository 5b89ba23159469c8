package inject

import (
	"context"
	"errors"
	"io"
	"maps"

	"github.com/jitscope/jitscope/internal/format/perfdata"
	"github.com/jitscope/jitscope/internal/stack/walk"
)

// readPipeHeader learns the events of a recording in the pipe layout, where
// they are records. It returns the formats of its tracepoints, if it has any.
func readPipeHeader(ctx context.Context, file *perfdata.File) (traceFormats []byte, err error) {
	if !file.Pipe {
		return nil, nil
	}
	err = file.Records(ctx, func(r *perfdata.Record) (err error) {
		if r.Type == perfdata.RecordTracingData && r.Offset >= 0 {
			body := r.Body()
			traceFormats, err = io.ReadAll(io.NewSectionReader(file.Parts[0].Data,
				r.Offset+int64(len(r.Data)), int64(body.U32())))
		}
		return err
	})
	return traceFormats, err
}

// planEvents returns the output's events, and notes whose stack copies become callchains.
func (w *rewriter) planEvents(file *perfdata.File) (events []*perfdata.Event, err error) {
	for _, e := range file.Events {
		if len(e.Raw) != len(file.Events[0].Raw) {
			return nil, errors.New("its events are described in different sizes, which perf never does")
		}
		unwound := walk.Unwinds(e, file.Info.Arch)
		if unwound {
			e, w.unwinds = e.WithChains(file.Order), true
		}
		events = append(events, e)
		w.unwound = append(w.unwound, unwound)
	}
	if len(events) == 0 {
		return nil, errors.New("it describes no events")
	}
	return events, nil
}

// features returns the input's description, as it holds for the output.
func features(file *perfdata.File, out *perfdata.Writer, traceFormats []byte, objects []*Object) map[int][]byte {
	kept := maps.Clone(file.Features)
	for _, n := range []int{perfdata.FeatureAuxtrace, perfdata.FeatureDirFormat, perfdata.FeatureCompressed} {
		delete(kept, n)
	}
	if traceFormats != nil {
		kept[perfdata.FeatureTracingData] = traceFormats
	}
	ids := map[string][]byte{}
	for path, id := range file.Info.BuildIDs {
		if file.Pipe && id != nil { // they were records
			ids[path] = id
		}
	}
	for _, o := range objects {
		ids[o.Path] = o.elf.buildID
	}
	fresh := out.Describe(perfdata.Info{BuildIDs: ids})
	kept[perfdata.FeatureEventDesc] = fresh[perfdata.FeatureEventDesc]
	if len(ids) > 0 {
		kept[perfdata.FeatureBuildID] = append(fresh[perfdata.FeatureBuildID], kept[perfdata.FeatureBuildID]...)
	}
	return kept
}

package otlp

import (
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"strings"

	common "go.opentelemetry.io/proto/slim/otlp/common/v1"
	profiles "go.opentelemetry.io/proto/slim/otlp/profiles/v1development"
	"google.golang.org/protobuf/proto"

	"github.com/jitscope/jitscope/internal/model"
)

// A dictionary builds the tables of one request. They hold each item once, and only if it is used.
type dictionary struct {
	*Profile
	tables *profiles.ProfilesDictionary
	// measure returns the most that a message adds to the request. size is their sum.
	measure func(proto.Message) int
	size    int

	strings    map[string]int32
	attributes map[attribute]int32
	functions  map[function]int32
	mappings   map[int32]int32 // by module
	locations  map[int32]int32 // by site
	encoded    map[string]int32
}

type attribute struct {
	key   string
	value any // a string or an int64
}

type function struct {
	name, symbol, file string
	line               int32
}

func newDictionary(p *Profile, measure func(proto.Message) int, noLink *profiles.Link) *dictionary {
	// Each table starts with its zero value, which index 0 stands for.
	return &dictionary{
		Profile: p, measure: measure,
		tables: &profiles.ProfilesDictionary{
			MappingTable: []*profiles.Mapping{{}}, LocationTable: []*profiles.Location{{}},
			FunctionTable: []*profiles.Function{{}},
			LinkTable:     []*profiles.Link{noLink}, StringTable: []string{""},
			AttributeTable: []*profiles.KeyValueAndUnit{{}},
			StackTable:     []*profiles.Stack{{}},
		},
		strings: map[string]int32{"": 0}, attributes: map[attribute]int32{}, functions: map[function]int32{},
		mappings: map[int32]int32{model.None: 0}, locations: map[int32]int32{}, encoded: map[string]int32{},
	}
}

// snapshot returns the tables as they are now. They only ever grow.
func (d *dictionary) snapshot() *profiles.ProfilesDictionary {
	t := d.tables
	return &profiles.ProfilesDictionary{
		MappingTable: t.MappingTable, LocationTable: t.LocationTable, FunctionTable: t.FunctionTable,
		LinkTable:   t.LinkTable,
		StringTable: t.StringTable, AttributeTable: t.AttributeTable, StackTable: t.StackTable,
	}
}

// intern returns the index of the item with a key, and builds the item if it is new.
func intern[K comparable, M proto.Message](d *dictionary, index map[K]int32, key K, table *[]M, build func() M) int32 {
	i, seen := index[key]
	if !seen {
		item := build()
		i = int32(len(*table))
		*table = append(*table, item)
		index[key] = i
		d.size += d.measure(item)
	}
	return i
}

// text makes a name fit for a protobuf string, and for whatever shows it.
func text(s string) string { return strings.ToValidUTF8(model.Printable(s), "\uFFFD") }

func value(v any) *common.AnyValue {
	if n, ok := v.(int64); ok {
		return &common.AnyValue{Value: &common.AnyValue_IntValue{IntValue: n}}
	}
	return &common.AnyValue{Value: &common.AnyValue_StringValue{StringValue: text(v.(string))}}
}

func (d *dictionary) string(s string) int32 {
	i, seen := d.strings[s]
	if !seen {
		v := value(s)
		i = int32(len(d.tables.StringTable))
		d.tables.StringTable = append(d.tables.StringTable, v.GetStringValue())
		d.strings[s] = i
		d.size += d.measure(v)
	}
	return i
}

func (d *dictionary) attribute(key string, v any) int32 {
	return intern(d, d.attributes, attribute{key, v}, &d.tables.AttributeTable, func() *profiles.KeyValueAndUnit {
		return &profiles.KeyValueAndUnit{KeyStrindex: d.string(key), Value: value(v)}
	})
}

func (d *dictionary) valueType(name, unit string) *profiles.ValueType {
	return &profiles.ValueType{TypeStrindex: d.string(name), UnitStrindex: d.string(unit)}
}

// stack returns the index of the stack that ends at a node of Calls.
func (d *dictionary) stack(call int32) int32 {
	var locations []int32
	key := []byte{'s'}
	for site := range d.SitesOf(call) {
		location := d.location(site)
		locations = append(locations, location)
		key = binary.AppendUvarint(key, uint64(location))
	}
	if locations == nil {
		return 0
	}
	return intern(d, d.encoded, string(key), &d.tables.StackTable, func() *profiles.Stack {
		return &profiles.Stack{LocationIndices: locations}
	})
}

func (d *dictionary) location(id int32) int32 {
	if i, seen := d.locations[id]; seen {
		return i
	}
	site := &d.Sites[id]
	l := &profiles.Location{
		MappingIndex: d.mapping(site.Module), AttributeIndices: []int32{
			d.attribute("profile.frame.type", d.frameType(site)),
		},
	}
	if site.Module != model.None {
		l.Address = d.address(site)
	}
	for i := site.Frame + site.FrameCount - 1; i >= site.Frame; i-- {
		f := &d.Frames[i]
		l.Lines = append(l.Lines, &profiles.Line{
			FunctionIndex: d.function(f), Line: int64(max(f.Line, 0)), Column: int64(max(f.Column, 0)),
		})
	}
	// Sites can look alike, such as the unknown code of two processes.
	key, _ := proto.MarshalOptions{Deterministic: true}.MarshalAppend([]byte{'l'}, l) // numbers always encode
	d.locations[id] = intern(d, d.encoded, string(key), &d.tables.LocationTable, func() *profiles.Location { return l })
	return d.locations[id]
}

func (d *dictionary) frameType(site *model.Site) string {
	switch site.Kind {
	case model.Kernel:
		return "kernel"
	case model.JIT:
		return cmp.Or(d.Modules[site.Module].FrameType, "native")
	}
	return "native"
}

// mapping places a module at its link-time addresses, which all processes share.
func (d *dictionary) mapping(id int32) int32 {
	return intern(d, d.mappings, id, &d.tables.MappingTable, func() *profiles.Mapping {
		m := &d.Modules[id]
		out := &profiles.Mapping{MemoryStart: m.Base, MemoryLimit: d.limits[id], FilenameStrindex: d.string(m.Path)}
		if len(m.BuildID) > 0 {
			out.AttributeIndices = []int32{
				d.attribute("process.executable.build_id.gnu", hex.EncodeToString(m.BuildID)),
			}
		}
		return out
	})
}

func (d *dictionary) function(frame *model.Frame) int32 {
	f := &d.Functions[frame.Function]
	key := function{name: f.Label, symbol: frame.Symbol, file: cmp.Or(frame.File, f.File)}
	if key.file == f.File {
		key.line = max(f.Line, 0)
	}
	return intern(d, d.functions, key, &d.tables.FunctionTable, func() *profiles.Function {
		return &profiles.Function{
			NameStrindex: d.string(key.name), SystemNameStrindex: d.string(key.symbol),
			FilenameStrindex: d.string(key.file), StartLine: int64(key.line),
		}
	})
}

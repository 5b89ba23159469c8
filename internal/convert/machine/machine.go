// Package machine follows the processes and threads of a recording, and their
// code, through time. It turns an address into the site that is there now.
//
// A Machine lives as long as its recording, and belongs to one goroutine.
package machine

import (
	"time"

	"github.com/jitscope/jitscope/internal/code/addrmap"
	"github.com/jitscope/jitscope/internal/code/image"
	"github.com/jitscope/jitscope/internal/format/perfdata"
)

// Machine is the recorded machine at the time of the last record that it was given.
type Machine struct {
	images *image.Registry
	info   *perfdata.Info

	processes map[int32]*Process
	threads   map[int32]*Thread
	maps      map[int32]*pidMap
	kernel    addrmap.Map[*image.Region]
	cache     siteCache
	// reclaiming says of native sites whether they are part of freeing code.
	reclaiming map[int32]bool
	// highestCode is the end of the highest user mapping.
	highestCode uint64
}

// New returns a machine that registers its code in images. info may fill up as the records come.
func New(images *image.Registry, info *perfdata.Info) *Machine {
	return &Machine{
		images: images, info: info,
		processes: map[int32]*Process{}, threads: map[int32]*Thread{}, maps: map[int32]*pidMap{},
		reclaiming: map[int32]bool{},
	}
}

// Apply takes in the next record, if it is about processes or code. It fails if the record is malformed.
func (m *Machine) Apply(record *perfdata.Record) error {
	switch record.Type {
	case perfdata.RecordMmap, perfdata.RecordMmap2:
		return m.mmap(record)
	case perfdata.RecordComm:
		return m.comm(record)
	case perfdata.RecordFork:
		return m.fork(record)
	case perfdata.RecordExit:
		return m.exit(record)
	case perfdata.RecordKsymbol:
		return m.ksymbol(record)
	}
	return nil
}

func (m *Machine) date(at uint64) time.Time { return m.info.Date(at) }

package perfdata

import (
	"cmp"
	"errors"
	"fmt"
)

// maxInflation stops a small file from unpacking without end. Real recordings
// stay below 1,000. It is a variable for tests.
var maxInflation int64 = 10_000

// A real record's time alone takes over a byte when compressed. Those about
// processes and code get less room, since each costs hundreds of bytes of memory.
const (
	freeRecords, recordsPerByte = 1_000_000, 16
	freeChanges, bytesPerChange = 200_000, 2
)

var errLimit = errors.New("its compressed records unpack past the limit")

// A budget is what a part may still unpack to. It counts from the bytes that the user gave.
type budget struct{ bytes, records, changes int64 }

func newBudget(p Part) budget {
	given := min(p.Size, cmp.Or(p.Given, p.Size))
	return budget{
		bytes: blockSize + maxInflation*given, records: freeRecords + recordsPerByte*given,
		changes: freeChanges + given/bytesPerChange,
	}
}

func (b *budget) charge(kind uint32, size int) error {
	b.bytes -= int64(size)
	b.records--
	switch kind {
	case RecordFork, RecordComm, RecordMmap, RecordMmap2, RecordKsymbol:
		b.changes--
	}
	switch {
	case b.bytes < 0:
		return fmt.Errorf("%w of %d times the file's size", errLimit, maxInflation)
	case b.records < 0:
		return fmt.Errorf("%w of %d records plus %d for each byte of the file", errLimit, freeRecords, recordsPerByte)
	case b.changes < 0:
		return fmt.Errorf("%w of %d forks and mappings plus one for every %d bytes of the file",
			errLimit, freeChanges, bytesPerChange)
	}
	return nil
}

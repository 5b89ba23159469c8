package jitdump_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"log"

	"github.com/jitscope/jitscope/jitdump"
)

// This writes a dump, and lists the functions in it.
func Example() {
	var file bytes.Buffer
	w := jitdump.NewWriter(&file, jitdump.Header{Machine: 62, PID: 4242})
	add := jitdump.Load{
		PID: 4242, TID: 4242, VMA: 0x7000, Addr: 0x7000, Index: 1, Name: "add", Code: []byte{0x8d, 0x04, 0x37, 0xc3},
	}
	if err := errors.Join(w.WriteLoad(1000, add), w.Flush()); err != nil {
		log.Fatal(err)
	}
	file.WriteString("cut") // as if the runtime was killed in the next record

	r, err := jitdump.NewReader(bytes.NewReader(file.Bytes()))
	if err != nil {
		log.Fatal(err)
	}
	for {
		record, err := r.Next()
		var damage *jitdump.DamageError
		switch {
		case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
			fmt.Println("end:", err) // to follow a growing file, wait and call Next again
			return
		case errors.As(err, &damage):
			fmt.Println("skipped:", damage)
		case err != nil:
			log.Fatal(err)
		case record.Type == jitdump.TypeLoad:
			if load, err := record.Load(); err == nil {
				fmt.Printf("%s: %d bytes at %#x\n", load.Name, len(load.Code), load.Addr)
			}
		}
	}
	// Output:
	// add: 4 bytes at 0x7000
	// end: the last 3 bytes, from byte 104, are not a whole record
}

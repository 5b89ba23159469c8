package perfmap_test

import (
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"strings"

	"github.com/jitscope/jitscope/perfmap"
)

func ExampleReader() {
	r := perfmap.NewReader(strings.NewReader("7000 20 add\noops\n0x7020 0x10 int Main.sub(int, int)\n"))
	for {
		entry, err := r.Next()
		var syntax *perfmap.SyntaxError
		switch {
		case errors.Is(err, io.EOF):
			return
		case errors.As(err, &syntax):
			fmt.Println("skipped:", syntax)
		case err != nil:
			log.Fatal(err)
		default:
			fmt.Printf("%s: %d bytes at %#x\n", entry.Name, entry.Size, entry.Addr)
		}
	}
	// Output:
	// add: 32 bytes at 0x7000
	// skipped: line 2 does not start with a hexadecimal address
	// int Main.sub(int, int): 16 bytes at 0x7020
}

func ExampleWriter() {
	w := perfmap.NewWriter(os.Stdout)
	if err := errors.Join(w.Write(perfmap.Entry{Addr: 0x7000, Size: 32, Name: "add"}), w.Flush()); err != nil {
		log.Fatal(err)
	}
	// Output: 7000 20 add
}

package jsontext

import (
	"math/rand/v2"
	"strconv"
	"testing"
)

func TestAppendInt(t *testing.T) {
	for n := int64(-20); n < 3e8; n += 1 + n/20011 {
		for _, n := range []int64{n, 1e8 - n} {
			if got := string(AppendInt([]byte("x"), n)); got != "x"+strconv.FormatInt(n, 10) {
				t.Fatalf("%d came out as %s", n, got)
			}
		}
	}
}

func TestAppendMillis(t *testing.T) {
	for ns, want := range map[int64]string{
		0: "0.000", 1_234_567: "1.234", -50_000: "-0.050", 1_790_000_000e9: "1790000000000.000",
	} {
		if got := string(AppendMillis(nil, ns)); got != want {
			t.Errorf("%d: got %s, want %s", ns, got, want)
		}
	}
}

func BenchmarkAppendInt(b *testing.B) {
	// A profile's numbers are indexes of all sizes, in no order that a CPU can predict.
	random, numbers := rand.New(rand.NewPCG(1, 2)), make([]int64, 4096)
	for i := range numbers {
		numbers[i] = random.Int64N(2 << random.IntN(20))
	}
	for name, appendInt := range map[string]func([]byte, int64) []byte{
		"jsontext": AppendInt, "strconv": func(b []byte, n int64) []byte { return strconv.AppendInt(b, n, 10) },
	} {
		b.Run(name, func(b *testing.B) {
			text := make([]byte, 0, 32)
			for i := 0; b.Loop(); i++ {
				appendInt(text, numbers[i%len(numbers)])
			}
		})
	}
}

func TestEveryByteIsEscapedAlikeWhereverItStands(t *testing.T) {
	const text = "abcdefghijklmnopq"
	for c := range 256 {
		odd := string([]byte{byte(c)})
		alone := string(AppendString(nil, odd))
		for at := range len(text) {
			want := `"` + text[:at] + alone[1:len(alone)-1] + text[at:] + `"`
			if got := string(AppendString(nil, text[:at]+odd+text[at:])); got != want {
				t.Fatalf("got %s, want %s", got, want)
			}
		}
	}
}

func TestAppendColumn(t *testing.T) {
	column := []int32{-7, -1, 0, 1, 99, 999, 1000, 1<<31 - 1, 5}
	for least, want := range []string{"null,null,0,", "null,null,null,"} {
		got := AppendColumn([]byte("["), column, int32(least))
		if string(got) != "["+want+"1,99,999,1000,2147483647,5," {
			t.Errorf("from %d: %s", least, got)
		}
	}
}

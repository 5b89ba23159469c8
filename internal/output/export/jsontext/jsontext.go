// Package jsontext appends JSON values without reflection.
package jsontext

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"strconv"
	"unicode/utf8"
)

// AppendString appends s in quotes. Invalid UTF-8 becomes U+FFFD, and what a
// terminal or a line-based reader could act on is escaped.
func AppendString(b []byte, s string) []byte {
	const hex = "0123456789abcdef"
	b = append(b, '"')
	plain := 0
	for i := plainWords(s); i < len(s); {
		c := s[i]
		if c >= ' ' && c < 0x7f && c != '"' && c != '\\' {
			i++
			continue
		}
		r, size := utf8.DecodeRuneInString(s[i:])
		if r >= 0xa0 && r != utf8.RuneError && r != '\u2028' && r != '\u2029' {
			i += size
			continue
		}
		b = append(b, s[plain:i]...)
		if c == '"' || c == '\\' {
			b = append(b, '\\', c)
		} else {
			b = append(b, '\\', 'u', hex[r>>12], hex[r>>8&15], hex[r>>4&15], hex[r&15])
		}
		i += size
		plain = i
	}
	return append(append(b, s[plain:]...), '"')
}

// plainWords returns the length of a start of s that needs no escapes. It tests eight bytes at once.
func plainWords(s string) (n int) {
	const ones, highs = 0x0101_0101_0101_0101, 0x8080_8080_8080_8080
	for ; len(s)-n >= 8; n += 8 {
		word := binary.LittleEndian.Uint64([]byte(s[n : n+8]))
		// A byte gets its high bit from this if it is below a space, a quote, a backslash, or above a tilde.
		if ((word-' '*ones)|((word^'"'*ones)-ones)|((word^'\\'*ones)-ones)|(word+ones)|word)&highs != 0 {
			break
		}
	}
	return n
}

// A short is the text of a small number and a comma, with its length in the last byte.
type short [8]byte

// shorts starts with null. Most numbers in a table are small.
var shorts = func() (table [1 + 1000]short) {
	for i := range table {
		text := "null,"
		if i > 0 {
			text = strconv.Itoa(i-1) + ","
		}
		table[i][len(short{})-1] = byte(copy(table[i][:], text))
	}
	return table
}()

// AppendColumn appends each number and a comma. Those below least, which is not negative, become null.
func AppendColumn(b []byte, column []int32, least int32) []byte {
	const longest = len("2147483647,")
	b = slices.Grow(b, longest*len(column))
	for _, n := range column {
		if n < least {
			n = -1
		}
		if int(n) >= len(shorts)-1 {
			b = append(AppendInt(b, int64(n)), ',')
			continue
		}
		text := &shorts[n+1]
		*(*short)(b[len(b) : len(b)+len(text)]) = *text
		b = b[:len(b)+int(text[len(text)-1])]
	}
	return b
}

// AppendInt appends n. Below 10^8 it works out all digits at once, in the bytes of one word.
func AppendInt(b []byte, n int64) []byte {
	if uint64(n) < 10 {
		return append(b, byte('0'+n))
	}
	if n < 0 || n >= 1e8 {
		return strconv.AppendInt(b, n, 10)
	}
	word := uint64(n)/1e4 | uint64(n)%1e4<<32
	hundreds := word * 10486 >> 20 & 0x7f_0000_007f
	word = hundreds | (word-100*hundreds)<<16
	tens := word * 103 >> 10 & 0x000f_000f_000f_000f
	word = tens | (word-10*tens)<<8
	zeros := bits.TrailingZeros64(word) / 8
	b = binary.LittleEndian.AppendUint64(b, (word|0x3030_3030_3030_3030)>>(8*zeros))
	return b[:len(b)-zeros]
}

// AppendMillis appends nanoseconds as milliseconds, to the microsecond.
func AppendMillis(b []byte, ns int64) []byte {
	if ns < 0 {
		b = append(b, '-')
		ns = -ns
	}
	us := uint64(ns) / 1000
	b = AppendInt(b, int64(us/1000))
	return append(b, '.', byte('0'+us/100%10), byte('0'+us/10%10), byte('0'+us%10))
}

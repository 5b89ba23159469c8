// Package jsontext appends JSON values without reflection.
package jsontext

import (
	"encoding/binary"
	"math/bits"
	"strconv"
	"unicode/utf8"
)

// AppendString appends s in quotes. Invalid UTF-8 becomes U+FFFD, and what a
// terminal or a line-based reader could act on is escaped.
func AppendString(b []byte, s string) []byte {
	const hex = "0123456789abcdef"
	b = append(b, '"')
	plain := 0
	for i := 0; i < len(s); {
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

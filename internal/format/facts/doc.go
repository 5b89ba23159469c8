// Package facts reads and writes what a reader took from a runtime's memory.
// It is a stored format, and every version must open for ever.
//
// The file starts with JSFACTS\n and the version. Each record is a type, the length of its content, and that content.
// All numbers are unsigned LEB128, and a text is its length and its bytes. Skip records of unknown types, and unknown
// bytes at the end of a record. Times are nanoseconds on the samples' clock. Functions and codes are numbered from 0
// in the order of their records, and a record refers only to earlier ones.
//
//   - 1, Function: Its symbol, as the runtime's perf map would spell it; its file; its first line.
//   - 2, Code: The time from which it lay there, address, size, function, the tier's name and level, a count of notes,
//     the notes.
//   - 3, Span: A code; a range of offsets; a count of places; for each its function, line and column, from the code's
//     own function to the innermost inlined one.
//   - 4, Bytes: A code, and its machine code as a text.
//   - 5, Free: A time, and the code that was gone by then.
//   - 6, Thread: The time from which it had a name, its tid, the name.
//   - 7, Call: The calling Call, or 0; a code; an offset; a stack address in the native frame that runs it. Calls are
//     numbered from 1.
//   - 8, Sample: A sample's time and tid, and its innermost Call.
//   - 9, Script: A file's name, and the text that ran under it, if that holds a source map. A pack leaves it out.
//   - 10, Table: A code; the address of its .eh_frame; that as a text, or nothing for the latest one at that address.
//     A pack leaves it out.
//
// Bytecode is a Code too, at its own address, so an interpreted frame is an address like any other. A line or column
// of 0 is unknown. The levels are 0 for unknown, then interpreted, baseline, middle, optimized and stub. Notes say how
// to step out of a frame, and only the runtime's package knows their meaning; internal/runtimes/hotspot/blobs.go lists
// HotSpot's, and internal/runtimes/v8/code.go V8's. Code without notes is stepped out of as its instructions say. A
// pack leaves them out.
package facts

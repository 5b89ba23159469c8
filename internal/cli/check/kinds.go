package check

import "github.com/jitscope/jitscope/internal/runtimes"

const (
	loses = true
	warns = false
)

// Faults of a dump's header and framing.
var (
	badHeader = &Kind{"bad-header", loses,
		"perf rejects the whole file, so none of its code gets a name",
		"start the file with 40 bytes: magic 0x4A695444, version 1, size 40, and no flag but bit 0"}
	noMachine = &Kind{"no-machine", warns,
		"perf does not mind, but other readers cannot tell how to disassemble the code",
		"put ELF's e_machine at byte 12: 62 for x86-64, 183 for arm64"}
	otherPID = &Kind{"other-pid", warns,
		"perf ignores a dump unless its name holds the pid of the process that maps it",
		"use the process's own pid in both, and start a new file after a fork"}
	cutOff = &Kind{"cut-off", loses,
		"every reader loses this record and whatever the runtime had not yet written; perf says nothing",
		"write each function's records in one unbuffered write; " +
			"if the program still runs, check again when it has ended"}
	damaged = &Kind{"damaged", loses,
		"perf and samply lose their place here, and so all later code; jitscope goes on at the next sound record",
		"make each record's size count all its bytes, and write it whole, under a lock"}
	writtenTwice = &Kind{"written-twice", warns,
		"readers see the same code announced again, at an earlier time",
		"write without a buffer, or empty it before a fork"}
	malformed = &Kind{"malformed", loses,
		"perf reads past the record's end, and takes what it finds there for names or lines",
		"end each name with a NUL, and make the counts and sizes agree with the content"}
	zeroTail = &Kind{"zero-tail", warns,
		"readers stop there, and some report damage",
		"cut the file to its used length when it is closed"}
	unknownRecord = &Kind{"unknown-record", warns,
		"readers skip it",
		"write only record types 0 to 4"}
	afterClose = &Kind{"after-close", warns,
		"samply stops reading at a CLOSE, and jitscope forgets the code before it; perf reads on",
		"write CLOSE last, or not at all"}
)

// Faults of time.
var (
	wrongClock = &Kind{"wrong-clock", loses,
		"perf cannot tell which code was there when a sample was taken, and leaves samples unnamed or names them " +
			"wrongly",
		"stamp each record with CLOCK_MONOTONIC in nanoseconds, and record with perf record -k mono"}
	counterClock = &Kind{"counter-clock", warns,
		"the times are usable only with a recording that relates the counter to its clock, which most virtual " +
			"machines cannot",
		"clear bit 0 of the header's flags, and use CLOCK_MONOTONIC"}
	timeGoesBack = &Kind{"time-goes-back", warns,
		"samply applies records in file order, so it names this code too late",
		"read the clock (CLOCK_MONOTONIC) under the lock that guards the file"}
)

// Faults of loads and moves.
var (
	repeatedIndex = &Kind{"repeated-index", loses,
		"perf inject writes both to the same jitted-PID-INDEX.so, so the earlier function gets the later one's " +
			"name and code",
		"give each load a code_index of its own, from one counter for the whole process"}
	unknownMove = &Kind{"unknown-move", loses,
		"the code has no name at its new address, or a wrong one",
		"write the load first, and give the move its code_index and current address"}
	moveMismatch = &Kind{"move-mismatch", warns,
		"perf maps as many bytes as the move says, and other readers as many as were loaded",
		"give a move the size that the code was loaded with"}
	paddedLoad = &Kind{"padded-load", warns,
		"perf takes the code from the record's end and samply from after the name, so one of them disassembles " +
			"the wrong bytes",
		"do not pad a load"}
	zeroCode = &Kind{"zero-code", warns,
		"the function is named, but cannot be disassembled",
		"log code after it has been written to its final place"}
	noName = &Kind{"no-name", warns,
		"its samples show without a name",
		"name all code, stubs included"}
	emptyCode = &Kind{"empty-code", warns,
		"no sample can fall in it",
		"give the code's size in bytes, or leave the entry out"}
	badAddress = &Kind{"bad-address", loses,
		"perf maps the function where it does not run, so its samples stay unnamed",
		"put the code's address in both code_addr and vma"}
)

// Faults of line tables.
var (
	lateLines = &Kind{"lines-after-load", loses,
		"perf gives a table to the next load, so this function loses its lines and the next may get wrong ones; " +
			"jitscope repairs it",
		"write DEBUG_INFO before its LOAD"}
	strayLines = &Kind{"lines-without-load", loses,
		"perf keeps one table and gives it to the next load whatever its address, so these lines are lost or go " +
			"to another function",
		"write DEBUG_INFO right before the LOAD with the same address, in the same write"}
	linesMissCode = &Kind{"lines-miss-code", loses,
		"the function has no lines in any reader",
		"give each entry the absolute address of an instruction, not an offset"}
	linesOutside = &Kind{"lines-outside-code", warns,
		"readers drop those entries, or stretch them over the function's first bytes",
		"keep each entry's address within the code"}
	lineBias = &Kind{"line-bias", warns,
		"current perf and samply show each line that many bytes late; jitscope removes the bias",
		"write plain addresses: only perf from before 2020 needed the bias"}
	repeatMarker = &Kind{"file-name-marker", warns,
		"perf 6.1 takes the marker for a file's name",
		"spell out the file name in each entry"}
)

// Faults of unwind tables.
var (
	unwindMissesCode = &Kind{"unwind-misses-code", loses,
		"perf finds no rule, or the wrong one, for the function, so its stacks end there",
		"make the FDE's start relative to an .eh_frame that lies at code_addr + code_size rounded up to 8, and " +
			"its range the code's size"}
	unwindShort = &Kind{"unwind-short", warns,
		"stacks from the rest of the function end there",
		"make the FDE's range the code's size"}
	unwindHeaderFirst = &Kind{"unwind-header-first", loses,
		"perf expects the other order, whatever its specification says, and cannot unwind the function; " +
			"jitscope reads both",
		"write the .eh_frame first and the .eh_frame_hdr last"}
	unwindDisagrees = &Kind{"unwind-disagrees", loses,
		"every reader takes other stack contents for the return address, so stacks end there or get wrong callers",
		"describe each instruction that changes the stack pointer or saves a register; with jitlog, add a Step"}
	unwindNoRoom = &Kind{"unwind-no-room", loses,
		"perf reads a table from the addresses after its code, so it loses the callers, or a neighbour's name; " +
			"jitscope needs no room",
		"leave the table's size plus 7 bytes free after the code, and declare them: " +
			"Room in jitlog, else mapped_size"}
	noUnwindTable = &Kind{"no-unwind-table", loses,
		"perf follows the frame pointer, so it skips the function's caller or loses them all; " +
			"jitscope reads the machine code",
		"start the function with a frame pointer, or log an unwind table and record with --call-graph dwarf"}
	strayUnwind = &Kind{"unwind-without-load", loses,
		"readers give a table to the next load, so the function that it was meant for has none",
		"write UNWINDING_INFO right before its LOAD, in the same write"}
)

// Faults of jitlog's notes, which perf does not read.
var (
	badNote = &Kind{"bad-note", warns,
		"jitscope loses the tier, the inlined calls, the move or the unload that it tells of",
		"write a note whole, and right before the tables and the LOAD with the same address"}
	badInline = &Kind{"bad-inline", warns,
		"jitscope cuts the call short or leaves it out, so its samples count for another function",
		"keep each inlined call within the code, and within the call that it was inlined into"}
)

// Faults of a map.
var (
	badLine = &Kind{"bad-line", loses,
		"readers skip the line, so that code has no name",
		"write START SIZE NAME, with both numbers in hexadecimal and no line break in the name, in one write"}
	noNewline = &Kind{"no-final-newline", warns,
		"perf drops the name's last character; if the writer was killed, the name is cut off as well",
		"end every line with a newline"}
	windowsText = &Kind{"windows-text", warns,
		"perf misreads a line that starts with a byte order mark, and keeps a carriage return as part of the name",
		"write plain lines that end in LF"}
	shortName = &Kind{"short-name", warns,
		"perf skips names shorter than three bytes; other readers keep them",
		"give the name a prefix"}
	overlap = &Kind{"overlap", warns,
		"a map has no times, so samples from the earlier code get the later name, or the reverse",
		"write a jitdump, which has times"}
)

// These kinds take their advice from the runtimes that are known to have the fault.

func cutOffBy(halt *runtimes.Halt) *Kind { return &Kind{cutOff.Code, loses, halt.Effect, halt.Fix} }

func damagedByFork(known runtimes.List) *Kind {
	kind := &Kind{
		damaged.Code, loses, damaged.Effect, "flush before a fork, and have the child drop the parent's buffer",
	}
	for _, r := range known {
		if r.Dumps.ForkAdvice != "" {
			kind.Fix += "; " + r.Dumps.ForkAdvice
		}
	}
	return kind
}

func garbledFile(fix string) *Kind {
	const effect = "perf and samply lose their place in the table, and with it the script's lines; jitscope repairs it"
	return &Kind{"garbled-file-name", loses, effect, fix}
}

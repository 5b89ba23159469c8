// Package pack writes and reads .jitpack archives: walked stacks, with all that it
// takes to name them on another machine, and none of the program's data. An open pack
// fills a window and is a locate.Locator, so the same code names it as names a recording.
//
// Each version is frozen. A field may be added if readers that ignore it stay right; any other change
// needs a new version.
//
// # Format, version 2
//
// Every later release reads it. Fields and entries may be added, so ignore those that you do not know. Entries are
// stored or deflated, and are found through manifest.json, never by their names.
//
//	{
//	  "format": "jitpack",
//	  "version": 2,
//	  "recording": {"entry": "perf.data", "sites": "sites.json"},
//	  "modules": [
//	    {"path": "/usr/bin/node", "buildId": "ebeaf2df…", "entry": "modules/0/node",
//	     "lines": "modules/0/node.lines.json", "omitted": [[7806976, 8124144]]},
//	    {"path": "/opt/app/addon.node", "missing": {"reason": "not-found", "message": "file does not exist"}}
//	  ],
//	  "processes": [
//	    {"pid": 42, "name": "node", "start": "3690127000000", "runtime": "Node",
//	     "mappings": [{"module": 0, "time": "3690127400000", "start": "0xb6f000", "end": "0x2601000",
//	      "offset": "0x76f000", "bias": "0x0"}],
//	     "dumps": [{"path": "/opt/app/jit-42.dump", "pid": 42, "feed": 0, "entry": "dumps/0/jit-42.dump"}],
//	     "maps": []}
//	  ],
//	  "threads": [{"process": 0, "tid": 42, "name": "node"}],
//	  "feeds": [{"kind": "dump", "path": "/opt/app/jit-42.dump", "pid": 42, "process": 0,
//	      "entry": "dumps/0/jit-42.dump"}],
//	  "sources": [{"path": "/opt/app/main.js", "entry": "sources/0/main.js"}]
//	}
//
// Throughout:
//
//   - Addresses are hexadecimal strings. Times are decimal strings, in nanoseconds on the recording's clock. A field
//     with no known value is left out.
//   - A path or name that is not UTF-8 is an object, {"base64": "…"}, in place of a string.
//   - A file has an entry, or else missing, with a message and a reason: not-found, other-build, not-elf, cut-off or
//     refused.
//   - A warning has a code, path, message and fix.
//
// The fields are:
//
//   - private, noSource: It was written with --keep-private, or with --no-source.
//   - recording.entry: A perf.data in the file layout, whose records, unless they are few, are compressed as by perf
//     record -z. See Samples.
//   - recording.start, end: The times of the first and the last sample.
//   - recording.sites: The table of sites, below.
//   - recording.lost, warnings, chain, copySize: Records that the kernel dropped, what was wrong with the recording,
//     and what its samples held of their stacks.
//   - kernel.regions[]: The sampled parts of the kernel: path, module, start, end, and the base that offsets count
//     from. Unless the pack is private, the addresses are made up.
//   - kernel.entry: Lines in the form of /proc/kallsyms, at those addresses. A function ends at the next line, and
//     .end lines mark the gaps.
//   - modules[].path, buildId: The path as recorded, and the GNU build id. The vdso has the path [vdso].
//   - modules[].entry: The reduced ELF file, below.
//   - modules[].omitted: Ranges of file offsets, each from its start up to its end, where the entry has zeros in place
//     of code.
//   - modules[].lines, warnings: Lines and inlined calls, below; what was wrong with the debug data.
//   - modules[].private, sources[].public: Whether some users could not read the file, or all could.
//   - processes[]: One for each program: an exec begins a new one with the same pid. parent is a row of this list.
//     start and end are absent if outside the recording. launched marks the one that the recorder started, and engines
//     lists the JITs that it had as libraries. command is screened.
//   - processes[].mappings[]: The mappings that its samples lie in. From time on, the addresses from start up to end
//     show modules[module] from the file offset offset. A later mapping covers an earlier one.
//   - …mappings[].bias: The load bias: an address minus this, modulo 2⁶⁴, is the link-time address. Absent if the file
//     is missing.
//   - processes[].dumps[], maps[]: Its jitdumps and perf maps, with those that it inherited. feed is a row of feeds.
//   - threads[]: process is a row of processes. earlier has former names, each with the time until which it held.
//   - feeds[]: One for each source of generated code. Its entry has the sampled code alone, as a jitdump; with
//     namesOnly, as a perf map; with facts, in the format of package facts. grammar is the runtime that parses its
//     names first.
//   - feeds[].damage, untimed, superseded, cut: What was wrong with the original: unreadable parts, an unrelated
//     clock, a reused pid, and the lines whose names may be cut.
//   - feeds[].summary: A JSON entry. calls has a piece of code, the distance to a call's target and a row of names.
//     loads has the time since the previous load, a size, and rows of functions and tiers.
//   - sources[]: Source files by their recorded path, with Unix line ends. Lines that no listing shows are empty.
//     modified is true if the file changed after the program had read it.
//   - sourceMaps[]: Scripts by their recorded path, each with an entry of origins, or the warnings about its map.
//
// # Samples
//
// A sample's raw data is little-endian 32-bit words: a row of threads, the cut, the number of frames, and each frame's
// row in the table of sites, from the leaf to the root. The cut is 0 for a whole stack, and else numbers the reasons
// as model.Cut does. The callchain and the mappings repeat this for perf; jitscope does not read them.
//
//   - jit: feed; then code, which counts the loads, lines or codes in the feed's entry, offset, and outdated if a map
//     names it for another moment; or candidates, with more if some are left out.
//   - native: module, and the offset in its file.
//   - kernel: region, and the address as offset.
//   - unknown: process. In executable memory, the address as offset.
//
// # Source maps
//
// Feeds keep generated names and positions. A script's entry says what its map made of those in sampled code; any
// other stays as it is.
//
//	{"files": ["/app/sums.ts"], "names": ["n", "checksum"], "positions": [[1, 42, 0, 4, 33]],
//	      "functions": [[1, 11, 0, 2, 10, 0, 1]]}
//
// A position is a generated line and column, a row of files, and the original line and column. All lines and columns
// count from 1, and 0 is an unknown column. A function is the position of its start, and the rows of its generated and
// its original name.
//
// # Reduced ELF files
//
// A module's entry is an ELF file that nm, readelf and objdump read. Its program headers are the original's. It has
// the build id, the sampled functions at their original offsets, and a symbol table of them and of what they call. All
// other loaded bytes are zeros.
//
// To name a native site, turn its offset into a link-time address by the program headers, and look that up in the
// entry's symbols.
//
// # Lines
//
// A module's lines entry reads:
//
//	{"symbols": [], "files": ["/src/grid.cc"],
//	 "functions": [{"name": "step", "linkage": "_ZN4grid4stepEv", "file": 0, "line": 16}, {"name": "mix",
//	      "scope": "grid::", "file": 0, "line": 7}],
//	 "frames": [[-1, 0, 0, 18, 40], [0, 1, 0, 7, 77]],
//	 "ranges": [[4704, 12, 0], [4716, 27, 1]]}
//
// The fields are:
//
//   - ranges: Link-time address, size, and the index of the innermost frame there. In order, without overlaps.
//   - frames: The index of the earlier frame that this one is inlined into, or -1; a function; a file; a line; a
//     column. In an outer frame, the position is that of the call. 0 is an unknown line or column.
//   - functions: name, the mangled linkage or else the enclosing scope, and the file, line and column of the
//     definition.
//   - symbols: name, start, size and source unit of sampled functions, and of those that they call, which no symbol
//     table of the module has. Usually empty.
//
// # Format, version 1
//
// The release that wrote it stored the recording itself. jitscope replays that as it does any perf.data. These fields
// differ:
//
//   - recording.entry: The recording's records, with stack copies. There are no sites, threads, feeds or regions.
//   - recording.damage: What was unreadable in the original, as sentences.
//   - kernel.entry: Has the real addresses.
//   - modules[]: Every mapped file. One that no sampled process maps has neither entry nor missing. An entry keeps all
//     symbols and unwind tables.
//   - modules[].debug: The separate debug file, reduced to its .symtab and .debug_frame.
//   - processes[].dumps[], maps[]: Each file whole. pid is its writer. For a map, started is the date at which that
//     process began.
package pack

package runtimes

// jitlog stands for every runtime that announces its code through this project's library.
var jitlog = Runtime{
	Name:   "jitlog",
	Switch: "run it with JITLOG=dump",
	setUp: &setUp{
		settings: func(*Launch, string) []setting { return []setting{{name: "JITLOG", value: "dump"}} },
		writes:   func(l *Launch) Files { return filesIf(l.get("JITLOG") != "", Dump) },
		dumpMark: 0x4A4C4F47,
	},
	parse: func(string) (Name, bool) { return Name{}, false },
}

package model

// SourceFile is the text of a file that sampled code was compiled from.
type SourceFile struct {
	// Text has Unix line ends, and Lines has its lines without them.
	Text  string
	Lines []string
	// Modified reports that the file was written to after the program had read it.
	Modified bool
	// Private reports that some users may not read it.
	Private bool
}

// Sources reads the source of sampled functions. It is safe for concurrent use.
type Sources interface {
	// Paths lists the files that sampled functions name, as recorded.
	Paths() []string
	// Read returns one of them, or an error that says in a plain sentence why it is not shown.
	Read(path string) (*SourceFile, error)
}

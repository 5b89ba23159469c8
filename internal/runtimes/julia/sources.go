package julia

import (
	"path"
	"strings"
)

// Julia names the program's files by absolute paths. It names those of Base relative to that folder,
// and its other libraries by where they lay on the machine that built it.

// asInDumps spells the path of a file of Base as dumps do, so that a function is one whichever way it was compiled.
func asInDumps(file string) string {
	if file == "" || path.IsAbs(file) || strings.HasPrefix(file, ".") {
		return file
	}
	return "./" + file
}

func isCompiler(file string) bool {
	return strings.Contains(file, "/share/julia/Compiler/src/") || strings.HasPrefix(file, "./compiler/")
}

// ownSource goes from PREFIX/lib/libjulia.so to PREFIX/share/julia.
func ownSource(binary, file string) string {
	folder, base := path.Split(binary)
	lib := strings.LastIndex(folder, "/lib")
	if !strings.HasPrefix(base, "libjulia.so") || lib < 0 || path.Ext(file) != ".jl" {
		return ""
	}
	share := folder[:lib] + "/share/julia"
	for _, library := range [][2]string{
		{"/share/julia/stdlib/", "stdlib"}, {"/share/julia/Compiler/", "Compiler"},
		{"/base/JuliaSyntax/", "base/JuliaSyntax"},
	} {
		if _, rest, found := strings.Cut(file, library[0]); found {
			return path.Join(share, library[1], path.Clean("/"+rest))
		}
	}
	if path.IsAbs(file) {
		return ""
	}
	return path.Join(share, "base", path.Clean("/"+file))
}

package jitscope_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/jitscope/jitscope"

// eachSource visits every Go file of the module that is not a test or an example.
func eachSource(t *testing.T, visit func(pkg, path string, file *ast.File)) {
	t.Helper()
	err := filepath.WalkDir(".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() && slices.Contains([]string{
			"e2e", "examples", "node_modules", "testdata", ".git",
		}, entry.Name()) {
			return filepath.SkipDir
		}
		if !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return nil
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		if err == nil {
			visit(filepath.ToSlash(filepath.Dir(path)), path, file)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

func within(pkg string, trees ...string) bool {
	return slices.ContainsFunc(trees, func(tree string) bool { return pkg == tree || strings.HasPrefix(pkg, tree+"/") })
}

// mayImport lists all that these parts of the module may use, beyond the standard library and themselves.
var mayImport = map[string][]string{
	"jitdump":             {},
	"perfmap":             {},
	"jitlog":              {"jitdump", "perfmap", "golang.org/x/sys"},
	"cmd/jitscope":        {"internal/cli"},
	"internal/model":      {},
	"internal/format/cfi": {"internal/format/binread"},
	"internal/stack/unwind": {
		"internal/format/binread", "internal/format/cfi", "internal/format/x86", "golang.org/x/arch",
	},
	"internal/output/export": {
		"internal/model", "internal/output/report", "github.com/google/pprof", "github.com/klauspost",
		"go.opentelemetry.io", "google.golang.org/protobuf",
	},
	"internal/record": {
		"jitdump", "internal/atomicfile", "internal/format/binread", "internal/code/locate", "internal/model",
		"internal/format/kallsyms", "internal/format/objfile", "internal/format/perfdata", "internal/runtimes",
		"internal/code", "internal/convert/machine", "internal/stack/walk", "github.com/klauspost", "golang.org/x/sys",
	},
}

func TestImportRules(t *testing.T) {
	seen := map[string]bool{}
	eachSource(t, func(pkg, path string, file *ast.File) {
		if !within(pkg, "internal") && !slices.Contains([]string{
			".", "jitdump", "perfmap", "jitlog", "cmd/jitscope",
		}, pkg) && !strings.Contains(pkg, "/internal/") {
			t.Errorf("%s: a new public package can never be withdrawn", pkg)
		}
		for _, spec := range file.Imports {
			imported, own := strings.CutPrefix(strings.Trim(spec.Path.Value, `"`), module+"/")
			if first, _, _ := strings.Cut(imported, "/"); !own && !strings.Contains(first, ".") {
				continue
			}
			if within(imported, "internal/testkit") && !within(pkg, "internal/testkit") ||
				(imported == "internal/convert" && !within(pkg, "internal/cli", "internal/testkit") && pkg != ".") {
				t.Errorf("%s imports %s", path, imported)
			}
			for tree, allowed := range mayImport {
				if within(pkg, tree) && !within(imported, tree) && !within(imported, allowed...) {
					t.Errorf("%s imports %s", path, imported)
				}
			}
		}
		seen[pkg] = true
	})
	for tree := range mayImport {
		if !seen[tree] && tree != "internal/output/export" {
			t.Errorf("there is a rule for %s, but no such package", tree)
		}
	}
}

// mayCall lists the only packages that may use each of these.
var mayCall = map[string][]string{
	"os.Exit":     {"cmd"},
	"os.Stdout":   {"cmd", "internal/cli"},
	"os.Stderr":   {"cmd", "internal/cli"},
	"fmt.Print":   {},
	"fmt.Printf":  {},
	"fmt.Println": {},
	"log.Fatal":   {},
	"log.Printf":  {},
	// The others open what the user named, the program to be recorded or /proc: never a recorded path.
	"os.Open": {"internal/code/locate", "internal/convert", "internal/cli", "internal/record", "internal/runtimes"},
	"os.OpenFile": {
		"internal/code/locate", "internal/atomicfile", "internal/cli", "internal/record", "internal/runtimes",
	},
	"os.OpenRoot": {"internal/record"},
	"os.ReadFile": {
		"internal/code/locate", "internal/cli", "internal/record", "internal/runtimes",
		"internal/output/export/otlp", "jitlog",
	},
}

func TestOnlyTheCommandPrintsAndOnlyLocateOpens(t *testing.T) {
	eachSource(t, func(pkg, path string, file *ast.File) {
		for node := range ast.Preorder(file) {
			selector, ok := node.(*ast.SelectorExpr)
			if !ok {
				continue
			}
			if owner, ok := selector.X.(*ast.Ident); ok {
				name := owner.Name + "." + selector.Sel.Name
				if allowed, limited := mayCall[name]; limited && !within(pkg, allowed...) {
					t.Errorf("%s uses %s", path, name)
				}
			}
		}
	})
}

// Only the list may import a runtime's package, and only the two entries to the program may import the list.
func TestNoOtherPackageNamesARuntime(t *testing.T) {
	eachSource(t, func(pkg, path string, file *ast.File) {
		for _, spec := range file.Imports {
			imported, isRuntime := strings.CutPrefix(strings.Trim(spec.Path.Value, `"`), module+"/internal/runtimes/")
			allowed := pkg == "internal/runtimes/all" ||
				imported == "all" && (pkg == "internal/cli" || pkg == "internal/convert")
			if isRuntime && !allowed {
				t.Errorf("%s imports the runtime package %s", path, imported)
			}
		}
	})
}

func TestNoTypeGrowsTooLarge(t *testing.T) {
	const most = 35
	methods := map[string]int{}
	eachSource(t, func(pkg, _ string, file *ast.File) {
		for _, declaration := range file.Decls {
			if f, ok := declaration.(*ast.FuncDecl); ok && f.Recv != nil {
				methods[pkg+"."+strings.TrimPrefix(types.ExprString(f.Recv.List[0].Type), "*")]++
			}
		}
	})
	for name, n := range methods {
		if n > most {
			t.Errorf("%s has %d methods; split it", name, n)
		}
	}
}

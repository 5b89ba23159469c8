package harness

import (
	"os"
	"path/filepath"
	"strings"
)

// BuildDotnet compiles a C# workload into the session's folder, and returns the command that runs it.
func (s *Session) BuildDotnet(workload string) []string {
	s.t.Helper()
	dotnet, name := Need(s.t, "dotnet/lib/dotnet/dotnet"), strings.TrimSuffix(workload, ".cs")
	s.Env = append(s.Env, "DOTNET_CLI_TELEMETRY_OPTOUT=1", "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1")
	const build = `refs=$(echo "$1"/packs/Microsoft.NETCore.App.Ref/*/ref/*)
		"$0" "$1"/sdk/*/Roslyn/bincore/csc.dll -nologo -optimize "$2" -r:"$refs"/System.Runtime.dll \
			-r:"$refs"/System.Console.dll`
	s.Run("sh", "-c", build, dotnet, filepath.Dir(dotnet), Workload(workload))
	const config = `{"runtimeOptions": {"rollForward": "Major",
		"framework": {"name": "Microsoft.NETCore.App", "version": "8.0.0"}}}`
	if err := os.WriteFile(s.Path(name+".runtimeconfig.json"), []byte(config), 0o600); err != nil {
		s.t.Fatal(err)
	}
	return []string{dotnet, name + ".exe"}
}

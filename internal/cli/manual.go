package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
)

// newManual writes the packages' man pages from the commands' own help, so that the two cannot differ.
func newManual() *cobra.Command {
	return &cobra.Command{
		Use: "man-pages DIR", Hidden: true, Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			for _, c := range append(documented(cmd.Root()), cmd.Root()) {
				path := filepath.Join(args[0], pageName(c)+".1")
				if err := os.WriteFile(path, []byte(manPage(c)), 0o644); err != nil {
					return err
				}
			}
			return nil
		},
	}
}

// documented returns the commands below one that have a page.
func documented(parent *cobra.Command) (commands []*cobra.Command) {
	for _, c := range parent.Commands() {
		if c.IsAvailableCommand() && !c.HasSubCommands() {
			commands = append(commands, c)
		}
	}
	return commands
}

func pageName(c *cobra.Command) string { return strings.ReplaceAll(c.CommandPath(), " ", "-") }

// roff keeps text as it is typed, so that flags and quotes can be copied from the page.
var roff = strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "`", `\(ga`, "…", "...", "\n.", "\n\\&.")

const exitStatuses = `.SH "EXIT STATUS"
0 when done, with or without warnings; 1 without a usable result; 2 for wrong usage;
3 when \fBdiff \-\-fail\-above\fR finds a regression.
After a good profile, \fBrecord\fR exits with its command's status.
`

func manPage(c *cobra.Command) string {
	var page strings.Builder
	section := func(title, text string) {
		if text != "" {
			fmt.Fprintf(&page, ".SH %q\n%s\n", title, strings.TrimSuffix(text, "\n"))
		}
	}
	fmt.Fprintf(&page, ".TH %s 1 \"\" jitscope \"jitscope manual\"\n.nh\n.ad l\n", strings.ToUpper(pageName(c)))
	section("NAME", pageName(c)+` \- `+roff.Replace(c.Short))
	usage := c.UseLine()
	if !c.HasParent() {
		usage = "jitscope COMMAND [flags]"
	}
	section("SYNOPSIS", ".B "+roff.Replace(usage))
	section("DESCRIPTION", paragraphs(c.Long))
	var commands string
	for _, sub := range documented(c) {
		commands += fmt.Sprintf(".TP\n.BR %s (1)\n%s\n", roff.Replace(pageName(sub)), roff.Replace(sub.Short))
	}
	section("COMMANDS", commands)
	section("OPTIONS", optionList(c))
	section("EXAMPLES", paragraphs(c.Example))
	page.WriteString(exitStatuses)
	section("SEE ALSO", ".BR jitscope (1),\n.BR perf (1),\nand the manual in /usr/share/doc/jitscope")
	return page.String()
}

// paragraphs fills prose, and keeps the layout of a paragraph with an indented line.
func paragraphs(text string) (out string) {
	for p := range strings.SplitSeq(text, "\n\n") {
		if strings.Contains("\n"+p, "\n ") {
			out += ".PP\n.nf" + roff.Replace("\n"+p) + "\n.fi\n"
		} else if p != "" {
			out += ".PP" + roff.Replace("\n"+p) + "\n"
		}
	}
	return out
}

// optionList takes the help's list of flags apart, in which two spaces or more part the columns.
func optionList(c *cobra.Command) (out string) {
	c.InitDefaultHelpFlag()
	c.InitDefaultVersionFlag()
	for line := range strings.Lines(c.LocalFlags().FlagUsages()) {
		flag, effect, _ := strings.Cut(strings.TrimSpace(line), "  ")
		out += fmt.Sprintf(".TP\n.B %s%s\n", roff.Replace(flag), roff.Replace("\n"+strings.TrimSpace(effect)))
	}
	return out
}

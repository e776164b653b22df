package cli

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

func manualCommand(inv *invocation) *cobra.Command {
	return &cobra.Command{
		Use:               "manual",
		Short:             "Print the man page",
		Example:           "yarndeck manual > yarndeck.1 && man ./yarndeck.1",
		Args:              noArguments,
		ValidArgsFunction: cobra.NoFileCompletions,
		Run:               func(cmd *cobra.Command, _ []string) { manual{inv.out, &inv.flags}.write(cmd.Root()) },
	}
}

// manual writes what the help of every command says, as one page of roff.
type manual struct {
	out   io.Writer
	flags *sharedFlags
}

func (m manual) write(root *cobra.Command) {
	fmt.Fprintf(m.out, ".TH YARNDECK 1 \"\" \"yarndeck %s\"\n.nh\n.ad l\n", root.Version)
	m.line(".SH NAME", root.Name()+" - "+root.Short)
	m.line(".SH SYNOPSIS", root.Use+" [flags]")
	m.line(".SH DESCRIPTION", root.Long)
	m.details(root)
	m.line(".SH TARGET FLAGS", "Every command takes these.")
	m.flagList(m.flags.naming)
	fmt.Fprintln(m.out, ".SH COMMANDS")
	m.commands(root)
	m.line(".SH EXIT STATUS", exitStatuses+".")
}

func (m manual) commands(parent *cobra.Command) {
	for _, cmd := range parent.Commands() {
		if cmd.IsAvailableCommand() {
			m.line(".SS", parent.CommandPath()+" "+cmd.Use)
			m.line(".PP", strings.TrimSpace(cmd.Short+". "+cmd.Long))
			m.details(cmd)
			m.commands(cmd)
		}
	}
}

func (m manual) details(cmd *cobra.Command) {
	if cmd.Example != "" {
		m.line(".PP\n.RS 4\n.nf", cmd.Example)
		fmt.Fprintln(m.out, ".fi\n.RE")
	}
	m.flagList(m.flags.of(cmd))
	if columns := annotation(cmd, annotationColumns); len(columns) > 0 {
		m.line(".PP", "Columns: "+strings.Join(columns, ", "))
	}
}

func (m manual) flagList(flags *pflag.FlagSet) {
	for _, term := range flagTerms(flags) {
		fmt.Fprintf(m.out, ".TP\n\\fB%s\\fR\n%s\n", roff(strings.TrimSpace(term[0])), roff(term[1]))
	}
}

// line writes requests, and then the text that they apply to.
func (m manual) line(requests, text string) { fmt.Fprintf(m.out, "%s\n%s\n", requests, roff(text)) }

// roff keeps text from being read as a request, and its hyphens and quotes as a shell needs them.
func roff(text string) string {
	return `\&` + strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "`", `\(ga`, "~", `\(ti`, "\n", "\n\\&").Replace(text)
}

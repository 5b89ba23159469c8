package cli

import (
	"errors"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/jitscope/jitscope/internal/output/report"
)

// registerShape adds the flags that shape a summary's tables.
func registerShape(cmd *cobra.Command, shape *report.Shape) {
	cmd.Flags().Var((*rowsValue)(&shape.Rows), "top", "show `N` rows in each table of the summary; 0 shows all")
	cmd.Flags().Var((*orderValue)(&shape.ByTotal), "sort", "order the summary's functions by `COLUMN`: self or total")
}

// A rowsValue is the value of --top.
type rowsValue int

func (*rowsValue) Type() string { return "int" }

func (*rowsValue) String() string { return "" }

func (v *rowsValue) Set(text string) error {
	rows, err := strconv.Atoi(text)
	if err != nil || rows < 0 {
		return errors.New("give a number of rows, or 0 for all")
	}
	if rows == 0 {
		rows = report.AllRows
	}
	*v = rowsValue(rows)
	return nil
}

// An orderValue is the value of --sort. It is set for total.
type orderValue bool

func (*orderValue) Type() string { return "string" }

func (v *orderValue) String() string {
	if *v {
		return "total"
	}
	return "self"
}

func (v *orderValue) Set(text string) error {
	if text != "self" && text != "total" {
		return errors.New("give self or total")
	}
	*v = text == "total"
	return nil
}

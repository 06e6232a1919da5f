package main

import (
	"errors"
	"fmt"

	"github.com/alecthomas/kong"
)

// jsonFlag is embedded in every verb that reports something.
type jsonFlag struct {
	JSON bool `help:"Print one JSON object a line."`
}

// A verbatim flag takes the next argument even if that looks like a flag.
type verbatim []string

// Decode implements kong.MapperValue.
func (v *verbatim) Decode(ctx *kong.DecodeContext) error {
	token := ctx.Scan.Pop()
	if token.IsEOL() {
		return errors.New("it needs a value")
	}
	*v = append(*v, fmt.Sprint(token.Value))
	return nil
}

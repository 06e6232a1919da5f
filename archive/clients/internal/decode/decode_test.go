package decode

import (
	"slices"
	"strings"
	"testing"

	"github.com/valyala/fastjson"

	"scrollback/archive/transcript"
)

func TestInputs(t *testing.T) {
	text, inputs := Inputs(fastjson.MustParse(`{"a":"x\ny","none":"","n":5,"b":[{"c":"\nz"},true],"gone":null}`))
	want := []transcript.Input{
		{Name: "a", Value: "x\ny"}, {Name: "none"}, {Name: "n", Value: "5"},
		{Name: "b.1.c", Value: "\nz"}, {Name: "b.2", Value: "true"},
	}
	if text != "x\ny\n\nz" || !slices.Equal(inputs, want) {
		t.Errorf("got %q and %q", text, inputs)
	}
}

func TestInputsPastTheLimitKeepTheirText(t *testing.T) {
	_, inputs := Inputs(fastjson.MustParse(`{"a":[` + strings.Repeat("1,", 2*maxInputs) + `"x"],"b":"y"}`))
	if len(inputs) != maxInputs+1 || inputs[maxInputs].Value != "x\ny" {
		t.Errorf("got %d inputs, the last %q", len(inputs), inputs[len(inputs)-1])
	}
}

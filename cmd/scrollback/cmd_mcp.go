package main

import (
	"context"
	"os"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"scrollback/cmd/scrollback/internal/mcpserver"
	"scrollback/cmd/scrollback/internal/term"
)

type mcpCmd struct{ maskFlag }

func (mcpCmd) Help() string {
	return `It speaks on standard input and output, and changes nothing. To give it to Claude Code:

    claude mcp add --scope user scrollback -- scrollback mcp`
}

func (c *mcpCmd) Run(a *app) error {
	if term.IsTerminal(os.Stdin) {
		warnf("waiting for an MCP client; `scrollback mcp --help` says how to add it to one")
	}
	server := mcpserver.New(mcpserver.Options{
		Dir:       a.dir,
		Version:   version(),
		Filter:    c.filter(),
		Spellings: a.spellings,
		Explain:   a.explain,
	})
	return server.Run(context.Background(), &mcp.StdioTransport{})
}

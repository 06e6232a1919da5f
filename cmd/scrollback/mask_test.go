package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"scrollback/cmd/scrollback/internal/mcpserver"
)

func TestMCPSearchShowsNoLineOfAPrivateKey(t *testing.T) {
	m := newMachine(t)
	line := strings.Repeat("Qw3r", 16)
	key := fmt.Sprintf("-----BEGIN %s-----\r\n%s\r\n%[2]s\r\n-----END %[1]s-----\r\nQw3 after it", "PRIVATE KEY", line)
	m.add("aaaa1111", fmt.Sprintf(`{"type":"user","uuid":"u","message":{"role":"user","content":%q}}`+"\n", key))
	m.write(".claude/projects/-src/aaaa1111/tool-results/key.txt", key)
	m.expect(0, "snapshot")

	a := &app{}
	serverEnd, clientEnd := mcp.NewInMemoryTransports()
	server := mcpserver.New(mcpserver.Options{Dir: m.inArchive(""), Filter: safeAndMasked, Spellings: a.spellings, Explain: a.explain})
	_, err := server.Connect(t.Context(), serverEnd, nil)
	m.must(err)
	client, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), clientEnd, nil)
	m.must(err)
	defer func() { _ = client.Close() }()
	result, err := client.CallTool(t.Context(), &mcp.CallToolParams{Name: "search", Arguments: map[string]string{"pattern": "Qw3"}})
	m.must(err)
	text := result.Content[0].(*mcp.TextContent).Text
	if strings.Contains(text, "Qw3r") || strings.Count(text, "Qw3 after it") != 2 {
		t.Errorf("got:\n%s", text)
	}
}

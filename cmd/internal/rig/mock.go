package rig

import (
	"crypto/rand"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"
)

// A Request is one call that a client made to its model.
type Request struct {
	Body   string // JSON
	Prompt string // the newest text that the user typed; empty in the client's own requests, as for a title
}

// Reply returns the text with which the mock ends the turn that prompt began.
func Reply(prompt string) string { return "Mock reply to: " + prompt }

// A Step is one thing that the mock does before it replies.
type Step struct {
	tool, input string      // a tool call, or else
	until       func() bool // a wait
}

// Call makes the model call a tool. The input is JSON, or plain text for one
// of Codex's free-form tools. Codex's namespaced tools are "namespace.name".
func Call(tool, input string) Step { return Step{tool: tool, input: input} }

// Until keeps the client waiting until done reports true. Done runs on
// another goroutine, so it must not end the test.
func Until(done func() bool) Step { return Step{until: done} }

// Script sets the steps of the next turn whose prompt contains text. A
// subagent's task is a prompt too.
func (h *Home) Script(text string, steps ...Step) {
	h.mock.mu.Lock()
	defer h.mock.mu.Unlock()
	h.mock.scripts = append(h.mock.scripts, script{text, steps})
}

// Requests returns every request so far, oldest first.
func (h *Home) Requests() []Request {
	h.mock.mu.Lock()
	defer h.mock.mu.Unlock()
	return slices.Clone(h.mock.requests)
}

// Sent returns the body of the newest request whose prompt contains text, or
// fails the test. It holds the history and the results of the turn's tools.
func (h *Home) Sent(text string) string {
	h.t.Helper()
	for _, request := range slices.Backward(h.Requests()) {
		if strings.Contains(request.Prompt, text) {
			return request.Body
		}
	}
	h.t.Fatalf("no request has the prompt %q", text)
	return ""
}

// A script is what the mock does in the turn whose prompt contains text.
type script struct {
	text  string
	steps []Step // those not yet taken
}

// A mock is an HTTP server that plays the model for all the clients, and records their requests.
type mock struct {
	mu       sync.Mutex
	scripts  []script
	requests []Request
}

// An answer is what the model says: a call of tool or, if that is empty, text.
type answer struct {
	tool, input, text string
}

// ServeHTTP records a request, and answers with the script's next tool call, or else with the Reply.
func (m *mock) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	api, ok := apiAt(r.URL.Path)
	if !ok || r.Method != http.MethodPost {
		http.NotFound(w, r)
		return
	}
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return // the client was killed
	}
	request := Request{Body: string(body)}
	// A request without tools is the client's own, for a title or a summary.
	if gjson.GetBytes(body, "tools.0").Exists() {
		request.Prompt = newestPrompt(gjson.GetBytes(body, api.userTexts))
	}
	m.mu.Lock()
	m.requests = append(m.requests, request)
	m.mu.Unlock()

	step := m.nextStep(request.Prompt)
	for step.until != nil {
		for !step.until() && r.Context().Err() == nil {
			time.Sleep(50 * time.Millisecond)
		}
		step = m.nextStep(request.Prompt)
	}
	api.respond(w, r, request, answer{tool: step.tool, input: step.input, text: Reply(request.Prompt)})
}

// nextStep removes and returns the next step of the script for a prompt. It returns the zero Step if none is left.
func (m *mock) nextStep(prompt string) Step {
	m.mu.Lock()
	defer m.mu.Unlock()
	for i, s := range m.scripts {
		if len(s.steps) > 0 && strings.Contains(prompt, s.text) {
			m.scripts[i].steps = s.steps[1:]
			return s.steps[0]
		}
	}
	return Step{}
}

// newestPrompt returns the last text that the user typed, however deeply it is nested.
// It passes over text that begins with a tag, which is context that the client added.
func newestPrompt(texts gjson.Result) string {
	if texts.IsObject() {
		return newestPrompt(texts.Get("text"))
	}
	if !texts.IsArray() {
		// Copilot CLI puts the date before the person's words, in the same text.
		if _, typed, dated := strings.Cut(texts.Str, "</current_datetime>"); dated {
			typed, _, _ = strings.Cut(typed, "<")
			return strings.TrimSpace(typed)
		}
		if strings.HasPrefix(strings.TrimSpace(texts.Str), "<") {
			return ""
		}
		return strings.TrimSpace(texts.Str)
	}
	for _, each := range slices.Backward(texts.Array()) {
		if text := newestPrompt(each); text != "" {
			return text
		}
	}
	return ""
}

// newID returns a random id in the style of the vendors' own.
func newID(prefix string) string { return prefix + "_" + rand.Text() }

// quote returns text as a JSON string.
func quote(text string) string {
	quoted, _ := json.Marshal(text) // a string always encodes
	return string(quoted)
}

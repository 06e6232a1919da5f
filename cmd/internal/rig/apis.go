package rig

import (
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// An api imitates one vendor's protocol, with no more of it than the client needs.
type api struct {
	userTexts string // a gjson path to the content of the user's messages
	respond   func(http.ResponseWriter, *http.Request, Request, answer)
}

// apiAt returns the protocol to which a URL's path belongs.
func apiAt(path string) (api, bool) {
	switch {
	case path == "/v1/messages":
		return api{`messages.#(role=="user")#.content`, respondAnthropic}, true
	case path == "/v1/responses":
		return api{`input.#(role=="user")#.content`, respondOpenAI}, true
	case strings.HasSuffix(path, "/chat/completions"):
		return api{`messages.#(role=="user")#.content`, respondChat}, true
	case strings.HasSuffix(path, ":streamGenerateContent"), strings.HasSuffix(path, ":generateContent"):
		return api{`contents.#(role=="user")#.parts`, respondGoogle}, true
	}
	return api{}, false
}

// stream sends JSON objects as server-sent events, each named by its type.
func stream(w http.ResponseWriter, events ...string) {
	var body strings.Builder
	for _, event := range events {
		if name := gjson.Get(event, "type").Str; name != "" {
			fmt.Fprintf(&body, "event: %s\n", name)
		}
		fmt.Fprintf(&body, "data: %s\n\n", gjson.Get(event, "@ugly").Raw)
	}
	send(w, "text/event-stream", body.String())
}

// send writes a whole response.
func send(w http.ResponseWriter, contentType, body string) {
	w.Header().Set("Content-Type", contentType)
	_, _ = fmt.Fprint(w, body) // fails only if the client was killed
}

// respondAnthropic answers Claude Code, as the Messages API does.
func respondAnthropic(w http.ResponseWriter, _ *http.Request, request Request, a answer) {
	message := func(content, stopReason string) string {
		const format = `{"type":"message","role":"assistant","id":%q,"model":%q,"content":[%s],"stop_reason":%s,` +
			`"usage":{"input_tokens":1,"output_tokens":1}}`
		return fmt.Sprintf(format, newID("msg"), gjson.Get(request.Body, "model").Str, content, stopReason)
	}
	// The one block of content is sent whole or, in a stream, as an empty opening and a delta that fills it.
	var whole, opening, delta, stop string
	if a.tool == "" {
		whole = `{"type":"text","text":` + quote(a.text) + `}`
		opening = `{"type":"text","text":""}`
		delta = `{"type":"text_delta","text":` + quote(a.text) + `}`
		stop = `"end_turn"`
	} else {
		call := fmt.Sprintf(`{"type":"tool_use","id":%q,"name":%q,"input":`, newID("toolu"), a.tool)
		whole = call + a.input + "}"
		opening = call + "{}}"
		delta = `{"type":"input_json_delta","partial_json":` + quote(a.input) + `}`
		stop = `"tool_use"`
	}
	w.Header().Set("Request-Id", newID("req"))
	if !gjson.Get(request.Body, "stream").Bool() {
		send(w, "application/json", message(whole, stop))
		return
	}
	stream(w,
		`{"type":"message_start","message":`+message("", "null")+`}`,
		`{"type":"content_block_start","index":0,"content_block":`+opening+`}`,
		`{"type":"content_block_delta","index":0,"delta":`+delta+`}`,
		`{"type":"content_block_stop","index":0}`,
		`{"type":"message_delta","delta":{"stop_reason":`+stop+`},"usage":{"output_tokens":1}}`,
		`{"type":"message_stop"}`)
}

// respondOpenAI answers Codex, as the Responses API does.
func respondOpenAI(w http.ResponseWriter, _ *http.Request, _ Request, a answer) {
	call := fmt.Sprintf(`"call_id":%q,"name":%q`, newID("call"), a.tool)
	if namespace, name, ok := strings.Cut(a.tool, "."); ok {
		call = fmt.Sprintf(`"call_id":%q,"namespace":%q,"name":%q`, newID("call"), namespace, name)
	}
	var item string
	switch {
	case a.tool == "":
		const format = `{"type":"message","role":"assistant","id":%q,"content":[{"type":"output_text","text":%s}]}`
		item = fmt.Sprintf(format, newID("msg"), quote(a.text))
	case gjson.Valid(a.input):
		item = `{"type":"function_call",` + call + `,"arguments":` + quote(a.input) + `}`
	default:
		item = `{"type":"custom_tool_call",` + call + `,"input":` + quote(a.input) + `}`
	}
	response := fmt.Sprintf(`"response":{"id":%q}`, newID("resp"))
	stream(w,
		`{"type":"response.created",`+response+`}`,
		`{"type":"response.output_item.done","item":`+item+`}`,
		`{"type":"response.completed",`+response+`}`)
}

// respondChat answers all other clients, as OpenAI's Chat Completions API does.
func respondChat(w http.ResponseWriter, _ *http.Request, request Request, a answer) {
	message, finish := `{"role":"assistant","content":`+quote(a.text)+`}`, "stop"
	if a.tool != "" {
		const format = `{"role":"assistant","tool_calls":[` +
			`{"index":0,"id":%q,"type":"function","function":{"name":%q,"arguments":%s}}]}`
		message, finish = fmt.Sprintf(format, newID("call"), a.tool, quote(a.input)), "tool_calls"
	}
	head := fmt.Sprintf(`"id":%q,"created":%d,"model":%q`,
		newID("chatcmpl"), time.Now().Unix(), gjson.Get(request.Body, "model").Str)
	const usage = `"usage":{"prompt_tokens":1,"completion_tokens":1,"total_tokens":2}`
	if !gjson.Get(request.Body, "stream").Bool() {
		const format = `{%s,"object":"chat.completion","choices":[{"index":0,"message":%s,"finish_reason":%q}],%s}`
		send(w, "application/json", fmt.Sprintf(format, head, message, finish, usage))
		return
	}
	chunk := `{` + head + `,"object":"chat.completion.chunk","choices":[{"index":0,"delta":`
	stream(w, chunk+message+`,"finish_reason":null}]}`, chunk+`{},"finish_reason":"`+finish+`"}],`+usage+`}`)
	_, _ = fmt.Fprint(w, "data: [DONE]\n\n") // fails only if the client was killed
}

// respondGoogle answers Gemini CLI, as the Gemini API does.
func respondGoogle(w http.ResponseWriter, r *http.Request, _ Request, a answer) {
	part := `{"text":` + quote(a.text) + `}`
	if a.tool != "" {
		part = fmt.Sprintf(`{"functionCall":{"name":%q,"args":%s}}`, a.tool, a.input)
	}
	response := `{"candidates":[{"finishReason":"STOP","content":{"role":"model","parts":[` + part + `]}}],` +
		`"usageMetadata":{"promptTokenCount":1,"candidatesTokenCount":1,"totalTokenCount":2}}`
	if strings.HasSuffix(r.URL.Path, ":generateContent") {
		send(w, "application/json", response)
	} else {
		stream(w, response)
	}
}

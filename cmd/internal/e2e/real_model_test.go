//go:build clients

package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"
)

// modelCall is what the model answers a request with. Without a name, it ends the conversation.
type modelCall struct{ id, name, arguments string }

// modelAPI is a vendor's wire format.
type modelAPI interface {
	// result returns the text that a request gives for a call.
	result(request []byte, id string) (string, error)
	// events returns the stream that makes a call.
	events(call modelCall) []string
}

// mockModel lets a test play the model of a running client, one tool call at a time.
type mockModel struct {
	t        testing.TB
	api      modelAPI
	requests chan []byte
	calls    chan modelCall
	exited   chan struct{}
	count    int
	request  []byte // the latest
}

// startClient runs a shell line with the mock's address in $MODEL, and returns once the client has asked the model.
func (h *offlineHome) startClient(api modelAPI, line string) *mockModel {
	m := &mockModel{t: h.t, api: api, requests: make(chan []byte), calls: make(chan modelCall)}
	server := httptest.NewServer(m)
	var output strings.Builder
	cmd := h.clientCommand(line)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(cmd.Env, "MODEL="+server.URL), &output, &output
	m.exited = h.launch(cmd)
	h.t.Cleanup(func() {
		<-m.exited // The end of the test kills it.
		server.Close()
		if !cmd.ProcessState.Success() {
			h.t.Errorf("the client ended with %v, and printed:\n%s", cmd.ProcessState, &output)
		}
	})
	m.awaitRequest()
	return m
}

func (h *offlineHome) startClaude(flags string) *mockModel {
	return h.startClient(messagesAPI{}, "ANTHROPIC_BASE_URL=$MODEL ANTHROPIC_API_KEY=made-up exec claude -p go "+flags)
}

func (h *offlineHome) startCodex() *mockModel {
	return h.startClient(responsesAPI{}, `KEY=made-up exec codex exec --skip-git-repo-check -c model_provider=mock \
		-c analytics.enabled=false -c "model_providers.mock={name='mock',base_url='$MODEL/v1',env_key='KEY'}" go`)
}

func (m *mockModel) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	request, err := io.ReadAll(r.Body)
	if err != nil || r.URL.Path != "/v1/messages" && r.URL.Path != "/v1/responses" {
		http.NotFound(w, r)
		return
	}
	var call modelCall
	select {
	case m.requests <- request:
	case <-m.t.Context().Done():
	}
	select {
	case call = <-m.calls:
	case <-m.t.Context().Done():
	}
	w.Header().Set("Content-Type", "text/event-stream")
	for _, event := range m.api.events(call) {
		fmt.Fprintf(w, "event: %s\ndata: %s\n\n", strings.Split(event, `"`)[3], event) // Each begins with its type.
	}
}

func (m *mockModel) awaitRequest() {
	m.t.Helper()
	select {
	case m.request = <-m.requests:
	case <-m.exited:
		m.t.Fatal("the client ended without asking the model")
	case <-time.After(2 * patience):
		m.t.Fatal("the client did not ask the model")
	}
}

// call has the client use a tool, and returns the result as the model gets it.
func (m *mockModel) call(name, arguments string) string {
	m.t.Helper()
	m.count++
	id := fmt.Sprint("call_", m.count)
	m.calls <- modelCall{id, name, arguments}
	m.awaitRequest()
	text, err := m.api.result(m.request, id)
	check(m.t, err)
	return text
}

// finish ends the conversation, and waits for the client to exit.
func (m *mockModel) finish() {
	m.t.Helper()
	m.calls <- modelCall{}
	select {
	case <-m.exited:
	case <-time.After(patience):
		m.t.Fatal("the client did not exit")
	}
}

func jsonString(text string) string {
	quoted, _ := json.Marshal(text) // a string always encodes
	return string(quoted)
}

// contentText is a result's content, which both APIs allow to be a string or a list of parts.
type contentText string

func (c *contentText) UnmarshalJSON(data []byte) error {
	var parts []struct{ Text string }
	if json.Unmarshal(data, &parts) != nil {
		return json.Unmarshal(data, (*string)(c))
	}
	for _, part := range parts {
		*c += contentText(part.Text)
	}
	return nil
}

// messagesAPI is Anthropic's.
type messagesAPI struct{}

func (messagesAPI) result(request []byte, id string) (string, error) {
	var body struct {
		Messages []struct{ Content json.RawMessage }
	}
	err := json.Unmarshal(request, &body)
	for _, message := range body.Messages {
		var blocks []struct {
			ID      string `json:"tool_use_id"`
			Content contentText
		}
		_ = json.Unmarshal(message.Content, &blocks) // a plain string has no result
		for _, block := range blocks {
			if block.ID == id {
				return string(block.Content), nil
			}
		}
	}
	return "", errors.Join(err, fmt.Errorf("the request has no result for %s", id))
}

func (messagesAPI) events(call modelCall) []string {
	block, delta, reason := `{"type":"text","text":""}`, `{"type":"text_delta","text":"Done."}`, "end_turn"
	if call.name != "" {
		block = fmt.Sprintf(`{"type":"tool_use","id":%q,"name":%q,"input":{}}`, call.id, call.name)
		delta, reason = `{"type":"input_json_delta","partial_json":`+jsonString(call.arguments)+`}`, "tool_use"
	}
	return []string{
		`{"type":"message_start","message":{"id":"msg_` + call.id + `","type":"message","role":"assistant",` +
			`"model":"mock","content":[],"usage":{"input_tokens":1,"output_tokens":1}}}`,
		`{"type":"content_block_start","index":0,"content_block":` + block + `}`,
		`{"type":"content_block_delta","index":0,"delta":` + delta + `}`,
		`{"type":"content_block_stop","index":0}`,
		`{"type":"message_delta","delta":{"stop_reason":"` + reason + `"},"usage":{"output_tokens":1}}`,
		`{"type":"message_stop"}`,
	}
}

// responsesAPI is OpenAI's. It calls custom tools, whose arguments are free text.
type responsesAPI struct{}

func (responsesAPI) result(request []byte, id string) (string, error) {
	var body struct {
		Input []struct {
			ID     string `json:"call_id"`
			Output *contentText
		}
	}
	err := json.Unmarshal(request, &body)
	for _, item := range body.Input {
		if item.ID == id && item.Output != nil {
			return string(*item.Output), nil
		}
	}
	return "", errors.Join(err, fmt.Errorf("the request has no result for %s", id))
}

func (responsesAPI) events(call modelCall) []string {
	item := `{"type":"message","role":"assistant","content":[{"type":"output_text","text":"Done."}]}`
	if call.name != "" {
		item = fmt.Sprintf(`{"type":"custom_tool_call","call_id":%q,"name":%q,"input":%s}`,
			call.id, call.name, jsonString(call.arguments))
	}
	return []string{
		`{"type":"response.output_item.done","item":` + item + `}`,
		`{"type":"response.completed","response":{"id":"resp_` + call.id + `"}}`,
	}
}

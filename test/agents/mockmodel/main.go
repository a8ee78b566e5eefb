// Command mockmodel plays a model that changes "before" to "after" in one file, in the dialects of
// the Anthropic, OpenAI Responses, OpenAI Chat and Gemini APIs. The file is note.txt, or the one that the
// latest prompt with "edit:FILE" names. Each request is kept in DIR, as 0001.json and so on.
//
//	mockmodel ADDRESS DIR
package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
)

// The last thing that the model says. The test looks for it on the screen and in transcripts.
const farewell = "mock-model-is-done"

type object = map[string]any

type call struct {
	id, tool string
	args     object
}

func (c *call) argsJSON() string {
	data, err := json.Marshal(c.args)
	if err != nil {
		log.Panic(err)
	}
	return string(data)
}

var editPrompt = regexp.MustCompile(`\bedit:([\w/-]+\.\w+)`)

// task returns the file to edit, and where in the request the work on it starts.
func task(request []byte) (file string, start int) {
	prompts := editPrompt.FindAllSubmatchIndex(request, -1)
	if len(prompts) == 0 {
		return "note.txt", 0
	}
	last := prompts[len(prompts)-1]
	return string(request[last[2]:last[3]]), last[1]
}

// next returns the first call whose result is not in the request, or nil when it is time to talk.
// Requests that do not offer the tool are the agent's side jobs, such as naming the conversation.
func next(request []byte, resultMarker string, script ...call) *call {
	_, start := task(request)
	done := bytes.Count(request[start:], []byte(resultMarker))
	if done >= len(script) || !bytes.Contains(request, []byte(`"name":"`+script[done].tool+`"`)) {
		return nil
	}
	script[done].id = fmt.Sprintf("call_%d", bytes.Count(request, []byte(resultMarker)))
	return &script[done]
}

func send(w http.ResponseWriter, events ...object) {
	w.Header().Set("Content-Type", "text/event-stream")
	for _, event := range events {
		data, err := json.Marshal(event)
		if err != nil {
			log.Panic(err)
		}
		if name, ok := event["type"]; ok {
			fmt.Fprintf(w, "event: %s\n", name)
		}
		fmt.Fprintf(w, "data: %s\n\n", data)
	}
}

func anthropic(w http.ResponseWriter, request []byte, file string) {
	block, delta, stop := object{"type": "text", "text": ""}, object{"type": "text_delta", "text": farewell}, "end_turn"
	if c := next(request, `"type":"tool_result"`,
		call{tool: "Read", args: object{"file_path": file}},
		call{tool: "Edit", args: object{"file_path": file, "old_string": "before", "new_string": "after"}},
	); c != nil {
		block = object{"type": "tool_use", "id": c.id, "name": c.tool, "input": object{}}
		delta, stop = object{"type": "input_json_delta", "partial_json": c.argsJSON()}, "tool_use"
	}
	usage := object{"input_tokens": 1, "output_tokens": 1}
	id := fmt.Sprintf("msg_%d", len(request))
	send(w,
		object{"type": "message_start", "message": object{"id": id, "type": "message", "role": "assistant", "model": "mock", "content": []object{}, "usage": usage}},
		object{"type": "content_block_start", "index": 0, "content_block": block},
		object{"type": "content_block_delta", "index": 0, "delta": delta},
		object{"type": "content_block_stop", "index": 0},
		object{"type": "message_delta", "delta": object{"stop_reason": stop}, "usage": usage},
		object{"type": "message_stop"})
}

func responses(w http.ResponseWriter, request []byte, file string) {
	item := object{"type": "message", "id": "msg", "role": "assistant", "content": []object{{"type": "output_text", "text": farewell}}}
	if c := next(request, `"type":"function_call_output"`,
		call{tool: "exec_command", args: object{"cmd": "sed -i s/before/after/ " + file}},
	); c != nil {
		item = object{"type": "function_call", "call_id": c.id, "name": c.tool, "arguments": c.argsJSON()}
	}
	send(w,
		object{"type": "response.created", "response": object{"id": "resp"}},
		object{"type": "response.output_item.done", "item": item},
		object{"type": "response.completed", "response": object{"id": "resp"}})
}

func chat(w http.ResponseWriter, request []byte, file string) {
	delta, stop := object{"role": "assistant", "content": farewell}, "stop"
	const result = `"role":"tool"`
	edit := object{"command": "perl -pi -e s/before/after/ " + file, "description": "edit " + file}
	// Three agents speak this dialect, each with tools of its own.
	c := next(request, result,
		call{tool: "read", args: object{"filePath": file}},
		call{tool: "edit", args: object{"filePath": file, "oldString": "before", "newString": "after"}})
	if !bytes.Contains(request, []byte(`"name":"read"`)) {
		c = cmp.Or(next(request, result, call{tool: "run_shell_command", args: edit}), next(request, result, call{tool: "bash", args: edit}))
	}
	if c != nil {
		function := object{"name": c.tool, "arguments": c.argsJSON()}
		delta = object{"role": "assistant", "tool_calls": []object{{"index": 0, "id": c.id, "type": "function", "function": function}}}
		stop = "tool_calls"
	}
	send(w,
		object{"id": "chat", "choices": []object{{"index": 0, "delta": delta}}},
		object{"id": "chat", "choices": []object{{"index": 0, "delta": object{}, "finish_reason": stop}}})
	fmt.Fprint(w, "data: [DONE]\n\n")
}

func gemini(w http.ResponseWriter, request []byte, file string) {
	part := object{"text": farewell}
	if c := next(request, `"functionResponse":`,
		call{tool: "write_file", args: object{"file_path": file, "content": "after\n"}},
	); c != nil {
		part = object{"functionCall": object{"name": c.tool, "args": c.args}}
	}
	send(w, object{"candidates": []object{{"content": object{"role": "model", "parts": []object{part}}, "finishReason": "STOP"}}})
}

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: mockmodel ADDRESS DIR")
	}
	dialects := map[string]func(http.ResponseWriter, []byte, string){
		"/messages": anthropic, "/responses": responses, "/chat/completions": chat, ":streamGenerateContent": gemini,
	}
	var count atomic.Int64
	log.Fatal(http.ListenAndServe(os.Args[1], http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		request, err := io.ReadAll(r.Body)
		log.Println(r.Method, r.URL.Path, len(request), err)
		for suffix, answer := range dialects {
			if strings.HasSuffix(r.URL.Path, suffix) {
				if err := os.WriteFile(filepath.Join(os.Args[2], fmt.Sprintf("%04d.json", count.Add(1))), request, 0o644); err != nil {
					log.Panic(err)
				}
				file, _ := task(request)
				answer(w, request, file)
				return
			}
		}
		http.NotFound(w, r)
	})))
}

"""A scripted model on loopback, which speaks the streaming API of each host's provider."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Model:
    """Makes its calls in order, and then says that it is done.

    A call is a tool's name and arguments, or a function from the results so far to those.
    """

    def __init__(self, *calls):
        self.calls = calls
        self.requests = []
        self.results = []

    def events(self, path, request):
        results_in, reply = _APIS[path.partition("?")[0].replace(":", "/").rpartition("/")[2]]
        if not request.get("tools"):  # a side request, as for a title
            return reply(None, 0)
        self.requests.append(request)
        self.results = results_in(request)
        done = len(self.results)
        call = self.calls[done] if done < len(self.calls) else None
        return reply(call(self.results) if callable(call) else call, done)

    @contextmanager
    def serving(self):
        model = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                events = model.events(self.path, request)
                self.send_response(200)
                self.send_header("Content-Type", "text/event-stream")
                self.end_headers()
                for event in events:
                    name = f"event: {event['type']}\n" if "type" in event else ""
                    self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())

            def log_message(self, *_):
                pass

        with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
            threading.Thread(target=server.serve_forever, args=[0.02]).start()
            try:
                yield f"http://127.0.0.1:{server.server_port}"
            finally:
                server.shutdown()


def _text(content):
    if isinstance(content, list):
        return "\n".join(block.get("text", "") for block in content)
    return content


def _anthropic_results(request):
    contents = [each["content"] for each in request["messages"]]
    blocks = [block for content in contents if isinstance(content, list) for block in content]
    return [_text(block["content"]) for block in blocks if block["type"] == "tool_result"]


def _anthropic_reply(call, number):
    block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": "Done."}
    if call:
        block = {"type": "tool_use", "id": f"toolu_{number}", "name": call[0], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call[1])}
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"msg_{number}", "type": "message", "role": "assistant", "model": "scripted"}
    stop = {"stop_reason": "tool_use" if call else "end_turn"}
    return [
        {"type": "message_start", "message": message | {"content": [], "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": stop, "usage": usage},
        {"type": "message_stop"},
    ]


def _openai_results(request):
    items = request["input"]
    return [_text(each["output"]) for each in items if each.get("type") == "function_call_output"]


def _openai_reply(call, number):
    text = {"type": "output_text", "text": "Done."}
    item = {"type": "message", "role": "assistant", "content": [text]}
    if call:
        namespace, _, name = call[0].rpartition(".")
        item = {"type": "function_call", "call_id": f"call_{number}", "name": name}
        item |= {"namespace": namespace or None, "arguments": json.dumps(call[1])}
    return [
        {"type": "response.created", "response": {"id": f"resp_{number}"}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": f"resp_{number}"}},
    ]


def _gemini_results(request):
    parts = [part for content in request["contents"] for part in content["parts"]]
    responses = [part["functionResponse"] for part in parts if "functionResponse" in part]
    return ["\n".join(map(str, each["response"].values())) for each in responses]


def _gemini_reply(call, _):
    part = {"functionCall": {"name": call[0], "args": call[1]}} if call else {"text": "Done."}
    return [
        {"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}
    ]


_APIS = {
    "messages": (_anthropic_results, _anthropic_reply),
    "responses": (_openai_results, _openai_reply),
    "streamGenerateContent": (_gemini_results, _gemini_reply),
}

"""A stand-in for the providers' HTTP APIs. The real SDKs talk to it."""

import json
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from semmem.models.embedders.minilm import MiniLM


def fact(text, quote=None, **more):
    return {
        "quote": quote or text,
        "text": text,
        "kind": "fact",
        "importance": 0.7,
        "names": [],
    } | more


def facts(*listed):
    return json.dumps({"facts": listed})


def purpose_of(request):
    system = str(request.get("system") or request["messages"][0]["content"])
    openings = {
        "You turn": "extraction",
        "You plan the sections": "outline",
        "You plan": "planning",
        "Answer the": "synthesis",
        "You name": "consolidation",
    }
    return next((name for start, name in openings.items() if system.startswith(start)), "agent")


def refusal(path, request):
    """Why the real API would answer 400, if it would."""
    if "max_tokens" in request and "max_completion_tokens" in request:
        return "max_tokens and max_completion_tokens cannot both be set"
    if "max_tokens" in request and re.match(r"gpt-[5-9]|o\d|reasoning-", request["model"]):
        return "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."
    if path.endswith("/messages") and request.keys() & {"temperature", "top_p", "top_k"}:
        return "sampling parameters are not supported"
    return None


class Provider:
    """`script` holds what to do next for each purpose: a text, a status, a fault or a function.

    Every reply begins with `thinking` tokens, which count against the request's limit.
    """

    def __init__(self, thinking=0, **script):
        self.thinking = thinking
        self.headers = {}
        self.script = {purpose: list(steps) for purpose, steps in script.items()}
        self.requests = []
        # The tokens that a real provider would have charged for.
        self.charged = []
        self.lock = threading.Lock()

    def asked(self, purpose):
        return [
            each for each in self.requests if "messages" in each and purpose_of(each) == purpose
        ]

    def model(self, name, **options):
        from semmem import ChatModel

        return ChatModel(name, client=self.client(name.partition(":")[0]), **options)

    def client(self, provider, **options):
        options = {"api_key": "sk-secret-key", "http_client": self.transport()} | options
        return __import__(provider).Client(**options)

    def transport(self):
        import httpx2

        def handle(request):
            status, body = self.answer(request.url.path, json.loads(request.content))
            if status is None:
                raise httpx2.ReadTimeout("timed out")
            return httpx2.Response(status, json=body, headers=self.headers)

        return httpx2.Client(transport=httpx2.MockTransport(handle))

    def answer(self, path, request):
        if path.endswith("/responses"):
            status, body = self.answer("/chat/completions", _as_chat(request))
            return status, _as_response(body)
        if reason := refusal(path, request):
            return 400, {"error": {"type": "invalid_request_error", "message": reason}}
        # Some frameworks set no limit.
        request = {"max_tokens": 4_000} | request if "tools" in request else request
        with self.lock:
            self.requests.append(request)
            if path.endswith("/embeddings"):
                return 200, self._embeddings(request)
            steps = self.script.get(purpose_of(request))
            step = steps.pop(0) if steps else _by_default(request)
        if callable(step):
            step = step(request)
        if isinstance(step, int):
            return step, {"error": {"type": "error", "message": "Trouble with sk-secret-key."}}
        fault, said = step if isinstance(step, tuple) else (None, step)
        most = request.get("max_completion_tokens") or request["max_tokens"]
        if self.thinking >= most:
            fault, said = "truncated", ""
        sent = (
            len(json.dumps([request["messages"], request.get("system")], ensure_ascii=False)) // 3
        )
        written = min(self.thinking + len(str(said)) // 3 + 1, most)
        written = most if fault in ("timeout", "truncated") else written
        self.charged.append((request["model"], sent, written))
        if fault == "timeout":
            return None, None
        shape = _anthropic if path.endswith("/messages") else _openai
        named = {"id": f"reply_{len(self.requests)}", "model": request["model"]}
        return 200, named | shape(said, fault, sent, written)

    def _embeddings(self, request):
        tokens = sum(len(text) // 4 + 1 for text in request["input"])
        self.charged.append((request["model"], tokens, 0))
        data = [
            {"index": at, "embedding": row}
            for at, row in enumerate(MiniLM().embed(request["input"]).tolist())
        ]
        return {"data": data[::-1], "usage": {"prompt_tokens": tokens, "total_tokens": tokens}}

    @contextmanager
    def serving(self):
        """The environment that sends both SDKs here."""
        provider = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                status, body = provider.answer(self.path, request)
                send(self, status, json.dumps(body).encode(), {"Content-Type": "application/json"})

        with serving(Handler) as url:
            yield {
                "OPENAI_BASE_URL": f"{url}/v1",
                "ANTHROPIC_BASE_URL": url,
                "OPENAI_API_KEY": "x",
                "ANTHROPIC_API_KEY": "x",
                "OPENAI_AGENTS_DISABLE_TRACING": "1",  # or it would upload each run
            }


@contextmanager
def serving(handler):
    handler.log_message = lambda *_: None
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def send(handler, status, body=b"", headers=None):
    handler.send_response(status)
    for name, value in {"Content-Length": len(body), **(headers or {})}.items():
        handler.send_header(name, str(value))
    handler.end_headers()
    handler.wfile.write(body)


def _by_default(request):
    prompt = request["messages"][-1]["content"]
    match purpose_of(request):
        case "extraction":
            sentence = re.search(r"Passage:\n(.{5,200}?(?:\.|$))", prompt, re.DOTALL)[1]
            return facts(fact(f"In short, {sentence}", sentence))
        case "planning":
            return '{"queries": []}'
        case "outline":
            return '{"sections": []}'
        case "synthesis":
            label, words = re.search(
                r"^(\[S\d+\]).*?^(?:> |gist: |note N\d+: )(.+?)(?:\.\s|$)", prompt, re.M | re.S
            ).groups()
            return f"{words.rstrip('.')} {label}."
    return _as_agent(request)


def _as_agent(request):
    """Calls the agent's own tool, then searches the memory, then answers with what it found."""
    tools = [each.get("function", each) for each in request.get("tools", [])]
    turn = sum(message["role"] == "assistant" for message in request["messages"])
    question = next(
        message["content"] for message in request["messages"] if message["role"] == "user"
    )
    question = question if isinstance(question, str) else question[0]["text"]
    own = [
        tool
        for tool in tools
        if not tool["name"].endswith(("remember", "search", "read", "query", "forget"))
    ]
    plan = [*own[:1], *(tool for tool in tools if tool["name"].endswith("search"))]
    if turn >= len(plan):
        found = request["messages"][-1]["content"]
        return f"From the evidence: {found if isinstance(found, str) else found[0].get('content')}"
    parameters = plan[turn].get("parameters") or plan[turn]["input_schema"]
    return {
        "id": f"call_{turn}",
        "name": plan[turn]["name"],
        "input": {next(iter(parameters["properties"])): question},
    }


def _as_chat(request):
    """A Responses request, as far as an agent's loop goes."""
    roles = {"function_call": "assistant", "function_call_output": "tool"}
    messages = [
        {
            "role": item.get("role") or roles[item["type"]],
            "content": item.get("output") or item.get("content"),
        }
        for item in request["input"]
    ]
    return {"model": request["model"], "tools": request["tools"], "messages": messages}


def _as_response(completion):
    message = completion["choices"][0]["message"]
    text = {"type": "output_text", "text": message["content"], "annotations": []}
    output = [
        {
            "type": "function_call",
            "id": f"fc_{call['id']}",
            "call_id": call["id"],
            **call["function"],
        }
        for call in message.get("tool_calls", ())
    ] or [
        {
            "type": "message",
            "id": "msg_1",
            "role": "assistant",
            "status": "completed",
            "content": [text],
        }
    ]
    named = {"id": completion["id"], "object": "response", "model": completion["model"]}
    return named | {"created_at": 1, "status": "completed", "output": output}


def _openai(said, fault, sent, written):
    message = {"role": "assistant", "content": said}
    if fault == "refused":
        message = {"role": "assistant", "content": None, "refusal": "No."}
    elif isinstance(said, dict):
        function = {"name": said["name"], "arguments": json.dumps(said["input"])}
        message |= {
            "content": None,
            "tool_calls": [{"id": said["id"], "type": "function", "function": function}],
        }
    reason = (
        "length" if fault == "truncated" else "tool_calls" if isinstance(said, dict) else "stop"
    )
    usage = {"prompt_tokens": sent, "completion_tokens": written, "total_tokens": sent + written}
    if fault == "cached":
        usage["prompt_tokens_details"] = {"cached_tokens": 30, "cache_write_tokens": 20}
    choice = {"index": 0, "message": message, "finish_reason": reason}
    return {"object": "chat.completion", "created": 1, "choices": [choice], "usage": usage}


def _anthropic(said, fault, sent, written):
    is_call = isinstance(said, dict)
    block = {"type": "tool_use", **said} if is_call else {"type": "text", "text": said}
    reason = {"truncated": "max_tokens", "refused": "refusal"}.get(
        fault, "tool_use" if is_call else "end_turn"
    )
    usage = {"input_tokens": sent, "output_tokens": written}
    if fault == "cached":
        usage |= {
            "input_tokens": sent - 50,
            "cache_read_input_tokens": 30,
            "cache_creation_input_tokens": 20,
        }
    content = [{"type": "thinking", "thinking": "", "signature": "s"}, block]
    return {
        "type": "message",
        "role": "assistant",
        "content": content,
        "stop_reason": reason,
        "usage": usage,
    }

"""A scripted model on loopback, for Codex (`/v1/responses`) and Claude Code (`/v1/messages`).

A prompt names its script with a marker such as `[[1]]`. Each request of that conversation gets the
script's next step, and then "done".
"""

import itertools
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


class Call(NamedTuple):
    kind: str  # tool, shell, write, agent or say
    first: str
    second: object = None
    tokens: int = 10  # as reported, so that a step can make a host compact


def call(tool, **arguments):
    return Call("tool", tool, arguments)


def shell(command):
    return Call("shell", command)


def write(path, text):
    return Call("write", str(path), text)


def say(text, tokens=10):
    return Call("say", text, None, tokens)


def agent(script):
    return Call("agent", script.prompt)


class Script:
    """A step is a `Call`, or a function from the script to one, or to None to ask again."""

    def __init__(self, number, text, steps):
        self.prompt = f"{text} [[{number}]]"
        self.steps = list(steps)
        self.requests = []

    def seen(self, index=-1):
        """All the text that the model was given in one request, but the tools' descriptions."""
        body = self.requests[index]
        return "\n".join(_texts(body.get("input") or body["messages"]))

    def next_step(self, body):
        self.requests.append(body)
        step = self.steps.pop(0) if self.steps else say("done")
        return step(self) if callable(step) else step


def _texts(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _texts(each)


class Model:
    def __init__(self, plugin):
        self.plugin = plugin
        self.scripts = []
        self.ids = itertools.count(1)
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.model = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def script(self, *steps, text="go"):
        self.scripts.append(Script(len(self.scripts), text, steps))
        return self.scripts[-1]

    def step_for(self, body):
        said = []
        for message in body.get("input") or body.get("messages") or []:
            content = message.get("content") if message.get("role") == "user" else []
            parts = [{"text": content}] if isinstance(content, str) else content
            said += [part.get("text", "") for part in parts]
        markers = re.findall(r"\[\[(\d+)\]\]", " ".join(said))
        unmarked = [at for at, each in enumerate(self.scripts) if "[[" not in each.prompt]
        markers = markers or [at for at in unmarked if self.scripts[at].prompt in " ".join(said)]
        if not markers or not body.get("tools"):  # a title, or a summary
            return say("A summary.")
        return self.scripts[int(markers[-1])].next_step(body)

    def stop(self):
        self._server.shutdown()
        self._server.server_close()


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        model, path = self.server.model, self.path.partition("?")[0]
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if path not in ("/v1/responses", "/v1/messages"):
            return self.send_error(404)
        speak = _as_responses if path == "/v1/responses" else _as_messages
        events = speak(model.step_for(body), model.plugin, f"id_{next(model.ids)}")
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for kind, fields in events:
            data = json.dumps({"type": kind, **fields})
            self.wfile.write(f"event: {kind}\ndata: {data}\n\n".encode())
        return None


def _as_responses(step, plugin, id_):
    def function(name, arguments, **more):
        return {"type": "function_call", "name": name, "arguments": json.dumps(arguments), **more}

    patch = f"*** Begin Patch\n*** Add File: {step.first}\n+{step.second}\n*** End Patch\n"
    text = [{"type": "output_text", "text": step.first}]
    item = {
        "tool": function(step.first, step.second, namespace=f"mcp__{plugin}"),
        "shell": function("exec_command", {"cmd": step.first, "login": False}),
        "write": {"type": "custom_tool_call", "name": "apply_patch", "input": patch},
        "agent": function("spawn_agent", {"message": step.first}, namespace="multi_agent_v1"),
        "say": {"type": "message", "role": "assistant", "id": id_, "content": text},
    }[step.kind]
    usage = {"input_tokens": step.tokens, "output_tokens": 1, "total_tokens": step.tokens + 1}
    return [
        ("response.created", {"response": {"id": id_}}),
        ("response.output_item.done", {"item": {**item, "call_id": id_}}),
        ("response.completed", {"response": {"id": id_, "usage": usage}}),
    ]


def _as_messages(step, plugin, id_):
    helper = {"description": "help", "prompt": step.first, "subagent_type": "general-purpose"}
    name, arguments = {
        "tool": (f"mcp__plugin_{plugin}_{plugin}__{step.first}", step.second),
        "shell": ("Bash", {"command": step.first}),
        "write": ("Write", {"file_path": step.first, "content": step.second}),
        "agent": ("Agent", helper),
        "say": (None, None),
    }[step.kind]
    block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": step.first}
    if name:
        block = {"type": "tool_use", "id": f"toolu_{id_}", "name": name, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(arguments)}
    usage = {"input_tokens": 10, "output_tokens": 1}
    message = {"id": id_, "type": "message", "role": "assistant", "content": [], "usage": usage}
    ending = {"stop_reason": "tool_use" if name else "end_turn"}
    return [
        ("message_start", {"message": {**message, "model": "scripted"}}),
        ("content_block_start", {"index": 0, "content_block": block}),
        ("content_block_delta", {"index": 0, "delta": delta}),
        ("content_block_stop", {"index": 0}),
        ("message_delta", {"delta": ending, "usage": usage}),
        ("message_stop", {}),
    ]

"""A server without the SDK, for the gateway to wrap: it sends what the SDK would refuse to.

Its argument is a JSON object of replies. Each key is a method, or that and a cursor or a tool's
name. A reply is a result, `{"error": ...}`, or a list of replies to give in turn. Like the first
servers, it ends at a request that it does not know. With $LOG, it writes each request there.
"""

import json
import os
import sys
from pathlib import Path

replies = json.loads(sys.argv[1])
for line in sys.stdin:
    request = json.loads(line)
    if "id" not in request:
        continue
    if "LOG" in os.environ:
        with Path(os.environ["LOG"]).open("a") as log:
            log.write(line)
    method, params = request["method"], request.get("params", {})
    detail = params.get("cursor", params.get("name"))
    reply = replies.get(f"{method} {detail}") or replies[method]
    if isinstance(reply, list):
        reply = reply.pop(0) if len(reply) > 1 else reply[0]
    answer = reply if reply.keys() == {"error"} else {"result": reply}
    sys.stdout.write(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}) + "\n")
    sys.stdout.flush()

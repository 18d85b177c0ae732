"""Histories in each API's format."""

import json

from tests.support import survey

IMAGES = {
    "responses": {"type": "input_image", "image_url": "data:image/png;base64,AAAA"},
    "anthropic": {
        "type": "image",
        "source": {"type": "base64", "media_type": "image/png", "data": "AAAA"},
    },
}


def tool_round(api, results, *, thinking=False, error=False, image=False, aside=None):
    """`results` maps each call's id to its result."""
    arguments = {id_: {"query": f"about {id_}"} for id_ in results}
    if api == "chat":
        calls = [
            {
                "id": id_,
                "type": "function",
                "function": {"name": "web", "arguments": json.dumps(given)},
            }
            for id_, given in arguments.items()
        ]
        answers = [
            {"role": "tool", "tool_call_id": id_, "content": text} for id_, text in results.items()
        ]
        return [{"role": "assistant", "content": None, "tool_calls": calls}, *answers]
    first = next(iter(results))
    text_type = "text" if api == "anthropic" else "input_text"
    shown = {
        id_: [{"type": text_type, "text": text}, IMAGES[api]] if image else text
        for id_, text in results.items()
    }
    if api == "responses":
        return [
            *[
                {
                    "type": "reasoning",
                    "id": f"rs_{first}",
                    "summary": [],
                    "encrypted_content": "x" * 90,
                }
            ]
            * thinking,
            *(
                {
                    "type": "function_call",
                    "call_id": id_,
                    "name": "web",
                    "arguments": json.dumps(given),
                }
                for id_, given in arguments.items()
            ),
            *(
                {"type": "function_call_output", "call_id": id_, "output": output}
                for id_, output in shown.items()
            ),
        ]
    uses = [
        {"type": "tool_use", "id": id_, "name": "web", "input": given}
        for id_, given in arguments.items()
    ]
    flag = {"is_error": True} if error and not image else {}
    answers = [
        {"type": "tool_result", "tool_use_id": id_, "content": c, **flag}
        for id_, c in shown.items()
    ]
    thought = [
        {"type": "thinking", "thinking": f"Musing on {first}.", "signature": f"sig{first}"}
    ] * thinking
    said = [{"type": "text", "text": aside}] if aside else []
    return [
        {"role": "assistant", "content": [*thought, *uses]},
        {"role": "user", "content": answers + said},
    ]


def server_search(name):
    found = {
        "type": "web_search_result",
        "url": f"https://{name}.example",
        "title": f"All about {name}",
        "encrypted_content": "e" * 900,
    }
    return [
        {
            "role": "assistant",
            "content": [{"type": "server_tool_use", "id": name, "name": "web_search", "input": {}}],
        },
        {
            "role": "assistant",
            "content": [
                {"type": "web_search_tool_result", "tool_use_id": name, "content": [found]},
                {"type": "text", "text": f"Found {name}."},
            ],
        },
    ]


def mcp_call(name):
    called = {"type": "mcp_call", "id": name, "name": "wiki", "server_label": "docs"}
    return called | {"arguments": "{}", "output": survey(name, 6)}


def random_history(api, rng):
    history = [] if api == "anthropic" else [{"role": "system", "content": "Be brief."}]
    history.append({"role": "user", "content": "Count the seabirds."})
    for turn in range(rng.randint(1, 7)):
        results = {
            f"c{turn}{n}": rng.choice([survey(f"c{turn}{n}", 12), survey("same", 8), "ok", "[]"])
            for n in range(rng.randint(1, 3))
        }
        history += tool_round(
            api,
            results,
            thinking=rng.random() < 0.6,
            error=rng.random() < 0.2,
            image=rng.random() < 0.1,
            aside=f"Also check {turn}." if rng.random() < 0.2 else None,
        )
        if api == "anthropic" and rng.random() < 0.15:
            history.append({"role": "system", "content": f"Mind rule {turn}."})
        if api == "responses" and rng.random() < 0.2:
            history.append(mcp_call(f"m{turn}"))
        if rng.random() < 0.3:
            searched = api == "anthropic" and rng.random() < 0.5
            history += (
                server_search(f"s{turn}")
                if searched
                else [{"role": "assistant", "content": f"Step {turn} is done."}]
            )
            history.append({"role": "user", "content": f"Go on from {turn}."})
    return history

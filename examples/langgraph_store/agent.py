"""A LangGraph graph that keeps statements and answers questions from them, with no LLM.

    pip install '.[langgraph]'
    python agent.py "My parrot is called Mango."
    python agent.py "What is my parrot called?"

The memory is the graph "langgraph" of the default store, or of the store named by FRAISE_DB.
"""

import sys
import uuid
from typing import TypedDict

from langgraph.graph import START, StateGraph
from langgraph.runtime import Runtime

import fraise
from fraise.integrations.langgraph import FraiseStore

NOTES = ("notes", "me")


class State(TypedDict):
    message: str
    reply: str


def keep(state: State, runtime: Runtime) -> dict[str, str]:
    runtime.store.put(NOTES, uuid.uuid4().hex, {"text": state["message"]})
    return {"reply": "Noted."}


def answer(state: State, runtime: Runtime) -> dict[str, str]:
    found = runtime.store.search(NOTES, query=state["message"], limit=3)
    return {"reply": "\n".join(item.value["text"] for item in found) or "I don't know."}


def route(state: State) -> str:
    return "answer" if state["message"].endswith("?") else "keep"


if __name__ == "__main__":
    builder = StateGraph(State).add_node(keep).add_node(answer).add_conditional_edges(START, route)
    with fraise.open(graph="langgraph") as memory:
        graph = builder.compile(store=FraiseStore(memory))
        print(graph.invoke({"message": " ".join(sys.argv[1:]) or "What do you know?"})["reply"])

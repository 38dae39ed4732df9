"""/openapi.json describes every route, and every field of real answers."""

import pytest
from jsonschema import Draft202012Validator
from server.talking import routes


@pytest.fixture(scope="module")
def document(server):
    return server.request("GET", "/openapi.json").body


def closed(schema):
    """The schema, refusing any field that it does not describe."""
    if isinstance(schema, list):
        return [closed(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    more = {"additionalProperties": False} if "properties" in schema else {}
    return {name: closed(value) for name, value in schema.items()} | more


def test_it_lists_the_routes(document):
    described = [(m.upper(), path) for path, item in document["paths"].items() for m in item]
    assert sorted(described) == [r for r in routes() if not r[1].startswith(("/mcp", "/ui"))]
    for schema in document["components"]["schemas"].values():
        Draft202012Validator.check_schema(schema)


def test_real_requests_and_answers_match_it(document, server):
    untried = {(method, path) for path, item in document["paths"].items() for method in item}

    def validate(value, content):
        schema = content["application/json"]["schema"] | {"components": document["components"]}
        Draft202012Validator(closed(schema)).validate(value)

    def check(url, body=None, status=200):
        method = "post" if body else "get"
        path = url.partition("?")[0]
        operation = document["paths"][path][method]
        untried.discard((method, path))
        reply = server.request(method.upper(), url, body)
        assert reply.status == status
        content = operation["responses"][str(status)].get("content", {})
        assert list(content) == ([reply.headers.get_content_type()] if reply.body else [])
        if "application/json" in content:
            validate(reply.body, content)
        if body:
            validate(body, operation["requestBody"]["content"])
        return reply.body

    def q(query, status=200):
        body = {"query": query, "parameters": {"v": [1, 2], "m": {"page": 3}}}
        return check("/api/v1/q?graph=openapi", body, status)

    q("recall parrot", 204)
    q("describe")
    old = q("remember 'a green parrot' topic:a entity:b thread:c source:d meta:$m vec:$v")["id"]
    q(f"remember 'a turquoise parrot' replaces:{old}")
    writes = ["remember 'a parrot perch' TOPIC:a", "remember 'seeds' topic:a", "forget 'nothing'"]
    check("/api/v1/batch?graph=openapi", {"queries": [{"query": query} for query in writes]})
    for query in ("the parrot", f"id:{old}", "topic:a top:1", "vec:$v", "parrot depth:2", "none"):
        q(f"recall {query}")
        q(f"explain recall {query}")
    for query in ("describe", "explain forget topic:a", "forget 'seeds'"):
        q(query)
    q("recall top:0", 400)
    chat = {"messages": [{}], "thread": "t", "meta": {}}
    check("/api/v1/add?graph=openapi", chat, 400)
    check("/api/v1/add?graph=openapi", chat | {"messages": [{"role": "user", "content": "Hi"}]})
    check("/api/v1/explain?graph=openapi", {"query": "recall parrot"})
    server.q("remember@openapi2 'a second graph'")
    server.q("remember@openapi2 'A second graph.'")
    assert check("/api/v1/duplicates?graph=openapi2")["groups"]
    server.q("remember@openapi2 'the choir meets on Mondays, password=k7x91Qz4w' said:9d")
    server.q("remember@openapi2 'the choir meets on Fridays, password=k7x91Qz4w'")
    assert all(check("/api/v1/review?graph=openapi2").values())
    for path in ("stats", "graphs?order=latest", "graphs?limit=1", "export?graph=openapi"):
        check(f"/api/v1/{path}")
    for path in ("/", "/metrics", "/openapi.json"):
        check(path)
    merged = [q(f"remember '{text}'")["id"] for text in ("a cage", "a swing")]
    q(f"remember 'a cage with a swing' replaces:{merged[0]} replaces:{merged[1]}")
    check("/api/v1/restore?graph=openapi", {"ids": merged[:1]})
    check("/api/v1/dismiss?graph=openapi", {"kind": "secret", "ids": [old]})
    check("/api/v1/import?graph=openapi", {"facts": [{"text": "an imported parrot"}]})
    check("/api/v1/sync?graph=openapi", {"files": [], "removed": ["/notes/old.md"]})
    check("/api/v1/sync?graph=openapi")
    for turn in ("User: feed the parrot", "Assistant: I fed it"):
        server.q(f"remember@openapi3 '{turn}' thread:s1 source:claude-code")
    server.q("remember@openapi3 'never give it avocado' pin:true")
    items = check("/api/v1/context?graph=openapi3", {"occasion": "start"})["items"]
    telling = {"thread": "s1", "occasion": "start", "at": 0, "items": items}
    check("/api/v1/told?graph=openapi3", telling)
    assert check("/api/v1/told?graph=openapi3")["events"][0]["facts"]
    assert check("/api/v1/sessions?graph=openapi3")["sessions"]
    assert not untried

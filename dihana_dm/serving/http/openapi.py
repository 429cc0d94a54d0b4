"""The OpenAPI description of the operations on conversations."""

from typing import Any

import msgspec

from dihana_dm.serving.http.operations import MAX_BODY_BYTES, OPERATIONS, Operation
from dihana_dm.serving.http.schemas import Problem, RestMessage, Start, Turn

_ERROR_DESCRIPTIONS = {
    401: "The token is missing or wrong",
    403: "The service has no token, and the request is not from loopback",
    404: "No such conversation, or it has expired",
    409: "The turn is out of order, or the call has ended or began under an incompatible model",
    413: f"The body has over {MAX_BODY_BYTES:,} bytes",
    422: "The body is not valid",
    429: "The client or the conversation has exceeded its rate limit",
    503: "The store is unavailable, or the server is overloaded",
    504: "The turn timed out",
}
_EXAMPLES: dict[type, object] = {
    Start: {},
    Turn: {"turn": 1, "frames": "(Not-Understood)"},
    RestMessage: {"sender": "user-1", "message": "hello"},
}
_REF_TEMPLATE = "#/components/schemas/{name}"
_ID_PARAMETER = {"name": "id", "in": "path", "required": True, "schema": {"type": "string"}}


def add_operations(document: dict[str, Any]) -> None:
    """Add the paths, schemas and security scheme of `OPERATIONS` to the OpenAPI `document`."""
    message_types = [
        message_type
        for operation in OPERATIONS
        for message_type in (operation.request_type, operation.reply_type)
        if message_type
    ]
    _, schemas = msgspec.json.schema_components(
        [*message_types, Problem], ref_template=_REF_TEMPLATE
    )
    paths: dict[str, dict[str, Any]] = {}
    for operation in OPERATIONS:
        paths.setdefault(operation.path, {})[operation.method.lower()] = _describe_operation(
            operation
        )
    document["paths"] = paths | document["paths"]
    token = {"type": "http", "scheme": "bearer"}
    document["components"] = {"schemas": schemas, "securitySchemes": {"token": token}}
    document["security"] = [{}, {"token": []}]


def _describe_operation(operation: Operation) -> dict[str, Any]:
    has_id = "{id}" in operation.path
    statuses = [401, 403, 429, 503, *[404] * has_id]
    description: dict[str, Any] = {
        "summary": operation.summary,
        "parameters": [_ID_PARAMETER] * has_id,
    }
    if request_type := operation.request_type:
        statuses += [413, 422, *[409, 504] * has_id]
        body = _describe_content(request_type, example=_EXAMPLES[request_type])
        description["requestBody"] = body | {"required": request_type is not Start}
    success = {"description": "Success"} | (
        _describe_content(operation.reply_type) if operation.reply_type else {}
    )
    errors = {
        str(status): {"description": _ERROR_DESCRIPTIONS[status]} | _describe_content(Problem)
        for status in sorted(statuses)
    }
    responses = {str(operation.status): success} | errors
    return description | {"operationId": operation.operation_id, "responses": responses}


def _describe_content(message_type: type, **extra_keys: object) -> dict[str, Any]:
    (schema,), _ = msgspec.json.schema_components([message_type], ref_template=_REF_TEMPLATE)
    return {"content": {"application/json": {"schema": schema, **extra_keys}}}

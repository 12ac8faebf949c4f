"""Runs a query against the published schema, and prices it."""

import math
from functools import cache

import graphql
from graphql.validation import NoDeprecatedCustomRule, specified_rules

MOST_IN_A_PAGE = 250


class Denied(graphql.GraphQLError):
    def __init__(self, message):
        super().__init__(message, extensions={"code": "ACCESS_DENIED"})


@cache
def validated(schema, text):
    """The document, and what is wrong with it. Anything deprecated is wrong."""
    document = graphql.parse(text)
    return document, graphql.validate(schema, document, [*specified_rules, NoDeprecatedCustomRule])


def run(schema, document, variables, root):
    return graphql.execute_sync(
        schema, document, root, variable_values=variables, field_resolver=_resolve
    )


def _resolve(source, info, **arguments):
    """Strict: a field that the fake does not have is a fault, not a null."""
    value = (
        source[info.field_name] if isinstance(source, dict) else getattr(source, info.field_name)
    )
    if callable(value):
        value = value(info, **arguments)
    if graphql.get_named_type(info.return_type).name.endswith("Connection"):
        return _page(value, arguments)
    return value


def faults_in_variables(schema, document, variables):
    """Beyond their types, which running the query checks."""
    for definition in document.definitions[0].variable_definitions or ():
        kind = graphql.type_from_ast(schema, definition.type)
        yield from _faults_in(kind, variables.get(definition.variable.name.value))


def _faults_in(kind, value):
    kind = graphql.get_named_type(kind)
    if isinstance(value, list):
        if len(value) > MOST_IN_A_PAGE:
            yield f"{len(value)} of {kind} are too many"
        for each in value:
            yield from _faults_in(kind, each)
    elif isinstance(value, dict) and graphql.is_input_object_type(kind):
        for name in value.keys() & kind.fields.keys():
            if kind.fields[name].deprecation_reason:
                yield f"{kind}.{name} is deprecated"
            yield from _faults_in(kind.fields[name].type, value[name])


def _page(nodes, arguments):
    """As in Shopify, a cursor names a place in the sort order, and not a count of records."""
    if "first" not in arguments:  # Only a bulk query may leave it out, and it has only edges.
        return {"edges": [{"node": node} for node in nodes]}
    first, after = arguments["first"], arguments.get("after") or ""
    assert 0 < first <= MOST_IN_A_PAGE
    by_change = arguments.get("sortKey") == "UPDATED_AT"
    keyed = {
        f"{node['updatedAt']} {node['id']}" if by_change else f"{at:09}": node
        for at, node in enumerate(nodes)
    }
    later = sorted(cursor for cursor in keyed if cursor > after)
    cursors = later[:first]
    info = {"hasNextPage": len(later) > first, "endCursor": cursors[-1] if cursors else None}
    return {"nodes": [keyed[cursor] for cursor in cursors], "pageInfo": info}


def cost_of(document, variables, *, linear):
    """An object costs 1 and a mutation 10. A page is reported to cost by its size's logarithm."""
    operation, *fragments = document.definitions
    if operation.operation.value == "mutation":
        return 10
    named = {fragment.name.value: fragment for fragment in fragments}

    def cost(node):
        if isinstance(node, graphql.FragmentSpreadNode):
            return inside(named[node.name.value])
        if not isinstance(node, graphql.FieldNode):
            return inside(node)
        if not node.selection_set or node.name.value == "pageInfo":
            return 0
        given = {argument.name.value: argument.value for argument in node.arguments or ()}
        if "first" not in given:
            return 1 + inside(node)
        first = graphql.value_from_ast_untyped(given["first"], variables)
        return 2 + inside(node) * (first if linear else math.floor(2 * math.log(max(2, first))))

    def inside(node):
        return sum(map(cost, node.selection_set.selections))

    return inside(operation)

"""Decides which column holds which field: the user's word, then a preset, then the vocabulary."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from orders.files.cells import BadCell, clean, is_blank, read_yes_no, squash
from orders.files.records import HeaderScore
from orders.imports.reading import vocabulary
from orders.imports.reading.headers import distinct_names, header_key, header_keys
from orders.imports.reading.signs import is_of_a_list, is_only, says
from orders.imports.reading.vocabulary import Preset, label
from tenants.base.refusals import Refusal, invalid

CATEGORY_FIELDS = ("category", "category2")
LINE_FIELDS = frozenset(
    {"sku", "product", "variant", "quantity", "line_discount", "compare_at_price", "on_sale"}
    | {"allocated_discount", "line_tax", "taxable", "discount_percent", "discount_rate"}
    | {*CATEGORY_FIELDS}
)
# Two columns for any other field would leave a figure or an identity in doubt.
_DESCRIPTIVE = {"name", "first_name", "last_name", "address", "address2", "city", "postcode"}
_DESCRIPTIVE |= {"region", "country", "product", "variant", "variant2", "variant3"}
_DESCRIPTIVE |= {"shop_tags", *CATEGORY_FIELDS}
_TAG_HEADERS = {"tags", "group", "groups", "role", "roles"}
_TYPE_HEADERS = {"type", "typ", "tipo", "art", "kind", "event", "ordertype"}
_PERSON_HEADERS = {"customer", "client", "buyer", "kunde"}
_SUBSCRIPTION_WORDS = {"subscribed", "unsubscribed", "cleaned", "nonsubscribed"}
_OPT_OUT_HEADERS = {
    "suppressed": re.compile("suppress|blocklist|blacklist|denylist"),
    "bounced": re.compile("bounce|undeliverable"),
    "complained": re.compile("complain|spam"),
    "opted_out": re.compile("(unsub|opt(ed)?out|donot(e?mail|contact)|^dnc)(?!.*(reason|source))"),
}
# Another channel, a passing fault, or something about opt-outs that is not one.
_NO_OPT_OUT = re.compile(
    "sms|text|phone|(?<!i)call|whatsapp|push|soft|rate|percent|score|url|link|token|campaign"
    "|ip$|id$|^can"
)
_DATE_HEADER = re.compile("^date|(edat|edon|date|time|timestamp)$")
# Under these headers, words are a method or a code, and not a charge.
_CHARGES = ("shipping", "tax", "discount")


@dataclass(frozen=True)
class ColumnMap:
    header: list[str]
    columns: dict[str, int]
    preset: Preset

    @property
    def patterns(self) -> dict[str, str]:
        """For each field that is only part of its cell, what finds it there."""
        preset, found = self.preset, {}
        for name, header in self.named.items():
            is_own = name in preset.patterns and header_key(header) in header_keys(
                preset.columns[name]
            )
            found[name] = preset.patterns[name] if is_own else vocabulary.packed_pattern(header)
        return {name: pattern for name, pattern in found.items() if pattern}

    @property
    def named(self) -> dict[str, str]:
        return {name: self.header[at] for name, at in self.columns.items()}


def parse_pairs(pairs: Sequence[str], example: str = "total=Amount") -> dict[str, str]:
    """From `FIELD=COLUMN` or `VALUE=MEANING`, as commands and the API take them."""
    if wrong := [pair for pair in pairs if "=" not in pair]:
        raise invalid(f"“{wrong[0]}” maps nothing. Write it like {example}.")
    return {name.strip(): column for name, _, column in (pair.partition("=") for pair in pairs)}


def values_in(cell: str, pattern: str) -> list[str] | None:
    """None if the cell is not written as the pattern expects."""
    found = ["".join(match.groups("")) for match in re.finditer(pattern, clean(cell))]
    return list(filter(None, found)) if found else None


def header_score(kind: str, told: Mapping[str, str]) -> HeaderScore:
    known = {word for words in vocabulary.synonyms(kind).values() for word in words}
    known |= {key for preset in vocabulary.presets(kind) for key in header_keys(*preset.requires)}
    known |= _PERSON_HEADERS | {header_key(column) for column in told.values()}
    known.discard("")
    return lambda cells: len(known.intersection(map(header_key, cells)))


def map_columns(
    kind: str,
    header: Sequence[str],
    sample: Sequence[Sequence[str]],
    *,
    told: Mapping[str, str],
    file_name: str,
) -> ColumnMap:
    """In `told`, a blank column means that the field is not to be read."""
    synonyms = vocabulary.synonyms(kind)
    names, keys = distinct_names(header), [header_key(name) for name in header]
    if unknown := sorted(told.keys() - synonyms.keys()):
        raise invalid(f"“{unknown[0]}” is not a field. Use one of: {', '.join(synonyms)}.")
    columns = {name: _position(column, names) for name, column in told.items() if column}
    preset = preset_for(kind, set(keys), file_name)
    ignored = set(map(header_key, preset.ignore))
    keys = ["" if key in ignored else key for key in keys]

    def take(name: str, candidates: Sequence[str]) -> None:
        if name in columns or name in told:
            return
        for key in candidates:
            found = [at for at, own in enumerate(keys) if own == key and at not in columns.values()]
            if name not in _DESCRIPTIVE and any(
                row[at] != row[found[0]] for at in found for row in sample
            ):
                raise Refusal(
                    "ambiguous_column",
                    f"Both “{names[found[0]]}” and “{names[found[1]]}” could be the "
                    f'{label(name)}. Say which with --map "{name}={names[found[0]]}".',
                )
            if found:
                columns[name] = found[0]
                return

    for name, column in preset.columns.items():
        take(name, header_keys(column))
        # A pattern takes its field from a cell that may hold another one too.
        for at in list(columns.values()) if name in preset.patterns and name not in told else ():
            if keys[at] in header_keys(column):
                columns.setdefault(name, at)
    for at, key in enumerate(keys):
        if key in ("paid", "refunded", "instock") and _are_answers(_filled(sample, at)):
            if (flag := {"paid": "paid", "refunded": "fully_refunded"}.get(key)) in synonyms:
                take(str(flag), [key])
            keys[at] = ""  # A 1 here is not an amount.
        elif key == "estado" and any(is_only("province", cell) for cell in _filled(sample, at)):
            keys[at] = "state"
    for name, candidates in synonyms.items():
        if name == "region" and "status" in synonyms and _state_is_status(keys, sample):
            take("order_status" if "status" in columns else "status", ["state"])
        take(name, candidates)
    for at, key in enumerate(keys):
        if (guess := _by_content(kind, key, _filled(sample, at), columns)) in synonyms:
            take(guess, [key])
    # A second column for one of these can take back what the first one says.
    for first, second in (("status", "order_status"), ("consent", "other_consent")):
        if second in synonyms and first in columns and first not in told:
            take(second, synonyms[first])
    if "other_email" in synonyms and "email" in columns and "email" not in told:
        take("other_email", [key for key in synonyms["email"] if "billing" in key])
    if "list_status" in synonyms and "consent" not in told:
        cells = _filled(sample, keys.index("status")) if "status" in keys else []
        # In listmonk's export, or beside a list's own words, an unknown word may be an opt-out.
        is_of_list = {"uuid", "attributes"} <= set(keys) or any(map(is_of_a_list, cells))
        if "consent" in columns or not is_of_list or all(map(is_of_a_list, cells)):
            take("list_status", ["status"])
    if kind == "customers":
        _take_opt_outs(columns, names, keys, sample, told)

    _resolve_names(columns, keys, sample, told)
    if kind == "orders":
        _drop_worded_charges(columns, sample, told)
        _resolve_order_columns(columns, told)
    return ColumnMap(names, {name: columns[name] for name in synonyms if name in columns}, preset)


def require_columns(kind: str, mapped: ColumnMap, *, has_store: bool) -> None:
    needs: dict[str, list[tuple[str, ...]]] = {
        "orders": [("placed_at",), ("total", "unit_price", "line_total")],
        "customers": [("customer_id", "email", "phone")],
        "products": [("sku",)],
    }
    for choices in needs[kind]:
        if not mapped.columns.keys() & set(choices):
            of_lines = ", or line_total=COLUMN if each row is one item" * ("total" in choices)
            raise Refusal(
                "missing_column",
                f"No column looks like the {' or the '.join(map(label, choices[:2]))}. "
                f"Name it with --map {choices[0]}=COLUMN{of_lines}. "
                f"The columns are: {', '.join(mapped.header[:30])[:600]}.",
            )
    if not has_store and "store" not in mapped.columns:
        raise Refusal(
            "missing_column", "The file has no store column. Name its store with --store."
        )


def _take_opt_outs(
    columns: dict[str, int],
    names: Sequence[str],
    keys: list[str],
    sample: Sequence[Sequence[str]],
    told: Mapping[str, str],
) -> None:
    """Each field of opt-outs has the same effect, so a second such column takes a spare one."""
    for at, key in enumerate(keys):
        fields = _opt_out_fields(key, _filled(sample, at))
        if not fields or fields[0] in told or says("opt_out", names[at]) is False:
            continue
        if columns.get("region") == at and "region" not in told:
            del columns["region"]  # This “State” is that of a subscription.
        if at in columns.values():
            continue
        if free := [name for name in fields if name not in columns and name not in told]:
            columns[free[0]] = at


def _opt_out_fields(key: str, cells: list[str]) -> tuple[str, ...]:
    """The fields that could hold a column of those who must not be mailed, best first."""
    if _NO_OPT_OUT.search(key):
        return ()
    for name, words in _OPT_OUT_HEADERS.items():
        if words.search(key):
            ending = "_at" if _DATE_HEADER.search(key) else ""
            return tuple(f"{each}{ending}" for each in (name, *_OPT_OUT_HEADERS))
    if key.endswith(("status", "state")) and _SUBSCRIPTION_WORDS & set(map(squash, cells)):
        return "list_status", "other_consent"
    return ()


def _state_is_status(keys: list[str], sample: Sequence[Sequence[str]]) -> bool:
    cells = _filled(sample, keys.index("state")) if "state" in keys else []
    return sum(squash(cell) in vocabulary.statuses() for cell in cells) * 2 > len(cells)


def _are_answers(cells: list[str]) -> bool:
    """Yes and no, or 1 and 0 with a 1 among them. An amount would have its decimals."""
    try:
        answers = [read_yes_no(cell) for cell in cells]
    except BadCell:
        return False
    has_decimals = any(re.search(r"\d[.,]", cell) for cell in cells)
    return not has_decimals and (any(answers) or any(not cell.isdigit() for cell in cells))


def _filled(sample: Sequence[Sequence[str]], at: int) -> list[str]:
    return [clean(row[at]) for row in sample if not is_blank(row[at])]


def _drop_worded_charges(
    columns: dict[str, int], sample: Sequence[Sequence[str]], told: Mapping[str, str]
) -> None:
    """`Shipping` may hold “Express”. It can go unread only where a total makes up for it."""
    for name in _CHARGES:
        if name in columns and name not in told and "total" in columns:
            cells = _filled(sample, columns[name])
            if cells and all(map(_is_words, cells)):
                del columns[name]


def _resolve_names(
    columns: dict[str, int],
    keys: list[str],
    sample: Sequence[Sequence[str]],
    told: Mapping[str, str],
) -> None:
    """Beside `Surname`, `Name` is the first name, unless it already ends with the surname."""
    name, last = columns.get("name"), columns.get("last_name")
    if name is None or last is None or keys[name] != "name" or "name" in told:
        return
    is_whole = any(row[last] and row[name].endswith(row[last]) for row in sample)
    if not is_whole and "first_name" not in {*columns, *told}:
        columns["first_name"] = columns.pop("name")


def _is_words(cell: str) -> bool:
    return bool(re.search(r"[^\W\d]{4}|%", cell)) or not any(map(str.isdigit, cell))


def _resolve_order_columns(columns: dict[str, int], told: Mapping[str, str]) -> None:
    if "placed_at" not in columns and "time" in columns and "time" not in told:
        columns["placed_at"] = columns.pop("time")
    if not columns.keys() & {"unit_price", "line_total"}:
        for name in (*LINE_FIELDS, "subtotal"):
            columns.pop(name, None)
    elif "unit_price" in columns and "line_total" not in told:
        # Whether a line's total is before or after discount and tax varies. Its price does not.
        columns.pop("line_total", None)


def _position(column: str, names: list[str]) -> int:
    if column in names:
        return names.index(column)
    if squash(column) and squash(column) in (squashed := [squash(name) for name in names]):
        return squashed.index(squash(column))
    raise Refusal(
        "missing_column",
        f"The file has no column “{column}”. The columns are: {', '.join(names[:30])[:600]}.",
    )


def preset_for(kind: str, keys: set[str], file_name: str) -> Preset:
    for preset in vocabulary.presets(kind):
        is_excluded = any(word in squash(file_name) for word in preset.unless_named)
        if (
            all(keys.intersection(header_keys(name)) for name in preset.requires)
            and not is_excluded
        ):
            return preset
    return Preset()


def _by_content(kind: str, key: str, cells: list[str], found: Mapping[str, int]) -> str:
    """A header such as `Customer` or `Status` says too little, so the cells decide."""
    if key in _PERSON_HEADERS:
        if sum("@" in cell for cell in cells) * 2 > len(cells):
            return "email"
        names = sum(" " in cell and not any(map(str.isdigit, cell)) for cell in cells)
        # Two people called Sam are not one customer, where their addresses tell them apart.
        if found.keys() & {"customer_id", "email", "phone"}:
            names = sum(
                cell.istitle() or " " in cell for cell in cells if not re.search(r"\d", cell)
            )
        return "name" if names * 2 > len(cells) else "customer_id"
    if key in _TYPE_HEADERS and (others := [cell for cell in cells if not is_only("sale", cell)]):
        return "event" * all(is_only("refunded", cell) for cell in others)
    # A mail tool's list has tags too, which must not replace the shop's. It has no customer ids.
    if kind == "customers" and key in _TAG_HEADERS and "customer_id" in found:
        return "shop_tags"
    if kind == "customers" and key == "status" and _SUBSCRIPTION_WORDS & set(map(squash, cells)):
        return "" if any(is_only("active", cell) for cell in cells) else "consent"
    return ""

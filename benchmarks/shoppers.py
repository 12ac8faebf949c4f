"""Invents a shop's customers, with duplicates, households, a till's address and hotels."""

import csv
import random
from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path
from string import ascii_lowercase

HEADER = (
    *("customer_id", "first_name", "last_name", "email", "phone"),
    *("address", "address2", "city", "postcode", "region"),
)
_SYLLABLES = [
    start + vowel + end
    for start in "b br c ch d f g h j k l m n p r s sh t v w".split()
    for vowel in "aeiou"
    for end in ("", "", "l", "n", "r", "s")
]
_STREET_KINDS = {"Street": "St", "Road": "Rd", "Avenue": "Ave", "Lane": "Ln", "Drive": "Dr"}
_DOMAINS = ("post.example", "mail.example", "inbox.example", "letters.example")
_ACCENTS = str.maketrans("aeou", "áéöü")

Row = dict[str, str]


class _Words:
    """A few are common and most are rare, as names and streets are."""

    def __init__(self, chance: random.Random, count: int, flatness: int) -> None:
        self._chance = chance
        self.all = [
            "".join(chance.choices(_SYLLABLES, k=chance.choice((2, 2, 3)))).title()
            for _ in range(count)
        ]
        self._weights = list(accumulate(1 / (rank + flatness) for rank in range(count)))

    def pick(self) -> str:
        return self._chance.choices(self.all, cum_weights=self._weights)[0]


class Shoppers:
    def __init__(self, seed: int) -> None:
        self.chance = chance = random.Random(seed)
        self.given, self.family = _Words(chance, 3000, 10), _Words(chance, 60_000, 15)
        self.streets, self.towns = _Words(chance, 20_000, 20), _Words(chance, 2000, 2)
        self.town_numbers = {town: at for at, town in enumerate(self.towns.all)}
        self.emails: set[str] = set()
        self.hotels = [self._home() for _ in range(3)]

    def rows(self) -> Iterator[tuple[int, int, Row]]:
        """Each record, after the numbers of its person and their household."""
        chance, person = self.chance, 0
        while True:
            household, home, surname = person + 1, self._home(), self.family.pick()
            landline = self._phone() if chance.random() < 0.3 else ""
            for _ in range(chance.choices((1, 2, 3), (88, 10, 2))[0]):
                person += 1
                own = self._person(surname if chance.random() < 0.8 else self.family.pick())
                details = {**home, **own, "phone": landline or own["phone"]}
                for copy in range(chance.choices((1, 2, 3, 4), (82, 14, 3, 1))[0]):
                    row = self._retyped(details) if copy else details
                    yield person, household, self._as_the_shop_has_it(row)

    def _home(self) -> Row:
        chance, town, street = self.chance, self.towns.pick(), self.streets.pick()
        number, kind = int(chance.paretovariate(0.9) * 8) % 900, chance.choice(list(_STREET_KINDS))
        at = self.town_numbers[town]
        return {
            "address": f"{max(1, number - 7)} {street} {kind}",
            "address2": f"Flat {chance.randint(1, 20)}" if chance.random() < 0.15 else "",
            "city": town,
            "postcode": str(10_000 + at * 40 + sum(street.encode()) % (2 + 38 // (1 + at // 10))),
            "region": f"R{at % 30}",
        }

    def _person(self, surname: str) -> Row:
        given = self.given.pick()
        names = {"first_name": given, "last_name": surname}
        return {**names, "email": self._email(given, surname), "phone": self._phone()}

    def _email(self, given: str, surname: str) -> str:
        chance = self.chance
        digits = chance.choice(("", str(chance.randint(1, 99)), str(chance.randint(100, 9999))))
        box = chance.choice((f"{given}.{surname}", f"{given}{surname}", f"{given}_{surname[:4]}"))
        address = f"{box}{digits}@{chance.choice(_DOMAINS)}".lower()
        if address in self.emails:
            return self._email(given, surname)
        self.emails.add(address)
        return address

    def _phone(self) -> str:
        return f"+1{self.chance.randint(2_000_000_000, 9_999_999_999)}"

    def _retyped(self, details: Row) -> Row:
        row, happens = dict(details), lambda share: self.chance.random() < share
        if happens(0.35):
            row["email"] = self._email(row["first_name"], row["last_name"])
        elif happens(0.1):
            row["email"] = row["email"].replace("@", "+shop@")
        if happens(0.15):
            row["phone"] = self._phone()
        elif happens(0.5):
            row["phone"] = "({}) {}-{}".format(*(row["phone"][a:b] for a, b in _PHONE_GROUPS))
        if happens(0.12):
            row |= self._home()
        elif happens(0.4):
            start, _, kind = row["address"].rpartition(" ")
            row["address"] = f"{start} {_STREET_KINDS[kind]}"
        for name in ("first_name", "last_name", "address", "city"):
            if happens(0.1):
                row[name] = self._mistyped(row[name])
        if happens(0.05):
            row["last_name"] = row["last_name"].translate(_ACCENTS)
        if happens(0.04):
            row["first_name"] = row["first_name"][0]
        if happens(0.04):
            row["first_name"], row["last_name"] = row["last_name"], row["first_name"]
        return row

    def _mistyped(self, text: str) -> str:
        at, letter = self.chance.randrange(1, len(text) - 1), self.chance.choice(ascii_lowercase)
        slip = self.chance.choice(("", letter, text[at] + letter))
        return text[:at] + slip + text[at + 1 :]

    def _as_the_shop_has_it(self, details: Row) -> Row:
        row, happens = dict(details), lambda share: self.chance.random() < share
        if happens(0.02):
            row["email"] = "till@shop.example"
        elif happens(0.1):
            row["email"] = ""
        if happens(0.35):
            row["phone"] = ""
        if happens(0.005):
            row |= self.chance.choice(self.hotels)
        elif happens(0.15):
            row |= dict.fromkeys(self.hotels[0], "")
        return row


_PHONE_GROUPS = ((2, 5), (5, 8), (8, 12))


def write_shoppers(path: Path, records: int, seed: int = 1) -> dict[str, tuple[int, int]]:
    """Returns the truth: each customer id's person and household."""
    rows = [row for row, _ in zip(Shoppers(seed).rows(), range(records), strict=False)]
    random.Random(seed).shuffle(rows)
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, HEADER)
        writer.writeheader()
        writer.writerows({"customer_id": f"c{n}", **row} for n, (*_, row) in enumerate(rows))
    return {f"c{n}": (person, household) for n, (person, household, _) in enumerate(rows)}

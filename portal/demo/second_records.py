"""Gives a few of the demo's shoppers a second record, so that the review has pairs in it."""

from collections.abc import Sequence

from portal.demo.data import History

HEADER = ("store", "customer_id", "name", "email", "phone", "address", "city", "consent")
_STREETS = ("Linden", "Orchard", "Heron", "Tanner", "Quay", "Prairie")


def invent(history: History, stores: Sequence[str]) -> History:
    """Returns more details for some shoppers, a second record for each, and an order on it."""
    customers, orders = [], []
    for number, (store, ref, name, email, *_) in enumerate(history.customers[300:420:10]):
        first, last = name.split()
        phone, street = f"202 555 01{number * 7 + 10}", f"{4 + number * 9} {_STREETS[number % 6]}"
        home, short = f"{street} Street", f"{street} St"
        second = (
            (name.upper(), email.replace("@", "+shop@"), "", ""),
            (f"{first} {last[:2]}{last[1:]}", "", f"+1 {phone}", short),
            (name, email, phone, "18 Mill Lane"),
            (f"{last} {first}", f"{first[0]}{last}@work.example".lower(), "", short),
            (f"{first[0]}. {last}", "", phone, ""),
            (f"Rowan {last}", f"rowan.{last}@example.test".lower(), "", home),  # a household
        )[number % 6]
        guest = [stores[number % len(stores)], f"G{201 + number}"]
        customers.append([store, ref, name, email, phone, home, "Fairhaven", ""])
        customers.append([*guest, *second, "Fairhaven" if second[3] else "", "yes" * (number % 2)])
        placed_at = history.orders[-150 - number * 9][5]
        orders.append([f"G-{501 + number}", *guest, "", "", placed_at, f"{24 + number}.50", "paid"])
    return History(customers, orders)

from portal.management.importing import ImportCommand


class Command(ImportCommand):
    help = "Imports a file of orders, with one row for each order or for each line."
    kind = "orders"

from portal.management.importing import ImportCommand


class Command(ImportCommand):
    help = "Imports a file of products, with their prices and stock."
    kind = "products"

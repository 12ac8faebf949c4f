from portal.management.importing import ImportCommand


class Command(ImportCommand):
    help = "Imports a file of customers and their consent to marketing."
    kind = "customers"

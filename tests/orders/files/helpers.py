import io
import zipfile

import xlsxwriter

from orders.files.cells import clean
from orders.files.records import Malformed


def cells_of(table):
    """The data rows, cleaned, with "malformed" for each that cannot be trusted."""
    return [
        "malformed" if isinstance(cells, Malformed) else [clean(cell) for cell in cells]
        for _, cells in table.rows()
    ]


def zipped(members):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return packed.getvalue()


def workbook(sheets, *, corner=(0, 0), finish=lambda book: None, **options):
    saved = io.BytesIO()
    options = {"in_memory": True, "default_date_format": "dd/mm/yy", **options}
    with xlsxwriter.Workbook(saved, options) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows, corner[0]):
                sheet.write_row(number, corner[1], row)
        finish(book)
    return saved.getvalue()

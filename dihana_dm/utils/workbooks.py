"""The sheets of an Excel or OpenDocument workbook, as text cells."""

import zipfile
from datetime import date, datetime, time, timedelta
from io import BytesIO

from dihana_dm.errors import InputError

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
MAX_UNCOMPRESSED_BYTES = 2**29
_SIGNIFICANT_DIGITS = 15  # the precision of a spreadsheet's numbers


def read_sheets(data: bytes, location: str) -> dict[str, list[list[str]]]:
    """Return the rows of each visible sheet of the workbook `data`, by sheet name.

    Dates and times are in ISO format, and a whole number has no decimal point.

    Raises:
        InputError: If the workbook is damaged, encrypted or too large. The message starts with
            `location`.
    """
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    try:
        _validate_size(data, location)
        workbook = CalamineWorkbook.from_filelike(BytesIO(data))
        sheets = [
            workbook.get_sheet_by_name(sheet.name, load_merged_cells=False)
            for sheet in workbook.sheets_metadata
            if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
        ]
    except (CalamineError, zipfile.BadZipFile, OSError) as error:
        raise InputError(f"{location}: the workbook cannot be read: {error}") from error
    return {
        sheet.name: [list(map(_format_cell, row)) for row in sheet.to_python(skip_empty_area=False)]
        for sheet in sheets
    }


def _validate_size(data: bytes, location: str) -> None:
    if zipfile.is_zipfile(BytesIO(data)):
        size = sum(entry.file_size for entry in zipfile.ZipFile(BytesIO(data)).infolist())
        if size > MAX_UNCOMPRESSED_BYTES:
            raise InputError(
                f"{location}: a workbook may have at most {MAX_UNCOMPRESSED_BYTES:,} bytes "
                f"uncompressed, got {size:,}; save its sheet as CSV"
            )


def _format_cell(cell: object) -> str:
    match cell:
        case str():
            return cell
        case float():
            return f"{cell:.{_SIGNIFICANT_DIGITS}G}"
        case datetime():
            return f"{cell.date()} {_format_cell(cell.time())}"
        case date():
            return cell.isoformat()
        case time():
            return cell.isoformat("seconds" if cell.second else "minutes")
        case timedelta():
            return "{}:{:02}".format(*divmod(round(cell.total_seconds() / 60), 60))
    return str(cell).lower()

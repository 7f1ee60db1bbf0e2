import pytest
import xlsxwriter


@pytest.fixture
def save(tmp_path):
    """Write text or bytes to a file, and return its path."""

    def write(content, name="runs.csv"):
        file = tmp_path / name
        file.parent.mkdir(exist_ok=True)
        file.write_bytes(content.encode() if isinstance(content, str) else content)
        return file

    return write


@pytest.fixture
def save_workbook(tmp_path):
    """Write a sheet for each keyword, from its rows."""

    def write(**sheets):
        file = tmp_path / "runs.xlsx"
        with xlsxwriter.Workbook(file, {"default_date_format": "dd/mm/yy"}) as book:
            for name, rows in sheets.items():
                sheet = book.add_worksheet(name)
                for at, row in enumerate(rows):
                    sheet.write_row(at, 0, row)
        return file

    return write
